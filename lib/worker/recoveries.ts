import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClaimFilter } from '../store/store.js';
import { LOCK_PATIENCE_MS } from '../support/backoff.js';
import { isRecovery, MAX_LOSSES } from '../task/run/retry.js';
import type { Run, Task } from '../task/task.js';
import type { Claim } from './claim.js';
import { noteOnRuns, type NoteParts } from './run-notes.js';

/** A tick that has been lost at most this often is recovered again if it is lost once more. */
const HARMLESS_LOSSES = MAX_LOSSES - 2;

/** Runs that were lost together may have blocked the event loop together, so they start this far apart. */
const SPACING_MS = 25;

/**
 * Limits the recoveries that this node runs at once. A node that dies loses all its runs, so a loss
 * proves that a run kills nodes only if no other recovery ran beside it. A recovery whose loss would
 * be its last therefore runs alone. The others run side by side, so that a crash delays none of them.
 * Emits `idle` when rows that `narrow` has hidden may be claimed again.
 */
export class Recoveries extends EventEmitter<{ idle: [] }> {
  private readonly running = new Set<Claim>();
  /** Recoveries that run on past their timeout. They hold up no other, but may still kill the node. */
  private readonly hung = new Set<Claim>();
  private sole?: Claim;
  private lastStart?: Promise<void>;

  constructor(private readonly parts: NoteParts) {
    super();
  }

  /** The filter without the recoveries that could not start now. */
  narrow(filter: ClaimFilter | undefined): ClaimFilter | undefined {
    const { maxLosses } = this;
    return filter && maxLosses !== undefined ? { ...filter, maxLosses } : filter;
  }

  /** Whether a run may start. One claim statement can return several recoveries that must each run alone. */
  hasRoomFor(task: Task, run: Run): boolean {
    return !isRecovery(task, run) || run.losses <= (this.maxLosses ?? Infinity);
  }

  /** Counts a recovery at once, and resolves when it may start. */
  add(claim: Claim, run: Run): Promise<void> {
    this.running.add(claim);
    if (run.losses > HARMLESS_LOSSES) {
      this.sole = claim;
      if (this.hung.size > 0) return Promise.resolve();
      return noteOnRuns(this.parts, [claim], 'soleRecovery', LOCK_PATIENCE_MS);
    }
    this.lastStart = this.lastStart?.then(() => sleep(SPACING_MS)) ?? Promise.resolve();
    return this.lastStart;
  }

  /** Lets other recoveries start beside a run that ignores its timeout. */
  markHung(claim: Claim): void {
    if (this.running.has(claim)) this.hung.add(claim);
    this.stopCounting(claim);
  }

  delete(claim: Claim): void {
    this.hung.delete(claim);
    this.stopCounting(claim);
  }

  private stopCounting(claim: Claim): void {
    if (!this.running.delete(claim) || this.running.size > 0) return;
    this.sole = this.lastStart = undefined;
    this.emit('idle');
  }

  private get maxLosses(): number | undefined {
    if (this.sole) return 0;
    return this.running.size > 0 ? HARMLESS_LOSSES : undefined;
  }
}
