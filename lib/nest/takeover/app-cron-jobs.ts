import { InvalidTaskError } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { SchedulerSetup } from '../setup/scheduler-setup.js';
import { AppCronJob, type AppJobHost } from './app-cron-job.js';
import { isKnownCronJob } from './cron-internals.js';
import type { DeclaredCron } from './cron-job-facade.js';
import type { FireQueue } from './fire-queue.js';

/** Decides where each job from `addCronJob` runs: in the cluster, or on this node. */
export class AppCronJobs {
  /** The app's `@Cron` jobs, by their keys in the registry. */
  readonly declared = new Map<string, DeclaredCron>();
  private readonly jobs = new Map<string, AppCronJob>();
  /** The `CronJob` objects that are wrapped. An object that is added under a second name still ticks once. */
  private readonly inUse = new WeakSet<object>();
  /** The entries that are no supported `CronJob`, until `registerEarly` refuses those that are not excluded. */
  private readonly earlyUnknown = new Map<string, unknown>();
  private readonly host: AppJobHost;
  private setup?: SchedulerSetup;

  constructor(fires: FireQueue) {
    this.host = {
      fires,
      now: () => this.setup?.clock?.() ?? Date.now(),
      timeZone: () => this.setup?.engine.settings.timeZone,
    };
  }

  /** After this call, `addCronJob` itself throws for a job that the cluster refuses. */
  connect(setup: SchedulerSetup): void {
    this.setup = setup;
  }

  /** Registers the jobs that constructors added before `connect`, when the module's options were not known. */
  registerEarly(): void {
    for (const [name, entry] of this.earlyUnknown) {
      if (!this.isExcluded(name)) refuseUnknown(name, entry);
    }
    for (const job of this.jobs.values()) {
      if (job.handle) continue;
      if (this.isExcluded(job.name)) {
        this.forget(job);
        job.runLocally();
      } else {
        this.register(job, this.setup!);
      }
    }
  }

  /** Takes over an entry that the app adds to the registry. */
  add(name: string, entry: unknown): void {
    const declared = [...this.declared.values()].find(({ facade }) => facade === entry);
    if (declared) {
      declared.replacement = undefined;
      return;
    }
    if (this.isExcluded(name)) return;
    if (!isKnownCronJob(entry)) {
      if (this.setup) refuseUnknown(name, entry);
      this.earlyUnknown.set(name, entry);
      return;
    }
    if (this.inUse.has(entry)) return;
    const job = new AppCronJob(name, entry, this.host);
    if (this.setup) this.register(job, this.setup);
    this.jobs.set(name, job);
    this.inUse.add(entry);
  }

  /** Releases an entry that the app deletes from the registry. */
  delete(name: string): void {
    this.earlyUnknown.delete(name);
    const job = this.jobs.get(name);
    if (job === undefined) return;
    this.forget(job);
    job.release();
  }

  /** Returns the added jobs in their order, without those that replace a `@Cron`. */
  list(): { name: string; run: unknown }[] {
    return [...this.jobs.values()]
      .filter(({ name }) => !this.declared.has(name))
      .map(({ name, job }) => ({ name, run: job._callbacks[0] }));
  }

  private isExcluded(name: string): boolean {
    return Boolean(this.setup?.options.exclude?.(name));
  }

  private register(job: AppCronJob, { engine }: SchedulerSetup): void {
    const declared = this.declared.get(job.name);
    job.register((added) => {
      if (declared === undefined) return engine.addCronJob(added);
      // Apps reschedule a `@Cron` by deleting it and adding a job of the same name, so that job controls the `@Cron`.
      declared.handle.setSchedule(added.when);
      declared.replacement = added.run;
      if (!added.stopped) declared.handle.start();
      return declared.handle;
    });
  }

  private forget(job: AppCronJob): void {
    this.jobs.delete(job.name);
    this.inUse.delete(job.job);
  }
}

/** The entry is stopped first, or its own timer would run it on every node of an app that catches the error. */
function refuseUnknown(name: string, entry: unknown): never {
  (entry as { stop?: () => unknown } | undefined)?.stop?.();
  throw new InvalidTaskError(
    `Task ${show(name)} is no CronJob of cron 3 or 4, so it would run on every node. Make it with ` +
      "one of those versions, or name it in the module's exclude if every node is to run it",
  );
}
