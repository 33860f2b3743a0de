import type { RowChange } from '../task/row-change.js';
import type { RunRecord } from '../task/run-record.js';
import { queueOf, type Task } from '../task/task.js';
import type { Row } from './connection.js';
import { raw, type Sql } from './sql.js';
import { owedColumn, readTicks, tickColumn } from './tick-columns.js';

/** What a column holds. */
export type Value = string | number | null;

/** A column, and how an item fills it. */
export interface Column<Item> {
  readonly name: string;
  readonly type: 'text' | 'bigint';
  /** Cheap, and identical for two items only if their values are equal. */
  readonly source: (item: Item) => unknown;
  readonly value: (item: Item) => Value;
}

function text<Item>(name: string, value: (item: Item) => string | null): Column<Item> {
  return { name, type: 'text', source: value, value };
}

function integer<Item>(name: string, value: (item: Item) => number | null): Column<Item> {
  return { name, type: 'bigint', source: value, value };
}

/** Nothing, an empty list and an empty object are all stored as NULL. */
function json<Item>(name: string, source: (item: Item) => object | null): Column<Item> {
  const value = (item: Item): Value => {
    const encoded = JSON.stringify(source(item));
    return encoded === 'null' || encoded.length === 2 ? null : encoded;
  };
  return { name, type: 'text', source, value };
}

/** The columns that a task fills, apart from its key and revision. */
export const TASK_COLUMNS: readonly Column<Task>[] = [
  text('kind', (task) => task.kind),
  text('queue', queueOf),
  text('handler', (task) => task.handler),
  text('payload', (task) => task.payload),
  json('holders', (task) => task.holders),
  json('policy', (task) => task.policy),
  // A one-off's time is its tick, which the database itself can then set from a delay.
  json('schedule', (task) => (task.schedule.type === 'once' ? null : task.schedule)),
  text('home_zone', (task) => task.homeZone),
  integer('created_at', (task) => task.createdAt),
  text('parent', (task) => task.parent),
  json('override', (task) => task.override),
  integer('paused', (task) => (task.override?.paused ? 1 : 0)),
  json('notes', (task) => task.notes),
  integer('tick_at', tickColumn),
  text('owed', owedColumn),
  json('next_attempt', (task) => task.nextAttempt),
  integer('requested_at', (task) => task.requestedAt),
  integer('due_at', (task) => task.dueAt),
  text('ended', (task) => task.ended),
  integer('expires_at', (task) => task.expiresAt),
  text('claim', (task) => task.claim),
  text('claimed_by', (task) => task.claimedBy),
  integer('claimed_at', (task) => task.claimedAt),
  integer('lease_until', (task) => task.leaseUntil),
  json('superseded', (task) => task.superseded),
  integer('abort_requested', (task) => (task.abortRequested ? 1 : 0)),
  integer('fence', (task) => task.fence),
  integer('failures', (task) => task.failures),
  text('last_outcome', (task) => task.lastOutcome),
  integer('last_started_at', (task) => task.lastStartedAt),
  integer('last_finished_at', (task) => task.lastFinishedAt),
  integer('last_fence', (task) => task.lastFence),
  text('last_error', (task) => task.lastError),
  integer('last_success_at', (task) => task.lastSuccessAt),
  integer('reported_overdue', (task) => task.reportedOverdue),
];

/** The columns that a record fills, apart from its namespace. */
export const RUN_COLUMNS: readonly Column<RunRecord>[] = [
  text('name', (run) => run.name),
  text('handler', (run) => run.handler),
  text('status', (run) => run.status),
  integer('scheduled_at', (run) => run.scheduledAt),
  integer('last_scheduled_at', (run) => run.lastScheduledAt),
  integer('ticks', (run) => run.ticks),
  integer('attempt', (run) => run.attempt),
  integer('started_at', (run) => run.startedAt),
  integer('finished_at', (run) => run.finishedAt),
  text('node', (run) => run.node),
  integer('fence', (run) => run.fence),
  json('error', (run) => run.error),
];

/** The columns' names, for a statement. */
export function namesOf(columns: readonly { name: string }[]): Sql {
  return raw(columns.map(({ name }) => name).join(', '));
}

