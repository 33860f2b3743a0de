import type { Cadence } from '../time/cadence.js';
import type { TaskNotes } from './notes.js';
import type { Policy } from './policy.js';
import type { Schedule } from './schedule/schedule.js';

/** Where a task's work lives: in a decorated method or configurer, a `@TaskHandler`, or a function. */
export type TaskKind = 'declared' | 'stored' | 'function';

/** How a run can end. */
export type RunOutcome = 'succeeded' | 'failed' | 'lost';

/** A task's row, made of the groups of fields below. Times are epoch ms on the database's clock. */
export type Task = Readonly<Draft>;

/** A private copy of a task that is changed in place, because merging several copies is slow. */
export interface Draft extends RowState, Definition, NextRunState, ClaimState, LastRunState {
  /** Not part of the row: ticks that an edit in progress adds to history when it is written. */
  skipped?: readonly SkippedTicks[];
}

/** The fields of a task that the app's code sets. */
export type TaskDefinition = Readonly<Definition>;

/** The `owed` of nearly every task. Sharing one array lets a write see cheaply that it is unchanged. */
export const NO_TICKS: readonly TickRange[] = Object.freeze([]);

/**
 * The payload of a stored task whose row was read without it. A write leaves such a payload as it is,
 * and a new child gets its parent's. The text is not JSON, so no real payload equals it.
 */
export const UNREAD_PAYLOAD = '(unread)';

// Each group is a class, so that a field's type and its initial value stand on one line.

/** The fields that belong to no other group. */
class RowState {
  /** Changes with every claim and write, so that a write can detect that its read is stale. */
  revision = '';
  createdAt = 0;
  /** On a child, which runs one tick of an `overlap: 'allow'` task: that task's name. */
  parent: string | null = null;
  override: Override | null = null;
  notes: TaskNotes | null = null;
  /** The fencing token of the latest claim. It outlasts the claim. */
  fence = 0;
  /** The version of the calendar that the schedule follows. A read puts that version into `schedule`. */
  calendarId: string | null = null;
}

/** What a task does and when, as the app's code says. */
class Definition {
  name = '';
  kind: TaskKind = 'stored';
  /** The name under which a node finds the work: that of a `@TaskHandler`, or of the job itself. */
  handler: string | null = null;
  /** The payload as JSON, or `UNREAD_PAYLOAD`. */
  payload: string | null = null;
  /** The registrations that hold a function's work, each `<node>:<number>`. */
  holders: readonly string[] = Object.freeze([]);
  /** The stored policy. A job stores all of it, and other tasks only what their call specified. */
  policy: Policy = Object.freeze({});
  schedule: Schedule = { type: 'off' };
  /** The zone for a cron that names none, taken from the process that last stored the cron. */
  homeZone: string | null = null;
}

/** What runs next, and when. */
class NextRunState {
  /** Ticks that fell due before a change or a pause, oldest first. They run before `tickAt`. */
  owed: readonly TickRange[] = NO_TICKS;
  /** The schedule's first open tick: not yet run, missed or skipped. A one-off's never moves. */
  tickAt: number | null = null;
  /** Every node has stopped the task, so it has no ticks from `tickAt` until a node starts it. */
  stopped = false;
  nextAttempt: NextAttempt | null = null;
  backfill: Backfill | null = null;
  /** What the ticks that may go on have saved, as JSON. Only `run/checkpoints.ts` parses it. */
  checkpoints: string | null = null;
  /** When `runNow` asked for a run that has not ended yet. */
  requestedAt: number | null = null;
  /** When the row may be claimed. `dueTimeOf` derives it, and a claim sets it to null. */
  dueAt: number | null = null;
  /** The due time of a row that is parked behind its `limitKey`. A claim, and any change of `dueAt`, clears it. */
  parkedAt: number | null = null;
  /** The due time that was last reported as overdue, so that the cluster reports it once. */
  reportedOverdue: number | null = null;
  /** Why nothing more runs. A `cancelled` row exists only until its current run ends. */
  ended: 'done' | 'failed' | 'cancelled' | null = null;
  /** When maintenance removes the row of a finished task or an orphaned job. */
  expiresAt: number | null = null;
}

