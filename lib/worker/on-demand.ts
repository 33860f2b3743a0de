import type { EngineContext } from '../runtime/context.js';
import { peek, readDueNames } from '../store/queries/claims.js';
import type { ClaimFilter } from '../store/store.js';
import { retryWhileLocked } from '../support/backoff.js';
import type { Claimer } from './claimer.js';
import type { Source, Sources } from './queues.js';
import type { ClaimResult } from './runner.js';

const ALL_THE_FUTURE_MS = 1e15;

/** Runs one task because a caller asks, rather than the loop: `fireOnTick` and the test kit. */
export class OnDemand {
  constructor(
    private readonly context: EngineContext,
    private readonly sources: Sources,
    private readonly claimer: Claimer,
    private readonly isStopped: () => boolean,
  ) {}

  /** The earliest due time among all that this node can run. */
  async nextDueAt(): Promise<number | null> {
    return (await this.earliest())?.dueAt ?? null;
  }

  /**
   * Runs the task that has been due longest, or the one of that name. False if it is not due, or
   * stays locked or without a slot for `patienceMs`.
   */
  async runNext(name: string | undefined, patienceMs: number): Promise<boolean> {
    const job = name === undefined ? undefined : this.context.catalog.jobs.get(name);
    if (job) {
      const filter = { queue: 'declared', jobs: [job.name] };
      return this.runOne(filter, this.sources.ofJob(job.policy), patienceMs);
    }
    const added = this.context.catalog.added.laneOf(name);
    const source = added && this.sources.all.find(({ queue }) => queue === added.queue);
    if (source) return this.runOne(added, source, patienceMs);
    const next = await this.earliest(name);
    if (next === undefined || next.dueAt > this.context.clock.latest()) return false;
    return this.runOne(next.filter, next.source, patienceMs);
  }

  private async runOne(filter: ClaimFilter, source: Source, patienceMs: number): Promise<boolean> {
    let runs: Promise<ClaimResult>[] = [];
    await retryWhileLocked(patienceMs, async () => {
      if (this.isStopped()) return [];
      if (this.sources.room(source) > 0) {
        const terms = { slots: source.slots, behindSince: Infinity };
        runs = await this.claimer.claim({ filter, limit: 1 }, terms);
      }
      return runs.length > 0 ? [] : readDueNames(this.context.store, { filter, limit: 1 });
    });
    if ((await runs[0]) === 'child') await this.runOne(filter, source, patienceMs);
    return runs.length > 0;
  }

  private async earliest(
    only?: string,
  ): Promise<{ source: Source; filter: ClaimFilter; dueAt: number } | undefined> {
    const filters = this.sources.all.flatMap((source) => {
      const filter = source.filter();
      return filter ? { source, filter: { ...filter, only }, after: -1 } : [];
    });
    const request = { filters, handlers: [], expiryAfter: 0, withinMs: ALL_THE_FUTURE_MS };
    const { dueTimes } = await peek(this.context.store, request);
    const dueAt = Math.min(...dueTimes.map((time) => time ?? Infinity));
    const first = filters[dueTimes.indexOf(dueAt)];
    return first && { ...first, dueAt };
  }
}
