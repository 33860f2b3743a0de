import type { TaskPolicy } from '../../task/policy.js';
import type { DayMatch } from '../../time/cron.js';
import type { Duration } from '../../time/duration.js';
import { marking } from './marks.js';

/**
 * A job's schedule and policy. Give one of `cron`, `fixedRate`, `fixedDelay` and `dependsOn`. A cron,
 * duration or zone may hold placeholders, such as `'${report.cron:0 0 9 * * *}'`; `'-'` turns the job off.
 */
export interface ScheduledOptions extends TaskPolicy {
  /** The job's name in the cluster. Default `Class.method`. */
  name?: string;
  /** Five or six fields, or a macro such as `@daily`. */
  cron?: string;
  /** The time from one tick to the next, without drift. */
  fixedRate?: Duration;
  /** The time from the end of a run, on whichever node, to the next. */
  fixedDelay?: Duration;
  /** Runs once after all of these tasks have succeeded since this job last started. */
  dependsOn?: string | readonly string[];
  /** The wait before the first tick, from when the job is first declared. Default 0. */
  initialDelay?: Duration;
  /** The zone of `cron`. Default: the module's `timeZone`, else the process's. */
  timeZone?: string;
  /** With both day fields restricted: either matches (`'or'`, as in Nest) or both (`'and'`, as in Spring). */
  dayMatch?: DayMatch;
}

/** Runs the method once per tick in the cluster, and calls it with the `TaskRun`. */
export function Scheduled(options: ScheduledOptions): MethodDecorator {
  return marking({ decorator: '@Scheduled', options });
}
