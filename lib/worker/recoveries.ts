import { setTimeout as sleep } from 'node:timers/promises';
import type { EngineContext } from '../runtime/context.js';
import type { ClaimFilter } from '../store/store.js';
import { LOCK_PATIENCE_MS } from '../support/backoff.js';
import { isRecovery, MAX_LOSSES } from '../task/run/retry.js';
import type { Run, Task } from '../task/task.js';
import type { Claim } from './claim.js';
import { noteOnRuns } from './run-notes.js';

/** The most losses after which a further one cannot end the recovery. */
const HARMLESS_LOSSES = MAX_LOSSES - 2;

/** Runs that were lost together may have blocked the event loop together, so they start apart. */
const SPACING_MS = 25;

/**
 * The recoveries that this node runs. A node that dies takes all its runs along, so a loss shows that
 * a run kills nodes only if no other recovery ran beside it. A recovery that its loss would end
 * therefore runs as the only one. The others run side by side, so that a crash delays none.
 */
export class Recoveries {
  private readonly running = new Set<Claim>();
  /** Those that go on past their timeout. They hold up no other, but may still kill the node. */
  private readonly hung = new Set<Claim>();
  private sole?: Claim;
  private lastStart?: Promise<void>;

  /** `onRoom` is called when rows that `narrow` has hidden may be claimed again. */
  constructor(
    private readonly context: EngineContext,
    private readonly onRoom: () => void,
  ) {}

  /** The lane without the recoveries that could not start now. */
  narrow(filter: ClaimFilter | undefined): ClaimFilter | undefined {
    const { maxLosses } = this;
    return filter && maxLosses !== undefined ? { ...filter, maxLosses } : filter;
  }

  /** Whether the run may start. One claim can bring several that must each run alone. */
  hasRoomFor(task: Task, run: Run): boolean {
    return !isRecovery(task, run) || run.losses <= (this.maxLosses ?? Infinity);
  }

  /** Counts a recovery at once, and resolves when it may start. */
  add(claim: Claim, run: Run): Promise<void> {
    this.running.add(claim);
    if (run.losses > HARMLESS_LOSSES) {
      this.sole = claim;
      if (this.hung.size > 0) return Promise.resolve();
      return noteOnRuns(this.context, [claim], 'soleRecovery', LOCK_PATIENCE_MS);
    }
    this.lastStart = this.lastStart?.then(() => sleep(SPACING_MS)) ?? Promise.resolve();
    return this.lastStart;
  }

  /** Lets other recoveries start beside a run that ignores its timeout. */
  markHung(claim: Claim): void {
    if (this.running.has(claim)) this.hung.add(claim);
    this.leave(claim);
  }

  delete(claim: Claim): void {
    this.hung.delete(claim);
    this.leave(claim);
  }

  private leave(claim: Claim): void {
    if (!this.running.delete(claim) || this.running.size > 0) return;
    this.sole = this.lastStart = undefined;
    this.onRoom();
  }

  private get maxLosses(): number | undefined {
    if (this.sole) return 0;
    return this.running.size > 0 ? HARMLESS_LOSSES : undefined;
  }
}
