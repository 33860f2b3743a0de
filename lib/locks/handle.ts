import { show } from '../support/show.js';
import type { Duration } from '../time/duration.js';
import { checkingLockName, InvalidLockError, LockLostError, releaseWarning } from './errors.js';
import type { Hold } from './hold.js';
import type { Lease } from './lease.js';
import type { LockHandle } from './lock.js';
import { checkLockDuration } from './request.js';

/** The locks that one call holds, presented to the caller as one lock. */
export class Handle implements LockHandle {
  readonly #holds = new Map<string, Hold>();
  readonly #lost = new AbortController();
  readonly #listenerRemovers: (() => void)[] = [];
  readonly #lease: number;
  readonly #warn: (message: string) => void;
  #released?: Promise<boolean>;

  constructor(lease: number, warn: (message: string) => void) {
    this.#lease = lease;
    this.#warn = warn;
  }

  get names(): string[] {
    return [...this.#holds.keys()];
  }

  get signal(): AbortSignal {
    for (const lease of this.#leases()) lease.detectLoss();
    return this.#lost.signal;
  }

  get fencingToken(): number {
    return Math.max(...this.#leases().map((lease) => lease.fencingToken));
  }

  get isReleased(): boolean {
    return this.#released !== undefined;
  }

  add(hold: Hold): void {
    this.#holds.set(hold.lease.name, hold);
    this.watch(hold.lease);
  }

  /** Aborts the signal when `lease` is lost, from now until the release. */
  watch(lease: Lease): void {
    const loss = lease.detectLoss();
    if (loss) this.#lost.abort(loss);
    else this.#listenerRemovers.push(lease.onLoss((reason) => this.#lost.abort(reason)));
  }

  holdOf(name: string): Hold | undefined {
    return this.#holds.get(name);
  }

  fencingTokenOf(name: string): number {
    const hold = this.#holds.get(name);
    if (hold) return hold.lease.fencingToken;
    throw new InvalidLockError(`Lock ${show(name)} is not among ${show(this.names)}`);
  }

  async extend(duration: Duration = this.#lease): Promise<void> {
    const ttl = checkingLockName(this.#holds.size === 1 ? this.names[0] : this.names, () =>
      checkLockDuration(duration, 'the duration'),
    );
    if (this.isReleased) throw new LockLostError(this.names[0]!, 'it was released');
    await Promise.all(this.#leases().map((lease) => lease.extend(ttl)));
  }

  release(): Promise<boolean> {
    if (this.#released === undefined) {
      // The promise is stored first: releasing may abort the signal, whose listeners may call this.
      let resolveReleased!: (wasHeld: Promise<boolean>) => void;
      this.#released = new Promise((resolve) => (resolveReleased = resolve));
      resolveReleased(this.#releaseAll());
    }
    return this.#released;
  }

  /**
   * Releases the locks after the work, and returns the loss if there was one. A failure of the store
   * is only logged, since an error would invite the caller to do the work again.
   */
  async finish(): Promise<LockLostError | undefined> {
    if (this.isReleased) return undefined;
    await this.release().catch((error: unknown) => this.#warn(releaseWarning(error)));
    return this.#loss();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const loss = await this.finish();
    if (loss) throw loss;
  }

  async #releaseAll(): Promise<boolean> {
    for (const lease of this.#leases()) lease.detectLoss();
    const releases = Array.from(this.#holds.values(), (hold) => hold.release());
    for (const remove of this.#listenerRemovers) remove();
    await Promise.allSettled(releases);
    await Promise.all(releases);
    return this.#loss() === undefined;
  }

  #leases(): Lease[] {
    return Array.from(this.#holds.values(), ({ lease }) => lease);
  }

  #loss(): LockLostError | undefined {
    return this.#leases().find(({ loss }) => loss)?.loss;
  }
}
