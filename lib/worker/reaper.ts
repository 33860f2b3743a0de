import type { Completion } from '../runtime/publisher.js';
import type { Runtime } from '../runtime/runtime.js';
import { batches } from '../store/batches.js';
import { probeWrites, readExpired, readExpiredWork } from '../store/queries/claims.js';
import { LOCK_PATIENCE_MS } from '../support/backoff.js';
import { show } from '../support/show.js';
import type { Policy } from '../task/policy.js';
import { planLoss } from '../task/run/plan.js';
import { resultOfShutdown, type RunResult } from '../task/run/retry.js';
import { GONE_IN_SHUTDOWN } from '../task/run-record.js';
import type { ClaimedTask } from '../task/task.js';
import { completeBatch, type EndedClaim } from './complete-claims.js';
import type { Leases } from './leases.js';

/** What the reaper needs from its node. */
export interface ReaperParts extends Pick<
  Runtime,
  'store' | 'catalog' | 'holds' | 'publisher' | 'reporter'
> {
  readonly leases: Leases;
}

/**
 * Frees the rows whose lease ended after `after` and by `now`, and records their runs as lost. If it
 * finds some of those rows locked, or cannot write them, it returns the latest end of a lease among them.
 */
export async function reapExpired(
  parts: ReaperParts,
  now: number,
  after = -1,
): Promise<number | undefined> {
  const { store, catalog, leases, publisher } = parts;
  const { batchSize } = store.dialect;
  // A stored task's policy is in its handler's code. The next read names only the handlers that it needs.
  const work = (await readExpiredWork(store, now, after)).filter(
    (it) => it.kind !== 'stored' || catalog.handlerOf(it),
  );
  if (work.length === 0) return undefined;
  const handlers = work.flatMap((it) => catalog.handlerOf(it)?.name ?? []);
  let lockedSince: number | undefined;
  for (;;) {
    const expired = await readExpired(store, handlers, now, batchSize, after);
    // This node may still renew or complete its own claims.
    const losses = expired
      .filter((task) => !leases.find(task))
      .flatMap((task) => lossOf(parts, task, now) ?? []);
    const locked = new Set(losses);
    let completed = 0;
    const finish = (loss: EndedClaim, stored?: Completion): void => {
      locked.delete(loss);
      if (stored === undefined) return;
      completed++;
      publisher.publish(stored);
    };
    await completeApart(parts, losses, finish);
    for (const { task } of locked) lockedSince = Math.max(lockedSince ?? 0, task.leaseUntil);
    if (expired.length < batchSize || completed === 0) return lockedSince;
  }
}

/**
 * Completes losses. If the database refuses some and takes other writes, it halves the batch to find
 * them. It gives up at `giveUpAt`, because the node claims nothing meanwhile.
 */
async function completeApart(
  parts: ReaperParts,
  losses: readonly EndedClaim[],
  finish: (loss: EndedClaim, stored?: Completion) => void,
  giveUpAt = performance.now() + LOCK_PATIENCE_MS,
): Promise<void> {
  const left = new Set(losses);
  const finishOne: typeof finish = (loss, stored) => {
    left.delete(loss);
    finish(loss, stored);
  };
  try {
    await completeBatch(parts.store, losses, finishOne, true);
  } catch (error) {
    if (performance.now() > giveUpAt) throw error;
    await probeWrites(parts.store);
    if (losses.length === 1) return parts.reporter.unexpected(error);
    for (const half of batches([...left], Math.ceil(left.size / 2))) {
      await completeApart(parts, half, finish, giveUpAt);
    }
  }
}

function lossOf(
  { catalog, holds, reporter }: ReaperParts,
  task: ClaimedTask,
  now: number,
): EndedClaim | undefined {
  try {
    const policy = holds.excuse(task, catalog.policyOf(task));
    const plan = planLoss(task, policy);
    if (plan.run === null) return { task, policy, plan };
    const message = `the node ${show(task.claimedBy)} stopped renewing its lease`;
    const result: RunResult =
      task.notes?.shuttingDown === task.fence
        ? resultOfUnfinishedShutdown(task, policy, now)
        : { status: 'lost', at: now, error: { name: 'Lost', message } };
    return { task, policy, plan, result };
  } catch (error) {
    // A row that this node cannot read, as for a time zone that it lacks, must not hide the others.
    reporter.unexpected(error);
    return undefined;
  }
}

/** The message tells readers of history that `now` is not when the run ended. */
function resultOfUnfinishedShutdown(task: ClaimedTask, policy: Policy, now: number): RunResult {
  const result = resultOfShutdown(task, policy, now);
  return { ...result, error: result.error && { ...result.error, message: GONE_IN_SHUTDOWN } };
}
