import type { Runtime } from '../runtime/runtime.js';
import { renewLeases } from '../store/queries/claims.js';
import { readTasks } from '../store/queries/tasks.js';
import type { LeaseKey } from '../store/store.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { lastActiveAt } from '../task/run/checkpoints.js';
import { publicName, type Task } from '../task/task.js';
import { isHung } from '../task/timing.js';
import type { Claim } from './claim.js';

// The last tenth of a lease is the margin for a late timer, and for clocks that run at different rates.
const SAFE_PART = 0.9;

/** Renews the leases of this node's claims, and aborts a run before another node may take its row. */
export class Leases {
  private readonly claims = new Set<Claim>();
  private readonly reportedHung = new WeakSet<Claim>();
  private readonly renewal: Routine;
  // Apart from the renewal, which may be waiting for a silent database when a lease runs out.
  private readonly watchdog: Routine;
  private readonly intervalMs: number;

  constructor(private readonly parts: Pick<Runtime, 'settings' | 'store' | 'clock' | 'reporter'>) {
    const { settings, reporter } = parts;
    // A renewal is also how a run learns of an operator's abort.
    this.intervalMs = Math.min(settings.lease / 3, settings.refreshInterval);
    this.renewal = new Routine(() => this.renew(), reporter.unexpected);
    this.watchdog = new Routine(async () => this.abortUnsafe(), reporter.unexpected);
    this.renewal.start(Infinity);
    this.watchdog.start(Infinity);
  }

  /** The claims that have not been completed. */
  get all(): Claim[] {
    return [...this.claims];
  }

  /** The monotonic time until which a claim or renewal that was sent at `sentAt` is certain to hold. */
  safeUntil(sentAt: number): number {
    return sentAt + this.parts.settings.lease * SAFE_PART;
  }

  add(claim: Claim): void {
    const now = performance.now();
    // A claim whose reply was slow has less of its lease left.
    const ageMs = this.safeUntil(now) - claim.safeUntil;
    this.claims.add(claim);
    this.renewal.within(this.intervalMs - ageMs);
    this.watchdog.within(claim.safeUntil - now);
  }

  /**
   * Renews a claim's lease now if it has missed a renewal. A renewal skips locked rows, and a run that
   * saves checkpoints back to back has its row locked nearly all the time. Never rejects.
   */
  async catchUp(claim: Claim): Promise<void> {
    const ageMs = this.safeUntil(performance.now()) - claim.safeUntil;
    if (ageMs > 1.5 * this.intervalMs)
      await this.renewal.run().catch(this.parts.reporter.unexpected);
  }

  release(claim: Claim): void {
    this.claims.delete(claim);
  }

  /** This node's claim on a row, if the claim that the row shows is one of this node's. */
  find({ name, claim: token }: Pick<Task, 'name' | 'claim'>): Claim | undefined {
    return this.all.find(({ task }) => task.claim === token && task.name === name);
  }

  /** Stops renewing, and leaves all leases to expire. */
  abandon(): void {
    for (const claim of this.claims) {
      claim.state = 'abandoned';
      claim.onAbandoned?.();
    }
    this.claims.clear();
    void this.watchdog.stop();
    void this.renewal.stop();
  }

  private async renew(): Promise<void> {
    const { lease } = this.parts.settings;
    const isHeld = (claim: Claim): boolean => this.claims.has(claim) && claim.state === 'held';
    const claims = this.all.filter(isHeld);
    if (claims.length === 0) return;
    this.renewal.within(this.intervalMs);
    const unrenewed = new Map(claims.map((claim) => [keyOf(claim.task), claim]));
    try {
      const safeUntil = this.safeUntil(performance.now());
      const tasks = claims.map(({ task }) => task);
      for (const row of await renewLeases(this.parts.store, tasks, lease)) {
        const claim = unrenewed.get(keyOf(row));
        unrenewed.delete(keyOf(row));
        if (claim) this.afterRenewal(claim, safeUntil, row.abortRequested);
      }
      await this.markTaken([...unrenewed.values()].filter(isHeld));
    } finally {
      if ([...unrenewed.values()].some(isHeld)) this.renewal.retry(lease / 10);
    }
  }

  private afterRenewal(claim: Claim, safeUntil: number, abortRequested: boolean): void {
    claim.safeUntil = safeUntil;
    if (!this.claims.has(claim)) return;
    this.watchdog.within(safeUntil - performance.now());
    if (abortRequested) claim.abortOnRequest();
    if (!claim.isRunning || claim.timeoutError || this.reportedHung.has(claim)) return;
    const activeAt = lastActiveAt(claim.task, claim.progress);
    if (!isHung(claim.task, this.parts.clock.earliest(), activeAt)) return;
    this.reportedHung.add(claim);
    this.parts.reporter.logger.warn(
      `Task ${show(publicName(claim.task))} may be hung: its run has blocked three ticks or lasted ` +
        'an hour, with no checkpoint or progress. A timeout or lockAtMostFor would bound it',
    );
  }

  /** A row that was not renewed is either locked for the moment, or has been taken by another node. */
  private async markTaken(claims: readonly Claim[]): Promise<void> {
    const names = claims.map(({ task }) => task.name);
    const { tasks } = await readTasks(this.parts.store, names);
    for (const claim of claims) {
      if (claim.state !== 'held' || tasks.get(claim.task.name)?.claim === claim.task.claim)
        continue;
      claim.state = 'taken';
      if (claim.isRunning) {
        claim.abort('lease', 'the lease expired, and another node took the task');
      }
    }
  }

  private abortUnsafe(): void {
    for (const claim of this.claims) {
      if (claim.isSafe) this.watchdog.within(claim.safeUntil - performance.now());
      else if (claim.isRunning) claim.abort('lease', 'the lease could not be renewed in time');
    }
  }
}

function keyOf({ name, claim }: LeaseKey): string {
  return `${claim} ${name}`;
}
