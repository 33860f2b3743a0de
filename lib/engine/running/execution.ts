import { BrokenTransactionError } from '../../store/run-transactions.js';
import type { Store } from '../../store/store.js';
import { show } from '../../task/errors.js';
import { parsePayload, validatePayload } from '../../task/payload.js';
import type { Ending } from '../../task/repeat.js';
import { describeError, publicHandler } from '../../task/run-record.js';
import type { Run } from '../../task/task.js';
import { formatDuration } from '../../time/duration.js';
import type { EngineContext } from '../context.js';
import { asPartOf, checkBeforeCommit, markTransactionEnded, skipReasonOf } from '../current-run.js';
import type { RunInterceptor, RunStartedEvent } from '../events.js';
import { after } from '../timers.js';
import type { Claim } from './claim.js';
import { concludeLocked, type Outcome } from './conclusion.js';
import { HandlersRun } from './handlers-run.js';
import type { Attempted } from './settler.js';

type Step = () => Promise<unknown>;

/** One call of a handler: its limits, what wraps it, its transaction, and how it ended. */
export class Execution {
  /** What its own transaction wrote, and whether that is known to be committed. */
  attempted?: Attempted;
  isCommitted = false;
  private readonly run: HandlersRun;
  private isFinal = false;
  private hasLostTransaction = false;
  private endTransaction?: () => void;

  constructor(
    private readonly context: EngineContext,
    private readonly claim: Claim,
    run: Run,
  ) {
    this.run = new HandlersRun(claim, run);
  }

  /** Calls the handler, and resolves when it has returned or `lockAtMostFor` is over. Never rejects. */
  perform(interceptors: readonly RunInterceptor[]): Promise<Outcome> {
    const { claim } = this;
    const { timeout, lockAtMostFor } = claim.policy;
    return new Promise((resolve) => {
      const end = (failure?: { error: unknown }): void => {
        if (!claim.isRunning) return;
        claim.isRunning = false;
        claim.cancelLimits?.();
        resolve(this.outcome(failure));
      };
      const cancelTimeout = this.limit('timeout', timeout);
      const cancelLimit = this.limit('lockAtMostFor', lockAtMostFor, () => {
        this.endTransaction?.();
        end();
      });
      claim.cancelLimits = (): void => {
        cancelTimeout?.();
        cancelLimit?.();
      };
      claim.isRunning = true;
      asPartOf(this.run, this.chain(interceptors)).then(
        () => end(),
        (error: unknown) => end({ error }),
      );
    });
  }

  private limit(
    option: string,
    ms: number | undefined,
    then?: () => void,
  ): (() => void) | undefined {
    if (ms === undefined) return undefined;
    return after(ms, () => {
      this.claim.abort(
        'timeout',
        `the run took longer than its ${option} of ${formatDuration(ms)}`,
      );
      then?.();
    });
  }

  private chain(interceptors: readonly RunInterceptor[]): Step {
    const { run, claim } = this;
    const { settings, reporter, clock } = this.context;
    const { wrapRun } = settings;
    let step: Step = claim.policy.transactional ? () => this.transact() : () => this.callHandler();
    if (wrapRun) step = wrapped((next) => wrapRun(run, next), step);
    if (interceptors.length === 0 && !reporter.isHeard('started')) return step;

    const event: RunStartedEvent = {
      name: run.name,
      kind: claim.task.kind,
      handler: publicHandler(claim.task),
      run,
      latenessMs: Math.max(0, clock.latest() - claim.plan.dueAt),
    };
    reporter.emit('started', event);
    return interceptors.reduceRight<Step>(
      (inner, interceptor) => wrapped((next) => interceptor(event, next), inner),
      step,
    );
  }

  private async callHandler(): Promise<void> {
    const { catalog } = this.context;
    const { task } = this.claim;
    const handler = catalog.handlerOf(task);
    if (handler) {
      // No further attempt would find another payload.
      this.isFinal = true;
      let payload = parsePayload(task.payload);
      if (handler.schema) payload = await validatePayload(payload, handler.schema);
      this.isFinal = false;
      await handler.run(payload, this.run);
    } else {
      const work =
        task.kind === 'declared' ? catalog.jobOf(task)?.registration : catalog.functions.find(task);
      if (!work) throw new Error('its function is no longer registered on this node');
      await work.run(this.run);
    }
    if (this.claim.overran) throw this.claim.overran;
  }

  private async transact(): Promise<void> {
    await this.context.database.transactions
      .run(
        async (manager, giveUp) => {
          // The wait for a connection may have used up the run's time.
          if (this.claim.overran) throw this.claim.overran;
          this.run.manager = manager;
          this.endTransaction = giveUp;
          await this.callHandler().finally(() => (this.endTransaction = undefined));
        },
        (store) => this.settleWithin(store),
      )
      .catch((error: unknown) => {
        if (!(error instanceof BrokenTransactionError)) throw error;
        this.hasLostTransaction = !this.claim.overran;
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

  private success(at: number): Ending {
    const reason = skipReasonOf(this.run);
    if (reason === undefined) return { status: 'succeeded', at, error: null };
    return { status: 'skipped', at, error: { ...describeError(reason), name: 'Skipped' } };
  }

  private failure(error: unknown, at: number): Ending {
    // The handler did not fail by its own fault, so `recover` decides and not `retry`.
    const isLost = this.claim.abortedBy === 'lease' || this.hasLostTransaction;
    return {
      status: isLost ? 'lost' : 'failed',
      at,
      error: describeError(error),
      final: this.isFinal,
    };
  }
}

/** Runs a step inside a wrapper, which can neither hide its failure nor end the run before it. */
function wrapped(wrapper: (next: () => Promise<void>) => unknown, inner: Step): Step {
  return async () => {
    let called: Promise<unknown> | undefined;
    try {
      await wrapper(() => {
        (called ??= inner()).catch(() => {});
        return called as Promise<void>;
      });
    } finally {
      await called?.catch(() => {});
    }
    if (called === undefined) throw new Error('wrapRun must call next');
    await called;
  };
}
