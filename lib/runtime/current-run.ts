import { AsyncLocalStorage } from 'node:async_hooks';
import type { EntityManager } from 'typeorm';
import type { TaskRun } from '../task/task-run.js';

/** Something that lasts as long as a transactional run's transaction, such as a lock taken in it. */
interface TransactionListener {
  /** Throws to keep the transaction from committing. */
  beforeCommit(): void;
  /** Called once the transaction has committed or rolled back. Must not reject. */
  afterEnd(): Promise<void>;
}

const runs = new AsyncLocalStorage<TaskRun>();
const transactionsEnded = new WeakSet<TaskRun>();
const transactionListeners = new WeakMap<TaskRun, TransactionListener[]>();
const skipReasons = new WeakMap<TaskRun, string>();

/** Returns the current run, in a handler and in any code that the handler calls. */
export function currentRun(): TaskRun | undefined {
  return runs.getStore();
}

/** Calls `work` with `run` as the current run. */
export function runAsPartOf<T>(run: TaskRun, work: () => T): T {
  return runs.run(run, work);
}

/** Returns the current run's entity manager, if the run has a transaction that has not ended. */
export function currentManager(): EntityManager | undefined {
  const run = currentRun();
  return run && !transactionsEnded.has(run) ? run.manager : undefined;
}

/** Adds a listener to the current run's transaction, which `currentManager` must have found open. */
export function listenToTransaction(listener: TransactionListener): void {
  const run = currentRun();
  if (run) transactionListeners.set(run, [...(transactionListeners.get(run) ?? []), listener]);
}

/** Throws if a listener objects to the commit of the run's transaction. */
export function checkBeforeCommit(run: TaskRun): void {
  for (const listener of transactionListeners.get(run) ?? []) listener.beforeCommit();
}

/**
 * Records that the run's transaction has ended, and waits for the listeners. The manager cannot show
 * this by itself: code of a failed handler may still have a savepoint open on it.
 */
export async function markTransactionEnded(run: TaskRun): Promise<void> {
  transactionsEnded.add(run);
  const listeners = transactionListeners.get(run)?.splice(0) ?? [];
  await Promise.all(listeners.map((listener) => listener.afterEnd()));
}

/** Marks the run, so that it is recorded as `skipped` when its handler returns. */
export function skipRun(run: TaskRun, reason: string): void {
  skipReasons.set(run, reason);
}

/** Returns why the run was skipped, if it was. */
export function skipReasonOf(run: TaskRun): string | undefined {
  return skipReasons.get(run);
}
