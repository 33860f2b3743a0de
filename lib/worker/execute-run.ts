import type { EntityManager } from 'typeorm';
import { checkBeforeCommit, markTransactionEnded, runAsPartOf } from '../runtime/current-run.js';
import type { RunInterceptor } from '../runtime/events.js';
import type { Completion } from '../runtime/publisher.js';
import type { Reporter } from '../runtime/reporter.js';
import type { Runtime } from '../runtime/runtime.js';
import {
  BrokenTransactionError,
  type RunTransactions,
} from '../store/database/run-transactions.js';
import type { Store } from '../store/store.js';
import { show } from '../support/show.js';
import { wasAborted } from '../task/abort.js';
import { parsePayload, validatePayload } from '../task/payload.js';
import { type Plan, PUT_BACK, runsAsChild } from '../task/run/plan.js';
import { isRecovery, type RunResult } from '../task/run/retry.js';
import { publicName, type Task } from '../task/task.js';
import type { Claim } from './claim.js';
import { completeLocked } from './complete-claims.js';
import type { Completer } from './completer.js';
import { type CallParts, HandlerCall } from './handler-call.js';
import { putBackLate } from './late-put-back.js';
import type { Recoveries } from './recoveries.js';
import { noteOnRuns } from './run-notes.js';
import { type Failure, resultOf } from './run-result.js';
import type { Slot } from './slots.js';
import { withTimeLimits } from './time-limits.js';
import { wrapCall } from './wrap-run.js';

/** What a run needs from its node. */
export interface RunParts
  extends
    CallParts,
    Pick<
      Runtime,
      'settings' | 'store' | 'clock' | 'catalog' | 'reporter' | 'publisher' | 'notifier'
    > {
  readonly transactions: RunTransactions;
  readonly completer: Completer;
  readonly recoveries: Recoveries;
  readonly interceptors: ReadonlySet<RunInterceptor>;
  /** Frees all that the node holds for a claim, once nothing more is to be done for it. */
  readonly release: (claim: Claim, slot: Slot) => void;
}

const NOTHING_WRITTEN: Completion = { writes: [] };

// With its backoff, a run has been waiting for about a minute by its tenth postponement.
const WARN_AT_POSTPONEMENT = 10;

/**
 * Takes one claimed row through its run, and returns the completion that was stored. Returns undefined
 * if the handler ran but its result could not be stored, because the claim was gone. Never rejects.
 *
 * The steps are one async function, because each promise is costly while an async context is in use.
 */
export async function executeRun(
  parts: RunParts,
  claim: Claim,
  slot: Slot,
): Promise<Completion | undefined> {
  const { catalog, completer, publisher, recoveries, reporter, transactions } = parts;
  const { task, policy, plan } = claim;
  try {
    // 1. Some claims call no handler: they only record missed ticks, create a child, or are put back.
    if (plan.run === null || runsAsChild(task, plan.run, policy)) {
      return await completeUnstarted(parts, claim, plan);
    }

    // 2. The run takes its slot. A recovery waits for its turn, and a transactional run for a connection.
    slot.beginRun();
    const heldFunction = task.parent === null ? catalog.functions.find(task) : undefined;
    if (isRecovery(task, plan.run)) await recoveries.add(claim, plan.run);
    if (policy.transactional) await slot.reserveConnection(transactions.pool);

    // 3. The handler runs, unless a slow reply or a frozen process has used up the lease.
    const call = new HandlerCall(parts, claim, plan.run);
    let result: RunResult | undefined;
    if (claim.mayStart) {
      let failure: Failure | undefined;
      try {
        await startHandler(parts, call, slot);
      } catch (thrown) {
        failure = { thrown };
      }
      result = endHandler(parts, call, failure);
    }
    slot.endRun();
    if (result === undefined) return await completeUnstarted(parts, claim, PUT_BACK);
    logResult(reporter, claim, result);

    // 4. The result is stored, unless the run's own transaction has committed it already.
    const completion = call.isCommitted
      ? call.completion
      : await completer.complete(claim, plan, result, call.completion);
    if (!completion) return await afterTakeover(parts, claim, result).then(() => undefined);

    // 5. The log, the listeners and the other parts of the node hear of it.
    publisher.publish(completion);
    if (heldFunction && !heldFunction.isPending()) {
      catalog.functions.releaseUnless(heldFunction, completion.writes[0]?.after);
    }
    return completion;
  } catch (error) {
    reportUnrunnable(reporter, task, error);
    return undefined;
  } finally {
    parts.release(claim, slot);
  }
}

/** Reports a row that the node cannot take through its run. Its lease is left to expire. */
export function reportUnrunnable(reporter: Reporter, task: Task, error: unknown): void {
  const name = publicName(task);
  reporter.error(`Task ${show(name)} cannot be run`, { source: 'schedule', name, error });
}

/** Calls the handler inside its wrappers and time limits. */
function startHandler(parts: RunParts, call: HandlerCall, slot: Slot): Promise<unknown> {
  const { claim } = call;
  const { task, policy } = claim;
  const job = parts.catalog.jobOf(task);
  const start = (): Promise<void> =>
    (policy.transactional ? callInTransaction : callHandler)(parts, call);

  if (job) job.runsInProgress++;
  if (task.parent === null) job?.observe(task);
  claim.isRunning = true;
  return withTimeLimits(
    call,
    () => runAsPartOf(call.run, wrapCall(parts, claim, call.run, start)),
    () => onIgnoredTimeout(parts, claim, slot),
  );
}

