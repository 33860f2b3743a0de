import { AsyncLocalStorage } from 'node:async_hooks';
import type { EntityManager } from 'typeorm';
import type { TaskRun } from '../task/task-run.js';

/** Something that lasts as long as a transactional run's transaction, such as a lock taken in it. */
export interface TransactionListener {
  /** Throws to keep the transaction from committing. */
  beforeCommit(): void;
  /** Called once the transaction has committed or rolled back. Must not reject. */
  afterEnd(): Promise<void>;
}

const runs = new AsyncLocalStorage<TaskRun>();
const transactionsEnded = new WeakSet<TaskRun>();
const transactionListeners = new WeakMap<TaskRun, TransactionListener[]>();
const skipReasons = new WeakMap<TaskRun, string>();

/** The run that the calling code is part of, anywhere below a handler. */
export function currentRun(): TaskRun | undefined {
  return runs.getStore();
}

/** Calls `work` as part of a run. */
export function runAsPartOf<T>(run: TaskRun, work: () => T): T {
  return runs.run(run, work);
}

/** The manager of the transactional run that the calling code is part of, until its transaction ends. */
export function currentManager(): EntityManager | undefined {
  const run = currentRun();
  return run && !transactionsEnded.has(run) ? run.manager : undefined;
}

/** Adds a listener to the transaction of the calling code's run. False if there is none open. */
export function listenToTransaction(listener: TransactionListener): boolean {
  const run = currentRun();
  if (!run || !currentManager()) return false;
  const listeners = transactionListeners.get(run) ?? [];
  transactionListeners.set(run, listeners);
  listeners.push(listener);
  return true;
}

/** Throws if a listener objects to the commit of the run's transaction. */
export function checkBeforeCommit(run: TaskRun): void {
  for (const listener of transactionListeners.get(run) ?? []) listener.beforeCommit();
}

/** The manager cannot tell: a part of a failed handler may keep it in a savepoint. */
export async function markTransactionEnded(run: TaskRun): Promise<void> {
  transactionsEnded.add(run);
  const listeners = transactionListeners.get(run)?.splice(0) ?? [];
  await Promise.all(listeners.map((listener) => listener.afterEnd()));
}

/** Has the run recorded as `skipped` when its handler returns. */
export function skipRun(run: TaskRun, reason: string): void {
  skipReasons.set(run, reason);
}

/** Why the run was skipped, if it was. */
export function skipReasonOf(run: TaskRun): string | undefined {
  return skipReasons.get(run);
}