/** The claim that holds the row. Releasing the claim resets all of these fields. */
class ClaimState {
  /** The claim's random token. */
  claim: string | null = null;
  claimedBy: string | null = null;
  claimedAt: number | null = null;
  leaseUntil: number | null = null;
  superseded: SupersededRun | null = null;
  abortRequested = false;
}

/** What the row remembers of past runs. A skipped run records its start and token, but no outcome. */
class LastRunState {
  lastStartedAt: number | null = null;
  lastFence: number | null = null;
  lastOutcome: RunOutcome | null = null;
  lastFinishedAt: number | null = null;
  lastError: string | null = null;
  lastSuccessAt: number | null = null;
  /** The number of failed and lost runs since the last success. */
  failures = 0;
  /** Set if a pause or a new schedule has moved the cursor since the last run. See `cursorOf`. */
  dependencyCursor: DependencyCursor | null = null;
}

/** The initial values of the groups that are copied as a whole. */
export const NO_DEFINITION: TaskDefinition = new Definition();
export const UNCLAIMED: Readonly<ClaimState> = new ClaimState();
export const NEVER_RAN: Readonly<LastRunState> = new LastRunState();

/** Every field at its initial value. Tasks start as copies of it, so V8 gives them one fast shape. */
export const BLANK_TASK: Task = {
  ...(new RowState() as Readonly<RowState>),
  ...NO_DEFINITION,
  ...(new NextRunState() as Readonly<NextRunState>),
  ...UNCLAIMED,
  ...NEVER_RAN,
};

/** Copies one group of fields onto a draft. The group is identified by its initial values. */
export function copyGroup<Group>(group: Group, from: Group, to: Group): void {
  for (const field in group) to[field] = from[field];
}

/** Resets the fields of `UNCLAIMED`. Every run ends here, and a loop over them would be slow. */
export function releaseClaim(task: Draft): void {
  task.claim = task.claimedBy = null;
  task.claimedAt = task.leaseUntil = null;
  task.superseded = null;
  task.abortRequested = false;
}

/** The last valid state of the task's row in the schedule table. */
export interface Override {
  readonly cron: string | null;
  readonly timeZone: string | null;
  readonly paused: boolean;
  /** Why the row's current cron or zone was refused. */
  readonly error: string | null;
}

/** The point after which a dependant counts its dependencies' successes. `fence` breaks a tie. */
export interface DependencyCursor {
  readonly at: number | null;
  readonly fence: number | null;
}

/** One attempt at a tick. */
export interface Attempt {
  readonly scheduledAt: number;
  readonly attempt: number;
  /** How many of the earlier attempts died with their node, since the last checkpoint. */
  readonly losses: number;
  /** How many died before that checkpoint. They count neither as losses nor as failures. */
  readonly forgivenLosses?: number;
  /** Set if `runNow` asked for the first attempt, so `scheduledAt` is not a tick of the schedule. */
  readonly requested?: true;
  /** How often the attempt has backed off because it could not begin. History has no record of that. */
  readonly postponements?: number;
}

/** A further attempt at a tick, which becomes due at `at`. */
export interface NextAttempt extends Attempt {
  readonly at: number;
  /** Whether it runs before the next tick, as a lost, interrupted or postponed attempt does. A retry does not. */
  readonly recovery: boolean;
}

/** The past ticks that `backfill` has queued. They run when nothing else on the row is due. */
export interface Backfill {
  /** The next attempt at the first of them. */
  readonly next: NextAttempt;
  /** The others, as the times between them. Each entry is a gap, and how often it repeats. */
  readonly gaps: readonly (readonly [gap: number, count: number])[];
}

/** The attempt that a claim makes, and what on the row caused it. */
export interface Run extends Attempt {
  readonly cause: 'tick' | 'repeat' | 'request' | 'backfill';
}

