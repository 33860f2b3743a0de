import { EventEmitter } from 'node:events';
import type { ClaimFilter } from '../store/store.js';
import { type ClusterNode, servesQueue } from '../task/nodes/cluster-node.js';
import { declarersOf, isRunner } from '../task/nodes/who-runs.js';

/** How long a process that does not listen on a port is taken to be a script, a command or a test. */
export const GUEST_MS = 10_000;

/**
 * A process that has just booted may exit at any moment, or be kept from exiting by a run that it
 * took. Until it shows that it stays, it is a guest: it claims nothing that another node can run,
 * and nothing that fell due before its boot. Emits `ended` when it becomes an ordinary node.
 */
export class Guest extends EventEmitter<{ ended: [] }> {
  /** The other live nodes, as the reconciler last read them. */
  others: readonly ClusterNode[] = [];
  private timer?: NodeJS.Timeout;

  constructor(
    public isActive: boolean,
    /** When the process booted, on the database's clock. */
    readonly since: number,
  ) {
    super();
  }

  /** Starts the guest's time, after the boot, as a slow boot must not use that time up. */
  start(): void {
    if (this.isActive) this.timer = setTimeout(() => this.end(), GUEST_MS).unref();
  }

  /** Makes the process an ordinary node. */
  end(): void {
    if (!this.isActive) return;
    this.isActive = false;
    this.stop();
    this.emit('ended');
  }

  /** Stops the timer, so that a process which shuts down stays a guest. */
  stop(): void {
    clearTimeout(this.timer);
  }

  /** The filter without the rows that a guest may not claim. Undefined if no rows are left. */
  narrow(filter: ClaimFilter | undefined): ClaimFilter | undefined {
    if (!this.isActive || filter === undefined) return filter;
    const staying = this.others.filter((node) => !node.isGuest && servesQueue(node, filter.queue));
    const recent = { ...filter, since: this.since };
    if (filter.holder) return { ...recent, notHeldBy: staying.map(({ id }) => id) };
    if (filter.jobs === undefined) return staying.length > 0 ? undefined : recent;
    const jobs = filter.jobs.filter((name) => !declarersOf(staying, name).some(isRunner));
    return jobs.length > 0 ? { ...recent, jobs } : undefined;
  }

  /** Whether the guest leaves a filter's whole queue, or one of its jobs, to other nodes. */
  leavesToOthers(filter: ClaimFilter | undefined): boolean {
    if (filter === undefined) return false;
    const narrowed = this.narrow(filter);
    return narrowed === undefined || narrowed.jobs?.length !== filter.jobs?.length;
  }
}
