import type { SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/job.js';
import { checkingTask } from '../../support/errors.js';
import type { JobDefinition } from '../common/job-definition.js';
import {
  checkCronTime,
  type CronJob,
  type CronTime,
  type CronTimeClass,
  fireOnTick,
  nextDateOf,
  nextDatesOf,
  type OnceStarted,
} from './cron-job-methods.js';
import { stockSchedule } from './stock-marks.js';

type CronJobClass = new (time: string, onTick: () => void) => CronJob;

const ANY_TIME = '* * * * *';

/** Registers a `@Cron`, and returns the `CronJob` that the registry shows for it: a real one, with no timer. */
export function cronJobFacade(
  sample: CronJob,
  job: JobDefinition,
  register: (job: JobDefinition) => JobHandle,
  onceStarted: OnceStarted,
): { handle: JobHandle; facade: CronJob } {
  const facade = new (sample.constructor as CronJobClass)(ANY_TIME, () => {});
  const CronTime = sample.cronTime.constructor as CronTimeClass;
  const callbacks: (() => unknown)[] = [];
  const handle = register({
    ...job,
    run: async (run) => {
      await job.run(run);
      for (const callback of callbacks) await callback.call(facade);
    },
  });

  const overrides: Partial<CronJob> = {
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
    nextDates: (count) => nextDatesOf(handle, facade.cronTime, count),
    nextDate: () => nextDateOf(job.name, nextDatesOf(handle, facade.cronTime, 1)),
    setTime(time) {
      const when = checkingTask(job.name, () => stockSchedule(checkCronTime(time).source, time));
      handle.setSchedule(when);
      facade.cronTime = time;
    },
    addCallback: (callback) => void callbacks.push(callback as () => unknown),
    fireOnTick: () => fireOnTick(job.name, () => handle.fire(), onceStarted),
  };
  Object.defineProperties(facade, Object.getOwnPropertyDescriptors(overrides));
  // In cron 3, which @nestjs/schedule 4 and 5 bring, `isActive` is called `running`.
  if ('running' in sample) Object.defineProperty(facade, 'running', { get: () => handle.offered });
  return { handle, facade };
}

/** Apps read `cronTime.source` and `timeZone`, so both are set even if `cron` cannot parse them. */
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
