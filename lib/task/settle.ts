import type { RunNotes } from './notes.js';
import type { Plan } from './plan.js';
import type { Policy } from './policy.js';
import { type Ending, repeatAfter } from './repeat.js';
import { recordOfRun, recordOfSkipped, recordOfTicks, type RunRecord } from './run-record.js';
import {
  type ClaimedTask,
  firstOpenTick,
  KEPT_FOR_MS,
  NEVER_EXPIRES,
  type Repeat,
  type Run,
  type Task,
  type TickSpan,
  withNotes,
} from './task.js';
import { rangesAfter, rangesUpTo, scheduledTickAfter, spansOf, ticksUpTo } from './ticks.js';
import { cadenceOf, dueTimeOf, dueTimeOfTick, effectiveSchedule } from './timing.js';

/** What a claim leaves behind. */
export interface Settlement {
  /** The row from now on; null removes it. */
  readonly after: Task | null;
  readonly records: readonly RunRecord[];
}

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
export function settle(task: ClaimedTask, plan: Plan, policy: Policy, ending?: Ending): Settlement {
  // An operator's abort ends the attempt, whatever else has stopped it.
  if (ending?.again && task.abortRequested) {
    return settle(task, plan, policy, { ...ending, status: 'failed', again: undefined });
  }
  const { run, missed } = plan;
  const isOneOff = task.schedule.type === 'once';
  // A one-off's retry is for its own run, and not for a tick that it owed.
  const mayRepeat =
    task.superseded?.repeatable !== false &&
    !task.abortRequested &&
    !(isOneOff && task.owed.length > 0);
  const repeat = run && ending && mayRepeat ? repeatAfter(task, run, ending, policy) : null;
  const records = missed.map((span) => recordOfTicks(task, 'missed', span, task.claimedAt));
  const isPostponed = repeat !== null && ending?.again === 'postponed';
  if (run && ending && !isPostponed) records.push(recordOfRun(task, run, ending));
  if (task.ended === 'cancelled') return { after: null, records };

  const after = released(task);
  if (ending) Object.assign(after, outcomeFields(task, task, ending));
  if (run?.cause === 'request') after.requestedAt = null;

  if (task.superseded?.ticks) records.push(...returnUncovered(after, task, plan, ending));
  if (run === null && missed.length === 0) {
    // The claim came to nothing, and all is still to happen.
  } else if (!isOneOff || task.owed.length > 0) {
    advance(after, task, plan, ending);
    if (run && ending) {
      const skipped = skipTicksInside(after, task, run, policy, ending);
      for (const span of skipped) records.push(recordOfTicks(task, 'skipped', span, ending.at));
    }
    // A run that was asked for is no attempt at the tick whose retry waits.
    const waiting = run?.cause === 'request' && !repeat?.recovery ? task.repeat : null;
    after.repeat = isOneOff ? null : unlessOvertaken(waiting ?? repeat, after);
  } else if (task.superseded || repeat || !ending) {
    after.repeat = repeat;
  } else if (task.parent === null) {
    endOneOff(after, ending);
  } else {
    return { after: null, records };
  }
  after.dueAt = dueTimeOf(after, policy);
  return { after, records };
}

/** What `task` remembers of a run that `claimed` made: its own, or its child's. */
export function outcomeFields(task: Task, claimed: ClaimedTask, ending: Ending): Partial<Task> {
  if (ending.status === 'skipped') {
    // It still counts as a start, or a dependant would be due again at once.
    return { lastStartedAt: claimed.claimedAt, lastFence: claimed.fence };
  }
  const succeeded = ending.status === 'succeeded';
  return {
    failures: succeeded ? 0 : task.failures + 1,
    lastOutcome: ending.status,
    lastStartedAt: claimed.claimedAt,
    lastFinishedAt: ending.at,
    lastFence: claimed.fence,
    lastError:
      ending.error && Array.from(ending.error.message).slice(0, LAST_ERROR_LENGTH).join(''),
    lastSuccessAt: succeeded ? ending.at : task.lastSuccessAt,
  };
}

function released(task: Task): Draft {
  const draft: Draft = { ...task };
  draft.claim = draft.claimedBy = draft.claimedAt = draft.leaseUntil = draft.superseded = null;
  draft.abortRequested = false;
  if (task.notes) draft.notes = withNotes(task, NO_RUN_NOTES).notes;
  return draft;
}

function endOneOff(draft: Draft, { status, at }: Ending): void {
  draft.repeat = draft.requestedAt = null;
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
  ending?: Ending,
): RunRecord[] {
  const { ticks = [], isOwed, repeatable } = task.superseded ?? {};
  // Without an ending, the run becomes a child, unless its task was replaced.
  const covered = consumedTick(ending || repeatable ? run : null, missed) ?? -Infinity;
  const left = rangesAfter(ticks, covered);
  after.owed = [...(isOwed ? left : []), ...rangesAfter(after.owed, covered)];
  const reason = 'the task was turned off or replaced';
  return spansOf(isOwed ? [] : left).map((span) =>
    recordOfSkipped(task, { ...span, reason }, task.claimedAt, task.claimedBy),
  );
}

/** Moves the row past the ticks that the claim ran or missed. */
function advance(after: Draft, task: ClaimedTask, { run, missed }: Plan, ending?: Ending): void {
  // A change that superseded the run has taken its ticks off the row already.
  const consumed = task.superseded ? undefined : consumedTick(run, missed);
  if (consumed !== undefined) passTicks(after, consumed);
  const schedule = effectiveSchedule(task);
  if (schedule.type !== 'fixedDelay' || run?.cause === 'request') return;
  // A new task, or the `initialDelay` of a new schedule, says for itself when it starts.
  const isNewSchedule = (task.superseded !== null || task.owed.length > 0) && after.tickAt !== null;
  const hasOwnStart = task.superseded?.repeatable === false || schedule.initialDelay !== undefined;
  if (isNewSchedule && hasOwnStart) return;
  after.tickAt = Math.max((ending?.at ?? task.claimedAt) + schedule.period, after.tickAt ?? 0);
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
  ending: Ending,
): TickSpan[] {
  // The reaper dates the end of such a run when it finds it, which may be after a long downtime.
  const isCutShort = ending.status === 'lost' || ending.again !== undefined;
  if ((policy.overlap ?? 'skip') !== 'skip' || isCutShort || run.requested) return [];
  const first = firstOpenTick(after);
  const dueAt = first === null ? Infinity : dueTimeOfTick(task.name, first, policy);
  if (first === null || dueAt <= task.claimedAt || dueAt >= ending.at) return [];
  const until = Math.max(first, ending.at - 1 - (policy.jitter ?? 0));
  // The ticks of a pause are left for the one record that the resume makes.
  const isTicking = cadenceOf(effectiveSchedule(task)) && !task.override?.paused && !task.stopped;
  const inside = isTicking ? ticksUpTo(after, until) : rangesUpTo(after.owed, until);
  if (isTicking) passTicks(after, until);
  else after.owed = rangesAfter(after.owed, until);
  return spansOf(inside);
}

function unlessOvertaken(repeat: Repeat | null, task: Task): Repeat | null {
  if (repeat === null || repeat.recovery || task.override?.paused) return repeat;
  return (firstOpenTick(task) ?? Infinity) <= repeat.at ? null : repeat;
}
