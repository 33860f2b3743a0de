import { readHolds } from '../store/queries/holds.js';
import { readNodes } from '../store/queries/nodes.js';
import { readNow } from '../store/queries/tasks.js';
import { readServedQueues } from '../store/reports/queues.js';
import { readProblemCandidates, readUnmatchedRows } from '../store/reports/problems.js';
import type { Store } from '../store/store.js';
import { orElse, showSome } from '../support/errors.js';
import { show } from '../support/show.js';
import { wasAborted } from '../task/abort.js';
import { awaitsWorker } from '../task/edit/turn-off.js';
import type { Hold } from '../task/hold.js';
import {
  canRun,
  type ClusterNode,
  hasStarted,
  hasWork,
  knowsLimit,
  knowsOnlyFormat1,
  limitOf,
} from '../task/nodes/cluster-node.js';
import { startableSince } from '../task/nodes/hold-info.js';
import { type Declarer, lastingDisagreement } from '../task/nodes/who-runs.js';
import { type Schedule, scheduleKey, summarizeSchedule } from '../task/schedule/schedule.js';
import { type ClaimedTask, isClaimed, isOneOff, publicName, type Task } from '../task/task.js';
import { ignoresTimeout, isHung, shownDueTime } from '../task/timing.js';
import type { SchedulerHealth, TaskProblem } from '../task/views.js';
import { formatDuration } from '../time/duration.js';
import { findCalendarProblems } from './calendar-problems.js';
import { findFullSlots, type FullSlots } from './full-slots.js';
import { readActiveTimes } from './progress.js';
import { stateOf } from './task-state.js';

interface HealthContext {
  readonly now: number;
  readonly nodes: readonly ClusterNode[];
  readonly holds: readonly Hold[];
  readonly overdueAfter: number;
  /** When a task's run last saved a checkpoint or reported progress, or 0. */
  readonly activeAt: (task: Task) => number;
}

const MAX_PROBLEMS = 100;

/**
 * Finds the tasks that need attention. Declared jobs come first and the kinds of problem alternate,
 * so that a flood of one-offs cannot push the rest out of the list.
 */
export async function findProblems(
  store: Store,
  overdueAfter: number,
): Promise<SchedulerHealth['tasks']> {
  const now = await readNow(store);
  const { live: nodes } = await readNodes(store);
  const queues = await readServedQueues(store, nodes);
  const { holds } = await readHolds(store);
  const suspects = await readProblemCandidates(
    store,
    queues,
    holds,
    now - overdueAfter,
    MAX_PROBLEMS + 1,
  );
  const unmatched = await readUnmatchedRows(store, MAX_PROBLEMS + 1);
  const activeAt = await readActiveTimes(store, suspects);

  const taskProblems = [
    ...suspects.flatMap((task) => problemsOf(task, { now, nodes, holds, overdueAfter, activeAt })),
    ...findFullSlots(suspects, nodes, now - overdueAfter).flatMap((full) =>
      saturationProblems(full, now),
    ),
  ];
  const ofJobs = taskProblems.filter(({ kind }) => kind === 'declared');
  const ofOthers = taskProblems.filter(({ kind }) => kind !== 'declared');
  const found = [
    ...interleaveKinds([...ofJobs, ...(await findCalendarProblems(store))]),
    ...interleaveKinds([...unmatched.map(unmatchedRowProblem), ...ofOthers]),
  ];
  return {
    healthy: found.length === 0,
    problems: found.slice(0, MAX_PROBLEMS),
    truncated: found.length > MAX_PROBLEMS,
  };
}

/** Drops duplicates, and returns the first problem of every kind, then the second, and so on. */
function interleaveKinds(problems: readonly TaskProblem[]): TaskProblem[] {
  const namesByKind = new Map<TaskProblem['problem'], Set<string>>();
  const rounds: TaskProblem[][] = [];
  for (const found of problems) {
    const names = namesByKind.get(found.problem) ?? new Set();
    if (!names.has(found.name)) (rounds[names.size] ??= []).push(found);
    namesByKind.set(found.problem, names.add(found.name));
  }
  return rounds.flat();
}

