import { memoizeByObject } from '../../support/memoize.js';
import type { HoldTarget } from '../hold.js';
import { isStarted, nodeOfHolder } from '../holders.js';
import type { Limits } from '../limits/limit.js';
import type { Policy } from '../policy.js';
import { hasPolicyMark, parseQueue } from '../queue.js';
import { hasRules } from '../schedule/rules.js';
import { scheduleKey } from '../schedule/schedule.js';
import type { Task } from '../task.js';

/** The `schedule` of a job that `'-'` turns off. */
export const OFF_KEY = scheduleKey({ type: 'off' });

/** A job in a node's code. */
export interface JobDeclaration {
  readonly name: string;
  /** The `scheduleKey` of the schedule in the code; empty until the job's trigger has returned one. */
  readonly schedule: string;
  /** The job's policy, as JSON. */
  readonly policy: string;
  /** False while the job is stopped on that node. */
  readonly offered: boolean;
  /** When the node last changed the declaration, if it has done so since its boot. */
  readonly since?: number;
}

/** A process, as its heartbeat describes it. */
export interface ClusterNode {
  /** Random, and new with each process. */
  readonly id: string;
  /** The `nodeId` option. */
  readonly label: string;
  readonly startedAt: number;
  readonly seenAt: number;
  readonly runsTasks: boolean;
  /** The process may be a script, a command or a test. Format 1 lacks this field and the next two. */
  readonly isGuest?: boolean;
  /** The node runs tasks when an outside scheduler makes it call `runDue`. */
  readonly callsRunDue?: boolean;
  /** The time zone of the process. */
  readonly zone?: string;
  readonly concurrency: number;
  readonly pools: Readonly<Record<string, number>>;
  readonly jobs: readonly JobDeclaration[];
  readonly handlers: readonly string[];
  /** The policy of each handler that has one, and under `''` that of functions. Format 1 lacks this field and the next. */
  readonly workPolicies?: Readonly<Record<string, Policy>>;
  /** The module's `limits`. */
  readonly limits?: Limits;
}

// A node may have thousands of jobs and handlers, and is asked about each row or queue of a report.
const jobsByName = memoizeByObject(
  (jobs: ClusterNode['jobs']) =>
    new Map<string | null, JobDeclaration>(jobs.map((job) => [job.name, job])),
);
const setOf = memoizeByObject(
  (handlers: ClusterNode['handlers']) => new Set<string | null>(handlers),
);

/** Returns the node's declaration of a job, if it has one. */
export function declarationOf(node: ClusterNode, name: string | null): JobDeclaration | undefined {
  return jobsByName(node.jobs).get(name);
}

/** Whether a node knows only format 1, and so neither bounds, calendars nor backfills. */
export function knowsOnlyFormat1(node: ClusterNode): boolean {
  return node.zone === undefined;
}

/** Whether the node has the task's work, even if it does not run it at present. */
export function hasWork(
  node: ClusterNode,
  task: Pick<Task, 'kind' | 'handler' | 'holders'>,
): boolean {
  if (task.kind === 'declared') return declarationOf(node, task.handler) !== undefined;
  if (task.kind === 'stored') return setOf(node.handlers).has(task.handler);
  return task.holders.some((holder) => nodeOfHolder(holder) === node.id);
}

/** Whether the node has a job started and not turned off. A job that is off everywhere counts, for `runNow`. */
export function isOn(node: ClusterNode, task: Pick<Task, 'handler' | 'schedule'>): boolean {
  const job = declarationOf(node, task.handler);
  return job?.offered === true && (job.schedule !== OFF_KEY || task.schedule.type === 'off');
}

/** Whether the node claims from a queue. It still claims only the jobs and functions that it has. */
export function servesQueue(node: ClusterNode, queue: string): boolean {
  const parts = parseQueue(queue);
  const { pool, handler, isForRules, limit } = parts;
  if ((isForRules || hasPolicyMark(parts)) && knowsOnlyFormat1(node)) return false;
  if (!knowsLimit(node, limit)) return false;
  if (!node.runsTasks || (pool !== '' && !Object.hasOwn(node.pools, pool))) return false;
  return handler === null || setOf(node.handlers).has(handler);
}

/** Whether the node would claim the task. */
export function canRun(
  node: ClusterNode,
  task: Pick<Task, 'kind' | 'handler' | 'holders' | 'policy' | 'schedule'>,
): boolean {
  if (!node.runsTasks || !hasWork(node, task)) return false;
  if (hasRules(task.schedule) && knowsOnlyFormat1(node)) return false;
  if (task.kind === 'declared') return isOn(node, task);
  if (task.kind === 'function' && !hasStarted(node, task)) return false;
  const { pool, limit, priority, limitKey } = task.policy;
  if ((priority ?? limitKey) !== undefined && knowsOnlyFormat1(node)) return false;
  return knowsLimit(node, limit) && (pool === undefined || Object.hasOwn(node.pools, pool));
}

/** Whether the node would end an expired claim of a handler's task. */
export function reapsHandler(node: ClusterNode, handler: string): boolean {
  return node.runsTasks && setOf(node.handlers).has(handler);
}

/** Whether a node could claim a task under this limit, or under none. */
export function knowsLimit(node: ClusterNode, limit: string | undefined): boolean {
  return limit === undefined || Object.hasOwn(node.limits ?? {}, limit);
}

/** Returns the limit of a task or a queue: its `own`, or else the one that a node's code gives its work. */
export function limitOf(
  { kind, handler }: Pick<Task, 'kind' | 'handler'>,
  own: string | undefined,
  nodes: readonly ClusterNode[],
): string | undefined {
  if (own !== undefined || kind === 'declared') return own;
  return nodes.map((node) => workPolicyOf(node, { kind, handler }).limit).find(Boolean);
}

/** Returns the policy that a node's code gives a stored task's handler, or a function. */
export function workPolicyOf(
  { workPolicies = {} }: ClusterNode,
  { kind, handler }: Pick<Task, 'kind' | 'handler'>,
): Policy {
  const work = kind === 'stored' ? (handler ?? '') : '';
  return Object.hasOwn(workPolicies, work) ? workPolicies[work]! : {};
}

/** Returns what decides whether a hold applies to a task or a queue. `own` is as for `limitOf`. */
export function holdTargetOf(
  work: Pick<Task, 'kind' | 'handler'>,
  own: string | undefined,
  nodes: readonly ClusterNode[],
): HoldTarget {
  return { handler: work.handler, limit: limitOf(work, own, nodes) };
}

/** Whether the node holds a task's function and has not stopped it. */
export function hasStarted(node: ClusterNode, task: Pick<Task, 'holders'>): boolean {
  return task.holders.some((holder) => isStarted(holder) && nodeOfHolder(holder) === node.id);
}
