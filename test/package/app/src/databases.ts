import { randomBytes } from 'node:crypto';
import { DataSource, type DataSourceOptions } from 'typeorm';

export interface Database {
  options: DataSourceOptions;
  /** Set for a server. */
  url?: string;
  drop(): Promise<void>;
}

const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;

const uniqueName = (): string => `schedule_test_${randomBytes(8).toString('hex')}`;

/** Opens a DataSource for the length of `work`. */
export async function using(
  options: DataSourceOptions,
  work: (dataSource: DataSource) => Promise<unknown>,
): Promise<void> {
  const dataSource = await new DataSource(options).initialize();
  try {
    await work(dataSource);
  } finally {
    await dataSource.destroy();
  }
}

// The file goes with the app's folder.
async function sqlite(): Promise<Database> {
  const database = `${uniqueName()}.sqlite`;
  return { options: { type: 'better-sqlite3', database, enableWAL: true }, drop: async () => {} };
}

async function onServer(type: (typeof SERVERS)[number], url: string): Promise<Database> {
  const name = uniqueName();
  // TypeORM wants a database to connect to, and a MySQL URL may name none.
  const home = type === 'postgres' ? url : withDatabase(url, 'information_schema');
  const administer = (sql: string): Promise<void> =>
    using({ type, url: home }, (server) => server.query(sql));
  await administer(`CREATE DATABASE ${name}`);
  return {
    options: { type, url: withDatabase(url, name) },
    url: withDatabase(url, name),
    drop: () => administer(`DROP DATABASE ${name}${type === 'postgres' ? ' WITH (FORCE)' : ''}`),
  };
}

function withDatabase(url: string, pathname: string): string {
  return Object.assign(new URL(url), { pathname }).href;
}

/** SQLite, and each server whose URL is set. */
export const databases: Record<string, () => Promise<Database>> = { sqlite };
for (const type of SERVERS) {
  const url = process.env[`TEST_${type.toUpperCase()}_URL`]?.trim();
  if (url) databases[type] = () => onServer(type, url);
}
