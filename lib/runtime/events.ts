import type { TaskRun } from '../task/task-run.js';
import type { TaskKind } from '../task/task.js';
import type { RunInfo } from '../task/run-views.js';

/** Which task an event is about. */
export interface TaskEvent {
  /** The task's name. */
  name: string;
  /** Where its work lives. */
  kind: TaskKind;
  /** A stored task's handler. */
  handler: string | null;
}

/** A handler is about to be called on this node. */
export interface RunStartedEvent extends TaskEvent {
  /** The run, as the handler receives it. */
  run: TaskRun;
  /** How long after its due time it starts. */
  latenessMs: number;
}

/** This node stored how a run ended, or that consecutive ticks did not run. No other node emits the same event. */
export interface RunFinishedEvent extends TaskEvent {
  /** The history record, also where the `history` option does not keep it. */
  run: RunInfo;
  /** What the handler threw. */
  error?: unknown;
  /** Consecutive failed and lost runs, across nodes and restarts, this one included. */
  consecutiveFailures: number;
  /** The same count before this run. */
  previousFailures: number;
  /** When the tick is tried again, if it is: after a failure, a loss or a shutdown. */
  retryAt: Date | null;
  /** True for a one-off that has now failed for good. */
  gaveUp: boolean;
}

/** A task has been due for longer than `overdueAfter`. One node emits it, once for that due time. */
export interface TaskOverdueEvent extends TaskEvent {
  /** Since when it has been due. */
  dueAt: Date;
}

/** Something went wrong on this node, and was logged. */
export interface SchedulerErrorEvent {
  /** A handler, the database, a schedule or trigger, or an event listener. */
  source: 'handler' | 'database' | 'schedule' | 'listener';
  /** The task that it concerns. */
  name?: string;
  /** What was thrown. */
  error: unknown;
}

/** The events, each with the argument that its listeners receive. */
export interface SchedulerEventMap {
  /** A run starts on this node. */
  started: RunStartedEvent;
  /** A run succeeded, failed or was lost, or ticks were skipped or missed. */
  finished: RunFinishedEvent;
  /** A task is overdue. */
  overdue: TaskOverdueEvent;
  /** Any error. */
  error: SchedulerErrorEvent;
}

/** This node's events. A listener that throws or rejects is logged, and harms no run. */
export interface SchedulerEvents {
  /** Adds a listener, and returns the function that removes it. */
  on<Name extends keyof SchedulerEventMap>(
    name: Name,
    listener: (event: SchedulerEventMap[Name]) => unknown,
  ): () => void;
}

/** Runs around a handler and everything else that wraps it. `next` rejects if the run fails. */
export type RunInterceptor = (event: RunStartedEvent, next: () => Promise<void>) => Promise<void>;
