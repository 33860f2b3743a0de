import type { EngineContext } from '../runtime/context.js';
import { insertTasks, readTasks, writeChanges } from '../store/queries/tasks.js';
import type { Store } from '../store/store.js';
import { show } from '../support/show.js';
import { createChild } from '../task/edit/children.js';
import type { Policy } from '../task/policy.js';
import type { RowChange } from '../task/row-change.js';
import { completeRun, lastRunFields } from '../task/run/complete.js';
import type { Plan } from '../task/run/plan.js';
import type { RunResult } from '../task/run/retry.js';
import { dateOrNull, runInfoOf } from '../task/run/run-info.js';
import { publicHandler, type RunRecord } from '../task/run-record.js';
import { type ClaimedTask, isClaimed, publicName, type Task } from '../task/task.js';

/** What became of a claim, before it is stored. */
export interface Outcome {
  readonly claimed: ClaimedTask;
  readonly plan: Plan;
  readonly policy: Policy;
  /** None if nothing ran: there was nothing to run, or the run is to become a child. */
  readonly ending?: RunResult;
  /** What the handler threw. */
  readonly error?: unknown;
}

/** An outcome as a change to its row. */
export interface Conclusion extends RowChange {
  /** All records, also those that history does not keep. */
  readonly allRecords: readonly RunRecord[];
  /** The failures in a row before the run: a child counts its parent's. */
  readonly previousFailures: number;
  readonly child?: Task;
  /** Whether `misfire: 'skip'` dropped the tick that the claim was for. */
  readonly misfired?: boolean;
}

/** Whether storing the outcome takes a second row: a child's parent, or a parent's new child. */
export function involvesFamily({ claimed, plan, ending }: Outcome): boolean {
  return ending ? claimed.parent !== null : plan.run !== null;
}

/** Those of the records that history keeps. */
export function keptOf(
  { settings }: EngineContext,
  records: readonly RunRecord[],
): readonly RunRecord[] {
  const { keep } = settings.history;
  if (keep === 'all') return records;
  return keep === 'none' ? [] : records.filter(({ status }) => status !== 'succeeded');
}

/** What an outcome does to its row, as that is now. */
export function conclude(context: EngineContext, task: ClaimedTask, outcome: Outcome): Conclusion {
  const { after, records } = completeRun(task, outcome.plan, outcome.policy, outcome.ending);
  return {
    before: task,
    after,
    records: keptOf(context, records),
    allRecords: records,
    previousFailures: task.failures,
    misfired: outcome.plan.misfired,
  };
}

/**
 * Stores an outcome inside a transaction, under a lock on its rows. `expired` is for a claim that is
 * not ours. Gives `gone` if the claim no longer holds the row.
 */
export async function concludeLocked(
  context: EngineContext,
  store: Store,
  outcome: Outcome,
  mode: 'wait' | 'skip' | 'expired',
): Promise<Conclusion | 'gone' | 'locked'> {
  const { claimed, plan, policy, ending } = outcome;
  const names = claimed.parent === null ? [claimed.name] : [claimed.name, claimed.parent];
  const { tasks, now = 0 } = await readTasks(store, names, mode === 'wait' ? 'wait' : 'skip');
  const missing = names.filter((name) => !tasks.has(name));
  if (mode !== 'wait' && (await readTasks(store, missing)).tasks.size > 0) return 'locked';
  const task = tasks.get(claimed.name);
  if (!task || !isClaimed(task) || task.claim !== claimed.claim) return 'gone';
  if (mode === 'expired' && task.leaseUntil > now) return 'gone';

  const conclusion = conclude(context, task, outcome);
  const parent = ending && claimed.parent !== null ? tasks.get(claimed.parent) : undefined;
  const changes: RowChange[] = [conclusion];
  if (parent && ending) {
    changes.push({ before: parent, after: { ...parent, ...lastRunFields(parent, task, ending) } });
  }
  if ((await writeChanges(store, changes)).includes(false)) {
    throw new Error(`Task ${show(task.name)} was changed while it was locked`);
  }
  const child =
    !ending && plan.run && task.superseded?.repeatable !== false
      ? createChild(task, plan.run, policy)
      : undefined;
  if (child) await insertTasks(store, [{ task: child }]);
  return { ...conclusion, child, previousFailures: (parent ?? task).failures };
}

/** Tells this node's other parts, the log and the listeners of a conclusion that has been committed. */
export function publish(context: EngineContext, conclusion: Conclusion, error?: unknown): void {
  const { before, after, child, allRecords, previousFailures } = conclusion;
  const { reporter } = context;
  if (after) context.wrote(after);
  if (child) context.wrote(child);
  let failures = previousFailures;
  for (const record of allRecords) {
    const { name, status } = record;
    const isFailure = status === 'failed' || status === 'lost';
    const failuresBefore = failures;
    if (isFailure || status === 'succeeded') {
      failures = isFailure ? failures + 1 : 0;
      context.ran(publicName(before));
    }
    if (status === 'lost') {
      reporter.logger.warn(`Task ${show(name)} was lost: ${record.error?.message ?? ''}`);
    }
    if (status === 'missed' && conclusion.misfired) {
      const tick = new Date(record.lastScheduledAt ?? record.scheduledAt).toISOString();
      reporter.logger.warn(
        `Task ${show(name)} missed its tick of ${tick}: it was too late for misfire: 'skip'`,
      );
    }
    const goesOn = record.error?.name === 'Interrupted' && status === 'skipped';
    if (goesOn) reporter.logger.log(`Task ${show(name)} was interrupted by a shutdown`);
    if (!reporter.isHeard('finished')) continue;
    reporter.emit('finished', {
      name,
      kind: before.kind,
      handler: publicHandler(before),
      run: runInfoOf(record),
      error: isFailure ? error : undefined,
      consecutiveFailures: failures,
      previousFailures: failuresBefore,
      retryAt: isFailure || goesOn ? dateOrNull(after?.nextAttempt?.at ?? null) : null,
      gaveUp: isFailure && after?.ended === 'failed',
    });
  }
}
