import type { DatabaseClock } from '../runtime/clock.js';
import { skipReasonOf } from '../runtime/current-run.js';
import { couldNotWait } from '../support/errors.js';
import { PayloadRefusal } from '../task/payload.js';
import { describeError } from '../task/run-record.js';
import { requestedRetryTime, retryRequestOf } from '../task/run/retry-errors.js';
import { resultOfAbort, resultOfShutdown, type RunResult } from '../task/run/retry.js';
import type { HandlerCall } from './handler-call.js';

/** The retries of a task without `retry`, after a `RetryAfterError`, or a passing failure that left nothing behind. */
const FALLBACK_RETRY = { attempts: 5, delay: 1000, factor: 2, maxDelay: 60_000 };

/** What the handler, or something around it, threw. That may be any value, even undefined. */
export interface Failure {
  readonly thrown: unknown;
}

/** Classifies how a run ended. */
export function resultOf(call: HandlerCall, clock: DatabaseClock, failure?: Failure): RunResult {
  const { claim } = call;
  const { task } = claim;
  const at = Math.max(clock.latest(), task.claimedAt);
  if (failure || claim.timeoutError) {
    const thrown = claim.timeoutError ?? failure?.thrown;
    return { ...resultOfFailure(call, at, thrown, clock.ofApp()), thrown };
  }
  const reason = skipReasonOf(call.run);
  if (reason === undefined) return { status: 'succeeded', at, error: null };
  // A skipped job has its next tick, but a one-off, a backfill or a tick that is half done would never end its work.
  const isOneOff = task.schedule.type === 'once' && task.parent === null;
  const isOwed =
    isOneOff || claim.plan.run?.cause === 'backfill' || call.run.checkpoint !== undefined;
  const again = isOwed ? 'postponed' : undefined;
  return { status: 'skipped', at, error: { ...describeError(reason), name: 'Skipped' }, again };
}

function resultOfFailure(
  { claim, stage, hasLostConnection }: HandlerCall,
  at: number,
  thrown: unknown,
  appNow: number | undefined,
): RunResult {
  const { task, policy, abortedBy, isSignalUsed, timeoutError } = claim;
  if (abortedBy === 'shutdown') return resultOfShutdown(task, policy, at);
  const error = describeError(thrown);
  if (stage === 'opening' && (timeoutError || hasLostConnection)) {
    return { status: 'skipped', at, error, again: 'postponed' };
  }
  // The handler did not fail by its own fault, so `recover` decides and not `retry`.
  if (abortedBy === 'lease' || (hasLostConnection && !timeoutError)) {
    return { status: 'lost', at, error };
  }
  // A handler that never looked at its signal has failed for a reason of its own.
  if (abortedBy === 'operator' && isSignalUsed) return resultOfAbort(at, error);
  const request = retryRequestOf(thrown);
  if (request?.retry === false) return { status: 'failed', at, error, final: true };
  if (request) {
    const retryAt = requestedRetryTime(request, at, appNow);
    return { status: 'failed', at, error, retry: FALLBACK_RETRY, retryAt };
  }
  // A schema may query a database, and on SQLite a lock can only be waited for between transactions.
  const mayPass =
    stage === 'payload' || (policy.transactional && couldNotWait.has(thrown as object));
  // A payload that the schema refuses would be refused at every further attempt.
  const final = thrown instanceof PayloadRefusal;
  return { status: 'failed', at, error, final, retry: mayPass ? FALLBACK_RETRY : undefined };
}
