import type { TaskPolicy } from '../../task/policy.js';
import type { Exclusive, RecurringOptions } from '../../task/schedule/exclusive.js';
import type { TaskRun } from '../../task/task-run.js';
import { marking } from './marks.js';

interface JobOptions extends TaskPolicy {
  /** The job's name in the cluster. Default `Class.method`. */
  name?: string;
}

interface DependsOnSchedule {
  /** Runs once after all of these tasks have succeeded since this job last started. */
  dependsOn: string | readonly string[];
}

/** A value may come from `process.env`. If it turns out to be unset, the boot stops. */
type MaybeUnset<Kind> = { [Key in keyof Kind]: Kind[Key] | undefined };

/**
 * A job's schedule and policy, with exactly one of `cron`, `every`, `fixedRate`, `fixedDelay` and `dependsOn`.
 * A cron, duration, time, zone or calendar may hold placeholders, such as `'${report.cron:0 0 9 * * *}'`.
 * `'-'` turns the job off.
 */
export type ScheduledOptions = JobOptions &
  Exclusive<MaybeUnset<RecurringOptions | DependsOnSchedule>>;

/** A decorator that compiles only on a method that can be called with a `TaskRun`. */
type ScheduledDecorator = {
  <Method extends (run: TaskRun) => unknown>(
    target: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void;
  // No call matches this overload. Without one, the type is not a `MethodDecorator`, as `applyDecorators` needs.
  (target: never, key: never, descriptor: never): void;
};

/** Runs the method once per tick in the cluster, and calls it with the `TaskRun`. */
export function Scheduled(options: ScheduledOptions): ScheduledDecorator {
  return marking({ decorator: '@Scheduled', options });
}
