import type * as View from '../../../task/views.js';

export type { RunError } from '../../../task/run-record.js';
export type { Page, TaskState } from '../../../task/views.js';

/** The type of a public view after JSON serialization. */
type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

export type Run = Json<View.RunInfo>;
export type Task = Json<View.TaskInfo> & { recentRuns?: Run[] };
export type Schedule = Json<View.TaskInfo['schedule']>;
export type ClusterNode = Json<View.NodeInfo>;
export type Overview = Json<View.SchedulerOverview>;
export type Health = View.SchedulerHealth;

export const FINISHED_STATUSES = ['succeeded', 'failed', 'lost', 'skipped', 'missed'] as const;
export const RUN_STATUSES = ['running', ...FINISHED_STATUSES];

/** The cluster-wide data that the app passes to every page. */
export interface Cluster {
  overview: Overview;
  health: Health;
}

export interface CronPreview {
  cronExpression: string;
  timeZone: string;
  description: string;
  warning: string | null;
  nextRuns: string[];
}
