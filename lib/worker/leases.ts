import type { EngineContext } from '../runtime/context.js';
import { renewLeases } from '../store/queries/claims.js';
import { readTasks } from '../store/queries/tasks.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { publicName, type Task } from '../task/task.js';
import { isHung } from '../task/timing.js';
import type { Claim } from './claim.js';

// The rest is the margin for a late timer, and for clocks that run at different rates.
const SAFE_PART = 0.9;

/** Keeps this node's claims alive, and aborts a run before another node may take its row. */
export class Leases {
  private readonly claims = new Set<Claim>();
  private readonly reportedHung = new WeakSet<Claim>();
  private readonly renewal: Routine;
  private readonly intervalMs: number;
  private readonly retryMs: number;
  private watchdog?: NodeJS.Timeout;
  private watchedTime = Infinity;

  constructor(private readonly context: EngineContext) {
    const { lease, refreshInterval } = context.settings;
    // A renewal is also how a run learns of an operator's abort.
    this.intervalMs = Math.min(lease / 3, refreshInterval);
    this.retryMs = Math.min(lease / 10, this.intervalMs);
    this.renewal = new Routine(() => this.renew(), context.reporter.unexpected);
    this.renewal.start(Infinity);
  }

  /** The time until which a claim or renewal that was sent at `sentAt` holds. */
  safeUntil(sentAt: number): number {
    return sentAt + this.context.settings.lease * SAFE_PART;
  }

  add(claim: Claim): void {
    // A claim whose reply was slow has less of its lease left.
    const age = this.safeUntil(performance.now()) - claim.safeUntil;
    this.claims.add(claim);
    this.renewal.within(this.intervalMs - age);
    this.watch(claim.safeUntil);
  }

  release(claim: Claim): void {
    this.claims.delete(claim);
  }

  /** This node's claim on a row as it was read, if it has it. */
  find({ name, claim: token }: Pick<Task, 'name' | 'claim'>): Claim | undefined {
    return [...this.claims].find(({ task }) => task.claim === token && task.name === name);
  }

  /** The claims that have not been settled. */
  get all(): Claim[] {
    return [...this.claims];
  }

  /** Leaves all leases to expire. */
  abandon(): void {
    for (const claim of this.claims) {
      claim.isGone = claim.isAbandoned = true;
      claim.cancelLimits?.();
    }
    this.claims.clear();
    clearTimeout(this.watchdog);
    void this.renewal.stop();
  }

  private async renew(): Promise<void> {
    const { store, settings } = this.context;
    const claims = [...this.claims].filter((claim) => !claim.isGone);
    if (claims.length === 0) return;
    this.renewal.within(this.intervalMs);
    const missing = new Map(claims.map((claim) => [keyOf(claim.task), claim]));
    try {
      const safeUntil = this.safeUntil(performance.now());
      const held = claims.map(({ task }) => task);
      for (const row of await renewLeases(store, held, settings.lease)) {
        const claim = missing.get(keyOf(row));
        missing.delete(keyOf(row));
        if (claim) this.renewed(claim, safeUntil, row.abortRequested);
      }
      await this.findOut([...missing.values()].filter((claim) => this.claims.has(claim)));
    } finally {
      const isOwed = (claim: Claim): boolean => this.claims.has(claim) && !claim.isGone;
      if ([...missing.values()].some(isOwed)) this.renewal.within(this.retryMs);
    }
  }

  private renewed(claim: Claim, safeUntil: number, abortRequested: boolean): void {
    const { clock, reporter } = this.context;
    claim.safeUntil = safeUntil;
    if (!this.claims.has(claim)) return;
    this.watch(safeUntil);
    if (abortRequested) claim.abortOnRequest();
    if (!claim.isRunning || claim.overran || this.reportedHung.has(claim)) return;
    if (!isHung(claim.task, clock.earliest())) return;
    this.reportedHung.add(claim);
    reporter.logger.warn(
      `Task ${show(publicName(claim.task))} may be hung: its run has blocked three ticks or lasted ` +
        'an hour. A timeout or lockAtMostFor would bound it',
    );
  }

  /** A row that was not renewed is either locked for now, or no longer ours. */
  private async findOut(claims: readonly Claim[]): Promise<void> {
    const { tasks } = await readTasks(
      this.context.store,
      claims.map(({ task }) => task.name),
    );
    for (const claim of claims) {
      if (tasks.get(claim.task.name)?.claim === claim.task.claim) continue;
      claim.isGone = true;
      if (claim.isRunning)
        claim.abort('lease', 'the lease expired, and another node took the task');
    }
  }

  private watch(time: number): void {
    if (time >= this.watchedTime) return;
    clearTimeout(this.watchdog);
    this.watchedTime = time;
    this.watchdog = setTimeout(() => this.abortUnsafe(), time - performance.now()).unref();
  }

  private abortUnsafe(): void {
    this.watchedTime = Infinity;
    for (const claim of this.claims) {
      if (claim.isSafe) this.watch(claim.safeUntil);
      else if (claim.isRunning) claim.abort('lease', 'the lease could not be renewed in time');
    }
  }
}

function keyOf({ name, claim }: { name: string; claim: string }): string {
  return `${claim} ${name}`;
}
