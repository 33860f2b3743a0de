import type { EntityManager } from 'typeorm';
import type { TaskPolicy } from '../task/policy.js';
import type { TaskRun } from '../task/task-run.js';
import type { Duration } from '../time/duration.js';

/** What history keeps. */
export interface HistoryOptions {
  /** Every run, only those that did not succeed, or nothing. Default `'all'`. */
  keep?: 'all' | 'failures' | 'none';
  /** How long a run is kept. Default `'7d'`. */
  retention?: Duration;
}

/** The module's options that govern the engine. */
export interface EngineOptions {
  /** The schema of the scheduler's tables, on PostgreSQL. Default: the DataSource's. */
  schema?: string;
  /** What the tables' names start with, after the DataSource's `entityPrefix`. Default `'scheduler_'`. */
  tablePrefix?: string;
  /** False only checks the tables, which `schedulerMigrations()` then makes. Default `true`. */
  createTables?: boolean;
  /** Keeps apart the tasks of apps that share the tables. Default `'default'`. */
  namespace?: string;
  /**
   * False: this node schedules and administers, and runs nothing but `runDue()`. By default it runs
   * tasks, but one that listens on no port leaves overdue tasks, and those that other nodes can run,
   * for its first 10 s, as it may be a script. `true` ends that wait.
   */
  runTasks?: boolean;
  /** This node's label in history and logs. Default: the host name and process id. */
  nodeId?: string;
  /** How long a silent node keeps its runs before they count as lost. Default `'30s'`. */
  lease?: Duration;
  /** How often an idle node looks for tasks that other nodes made. Default `'1s'`. */
  pollInterval?: Duration;
  /** How often the schedule table and configurers' triggers are read. Default `'5s'`. */
  refreshInterval?: Duration;
  /** How long a shutdown waits for runs. Their signals abort a fifth of it before its end, and at most 5 s. Default `'25s'`. */
  shutdownTimeout?: Duration;
  /** How late a task may be before health and alerts call it overdue. Default `'5m'`. */
  overdueAfter?: Duration;
  /** Run-time tasks at once on this node. A declared job never waits for these slots. Default 20. */
  concurrency?: number;
  /** Further named limits on this node, for tasks whose policy names one. */
  pools?: Record<string, number>;
  /** The zone of crons that name none. Default: the process's; where nodes differ, the stored one holds. */
  timeZone?: string;
  /** A policy for every task; a task's own keys override it. */
  defaults?: TaskPolicy;
  /** What history keeps. */
  history?: HistoryOptions;
  /** Runs around every handler, for a logging or tenant context. It must call `next` and return its promise. */
  wrapRun?: (run: TaskRun, next: () => Promise<void>) => unknown;
  /**
   * Opens the transaction of a `transactional` run, for an app with a transaction context of its own.
   * It must use READ COMMITTED, call `work` with the transaction's manager, and commit only if that
   * resolves. TypeORM, typeorm-transactional and `@nestjs-cls/transactional` join without it.
   */
  openTransaction?: (work: (manager: EntityManager) => Promise<void>) => Promise<unknown>;
}

/** Where the engine writes what people should know. Nest's `Logger` fits. */
export interface EngineLogger {
  log(message: string): void;
  warn(message: string): void;
  error(message: string, stack?: string): void;
}
