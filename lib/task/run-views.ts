import type { PageRequest } from './page.js';
import type { ProgressInfo } from './progress.js';
import type { RunError } from './run-record.js';
import type { RunOutcome } from './task.js';

/**
 * The status of a run. `lost`: its node died or lost its lease. `skipped`: the tick fell inside the
 * previous run or a pause, `'-'` dropped it, or its `@SchedulerLock` was held; or a shutdown interrupted
 * the run, which is then repeated. `missed`: no node claimed the tick in time.
 */
export type RunStatus = 'running' | RunOutcome | 'skipped' | 'missed';

/** A run, or consecutive ticks that did not run. */
export interface RunInfo {
  /** The task's name. */
  name: string;
  /** A stored task's handler. */
  handler: string | null;
  /** The run's status. */
  status: RunStatus;
  /** The tick, or the first of several. */
  scheduledAt: Date;
  /** The last of several skipped or missed ticks. */
  lastScheduledAt: Date | null;
  /** How many ticks this entry covers. */
  ticks: number;
  /** Which attempt at the tick the run was. */
  attempt: number;
  /** When the run was claimed; null for ticks that did not run. */
  startedAt: Date | null;
  /** When the run ended, its loss was noticed or the ticks were recorded; null while it runs. */
  finishedAt: Date | null;
  /** How long the run took. Null if nobody saw it end, as when it was lost. */
  durationMs: number | null;
  /** The `nodeId` of the node that ran it; null for ticks that did not run. */
  node: string | null;
  /** The run's fencing token. */
  fencingToken: number | null;
  /** Why the run failed, was lost or was skipped. */
  error: RunError | null;
  /** Whether the run `failed` because an operator aborted it. That does not count as a failure of the task. */
  aborted: boolean;
  /** What a run in progress has last reported with `run.progress`. */
  progress: ProgressInfo | null;
}

/** Which runs to list. Those in progress come first, then the newest. */
export interface RunFilter extends PageRequest {
  /** Only this task's runs. */
  name?: string;
  /** Only the runs of this handler's stored tasks. */
  handler?: string;
  /** Only the runs on the node with this `nodeId`. */
  node?: string;
  /** Only runs with this status, or with one of these. */
  status?: RunStatus | readonly RunStatus[];
  /** Only the runs that an operator aborted, or with `false`, only the others. */
  aborted?: boolean;
  /**
   * Only runs that overlap this span, also those in progress. Both ends are inclusive, and either may be left
   * out. A lost run counts until its loss was noticed. Ticks that did not run count by when they were due.
   */
  during?: { from?: Date; to?: Date };
  /** Only runs that ended at or after this time, or have not ended. */
  since?: Date;
  /** Only runs that ended before this time. */
  until?: Date;
}
