import type { EngineContext } from '../runtime/context.js';
import { isRefusal } from '../store/connection.js';
import { readTasks, writeChanges } from '../store/queries/tasks.js';
import { inTransaction } from '../store/store.js';
import { SchedulerDatabaseError } from '../support/errors.js';
import { show } from '../support/show.js';
import { type ClaimedTask, isClaimed, publicName, type Task } from '../task/task.js';
import type { Claim } from './claim.js';
import {
  conclude,
  concludeLocked,
  type Conclusion,
  involvesFamily,
  type Outcome,
} from './conclusion.js';

/** An outcome that a transaction tried to commit, with no word on whether it did. */
export interface Attempted {
  readonly outcome: Outcome;
  readonly conclusion: Conclusion;
}

interface Entry {
  readonly claim: Claim;
  readonly outcome: Outcome;
  readonly done: (stored: Conclusion | undefined) => void;
  /** The row as last read; undefined when it must be read again. */
  row: ClaimedTask | undefined;
  tries: number;
  /** Writes that may have been committed although they failed. */
  readonly doubtful: Attempted[];
}

const FIRST_RETRY_MS = 10;

/** Stores the outcomes of this node's claims, in batches, and keeps trying until each is stored or stale. */
export class Settler {
  private queue: Entry[] = [];
  private delayed: Entry[] = [];
  private isFlushing = false;
  private timer?: NodeJS.Timeout;
  private retryAt = Infinity;

  constructor(private readonly context: EngineContext) {}

  /** Resolves with what was stored, or with nothing if the claim had ceased to hold the row. */
  settle(claim: Claim, outcome: Outcome, doubtful?: Attempted): Promise<Conclusion | undefined> {
    return new Promise((done) => {
      const row = doubtful ? undefined : claim.task;
      this.enqueue([{ claim, outcome, done, row, tries: 0, doubtful: doubtful ? [doubtful] : [] }]);
    });
  }

  /** Stops trying. */
  stop(): void {
    clearTimeout(this.timer);
    for (const entry of [...this.queue.splice(0), ...this.delayed.splice(0)]) entry.done(undefined);
  }

  private enqueue(entries: readonly Entry[]): void {
    for (const entry of entries) this.queue.push(entry);
    if (this.isFlushing) return;
    this.isFlushing = true;
    // Runs that end in the same turn of the event loop share a statement.
    setImmediate(() => void this.flush());
  }

  private async flush(): Promise<void> {
    while (this.queue.length > 0) await this.attempt(this.queue.splice(0));
    this.isFlushing = false;
  }

  private async attempt(batch: readonly Entry[]): Promise<void> {
    const open = new Set(batch);
    const finish = (entry: Entry, stored?: Conclusion): void => {
      open.delete(entry);
      entry.done(stored);
    };
    try {
      await this.store(batch, finish);
    } catch (error) {
      if (isRefusal(error) || !(error instanceof SchedulerDatabaseError)) {
        return this.isolate([...open], error);
      }
    }
    for (const entry of open) this.retry(entry);
  }

  private async store(
    batch: readonly Entry[],
    finish: (entry: Entry, stored?: Conclusion) => void,
  ): Promise<void> {
    const { context } = this;
    const unread = batch.filter(({ row }) => row === undefined);
    const { tasks } = await readTasks(
      context.store,
      unread.map(({ claim }) => claim.task.name),
    );
    for (const entry of unread) {
      const task = tasks.get(entry.claim.task.name);
      if (task && isClaimed(task) && task.claim === entry.claim.task.claim) entry.row = task;
      else finish(entry, committedAfterAll(entry, task));
    }

    const held = batch.filter(({ row }) => row !== undefined);
    const single = held.filter(({ outcome }) => !involvesFamily(outcome));
    const conclusions = single.map(({ row, outcome }) =>
      conclude(context, row as ClaimedTask, outcome),
    );
    const made = await doubting(single, conclusions, writeChanges(context.store, conclusions));
    single.forEach((entry, index) => made[index] && finish(entry, conclusions[index]));

    for (const entry of held.filter(({ outcome }) => involvesFamily(outcome))) {
      const results: Conclusion[] = [];
      const written = inTransaction(context.store, async (store) => {
        const result = await concludeLocked(context, store, entry.outcome, 'skip');
        if (typeof result === 'object') results[0] = result;
        return result;
      });
      const result = await doubting([entry], results, written);
      if (typeof result === 'object') finish(entry, result);
    }
  }

  /** One outcome that cannot be stored must not hold up the others. Its lease then expires. */
  private async isolate(entries: readonly Entry[], error: unknown): Promise<void> {
    const [only] = entries;
    if (entries.length === 1 && only) {
      const name = publicName(only.claim.task);
      const subject = `Task ${show(name)}: the end of its run cannot be stored`;
      this.context.reporter.error(subject, { source: 'database', name, error });
      return only.done(undefined);
    }
    for (const entry of entries) await this.attempt([{ ...entry, row: undefined }]);
  }

  private retry(entry: Entry): void {
    entry.row = undefined;
    if (entry.claim.isAbandoned) return entry.done(undefined);
    // The first miss is usually a change made during the run; later ones a lock, or an outage.
    if (entry.tries++ === 0) return this.enqueue([entry]);
    this.delayed.push(entry);
    const { lease, pollInterval } = this.context.settings;
    const wait = Math.min(FIRST_RETRY_MS * 2 ** (entry.tries - 2), lease / 10, pollInterval);
    if (performance.now() + wait >= this.retryAt) return;
    this.retryAt = performance.now() + wait;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.retryAt = Infinity;
      this.enqueue(this.delayed.splice(0));
    }, wait);
  }
}

async function doubting<T>(
  entries: readonly Entry[],
  conclusions: readonly Conclusion[],
  written: Promise<T>,
): Promise<T> {
  try {
    return await written;
  } catch (error) {
    entries.forEach(({ doubtful, outcome }, index) => {
      const conclusion = conclusions[index];
      if (conclusion && !doubtful.some((tried) => tried.outcome === outcome)) {
        doubtful.push({ outcome, conclusion });
      }
    });
    throw error;
  }
}

/** Whether it was one of our own writes, whose reply was lost, that released the row. */
function committedAfterAll(
  { claim, doubtful }: Entry,
  row: Task | undefined,
): Conclusion | undefined {
  const byRow = row?.lastFence === claim.task.fence;
  const isOurs = ({ outcome }: Attempted): boolean =>
    byRow && outcome.ending?.status !== 'skipped'
      ? row.lastOutcome === outcome.ending?.status && row.lastFinishedAt === outcome.ending.at
      : performance.now() < claim.safeUntil;
  return doubtful.findLast(isOurs)?.conclusion;
}
