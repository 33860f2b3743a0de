import type { Cadence } from '../time/cadence.js';
import type { TaskNotes } from './notes.js';
import type { Policy } from './policy.js';
import type { Schedule } from './schedule/schedule.js';

/** Where a task's work lives: in a decorated method or configurer, a `@TaskHandler`, or a function. */
export type TaskKind = 'declared' | 'stored' | 'function';

/** What a task does and when: the code's side of its row. */
export interface TaskDefinition {
  readonly name: string;
  readonly kind: TaskKind;
  /** A stored task's handler, or a declared job's own name. */
  readonly handler: string | null;
  /** JSON. */
  readonly payload: string | null;
  /** The registrations that hold a function's work, each `<node>:<number>`. */
  readonly holders: readonly string[];
  /** A declared job's whole policy; for other tasks, what the call gave. */
  readonly policy: Policy;
  readonly schedule: Schedule;
  /** The zone of a cron that names none: that of the process which last stored it. */
  readonly homeZone: string | null;
}

/** The last good state of the task's row in the schedule table. */
export interface Override {
  readonly cron: string | null;
  readonly timeZone: string | null;
  readonly paused: boolean;
  /** Why the row's present cron or zone was not taken. */
  readonly error: string | null;
}

/** One attempt at a tick. */
export interface Attempt {
  readonly scheduledAt: number;
  readonly attempt: number;
  /** How many of the earlier attempts died with their node. */
  readonly losses: number;
  /** Set where `runNow` asked for the first attempt, so that it is for no tick of the schedule. */
  readonly requested?: true;
  /** Set on an attempt that could not begin, and so has no record: how often it has backed off. */
  readonly postponements?: number;
}

/** The attempt that a claim makes, and what on the row called for it. */
export interface Run extends Attempt {
  readonly cause: 'tick' | 'repeat' | 'request';
}

/** A run whose task was changed under it, so that the row no longer tells what it is for. */
export interface SupersededRun extends Run {
  /** False once the task was replaced: the run is then neither retried nor recovered. */
  readonly repeatable: boolean;
  /** Only for a recurring task's tick: that tick, after the overdue ones that the claim passed over. */
  readonly ticks?: readonly TickRange[];
  /** Whether those are owed again, and not skipped, where the claim turns out not to cover them. */
  readonly isOwed?: boolean;
}

/** The ticks of one schedule from `first` up to and including `until`. */
export interface TickRange {
  readonly first: number;
  readonly until: number;
  /** Without it, `first` is the only tick. */
  readonly cadence?: Cadence;
}

/** Consecutive ticks that did not run. */
export interface TickSpan {
  readonly first: number;
  readonly last: number;
  readonly count: number;
}

/** Ticks that a change to their task kept from running. */
export interface SkippedTicks extends TickSpan {
  readonly reason: string;
}

/** A further attempt at a tick. */
export interface NextAttempt extends Attempt {
  readonly at: number;
  /** A recovery goes before the next tick, whereas a retry gives way to it. */
  readonly recovery: boolean;
}

/** How a run can end. */
export type RunOutcome = 'succeeded' | 'failed' | 'lost';

/** A task's row. Times are epoch milliseconds on the database's clock. */
export interface Task extends TaskDefinition {
  /** Changes with every claim and write, so that a write can tell whether it read the latest. */
  readonly revision: string;
  readonly createdAt: number;
  /** For one tick of an `overlap: 'allow'` task, that task's name. */
  readonly parent: string | null;
  readonly override: Override | null;
  readonly notes: TaskNotes | null;

  /** Ticks that fell due before a change or a pause, oldest first. They go before `tickAt`. */
  readonly owed: readonly TickRange[];
  /** The schedule's first tick that is not accounted for. A one-off keeps its time here for good. */
  readonly tickAt: number | null;
  /** Every node has stopped it, so its ticks from `tickAt` on do not exist until one starts it. */
  readonly stopped: boolean;
  /** Not part of the row: ticks that the edit in progress has to add to history. */
  readonly skipped?: readonly SkippedTicks[];
  readonly nextAttempt: NextAttempt | null;
  /** When `runNow` asked for a run that has not ended yet. */
  readonly requestedAt: number | null;
  /** When the row may be claimed: derived from the above, and null while it is claimed. */
  readonly dueAt: number | null;
  /** `cancelled` lasts only until the current run ends. */
  readonly ended: 'done' | 'failed' | 'cancelled' | null;
  /** When a finished one-off or an orphaned job is removed. */
  readonly expiresAt: number | null;

