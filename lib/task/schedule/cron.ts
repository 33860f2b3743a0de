import { orElse } from '../../support/errors.js';
import { memoize } from '../../support/memoize.js';
import { show } from '../../support/show.js';
import { checkChoice } from '../../support/validation.js';
import { type Cadence, nextTick } from '../../time/cadence.js';
import { compileCron, type DayMatch, describeCron, parseCron } from '../../time/cron.js';
import type { Duration } from '../../time/duration.js';
import { BOUND_KEYS, rangeOf } from './bounds.js';
import { cadenceRuleOf, CALENDAR_KEYS } from './calendar-rule.js';
import type { ScheduleKind } from './kind.js';
import { hasRules, type Rules } from './rules.js';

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

type StoredCron = CronSchedule & Rules & { type: 'cron'; initialDelay?: number };

// Tenants mostly share a few expressions, and describing a cron takes longer than reading its row.
const describerOf = memoize(3, (dayMatch: DayMatch | undefined) =>
  memoize(1000, (expression: string) => describeCron(expression, dayMatch)),
);

/** Ticks at the wall-clock times that a cron expression matches. */
export const cron: ScheduleKind<StoredCron> = {
  firstTick(schedule, start) {
    // Without a `startAt`, a task that is made at the very time of a tick begins with the next one.
    const delay = schedule.startAt === undefined ? Math.max(1, schedule.initialDelay ?? 0) : 0;
    return nextTick(cadence(schedule), start + delay - 1);
  },
  nextTick: (schedule, _tick, time) => nextTick(cadence(schedule), time),
  cadence,
  options: ['dayMatch'],
  rules: [...BOUND_KEYS, ...CALENDAR_KEYS],
  parse({ cron, dayMatch: given }, { timeZone, initialDelay, rules, defersAmbiguity, warn }) {
    const dayMatch = given === undefined ? given : checkChoice(given, ['or', 'and'], 'dayMatch');
    const parsed = defersAmbiguity ? compileCron(cron, dayMatch).parsed : parseCron(cron, dayMatch);
    if (parsed.warning !== undefined) warn(parsed.warning);
    return { type: 'cron', cron: parsed.expression, timeZone, dayMatch, initialDelay, ...rules };
  },
  summarize: ({ cron, timeZone }) => show(cron) + (timeZone ? ` in ${timeZone}` : ''),
  describe({ type, cron, timeZone, dayMatch }) {
    const description = orElse(() => describerOf(dayMatch)(cron), cron);
    return { type, description, cron, timeZone, ...(dayMatch && { dayMatch }) };
  },
};

function cadence(schedule: StoredCron): Cadence {
  const { cron, timeZone = 'UTC', dayMatch } = schedule;
  if (!hasRules(schedule)) return { cron, timeZone, dayMatch };
  return { cron, timeZone, dayMatch, ...rangeOf(schedule), ...cadenceRuleOf(schedule) };
}
