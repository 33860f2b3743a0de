import type { EngineContext } from '../runtime/context.js';
import type { RunInterceptor } from '../runtime/events.js';
import type { Announcements } from '../store/dialect.js';
import { withDeadline } from '../support/deadline.js';
import { showSome } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { queueOf, type Task } from '../task/task.js';
import type { RunDueResult } from '../task/views.js';
import { formatDuration } from '../time/duration.js';
import { Claimer } from './claimer.js';
import { DuePass, type HandOver } from './drain.js';
import { OnDemand } from './on-demand.js';
import { Loop } from './poller.js';
import { Sources } from './queues.js';
import { reapExpired } from './reaper.js';
import { Recoveries } from './recoveries.js';
import { Runner } from './runner.js';

/** The last fifth of `shutdownTimeout`, and at most this, is for aborted runs to clean up in. */
const LONGEST_CLEANUP_MS = 5000;

/** The part of a node that runs tasks. It is made once the node knows its jobs and handlers. */
export class Worker {
  private readonly sources: Sources;
  private readonly runner: Runner;
  private readonly claimer: Claimer;
  private readonly onDemand: OnDemand;
  private readonly listening: Routine;
  private isDraining = false;
  private loop?: Loop;
  private announcements?: Announcements;

  constructor(
    private readonly context: EngineContext,
    interceptors: () => readonly RunInterceptor[],
  ) {
    const recoveries = new Recoveries(context, () => this.poll());
    this.sources = new Sources(context, recoveries);
    this.runner = new Runner(context, recoveries, interceptors, () => this.loop?.wake());
    this.claimer = new Claimer(context, this.runner);
    this.onDemand = new OnDemand(context, this.sources, this.claimer, () => this.isDraining);
    this.listening = new Routine(
      async () => this.announcements?.listen(),
      context.reporter.unexpected,
    );
  }

  /** False only if a loop was started and has stopped coming round. */
  get isAlive(): boolean {
    return this.loop?.isAlive ?? true;
  }

  /** Runs tasks as they fall due. */
  startLoop(): void {
    const { database, settings } = this.context;
    this.announcements = database.announcements((queue, dueAt) => this.expect(queue, dueAt));
    this.listening.start(settings.refreshInterval);
    this.listening.within(0);
    this.loop = new Loop(this.context, this.sources, this.claimer, this.runner.leases);
    this.loop.start();
  }

  /** Says in the log when leases are at risk because nothing can run in this process. */
  watchEventLoop(): void {
    const { eventLoop, reporter } = this.context;
    eventLoop.start((ms) => {
      const { names } = this.runner;
      if (names.length === 0) return;
      reporter.logger.warn(
        `The event loop was blocked for ${formatDuration(Math.round(ms / 1000) * 1000)}, or the process ` +
          'was suspended. No lease is renewed meanwhile, so other nodes may repeat these runs: ' +
          `${showSome(names)}. Move long computations to a worker thread, or raise lease`,
      );
    });
  }

  /** Takes note of when a row is due. */
  notice(task: Task): void {
    if (task.dueAt !== null) this.expect(queueOf(task), task.dueAt);
  }

  /** Asks the database now what is due. */
  poll(): void {
    this.loop?.poll();
  }

  /** Claims what a guest held back. The wait for that was no misfire. */
  catchUpSince(time: number): void {
    for (const source of this.sources.all) source.behindSince = Math.min(source.behindSince, time);
    this.poll();
  }

  /** Listens on a new connection, as the old one may have died without a word. */
  reconnect(): void {
    this.announcements?.stop();
    this.listening.within(0);
  }

  /** Aborts a run, if it is on this node. */
  abort(task: Task): void {
    this.runner.leases.find(task)?.abortOnRequest();
  }

  async runDue(handOver: HandOver): Promise<RunDueResult> {
    const { clock, store } = this.context;
    await this.claimer.readBack();
    await reapExpired(this.context, this.runner.leases, await clock.read(store));
    const pass = new DuePass(this.context, this.sources, this.claimer, () => this.isDraining);
    return pass.perform(await clock.read(store), handOver);
  }

  runNext(name: string | undefined, patienceMs: number): Promise<boolean> {
    return this.onDemand.runNext(name, patienceMs);
  }

  nextDueAt(): Promise<number | null> {
    return this.onDemand.nextDueAt();
  }

  /** Stops claiming, and waits for the runs. It aborts them shortly before `shutdownTimeout`, and then lets their leases expire. */
  async drain(): Promise<void> {
    const { settings, reporter, outage, eventLoop } = this.context;
    const cleanupMs = Math.min(LONGEST_CLEANUP_MS, settings.shutdownTimeout / 5);
    this.isDraining = true;
    void this.listening.stop();
    this.announcements?.stop();
    const finish = async (): Promise<void> => {
      await this.loop?.stop();
      await this.claimer.arrived();
      if (outage.isReachable) await this.claimer.readBack().catch(reporter.unexpected);
      // The platform may kill the process at any time from here on.
      if (cleanupMs > 0) await this.runner.noteShutdown();
      await this.runner.idle();
    };
    const finished = finish();
    if (
      !(await withDeadline(
        finished.then(() => true),
        settings.shutdownTimeout - cleanupMs,
        () => false,
      )) &&
      cleanupMs > 0
    ) {
      this.runner.interrupt();
      await withDeadline(
        finished.then(() => true),
        cleanupMs,
        () => false,
      );
    }
    const { names } = this.runner;
    this.runner.stop();
    eventLoop.stop();
    if (names.length === 0) return;
    reporter.logger.warn(
      `Shutting down with ${names.length} of the runs unfinished, whose tasks stay locked until their leases end: ${showSome(names)}`,
    );
  }

  private expect(queue: string, dueAt: number): void {
    if (this.sources.expect(queue, dueAt)) this.loop?.wake();
  }
}
