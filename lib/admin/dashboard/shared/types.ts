import type { HoldInfo, LimitInfo } from '../../../task/limits/views.js';
import type { RunInfo } from '../../../task/run-views.js';
import type * as View from '../../../task/views.js';
import type * as Api from '../../api/views.js';

export type { CalendarInfo as Calendar } from '../../../task/calendars/views.js';
export type { RunError } from '../../../task/run-record.js';
export type { Page } from '../../../task/page.js';
export type { TaskState } from '../../../task/views.js';

/** The type of a public view after JSON serialization. */
export type Json<T> = T extends Date
  ? string
  : T extends object
    ? { [Key in keyof T]: Json<T[Key]> }
    : T;

/** During a deploy, a node of an older release may answer, and it leaves out the `Newer` keys. */
type FromAnyRelease<T, Newer extends keyof T> = Omit<T, Newer> & Partial<Pick<T, Newer>>;

export type Run = Json<RunInfo>;
export type Task = Json<View.TaskInfo> & { recentRuns?: Run[] };
export type Schedule = Json<View.TaskInfo['schedule']>;
export type ClusterNode = Json<View.NodeInfo>;
export type Overview = FromAnyRelease<Json<View.SchedulerOverview>, 'aborted'>;
export type Health = FromAnyRelease<Json<View.SchedulerHealth>, 'cluster'>;
export type Limit = Json<LimitInfo>;
export type Hold = Json<HoldInfo>;
export type CalendarSummary = Api.CalendarSummary;
export type NextRuns = Json<Api.NextRuns>;
export type BackfillPreview = Json<Api.BackfillPreview>;

export const FINISHED_STATUSES = ['succeeded', 'failed', 'lost', 'skipped', 'missed'] as const;
export const RUN_STATUSES = ['running', ...FINISHED_STATUSES];

/** The cluster-wide data that the app passes to every page. */
export interface Cluster {
  overview: Overview;
  health: Health;
  /** The holds that the banners show, which are fresher than those in `health`. */
  holds: Hold[];
}

/** Whether the clock alone determines a schedule's ticks, so that they can be listed and backfilled. */
export function hasTicks({ type }: Schedule): boolean {
  return type === 'cron' || type === 'every' || type === 'fixedRate';
}

/** Whether a task has failed since its last success. An aborted one-off has a count without a failure. */
export function isFailing({ consecutiveFailures, schedule, lastRun }: Task): boolean {
  return consecutiveFailures > 0 && !(schedule.type === 'once' && lastRun?.aborted);
}
