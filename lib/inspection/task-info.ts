import { orElse } from '../support/errors.js';
import { wasAborted } from '../task/abort.js';
import { sizeOfBackfill, ticksOfBackfill } from '../task/backfill.js';
import type { TaskBlock } from '../task/limits/views.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import { wholePolicyOf } from '../task/nodes/whole-policy.js';
import { type TaskLookup, waitingFor } from '../task/edit/dependencies.js';
import { dateOrNull } from '../task/run/run-info.js';
import { publicHandler } from '../task/run-record.js';
import { describeSchedule } from '../task/schedule/schedule.js';
import { type ClaimedTask, isClaimed, type Task, unlessGone } from '../task/task.js';
import { effectiveSchedule, needsZone, shownDueTime, upcomingTicks } from '../task/timing.js';
import { versionOfTask } from '../task/version.js';
import type { TaskInfo, TaskState } from '../task/views.js';
import { createsChild, runInProgress } from './running.js';
import { stateOf } from './task-state.js';

/** The state of the cluster that a task's public view depends on. */
export interface ClusterSnapshot {
  readonly now: number;
  readonly nodes: readonly ClusterNode[];
  /** The claimed child rows, in which overlapping ticks run, newest first. */
  readonly children: readonly ClaimedTask[];
}

/** Whether the row is listed as a task. Child rows and cancelled tasks are not. */
export function isVisible(task: Task): boolean {
  return task.parent === null && task.ended !== 'cancelled';
}

/** Returns the row's state, or `running` while one of its ticks runs in a child row. */
export function shownState(task: Task, { nodes, children }: ClusterSnapshot): TaskState {
  const hasRunningChild =
    unlessGone(task) !== undefined &&
    task.ended !== 'failed' &&
    children.some(({ parent }) => parent === task.name);
  return hasRunningChild ? 'running' : stateOf(task, nodes);
}

/** Converts a row to its public view, without the payload. `find` looks up its dependencies. */
export function taskInfoOf(
  task: Task,
  snapshot: ClusterSnapshot,
  find: TaskLookup,
  block?: TaskBlock,
): TaskInfo {
  const wholePolicy = wholePolicyOf(task, snapshot.nodes);
  const { limitKey = null, ...policy } = wholePolicy ?? task.policy;
  const { override, backfill, lastOutcome, lastFinishedAt, lastError: errorMessage } = task;
  const state = shownState(task, snapshot);
  const claimed =
    isClaimed(task) && !createsChild(task, snapshot)
      ? task
      : snapshot.children.find((row) => row.parent === task.name);
  const schedule = effectiveSchedule(task);
  const inCode = effectiveSchedule({ ...task, override: null });
  const isOverridden =
    schedule.type !== 'once' &&
    (Boolean(override?.cron) || (needsZone(schedule) && Boolean(override?.timeZone)));
  return {
    name: task.name,
    version: versionOfTask(task),
    kind: task.kind,
    handler: publicHandler(task),
    state,
    paused: override?.paused ?? false,
    schedule: describeSchedule(schedule),
    source: isOverridden ? 'table' : 'code',
    codeSchedule: describeSchedule(inCode),
    scheduleError: override?.error ?? null,
    policy,
    policyComplete: wholePolicy !== undefined,
    limitKey,
    blockedBy: block ?? null,
    nextRunAt: state === 'off' ? null : dateOrNull(nextRunOf(task, snapshot.now)),
    backfill: backfill && {
      remaining: sizeOfBackfill(backfill),
      nextTick: new Date(backfill.next.scheduledAt),
      lastTick: new Date(ticksOfBackfill(backfill).at(-1)!),
    },
    waitingFor: waitingFor(task, find).map((name) => ({
      name,
      lastOutcome: find(name)?.lastOutcome ?? null,
    })),
    running: claimed ? runInProgress(claimed) : null,
    lastRun:
      lastOutcome === null || lastFinishedAt === null
        ? null
        : {
            status: lastOutcome,
            finishedAt: new Date(lastFinishedAt),
            errorMessage,
            aborted: wasAborted(lastOutcome, errorMessage),
          },
    lastSuccessAt: dateOrNull(task.lastSuccessAt),
    consecutiveFailures: task.failures,
    createdAt: new Date(task.createdAt),
  };
}

/** A claimed row has no due time, so this computes the next tick, unless that tick is the one running. */
function nextRunOf(task: Task, now: number): number | null {
  if (!isClaimed(task)) return shownDueTime(task);
  const [tick = null] = orElse(() => upcomingTicks(task, Math.max(now, task.claimedAt), 1), []);
  const isReplacement = task.superseded !== null;
  if (task.schedule.type === 'once') return isReplacement ? tick : null;
  return tick !== null && (tick > task.claimedAt || isReplacement) ? tick : null;
}
