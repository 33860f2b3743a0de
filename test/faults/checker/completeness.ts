// What must have happened by the end of a trial.
import { LEASE_MS } from '../workload.js';
import {
  type Case,
  covered,
  describe,
  type EndedClaim,
  endedClaims,
  pairs,
  type Rule,
  successorOf,
  type TaskFile,
} from './evidence.js';

/** Fewer losses of a tick never end its recovery. */
export const MOST_LOSSES = 3;
const NOTICE_WITHIN_MS = LEASE_MS + 1000;
/** A renewal is sent after a third of the lease, and the signal aborts shortly before its end. */
const HARMLESS_STALL_MS = LEASE_MS / 3;

/** History has each tick of a job once: as run, skipped or missed. And it has each handler's run. */
export const everyTickAccountedFor: Rule = function* (task, { until }) {
  const recorded = new Set(endedClaims(task).map(({ fence, tick }) => `${fence}/${tick}`));
  for (const run of task.runs) {
    if (run.at < until && !recorded.has(`${run.fence}/${run.tick}`)) {
      yield `${describe(run)} is not in history`;
    }
  }
  const period = task.job?.period;
  if (period === undefined) return;
  const spans = task.history
    .filter((span) => span.attempt === 1 && !(span.isInterrupted && successorOf(task, span)))
    .sort((a, b) => a.tick - b.tick);
  for (const { status, tick, lastTick, ticks } of spans) {
    if (lastTick - tick !== (ticks - 1) * period) {
      yield `${ticks} ticks are said to be ${status} from ${tick} to ${lastTick}`;
    }
    if (task.job?.runsEveryTick && (status === 'skipped' || status === 'missed')) {
      yield `tick ${tick} was ${status}`;
    }
  }
  for (const [a, b] of pairs(spans)) {
    if (a.lastTick < until && b.tick !== a.lastTick + period) {
      yield `after tick ${a.lastTick} (${a.status}) comes ${b.tick} (${b.status})`;
    }
  }
};

/** A one-off whose caller was answered has succeeded, or shows as failed after three losses or more. */
export const noTaskLost: Rule = function* (task, { until }) {
  for (const claim of endedClaims(task)) {
    if (!task.job?.recovers || claim.status !== 'lost' || claim.tick > until) continue;
    const isRepeated = task.history.some(
      ({ tick, attempt }) => tick === claim.tick && attempt === claim.attempt + 1,
    );
    if (!isRepeated && claim.attempt < MOST_LOSSES) yield `${describe(claim)} was not recovered`;
  }
  const call = task.calls.findLast(({ result }) => result === 'done' || result === 'unknown');
  if (call?.result !== 'done' || (call.tick ?? call.delay) === undefined) return;
  const claims = endedClaims(task).filter(({ tick }) => tick === (call.tick ?? tick));
  const hasSucceeded = claims.some(({ status }) => status === 'succeeded');
  const losses = claims.filter(({ status }) => status === 'lost').length;
  if (hasSucceeded ? task.state === 'done' : task.state === 'failed' && losses >= MOST_LOSSES)
    return;
  const outcomes = claims.map(({ status }) => status).join(', ') || 'none';
  yield `after its ${call.verb} it is ${task.state ?? 'gone'}, and its runs are: ${outcomes}`;
};

/** The runs of killed nodes: how long after the kill each was recorded, and how much of that others were held up. */
export function noticedCrashes(task: TaskFile, whole: Case) {
  return endedClaims(task).flatMap((claim) => {
    const kill = whole.kills.find(({ node }) => node === claim.node);
    if (!kill || claim.status !== 'lost' || claim.finishedAt < kill.at) return [];
    const faults = whole.faults.filter(({ kind, costs }) => costs && kind !== 'kill');
    // After a broken link, a node gives the others the time of one renewal before it frees a lease.
    const graced = faults.map(({ from, at }) => ({ from, at: at + LEASE_MS / 3 }));
    const heldUp = covered([...whole.stalls, ...graced], kill.at, claim.finishedAt);
    return [{ claim, ms: claim.finishedAt - kill.at, heldUp }];
  });
}

export const crashesNoticed: Rule = function* (task, whole) {
  for (const { claim, ms, heldUp } of noticedCrashes(task, whole)) {
    if (ms - heldUp > NOTICE_WITHIN_MS) yield `${describe(claim)} was noticed after ${ms} ms`;
  }
};

/** Whether an injected fault that may cost this claim struck its node while it was held. */
export function wasStruck(task: TaskFile, claim: EndedClaim, whole: Case): boolean {
  const { node, startedAt, finishedAt } = claim;
  const isMeanwhile = (from: number, to: number) =>
    from <= finishedAt && to >= startedAt - HARMLESS_STALL_MS;
  const isTransactional = task.runs.some(({ transactional }) => transactional);
  const isFaulted = whole.faults.some(({ costs, from, at, node: struck }) => {
    if (!isMeanwhile(from, at)) return false;
    if (typeof costs === 'object') return costs.task === task.name;
    if (costs === 'cluster') return true;
    return struck === node && (costs === 'node' || (costs === 'transactions' && isTransactional));
  });
  const isKilled = whole.kills.some((kill) => kill.node === node && kill.at <= finishedAt);
  const isBlocked = whole.computations.some(
    (run) => run.node === node && isMeanwhile(run.at, run.end?.at ?? Infinity),
  );
  return isFaulted || isKilled || isBlocked;
}

/** The lost runs, each with what explains it: a fault that may cost it, or a stall of the machine or of a call. */
export function explainedLosses(task: TaskFile, whole: Case) {
  const losses = endedClaims(task).filter(({ status }) => status === 'lost');
  return losses.map((claim) => {
    const { node, startedAt, finishedAt } = claim;
    const stalls = whole.stalls.filter((stall) => (stall.node ?? node) === node);
    // A call on the task may hold its row until it is answered, and a renewal passes over a locked row.
    const calls = task.calls.map(({ sentAt, at }) => ({ from: sentAt, at }));
    const isStalled = covered([...stalls, ...calls], startedAt, finishedAt) >= HARMLESS_STALL_MS;
    return {
      claim,
      cause: wasStruck(task, claim, whole) ? 'fault' : isStalled ? 'stall' : undefined,
    };
  });
}

/** Renewals get through a full pool, a locked row, a lost reply, a shutdown and a wrong clock. */
export const noNeedlessLoss: Rule = function* (task, whole) {
  for (const { claim, cause } of explainedLosses(task, whole)) {
    if (!cause) yield `${describe(claim)} was lost without a cause: ${claim.error}`;
  }
};
