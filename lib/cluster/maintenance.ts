import type { Runtime } from '../runtime/runtime.js';
import { inBatches } from '../store/batches.js';
import { pruneKeyStarts } from '../store/limits/limit-rows.js';
import { pruneParkedKeys } from '../store/limits/parked.js';
import { readHolds } from '../store/queries/holds.js';
import {
  MAINTENANCE_BATCH,
  pruneFences,
  readOrphanedFunctions,
  readPastRetention,
  readUnreportedOverdue,
} from '../store/queries/maintenance.js';
import { pruneNodes, readNodes, retireNode } from '../store/queries/nodes.js';
import { readTasks, writeChanges } from '../store/queries/tasks.js';
import { readDeclared } from '../store/reports/problems.js';
import { ofRunTimeTasks, readServedQueues, withRowsOverdueBy } from '../store/reports/queues.js';
import { SELECTS_IN_A_STATEMENT } from '../store/sql.js';
import { orElse } from '../support/errors.js';
import { Routine } from '../support/routine.js';
import { show } from '../support/show.js';
import { createTask } from '../task/edit/change.js';
import { dependenciesOf, hasUnusedSuccess } from '../task/edit/dependencies.js';
import { awaitsWorker } from '../task/edit/turn-off.js';
import { isStarted, isStoppedByAll } from '../task/holders.js';
import { canRun, type ClusterNode, hasWork } from '../task/nodes/cluster-node.js';
import { startableSince } from '../task/nodes/hold-info.js';
import { LATELY_MS } from '../task/nodes/liveness.js';
import type { RowChange } from '../task/row-change.js';
import { publicHandler, recordOfRun } from '../task/run-record.js';
import {
  expiryOfOrphan,
  isOneOff,
  KEPT_FOR_MS,
  NEVER_EXPIRES,
  publicName,
  type Task,
} from '../task/task.js';
import { shownDueTime } from '../task/timing.js';
import type { Membership } from './membership.js';
import { pruneHistory } from './prune-history.js';
import type { Reconciler } from './reconciler.js';

// A backlog is reported bit by bit rather than in one flood.
const OVERDUE_PER_QUEUE = 20;

interface MaintenanceParts extends Pick<
  Runtime,
  'settings' | 'store' | 'clock' | 'catalog' | 'reporter' | 'publisher'
> {
  readonly membership: Membership;
  readonly reconciler: Reconciler;
}

/**
 * Deletes old history and rows, finds orphans, and reports overdue tasks. The live node with the
 * smallest id does that, and it does no harm if two nodes take themselves for that one.
 */
export class Maintenance {
  readonly routine: Routine;
  /** The live nodes at the last search for functions without a holder, if that search found none. */
  private searchedAmong?: string;

  constructor(private readonly parts: MaintenanceParts) {
    this.routine = new Routine(() => this.round(), parts.reporter.unexpected);
  }

  private async round(): Promise<void> {
    const { store, catalog, settings, clock, membership } = this.parts;
    await this.repeat(() => this.releaseFunctions());
    const { live, dead } = await readNodes(store);
    if (dead.length > 0 || idsOf(live) !== this.searchedAmong) this.searchedAmong = undefined;
    // After an outage, the other nodes need time to show that they are alive.
    if (live[0]?.id !== catalog.node || membership.healthy.ms < settings.lease) return;
    const now = await clock.recent(store);
    const chores = [
      async (): Promise<void> => {
        for (const node of dead) await retireNode(store, node);
        await pruneNodes(store, now - LATELY_MS);
      },
      () => this.reportOverdue(live, now),
      () => this.findOrphans(live, now),
      () => this.repeat(() => this.deletePastRetention(live, now)),
      () => pruneHistory(store, settings.history, now, (batch) => this.repeat(batch)),
      () => pruneFences(store),
      () => this.repeat(() => pruneKeyStarts(store)),
      () => this.repeat(() => pruneParkedKeys(store)),
    ];
    // A chore that fails in every round must not keep the later ones from being done.
    const errors: unknown[] = [];
    for (const chore of chores) {
      if (errors.length > 0 && this.routine.isStopped) break;
      await chore().catch((error: unknown) => errors.push(error));
    }
    if (errors.length > 0) throw errors[0];
  }

