import { closeTicks, dropOwed } from './owed.js';
import { NEVER_MISFIRES, planClaim } from './plan.js';
import type { Policy } from './policy.js';
import { type Schedule, scheduleKey } from './schedule.js';
import { isClaimed, NO_TICKS, type Override, type Task, type TaskDefinition } from './task.js';
import { rangesAfter } from './ticks.js';
import {
  cadenceOf,
  changed,
  dueTimeOf,
  effectiveSchedule,
  firstTick,
  tickAfter,
} from './timing.js';

/** The moment of a change, and the task's whole policy as far as this node knows it. */
export interface ChangeContext {
  readonly now: number;
  readonly policy: Policy;
}

/** Why history has a tick as skipped that `'-'` dropped. */
export const TURNED_OFF = 'the task was turned off';

/** The row of a task that is first declared or scheduled at `now`. */
export function createTask(
  definition: TaskDefinition,
  now: number,
  override: Override | null = null,
): Task {
  const { name, kind, handler, payload, holders, policy, schedule, homeZone } = definition;
  const task = {
    name,
    kind,
    handler,
    payload,
    holders,
    policy,
    schedule,
    homeZone,
    revision: '',
    createdAt: now,
    parent: null,
    override,
    notes: null,
    owed: NO_TICKS,
    tickAt: firstTick(effectiveSchedule({ schedule, override, homeZone }), now),
    stopped: false,
    repeat: null,
    requestedAt: null,
    dueAt: null as number | null,
    ended: null,
    expiresAt: null,
    claim: null,
    claimedBy: null,
    claimedAt: null,
    leaseUntil: null,
    superseded: null,
    abortRequested: false,
    fence: 0,
    failures: 0,
    lastOutcome: null,
    lastStartedAt: null,
    lastFinishedAt: null,
    lastFence: null,
    lastError: null,
    lastSuccessAt: null,
    reportedOverdue: null,
  };
  task.dueAt = dueTimeOf(task, policy);
  return task;
}

/**
 * A new task under the name of an old one. A run in progress keeps the row, so none starts beside it,
 * and the last outcome stays, as a dependant may not have seen it yet.
 */
export function replaceTask(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const { revision, claim, claimedBy, claimedAt, leaseUntil, abortRequested, fence } = task;
  const { lastOutcome, lastStartedAt, lastFinishedAt, lastFence, lastError, lastSuccessAt } = task;
  const override = task.ended === 'cancelled' ? null : task.override;
  const { owed, skipped, superseded } = releaseClaim(task, context);
  const start = presentOf(task, context) + (owed.length > 0 ? 1 : 0);
  const next = changed(createTask(definition, start, override), {
    revision,
    claim,
    claimedBy,
    claimedAt,
    leaseUntil,
    abortRequested,
    fence,
    lastOutcome,
    lastStartedAt,
    lastFinishedAt,
    lastFence,
    lastError,
    lastSuccessAt,
    owed,
    skipped,
    superseded,
  });
  if (effectiveSchedule(next).type === 'off') return changed(dropOwed(next, TURNED_OFF), {});
  // Other work that was asked for once must not run a second time, for a tick of the old task.
  const isOtherOneOff =
    next.schedule.type === 'once' &&
    (next.kind !== task.kind || next.handler !== task.handler || next.payload !== task.payload);
  return isOtherOneOff ? changed(dropOwed(next, 'a one-off replaced the task'), {}) : next;
}

/** Gives the code's side another schedule. `startsAnew`: its `initialDelay` counts from now. */
export function reschedule(
  task: Task,
  schedule: Schedule,
  context: ChangeContext,
  startsAnew = false,
): Task {
  if (schedule.type === 'once' || task.schedule.type === 'once') {
    const isSame = scheduleKey(schedule) === scheduleKey(task.schedule);
    return isSame ? task : replaceTask(task, { ...task, schedule }, context);
  }
  return retime(task, { schedule }, context, startsAnew);
}

/** Gives a cron that names no zone another process's. */
export function rehome(task: Task, homeZone: string, context: ChangeContext): Task {
  return retime(task, { homeZone }, context, false);
}

/** Takes over what the schedule table says. */
export function applyOverride(task: Task, override: Override | null, context: ChangeContext): Task {
  const togglesPause = !task.override?.paused !== !override?.paused;
  const closed = togglesPause ? closeTicks(task, presentOf(task, context)) : task;
  return retime(closed, { override }, context, false);
}

