/** Lets a limited number of callers in at once, the others in the order that they came. */
export class Semaphore {
  private readonly waiting = new Set<() => void>();
  private inside = 0;

  constructor(readonly size: number) {}

  /** How many more would get in at once. */
  get free(): number {
    return this.size - this.inside;
  }

  /** Runs `work` in its turn. Rejects with the signal's reason if that aborts before then. */
  async run<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    if (this.inside < this.size) this.inside++;
    else await this.wait(signal);
    try {
      return await work();
    } finally {
      const [next] = this.waiting;
      if (next === undefined) this.inside--;
      else next();
    }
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
