import type { Driver } from '../driver.js';
import { pooledDriver } from '../shared/pooled-driver.js';
import { raw, type Sql } from '../sql.js';
import { query } from './query.js';

/** Connections and transactions on PostgreSQL. */
export const driver: Driver = {
  ...pooledDriver({
    query,
    options: (max, connectionTimeoutMillis) => ({
      max,
      min: 0,
      connectionTimeoutMillis,
      allowExitOnIdle: true,
    }),
    begin: (idleMs) => [raw('BEGIN ISOLATION LEVEL READ COMMITTED'), limitIdleTime(idleMs)],
    deadlockCode: '40P01',
    closeSocket: (client) => (client as PgClient).connection?.stream?.destroy(),
    // pg notices the closed socket on a later turn of the event loop, and TypeORM then drops the client.
    discardsClosedClients: true,
  }),
  runs: {
    refusesAfterError: true,
    isInTransaction: (connection) => connection.queryUnguarded('SELECT 1').then(Boolean),
    limitIdleTime,
  },
};

type PgClient = { connection?: { stream?: { destroy(): void } } };

function limitIdleTime(timeoutMs: number): Sql {
  return raw(`SET LOCAL idle_in_transaction_session_timeout = ${Math.ceil(timeoutMs)}`);
}
