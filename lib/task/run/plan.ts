import { orElse } from '../../support/errors.js';
import { DEFAULT_POLICY, type Policy } from '../policy.js';
import {
  type ClaimedTask,
  firstOpenTick,
  isOneOff,
  type NextAttempt,
  type Run,
  type Task,
  type TickSpan,
} from '../task.js';
import { dropTicks, spansOf, ticksUpTo } from '../ticks.js';
import { cadenceOf, dueTimeOfTick, isDependant, passTicks } from '../timing.js';

/** What a claim runs, and which ticks it misses. */
export interface Plan {
  /** Null if there is nothing to run: the jitter has not passed yet, or all overdue ticks are missed. */
  readonly run: Run | null;
  /** When the run became due. */
  readonly dueAt: number;
  readonly missed: readonly TickSpan[];
  /** Set if `misfire: 'skip'` has dropped the newest overdue tick too. */
  readonly misfired?: true;
  /** Set if a backfill's next tick is to keep this one's due time, so that the same `runDue` runs it. */
  readonly keepsDueTime?: true;
}

/** The plan for releasing a claim without running or missing anything. */
export const PUT_BACK: Plan = { run: null, dueAt: Infinity, missed: [] };

/** The largest number of overdue ticks that `fire-all` runs. */
export const FIRE_ALL_LIMIT = 1000;

/** The `waitingSince` for another node's claim. Its wait is unknown, so it is assumed to have run. */
export const NEVER_MISFIRES = -Infinity;

/**
 * Derives from a claimed row what to run. The plan is not stored, because the reaper can derive it
 * again. `waitingSince` is when the node ran out of slots: waiting for a slot is no misfire.
 */
export function planClaim(task: ClaimedTask, policy: Policy, waitingSince = Infinity): Plan {
  const { nextAttempt, requestedAt, claimedAt, superseded, backfill } = task;
  if (superseded) {
    const missed = dropTicks(superseded.ticks ?? [], 1).dropped;
    return { run: superseded, dueAt: superseded.scheduledAt, missed };
  }
  const tickAt = firstOpenTick(task);
  // A one-off's own run ends the task, so ticks that it owes from when it was recurring run first.
  const [owed] = task.owed;
  if (owed && isOneOff(task)) return planTick(task, owed.first, policy, waitingSince);
  if (requestedAt !== null && !nextAttempt?.recovery) {
    return { run: requestedRun(task), dueAt: requestedAt, missed: [] };
  }
  const dueAt = tickAt === null ? Infinity : dueTimeOfTick(task.name, tickAt, policy);
  const repeatsFirst = nextAttempt?.recovery || isOneOff(task) || dueAt > claimedAt;
  if (nextAttempt && repeatsFirst && nextAttempt.at <= claimedAt) {
    return planAttempt('repeat', nextAttempt);
  }
  if (backfill && backfill.next.at <= claimedAt) {
    // Nodes may differ on the jitter, so it must not decide between a tick and a backfill.
    if (tickAt !== null && tickAt <= claimedAt)
      return planTick(task, tickAt, { ...policy, jitter: 0 }, waitingSince);
    return planAttempt('backfill', backfill.next);
  }
  if (tickAt === null || dueAt > claimedAt) return { run: null, dueAt, missed: [] };
  if (isOneOff(task)) return { run: firstAttempt('tick', tickAt), dueAt, missed: [] };
  return planTick(task, tickAt, policy, waitingSince);
}

/** Returns the run of a claim as operators see it. Null if it runs nothing, or this node cannot read its schedule. */
export function plannedRun(task: ClaimedTask): Run | null {
  return orElse(() => planClaim(task, task.policy, NEVER_MISFIRES).run, null);
}

/** Returns the run that `runNow` has requested, if any. */
export function requestedRun({ requestedAt, schedule, tickAt }: Task): Run | null {
  if (requestedAt === null) return null;
  const ownTime = schedule.type === 'once' ? tickAt : null;
  const scheduledAt = Math.min(ownTime ?? Infinity, requestedAt);
  return { ...firstAttempt('request', scheduledAt), requested: true };
}

