import { setTimeout as sleep } from 'node:timers/promises';
import type { EntityManager } from 'typeorm';
import {
  checkBeforeCommit,
  currentManager,
  markTransactionEnded,
  runAsPartOf,
} from '../runtime/current-run.js';
import type { Runtime } from '../runtime/runtime.js';
import { isOutage } from '../store/connection.js';
import { BrokenTransactionError } from '../store/database/run-transactions.js';
import { writeCheckpoints } from '../store/queries/checkpoints.js';
import { checkJsonFits } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { backoffMs } from '../support/backoff.js';
import { checkingTask, messageOf } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  encodeCheckpoint,
  isSaved,
  savedValueOf,
  withCheckpoint,
} from '../task/run/checkpoints.js';
import type { Claim } from './claim.js';
import type { HandlerCall } from './handler-call.js';
import { HandlerRun } from './handler-run.js';
import type { Leases } from './leases.js';
import type { Failure } from './run-result.js';

type Chunk = (manager: EntityManager) => unknown;

/** What saving a checkpoint needs from the node. */
export interface CheckpointParts extends Pick<
  Runtime,
  'settings' | 'database' | 'clock' | 'reporter'
> {
  readonly leases: Leases;
  /** Called after each stored checkpoint. If it aborts the claim, the run stops there. */
  readonly onCheckpoint: (claim: Claim) => void;
}

/** Implements `run.saveCheckpoint` for one run. */
export class CheckpointSaver {
  private readonly claim: Claim;
  /** The last of the saves that have not ended. */
  private pending?: Promise<void>;
  /** Set once the run must not go on. Every further save throws it, and so does the run's end. */
  private stop?: Failure;

  constructor(
    private readonly parts: CheckpointParts,
    private readonly call: HandlerCall,
  ) {
    this.claim = call.claim;
  }

  /** Saves take turns. Those that wait behind one when it fails fail too, as their caller cannot have known. */
  async save(given: unknown): Promise<void> {
    const chunk = typeof given === 'function' ? (given as Chunk) : undefined;
    const { name } = this.call.run;
    checkingTask(name, () => this.checkAllowed(chunk));
    // The value is encoded at once, as the handler may go on to change it.
    const step = chunk ?? checkingTask(name, () => encodeCheckpoint(given));
    const saving = (this.pending ?? Promise.resolve()).then(() => this.store(step));
    this.pending = saving;
    try {
      await saving;
    } finally {
      if (this.pending === saving) this.pending = undefined;
    }
  }

  /** Waits for the saves that the handler did not await. Returns why the run's work is not whole, if it is not. */
  async finish(): Promise<Failure | undefined> {
    try {
      while (this.pending) await this.pending;
      return this.stop;
    } catch (thrown) {
      return { thrown };
    }
  }

  private checkAllowed(chunk: Chunk | undefined): void {
    const { settings, database } = this.parts;
    if (!this.claim.isRunning) throw new Error('saveCheckpoint was called after the run had ended');
    if (this.claim.policy.transactional) {
      throw new Error(
        'a transactional run cannot save a checkpoint, because a failure would roll back the work ' +
          'before it. Remove transactional, and write each chunk in saveCheckpoint(async (manager) => …)',
      );
    }
    if (database.isInTransaction() || currentManager() !== undefined) {
      throw new Error(
        'saveCheckpoint cannot be called inside a transaction, which might yet roll back the work ' +
          'before it. Write each chunk in one call of saveCheckpoint(async (manager) => …)',
      );
    }
    if (chunk && settings.separateDatabase) {
      throw new Error(
        "saveCheckpoint with a function needs the scheduler's tables in the app's DataSource, not " +
          'in a separate database. Pass it a value, after the work',
      );
    }
  }

  private async store(step: Chunk | string): Promise<void> {
    const { claim, call } = this;
    if (this.stop) throw this.stop.thrown;
    await this.parts.leases.catchUp(claim);
    try {
      const storing = typeof step === 'string' ? this.storeValue(step) : this.storeChunk(step);
      const checkpoints = await storing;
      claim.task = { ...claim.task, checkpoints };
    } finally {
      // A chunk that was rolled back may have changed the handler's copy, so a failure renews it too.
      call.run.checkpoint = savedValueOf(claim.task, claim.plan.run!);
    }
    this.parts.onCheckpoint(claim);
    // A checkpoint is where a run can stop without losing work, so its handler need not watch the signal.
    if (claim.abortedBy) throw this.stopWith(claim.signal.reason);
  }

