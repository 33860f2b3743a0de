// `'-'` and `stop()` turn a job off on one node. When no live node has it on, that may be a release
// which turns it off for good, or a web role whose worker is restarting. The row's notes tell which.
import { declaredSince, type Declarer, isRunner, rankOf } from '../nodes/who-runs.js';
import { expiryOfOrphan, LONGEST_DEPLOY_MS, type Task, withNotes } from '../task.js';
import type { Declaration } from './declaration.js';

/** While a node runs the job, records that other nodes have it off. The note survives their restarts. */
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
  }
  return withNotes(task, { offNodes: note, unservedSince: undefined });
}

/** Whether a job is off on every live node, and keeps its ticks for the role that has run it so far. */
export function awaitsWorker({ notes, stopped }: Task): boolean {
  return notes?.offNodes === 'lasting' && notes.unservedSince !== undefined && !stopped;
}

/** Whether a job that is off on every live node keeps ticking, because a node that ran it may return. */
export function waitsForRunner(task: Task, job: Declaration, now: number): boolean {
  if (task.stopped || task.schedule.type === 'off') return false;
  const { offNodes, unservedSince = now } = task.notes ?? {};
  // A role may stop the job soon after each boot. Any other stop by the last runner is cluster-wide.
  const isRoleStop = offNodes === 'lasting' && (job.ranSince ?? now) > now - LONGEST_DEPLOY_MS;
  if (job.ranSince !== undefined && !isRoleStop) return false;
  if (offNodes === 'lasting') return now < expiryOfOrphan(task, unservedSince);
  // A stop drops ticks without a record, so a stopped job waits even if no runner has been seen.
  return (offNodes === 'brief' || !job.offered) && now < unservedSince + LONGEST_DEPLOY_MS;
}
