import type { DataSource, QueryRunner } from 'typeorm';
import { dialectOf } from '../../store/drivers/dialect-of.js';
import { dataSourceOf } from '../../store/typeorm-internals/handles.js';
import { type FieldParsers, parseFields } from '../../support/validation.js';
import type { Duration } from '../../time/duration.js';
import { checkingLock } from '../errors.js';
import type { LockProvider } from '../lock-provider.js';
import { LockStore } from '../lock-store.js';
import { Locker } from '../locker.js';
import { checkLockDuration, checkWait } from '../request.js';
import { LOCK_DIALECTS } from '../sql/dialects.js';
import { checkShedLockOptions, type ShedLockOptions } from '../sql/shedlock-table.js';
import { type LockTableOptions, TypeOrmLockProvider } from '../sql/typeorm-lock-provider.js';
import { SqliteLeases } from '../sqlite-leases.js';
import type { OpenTransaction } from '../transaction-locks.js';

/** The module's `locks` option: where locks are kept, and for how long. */
export interface LockModuleOptions {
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
  /**
   * The `lockAtMostFor` of each `@SchedulerLock` that sets none. If neither is set, the lock is
   * renewed until the call ends.
   */
  defaultLockAtMostFor?: Duration;
  /** The `lockAtLeastFor` of each `@SchedulerLock` that sets none. Default 0. */
  defaultLockAtLeastFor?: Duration;
}

/** What the locks need from the app. */
export interface LockHost extends LockTableOptions {
  readonly dataSource: DataSource;
  readonly locks?: LockModuleOptions;
  readonly nodeId: string;
  /** In milliseconds. */
  readonly lease: number;
  /** Returns the transactions that the caller is inside, outermost first. */
  readonly openTransactions?: () => readonly OpenTransaction[];
}

const SHORTEST_LEASE_MS = 100;
const LONGEST_TIMEOUT_MS = 3_600_000;

const optionalDuration = (min: number) => (value: unknown, key: string) =>
  value === undefined ? undefined : checkLockDuration(value, key, min);

const OPTION_PARSERS = {
  provider: (value) => value as LockProvider | undefined,
  shedLock: (value = false) => value,
  lease: optionalDuration(SHORTEST_LEASE_MS),
  wait: (value, key) => checkWait(value ?? '10s', key),
  storeTimeout(value, key) {
    const timeout = checkLockDuration(value ?? '10s', key);
    if (timeout > LONGEST_TIMEOUT_MS) throw new Error(`${key} must be at most an hour`);
    return timeout;
  },
  defaultLockAtMostFor: optionalDuration(1),
  defaultLockAtLeastFor: optionalDuration(0),
} satisfies FieldParsers<keyof LockModuleOptions>;

/** Creates a locker, without connecting. */
export function createLocker(host: LockHost, warn: (message: string) => void): Locker {
  return checkingLock('The option locks', () => {
    const options = parseFields(host.locks ?? {}, OPTION_PARSERS, 'locks');
    const { provider, shedLock, storeTimeout: timeout, lease = host.lease } = options;
    const { dataSource, nodeId, openTransactions } = host;
    const settings = { ...options, lease, nodeId, openTransactions, warn };
    if (provider !== undefined) {
      if (shedLock !== false) throw new Error('give provider or shedLock, not both');
      return new Locker(new LockStore(checkProvider(provider), timeout), settings);
    }

    const dialect = LOCK_DIALECTS[dialectOf(dataSource).family];
    const location =
      shedLock === false ? undefined : checkShedLockOptions(shedLock, dialect.foldName);
    const table = { ...host, shedLock: location, timeout, sweepInterval: lease };
    const own = new TypeOrmLockProvider(dataSource, table);
    const store = new LockStore(own, timeout, dialect.timeoutHint);
    const joinSqlite = (runner: QueryRunner): SqliteLeases | undefined => {
      if (!dialect.joinTransaction || dataSourceOf(runner) !== dataSource) return undefined;
      return new SqliteLeases(store, (isInside) => {
        const connection = dialect.joinTransaction!(dataSource, isInside);
        const joined = new TypeOrmLockProvider(dataSource, table, connection);
        return new LockStore(joined, timeout, '', store.renewals);
      });
    };
    return new Locker(store, { ...settings, joinSqlite });
  });
}

function checkProvider(provider: LockProvider): LockProvider {
  for (const method of ['acquire', 'extend', 'release'] as const) {
    if (typeof provider?.[method] !== 'function') {
      throw new Error(`provider must be a LockProvider instance; it has no method ${method}`);
    }
  }
  return provider;
}
