// What one node's `addCronJob`, `start`, `stop`, `setTime` and `deleteCronJob` do to the job's row.
import { holderOfAdded, isAdded, isStarted, nodeOfHolder } from '../holders.js';
import { type ClusterNode, declarationOf } from '../nodes/cluster-node.js';
import { rankOf } from '../nodes/who-runs.js';
import type { Policy } from '../policy.js';
import { isSameSchedule, type Schedule } from '../schedule/schedule.js';
import {
  hasBegun,
  isOneOff,
  KEPT_FOR_MS,
  LONGEST_DEPLOY_MS,
  NO_DEFINITION,
  type Task,
  type TaskDefinition,
  unlessGone,
  withNotes,
} from '../task.js';
import { singleTick } from '../ticks.js';
import { withChanges } from '../timing.js';
import {
  asOf,
  cancelTask,
  type ChangeContext,
  createTask,
  rehome,
  startTicks,
  stopTicks,
} from './change.js';
import { overrideOf, type ScheduleRow } from './override.js';
import { recordSkipped } from './owed.js';
import { redefine } from './redefine.js';

/** The current state of a job that this node has added to its `SchedulerRegistry`. */
export interface AddedJobState {
  readonly name: string;
  readonly schedule: Schedule;
  readonly policy: Policy;
  /** The process's zone, for a cron that names none. */
  readonly homeZone: string;
  readonly started: boolean;
  /** Whether the schedule has yet to replace the stored one. `at-boot` yields to nodes of a higher rank. */
  readonly replaces: 'always' | 'at-boot' | false;
  /** When the app set the schedule, as bounds on the database's clock. */
  readonly scheduleSetAt: { readonly earliest: number; readonly latest: number };
  /** Set if the app has started the job and that is not stored yet: since when it had been stopped. */
  readonly stoppedSince?: number;
  /** When the app made its last call. The change counts from then, however late it is stored. */
  readonly changedAt: number;
}

/** This node's id, and the other live nodes. */
export interface LiveNodes {
  readonly self: string;
  /** The `rankOf` this node. */
  readonly rank: number;
  readonly others: readonly ClusterNode[];
}

/** Returns the job's first row, or null for a `Date` that has passed, because it may have run already. */
export function createAddedJob(job: AddedJobState, self: string, row?: ScheduleRow): Task | null {
  const { schedule, changedAt: now, policy } = job;
  const isJustStarted = job.started && job.replaces !== false;
  if (schedule.type === 'once' && schedule.at < now && !isJustStarted) return null;
  const definition = definitionOf(job, [holderOfAdded(self, job.started)]);
  const created = createTask(definition, now, overrideOf(row, { schedule, override: null }));
  const task = withNotes(created, { scheduleSetAt: job.scheduleSetAt.earliest });
  return job.started ? task : stopTicks(task, { now, policy });
}

/** Returns what else uses the job's name: a job in a live node's code, or a task of `DynamicTaskService`. */
export function takenBy(task: Task, nodes: LiveNodes): 'job' | 'task' | undefined {
  if (task.kind === 'declared') {
    return nodes.others.some((node) => declarationOf(node, task.name)) ? 'job' : undefined;
  }
  if (unlessGone(task) === undefined) return undefined;
  if (task.kind === 'stored' || task.parent !== null) return 'task';
  const holders = liveHolders(task, nodes);
  return holders.every(isAdded) || includesSelf(holders, nodes) ? undefined : 'task';
}

/** Adds this node to the job's holders. Returns the same object if nothing changes. */
export function holdJob(
  task: Task,
  job: AddedJobState,
  nodes: LiveNodes,
  present: ChangeContext,
): Task {
  const context = asOf(job.changedAt, present);
  const own = holderOfAdded(nodes.self, job.started);
  const live = liveHolders(task, nodes);
  const holders = live.includes(own) ? live : [...live.filter((it) => !isOwn(it, nodes)), own];
  const holdsAlready = includesSelf(task.holders, nodes);
  const isReplaced = !acceptsHolders(task) || replacesSchedule(task, job, nodes);
  let next = task;
  if (job.stoppedSince !== undefined && !live.some(isStarted) && holdsAlready) {
    // The stop is not on the row if other nodes still had the job started then, and have left since.
    next = stopTicks(next, asOf(job.stoppedSince, present));
  }
  if (task.notes?.deletedBy === nodes.self && live.length === 0) {
    // This node's delete has turned out to be the last one, so the job has had no ticks since.
    next = { ...next, stopped: true };
  }
  if (isReplaced) {
    next = storeDefinition(next, definitionOf(job, holders), context);
    next = withNotes(next, { scheduleSetAt: job.scheduleSetAt.earliest });
  }
  if (holdsAlready) return withHolders(next, holders, context);
  return joinHolders(withNotes(next, { deletedBy: undefined }), task, holders, context);
}

/**
 * Removes this node from the job's holders. The last live holder cancels the task. With `mayComeBack`, a
 * task that owes a tick is only stopped, because an app reloads its jobs by deleting and adding them.
 */
