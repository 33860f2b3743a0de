import type { EngineContext } from '../runtime/context.js';
import { editTasks } from '../runtime/editor.js';
import {
  readReconcileSnapshot,
  readScheduleRows,
  type ReconcileSnapshot,
} from '../store/queries/schedules.js';
import { readTasks } from '../store/queries/tasks.js';
import { Routine } from '../support/routine.js';
import type { Declaration, Nodes } from '../task/edit/declaration.js';
import { createJob } from '../task/edit/declare.js';
import { dependenciesOf } from '../task/edit/dependencies.js';
import { type DesiredState, reconcile } from '../task/edit/reconcile.js';
import type { Task } from '../task/task.js';
import { HomeZones } from './home-zones.js';
import { insertJobs } from './insert-jobs.js';
import { reportChange, warnOfMismatches } from './job-log.js';
import type { Membership } from './membership.js';

const LOCKED_RETRY_MS = 200;

type OwnNode = Omit<Nodes, 'others'>;
type Jobs = ReadonlyMap<string, Declaration>;

/** Keeps the rows in line with this node's code, the schedule table and their dependencies. */
export class Reconciler {
  readonly routine: Routine;
  /** The rows as of the last round. */
  tasks: ReadonlyMap<string, Task> = new Map();
  /** The schedule table as of the last round. */
  scheduleRows?: ReconcileSnapshot['rows'];
  /** The rows that the last round could not change, as others had locked them. */
  locked: readonly string[] = [];
  readonly homeZones = new HomeZones();
  private dependencies = new Set<string>();

  constructor(
    private readonly context: EngineContext,
    private readonly membership: Membership,
    private readonly onJobsStarted: () => void,
  ) {
    this.routine = new Routine(() => this.refresh(), context.reporter.unexpected);
  }

  /** Has the chains looked at when a run in one has ended. A dependant takes no hand-over while it runs. */
  afterRun(name: string): void {
    const task = this.tasks.get(name);
    const isDependant = task !== undefined && dependenciesOf(task).length > 0;
    if (isDependant || this.dependencies.has(name)) this.routine.within(0);
  }

  private async refresh(): Promise<void> {
    const { catalog, guest, store } = this.context;
    const own = { self: this.membership.describe(), leftAt: this.membership.leftAt };
    const jobs: Jobs = new Map(
      [...catalog.jobs.values()].map((job) => [job.name, job.declaration]),
    );
    // First, or another node could undo a change for want of anyone who declares it.
    await this.membership.publish();
    if (own.self.isGuest) guest.others = await this.membership.others(store);
    const watched = await this.read(jobs);
    this.locked = await this.update(await this.findOutdated(watched, jobs, own), jobs, own);
    for (const [name, declaration] of jobs) {
      if (!this.locked.includes(name)) catalog.jobs.get(name)?.declared(declaration);
    }
    if ([...jobs.values()].some(({ stoppedSince }) => stoppedSince !== undefined))
      this.onJobsStarted();
    if (this.locked.length > 0) this.routine.within(LOCKED_RETRY_MS);
    warnOfMismatches(this.context, watched);
    if (!own.self.isGuest && !this.homeZones.isEmpty) {
      await this.homeZones.giveWay(this.context, await this.membership.others(store));
    }
  }

  /** Reads the rows, once those of new jobs are there and all dependencies are known. */
  private async read(jobs: Jobs): Promise<ReconcileSnapshot> {
    const { store, catalog, clock } = this.context;
    const asked = this.dependencies;
    const absent = [...jobs.keys()].filter((name) => this.tasks.get(name)?.kind !== 'declared');
    const watched = await readReconcileSnapshot(store, [...asked, ...absent]);
    this.tasks = watched.tasks;
    this.scheduleRows = watched.rows;
    this.dependencies = new Set([...watched.tasks.values()].flatMap(dependenciesOf));
    for (const job of catalog.jobs.values()) {
      const task = watched.tasks.get(job.name);
      if (task) job.observe(task);
    }

    const missing = [...jobs.values()].filter(({ name }) => !watched.tasks.has(name));
    if (missing.length > 0) {
      const now = await clock.read(store);
      const created = missing
        .toSorted((a, b) => (a.name < b.name ? -1 : 1))
        .map((job) => createJob(job, now, watched.rows.get(job.name)));
      await insertJobs(this.context, created, watched.rows);
    }
    const isComplete =
      missing.length === 0 && [...this.dependencies].every((name) => asked.has(name));
    return isComplete ? watched : this.read(jobs);
  }

  private async findOutdated(
    { tasks, rows }: ReconcileSnapshot,
    jobs: Jobs,
    own: OwnNode,
  ): Promise<Task[]> {
    const { store, clock, catalog, guest } = this.context;
    const around: DesiredState = {
      jobs,
      rows,
      nodes: { ...own, others: [] },
      find: (name) => tasks.get(name),
    };
    const now = clock.latest();
    const outdated = (among: Task[], by: DesiredState): Task[] =>
      among.filter((task) => {
        try {
          return reconcile(task, by, { now, policy: catalog.policyOf(task) }) !== task;
        } catch (error) {
          // A row that this node cannot read must not keep the others from their changes.
          this.context.reporter.unexpected(error);
          return false;
        }
      });
    // A guest turns no job off, so only the other nodes show that it has to note a job's roles.
    if (own.self.isGuest) {
      return outdated([...tasks.values()], { ...around, nodes: { ...own, others: guest.others } });
    }
    // The other nodes are read only when there is something to disagree about.
    const suspects = outdated([...tasks.values()], around);
    if (!suspects.some(({ name }) => jobs.has(name))) return suspects;
    const others = await this.membership.others(store);
    return outdated(suspects, { ...around, nodes: { ...own, others } });
  }

  /** Decides again under the rows' locks, and gives the names of those that were locked by others. */
  private async update(outdated: readonly Task[], jobs: Jobs, own: OwnNode): Promise<string[]> {
    if (outdated.length === 0) return [];
    const { context } = this;
    const names = outdated.map(({ name }) => name);
    const { changes, rows, locked } = await editTasks(
      context,
      context.store,
      names,
      async (edit) => {
        const tasks = [...edit.tasks.values()];
        const dependencies = await readTasks(edit.store, tasks.flatMap(dependenciesOf));
        const around: DesiredState = {
          jobs,
          rows: await readScheduleRows(edit.store, names),
          nodes: { ...own, others: await this.membership.others(edit.store) },
          find: (name) => dependencies.tasks.get(name),
        };
        const decided = tasks.map((before) => ({
          before,
          after: reconcile(before, around, edit.about(before)),
        }));
        for (const { before, after } of decided) edit.put(before, after);
        return {
          changes: decided,
          rows: around.rows,
          locked: names.filter((name) => !edit.tasks.has(name)),
        };
      },
      'skip',
    );
    for (const { before, after } of changes) {
      reportChange(context, before, after, rows.get(after.name));
      if (dependenciesOf(after).some((name) => !this.dependencies.has(name)))
        this.routine.within(0);
    }
    return locked;
  }
}
