import type { EngineContext } from '../runtime/context.js';
import type { ClaimFilter } from '../store/store.js';
import type { Policy } from '../task/policy.js';
import { queueName } from '../task/task.js';
import type { Recoveries } from './recoveries.js';

/** A limit on the runs in progress on this node. */
export class Slots {
  /** Handlers that have not returned, and the room that a claim on its way has asked for. */
  running = 0;
  /** Claims that have not been settled. */
  held = 0;

  constructor(private readonly size: number) {}

  /** Whether a handler could start. Only a claim that was read back late has no room kept for it. */
  get hasRoom(): boolean {
    return this.running < this.size;
  }

  /** The next claim may overlap the last one's settle, but claims must not outrun settles. */
  get free(): number {
    return Math.max(0, Math.min(this.size - this.running, 2 * this.size - this.held));
  }
}

/** Rows that this node can run within one limit, and what it knows of them. */
export interface Source {
  readonly queue: string;
  readonly slots: Slots;
  /** Which rows; undefined while the node has no work for any. */
  readonly filter: () => ClaimFilter | undefined;
  readonly isTransactional: boolean;
  /** When a claim is next worth sending. */
  dueAt: number;
  /** Since when due rows have been waiting for slots. */
  behindSince: number;
}

/** Splits this node's work into sources, so that none has to wait behind another's backlog. */
export class Sources {
  readonly all: Source[] = [];
  private readonly byQueue = new Map<string, Source[]>();
  private readonly pools: Map<string | undefined, Slots>;
  private readonly declared = new Map<string | undefined, Source>();
  private turn = 0;

  constructor(
    private readonly context: EngineContext,
    private readonly recoveries: Recoveries,
  ) {
    const { settings, catalog, id } = context;
    this.pools = new Map(
      Object.entries(settings.pools).map(([pool, size]) => [pool, new Slots(size)]),
    );
    this.pools.set(undefined, new Slots(settings.concurrency));
    for (const [pool, slots] of this.pools) {
      const jobs = [...catalog.jobs.values()].filter((job) => job.policy.pool === pool);
      // A declared job has a limit only if it names a pool.
      const source = this.add(
        queueName('declared'),
        pool === undefined ? new Slots(Infinity) : slots,
        {},
        (queue) => {
          const names = jobs.filter((job) => job.isClaimable).map((job) => job.name);
          return names.length > 0 ? { queue, jobs: names } : undefined;
        },
      );
      this.declared.set(pool, source);
      this.addRunTime(queueName('function', pool), pool, settings.defaults, (queue) =>
        catalog.functions.isEmpty ? undefined : { queue, holder: id },
      );
      for (const { name, policy } of catalog.handlers.values()) {
        this.addRunTime(queueName('stored', pool, name), pool, policy, (queue) => ({ queue }));
      }
    }
  }

  /** The source of a declared job with this policy. */
  ofJob({ pool }: Policy): Source {
    return this.declared.get(pool) as Source;
  }

  /** How many rows a source could start now. */
  room({ slots, isTransactional }: Source): number {
    const { database, store } = this.context;
    const transactions = isTransactional ? database.transactions.turns.free : Infinity;
    return Math.min(slots.free, transactions, store.dialect.batchSize);
  }

  /** Takes note of a due time, and tells whether it is earlier than what was known. */
  expect(queue: string, dueAt: number): boolean {
    let isEarlier = false;
    for (const source of this.byQueue.get(queue) ?? []) {
      isEarlier ||= dueAt < source.dueAt;
      source.dueAt = Math.min(source.dueAt, dueAt);
    }
    return isEarlier;
  }

  /** What to claim from next: all declared jobs that are due, then one other source in its turn. */
  due(now: number): Source[] {
    const ready = this.all.filter((source) => {
      if (source.dueAt > now) return false;
      if (this.room(source) > 0) return true;
      source.behindSince = Math.min(source.behindSince, now);
      return false;
    });
    const others = ready.filter((source) => source.queue !== 'declared');
    const next = others.find((source) => this.all.indexOf(source) > this.turn) ?? others[0];
    if (next) this.turn = this.all.indexOf(next);
    return ready.filter((source) => source.queue === 'declared' || source === next);
  }

  /** When a source next needs looking at. One that is behind is looked at when a slot is freed. */
  nextDueAt(): number {
    const waiting = this.all.filter(
      (source) => source.behindSince === Infinity || this.room(source) > 0,
    );
    return Math.min(...waiting.map((source) => source.dueAt));
  }

  private addRunTime(
    queue: string,
    pool: string | undefined,
    policy: Policy,
    filter: (queue: string) => ClaimFilter | undefined,
  ): void {
    this.add(queue, this.pools.get(pool ?? policy.pool) as Slots, policy, filter);
  }

  private add(
    queue: string,
    slots: Slots,
    policy: Policy,
    filter: (queue: string) => ClaimFilter | undefined,
  ): Source {
    const source: Source = {
      queue,
      slots,
      filter: () => this.recoveries.narrow(filter(queue)),
      isTransactional: policy.transactional === true,
      dueAt: Infinity,
      behindSince: Infinity,
    };
    this.all.push(source);
    this.byQueue.set(queue, [...(this.byQueue.get(queue) ?? []), source]);
    return source;
  }
}
