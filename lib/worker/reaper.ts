import type { EngineContext } from '../runtime/context.js';
import { readExpired } from '../store/queries/claims.js';
import { inTransaction } from '../store/store.js';
import { show } from '../support/show.js';
import { planLoss } from '../task/run/plan.js';
import { resultOfShutdown, type RunResult } from '../task/run/retry.js';
import type { ClaimedTask, Task } from '../task/task.js';
import { concludeLocked, type Outcome, publish } from './conclusion.js';
import type { Leases } from './leases.js';

/**
 * Records as lost the runs whose lease ended after `after` and by `now`, and so frees their rows. Where it found
 * some of them locked, it gives the latest end of a lease among those.
 */
export async function reapExpired(
  context: EngineContext,
  leases: Leases,
  now: number,
  after = -1,
): Promise<number | undefined> {
  const { store, catalog } = context;
  const { batchSize } = store.dialect;
  let lockedSince: number | undefined;
  const leave = ({ leaseUntil }: Task): void => {
    lockedSince = Math.max(lockedSince ?? 0, leaseUntil ?? 0);
  };
  for (let more = true; more;) {
    const expired = await readExpired(store, [...catalog.handlers.keys()], now, batchSize, after);
    // This node's own may yet be renewed or settled.
    const outcomes = expired
      .filter((task) => !leases.find(task))
      .flatMap((task) => lossOf(context, task, now));
    for (const outcome of outcomes) {
      const result = await inTransaction(store, (locked) =>
        concludeLocked(context, locked, outcome, 'expired'),
      );
      if (typeof result === 'object') publish(context, result);
      if (result === 'locked') leave(outcome.claimed);
    }
    more = expired.length === batchSize && lockedSince === undefined && outcomes.length > 0;
  }
  return lockedSince;
}

function lossOf(
  { catalog, reporter }: EngineContext,
  claimed: ClaimedTask,
  now: number,
): Outcome[] {
  try {
    const policy = catalog.policyOf(claimed);
    const plan = planLoss(claimed, policy);
    if (plan.run === null) return [{ claimed, plan, policy }];
    const message = `the node ${show(claimed.claimedBy)} stopped renewing its lease`;
    const ending: RunResult =
      claimed.notes?.shuttingDown === claimed.fence
        ? resultOfShutdown(claimed, policy, now)
        : { status: 'lost', at: now, error: { name: 'Lost', message } };
    return [{ claimed, plan, policy, ending }];
  } catch (error) {
    // A row that this node cannot read, such as for a zone that it lacks, must not hide the others.
    reporter.unexpected(error);
    return [];
  }
}
