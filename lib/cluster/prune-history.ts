import type { Settings } from '../runtime/settings.js';
import {
  type HistoryCursors,
  readHistoryCursors,
  writeHistoryCursors,
} from '../store/queries/history-cursors.js';
import { pruneBatch } from '../store/queries/history-pruning.js';
import { pruneRuns } from '../store/queries/maintenance.js';
import type { Store } from '../store/store.js';

/** The sweep passes at least this many records for each newly kept one, so its lap ends however rare the rounds are. */
const SWEPT_PER_KEPT = 2;

/** Calls `batch` again and again, until it returns false or the node stops. */
type Repeat = (batch: () => Promise<boolean>) => Promise<void>;

/**
 * Deletes the records that are past the retention, apart from each recurring task's last `keepLast`.
 *
 * Millions of records may be kept that way, so a round does not read them all. It judges each record
 * once, when it passes the retention. A _sweep_ then laps the kept records, usually one batch a round,
 * for those whose task has newer ones by now or has gone. Both positions are stored, so that a new
 * process goes on where the last one stopped.
 */
export async function pruneHistory(
  store: Store,
  { retention, keepLast }: Settings['history'],
  now: number,
  repeat: Repeat,
): Promise<void> {
  const before = now - retention;
  if (keepLast === 0) return repeat(() => pruneRuns(store, before));

  let stored = await readHistoryCursors(store, before);
  if (stored === null) return;
  let { lastKept, sweep } = stored;
  const save = async (): Promise<void> => {
    const cursors: HistoryCursors = { lastKept, sweep };
    if (JSON.stringify(cursors) === JSON.stringify(stored)) return;
    await writeHistoryCursors(store, cursors);
    stored = cursors;
  };
  // If the clock was set back, records would pass the retention behind the cursor.
  if (lastKept && lastKept.finishedAt >= before) lastKept = { finishedAt: before, id: 0 };
  const keptEarlier = lastKept;

  let after = lastKept;
  let toSweep = 0;
  await repeat(async () => {
    const { kept, next } = await pruneBatch(store, { before, after }, keepLast);
    after = next;
    toSweep += SWEPT_PER_KEPT * kept.length;
    lastKept = kept.at(-1) ?? lastKept;
    await save();
    return next !== undefined;
  });
  if (keptEarlier === undefined) return;

  await repeat(async () => {
    const range = { before, after: sweep, through: keptEarlier };
    const { deleted, kept, next } = await pruneBatch(store, range, keepLast);
    sweep = next;
    toSweep -= kept.length;
    return next !== undefined && (deleted > kept.length || toSweep > 0);
  });
  await save();
}
