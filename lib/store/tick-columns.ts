// Nodes that know only format 1 read `tick_at` alone. So that column holds the oldest open tick, owed
// or not, and they run it. They leave `owed` as it is, so it counts only beside the `tick_at` that it
// was written with.
import { firstOpenTick, NO_TICKS, type Task } from '../task/task.js';

type Ticks = Pick<Task, 'tickAt' | 'owed' | 'stopped'>;

interface StoredTicks extends Ticks {
  readonly writtenWith: number | null;
}

/** The value of `tick_at`. A one-off has its time there, and nowhere else. */
export function tickColumn(task: Task): number | null {
  return task.schedule.type === 'once' ? task.tickAt : firstOpenTick(task);
}

/** The value of `owed`. */
export function owedColumn(task: Task): string | null {
  const { tickAt, owed, stopped } = task;
  if (owed.length === 0 && !stopped) return null;
  const stored: StoredTicks = { writtenWith: tickColumn(task), tickAt, owed, stopped };
  return JSON.stringify(stored);
}

/** What the two columns say of a task's ticks. */
export function readTicks(tickAt: number | null, owed: unknown): Ticks {
  const stored = typeof owed === 'string' ? (JSON.parse(owed) as StoredTicks) : undefined;
  return stored?.writtenWith === tickAt ? stored : { tickAt, owed: NO_TICKS, stopped: false };
}
