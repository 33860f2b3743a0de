import type { DataSource, EntityManager } from 'typeorm';
import { dialectOf } from '../../store/drivers/dialect-of.js';
import type { TableOptions } from '../../store/tables.js';
import { dataSourceOf } from '../../store/typeorm-internals/handles.js';
import { checkKeys } from '../../support/validation.js';
import type { Duration } from '../../time/duration.js';
import { checkingLock } from '../errors.js';
import type { LockProvider } from '../lock-provider.js';
import { LockStore } from '../lock-store.js';
import { Locker } from '../locker.js';
import { checkShedLockOptions, type ShedLockOptions } from '../sql/shedlock-options.js';
import { checkLockDuration, checkWait } from '../request.js';
import { TypeOrmLockProvider } from '../sql/typeorm-lock-provider.js';
import { SqliteLeases } from '../sqlite-leases.js';
import { type OpenTransaction, Transactions } from '../transactions.js';

/** Where locks are kept, and for how long. */
export interface LockerOptions {
  /** Keeps the locks elsewhere, such as a `RedisLockProvider`. Default: the scheduler's database. */
  provider?: LockProvider;
  /** Keeps the locks in ShedLock's table in the scheduler's database, to share them with Java. */
  shedLock?: boolean | ShedLockOptions;
  /** How long a lock lasts if its holder stops renewing it. Default: the module's `lease`. */
  lease?: Duration;
  /** How long `withLock` and `acquire` wait for other holders. Default `'10s'`. */
  wait?: Duration;
  /** How long the store has for each reply before the call fails. Default `'10s'`. */
  storeTimeout?: Duration;
}

/** What the locks need from the app. */
export interface LockerHost extends TableOptions {
  readonly dataSource: DataSource;
  readonly createTables?: boolean;
  readonly nodeId: string;
  /** In milliseconds. */
  readonly lease: number;
  /** The test kit's clock, in epoch milliseconds, in place of the database's. */
  readonly clock?: () => number;
  /** Returns the transactions that the caller is inside, outermost first. */
  readonly openTransactions?: () => readonly OpenTransaction[];
}

interface Stores {
  readonly store: LockStore;
  /** Lets locks join a transaction, if that transaction occupies the store's only connection. */
  readonly joinSqlite: (manager: EntityManager) => SqliteLeases | undefined;
}

const LOCKER_KEYS = ['provider', 'shedLock', 'lease', 'wait', 'storeTimeout'];
const SHORTEST_LEASE_MS = 100;
const LONGEST_TIMEOUT_MS = 3_600_000;
const SQLITE_HINT =
  '. SQLite has one connection, so a lock waits for an open transaction: take the lock first';

/** Creates a locker, without connecting. `otherKeys` are options that the caller checks itself. */
export function createLocker(
  host: LockerHost,
  options: LockerOptions,
  warn: (message: string) => void,
  otherKeys: readonly string[] = [],
): Locker {
  return checkingLock('The option locks', () => {
    checkKeys(options, [...LOCKER_KEYS, ...otherKeys], 'locks');
    const lease =
      options.lease === undefined
        ? host.lease
        : checkLockDuration(options.lease, 'lease', SHORTEST_LEASE_MS);
    const wait = checkWait(options.wait ?? '10s', 'wait');
    const { store, joinSqlite } = createStores(host, options, lease);
    const transactions = new Transactions(() => host.openTransactions?.() ?? [], joinSqlite, warn);
    return new Locker(store, transactions, { lease, wait, nodeId: host.nodeId, warn });
  });
}

function createStores(host: LockerHost, options: LockerOptions, lease: number): Stores {
  const { provider, shedLock = false } = options;
  const timeout = checkLockDuration(options.storeTimeout ?? '10s', 'storeTimeout');
  if (timeout > LONGEST_TIMEOUT_MS) throw new Error('storeTimeout must be at most an hour');
  if (provider !== undefined) {
    if (shedLock !== false) throw new Error('give provider or shedLock, not both');
    for (const method of ['acquire', 'extend', 'release'] as const) {
      if (typeof provider?.[method] !== 'function') {
        throw new Error(`provider must be a LockProvider instance; it has no method ${method}`);
      }
    }
    return { store: new LockStore(provider, timeout), joinSqlite: () => undefined };
  }
  const { family } = dialectOf(host.dataSource);
  const table = new TypeOrmLockProvider(host.dataSource, {
    schema: host.schema,
    tablePrefix: host.tablePrefix,
    createTables: host.createTables,
    clock: host.clock,
    shedLock: shedLock === false ? undefined : checkShedLockOptions(shedLock, family),
    timeout,
    sweepInterval: lease,
  });
  const store = new LockStore(table, timeout, family === 'sqlite' ? SQLITE_HINT : '');
  return {
    store,
    joinSqlite: (manager) =>
      family === 'sqlite' && dataSourceOf(manager) === host.dataSource
        ? new SqliteLeases(
            store,
            (isInside) => new LockStore(table.joining(isInside), timeout, '', store.renewals),
          )
        : undefined,
  };
}