export function releaseJob(
  task: Task,
  nodes: LiveNodes,
  context: ChangeContext,
  mayComeBack: boolean,
): Task | null {
  if (!acceptsHolders(task) || !includesSelf(task.holders, nodes)) return task;
  const holders = liveHolders(task, nodes).filter((holder) => !isOwn(holder, nodes));
  if (holders.length > 0)
    return withNotes(withHolders(task, holders, context), { deletedBy: nodes.self });
  if (isOneOff(task)) {
    // The row is all that keeps a node which is still booting from running the `Date` again.
    const keepsRow = hasBegun(task) && task.ended !== 'failed';
    return keepsRow ? { ...task, holders } : cancelTask(task, context);
  }
  const stopped = withHolders(task, [holderOfAdded(nodes.self, false)], context);
  const keepsOwed = mayComeBack && task.claim === null && stopped.owed.length > 0;
  return keepsOwed ? stopped : cancelTask(task, context);
}

/** Converts the job to a task's definition. */
export function definitionOf(job: AddedJobState, holders: readonly string[]): TaskDefinition {
  const { name, schedule, policy } = job;
  const homeZone = isOneOff(job) ? null : job.homeZone;
  return { ...NO_DEFINITION, name, kind: 'function', holders, policy, schedule, homeZone };
}

function acceptsHolders(task: Task): boolean {
  return task.kind === 'function' && task.ended !== 'cancelled';
}

function replacesSchedule(task: Task, job: AddedJobState, nodes: LiveNodes): boolean {
  // A slow boot stores its jobs long after adding them, and must not undo a newer schedule.
  if (!job.replaces || job.scheduleSetAt.latest < (task.notes?.scheduleSetAt ?? 0)) return false;
  // A job that is added during a boot may come from old code, or from a script.
  const outranks = (node: ClusterNode): boolean =>
    rankOf(node) > nodes.rank && task.holders.includes(holderOfAdded(node.id, true));
  return job.replaces === 'always' || !nodes.others.some(outranks);
}

function storeDefinition(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const keepsSchedule = isSameSchedule(definition.schedule, task.schedule);
  const isSamePolicy = JSON.stringify(definition.policy) === JSON.stringify(task.policy);
  if (acceptsHolders(task) && keepsSchedule && isSamePolicy) return task;
  const next = redefine(task, definition, context);
  // A new cron uses the zone of the process that sets it. An unchanged cron keeps its zone for now.
  const zone = keepsSchedule ? null : definition.homeZone;
  return zone === null || zone === next.homeZone ? next : rehome(next, zone, context);
}

/**
 * A node that adds the job without starting it may be a web role whose worker is restarting. If a node
 * that starts it joins soon afterwards, the time between counts as downtime, so its ticks are owed.
 */
function joinHolders(
  task: Task,
  before: Task,
  holders: readonly string[],
  context: ChangeContext,
): Task {
  if (!holders.some(isStarted)) {
    if (before.holders.some(isStarted) && hasPassed(task, context.now))
      return skipDate(task, holders, context.now);
    const unservedSince = before.holders.some(isStarted) ? context.now : task.notes?.unservedSince;
    return withNotes(withHolders(task, holders, context), { unservedSince });
  }
  const { unservedSince = -Infinity } = task.notes ?? {};
  const wasDowntime = context.now < unservedSince + LONGEST_DEPLOY_MS;
  return withHolders(task, holders, wasDowntime ? { ...context, now: unservedSince } : context);
}

function hasPassed(task: Task, now: number): boolean {
  return task.schedule.type === 'once' && task.schedule.at < now && !hasBegun(task);
}

/** A `CronJob` cannot be started once its `Date` has passed, so no node will run it. */
function skipDate(task: Task, holders: readonly string[], now: number): Task {
  const at = task.tickAt ?? now;
  const reason = 'its Date passed while no node had it started';
  const skipped = recordSkipped(task, singleTick(at), reason);
  return withChanges(skipped, { holders, ended: 'done', expiresAt: now + KEPT_FOR_MS });
}

/** Sets the holders, and stops or starts the ticks to match. Ticks since a started holder died stay owed. */
function withHolders(task: Task, holders: readonly string[], context: ChangeContext): Task {
  const expiresAt = task.ended === 'done' ? task.expiresAt : null;
  const isSame = holders.join() === task.holders.join() && expiresAt === task.expiresAt;
  const next = isSame ? task : withChanges(task, { holders, expiresAt }, context.policy);
  if (!holders.some(isStarted)) return stopTicks(next, context);
  return withNotes(startTicks(next, context), { unservedSince: undefined });
}

function liveHolders(task: Task, { self, others }: LiveNodes): string[] {
  if (!acceptsHolders(task)) return [];
  const live = [self, ...others.map(({ id }) => id)];
  return task.holders.filter((holder) => live.includes(nodeOfHolder(holder)));
}

function includesSelf(holders: readonly string[], nodes: LiveNodes): boolean {
  return holders.some((holder) => isOwn(holder, nodes));
}

function isOwn(holder: string, { self }: LiveNodes): boolean {
  return isAdded(holder) && nodeOfHolder(holder) === self;
}
