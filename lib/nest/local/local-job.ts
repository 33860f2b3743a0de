import { AsyncResource } from 'node:async_hooks';
import type { JobHandle } from '../../runtime/job.js';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { startTimer } from '../../support/timer.js';
import type { Position } from '../../task/schedule/position.js';
import type { JobDefinition } from '../common/job-definition.js';
import { logger } from '../common/logger.js';
import type { SchedulerSetup } from '../setup/scheduler-setup.js';
import { type LocalTiming, localTiming, NO_TICK } from './local-timing.js';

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
  private position = NO_TICK;
  private cancelTimer?: () => void;
  // Ticks run in this scope, so that none inherits the transaction of the code that started the job.
  private readonly scope = new AsyncResource('LocalJob');

  /** `run` must never reject. Under the test kit, the job starts no timer, and the kit calls `tick`. */
  constructor(
    private readonly definition: JobDefinition,
    private readonly setup: Pick<SchedulerSetup, 'options' | 'clock'>,
    private readonly run: (scheduledAt: Date) => Promise<void>,
  ) {
    this.name = definition.name;
    this.offered = !definition.stopped;
    this.timing = this.parse(definition.when);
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
    this.timing = this.parse(when);
    this.restart();
  }

  nextDates(count: number): Date[] {
    const dates: Date[] = [];
    let at = this.dueAt === null ? this.timing.first(this.now()) : this.position;
    for (; at.tickAt !== null && dates.length < count; at = this.timing.next(at, at.tickAt)) {
      dates.push(this.dateOf(at.tickAt));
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
    const { timing, position } = this;
    const tick = this.dueAt!;
    const planNext = (): void => this.plan(timing.next(position, Math.max(tick, this.now())));
    if (timing.afterRun) this.plan(NO_TICK);
    else planNext();
    await this.runFor(tick);
    if (timing.afterRun && this.dueAt === null) planNext();
  }

  private parse(when: unknown): LocalTiming {
    const { timeZone } = this.setup.options;
    const warn = (message: string): void => logger.warn(`Task ${show(this.name)}: ${message}`);
    return checkingTask(this.name, () => localTiming(when, { timeZone, warn }));
  }

  private async runFor(tick: number): Promise<void> {
    const { stock, stockPolicy } = this.definition;
    // A stock job may overlap itself, as it does under @nestjs/schedule.
    if (this.running && (stock === undefined || stockPolicy?.overlap === 'skip')) return;
    this.runs++;
    this.lastStart = this.dateOf(this.now());
    await this.run(this.dateOf(tick));
    this.runs--;
  }

  private restart(): void {
    this.plan(this.timing.first(this.now()));
  }

  private plan(position: Position): void {
    const dueAt = position.tickAt;
    this.cancelTimer?.();
    this.position = position;
    this.dueAt = this.isLive && this.offered ? dueAt : null;
    if (this.dueAt === null || this.setup.clock) return;
    const onTimer = (): void => {
      if (this.now() >= dueAt!) void this.scope.runInAsyncScope(() => this.tick());
      else this.plan(position);
    };
    const waitMs = Math.min(this.dueAt - this.now(), LONGEST_SLEEP_MS);
    this.cancelTimer = startTimer(waitMs, onTimer, !this.definition.unref);
  }

  private now(): number {
    if (this.setup.clock) return this.setup.clock();
    return this.timing.followsWallClock ? Date.now() : performance.now();
  }

  private dateOf(time: number): Date {
    const isDate = this.setup.clock !== undefined || this.timing.followsWallClock;
    return new Date(isDate ? time : time + Date.now() - performance.now());
  }
}