  /** Does one batch after the other, while there may be more. */
  private async repeat(batch: () => Promise<boolean>): Promise<void> {
    while (!this.routine.isStopped && (await batch()));
  }

  /** Forgets some functions whose task has ended or changed on another node. Returns whether there may be more. */
  private async releaseFunctions(): Promise<boolean> {
    const { store, catalog } = this.parts;
    const names = catalog.functions.nextNames(MAINTENANCE_BATCH);
    const committed = catalog.functions.committed(names);
    const { tasks } = await readTasks(store, names);
    const released = committed.filter((held) =>
      catalog.functions.releaseUnless(held, tasks.get(held.name)),
    );
    return released.length > MAINTENANCE_BATCH / 2;
  }

  private async reportOverdue(live: readonly ClusterNode[], now: number): Promise<void> {
    const { store, settings, reporter } = this.parts;
    const before = now - settings.overdueAfter;
    const { holds } = await readHolds(store);
    const queues = withRowsOverdueBy(await readServedQueues(store, live, 0), holds, before);
    const names = ofRunTimeTasks(queues).map(({ name }) => name);
    const found = await inBatches(names, SELECTS_IN_A_STATEMENT, (batch) =>
      readUnreportedOverdue(store, batch, before, OVERDUE_PER_QUEUE),
    );
    // Declared jobs share a queue, and only their rows tell which of them are held, so all are read.
    const jobs = names.length < queues.length ? await readDeclared(store) : [];
    const isOverdue = (task: Task): boolean => startableSince(task, holds, live) <= before;
    const overdueJobs = jobs
      .filter((job) => isOverdue(job) && job.dueAt! < before && job.reportedOverdue !== job.dueAt)
      .sort((a, b) => a.dueAt! - b.dueAt!);
    const overdue = [...overdueJobs.slice(0, OVERDUE_PER_QUEUE), ...found.filter(isOverdue)];
    const marks = overdue.map((task) => changeOf(task, { reportedOverdue: task.dueAt }));
    for (const { before: task } of await this.write(marks)) {
      // A node that came and went between two rounds shows only in the functions that it left behind.
      if (task.kind === 'function' && withoutWork([task], live).length > 0) {
        this.searchedAmong = undefined;
      }
      // A job that was stopped everywhere, or deleted from the code, is not expected to run.
      const isExpected = awaitsWorker(task) || live.some((node) => canRun(node, task));
      if (task.kind === 'declared' && !isExpected) continue;
      if (isStoppedByAll(task.holders)) continue;
      const event = { name: publicName(task), kind: task.kind, handler: publicHandler(task) };
      const dueAt = new Date(shownDueTime(task) ?? now);
      reporter.logger.warn(`Task ${show(event.name)} has been due since ${dueAt.toISOString()}`);
      reporter.emit('overdue', { ...event, dueAt });
    }
  }

  private async findOrphans(live: readonly ClusterNode[], now: number): Promise<void> {
    const { store } = this.parts;
    const jobs = [...this.parts.reconciler.tasks.values()].filter(
      (task) => task.kind === 'declared' && task.expiresAt === null && task.claim === null,
    );
    const functions = await this.findOrphanedFunctions(live);
    const suspects = [...withoutWork(jobs, live), ...functions.filter(({ claim }) => !claim)];
    if (suspects.length === 0) return;
    // A node may have joined, and registered a function, since the nodes were read.
    const orphans = withoutWork(suspects, (await readNodes(store)).live);
    const isLost = (task: Task): boolean =>
      task.holders.some(isStarted) &&
      task.schedule.type === 'once' &&
      task.ended === null &&
      !task.notes?.deletedBy;
    const expiring = orphans.filter((task) => !isLost(task));
    const kept = await this.write(
      expiring.map((task) => changeOf(task, { expiresAt: expiryOfOrphan(task, now) })),
    );
    const lost = await this.write(orphans.filter(isLost).map((task) => lossOf(task, now)));
    for (const change of lost) this.parts.publisher.publish({ writes: [change] });
    if (functions.length === MAINTENANCE_BATCH && kept.length + lost.length > 0)
      this.routine.within(0);
  }

