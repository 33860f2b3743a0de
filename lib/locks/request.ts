import { show } from '../support/show.js';
import { checkKeys, checkName } from '../support/validation.js';
import { checkDuration } from '../time/duration.js';
import { checkingLockName } from './errors.js';

/** How long a lock is held, in milliseconds. */
export interface LockDurations {
  /** The time to live that each renewal asks the store for. */
  readonly lease: number;
  /** `lockAtMostFor`, or `Infinity`. */
  readonly atMost: number;
  readonly atLeast: number;
}

/** The validated arguments of a call that acquires locks. */
export interface LockRequest extends LockDurations {
  /** Distinct and sorted, so that every process acquires them in the same order. */
  readonly names: readonly string[];
  readonly wait: number;
  readonly signal?: AbortSignal;
}

/** One app's checked `locks` option, in milliseconds. */
export interface LockSettings {
  readonly lease: number;
  readonly wait: number;
  readonly defaultLockAtMostFor?: number;
  readonly defaultLockAtLeastFor?: number;
}

export const TRY_KEYS = ['lockAtMostFor', 'lockAtLeastFor'];
export const WAIT_KEYS = [...TRY_KEYS, 'wait', 'signal'];

const MAX_NAMES = 1000;
const LONGEST_MS = 365 * 86_400_000;

/** Checks a duration for which a lock is held, and returns it in milliseconds. */
export function checkLockDuration(value: unknown, what: string, min = 1): number {
  const ms = checkDuration(value, what, min);
  if (ms > LONGEST_MS) throw new Error(`${what} must be at most 365 days, got ${show(value)}`);
  return ms;
}

export function checkWait(value: unknown, what: string): number {
  return value === Infinity ? value : checkDuration(value, what);
}

/** Checks `lockAtMostFor` and `lockAtLeastFor`, each by itself and against the other. */
export function checkLimits(most: unknown, least: unknown): Omit<LockDurations, 'lease'> {
  const atMost = most === undefined ? Infinity : checkLockDuration(most, 'lockAtMostFor');
  const atLeast = least === undefined ? 0 : checkLockDuration(least, 'lockAtLeastFor', 0);
  if (atLeast > atMost) {
    throw new Error(`lockAtLeastFor (${atLeast} ms) is above lockAtMostFor (${atMost} ms)`);
  }
  return { atMost, atLeast };
}

/** Checks a call's names, and its options, of which only `keys` are allowed. */
export function checkRequest(
  names: unknown,
  options: unknown,
  keys: readonly string[],
  defaults: LockSettings,
): LockRequest {
  return checkingLockName(names, () => {
    const given = checkKeys(options ?? {}, keys, 'the options');
    return {
      names: checkNames(names),
      lease: defaults.lease,
      ...checkLimits(given.lockAtMostFor, given.lockAtLeastFor),
      wait: given.wait === undefined ? defaults.wait : checkWait(given.wait, 'wait'),
      signal: checkSignal(given.signal),
    };
  });
}

function checkNames(value: unknown): string[] {
  const names: unknown[] = Array.isArray(value) ? value : [value];
  if (names.length === 0 || names.length > MAX_NAMES) {
    throw new Error(`give 1 to ${MAX_NAMES} names, got ${names.length}`);
  }
  // The sort ignores the locale, because all nodes, of any version, must agree on the order.
  return [...new Set(Array.from(names, (name) => checkName(name)))].sort();
}

function checkSignal(value: unknown): AbortSignal | undefined {
  if (value === undefined || value instanceof AbortSignal) return value;
  throw new Error(`signal must be an AbortSignal, got ${show(value)}`);
}
