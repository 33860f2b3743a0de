// The rules for nodes that declare one job differently: whose declaration is stored, and who may claim.
import { type Schedule, scheduleKey } from '../schedule/schedule.js';
import { LONGEST_DEPLOY_MS, type Task } from '../task.js';
import { type ClusterNode, declarationOf, type JobDeclaration, OFF_KEY } from './cluster-node.js';

/** A node that declares a job. */
export interface Declarer {
  readonly node: ClusterNode;
  readonly job: JobDeclaration;
}

/** Returns the priority of a node's declarations. A higher rank replaces what a lower rank has stored. */
export function rankOf({ runsTasks, isGuest, callsRunDue }: ClusterNode): number {
  if (runsTasks) return isGuest ? 2 : 3;
  return callsRunDue ? 1 : 0;
}

/** Returns the nodes that declare a job. */
export function declarersOf(nodes: readonly ClusterNode[], name: string): Declarer[] {
  return nodes.flatMap((node) => {
    const job = declarationOf(node, name);
    return job ? { node, job } : [];
  });
}

/** Whether a node would run the job under the schedule that it declares. */
export function isRunner({ node, job }: Declarer): boolean {
  return rankOf(node) > 0 && job.offered && job.schedule !== OFF_KEY;
}

/** Returns the earliest time at which one of the nodes made its current declaration. */
export function declaredSince(declarers: readonly Declarer[]): number {
  return Math.min(...declarers.map(({ node, job }) => job.since ?? node.startedAt));
}

/**
 * Whether a node may claim a job's row. `own` is the schedule in the node's code, which is undefined
 * until the job's trigger has returned one.
 */
export function mayClaim(own: Schedule | undefined, task: Task): boolean {
  if (task.parent !== null) return true;
  const isOffHere = own?.type === 'off' && task.schedule.type !== 'off';
  // A requested run needs no matching schedule. Nodes that have the job on run it, while any is live.
  if (task.requestedAt !== null) return !isOffHere || task.notes?.unservedSince !== undefined;
  if (isOffHere || task.stopped) return false;
  if (own === undefined || task.override?.cron) return true;
  const stored = scheduleKey(task.schedule);
  return stored === scheduleKey(own) || stored === task.notes?.setAtRunTime;
}

/** Returns the nodes that would run a job, if they have declared different schedules for longer than a deploy. */
export function lastingDisagreement(
  task: Task,
  nodes: readonly ClusterNode[],
  now: number,
): Declarer[] {
  // All nodes follow an operator, `setTime` or a trigger, whatever their code says.
  if (task.override?.cron || scheduleKey(task.schedule) === task.notes?.setAtRunTime) return [];
  const runners = declarersOf(nodes, task.name).filter(
    (it) => isRunner(it) && it.job.schedule !== '',
  );
  const lasting = runners.filter((runner) => declaredSince([runner]) <= now - LONGEST_DEPLOY_MS);
  return new Set(lasting.map(({ job }) => job.schedule)).size > 1 ? runners : [];
}
