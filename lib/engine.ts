import type { DataSource } from 'typeorm';
import { Backfills } from './client/backfills.js';
import { CalendarControls } from './client/calendar-controls.js';
import { Controls, type WaitOptions } from './client/controls.js';
import { HoldControls } from './client/hold-controls.js';
import { Scheduling } from './client/scheduling.js';
import { Cluster, type Intervals } from './cluster/cluster.js';
import { registerApp } from './cluster/register-app.js';
import { FailureReader } from './inspection/failures.js';
import { Inspector } from './inspection/inspector.js';
import { TimelineReader } from './inspection/timeline.js';
import type { AddedJobHandle, AddedJobRegistration } from './runtime/added-job.js';
import type { JobHandle } from './runtime/job.js';
import { DatabaseClock } from './runtime/clock.js';
import type { RunInterceptor, SchedulerErrorEvent, SchedulerEvents } from './runtime/events.js';
import type { EngineOptions } from './runtime/options.js';
import { createRuntime, type EngineHost, type Runtime } from './runtime/runtime.js';
import { parseSettings, type Settings } from './runtime/settings.js';
import type { HandlerRegistration, JobRegistration } from './runtime/work.js';
import { Database } from './store/database/database.js';
import { tryTables } from './store/trial/trial.js';
import { Detached } from './store/typeorm-internals/detached.js';
import type { App, BootingNode, WorkCode } from './task/nodes/app-record.js';
import type { AwaitedRun, RunDueResult } from './task/control-views.js';
import type { ClaimTarget } from './worker/claim-target.js';
import { Worker } from './worker/worker.js';

const RECONCILES_PER_MAINTENANCE = 12;

/** One node of the scheduler. It puts the parts together, and starts and stops them in order. */
export class Engine {
  readonly events: SchedulerEvents;
  readonly tasks: Scheduling;
  readonly controls: Controls;
  readonly backfills: Backfills;
  readonly calendars: CalendarControls;
  readonly holds: HoldControls;
  readonly inspector: Inspector;
  readonly timeline: TimelineReader;
  readonly failures: FailureReader;
  protected readonly runtime: Runtime;
  protected readonly worker: Worker;
  protected readonly cluster: Cluster;
  // Runs and their abort listeners must not be inside the lock or transaction of whoever set them off.
  private readonly detached = new Detached();
  private registered?: BootingNode;
  private hasStarted = false;
  private stopping?: Promise<void>;
  private closing?: Promise<void>;

  protected constructor(
    readonly settings: Settings,
    database: Database,
    clock: DatabaseClock,
    host: EngineHost,
  ) {
    const runtime = (this.runtime = createRuntime(settings, database, clock, host));
    this.worker = new Worker(runtime);
    this.cluster = new Cluster(runtime);
    this.cluster.reconciler.on('jobsStarted', () => this.worker.poller.pollNow());
    this.events = { on: (name, listener) => runtime.reporter.on(name, listener) };
    this.tasks = new Scheduling({
      ...runtime,
      reconciler: this.cluster.reconciler,
      isBooting: () => !this.hasStarted,
    });
    this.controls = new Controls(
      runtime,
      (task) => void this.detached.run(async () => this.worker.abort(task)),
    );
    this.backfills = new Backfills(runtime);
    this.calendars = new CalendarControls(runtime);
    this.holds = new HoldControls(runtime);
    database.keeper.refill = () => this.detached.run(() => this.storeAgain());
    this.inspector = new Inspector(database.reads, settings);
    this.timeline = new TimelineReader(database.reads);
    this.failures = new FailureReader(database.reads);
  }

