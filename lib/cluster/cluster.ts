import type { Runtime } from '../runtime/runtime.js';
import { LOCK_PATIENCE_MS, retryWhileLocked } from '../support/backoff.js';
import { withDeadline } from '../support/deadline.js';
import { checking, InvalidTaskError } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { checkNoCycle } from '../task/edit/dependencies.js';
import { AddedJobSync } from './added-job-sync.js';
import { CalendarSync } from './calendar-sync.js';
import { DependantScheduler } from './dependants.js';
import { logJobs } from './job-log.js';
import { Maintenance } from './maintenance.js';
import { Membership } from './membership.js';
import { Reconciler } from './reconciler.js';

// With the default `shutdownTimeout` and the pool's closing, this stays within Kubernetes' 30 s.
const LEAVING_MS = 3500;

/** How often a node does each kind of background work. */
export interface Intervals {
  readonly heartbeatMs: number;
  /** How long a heartbeat makes the node count as live. */
  readonly nodeLifetimeMs: number;
  readonly reconcileMs: number;
  readonly maintenanceMs: number;
}

/** Puts together the routines that keep a node and its jobs in step with the others. None runs a task. */
export class Cluster {
  readonly membership: Membership;
  readonly reconciler: Reconciler;
  readonly dependants: DependantScheduler;
  readonly added: AddedJobSync;
  readonly maintenance: Maintenance;
  private readonly calendarSync: CalendarSync;
  private readonly triggers: Routine;
  private hasStarted = false;

  constructor(private readonly parts: Runtime) {
    const { store, catalog, calendars, guest, reporter, publisher, outage } = parts;
    const membership = (this.membership = new Membership(parts));
    const reconciler = (this.reconciler = new Reconciler({ ...parts, membership }));
    this.dependants = new DependantScheduler(store, reconciler, reporter);
    this.added = new AddedJobSync({ ...parts, membership, reconciler });
    this.maintenance = new Maintenance({ ...parts, membership, reconciler });
    this.calendarSync = new CalendarSync(parts);
    this.triggers = new Routine(() => this.askTriggers(), reporter.unexpected);

    publisher.on('runEnded', (name) => this.dependants.afterRun(name));
    catalog.on('jobChanged', () => this.redeclare());
    calendars.on('changed', () => this.calendarSync.routine.within(0));
    reconciler.on('calendarsSeen', () => this.calendarSync.routine.within(0));
    guest.on('ended', () => {
      this.redeclare();
      this.added.routine.within(0);
    });
    // The other nodes learn at once that this one has outlived the outage.
    outage.on('recovered', () => membership.heartbeat.within(0));
  }

  /** Makes the node known, so that the functions which it registers from now on count as held. */
  join({ heartbeatMs, nodeLifetimeMs }: Intervals): Promise<void> {
    return this.membership.join(heartbeatMs, nodeLifetimeMs);
  }

  /** Declares this node's jobs, and keeps them in step from then on. */
  async start({ reconcileMs, maintenanceMs }: Intervals): Promise<void> {
    const { store, catalog, calendars, settings, reporter } = this.parts;
    const { reconciler, calendarSync } = this;
    const jobs = [...catalog.jobs.values()];
    const versions = await calendars.findFor(
      store,
      jobs.map((job) => job.declaration.schedule),
    );
    for (const job of jobs) job.useCalendar(versions);
    await this.triggers.run();
    const schedules = new Map(
      [...catalog.jobs].map(([name, job]) => [name, job.declaration.schedule]),
    );
    checking('The jobs', () => checkNoCycle(schedules));
    await this.added.start(reconcileMs);
    this.hasStarted = true;
    this.membership.markOutdated();
    await reconciler.routine.run().catch((error: unknown) => {
      // No retry can store a job's or handler's name that the database's encoding cannot hold.
      if (error instanceof InvalidTaskError) throw error;
      reporter.unexpected(error);
      reconciler.routine.within(settings.pollInterval);
    });
    // A tick that fell due during the downtime must meet a holiday that was added before it.
    const followed = calendarSync.routine.catchUp().catch(reporter.unexpected);
    await withDeadline(followed, settings.refreshInterval, () => {});
    logJobs(reporter, catalog);
    this.triggers.start(reconcileMs);
    reconciler.routine.start(reconcileMs);
    calendarSync.routine.start(Infinity);
    this.dependants.routine.start(Infinity);
    this.maintenance.routine.start(maintenanceMs);
  }