function problemsOf(task: Task, context: HealthContext): TaskProblem[] {
  const { now, nodes, holds, overdueAfter, activeAt } = context;
  const state = stateOf(task, nodes);
  const problems: TaskProblem[] = [];
  const add = (problem: TaskProblem['problem'], message: string): void => {
    problems.push({ name: publicName(task), kind: task.kind, problem, message });
  };
  // A dead node's run stays claimed until a node that can run the task reaps it.
  const isAbandoned =
    isClaimed(task) && task.leaseUntil < now && !nodes.some((node) => canRun(node, task));

  if (state === 'orphaned' || isAbandoned) {
    add('orphaned', whyOrphaned(task, nodes));
  } else if (ignoresTimeout(task)) {
    add('hung', `Its run on ${task.claimedBy} goes on past its timeout, and keeps it locked.`);
  } else if (isClaimed(task) && orElse(() => isHung(task, now, activeAt(task)), false)) {
    add('hung', whyHung(task, activeAt(task), now));
  } else if (startableSince(task, holds, nodes) <= now - overdueAfter) {
    const due = `It has been due for ${formatRounded(now - shownDueTime(task)!)}`;
    const limit = limitOf(task, task.policy.limit, nodes);
    const under = limit === undefined ? '' : ` It is under the limit ${show(limit)}.`;
    if (state === 'scheduled') add('overdue', `${due}, and no node has started it.${under}`);
    if (state === 'off' && awaitsWorker(task)) {
      const advice = "If it is meant to be off, give it '-' in the schedule table.";
      add('overdue', `${due}, and waits for a node that has it on. ${advice}`);
    }
  }
  if (task.ended === 'cancelled' || task.ended === 'done') return problems;
  if (isFailing(task) && state !== 'paused' && state !== 'off') add('failing', whyFailing(task));
  const disagreeing =
    task.kind === 'declared' && task.parent === null ? lastingDisagreement(task, nodes, now) : [];
  if (disagreeing.length > 0) add('disagreement', describeDisagreement(task, disagreeing));
  if (task.override?.error) {
    add('invalid-schedule', `Its row in the schedule table is ignored: ${task.override.error}`);
  }
  return problems;
}

function saturationProblems({ node, pool, runs }: FullSlots, now: number): TaskProblem[] {
  const where = pool === undefined ? node : `the pool ${show(pool)} on ${node}`;
  const since = runs.reduce((latest, { claimedAt }) => Math.max(latest, claimedAt), 0);
  const full = `Every slot of ${where} has been taken for ${formatRounded(now - since)}`;
  return runs.map((task) => ({
    name: publicName(task),
    kind: task.kind,
    problem: 'saturated',
    message: `${full}. Its run has held one for ${formatRounded(now - task.claimedAt)}.`,
  }));
}

function unmatchedRowProblem(name: string): TaskProblem {
  const message = 'The schedule table has a row of this name, but there is no such task.';
  return { name, kind: null, problem: 'invalid-schedule', message };
}

function whyHung({ claimedBy, claimedAt }: ClaimedTask, activeAt: number, now: number): string {
  return activeAt > claimedAt
    ? `Its run on ${claimedBy} has made no progress for ${formatRounded(now - activeAt)}.`
    : `Its run on ${claimedBy} has lasted ${formatRounded(now - claimedAt)}.`;
}

function whyOrphaned(task: Task, nodes: readonly ClusterNode[]): string {
  const withCode = nodes.filter((node) => hasWork(node, task));
  if (withCode.length === 0) {
    if (task.kind === 'stored') return `No live node has the handler ${show(task.handler)}.`;
    return task.kind === 'declared'
      ? 'No live node declares it.'
      : 'No live node holds its function.';
  }
  if (!withCode.some((node) => node.runsTasks)) return 'The nodes that have its code run no tasks.';
  const isStopped = task.kind === 'function' && !withCode.some((node) => hasStarted(node, task));
  if (task.kind === 'declared' || isStopped) return 'Every node has stopped it or turned it off.';
  const running = withCode.filter((node) => node.runsTasks);
  if (!running.some((node) => knowsLimit(node, task.policy.limit))) {
    return `No node that has its code has the limit ${show(task.policy.limit)}.`;
  }
  return task.policy.pool === undefined && running.every(knowsOnlyFormat1)
    ? 'The nodes that have its code are of an older release, which cannot run it.'
    : `No node that has its code has the pool ${show(task.policy.pool)}.`;
}

function describeDisagreement(task: Task, declarers: readonly Declarer[]): string {
  const keys = [...new Set(declarers.map(({ job }) => job.schedule))].sort();
  const sides = keys.map((key) => {
    const labels = declarers
      .filter(({ job }) => job.schedule === key)
      .map(({ node }) => node.label);
    const holds = key === scheduleKey(task.schedule) ? ', which holds' : '';
    return `${summarizeSchedule(JSON.parse(key) as Schedule)} on ${showSome(labels.sort())}${holds}`;
  });
  return `Its nodes declare different schedules: ${sides.join('; ')}.`;
}

/** An aborted one-off has a count of failures only so that it is found among the failed ones. */
function isFailing(task: Task): boolean {
  return task.failures > 0 && !(isOneOff(task) && wasAborted(task.lastOutcome, task.lastError));
}

function whyFailing({ ended, failures, lastOutcome, lastError }: Task): string {
  if (wasAborted(lastOutcome, lastError)) {
    const runs = failures === 1 ? 'A run' : `${failures} runs`;
    return `${runs} failed before the one that an operator aborted, and none has succeeded since.`;
  }
  const runs = failures === 1 ? 'Its last run' : `Its last ${failures} runs`;
  const what = `${runs} failed${ended === 'failed' ? ', and it will not be tried again' : ''}`;
  return lastError ? `${what}: ${lastError}` : `${what}.`;
}

function formatRounded(milliseconds: number): string {
  const unit = milliseconds >= 600_000 ? 60_000 : milliseconds >= 1000 ? 1000 : 1;
  return formatDuration(Math.floor(milliseconds / unit) * unit);
}
