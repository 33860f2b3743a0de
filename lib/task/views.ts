import type { DayMatch } from '../time/cron.js';
import type { TaskPolicy } from './policy.js';
import type { RunError } from './run-record.js';
import type { RunOutcome, TaskKind } from './task.js';

/** One page of a list. */
export interface Page<Item> {
  /** The page's items. */
  items: Item[];
  /** Pass it as `cursor` for the next page; null on the last. */
  nextCursor: string | null;
}

/** Which page of a list to give. */
export interface PageRequest {
  /** The most items, up to 500. Default 50. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string;
}

/**
 * What a task is doing. `waiting`: for the tasks that it depends on. `off`: its schedule is `'-'`, or
 * every node has stopped it. `orphaned`: no live node can run it. `failed`: a one-off that failed for
 * good. `done`: a one-off that has run, and is remembered so that it is not registered again.
 */
export type TaskState =
  'scheduled' | 'running' | 'waiting' | 'paused' | 'off' | 'orphaned' | 'failed' | 'done';

/** A schedule, for people and programs to read. */
export interface ScheduleInfo {
  /** The kind of schedule. */
  type: 'cron' | 'fixedRate' | 'fixedDelay' | 'once' | 'dependsOn' | 'off';
  /** The schedule in English words. */
  description: string;
  /** The expression of a `cron`. */
  cron?: string;
  /** The zone that a `cron` is read in. */
  timeZone?: string;
  /** How the day fields of a `cron` combine, if that was chosen. */
  dayMatch?: DayMatch;
  /** The period of a `fixedRate` or `fixedDelay`. */
  periodMs?: number;
  /** The time of a `once`. */
  at?: Date;
  /** The tasks that a `dependsOn` names. */
  dependsOn?: string[];
}

/** A task, as operators see it. */
export interface TaskInfo {
  /** The task's name. */
  name: string;
  /** Where its work lives. */
  kind: TaskKind;
  /** A stored task's handler. */
  handler: string | null;
  /** A stored task's payload. Lists leave it out. */
  payload?: unknown;
  /** What it is doing. */
  state: TaskState;
  /** Whether it is paused, which a running task can be too. */
  paused: boolean;
  /** The schedule that holds. */
  schedule: ScheduleInfo;
  /** Whether that comes from the code or from a row in the schedule table. */
  source: 'code' | 'table';
  /** The schedule that holds without such a row. */
  codeSchedule: ScheduleInfo;
  /** Why the task's row in the schedule table was not taken. */
  scheduleError: string | null;
  /** A declared job's policy; for other tasks, what the call gave. Durations are milliseconds. */
  policy: TaskPolicy;
  /** When it runs next, a retry included. */
  nextRunAt: Date | null;
  /** The dependencies that hold it back, each with how its last run ended. */
  waitingFor: { name: string; lastOutcome: RunOutcome | null }[];
  /** The run in progress. */
  running: RunInfo | null;
  /** How its last run ended, which is known with history off too. */
  lastRun: { status: RunOutcome; finishedAt: Date; errorMessage: string | null } | null;
  /** When a run last succeeded. */
  lastSuccessAt: Date | null;
  /** Failed and lost runs since then. */
  consecutiveFailures: number;
  /** When it was first declared or scheduled. */
  createdAt: Date;
}

/** Which tasks to list. They come in the order of their names. */
export interface TaskFilter extends PageRequest {
  /** Only tasks of this kind. */
  kind?: TaskKind;
  /** Only tasks in this state. Without it, all but `done`. */
  state?: TaskState;
  /** Only stored tasks of this handler. */
  handler?: string;
  /** Only names that start with this. */
  prefix?: string;
  /** Only names that contain this, in any letter case. */
  search?: string;
}

/**
 * How a run stands. `lost`: its node died or lost its lease. `skipped`: the tick fell inside the
 * previous run or a pause, `'-'` dropped it, or its `@SchedulerLock` was held; or a shutdown interrupted
 * the run, which is then made again. `missed`: no node took the tick in time.
 */
export type RunStatus = 'running' | RunOutcome | 'skipped' | 'missed';

/** A run, or a row of ticks that did not run. */
export interface RunInfo {
  /** The task's name. */
  name: string;
  /** A stored task's handler. */
  handler: string | null;
  /** How it stands. */
  status: RunStatus;
  /** The tick; of several, the first. */
  scheduledAt: Date;
  /** Of several skipped or missed ticks, the last. */
  lastScheduledAt: Date | null;
  /** How many ticks it stands for. */
  ticks: number;
  /** Which attempt at the tick it was. */
  attempt: number;
  /** When it was claimed; null if it did not run. */
  startedAt: Date | null;
  /** When it ended or was recorded; null while it runs. */
  finishedAt: Date | null;
  /** From start to end. */
  durationMs: number | null;
  /** The `nodeId` of the node that ran or recorded it. */
  node: string | null;
  /** The run's fencing token. */
  fencingToken: number | null;
  /** Why it failed, was lost or was skipped. */
  error: RunError | null;
}

/** Which runs to list. Those in progress come first, then the newest. */
export interface RunFilter extends PageRequest {
  /** Only this task's runs. */
  name?: string;
  /** Only runs that stand so. */
  status?: RunStatus;
  /** Only runs that ended at or after this time, or have not ended. */
  since?: Date;
  /** Only runs that ended before this time. */
  until?: Date;
}

/** A live node. */
export interface NodeInfo {
  /** Its `nodeId`. */
  nodeId: string;
  /** When it booted. */
  startedAt: Date;
  /** Its last heartbeat. */
  seenAt: Date;
  /** False if it only schedules and administers, or is shutting down. */
  runsTasks: boolean;
  /** Its `concurrency`. */
  concurrency: number;
  /** Its `pools`. */
  pools: Record<string, number>;
  /** The jobs that it declares. */
  jobs: string[];
  /** Its `@TaskHandler`s. */
  handlers: string[];
  /** How many runs it has in progress. */
  running: number;
}

/** Something about a task that needs attention. */
export interface TaskProblem {
  /** The task's name. */
  name: string;
  /** The task's kind, or null for a row in the schedule table that matches no task. */
  kind: TaskKind | null;
  /** What is wrong. */
  problem:
    'overdue' | 'orphaned' | 'hung' | 'saturated' | 'failing' | 'invalid-schedule' | 'disagreement';
  /** The same in a sentence, with the cause. */
  message: string;
}

/** How this node and the cluster's tasks are, kept apart so that a failing job restarts no pod. */
export interface SchedulerHealth {
  /** This process. */
  node: { healthy: boolean; nodeId: string; loopAlive: boolean; databaseReachable: boolean };
  /** The cluster's tasks. `truncated` says that there are more problems than are listed. */
  tasks: { healthy: boolean; problems: TaskProblem[]; truncated: boolean };
}

/** The cluster at a glance. */
export interface SchedulerOverview {
  /** The database's time. */
  now: Date;
  /** The module's `namespace`. */
  namespace: string;
  /** Counting stops here, so a count that equals it means "at least". */
  countLimit: number;
  /** How many nodes are live. */
  nodes: number;
  /** How many tasks wait for their time, are due and wait for a node, run, are paused, or failed for good. */
  tasks: { scheduled: number; due: number; running: number; paused: number; failed: number };
  /** How the runs of the last 24 hours ended, as far as history has them. */
  runs: Record<Exclude<RunStatus, 'running'>, number>;
}

/** A change to a task's row in the schedule table. What is left out stays; null returns to the code. */
export interface ScheduleUpdate {
  /** Replaces the code's schedule. */
  cronExpression?: string | null;
  /** Replaces the code's zone. */
  timeZone?: string | null;
  /** False pauses the task. */
  enabled?: boolean;
}

/** What `runNow` found: it queued a run, one is in progress already, or no task has that name. */
export type RunNowResult = 'queued' | 'running' | 'not-found';

/** How the run that `runAndWait` waited for ended. `timeout`: it has not ended yet. */
export interface AwaitedRun {
  /** The outcome. */
  status: RunOutcome | 'skipped' | 'timeout' | 'not-found';
  /** Why it failed, was lost or was skipped. */
  errorMessage: string | null;
}

/** What `runDue` ran. */
export interface RunDueResult {
  /** How many runs succeeded. */
  succeeded: number;
  /** How many failed or were lost. */
  failed: number;
}
