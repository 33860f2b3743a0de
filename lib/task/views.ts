import type { HoldInfo, TaskBlock } from './limits/views.js';
import type { PageRequest } from './page.js';
import type { TaskPolicy } from './policy.js';
import type { RunInfo, RunStatus } from './run-views.js';
import type { ScheduleInfo } from './schedule/kind.js';
import type { RunOutcome, TaskKind } from './task.js';

/**
 * What a task is doing. `waiting`: for the tasks that it depends on. `off`: its schedule is `'-'`, or
 * every node has stopped it. `orphaned`: no live node can run it. `failed`: a one-off that failed for
 * good. `done`: a one-off that has run, or a schedule whose last tick has ended. It is remembered, so
 * that registering it again runs nothing.
 */
export type TaskState =
  'scheduled' | 'running' | 'waiting' | 'paused' | 'off' | 'orphaned' | 'failed' | 'done';

/** A task, as operators see it. */
export interface TaskInfo {
  /** The task's name. */
  name: string;
  /** Changes when the task is replaced or gets another schedule. A change with `ifVersion` is refused after that. */
  version: string;
  /** Where the task's work lives. */
  kind: TaskKind;
  /** A stored task's handler. */
  handler: string | null;
  /** A stored task's payload. Lists leave it out, and a one-off's is removed when it is done. */
  payload?: unknown;
  /** What the task is doing. */
  state: TaskState;
  /** Whether the task is paused. A running task can be paused too. */
  paused: boolean;
  /** The schedule in force. */
  schedule: ScheduleInfo;
  /** Whether `schedule` comes from the code or from a row in the schedule table. */
  source: 'code' | 'table';
  /** The schedule that applies without a row in the schedule table. */
  codeSchedule: ScheduleInfo;
  /** Why the task's row in the schedule table was refused. */
  scheduleError: string | null;
  /** All that applies: the call's policy, over the handler's, over the defaults. Durations are milliseconds. */
  policy: TaskPolicy;
  /** False if no live node reports the policy of the task's handler. `policy` then has only the call's. */
  policyComplete: boolean;
  /** The key that the task's limit counts it under. */
  limitKey: string | null;
  /** For a `scheduled` task: the hold on its next run or, once it is due, the limit that has no room for it. */
  blockedBy: TaskBlock | null;
  /** When the task runs next, a retry included. */
  nextRunAt: Date | null;
  /** The backfill in progress: how many of its ticks have not ended, and the first and the last of those. */
  backfill: { remaining: number; nextTick: Date; lastTick: Date } | null;
  /** The dependencies that the task waits for, each with how its last run ended. */
  waitingFor: { name: string; lastOutcome: RunOutcome | null }[];
  /** The run in progress. */
  running: RunInfo | null;
  /** How the last run ended. This is known even with history off. */
  lastRun: {
    status: RunOutcome;
    finishedAt: Date;
    errorMessage: string | null;
    /** Whether the run `failed` because an operator aborted it. */
    aborted: boolean;
  } | null;
  /** When a run last succeeded. */
  lastSuccessAt: Date | null;
  /** The number of failed and lost runs since the last success. */
  consecutiveFailures: number;
  /** When the task was first declared or scheduled. */
  createdAt: Date;
}

/** Which tasks to list. They come in the order of their names. */
export interface TaskFilter extends PageRequest {
  /** Only tasks of this kind. */
  kind?: TaskKind;
  /** Only tasks in this state. Without it, all but `done`. */
  state?: TaskState;
  /** Without a `state`, also lists the tasks that are `done`. */
  includeDone?: boolean;
  /** Only the tasks that `overview` counts as `due` or, with false, as `scheduled` for later. */
  due?: boolean;
  /** Only stored tasks of this handler. */
  handler?: string;
  /** Only names that start with this. */
  prefix?: string;
  /** Only names that contain this, in any letter case. */
  search?: string;
}

/**
 * What a node's heartbeats say. `silent`: it has missed one, and still counts as live until its `lease`
 * has passed. `dead`: that has passed too. A node that shuts down is neither, because it leaves the list.
 */
export type NodeState = 'live' | 'silent' | 'dead';

/** Which nodes to list. */
export interface NodeFilter {
  /** Also lists the nodes that died in the last hour. */
  includeDead?: boolean;
}

/** A node. */
export interface NodeInfo {
  /** The node's `nodeId`. */
  nodeId: string;
  /** Whether the node's heartbeats arrive. */
  state: NodeState;
  /** When the node booted. */
  startedAt: Date;
  /** The node's last heartbeat. */
  seenAt: Date;
  /** False if the node only schedules and administers, or is shutting down. */
  runsTasks: boolean;
  /** The node's `concurrency`. */
  concurrency: number;
  /** The node's `pools`. */
  pools: Record<string, number>;
  /** The jobs that the node declares. */
  jobs: string[];
  /** The node's `@TaskHandler`s. */
  handlers: string[];
  /** How many runs the node has in progress. */
  running: number;
}

/** Something about a task that needs attention. */
export interface TaskProblem {
  /** The task's name, or the calendar's for the problem `calendar`. */
  name: string;
  /** The task's kind. Null for a calendar, and for a row in the schedule table that matches no task. */
  kind: TaskKind | null;
  /** What is wrong. */
  problem:
    | 'overdue'
    | 'orphaned'
    | 'hung'
    | 'saturated'
    | 'failing'
    | 'invalid-schedule'
    | 'disagreement'
    | 'calendar';
  /** The problem and its cause, in a sentence. */
  message: string;
}

/** The health of this node and of the cluster's tasks. They are separate, so a failing job restarts no pod. */
export interface SchedulerHealth {
  /** This process. */
  node: { healthy: boolean; nodeId: string; loopAlive: boolean; databaseReachable: boolean };
  /** The cluster's tasks. `truncated` says that there are more problems than are listed. */
  tasks: { healthy: boolean; problems: TaskProblem[]; truncated: boolean };
  /** The nodes that are silent, and the nodes that died and the runs that were lost `since` an hour ago. */
  cluster: {
    healthy: boolean;
    since: Date;
    nodes: Pick<NodeInfo, 'nodeId' | 'state' | 'seenAt'>[];
    lostRuns: number;
  };
  /** The holds in force. A hold makes neither the node nor the tasks unhealthy. */
  holds: HoldInfo[];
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
  /** How many of `tasks.failed` and of `runs.failed` an operator has aborted. */
  aborted: { tasks: number; runs: number };
}
