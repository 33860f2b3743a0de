import type { SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/catalog/job.js';
import { checkingTask, messageOf } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { zoneOfOffset } from '../../time/zone.js';
import type { JobDefinition } from '../common/job-definition.js';
import { logger } from '../common/logger.js';
import { stockSchedule } from './stock-marks.js';

/** The `CronJob` of the `cron` package. */
export type CronJob = ReturnType<SchedulerRegistry['getCronJob']>;
type CronTime = CronJob['cronTime'];
type DateTime = ReturnType<CronJob['nextDate']>;

type CronJobClass = new (time: string, onTick: () => void) => CronJob;
type CronTimeClass = new (source: string | Date) => CronTime;

const ANY_TIME = '* * * * *';

/** Places a `@Cron`, and gives the real `CronJob` that the registry shows for it. That job has no timer. */
export function cronJobFacade(
  specimen: CronJob,
  job: JobDefinition,
  place: (job: JobDefinition) => JobHandle,
  onceStarted: (work: () => Promise<void>) => Promise<void>,
): { handle: JobHandle; facade: CronJob } {
  const facade = new (specimen.constructor as CronJobClass)(ANY_TIME, () => {});
  const CronTime = specimen.cronTime.constructor as CronTimeClass;
  const callbacks: (() => unknown)[] = [];
  const handle = place({
    ...job,
    run: async (run) => {
      await job.run(run);
      for (const callback of callbacks) await callback.call(facade);
    },
  });

  const nextDates = (count = 0): DateTime[] =>
    dateTimesOf(handle.nextDates(count), facade.cronTime);

  const behaviour: Partial<CronJob> = {
    name: job.name,
    cronTime: cronTimeOf(CronTime, job.when),
    get isActive() {
      return handle.offered;
    },
    get isCallbackRunning() {
      return handle.running;
    },
    get lastExecution() {
      return handle.lastDate();
    },
    start: () => handle.start(),
    stop(): undefined {
      handle.stop();
    },
    lastDate: () => handle.lastDate(),
    nextDates,
    nextDate() {
      const [next] = nextDates(1);
      if (next === undefined) throw new Error(`The job ${show(job.name)} has no next run`);
      return next;
    },
    setTime(time) {
      const when = checkingTask(job.name, () => {
        if (time?.source === undefined)
          throw new Error(`setTime needs a CronTime, got ${show(time)}`);
        return stockSchedule(time.source, time);
      });
      handle.setSchedule(when);
      facade.cronTime = time;
    },
    addCallback: (callback) => void callbacks.push(callback as () => unknown),
    // Apps do not await it, since the stock one never rejects.
    fireOnTick: () =>
      onceStarted(() =>
        handle.fire().catch((error: unknown) => {
          logger.error(`Task ${show(job.name)} could not be fired: ${messageOf(error)}`);
        }),
      ),
  };
  Object.defineProperties(facade, Object.getOwnPropertyDescriptors(behaviour));
  // In cron 3, which @nestjs/schedule 4 and 5 bring, `isActive` is called `running`.
  if ('running' in specimen)
    Object.defineProperty(facade, 'running', { get: () => handle.offered });
  return { handle, facade };
}

/** Dates as Luxon's, in the zone of a job's time. */
export function dateTimesOf(dates: readonly Date[], cronTime: CronTime): DateTime[] {
  const { timeZone, utcOffset } = cronTime;
  const zone = utcOffset === undefined ? timeZone : zoneOfOffset(utcOffset);
  return dates.map((date) => {
    const time = new (cronTime.constructor as CronTimeClass)(date).source as DateTime;
    const zoned = time.setZone(zone?.replace(/^[+-]/, 'UTC$&'));
    return zoned.isValid ? zoned : time;
  });
}

/** Apps read a job's `cronTime.source` and `timeZone`, also where only we can parse them. */
function cronTimeOf(CronTime: CronTimeClass, when: unknown): CronTime {
  const { cron, timeZone } = when as { cron?: string; timeZone?: string };
  let time: CronTime;
  try {
    time = new CronTime(cron ?? (when as Date));
  } catch {
    time = Object.assign(new CronTime(ANY_TIME), { source: cron });
  }
  time.timeZone = timeZone || time.timeZone;
  return time;
}
