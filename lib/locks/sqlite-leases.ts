import type { Lease } from './lease.js';
import type { LockStore } from './lock-store.js';

/**
 * The leases that were acquired inside one SQLite transaction, whose statements are part of it.
 *
 * Acquiring a lock needs SQLite's write lock, which the transaction then keeps until it ends. Nobody
 * else can acquire a lock meanwhile, so a release need not wait for the commit. It must not wait
 * either: another process could begin a transaction in between, and so block the holder's release.
 */
export class SqliteLeases {
  /** Sends its statements inside the transaction and, once that has ended, outside. */
  readonly store: LockStore;
  readonly leases = new Set<Lease>();
  private isOpen = true;

  constructor(
    private readonly outsideStore: LockStore,
    openStore: (isInside: () => boolean) => LockStore,
  ) {
    this.store = openStore(() => this.isOpen);
  }

  /** A rollback, even to a savepoint, undoes a lock's row, so `lockAtLeastFor` is stored again. */
  async end(isCommitted: boolean): Promise<void> {
    this.isOpen = false;
    if (!isCommitted) {
      for (const lease of this.leases) lease.markLost('its SQLite transaction was rolled back');
    }
    for (const lease of this.leases) {
      const keepFor = lease.keepFor();
      if (keepFor === 0) continue;
      const { name, owner } = lease.claim;
      await this.outsideStore.prepare([name]);
      await this.outsideStore.acquire({ name, owner: `${owner}/released` }, keepFor);
    }
  }
}
