import type * as View from '../../../task/views.js';

export type { RunError } from '../../../task/run-record.js';
export type { Page, RunStatus, TaskProblem, TaskState } from '../../../task/views.js';

/** A view after its trip through JSON. */
type Json<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: Json<T[Key]> } : T;

export type Run = Json<View.RunInfo>;
export type Task = Json<View.TaskInfo> & { recentRuns?: Run[] };
export type Schedule = Json<View.ScheduleInfo>;
export type ClusterNode = Json<View.NodeInfo>;
export type Overview = Json<View.SchedulerOverview>;
export type Health = View.SchedulerHealth;

/** What every page knows of the whole. */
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
