import type { AddedJobHandle, AddedJobRegistration } from '../../runtime/added-job.js';
import type { JobHandle } from '../../runtime/job.js';
import { logError } from '../../runtime/reporter.js';
import { checkingTask } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { TaskRun } from '../../task/task-run.js';
import { logger } from '../common/logger.js';
import {
  callCallbacks,
  dateOf,
  isCron3,
  type InternalCronJob,
  policyOf,
  scheduleOf,
} from './cron-internals.js';
import { type CronJob, type CronTime, nextDateMethods } from './cron-job-methods.js';
import type { FireQueue } from './fire-queue.js';

/** What an `AppCronJob` needs from the scheduler. */
export interface AppJobHost {
  /** The process's clock, or the test kit's. */
  readonly now: () => number;
  /** The module's `timeZone`. */
  readonly timeZone: () => string | undefined;
  readonly fires: FireQueue;
}

/**
 * Wraps a `CronJob` that the app passed to `addCronJob`, for as long as it is in the registry. The
 * object's timer is cleared, and its methods are replaced to control a cluster-wide job.
 */
export class AppCronJob {
  /** Set by `register`. A job that replaces a `@Cron` has the handle of that job. */
  handle?: AddedJobHandle | JobHandle;
  private isStarted: boolean;
  private isReleased = false;
  private runs = 0;
  /** The tick of this node's last run. The database's clock may reach a `Date` before the process's does. */
  private lastTick?: number;
  /** The original own properties of the `CronJob`, which `release` restores. */
  private readonly replaced = new Map<string, PropertyDescriptor | undefined>();

  constructor(
    readonly name: string,
    readonly job: InternalCronJob,
    private readonly host: AppJobHost,
  ) {
    this.isStarted = Boolean(job.running ?? job.isActive);
    clearTimeout(job._timeout);
    this.override(this.controls(Object.getPrototypeOf(job) as CronJob));
  }

  /** Registers the job with the cluster. If that throws, the job is left stopped. */
  register(add: (job: AddedJobRegistration) => AddedJobHandle | JobHandle): void {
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
      this.override(nextDateMethods(name, job, this.handle));
    } catch (error) {
      this.release();
      throw error;
    }
  }

  /** Restores the job's own timer, so that the job runs in this process. */
  runLocally(): void {
    const { isActive } = this;
    this.release();
    if (isActive) this.job.start();
  }

  /** Removes the job from the cluster, and restores the object to a stopped stock `CronJob`. */
  release(): void {
    const { job, handle } = this;
    this.isReleased = true;
    if (handle && 'remove' in handle) handle.remove();
    else handle?.stop();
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

  private override(overrides: Partial<InternalCronJob>): void {
    for (const [key, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(overrides))) {
      if (!(key in this.job)) continue;
      this.replaced.set(key, Object.getOwnPropertyDescriptor(this.job, key));
      Object.defineProperty(this.job, key, { ...descriptor, enumerable: false });
    }
  }

  private controls(stock: CronJob): Partial<InternalCronJob> {
    const { name, job } = this;
    const isActive = (): boolean => this.isActive;
    return {
      get isActive() {
        return isActive();
      },
      get running() {
        return isActive();
      },
      // The stock `stop` of cron 3 assigns to `running`.
      set running(_) {},
      start: () => this.start(),
      stop: () => {
        this.setStarted(false);
        // The stock `stop` calls `onComplete`.
        return stock.stop.call(job);
      },
      setTime: (time) => this.setTime(time, stock),
      lastDate: () => {
        const [own, known] = [job.lastExecution, this.handle?.lastDate()];
        return known && (!own || known > own) ? known : own;
      },
      fireOnTick: () => this.host.fires.add(name, () => this.fire()),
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
    // `sendAt` throws the error of `cron`, unless the time has passed only on the test kit's clock.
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
    // Firing through the cluster would use up the only run of a job whose time is a `Date`.
    if (this.handle && dateOf(this.job.cronTime) === undefined) {
      // An app may fire a job and delete it in the next statement, which would drop a request to the cluster.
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
    // `isCallbackRunning` reads this field, and so does a `stop` that waits for the run.
    job._isCallbackRunning = true;
    try {
      await callCallbacks(job);
    } finally {
      job._isCallbackRunning = --this.runs > 0;
    }
  }
}
