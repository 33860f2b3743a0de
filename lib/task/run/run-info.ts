import { wasAborted } from '../abort.js';
import { durationOf, type RunRecord } from '../run-record.js';
import type { RunInfo } from '../run-views.js';

/** Converts a stored time to the `Date` that users see. */
export function dateOrNull(time: number | null): Date | null {
  return time === null ? null : new Date(time);
}

/** Converts a history record to its public form. */
export function runInfoOf(record: RunRecord): RunInfo {
  const { name, handler, status, ticks, attempt, startedAt, finishedAt, node, error } = record;
  return {
    name,
    handler,
    status,
    scheduledAt: new Date(record.scheduledAt),
    lastScheduledAt: dateOrNull(record.lastScheduledAt),
    ticks,
    attempt,
    startedAt: dateOrNull(startedAt),
    finishedAt: new Date(finishedAt),
    durationMs: durationOf(record),
    node: startedAt === null ? null : node,
    fencingToken: record.fence,
    error,
    aborted: wasAborted(status, error?.message),
    progress: null,
  };
}
