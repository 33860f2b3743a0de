// `'-'` and `stop()` turn a job off on one node. When no live node has it on, that may be a release
// which turns it off for good, or a web role whose worker is restarting. The row's notes tell which.
import { expiryOfOrphan, type Task, withNotes } from './task.js';
import { declaredSince, type Declarer, isRunner, LONGEST_DEPLOY_MS, rankOf } from './who-runs.js';

/** While a node runs the job, takes note of whether others have it off, and for how long they have. */
export function noteOffNodes(task: Task, declarers: readonly Declarer[], now: number): Task {
  const runners = declarers.filter(isRunner);
  if (runners.length === 0) return task;
  const offNodes = declarers.filter((it) => !isRunner(it) && rankOf(it.node) > 0);
  const hasLasted = (some: readonly Declarer[]): boolean =>
    declaredSince(some) <= now - LONGEST_DEPLOY_MS;
  let note = task.notes?.offNodes;
  if (runners.some(({ node }) => node.callsRunDue && (!node.runsTasks || node.isGuest))) {
    // A process that calls `runDue` is absent most of the time, and may never meet the other nodes.
    note = 'lasting';
  } else if (offNodes.length > 0) {
    note = hasLasted(runners) && hasLasted(offNodes) ? 'lasting' : (note ?? 'brief');
  } else if (hasLasted(runners)) {
    note = undefined;
  }
  return withNotes(task, { offNodes: note, unservedSince: undefined });
}

/** Whether a job that no live node has on is to wait for a node that had it on, and may come back. */
export function waitsForRunner(task: Task, now: number): boolean {
  const { offNodes, unservedSince = now } = task.notes ?? {};
  if (offNodes === undefined || task.stopped || task.schedule.type === 'off') return false;
  const isDeploy = offNodes === 'brief';
  return now < (isDeploy ? unservedSince + LONGEST_DEPLOY_MS : expiryOfOrphan(task, unservedSince));
}
