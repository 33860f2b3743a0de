/** One grant of one lock. */
export interface LockClaim {
  /** The lock's name, exactly as the caller passed it. */
  readonly name: string;
  /** Unique to this grant, and the only proof of ownership. ASCII, at most 150 characters. */
  readonly owner: string;
}

/** A lock that is to last at least `ttl` milliseconds from now. */
export interface LockExtension {
  /** The lock and its owner. */
  readonly claim: LockClaim;
  /** The time to live, in milliseconds. */
  readonly ttl: number;
}

/**
 * Stores locks. Each call is atomic, and rejects if the store cannot answer. Times are whole
 * milliseconds on the store's clock. The library does the waiting, renewal and re-entrancy.
 */
export interface LockProvider {
  /**
   * Acquires the lock for `ttl` unless another owner holds it. A repeat by the same owner succeeds.
   * @returns A fencing token above that of every earlier grant of the name, or null if it is held.
   */
  acquire(claim: LockClaim, ttl: number): Promise<number | null>;
  /** Makes the lock last at least `ttl` from now. False if the owner no longer holds it. */
  extend(claim: LockClaim, ttl: number): Promise<boolean>;
  /** Ends the ownership now and frees the lock in `keepFor`. False if the owner no longer holds it. */
  release(claim: LockClaim, keepFor: number): Promise<boolean>;
  /**
   * Does `extend` for up to 500 locks in a few round trips, and returns the replies in order. A reply
   * of `undefined` skips a lock, and `extend` is then called for that lock.
   */
  extendMany?(extensions: readonly LockExtension[]): Promise<readonly (boolean | undefined)[]>;
  /** The most acquires and releases at once. Others queue in the process; renewals never queue. */
  readonly concurrency?: number;
  /** Called before the first lock is acquired, and again if that call failed. */
  open?(): Promise<void>;
  /** Called at shutdown, if `open` was called. */
  close?(): Promise<void>;
  /** The most characters in a name, if the store allows fewer than 255. Read after `open`. */
  readonly maxNameLength?: number;
}
