import type { EngineContext } from '../runtime/context.js';
import type { StoredWork, TaskEntry, TaskFunction } from '../runtime/work.js';
import type { Store } from '../store/store.js';
import { DeclaredJobError } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkChoice, checkKeys, checkName } from '../support/validation.js';
import { type ClusterNode, declarationOf } from '../task/nodes/cluster-node.js';
import { encodePayload, type PayloadSchema } from '../task/payload.js';
import { parsePolicy, type Policy, POLICY_KEYS } from '../task/policy.js';
import { parseWhen, type Schedule, type When } from '../task/schedule/schedule.js';
import { hasBegun, type Task } from '../task/task.js';

/** Which kind of schedule a call is for. */
export type Expected = 'recurring' | 'one-off';

/** A checked `TaskEntry`. */
export interface Request {
  readonly name: string;
  readonly when: When;
  readonly handler: string | null;
  readonly payload: string | null;
  readonly schema?: PayloadSchema;
  readonly run?: TaskFunction;
}

/** Where a call's statements go. */
export interface Target {
  readonly store: Store;
  /** Whether the caller's transaction, if the call joined one, is still open. */
  readonly isOpen: () => boolean;
}

/** Checked `ScheduleOptions`. */
export interface Terms extends Target {
  readonly policy: Policy;
  readonly keep: boolean;
  /** The call was made during the app's boot. */
  readonly isAtBoot: boolean;
}

const OPTION_KEYS = [...POLICY_KEYS, 'ifExists', 'manager'];
const never = (): boolean => false;

/** The transaction that the caller names or is in, else none. */
export function targetOf({ database }: EngineContext, given?: unknown): Target {
  return database.join(given) ?? { store: database.shared, isOpen: never };
}

/** Checks the options of a call that takes only a manager. */
export function parseTarget(context: EngineContext, options: unknown): Target {
  return targetOf(context, checkKeys(options ?? {}, ['manager'], 'the options').manager);
}

/** Checks the options of a call that schedules. */
export function parseTerms(context: EngineContext, options: unknown): Terms {
  const { manager, ifExists, ...policy } = checkKeys(options ?? {}, OPTION_KEYS, 'the options');
  return {
    ...targetOf(context, manager),
    policy: parsePolicy(policy, context.settings),
    keep: checkChoice(ifExists ?? 'replace', ['replace', 'keep'], 'ifExists') === 'keep',
    isAtBoot: context.isBooting(),
  };
}

/** Checks an entry, apart from its payload's schema. */
export function parseEntry(context: EngineContext, entry: TaskEntry, expected?: Expected): Request {
  checkKeys(entry, ['name', 'when', 'work'], 'the entry');
  const name = checkName(entry.name);
  const when = parseRunTimeWhen(context, name, entry.when, expected);
  const { work } = entry;
  if (typeof work === 'function') return { name, when, handler: null, payload: null, run: work };
  if (typeof work !== 'object' || work === null) {
    throw new Error(`the work must be a function or { handler, payload }, got ${show(work)}`);
  }
  const stored = checkKeys(
    work,
    ['handler', 'payload', 'schema'],
    'the work',
  ) as Partial<StoredWork>;
  const handler = checkName(stored.handler, 'handler');
  const schema = stored.schema ?? context.catalog.handlers.get(handler)?.schema;
  return { name, when, handler, payload: encodePayload(stored.payload), schema };
}

/** Checks the schedule of a run-time task, apart from what `refuseNewAmbiguousCrons` does. */
export function parseRunTimeWhen(
  { settings, reporter }: EngineContext,
  name: string,
  input: unknown,
  expected?: Expected,
): When {
  // Once for the expression: ten thousand tenants may share it.
  const warn = (message: string): void =>
    reporter.warnOnce(`Task ${show(name)}: ${message}`, message);
  const notOneOff = (): Error =>
    new Error(`the time must be a Date or { delay }, got ${show(input)}`);
  // Before it is read as a cron, whose message would mislead someone who gave a date as text.
  if (expected === 'one-off' && typeof input !== 'object') throw notOneOff();
  const when = parseWhen(input, { timeZone: settings.timeZone, warn, defersAmbiguity: true });
  if (when.type === 'dependsOn') throw new Error('dependsOn is only for @Scheduled jobs');
  const isOneOff = when.type === 'once' || when.type === 'delay';
  if (expected === 'recurring' && isOneOff) {
    throw new Error(`${show(input)} is one time, not a recurring schedule; use scheduleOnce`);
  }
  if (expected === 'one-off' && !isOneOff) throw notOneOff();
  return when;
}

/** A schedule for a call that takes effect at `now`. */
export function scheduleAt(when: When, now: number): Schedule {
  return when.type === 'delay' ? { type: 'once', at: now + when.delay } : when;
}

/** A delay asks for a new run, even if it ends in the same millisecond as the one that has begun. */
export function asksAgain(when: When, task: Task): boolean {
  return when.type === 'delay' && hasBegun(task);
}

/** Throws if this node or one of those declares a job of that name. */
export function refuseDeclared(
  { catalog }: EngineContext,
  name: string,
  nodes: readonly ClusterNode[],
): void {
  if (!catalog.jobs.has(name) && !nodes.some((node) => declarationOf(node, name))) return;
  throw new DeclaredJobError(
    `Task ${show(name)} is a job that a live node declares in its code. ` +
      'Pause it or change its schedule with SchedulerService, or in the schedule table',
  );
}
