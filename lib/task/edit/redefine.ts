import { nodeOfHolder } from '../holders.js';
import { isSameSchedule } from '../schedule/schedule.js';
import {
  hasBegun,
  isOneOff,
  NEVER_EXPIRES,
  type Task,
  type TaskDefinition,
  withNotes,
} from '../task.js';
import { withChanges, withEndState } from '../timing.js';
import { type ChangeContext, replaceTask, reschedule } from './change.js';

/** Applies a new registration to the task that has its name. Returns the same object if nothing changes. */
export function redefine(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const { schedule, kind, handler, payload, policy } = definition;
  const keepsSchedule = isSameSchedule(schedule, task.schedule);
  const involvesOneOff = isOneOff(definition) || isOneOff(task);
  if (task.ended === 'cancelled' || (involvesOneOff && !keepsSchedule)) {
    const homeZone = task.homeZone ?? definition.homeZone;
    return replaceTask(task, { ...definition, homeZone }, context);
  }
  if (task.ended === 'done' && isOneOff(task)) return task;

  // Nodes that register the same schedule share a function's runs.
  const shares = keepsSchedule && kind === 'function' && task.kind === 'function';
  const holders = shares ? joinHolders(task.holders, definition.holders) : definition.holders;
  if (involvesOneOff && hasBegun(task)) return shares ? { ...task, holders } : task;
  const isOrphan = task.expiresAt !== null && task.ended !== 'done';
  if (!shares && !isOrphan && isSameDefinition(task, definition))
    return withEndState(task, context.now);
  const retimed = reschedule(task, schedule, context, true);
  const fields = { kind, handler, payload, holders, policy, expiresAt: null };
  return withEndState(withChanges(retimed, fields), context.now);
}

/** Keeps a one-off's row after its run, until it is cancelled. Returns the same object if nothing changes. */
export function remember(task: Task): Task {
  if (!isOneOff(task)) return task;
  if (task.ended !== 'done') return withNotes(task, { remembered: true });
  return task.expiresAt === NEVER_EXPIRES ? task : { ...task, expiresAt: NEVER_EXPIRES };
}

/** Whether two definitions have the same schedule, work and policy. Holders are not compared. */
export function isSameDefinition(a: TaskDefinition, b: TaskDefinition): boolean {
  if (a.kind !== b.kind || a.handler !== b.handler || a.payload !== b.payload) return false;
  const isSamePolicy = JSON.stringify(a.policy) === JSON.stringify(b.policy);
  return isSamePolicy && isSameSchedule(a.schedule, b.schedule);
}

function joinHolders(present: readonly string[], added: readonly string[]): string[] {
  const nodes = added.map(nodeOfHolder);
  return [...present.filter((holder) => !nodes.includes(nodeOfHolder(holder))), ...added];
}
