// Each column of the task and run tables is declared once here. Reading and writing derive from that.
import { compileFunction } from 'node:vm';
import { calendarKeyOf, parseCalendarKey } from '../task/calendar-key.js';
import { queueOf } from '../task/queue.js';
import type { RunRecord } from '../task/run-record.js';
import { BLANK_TASK, cursorOf, type Draft, type Task } from '../task/task.js';
import type { Row } from './connection.js';
import {
  type Encoding,
  escapeJson,
  escapeMessage,
  unescapeJson,
  unescapeMessage,
} from './encoding.js';
import { hashKey } from './limit-key.js';
import { policyColumn, readPolicy, readSchedule, scheduleColumn } from './rule-columns.js';
import { raw, type Sql } from './sql.js';
import { notesColumn, owedColumn, readLastStart, readTicks, tickColumn } from './tick-columns.js';

/** What a column holds. */
export type Value = string | number | null;

/** How a field of type `Field` is stored. */
interface ColumnSpec<Item, Field> {
  readonly name: string;
  readonly type: 'text' | 'bigint';
  /** Converts a stored value. NULL is not decoded: the field keeps its initial value. */
  readonly decode?: (stored: unknown) => Field;
  /** Converts what `source` returns, if the column cannot hold that as it is. */
  readonly encode?: (source: unknown) => Value;
  /** Rewrites a value for an encoding that lacks some of its characters. `decode` undoes that. */
  readonly escape?: (value: string, encoding: Encoding) => string;
  /** Returns what to store, which is the field by default. Compared with `===` to detect a change. */
  readonly source?: (item: Item) => unknown;
  /** The `source` that equals the column's default in the database, if that default is not NULL. */
  readonly default?: 0 | false;
  /** Whether a task that is scheduled with a delay stores this time relative to its insert. */
  readonly countsFromInsert?: true;
}

/** A declared column, with the function that returns its value for an item. */
export interface Column<Item> extends ColumnSpec<Item, unknown> {
  readonly field: string;
  /** Whether `source` only reads the field. */
  readonly isField: boolean;
  readonly source: (item: Item) => unknown;
  readonly value: (item: Item) => Value;
}

/** One column for each field, so a field without a column does not compile. */
type Table<Item, Fields> = { readonly [Key in keyof Fields]-?: ColumnSpec<Item, Fields[Key]> };

function text<Field extends string | null>(name: string): ColumnSpec<unknown, Field> {
  return { name, type: 'text', decode: (stored) => stored as Field };
}

function integer(name: string): ColumnSpec<unknown, number> {
  return { name, type: 'bigint', decode: Number };
}

function flag(name: string): ColumnSpec<unknown, boolean> {
  return { name, type: 'bigint', decode: (it) => Number(it) === 1, encode: Number, default: false };
}

/** Null, an empty list and an empty object are all stored as NULL. */
function json<Field extends object | null>(name: string): ColumnSpec<unknown, Field> {
  const encode = (source: unknown): Value => {
    const encoded = JSON.stringify(source);
    return encoded === 'null' || encoded.length === 2 ? null : encoded;
  };
  const decode = (stored: unknown): Field => JSON.parse(stored as string) as Field;
  return { name, type: 'text', decode, encode, escape: escapeJson };
}

/** `stopped` is stored inside `owed`, and the cursor as `tick-columns.ts` describes. */
type StoredFields = Omit<Task, 'stopped' | 'dependencyCursor' | 'skipped'>;

/** These are not fields. They are written only so that statements can filter on them. */
type FilterColumns = { queue: string; paused: boolean; limitKey: string };

const TASK_TABLE: Table<Task, StoredFields & FilterColumns> = {
  name: text('name'),
  revision: text('revision'),
  kind: text('kind'),
  queue: { ...text('queue'), source: queueOf },
  handler: text('handler'),
  payload: { name: 'payload', type: 'text', decode: unescapeJson, escape: escapeJson },
  holders: json('holders'),
  policy: { ...json('policy'), source: policyColumn, decode: readPolicy },
  limitKey: {
    ...text('limit_key'),
    source: (task) => task.policy.limitKey ?? null,
    encode: (key) => (key === null ? null : hashKey(key as string)),
  },
  schedule: { ...json('schedule'), source: scheduleColumn, decode: readSchedule },
  calendarId: {
    name: 'calendar_key',
    type: 'text',
    source: calendarKeyOf,
    decode: (key) => parseCalendarKey(key as string).id,
  },
  homeZone: text('home_zone'),
  createdAt: integer('created_at'),
  parent: text('parent'),
  override: json('override'),
  paused: { ...flag('paused'), source: (task) => task.override?.paused === true },
  notes: { ...json('notes'), source: notesColumn },
  tickAt: { ...integer('tick_at'), source: tickColumn, countsFromInsert: true },
  owed: { name: 'owed', type: 'text', source: owedColumn },
  nextAttempt: json('next_attempt'),
  backfill: json('backfill'),
  checkpoints: { name: 'checkpoints', type: 'text', decode: unescapeJson, escape: escapeJson },
  requestedAt: integer('requested_at'),
  dueAt: { ...integer('due_at'), countsFromInsert: true },
  parkedAt: { ...integer('parked_at'), countsFromInsert: true },
  ended: text('ended'),
  expiresAt: integer('expires_at'),
  claim: text('claim'),
  claimedBy: text('claimed_by'),
  claimedAt: integer('claimed_at'),
  leaseUntil: integer('lease_until'),
  superseded: json('superseded'),
  abortRequested: flag('abort_requested'),
  fence: { ...integer('fence'), default: 0 },
  failures: { ...integer('failures'), default: 0 },
  lastOutcome: text('last_outcome'),
  lastStartedAt: { ...integer('last_started_at'), source: (task) => cursorOf(task).at },
  lastFinishedAt: integer('last_finished_at'),
  lastFence: { ...integer('last_fence'), source: (task) => cursorOf(task).fence },
  lastError: { name: 'last_error', type: 'text', decode: unescapeMessage, escape: escapeMessage },
  lastSuccessAt: integer('last_success_at'),
  reportedOverdue: integer('reported_overdue'),
};

