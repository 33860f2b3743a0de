import type { RunNotes } from '../notes.js';
import type { Policy } from '../policy.js';
import type { RowChange } from '../row-change.js';
import {
  type ClaimedTask,
  firstOpenTick,
  KEPT_FOR_MS,
  NEVER_EXPIRES,
  type NextAttempt,
  type Run,
  type Task,
  type TickSpan,
  withNotes,
} from '../task.js';
import { rangesAfter, rangesUpTo, scheduledTickAfter, spansOf, ticksUpTo } from '../ticks.js';
import { cadenceOf, dueTimeOf, dueTimeOfTick, effectiveSchedule } from '../timing.js';
import type { Plan } from './plan.js';
import { nextAttemptAfter, type RunResult } from './retry.js';
import { recordOfRun, recordOfSkipped, recordOfTicks, type RunRecord } from '../run-record.js';

/** One copy that is changed in place: merging several took a sixth of a run's time. */
type Draft = { -readonly [Key in keyof Task]: Task[Key] };

const LAST_ERROR_LENGTH = 500;
const NO_RUN_NOTES: Record<keyof RunNotes, undefined> = {
  soleRecovery: undefined,
  shuttingDown: undefined,
  timedOut: undefined,
};

/**
 * What follows a claim. `task` is the row as it is now, so a change made meanwhile is kept. There is
 * no `ending` where nothing ran under the claim: it had nothing to run, or handed its run to a child.
 */
export function completeRun(
  task: ClaimedTask,
  plan: Plan,
  policy: Policy,
  result?: RunResult,
): Required<RowChange> {
  // An operator's abort ends the attempt, whatever else has stopped it.
  if (result?.again && task.abortRequested) {
    return completeRun(task, plan, policy, { ...result, status: 'failed', again: undefined });
  }
  const { run, missed } = plan;
  const isOneOff = task.schedule.type === 'once';
  // A one-off's retry is for its own run, and not for a tick that it owed.
  const mayRepeat =
    task.superseded?.repeatable !== false &&
    !task.abortRequested &&
    !(isOneOff && task.owed.length > 0);
  const nextAttempt =
    run && result && mayRepeat ? nextAttemptAfter(task, run, result, policy) : null;
  const records = missed.map((span) => recordOfTicks(task, 'missed', span, task.claimedAt));
  const isPostponed = nextAttempt !== null && result?.again === 'postponed';
  if (run && result && !isPostponed) records.push(recordOfRun(task, run, result));
  if (task.ended === 'cancelled') return { before: task, after: null, records };

  const after = released(task);
  if (result) Object.assign(after, lastRunFields(task, task, result));
  if (run?.cause === 'request') after.requestedAt = null;

  if (task.superseded?.ticks) records.push(...returnUncovered(after, task, plan, result));
  if (run === null && missed.length === 0) {
    // The claim came to nothing, and all is still to happen.
  } else if (!isOneOff || task.owed.length > 0) {
    advance(after, task, plan, result);
    if (run && result) {
      const skipped = skipTicksInside(after, task, run, policy, result);
      for (const span of skipped) records.push(recordOfTicks(task, 'skipped', span, result.at));
    }
    // A run that was asked for is no attempt at the tick whose retry waits.
    const waiting = run?.cause === 'request' && !nextAttempt?.recovery ? task.nextAttempt : null;
    after.nextAttempt = isOneOff ? null : unlessOvertaken(waiting ?? nextAttempt, after);
  } else if (task.superseded || nextAttempt || !result) {
    after.nextAttempt = nextAttempt;
  } else if (task.parent === null) {
    endOneOff(after, result);
  } else {
    return { before: task, after: null, records };
  }
  after.dueAt = dueTimeOf(after, policy);
  return { before: task, after, records };
}

/** What `task` remembers of a run that `claimed` made: its own, or its child's. */
export function lastRunFields(task: Task, claimed: ClaimedTask, result: RunResult): Partial<Task> {
  if (result.status === 'skipped') {
    // It still counts as a start, or a dependant would be due again at once.
    return { lastStartedAt: claimed.claimedAt, lastFence: claimed.fence };
  }
  const succeeded = result.status === 'succeeded';
  return {
    failures: succeeded ? 0 : task.failures + 1,
    lastOutcome: result.status,
    lastStartedAt: claimed.claimedAt,
    lastFinishedAt: result.at,
    lastFence: claimed.fence,
    lastError:
      result.error && Array.from(result.error.message).slice(0, LAST_ERROR_LENGTH).join(''),
    lastSuccessAt: succeeded ? result.at : task.lastSuccessAt,
  };
}

