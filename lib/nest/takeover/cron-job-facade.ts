import type { JobHandle } from '../../runtime/job.js';
import type { TaskFunction } from '../../runtime/work.js';
import { checkingTask } from '../../support/errors.js';
import type { JobDefinition } from '../common/job-definition.js';
import {
  checkCronTime,
  type CronJob,
  type CronTime,
  type CronTimeClass,
  nextDateMethods,
} from './cron-job-methods.js';
import type { FireQueue } from './fire-queue.js';
import { stockSchedule } from './stock-marks.js';

/** A `@Cron` of this app. */
export interface DeclaredCron {
  readonly handle: JobHandle;
  /** The `CronJob` that the registry returns for the job. */
  readonly facade: CronJob;
  /** If set, the ticks call this in place of the method. */
  replacement?: TaskFunction;
}

const ANY_TIME = '* * * * *';

/** Registers a `@Cron`, and makes `facade`, which is a real `CronJob` with no timer, control it. */
export function declareCron(
  job: JobDefinition,
  facade: CronJob,
  register: (job: JobDefinition) => JobHandle,
  fires: FireQueue,
): DeclaredCron {
  const callbacks: (() => unknown)[] = [];
  const run: TaskFunction = async (taskRun) => {
    if (declared.replacement) return declared.replacement(taskRun);
    await job.run(taskRun);
    for (const callback of callbacks) await callback.call(facade);
  };
  const handle = register({ ...job, run });
  const declared: DeclaredCron = { handle, facade };

  const overrides: Partial<CronJob> = {
    name: job.name,
    cronTime: cronTimeOf(facade.cronTime.constructor as CronTimeClass, job.when),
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
    ...nextDateMethods(job.name, facade, handle),
    setTime(time) {
      const when = checkingTask(job.name, () => stockSchedule(checkCronTime(time).source, time));
      handle.setSchedule(when);
      facade.cronTime = time;
    },
    addCallback: (callback) => void callbacks.push(callback as () => unknown),
    fireOnTick: () => fires.add(job.name, () => handle.fire()),
  };
  Object.defineProperties(facade, Object.getOwnPropertyDescriptors(overrides));
  // In cron 3, which @nestjs/schedule 4 and 5 bring, `isActive` is called `running`.
  if ('running' in facade) Object.defineProperty(facade, 'running', { get: () => handle.offered });
  return declared;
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
