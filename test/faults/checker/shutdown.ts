// What a shutdown may do to a run that outlasts it.
import { SHUTDOWN_ABORT_MS, SHUTDOWN_TIMEOUT_MS } from '../workload.js';
import { covered, describe, endedClaims, type Rule, runOf, successorOf } from './evidence.js';

/** A longer stall may leave a node too little of its `shutdownTimeout` to complete its runs. */
const HARMLESS_STALL_MS = (SHUTDOWN_TIMEOUT_MS - SHUTDOWN_ABORT_MS) / 2;
/** A timer can fire a little before its time on the wall clock. */
const TIMER_SLACK_MS = 50;

/** A run is interrupted only once its node's shutdown has waited for it, and goes on as the same attempt. */
export const onlyShutdownsInterrupt: Rule = function* (task, { shutdowns, until }) {
  for (const claim of endedClaims(task).filter(({ isInterrupted }) => isInterrupted)) {
    const shutdown = shutdowns.find(({ node }) => node === claim.node);
    if (!shutdown || claim.finishedAt < shutdown.at + SHUTDOWN_ABORT_MS - TIMER_SLACK_MS) {
      yield `${describe(claim)} was interrupted before a shutdown had run out of time`;
    }
    if (task.job && !task.job.recovers)
      yield `${describe(claim)} was interrupted, and is not recoverable`;
    const next = successorOf(task, claim);
    if (next && next.attempt !== claim.attempt)
      yield `${describe(claim)} went on as ${describe(next)}`;
    // A caller may have ended a one-off meanwhile. Where none has, it must succeed by another rule.
    if (!next && task.job && claim.tick <= until) yield `${describe(claim)} did not go on`;
  }
};

/** Deploys cost a long run no loss and no attempt. If it heeds its signal, it cleans up and is due again at once. */
export const longRunGoesOn: Rule = function* (task, { stalls, handovers }) {
  if (task.role !== 'long') return;
  const claims = endedClaims(task);
  const last = claims.at(-1);
  if (claims.length < 2 || last?.status !== 'succeeded' || runOf(task, last)?.end?.aborted) {
    yield `it did not go on to its end after a deploy; its runs are: ${claims.map(({ status }) => status).join(', ')}`;
  }
  for (const claim of claims.slice(0, -1)) {
    if (!claim.isInterrupted) yield `${describe(claim)} is ${claim.status}: ${claim.error}`;
    const run = runOf(task, claim);
    if (!run || run.stubborn) continue;
    if (!run.end) {
      yield `${describe(claim)} did not come to its finally block`;
      continue;
    }
    const handover = handovers.find(({ name, node }) => name === task.name && node === claim.node);
    if (!handover) continue;
    const isStalled = covered(stalls, run.end.at, handover.at) >= HARMLESS_STALL_MS;
    if (handover.heldBy === claim.node && !isStalled)
      yield `${describe(claim)} had stopped, and was left to its lease`;
    const wait = (handover.dueAt ?? 0) - claim.finishedAt;
    if (wait > 0) yield `${describe(claim)} was not due again for ${wait} ms`;
  }
};
