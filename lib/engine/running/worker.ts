import { AsyncResource } from 'node:async_hooks';
import type { Announcements } from '../../store/announcements.js';
import { showSome } from '../../task/errors.js';
import { queueOf, type Task } from '../../task/task.js';
import type { RunDueResult } from '../../task/views.js';
import type { EngineContext } from '../context.js';
import type { RunInterceptor } from '../events.js';
import { Routine, settlesWithin } from '../timers.js';
import { Claimer } from './claimer.js';
import { DuePass, type HandOver } from './due-pass.js';
import { Loop } from './loop.js';
import { OnDemand } from './on-demand.js';
import { reapExpired } from './reaper.js';
import { Runner } from './runner.js';
import { Sources } from './sources.js';

/** The part of a node that runs tasks. It is made once the node knows its jobs and handlers. */
export class Worker {
  private readonly sources: Sources;
  private readonly runner: Runner;
  private readonly claimer: Claimer;
  private readonly onDemand: OnDemand;
  // A run must not find itself inside the lock or transaction of whoever asked for it.
  private readonly scope = new AsyncResource('SchedulerWorker');
  private readonly listening: Routine;
  private isDraining = false;
  private loop?: Loop;
  private announcements?: Announcements;

  constructor(
    private readonly context: EngineContext,
    interceptors: () => readonly RunInterceptor[],
  ) {
    this.sources = new Sources(context);
    this.runner = new Runner(context, interceptors, () => this.loop?.wake());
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

  runDue(handOver: HandOver): Promise<RunDueResult> {
    const { clock, store } = this.context;
    return this.scope.runInAsyncScope(async () => {
      await this.claimer.readBack();
      await reapExpired(this.context, this.runner.leases, await clock.read(store));
      const pass = new DuePass(this.context, this.sources, this.claimer, () => this.isDraining);
      return pass.perform(await clock.read(store), handOver);
    });
  }

  runNext(name: string | undefined, patienceMs: number): Promise<boolean> {
    return this.scope.runInAsyncScope(() => this.onDemand.runNext(name, patienceMs));
  }

  nextDueAt(): Promise<number | null> {
    return this.onDemand.nextDueAt();
  }

  /** Stops claiming, and waits for the runs. At `shutdownTimeout` it aborts them and lets their leases expire. */
  async drain(): Promise<void> {
    const { settings, reporter, outage } = this.context;
    this.isDraining = true;
    void this.listening.stop();
    this.announcements?.stop();
    const finish = async (): Promise<void> => {
      await this.loop?.stop();
      await this.claimer.arrived();
      if (outage.isReachable) await this.claimer.readBack().catch(reporter.unexpected);
      await this.runner.idle();
    };
    await settlesWithin(settings.shutdownTimeout, finish());
    const names = this.runner.stop();
    if (names.length === 0) return;
    reporter.logger.warn(
      `Shutting down with ${names.length} of the runs unfinished, which will count as lost: ${showSome(names)}`,
    );
  }

  private expect(queue: string, dueAt: number): void {
    if (this.sources.expect(queue, dueAt)) this.loop?.wake();
  }
}