/** Takes note that no node has a recurring task started. The ticks that are due by now stay owed. */
export function stopTicks(task: Task, context: ChangeContext): Task {
  if (task.stopped || task.schedule.type === 'once') return task;
  return changed(closeTicks(task, presentOf(task, context)), { stopped: true });
}

/** Moves a task past the ticks of the time in which no node had it started. */
export function startTicks(task: Task, context: ChangeContext): Task {
  if (!task.stopped) return task;
  return changed(closeTicks(task, presentOf(task, context)), { stopped: false });
}

/** Removes the task, or marks it so that the settle of its run does. */
export function cancelTask(task: Task, context: ChangeContext): Task | null {
  if (!isClaimed(task)) return null;
  return changed(task, {
    ended: 'cancelled',
    override: null,
    owed: NO_TICKS,
    superseded: supersede(task, context),
  });
}

/** Asks for a run outside the schedule. It revives a one-off that has failed. */
export function requestRun(task: Task, now: number): Task {
  return changed(task, { requestedAt: task.requestedAt ?? now, ended: null, expiresAt: null });
}

function retime(
  task: Task,
  fields: Partial<Task>,
  context: ChangeContext,
  startsAnew: boolean,
): Task {
  const schedule = effectiveSchedule({ ...task, ...fields });
  if (scheduleKey(schedule) === scheduleKey(effectiveSchedule(task))) return changed(task, fields);
  if (schedule.type === 'off') {
    const dropped = dropOwed(releaseClaim(task, context), TURNED_OFF);
    return changed(dropped, { ...fields, tickAt: null, repeat: null });
  }
  const now = presentOf(task, context);
  // A run in progress finds its tick among those that are owed, and its settle removes it.
  const closed = closeTicks(task, now);
  const first = tickAfterChange(schedule, startsAnew ? now : task.createdAt, now, startsAnew);
  return changed(closed, {
    ...fields,
    // The ticks of the new schedule come after all that are owed.
    tickAt: first === now && closed.owed.length > 0 ? now + 1 : first,
    lastStartedAt: schedule.type === 'dependsOn' ? now : closed.lastStartedAt,
  });
}

function tickAfterChange(
  schedule: Schedule,
  start: number,
  now: number,
  startsAnew: boolean,
): number | null {
  const first = firstTick(schedule, start);
  const cadence = schedule.type === 'cron' ? cadenceOf(schedule) : undefined;
  if (first === null || cadence)
    return cadence && first !== null ? tickAfter(cadence, first, now) : null;
  if (!('period' in schedule) || (startsAnew && schedule.initialDelay !== undefined)) return first;
  return Math.max(first, now + schedule.period);
}

/**
 * Accounts for the ticks of a schedule that ends. A run in progress is superseded and takes its ticks
 * along, so what stays owed is what no claim holds.
 */
function releaseClaim(task: Task, context: ChangeContext): Task {
  if (task.ended === 'cancelled') return dropOwed(task, 'the task was cancelled');
  const superseded = supersede(task, context);
  const closed = closeTicks(task, presentOf(task, context));
  const holdsTicks = task.superseded === null && superseded?.missed !== undefined;
  if (!holdsTicks) return { ...closed, superseded };
  const owed = rangesAfter(closed.owed, superseded.scheduledAt);
  return { ...closed, owed, superseded: { ...superseded, isOwed: true } };
}

function supersede(task: Task, { policy }: ChangeContext): Task['superseded'] {
  if (!isClaimed(task)) return null;
  if (task.superseded) return { ...task.superseded, repeatable: false };
  const { run, missed } = planClaim(task, policy, NEVER_MISFIRES);
  if (run === null) {
    const scheduledAt = task.tickAt ?? task.claimedAt;
    return { cause: 'tick', scheduledAt, attempt: 1, losses: 0, repeatable: false };
  }
  const isRecurring = task.schedule.type !== 'once' || task.owed.length > 0;
  return { ...run, repeatable: false, ...(isRecurring && run.cause === 'tick' && { missed }) };
}

/** The clock was read before the row's lock was granted, and a tick may have been claimed between. */
function presentOf(task: Task, { now }: ChangeContext): number {
  return Math.max(now, task.claimedAt ?? 0, task.lastStartedAt ?? 0);
}
