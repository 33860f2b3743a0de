import type { EngineContext } from '../runtime/context.js';
import { readDueNames } from '../store/queries/claims.js';
import type { ClaimFilter } from '../store/store.js';
import { retryWhileLocked } from '../support/backoff.js';
import { showSome } from '../support/errors.js';
import { Sleeper } from '../support/sleeper.js';
import type { Policy } from '../task/policy.js';
import type { RunDueResult } from '../task/views.js';
import { formatDuration } from '../time/duration.js';
import type { Claimer } from './claimer.js';
import type { Source, Sources } from './queues.js';
import type { ClaimResult } from './runner.js';

// The loop may free a slot too, and tells nobody.
const RECHECK_MS = 100;
const NAMES_READ = 10;

/** Makes the dependants of finished runs due, and gives the names of the rows that it found locked. */
export type HandOver = () => Promise<readonly string[]>;

/** Rows of one source that are to be run. */
interface Want {
  readonly source: Source;
  readonly filter: () => ClaimFilter | undefined;
  readonly until?: number;
  /** How many more may be claimed. */
  left: number;
}

/** One call of `runDue`. */
export class DuePass {
  private readonly result = { succeeded: 0, failed: 0 };

  constructor(
    private readonly context: EngineContext,
    private readonly sources: Sources,
    private readonly claimer: Claimer,
    private readonly isStopped: () => boolean,
  ) {}

  /** Runs what is due at `until`, and then each job that this makes due, once. */
  async perform(until: number, handOver: HandOver): Promise<RunDueResult> {
    const { settings, reporter } = this.context;
    const due = this.sources.all.map((source): Want => {
      return { source, filter: source.filter, until, left: Infinity };
    });
    const dependants = this.dependants();
    const locked = await retryWhileLocked(settings.lease, async () => {
      await this.runAll(due);
      const heldBack = await this.runChains(dependants, handOver);
      return this.isStopped() ? [] : [...heldBack, ...(await this.left([...due, ...dependants]))];
    });
    if (locked.length > 0) {
      reporter.logger.warn(
        `runDue left out ${showSome([...new Set(locked)])}: ` +
          `another transaction kept the row locked for ${formatDuration(settings.lease)}`,
      );
    }
    return this.result;
  }

  private dependants(): Want[] {
    return [...this.context.catalog.jobs.values()]
      .filter((job) => job.isClaimable && job.declaration.schedule?.type === 'dependsOn')
      .map(({ name, policy }) => {
        const source = this.sources.ofJob(policy);
        return { source, filter: () => ({ queue: source.queue, jobs: [name] }), left: 1 };
      });
  }

  /** Each round goes one step further down the chains. Gives the rows that a lock kept from falling due. */
  private async runChains(
    dependants: readonly Want[],
    handOver: HandOver,
  ): Promise<readonly string[]> {
    while (dependants.some((want) => this.laneOf(want))) {
      const locked = await handOver();
      await this.context.clock.catchUp();
      if ((await this.runAll(dependants)) > 0) continue;
      return locked.filter((name) =>
        dependants.some((want) => this.laneOf(want)?.jobs?.includes(name)),
      );
    }
    return [];
  }

  /** Claims until it gets nothing more, waits for the runs, and gives their number. */
  private async runAll(wants: readonly Want[]): Promise<number> {
    const alarm = new Sleeper();
    let [claimed, open, ended] = [0, 0, 0];
    const count = (status: ClaimResult): void => {
      if (status === 'succeeded') this.result.succeeded++;
      if (status === 'failed' || status === 'lost') this.result.failed++;
      open--;
      ended++;
      alarm.wake();
    };
    try {
      // A run that ends may leave more that is due: a child, or the next tick under `fire-all`.
      for (let isDone = false; !isDone;) {
        const before = { claimed, ended };
        let isWaitingForRoom = false;
        for (const want of wants) {
          const { source, until } = want;
          const filter = this.laneOf(want);
          const limit = Math.min(this.sources.room(source), want.left);
          isWaitingForRoom ||= filter !== undefined && limit === 0;
          if (filter === undefined || limit === 0) continue;
          const terms = { slots: source.slots, behindSince: Infinity, adapt: withoutDropsOrDelays };
          const runs = await this.claimer.claim({ filter, limit, until }, terms);
          want.left -= runs.length;
          claimed += runs.length;
          open += runs.length;
          for (const run of runs) void run.then(count);
        }
        if (claimed > before.claimed || ended > before.ended) continue;
        isDone = open === 0 && !isWaitingForRoom;
        if (!isDone) await alarm.sleep(open > 0 ? Infinity : RECHECK_MS, true);
      }
    } finally {
      while (open > 0) await alarm.sleep(Infinity);
    }
    return claimed;
  }

  /** The names of rows that are wanted, and still due. */
  private async left(wants: readonly Want[]): Promise<string[]> {
    const names: string[] = [];
    for (const want of wants) {
      const filter = this.laneOf(want);
      if (filter === undefined) continue;
      const pick = { filter, until: want.until, limit: NAMES_READ };
      names.push(...(await readDueNames(this.context.store, pick)));
    }
    return names;
  }

  private laneOf(want: Want): ClaimFilter | undefined {
    return this.isStopped() || want.left === 0 ? undefined : want.filter();
  }
}

/** The outside scheduler decides when this process runs, so nothing is too late or too early for it. */
function withoutDropsOrDelays(policy: Policy): Policy {
  return {
    ...policy,
    jitter: 0,
    misfire: policy.misfire === 'skip' ? 'fire-once' : policy.misfire,
  };
}
