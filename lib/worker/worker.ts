import { currentRun } from '../runtime/current-run.js';
import type { RunInterceptor } from '../runtime/events.js';
import type { Runtime } from '../runtime/runtime.js';
import type { Listener } from '../store/dialect.js';
import { withDeadline } from '../support/deadline.js';
import { showSome } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { lastSavedAt } from '../task/run/checkpoints.js';
import { isOneOff, publicName, type Task } from '../task/task.js';
import type { RunDueResult } from '../task/control-views.js';
import { formatDuration } from '../time/duration.js';
import type { Claim } from './claim.js';
import { Claimer } from './claimer.js';
import { Completer } from './completer.js';
import { Leases } from './leases.js';
import { OnDemand } from './on-demand.js';
import { Poller } from './poller.js';
import { ProgressWriter } from './progress-writer.js';
import { Queues } from './queues.js';
import { reapExpired } from './reaper.js';
import { Recoveries } from './recoveries.js';
import { noteOnRuns } from './run-notes.js';

/** The last fifth of `shutdownTimeout`, and at most this long, is for aborted runs to clean up in. */
const LONGEST_CLEANUP_MS = 5000;

/** Puts together the parts of a node that run tasks, and starts and stops them. */
export class Worker {
  /** These wrap every run that starts while they are in the set. */
  readonly interceptors = new Set<RunInterceptor>();
  readonly queues: Queues;
  readonly claimer: Claimer;
  readonly poller: Poller;
  readonly onDemand: OnDemand;
  /** Lets the test kit interrupt a run at a checkpoint. */
  afterCheckpoint?: (claim: Claim) => void;
  private readonly leases: Leases;
  private readonly progress: ProgressWriter;
  private isStopping = false;
  private readonly listening: Routine;
  private listener?: Listener;

  constructor(private readonly parts: Runtime) {
    const { database, holds, guest, reporter, publisher, outage } = parts;
    const queues = (this.queues = new Queues(parts));
    const leases = (this.leases = new Leases(parts));
    const recoveries = new Recoveries(parts);
    const runParts = {
      ...parts,
      leases,
      recoveries,
      progress: (this.progress = new ProgressWriter(parts)),
      onCheckpoint: (claim: Claim) => {
        // The run has shown that it does not kill its node at once, so other recoveries need not wait.
        if (lastSavedAt(claim.task) !== undefined) recoveries.delete(claim);
        if (this.isStopping && mayGoOnElsewhere(claim.task)) claim.abortForShutdown();
        this.afterCheckpoint?.(claim);
      },
      completer: new Completer(parts),
      transactions: database.transactions,
      interceptors: this.interceptors,
    };
    const claimer: Claimer = (this.claimer = new Claimer(runParts, () => poller.wake()));
    const poller = (this.poller = new Poller({ ...parts, queues, claimer, leases }));
    this.onDemand = new OnDemand({ ...parts, queues, claimer });
    this.listening = new Routine(async () => this.listener?.listen(), reporter.unexpected);

    // A checkpoint must not be saved inside a transaction that the handler has opened.
    database.watchTransactions(() => currentRun() !== undefined);
    recoveries.on('idle', () => poller.pollNow());
    publisher.on('written', (task) => {
      if (task.dueAt !== null) poller.expect(queues.ofTask(task), task.dueAt);
    });
    holds.on('changed', () => poller.pollNow());
    guest.on('ended', () => poller.endGuest());
    outage.on('recovered', () => {
      // The listening connection may have died without an error, so it is replaced.
      this.listener?.stop();
      this.listening.within(0);
    });
  }

  /** Runs tasks as they fall due. */
  startPolling(): void {
    const { database, settings } = this.parts;
    this.listener = database.createListener((queue, at) =>
      this.poller.expect(this.queues.named(queue), at),
    );
    this.listening.start(settings.refreshInterval);
    this.listening.within(0);
    this.poller.start();
  }

  /** Logs a warning when a blocked event loop puts the leases of runs at risk. */
  watchEventLoop(): void {
    this.parts.eventLoop.start((ms) => {
      const names = this.claimedNames();
      if (names.length === 0) return;
      this.parts.reporter.logger.warn(
        `The event loop was blocked for ${formatDuration(Math.round(ms / 1000) * 1000)}, or the process ` +
          'was suspended. No lease is renewed meanwhile, so other nodes may repeat these runs: ' +
          `${showSome(names)}. Move long computations to a worker thread, or raise lease`,
      );
    });
  }

  /** The claims that have not been completed. */
  get claims(): Claim[] {
    return this.leases.all;
  }

  /** Aborts the run of a claimed row, if it is on this node. */
  abort(task: Task): void {
    this.leases.find(task)?.abortOnRequest();
  }

  /** Does once what the poller does all the time: reaps expired leases, and runs all that is due. */
  async runDue(scheduleDependants: () => Promise<readonly string[]>): Promise<RunDueResult> {
    const { clock, store, holds } = this.parts;
    await holds.refresh();
    await this.claimer.readBack();
    await reapExpired({ ...this.parts, leases: this.leases }, await clock.read(store));
    return this.onDemand.runDue(await clock.read(store), scheduleDependants);
  }

  /**
   * Stops claiming, and waits for the runs. Shortly before `shutdownTimeout` it aborts those that are
   * left, and at the timeout it leaves their leases to expire.
   */
  async stop(): Promise<void> {
    const { settings, reporter, outage, eventLoop, notifier } = this.parts;
    const { claimer, leases } = this;
    const cleanupMs = Math.min(LONGEST_CLEANUP_MS, settings.shutdownTimeout / 5);
    this.isStopping = true;
    void this.listening.stop();
    this.listener?.stop();
    const notified = notifier.stop();
    const finishRuns = async (): Promise<true> => {
      await Promise.all([this.poller.stop(), claimer.close()]);
      if (outage.isReachable) await claimer.readBack().catch(reporter.unexpected);
      // The platform may kill the process at any time now, which must not count against the tasks.
      if (cleanupMs > 0) {
        await noteOnRuns(this.parts, leases.all, 'shuttingDown', settings.shutdownTimeout);
      }
      await claimer.idle();
      return true;
    };
    const finished = finishRuns();
    const endsWithin = (ms: number): Promise<boolean> => withDeadline(finished, ms, () => false);
    if (!(await endsWithin(settings.shutdownTimeout - cleanupMs)) && cleanupMs > 0) {
      claimer.interrupt();
      await endsWithin(cleanupMs);
    }
    const names = this.claimedNames();
    claimer.abandon();
    this.progress.stop();
    eventLoop.stop();
    await notified;
    if (names.length === 0) return;
    reporter.logger.warn(
      `Shutting down with ${names.length} of the runs unfinished, whose tasks stay locked until their leases end: ${showSome(names)}`,
    );
  }

  private claimedNames(): string[] {
    return this.leases.all.map(({ task }) => publicName(task));
  }
}

/** A one-off whose function only this process holds ends with the process, so it had better try to finish. */
function mayGoOnElsewhere(task: Task): boolean {
  const isOwnFunction = task.kind === 'function' && task.parent === null && task.holders.length < 2;
  return !(isOwnFunction && isOneOff(task));
}
