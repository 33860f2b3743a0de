import type { Handler } from '../runtime/catalog/catalog.js';
import type { EngineContext } from '../runtime/context.js';
import {
  checkBeforeCommit,
  markTransactionEnded,
  runAsPartOf,
  skipReasonOf,
} from '../runtime/current-run.js';
import type { RunInterceptor } from '../runtime/events.js';
import { BrokenTransactionError } from '../store/database/run-transactions.js';
import type { Store } from '../store/store.js';
import { couldNotWait } from '../support/errors.js';
import { show } from '../support/show.js';
import { startTimer } from '../support/timer.js';
import { parsePayload, PayloadRefusal, validatePayload } from '../task/payload.js';
import { resultOfShutdown, type RunResult } from '../task/run/retry.js';
import { describeError } from '../task/run-record.js';
import type { Run } from '../task/task.js';
import { formatDuration } from '../time/duration.js';
import type { Claim } from './claim.js';
import type { Attempted } from './completer.js';
import { concludeLocked, type Outcome } from './conclusion.js';
import { HandlersRun } from './handler-run.js';
import { wrapCall } from './wrap-run.js';

/** A handler that has not returned this long after its `timeout` is taken to ignore it. */
const TIMEOUT_GRACE_MS = 250;

/** For a task without `retry`, after a failure that may pass and that has left nothing of the run behind. */
const FALLBACK_RETRY = { attempts: 5, delay: 1000, factor: 2, maxDelay: 60_000 };

/** One call of a handler: its limits, its transaction, and how it ended. */
export class Execution {
  /** What its own transaction wrote, and whether that is known to be committed. */
  attempted?: Attempted;
  isCommitted = false;
  private readonly run: HandlersRun;
  /** How far it has come, which tells what a failure means. */
  private stage: 'wrappers' | 'opening' | 'payload' | 'declined' | 'handler' = 'wrappers';
  private hasLostTransaction = false;
  private endTransaction?: () => void;

  constructor(
    private readonly context: EngineContext,
    private readonly claim: Claim,
    run: Run,
  ) {
    this.run = new HandlersRun(claim, run);
  }

  /**
   * Calls the handler, and resolves when it has returned or `lockAtMostFor` is over. Resolves with nothing
   * if the lease or the node came to an end before the handler was called. Never rejects.
   */
  perform(
    interceptors: readonly RunInterceptor[],
    onIgnoredTimeout: () => void,
  ): Promise<Outcome | undefined> {
    const { claim, context } = this;
    // A slow reply, a frozen process or another run's blocking may have used up the lease.
    if (!claim.mayStart) return Promise.resolve(undefined);
    const job = context.catalog.jobOf(claim.task);
    if (job) job.runsInProgress++;
    if (claim.task.parent === null) job?.observe(claim.task);
    return new Promise((resolve) => {
      const end = (failure?: { error: unknown }): void => {
        if (!claim.isRunning) return;
        claim.isRunning = false;
        claim.cancelLimits?.();
        if (job) job.runsInProgress--;
        // A wrapper or a schema may have thrown because the signal aborted.
        const isPutBack =
          this.stage === 'declined' || (this.stage !== 'handler' && !claim.mayStart);
        resolve(isPutBack ? undefined : this.outcome(failure));
      };
      this.startLimits(onIgnoredTimeout, end);
      claim.isRunning = true;
      const call = (): Promise<void> =>
        claim.policy.transactional ? this.transact() : this.callHandler();
      runAsPartOf(this.run, wrapCall(context, claim, this.run, interceptors, call)).then(
        () => end(),
        (error: unknown) => end({ error }),
      );
    });
  }

  private startLimits(onIgnoredTimeout: () => void, onGivenUp: () => void): void {
    const { timeout, lockAtMostFor } = this.claim.policy;
    if (timeout === undefined && lockAtMostFor === undefined) return;
    const cancels: (() => void)[] = [];
    const limit = (option: string, ms: number | undefined, then: () => void): void => {
      if (ms === undefined) return;
      const abort = (): void => {
        const message = `the run took longer than its ${option} of ${formatDuration(ms)}`;
        this.claim.abort('timeout', message);
        then();
      };
      cancels.push(startTimer(ms, abort));
    };
    // The run has failed either way, so its transaction only keeps a connection and rows from others.
    const stopWaiting = (then: () => void): void => {
      this.endTransaction?.();
      then();
    };
    limit('timeout', timeout, () => {
      if (this.stage === 'opening') return;
      cancels.push(startTimer(TIMEOUT_GRACE_MS, () => stopWaiting(onIgnoredTimeout)));
    });
    limit('lockAtMostFor', lockAtMostFor, () => stopWaiting(onGivenUp));
    this.claim.cancelLimits = (): void => cancels.forEach((cancel) => cancel());
  }

