import type { DataSource } from 'typeorm';
import { Database } from './store/database/database.js';
import { newToken, withConnection } from './store/store.js';
import { Detached } from './store/typeorm-internals/detached.js';
import type { App, WorkCode } from './task/nodes/app-record.js';
import type { Task } from './task/task.js';
import type { RunDueResult } from './task/views.js';
import { Controls } from './client/controls.js';
import { DynamicTasks } from './client/scheduling.js';
import type { AddedJobHandle, AddedJobRegistration } from './runtime/catalog/added-job.js';
import { Catalog } from './runtime/catalog/catalog.js';
import type { Job, JobHandle } from './runtime/catalog/job.js';
import { DatabaseClock } from './runtime/clock.js';
import { Cluster } from './cluster/cluster.js';
import { registerApp } from './cluster/register-app.js';
import type { EngineContext } from './runtime/context.js';
import { EventLoopWatch } from './runtime/event-loop.js';
import type { RunInterceptor, SchedulerEvents } from './runtime/events.js';
import { Guest } from './runtime/guest.js';
import { Inspector } from './inspection/inspector.js';
import { LOCK_PATIENCE_MS } from './support/backoff.js';
import type { EngineLogger, EngineOptions } from './runtime/options.js';
import { OutageWatch } from './runtime/outage.js';
import { Reporter } from './runtime/reporter.js';
import { Worker } from './worker/worker.js';
import { parseSettings, type Settings } from './runtime/settings.js';
import type { HandlerRegistration, JobRegistration } from './runtime/work.js';

/** What an engine gets from the application around it. */
export interface EngineHost {
  readonly logger: EngineLogger;
  /** The tables are not in the app's own DataSource. */
  readonly separateDatabase?: boolean;
  /** The test kit's clock. With it, nothing happens unless it is asked for. */
  readonly clock?: () => number;
  /** The process may be a script, a command or a test, until `stays` is called. */
  readonly mayBeGuest?: boolean;
  /** The app's `TransactionHost` providers, from `@nestjs-cls/transactional`. */
  readonly transactionHosts?: readonly object[];
}

/** One node of the scheduler. */
export class Engine {
  readonly events: SchedulerEvents;
  readonly tasks: DynamicTasks;
  readonly controls: Controls;
  readonly inspector: Inspector;
  private readonly context: EngineContext;
  private readonly cluster: Cluster;
  private readonly isManual: boolean;
  // Runs and their abort listeners must not be inside the lock or transaction of whoever set them off.
  private readonly detached = new Detached();
  private interceptors: readonly RunInterceptor[] = [];
  private worker?: Worker;
  private draining?: Promise<void>;
  private closing?: Promise<void>;

