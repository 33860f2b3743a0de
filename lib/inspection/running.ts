// Which run a claimed row stands for.
import { readNodes } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { orElse } from '../support/errors.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { wholePolicyOf } from '../task/nodes/whole-policy.js';
import type { Policy } from '../task/policy.js';
import { plannedRun, runsAsChild } from '../task/run/plan.js';
import { runInfoOf } from '../task/run/run-info.js';
import { recordOfRun } from '../task/run-record.js';
import type { RunInfo } from '../task/run-views.js';
import type { ClaimedTask } from '../task/task.js';

/** An older claim creates no child: its node has another `overlap`, as in a deploy, or has died with it. */
const CREATES_CHILD_WITHIN = 2000;

/** Returns the run of a claimed row, or null if the claim runs nothing. */
export function runInProgress(task: ClaimedTask): RunInfo | null {
  const run = plannedRun(task);
  if (run === null) return null;
  const record = recordOfRun(task, run, { status: 'succeeded', at: task.claimedAt, error: null });
  return { ...runInfoOf(record), status: 'running', finishedAt: null, durationMs: null };
}

/** Whether a claim only creates the child that runs its tick, under `overlap: 'allow'`, and so is no run. */
export function createsChild(
  task: ClaimedTask,
  { now, nodes }: { now: number; nodes: readonly ClusterNode[] },
): boolean {
  const policy = wholePolicyOf(task, nodes) ?? task.policy;
  return now - task.claimedAt < CREATES_CHILD_WITHIN && wouldCreateChild(task, policy);
}

/** Returns those of the claims that only create a child. Sends no statement if their rows rule that out. */
export async function findChildCreators(
  store: Store,
  claimed: readonly ClaimedTask[],
): Promise<Set<ClaimedTask>> {
  // The row of a stored or function task lacks its handler's policy and the defaults.
  const suspects = claimed.filter((task) =>
    wouldCreateChild(
      task,
      task.kind === 'declared' ? task.policy : { overlap: 'allow', ...task.policy },
    ),
  );
  if (suspects.length === 0) return new Set();
  const cluster = { now: await readNow(store), nodes: (await readNodes(store)).live };
  return new Set(suspects.filter((task) => createsChild(task, cluster)));
}

/** Returns the runs of some claimed rows. */
export async function runsOf(store: Store, claimed: readonly ClaimedTask[]): Promise<RunInfo[]> {
  const creators = await findChildCreators(store, claimed);
  return claimed.flatMap((task) => (creators.has(task) ? [] : (runInProgress(task) ?? [])));
}

function wouldCreateChild(task: ClaimedTask, policy: Policy): boolean {
  const run = plannedRun(task);
  return run !== null && orElse(() => runsAsChild(task, run, policy), false);
}
