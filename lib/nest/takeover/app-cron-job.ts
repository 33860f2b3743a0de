import type { AddedJobHandle, AddedJobRegistration } from '../../runtime/catalog/added-job.js';
import { logError } from '../../runtime/reporter.js';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { TaskRun } from '../../task/task-run.js';
import { logger } from '../common/logger.js';
import {
  callCallbacks,
  dateOf,
  isCron3,
  type OpenCronJob,
  policyOf,
  scheduleOf,
} from './cron-internals.js';
import {
  type CronJob,
  type CronTime,
  fireOnTick,
  nextDateOf,
  nextDatesOf,
  type OnceStarted,
} from './cron-job-methods.js';

/** What an app's job needs from the scheduler. */
export interface AppJobHost {
  /** The process's clock, or the test kit's. */
  readonly now: () => number;
  /** The module's `timeZone`. */
  readonly timeZone: () => string | undefined;
  readonly onceStarted: OnceStarted;
}

/**
 * A `CronJob` of the app's own, for as long as it is in the registry. Its timer is cleared, and its
 * methods steer a job of the cluster.
 */
export class AppCronJob {
  private handle?: AddedJobHandle;
  private isStarted: boolean;
  private isReleased = false;
  private runs = 0;
  /** The tick of the last run here. The database's clock may reach a `Date` before the process's does. */
  private lastTick?: number;
  /** The object's own properties that were replaced. */
  private readonly replaced = new Map<string, PropertyDescriptor | undefined>();

  constructor(
    readonly name: string,
    readonly job: OpenCronJob,
    private readonly host: AppJobHost,
  ) {
    this.isStarted = Boolean(job.running ?? job.isActive);
    clearTimeout(job._timeout);
    const behaviour = this.behaviour(Object.getPrototypeOf(job) as CronJob);
    for (const [key, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(behaviour))) {
      if (!(key in job)) continue;
      this.replaced.set(key, Object.getOwnPropertyDescriptor(job, key));
      Object.defineProperty(job, key, { ...descriptor, enumerable: false });
    }
  }

  /** Gives the job to the cluster. If that throws, the job is left stopped. */
  place(add: (job: AddedJobRegistration) => AddedJobHandle): void {
    const { name, job } = this;
    try {
      this.handle = add({
        name,
        when: checkingTask(name, () => scheduleOf(job.cronTime, job, this.host.timeZone())),
        policy: policyOf(job),
        stopped: !this.isStarted,
        unref: job.unrefTimeout,
        run: (run) => this.run(run),
      });
    } catch (error) {
      this.release();
      throw error;
    }
  }

  /** Gives the job its own timer back, so that it runs in this process. */
  leaveLocal(): void {
    const { isActive } = this;
    this.release();
    if (isActive) this.job.start();
  }

  /** Takes the job out of the cluster, and leaves the object as a stopped stock one. */
  release(): void {
    const { job } = this;
    this.isReleased = true;
    this.handle?.remove();
    for (const [key, descriptor] of this.replaced) {
      if (descriptor) Object.defineProperty(job, key, descriptor);
      else Reflect.deleteProperty(job, key);
    }
    job[isCron3(job) ? 'running' : '_isActive'] = false;
  }

  /** As in `cron`, a job whose `Date` has come is no longer active. */
  private get isActive(): boolean {
    const date = dateOf(this.job.cronTime) ?? Infinity;
    return this.isStarted && date > this.host.now() && date !== this.lastTick;
  }

  private behaviour(stock: CronJob): Partial<OpenCronJob> {
    const { name, job } = this;
    const isActive = (): boolean => this.isActive;
    return {
      get isActive() {
        return isActive();
      },
      get running() {
        return isActive();
      },
      // The stock `stop` of cron 3 assigns it.
      set running(_) {},
      start: () => this.start(),
      stop: () => {
        this.setStarted(false);
        // For `onComplete`.
        return stock.stop.call(job);
      },
      setTime: (time) => this.setTime(time, stock),
      nextDates: (count) =>
        this.handle
          ? nextDatesOf(this.handle, job.cronTime, count)
          : stock.nextDates.call(job, count ?? 0),
      nextDate: () =>
        this.handle
          ? nextDateOf(name, nextDatesOf(this.handle, job.cronTime, 1))
          : stock.nextDate.call(job),
      lastDate: () => {
        const [own, known] = [job.lastExecution, this.handle?.lastDate()];
        return known && (!own || known > own) ? known : own;
      },
      fireOnTick: () => fireOnTick(name, () => this.fire(), this.host.onceStarted),
    };
  }

  private start(): void {
    if (this.isActive) return;
    this.refusePast();
    this.setStarted(true);
  }

  private refusePast(): void {
    const { cronTime } = this.job;
    if ((dateOf(cronTime) ?? Infinity) >= this.host.now()) return;
    // It throws the error of `cron`, unless the time has passed only on the test kit's clock.
    cronTime.sendAt();
    throw new Error('WARNING: Date in past. Will never be fired.');
  }

  private setStarted(isStarted: boolean): void {
    this.isStarted = isStarted;
    if (isStarted) this.handle?.start();
    else this.handle?.stop();
  }

  /** Stops the job and starts it again as `cron` does, which calls `onComplete`. The cluster sees one change. */
  private setTime(time: CronTime, stock: CronJob): void {
    const { name, job, isActive } = this;
    const when = checkingTask(name, () => scheduleOf(time, job, this.host.timeZone()));
    this.handle?.setSchedule(when);
    this.setStarted(false);
    job.cronTime = time;
    void stock.stop.call(job);
    if (isActive) this.start();
  }

  private async fire(): Promise<void> {
    // Through the cluster, it would use up the one run of a `Date`.
    if (this.handle && dateOf(this.job.cronTime) === undefined) {
      // An app that fires a job one last time deletes it in its next statement, and the request with it.
      await Promise.resolve();
      if (!this.isReleased) return this.handle.fire();
    }
    await this.call().catch((error: unknown) =>
      logError(logger, `Task ${show(this.name)} failed`, error),
    );
  }

  private run({ scheduledAt }: TaskRun): Promise<void> {
    this.lastTick = scheduledAt.getTime();
    this.job.lastExecution = new Date(this.host.now());
    return this.call();
  }

  private async call(): Promise<void> {
    const { job } = this;
    this.runs++;
    // `isCallbackRunning` reads it, and so does a `stop` that waits for the run.
    job._isCallbackRunning = true;
    try {
      await callCallbacks(job);
    } finally {
      job._isCallbackRunning = --this.runs > 0;
    }
  }
}
