import type { EngineContext } from '../runtime/context.js';
import { LOCK_PATIENCE_MS, retryWhileLocked } from '../support/backoff.js';
import { withDeadline } from '../support/deadline.js';
import { checking } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { checkNoCycle } from '../task/edit/dependencies.js';
import type { Task } from '../task/task.js';
import { AddedJobSync } from './added-job-sync.js';
import { logJobs } from './job-log.js';
import { Maintenance } from './maintenance.js';
import { Membership } from './membership.js';
import { Reconciler } from './reconciler.js';

const REFRESHES_PER_UPKEEP = 12;
// Under the test kit's clock, a year may pass between two heartbeats.
const FOR_EVER_MS = 1e14;
// With the default `shutdownTimeout` and the pool's closing, this stays within Kubernetes' 30 s.
const LEAVING_MS = 3500;

/** The part of a node that keeps it and its jobs in step with the others. It runs no task. */
export class Cluster {
  readonly added: AddedJobSync;
  private readonly membership: Membership;
  private readonly refresher: Reconciler;
  private readonly upkeep: Maintenance;
  private readonly triggers: Routine;
  private hasStarted = false;

  constructor(
    private readonly context: EngineContext,
    private readonly isManual: boolean,
    onJobsStarted: () => void,
  ) {
    this.membership = new Membership(context, isManual ? FOR_EVER_MS : context.settings.lease);
    this.refresher = new Reconciler(context, this.membership, onJobsStarted);
    this.added = new AddedJobSync(context, this.membership, this.refresher);
    this.upkeep = new Maintenance(context, this.refresher, this.membership.streak);
    this.triggers = new Routine(() => this.askTriggers(), context.reporter.unexpected);
  }

  /** Makes the node known, so that the functions which it registers from now on count as held. */
  async join(): Promise<void> {
    await this.membership.heartbeat.run();
    this.membership.heartbeat.start(this.every(this.context.settings.lease / 3));
  }

  /** Declares this node's jobs, and keeps them in step from then on. */
  async start(): Promise<void> {
    const { catalog, settings, reporter } = this.context;
    await this.triggers.run();
    const schedules = new Map(
      [...catalog.jobs].map(([name, job]) => [name, job.declaration.schedule]),
    );
    checking('The jobs', () => checkNoCycle(schedules));
    await this.added.start(this.every(settings.refreshInterval));
    this.hasStarted = true;
    this.membership.outdate();
    await this.refresher.routine.run().catch((error: unknown) => {
      reporter.unexpected(error);
      this.refresher.routine.within(settings.pollInterval);
    });
    logJobs(this.context);
    this.triggers.start(this.every(settings.refreshInterval));
    this.refresher.routine.start(this.every(settings.refreshInterval));
    this.upkeep.routine.start(this.every(settings.refreshInterval * REFRESHES_PER_UPKEEP));
  }

  /** Stores at once what this node's code now says of its jobs. */
  redeclare(): void {
    this.membership.outdate();
    this.refresher.routine.within(0);
  }

  /** Has the node's code count as that of a node which runs tasks. */
  noteRunDue(): void {
    this.membership.noteRunDue();
  }

  /** Whether the last refresh saw a row of this name in the schedule table. True before the first. */
  mayHaveScheduleRow(name: string): boolean {
    return this.refresher.scheduleRows?.has(name) ?? true;
  }

  /** Has a run-time task follow this process's zone, once no live node has its present one. */
  noteRegistered(task: Task): void {
    if (this.refresher.homeZones.watch(task)) this.refresher.routine.within(0);
  }

  /** Shows the others at once that this node has outlived an outage. */
  reappear(): void {
    this.membership.heartbeat.within(0);
  }

  /** Takes note that a run of a task has ended. */
  afterRun(name: string): void {
    this.refresher.afterRun(name);
  }

  /** Waits until what was asked for by the methods above is stored. */
  async catchUp(): Promise<void> {
    await this.added.catchUp();
    await this.refresher.routine.catchUp();
    if (this.refresher.locked.length > 0)
      await retryWhileLocked(LOCK_PATIENCE_MS, () => this.handOver());
  }

  /** Reads the triggers and the schedule table now. */
  async refresh(): Promise<void> {
    await this.triggers.run();
    await this.added.catchUp();
    await this.refresher.routine.run();
    await this.catchUp();
  }

  /** Makes the dependants of finished runs due, and gives the names of the rows that it found locked. */
  async handOver(): Promise<readonly string[]> {
    await this.refresher.routine.run();
    return this.refresher.locked;
  }

  /** Does the upkeep now, if it falls to this node. */
  tidy(): Promise<void> {
    return this.upkeep.routine.run();
  }

  /** Stops calling the app's triggers, and says that the node takes no further task. */
  beginLeaving(): void {
    void this.triggers.stop();
    void this.upkeep.routine.stop();
    this.added.beginLeaving();
    this.membership.announceLeaving();
    // A stop speaks for this node, so the rows have to learn that it ends here.
    if (this.hasStarted && [...this.context.catalog.jobs.values()].some((job) => !job.offered))
      this.redeclare();
  }

  /** Stores the last hand-overs, and removes the node. If that takes long, the other nodes do both. */
  async leave(): Promise<void> {
    const { outage, reporter } = this.context;
    const { added, refresher, upkeep, membership } = this;
    const routines = [added.routine, refresher.routine, upkeep.routine, membership.heartbeat];
    const stop = (): Promise<unknown> => Promise.all(routines.map((routine) => routine.stop()));
    const sayGoodbye = async (): Promise<void> => {
      // A node whose boot was refused must not store its jobs on the way out.
      if (this.hasStarted) await this.catchUp().catch(reporter.unexpected);
      if (!outage.isReachable) return;
      await stop();
      await this.membership.leave().catch(reporter.unexpected);
    };
    if (outage.isReachable) await withDeadline(sayGoodbye(), LEAVING_MS, () => {});
    void stop();
  }

  private every(intervalMs: number): number {
    return this.isManual ? Infinity : intervalMs;
  }

  /** A trigger that hangs holds up neither the boot nor the other triggers. */
  private async askTriggers(): Promise<void> {
    const { catalog, settings } = this.context;
    const jobs = [...catalog.jobs.values()].filter((job) => job.registration.trigger);
    if (jobs.length === 0) return;
    await withDeadline(
      Promise.all(jobs.map((job) => job.askTrigger())),
      settings.refreshInterval,
      () => {},
    );
  }
}
