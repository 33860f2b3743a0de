import type { Task } from '../task.js';
import { applyOverride, type ChangeContext } from './change.js';
import type { Declaration, Nodes } from './declaration.js';
import { declare } from './declare.js';
import { scheduleDependant, type TaskLookup } from './dependencies.js';
import { isSameOverride, overrideOf, type ScheduleRow } from './override.js';

/** Everything that a task's row is reconciled with. */
export interface DesiredState {
  /** This node's jobs. */
  readonly jobs: ReadonlyMap<string, Declaration>;
  readonly nodes: Nodes;
  /** The schedule table. */
  readonly rows: ReadonlyMap<string, ScheduleRow>;
  readonly find: TaskLookup;
}

/** Applies the code, the schedule table and the dependencies. Returns the same object if nothing changes. */
export function reconcile(task: Task, desired: DesiredState, context: ChangeContext): Task {
  if (task.ended === 'cancelled' || task.parent !== null) return task;
  const job = desired.jobs.get(task.name);
  const declared = job ? declare(task, job, desired.nodes, context) : task;
  return scheduleDependant(followRow(declared, desired.rows.get(task.name), context), desired.find);
}

/** Applies the task's row in the schedule table, or the absence of such a row. */
export function followRow(task: Task, row: ScheduleRow | undefined, context: ChangeContext): Task {
  const override = overrideOf(row, task);
  return isSameOverride(override, task.override) ? task : applyOverride(task, override, context);
}
