import { declarationOf, knowsOnlyFormat1 } from '../nodes/cluster-node.js';
import { declaredSince, type Declarer, declarersOf, isRunner, rankOf } from '../nodes/who-runs.js';
import { hasZone, runsInOtherZone } from '../nodes/zones.js';
import { hasRules } from '../schedule/rules.js';
import { isSameSchedule, scheduleKey } from '../schedule/schedule.js';
import {
  isOneOff,
  KEPT_FOR_MS,
  NO_DEFINITION,
  type Task,
  type TaskDefinition,
  withNotes,
} from '../task.js';
import { withChanges, withEndState } from '../timing.js';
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
import { noteOffNodes, waitsForRunner } from './turn-off.js';

/** This node's declaration of a job, with the live nodes that declare the job and the time of the change. */
interface DeclareContext extends ChangeContext {
  readonly job: Declaration;
  readonly self: Declarer;
  readonly others: readonly Declarer[];
}

/** Returns the first row of a job. */
export function createJob(job: Declaration, now: number, row?: ScheduleRow): Task {
  const definition = definitionOf(job);
  const override = overrideOf(row, { schedule: definition.schedule, override: null });
  const task = createTask(definition, now, override);
  const stopped = !job.offered && !isOneOff(task);
  return noteSetAtRunTime(endIfPast({ ...task, stopped }, now), job);
}

/**
 * Applies this node's declaration to the job's row. A stored value stays for as long as another live
 * node that would run the job declares it. Returns the same object if nothing changes.
 */
export function declare(task: Task, own: Declaration, nodes: Nodes, context: ChangeContext): Task {
  if (task.ended === 'cancelled') return task;
  const job = withoutRulesBesideFormat1(own, nodes);
  if (task.kind !== 'declared') {
    return endIfPast(replaceTask(task, definitionOf(own), context), context.now);
  }
  const [self] = declarersOf([nodes.self], job.name);
  let next = job.overridesOtherNodes ? storeSchedule(task, job, context) : task;
  if (self && rankOf(self.node) > 0) {
    const others = declarersOf(nodes.others, job.name);
    const declaring = { ...context, job, self, others };
    next = applyStarts(next, declaring);
    if (isRunner(self)) next = storeDeclaration(next, declaring);
    else if (!others.some(isRunner)) next = turnOff(next, declaring);
  }
  if (nodes.leftAt !== undefined && next.stopped && !job.offered) {
    next = withNotes(next, { stoppedUntil: Math.max(nodes.leftAt, next.notes?.stoppedUntil ?? 0) });
  }
  // A node of format 1 leaves a job done when it replaces a schedule that has ended.
  if (next.ended === 'done') return withEndState(next, context.now);
  return next.expiresAt === null ? next : { ...next, expiresAt: null };
}

/** A node of format 1 claims each job that it declares, so bounds and calendars wait until it has gone. */
function withoutRulesBesideFormat1(job: Declaration, { others }: Nodes): Declaration {
  if (job.schedule === undefined || !hasRules(job.schedule)) return job;
  const isShared = others.some((node) => knowsOnlyFormat1(node) && declarationOf(node, job.name));
  return isShared ? { ...job, schedule: undefined } : job;
}

