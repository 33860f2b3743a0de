import { types } from 'node:util';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  checkBoolean,
  checkChoice,
  checkDate,
  checkName,
  type FieldParsers,
  type ParsedFields,
  parseFields,
} from '../support/validation.js';
import type { RunFilter, RunStatus } from '../task/run-views.js';
import { checkDuration, type Duration } from '../time/duration.js';
import { decodeCursor } from './cursor.js';
import { checkPageSize, optional } from './filter-fields.js';

/** The most runs that `Inspector.recentRuns` returns for each task. */
export const MAX_RECENT_RUNS = 20;
export const OUTCOMES = ['succeeded', 'failed', 'lost'] as const;
export const RUN_STATUSES: RunStatus[] = ['running', ...OUTCOMES, 'skipped', 'missed'];

const RUN_FILTER = {
  name: optional(checkName),
  handler: optional(checkName),
  node: optional(checkName),
  status: optional(checkStatuses),
  aborted: optional(checkBoolean),
  during: optional(checkSpan),
  since: optional(checkDate),
  until: optional(checkDate),
  limit: checkPageSize,
  cursor: optional((value) => decodeCursor(value, ['claim', 'record'])),
} satisfies FieldParsers<keyof RunFilter>;

/** Which timeline to read. */
export interface TimelineRequest {
  /** Only this task's runs. */
  name?: string;
  /** How far it reaches back from `to`. Default 5 minutes. */
  span?: Duration;
  /** Its end. Default: the database's present time. */
  to?: Date;
}

const LONGEST_SPAN_DAYS = 31;

const TIMELINE_REQUEST = {
  name: optional(checkName),
  span: (value, key) => {
    const span = checkDuration(value ?? '5m', key, 1000);
    if (span <= LONGEST_SPAN_DAYS * 24 * 3_600_000) return span;
    throw new Error(`${key} must be at most ${LONGEST_SPAN_DAYS} days, got ${show(value)}`);
  },
  to: optional(checkDate),
} satisfies FieldParsers<keyof TimelineRequest>;

export type ParsedRunFilter = ParsedFields<typeof RUN_FILTER>;

/** Checks a user's filter for runs. */
export function parseRunFilter(filter: unknown): ParsedRunFilter {
  return checking('Cannot list the runs', () => {
    const parsed = parseFields(filter ?? {}, RUN_FILTER, 'the filter');
    checkOrder(['since', parsed.since], ['until', parsed.until]);
    return parsed;
  });
}

/** Checks a request for a timeline. */
export function parseTimelineRequest(request: unknown): ParsedFields<typeof TIMELINE_REQUEST> {
  return checking('Cannot read the timeline', () =>
    parseFields(request, TIMELINE_REQUEST, 'the request'),
  );
}

/** Refuses an empty list, which one caller would mean as all statuses and another as none. */
function checkStatuses(value: unknown, what: string): RunStatus[] {
  const given: unknown[] = Array.isArray(value) ? Array.from(value) : [value];
  if (given.length === 0) throw new Error(`${what} must name at least one status, got []`);
  return [...new Set(given.map((status) => checkChoice(status, RUN_STATUSES, what)))];
}

function checkSpan(value: unknown, what: string): { from?: number; to?: number } {
  // A date has no keys, and would pass as a span without ends.
  if (types.isDate(value)) throw new Error(`${what} must be { from, to }, got ${show(value)}`);
  const end = optional((time, key) => checkDate(time, `${what}.${key}`));
  const span = parseFields(value, { from: end, to: end }, what);
  checkOrder(['from', span.from], ['to', span.to]);
  return span;
}

type NamedTime = [name: string, time: number | undefined];

function checkOrder([firstName, first]: NamedTime, [lastName, last]: NamedTime): void {
  if (first === undefined || last === undefined || first <= last) return;
  const [start, end] = [first, last].map((time) => show(new Date(time)));
  throw new Error(`${firstName} ${start} is after ${lastName} ${end}`);
}
