// Nodes of format 1 know neither `owed` nor `notes`, and expect other values in three columns: the oldest
// open tick in `tick_at`, and a dependant's cursor in `last_started_at` and `last_fence`. The real values
// go into the newer columns. An old node leaves those stale, so each is valid only while the old
// columns still hold what it was `writtenWith`.
import type { TaskNotes } from '../task/notes.js';
import {
  type DependencyCursor,
  type Draft,
  firstOpenTick,
  isOneOff,
  NO_TICKS,
  type Task,
} from '../task/task.js';

type Ticks = Pick<Task, 'tickAt' | 'owed' | 'stopped'>;
type StoredTicks = Ticks & { writtenWith: number | null };
type StoredNotes = TaskNotes & { lastStart?: DependencyCursor & { writtenWith: DependencyCursor } };

/** Returns the value of `tick_at`. A one-off stores its time there, even if it owes earlier ticks. */
export function tickColumn(task: Task): number | null {
  return isOneOff(task) ? task.tickAt : firstOpenTick(task);
}

/** Returns the value of `owed`. */
export function owedColumn(task: Task): string | null {
  const { tickAt, owed, stopped } = task;
  if (owed.length === 0 && !stopped) return null;
  return JSON.stringify({ writtenWith: tickColumn(task), tickAt, owed, stopped });
}

/** Reads a task's ticks from the values of `tick_at` and `owed`. */
export function readTicks(tickAt: number | null, owed: unknown): Ticks {
  const stored = typeof owed === 'string' ? (JSON.parse(owed) as StoredTicks) : undefined;
  if (stored?.writtenWith !== tickAt) return { tickAt, owed: NO_TICKS, stopped: false };
  return { tickAt: stored.tickAt, owed: stored.owed, stopped: stored.stopped };
}

/** Returns what `notes` stores: the notes, and the last run's start if the cursor has taken its columns. */
export function notesColumn(task: Task): StoredNotes | null {
  const { notes, lastStartedAt: at, lastFence: fence, dependencyCursor: writtenWith } = task;
  return writtenWith ? { ...notes, lastStart: { writtenWith, at, fence } } : notes;
}

/** Reverses `notesColumn` on a task whose fields were just read from their columns. */
export function readLastStart(task: Draft): void {
  const { lastStart, ...notes }: StoredNotes = task.notes ?? {};
  if (lastStart === undefined) return;
  task.notes = notes;
  const { writtenWith, at, fence } = lastStart;
  if (writtenWith.at !== task.lastStartedAt || writtenWith.fence !== task.lastFence) return;
  Object.assign(task, { lastStartedAt: at, lastFence: fence, dependencyCursor: writtenWith });
}
