// What one node's `addCronJob`, `start`, `stop`, `setTime` and `deleteCronJob` do to the job's row.
import {
  asOf,
  cancelTask,
  type ChangeContext,
  createTask,
  rehome,
  startTicks,
  stopTicks,
} from './change.js';
import { type ClusterNode, declarationOf } from '../nodes/cluster-node.js';
import { holderOfAdded, isAdded, isStarted, nodeOfHolder } from '../holders.js';
import { overrideOf, type ScheduleRow } from './override.js';
import { recordSkipped } from './owed.js';
import type { Policy } from '../policy.js';
import { redefine } from './redefine.js';
import { type Schedule, scheduleKey } from '../schedule/schedule.js';
import {
  unlessEnded,
  hasBegun,
  KEPT_FOR_MS,
  LONGEST_DEPLOY_MS,
  type Task,
  type TaskDefinition,
  withNotes,
} from '../task.js';
import { withChanges } from '../timing.js';
import { rankOf } from '../nodes/who-runs.js';

/** A job that a node has added to its registry, as it is there at present. */
export interface AddedJobState {
  readonly name: string;
  readonly schedule: Schedule;
  readonly policy: Policy;
  /** The process's zone, for a cron that names none. */
  readonly homeZone: string;
  readonly started: boolean;
  /** Whether its schedule is still to replace the stored one. What a boot adds may be old code, or a script's. */
  readonly replaces: 'always' | 'at-boot' | false;
  /** When the app gave it that schedule, within what the node knew of the database's clock. */
  readonly scheduleSetAt: { readonly earliest: number; readonly latest: number };
  /** Where the app has started it and that is not stored yet: since when it had been stopped. */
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

/** The row of a job that has none. There is none for a `Date` that has passed, as it may have run. */
export function createAddedJob(job: AddedJobState, self: string, row?: ScheduleRow): Task | null {
  const { schedule, changedAt: now, policy } = job;
  const isJustStarted = job.started && job.replaces !== false;
  if (schedule.type === 'once' && schedule.at < now && !isJustStarted) return null;
  const definition = definitionOf(job, [holderOfAdded(self, job.started)]);
  const created = createTask(definition, now, overrideOf(row, { schedule, override: null }));
  const task = withNotes(created, { scheduleSetAt: job.scheduleSetAt.earliest });
  return job.started ? task : stopTicks(task, { now, policy });
}

/** What keeps the job from its row: a job in a live node's code, or a task of `DynamicTaskService`. */
export function takenBy(task: Task, nodes: LiveNodes): 'job' | 'task' | undefined {
  if (task.kind === 'declared') {
    return nodes.others.some((node) => declarationOf(node, task.name)) ? 'job' : undefined;
  }
  if (unlessEnded(task) === undefined) return undefined;
  if (task.kind === 'stored' || task.parent !== null) return 'task';
  const holders = liveHolders(task, nodes);
  return holders.every(isAdded) || holders.some((holder) => isOwn(holder, nodes))
    ? undefined
    : 'task';
}

/** Enters this node among the job's holders. Gives the same object if nothing changes. */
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
  const holdsAlready = task.holders.some((holder) => isOwn(holder, nodes));
  const isReplaced = !isShared(task) || replacesSchedule(task, job, nodes);
  let next = task;
  if (job.stoppedSince !== undefined && !live.some(isStarted) && holdsAlready) {
    // The stop is not on the row where other nodes had the job started then, and have gone since.
    next = stopTicks(next, asOf(job.stoppedSince, present));
  }
  if (task.notes?.deletedBy === nodes.self && live.length === 0) {
    // This node's delete has turned out to be the last, so the ticks since then do not exist.
    next = { ...next, stopped: true };
  }
  if (isReplaced) {
    next = withNotes(takeOver(next, definitionOf(job, holders), context), {
      scheduleSetAt: job.scheduleSetAt.earliest,
    });
  }
  if (holdsAlready) return withHolders(next, holders, context);
  return joinHolders(withNotes(next, { deletedBy: undefined }), task, holders, context);
}

