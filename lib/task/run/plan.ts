import type { Policy } from '../policy.js';
import { type ClaimedTask, firstOpenTick, type Run, type Task, type TickSpan } from '../task.js';
import { dropTicks, spansOf, ticksUpTo } from '../ticks.js';
import { cadenceOf, dueTimeOfTick, effectiveSchedule } from '../timing.js';

/** What a claim is for. */
export interface Plan {
  /** Null if there is nothing to run: the claim came before the jitter, or the ticks are dropped. */
  readonly run: Run | null;
  /** Since when the run has been due. */
  readonly dueAt: number;
  readonly missed: readonly TickSpan[];
  /** Set where `misfire: 'skip'` has dropped the newest of those too. */
  readonly misfired?: true;
}

/** For a claim that is to leave its row as it found it. */
export const PUT_BACK: Plan = { run: null, dueAt: Infinity, missed: [] };

/** The most overdue ticks that `fire-all` runs. */
export const FIRE_ALL_LIMIT = 1000;

/** The default of `misfireThreshold`. */
export const MISFIRE_THRESHOLD_MS = 60_000;

/** For a claim of which it is not known how long it waited: it is taken to have run. */
export const NEVER_MISFIRES = -Infinity;

/**
 * Tells from a claimed row what the claim is for. Nothing of it is stored: whoever finds the claim
 * expired comes to the same answer. `waitingSince` is since when the node has had no slot for it.
 */
export function planClaim(task: ClaimedTask, policy: Policy, waitingSince = Infinity): Plan {
  const { nextAttempt, requestedAt, claimedAt, superseded } = task;
  if (superseded) {
    const missed = dropTicks(superseded.ticks ?? [], 1).dropped;
    return { run: superseded, dueAt: superseded.scheduledAt, missed };
  }
  const isOneOff = task.schedule.type === 'once';
  const tickAt = firstOpenTick(task);
  // A one-off's own run ends the task, so the ticks of its time as a recurring task go first.
  if (isOneOff && task.owed[0]) return planTick(task, task.owed[0].first, policy, waitingSince);
  if (requestedAt !== null && !nextAttempt?.recovery) {
    return { run: requestedRun(task), dueAt: requestedAt, missed: [] };
  }
  const dueAt = tickAt === null ? Infinity : dueTimeOfTick(task.name, tickAt, policy);
  if (
    nextAttempt &&
    (nextAttempt.recovery || isOneOff || dueAt > claimedAt) &&
    nextAttempt.at <= claimedAt
  ) {
    const { scheduledAt, attempt, losses, requested, postponements } = nextAttempt;
    return {
      run: { cause: 'repeat', scheduledAt, attempt, losses, requested, postponements },
      dueAt: nextAttempt.at,
      missed: [],
    };
  }
  if (tickAt === null || dueAt > claimedAt) return { run: null, dueAt, missed: [] };
  if (isOneOff) return { run: firstAttempt('tick', tickAt), dueAt, missed: [] };
  return planTick(task, tickAt, policy, waitingSince);
}

/** The run that `runNow` has asked for, if it has. */
export function requestedRun({ requestedAt, schedule, tickAt }: Task): Run | null {
  if (requestedAt === null) return null;
  const ownTime = schedule.type === 'once' ? tickAt : null;
  const scheduledAt = Math.min(ownTime ?? Infinity, requestedAt);
  return { ...firstAttempt('request', scheduledAt), requested: true };
}

/** What a claim is for at its start. A task that was replaced or cancelled since the claim has nothing to run. */
export function planStart(task: ClaimedTask, policy: Policy, waitingSince: number): Plan {
  const plan = planClaim(task, policy, waitingSince);
  return task.superseded?.repeatable === false ? { ...plan, run: null } : plan;
}

/**
 * What an expired claim is taken to have run. Its holder may have gone by another jitter or `overlap`,
 * in a deploy or under `runDue`, so neither is proof that the handler was not called.
 */
export function planLoss(task: ClaimedTask, policy: Policy): Plan {
  const plan = planClaim(task, policy, NEVER_MISFIRES);
  return plan.run ? plan : planClaim(task, { ...policy, jitter: 0 }, NEVER_MISFIRES);
}

/** Whether the run becomes a row of its own, so that the next tick need not wait for it. */
export function runsAsChild(task: ClaimedTask, run: Run, policy: Policy): boolean {
  if (policy.overlap !== 'allow' || run.cause === 'repeat' || task.superseded) return false;
  return cadenceOf(effectiveSchedule(task)) !== undefined;
}

function planTick(task: ClaimedTask, first: number, policy: Policy, waitingSince: number): Plan {
  const keep = policy.misfire === 'fire-all' ? FIRE_ALL_LIMIT : 1;
  const overdue = ticksUpTo(task, Math.max(first, task.claimedAt - (policy.jitter ?? 0)));
  const { dropped: missed, firstKept } = dropTicks(overdue, keep);
  const tick = firstKept ?? first;
  const dueAt = dueTimeOfTick(task.name, tick, policy);
  const misfired =
    policy.misfire === 'skip' &&
    effectiveSchedule(task).type !== 'dependsOn' &&
    latenessOf(task, dueAt, Math.min(task.claimedAt, waitingSince), policy) >
      (policy.misfireThreshold ?? MISFIRE_THRESHOLD_MS);
  if (!misfired) return { run: firstAttempt('tick', tick), dueAt, missed };
  return { run: null, dueAt, missed: spansOf(overdue), misfired };
}

/** How late a tick is at a time, without the time in which it waited for the task's previous run. */
function latenessOf(task: ClaimedTask, dueAt: number, at: number, policy: Policy): number {
  if (policy.overlap === 'allow' || task.lastOutcome === 'lost') return at - dueAt;
  const waited =
    Math.min(at, task.lastFinishedAt ?? 0) - Math.max(dueAt, task.lastStartedAt ?? Infinity);
  return at - dueAt - Math.max(0, waited);
}

function firstAttempt(cause: Run['cause'], scheduledAt: number): Run {
  return { cause, scheduledAt, attempt: 1, losses: 0 };
}
