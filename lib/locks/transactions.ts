import type { EntityManager } from 'typeorm';
import { unreleased } from './errors.js';
import type { SqliteGrants } from './sqlite-grants.js';
import { TransactionLocks } from './transaction-locks.js';

/** What locks need to hear of a transaction. */
export interface TransactionWatcher {
  /** Throws to keep the transaction from committing. */
  beforeCommit(): void;
  /** Called once, after the commit or rollback. Never rejects. */
  afterEnd(isCommitted: boolean): Promise<void>;
}

/** A transaction of the app's that a caller is inside. */
export interface OpenTransaction {
  /** The same object for all callers inside it. */
  readonly key: object;
  readonly manager: EntityManager;
  watch(watcher: TransactionWatcher): void;
}

/** The open transactions in which one app has asked for a lock. */
export class Transactions {
  private readonly open = new WeakMap<object, TransactionLocks>();

  constructor(
    private readonly findOpen: () => readonly OpenTransaction[],
    private readonly joinSqlite: (manager: EntityManager) => SqliteGrants | undefined,
    private readonly warn: (message: string) => void,
  ) {}

  /** The locks of each transaction that the caller is inside, outermost first. */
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
        return locks.end(isCommitted, (error) => this.warn(unreleased(error)));
      },
    });
    return locks;
  }
}
