import { EventEmitter } from 'node:events';
import type { Edit } from '../runtime/editor.js';
import type { Runtime } from '../runtime/runtime.js';
import { inBatches } from '../store/batches.js';
import {
  readReconcileSnapshot,
  readScheduleRows,
  type ReconcileSnapshot,
} from '../store/queries/schedules.js';
import { readTasks } from '../store/queries/tasks.js';
import { LONGEST_LOCK_PAUSE_MS } from '../support/backoff.js';
import { Routine } from '../support/routine.js';
import type { Declaration, Nodes } from '../task/edit/declaration.js';
import { createJob } from '../task/edit/declare.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import type { ScheduleRow } from '../task/edit/override.js';
import { type DesiredState, reconcile } from '../task/edit/reconcile.js';
import type { ClusterNode } from '../task/nodes/cluster-node.js';
import type { Task } from '../task/task.js';
import { HomeZones } from './home-zones.js';
import { insertJobs } from './insert-jobs.js';
import { logChange, warnOfUnknownNames } from './job-log.js';
import type { Membership } from './membership.js';

interface ReconcilerParts extends Pick<
  Runtime,
  'store' | 'clock' | 'catalog' | 'guest' | 'reporter' | 'publisher' | 'notifier' | 'editor'
> {
  readonly membership: Membership;
}

// An operator may pause any number of tasks at once, and each stays locked until its transaction ends.
const TASKS_PER_TRANSACTION = 500;

type Jobs = ReadonlyMap<string, Declaration>;
type OwnNode = Omit<Nodes, 'others'>;

/**
 * Keeps the tasks' rows in line with this node's code, the schedule table and their dependencies.
 * Emits `jobsStarted` when jobs that were stopped on this node may be claimed again, and
 * `calendarsSeen` in each round that finds a calendar.
 */
export class Reconciler extends EventEmitter<{ jobsStarted: []; calendarsSeen: [] }> {
  readonly routine: Routine;
  /** The jobs, the tasks with a row in the schedule table, and the dependencies, as of the last round. */
  tasks: ReadonlyMap<string, Task> = new Map();
  /** The rows that the last round could not change, because other transactions had locked them. */
  locked: readonly string[] = [];
  /** For a task's name, the `dependsOn` jobs that may fall due when its run ends. */
  affectedByRun: ReadonlyMap<string, readonly string[]> = new Map();
  private scheduleRows?: ReconcileSnapshot['rows'];
  private readonly homeZones = new HomeZones();

  constructor(private readonly parts: ReconcilerParts) {
    super();
    this.routine = new Routine(() => this.round(), parts.reporter.unexpected);
  }

  /** Whether the last round saw a row of this name in the schedule table. True before the first round. */
  mayHaveScheduleRow(name: string): boolean {
    return this.scheduleRows?.has(name) ?? true;
  }

  /** Has a task that this process registered move to the process's zone, once no live node has its present one. */
  watchZone(task: Task): void {
    if (this.homeZones.watch(task)) this.routine.within(0);
  }

  /**
   * Locks some rows, and brings them in line with the schedule table, their dependencies and `jobs`.
   * Returns the names of those that other transactions had locked.
   */
  update(
    names: readonly string[],
    jobs: Jobs = new Map(),
    own: OwnNode = this.parts.membership.own(),
  ): Promise<string[]> {
    return inBatches(names, TASKS_PER_TRANSACTION, (batch) => this.updateBatch(batch, jobs, own));
  }

  private async updateBatch(names: readonly string[], jobs: Jobs, own: OwnNode): Promise<string[]> {
    const { store, editor, membership, reporter } = this.parts;
    const decide = async (edit: Edit): Promise<[Task, Task, ScheduleRow?][]> => {
      const tasks = [...edit.tasks.values()];
      const dependencies = await readTasks(edit.store, tasks.flatMap(dependenciesOf));
      const desired: DesiredState = {
        jobs,
        rows: await readScheduleRows(edit.store, names),
        nodes: { ...own, others: jobs.size > 0 ? await membership.others(edit.store) : [] },
        find: (name) => dependencies.tasks.get(name),
      };
      return tasks.map((before) => {
        const after = reconcile(before, desired, edit.contextOf(before));
        edit.write(before, after);
        return [before, after, desired.rows.get(after.name)];
      });
    };
    const changes = await editor.edit(store, names, decide, 'skip');
    for (const [before, after, row] of changes) {
      logChange(reporter, before, after, row);
      const isKnown = (name: string): boolean =>
        !!this.affectedByRun.get(name)?.includes(after.name);
      if (!dependenciesOf(after).every(isKnown)) this.routine.within(0);
    }
    const updated = new Set(changes.map(([{ name }]) => name));
    return names.filter((name) => !updated.has(name));
  }

