import {
  asOf,
  type ChangeContext,
  createTask,
  rehome,
  replaceTask,
  reschedule,
  startTicks,
  stopTicks,
} from './change.js';
import type { Declaration, Nodes } from './declaration.js';
import { overrideOf, type ScheduleRow } from './override.js';
import { dropOwed } from './owed.js';
import { scheduleKey } from '../schedule/schedule.js';
import { KEPT_FOR_MS, type Task, type TaskDefinition, withNotes } from '../task.js';
import { withChanges } from '../timing.js';
import { noteOffNodes, waitsForRunner } from './turn-off.js';
import { declaredSince, type Declarer, declarersOf, isRunner, rankOf } from '../nodes/who-runs.js';
import { hasZone, runsInOtherZone } from '../nodes/zones.js';

/** The live nodes that declare a job: this one, and the others. */
interface Declarers {
  readonly self: Declarer;
  readonly others: readonly Declarer[];
}

/** The row of a job that has none yet. */
export function createJob(job: Declaration, now: number, row?: ScheduleRow): Task {
  const definition = definitionOf(job);
  const override = overrideOf(row, { schedule: definition.schedule, override: null });
  const task = createTask(definition, now, override);
  const stopped = !job.offered && task.schedule.type !== 'once';
  return noteOrigin(unlessPast({ ...task, stopped }, now), job);
}

/**
 * What a node's declaration does to the job's row: what is stored stays while another live node that
 * would run the job declares it, and gives way afterwards. Gives the same object if nothing changes.
 */
export function declare(task: Task, job: Declaration, nodes: Nodes, context: ChangeContext): Task {
  if (task.ended === 'cancelled') return task;
  if (task.kind !== 'declared') {
    return unlessPast(replaceTask(task, definitionOf(job), context), context.now);
  }
  const [self] = declarersOf([nodes.self], job.name);
  let next = job.overridesOtherNodes ? takeSchedule(task, job, context) : task;
  if (self && rankOf(self.node) > 0) {
    const others = declarersOf(nodes.others, job.name);
    next = followStarts(next, job, { self, others }, context);
    if (isRunner(self)) next = giveWay(next, job, { self, others }, context);
    else if (!others.some(isRunner)) next = turnOff(next, job, { self, others }, context);
  }
  if (nodes.leftAt !== undefined && next.stopped && !job.offered) {
    next = withNotes(next, { stoppedUntil: Math.max(nodes.leftAt, next.notes?.stoppedUntil ?? 0) });
  }
  return next.expiresAt === null || next.ended === 'done' ? next : { ...next, expiresAt: null };
}

/** Drops the ticks of a time in which no node had the job started, once one has. */
function followStarts(
  task: Task,
  job: Declaration,
  nodes: Declarers,
  context: ChangeContext,
): Task {
  const { self, others } = nodes;
  const all = [self, ...others];
  const runners = all.filter(isRunner);
  if (runners.length === 0) return task;
  const { unservedSince = 0, stoppedUntil = Infinity } = task.notes ?? {};
  let next = task;
  // The stop may not have reached the row: a guest stores none, and others wait for a runner.
  if (job.stoppedSince !== undefined && !others.some(isRunner)) {
    next = stopTicks(next, asOf(Math.max(job.stoppedSince, unservedSince), context));
  }
  const startedAt = Math.min(
    declaredSince(runners),
    job.stoppedSince === undefined ? stoppedUntil : Infinity,
  );
  next = withNotes(startTicks(next, asOf(startedAt, context)), { stoppedUntil: undefined });
  return noteOffNodes(next, all, context.now);
}

