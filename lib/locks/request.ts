import { show } from '../support/show.js';
import { checkKeys, checkName } from '../support/validation.js';
import { checkDuration } from '../time/duration.js';
import { checkingLock } from './errors.js';

/** How long a grant lasts, in milliseconds. */
export interface Terms {
  /** What the store is asked for at a time. */
  readonly lease: number;
  /** Where renewal stops; may be infinite. */
  readonly atMost: number;
  readonly atLeast: number;
}

/** A checked call for locks. */
export interface LockRequest extends Terms {
  /** Distinct, and in the order in which every process takes them. */
  readonly names: readonly string[];
  readonly wait: number;
  readonly signal?: AbortSignal;
}

/** What a call gets where it says nothing. */
export interface LockDefaults {
  readonly lease: number;
  readonly wait: number;
}

export const TRY_KEYS = ['lockAtMostFor', 'lockAtLeastFor'];
export const WAIT_KEYS = [...TRY_KEYS, 'wait', 'signal'];

const MAX_NAMES = 1000;
const LONGEST_MS = 365 * 86_400_000;

/** A time for which a lock is held. */
export function checkSpan(value: unknown, what: string, min = 1): number {
  const span = checkDuration(value, what, min);
  if (span > LONGEST_MS) throw new Error(`${what} must be at most 365 days, got ${show(value)}`);
  return span;
}

export function checkWait(value: unknown, what: string): number {
  return value === Infinity ? value : checkDuration(value, what);
}

/** Checks `lockAtMostFor` and `lockAtLeastFor`, each by itself and against the other. */
export function checkLimits(most: unknown, least: unknown): Omit<Terms, 'lease'> {
  const atMost = most === undefined ? Infinity : checkSpan(most, 'lockAtMostFor');
  const atLeast = least === undefined ? 0 : checkSpan(least, 'lockAtLeastFor', 0);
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
  defaults: LockDefaults,
): LockRequest {
  return checkingLock(
    () => `Lock ${show(names)}`,
    () => {
      const given = checkKeys(options ?? {}, keys, 'the options');
      return {
        names: checkNames(names),
        lease: defaults.lease,
        ...checkLimits(given.lockAtMostFor, given.lockAtLeastFor),
        wait: given.wait === undefined ? defaults.wait : checkWait(given.wait, 'wait'),
        signal: checkSignal(given.signal),
      };
    },
  );
}

function checkNames(value: unknown): string[] {
  const names: unknown[] = Array.isArray(value) ? value : [value];
  if (names.length === 0 || names.length > MAX_NAMES) {
    throw new Error(`give 1 to ${MAX_NAMES} names, got ${names.length}`);
  }
  // By UTF-16 code units, whatever the locale. Nodes of different versions must agree on this order.
  return [...new Set(Array.from(names, (name) => checkName(name)))].sort();
}

function checkSignal(value: unknown): AbortSignal | undefined {
  if (value === undefined || value instanceof AbortSignal) return value;
  throw new Error(`signal must be an AbortSignal, got ${show(value)}`);
}
