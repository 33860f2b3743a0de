import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Detached } from '../store/typeorm-internals/detached.js';
import { backoffMs } from '../support/backoff.js';
import { withDeadline } from '../support/deadline.js';
import { Semaphore } from '../support/semaphore.js';
import { show } from '../support/show.js';
import { checkName, MAX_NAME_LENGTH } from '../support/validation.js';
import { checkingLockName, SHUT_DOWN, storeFailure } from './errors.js';
import type { LockClaim, LockExtension, LockProvider } from './lock-provider.js';
import { RenewalSchedule } from './renewal-schedule.js';

/** MariaDB turns a list of 1,000 values into a join, which also locks rows that are not listed. */
const BATCH_SIZE = 500;
/** How long a failed release is retried, before the lock is left to expire. */
const RELEASE_RETRY_MS = 30_000;
/** Thousands of releases may fail together, so their retries start slowly. */
const SHORTEST_RELEASE_PAUSE_MS = 1000;

/** Whether each lock was extended, or `undefined` for a lock that is left to a plain `extend`. */
type BatchReplies = readonly (boolean | undefined)[];

/** Wraps a provider: opens it on first use, times its calls out, and throws only `LockStoreError`. */
export class LockStore {
  private readonly detached = new Detached();
  /** Limits acquires and releases. A renewal needs no slot, so it never waits behind thousands. */
  private readonly slots: Semaphore;
  /** The acquires and releases that a shutdown waits for. */
  private readonly inFlight = new Set<Promise<unknown>>();
  /** The extensions that were requested at this moment, and are not sent yet. */
  private batch?: { extensions: LockExtension[]; replies: Promise<BatchReplies> };
  private lastReplyAt = -Infinity;
  private opening?: Promise<void>;
  private isOpen = false;
  private isClosing = false;
  private isClosed = false;

  constructor(
    private readonly provider: LockProvider,
    private readonly timeout: number,
    private readonly timeoutHint = '',
    readonly renewals = new RenewalSchedule(),
  ) {
    this.slots = new Semaphore(provider.concurrency ?? Infinity);
  }

  /** Throws a `LockStoreError` for `name` once the shutdown has begun. */
  checkRunning(name: string): void {
    if (this.isClosing) throw storeFailure(name, new Error(SHUT_DOWN));
  }

  /** Opens the provider if necessary, and refuses a name that is too long for it. */
  async prepare(names: readonly string[]): Promise<void> {
    this.checkRunning(names[0]!);
    if (!this.isOpen) await this.send(names[0]!, () => this.open());
    const limit = this.provider.maxNameLength ?? MAX_NAME_LENGTH;
    for (const name of names) checkingLockName(name, () => checkName(name, 'name', limit));
  }

  /** Returns the fencing token, or null if the lock is held, and when the request was sent. */
  async acquire(claim: LockClaim, ttl: number): Promise<{ token: number | null; sentAt: number }> {
    let reply: Promise<number | null> | undefined;
    const call = async (): Promise<{ token: number | null; sentAt: number }> => {
      if (this.isClosing) throw new Error(SHUT_DOWN);
      const sentAt = performance.now();
      const token = await (reply = this.provider.acquire(claim, ttl));
      if (token === null || Number.isSafeInteger(token)) return { token, sentAt };
      throw new Error(`acquire must give a whole number or null, got ${show(token)}`);
    };
    try {
      return await this.track(this.sendInSlot(claim.name, call));
    } catch (error) {
      // The store may have granted the lock, or may still do so, though the caller gets an error.
      const release = (): Promise<void> => this.releaseInBackground(claim, () => 0);
      if (reply !== undefined) void Promise.resolve(reply).then(release, release);
      throw error;
    }
  }

