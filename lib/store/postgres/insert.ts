import { UNREAD_PAYLOAD } from '../../task/task.js';
import { filledColumns, namesOf } from '../columns.js';
import { queryColumn } from '../connection.js';
import { payloadOf } from '../shared/statements.js';
import { join, raw, sql } from '../sql.js';
import { type NewTask, newToken, type Store } from '../store.js';
import { asRows } from './rows.js';

const SKIP_TAKEN = raw('ON CONFLICT DO NOTHING');
// PostgreSQL locks the row before it tests the condition. If the row is deleted meanwhile, it inserts.
const LOCK_TAKEN = raw(
  'ON CONFLICT (namespace, name) DO UPDATE SET revision = excluded.revision WHERE false',
);

/** Implements `Dialect.insert`, in one statement. */
export function insert(
  store: Store,
  tasks: readonly NewTask[],
  locksTaken: boolean,
): Promise<string[]> {
  const columns = filledColumns(tasks.map(({ task }) => task));
  const given = asRows('given', tasks, [
    { name: 'name', type: 'text', value: ({ task }) => task.name },
    { name: 'relative', type: 'bigint', value: ({ relative }) => (relative ? 1 : 0) },
    ...columns.map(({ name, type, value }) => ({
      name,
      type,
      value: ({ task }: NewTask) => value(task),
    })),
  ]);
  const values = columns.map(({ name, countsFromInsert }) => {
    const value = given.value(name);
    if (countsFromInsert) return sql`${value} + ${given.value('relative')} * clock.now`;
    if (name !== 'payload' || !tasks.some(({ task }) => task.payload === UNREAD_PAYLOAD))
      return value;
    return sql`CASE WHEN ${value} = ${UNREAD_PAYLOAD}
      THEN ${payloadOf(store, given.value('parent'))} ELSE ${value} END`;
  });
  const statement = sql`
    INSERT INTO ${store.tables.task} (namespace, name, revision, created_at, ${namesOf(columns)})
    SELECT ${store.namespace}, ${given.value('name')}, ${newToken()}, clock.now, ${join(values)}
    FROM ${given.from}, (SELECT ${store.now()} AS now OFFSET 0) clock
    ${locksTaken ? LOCK_TAKEN : SKIP_TAKEN}
    RETURNING name`;
  return queryColumn(store.connection, statement);
}