function selection(leftOut: readonly string[]): Sql {
  const names = ['name', 'revision', ...TASK_COLUMNS.map(({ name }) => name)];
  const read = names.filter((name) => !['queue', 'paused', ...leftOut].includes(name));
  return raw(read.map((name) => `t.${name}`).join(', '));
}

/** What `readTask` needs of the task table, whose alias is `t`. */
export const WHOLE_TASK = selection([]);

/** The same without the payload, for rows that are only looked at. */
export const TASK_WITHOUT_PAYLOAD = selection(['payload']);

const NO_POLICY = Object.freeze({});
const NO_HOLDERS = Object.freeze([]);

/** A `bigint` may arrive as a string. */
export function numberOrNull(value: unknown): number | null {
  return value === null || value === undefined ? null : Number(value);
}

function parsed<T>(value: unknown): T | null {
  return typeof value === 'string' ? (JSON.parse(value) as T) : null;
}

/** A row of the task table. */
export function readTask(row: Row): Task {
  const { tickAt, owed, stopped } = readTicks(numberOrNull(row.tick_at), row.owed);
  return {
    name: row.name as string,
    kind: row.kind as Task['kind'],
    handler: row.handler as string | null,
    payload: (row.payload ?? null) as string | null,
    holders: parsed(row.holders) ?? NO_HOLDERS,
    policy: parsed(row.policy) ?? NO_POLICY,
    schedule: parsed(row.schedule) ?? { type: 'once', at: tickAt ?? 0 },
    homeZone: row.home_zone as string | null,
    revision: row.revision as string,
    createdAt: Number(row.created_at),
    parent: row.parent as string | null,
    override: parsed(row.override),
    notes: parsed(row.notes),
    owed,
    tickAt,
    stopped,
    nextAttempt: parsed(row.next_attempt),
    requestedAt: numberOrNull(row.requested_at),
    dueAt: numberOrNull(row.due_at),
    ended: row.ended as Task['ended'],
    expiresAt: numberOrNull(row.expires_at),
    claim: row.claim as string | null,
    claimedBy: row.claimed_by as string | null,
    claimedAt: numberOrNull(row.claimed_at),
    leaseUntil: numberOrNull(row.lease_until),
    superseded: parsed(row.superseded),
    abortRequested: Number(row.abort_requested) === 1,
    fence: Number(row.fence),
    failures: Number(row.failures),
    lastOutcome: row.last_outcome as Task['lastOutcome'],
    lastStartedAt: numberOrNull(row.last_started_at),
    lastFinishedAt: numberOrNull(row.last_finished_at),
    lastFence: numberOrNull(row.last_fence),
    lastError: row.last_error as string | null,
    lastSuccessAt: numberOrNull(row.last_success_at),
    reportedOverdue: numberOrNull(row.reported_overdue),
  };
}

/** A row of the run table. */
export function readRecord(row: Row): RunRecord {
  return {
    name: row.name as string,
    handler: row.handler as string | null,
    status: row.status as RunRecord['status'],
    scheduledAt: Number(row.scheduled_at),
    lastScheduledAt: numberOrNull(row.last_scheduled_at),
    ticks: Number(row.ticks),
    attempt: Number(row.attempt),
    startedAt: numberOrNull(row.started_at),
    finishedAt: Number(row.finished_at),
    node: row.node as string | null,
    fence: numberOrNull(row.fence),
    error: parsed(row.error),
  };
}

/** The columns that at least one of the changes alters. */
export function alteredColumns(changes: readonly RowChange[]): Column<Task>[] {
  return TASK_COLUMNS.filter(({ source }) =>
    changes.some(({ before, after }) => after !== null && source(before) !== source(after)),
  );
}

/** The columns of new rows that their defaults do not fill. The database sets `created_at`. */
export function filledColumns(tasks: readonly Task[]): Column<Task>[] {
  return TASK_COLUMNS.filter(({ name, source }) => {
    const empty = DEFAULT_TO_ZERO.includes(name) ? 0 : null;
    return name !== 'created_at' && tasks.some((task) => source(task) !== empty);
  });
}

/** Whether a column of a relative row counts from the insert. */
export function countsFromInsert({ name }: Column<Task>): boolean {
  return name === 'tick_at' || name === 'due_at';
}

const DEFAULT_TO_ZERO = ['paused', 'abort_requested', 'fence', 'failures'];
