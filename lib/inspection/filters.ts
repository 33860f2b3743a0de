import { types } from 'node:util';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkChoice, checkCount, checkKeys, checkName } from '../support/validation.js';
import type { TaskKind } from '../task/task.js';
import type { RunStatus, TaskFilter, TaskState } from '../task/views.js';
import { decodeCursor, type Place } from './cursor.js';

/** The most items in a page. */
export const MAX_PAGE_SIZE = 500;

const DEFAULT_PAGE_SIZE = 50;
const KINDS: TaskKind[] = ['declared', 'stored', 'function'];
const STATES: TaskState[] = [
  'scheduled',
  'running',
  'waiting',
  'paused',
  'off',
  'orphaned',
  'failed',
  'done',
];
const STATUSES: RunStatus[] = ['running', 'succeeded', 'failed', 'lost', 'skipped', 'missed'];

/** A checked `TaskFilter`. */
export interface TaskRequest extends Omit<TaskFilter, 'cursor'> {
  readonly limit: number;
  /** The last name of the page before; empty for the first. */
  readonly after: string;
}

/** A checked `RunFilter`. */
export interface RunRequest {
  readonly name?: string;
  readonly status?: RunStatus;
  readonly since?: number;
  readonly until?: number;
  readonly limit: number;
  readonly after?: Exclude<Place, { at: 'task' }>;
}

/** Checks a user's filter for tasks. */
export function parseTaskFilter(filter: unknown): TaskRequest {
  return checking('Cannot list the tasks', () => {
    const keys = ['kind', 'state', 'handler', 'prefix', 'search', 'limit', 'cursor'];
    const given = checkKeys(filter ?? {}, keys, 'the filter');
    const search = typeof given.search === 'string' ? given.search.trim() : given.search;
    return {
      kind: ifGiven(given.kind, (kind) => checkChoice(kind, KINDS, 'kind')),
      state: ifGiven(given.state, (state) => checkChoice(state, STATES, 'state')),
      handler: ifGiven(given.handler, (handler) => checkName(handler, 'handler')),
      prefix: partOfName(given.prefix, 'prefix'),
      search: partOfName(search, 'search'),
      limit: pageSize(given.limit),
      after: ifGiven(given.cursor, (cursor) => decodeCursor(cursor, ['task']).name) ?? '',
    };
  });
}

/** Checks a user's filter for runs. */
export function parseRunFilter(filter: unknown): RunRequest {
  return checking('Cannot list the runs', () => {
    const keys = ['name', 'status', 'since', 'until', 'limit', 'cursor'];
    const given = checkKeys(filter ?? {}, keys, 'the filter');
    const since = ifGiven(given.since, (value) => checkTime(value, 'since'));
    const until = ifGiven(given.until, (value) => checkTime(value, 'until'));
    if (since !== undefined && until !== undefined && since > until) {
      throw new Error(`since ${show(given.since)} is after until ${show(given.until)}`);
    }
    return {
      name: ifGiven(given.name, (name) => checkName(name)),
      status: ifGiven(given.status, (status) => checkChoice(status, STATUSES, 'status')),
      since,
      until,
      limit: pageSize(given.limit),
      after: ifGiven(given.cursor, (cursor) => decodeCursor(cursor, ['claim', 'record'])),
    };
  });
}

function ifGiven<T>(value: unknown, check: (value: unknown) => T): T | undefined {
  return value === undefined || value === null ? undefined : check(value);
}

function pageSize(limit: unknown): number {
  return checkCount(limit ?? DEFAULT_PAGE_SIZE, 'limit', MAX_PAGE_SIZE);
}

/** Unlike a name, a part of one may be blank. */
function partOfName(value: unknown, what: string): string | undefined {
  if (typeof value === 'string' && /^\s{0,255}$/.test(value)) return value;
  return ifGiven(value, (text) => checkName(text, what));
}

function checkTime(value: unknown, what: string): number {
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value.getTime();
  throw new Error(`${what} must be a valid Date, got ${show(value)}`);
}
