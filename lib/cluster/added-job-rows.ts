import type { Edit } from '../runtime/editor.js';
import type { Runtime } from '../runtime/runtime.js';
import { deleteScheduleRows, readScheduleRows } from '../store/queries/schedules.js';
import { lockChildren, readTasks } from '../store/queries/tasks.js';
import {
  type AddedJobState,
  createAddedJob,
  holdJob,
  type LiveNodes,
  releaseJob,
  takenBy,
} from '../task/edit/added-job.js';
import { cancelTask } from '../task/edit/change.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { rankOf } from '../task/nodes/who-runs.js';
import type { Task } from '../task/task.js';
import { insertJobs } from './insert-jobs.js';
import type { Membership } from './membership.js';

/** Some added jobs by name, in the order of their names. Undefined stands for a job that the app has deleted. */
type JobStates = ReadonlyMap<string, AddedJobState | undefined>;

/** What became of a job: its row, if it has one now, or the kind of thing that has its name. */
export type StoredJob = { readonly row?: Task; readonly takenBy?: 'job' | 'task' };

/** What storing added jobs needs from the node. */
export interface AddedJobRowParts extends Pick<
  Runtime,
  'store' | 'editor' | 'publisher' | 'notifier' | 'reporter'
> {
  readonly membership: Membership;
}

/**
 * Stores a batch of added jobs. The result leaves out those whose rows other transactions had locked.
 * `mayComeBack` tells which of the deleted jobs the app may be about to add again.
 */
export async function storeAddedJobs(
  parts: AddedJobRowParts,
  self: ClusterNode,
  states: JobStates,
  mayComeBack: (name: string) => boolean,
): Promise<Map<string, StoredJob>> {
  const { store, editor, membership } = parts;
  const names = [...states.keys()];
  const { tasks: present } = await readTasks(store, names);
  const absent = names.filter((name) => !present.has(name));
  const created = await create(parts, self.id, absent, states);
  const rest = names.filter((name) => !created.has(name));
  if (rest.length === 0) return created;
  const decide = async (edit: Edit): Promise<Map<string, StoredJob>> => {
    const nodes = {
      self: self.id,
      rank: rankOf(self),
      others: await membership.others(edit.store),
    };
    return update(edit, states, nodes, mayComeBack);
  };
  return new Map([...created, ...(await editor.edit(store, rest, decide, 'skip'))]);
}

/** Inserts the rows of new jobs. The result leaves out the names that another node inserted first. */
async function create(
  parts: AddedJobRowParts,
  self: string,
  names: readonly string[],
  states: JobStates,
): Promise<Map<string, StoredJob>> {
  const rows = await readScheduleRows(parts.store, names);
  const results = new Map<string, StoredJob>();
  const tasks: Task[] = [];
  for (const name of names) {
    const state = states.get(name);
    const task = state && createAddedJob(state, self, rows.get(name));
    if (task) tasks.push(task);
    else results.set(name, {});
  }
  for (const row of await insertJobs(parts, tasks, rows)) results.set(row.name, { row });
  return results;
}

async function update(
  edit: Edit,
  states: JobStates,
  nodes: LiveNodes,
  mayComeBack: (name: string) => boolean,
): Promise<Map<string, StoredJob>> {
  const results = new Map<string, StoredJob>();
  const removed: string[] = [];
  for (const task of edit.tasks.values()) {
    const state = states.get(task.name);
    const taken = state && takenBy(task, nodes);
    if (taken) {
      results.set(task.name, { takenBy: taken });
      continue;
    }
    const context = edit.contextOf(task);
    const after = state
      ? holdJob(task, state, nodes, context)
      : releaseJob(task, nodes, context, mayComeBack(task.name));
    edit.write(task, after);
    results.set(task.name, { row: after ?? undefined });
    if (after === task || (after !== null && after.ended !== 'cancelled')) continue;
    removed.push(task.name);
    if (context.policy.overlap === 'allow') await cancelChildren(edit, task.name);
  }
  await deleteScheduleRows(edit.store, removed);
  return results;
}

async function cancelChildren(edit: Edit, parent: string): Promise<void> {
  for (const child of await lockChildren(edit.store, parent)) {
    edit.write(child, cancelTask(child, edit.contextOf(child)));
  }
}
