import { types } from 'node:util';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  checkChoice,
  checkCount,
  checkName,
  type FieldParsers,
  type ParsedFields,
  parseFields,
} from '../support/validation.js';
import type { TaskKind } from '../task/task.js';
import type { RunFilter, RunStatus, TaskFilter, TaskState } from '../task/views.js';
import { decodeCursor } from './cursor.js';

export const DEFAULT_PAGE_SIZE = 50;
export const MAX_PAGE_SIZE = 500;
/** The most runs that `Inspector.recentRuns` returns for each task. */
export const MAX_RECENT_RUNS = 20;
export const TASK_KINDS: TaskKind[] = ['declared', 'stored', 'function'];
export const TASK_STATES: TaskState[] = [
  'scheduled',
  'running',
  'waiting',
  'paused',
  'off',
  'orphaned',
  'failed',
  'done',
];
export const OUTCOMES = ['succeeded', 'failed', 'lost'] as const;
export const RUN_STATUSES: RunStatus[] = ['running', ...OUTCOMES, 'skipped', 'missed'];

const TASK_FILTER = {
  kind: optional((value, key) => checkChoice(value, TASK_KINDS, key)),
  state: optional((value, key) => checkChoice(value, TASK_STATES, key)),
  handler: optional(checkName),
  prefix: optional(checkPartOfName),
  search: optional((value, key) =>
    checkPartOfName(typeof value === 'string' ? value.trim() : value, key),
  ),
  limit: checkPageSize,
  cursor: optional((value) => decodeCursor(value, ['task'])),
} satisfies FieldParsers<keyof TaskFilter>;

const RUN_FILTER = {
  name: optional(checkName),
  status: optional((value, key) => checkChoice(value, RUN_STATUSES, key)),
  since: optional(checkTime),
  until: optional(checkTime),
  limit: checkPageSize,
  cursor: optional((value) => decodeCursor(value, ['claim', 'record'])),
} satisfies FieldParsers<keyof RunFilter>;

export type ParsedTaskFilter = ParsedFields<typeof TASK_FILTER>;
export type ParsedRunFilter = ParsedFields<typeof RUN_FILTER>;

/** Checks a user's filter for tasks. */
export function parseTaskFilter(filter: unknown): ParsedTaskFilter {
  return checking('Cannot list the tasks', () =>
    parseFields(filter ?? {}, TASK_FILTER, 'the filter'),
  );
}

/** Checks a user's filter for runs. */
export function parseRunFilter(filter: unknown): ParsedRunFilter {
  return checking('Cannot list the runs', () => {
    const parsed = parseFields(filter ?? {}, RUN_FILTER, 'the filter');
    const { since, until } = parsed;
    if (since !== undefined && until !== undefined && since > until) {
      throw new Error(`since ${show(new Date(since))} is after until ${show(new Date(until))}`);
    }
    return parsed;
  });
}

function optional<T>(parse: (value: unknown, key: string) => T) {
  return (value: unknown, key: string): T | undefined =>
    value === undefined || value === null ? undefined : parse(value, key);
}

function checkPageSize(value: unknown, what: string): number {
  return checkCount(value ?? DEFAULT_PAGE_SIZE, what, MAX_PAGE_SIZE);
}

/** Unlike a whole name, a prefix or search term may be blank. */
function checkPartOfName(value: unknown, what: string): string {
  return typeof value === 'string' && /^\s{0,255}$/.test(value) ? value : checkName(value, what);
}

function checkTime(value: unknown, what: string): number {
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value.getTime();
  throw new Error(`${what} must be a valid Date, got ${show(value)}`);
}
