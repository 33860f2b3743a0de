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
