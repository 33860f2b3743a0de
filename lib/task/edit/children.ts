// Under `overlap: 'allow'`, each tick of a task is a one-off row of its own: a child.
import { cancelTask, type ChangeContext, createTask, TURNED_OFF } from './change.js';
import type { Policy } from '../policy.js';
import {
  type ClaimedTask,
  hasBegun,
  postponedTick,
  type Run,
  type SkippedTicks,
  type Task,
  type TaskDefinition,
} from '../task.js';
import { spanOfTick } from '../ticks.js';
import { withChanges, effectiveSchedule } from '../timing.js';

/** The name of the row that runs one tick of an `overlap: 'allow'` task. */
export function childName(parent: string, run: Pick<Run, 'cause' | 'scheduledAt'>): string {
  const tick = new Date(run.scheduledAt).toISOString();
  return `${parent}@${tick}${run.cause === 'request' ? '+now' : ''}`;
}

/** One tick of an `overlap: 'allow'` task as a one-off. The jitter has passed already. */
export function createChild(parent: ClaimedTask, run: Run, policy: Policy): Task {
  const definition: TaskDefinition = {
    ...parent,
    name: childName(parent.name, run),
    policy: { ...policy, pool: parent.policy.pool, recover: policy.recover ?? false, jitter: 0 },
    schedule: { type: 'once', at: run.scheduledAt },
  };
  const requestedAt = run.cause === 'request' ? run.scheduledAt : null;
  const child = { ...createTask(definition, parent.claimedAt), parent: parent.name, requestedAt };
  return followPause(child, parent);
}

/** Whether a change to a task means anything to its children. A cancel deals with them itself. */
export function reachesChildren(before: Task, after: Task): boolean {
  // Only a claim makes a child.
  if (after.ended === 'cancelled' || before.fence === 0) return false;
  return !before.override?.paused !== !after.override?.paused || endsTicks(before, after);
}

/** What becomes of a child when its parent changes: the same as of a retry on the parent's own row. */
export function followParent(
  child: Task,
  before: Task,
  after: Task,
  context: ChangeContext,
): Task | null {
  // A tick that has not started is owed unless its task is turned off, and a request even then.
  const stays = !hasBegun(child) && (child.requestedAt !== null || after.schedule.type === 'once');
  if (endsTicks(before, after) && !stays) return cancelTask(child, context);
  return child.ended === 'cancelled' ? child : followPause(child, after);
}

/** The tick of a child that `followParent` removes before its first attempt, for history. */
export function skippedWith(child: Task): SkippedTicks[] {
  if ((hasBegun(child) && postponedTick(child).length === 0) || child.tickAt === null) return [];
  return [{ ...spanOfTick(child.tickAt), reason: TURNED_OFF }];
}

function endsTicks(before: Task, after: Task): boolean {
  const hasTicks = (task: Task): boolean => !['off', 'once'].includes(effectiveSchedule(task).type);
  return hasTicks(before) && !hasTicks(after);
}

/** A child waits while its parent is paused, as a paused one-off does. */
function followPause(child: Task, parent: Task): Task {
  const paused = { cron: null, timeZone: null, paused: true, error: null };
  return withChanges(child, { override: parent.override?.paused ? paused : null });
}
