// Everything that depends on the private parts of an app's CronJob, in cron 3 and 4.
import type { TaskPolicy } from '../../task/policy.js';
import { checkCronTime, type CronJob, type CronTime } from './cron-job-methods.js';
import { stockPolicyOf, stockSchedule } from './stock-marks.js';

/** The fields of a `CronJob` that its type hides, or that only cron 3 has. */
interface Internals {
  _callbacks: ((this: unknown, onComplete: unknown) => unknown)[];
  _timeout?: NodeJS.Timeout;
  _isActive?: boolean;
  _isCallbackRunning?: boolean;
  running?: boolean;
}

/** A `CronJob` with its private fields visible. */
export type InternalCronJob = Pick<CronJob, keyof CronJob> & Internals;

const DEFAULT_THRESHOLD_MS = 250;

/**
 * Whether a registry entry is a `CronJob` that can run without its timer. A started job of cron 2
 * has the same private fields, but stores its zone elsewhere and counts months from 0.
 */
export function isKnownCronJob(entry: unknown): entry is InternalCronJob {
  const job = Object(entry) as Partial<InternalCronJob>;
  return (
    Array.isArray(job._callbacks) &&
    job.cronTime?.source !== undefined &&
    typeof job.cronTime.realDate === 'boolean' &&
    'lastExecution' in job &&
    typeof (job._isActive ?? job.running) === 'boolean'
  );
}

/** Whether the job is of cron 3, which calls `isActive` `running`. */
export function isCron3(job: InternalCronJob): boolean {
  return job._isActive === undefined;
}

/** Returns the time of a `CronTime` that was made from a `Date`, and undefined for an expression. */
export function dateOf({ source }: CronTime): number | undefined {
  return typeof source === 'string' ? undefined : source.toMillis();
}

/** Converts a `CronTime` to a schedule of this package. */
export function scheduleOf(
  time: CronTime,
  job: InternalCronJob,
  moduleZone: string | undefined,
): unknown {
  const { source, timeZone } = checkCronTime(time);
  // cron 4 fills in the system's zone if the app named none, and does not record that it did. As the
  // app may have named that zone, the module's zone must not replace it.
  const isProcessZone = !isCron3(job) && moduleZone === undefined && timeZone === systemZone();
  return stockSchedule(source, isProcessZone ? {} : time);
}

/** Returns the policy that a job's options imply. An option with its default value counts as not set. */
export function policyOf({ threshold, waitForCompletion }: InternalCronJob): TaskPolicy {
  const ownThreshold = threshold === DEFAULT_THRESHOLD_MS ? undefined : threshold;
  return stockPolicyOf(ownThreshold, waitForCompletion || undefined);
}

/**
 * Calls a job's callbacks as its `fireOnTick` does, but always waits for them, since the run holds the
 * lock. The `errorHandler` gets each error, and the first one fails the run.
 */
export async function callCallbacks(job: InternalCronJob): Promise<void> {
  const errors: unknown[] = [];
  const fail = (error: unknown): void => void errors.push(error);
  const results: Promise<unknown>[] = [];
  try {
    for (const callback of job._callbacks) {
      const result = callback.call(job.context, job.onComplete);
      if (job.waitForCompletion) await result;
      else results.push(Promise.resolve(result).catch(fail));
    }
  } catch (error) {
    fail(error);
  }
  await Promise.all(results);
  for (const error of errors) job.errorHandler?.(error);
  if (errors.length > 0) throw errors[0];
}

function systemZone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone;
}
