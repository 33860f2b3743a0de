import { types } from 'node:util';
import { checking } from '../support/errors.js';
import { show } from '../support/show.js';
import {
  checkChoice,
  checkName,
  type FieldParsers,
  type ParsedFields,
  parseFields,
} from '../support/validation.js';
import type { RunFilter, RunStatus } from '../task/run-views.js';
import { decodeCursor } from './cursor.js';
import { checkPageSize, optional } from './filter-fields.js';

/** The most runs that `Inspector.recentRuns` returns for each task. */
export const MAX_RECENT_RUNS = 20;
export const OUTCOMES = ['succeeded', 'failed', 'lost'] as const;
export const RUN_STATUSES: RunStatus[] = ['running', ...OUTCOMES, 'skipped', 'missed'];

const RUN_FILTER = {
  name: optional(checkName),
  status: optional((value, key) => checkChoice(value, RUN_STATUSES, key)),
  since: optional(checkTime),
  until: optional(checkTime),
  limit: checkPageSize,
  cursor: optional((value) => decodeCursor(value, ['claim', 'record'])),
} satisfies FieldParsers<keyof RunFilter>;

export type ParsedRunFilter = ParsedFields<typeof RUN_FILTER>;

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

function checkTime(value: unknown, what: string): number {
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value.getTime();
  throw new Error(`${what} must be a valid Date, got ${show(value)}`);
}