/** A run whose task was changed during the claim. It is stored, as `planClaim` can no longer derive it. */
interface SupersededRun extends Run {
  /** False once the task was replaced: the run is then neither retried nor recovered. */
  readonly repeatable: boolean;
  /** For a recurring task's tick: the overdue ticks that the claim missed, and then that tick. */
  readonly ticks?: readonly TickRange[];
  /** Whether any of `ticks` that the claim does not cover are owed again. Otherwise they are skipped. */
  readonly isOwed?: boolean;
}

/** The ticks of one schedule from `first` up to and including `until`. */
export interface TickRange {
  readonly first: number;
  readonly until: number;
  /** Without a cadence, `first` is the only tick. */
  readonly cadence?: Cadence;
}

/** Consecutive ticks that did not run. */
export interface TickSpan {
  readonly first: number;
  readonly last: number;
  readonly count: number;
}

/** Ticks that a change to their task kept from running. */
export type SkippedTicks = TickSpan & { readonly reason: string };

/** A row that a claim holds. */
export interface ClaimedTask extends Task {
  readonly claim: string;
  readonly claimedAt: number;
  readonly leaseUntil: number;
}

/** How long a finished task is remembered, and an orphaned job is kept. */
export const KEPT_FOR_MS = 7 * 24 * 3_600_000;

/** Nodes that have differed for this long are not in the middle of a deploy. */
export const LONGEST_DEPLOY_MS = 10 * 60_000;

/** The `expiresAt` of a finished one-off that is remembered until it is cancelled. */
export const NEVER_EXPIRES = Date.UTC(9999, 11, 31);

/** Whether a claim holds the row, even if its lease has expired. */
export function isClaimed(task: Task): task is ClaimedTask {
  return task.claim !== null;
}

/** Whether the task runs once. The schedule table cannot change that. */
export function isOneOff({ schedule }: Pick<Task, 'schedule'>): boolean {
  return schedule.type === 'once';
}

/** Whether a one-off has been claimed, now or before. A claim on the task that it replaced does not count. */
export function hasBegun({ claim, superseded, owed, ended, nextAttempt }: Task): boolean {
  const isHeld = claim !== null && superseded === null && owed.length === 0;
  return isHeld || ended !== null || nextAttempt !== null;
}

/** Returns the task, or undefined if it is done or cancelled. */
export function unlessEnded(task: Task | undefined): Task | undefined {
  return task?.ended === 'cancelled' || task?.ended === 'done' ? undefined : task;
}

/** Like `unlessEnded`, but returns a recurring task that is done: it keeps its work, and can run again. */
export function unlessGone(task: Task | undefined): Task | undefined {
  return task?.ended === 'done' && !isOneOff(task) ? task : unlessEnded(task);
}

/** Returns a dependant's cursor, which is the start of its last run unless it was moved since. */
export function cursorOf(task: Task): DependencyCursor {
  return task.dependencyCursor ?? { at: task.lastStartedAt, fence: task.lastFence };
}

/** Returns when to remove a task that no live node has had since `since`. Its next tick gets a chance first. */
export function expiryOfOrphan(task: Task, since: number): number {
  // One node deleted the job, and the others have left without adding it again.
  if (task.notes?.deletedBy) return since + LONGEST_DEPLOY_MS;
  const isWaiting = task.ended === null && task.tickAt !== null;
  return Math.max(since, isWaiting ? task.tickAt : 0) + KEPT_FOR_MS;
}

/** Sets or clears some notes. Returns the same object if nothing changes. */
export function withNotes(task: Task, notes: TaskNotes): Task {
  const keys = Object.keys(notes) as (keyof TaskNotes)[];
  if (keys.every((key) => task.notes?.[key] === notes[key])) return task;
  return { ...task, notes: { ...task.notes, ...notes } };
}

/** Returns the oldest tick that has not yet run, or been missed or skipped. */
export function firstOpenTick({ owed, tickAt }: Task): number | null {
  return owed[0]?.first ?? tickAt;
}

/** Returns the name that users know a row by. A child goes by its parent's. */
export function publicName(task: Task): string {
  return task.parent ?? task.name;
}
