import type { EntityManager } from 'typeorm';
import type { Progress } from './progress.js';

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
  /** What this tick has saved last, in this attempt or an earlier one. Undefined before its first checkpoint. */
  readonly checkpoint: unknown;
  /**
   * Stores how far the run has come, as JSON of up to 64 KiB, so that the next attempt can go on from
   * there. A function runs in a transaction, and its writes commit together with the value that it returns.
   * During a shutdown, or once `signal` has aborted, this stores the checkpoint and then throws.
   */
  readonly saveCheckpoint: {
    (chunk: (manager: EntityManager) => unknown): Promise<void>;
    (value: unknown): Promise<void>;
  };
  /** Tells operators how far the run has come. It neither waits nor throws, so call it as often as you like. */
  readonly progress: (progress: Progress) => void;
}
