import type { ClaimFilter } from '../store/store.js';
import { type ClusterNode, servesQueue } from '../task/nodes/cluster-node.js';
import { declarersOf, isRunner } from '../task/nodes/who-runs.js';

/** How long a process that does not listen on a port is taken to be a script, a command or a test. */
export const GUEST_MS = 10_000;

/**
 * A process that has just booted may exit at any moment, or wait in its shutdown for what it took.
 * Until it shows that it stays, it is a guest: it leaves to others what they can run, and what fell
 * due before its boot.
 */
export class Guest {
  /** The other live nodes, as of the last refresh. */
  others: readonly ClusterNode[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    public isActive: boolean,
    /** When the process booted, on the database's clock. */
    readonly since: number,
    private readonly onEnd: () => void,
  ) {}

  /** Begins to count the time, which a slow boot must not use up. */
  start(): void {
    if (this.isActive) this.timer = setTimeout(() => this.end(), GUEST_MS).unref();
  }

  /** Makes the process a node like any other. */
  end(): void {
    if (!this.isActive) return;
    this.isActive = false;
    this.stop();
    this.onEnd();
  }

  /** Stops counting, for a process that shuts down. */
  stop(): void {
    clearTimeout(this.timer);
  }

  /** The part of a lane that this process may claim from, if any. */
  narrow(filter: ClaimFilter | undefined): ClaimFilter | undefined {
    if (!this.isActive || filter === undefined) return filter;
    const staying = this.others.filter((node) => !node.isGuest && servesQueue(node, filter.queue));
    const recent = { ...filter, since: this.since };
    if (filter.holder) return { ...recent, notHeldBy: staying.map(({ id }) => id) };
    if (filter.jobs === undefined) return staying.length > 0 ? undefined : recent;
    const jobs = filter.jobs.filter((name) => !declarersOf(staying, name).some(isRunner));
    return jobs.length > 0 ? { ...recent, jobs } : undefined;
  }

  /** Whether it leaves a whole queue or job of a lane to other nodes. */
  leavesToOthers(filter: ClaimFilter): boolean {
    const narrowed = this.narrow(filter);
    return narrowed === undefined || narrowed.jobs?.length !== filter.jobs?.length;
  }
}