/** Stores that no live node has the job on, unless a node that had it on may come back. */
function turnOff(task: Task, job: Declaration, nodes: Declarers, context: ChangeContext): Task {
  const { self } = nodes;
  if (self.node.isGuest) return task;
  const { unservedSince } = task.notes ?? {};
  if (waitsForRunner(task, job, context.now)) {
    return withNotes(task, { unservedSince: unservedSince ?? context.now });
  }
  const stopped = job.offered
    ? task
    : stopTicks(task, asOf(unservedSince ?? declaredSince([self]), context));
  return giveWay(withNotes(stopped, { stoppedUntil: undefined }), job, nodes, context);
}

/** Stores this node's schedule, policy and zone, each unless a node that counts as much has the stored one. */
function giveWay(task: Task, job: Declaration, nodes: Declarers, context: ChangeContext): Task {
  const { self, others } = nodes;
  const holders = others.filter(
    (other) => isRunner(other) === isRunner(self) && rankOf(other.node) >= rankOf(self.node),
  );
  const stored = scheduleKey(task.schedule);
  // The node that `setTime` was called on need not be one that runs the job.
  const mayHold = stored === task.notes?.setAtRunTime && isRunner(self) ? others : holders;
  const isHeld = mayHold.some((other) => other.job.schedule === stored);
  const scheduled = isHeld ? task : takeSchedule(task, job, context);
  const next = takePolicy(noteGuest(task, scheduled, job, self, context), job, holders);
  if (self.node.isGuest || !runsInOtherZone(next, job.homeZone)) return next;
  return holders.some(({ node }) => hasZone(node, next.homeZone))
    ? next
    : rehome(next, job.homeZone, context);
}

function takeSchedule(task: Task, job: Declaration, context: ChangeContext): Task {
  const { schedule } = job;
  if (schedule === undefined) return task;
  if (scheduleKey(schedule) === scheduleKey(task.schedule)) {
    return job.isSetAtRunTime ? noteOrigin(task, job) : task;
  }
  // A schedule that only a guest has had leaves no tick behind, and hides none of the next one's.
  const asOfChange = asOf(task.notes?.changedByGuestAt ?? Infinity, context);
  const next = reschedule(task, schedule, schedule.type === 'once' ? context : asOfChange);
  return noteOrigin(unlessPast(next, context.now), job);
}

/** Takes note that a guest has replaced the schedule, or that a node which stays has the stored one. */
function noteGuest(
  before: Task,
  after: Task,
  job: Declaration,
  { node }: Declarer,
  { now }: ChangeContext,
): Task {
  const stored = scheduleKey(after.schedule);
  if (node.isGuest && !node.callsRunDue) {
    if (stored === scheduleKey(before.schedule)) return after;
    return withNotes(after, { changedByGuestAt: before.notes?.changedByGuestAt ?? now });
  }
  const agrees = job.schedule !== undefined && scheduleKey(job.schedule) === stored;
  return agrees ? withNotes(after, { changedByGuestAt: undefined }) : after;
}

function takePolicy(task: Task, { policy }: Declaration, holders: readonly Declarer[]): Task {
  const stored = JSON.stringify(task.policy);
  const stays =
    JSON.stringify(policy) === stored || holders.some(({ job }) => job.policy === stored);
  return stays ? task : withChanges(task, { policy });
}

function noteOrigin(task: Task, { isSetAtRunTime }: Declaration): Task {
  return withNotes(task, { setAtRunTime: isSetAtRunTime ? scheduleKey(task.schedule) : undefined });
}

function definitionOf({ name, schedule, policy, homeZone }: Declaration): TaskDefinition {
  return {
    name,
    kind: 'declared',
    handler: name,
    payload: null,
    holders: [],
    policy,
    schedule: schedule ?? { type: 'off' },
    homeZone,
  };
}

/** A time in the code that has passed before the cluster knew of it does not run. */
function unlessPast(task: Task, now: number): Task {
  if (task.schedule.type !== 'once' || task.schedule.at >= now) return task;
  const ended = dropOwed(task, 'the job was given a time that has passed');
  return withChanges(ended, { ended: 'done', expiresAt: now + KEPT_FOR_MS });
}
