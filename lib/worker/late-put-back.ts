import type { EngineContext } from '../runtime/context.js';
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
import { type Conclusion, keptOf, publish } from './conclusion.js';

const LOSSES_READ = 100;

/**
 * Puts back a claim whose handler never started, after another node has recorded it as lost. The row
 * may be busy with a later tick by then, so this waits for it, for up to `overdueAfter`.
 */
export async function putBackLate(context: EngineContext, claim: Claim): Promise<void> {
  const { reporter, settings } = context;
  const name = publicName(claim.task);
  await retryWhileLocked(settings.overdueAfter, async () => {
    if (claim.isAbandoned) return [];
    try {
      const result = await inTransaction(context.store, (store) => undo(context, store, claim));
      if (typeof result === 'string') return result === 'busy' ? [name] : [];
      reporter.logger.log(`Task ${show(name)} was not lost after all: its run had never begun`);
      publish(context, result);
      return [];
    } catch (error) {
      reporter.unexpected(error);
      return [name];
    }
  });
}

async function undo(
  context: EngineContext,
  store: Store,
  { task: claimed, policy }: Claim,
): Promise<Conclusion | 'busy' | 'stands'> {
  const name = publicName(claimed);
  const { tasks, now = 0 } = await readTasks(store, [name]);
  const before = tasks.get(name);
  const query = { name, status: 'lost', since: claimed.claimedAt } as const;
  const losses = await readHistory(store, query, LOSSES_READ);
  // All rows of one claim have the same fence, so it does not tell a task's children apart.
  const tick = planLoss(claimed, policy).run?.scheduledAt;
  const record = losses.find(
    ({ fence, scheduledAt }) => fence === claimed.fence && scheduledAt === tick,
  );
  const rowShowsLoss = before && policy.overlap !== 'allow' && endsWithLossOf(before, claimed);
  // Without proof of the loss, it may have been this node's own write that released the row.
  if (!before || !(record || rowShowsLoss)) return 'stands';
  const undone = undoLoss(before, claimed, policy, now);
  if (typeof undone === 'string') return undone;

  const conclusion: Conclusion = {
    before,
    after: undone.after,
    records: keptOf(context, undone.records),
    allRecords: undone.records,
    previousFailures: undone.after.failures,
    misfired: true,
  };
  const [isMade] = await writeChanges(store, [conclusion]);
  if (isMade && record) await deleteRecord(store, record.id);
  return isMade ? conclusion : 'busy';
}
