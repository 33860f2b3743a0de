import type { AddedJobHandle, AddedJobHost, AddedJobRegistration } from '../runtime/added-job.js';
import type { AddedJobs } from '../runtime/added-jobs.js';
import { currentRun } from '../runtime/current-run.js';
import { parseRunTimeSchedule } from '../runtime/run-time-schedule.js';
import type { Runtime } from '../runtime/runtime.js';
import { batches } from '../store/batches.js';
import { LOCK_PATIENCE_MS, retryWhileLocked } from '../support/backoff.js';
import { DeclaredJobError, InvalidTaskError } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { type Schedule, scheduleKey } from '../task/schedule/schedule.js';
import { type AddedJobRowParts, storeAddedJobs, type StoredJob } from './added-job-rows.js';
import type { Reconciler } from './reconciler.js';

const JOBS_PER_TRANSACTION = 500;
// An app that reloads its jobs reads them from its database between the delete and the add.
const RELOAD_MS = 5000;

interface AddedJobSyncParts
  extends AddedJobRowParts, Pick<Runtime, 'settings' | 'clock' | 'catalog'> {
  readonly reconciler: Reconciler;
}

/**
 * Stores what the app does to its added jobs. The registry's calls are synchronous, so this follows in
 * the background, in batches and through outages. It sends nothing while nothing has changed.
 */
export class AddedJobSync {
  readonly routine: Routine;
  private readonly jobs: AddedJobs;
  /** The jobs whose name belongs to another task or job. Each round tries them again. */
  private readonly waiting = new Set<string>();
  /** The jobs that are stored only in part: a guest's schedule, or a delete that may be a reload. */
  private readonly deferred = new Set<string>();
  private readonly deletedAt = new Map<string, number>();
  private hasStarted = false;
  private isLeaving = false;

  constructor(private readonly parts: AddedJobSyncParts) {
    this.jobs = parts.catalog.added;
    this.routine = new Routine(() => this.round(), parts.reporter.unexpected);
  }

  /** Adds a job. `fire` runs it outside its schedule, once its row is there. */
  add(registration: AddedJobRegistration, fire: () => Promise<void>): AddedJobHandle {
    this.refuseDeclared(registration.name);
    this.deletedAt.delete(registration.name);
    return this.jobs.add(registration, this.hostOf(fire));
  }

  /** Stores the jobs that were added during the boot, and from then on each change. */
  async start(intervalMs: number): Promise<void> {
    for (const name of this.jobs.byName.keys()) this.refuseDeclared(name);
    this.hasStarted = true;
    await this.catchUp().catch(this.parts.reporter.unexpected);
    this.routine.start(intervalMs);
  }

  /** A shutdown stops and deletes every job. Those calls are not stored, as a tick that falls into downtime is owed. */
  beginLeaving(): void {
    this.isLeaving = true;
  }

  /** Waits until every call so far is stored, unless a row stays locked. */
  async catchUp(): Promise<void> {
    if (!this.hasStarted) return;
    await retryWhileLocked(LOCK_PATIENCE_MS, async () => {
      await this.routine.run();
      return this.routine.isStopped ? [] : [...this.jobs.unstored];
    });
  }

  private async round(): Promise<void> {
    const { unstored, byName } = this.jobs;
    for (const name of [...this.waiting, ...this.deferred]) unstored.add(name);
    // A deploy that declares the name takes the row over, and may be rolled back, so such jobs are tried again.
    for (const { name, kind } of this.parts.reconciler.tasks.values()) {
      if (kind === 'declared' && byName.has(name)) unstored.add(name);
    }
    try {
      for (const names of batches([...unstored].sort(), JOBS_PER_TRANSACTION)) {
        if (!this.routine.isStopped) await this.storeOrRefuse(names);
      }
    } finally {
      if (unstored.size > 0) this.routine.retry(this.parts.settings.pollInterval);
    }
  }

