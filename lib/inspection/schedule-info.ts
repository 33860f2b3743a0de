import { memoize } from '../support/memoize.js';
import type { Schedule } from '../task/schedule/schedule.js';
import type { ScheduleInfo } from '../task/views.js';
import { type DayMatch, describeCron } from '../time/cron.js';
import { formatDuration } from '../time/duration.js';

// Tenants mostly share a few expressions, and describing a cron takes longer than reading its row.
const describer = (dayMatch: DayMatch | 'default'): ((cron: string) => string) =>
  memoize(1000, (cron) => describeCron(cron, dayMatch === 'default' ? undefined : dayMatch));
const describerOf = memoize(3, describer);

/** Converts a schedule to its public view. */
export function scheduleInfoOf(schedule: Schedule): ScheduleInfo {
  switch (schedule.type) {
    case 'cron': {
      const { type, cron, timeZone, dayMatch } = schedule;
      const description = orElse(() => describerOf(dayMatch ?? 'default')(cron), cron);
      return { type, description, cron, timeZone, ...(dayMatch && { dayMatch }) };
    }
    case 'fixedRate':
    case 'fixedDelay': {
      const { type, period } = schedule;
      const time = formatDuration(period);
      const description = type === 'fixedRate' ? `Every ${time}` : `${time} after each run`;
      return { type, description, periodMs: period };
    }
    case 'once': {
      const at = new Date(schedule.at);
      return { type: 'once', description: `Once, at ${at.toISOString()}`, at };
    }
    case 'dependsOn': {
      const description = `After ${new Intl.ListFormat('en').format(schedule.names)}`;
      return { type: 'dependsOn', description, dependsOn: schedule.names };
    }
    case 'off':
      return { type: 'off', description: 'Off' };
  }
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
