import { type Connection, errorCode, queryColumn, queryEach } from '../connection.js';
import type { Alteration, Ddl, Product } from '../ddl.js';
import { commonTables } from '../shared/format-1.js';
import { raw, sql } from '../sql.js';
import type { Tables } from '../tables.js';

// These are the first versions with SKIP LOCKED, and with a collation in which trailing spaces count.
const MYSQL = defineProduct('MySQL', '8.0.17', 'utf8mb4_0900_bin');
const MARIADB = defineProduct('MariaDB', '10.6', 'utf8mb4_nopad_bin');

/** The tables and the catalog on MySQL and MariaDB. */
export const ddl: Ddl = {
  lacksExpressionIndexes: true,
  fenceKind: 'TABLE',
  versionFunction: 'version()',
  productOf: (version) => (/mariadb/i.test(version) ? MARIADB : MYSQL),
  quote: (name) => `\`${name.replaceAll('`', '``')}\``,

  format1: (tables, product) => [
    sql`CREATE TABLE IF NOT EXISTS ${tables.fence} (
      id bigint NOT NULL AUTO_INCREMENT PRIMARY KEY
    ) ${raw(product.tableOptions)}`,
    ...commonTables(tables, {
      ...product,
      // The name comes first, so that no plan reads, and locks, a whole namespace by this key.
      taskKeys: sql`PRIMARY KEY (name, namespace),
        KEY ${tables.index('task_due')} (namespace, queue, due_at),
        KEY ${tables.index('task_lease')} (namespace, lease_until),
        KEY ${tables.index('task_expiry')} (namespace, expires_at),
        KEY ${tables.index('task_kind')} (namespace, kind),
        KEY ${tables.index('task_override')} (namespace, override(1)),
        KEY ${tables.index('task_failing')} (namespace, failures)`,
      runId: 'bigint NOT NULL AUTO_INCREMENT PRIMARY KEY',
      runKeys: sql`,
        KEY ${tables.index('run_time')} (namespace, finished_at),
        KEY ${tables.index('run_name')} (namespace, name, finished_at),
        KEY ${tables.index('run_status')} (namespace, status, finished_at)`,
    }),
    sql`INSERT INTO ${tables.version} (version) VALUES (${1}) ON DUPLICATE KEY UPDATE version = version`,
  ],
  // MySQL commits each definition by itself, under a lock on the table's name.
  createOnce: queryEach,
  indexStatements: ({ index, table, columns }) => ({
    add: [sql`CREATE INDEX ${index} ON ${table} (${columns})`],
    remove: [sql`DROP INDEX ${index} ON ${table}`],
  }),

  isMissingTable: (error) => errorCode(error) === 'ER_NO_SUCH_TABLE',
  columnsOf: (connection, table) =>
    queryColumn(connection, sql`SHOW COLUMNS FROM ${table}`, 'Field').catch(noneIfMissing),
  indexesOf: (connection, table) =>
    queryColumn(connection, sql`SHOW INDEX FROM ${table}`, 'Key_name').catch(noneIfMissing),
  tryAlter,
};

function defineProduct(name: string, oldestVersion: string, collation: string): Product {
  return {
    name,
    oldestVersion,
    string: (length) => `varchar(${length})`,
    // Plain `text` holds only 64 kB.
    longText: 'mediumtext',
    tableOptions: `ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE ${collation}`,
  };
}

function noneIfMissing(error: unknown): string[] {
  if (ddl.isMissingTable(error)) return [];
  throw error;
}

/** Implements `Ddl.tryAlter`. Its transaction only keeps the statements on one connection, as DDL commits by itself. */
function tryAlter(outer: Connection, alteration: Alteration, tables: Tables): Promise<boolean> {
  // A named lock is shared by all databases of the server, and its name is limited to 64 characters.
  const lock = sql`CONCAT('scheduler:', CRC32(CONCAT(DATABASE(), ${tables.task.render(false).text})))`;
  return outer.transaction(async (connection) => {
    // One second is the shortest wait that MySQL accepts. The named lock comes second, because a failure
    // of the first query, which may carry the BEGIN, fails the whole transaction.
    await connection.query(
      sql`SET @scheduler_lock_wait = @@SESSION.lock_wait_timeout, SESSION lock_wait_timeout = 1`,
    );
    const locked = await connection.query(sql`SELECT GET_LOCK(${lock}, 0) AS locked`).then(
      ({ rows }) => Number(rows[0]?.locked) === 1,
      // Some Galera clusters refuse named locks. The check in `catch` then replaces the lock.
      () => undefined,
    );
    try {
      if (locked === false) return false;
      if (!(await alteration.isDone(connection)))
        await queryEach(connection, alteration.statements);
      return true;
    } catch (error) {
      if (errorCode(error) === 'ER_LOCK_WAIT_TIMEOUT') {
        await connection.query(raw('DO SLEEP(2)'));
        return false;
      }
      // A named lock does not reach the other writers of a cluster, which may have made the change.
      if (await alteration.isDone(connection).catch(() => false)) return true;
      throw error;
    } finally {
      await connection.query(raw('SET SESSION lock_wait_timeout = @scheduler_lock_wait'));
      if (locked) await connection.query(sql`DO RELEASE_LOCK(${lock})`);
    }
  });
}