  private async callHandler(): Promise<void> {
    const { claim, context } = this;
    const { catalog } = context;
    const { task } = claim;
    const handler = catalog.handlerOf(task);
    if (handler) {
      const payload = handler.schema
        ? await this.validated(handler.schema)
        : parsePayload(task.payload);
      this.begin();
      await handler.run(payload, this.run);
    } else {
      const work =
        task.kind === 'declared' ? catalog.jobOf(task)?.registration : catalog.functions.find(task);
      if (!work) throw new Error('its function is no longer registered on this node');
      this.begin();
      await work.run(this.run);
    }
    if (claim.overran) throw claim.overran;
    // A handler that watches its signal may have returned with its work half done.
    if (claim.abortedBy === 'shutdown' && claim.isSignalUsed) throw claim.signal.reason;
  }

  private validated(schema: NonNullable<Handler['schema']>): Promise<unknown> {
    this.stage = 'payload';
    return validatePayload(parsePayload(this.claim.task.payload), schema);
  }

  /** Checks the claim once more, as all that comes before the handler may have waited. */
  private begin(): void {
    if (this.claim.overran) throw this.claim.overran;
    this.stage = this.claim.mayStart ? 'handler' : 'declined';
    if (this.stage === 'declined') throw new Error('the run was put back before its handler began');
  }

  private async transact(): Promise<void> {
    this.stage = 'opening';
    await this.context.database.transactions
      .run(
        async (manager, giveUp) => {
          // The wait for a connection may have used up the run's time.
          if (this.claim.overran) throw this.claim.overran;
          this.stage = 'wrappers';
          this.run.manager = manager;
          this.endTransaction = giveUp;
          await this.callHandler();
        },
        (store) => this.settleWithin(store),
      )
      .catch((error: unknown) => {
        if (!(error instanceof BrokenTransactionError)) throw error;
        this.hasLostTransaction = true;
        throw error.cause;
      })
      .finally(() => markTransactionEnded(this.run));
    this.isCommitted = true;
  }

  private async settleWithin(store: Store): Promise<void> {
    if (this.claim.overran) throw this.claim.overran;
    const outcome = this.outcome();
    const conclusion = await concludeLocked(this.context, store, outcome, 'wait');
    if (typeof conclusion !== 'object') {
      throw new Error(
        `the node no longer holds ${show(this.run.name)}, so its writes are rolled back`,
      );
    }
    checkBeforeCommit(this.run);
    this.attempted = { outcome, conclusion };
  }

  private outcome(failure?: { error: unknown }): Outcome {
    const { task: claimed, plan, policy, overran } = this.claim;
    const error = overran ?? failure?.error;
    const at = Math.max(this.context.clock.latest(), claimed.claimedAt);
    const ending = overran || failure ? this.failure(error, at) : this.success(at);
    return { claimed, plan, policy, ending, error };
  }

  private success(at: number): RunResult {
    const reason = skipReasonOf(this.run);
    if (reason === undefined) return { status: 'succeeded', at, error: null };
    const { schedule, parent } = this.claim.task;
    // A job has a next tick, but a one-off that is skipped would never do its work.
    const again = schedule.type === 'once' && parent === null ? 'postponed' : undefined;
    return { status: 'skipped', at, error: { ...describeError(reason), name: 'Skipped' }, again };
  }

  private failure(thrown: unknown, at: number): RunResult {
    const { task, policy, abortedBy, overran } = this.claim;
    const error = describeError(thrown);
    if (abortedBy === 'shutdown') return resultOfShutdown(task, policy, at);
    if (this.stage === 'opening' && (overran || this.hasLostTransaction)) {
      return { status: 'skipped', at, error, again: 'postponed' };
    }
    // The handler did not fail by its own fault, so `recover` decides and not `retry`.
    if (abortedBy === 'lease' || (this.hasLostTransaction && !overran)) {
      return { status: 'lost', at, error };
    }
    // A schema may ask a database, and on SQLite a lock can only be waited for between transactions.
    const mayPass =
      this.stage === 'payload' || (policy.transactional && couldNotWait.has(thrown as object));
    // No further attempt would find another payload.
    const final = thrown instanceof PayloadRefusal;
    return { status: 'failed', at, error, final, retry: mayPass ? FALLBACK_RETRY : undefined };
  }
}
