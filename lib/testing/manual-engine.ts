import type { WaitOptions } from '../client/controls.js';
import type { Intervals } from '../cluster/cluster.js';
import { Engine } from '../engine.js';
import { ANY_TIME_AHEAD_MS } from '../store/queries/queues.js';
import { LOCK_PATIENCE_MS } from '../support/backoff.js';
import type { AwaitedRun } from '../task/views.js';
import type { ClaimTarget } from '../worker/claimer.js';
import { findDueQueues } from '../worker/due-queues.js';

// Under the manual clock, a year may pass between two heartbeats.
const FOR_EVER_MS = 1e14;

/** The test kit's engine. It has no poller and no intervals, so nothing happens until it is asked for. */
export class ManualEngine extends Engine {
  /** Reads the triggers and the schedule table, and brings the tasks in line. */
  reconcile(): Promise<void> {
    return this.cluster.reconcileNow();
  }

  /** Does one round of all that a node does in the background, apart from running tasks. */
  async refresh(): Promise<void> {
    await this.cluster.reconcileNow();
    await this.cluster.maintenance.routine.run();
  }

  /** The earliest due time among all that this node can run. */
  async nextDueAt(): Promise<number | null> {
    await this.cluster.catchUp();
    return (await this.findEarliest())?.dueAt ?? null;
  }

  /** Runs the task that has been due longest, or the one of that name. False if it is not due, or stays locked. */
  runNext(name?: string): Promise<boolean> {
    return this.runHere(() => this.findDue(name), LOCK_PATIENCE_MS);
  }

  /** No poller would start the requested run, so this engine runs it itself. */
  override runAndWait(name: string, options?: WaitOptions): Promise<AwaitedRun> {
    return this.controls.runAndWait(name, options, () => this.runNext(name));
  }

  protected override intervals(): Intervals {
    const never = { heartbeatMs: Infinity, reconcileMs: Infinity, maintenanceMs: Infinity };
    return { ...never, nodeLifetimeMs: FOR_EVER_MS };
  }

  protected override startWorker(): void {}

  private async findDue(name?: string): Promise<ClaimTarget | undefined> {
    const job = name === undefined ? undefined : this.worker.onDemand.targetOfJob(name);
    if (job) return job;
    const next = await this.findEarliest(name);
    return next && next.dueAt <= this.runtime.clock.latest() ? next.target : undefined;
  }

  private async findEarliest(
    only?: string,
  ): Promise<{ target: ClaimTarget; dueAt: number } | undefined> {
    const { queues, claimer } = this.worker;
    const { due } = await findDueQueues(this.runtime.store, queues, {
      filterOf(queue) {
        const filter = claimer.filterOf({ queue, by: 'caller' });
        return filter && { ...filter, only };
      },
      withinMs: ANY_TIME_AHEAD_MS,
    });
    if (due.length === 0) return undefined;
    const { queue, filter, dueAt } = due.reduce((a, b) => (b.dueAt < a.dueAt ? b : a));
    return { target: { queue, by: 'caller', filter: () => filter }, dueAt };
  }
}
