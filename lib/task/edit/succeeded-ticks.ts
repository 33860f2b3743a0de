// `skipSucceeded` must not guess, because a tick without a record may be a bill that was paid.
import { firstWhere } from '../../time/zone-rules.js';
import type { RunRecord } from '../run-record.js';
import { firstOpenTick, type Task } from '../task.js';

/** What history says about a task's ticks in a range. */
export interface TickHistory {
  readonly records: readonly Pick<RunRecord, 'scheduledAt' | 'lastScheduledAt' | 'status'>[];
  /** No record that was made since this time has been deleted. */
  readonly keptSince: number;
}

/** Leaves out the ticks that have succeeded. Throws if history cannot tell that for one of them. */
export function withoutSucceeded(
  task: Task,
  ticks: readonly number[],
  history: TickHistory,
): number[] {
  const recorded = new Uint8Array(ticks.length);
  const indexFrom = (time: number): number =>
    firstWhere(0, ticks.length, (it) => ticks[it]! >= time);
  const succeeded = new Set<number>();
  for (const { scheduledAt, lastScheduledAt, status } of history.records) {
    recorded.fill(1, indexFrom(scheduledAt), indexFrom((lastScheduledAt ?? scheduledAt) + 1));
    if (status === 'succeeded') succeeded.add(scheduledAt);
  }
  const unknown = ticks.findLast(
    (tick, index) => !recorded[index] && mayHaveRun(task, tick, history),
  );
  if (unknown === undefined) return ticks.filter((tick) => !succeeded.has(tick));
  throw new Error(
    `history does not tell whether the tick of ${new Date(unknown).toISOString()} succeeded: its record ` +
      'has been deleted, or the schedule or calendar was another then. Begin after it, or leave out skipSucceeded',
  );
}

/** Whether a tick that has no record may have run all the same. */
function mayHaveRun(task: Task, tick: number, { keptSince }: TickHistory): boolean {
  // Each tick in a task's life gets a record when it passes.
  if (tick > task.createdAt) return tick < (firstOpenTick(task) ?? Infinity);
  if (tick >= keptSince) return false;
  // A task that was done from the start may be one that has run, was removed and is registered again.
  if (task.ended === 'done' && task.fence === 0) return true;
  return (task.notes?.firstBackfillAt ?? Infinity) < keptSince;
}
