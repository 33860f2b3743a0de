/** One grant of one lock. */
export interface LockClaim {
  /** The lock's name, exactly as the caller gave it. */
  readonly name: string;
  /** Unique to this grant, and the only proof of ownership. ASCII, at most 150 characters. */
  readonly owner: string;
}

/** A lock that is to last at least `ttl` milliseconds from now. */
export interface LockExtension {
  readonly claim: LockClaim;
  readonly ttl: number;
}

/**
 * Where locks are kept. Each call is atomic, times are whole milliseconds on the store's clock, and a
 * store that cannot answer rejects. Waiting, renewal and re-entrancy are not a provider's concern.
 */
export interface LockProvider {
  /**
   * Takes the lock for `ttl` unless another owner holds it. A repeat by the same owner succeeds.
   * @returns A fencing token above that of every earlier grant of the name, or null if it is held.
   */
  acquire(claim: LockClaim, ttl: number): Promise<number | null>;
  /** Makes the lock last at least `ttl` from now. False if the owner no longer holds it. */
  extend(claim: LockClaim, ttl: number): Promise<boolean>;
  /** Ends the ownership now and frees the lock in `keepFor`. False if the owner no longer holds it. */
  release(claim: LockClaim, keepFor: number): Promise<boolean>;
  /**
   * Does `extend` for up to 500 locks in a few round trips, and gives their replies in order. It may
   * pass over any by giving `undefined`, and `extend` is then called for that one.
   */
  extendMany?(extensions: readonly LockExtension[]): Promise<readonly (boolean | undefined)[]>;
  /** How many takes and releases it serves at once. More wait here, where a renewal passes them. */
  readonly concurrency?: number;
  /** Called before the first lock is taken, and again if it failed. */
  open?(): Promise<void>;
  /** Called at shutdown, if `open` was. */
  close?(): Promise<void>;
  /** The most characters in a name, where the store takes fewer than 255. Read after `open`. */
  readonly maxNameLength?: number;
}
