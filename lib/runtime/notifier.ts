import { setTimeout as sleep } from 'node:timers/promises';
import type { Store } from '../store/store.js';
import { withDeadline } from '../support/deadline.js';
import { queueOf } from '../task/queue.js';
import type { Task } from '../task/task.js';
import type { Runtime } from './runtime.js';

/** How long a stopping node waits for its notifications. Polling finds the tasks of those that are lost. */
const LONGEST_WAIT_MS = 1000;
/** The pause after a statement. Without it, a loop of `scheduleOnce` would send one for each call. */
const PAUSE_MS = 5;

/**
 * Tells the other nodes of tasks that are due soon, if the database has notifications. On PostgreSQL a
 * transaction that notifies holds a server-wide lock until its commit is on disk. So notifications follow
 * the commit, in a statement that writes nothing. Those that arise meanwhile share the next.
 */
export class Notifier {
  /** The earliest due time of each queue, for the next statement. */
  private pending = new Map<string, number>();
  private sending?: Promise<void>;
  private isStopped = false;

  constructor(private readonly parts: Pick<Runtime, 'database' | 'clock'>) {}

  /** Announces tasks that were written through `store`, once they are committed. Never rejects. */
  async announce(store: Store, tasks: readonly Task[]): Promise<void> {
    if (store.dialect.notify === undefined) return;
    const horizon = this.parts.clock.latest() + store.notifyWithinMs;
    const dueTimes = new Map<string, number>();
    for (const task of tasks) {
      if (task.dueAt !== null && task.dueAt <= horizon)
        keepEarliest(dueTimes, queueOf(task), task.dueAt);
    }
    if (dueTimes.size === 0) return;
    const send = (): Promise<void> => this.send(dueTimes);
    await (store.afterCommit?.(send) ?? send());
  }

  /** Waits for what is pending. From now on each call waits too, as the private pool may close at any time. */
  async stop(): Promise<void> {
    this.isStopped = true;
    if (this.sending) await withDeadline(this.sending, LONGEST_WAIT_MS, () => {});
  }

  private async send(dueTimes: ReadonlyMap<string, number>): Promise<void> {
    for (const [queue, dueAt] of dueTimes) keepEarliest(this.pending, queue, dueAt);
    this.sending ??= this.sendPending();
    if (this.isStopped) await this.stop();
  }

  private async sendPending(): Promise<void> {
    const { own } = this.parts.database;
    do {
      const dueTimes = this.pending;
      this.pending = new Map();
      // The tasks are stored, so a failure only leaves them to the next poll.
      await own.dialect.notify?.(own, dueTimes).catch(() => {});
      if (!this.isStopped) await sleep(PAUSE_MS);
    } while (this.pending.size > 0);
    this.sending = undefined;
  }
}

function keepEarliest(dueTimes: Map<string, number>, queue: string, dueAt: number): void {
  dueTimes.set(queue, Math.min(dueAt, dueTimes.get(queue) ?? Infinity));
}
