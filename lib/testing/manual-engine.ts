import type { WaitOptions } from '../client/controls.js';
import type { Intervals } from '../cluster/cluster.js';
import { Engine } from '../engine.js';
import { ANY_TIME_AHEAD_MS } from '../store/queries/queues.js';
import { LOCK_PATIENCE_MS } from '../support/backoff.js';
import type { AwaitedRun } from '../task/control-views.js';
import { type ProgressInfo, progressInfoOf } from '../task/progress.js';
import type { RunInfo } from '../task/run-views.js';
import { savedValueOf } from '../task/run/checkpoints.js';
import { publicName } from '../task/task.js';
import type { ClaimTarget } from '../worker/claim-target.js';
import { type DueQueue, findDueQueues } from '../worker/due-queues.js';
import type { QueueState } from '../worker/queues.js';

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

  /** The earliest time at which a task falls due, its limit has room again, or a hold ends. */
  async nextDueAt(): Promise<number | null> {
    await this.cluster.catchUp();
    const times = (await this.findQueues()).map(({ queue, dueAt }) =>
      Math.max(dueAt, queue.notBefore),
    );
    const next = Math.min(...times, this.runtime.holds.nextEnd);
    return next === Infinity ? null : next;
  }

  /** Runs the task that is next, or the one of that name. False if it is not due, stays locked, or waits for a limit. */
  async runNext(name?: string): Promise<boolean> {
    const refused: QueueState[] = [];
    let target: ClaimTarget | undefined;
    const findTarget = async (): Promise<typeof target> =>
      (target = await this.findDue(name, refused));
    while (!(await this.runHere(findTarget, LOCK_PATIENCE_MS))) {
      // Only a claim finds out that a limit has no room, and another queue may have a task to run.
      if (name !== undefined || target?.queue.limit === undefined) return false;
      refused.push(target.queue);
    }
    this.lookAgainAtParked();
    return true;
  }

  /** Forgets what parked rows wait for. The app's code may have parked others since, in a transaction of its own. */
  lookAgainAtParked(): void {
    for (const queue of this.worker.queues.all) if (queue.keyed) queue.notBefore = 0;
  }

  /** Has `isLast` decide after each checkpoint whether its run stops there, as it would in a shutdown. */
  interruptIf(isLast: (name: string, checkpoint: unknown) => boolean): void {
    this.worker.afterCheckpoint = (claim) => {
      const { task, plan } = claim;
      if (isLast(publicName(task), savedValueOf(task, plan.run!))) claim.abortForShutdown();
    };
  }

  /** What a run that is just ending has last saved and reported. */
  leftBy({ name, fencingToken }: RunInfo): { checkpoint?: unknown; progress?: ProgressInfo } {
    const claim = this.worker.claims.find(
      ({ task }) => publicName(task) === name && task.fence === fencingToken,
    );
    if (!claim?.plan.run) return {};
    const checkpoint = savedValueOf(claim.task, claim.plan.run);
    return {
      ...(checkpoint !== undefined && { checkpoint }),
      ...(claim.progress && { progress: progressInfoOf(claim.progress.read()) }),
    };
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

  /** Among the queues that are due, the highest priority goes first, and then the earliest due time. */
  private async findDue(
    name?: string,
    refused: readonly QueueState[] = [],
  ): Promise<ClaimTarget | undefined> {
    const job = name === undefined ? undefined : this.worker.onDemand.targetOfJob(name);
    if (job) return job;
    const now = this.runtime.clock.latest();
    const [next] = (await this.findQueues(name))
      .filter(({ queue, dueAt }) => dueAt <= now && (name !== undefined || queue.notBefore <= now))
      .filter(({ queue }) => !refused.includes(queue))
      .sort((a, b) => a.queue.rank - b.queue.rank || a.dueAt - b.dueAt);
    if (next === undefined) return undefined;
    const { queue, filter } = next;
    return { queue, by: 'caller', filter: name === undefined ? undefined : () => filter };
  }

  private async findQueues(only?: string): Promise<DueQueue[]> {
    const { queues, claimer } = this.worker;
    const { due } = await findDueQueues(
      { ...this.runtime, queues },
      {
        filterOf(queue) {
          const filter = claimer.filterOf({ queue, by: 'caller' });
          return filter && { ...filter, only };
        },
        withinMs: ANY_TIME_AHEAD_MS,
      },
    );
    return due;
  }
}
