import type { ClaimFilter } from '../../store/store.js';
import { checkName } from '../../support/validation.js';
import { checkingTask } from '../../support/errors.js';
import { holderOfAdded, markOfNode } from '../../task/holders.js';
import { parsePolicy, type PolicyLimits } from '../../task/policy.js';
import { publicName, queueOf, type Task } from '../../task/task.js';
import { AddedJob, type AddedJobHost, type AddedJobRegistration } from './added-job.js';

/** The jobs that the app has added to this node's `SchedulerRegistry`. Each is a function task. */
export class AddedJobs {
  readonly byName = new Map<string, AddedJob>();
  /** The names whose rows do not yet say what this node does, deleted jobs included. */
  readonly unstored = new Set<string>();

  constructor(
    private readonly node: string,
    private readonly limits: PolicyLimits,
  ) {}

  get keepsProcessAlive(): boolean {
    for (const job of this.byName.values()) if (job.keepsProcessAlive) return true;
    return false;
  }

  add(registration: AddedJobRegistration, host: AddedJobHost): AddedJob {
    const job = checkingTask(registration.name, () => {
      checkName(registration.name);
      return new AddedJob(registration, parsePolicy(registration.policy, this.limits), host);
    });
    this.byName.set(job.name, job);
    host.onChange(job.name);
    return job;
  }

  /** The job that a row belongs to, if this node is among its holders. */
  of(task: Task): AddedJob | undefined {
    const job = this.byName.get(publicName(task));
    return job && this.isHolder(task) ? job : undefined;
  }

  /** The row of a job for a claim by name, which `fireOnTick` also makes while the job is stopped here. */
  laneOf(name: string | undefined): ClaimFilter | undefined {
    const row = name === undefined ? undefined : this.byName.get(name)?.row;
    if (row === undefined) return undefined;
    return {
      queue: queueOf(row),
      only: name,
      holder: markOfNode(this.node, this.holds(row, true)),
    };
  }

  /** Takes note of a row that this node has written. */
  observe(task: Task): void {
    const job = task.parent === null ? this.of(task) : undefined;
    if (job) job.row = task;
  }

  /** Whether a claim is to be put back: the app has stopped or deleted the job, and the row did not say so yet. */
  declines(task: Task): boolean {
    if (task.kind !== 'function' || task.parent !== null) return false;
    if (!this.isHolder(task)) return false;
    const job = this.byName.get(task.name);
    return job === undefined || (!job.offered && task.requestedAt === null);
  }

  /** Stores all jobs again: others drop the holders of a node whose heartbeat has lapsed. */
  storeAgain(): void {
    for (const job of this.byName.values()) job.storeAgain(this.unstored.has(job.name));
  }

  /** Whether the row has this node among its holders, started or not. */
  isHolder(task: Task): boolean {
    return this.holds(task, true) || this.holds(task, false);
  }

  private holds({ holders }: Task, started: boolean): boolean {
    return holders.includes(holderOfAdded(this.node, started));
  }
}
