import type { EntityManager } from 'typeorm';
import { releaseWarning } from './errors.js';
import type { SqliteLeases } from './sqlite-leases.js';
import { TransactionLocks } from './transaction-locks.js';

/** The events of a transaction that locks depend on. */
export interface TransactionWatcher {
  /** Throws to keep the transaction from committing. */
  beforeCommit(): void;
  /** Called once, after the commit or rollback. Never rejects. */
  afterEnd(isCommitted: boolean): Promise<void>;
}

/** An app's transaction that a lock's caller is inside. */
export interface OpenTransaction {
  /** Identifies the transaction: all callers inside it get the same object. */
  readonly key: object;
  readonly manager: EntityManager;
  watch(watcher: TransactionWatcher): void;
}

/** Tracks the open transactions in which one app has asked for a lock. */
export class Transactions {
  private readonly open = new WeakMap<object, TransactionLocks>();

  constructor(
    private readonly findOpen: () => readonly OpenTransaction[],
    private readonly joinSqlite: (manager: EntityManager) => SqliteLeases | undefined,
    private readonly warn: (message: string) => void,
  ) {}

  /** Returns the locks of each transaction that the caller is inside, outermost first. */
  current(): TransactionLocks[] {
    return this.findOpen().map((open) => this.open.get(open.key) ?? this.watch(open));
  }

  private watch(transaction: OpenTransaction): TransactionLocks {
    const locks = new TransactionLocks(this.joinSqlite(transaction.manager));
    this.open.set(transaction.key, locks);
    transaction.watch({
      beforeCommit: () => locks.checkHeld(),
      afterEnd: (isCommitted) => {
        this.open.delete(transaction.key);
        return locks.end(isCommitted, (error) => this.warn(releaseWarning(error)));
      },
    });
    return locks;
  }
}
