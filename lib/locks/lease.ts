import { Alarm } from './alarm.js';
import { LockLostError } from './errors.js';
import type { LockClaim } from './lock-provider.js';
import type { LockStore } from './lock-store.js';
import type { Terms } from './request.js';

const LONGEST_MARGIN_MS = 1000;
const LONGEST_RETRY_MS = 1000;
const GONE = 'the store has it as expired, removed or taken by someone else';

/** One grant of one name: renews it, and knows until when it is surely held. */
export class Lease {
  /** Resolves when the next caller in this process may ask for the name. */
  readonly ended: Promise<void>;
  /** Why it was lost, once that is known. */
  loss?: LockLostError;
  private readonly watchers = new Set<(loss: LockLostError) => void>();
  private readonly expiry = new Alarm(() => this.check());
  private keepUntil = 0;
  private limit: number;
  private end!: () => void;
  private hasBegun = false;
  private isReleased = false;
  private safeUntil = 0;
  private reachedLimit = false;
  private renewalFailure: unknown;

  private constructor(
    private readonly store: LockStore,
    private readonly claim: LockClaim,
    private terms: Terms,
    readonly fencingToken: number,
    sentAt: number,
    ttl: number,
  ) {
    this.ended = new Promise((resolve) => (this.end = resolve));
    this.limit = sentAt + terms.atMost;
    this.confirm(sentAt, ttl);
    this.planRenewal(sentAt + terms.lease / 3);
  }

  /** Asks the store once. Null if someone else holds the name. */
  static async take(store: LockStore, claim: LockClaim, terms: Terms): Promise<Lease | null> {
    const ttl = firstTtl(terms);
    const { token, sentAt } = await store.acquire(claim, ttl);
    return token === null ? null : new Lease(store, claim, terms, token, sentAt, ttl);
  }

  get name(): string {
    return this.claim.name;
  }

  /** Whether a caller in this process surely holds it now. */
  get isHeld(): boolean {
    return !this.isReleased && this.check() === undefined;
  }

  /**
   * Starts the caller's time limits, once it has all its names. Until then a release keeps nothing.
   * A transaction's later calls for the name begin it again, and can only make it last longer.
   */
  async begin(terms: Terms): Promise<void> {
    const now = performance.now();
    const limit = now + terms.atMost;
    this.keepUntil = now + terms.atLeast;
    if (!this.hasBegun) {
      this.hasBegun = true;
      this.limit = Math.min(this.limit, limit);
    } else if (limit > this.limit || terms.atLeast > 0) {
      if (limit > this.limit) [this.terms, this.limit, this.reachedLimit] = [terms, limit, false];
      this.planRenewal(now + this.terms.lease / 3);
      await this.extend(firstTtl(terms));
    }
  }

  /** Why it is lost, if it is. Reads the clock, as no timer fires in a blocked or frozen process. */
  check(): LockLostError | undefined {
    if (!this.isReleased && performance.now() >= this.safeUntil) {
      this.lose(this.reachedLimit ? 'lockAtMostFor has passed' : 'it was not renewed in time');
    }
    return this.loss;
  }

  /** Tells `watcher` of a loss from now on, until the returned function is called. */
  watch(watcher: (loss: LockLostError) => void): () => void {
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }

  async extend(ttl: number): Promise<void> {
    if (this.isHeld) await this.prolong(ttl);
    if (!this.isHeld) throw this.loss ?? new LockLostError(this.name, 'it was released');
  }

  /** Asks the store whether it still has the lock. If it cannot say, the last renewal stands. */
  async verify(): Promise<void> {
    if (this.isHeld) await this.prolong(Math.max(this.nextTtl(), 1)).catch(() => {});
  }

  /** How much of `lockAtLeastFor` is left. */
  keepFor(): number {
    return Math.max(Math.ceil(this.keepUntil - performance.now()), 0);
  }

  /** Frees the lock. `loss` then tells whether it had been lost. */
  async release(): Promise<void> {
    this.check();
    this.isReleased = true;
    this.stopTimers();
    try {
      const wasStored = await this.store.release(this.claim, () => this.keepFor());
      // A lock that expired while its release was on the way has covered all of the work.
      if (!wasStored && performance.now() < this.safeUntil) {
        this.loss ??= new LockLostError(this.name, GONE);
      }
    } finally {
      this.end();
    }
  }

  /** Stops renewing and tells the holders. The store's lock is left to them, or to its expiry. */
  lose(why: string): void {
    if (this.loss || this.isReleased) return;
    const cause = this.renewalFailure;
    this.loss = new LockLostError(this.name, why, cause === undefined ? undefined : { cause });
    this.stopTimers();
    this.end();
    for (const watcher of this.watchers) watcher(this.loss);
  }

  /** A renewal does not wait for the one before, which may hang on a dead link. */
  renew(): void {
    const { lease } = this.terms;
    const ttl = this.nextTtl();
    if (!this.isHeld || ttl <= 0) return;
    this.planRenewal(performance.now() + lease / 3);
    this.prolong(ttl).catch((error: unknown) => {
      this.renewalFailure = error;
      this.planRenewal(performance.now() + Math.min(lease / 10, LONGEST_RETRY_MS));
    });
  }

  private nextTtl(): number {
    return Math.min(this.terms.lease, Math.ceil(this.limit - performance.now()));
  }

  private stopTimers(): void {
    this.expiry.clear();
    this.store.renewals.cancel(this);
  }

  private planRenewal(at: number): void {
    if (!this.reachedLimit && this.isHeld) this.store.renewals.plan(this, at, this.terms.lease / 6);
  }

  private async prolong(ttl: number): Promise<void> {
    const sentAt = performance.now();
    const extended = await this.store.extend(this.claim, ttl);
    this.renewalFailure = undefined;
    if (!extended) this.lose(GONE);
    else if (this.isHeld) this.confirm(sentAt, ttl);
  }

  /** The store counts from after `sentAt`. The margin is for late timers and clocks that drift. */
  private confirm(sentAt: number, ttl: number): void {
    const margin = Math.min(ttl / 10, LONGEST_MARGIN_MS);
    this.safeUntil = Math.max(this.safeUntil, sentAt + ttl - margin);
    this.reachedLimit ||= sentAt + ttl >= this.limit;
    this.expiry.set(this.safeUntil);
  }
}

/** What the store is asked for at the start of a call. */
function firstTtl({ lease, atMost, atLeast }: Terms): number {
  return Math.max(Math.min(lease, atMost), atLeast);
}
