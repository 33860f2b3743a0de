import { show } from '../support/show.js';
import {
  checkBoolean,
  checkChoice,
  checkCount,
  checkKeys,
  checkName,
} from '../support/validation.js';
import { checkDuration, type Duration } from '../time/duration.js';
import { checkKnownLimit } from './limits/limit.js';

/** Which of the due tasks that want the same slots starts first. */
export type Priority = 'high' | 'normal' | 'low';

/** The priorities, in the order in which they are served. */
export const PRIORITIES: readonly Priority[] = ['high', 'normal', 'low'];

/** How a failed run is tried again. Retries are stored, so they outlive the node. */
export interface RetryPolicy {
  /** How many attempts a tick gets, the first included. */
  attempts: number;
  /** The wait before the second attempt. Default `'1s'`. */
  delay?: Duration;
  /** What each further wait is multiplied by. Default 2. */
  factor?: number;
  /** The longest wait. Default `'1h'`, or `delay` if that is longer. */
  maxDelay?: Duration;
}

/** What happens when a task is late, slow, failing or interrupted. */
export interface TaskPolicy {
  /**
   * What to do with overdue ticks: merge them into one run (`'fire-once'`), drop that run too if it
   * is older than `misfireThreshold` (`'skip'`), or run the newest 1,000 in order (`'fire-all'`).
   * Default `'fire-once'`; a `threshold` on a `@Cron` means `'skip'`.
   */
  misfire?: 'fire-once' | 'skip' | 'fire-all';
  /** How late a tick may start under `misfire: 'skip'`. Default `'60s'`. */
  misfireThreshold?: Duration;
  /** A tick that falls inside the previous run is dropped, waits for it, or runs beside it. Default `'skip'`. */
  overlap?: 'skip' | 'wait' | 'allow';
  /** Tries a failed run again. The next tick ends the retries. None by default. */
  retry?: RetryPolicy;
  /** Aborts the signal, fails the run and frees its slot. The task stays locked until the handler returns. */
  timeout?: Duration;
  /** The hard limit: the run fails and its lock is released, even if the handler is still running. */
  lockAtMostFor?: Duration;
  /** Repeats a run whose node died or shut down. Default `true` for one-off tasks, `false` for recurring ones. */
  recover?: boolean;
  /** Commits all that the handler writes through the DataSource together with the run's outcome. Implies `recover`. */
  transactional?: boolean;
  /** One of the module's `pools`, whose limit applies in place of `concurrency`. */
  pool?: string;
  /** One of the module's `limits`, which holds for the whole cluster. */
  limit?: string;
  /** Goes strictly before lower ones that want the same slots, and interrupts nothing. Default `'normal'`. */
  priority?: Priority;
  /** Delays each tick by up to this much, to spread load. `scheduledAt` stays the tick. */
  jitter?: Duration;
}

/** A checked policy, with durations in milliseconds and no key that was not given. */
export interface Policy extends TaskPolicy {
  misfireThreshold?: number;
  retry?: { attempts: number; delay: number; factor: number; maxDelay: number };
  timeout?: number;
  lockAtMostFor?: number;
  jitter?: number;
  /** The call's `limitKey`. */
  limitKey?: string;
  /** Never stored. A hold has kept the task's ticks up to this time waiting, so none of them misfires. */
  heldUntil?: number;
}

/** What applies where no policy says otherwise. The default of `recover` depends on the task. */
export const DEFAULT_POLICY = {
  misfire: 'fire-once',
  misfireThreshold: 60_000,
  overlap: 'skip',
  transactional: false,
  priority: 'normal',
  jitter: 0,
} as const satisfies Policy;

const PARSERS: { [Key in keyof TaskPolicy]-?: (value: unknown) => Policy[Key] } = {
  misfire: (value) => checkChoice(value, ['fire-once', 'skip', 'fire-all'], 'misfire'),
  misfireThreshold: (value) => checkDuration(value, 'misfireThreshold'),
  overlap: (value) => checkChoice(value, ['skip', 'wait', 'allow'], 'overlap'),
  retry: parseRetry,
  timeout: (value) => checkDuration(value, 'timeout', 1),
  lockAtMostFor: (value) => checkDuration(value, 'lockAtMostFor', 1),
  recover: (value) => checkBoolean(value, 'recover'),
  transactional: (value) => checkBoolean(value, 'transactional'),
  pool: (value) => checkName(value, 'pool'),
  limit: (value) => checkName(value, 'limit'),
  priority: (value) => checkChoice(value, PRIORITIES, 'priority'),
  jitter: (value) => checkDuration(value, 'jitter'),
};

/** The keys of a `TaskPolicy`. */
export const POLICY_KEYS = Object.keys(PARSERS) as (keyof TaskPolicy)[];

/** The node's settings that decide whether it can honour a policy. */
export interface PolicySettings {
  readonly pools: Readonly<Record<string, number>>;
  readonly limits: object;
  readonly separateDatabase: boolean;
}

/** Checks a user's policy. */
export function parsePolicy(input: unknown, settings: PolicySettings): Policy {
  const given = checkKeys(input ?? {}, POLICY_KEYS, 'the policy');
  const keys = POLICY_KEYS.filter((key) => given[key] !== undefined);
  const policy: Policy = Object.fromEntries(keys.map((key) => [key, PARSERS[key](given[key])]));
  if (policy.pool !== undefined && !Object.hasOwn(settings.pools, policy.pool)) {
    const known = Object.keys(settings.pools).join(', ') || 'none';
    throw new Error(`unknown pool ${show(policy.pool)}; the module's pools are: ${known}`);
  }
  if (policy.limit !== undefined) checkKnownLimit(policy.limit, Object.keys(settings.limits));
  if (policy.transactional && settings.separateDatabase) {
    throw new Error(
      "transactional needs the scheduler's tables in the app's DataSource, not in a separate database",
    );
  }
  if (policy.transactional && policy.recover === false) {
    throw new Error('transactional implies recover, so recover cannot be false');
  }
  return policy;
}

/** Returns a priority's place in `PRIORITIES`, so a smaller rank goes first. */
export function rankOf({ priority = 'normal' }: Pick<Policy, 'priority'>): number {
  return PRIORITIES.indexOf(priority);
}

function parseRetry(value: unknown): Policy['retry'] {
  const given = checkKeys(value, ['attempts', 'delay', 'factor', 'maxDelay'], 'retry');
  const attempts = checkCount(given.attempts, 'retry.attempts');
  const delay = checkDuration(given.delay ?? '1s', 'retry.delay');
  const maxDelay = checkDuration(given.maxDelay ?? Math.max(delay, 3_600_000), 'retry.maxDelay');
  const factor = given.factor ?? 2;
  if (typeof factor !== 'number' || !Number.isFinite(factor) || factor < 1) {
    throw new Error(`retry.factor must be a number of at least 1, got ${show(factor)}`);
  }
  return { attempts, delay, factor, maxDelay };
}
