import { types } from 'node:util';
import { nextTick } from './cadence.js';
import { type DayMatch, parseCron } from './cron.js';
import { show } from '../support/show.js';
import { normalizeZone, processZone, zoneOfOffset } from './zone.js';

/** The options of {@link nextRuns}. */
export interface NextRunsOptions {
  /** The runs are strictly after this time, which lies in the years 1970 to 9999. Default: now. */
  from?: Date;
  /** How many runs to return, up to 100,000. Default 5. */
  count?: number;
  /** An IANA zone or an offset such as `'+05:30'`. Default: this process's zone. */
  timeZone?: string;
  /** Minutes east of UTC, as in `@Cron`. Not together with `timeZone`. */
  utcOffset?: number;
  /**
   * With both day fields restricted: either matches (`'or'`, as in Nest) or both (`'and'`, as in
   * Spring). Default `'or'`, but `'and'` for an expression with `L`, `W` or `#`.
   */
  dayMatch?: DayMatch;
}

const KEYS = ['from', 'count', 'timeZone', 'utcOffset', 'dayMatch'];
const MAX_COUNT = 100_000;
const END_OF_TIME = Date.UTC(10_000, 0, 1);

/**
 * The next times at which a cron expression fires, exactly as the scheduler computes them. It needs
 * no module and no database, so it suits a form that checks and previews what a user typed.
 *
 * @example
 * nextRuns('0 0 9 * * MON-FRI', { timeZone: 'Asia/Seoul', count: 3 });
 *
 * @param cron Five or six fields, or a macro such as `@daily`.
 * @returns The times in ascending order; fewer than `count` only at the end of the year 9999.
 * @throws If the expression is invalid, is ambiguous or never fires, or an option is invalid.
 */
export function nextRuns(cron: string, options: NextRunsOptions = {}): Date[] {
  checkOptions(options);
  const from = options.from ?? new Date();
  const count = options.count ?? 5;
  if (!types.isDate(from) || !(from.getTime() >= 0 && from.getTime() < END_OF_TIME)) {
    throw new Error(`from must be a valid Date from 1970 to 9999, got ${show(from)}`);
  }
  if (!Number.isInteger(count) || count < 0 || count > MAX_COUNT) {
    throw new Error(`count must be a whole number from 0 to ${MAX_COUNT}, got ${show(count)}`);
  }
  const dayMatch = trimmedText(options.dayMatch)?.toLowerCase() as DayMatch | undefined;
  const { expression } = parseCron(cron, dayMatch);
  const cadence = { cron: expression, timeZone: zoneOf(options), dayMatch };

  const runs: Date[] = [];
  let tick: number | null = from.getTime();
  while (runs.length < count && (tick = nextTick(cadence, tick)) !== null) {
    runs.push(new Date(tick));
  }
  return runs;
}

/** A misspelt `timezone` would otherwise give believable times in the wrong zone. */
function checkOptions(options: unknown): void {
  if (Object.prototype.toString.call(options) !== '[object Object]') {
    throw new Error(`the options of nextRuns must be an object, got ${show(options)}`);
  }
  const unknown = Object.keys(options as object).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) {
    throw new Error(`unknown option ${show(unknown)} of nextRuns; known are ${KEYS.join(', ')}`);
  }
}

function zoneOf({ timeZone, utcOffset }: NextRunsOptions): string {
  const zone = trimmedText(timeZone);
  if (utcOffset === undefined || utcOffset === null) {
    return zone === undefined ? processZone() : normalizeZone(zone);
  }
  if (zone !== undefined) throw new Error('give timeZone or utcOffset, not both');
  return zoneOfOffset(utcOffset);
}

/** Returns a form field's value as trimmed text, or undefined if the field was left empty. */
function trimmedText(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  return (typeof value === 'string' ? value.trim() : show(value)) || undefined;
}