  /** A name that the database's encoding cannot hold must not keep the other jobs from being stored. */
  private async storeOrRefuse(names: readonly string[]): Promise<void> {
    try {
      await this.store(names);
    } catch (error) {
      if (!(error instanceof InvalidTaskError)) throw error;
      for (const name of names) {
        if (names.length > 1) await this.storeOrRefuse([name]);
        else this.refuse(name, error);
      }
    }
  }

  private refuse(name: string, error: InvalidTaskError): void {
    this.jobs.unstored.delete(name);
    this.parts.reporter.error(doesNotRun(name), { source: 'schedule', name, error });
  }

  private async store(names: readonly string[]): Promise<void> {
    const { unstored, byName } = this.jobs;
    const states = new Map(names.map((name) => [name, byName.get(name)?.state]));
    const { self } = this.parts.membership.own();
    const mayComeBack = (name: string): boolean =>
      !this.isLeaving && self.seenAt < (this.deletedAt.get(name) ?? 0) + RELOAD_MS;
    const results = await storeAddedJobs(this.parts, self, states, mayComeBack);
    for (const [name, result] of results) {
      const job = byName.get(name);
      const state = states.get(name);
      // A change that the app made during the write is still to be stored.
      if (job?.state === state) unstored.delete(name);
      if (result.takenBy) {
        this.waitForName(name, result.takenBy);
        continue;
      }
      this.waiting.delete(name);
      this.deferred.delete(name);
      const { row } = result;
      if (state === undefined) {
        if (row?.ended === null && this.jobs.isHolder(row)) this.deferred.add(name);
        else if (job === undefined) this.deletedAt.delete(name);
        continue;
      }
      const isHeldBack =
        self.isGuest &&
        state.replaces === 'at-boot' &&
        row !== undefined &&
        scheduleKey(row.schedule) !== scheduleKey(state.schedule);
      if (isHeldBack) this.deferred.add(name);
      job?.markStored(isHeldBack ? undefined : state, row);
      if (row) this.parts.reconciler.watchZone(row);
    }
  }

  private waitForName(name: string, takenBy: StoredJob['takenBy']): void {
    if (this.waiting.has(name)) return;
    this.waiting.add(name);
    const { reporter } = this.parts;
    const subject = doesNotRun(name);
    if (takenBy === 'job') {
      reporter.logger.warn(`${subject} while another node declares a job of that name`);
    } else {
      const error = new InvalidTaskError(
        'a task of DynamicTaskService has that name. Cancel that task, or give the job another name',
      );
      reporter.error(subject, { source: 'schedule', name, error });
    }
  }

  private refuseDeclared(name: string): void {
    if (!this.parts.catalog.jobs.has(name)) return;
    throw new DeclaredJobError(
      `Task ${show(name)} is a job that this app declares in its code; give addCronJob another name`,
    );
  }

  private hostOf(fire: () => Promise<void>): AddedJobHost {
    const { parts, jobs } = this;
    const { clock, reconciler } = parts;
    const onChange = (name: string): void => {
      jobs.unstored.add(name);
      this.routine.within(0);
    };
    return {
      clock,
      parse: (name, when) => parseRunTimeSchedule(parts, name, when) as Schedule,
      replaces: () => (this.hasStarted ? 'always' : 'at-boot'),
      // A job that stops or deletes itself in its own run means to, even during a shutdown.
      isLeaving: (name) => this.isLeaving && currentRun()?.name !== name,
      overrideOf: (name) => reconciler.tasks.get(name)?.override ?? null,
      onChange,
      remove: (name) => {
        this.deletedAt.set(name, clock.latest());
        jobs.byName.delete(name);
        onChange(name);
      },
      fire: async (name) => {
        await this.catchUp();
        if (this.waiting.has(name)) throw new Error('another task has its name');
        await fire();
      },
    };
  }
}

function doesNotRun(name: string): string {
  return `Task ${show(name)} from addCronJob does not run here`;
}