  /** Extensions that are requested at the same moment are sent together, if the provider can do so. */
  async extend(claim: LockClaim, ttl: number): Promise<boolean> {
    if (this.batch === undefined || this.batch.extensions.length === BATCH_SIZE) {
      const extensions: LockExtension[] = [];
      this.batch = {
        extensions,
        replies: Promise.resolve().then(() => this.sendBatch(extensions)),
      };
    }
    const index = this.batch.extensions.push({ claim, ttl }) - 1;
    const replies = await this.batch.replies.catch((cause: unknown) => {
      throw storeFailure(claim.name, cause);
    });
    return replies[index] ?? this.send(claim.name, () => this.provider.extend(claim, ttl));
  }

  /** A release that fails is retried in the background, and calls `keepFor` again for each attempt. */
  async release(claim: LockClaim, keepFor: () => number): Promise<boolean> {
    try {
      return await this.track(this.sendRelease(claim, keepFor));
    } catch (error) {
      void this.releaseInBackground(claim, keepFor);
      throw error;
    }
  }

  async close(): Promise<void> {
    if (this.isClosing) return;
    this.isClosing = true;
    this.renewals.stop();
    if (this.opening)
      await withDeadline(this.drainAndClose(), this.timeout, () => {}).catch(() => {});
  }

  private async drainAndClose(): Promise<void> {
    await this.opening?.catch(() => {});
    do {
      await Promise.allSettled(this.inFlight);
      // A lock that has just been granted is released within this turn of the event loop.
      await nextTurn();
    } while (this.inFlight.size > 0);
    this.isClosed = true;
    await this.provider.close?.();
  }

  private track<T>(call: Promise<T>): Promise<T> {
    this.inFlight.add(call);
    return call.finally(() => this.inFlight.delete(call));
  }

  private open(): Promise<void> {
    return (this.opening ??= Promise.resolve(this.provider.open?.()).then(
      () => void (this.isOpen = true),
      (error: unknown) => {
        this.opening = undefined;
        throw error;
      },
    ));
  }

  private async releaseInBackground(claim: LockClaim, keepFor: () => number): Promise<void> {
    for (let waitedMs = 0, pauseMs = 0; waitedMs < RELEASE_RETRY_MS;) {
      await sleep(pauseMs, undefined, { ref: false });
      waitedMs += pauseMs;
      try {
        await this.sendRelease(claim, keepFor);
        return;
      } catch {
        pauseMs = Math.max(backoffMs(waitedMs), SHORTEST_RELEASE_PAUSE_MS);
      }
    }
  }

  /** A batch of one is not sent, because a plain `extend` is cheaper. */
  private async sendBatch(extensions: readonly LockExtension[]): Promise<BatchReplies> {
    this.batch = undefined;
    if (extensions.length === 1 || !this.provider.extendMany || this.isClosed) return [];
    return this.callProvider(() => this.provider.extendMany!(extensions));
  }

  private sendRelease(claim: LockClaim, keepFor: () => number): Promise<boolean> {
    return this.sendInSlot(claim.name, () => this.provider.release(claim, keepFor()));
  }

  /** The wait for a slot counts towards the timeout only while the store replies to nobody. */
  private sendInSlot<T>(name: string, call: () => Promise<T>): Promise<T> {
    const queuedAt = this.slots.free > 0 ? Infinity : performance.now();
    return this.slots.run(() => {
      const silentMs = Math.max(performance.now() - Math.max(queuedAt, this.lastReplyAt), 0);
      return this.send(name, call, this.timeout - silentMs);
    });
  }

  private async send<T>(name: string, call: () => Promise<T>, leftMs = this.timeout): Promise<T> {
    try {
      if (this.isClosed) throw new Error(SHUT_DOWN);
      if (leftMs <= 0) this.throwTimeout();
      const reply = await this.callProvider(call, leftMs);
      this.lastReplyAt = performance.now();
      return reply;
    } catch (cause) {
      throw storeFailure(name, cause);
    }
  }

  /** The deadline is needed because Redis clients queue commands for as long as their server is down. */
  private callProvider<T>(call: () => Promise<T>, leftMs = this.timeout): Promise<T> {
    return withDeadline(this.detached.run(call), leftMs, () => this.throwTimeout());
  }

  private throwTimeout(): never {
    throw new Error(`no reply from the store within ${this.timeout} ms${this.timeoutHint}`);
  }
}