  /** Only a node that leaves can orphan a function, so a cluster whose nodes stay the same is not searched again. */
  private async findOrphanedFunctions(live: readonly ClusterNode[]): Promise<Task[]> {
    if (this.searchedAmong !== undefined) return [];
    const ids = live.map(({ id }) => id);
    const functions = await readOrphanedFunctions(this.parts.store, ids);
    if (functions.length === 0) this.searchedAmong = idsOf(live);
    return functions;
  }

  /** Deletes a batch of the rows that need no longer be kept. Returns whether there may be more. */
  private async deletePastRetention(live: readonly ClusterNode[], now: number): Promise<boolean> {
    const outdated = await readPastRetention(this.parts.store);
    const dependants = [...this.parts.reconciler.tasks.values()].filter(
      (task) => dependenciesOf(task).length > 0,
    );
    const changes = outdated.map((before) => ({
      before,
      after: afterExpiry(before, live, dependants, now),
    }));
    return (await this.write(changes)).length > 0 && outdated.length === MAINTENANCE_BATCH;
  }

  /** Writes changes, and returns those that applied. */
  private async write(changes: readonly RowChange[]): Promise<RowChange[]> {
    const made = await writeChanges(this.parts.store, changes);
    return changes.filter((_, index) => made[index]);
  }
}

function changeOf(before: Task, fields: Partial<Task>): RowChange {
  return { before, after: { ...before, ...fields } };
}

/** A one-off whose function no live process holds can never run, so it is recorded as lost. */
function lossOf(before: Task, now: number): RowChange {
  const error = { name: 'Lost', message: 'every process that held its function has gone' };
  const attempt = before.nextAttempt ?? { scheduledAt: before.tickAt ?? now, attempt: 1 };
  const records = [recordOfRun(before, attempt, { status: 'lost', at: now, error })];
  return { before, after: null, records };
}

/** Nodes that know only format 1 give 7 days to every row, so an expiry is checked before it is obeyed. */
function afterExpiry(
  task: Task,
  live: readonly ClusterNode[],
  dependants: readonly Task[],
  now: number,
): Task | null {
  if (task.ended === 'done') {
    if (task.notes?.remembered) return { ...task, expiresAt: NEVER_EXPIRES };
    if (!isOneOff(task) && wouldReturn(task, live, now))
      return { ...task, expiresAt: now + KEPT_FOR_MS };
    // The row is the only trace of the success, and a dependant may wait weeks for its other dependencies.
    return hasUnusedSuccess(task, dependants) ? { ...task, expiresAt: now + KEPT_FOR_MS } : null;
  }
  if (live.some((node) => hasWork(node, task))) return { ...task, expiresAt: null };
  const expiresAt = expiryOfOrphan(task, 0);
  return expiresAt > now ? { ...task, expiresAt } : null;
}

/** Whether a schedule that is done would be stored again at once, or would tick if it were registered again. */
function wouldReturn(task: Task, live: readonly ClusterNode[], now: number): boolean {
  if (task.kind === 'declared' && live.some((node) => hasWork(node, task))) return true;
  return orElse(() => createTask(task, now, task.override).tickAt !== null, true);
}

function idsOf(nodes: readonly ClusterNode[]): string {
  return nodes.map(({ id }) => id).join();
}

function withoutWork(tasks: readonly Task[], nodes: readonly ClusterNode[]): Task[] {
  return tasks.filter((task) => !nodes.some((node) => hasWork(node, task)));
}
