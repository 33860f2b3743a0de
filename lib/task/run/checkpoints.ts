// A row can have three ticks under way at once: one that waits for a retry, one of a backfill, and a
// requested run. So it stores a list of checkpoints, each with the tick that it belongs to. A checkpoint
// that is left behind, as by a node that knows none, therefore never reaches another tick.
import { encodeJson } from '../payload.js';
import {
  type Attempt,
  type ClaimedTask,
  firstOpenTick,
  isOneOff,
  type Run,
  type Task,
} from '../task.js';

/** Identifies a tick across its attempts. */
interface TickId {
  /** Tells the task from an earlier one of the same name. */
  readonly createdAt: number;
  readonly kind: 'once' | 'tick' | 'request' | 'backfill';
  /** Left out for a one-off, whose `runNow` goes on with the same work under another `scheduledAt`. */
  readonly scheduledAt?: number;
}

/** What a tick has saved last. */
interface Checkpoint extends TickId {
  /** The token of the claim that saved it. */
  readonly claim: string;
  readonly savedAt: number;
  /** Set if that claim went on from the checkpoint of an earlier one. */
  readonly resumed?: true;
  readonly value: unknown;
}

const MAX_CHECKPOINT = { bytes: 64 * 1024, label: '64 KiB' };

/** Encodes a checkpoint's value as JSON. Throws for one that is too large, or that JSON would change. */
export function encodeCheckpoint(value: unknown): string {
  return encodeJson(value, 'the checkpoint', MAX_CHECKPOINT);
}

/** Returns what the run's tick has saved last, or undefined. */
export function savedValueOf(task: Task, run: Run): unknown {
  if (task.checkpoints === null) return undefined;
  return parse(task).find(isOf(tickIdOf(task, run)))?.value;
}

/** Returns the row's `checkpoints` with the run's new one. `json` is from `encodeCheckpoint`. */
export function withCheckpoint(task: ClaimedTask, run: Run, json: string, savedAt: number): string {
  const tick = tickIdOf(task, run);
  const resumed = hasResumed(task, run) || undefined;
  const saved: Checkpoint = {
    ...tick,
    claim: task.claim,
    savedAt,
    resumed,
    value: JSON.parse(json),
  };
  return JSON.stringify([...parse(task).filter((other) => !isOf(tick)(other)), saved]);
}

/** Whether the claim that holds the row went on from the checkpoint of an earlier attempt. */
export function hasResumed(task: Task, run: Run): boolean {
  const last = parse(task).find(isOf(tickIdOf(task, run)));
  return last !== undefined && (last.claim !== task.claim || last.resumed === true);
}

/** Whether the run's tick has this value as its checkpoint already. */
export function isSaved(task: Task, run: Run, json: string): boolean {
  return JSON.stringify(savedValueOf(task, run)) === json;
}

/** Returns the row's checkpoints without that of its backfill. */
export function withoutBackfillCheckpoint(task: Task): string | null {
  return format(parse(task).filter(({ kind }) => kind !== 'backfill'));
}

/** Returns a one-off's checkpoint, for the task that takes its place at another time. */
export function movedCheckpoint(task: Task, { createdAt }: Task): string | null {
  const own = parse(task).filter(isOf({ createdAt: task.createdAt, kind: 'once' }));
  return format(own.map((checkpoint) => ({ ...checkpoint, createdAt })));
}

/** Returns when the claim that holds the row has last saved a checkpoint, if it has. */
export function lastSavedAt(task: Task): number | undefined {
  if (task.checkpoints === null) return undefined;
  return parse(task).find(({ claim }) => claim === task.claim)?.savedAt;
}

/** Returns the time of the last sign that a run gets on: its checkpoint, or a change of its progress. */
export function lastActiveAt(task: Task, progress?: { reportedAt: number }): number {
  return Math.max(lastSavedAt(task) ?? 0, progress?.reportedAt ?? 0);
}

/**
 * Returns the checkpoints that outlast a claim: those of ticks that may still run. `after` is the row
 * once the claim has ended, and `goesOn` says whether the claim's own tick may get another attempt.
 */
export function checkpointsAfter(
  task: ClaimedTask,
  run: Run | null,
  after: Task,
  goesOn: boolean,
): string | null {
  const hasEnded = (checkpoint: Checkpoint): boolean =>
    run !== null && !goesOn && isOf(tickIdOf(task, run))(checkpoint);
  // The run of a replaced task saves on the new task's row, which may be from the same millisecond.
  const isStray = ({ claim }: Checkpoint): boolean =>
    claim === task.claim && task.superseded?.repeatable === false;
  const all = parse(task);
  const kept = all.filter((it) => !hasEnded(it) && !isStray(it) && mayStillRun(it, after));
  return kept.length === all.length ? task.checkpoints : format(kept);
}

function mayStillRun(tick: TickId, task: Task): boolean {
  const { createdAt, kind, scheduledAt = -Infinity } = tick;
  if (createdAt !== task.createdAt) return false;
  if (kind === 'once') return isOneOff(task) && task.ended !== 'done';
  if (kind === 'backfill') return scheduledAt === task.backfill?.next.scheduledAt;
  if (task.nextAttempt && isOf(tickIdOf(task, task.nextAttempt))(tick)) return true;
  // A reaper with another `jitter` may have taken an earlier tick for the lost one.
  return kind === 'tick' && scheduledAt >= (firstOpenTick(task) ?? Infinity);
}

function tickIdOf(task: Task, run: Attempt & Partial<Pick<Run, 'cause'>>): TickId {
  const { createdAt } = task;
  if (isOneOff(task) && task.owed.length === 0) return { createdAt, kind: 'once' };
  const kind = run.cause === 'backfill' ? 'backfill' : run.requested ? 'request' : 'tick';
  return { createdAt, kind, scheduledAt: run.scheduledAt };
}

function isOf(tick: TickId): (other: TickId) => boolean {
  return ({ createdAt, kind, scheduledAt }) =>
    createdAt === tick.createdAt && kind === tick.kind && scheduledAt === tick.scheduledAt;
}

function parse({ checkpoints }: Task): Checkpoint[] {
  return checkpoints === null ? [] : (JSON.parse(checkpoints) as Checkpoint[]);
}

function format(checkpoints: readonly Checkpoint[]): string | null {
  return checkpoints.length === 0 ? null : JSON.stringify(checkpoints);
}
