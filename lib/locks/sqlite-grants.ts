import { Lease } from './lease.js';
import type { LockClaim } from './lock-provider.js';
import type { LockStore } from './lock-store.js';
import type { Terms } from './request.js';

/**
 * The locks that are taken inside a transaction on SQLite, whose statements are part of it.
 *
 * Taking one needs SQLite's write lock, which the transaction then has until it ends. No one else can
 * be granted a name meanwhile, so a release need not wait for the commit. Nor may it: another process
 * could begin a transaction in between, and would find a holder that has no way to release.
 */
export class SqliteGrants {
  /** Sends its statements inside the transaction and, once that has ended, outside. */
  readonly store: LockStore;
  private readonly claims = new Map<Lease, LockClaim>();
  private isOpen = true;

  constructor(
    private readonly outside: LockStore,
    openStore: (isInside: () => boolean) => LockStore,
  ) {
    this.store = openStore(() => this.isOpen);
  }

  /** Asks once. To wait would only stall the database, as no holder can release meanwhile. */
  async take(claim: LockClaim, terms: Terms): Promise<Lease | null> {
    const lease = await Lease.take(this.store, claim, terms);
    if (lease) this.claims.set(lease, claim);
    return lease;
  }

  hasGranted(lease: Lease): boolean {
    return this.claims.has(lease);
  }

  /** A rollback undoes the rows, also one to a savepoint, so `lockAtLeastFor` is stored again. */
  async end(isCommitted: boolean): Promise<void> {
    this.isOpen = false;
    if (!isCommitted) {
      for (const lease of this.claims.keys()) lease.lose('its SQLite transaction was rolled back');
    }
    for (const [lease, { name, owner }] of this.claims) {
      const keepFor = lease.keepFor();
      if (keepFor === 0) continue;
      await this.outside.prepare([name]);
      await this.outside.acquire({ name, owner: `${owner}/released` }, keepFor);
    }
  }
}
