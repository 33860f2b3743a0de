import type { DataSource, QueryRunner } from 'typeorm';
import { severLink } from '../typeorm-internals/handles.js';
import {
  type Connection,
  databaseError,
  errorCode,
  type QueryResult,
  type Row,
  withinTransaction,
} from '../connection.js';
import type { Family } from '../drivers/dialect-of.js';
import { raw, type Sql } from '../sql.js';

/** How long a connection waits, and is waited for. */
export interface ConnectionLimits {
  /** A statement with no reply by then fails, and its socket is closed. None: wait as the app does. */
  readonly timeoutMs?: number;
  /** The server ends a transaction whose client is silent for this long, and so frees its rows. */
  readonly silenceMs: number;
}

const DEADLOCKS: unknown[] = ['ER_LOCK_DEADLOCK', '40P01'];
const DEADLOCK_ATTEMPTS = 5;

/** Undoes `limitSilence` on MySQL, where a setting outlasts the transaction. */
const RESTORE_SILENCE = raw('SET SESSION wait_timeout = @scheduler_wait_timeout');

/** Keeps a frozen or cut-off process from holding row locks for longer than `silenceMs`. */
export function limitSilence(family: Family, silenceMs: number): Sql {
  return raw(
    family === 'postgres'
      ? `SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(silenceMs)}`
      : 'SET @scheduler_wait_timeout = @@SESSION.wait_timeout, ' +
          `SESSION wait_timeout = ${Math.ceil(silenceMs / 1000)}`,
  );
}

/** Runs a statement on a query runner, which unlike `dataSource.query` joins no ambient transaction. */
export async function queryOn(
  runner: QueryRunner,
  family: Family,
  statement: Sql,
): Promise<QueryResult> {
  const { text, values } = statement.render(family === 'postgres');
  try {
    const result = await runner.query(text, values, true);
    return {
      rows: result.records as Row[],
      affected: result.affected ?? 0,
      insertId: Number((result.raw as { insertId?: unknown } | undefined)?.insertId ?? 0),
    };
  } catch (error) {
    throw databaseError(error);
  }
}

/** Statements on a PostgreSQL, MySQL or MariaDB pool, always on the primary. */
export class PooledConnection implements Connection {
  constructor(
    private readonly dataSource: DataSource,
    private readonly family: Family,
    private readonly limits: ConnectionLimits,
  ) {}

  query(statement: Sql): Promise<QueryResult> {
    return this.borrow((query) => query(statement));
  }

  async transaction<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.borrow((query, sever) => this.transact(query, sever, work));
      } catch (error) {
        if (attempt === DEADLOCK_ATTEMPTS || !DEADLOCKS.includes(errorCode(error))) throw error;
      }
    }
  }

  private async transact<T>(
    query: Connection['query'],
    sever: () => void,
    work: (connection: Connection) => Promise<T>,
  ): Promise<T> {
    const silence = limitSilence(this.family, this.limits.silenceMs);
    try {
      if (this.family === 'postgres') {
        await query(raw('BEGIN ISOLATION LEVEL READ COMMITTED'));
        await query(silence);
      } else {
        await query(silence);
        await query(raw('SET TRANSACTION ISOLATION LEVEL READ COMMITTED'));
        await query(raw('START TRANSACTION'));
      }
      const result = await work(withinTransaction(query));
      await query(raw('COMMIT'));
      return result;
    } catch (error) {
      await query(raw('ROLLBACK')).catch(sever);
      throw error;
    } finally {
      if (this.family === 'mysql') await query(RESTORE_SILENCE).catch(sever);
    }
  }

  private async borrow<T>(
    use: (query: Connection['query'], sever: () => void) => Promise<T>,
  ): Promise<T> {
    const runner = this.dataSource.createQueryRunner('master');
    const connecting = runner.connect() as Promise<unknown>;
    let client: unknown;
    try {
      client = await this.inTime(connecting, () => {});
    } catch (error) {
      connecting.then(() => runner.release()).catch(() => {});
      throw databaseError(error);
    }
    let severed = false;
    const sever = (): void => {
      if (!severed) severLink(client);
      severed = true;
    };
    const query = (statement: Sql): Promise<QueryResult> =>
      severed
        ? Promise.reject(databaseError('the connection was closed'))
        : this.inTime(queryOn(runner, this.family, statement), sever);
    try {
      return await use(query, sever);
    } finally {
      // pg learns of the closed socket on a later turn of the event loop, and TypeORM then discards it.
      if (!severed || this.family !== 'postgres') await runner.release();
    }
  }

  private inTime<T>(reply: Promise<T>, onTimeout: () => void): Promise<T> {
    const { timeoutMs } = this.limits;
    if (timeoutMs === undefined) return reply;
    return new Promise((resolve, reject) => {
      let answered = false;
      // After a blocked event loop, timers fire before sockets are read: give the reply that turn.
      const timer = setTimeout(setImmediate, timeoutMs, () => {
        if (answered) return;
        onTimeout();
        reject(databaseError(`no reply within ${timeoutMs} ms`));
      });
      reply.then(resolve, reject).finally(() => {
        answered = true;
        clearTimeout(timer);
      });
    });
  }
}
