import { applyOverride, type ChangeContext } from './change.js';
import type { Declaration, Nodes } from './declaration.js';
import { declare } from './declare.js';
import { scheduleDependant, type TaskLookup } from './dependencies.js';
import { isSameOverride, overrideOf, type ScheduleRow } from './override.js';
import type { Task } from '../task.js';

/** All that a task's row has to follow. */
export interface DesiredState {
  /** This node's jobs. */
  readonly jobs: ReadonlyMap<string, Declaration>;
  readonly nodes: Nodes;
  /** The schedule table. */
  readonly rows: ReadonlyMap<string, ScheduleRow>;
  readonly find: TaskLookup;
}

/** Brings a row in line with the code, the table and its dependencies. Gives the same object if it is. */
export function reconcile(task: Task, around: DesiredState, context: ChangeContext): Task {
  if (task.ended === 'cancelled' || task.parent !== null) return task;
  const job = around.jobs.get(task.name);
  const declared = job ? declare(task, job, around.nodes, context) : task;
  return scheduleDependant(followRow(declared, around.rows.get(task.name), context), around.find);
}

/** Brings a task in line with its row in the schedule table, or with having none. */
export function followRow(task: Task, row: ScheduleRow | undefined, context: ChangeContext): Task {
  const override = overrideOf(row, task);
  return isSameOverride(override, task.override) ? task : applyOverride(task, override, context);
}
