// Database servers that a test starts for itself, so that it can give them any setting, or break them.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { delimiter, join } from 'node:path';
import { databases, type TestDatabase } from './databases.js';
import { freePort, Server } from './server-process.js';
import { administer, type SqlServerName } from './servers.js';

export interface ServerOptions {
  /** The server's settings, by the names in its manual, such as `{ autocommit: 0 }`. */
  settings?: Record<string, string | number>;
  /** Whether each commit is flushed, so that it survives a crash of the machine. */
  durable?: boolean;
  /** Whether PostgreSQL asks users other than `root` for their passwords, as the other servers always do. */
  checksPasswords?: boolean;
}

/** A running server on loopback, whose user `root` has no password. It is removed in the cleanup. */
export interface OwnServer extends TestDatabase {
  name: SqlServerName;
  port: number;
  url: string;
  process: Server;
  /** Runs statements as `root`, on a connection of their own. */
  administer(...statements: string[]): Promise<void>;
}

const DEBIAN_POSTGRES = '/usr/lib/postgresql';
const PATH = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin'];

const UNFLUSHED = {
  postgres: { fsync: 'off', full_page_writes: 'off' },
  mariadb: { innodb_flush_log_at_trx_commit: 0, innodb_flush_method: 'nosync' },
  mysql: { innodb_flush_log_at_trx_commit: 0, innodb_flush_method: 'nosync', sync_binlog: 0 },
};

/** The path of a program. Throws with `advice` if it is in none of the folders. */
export function findProgram(
  program: string,
  advice: string,
  folders: (string | undefined)[] = PATH,
): string {
  const found = folders.flatMap((folder) => (folder ? join(folder, program) : [])).find(existsSync);
  if (found) return found;
  throw new Error(`${program} was not found. ${advice}`);
}

/** The command that makes a server's data folder, and the one that serves it. Throws if either is missing. */
export function programsOf(name: SqlServerName): { install: string[]; serve: string[] } {
  if (name === 'mysql') {
    const advice = "Set MYSQL_BIN_DIR to the folder of MySQL's programs";
    const mysqld = findProgram('mysqld', advice, [process.env.MYSQL_BIN_DIR]);
    return { install: [mysqld, '--initialize-insecure'], serve: [mysqld, '--mysqlx=OFF'] };
  }
  if (name === 'mariadb') {
    const find = (program: string) => findProgram(program, 'Install mariadb-server');
    // With the test database come anonymous users, who would hide a test's own users.
    return {
      install: [
        find('mariadb-install-db'),
        '--auth-root-authentication-method=normal',
        '--skip-test-db',
      ],
      serve: [find('mariadbd')],
    };
  }
  const versions = existsSync(DEBIAN_POSTGRES) ? readdirSync(DEBIAN_POSTGRES).sort().reverse() : [];
  const folders = [
    process.env.POSTGRES_BIN_DIR,
    ...PATH,
    ...versions.map((version) => join(DEBIAN_POSTGRES, version, 'bin')),
  ];
  const find = (program: string) => findProgram(program, 'Install postgresql', folders);
  return { install: [find('initdb')], serve: [find('postgres')] };
}

export function urlOf(name: SqlServerName, port: number): string {
  return name === 'postgres'
    ? `postgres://root@127.0.0.1:${port}/postgres`
    : `mysql://root@127.0.0.1:${port}`;
}

export async function startServer(
  name: SqlServerName,
  { settings, durable, checksPasswords }: ServerOptions = {},
): Promise<OwnServer> {
  const port = await freePort();
  const url = urlOf(name, port);
  const flags = (given: object = {}) =>
    Object.entries(given).map(([key, value]) => `--${key}=${value}`);
  const server = new Server(name, name === 'postgres');
  const { install, serve, ...signals } = (name === 'postgres' ? postgresCommands : mysqlCommands)(
    name,
    server.folder,
    port,
  );
  await server.prepare(install);
  if (checksPasswords && name === 'postgres') {
    const rules = 'host all root 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n';
    writeFileSync(join(server.folder, 'data', 'pg_hba.conf'), rules);
  }
  await server.start({
    command: [...serve, ...flags(durable ? {} : UNFLUSHED[name]), ...flags(settings)],
    ping: () => administer(name, url, ['SELECT 1']),
    ...signals,
  });
  let count = 0;
  return {
    name,
    type: name,
    async create() {
      const database = `own_${++count}`;
      await administer(name, url, [`CREATE DATABASE ${database}`]);
      return { type: name, host: '127.0.0.1', port, username: 'root', database };
    },
    port,
    url,
    process: server,
    administer: (...statements) => administer(name, url, statements),
  };
}

/**
 * Defines the suite once for each of `names` that takes part in the run. Its tests share one server,
 * which `server()` returns.
 */
export function describeOwnServers(
  title: string,
  names: SqlServerName[],
  options: ServerOptions | ((name: SqlServerName) => ServerOptions),
  define: (server: () => OwnServer, name: SqlServerName) => void,
): void {
  for (const name of names) {
    const takesPart = databases.some((database) => database.name === name);
    (takesPart ? describe : describe.skip)(`${title} (${name})`, () => {
      let server: OwnServer;
      beforeAll(async () => {
        server = await startServer(name, typeof options === 'function' ? options(name) : options);
      }, 120_000);
      afterAll(() => server?.process.stop('crash'));
      define(() => server, name);
    });
  }
}

function postgresCommands(name: SqlServerName, folder: string, port: number) {
  const { install, serve } = programsOf(name);
  const data = ['-D', join(folder, 'data')];
  return {
    install: [...install, ...data, '-U', 'root', '-A', 'trust', '-E', 'UTF8', '--no-sync'],
    serve: [...serve, ...data, '-h', '127.0.0.1', '-p', `${port}`, '-k', '', '-N', '300'],
    stopSignal: 'SIGINT',
    // The immediate shutdown, after which it recovers from its log. SIGKILL would spare the backends.
    crashSignal: 'SIGQUIT',
  } as const;
}

function mysqlCommands(name: SqlServerName, folder: string, port: number) {
  const { install, serve } = programsOf(name);
  const inFolder = ([program, ...rest]: string[]) => [
    program!,
    '--no-defaults',
    `--user=${userInfo().username}`,
    `--datadir=${join(folder, 'data')}`,
    `--tmpdir=${folder}`,
    ...rest,
  ];
  return {
    install: [...inFolder(install), '--innodb-flush-method=nosync'],
    serve: [
      ...inFolder(serve),
      '--bind-address=127.0.0.1',
      `--port=${port}`,
      `--socket=${join(folder, 'socket')}`,
      '--max-connections=300',
      '--performance-schema=OFF',
      '--skip-log-bin',
    ],
    stopSignal: 'SIGTERM',
    crashSignal: 'SIGKILL',
  } as const;
}
