// What the `CronJob` of a `@Cron` and a `CronJob` from `addCronJob` have in common.
import type { SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/job.js';
import { messageOf } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { zoneOfOffset } from '../../time/zone.js';
import { logger } from '../common/logger.js';

/** The `CronJob` of the `cron` package. */
export type CronJob = ReturnType<SchedulerRegistry['getCronJob']>;
/** The schedule of a `CronJob`. */
export type CronTime = CronJob['cronTime'];
/** The constructor of a `CronTime`. */
export type CronTimeClass = new (source: string | Date) => CronTime;
type DateTime = ReturnType<CronJob['nextDate']>;

/** Calls `work` now or, during the boot, once the scheduler has started. */
export type OnceStarted = (work: () => Promise<void>) => Promise<void>;

/** `nextDates`: returns the next ticks as Luxon dates, in the job's zone. */
export function nextDatesOf(
  handle: Pick<JobHandle, 'nextDates'>,
  cronTime: CronTime,
  count = 0,
): DateTime[] {
  const { timeZone, utcOffset } = cronTime;
  const zone = utcOffset === undefined ? timeZone : zoneOfOffset(utcOffset);
  return handle.nextDates(count).map((date) => {
    const time = new (cronTime.constructor as CronTimeClass)(date).source as DateTime;
    const zoned = time.setZone(zone?.replace(/^[+-]/, 'UTC$&'));
    return zoned.isValid ? zoned : time;
  });
}

/** `nextDate`: returns the first of `nextDates`, and throws if there is none. */
export function nextDateOf(name: string, [next]: readonly DateTime[]): DateTime {
  if (next === undefined) throw new Error(`The job ${show(name)} has no next run`);
  return next;
}

/** `fireOnTick`: logs a failure and never rejects, because apps do not await this method. */
export function fireOnTick(
  name: string,
  fire: () => Promise<void>,
  onceStarted: OnceStarted,
): Promise<void> {
  return onceStarted(() =>
    fire().catch((error: unknown) => {
      logger.error(`Task ${show(name)} could not be fired: ${messageOf(error)}`);
    }),
  );
}

/** Refuses an argument of `setTime` that is not a `CronTime`. */
export function checkCronTime(time: CronTime): CronTime {
  if (time?.source === undefined) throw new Error(`setTime needs a CronTime, got ${show(time)}`);
  return time;
}
