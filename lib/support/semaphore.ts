/** Lets a limited number of callers in at once, and the others in the order in which they came. */
export class Semaphore {
  private readonly waiting = new Set<() => void>();
  private inside = 0;

  constructor(readonly size: number) {}

  /** How many more callers would get in at once. */
  get free(): number {
    return Math.max(0, this.size - this.inside);
  }

  /** Runs `work` in its turn. Rejects with the signal's reason if the signal aborts before then. */
  async run<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.inside < this.size) this.inside++;
    else await this.wait(signal);
    try {
      return await work();
    } finally {
      this.release();
    }
  }

  /** Waits for a turn, which lasts until `release` is called. */
  async acquire(): Promise<void> {
    if (this.inside < this.size) this.inside++;
    else await this.wait();
  }

  /** Takes a turn without waiting, even past the limit. Others then wait until there is room again. */
  acquireNow(): void {
    this.inside++;
  }

  release(): void {
    const [next] = this.waiting;
    if (next === undefined || this.inside > this.size) this.inside--;
    else next();
  }

  private wait(signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const leave = (): void => {
        this.waiting.delete(enter);
        reject(signal?.reason);
      };
      const enter = (): void => {
        this.waiting.delete(enter);
        signal?.removeEventListener('abort', leave);
        resolve();
      };
      this.waiting.add(enter);
      signal?.addEventListener('abort', leave, { once: true });
    });
  }
}
