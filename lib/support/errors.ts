import { show } from './show.js';

const NAMES_SHOWN = 10;
const AGGREGATE_DEPTH = 2;

/** The first few of some names, for a log. */
export function showSome(names: readonly string[]): string {
  return names.slice(0, NAMES_SHOWN).map(show).join(', ');
}

/** A name, schedule, payload or option was refused. Nothing was stored. */
export class InvalidTaskError extends Error {
  override readonly name: string = 'InvalidTaskError';
}

/** The call names a job that a live node declares in its code. Nothing was changed. */
export class DeclaredJobError extends Error {
  override readonly name: string = 'DeclaredJobError';
}

/** What the call was meant for has changed since the caller read it. Nothing was changed. */
export class ConflictError extends Error {
  override readonly name: string = 'ConflictError';
}

/** The database could not be reached, or refused a statement. `cause` is the driver's error. */
export class SchedulerDatabaseError extends Error {
  override readonly name: string = 'SchedulerDatabaseError';
}

/** Errors of calls that would have waited for someone else, had the run's transaction let them. */
export const couldNotWait = new WeakSet<object>();

/** The message of anything that was thrown. */
export function messageOf(error: unknown, depth = 0): string {
  if (typeof error === 'string') return error;
  const { name, message, code, errors } = (error ?? {}) as Record<string, unknown>;
  if (typeof message !== 'string') return show(error);
  const own = message === '' && typeof code === 'string' ? code : message;
  // An `AggregateError`, as of a refused connection to several addresses, says little itself.
  const isAggregate = Array.isArray(errors) && (name === 'AggregateError' || message === '');
  if (!isAggregate || depth === AGGREGATE_DEPTH) return own;
  const parts = errors.slice(0, NAMES_SHOWN).map((inner) => messageOf(inner, depth + 1));
  if (errors.length > parts.length) parts.push(`and ${errors.length - parts.length} more`);
  return [own, parts.filter(Boolean).join('; ')].filter(Boolean).join(': ');
}

/** Runs a check, and puts its subject in front of what it throws, in an error of the class `As`. */
export function checking<T>(
  subject: string | (() => string),
  check: () => T,
  As: new (message: string) => Error = InvalidTaskError,
): T {
  try {
    return check();
  } catch (error) {
    throw new As(`${typeof subject === 'string' ? subject : subject()}: ${messageOf(error)}`);
  }
}

/** Runs a check, and puts the task's name in front of what it throws. */
export function checkingTask<T>(name: unknown, check: () => T): T {
  return checking(() => `Task ${show(name)}`, check);
}

/**
 * Returns `fallback` if `read` throws. Another node may have stored a cron or zone that this node
 * cannot parse, and one such row must not fail a whole list.
 */
export function orElse<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}
