import { readNow } from '../store/queries/tasks.js';
import { type HistoryQuery, readHistory, type StoredRecord } from '../store/reports/history.js';
import { readChecksums } from '../store/reports/history-groups.js';
import type { Store } from '../store/store.js';
import { runInfoOf } from '../task/run/run-info.js';
import type { RunInfo } from '../task/run-views.js';
import { HistoryCache } from './history-cache.js';

/** How many failures are listed. */
export const LATEST_FAILURES = 5;

const FAILURES = ['failed', 'lost'] as const;
const RECENT_MS = 10 * 60_000;
const DAY_MS = 24 * 3_600_000;
const DAYS = 7;

/**
 * Finds the latest failed run and the latest lost run of each job or handler. That means reading past
 * all other failures of one that fails constantly, so the result for each earlier day is cached.
 */
export class FailureReader {
  private readonly cache = new HistoryCache<StoredRecord[]>();

  constructor(private readonly store: Store) {}

  /** Returns the newest of them. Aborted runs are no failures. */
  async read(): Promise<RunInfo[]> {
    const now = await readNow(this.store);
    const since = now - (now % RECENT_MS);
    let found = await this.readDistinct({ status: FAILURES, since });
    if (found.length < LATEST_FAILURES) {
      const parts = daysBefore(since).map((day) => ({ ...day, status: FAILURES }));
      for (const [index, checksum] of (await readChecksums(this.store, parts)).entries()) {
        if (checksum.count === 0 || found.length >= LATEST_FAILURES) continue;
        const part = parts[index]!;
        const older = await this.cache.get(part, checksum, () => this.readDistinct(part));
        found = [...found, ...older.filter((record) => !found.some((it) => isAlike(it, record)))];
      }
    }
    return found.slice(0, LATEST_FAILURES).map(runInfoOf);
  }

  /** Each statement goes on where the last one stopped, so together they read the part once. */
  private async readDistinct(part: HistoryQuery): Promise<StoredRecord[]> {
    const found: StoredRecord[] = [];
    while (found.length < LATEST_FAILURES) {
      const query = { ...part, aborted: false, unlike: found, after: found.at(-1) };
      const [next] = await readHistory(this.store, query, 1);
      if (next === undefined) break;
      found.push(next);
    }
    return found;
  }
}

/** Cuts the time before `end` into days, the newest first. The last part has all that is older. */
function daysBefore(end: number): { since?: number; until: number }[] {
  const midnight = end - (end % DAY_MS);
  return Array.from({ length: DAYS + 1 }, (_, index) => ({
    since: index < DAYS ? midnight - index * DAY_MS : undefined,
    until: Math.min(end, midnight - (index - 1) * DAY_MS),
  }));
}

function isAlike(a: StoredRecord, b: StoredRecord): boolean {
  const isSameWork = a.handler === b.handler && (a.handler !== null || a.name === b.name);
  return isSameWork && a.status === b.status;
}
