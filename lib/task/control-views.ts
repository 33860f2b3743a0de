import type { DateTime } from '../time/date-time.js';
import type { RunOutcome } from './task.js';

/** A change to a task's row in the schedule table. An omitted key is unchanged; null restores the code's value. */
export interface ScheduleUpdate {
  /** Replaces the code's schedule. */
  cronExpression?: string | null;
  /** Replaces the code's zone. */
  timeZone?: string | null;
  /** False pauses the task. */
  enabled?: boolean;
}

/** Ties a change to the state that its author saw. */
export interface Precondition {
  /** The `version` of the task or hold, as it was read. If it has another by now, the call rejects with `ConflictError`. */
  ifVersion?: string;
}

/** Which run to abort. */
export interface AbortOptions {
  /** The run's `fencingToken`. Default: every run of the task that is in progress. */
  fencingToken?: number;
  /** The run's `scheduledAt`. It tells apart overlapping runs that began together, and so share a token. */
  scheduledAt?: Date;
}

/** Which of the one-offs that have failed for good to retry or cancel. */
export interface FailedFilter {
  /** Only tasks of this handler. */
  handler?: string;
  /** Only tasks that failed at this time or before it, on the database's clock. */
  failedUntil?: Date;
}

/** The past ticks that a backfill runs. Wall-clock times are read in the task's zone. */
export interface BackfillRange {
  /** The earliest tick. A day alone begins at its start. */
  from: DateTime;
  /** The latest tick, which must be in the past. A day alone lasts to its end. */
  to: DateTime;
  /** Leaves out the ticks that history shows as succeeded. Default `false`. */
  skipSucceeded?: boolean;
}

/** What `runNow` found: it queued a run, one is in progress already, or no task has that name. */
export type RunNowResult = 'queued' | 'running' | 'not-found';

/** How the run that `runAndWait` waited for ended. `timeout`: it has not ended yet. */
export interface AwaitedRun {
  /** The outcome. */
  status: RunOutcome | 'skipped' | 'timeout' | 'not-found';
  /** Why the run failed, was lost or was skipped. */
  errorMessage: string | null;
}

/** What `runDue` ran. */
export interface RunDueResult {
  /** How many runs succeeded. */
  succeeded: number;
  /** How many failed or were lost. */
  failed: number;
}
