import { orElse } from '../../support/errors.js';
import { memoize } from '../../support/memoize.js';
import { show } from '../../support/show.js';
import { checkChoice } from '../../support/validation.js';
import { type Cadence, nextTick } from '../../time/cadence.js';
import { compileCron, type DayMatch, describeCron, parseCron } from '../../time/cron.js';
import type { Duration } from '../../time/duration.js';
import type { ScheduleKind } from './kind.js';

/** A cron expression, with how to read it. */
export interface CronSchedule {
  /** Five or six fields, or a macro such as `@daily`. `'-'` turns the task off. */
  cron: string;
  /** An IANA zone or an offset. Default: the module's `timeZone`, else the process's. */
  timeZone?: string;
  /** With both day fields restricted: either matches (`'or'`, as in Nest) or both (`'and'`, as in Spring). */
  dayMatch?: DayMatch;
  /** No tick falls in this time after the task is first declared. */
  initialDelay?: Duration;
}

type StoredCron = CronSchedule & { type: 'cron'; initialDelay?: number };

// Tenants mostly share a few expressions, and describing a cron takes longer than reading its row.
const describerOf = memoize(3, (dayMatch: DayMatch | undefined) =>
  memoize(1000, (expression: string) => describeCron(expression, dayMatch)),
);

/** Ticks at the wall-clock times that a cron expression matches. */
export const cron: ScheduleKind<StoredCron> = {
  firstTick: (schedule, start) =>
    nextTick(cadence(schedule), Math.max(start, start + (schedule.initialDelay ?? 0) - 1)),
  nextTick: (schedule, _tick, time) => nextTick(cadence(schedule), time),
  cadence,
  options: ['dayMatch'],
  parse({ cron, dayMatch: given }, { timeZone, initialDelay, defersAmbiguity, warn }) {
    const dayMatch = given === undefined ? given : checkChoice(given, ['or', 'and'], 'dayMatch');
    const parsed = defersAmbiguity ? compileCron(cron, dayMatch).parsed : parseCron(cron, dayMatch);
    if (parsed.warning !== undefined) warn(parsed.warning);
    return { type: 'cron', cron: parsed.expression, timeZone, dayMatch, initialDelay };
  },
  summarize: ({ cron, timeZone }) => show(cron) + (timeZone ? ` in ${timeZone}` : ''),
  describe({ type, cron, timeZone, dayMatch }) {
    const description = orElse(() => describerOf(dayMatch)(cron), cron);
    return { type, description, cron, timeZone, ...(dayMatch && { dayMatch }) };
  },
};

function cadence({ cron, timeZone = 'UTC', dayMatch }: StoredCron): Cadence {
  return { cron, timeZone, dayMatch };
}