function released(task: Task): Draft {
  const draft: Draft = { ...task };
  draft.claim = draft.claimedBy = draft.claimedAt = draft.leaseUntil = draft.superseded = null;
  draft.abortRequested = false;
  if (task.notes) draft.notes = withNotes(task, NO_RUN_NOTES).notes;
  return draft;
}

function endOneOff(draft: Draft, { status, at }: RunResult): void {
  draft.nextAttempt = draft.requestedAt = null;
  draft.ended = status === 'failed' || status === 'lost' ? 'failed' : 'done';
  if (draft.ended === 'failed') return;
  draft.payload = null;
  draft.expiresAt = draft.notes?.remembered ? NEVER_EXPIRES : at + KEPT_FOR_MS;
}

/**
 * A change has taken off the row the ticks that it took the claim to cover. The claim may have covered
 * others: it was put back, or went by another policy. What it left is owed again, or recorded.
 */
function returnUncovered(
  after: Draft,
  task: ClaimedTask,
  { run, missed }: Plan,
  result?: RunResult,
): RunRecord[] {
  const { ticks = [], isOwed, repeatable } = task.superseded ?? {};
  // Without an ending, the run becomes a child, unless its task was replaced.
  const covered = consumedTick(result || repeatable ? run : null, missed) ?? -Infinity;
  const left = rangesAfter(ticks, covered);
  after.owed = [...(isOwed ? left : []), ...rangesAfter(after.owed, covered)];
  const reason = 'the task was turned off or replaced';
  return spansOf(isOwed ? [] : left).map((span) =>
    recordOfSkipped(task, { ...span, reason }, task.claimedAt, task.claimedBy),
  );
}

/** Moves the row past the ticks that the claim ran or missed. */
function advance(after: Draft, task: ClaimedTask, { run, missed }: Plan, result?: RunResult): void {
  // A change that superseded the run has taken its ticks off the row already.
  const consumed = task.superseded ? undefined : consumedTick(run, missed);
  if (consumed !== undefined) passTicks(after, consumed);
  const schedule = effectiveSchedule(task);
  if (schedule.type !== 'fixedDelay' || run?.cause === 'request') return;
  // A new task, or the `initialDelay` of a new schedule, says for itself when it starts.
  const isNewSchedule = (task.superseded !== null || task.owed.length > 0) && after.tickAt !== null;
  const hasOwnStart = task.superseded?.repeatable === false || schedule.initialDelay !== undefined;
  if (isNewSchedule && hasOwnStart) return;
  after.tickAt = Math.max((result?.at ?? task.claimedAt) + schedule.period, after.tickAt ?? 0);
}

function consumedTick(run: Run | null, missed: Plan['missed']): number | undefined {
  if (run === null) return missed.at(-1)?.last;
  return run.cause === 'tick' ? run.scheduledAt : undefined;
}

function passTicks(draft: Draft, until: number): void {
  draft.owed = rangesAfter(draft.owed, until);
  draft.tickAt = scheduledTickAfter(draft, until);
}

/**
 * Under `overlap: 'skip'`, moves the row past the ticks that fell inside the run, and gives them.
 * Ticks from before the run, behind one that was lost or is made again, or inside one that `runNow`
 * asked for, are overdue instead: `misfire` decides on them.
 */
function skipTicksInside(
  after: Draft,
  task: ClaimedTask,
  run: Run,
  policy: Policy,
  result: RunResult,
): TickSpan[] {
  // The reaper dates the end of such a run when it finds it, which may be after a long downtime.
  const isCutShort = result.status === 'lost' || result.again !== undefined;
  if ((policy.overlap ?? 'skip') !== 'skip' || isCutShort || run.requested) return [];
  const first = firstOpenTick(after);
  const dueAt = first === null ? Infinity : dueTimeOfTick(task.name, first, policy);
  if (first === null || dueAt <= task.claimedAt || dueAt >= result.at) return [];
  const until = Math.max(first, result.at - 1 - (policy.jitter ?? 0));
  // The ticks of a pause are left for the one record that the resume makes.
  const isTicking = cadenceOf(effectiveSchedule(task)) && !task.override?.paused && !task.stopped;
  const inside = isTicking ? ticksUpTo(after, until) : rangesUpTo(after.owed, until);
  if (isTicking) passTicks(after, until);
  else after.owed = rangesAfter(after.owed, until);
  return spansOf(inside);
}

function unlessOvertaken(nextAttempt: NextAttempt | null, task: Task): NextAttempt | null {
  if (nextAttempt === null || nextAttempt.recovery || task.override?.paused) return nextAttempt;
  return (firstOpenTick(task) ?? Infinity) <= nextAttempt.at ? null : nextAttempt;
}
