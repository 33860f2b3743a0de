import type { EngineContext } from '../runtime/context.js';
import { deleteNode, readNodes, writeHeartbeat } from '../store/queries/nodes.js';
import type { Store } from '../store/store.js';
import { HealthyDuration } from '../support/healthy-duration.js';
import { Routine } from '../support/routine.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { processZone } from '../time/zone.js';

/** This node's row among the live nodes. It says what the node can run, never what it holds. */
export class Membership {
  readonly heartbeat: Routine;
  readonly streak = new HealthyDuration();
  /** When it began to shut down, if it has, and was a worker until then. */
  leftAt?: number;
  private callsRunDue = false;
  private isLeaving = false;
  private isOutdated = true;
  /** When the last heartbeat that arrived was sent, on the wall clock, which also counts a suspend. */
  private sentAt = Infinity;

  constructor(
    private readonly context: EngineContext,
    private readonly lifetimeMs: number,
  ) {
    this.heartbeat = new Routine(() => this.beat(), context.reporter.unexpected);
  }

  /** Takes note that the node's row no longer tells the truth. */
  outdate(): void {
    this.isOutdated = true;
  }

  /** Makes sure that other nodes see what this one declares. */
  async publish(): Promise<void> {
    await this.heartbeat.catchUp();
    if (this.isOutdated) await this.heartbeat.run();
  }

  /** The other live nodes. After an outage, they have a lease's time to show that they are alive. */
  async others(store: Store): Promise<ClusterNode[]> {
    const { live } = await readNodes(store, this.streak.ms < this.context.settings.lease);
    return live.filter(({ id }) => id !== this.context.id);
  }

  /** Takes note that the node runs tasks when it is asked to, whatever its `runTasks`. */
  noteRunDue(): void {
    if (this.callsRunDue) return;
    this.callsRunDue = true;
    this.outdate();
  }

  /** Says that the node takes no further task. */
  announceLeaving(): void {
    const { settings, guest, clock } = this.context;
    if (settings.runTasks && !guest.isActive) this.leftAt = clock.latest();
    this.isLeaving = true;
    this.heartbeat.within(0);
  }

  /** Removes the node's row, so that no one has to wait for it to expire. */
  async leave(): Promise<void> {
    await this.heartbeat.stop();
    await deleteNode(this.context.store, this.context.id);
  }

  /** This node as it is now. */
  describe(): ClusterNode {
    const { id, settings, catalog, guest, clock } = this.context;
    return {
      id,
      label: settings.nodeId,
      startedAt: guest.since,
      seenAt: clock.latest(),
      runsTasks: settings.runTasks && !this.isLeaving,
      isGuest: guest.isActive,
      callsRunDue: this.callsRunDue && !this.isLeaving,
      zone: processZone(),
      concurrency: settings.concurrency,
      pools: settings.pools,
      jobs: [...catalog.jobs.values()].map((job) => job.describe()),
      handlers: [...catalog.handlers.keys()],
      workPools: Object.fromEntries(
        [{ name: '', policy: settings.defaults }, ...catalog.handlers.values()].flatMap(
          ({ name, policy }) => (policy.pool === undefined ? [] : [[name, policy.pool]]),
        ),
      ),
    };
  }

  private async beat(): Promise<void> {
    const { seenAt: _, ...node } = this.describe();
    this.isOutdated = false;
    try {
      const sentAt = Date.now();
      await writeHeartbeat(this.context.store, node, this.lifetimeMs);
      if (Date.now() - this.sentAt >= this.lifetimeMs) this.context.catalog.added.storeAgain();
      this.sentAt = sentAt;
      this.streak.succeeded();
    } catch (error) {
      this.streak.failed();
      this.isOutdated = true;
      throw error;
    }
  }
}
