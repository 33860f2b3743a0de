import type { EngineContext } from '../runtime/context.js';
import { claimTasks, readClaim } from '../store/queries/claims.js';
import { type DueRows, newToken } from '../store/store.js';
import type { ClaimedTask } from '../task/task.js';
import type { ClaimResult, Origin, Runner } from './runner.js';

/** Sends claims, and hands what they took to the runner, also when their reply was lost. */
export class Claimer {
  private readonly unanswered = new Map<string, Origin>();
  private readonly underWay = new Set<Promise<unknown>>();

  constructor(
    private readonly context: EngineContext,
    private readonly runner: Runner,
  ) {}

  /** Starts the rows that it gets, and gives their results to come. */
  async claim(request: DueRows, terms: Omit<Origin, 'sentAt'>): Promise<Promise<ClaimResult>[]> {
    const { store, settings } = this.context;
    const token = newToken();
    const origin = { ...terms, sentAt: performance.now() };
    let tasks: ClaimedTask[];
    terms.slots.running += request.limit;
    const reply = claimTasks(store, {
      ...request,
      token,
      node: settings.nodeId,
      leaseMs: settings.lease,
    });
    this.underWay.add(reply);
    try {
      tasks = await reply;
    } catch (error) {
      this.unanswered.set(token, origin);
      throw error;
    } finally {
      terms.slots.running -= request.limit;
      this.underWay.delete(reply);
    }
    return this.start(tasks, origin);
  }

  /** Resolves once the claims that have been sent are with the runner, or have failed. */
  async arrived(): Promise<void> {
    await Promise.allSettled(this.underWay);
  }

  /** Runs what claims without a reply turn out to have taken. One may still commit within its lease. */
  async readBack(): Promise<void> {
    const { store, settings } = this.context;
    for (const [token, origin] of this.unanswered) {
      const isLast = performance.now() - origin.sentAt > settings.lease;
      const tasks = await readClaim(store, token);
      if ((tasks.length > 0 || isLast) && this.unanswered.delete(token))
        void this.start(tasks, origin);
    }
  }

  private start(tasks: readonly ClaimedTask[], origin: Origin): Promise<ClaimResult>[] {
    return tasks.map((task) => this.runner.start(task, origin));
  }
}
