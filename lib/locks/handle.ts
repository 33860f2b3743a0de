import { show } from '../support/show.js';
import type { Duration } from '../time/duration.js';
import { checkingLock, InvalidLockError, LockLostError, unreleased } from './errors.js';
import type { Hold } from './hold.js';
import type { Lease } from './lease.js';
import type { LockHandle } from './lock.js';
import { checkSpan } from './request.js';

/** The names that one call holds, as one lock. */
export class Handle implements LockHandle {
  readonly #holds = new Map<string, Hold>();
  readonly #lost = new AbortController();
  readonly #unwatch: (() => void)[] = [];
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
    for (const lease of this.#leases()) lease.check();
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
    const loss = lease.check();
    if (loss) this.#lost.abort(loss);
    else this.#unwatch.push(lease.watch((reason) => this.#lost.abort(reason)));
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
    const ttl = checkingLock(
      () => `Lock ${show(this.#holds.size === 1 ? this.names[0] : this.names)}`,
      () => checkSpan(duration, 'the duration'),
    );
    if (this.isReleased) throw new LockLostError(this.names[0]!, 'it was released');
    await Promise.all(this.#leases().map((lease) => lease.extend(ttl)));
  }

  release(): Promise<boolean> {
    if (this.#released === undefined) {
      // Set first: releasing may notice a loss, and the signal's listeners may call this again.
      let settle!: (outcome: Promise<boolean>) => void;
      this.#released = new Promise((resolve) => (settle = resolve));
      settle(this.#releaseAll());
    }
    return this.#released;
  }

  /**
   * Releases once the work is done, and gives the loss if there was one. A failure of the store is only
   * logged, since an error would invite the caller to do the work again.
   */
  async finish(): Promise<LockLostError | undefined> {
    if (this.isReleased) return undefined;
    await this.release().catch((error: unknown) => this.#warn(unreleased(error)));
    return this.#loss();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const loss = await this.finish();
    if (loss) throw loss;
  }

  async #releaseAll(): Promise<boolean> {
    for (const lease of this.#leases()) lease.check();
    const releases = Array.from(this.#holds.values(), (hold) => hold.release());
    for (const unwatch of this.#unwatch) unwatch();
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
