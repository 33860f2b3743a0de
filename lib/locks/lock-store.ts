import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { Detached } from '../store/typeorm-internals/detached.js';
import { Semaphore } from '../support/semaphore.js';
import { show } from '../support/show.js';
import { checkName, MAX_NAME_LENGTH } from '../support/validation.js';
import { checkingLock, SHUT_DOWN, storeFailure } from './errors.js';
import { ExtensionBatcher } from './extension-batcher.js';
import type { LockClaim, LockProvider } from './lock-provider.js';
import { RenewalTimer } from './renewal-timer.js';

const GIVE_BACK_DELAYS_MS = [0, 1000, 5000, 20_000];

/** A provider that is opened on first use, answers in time, and fails only with `LockStoreError`. */
export class LockStore {
  readonly renewals = new RenewalTimer();
  private readonly batcher = new ExtensionBatcher((batch) =>
    this.inTime(this.detached.run(() => this.provider.extendMany!(batch))),
  );
  private readonly detached = new Detached();
  /** For takes and releases. A renewal needs none, so it never waits behind thousands of them. */
  private readonly slots: Semaphore;
  private repliedAt = -Infinity;
  private opening?: Promise<void>;
  private opened = false;
  /** From here on nothing is taken. */
  private closing = false;
  private closed = false;
  /** The takes and releases that a shutdown waits for. */
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(
    private readonly provider: LockProvider,
    private readonly timeout: number,
    private readonly silenceHint = '',
  ) {
    this.slots = new Semaphore(provider.concurrency ?? Infinity);
  }

  /** Refuses a call for `name` from the start of a shutdown. */
  checkRunning(name: string): void {
    if (this.closing) throw storeFailure(name, new Error(SHUT_DOWN));
  }

  /** Opens the provider if need be, and refuses a name that is too long for it. */
  async prepare(names: readonly string[]): Promise<void> {
    this.checkRunning(names[0]!);
    if (!this.opened) await this.ask(names[0]!, () => this.open());
    const limit = this.provider.maxNameLength ?? MAX_NAME_LENGTH;
    for (const name of names) {
      checkingLock(
        () => `Lock ${show(name)}`,
        () => checkName(name, 'name', limit),
      );
    }
  }

  /** Gives the token, or null if the name is held, and the `performance.now()` of the request. */
  async acquire(claim: LockClaim, ttl: number): Promise<{ token: number | null; sentAt: number }> {
    let reply: Promise<number | null> | undefined;
    const call = async (): Promise<{ token: number | null; sentAt: number }> => {
      if (this.closing) throw new Error(SHUT_DOWN);
      const sentAt = performance.now();
      const token = await (reply = this.provider.acquire(claim, ttl));
      if (token === null || Number.isSafeInteger(token)) return { token, sentAt };
      throw new Error(`acquire must give a whole number or null, got ${show(token)}`);
    };
    try {
      return await this.track(this.askInTurn(claim.name, call));
    } catch (error) {
      // The store may have granted it, or may yet, to a caller who was told that it failed.
      const giveBack = (): Promise<void> => this.giveBack(claim, () => 0);
      if (reply !== undefined) void Promise.resolve(reply).then(giveBack, giveBack);
      throw error;
    }
  }

  async extend(claim: LockClaim, ttl: number): Promise<boolean> {
    try {
      const canBatch = this.provider.extendMany !== undefined && !this.closed;
      const reply = canBatch ? await this.batcher.add({ claim, ttl }) : undefined;
      if (reply !== undefined) return reply;
    } catch (cause) {
      throw storeFailure(claim.name, cause);
    }
    return this.ask(claim.name, () => this.provider.extend(claim, ttl));
  }

  /** `keepFor` is asked anew for each attempt: a release that fails is repeated in the background. */
  async release(claim: LockClaim, keepFor: () => number): Promise<boolean> {
    try {
      return await this.track(
        this.askInTurn(claim.name, () => this.provider.release(claim, keepFor())),
      );
    } catch (error) {
      void this.giveBack(claim, keepFor);
      throw error;
    }
  }

  async close(): Promise<void> {
    if (this.closing) return;
    this.closing = true;
    if (this.opening) await this.inTime(this.drainAndClose()).catch(() => {});
  }

  /** A take that ends now is followed by its release within the turn, so each round waits one out. */
  private async drainAndClose(): Promise<void> {
    await this.opening?.catch(() => {});
    do {
      await Promise.allSettled(this.underWay);
      await nextTurn();
    } while (this.underWay.size > 0);
    this.closed = true;
    await this.provider.close?.();
  }

  private track<T>(call: Promise<T>): Promise<T> {
    this.underWay.add(call);
    return call.finally(() => this.underWay.delete(call));
  }

  private open(): Promise<void> {
    return (this.opening ??= Promise.resolve(this.provider.open?.()).then(
      () => void (this.opened = true),
      (error: unknown) => {
        this.opening = undefined;
        throw error;
      },
    ));
  }

  private async giveBack(claim: LockClaim, keepFor: () => number): Promise<void> {
    for (const delay of GIVE_BACK_DELAYS_MS) {
      await sleep(delay, undefined, { ref: false });
      try {
        await this.askInTurn(claim.name, () => this.provider.release(claim, keepFor()));
        return;
      } catch {
        // The lock's own expiry is the last resort.
      }
    }
  }

  /** The wait for a slot counts towards the timeout only while the store answers nobody. */
  private askInTurn<T>(name: string, call: () => Promise<T>): Promise<T> {
    const queuedAt = this.slots.free > 0 ? Infinity : performance.now();
    return this.slots.run(() => {
      const silentFor = Math.max(performance.now() - Math.max(queuedAt, this.repliedAt), 0);
      return this.ask(name, call, this.timeout - silentFor);
    });
  }

  private async ask<T>(name: string, call: () => Promise<T>, timeLeft = this.timeout): Promise<T> {
    try {
      if (this.closed) throw new Error(SHUT_DOWN);
      if (timeLeft <= 0) throw this.silence();
      const reply = await this.inTime(this.detached.run(call), timeLeft);
      this.repliedAt = performance.now();
      return reply;
    } catch (cause) {
      throw storeFailure(name, cause);
    }
  }

  /** Redis clients queue commands for as long as their server is away. */
  private inTime<T>(reply: Promise<T>, timeLeft = this.timeout): Promise<T> {
    return new Promise((resolve, reject) => {
      // After a blocked event loop, timers fire before sockets are read: give the reply that turn.
      const timer = setTimeout(setImmediate, timeLeft, () => reject(this.silence()));
      void reply.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  private silence(): Error {
    return new Error(`no reply from the store within ${this.timeout} ms${this.silenceHint}`);
  }
}
