import type { PoolShare } from '../store/database/pool-share.js';

/** A limit on the runs in progress on this node: `concurrency`, or one of the `pools`. */
export class Slots {
  /** Handlers that have not returned, plus the slots that are reserved for a claim in flight. */
  running = 0;
  /** Claims that have not been completed. */
  claimed = 0;

  constructor(private readonly size: number) {}

  /** Whether one more handler could start. */
  get hasRoom(): boolean {
    return this.running < this.size;
  }

  /** How many rows may be claimed. Claims may overlap completions, but must not outrun them. */
  get free(): number {
    return Math.max(0, Math.min(this.size - this.running, 2 * this.size - this.claimed));
  }
}

/** One claim's share of the node's capacity. */
export class Slot {
  private isClaimed = true;
  private isRunning = false;
  private pool?: PoolShare;

  constructor(
    private readonly slots: Slots,
    private readonly onFreed: () => void,
    /** The cluster-wide limit of which the claim has a slot too. */
    private readonly limit?: { release(): void },
  ) {
    slots.claimed++;
  }

  /** Counts the claim as a run in progress. */
  beginRun(): void {
    this.isRunning = true;
    this.slots.running++;
  }

  /** Waits until a transactional run may take a connection of the app's pool. */
  async reserveConnection(pool: PoolShare): Promise<void> {
    await pool.admitRun();
    this.pool = pool;
  }

  /** Lets another handler start, while this claim's completion is still to be stored. */
  endRun(): void {
    if (!this.isRunning) return;
    this.isRunning = false;
    this.slots.running--;
    this.pool?.releaseRun();
    this.onFreed();
  }

  /** Frees all that the claim still takes up. */
  release(): void {
    this.endRun();
    if (this.isClaimed) this.slots.claimed--;
    this.isClaimed = false;
    this.limit?.release();
    this.onFreed();
  }
}
