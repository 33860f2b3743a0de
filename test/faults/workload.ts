// What the nodes, the faults and the checker agree on.
import type { DataSourceOptions } from 'typeorm';

export const LEASE_MS = 3000;
export const POOL_SIZE = 6;
/** The size of the scheduler's private pool. */
export const OWN_CONNECTIONS = 5;
export const DAY = 86_400_000;
export const RETRY_DELAY_MS = 200;
/** The slots of the pool `own`, which no backlog of the traffic takes. */
export const OWN_SLOTS = 2 * POOL_SIZE;
/** A drain lasts longer than a lease, so that it needs renewals. */
export const SHUTDOWN_TIMEOUT_MS = 5000;
/** How long after SIGTERM the signals of a node's runs abort. */
export const SHUTDOWN_ABORT_MS = 0.8 * SHUTDOWN_TIMEOUT_MS;

export interface Job {
  /** The time between two ticks, where they lie on a grid. */
  period?: number;
  /** The time from the end of a run to the next. */
  delay?: number;
  /** Whether a lost run is repeated. */
  recovers?: boolean;
  overlaps?: boolean;
  /** No tick may be skipped or missed. */
  runsEveryTick?: boolean;
}

/** The declared jobs of app/jobs.ts. */
export const JOBS = {
  'stock-cron': { period: 1000 },
  'stock-interval': { period: 700 },
  'catch-up': { period: 500, runsEveryTick: true },
  'longer-than-lease': { period: 1000, recovers: true },
  'side-by-side': { period: 1000, overlaps: true },
  'after-a-pause': { delay: 400 },
  billing: { period: 1000, recovers: true },
  'changed-by-deploy': {},
} satisfies Record<string, Job>;

/** The period of `changed-by-deploy` in a release. */
export function periodInRelease(release: number): number {
  return 800 + 100 * (release % 4);
}

/**
 * A handler that is a fault in itself. A `killer` kills its process after its work, a `computing` one
 * blocks the event loop instead of waiting, and a `long` one goes on until the request `finishLongRuns`.
 */
export type Role = 'killer' | 'computing' | 'long';

/** What a handler is to do. */
export interface Work {
  ms: number;
  role?: Role;
  /** Goes on, and succeeds, after its signal has aborted. */
  stubborn?: boolean;
  /** Returns when its signal has aborted, where others throw. */
  returnsOnAbort?: boolean;
  /** Throws at its first attempt. */
  failsOnce?: boolean;
  /** Keeps a connection of the app's pool meanwhile. */
  holdsConnection?: boolean;
}

/** A call of the public API, as it travels to a node. */
export interface Call {
  verb: 'schedule' | 'reschedule' | 'cancel' | 'pause';
  name: string;
  tick?: number;
  delay?: number;
  /** Makes the task recur, from `delay` on. */
  fixedRate?: number;
  handler?: string;
  work?: Work;
  /** Makes the call in a transaction with a row in `purchase`, which ends so. */
  purchase?: 'commit' | 'rollback';
  /** Keeps that transaction open until the request `endTransaction`. */
  staysOpen?: boolean;
}

export interface NodeConfig {
  node: string;
  database: DataSourceOptions;
  journal: string;
  release: number;
  /** It runs no task and meets no fault but the database's own: the suite's way to the cluster. */
  isOperator: boolean;
  hasJobs: boolean;
}
