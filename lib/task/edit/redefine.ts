import { type ChangeContext, replaceTask, reschedule } from './change.js';
import { nodeOfHolder } from '../holders.js';
import { scheduleKey } from '../schedule/schedule.js';
import { hasBegun, NEVER_EXPIRES, type Task, type TaskDefinition, withNotes } from '../task.js';
import { withChanges } from '../timing.js';

/** What registering a name again does to the task that has it. Gives the same object if nothing. */
export function redefine(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const { schedule, kind, handler, payload, policy } = definition;
  const isSameSchedule = scheduleKey(schedule) === scheduleKey(task.schedule);
  const isOneOff = schedule.type === 'once' || task.schedule.type === 'once';
  if (task.ended === 'cancelled' || (isOneOff && !isSameSchedule)) {
    return replaceTask(
      task,
      { ...definition, homeZone: task.homeZone ?? definition.homeZone },
      context,
    );
  }
  if (task.ended === 'done') return task;

  // Nodes that register the same schedule share a function's runs.
  const shares = isSameSchedule && kind === 'function' && task.kind === 'function';
  const holders = shares ? joinHolders(task.holders, definition.holders) : definition.holders;
  if (isOneOff && hasBegun(task)) return shares ? { ...task, holders } : task;
  if (isSameSchedule && !shares && task.expiresAt === null && hasSameWork(task, definition)) {
    return task;
  }
  const retimed = reschedule(task, schedule, context, true);
  return withChanges(retimed, { kind, handler, payload, holders, policy, expiresAt: null });
}

/** Has a one-off remembered after its run until it is cancelled. Gives the same object if it is. */
export function remember(task: Task): Task {
  if (task.schedule.type !== 'once') return task;
  if (task.ended !== 'done') return withNotes(task, { remembered: true });
  return task.expiresAt === NEVER_EXPIRES ? task : { ...task, expiresAt: NEVER_EXPIRES };
}

/** Whether a definition asks for nothing new, apart from who holds a function. */
export function isSameDefinition(a: TaskDefinition, b: TaskDefinition): boolean {
  return scheduleKey(a.schedule) === scheduleKey(b.schedule) && hasSameWork(a, b);
}

function hasSameWork(a: TaskDefinition, b: TaskDefinition): boolean {
  return (
    a.kind === b.kind &&
    a.handler === b.handler &&
    a.payload === b.payload &&
    JSON.stringify(a.policy) === JSON.stringify(b.policy)
  );
}

function joinHolders(present: readonly string[], added: readonly string[]): string[] {
  const nodes = added.map(nodeOfHolder);
  return [...present.filter((holder) => !nodes.includes(nodeOfHolder(holder))), ...added];
}
