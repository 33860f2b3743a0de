import type { Catalog } from '../runtime/catalog.js';
import type { Settings } from '../runtime/settings.js';
import type { ClaimCursor, ClaimFilter } from '../store/store.js';
import { RetryTimer } from '../support/retry-timer.js';
import type { Policy } from '../task/policy.js';
import { parseQueue, queueName, queueOf, queuesOfHandler } from '../task/queue.js';
import type { Task } from '../task/task.js';
import { Slots } from './slots.js';

// A poll asks about this many queues in about the time that a second statement would take.
const FEW_QUEUES = 50;

/** The rows of one queue that this node runs under one limit, and what the node knows about them. */
export interface QueueState {
  readonly name: string;
  /** Its place in `Queues.all`. */
  readonly index: number;
  readonly slots: Slots;
  /** Selects the rows. Returns undefined while the node has no code for any of them. */
  readonly filter: () => ClaimFilter | undefined;
  readonly isTransactional: boolean;
  /** When a claim is next worth sending. */
  dueAt: number;
  /** Where the poller's next claim starts. See `cursor.ts`. */
  cursor?: ClaimCursor;
  /** Since when due rows have been waiting for a slot. That wait is no misfire. */
  behindSince: number;
  /** When the poller may try again after a claim that failed. */
  readonly retry: RetryTimer;
}

/** This node's work, split into queues so that none has to wait behind another's backlog. */
export class Queues {
  /** There are two for each handler in each pool, so recurring work goes through these only if they `areFew`. */
  readonly all: QueueState[] = [];
  /** The queues of jobs, and of tasks that name no pool. A node that serves any queue serves one of these. */
  readonly basic: QueueState[] = [];
  private readonly byName = new Map<string, QueueState[]>();
  private readonly ofJobsByPool = new Map<string | undefined, QueueState>();

  constructor(
    private readonly catalog: Catalog,
    private readonly settings: Pick<Settings, 'pools' | 'concurrency' | 'defaults'>,
  ) {}

  /** Whether a statement may name every queue, or every handler. */
  get areFew(): boolean {
    return this.all.length <= FEW_QUEUES;
  }

  /** Creates the queues, once the node knows all its jobs and handlers. */
  open(): void {
    const { catalog, settings } = this;
    const pools = new Map<string | undefined, Slots>(
      Object.entries(settings.pools).map(([pool, size]) => [pool, new Slots(size)]),
    ).set(undefined, new Slots(settings.concurrency));

    for (const [pool, slots] of pools) {
      const jobs = [...catalog.jobs.values()].filter((job) => job.policy.pool === pool);
      // A declared job has a limit only if it names a pool.
      const jobSlots = pool === undefined ? new Slots(Infinity) : slots;
      const ofJobs = this.add(queueName('declared'), jobSlots, {}, (queue) => {
        const names = jobs.filter((job) => job.isClaimable).map((job) => job.name);
        return names.length > 0 ? { queue, jobs: names } : undefined;
      });
      this.ofJobsByPool.set(pool, ofJobs);

      // A pool that the task names goes before the pool of its handler or of the defaults.
      const slotsOf = (policy: Policy): Slots => pools.get(pool ?? policy.pool) as Slots;
      const { defaults } = settings;
      this.add(queueName('function', pool), slotsOf(defaults), defaults, (queue) =>
        catalog.functions.isEmpty ? undefined : { queue, holder: catalog.node },
      );
      for (const { name, policy } of catalog.handlers.values()) {
        for (const queue of queuesOfHandler(name, pool)) {
          this.add(queue, slotsOf(policy), policy, () => ({ queue }));
        }
      }
    }
  }

  /** The queue of a declared job with this policy. */
  ofJob({ pool }: Policy): QueueState {
    return this.ofJobsByPool.get(pool) as QueueState;
  }

  /** The state through which this node would claim a row, if it has one. */
  ofTask(task: Task): readonly QueueState[] {
    if (task.kind !== 'declared') return this.named(queueOf(task));
    const job = this.catalog.jobOf(task);
    const queue = job && this.ofJobsByPool.get(job.policy.pool);
    return queue ? [queue] : [];
  }

  /** The states of a queue. Declared jobs share one queue, which has a state for each pool. */
  named(name: string): readonly QueueState[] {
    return this.byName.get(name) ?? [];
  }

  private add(
    name: string,
    slots: Slots,
    { transactional }: Policy,
    filter: (queue: string) => ClaimFilter | undefined,
  ): QueueState {
    const queue: QueueState = {
      name,
      index: this.all.length,
      slots,
      filter: () => filter(name),
      isTransactional: transactional === true,
      dueAt: Infinity,
      cursor: undefined,
      behindSince: Infinity,
      retry: new RetryTimer(),
    };
    this.all.push(queue);
    if (parseQueue(name).pool === '') this.basic.push(queue);
    this.byName.set(name, [...this.named(name), queue]);
    return queue;
  }
}
