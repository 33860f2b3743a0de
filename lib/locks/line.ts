import { Alarm } from './alarm.js';
import type { Lease } from './lease.js';
import type { WaitLimits } from './turns.js';

/** One caller's wish for one name. */
export interface Ticket extends WaitLimits {
  /** Asks the store once. */
  readonly take: () => Promise<Lease | null>;
}

interface Waiter extends Ticket {
  readonly resolve: (lease: Lease | null) => void;
  readonly reject: (reason: unknown) => void;
}

const FIRST_POLL_MS = 4;
const LAST_POLL_MS = 40;
/** A process that has had a name for this long, hand to hand, stands back once for `GAP_MS`. */
const TURN_MS = 500;
/** Long enough for every other process that waits to ask once. */
export const GAP_MS = 60;

/**
 * This process's callers for one name, first come, first served. Only the first asks the store, and
 * nobody does while one of them holds the lock. No caller is told "held" on a guess: while a question
 * to the store is open, it waits for that answer, which may be an error.
 */
export class Line {
  private readonly waiters = new Set<Waiter>();
  private readonly overdue = new Set<Waiter>();
  private serving = false;
  private lease?: Lease;
  private heldElsewhere = false;
  private wake?: () => void;
  private turnBegan = 0;
  private freedAt = -Infinity;

  constructor(private readonly onIdle: () => void) {}

  /** Resolves with the lease, or with null if the name is still held at the deadline. */
  join(ticket: Ticket): Promise<Lease | null> {
    return new Promise((resolve, reject) => {
      const { signals, deadline } = ticket;
      const leave = (): void => {
        this.waiters.delete(waiter);
        this.overdue.delete(waiter);
        alarm.clear();
        for (const signal of signals) signal.removeEventListener('abort', abort);
        if (this.waiters.size === 0) {
          this.heldElsewhere = false;
          this.wake?.();
        }
      };
      const waiter: Waiter = {
        ...ticket,
        resolve: (lease) => (leave(), resolve(lease)),
        reject: (reason) => (leave(), reject(reason)),
      };
      const abort = (): void => waiter.reject(signals.find(({ aborted }) => aborted)?.reason);
      const timeUp = (): void => {
        if (this.heldElsewhere || this.lease?.isHeld) waiter.resolve(null);
        else this.overdue.add(waiter);
      };
      const alarm = new Alarm(timeUp, true);
      this.waiters.add(waiter);
      for (const signal of signals) signal.addEventListener('abort', abort);
      if (deadline <= performance.now()) timeUp();
      else alarm.set(deadline);
      if (!this.serving) void this.serve();
    });
  }

  /** Rejects every waiter. A grant that is under way is then given back. */
  fail(error: unknown): void {
    for (const waiter of this.waiters) waiter.reject(error);
  }

  /** Tells the holder that the lock is lost. */
  abandon(why: string): void {
    this.lease?.lose(why);
  }

  private get first(): Waiter | undefined {
    return this.waiters.values().next().value;
  }

  private async serve(): Promise<void> {
    this.serving = true;
    let poll = FIRST_POLL_MS;
    for (let waiter = this.first; waiter; waiter = this.first) {
      const gap = Math.min(this.gapEnd(), waiter.deadline);
      if (gap > performance.now()) {
        await this.pause(gap);
        continue;
      }
      const lease = await this.ask(waiter);
      if (lease === undefined) continue;
      if (lease === null) {
        this.dismissOverdue();
        this.freedAt = -Infinity;
        if (this.waiters.size === 0) break;
        this.heldElsewhere = true;
        await this.pause(performance.now() + poll * (0.5 + Math.random() / 2));
        this.heldElsewhere = false;
        poll = Math.min(poll * 2, LAST_POLL_MS);
      } else {
        await this.grant(waiter, lease);
        poll = FIRST_POLL_MS;
      }
    }
    this.serving = false;
    this.onIdle();
  }

  /** A failure of the store is every waiter's answer, and gives undefined. */
  private async ask(waiter: Waiter): Promise<Lease | null | undefined> {
    if (performance.now() >= this.freedAt + GAP_MS) this.turnBegan = performance.now();
    try {
      return await waiter.take();
    } catch (error) {
      this.fail(error);
      return undefined;
    }
  }

  private async grant(waiter: Waiter, lease: Lease): Promise<void> {
    this.lease = lease;
    if (this.waiters.has(waiter)) {
      waiter.resolve(lease);
      this.dismissOverdue();
    } else {
      lease.release().catch(() => {});
    }
    await lease.ended;
    this.lease = undefined;
    this.freedAt = performance.now();
  }

  private dismissOverdue(): void {
    for (const waiter of this.overdue) waiter.resolve(null);
  }

  private gapEnd(): number {
    return this.freedAt - this.turnBegan >= TURN_MS ? this.freedAt + GAP_MS : 0;
  }

  /** Ends early when the last waiter leaves. */
  private pause(until: number): Promise<void> {
    return new Promise((resolve) => {
      const alarm = new Alarm(resolve, true);
      this.wake = () => resolve(alarm.clear());
      alarm.set(until);
    });
  }
}
