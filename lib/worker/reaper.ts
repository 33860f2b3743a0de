import type { Runtime } from '../runtime/runtime.js';
import { readExpired } from '../store/queries/claims.js';
import { writeChanges } from '../store/queries/tasks.js';
import { inTransaction } from '../store/store.js';
import { show } from '../support/show.js';
import { planLoss } from '../task/run/plan.js';
import { resultOfShutdown, type RunResult } from '../task/run/retry.js';
import type { ClaimedTask } from '../task/task.js';
import { completeLocked, type EndedClaim, singleWrites } from './completer.js';
import type { Leases } from './leases.js';

/** What the reaper needs from its node. */
export interface ReaperParts extends Pick<Runtime, 'store' | 'catalog' | 'publisher' | 'reporter'> {
  readonly leases: Leases;
}

/**
 * Frees the rows whose lease ended after `after` and by `now`, and records their runs as lost. If it
 * finds some of those rows locked, it returns the latest end of a lease among them.
 */
export async function reapExpired(
  parts: ReaperParts,
  now: number,
  after = -1,
): Promise<number | undefined> {
  const { store, catalog, leases } = parts;
  const { batchSize } = store.dialect;
  let lockedSince: number | undefined;
  for (;;) {
    const expired = await readExpired(store, [...catalog.handlers.keys()], now, batchSize, after);
    // This node may still renew or complete its own claims.
    const losses = expired
      .filter((task) => !leases.find(task))
      .flatMap((task) => lossOf(parts, task, now) ?? []);
    const { completed, locked } = await completeLosses(parts, losses);
    for (const { task } of locked) lockedSince = Math.max(lockedSince ?? 0, task.leaseUntil);
    if (expired.length < batchSize || completed === 0) return lockedSince;
  }
}

/** Single writes come first, because they hold no lock that would stop other reapers if this node froze. */
async function completeLosses(
  { store, publisher }: ReaperParts,
  losses: readonly EndedClaim[],
): Promise<{ completed: number; locked: Iterable<EndedClaim> }> {
  const singles = singleWrites(losses);
  const changes = singles.map(([, , change]) => change);
  const applied = await writeChanges(store, changes, true);
  const written = singles.filter((_, index) => applied[index]);
  for (const [, completion] of written) publisher.publish(completion);

  const rest = losses.filter((loss) => !written.some(([other]) => other === loss));
  if (rest.length === 0) return { completed: written.length, locked: [] };
  const { completions, locked } = await inTransaction(store, (transaction) =>
    completeLocked(transaction, rest, 'skip', true),
  );
  for (const completion of completions.values()) publisher.publish(completion);
  return { completed: written.length + completions.size, locked };
}

function lossOf(
  { catalog, reporter }: ReaperParts,
  task: ClaimedTask,
  now: number,
): EndedClaim | undefined {
  try {
    const policy = catalog.policyOf(task);
    const plan = planLoss(task, policy);
    if (plan.run === null) return { task, policy, plan };
    const message = `the node ${show(task.claimedBy)} stopped renewing its lease`;
    const result: RunResult =
      task.notes?.shuttingDown === task.fence
        ? resultOfShutdown(task, policy, now)
        : { status: 'lost', at: now, error: { name: 'Lost', message } };
    return { task, policy, plan, result };
  } catch (error) {
    // A row that this node cannot read, as for a time zone that it lacks, must not hide the others.
    reporter.unexpected(error);
    return undefined;
  }
}
