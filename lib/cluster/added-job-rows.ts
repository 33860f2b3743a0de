import type { EngineContext } from '../runtime/context.js';
import { type Edit, editTasks } from '../runtime/editor.js';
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
import type { Task } from '../task/task.js';
import { insertJobs } from './insert-jobs.js';
import type { Membership } from './membership.js';

/** Some added jobs by name, in the order of their names. Undefined is one that the app has deleted. */
export type JobStates = ReadonlyMap<string, AddedJobState | undefined>;

/** What became of a job: its row, if it has one now, or what has its name. */
export type Stored = { readonly row?: Task; readonly takenBy?: 'job' | 'task' };

/**
 * Stores a batch of added jobs. The result leaves out those whose rows others had locked.
 * `mayComeBack` tells which of the deleted ones the app may be about to add again.
 */
export async function storeAddedJobs(
  context: EngineContext,
  membership: Membership,
  states: JobStates,
  rank: number,
  mayComeBack: (name: string) => boolean,
): Promise<Map<string, Stored>> {
  const { store, id } = context;
  const names = [...states.keys()];
  const { tasks: present } = await readTasks(store, names);
  const absent = names.filter((name) => !present.has(name));
  const created = await create(context, absent, states);
  const rest = names.filter((name) => !created.has(name));
  if (rest.length === 0) return created;
  const edited = await editTasks(
    context,
    store,
    rest,
    async (edit) =>
      update(
        edit,
        states,
        { self: id, rank, others: await membership.others(edit.store) },
        mayComeBack,
      ),
    'skip',
  );
  return new Map([...created, ...edited]);
}

/** Leaves out the names that another node was quicker to insert. */
async function create(
  context: EngineContext,
  names: readonly string[],
  states: JobStates,
): Promise<Map<string, Stored>> {
  const { store, id } = context;
  const rows = await readScheduleRows(store, names);
  const results = new Map<string, Stored>();
  const tasks: Task[] = [];
  for (const name of names) {
    const state = states.get(name);
    const task = state && createAddedJob(state, id, rows.get(name));
    if (task) tasks.push(task);
    else results.set(name, {});
  }
  for (const row of await insertJobs(context, tasks, rows)) results.set(row.name, { row });
  return results;
}

async function update(
  edit: Edit,
  states: JobStates,
  nodes: LiveNodes,
  mayComeBack: (name: string) => boolean,
): Promise<Map<string, Stored>> {
  const results = new Map<string, Stored>();
  const removed: string[] = [];
  for (const task of edit.tasks.values()) {
    const state = states.get(task.name);
    const taken = state && takenBy(task, nodes);
    if (taken) {
      results.set(task.name, { takenBy: taken });
      continue;
    }
    const about = edit.about(task);
    const after = state
      ? holdJob(task, state, nodes, about)
      : releaseJob(task, nodes, about, mayComeBack(task.name));
    edit.put(task, after);
    results.set(task.name, { row: after ?? undefined });
    if (after === task || (after !== null && after.ended !== 'cancelled')) continue;
    removed.push(task.name);
    if (about.policy.overlap === 'allow') await cancelChildren(edit, task.name);
  }
  await deleteScheduleRows(edit.store, removed);
  return results;
}

async function cancelChildren(edit: Edit, parent: string): Promise<void> {
  for (const child of await lockChildren(edit.store, parent)) {
    edit.put(child, cancelTask(child, edit.about(child)));
  }
}
