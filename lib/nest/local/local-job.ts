import { AsyncResource } from 'node:async_hooks';
import type { JobHandle } from '../../runtime/job.js';
import { startTimer } from '../../support/timer.js';
import type { LocalTiming } from './local-timing.js';

interface LocalJobOptions {
  readonly name: string;
  readonly when: unknown;
  readonly timingOf: (when: unknown) => LocalTiming;
  /** Never rejects. */
  readonly run: (scheduledAt: Date) => Promise<void>;
  readonly mayOverlap: boolean;
  readonly stopped: boolean;
  readonly unref: boolean;
  /** The test kit's clock. If set, the job starts no timer, and the kit calls `tick`. */
  readonly clock?: () => number;
}

// The timer wakes at least this often, so that a change of the wall clock is noticed soon.
const LONGEST_SLEEP_MS = 60_000;

/** A job that runs on a timer of this process. It has the same handle as a cluster-wide job. */
export class LocalJob implements JobHandle {
  readonly name: string;
  offered: boolean;
  /** When the job runs next, on the clock that its timing follows. */
  dueAt: number | null = null;
  private timing: LocalTiming;
  private isLive = false;
  private runs = 0;
  private lastStart: Date | null = null;
  private cancelTimer?: () => void;
  // Ticks run in this scope, so that none inherits the transaction of the code that started the job.
  private readonly scope = new AsyncResource('LocalJob');

  constructor(private readonly options: LocalJobOptions) {
    this.name = options.name;
    this.offered = !options.stopped;
    this.timing = options.timingOf(options.when);
  }

  get running(): boolean {
    return this.runs > 0;
  }

  /** The job ticks only while it is live: from the app's boot to its shutdown. */
  setLive(isLive: boolean): void {
    this.isLive = isLive;
    this.restart();
  }

  start(): void {
    if (this.offered) return;
    this.offered = true;
    this.restart();
  }

  stop(): void {
    this.offered = false;
    this.restart();
  }

  setSchedule(when: unknown): void {
    this.timing = this.options.timingOf(when);
    this.restart();
  }

  nextDates(count: number): Date[] {
    const dates: Date[] = [];
    let tick = this.dueAt ?? this.timing.first(this.now());
    for (; tick !== null && dates.length < count; tick = this.timing.next(tick, tick)) {
      dates.push(this.dateOf(tick));
    }
    return dates;
  }

  lastDate(): Date | null {
    return this.lastStart;
  }

  fire(): Promise<void> {
    return this.runFor(this.now());
  }

  /** Runs the tick that is due, and plans the next. */
  async tick(): Promise<void> {
    const { timing } = this;
    const tick = this.dueAt!;
    const planNext = (): void => this.plan(timing.next(tick, Math.max(tick, this.now())));
    if (timing.afterRun) this.plan(null);
    else planNext();
    await this.runFor(tick);
    if (timing.afterRun && this.dueAt === null) planNext();
  }

  private async runFor(tick: number): Promise<void> {
    if (this.running && !this.options.mayOverlap) return;
    this.runs++;
    this.lastStart = this.dateOf(this.now());
    await this.options.run(this.dateOf(tick));
    this.runs--;
  }

  private restart(): void {
    this.plan(this.timing.first(this.now()));
  }

  private plan(dueAt: number | null): void {
    this.cancelTimer?.();
    this.dueAt = this.isLive && this.offered ? dueAt : null;
    if (this.dueAt === null || this.options.clock) return;
    const onTimer = (): void => {
      if (this.now() >= dueAt!) void this.scope.runInAsyncScope(() => this.tick());
      else this.plan(dueAt);
    };
    const waitMs = Math.min(this.dueAt - this.now(), LONGEST_SLEEP_MS);
    this.cancelTimer = startTimer(waitMs, onTimer, !this.options.unref);
  }

  private now(): number {
    if (this.options.clock) return this.options.clock();
    return this.timing.followsWallClock ? Date.now() : performance.now();
  }

  private dateOf(time: number): Date {
    const isDate = this.options.clock !== undefined || this.timing.followsWallClock;
    return new Date(isDate ? time : time + Date.now() - performance.now());
  }
}
