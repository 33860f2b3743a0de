import type { Catalog } from '../runtime/catalog.js';
import { type ExpectedSchedule, parseRunTimeSchedule } from '../runtime/run-time-schedule.js';
import type { Runtime } from '../runtime/runtime.js';
import type { StoredWork, TaskEntry, TaskFunction } from '../runtime/work.js';
import type { CallTarget, Database } from '../store/database/database.js';
import { checkJsonFits } from '../store/queries/tasks.js';
import { DeclaredJobError } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkChoice, checkKeys, checkName } from '../support/validation.js';
import { type ClusterNode, declarationOf } from '../task/nodes/cluster-node.js';
import { encodePayload, type PayloadSchema } from '../task/payload.js';
import { parsePolicy, type Policy, POLICY_KEYS } from '../task/policy.js';
import { MAX_QUEUE_LENGTH, queueOf, RULES_MARK } from '../task/queue.js';
import type { Schedule, When } from '../task/schedule/schedule.js';
import { hasBegun, type Task } from '../task/task.js';

/** What checking a call needs from the node. */
export interface RequestParts extends Pick<
  Runtime,
  'settings' | 'database' | 'clock' | 'catalog' | 'reporter'
> {
  readonly isBooting: () => boolean;
}

/** A checked `TaskEntry`. */
export interface TaskRequest {
  readonly name: string;
  readonly when: When;
  readonly handler: string | null;
  readonly payload: string | null;
  readonly schema?: PayloadSchema;
  readonly run?: TaskFunction;
  readonly limitKey?: string;
}

/** Checked `ScheduleOptions`. */
export interface CallOptions extends CallTarget {
  readonly policy: Policy;
  /** `ifExists` is `'keep'`. */
  readonly keep: boolean;
  /** The call was made during the app's boot. */
  readonly isAtBoot: boolean;
}

const OFF: Schedule = { type: 'off' };
const OPTION_KEYS = [...POLICY_KEYS, 'limitKey', 'ifExists', 'manager'];

/** Checks the options of a call that takes only a manager. */
export function parseTarget(database: Database, options: unknown): CallTarget {
  return database.targetOf(checkKeys(options ?? {}, ['manager'], 'the options').manager);
}

/** Checks the options of a call that schedules. */
export function parseCallOptions(parts: RequestParts, options: unknown): CallOptions {
  const given = checkKeys(options ?? {}, OPTION_KEYS, 'the options');
  const { manager, ifExists, limitKey, ...policy } = given;
  return {
    ...parts.database.targetOf(manager),
    policy: withLimitKey(parsePolicy(policy, parts.settings), parseLimitKey(limitKey)),
    keep: checkChoice(ifExists ?? 'replace', ['replace', 'keep'], 'ifExists') === 'keep',
    isAtBoot: parts.isBooting(),
  };
}

/** Checks an entry, apart from its payload's schema. */
export function parseEntry(
  parts: RequestParts,
  entry: TaskEntry,
  expected?: ExpectedSchedule,
): TaskRequest {
  checkKeys(entry, ['name', 'when', 'work', 'limitKey'], 'the entry');
  const name = checkName(entry.name);
  const when = parseRunTimeSchedule(parts, name, entry.when, expected);
  const { work } = entry;
  const limitKey = parseLimitKey(entry.limitKey);
  if (typeof work === 'function')
    return { name, when, limitKey, handler: null, payload: null, run: work };
  if (typeof work !== 'object' || work === null) {
    throw new Error(`the work must be a function or { handler, payload }, got ${show(work)}`);
  }
  const stored: Partial<StoredWork> = checkKeys(work, ['handler', 'payload', 'schema'], 'the work');
  const handler = checkName(stored.handler, 'handler');
  const schema = stored.schema ?? parts.catalog.handlers.get(handler)?.schema;
  const payload = encodePayload(stored.payload);
  checkJsonFits(parts.database.shared, payload, 'the payload');
  return { name, when, limitKey, handler, payload, schema };
}

/** Returns a call's policy for a task with this key. */
export function withLimitKey(policy: Policy, limitKey: string | undefined): Policy {
  return limitKey === undefined ? policy : { ...policy, limitKey };
}

/** Throws if the names of a task's handler, pool and limit are together too long for the name of its queue. */
export function checkQueueFits({ handler, limitKey }: TaskRequest, call: Policy): void {
  const policy = withLimitKey(call, limitKey);
  if (handler === null || (policy.limit ?? policy.priority ?? policy.limitKey) === undefined)
    return;
  // The task may be parked, or be given a schedule with bounds, later on.
  const longest =
    queueOf({ kind: 'stored', handler, policy, schedule: OFF, parkedAt: 0 }) + RULES_MARK;
  const excess = Array.from(longest).length - MAX_QUEUE_LENGTH;
  if (excess <= 0) return;
  throw new Error(
    `the names of its handler, pool and limit are together ${excess} characters too long`,
  );
}

function parseLimitKey(value: unknown): string | undefined {
  return value === undefined ? undefined : checkName(value, 'limitKey');
}

/** A schedule for a call that takes effect at `now`. */
export function scheduleAt(when: When, now: number): Schedule {
  return when.type === 'delay' ? { type: 'once', at: now + when.delay } : when;
}

/** A delay always asks for a new run, even if it ends in the same millisecond as a run that has begun. */
export function asksAgain(when: When, task: Task): boolean {
  return when.type === 'delay' && hasBegun(task);
}

/** Throws if this node or one of `nodes` declares a job of that name. */
export function refuseDeclared(
  catalog: Catalog,
  name: string,
  nodes: readonly ClusterNode[],
): void {
  if (!catalog.jobs.has(name) && !nodes.some((node) => declarationOf(node, name))) return;
  throw new DeclaredJobError(
    `Task ${show(name)} is a job that a live node declares in its code. ` +
      'Pause it or change its schedule with SchedulerService, or in the schedule table',
  );
}