const RUN_TABLE: Table<RunRecord, RunRecord> = {
  name: text('name'),
  handler: text('handler'),
  status: text('status'),
  scheduledAt: integer('scheduled_at'),
  lastScheduledAt: integer('last_scheduled_at'),
  ticks: integer('ticks'),
  attempt: integer('attempt'),
  startedAt: integer('started_at'),
  finishedAt: integer('finished_at'),
  node: text('node'),
  fence: integer('fence'),
  error: json('error'),
};

/**
 * Compiles an arrow function. Getters, readers and comparers are compiled because a loop over
 * `item[field]` takes three times as long. Only names from the tables above enter the code.
 */
export function compile<Compiled>(code: string, scope: object = {}): Compiled {
  const outer = compileFunction(`return ${code}`, Object.keys(scope));
  return outer(...Object.values(scope)) as Compiled;
}

function columnsOf<Item>(table: Record<string, ColumnSpec<Item, unknown>>): Column<Item>[] {
  return Object.entries(table).map(([field, spec]) => {
    const { encode, source = compile<Column<Item>['value']>(`(item) => item.${field}`) } = spec;
    const value = encode ? (item: Item) => encode(source(item)) : (source as Column<Item>['value']);
    return { ...spec, field, isField: spec.source === undefined, source, value };
  });
}

/** Returns a reader that is one object literal with the fields of `blank`, so all results have one shape. */
function readerOf<Item>(
  table: Record<string, ColumnSpec<Item, unknown>>,
  blank: object,
): (row: Row) => Item {
  const fields = Object.keys(blank).map((field) => {
    const { name, decode } = table[field] ?? {};
    const decoded = `item.${name} == null ? blank.${field} : table.${field}.decode(item.${name})`;
    return `${field}: ${decode ? decoded : `blank.${field}`}`;
  });
  return compile(`(item) => ({ ${fields.join(', ')} })`, { table, blank });
}

const ALL_COLUMNS = columnsOf(TASK_TABLE);
const SELECTED = ALL_COLUMNS.filter((it) => it.field in BLANK_TASK).map((it) => `t.${it.name}`);
const readTaskFields = readerOf<Draft>(TASK_TABLE, BLANK_TASK);

/** The columns that a task fills, apart from its key and revision, which each statement sets itself. */
export const TASK_COLUMNS = ALL_COLUMNS.filter(
  ({ name }) => name !== 'name' && name !== 'revision',
);

/** The columns that a record fills, apart from its namespace. */
export const RUN_COLUMNS = columnsOf(RUN_TABLE);

/** The `escape` of each column, by the column's name. A column that holds a name has none. */
export const ESCAPES = new Map([...ALL_COLUMNS, ...RUN_COLUMNS].map((it) => [it.name, it.escape]));

/** The columns that `readTask` needs from the task table, whose alias is `t`. */
export const WHOLE_TASK = raw(SELECTED.join(', '));

/** `WHOLE_TASK` without the payload, for rows that are not going to run. */
export const TASK_WITHOUT_PAYLOAD = raw(SELECTED.filter((it) => it !== 't.payload').join(', '));

/** Lists the columns' names, for a statement. */
export function namesOf(columns: readonly { name: string }[]): Sql {
  return raw(columns.map(({ name }) => name).join(', '));
}

/** Reads a `bigint`, which a driver may return as a string. */
export function numberOrNull(value: unknown): number | null {
  return value === null || value === undefined ? null : Number(value);
}

/** Converts a row of the task table. A column that is left out counts as NULL. */
export function readTask(row: Row): Task {
  const task = readTaskFields(row);
  if (row.owed != null) Object.assign(task, readTicks(task.tickAt, row.owed));
  if (row.notes != null) readLastStart(task);
  if (row.schedule == null) {
    task.schedule = { type: 'once', at: task.tickAt ?? 0 };
    // A node of format 1 leaves the column as it is when it replaces a task with a one-off.
    task.backfill = null;
  }
  return task;
}

/** Converts a row of the run table. */
export const readRecord = readerOf(
  RUN_TABLE,
  Object.fromEntries(RUN_COLUMNS.map(({ field }) => [field, null])),
);
