import { messageOf } from '../support/errors.js';
import {
  type Attempt,
  publicName,
  type RunOutcome,
  type SkippedTicks,
  type Task,
  type TickSpan,
} from './task.js';

/** What a handler threw, as history keeps it. */
export interface RunError {
  /** The error's class name; `'NonError'` when something else was thrown. */
  name: string;
  /** Its message, cut at 2,000 characters. */
  message: string;
  /** Its stack, cut at 8,000 characters. */
  stack?: string;
  /** Its cause, up to five deep. */
  cause?: RunError;
}

/** One entry in history: a run, or consecutive ticks that did not run. */
export interface RunRecord {
  readonly name: string;
  /** A stored task's handler. */
  readonly handler: string | null;
  readonly status: RunOutcome | 'skipped' | 'missed';
  /** The tick, or the first of several. */
  readonly scheduledAt: number;
  /** The last of several ticks. */
  readonly lastScheduledAt: number | null;
  readonly ticks: number;
  readonly attempt: number;
  readonly startedAt: number | null;
  readonly finishedAt: number;
  /** The node that ran it, or that recorded the ticks. */
  readonly node: string | null;
  readonly fence: number | null;
  readonly error: RunError | null;
}

const MAX_CAUSES = 5;

/** The error message of a run whose node had begun to shut down, and was gone before it could end the run. */
export const GONE_IN_SHUTDOWN = 'its node went away during a shutdown, before the run had finished';

/** Returns how long a run took. A reaper's record ends when the reaper found it, which says nothing of that. */
export function durationOf({ status, startedAt, finishedAt, error }: RunRecord): number | null {
  // After an abort, the reaper's error is the cause.
  const isEndUnknown = status === 'lost' || (error?.cause ?? error)?.message === GONE_IN_SHUTDOWN;
  return startedAt === null || isEndUnknown ? null : finishedAt - startedAt;
}

/** Returns a stored task's handler. A job's handler is just the job's name, so users do not see it. */
export function publicHandler(task: Pick<Task, 'kind' | 'handler'>): string | null {
  return task.kind === 'stored' ? task.handler : null;
}

/** Returns the record of a claim's run. */
export function recordOfRun(
  task: Task,
  { scheduledAt, attempt }: Pick<Attempt, 'scheduledAt' | 'attempt'>,
  result: { status: RunRecord['status']; at: number; error: RunError | null },
): RunRecord {
  return {
    name: publicName(task),
    handler: publicHandler(task),
    status: result.status,
    scheduledAt,
    lastScheduledAt: null,
    ticks: 1,
    attempt,
    startedAt: task.claimedAt,
    finishedAt: result.at,
    node: task.claimedBy,
    fence: task.claim === null ? null : task.fence,
    error: result.error,
  };
}

/** Returns the record of ticks that did not run. */
export function recordOfTicks(
  task: Task,
  status: 'skipped' | 'missed',
  { first, last, count }: TickSpan,
  at: number,
): RunRecord {
  return {
    ...recordOfRun(task, { scheduledAt: first, attempt: 1 }, { status, at, error: null }),
    lastScheduledAt: count > 1 ? last : null,
    ticks: count,
    startedAt: null,
    fence: null,
  };
}

/** Returns the record of ticks that a change kept from running. `node` made the change. */
export function recordOfSkipped(
  task: Task,
  ticks: SkippedTicks,
  at: number,
  node: string | null,
): RunRecord {
  const error = { name: 'Skipped', message: ticks.reason };
  return { ...recordOfTicks(task, 'skipped', ticks, at), node, error };
}

/** Converts anything that was thrown to bounded text that every database can store. */
export function describeError(error: unknown, depth = 0): RunError {
  try {
    const { name, stack, cause } = (error ?? {}) as Partial<Error>;
    const isError = typeof name === 'string' && typeof stack === 'string';
    return {
      name: isError ? clip(name, 200) : 'NonError',
      message: clip(messageOf(error), 2000),
      stack: isError ? clip(stack, 8000) : undefined,
      cause:
        cause !== undefined && depth < MAX_CAUSES ? describeError(cause, depth + 1) : undefined,
    };
  } catch {
    return { name: 'NonError', message: 'a value that throws when it is read' };
  }
}

function clip(text: string, length: number): string {
  return text
    .slice(0, length)
    .replaceAll('\0', '\uFFFD')
    .replace(/\p{Surrogate}/gu, '\uFFFD');
}