  /** Checks the options, the database and the tables, and joins the cluster. Task calls work from here on. */
  static async open(
    dataSource: DataSource,
    options: EngineOptions,
    host: EngineHost,
  ): Promise<Engine> {
    const settings = parseSettings(options, host.separateDatabase ?? false);
    const database = await Database.open(dataSource, {
      ...settings,
      clock: host.clock,
      transactionHosts: host.transactionHosts,
    });
    try {
      const clock = new DatabaseClock(host.clock);
      await clock.read(database.own);
      const engine = new this(settings, database, clock, host);
      const intervals = engine.intervals();
      await tryTables(database.own, database.shared, {
        node: engine.cluster.membership.own().self,
        lifetimeMs: intervals.nodeLifetimeMs,
        warn: (message) => host.logger.warn(message),
      });
      await engine.runtime.calendars.setFromCode(database.own, settings.calendars);
      await engine.cluster.join(intervals);
      return engine;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** Adds a job, before `start`. */
  addJob(job: JobRegistration): JobHandle {
    return this.runtime.catalog.addJob(job, () => this.fire(job.name));
  }

  /** Adds a job from `SchedulerRegistry.addCronJob`, at any time. It is stored in the background. */
  addCronJob(job: AddedJobRegistration): AddedJobHandle {
    return this.cluster.added.add(job, () => this.fire(job.name));
  }

  /** Adds a handler, before `start`. */
  addHandler(handler: HandlerRegistration): void {
    this.runtime.catalog.addHandler(handler);
  }

  /** Stores which app this node is, before `start`. Rejects if another app uses one of its names for other code. */
  async registerApp(app: App, work: readonly WorkCode[]): Promise<void> {
    const node = { id: this.runtime.catalog.node, app, work };
    await registerApp(this.runtime.store, node);
    this.registered = node;
  }

  /** Wraps every run from now on. Returns the function that ends that. */
  intercept(interceptor: RunInterceptor): () => void {
    this.worker.interceptors.add(interceptor);
    return () => void this.worker.interceptors.delete(interceptor);
  }

  /** Logs an error that was found outside the engine, and emits the `error` event. */
  reportError(subject: string, event: SchedulerErrorEvent): void {
    this.runtime.reporter.error(subject, event);
  }

  /** Declares the jobs, and begins to run tasks unless `runTasks` is false. */
  async start(): Promise<void> {
    const { catalog, database, guest } = this.runtime;
    // If a run-time task is the first to ask for a transaction, its run makes this check.
    if (catalog.hasTransactionalWork) await database.transactions.check();
    await this.cluster.start(this.intervals());
    if (this.stopping) return;
    this.worker.queues.open();
    this.hasStarted = true;
    this.startWorker();
    guest.start();
  }

  /** Records that the process is a server, and so no guest. */
  endGuest(): void {
    if (!this.stopping) this.runtime.guest.end();
  }

  /** Stops claiming, and waits for the runs up to `shutdownTimeout`. Task calls still work afterwards. */
  stop(): Promise<void> {
    if (!this.stopping) this.cluster.beginLeaving();
    this.runtime.guest.stop();
    return (this.stopping ??= this.worker.stop());
  }

  /** Stops, leaves the cluster and closes the private pool. */
  close(): Promise<void> {
    this.controls.close();
    return (this.closing ??= this.stop()
      .then(() => this.cluster.leave())
      .finally(() => this.runtime.database.close()));
  }

  /** This node's own health. */
  status(): { loopAlive: boolean; databaseReachable: boolean } {
    return {
      loopAlive: this.hasStarted && this.worker.poller.isAlive,
      databaseReachable: this.runtime.outage.isReachable,
    };
  }

  /** Requests a run, and waits until a node has ended it. */
  runAndWait(name: string, options?: WaitOptions): Promise<AwaitedRun> {
    return this.controls.runAndWait(name, options);
  }

  /** Runs what is due now, and the jobs that depend on it. */
  async runDue(): Promise<RunDueResult> {
    const { cluster, worker, runtime } = this;
    this.checkStarted();
    cluster.membership.noteRunDue();
    await cluster.reconcileNow();
    await runtime.clock.catchUp();
    const result = await this.detached.run(() =>
      worker.runDue(() => cluster.dependants.scheduleAll()),
    );
    // No other node may be there to do the maintenance.
    await cluster.maintenance.routine.run().catch(runtime.reporter.unexpected);
    return result;
  }

  /** How often the cluster's background work is done. */
  protected intervals(): Intervals {
    const { lease, refreshInterval } = this.settings;
    return {
      heartbeatMs: lease / 3,
      nodeLifetimeMs: lease,
      reconcileMs: refreshInterval,
      maintenanceMs: refreshInterval * RECONCILES_PER_MAINTENANCE,
    };
  }

  protected startWorker(): void {
    this.worker.watchEventLoop();
    if (this.settings.runTasks) this.worker.startPolling();
  }

  /** Runs one row here, with the node's own changes stored before it and its dependants made due after it. */
  protected async runHere(
    findTarget: () => ClaimTarget | undefined | Promise<ClaimTarget | undefined>,
    patienceMs: number,
  ): Promise<boolean> {
    this.checkStarted();
    await this.cluster.catchUp();
    const target = await findTarget();
    if (target === undefined) return false;
    const hasRun = await this.detached.run(() => this.worker.onDemand.runOne(target, patienceMs));
    await this.cluster.catchUp();
    return hasRun;
  }

  /** Fills tables that were dropped and made again with what the boot had stored. */
  private async storeAgain(): Promise<void> {
    const { store, reporter } = this.runtime;
    if (this.closing) return;
    try {
      await this.cluster.storeAgain();
      if (this.registered) await registerApp(store, this.registered);
    } catch (error) {
      reporter.unexpected(error);
    }
  }

  private checkStarted(): void {
    if (this.hasStarted) return;
    throw new Error(
      'The scheduler has not started yet: wait until the application has been initialized',
    );
  }

  /** `fireOnTick`: this node runs the job even if it is stopped here, unless another node is quicker. */
  private fire(name: string): Promise<void> {
    const runsHere = this.hasStarted && this.settings.runTasks;
    const findTarget = (): ClaimTarget | undefined => this.worker.onDemand.targetOfJob(name);
    return this.controls.fire(name, async () => runsHere && this.runHere(findTarget, Infinity));
  }
}