  /** The token of the claim that holds the row. */
  readonly claim: string | null;
  readonly claimedBy: string | null;
  readonly claimedAt: number | null;
  readonly leaseUntil: number | null;
  readonly superseded: SupersededRun | null;
  readonly abortRequested: boolean;
  /** The fencing token of the latest claim. */
  readonly fence: number;

  /** Failed and lost runs since the last success. */
  readonly failures: number;
  readonly lastOutcome: RunOutcome | null;
  /** A dependant counts successes from here, so a pause or a new schedule moves it too. */
  readonly lastStartedAt: number | null;
  readonly lastFinishedAt: number | null;
  readonly lastFence: number | null;
  readonly lastError: string | null;
  readonly lastSuccessAt: number | null;
  /** The due time that was last reported as overdue, so that the cluster reports it once. */
  readonly reportedOverdue: number | null;
}

/** A row that a claim holds. */
export interface ClaimedTask extends Task {
  readonly claim: string;
  readonly claimedAt: number;
  readonly leaseUntil: number;
}

/** Whether a claim holds the row, expired or not. */
export function isClaimed(task: Task): task is ClaimedTask {
  return task.claim !== null;
}

/** How long a finished one-off is remembered, and an orphaned job is kept. */
export const KEPT_FOR_MS = 7 * 24 * 3_600_000;

/** Nodes that differ for this long are not in the middle of a deploy. */
export const LONGEST_DEPLOY_MS = 10 * 60_000;

/** When a task that no live node has had since `since` is removed: not before its next tick had its chance. */
export function expiryOfOrphan(task: Task, since: number): number {
  // The job was deleted, and the nodes that did not hear of it have gone without adding it again.
  if (task.notes?.deletedBy) return since + LONGEST_DEPLOY_MS;
  const isWaiting = task.ended === null && task.tickAt !== null;
  return Math.max(since, isWaiting ? task.tickAt : 0) + KEPT_FOR_MS;
}

/** The `expiresAt` of a finished one-off that is remembered until it is cancelled. */
export const NEVER_EXPIRES = Date.UTC(9999, 11, 31);

/** The `owed` of nearly every task. */
export const NO_TICKS: readonly TickRange[] = Object.freeze([]);

/** The task with some notes set or cleared. Gives the same object if it has them so. */
export function withNotes(task: Task, notes: TaskNotes): Task {
  const keys = Object.keys(notes) as (keyof TaskNotes)[];
  if (keys.every((key) => task.notes?.[key] === notes[key])) return task;
  return { ...task, notes: { ...task.notes, ...notes } };
}

/** The oldest tick that is not accounted for. */
export function firstOpenTick({ owed, tickAt }: Pick<Task, 'owed' | 'tickAt'>): number | null {
  return owed[0]?.first ?? tickAt;
}

/** The task, unless its row only remembers one that is over. */
export function unlessEnded(task: Task | undefined): Task | undefined {
  return task?.ended === 'cancelled' || task?.ended === 'done' ? undefined : task;
}

/** Whether a one-off has been claimed, now or before. A claim on the task that it replaced does not count. */
export function hasBegun({ claim, superseded, owed, ended, nextAttempt }: Task): boolean {
  const isHeld = claim !== null && superseded === null && owed.length === 0;
  return isHeld || ended !== null || nextAttempt !== null;
}

/** The tick of a first attempt that could not begin, and of which history therefore has nothing. */
export function postponedTick({ claim, nextAttempt }: Task): TickRange[] {
  const isUnrecorded =
    claim === null && nextAttempt?.attempt === 1 && nextAttempt.postponements !== undefined;
  return isUnrecorded ? [{ first: nextAttempt.scheduledAt, until: nextAttempt.scheduledAt }] : [];
}

/** The name that users know a row by. */
export function publicName(task: Task): string {
  return task.parent ?? task.name;
}

/**
 * Rows of one queue need the same from a node, so a claim reads only the rows that it can run,
 * however many others are waiting. Pool names hold no colon.
 */
export function queueName(kind: TaskKind, pool = '', handler: string | null = null): string {
  if (kind === 'declared') return kind;
  return kind === 'function' ? `${kind}:${pool}` : `${kind}:${pool}:${handler}`;
}

/** The parts of a queue's name. */
export function parseQueue(name: string): { kind: TaskKind; pool: string; handler: string | null } {
  const [kind, pool = '', ...rest] = name.split(':') as [TaskKind, ...string[]];
  return { kind, pool, handler: kind === 'stored' ? rest.join(':') : null };
}

/** The queue that a task waits in. */
export function queueOf(task: Pick<Task, 'kind' | 'policy' | 'handler'>): string {
  return queueName(task.kind, task.policy.pool, task.handler);
}
