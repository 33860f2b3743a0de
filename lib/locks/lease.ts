import { startTimer } from '../support/timer.js';
import { LockLostError } from './errors.js';
import type { LockClaim } from './lock-provider.js';
import type { LockStore } from './lock-store.js';
import type { LockDurations } from './request.js';

const LONGEST_MARGIN_MS = 1000;
const LONGEST_RETRY_MS = 1000;
const GONE = 'the store has it as expired, removed or taken by someone else';

/** One grant of one lock. It renews itself, and tracks until when the lock is certainly held. */
export class Lease {
  /** Resolves when the lease is released or lost, and the next waiter may ask the store. */
  readonly ended: Promise<void>;
  /** Why the lock was lost, once that is known. */
  loss?: LockLostError;
  private readonly lossListeners = new Set<(loss: LockLostError) => void>();
  private resolveEnded!: () => void;
  private cancelExpiry?: () => void;
  /** The `performance.now()` until which the lock is certainly held. */
  private validUntil = 0;
  /** The end of `lockAtLeastFor`. */
  private keepUntil = 0;
  /** The end of `lockAtMostFor`. */
  private renewUntil: number;
  /** The store has granted all of `lockAtMostFor`, so renewal has stopped. */
  private isFullyExtended = false;
  private hasStartedLimits = false;
  private isReleased = false;
  private renewalError: unknown;

  private constructor(
    private readonly store: LockStore,
    readonly claim: LockClaim,
    private durations: LockDurations,
    readonly fencingToken: number,
    sentAt: number,
  ) {
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    this.renewUntil = sentAt + durations.atMost;
    this.recordGrant(sentAt, firstTtl(durations));
    this.scheduleRenewal(sentAt + durations.lease / 3 - performance.now());
  }

  /** Asks the store once. Returns null if someone else holds the lock. */
  static async tryAcquire(
    store: LockStore,
    claim: LockClaim,
    durations: LockDurations,
  ): Promise<Lease | null> {
    const { token, sentAt } = await store.acquire(claim, firstTtl(durations));
    return token === null ? null : new Lease(store, claim, durations, token, sentAt);
  }

  get name(): string {
    return this.claim.name;
  }

  get isHeld(): boolean {
    return !this.isReleased && this.detectLoss() === undefined;
  }

  /**
   * Starts `lockAtMostFor` and `lockAtLeastFor`, once the caller has all of its locks. A later call in
   * the same transaction starts them again, which can only make the lock last longer.
   */
  async startLimits(durations: LockDurations): Promise<void> {
    const now = performance.now();
    const renewUntil = now + durations.atMost;
    this.keepUntil = now + durations.atLeast;
    if (!this.hasStartedLimits) {
      this.hasStartedLimits = true;
      this.renewUntil = Math.min(this.renewUntil, renewUntil);
    } else if (renewUntil > this.renewUntil || durations.atLeast > 0) {
      if (renewUntil > this.renewUntil) {
        [this.durations, this.renewUntil, this.isFullyExtended] = [durations, renewUntil, false];
      }
      this.scheduleRenewal();
      await this.extend(firstTtl(durations));
    }
  }

  /** Returns the loss, if any. Reads the clock, as no timer fires in a blocked or frozen process. */
  detectLoss(): LockLostError | undefined {
    if (!this.isReleased && performance.now() >= this.validUntil) {
      this.markLost(
        this.isFullyExtended ? 'lockAtMostFor has passed' : 'it was not renewed in time',
      );
    }
    return this.loss;
  }

  /** Calls `listener` if the lock is lost from now on. Returns the function that removes it. */
  onLoss(listener: (loss: LockLostError) => void): () => void {
    this.lossListeners.add(listener);
    return () => this.lossListeners.delete(listener);
  }

  async extend(ttl: number): Promise<void> {
    if (this.isHeld) await this.sendExtension(ttl);
    if (!this.isHeld) throw this.loss ?? new LockLostError(this.name, 'it was released');
  }

  /** Asks the store whether the lock is still held. If the store fails, the last renewal counts. */
  async verify(): Promise<void> {
    if (this.isHeld) await this.sendExtension(Math.max(this.nextTtl(), 1)).catch(() => {});
  }

  /** Returns how many milliseconds of `lockAtLeastFor` are left. */
  keepFor(): number {
    return Math.max(Math.ceil(this.keepUntil - performance.now()), 0);
  }

  /** Frees the lock. Afterwards, `loss` tells whether the lock had been lost. */
  async release(): Promise<void> {
    this.detectLoss();
    this.isReleased = true;
    this.stopTimers();
    try {
      const wasStored = await this.store.release(this.claim, () => this.keepFor());
      // A lock that expired while its release was in flight has still covered all of the work.
      if (!wasStored && performance.now() < this.validUntil) {
        this.loss ??= new LockLostError(this.name, GONE);
      }
    } finally {
      this.resolveEnded();
    }
  }

  /** Stops renewing and tells the holders. The lock stays in the store until released or expired. */
  markLost(reason: string): void {
    if (this.loss || this.isReleased) return;
    const cause = this.renewalError;
    this.loss = new LockLostError(this.name, reason, cause === undefined ? undefined : { cause });
    this.stopTimers();
    this.resolveEnded();
    for (const listener of this.lossListeners) listener(this.loss);
  }

  /** A renewal does not wait for the previous renewal, which may hang on a dead connection. */
  renew(): void {
    const ttl = this.nextTtl();
    if (!this.isHeld || ttl <= 0) return;
    this.scheduleRenewal();
    this.sendExtension(ttl).catch((error: unknown) => {
      this.renewalError = error;
      this.scheduleRenewal(Math.min(this.durations.lease / 10, LONGEST_RETRY_MS));
    });
  }

  private nextTtl(): number {
    return Math.min(this.durations.lease, Math.ceil(this.renewUntil - performance.now()));
  }

  private stopTimers(): void {
    this.cancelExpiry?.();
    this.store.renewals.remove(this);
  }

  private scheduleRenewal(delayMs = this.durations.lease / 3): void {
    if (this.isFullyExtended || !this.isHeld) return;
    this.store.renewals.add(this, delayMs, this.durations.lease / 6);
  }

  private async sendExtension(ttl: number): Promise<void> {
    const sentAt = performance.now();
    const isExtended = await this.store.extend(this.claim, ttl);
    this.renewalError = undefined;
    if (!isExtended) this.markLost(GONE);
    else if (this.isHeld) this.recordGrant(sentAt, ttl);
  }

  /** The store's `ttl` starts after `sentAt`. The margin allows for late timers and clock drift. */
  private recordGrant(sentAt: number, ttl: number): void {
    const margin = Math.min(ttl / 10, LONGEST_MARGIN_MS);
    this.validUntil = Math.max(this.validUntil, sentAt + ttl - margin);
    this.isFullyExtended ||= sentAt + ttl >= this.renewUntil;
    this.watchExpiry();
  }

  /** `isHeld` reports an expiry to the holders. If the timer fired early, it is set again. */
  private watchExpiry(): void {
    this.cancelExpiry?.();
    if (!this.isHeld) return;
    const leftMs = this.validUntil - performance.now();
    this.cancelExpiry = startTimer(leftMs, () => this.watchExpiry(), false);
  }
}

/** Returns the time to live that a call first asks the store for. */
function firstTtl({ lease, atMost, atLeast }: LockDurations): number {
  return Math.max(Math.min(lease, atMost), atLeast);
}
