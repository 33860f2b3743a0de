// What the `CronJob` of a `@Cron` and a `CronJob` from `addCronJob` have in common.
import type { SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/job.js';
import { show } from '../../support/show.js';
import { zoneOfOffset } from '../../time/zone.js';

/** The `CronJob` of the `cron` package. */
export type CronJob = ReturnType<SchedulerRegistry['getCronJob']>;
/** The schedule of a `CronJob`. */
export type CronTime = CronJob['cronTime'];
/** The constructor of a `CronTime`. */
export type CronTimeClass = new (source: string | Date) => CronTime;
type DateTime = ReturnType<CronJob['nextDate']>;

/** Returns `nextDates` and `nextDate` for a job of the cluster. They give Luxon dates in the job's zone. */
export function nextDateMethods(
  name: string,
  job: Pick<CronJob, 'cronTime'>,
  handle: Pick<JobHandle, 'nextDates'>,
): Pick<CronJob, 'nextDates' | 'nextDate'> {
  const nextDates = (count = 0): DateTime[] => {
    const { timeZone, utcOffset, constructor } = job.cronTime;
    const zone = utcOffset === undefined ? timeZone : zoneOfOffset(utcOffset);
    return handle.nextDates(count).map((date) => {
      const time = new (constructor as CronTimeClass)(date).source as DateTime;
      const zoned = time.setZone(zone?.replace(/^[+-]/, 'UTC$&'));
      return zoned.isValid ? zoned : time;
    });
  };
  const nextDate = (): DateTime => {
    const [next] = nextDates(1);
    if (next === undefined) throw new Error(`The job ${show(name)} has no next run`);
    return next;
  };
  return { nextDates, nextDate };
}

/** Refuses an argument of `setTime` that is not a `CronTime`. */
export function checkCronTime(time: CronTime): CronTime {
  if (time?.source === undefined) throw new Error(`setTime needs a CronTime, got ${show(time)}`);
  return time;
}
