import type { Runtime } from '../runtime/runtime.js';
import { deleteNode, readNodes, writeHeartbeat } from '../store/queries/nodes.js';
import type { Store } from '../store/store.js';
import { HealthyDuration } from '../support/healthy-duration.js';
import { Routine } from '../support/routine.js';
import type { Nodes } from '../task/edit/declaration.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { processZone } from '../time/zone.js';

type MembershipParts = Pick<
  Runtime,
  'settings' | 'store' | 'clock' | 'catalog' | 'guest' | 'reporter' | 'eventLoop'
>;

/** Keeps this node's row among the live nodes. The row says what the node can run, never what it holds. */
export class Membership {
  readonly heartbeat: Routine;
  /** How long ago the heartbeats last had an outage. */
  readonly healthy: HealthyDuration;
  private lifetimeMs = 0;
  /** When the node began to shut down, if it has, and ran tasks until then. */
  private leftAt?: number;
  private callsRunDue = false;
  private isLeaving = false;
  private isOutdated = true;
  /** When the last stored heartbeat was sent, on the wall clock, which also counts a suspend. */
  private sentAt = Infinity;

  constructor(private readonly parts: MembershipParts) {
    this.healthy = new HealthyDuration(parts.settings.lease, parts.eventLoop);
    this.heartbeat = new Routine(() => this.beat(), parts.reporter.unexpected);
  }

  /** Writes the first heartbeat, and further ones every `intervalMs`. */
  async join(intervalMs: number, lifetimeMs: number): Promise<void> {
    this.lifetimeMs = lifetimeMs;
    await this.heartbeat.run();
    this.heartbeat.start(intervalMs);
  }

  /** Records that the node has changed since its last heartbeat. */
  markOutdated(): void {
    this.isOutdated = true;
  }

  /** Makes sure that the other nodes see what this one declares. */
  async publish(): Promise<void> {
    await this.heartbeat.catchUp();
    if (this.isOutdated) await this.heartbeat.run();
  }

  /** This node as it is now. */
  own(): Omit<Nodes, 'others'> {
    return { self: this.describe(), leftAt: this.leftAt };
  }

  /** The other live nodes. After an outage, all have the time of a lease to show that they are alive. */
  async others(store: Store): Promise<ClusterNode[]> {
    const { live } = await readNodes(store, this.healthy.ms < this.parts.settings.lease);
    return live.filter(({ id }) => id !== this.parts.catalog.node);
  }

  /** Records that the node runs tasks when `runDue` is called, whatever its `runTasks`. */
  noteRunDue(): void {
    if (!this.callsRunDue) this.markOutdated();
    this.callsRunDue = true;
  }

  /** Tells the other nodes that this one takes no further task. */
  announceLeaving(): void {
    const { settings, guest, clock } = this.parts;
    if (settings.runTasks && !guest.isActive) this.leftAt = clock.latest();
    this.isLeaving = true;
    this.heartbeat.within(0);
  }

  /** Deletes the node's row, so that no other node has to wait for it to expire. */
  async leave(): Promise<void> {
    await this.heartbeat.stop();
    await deleteNode(this.parts.store, this.parts.catalog.node);
  }

  private describe(): ClusterNode {
    const { settings, catalog, guest, clock } = this.parts;
    const work = [{ name: '', policy: settings.defaults }, ...catalog.handlers.values()];
    const withPolicy = work.filter(({ policy }) => Object.keys(policy).length > 0);
    return {
      id: catalog.node,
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
      workPolicies: Object.fromEntries(withPolicy.map(({ name, policy }) => [name, policy])),
      limits: settings.limits,
    };
  }

  private async beat(): Promise<void> {
    const { seenAt: _, ...node } = this.describe();
    this.isOutdated = false;
    try {
      const sentAt = Date.now();
      await this.healthy.track(() => writeHeartbeat(this.parts.store, node, this.lifetimeMs));
      // While the node counted as dead, others may have removed it from the holders of its added jobs.
      if (Date.now() - this.sentAt >= this.lifetimeMs) this.parts.catalog.added.storeAgain();
      this.sentAt = sentAt;
    } catch (error) {
      // Without a prompt retry, one error would look like an outage until the next heartbeat.
      this.heartbeat.retry(this.parts.settings.lease / 10);
      this.isOutdated = true;
      throw error;
    }
  }
}
