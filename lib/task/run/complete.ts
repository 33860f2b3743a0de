// Computes what a claim leaves behind when it ends: the row's next state, and the records for history.
import { wasAborted } from '../abort.js';
import { withoutFirstTick, withoutTick } from '../backfill.js';
import type { RunNotes } from '../notes.js';
import type { Policy } from '../policy.js';
import type { RowChange } from '../row-change.js';
import { recordOfRun, recordOfSkipped, recordOfTicks, type RunRecord } from '../run-record.js';
import {
  type ClaimedTask,
  cursorOf,
  type Draft,
  firstOpenTick,
  isOneOff,
  KEPT_FOR_MS,
  NEVER_EXPIRES,
  type NextAttempt,
  type Run,
  type Task,
  releaseClaim,
  withNotes,
} from '../task.js';
import { hasRecurringTicks, rangesAfter, rangesUpTo, spansOf, ticksUpTo } from '../ticks.js';
import {
  cadenceOf,
  dueTimeOf,
  dueTimeOfTick,
  isDependant,
  passTicks,
  tickAfterRun,
  withEndState,
} from '../timing.js';
import { checkpointsAfter, hasResumed } from './checkpoints.js';
import { isExcused, type Plan } from './plan.js';
import { nextAttemptAfter, resultOfAbort, type RunResult } from './retry.js';

/** A completion that is being computed. The functions below fill in `after` and `records`. */
interface CompletionDraft {
  readonly task: ClaimedTask;
  readonly plan: Plan;
  readonly policy: Policy;
  readonly result: RunResult | undefined;
  readonly after: Draft;
  readonly records: RunRecord[];
}

const LAST_ERROR_LENGTH = 500;
const NO_RUN_NOTES: Record<keyof RunNotes, undefined> = {
  soleRecovery: undefined,
  shuttingDown: undefined,
  timedOut: undefined,
};

/**
 * Returns the write that ends a claim. `task` is the row as it is now, so a change made during the run
 * is kept. There is no `result` if the claim had nothing to run, or if its run becomes a child.
 */
export function completeRun(
  task: ClaimedTask,
  plan: Plan,
  policy: Policy,
  result?: RunResult,
): Required<RowChange> {
  // An operator's abort fails the attempt, even if a shutdown or a held lock stopped it first.
  if (result?.again && task.abortRequested) {
    return completeRun(task, plan, policy, resultOfAbort(result.at, result.error));
  }
  const { run, missed } = plan;
  const nextAttempt =
    run && result && mayRepeat(task) ? nextAttemptAfter(task, run, result, policy) : null;
  const records = missed.map((span) => recordOfTicks(task, 'missed', span, task.claimedAt));
  const isPostponed = nextAttempt !== null && result?.again === 'postponed';
  if (run && result && !isPostponed) records.push(recordOfRun(task, run, result));
  if (task.ended === 'cancelled') return { before: task, after: null, records };

  const after: Draft = { ...task };
  releaseClaim(after);
  if (result) setLastRun(after, task, result);
  if (task.notes) after.notes = withNotes(task, NO_RUN_NOTES).notes;
  if (run?.cause === 'request') {
    after.requestedAt = null;
    if (after.notes) after.notes = withNotes(after, { passesHold: undefined }).notes;
  }

  const draft = { task, plan, policy, result, after, records };
  if (task.superseded?.ticks) restoreUncoveredTicks(draft);
  if (run?.cause === 'backfill') completeBackfill(draft, nextAttempt);
  else if (run !== null || missed.length > 0) {
    if (hasRecurringTicks(task)) completeRecurring(draft, nextAttempt);
    else completeOneOff(draft, nextAttempt);
  }
  if (task.checkpoints !== null) {
    const goesOn = !result || nextAttempt !== null || after.ended === 'failed';
    after.checkpoints = checkpointsAfter(task, run, after, goesOn);
    // The earlier chunks have not seen what a dependency did since the first attempt, so that is still owed a run.
    if (run && isDependant(task) && hasResumed(task, run)) after.dependencyCursor = cursorOf(task);
  }
  after.dueAt = dueTimeOf(after, policy);
  // A finished child is deleted, because its parent remembers the run.
  if (task.parent !== null && after.ended) return { before: task, after: null, records };
  return { before: task, after: withEndState(after, result?.at ?? task.claimedAt), records };
}

