import type { Completion } from '../runtime/publisher.js';
import type { Runtime } from '../runtime/runtime.js';
import { deleteRecord } from '../store/queries/claims.js';
import { readTasks, writeChanges } from '../store/queries/tasks.js';
import { readHistory } from '../store/reports/history.js';
import { inTransaction, type Store } from '../store/store.js';
import { retryWhileLocked } from '../support/backoff.js';
import { show } from '../support/show.js';
import { planLoss } from '../task/run/plan.js';
import { endsWithLossOf, undoLoss } from '../task/run/undo-loss.js';
import { publicName } from '../task/task.js';
import type { Claim } from './claim.js';

const LOSSES_READ = 100;

type PutBackParts = Pick<Runtime, 'settings' | 'store' | 'reporter' | 'publisher'>;

/**
 * Puts back a claim whose handler never started, after another node has recorded it as lost. The row
 * may be busy with a later tick by then, so this waits for it, for up to `overdueAfter`.
 */
export async function putBackLate(parts: PutBackParts, claim: Claim): Promise<void> {
  const { settings, store, reporter, publisher } = parts;
  const name = publicName(claim.task);
  await retryWhileLocked(settings.overdueAfter, async () => {
    if (claim.state === 'abandoned') return [];
    try {
      const undone = await inTransaction(store, (transaction) => undo(transaction, claim));
      if (typeof undone === 'string') return undone === 'busy' ? [name] : [];
      reporter.logger.log(`Task ${show(name)} was not lost after all: its run had never begun`);
      publisher.publish(undone);
      return [];
    } catch (error) {
      reporter.unexpected(error);
      return [name];
    }
  });
}

/** Takes the loss off the row and out of history. Returns `stands` if the loss is to stay. */
async function undo(
  store: Store,
  { task: claimed, policy }: Claim,
): Promise<Completion | 'busy' | 'stands'> {
  const name = publicName(claimed);
  const { tasks, now = 0 } = await readTasks(store, [name]);
  const before = tasks.get(name);
  const query = { name, status: 'lost', since: claimed.claimedAt } as const;
  const losses = await readHistory(store, query, LOSSES_READ);
  // All rows of one claim statement share a fencing token, so only the tick tells children apart.
  const tick = planLoss(claimed, policy).run?.scheduledAt;
  const record = losses.find(
    ({ fence, scheduledAt }) => fence === claimed.fence && scheduledAt === tick,
  );
  const rowShowsLoss = before && policy.overlap !== 'allow' && endsWithLossOf(before, claimed);
  // Without proof of the loss, it may have been this node's own write that released the row.
  if (!before || !(record || rowShowsLoss)) return 'stands';
  const undone = undoLoss(before, claimed, policy, now);
  if (typeof undone === 'string') return undone;

  const change = { before, ...undone };
  const [isApplied] = await writeChanges(store, [change]);
  if (!isApplied) return 'busy';
  if (record) await deleteRecord(store, record);
  return { writes: [change], previousFailures: undone.after.failures, misfired: true };
}
