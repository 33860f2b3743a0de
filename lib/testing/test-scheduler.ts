import { Inject, Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { Engine } from '../engine.js';
import { LocalJobs } from '../nest/local/local-jobs.js';
import { SIMULATION } from '../nest/setup/scheduler-setup.js';
import { show } from '../support/show.js';
import type { PageRequest } from '../task/page.js';
import type { ProgressInfo } from '../task/progress.js';
import type { RunStatus } from '../task/run-views.js';
import type { TaskFilter, TaskInfo } from '../task/views.js';
import { checkDuration, type Duration } from '../time/duration.js';
import { type InterruptOptions, Interruptions } from './interruptions.js';
import type { ManualEngine } from './manual-engine.js';
import { checkTime, ManualSimulation } from './manual-simulation.js';

/** A run that has ended, or consecutive ticks that did not run. */
export interface TestRun {
  /** The task's name. */
  name: string;
  /** How it ended. */
  status: RunStatus;
  /** The tick that it was for. */
  scheduledAt: Date;
  /** The manual clock's time when it ran. */
  ranAt: Date;
  /** Which attempt at the tick it was. */
  attempt: number;
  /** The very value that the handler threw. */
  error?: unknown;
  /** The tick's last checkpoint when the run ended, if it had one. */
  checkpoint?: unknown;
  /** What the run last reported with `run.progress`, if anything. */
  progress?: ProgressInfo;
}

// This limit is above the 1,000 ticks that `fire-all` can replay.
const MOST_RUNS_AT_ONE_TIME = 2000;

// What maintenance deletes is kept for days, and a round of maintenance costs more than a run.
const MAINTENANCE_EVERY_MS = 3_600_000;

/** Moves the manual clock. Tasks run only inside these calls, and one at a time. */
@Injectable()
export class TestScheduler implements OnApplicationBootstrap {
  private readonly runs: TestRun[] = [];
  private readonly interruptions = new Interruptions();
  private state: 'new' | 'idle' | 'busy' = 'new';

  constructor(
    @Inject(Engine) private readonly engine: ManualEngine,
    @Inject(LocalJobs) private readonly localJobs: LocalJobs,
    @Inject(SIMULATION) private readonly simulation: ManualSimulation,
  ) {
    engine.events.on('finished', ({ run, error }) =>
      this.record(run, run.status, error, engine.leftBy(run)),
    );
    engine.interruptIf((name, checkpoint) => this.interruptions.isDue(name, checkpoint));
    localJobs.onOutcome = ({ run, failed, error }) =>
      this.record(run, failed ? 'failed' : 'succeeded', error);
  }

  /** The manual clock's time. `Date.now()` stays the real one. */
  get now(): Date {
    return new Date(this.simulation.now);
  }

  /** The namespace in use, which a row in the schedule table or the calendar table must name. */
  get namespace(): string {
    return this.engine.settings.namespace;
  }

  /** A lifecycle hook that Nest calls. */
  onApplicationBootstrap(): void {
    this.state = 'idle';
  }

  /** Moves the clock on, runs in order all that falls due, and returns those runs. A failed run does not reject. */
  async advance(duration: Duration): Promise<TestRun[]> {
    return this.advanceTo(new Date(this.simulation.now + checkDuration(duration, 'advance()')));
  }

  /** Like `advance`, up to and including a time. */
  async advanceTo(time: Date | string): Promise<TestRun[]> {
    const target = checkTime(time, 'The time of advanceTo()');
    if (target < this.simulation.now) {
      throw new Error(
        `The clock cannot go back from ${show(this.now)} to ${show(new Date(target))}`,
      );
    }
    return this.collect(async () => {
      await this.engine.refresh();
      let maintainedAt = this.simulation.now;
      for (let next = await this.nextDueAt(); next <= target; next = await this.nextDueAt()) {
        this.simulation.now = Math.max(this.simulation.now, next);
        if (this.simulation.now - maintainedAt >= MAINTENANCE_EVERY_MS) {
          maintainedAt = this.simulation.now;
          await this.engine.refresh();
        }
        await this.runAllDue();
        // A handler may have edited the schedule table, or what a trigger reads.
        await this.engine.reconcile();
      }
      this.simulation.now = target;
      await this.engine.refresh();
    });
  }

  /**
   * Stops a task's run after one of its coming checkpoints, as a deploy would. That run is `skipped`,
   * and the next attempt is due at once.
   */
  interrupt(name: string, options: InterruptOptions): void {
    this.interruptions.add(name, options);
  }

  /**
   * Runs one task now, and no other, without moving the clock. After an interruption, this is the attempt
   * that goes on. Rejects with what its handler throws.
   */
  async run(name: string): Promise<TestRun> {
    const runs = await this.collect(async () => {
      const local = this.localJobs.jobs.find((job) => job.name === name);
      if (local) return local.fire();
      await this.engine.refresh();
      const last = this.listRuns(name).at(-1);
      const wasInterrupted = last?.status === 'skipped' && last.checkpoint !== undefined;
      if (wasInterrupted && (await this.engine.runNext(name))) return;
      if ((await this.engine.controls.runNow(name)) === 'not-found') {
        throw new Error(`No task is named ${show(name)}`);
      }
      await this.engine.runNext(name);
    });
    const run = runs.findLast((ended) => ended.name === name);
    if (run === undefined) {
      const block = (await this.engine.inspector.getTask(name))?.blockedBy;
      const cause =
        block?.type === 'limit'
          ? `its limit ${show(block.limit)} has no room, so it runs when the clock has advanced`
          : 'this app has no handler for it';
      throw new Error(`Task ${show(name)} did not run: ${cause}`);
    }
    if (run.status === 'failed') throw run.error;
    return run;
  }

  /** All tasks that match, in the order of their names, with their payloads. */
  async listTasks(filter: Omit<TaskFilter, keyof PageRequest> = {}): Promise<TaskInfo[]> {
    const { inspector } = this.engine;
    const tasks: TaskInfo[] = [];
    let cursor: string | undefined;
    do {
      const page = await inspector.listTasks({ ...filter, cursor });
      for (const task of page.items) tasks.push((await inspector.getTask(task.name)) ?? task);
      cursor = page.nextCursor ?? undefined;
    } while (cursor !== undefined);
    return tasks;
  }

  /** The runs so far, of one task or of all, oldest first, whatever the `history` option keeps. */
  listRuns(name?: string): TestRun[] {
    return this.runs.filter((run) => name === undefined || run.name === name);
  }

  /** What the handler threw in the latest failed run, of one task or of any; undefined if none failed. */
  lastError(name?: string): unknown {
    return this.listRuns(name).findLast((run) => run.status === 'failed')?.error;
  }

  private async nextDueAt(): Promise<number> {
    const local = this.localJobs.jobs.map((job) => job.dueAt ?? Infinity);
    return Math.min((await this.engine.nextDueAt()) ?? Infinity, ...local);
  }

  private async runAllDue(): Promise<void> {
    const counts = new Map<string | undefined, number>();
    while (await this.runNext()) {
      const name = this.runs.at(-1)?.name;
      const count = (counts.get(name) ?? 0) + 1;
      if (count > MOST_RUNS_AT_ONE_TIME) {
        throw new Error(`Task ${show(name)} keeps falling due at ${show(this.now)}, without end`);
      }
      counts.set(name, count);
    }
    if (counts.size > 0) return;
    await this.engine.refresh();
    if ((await this.nextDueAt()) <= this.simulation.now) {
      throw new Error(
        'A task is due and cannot be claimed. Does an open transaction hold its row?',
      );
    }
  }

  private async runNext(): Promise<boolean> {
    const local = this.localJobs.jobs.find((job) => (job.dueAt ?? Infinity) <= this.simulation.now);
    if (local === undefined) return this.engine.runNext();
    await local.tick();
    return true;
  }

  private async collect(step: () => Promise<void>): Promise<TestRun[]> {
    if (this.state === 'new') throw new Error('Call `await app.init()` before the TestScheduler');
    if (this.state === 'busy') throw new Error('The TestScheduler is busy: await its last call');
    const start = this.runs.length;
    this.state = 'busy';
    this.engine.lookAgainAtParked();
    try {
      await step();
    } finally {
      this.state = 'idle';
    }
    return this.runs.slice(start);
  }

  private record(
    { name, scheduledAt, attempt }: Pick<TestRun, 'name' | 'scheduledAt' | 'attempt'>,
    status: RunStatus,
    error: unknown,
    left?: Pick<TestRun, 'checkpoint' | 'progress'>,
  ): void {
    this.runs.push({ name, status, scheduledAt, ranAt: this.now, attempt, error, ...left });
  }
}
