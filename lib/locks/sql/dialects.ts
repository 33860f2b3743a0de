import type { Family } from '../../store/dialect.js';
import type { LockDialect } from './lock-dialect.js';
import { mysqlLocks } from './mysql.js';
import { postgresLocks } from './postgres.js';
import { sqliteLocks } from './sqlite.js';

/** The lock tables' SQL for each database. */
export const LOCK_DIALECTS: Record<Family, LockDialect> = {
  postgres: postgresLocks,
  mysql: mysqlLocks,
  sqlite: sqliteLocks,
};
