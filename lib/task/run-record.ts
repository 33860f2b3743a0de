import { messageOf } from '../support/errors.js';
import {
  publicName,
  type Attempt,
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

/** One line of history: a run, or a row of ticks that did not run. */
export interface RunRecord {
  readonly name: string;
  /** A stored task's handler. */
  readonly handler: string | null;
  readonly status: RunOutcome | 'skipped' | 'missed';
  /** The tick; of several, the first. */
  readonly scheduledAt: number;
  /** Of several ticks, the last. */
  readonly lastScheduledAt: number | null;
  readonly ticks: number;
  readonly attempt: number;
  readonly startedAt: number | null;
  readonly finishedAt: number;
  readonly node: string | null;
  readonly fence: number | null;
  readonly error: RunError | null;
}

const MAX_CAUSES = 5;

/** A stored task's handler. A declared job's row has its own name there, which users need not see. */
export function publicHandler(task: Pick<Task, 'kind' | 'handler'>): string | null {
  return task.kind === 'stored' ? task.handler : null;
}

/** The record of the run that a claim made. */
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

/** The record of ticks that did not run. */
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

/** The record of ticks that a change kept from running. `node` is the one that made the change. */
export function recordOfSkipped(
  task: Task,
  ticks: SkippedTicks,
  at: number,
  node: string | null,
): RunRecord {
  const error = { name: 'Skipped', message: ticks.reason };
  return { ...recordOfTicks(task, 'skipped', ticks, at), node, error };
}

/** Anything that was thrown, as bounded text that every database stores. */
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