  /** Like `storeChunk`, returns the row's new `checkpoints`. */
  private async storeValue(json: string): Promise<string> {
    const { task, plan } = this.claim;
    // The same value again is no headway, and must not save a run that then kills its node from failing.
    const checkpoints = isSaved(task, plan.run!, json) ? task.checkpoints! : this.addToRow(json);
    try {
      await this.write(this.parts.database.queued, checkpoints);
    } catch (error) {
      if (isOutage(error)) throw this.stopAsLost(error);
      throw error;
    }
    return checkpoints;
  }

  /** Waits, with backoff, for as long as the chunk gets no connection. The run's signal ends the wait. */
  private async storeChunk(chunk: Chunk): Promise<string> {
    for (const startedAt = performance.now(); ;) {
      const stored = await this.tryChunk(chunk);
      if (stored) return stored;
      if (this.claim.abortedBy) throw this.stopWith(this.claim.signal.reason);
      await sleep(backoffMs(performance.now() - startedAt, this.parts.settings.pollInterval));
    }
  }

  /**
   * Returns undefined if no transaction could begin. The row is locked only from the write until the
   * commit, so a long chunk holds up no renewal.
   */
  private async tryChunk(chunk: Chunk): Promise<string | undefined> {
    const { claim, call } = this;
    const { transactions } = this.parts.database;
    const release = await transactions.pool.admitChunk();
    const run = this.runOfChunk();
    let checkpoints: string | undefined;
    let isWritten = false;
    const work = async (manager: EntityManager, rollBack: () => void): Promise<void> => {
      run.manager = manager;
      // The wait for a connection may have used up the run's time, or its lease.
      if (claim.timeoutError) throw claim.timeoutError;
      if (claim.abortedBy === 'lease') throw this.stopWith(claim.signal.reason);
      call.rollBack = (): void => {
        rollBack();
        release();
      };
      const value = await runAsPartOf(run, () => chunk(manager));
      checkpoints = this.addToRow(checkingTask(run.name, () => encodeCheckpoint(value)));
    };
    const complete = async (store: Store): Promise<void> => {
      await this.write(store, checkpoints!);
      checkBeforeCommit(run);
      isWritten = true;
    };
    try {
      await transactions.run(work, complete);
      return checkpoints;
    } catch (error) {
      if (error instanceof BrokenTransactionError) {
        if (run.manager !== undefined) throw this.stopAsLost(error.cause);
        this.reportWait(error.cause);
        return undefined;
      }
      // The chunk may have been committed, and a handler that tried it again would write it twice.
      throw isWritten ? this.stopWith(error) : error;
    } finally {
      call.rollBack = undefined;
      release();
      await markTransactionEnded(run);
    }
  }

  /** A chunk's `currentRun()` has the chunk's manager, through which locks find the transaction that they last for. */
  private runOfChunk(): HandlerRun {
    const run = new HandlerRun(this.call, this.claim.plan.run!);
    // A stream or a timer that began in the chunk goes on to see this run.
    return Object.defineProperty(run, 'checkpoint', { get: () => this.call.run.checkpoint });
  }

  private reportWait(cause: unknown): void {
    this.parts.reporter.warnOnce(
      `Task ${show(this.call.run.name)} waits for a connection to save a checkpoint: ${messageOf(cause)}`,
    );
  }

  private addToRow(json: string): string {
    const { task, plan } = this.claim;
    const checkpoints = withCheckpoint(task, plan.run!, json, this.parts.clock.latest());
    checkingTask(this.call.run.name, () =>
      checkJsonFits(this.parts.database.queued, checkpoints, 'the checkpoint'),
    );
    return checkpoints;
  }

  /** This is the fence: a node that has lost its claim saves nothing, and its chunk is rolled back. */
  private async write(store: Store, checkpoints: string): Promise<void> {
    if (await writeCheckpoints(store, this.claim.task, checkpoints)) return;
    const message = 'the node no longer holds the task, so the checkpoint was not saved';
    this.claim.abort('lease', message);
    throw this.stopWith(new Error(message));
  }

  /** Only the row tells whether the save took effect, so the next attempt goes on from there. */
  private stopAsLost(error: unknown): unknown {
    this.call.hasLostConnection = true;
    return this.stopWith(error);
  }

  private stopWith(error: unknown): unknown {
    this.stop ??= { thrown: error };
    return error;
  }
}
