import type { Job } from '../runtime/job.js';
import type { Completion } from '../runtime/publisher.js';
import type { Runtime } from '../runtime/runtime.js';
import { probeWrites, readDueNames, readFirstDueTimes } from '../store/queries/claims.js';
import { retryWhileLocked } from '../support/backoff.js';
import { showSome } from '../support/errors.js';
import type { RunRecord } from '../task/run-record.js';
import type { RunDueResult } from '../task/control-views.js';
import { formatDuration } from '../time/duration.js';
import type { ClaimTarget } from './claim-target.js';
import type { Claimer } from './claimer.js';
import { drain, type DrainTarget } from './drain.js';
import { findDueQueues } from './due-queues.js';
import type { Queues, QueueState } from './queues.js';

const NAMES_READ = 10;

interface OnDemandParts extends Pick<
  Runtime,
  'settings' | 'store' | 'clock' | 'catalog' | 'holds' | 'reporter'
> {
  readonly queues: Queues;
  readonly claimer: Claimer;
}

/**
 * Runs tasks because a caller asks, and not the poller. A claim skips locked rows, so an empty claim
 * is no proof that nothing is due: these calls also read without a lock, and try again.
 */
export class OnDemand {
  constructor(private readonly parts: OnDemandParts) {}

  /**
   * Runs all that is due at `until`, and then once each job that this makes due. `scheduleDependants`
   * makes those jobs due, and returns the names of the rows that it found locked. If a claim fails, it
   * runs the other queues, and then rejects.
   */
  async runDue(
    until: number,
    scheduleDependants: () => Promise<readonly string[]>,
  ): Promise<RunDueResult> {
    const { settings, store, clock, catalog, reporter, claimer } = this.parts;
    const by = 'runDue';
    const failures = new Map<QueueState, unknown>();
    const findDue = async (): Promise<DrainTarget[]> =>
      (await this.findDue(until)).filter(({ queue }) => !failures.has(queue));
    const dependants = [...catalog.jobs.values()]
      .filter((job) => job.isClaimable && job.declaration.schedule?.type === 'dependsOn')
      .map((job): DrainTarget => ({ ...this.targetOfDeclared(job), by, left: 1 }));
    const waitingDependants = (): string[] =>
      dependants.flatMap((target) => (target.left > 0 && claimer.filterOf(target)?.jobs) || []);
    const result = { succeeded: 0, failed: 0 };
    const listeners = {
      onEnded(completion: Completion | undefined): void {
        const status = completion ? statusOfRun(completion) : 'lost';
        if (status === 'succeeded') result.succeeded++;
        if (status === 'failed' || status === 'lost') result.failed++;
      },
      async onFailed({ queue }: DrainTarget, error: unknown): Promise<void> {
        failures.set(queue, error);
        // If no write succeeds, the other claims are not tried.
        await probeWrites(store).catch(() => Promise.reject(error));
      },
    };

    const locked = await retryWhileLocked(settings.lease, async () => {
      // A run may make a row due in a queue that had none.
      while ((await drain(claimer, await findDue(), listeners)) > 0);
      let unscheduled: readonly string[] = [];
      // Each round goes one step further down the chains of dependants.
      while (waitingDependants().length > 0) {
        unscheduled = await scheduleDependants();
        await clock.catchUp();
        if ((await drain(claimer, await this.dueAmong(dependants), listeners)) === 0) break;
      }
      const heldBack = waitingDependants().filter((name) => unscheduled.includes(name));
      const stillDue = [...(await findDue()), ...(await this.dueAmong(dependants))];
      return [...heldBack, ...(await this.readStillDue(stillDue.filter(isNotLimited)))];
    });
    if (failures.size > 0) throw [...failures.values()][0];
    if (locked.length > 0) {
      reporter.logger.warn(
        `runDue left out ${showSome([...new Set(locked)])}: ` +
          `another transaction kept the row locked for ${formatDuration(settings.lease)}`,
      );
    }
    return result;
  }

  /**
   * Runs one row of a target. Returns false if none is due, or if it has no lock or slot within `patienceMs`.
   * Only endless patience waits for a limit.
   */
  async runOne(target: ClaimTarget, patienceMs: number): Promise<boolean> {
    const targets = [{ ...target, left: 1 }];
    let claimed = 0;
    await retryWhileLocked(patienceMs, async () => {
      claimed += await drain(this.parts.claimer, targets);
      return this.readStillDue(patienceMs === Infinity ? targets : targets.filter(isNotLimited));
    });
    return claimed > 0;
  }

  /** The row of one of this node's jobs, declared or added, even while the job is stopped here. */
  targetOfJob(name: string): ClaimTarget | undefined {
    const { catalog, queues } = this.parts;
    const declared = catalog.jobs.get(name);
    if (declared) return this.targetOfDeclared(declared);
    const filter = catalog.added.filterOf(name);
    const [queue] = filter ? queues.named(filter.queue) : [];
    return queue && { queue, by: 'caller', filter: () => filter };
  }

  private targetOfDeclared({ name, policy }: Job): ClaimTarget {
    const queue = this.parts.queues.ofJob(policy);
    return { queue, by: 'caller', filter: () => ({ queue: queue.name, jobs: [name] }) };
  }

  /** The targets for the queues that have a row which was due at `until`, locked or not. */
  private async findDue(until: number): Promise<DrainTarget[]> {
    const { claimer } = this.parts;
    const by = 'runDue';
    const { due } = await findDueQueues(this.parts, {
      filterOf: (queue) => claimer.filterOf({ queue, by }),
      withinMs: 0,
    });
    return due.flatMap(({ queue, dueAt }) =>
      dueAt <= until ? { queue, by, until, left: Infinity } : [],
    );
  }

  /** The targets that are still wanted and have a due row, locked or not. */
  private async dueAmong(targets: readonly DrainTarget[]): Promise<DrainTarget[]> {
    const { store, claimer } = this.parts;
    const wanted = targets.flatMap((target) => {
      const filter = target.left > 0 ? claimer.filterOf(target) : undefined;
      return filter ? { target, filter } : [];
    });
    const filters = wanted.map(({ filter }) => filter);
    const dueTimes = await readFirstDueTimes(store, filters, 0);
    return wanted.filter((_, index) => dueTimes[index] !== Infinity).map(({ target }) => target);
  }

  /** The names of some rows that are still wanted and due, locked or not. */
  private async readStillDue(targets: readonly DrainTarget[]): Promise<string[]> {
    const { store, claimer } = this.parts;
    const names: string[] = [];
    for (const target of targets) {
      const filter = target.left > 0 ? claimer.filterOf(target) : undefined;
      if (filter === undefined) continue;
      const rows = { filter, until: target.until, limit: NAMES_READ };
      names.push(...(await readDueNames(store, rows)));
    }
    return names;
  }
}

/** Rows that their limit has refused are due and not claimed, but that is no sign of a lock. */
function isNotLimited({ queue }: DrainTarget): boolean {
  return queue.notBefore === 0;
}

/** The status that history got for the run, if the claim made one. */
function statusOfRun({ writes }: Completion): RunRecord['status'] | undefined {
  return writes[0]?.records?.find(({ startedAt }) => startedAt !== null)?.status;
}
