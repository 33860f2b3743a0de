import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export type ServerName = 'postgres' | 'mariadb' | 'mysql' | 'redis';
export type SqlServerName = Exclude<ServerName, 'redis'>;

const servers: Record<ServerName, { variable: string; example: string }> = {
  postgres: { variable: 'TEST_POSTGRES_URL', example: 'postgres://user@127.0.0.1:5432/postgres' },
  mariadb: { variable: 'TEST_MARIADB_URL', example: 'mysql://user@127.0.0.1:3306' },
  mysql: { variable: 'TEST_MYSQL_URL', example: 'mysql://user@127.0.0.1:3307' },
  redis: { variable: 'TEST_REDIS_URL', example: 'redis://127.0.0.1:6379' },
};
const serverNames = Object.keys(servers) as ServerName[];
const allNames = ['sqlite', ...serverNames];
const only = (process.env.TEST_ONLY ?? '')
  .toLowerCase()
  .split(/[\s,]+/)
  .filter(Boolean);

/** Whether TEST_ONLY lets this store take part. */
export function isSelected(name: ServerName | 'sqlite'): boolean {
  return only.length === 0 || only.includes(name);
}

/** The environment variable that holds the server's URL. */
export function urlVariable(name: ServerName): string {
  return servers[name].variable;
}

/** The server's URL, if it takes part in this run. */
export function serverUrl(name: ServerName): string | undefined {
  return (isSelected(name) && process.env[servers[name].variable]?.trim()) || undefined;
}

/** The browser for the dashboard's tests: the one that TEST_CHROMIUM names, else one on the PATH. */
export function chromiumPath(): string | undefined {
  const named = process.env.TEST_CHROMIUM?.trim();
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = (named ? [named] : ['chromium', 'google-chrome'])
    .flatMap((name) => (isAbsolute(name) ? [name] : folders.map((folder) => join(folder, name))))
    .find((file) => existsSync(file));
  if (named && !found) throw new Error(`Cannot find the browser in TEST_CHROMIUM: ${named}`);
  return found;
}

/** The `node_modules` folder that holds `pg-native`. In the project's own, TypeORM would use it in every test. */
export function pgNativeModules(): string | undefined {
  const folder = process.env.TEST_PG_NATIVE_MODULES?.trim() || undefined;
  if (folder && !existsSync(join(folder, 'pg-native'))) {
    throw new Error(`Cannot find pg-native in TEST_PG_NATIVE_MODULES: ${folder}`);
  }
  return folder;
}

/** Runs statements on a connection of their own. */
export async function administer(name: SqlServerName, url: string, sql: string[]): Promise<void> {
  const session = await openSession(name, url);
  try {
    for (const statement of sql) await session.query(statement);
  } finally {
    await session.close();
  }
}

/** One connection, with no pool or TypeORM around it. */
export interface Session {
  query(sql: string): Promise<Record<string, any>[]>;
  close(): Promise<void>;
}

export async function openSession(name: SqlServerName, url: string): Promise<Session> {
  if (name === 'postgres') {
    const { Client } = await import('pg');
    const client = new Client({ connectionString: url, connectionTimeoutMillis: 20_000 });
    await client.connect();
    return { query: async (sql) => (await client.query(sql)).rows, close: () => client.end() };
  }
  const { createConnection } = await import('mysql2/promise');
  const connection = await createConnection({ uri: url, connectTimeout: 20_000 });
  return {
    query: async (sql) => (await connection.query(sql))[0] as Record<string, any>[],
    close: () => connection.end(),
  };
}

/** The version that the server gives for itself, such as `8.0.19`. */
export async function reportedVersion(name: SqlServerName, url: string): Promise<string> {
  const session = await openSession(name, url);
  try {
    const version = name === 'postgres' ? "current_setting('server_version')" : 'VERSION()';
    return (await session.query(`SELECT ${version} AS version`))[0]!.version;
  } finally {
    await session.close();
  }
}

async function pingRedis(url: string): Promise<void> {
  const { Redis } = await import('ioredis');
  const redis = new Redis(url, { retryStrategy: () => null });
  try {
    await new Promise((resolve, reject) => redis.once('ready', resolve).on('error', reject));
  } finally {
    redis.disconnect();
  }
}

/** Throws unless every server that is named answers, and a browser or driver that is named exists. */
export async function checkServers(): Promise<void> {
  chromiumPath();
  pgNativeModules();
  const unknown = only.find((name) => !allNames.includes(name));
  if (unknown) throw new Error(`TEST_ONLY names "${unknown}"; use ${allNames.join(', ')}`);
  for (const name of serverNames) {
    const { variable } = servers[name];
    const url = serverUrl(name);
    if (!url) {
      if (only.includes(name)) throw new Error(`TEST_ONLY names ${name}, but ${variable} is unset`);
      continue;
    }
    try {
      await (name === 'redis' ? pingRedis(url) : administer(name, url, ['SELECT 1']));
    } catch (cause) {
      throw new Error(`Cannot reach the server in ${variable}: ${String(cause)}`, { cause });
    }
  }
}

/** Which stores this run covered, and how to add the others. */
export function describeCoverage(): string {
  const covered = [...(isSelected('sqlite') ? ['sqlite'] : []), ...serverNames.filter(serverUrl)];
  const leftOut = allNames
    .filter((name) => !covered.includes(name))
    .map((name) => {
      const server = servers[name as ServerName] as (typeof servers)[ServerName] | undefined;
      return server && !process.env[server.variable]?.trim()
        ? `Left out: ${name}. To add it, set ${server.variable}=${server.example}`
        : `Left out: ${name}. To add it, name it in TEST_ONLY`;
    });
  if (!chromiumPath()) {
    leftOut.push(
      "Left out: the dashboard's browser tests. To add them, install Chromium or set TEST_CHROMIUM=/path/to/chrome",
    );
  }
  if (covered.includes('postgres') && !pgNativeModules()) {
    leftOut.push(
      'Left out: pg-native. To add it, install it outside the project and set TEST_PG_NATIVE_MODULES=/path/to/node_modules',
    );
  }
  return [`Databases in this run: ${covered.join(', ')}.`, ...leftOut].join('\n');
}