/**
 * Takes this node out of the job's holders. The last live one removes the task. With `mayComeBack`, it
 * only stops one that has a tick due, as an app that reloads its jobs deletes them and adds them again.
 */
export function releaseJob(
  task: Task,
  nodes: LiveNodes,
  context: ChangeContext,
  mayComeBack: boolean,
): Task | null {
  if (!isShared(task) || !task.holders.some((holder) => isOwn(holder, nodes))) return task;
  const holders = liveHolders(task, nodes).filter((holder) => !isOwn(holder, nodes));
  if (holders.length > 0)
    return withNotes(withHolders(task, holders, context), { deletedBy: nodes.self });
  if (task.schedule.type === 'once') {
    // The row is all that keeps a node which is still booting from running the `Date` again.
    return hasBegun(task) && task.ended !== 'failed'
      ? { ...task, holders }
      : cancelTask(task, context);
  }
  const stopped = withHolders(task, [holderOfAdded(nodes.self, false)], context);
  return mayComeBack && task.claim === null && stopped.owed.length > 0
    ? stopped
    : cancelTask(task, context);
}

/** The job as a task's definition. */
export function definitionOf(job: AddedJobState, holders: readonly string[]): TaskDefinition {
  const { name, schedule, policy } = job;
  const homeZone = schedule.type === 'once' ? null : job.homeZone;
  return {
    name,
    kind: 'function',
    handler: null,
    payload: null,
    holders,
    policy,
    schedule,
    homeZone,
  };
}

function isShared(task: Task): boolean {
  return task.kind === 'function' && task.ended !== 'cancelled';
}

function replacesSchedule(task: Task, job: AddedJobState, nodes: LiveNodes): boolean {
  // A slow boot stores its jobs long after it has added them.
  if (!job.replaces || job.scheduleSetAt.latest < (task.notes?.scheduleSetAt ?? 0)) return false;
  const outranks = (node: ClusterNode): boolean =>
    rankOf(node) > nodes.rank && task.holders.includes(holderOfAdded(node.id, true));
  return job.replaces === 'always' || !nodes.others.some(outranks);
}

function takeOver(task: Task, definition: TaskDefinition, context: ChangeContext): Task {
  const isSameSchedule = scheduleKey(definition.schedule) === scheduleKey(task.schedule);
  const isSamePolicy = JSON.stringify(definition.policy) === JSON.stringify(task.policy);
  if (isShared(task) && isSameSchedule && isSamePolicy) return task;
  const next = redefine(task, definition, context);
  // A new cron is meant in the zone of the process that gives it. An unchanged one gives way later.
  const zone = isSameSchedule ? null : definition.homeZone;
  return zone === null || zone === next.homeZone ? next : rehome(next, zone, context);
}

/**
 * A node that adds the job without starting it may be a web role whose worker is restarting. If a node
 * that starts it joins soon afterwards, the time between was downtime and no stop.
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
  const skipped = recordSkipped(
    task,
    [{ first: at, until: at }],
    'its Date passed while no node had it started',
  );
  return withChanges(skipped, { holders, ended: 'done', expiresAt: now + KEPT_FOR_MS });
}

/** No one edits a row for a node that dies with the job started, so the ticks since then are downtime, and owed. */
function withHolders(task: Task, holders: readonly string[], context: ChangeContext): Task {
  const expiresAt = task.ended === 'done' ? task.expiresAt : null;
  const isSame = holders.join() === task.holders.join() && expiresAt === task.expiresAt;
  const next = isSame ? task : withChanges(task, { holders, expiresAt }, context.policy);
  if (!holders.some(isStarted)) return stopTicks(next, context);
  return withNotes(startTicks(next, context), { unservedSince: undefined });
}

function liveHolders(task: Task, { self, others }: LiveNodes): string[] {
  if (!isShared(task)) return [];
  const live = [self, ...others.map(({ id }) => id)];
  return task.holders.filter((holder) => live.includes(nodeOfHolder(holder)));
}

function isOwn(holder: string, { self }: LiveNodes): boolean {
  return isAdded(holder) && nodeOfHolder(holder) === self;
}