/** Once a node has started the job, drops the ticks from the time when every node had it stopped. */
function applyStarts(task: Task, context: DeclareContext): Task {
  const { job, self, others } = context;
  const all = [self, ...others];
  const runners = all.filter(isRunner);
  if (runners.length === 0) return task;
  const { unservedSince = 0, stoppedUntil = Infinity } = task.notes ?? {};
  let next = task;
  // The stop may not be on the row yet: a guest never stores a stop, and other nodes wait for a runner.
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

/** Records that the job is off on every live node, unless a node that ran it may return. */
function turnOff(task: Task, context: DeclareContext): Task {
  const { job, self } = context;
  if (self.node.isGuest) return task;
  const { unservedSince } = task.notes ?? {};
  if (waitsForRunner(task, job, context.now)) {
    return withNotes(task, { unservedSince: unservedSince ?? context.now });
  }
  const stopped = job.offered
    ? task
    : stopTicks(task, asOf(unservedSince ?? declaredSince([self]), context));
  return storeDeclaration(withNotes(stopped, { stoppedUntil: undefined }), context);
}

/** Stores this node's schedule, policy and zone, each unless a node of at least its rank has the stored one. */
function storeDeclaration(task: Task, context: DeclareContext): Task {
  const { job, self, others } = context;
  const peers = others.filter(
    (other) => isRunner(other) === isRunner(self) && rankOf(other.node) >= rankOf(self.node),
  );
  const stored = scheduleKey(task.schedule);
  // The node that `setTime` was called on need not be one that runs the job.
  const candidates = stored === task.notes?.setAtRunTime && isRunner(self) ? others : peers;
  const isScheduleInUse = candidates.some((other) => other.job.schedule === stored);
  const scheduled = isScheduleInUse ? task : storeSchedule(task, job, context);
  const next = storePolicy(noteGuest(task, scheduled, context), job, peers);
  if (self.node.isGuest || !runsInOtherZone(next, job.homeZone)) return next;
  const isZoneInUse = peers.some(({ node }) => hasZone(node, next.homeZone));
  return isZoneInUse ? next : rehome(next, job.homeZone, context);
}

function storeSchedule(task: Task, job: Declaration, context: ChangeContext): Task {
  const { schedule } = job;
  if (schedule === undefined) return task;
  if (isSameSchedule(schedule, task.schedule)) {
    return job.isSetAtRunTime ? noteSetAtRunTime(task, job) : task;
  }
  // Backdate the change over a guest's schedule, so that the guest neither adds nor hides a tick.
  const asOfChange = asOf(task.notes?.changedByGuestAt ?? Infinity, context);
  const next = reschedule(task, schedule, schedule.type === 'once' ? context : asOfChange);
  return noteSetAtRunTime(endIfPast(next, context.now), job);
}

/** Sets `changedByGuestAt` when a guest replaces the schedule, and clears it when another node agrees. */
function noteGuest(before: Task, after: Task, { job, self, now }: DeclareContext): Task {
  if (self.node.isGuest && !self.node.callsRunDue) {
    if (isSameSchedule(before.schedule, after.schedule)) return after;
    return withNotes(after, { changedByGuestAt: before.notes?.changedByGuestAt ?? now });
  }
  const agrees = job.schedule !== undefined && isSameSchedule(job.schedule, after.schedule);
  return agrees ? withNotes(after, { changedByGuestAt: undefined }) : after;
}

function storePolicy(task: Task, { policy }: Declaration, peers: readonly Declarer[]): Task {
  const stored = JSON.stringify(task.policy);
  const stays = JSON.stringify(policy) === stored || peers.some(({ job }) => job.policy === stored);
  return stays ? task : withChanges(task, { policy });
}

function noteSetAtRunTime(task: Task, { isSetAtRunTime }: Declaration): Task {
  return withNotes(task, { setAtRunTime: isSetAtRunTime ? scheduleKey(task.schedule) : undefined });
}

function definitionOf(job: Declaration): TaskDefinition {
  const { name, schedule = { type: 'off' }, policy, homeZone } = job;
  return { ...NO_DEFINITION, name, kind: 'declared', handler: name, policy, schedule, homeZone };
}

/** Ends a one-off job without a run if its time had passed before the cluster knew of it. */
function endIfPast(task: Task, now: number): Task {
  if (task.schedule.type !== 'once' || task.schedule.at >= now) return task;
  const ended = dropOwed(task, 'the job was given a time that has passed');
  return withChanges(ended, { ended: 'done', expiresAt: now + KEPT_FOR_MS });
}
