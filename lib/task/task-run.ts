import type { EntityManager } from 'typeorm';

/** One run of a task, as its handler sees it. */
export interface TaskRun {
  /** The task's name. */
  readonly name: string;
  /** The tick that this run is for, however late it starts. Retries keep it. */
  readonly scheduledAt: Date;
  /** 1 for the first attempt at the tick; each retry or recovery adds one. A shutdown does not. */
  readonly attempt: number;
  /**
   * Aborts on a timeout, an operator's abort, shortly before a shutdown ends, or when the node can no
   * longer prove that it holds the task. A handler that stops early should throw.
   */
  readonly signal: AbortSignal;
  /** Grows with every claim of this name. Pass it to another system so that it can refuse a stale run. */
  readonly fencingToken: number;
  /** With `transactional`, the transaction that commits together with the run's outcome. */
  readonly manager?: EntityManager;
}
