import { randomUUID } from 'node:crypto';
import type { DataSourceOptions } from 'typeorm';
import { createLocker, type LockModuleOptions } from '../../lib/locks/setup/create-locker.js';
import type { LockProvider } from '../../lib/locks/lock-provider.js';
import { RedisLockProvider } from '../../lib/locks/redis/index.js';
import { TypeOrmLockProvider } from '../../lib/locks/sql/typeorm-lock-provider.js';
import { LockService } from '../../lib/nest/locks/lock.service.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, databases, redisUrl, sqlite, type TestDatabase } from '../support/databases.js';
import { connectRedis, type RedisClientName } from './redis-clients.js';

/** Where some locks are kept, as plain JSON. */
export interface Place {
  database: DataSourceOptions;
  shedLock?: boolean;
  redis?: { client: RedisClientName; url: string; environment: string };
}

export interface Store {
  name: string;
  /** Whether it is reached through a socket. */
  remote: boolean;
  create(): Promise<Place>;
}

/** The columns that ShedLock documents for MySQL, and for PostgreSQL. It has none for SQLite. */
export function shedLockTable(database: TestDatabase, table = 'shedlock', nameLength = 64): string {
  const isMysql = database.name === 'mysql' || database.name === 'mariadb';
  const time = isMysql ? 'timestamp(3) NOT NULL' : 'timestamp NOT NULL';
  return `CREATE TABLE ${table} (name varchar(${nameLength}) NOT NULL PRIMARY KEY, lock_until ${time},
    locked_at ${time} ${isMysql ? 'DEFAULT CURRENT_TIMESTAMP(3)' : ''}, locked_by varchar(255) NOT NULL)
    ${isMysql ? 'CHARACTER SET utf8mb4' : ''}`;
}

export function ownTableOn(database: TestDatabase): Store {
  return {
    name: `own table, ${database.name}`,
    remote: database.name !== 'sqlite',
    create: async () => ({ database: await database.create() }),
  };
}

export function shedLockOn(database: TestDatabase): Store {
  return {
    name: `ShedLock's table, ${database.name}`,
    remote: database.name !== 'sqlite',
    async create() {
      const options = await database.create();
      const dataSource = await connect(options);
      await dataSource.query(shedLockTable(database));
      await dataSource.destroy();
      return { database: options, shedLock: true };
    },
  };
}

export function redisWith(client: RedisClientName, url: string): Store {
  return {
    name: client,
    remote: true,
    async create() {
      const environment = `test-${randomUUID()}`;
      // Now, since Jest loads no module once the file's last test has ended.
      const redis: any = await connectRedis('ioredis', url);
      onCleanup(async () => {
        const keys = await redis.client.keysBuffer(`*${environment}*`);
        if (keys.length > 0) await redis.client.del(keys);
        redis.close();
      });
      return { database: await sqlite.create(), redis: { client, url, environment } };
    },
  };
}

export const stores: Store[] = [
  ...databases.flatMap((database) => [ownTableOn(database), shedLockOn(database)]),
  ...(redisUrl ? [redisWith('ioredis', redisUrl), redisWith('node-redis', redisUrl)] : []),
];

export function describeEachStore(title: string, define: (store: Store) => void): void {
  for (const store of stores) describe(`${title} (${store.name})`, () => define(store));
}

async function redisProvider({ client, url, environment }: NonNullable<Place['redis']>) {
  const redis = await connectRedis(client, url);
  onCleanup(redis.close);
  return new RedisLockProvider(redis.client, { environment });
}

/** What the `provider` option is for the place: nothing, unless its locks are in Redis. */
export async function providerOf(place: Place): Promise<LockProvider | undefined> {
  return place.redis && redisProvider(place.redis);
}

/** An open provider on connections of its own. */
export async function openProvider(place: Place): Promise<LockProvider> {
  if (place.redis) return redisProvider(place.redis);
  const provider = new TypeOrmLockProvider(await connect(place.database), {
    shedLock: place.shedLock ? { table: 'shedlock' } : undefined,
    timeout: 30_000,
    sweepInterval: 30_000,
  });
  await provider.open();
  onCleanup(() => provider.close());
  return provider;
}

/** The locks of one node, which shares nothing with another but the store. */
export async function openLocks(place: Place, options: LockModuleOptions = {}, host: object = {}) {
  const dataSource = await connect(place.database);
  const warnings: string[] = [];
  const provider = await providerOf(place);
  const locks = {
    provider,
    shedLock: place.shedLock,
    wait: '30s',
    storeTimeout: '30s',
    ...options,
  };
  const locker = createLocker(
    { dataSource, nodeId: 'node', lease: 60_000, locks, ...host },
    (message) => warnings.push(message),
  );
  onCleanup(() => locker.close());
  return { locks: new LockService(locker), locker, dataSource, warnings };
}

/** The address of the place's server. */
export function serverOf({ redis, database }: Place): { host: string; port: number } {
  const { host, port } = database as { host: string; port: number };
  if (!redis) return { host, port };
  const url = new URL(redis.url);
  return { host: url.hostname, port: Number(url.port || 6379) };
}

/** The same place, reached through a port on loopback. */
export function throughPort(place: Place, port: number): Place {
  const { redis, database } = place;
  if (!redis) return { ...place, database: { ...database, host: '127.0.0.1', port } as any };
  const url = Object.assign(new URL(redis.url), { host: `127.0.0.1:${port}` });
  return { ...place, redis: { ...redis, url: url.href } };
}

/** Whether a node could take the name now. */
export async function isFree(locks: LockService, name: string): Promise<boolean> {
  return (await locks.tryWithLock(name, () => {})).acquired;
}

/** Resolves with the signal's reason. */
export function aborted(signal: AbortSignal): Promise<any> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(signal.reason);
    signal.addEventListener('abort', () => resolve(signal.reason));
  });
}

/** Blocks the event loop, so that no timer fires. */
export function block(milliseconds: number) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}