/** Returns how the handler ended, or undefined if it was never called. */
function endHandler(
  { catalog, clock }: RunParts,
  call: HandlerCall,
  failure?: Failure,
): RunResult | undefined {
  const { claim } = call;
  const job = catalog.jobOf(claim.task);
  claim.isRunning = false;
  if (job) job.runsInProgress--;

  // A wrapper or a schema may have thrown only because the signal aborted. That is no failure.
  const { stage } = call;
  if (stage === 'declined' || (stage !== 'handler' && !claim.mayStart)) return undefined;
  return resultOf(call, clock, failure);
}

/** Validates the payload, checks the claim once more, and calls the app's code. */
async function callHandler({ catalog }: RunParts, call: HandlerCall): Promise<void> {
  const { claim } = call;
  const { task } = claim;
  const handler = catalog.handlerOf(task);
  const work = catalog.jobOf(task)?.registration ?? catalog.functions.find(task);
  if (!handler && !work) throw new Error('its function is no longer registered on this node');
  if (handler?.schema) call.stage = 'payload';
  let payload = parsePayload(task.payload);
  if (handler?.schema) payload = await validatePayload(payload, handler.schema);

  // The wrappers, the transaction and the schema may each have waited for long.
  if (claim.timeoutError) throw claim.timeoutError;
  call.stage = claim.mayStart ? 'handler' : 'declined';
  if (call.stage === 'declined') {
    throw new Error('the run was put back before its handler began');
  }

  let unfinished: Failure | undefined;
  try {
    const returned: unknown = handler ? handler.run(payload, call.run) : work?.run(call.run);
    if (returned !== undefined) await Promise.resolve(returned);
  } finally {
    if (call.checkpoints) unfinished = await call.checkpoints.finish();
  }
  if (unfinished) throw unfinished.thrown;
  if (claim.timeoutError) throw claim.timeoutError;
  // A handler that watches its signal may have returned with its work half done.
  if (claim.abortedBy === 'shutdown' && claim.isSignalUsed) throw claim.signal.reason;
}

/** Calls the handler and writes its completion in one transaction, so that both commit or neither. */
async function callInTransaction(parts: RunParts, call: HandlerCall): Promise<void> {
  const { claim, run } = call;
  const work = async (manager: EntityManager, rollBack: () => void): Promise<void> => {
    // The wait for a connection may have used up the run's time.
    if (claim.timeoutError) throw claim.timeoutError;
    call.stage = 'wrappers';
    call.rollBack = rollBack;
    run.manager = manager;
    await callHandler(parts, call);
  };
  const complete = async (store: Store): Promise<void> => {
    if (claim.timeoutError) throw claim.timeoutError;
    const { task, policy, plan } = claim;
    const ended = { task, policy, plan, result: resultOf(call, parts.clock) };
    const completion = (await completeLocked(store, [ended], 'wait')).completions.get(ended);
    if (completion === undefined) {
      throw new Error(`the node no longer holds ${show(run.name)}, so its writes are rolled back`);
    }
    checkBeforeCommit(run);
    call.completion = completion;
  };

  call.stage = 'opening';
  try {
    await parts.transactions.run(work, complete);
  } catch (error) {
    if (!(error instanceof BrokenTransactionError)) throw error;
    call.hasLostConnection = true;
    throw error.cause;
  } finally {
    await markTransactionEnded(run);
  }
  call.isCommitted = true;
}

/** Completes a claim for which no handler was called. Such a claim is no loss, however late this is. */
async function completeUnstarted(parts: RunParts, claim: Claim, plan: Plan): Promise<Completion> {
  const completion = await parts.completer.complete(claim, plan);
  if (completion) parts.publisher.publish(completion);
  else await putBackLate(parts, claim);
  // Another node may have a slot for a new child.
  const children = completion?.writes.flatMap(({ before, after }) => (before ? [] : after)) ?? [];
  await parts.notifier.announce(parts.store, children);
  return completion ?? NOTHING_WRITTEN;
}

/** Deals with a result that was not stored, because the claim no longer held the row. */
async function afterTakeover(parts: RunParts, claim: Claim, result: RunResult): Promise<void> {
  if (claim.state === 'abandoned') return;
  if (result.again === 'postponed') return putBackLate(parts, claim);
  parts.reporter.logger.warn(
    `Task ${show(publicName(claim.task))} ended after its lease had expired and was taken over`,
  );
}

/** A handler that runs on past its `timeout` keeps its task's lock, but not its slot. */
function onIgnoredTimeout(parts: RunParts, claim: Claim, slot: Slot): void {
  slot.release();
  parts.reporter.logger.warn(
    `Task ${show(publicName(claim.task))} goes on past its timeout. It stays locked until its ` +
      'handler returns, but no longer takes a slot. Have the handler stop when run.signal aborts',
  );
  void noteOnRuns(parts, [claim], 'timedOut', parts.settings.lease).then(() =>
    parts.recoveries.markHung(claim),
  );
}

function logResult(reporter: Reporter, { task, plan }: Claim, result: RunResult): void {
  const name = publicName(task);
  if (wasAborted(result.status, result.error?.message)) {
    reporter.logger.log(`Task ${show(name)} was aborted`);
  } else if (result.status === 'failed' || result.status === 'lost') {
    reporter.error(`Task ${show(name)} failed`, { source: 'handler', name, error: result.thrown });
  }
  if (result.again === 'postponed' && plan.run?.postponements === WARN_AT_POSTPONEMENT) {
    reporter.logger.warn(`Task ${show(name)} keeps waiting to begin: ${result.error?.message}`);
  }
}
