import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DataSourceOptions } from 'typeorm';
import { sqlite } from '../support/databases.js';
import { findProgram, programsOf, startServer, urlOf } from '../support/own-server.js';
import { freePort, Server } from '../support/server-process.js';
import { administer } from '../support/servers.js';
import { ACCESS_RULES, Login } from './login.js';
import { lockOnServer, lockOnSqlite, type LockTable } from './table-lock.js';

export const TARGET_NAMES = ['postgres', 'pgbouncer', 'mariadb', 'mysql', 'sqlite'] as const;
export type TargetName = (typeof TARGET_NAMES)[number];

/** A database that the suite has started. */
export interface Target {
  name: TargetName;
  /** SQLite has none. */
  server?: Server;
  pooler?: Server;
  /** The nodes' user on the server. */
  login?: Login;
  createDatabase(): Promise<DataSourceOptions>;
  lockTable: LockTable;
}

/** Finds a target's programs, or throws. Gives the function that starts it. */
export function locateTarget(name: TargetName): () => Promise<Target> {
  if (name === 'sqlite') {
    return async () => ({ name, createDatabase: () => sqlite.create(), lockTable: lockOnSqlite });
  }
  const type = name === 'pgbouncer' ? 'postgres' : name;
  let pgbouncer: string | undefined;
  try {
    programsOf(type);
    if (name === 'pgbouncer') pgbouncer = findProgram(name, 'Install pgbouncer');
  } catch (error) {
    const advice = `${(error as Error).message}, or name the other targets with --targets`;
    throw new Error(`The target ${name} cannot start: ${advice}`, { cause: error });
  }
  return async () => {
    const own = await startServer(type, { durable: true });
    const login = await Login.create(own);
    const front = pgbouncer ? await startPgBouncer(pgbouncer, own.port) : undefined;
    const createDatabase = async () => ({ ...(await own.create()), port: (front ?? own).port });
    const lockTable = lockOnServer(own);
    return { name, server: own.process, pooler: front?.server, login, createDatabase, lockTable };
  };
}

async function startPgBouncer(pgbouncer: string, postgresPort: number) {
  const server = new Server('PgBouncer', true);
  const port = await freePort();
  const write = (name: string, text: string) => {
    writeFileSync(join(server.folder, name), text, { mode: 0o644 });
    return join(server.folder, name);
  };
  const settings = [
    '[databases]',
    `* = host=127.0.0.1 port=${postgresPort} auth_user=root`,
    '[pgbouncer]',
    'listen_addr = 127.0.0.1',
    `listen_port = ${port}`,
    'unix_socket_dir =',
    // It asks the server for a user's password at each login.
    'auth_type = hba',
    `auth_hba_file = ${write('hba.conf', ACCESS_RULES)}`,
    `auth_file = ${write('users.txt', '"root" ""\n')}`,
    'pool_mode = transaction',
    // Each transaction gets another server connection than the last, where there is one.
    'server_round_robin = 1',
    'default_pool_size = 60',
    'max_client_conn = 500',
    'server_login_retry = 1',
  ];
  const file = write('pgbouncer.ini', `${settings.join('\n')}\n`);
  await server.start({
    command: [pgbouncer, file],
    ping: () => administer('postgres', urlOf('postgres', port), ['SELECT 1']),
    stopSignal: 'SIGTERM',
    crashSignal: 'SIGKILL',
  });
  return { server, port };
}