  /** Waits until the background work that has been requested is stored, unless a row stays locked. */
  async catchUp(): Promise<void> {
    const { added, reconciler, calendarSync, dependants } = this;
    await added.catchUp();
    await reconciler.routine.catchUp();
    await calendarSync.routine.catchUp();
    await dependants.routine.catchUp();
    for (const part of [reconciler, calendarSync, dependants]) {
      await retryWhileLocked(LOCK_PATIENCE_MS, async () => {
        if (part.locked.length > 0) await part.routine.run();
        return part.locked;
      });
    }
  }

  /** Asks the triggers and reads the schedule table now, and waits until the rows are in line. */
  async reconcileNow(): Promise<void> {
    await this.triggers.run();
    await this.added.catchUp();
    await this.reconciler.routine.run();
    await this.catchUp();
  }

  /** Stores the node and its jobs again, after their tables were dropped. */
  async storeAgain(): Promise<void> {
    const { store, catalog, calendars, settings } = this.parts;
    await calendars.setFromCode(store, settings.calendars);
    // Under a manual clock, a new row could pass for an older reading of the dropped one.
    for (const job of catalog.jobs.values()) job.row = undefined;
    catalog.added.storeAgain();
    await this.membership.heartbeat.run();
    if (!this.hasStarted) return;
    if (settings.calendars.size > 0) await this.calendarSync.routine.run();
    await this.reconciler.routine.run();
    await this.added.catchUp();
  }

  /** Stops calling the app's triggers, and tells the other nodes that this one takes no further task. */
  beginLeaving(): void {
    void this.triggers.stop();
    void this.maintenance.routine.stop();
    void this.calendarSync.routine.stop();
    this.added.beginLeaving();
    this.membership.announceLeaving();
    // A job's `stop` holds only while this node lives, so the job's row has to record when that ended.
    const jobs = [...this.parts.catalog.jobs.values()];
    if (this.hasStarted && jobs.some((job) => !job.offered)) this.redeclare();
  }

  /** Schedules the last dependants, and removes the node. If that takes long, the other nodes do both. */
  async leave(): Promise<void> {
    const { outage, reporter } = this.parts;
    const { added, reconciler, dependants, maintenance, membership } = this;
    const routines = [added, reconciler, this.calendarSync, dependants, maintenance].map(
      ({ routine }) => routine,
    );
    const stopRoutines = (): Promise<unknown> =>
      Promise.all([...routines, membership.heartbeat].map((routine) => routine.stop()));
    const finish = async (): Promise<void> => {
      // A node whose boot was refused must not store its jobs on the way out.
      if (this.hasStarted) await this.catchUp().catch(reporter.unexpected);
      if (!outage.isReachable) return;
      await stopRoutines();
      await membership.leave().catch(reporter.unexpected);
    };
    if (outage.isReachable) await withDeadline(finish(), LEAVING_MS, () => {});
    void stopRoutines();
  }

  /** Stores at once what this node's code now says about its jobs. */
  private redeclare(): void {
    this.membership.markOutdated();
    this.reconciler.routine.within(0);
  }

  /** A trigger that hangs holds up neither the boot nor the other triggers. */
  private async askTriggers(): Promise<void> {
    const { catalog, settings } = this.parts;
    const jobs = [...catalog.jobs.values()].filter((job) => job.registration.trigger);
    const answers = Promise.all(jobs.map((job) => job.askTrigger()));
    if (jobs.length > 0) await withDeadline(answers, settings.refreshInterval, () => {});
  }
}