  private constructor(
    readonly settings: Settings,
    database: Database,
    clock: DatabaseClock,
    host: EngineHost,
  ) {
    const id = newToken();
    const reporter = new Reporter(host.logger);
    const eventLoop = new EventLoopWatch(settings.lease);
    const outage = new OutageWatch(reporter, eventLoop, () => {
      this.cluster.reappear();
      this.worker?.reconnect();
    });
    // Not the clock's upper bound: a guest would take what it schedules at once for overdue.
    const guest = new Guest(host.mayBeGuest === true && settings.runTasks, clock.earliest(), () => {
      this.cluster.redeclare();
      this.cluster.added.endGuest();
      this.worker?.catchUpSince(guest.since);
    });
    const catalog = new Catalog(id, settings, {
      timeZone: settings.timeZone,
      reporter,
      now: () => clock.latest(),
      bootedAt: guest.since,
      onChange: () => this.cluster.redeclare(),
      fire: (job) => this.fire(job),
    });
    this.context = {
      id,
      settings,
      database,
      store: withConnection(database.own, outage.watch(database.own.connection)),
      clock,
      reporter,
      outage,
      eventLoop,
      catalog,
      guest,
      isBooting: () => this.worker === undefined,
      mayHaveScheduleRow: (name) => this.cluster.mayHaveScheduleRow(name),
      registered: (task) => this.cluster.noteRegistered(task),
      wrote: (task) => this.notice(task),
      ran: (name) => this.cluster.afterRun(name),
    };
    this.isManual = host.clock !== undefined;
    this.cluster = new Cluster(this.context, this.isManual, () => this.worker?.poll());
    this.events = { on: (name, listener) => reporter.on(name, listener) };
    this.tasks = new DynamicTasks(this.context);
    this.controls = new Controls(this.context, {
      abort: (task) => void this.detached.run(async () => this.worker?.abort(task)),
      drive: async (name) => this.isManual && this.runNext(name),
    });
    this.inspector = new Inspector(database.reads, settings);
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
      const engine = new Engine(settings, database, clock, host);
      await engine.cluster.join();
      return engine;
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** Adds a job, before `start`. */
  addJob(job: JobRegistration): JobHandle {
    return this.context.catalog.addJob(job);
  }

  /** Adds a job from `SchedulerRegistry.addCronJob`, at any time. It is stored in the background. */
  addCronJob(job: AddedJobRegistration): AddedJobHandle {
    return this.cluster.added.add(job, () => this.fire(job));
  }

  /** Adds a handler, before `start`. */
  addHandler(handler: HandlerRegistration): void {
    this.context.catalog.addHandler(handler);
  }

  /** Stores which app this node is, before `start`. Rejects if another app uses one of its names for other code. */
  registerApp(app: App, work: readonly WorkCode[]): Promise<void> {
    return registerApp(this.context.store, { id: this.context.id, app, work });
  }

  /** Wraps every run from now on, and gives the function that ends that. */
  intercept(interceptor: RunInterceptor): () => void {
    this.interceptors = [...this.interceptors, interceptor];
    return () =>
      void (this.interceptors = this.interceptors.filter((other) => other !== interceptor));
  }

  /** Declares the jobs, and begins to run tasks unless `runTasks` is false. */
  async start(): Promise<void> {
    const { catalog, database } = this.context;
    // A run-time task may be the first to ask for a transaction, and then its run checks.
    if (catalog.hasTransactionalWork) await database.transactions.check();
    await this.cluster.start();
    if (this.draining) return;
    this.worker = new Worker(this.context, () => this.interceptors);
    if (!this.isManual) this.worker.watchEventLoop();
    if (this.settings.runTasks && !this.isManual) this.worker.startLoop();
    this.context.guest.start();
  }

  /** Takes note that the process is a server, and so no guest. */
  stays(): void {
    if (!this.draining) this.context.guest.end();
  }

  /** Stops claiming, and waits for the runs up to `shutdownTimeout`. Task calls still work afterwards. */
  drain(): Promise<void> {
    if (!this.draining) this.cluster.beginLeaving();
    this.context.guest.stop();
    return (this.draining ??= this.worker?.drain() ?? Promise.resolve());
  }

  /** Drains, leaves the cluster and closes the private pool. */
  close(): Promise<void> {
    this.controls.close();
    return (this.closing ??= this.drain()
      .then(() => this.cluster.leave())
      .finally(() => this.context.database.close()));
  }

  /** How this node is. */
  status(): { loopAlive: boolean; databaseReachable: boolean } {
    return {
      loopAlive: this.worker?.isAlive ?? false,
      databaseReachable: this.context.outage.isReachable,
    };
  }

  /** Runs what is due now, and the jobs that depend on it. */
  async runDue(): Promise<RunDueResult> {
    const worker = this.started();
    this.cluster.noteRunDue();
    await this.cluster.refresh();
    await this.context.clock.catchUp();
    const result = await this.detached.run(() => worker.runDue(() => this.cluster.handOver()));
    // No other node may be there to do it.
    await this.cluster.tidy().catch(this.context.reporter.unexpected);
    return result;
  }

  /** Does one round of all that a node does in the background, apart from running tasks. */
  async refresh(): Promise<void> {
    await this.cluster.refresh();
    await this.cluster.tidy();
  }

  /** Reads the triggers and the schedule table now, and leaves the upkeep out. */
  reread(): Promise<void> {
    return this.cluster.refresh();
  }

  /** The earliest due time among all that this node can run. */
  async nextDueAt(): Promise<number | null> {
    await this.cluster.catchUp();
    return this.started().nextDueAt();
  }

  /** Runs the task that has been due longest, or the one of that name. False if it is not due, or stays locked. */
  async runNext(name?: string, patienceMs = LOCK_PATIENCE_MS): Promise<boolean> {
    await this.cluster.catchUp();
    const ran = await this.detached.run(() => this.started().runNext(name, patienceMs));
    await this.cluster.catchUp();
    return ran;
  }

  private started(): Worker {
    if (this.worker) return this.worker;
    throw new Error(
      'The scheduler has not started yet: wait until the application has been initialized',
    );
  }

  private notice(task: Task): void {
    this.worker?.notice(task);
    this.context.catalog.added.observe(task);
    if (task.parent === null) this.context.catalog.jobOf(task)?.observe(task);
  }

  /** This node runs it even if it is stopped here, unless another node is quicker. */
  private async fire({ name }: Pick<Job, 'name'>): Promise<void> {
    const runsHere = this.worker !== undefined && this.settings.runTasks;
    await this.controls.fire(name, async () => runsHere && this.runNext(name, Infinity));
  }
}
