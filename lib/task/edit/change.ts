import { closeTicks, dropOwed, recordSkipped } from './owed.js';
import type { Policy } from '../policy.js';
import { type Schedule, scheduleKey } from '../schedule/schedule.js';
import { endSchedule, supersede } from './supersede.js';
import {
  hasBegun,
  isClaimed,
  NEVER_EXPIRES,
  NO_TICKS,
  type Override,
  postponedTick,
  type Task,
  type TaskDefinition,
  type TickRange,
} from '../task.js';
import {
  cadenceOf,
  withChanges,
  dueTimeOf,
  effectiveSchedule,
  firstTick,
  tickAfter,
} from '../timing.js';

/** The moment of a change, and the task's whole policy as far as this node knows it. */
export interface ChangeContext {
  readonly now: number;
  readonly policy: Policy;
}

/** The same context for a change that counts from an earlier time. */
export function asOf(time: number, context: ChangeContext): ChangeContext {
  return { ...context, now: Math.min(time, context.now) };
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
    nextAttempt: null,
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
  const now = presentOf(task, context);
  const { owed: due, skipped, superseded } = endSchedule(task, now, context.policy, false);
  const isOneOff = definition.schedule.type === 'once';
  const owed = isOneOff ? due : [...due, ...ownTickIfDue(task, now)];
  const isRemembered = task.notes?.remembered || task.expiresAt === NEVER_EXPIRES;
  // The ticks of the new schedule come after all that are owed.
  const start = now + (owed.length > 0 ? 1 : 0);
  const next = withChanges(createTask(definition, start, override), {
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
    notes: isOneOff && isRemembered && task.ended !== 'cancelled' ? { remembered: true } : null,
    owed,
    skipped,
    superseded,
  });
  if (effectiveSchedule(next).type === 'off') return withChanges(dropOwed(next, TURNED_OFF), {});
  // Other work that was asked for once must not run a second time, for a tick of the old task.
  if (!isOneOff || isSameWork(task, definition)) return next;
  return withChanges(dropOwed(next, 'a one-off replaced the task'), {});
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
  return withChanges(closeTicks(task, presentOf(task, context)), { stopped: true });
}

/** Moves a task past the ticks of the time in which no node had it started. */
export function startTicks(task: Task, context: ChangeContext): Task {
  if (!task.stopped) return task;
  return withChanges(closeTicks(task, presentOf(task, context)), { stopped: false });
}

/** Removes the task, or marks it so that the settle of its run does. */
export function cancelTask(task: Task, context: ChangeContext): Task | null {
  if (!isClaimed(task)) return null;
  return withChanges(task, {
    ended: 'cancelled',
    override: null,
    owed: NO_TICKS,
    superseded: supersede(task, context.policy, false),
  });
}

/** Asks for a run outside the schedule. It revives a one-off that has failed. */
export function requestRun(task: Task, now: number): Task {
  const { requestedAt, nextAttempt } = task;
  return withChanges(task, {
    requestedAt: requestedAt ?? now,
    // A recovery goes first, so its wait would hold up the requested run.
    nextAttempt:
      nextAttempt?.recovery && nextAttempt.at > now ? { ...nextAttempt, at: now } : nextAttempt,
    ended: null,
    expiresAt: null,
  });
}

function retime(
  task: Task,
  fields: Partial<Task>,
  context: ChangeContext,
  startsAnew: boolean,
): Task {
  const schedule = effectiveSchedule({ ...task, ...fields });
  if (scheduleKey(schedule) === scheduleKey(effectiveSchedule(task)))
    return withChanges(task, fields);
  const now = presentOf(task, context);
  const closed = endSchedule(task, now, context.policy, schedule.type !== 'off');
  if (schedule.type === 'off') {
    const dropped = dropOwed(recordSkipped(closed, postponedTick(task), TURNED_OFF), TURNED_OFF);
    return withChanges(dropped, { ...fields, tickAt: null, nextAttempt: null });
  }
  const first = tickAfterChange(schedule, startsAnew ? now : task.createdAt, now, startsAnew);
  return withChanges(closed, {
    ...fields,
    // The ticks of the new schedule come after all that are owed.
    tickAt: first === now && (closed.owed.length > 0 || isClaimed(task)) ? now + 1 : first,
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

/** The time of a one-off that is due and has not begun. */
function ownTickIfDue(task: Task, now: number): TickRange[] {
  const { schedule } = task;
  const isDue = schedule.type === 'once' && schedule.at <= now && !hasBegun(task);
  // Ticks stay in their order, and it may have been moved to a time before those that it owes.
  return isDue && schedule.at > (task.owed.at(-1)?.until ?? -1)
    ? [{ first: schedule.at, until: schedule.at }]
    : [];
}

function isSameWork(a: TaskDefinition, b: TaskDefinition): boolean {
  if (a.kind === 'function') return a.holders === b.holders;
  return a.kind === b.kind && a.handler === b.handler && a.payload === b.payload;
}

/** The clock was read before the row's lock was granted, and a tick may have been claimed between. */
function presentOf(task: Task, { now }: ChangeContext): number {
  return Math.max(now, task.claimedAt ?? 0, task.lastStartedAt ?? 0);
}