/** Makes the run of `claimed` a task's last run. `claimed` is the task itself, or its child. */
export function setLastRun(task: Draft, claimed: ClaimedTask, result: RunResult): void {
  const { status, at, error } = result;
  task.lastStartedAt = claimed.claimedAt;
  task.lastFence = claimed.fence;
  task.dependencyCursor = null;
  // A skipped run still counts as a start, or a dependant would be due again at once.
  if (status === 'skipped') return;
  task.lastOutcome = status;
  task.lastFinishedAt = at;
  task.lastError = error && Array.from(error.message).slice(0, LAST_ERROR_LENGTH).join('');
  if (status === 'succeeded') task.lastSuccessAt = at;
  task.failures = failuresAfter(task.failures, result);
}

/** Returns a task's consecutive failures after a run. An operator's abort says nothing about its health. */
export function failuresAfter(
  failures: number,
  { status, error }: Pick<RunRecord, 'status' | 'error'>,
): number {
  if (status === 'succeeded') return 0;
  const hasFailed = status === 'failed' || status === 'lost';
  return hasFailed && !wasAborted(status, error?.message) ? failures + 1 : failures;
}

function mayRepeat(task: ClaimedTask): boolean {
  // A one-off's retries are for its own run, and not for a tick that it owed.
  if (isOneOff(task) && task.owed.length > 0) return false;
  return task.superseded?.repeatable !== false && !task.abortRequested;
}

/** Ends a one-off, unless another attempt follows or the run belonged to the task that it replaced. */
function completeOneOff(draft: CompletionDraft, nextAttempt: NextAttempt | null): void {
  const { task, result, after } = draft;
  after.nextAttempt = nextAttempt;
  if (task.superseded || nextAttempt || !result) return;
  after.requestedAt = null;
  after.ended = result.status === 'failed' || result.status === 'lost' ? 'failed' : 'done';
  if (after.ended === 'failed') {
    // The one-offs that have failed for good are found by this count, also after an abort.
    after.failures ||= 1;
    return;
  }
  after.payload = null;
  after.expiresAt = after.notes?.remembered ? NEVER_EXPIRES : result.at + KEPT_FOR_MS;
}

/** Moves a backfill to its next attempt or its next tick. The regular ticks and their retries stay as they are. */
function completeBackfill(draft: CompletionDraft, nextAttempt: NextAttempt | null): void {
  const { task, plan, result, after } = draft;
  if (!result) return;
  // A lost run "ends" when the reaper finds it, so the ticks until then are downtime.
  if (result.status !== 'lost' && (firstOpenTick(task) ?? Infinity) <= result.at) {
    after.notes = withNotes(after, { noMisfireUntil: result.at }).notes;
  }
  // If the run's backfill was dropped meanwhile, the row's present one is another.
  if (task.backfill === null || task.superseded?.repeatable === false) return;
  after.backfill = nextAttempt
    ? { ...task.backfill, next: nextAttempt }
    : withoutFirstTick(task.backfill, plan.keepsDueTime ? plan.dueAt : result.at);
}

/** Moves the row past the ticks that the claim ran or missed, and decides which attempt comes next. */
function completeRecurring(draft: CompletionDraft, nextAttempt: NextAttempt | null): void {
  const { task, plan, after } = draft;
  const isRequested = plan.run?.cause === 'request';
  // A change that superseded the run has already taken the run's ticks off the row.
  const covered = task.superseded ? undefined : lastCoveredTick(plan.run, plan.missed);
  if (covered !== undefined) {
    after.owed = rangesAfter(after.owed, covered);
    Object.assign(after, passTicks(after, covered));
  }
  if (plan.run?.cause === 'tick') noteRegularTick(after, plan.run.scheduledAt);
  if (!isRequested) startDelay(draft);
  skipTicksInsideRun(draft);
  // The row stores one next attempt. If a retry is already waiting, a requested run is not retried.
  const next = (isRequested && !nextAttempt?.recovery ? task.nextAttempt : null) ?? nextAttempt;
  after.nextAttempt = isOneOff(task) || (next && isOvertakenByTick(next, after)) ? null : next;
}

