import { setTimeout as sleep } from 'node:timers/promises';
import { readTasks } from '../store/queries/tasks.js';
import { readHistory } from '../store/reports/history.js';
import type { Store } from '../store/store.js';
import { backoffMs } from '../support/backoff.js';
import { childName } from '../task/edit/children.js';
import type { Policy } from '../task/policy.js';
import { NEVER_MISFIRES, planClaim, requestedRun } from '../task/run/plan.js';
import { isClaimed, type Run, type Task } from '../task/task.js';
import type { AwaitedRun } from '../task/control-views.js';

const LONGEST_PAUSE_MS = 500;
const ATTEMPTS_READ = 100;

/** Waits for the end of the run that is in progress or requested on a row, whichever node runs it. */
export async function awaitRun(
  store: Store,
  asked: Task,
  policy: Policy,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<AwaitedRun> {
  const { name, requestedAt, claim } = asked;
  const run = isClaimed(asked) ? planClaim(asked, policy, NEVER_MISFIRES).run : requestedRun(asked);
  const childNames = run ? [childName(name, run)] : [];
  const startedAt = performance.now();
  for (;;) {
    const { tasks } = await readTasks(store, [name, ...childNames]);
    const task = tasks.get(name);
    const child = [...tasks.values()].find(({ parent }) => parent === name);
    const isOpen = claim === null ? task?.requestedAt === requestedAt : task?.claim === claim;
    // A child that waits for a further attempt has ended its first.
    if (!isOpen && child?.nextAttempt !== null) {
      const recorded = run && (await recordedOutcome(store, asked, run));
      return recorded ?? lastOutcome(child ?? task, asked);
    }
    const waitedMs = performance.now() - startedAt;
    if (waitedMs >= timeoutMs) return { status: 'timeout', errorMessage: null };
    const pauseMs = backoffMs(waitedMs, Math.min(LONGEST_PAUSE_MS, timeoutMs - waitedMs));
    await sleep(pauseMs, undefined, { signal });
  }
}

/** History is read first, because the row shows only its last run, and another may have ended since. */
async function recordedOutcome(
  store: Store,
  asked: Task,
  { scheduledAt }: Run,
): Promise<AwaitedRun | undefined> {
  const since = asked.claimedAt ?? asked.requestedAt ?? 0;
  const records = await readHistory(store, { name: asked.name, scheduledAt, since }, ATTEMPTS_READ);
  const record = records.findLast(({ fence }) => fence !== null && fence >= leastFence(asked));
  if (record === undefined || record.status === 'missed') return undefined;
  return { status: record.status, errorMessage: record.error?.message ?? null };
}

/** The outcome as the row shows it, for a run that history does not keep. */
function lastOutcome(task: Task | undefined, asked: Task): AwaitedRun {
  if (task === undefined) return { status: 'not-found', errorMessage: null };
  const { lastOutcome: status, lastFence, lastStartedAt, lastFinishedAt, lastError } = task;
  // A skipped run leaves its start on the row, and no end.
  const hasRun =
    (lastFence ?? 0) >= leastFence(asked) && (lastFinishedAt ?? -1) >= (lastStartedAt ?? 0);
  if (!hasRun || status === null) return { status: 'skipped', errorMessage: null };
  return { status, errorMessage: lastError };
}

function leastFence(asked: Task): number {
  return isClaimed(asked) ? asked.fence : asked.fence + 1;
}
