// Which tasks may fail for good: one that kills its nodes, and none for what its neighbours do.
import { LEASE_MS } from '../workload.js';
import { MOST_LOSSES, wasStruck } from './completeness.js';
import {
  type Case,
  describe,
  type EndedClaim,
  endedClaims,
  type Rule,
  type Run,
  runOf,
  successorOf,
  type TaskFile,
} from './evidence.js';

/**
 * The last claims of the ticks that have failed for good, each with the objection to that. There is none
 * where a fault struck the node of a sole recovery, as no scheduler can tell that from a task that kills.
 */
export function abandonedTicks(task: TaskFile, whole: Case) {
  const claims = endedClaims(task);
  const isAbandoned = (claim: EndedClaim) =>
    task.job
      ? task.job.recovers &&
        claim.status === 'lost' &&
        claim.tick <= whole.until &&
        !successorOf(task, claim)
      : task.state === 'failed' && claim === claims.at(-1);
  return claims
    .filter(isAbandoned)
    .map((claim) => ({ claim, objection: objectionTo(task, claim, whole) }));
}

function objectionTo(task: TaskFile, claim: EndedClaim, whole: Case): string | undefined {
  if (claim.status !== 'lost') return `it is ${claim.status}: ${claim.error}`;
  const losses = task.history.filter(
    ({ tick, status }) => tick === claim.tick && status === 'lost',
  );
  if (losses.length < MOST_LOSSES) return `that was loss ${losses.length} of its tick`;
  const [other] = recoveriesBeside(task, claim, whole);
  if (other) return `its node was also recovering ${other.name}`;
  return wasStruck(task, claim, whole) ? undefined : 'no fault struck its node';
}

/** The other recoveries whose handlers were at work on a claim's node during its run, or else at its loss. */
function recoveriesBeside(task: TaskFile, claim: EndedClaim, whole: Case): Run[] {
  const own = runOf(task, claim);
  const from = Math.min(own?.at ?? Infinity, claim.finishedAt);
  const to = Math.min(own?.end?.at ?? Infinity, claim.finishedAt);
  return whole.tasks.flatMap((other) =>
    other.runs.filter(
      (run) =>
        run !== own &&
        run.node === claim.node &&
        run.at < to &&
        (run.end?.at ?? Infinity) > from &&
        isRecovery(other, run),
    ),
  );
}

function isRecovery({ history }: TaskFile, run: Run): boolean {
  return history.some(
    ({ tick, attempt, status }) =>
      tick === run.tick && attempt === run.attempt - 1 && status === 'lost',
  );
}

export const noHealthyTaskFails: Rule = function* (task, whole) {
  if (task.role === 'killer') return;
  for (const { claim, objection } of abandonedTicks(task, whole)) {
    if (objection) yield `${describe(claim)} failed for good, but ${objection}`;
  }
};

/** A task that kills its nodes fails for good, and takes no more of them than it needs to be found out. */
export const killerIsStopped: Rule = function* ({ role, state, runs }) {
  if (role !== 'killer') return;
  if (state !== 'failed') yield `it kills its nodes, and is ${state}`;
  if (runs.length > MOST_LOSSES) yield `it was run ${runs.length} times`;
};

/** Each computes for a small part of the lease, so nothing excuses its failure. */
export const computingSucceeds: Rule = function* ({ role, state, runs }) {
  if (role === 'computing' && state !== 'done') yield `it is ${state} after ${runs.length} runs`;
};

/** A node that computing handlers have blocked for a whole lease names that cause in its log. */
export function* blockedLoopIsLogged({ stalls, computations, logs }: Case): Iterable<string> {
  for (const { node, from, at } of stalls) {
    const cause = computations.find(
      (run) => run.node === node && run.end && from < run.end.at && run.end.at <= at,
    );
    if (!cause || at - from < LEASE_MS) continue;
    // Blocks that follow each other are logged once, so any line since the tasks fell due counts.
    const isLogged = logs.some(
      (log) =>
        log.node === node &&
        log.at > cause.tick &&
        log.message.includes('The event loop was blocked'),
    );
    if (!isLogged) yield `${node} did not log that it was blocked for ${at - from} ms`;
  }
}