/** Keeps a backfill and a changed calendar from running the tick again. */
function noteRegularTick(after: Draft, tick: number): void {
  if (after.backfill !== null) after.backfill = withoutTick(after.backfill, tick);
  if (after.calendarId !== null) after.notes = withNotes(after, { lastTick: tick }).notes;
}

function lastCoveredTick(run: Run | null, missed: Plan['missed']): number | undefined {
  if (run === null) return missed.at(-1)?.last;
  return run.cause === 'tick' ? run.scheduledAt : undefined;
}

/** Sets the next tick of a schedule that counts from the end of a run. */
function startDelay({ task, result, after }: CompletionDraft): void {
  const tick = tickAfterRun(after, result?.at ?? task.claimedAt);
  if (tick === undefined) return;
  // A replacement task, or a new schedule with an `initialDelay`, keeps its own first tick.
  const isNewSchedule = (task.superseded !== null || task.owed.length > 0) && after.tickAt !== null;
  const hasDelay = 'initialDelay' in task.schedule && task.schedule.initialDelay !== undefined;
  if (isNewSchedule && (hasDelay || task.superseded?.repeatable === false)) return;
  after.tickAt = tick === null ? null : Math.max(tick, after.tickAt ?? 0);
}

/**
 * Under `overlap: 'skip'`, skips the ticks that fell due during the run. Ticks from before the run stay
 * overdue, and `misfire` decides on them. So do the ticks during a requested, lost or repeated run.
 */
function skipTicksInsideRun({ task, plan, policy, result, after, records }: CompletionDraft): void {
  if (!plan.run || plan.run.requested || (policy.overlap ?? 'skip') !== 'skip') return;
  // A lost run "ends" when the reaper finds it, which may be after a long downtime.
  if (!result || result.status === 'lost' || result.again !== undefined) return;
  const first = firstOpenTick(after);
  const dueAt = first === null ? Infinity : dueTimeOfTick(task.name, first, policy);
  if (first === null || dueAt <= task.claimedAt || dueAt >= result.at) return;
  if (isExcused(task, first)) return;
  const until = Math.max(first, result.at - 1 - (policy.jitter ?? 0));
  // The ticks of a pause stay open, so that the resume records them all at once.
  const isTicking = cadenceOf(task) && !task.override?.paused && !task.stopped;
  const inside = isTicking ? ticksUpTo(after, until) : rangesUpTo(after.owed, until);
  for (const span of spansOf(inside)) records.push(recordOfTicks(task, 'skipped', span, result.at));
  after.owed = rangesAfter(after.owed, until);
  if (isTicking) Object.assign(after, passTicks(after, until));
}

/** Whether the next tick comes before a retry, which ends the retries. */
function isOvertakenByTick({ recovery, at }: NextAttempt, task: Task): boolean {
  return !recovery && !task.override?.paused && (firstOpenTick(task) ?? Infinity) <= at;
}

/**
 * A change during the claim took the ticks that it expected the claim to cover off the row. The claim
 * may have covered fewer, if it was put back or used another policy. The rest are owed again, or skipped.
 */
function restoreUncoveredTicks({ task, plan, result, after, records }: CompletionDraft): void {
  const { ticks = [], isOwed, repeatable } = task.superseded ?? {};
  // A run without a result becomes a child, which covers its tick, unless the task was replaced.
  const covered = lastCoveredTick(result || repeatable ? plan.run : null, plan.missed) ?? -Infinity;
  const uncovered = rangesAfter(ticks, covered);
  after.owed = [...(isOwed ? uncovered : []), ...rangesAfter(after.owed, covered)];
  const reason = 'the task was turned off or replaced';
  for (const span of spansOf(isOwed ? [] : uncovered)) {
    records.push(recordOfSkipped(task, { ...span, reason }, task.claimedAt, task.claimedBy));
  }
}
