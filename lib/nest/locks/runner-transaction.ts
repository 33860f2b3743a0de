import type { EntityManager } from 'typeorm';
import type { OpenTransaction } from '../../locks/transaction-locks.js';
import { watchTransaction } from '../../store/typeorm-internals/transaction-end.js';

/** Returns the transaction that a manager has open, if any. */
export function transactionOf(manager: EntityManager | undefined): OpenTransaction | undefined {
  const runner = manager?.queryRunner;
  if (!runner?.isTransactionActive || runner.isReleased) return undefined;
  return { runner, watch: (watcher) => watchTransaction(runner, watcher) };
}