/** Plans a claim just before its handler starts. Nothing runs if the task was replaced or cancelled since. */
export function planStart(task: ClaimedTask, policy: Policy, waitingSince: number): Plan {
  const plan = planClaim(task, policy, waitingSince);
  return task.superseded?.repeatable === false ? { ...plan, run: null } : plan;
}

/**
 * Returns what an expired claim is assumed to have run. Its node may have used another jitter or
 * `overlap`, in a deploy or under `runDue`, so neither proves that the handler was not called.
 */
export function planLoss(task: ClaimedTask, policy: Policy): Plan {
  const plan = planClaim(task, policy, NEVER_MISFIRES);
  return plan.run ? plan : planClaim(task, { ...policy, jitter: 0 }, NEVER_MISFIRES);
}

/** Whether the run becomes a row of its own, so that the next tick need not wait for it. */
export function runsAsChild(task: ClaimedTask, run: Run, policy: Policy): boolean {
  if (policy.overlap !== 'allow' || task.superseded || cadenceOf(task) === undefined) return false;
  if (run.cause !== 'tick') return run.cause === 'request';
  // The last tick has no next one, and on the task's own row it keeps the task from being done too early.
  return task.owed.length > 0 || passTicks(task, run.scheduledAt).tickAt !== null;
}

/** Whether `misfire: 'skip'` drops a tick that is this late. A dependant's tick is never dropped. */
export function isTooLate(task: Task, latenessMs: number, policy: Policy): boolean {
  const { misfire, misfireThreshold = DEFAULT_POLICY.misfireThreshold } = policy;
  return misfire === 'skip' && latenessMs > misfireThreshold && !isDependant(task);
}

/** Whether a tick is late only because of a backfill or a changed calendar, and so runs under any policy. */
export function isExcused({ notes }: Task, tick: number): boolean {
  return tick <= (notes?.noMisfireUntil ?? -Infinity);
}

/** Applies the `misfire` policy to the overdue ticks, of which `first` is the oldest. */
function planTick(task: ClaimedTask, first: number, policy: Policy, waitingSince: number): Plan {
  const wasHeld = first <= (policy.heldUntil ?? -Infinity);
  if (isExcused(task, first) || (wasHeld && policy.misfire === 'fire-all')) {
    return {
      run: firstAttempt('tick', first),
      dueAt: dueTimeOfTick(task.name, first, policy),
      missed: [],
    };
  }
  const keep = policy.misfire === 'fire-all' ? FIRE_ALL_LIMIT : 1;
  const overdue = ticksUpTo(task, Math.max(first, task.claimedAt - (policy.jitter ?? 0)));
  const { dropped: missed, firstKept } = dropTicks(overdue, keep);
  const tick = firstKept ?? first;
  const dueAt = dueTimeOfTick(task.name, tick, policy);
  const lateness = latenessOf(task, dueAt, Math.min(task.claimedAt, waitingSince), policy);
  if (wasHeld || !isTooLate(task, lateness, policy))
    return { run: firstAttempt('tick', tick), dueAt, missed };
  return { run: null, dueAt, missed: spansOf(overdue), misfired: true };
}

/** Returns how late a tick is at `at`, not counting its wait for the task's previous run. */
function latenessOf(task: ClaimedTask, dueAt: number, at: number, policy: Policy): number {
  if (policy.overlap === 'allow' || task.lastOutcome === 'lost') return at - dueAt;
  const waited =
    Math.min(at, task.lastFinishedAt ?? 0) - Math.max(dueAt, task.lastStartedAt ?? Infinity);
  return at - dueAt - Math.max(0, waited);
}

function planAttempt(cause: Run['cause'], { at, recovery: _, ...attempt }: NextAttempt): Plan {
  return { run: { cause, ...attempt }, dueAt: at, missed: [] };
}

function firstAttempt(cause: Run['cause'], scheduledAt: number): Run {
  return { cause, scheduledAt, attempt: 1, losses: 0 };
}