  private async round(): Promise<void> {
    const { catalog, guest, store, editor, membership, reporter } = this.parts;
    const own = membership.own();
    const jobs: Jobs = new Map([...catalog.jobs].map(([name, job]) => [name, job.declaration]));
    // The heartbeat goes first, or another node could undo a change that no node seems to declare.
    await membership.publish();
    if (own.self.isGuest) guest.others = await membership.others(store);
    const snapshot = await this.read(jobs);
    if (snapshot.hasCalendars) this.emit('calendarsSeen');
    this.locked = await this.update(await this.findOutdated(snapshot, jobs, own), jobs, own);
    for (const [name, declaration] of jobs) {
      if (!this.locked.includes(name)) catalog.jobs.get(name)?.markStored(declaration);
    }
    if ([...jobs.values()].some((job) => job.stoppedSince !== undefined)) this.emit('jobsStarted');
    if (this.locked.length > 0) this.routine.retry(LONGEST_LOCK_PAUSE_MS);
    warnOfUnknownNames(reporter, catalog, snapshot);
    if (!own.self.isGuest && !this.homeZones.isEmpty) {
      await this.homeZones.takeOver(editor, store, await membership.others(store));
    }
  }

  /** Reads the rows, again if need be, until those of new jobs are there and all dependencies are among them. */
  private async read(jobs: Jobs): Promise<ReconcileSnapshot> {
    const { store, catalog, clock } = this.parts;
    const asked = new Set([...this.tasks.values()].flatMap(dependenciesOf));
    const absent = [...jobs.keys()].filter((name) => this.tasks.get(name)?.kind !== 'declared');
    const snapshot = await readReconcileSnapshot(store, [...asked, ...absent]);
    const { tasks, rows } = snapshot;
    this.tasks = tasks;
    this.scheduleRows = rows;
    this.affectedByRun = indexDependants(tasks.values());
    for (const job of catalog.jobs.values()) {
      const task = tasks.get(job.name);
      if (task) job.observe(task);
    }

    const missing = [...jobs.values()].filter(({ name }) => !tasks.has(name));
    if (missing.length > 0) {
      const now = await clock.read(store);
      const created = missing.map((job) => createJob(job, now, rows.get(job.name)));
      await insertJobs(this.parts, created, rows);
    }
    const hasAllDependencies = [...tasks.values()]
      .flatMap(dependenciesOf)
      .every((name) => asked.has(name));
    return missing.length === 0 && hasAllDependencies ? snapshot : this.read(jobs);
  }

  /** The names of the rows that need a change, judged without locks. */
  private async findOutdated(
    { tasks, rows }: ReconcileSnapshot,
    jobs: Jobs,
    own: OwnNode,
  ): Promise<string[]> {
    const { store, clock, catalog, guest, membership, reporter } = this.parts;
    const now = clock.latest();
    const outdatedAmong = (some: Task[], others: readonly ClusterNode[]): Task[] => {
      const desired = { jobs, rows, nodes: { ...own, others }, find: tasks.get.bind(tasks) };
      return some.filter((task) => {
        try {
          return reconcile(task, desired, { now, policy: catalog.policyOf(task) }) !== task;
        } catch (error) {
          // A row that this node cannot read must not keep the other rows from their changes.
          reporter.unexpected(error);
          return false;
        }
      });
    };
    // A guest has read the other nodes already. Any other node reads them only if a job seems outdated.
    let outdated = outdatedAmong([...tasks.values()], own.self.isGuest ? guest.others : []);
    if (!own.self.isGuest && outdated.some(({ name }) => jobs.has(name))) {
      outdated = outdatedAmong(outdated, await membership.others(store));
    }
    return outdated.map(({ name }) => name);
  }
}

/** A dependant is also listed under its own name, since it cannot be made due while it runs. */
function indexDependants(tasks: Iterable<Task>): Map<string, string[]> {
  const index = new Map<string, string[]>();
  for (const task of tasks) {
    const dependencies = dependenciesOf(task);
    for (const name of dependencies.length > 0 ? [task.name, ...dependencies] : []) {
      index.set(name, [...(index.get(name) ?? []), task.name]);
    }
  }
  return index;
}
