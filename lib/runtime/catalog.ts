import { EventEmitter } from 'node:events';
import { newToken } from '../store/store.js';
import { checking, checkingTask } from '../support/errors.js';
import { show } from '../support/show.js';
import { checkName } from '../support/validation.js';
import { parsePolicy, type Policy } from '../task/policy.js';
import type { Task } from '../task/task.js';
import type { HandlerRegistration, JobRegistration } from './work.js';
import { AddedJobs } from './added-jobs.js';
import { HeldFunctions } from './functions.js';
import { Job, type JobHost } from './job.js';

/** A `@TaskHandler`, with the module's defaults in its policy. */
export interface Handler extends HandlerRegistration {
  readonly policy: Policy;
}

/** The code that this node can run: its jobs, its handlers and its functions. Emits `jobChanged` when the app changes a job. */
export class Catalog extends EventEmitter<{ jobChanged: [] }> {
  /** This process's identity in the cluster. The `nodeId` option is only a label. */
  readonly node = newToken();
  readonly jobs = new Map<string, Job>();
  readonly handlers = new Map<string, Handler>();
  readonly added: AddedJobs;
  readonly functions: HeldFunctions;

  constructor(private readonly parts: Omit<JobHost, 'onChange' | 'fire'>) {
    super();
    this.added = new AddedJobs(this.node, parts.settings);
    this.functions = new HeldFunctions(this.node, this.added);
  }

  /** `fire` runs the job outside its schedule. */
  addJob(registration: JobRegistration, fire: () => Promise<void>): Job {
    return checkingTask(registration.name, () => {
      const name = checkName(registration.name);
      if (this.jobs.has(name)) throw new Error('two jobs have this name; give one of them another');
      const policy = this.merge(registration.policy);
      const onChange = (): void => void this.emit('jobChanged');
      const job = new Job(registration, policy, { ...this.parts, onChange, fire });
      this.jobs.set(name, job);
      return job;
    });
  }

  addHandler(registration: HandlerRegistration): void {
    checking(`Handler ${show(registration.name)}`, () => {
      const name = checkName(registration.name);
      if (this.handlers.has(name)) throw new Error('two methods handle this name');
      this.handlers.set(name, { ...registration, policy: this.merge(registration.policy) });
    });
  }

  /** Updates what a job knows of its row, after this node has written the row. */
  observe(task: Task): void {
    if (task.parent !== null) return;
    const added = this.added.of(task);
    if (added) added.row = task;
    this.jobOf(task)?.observe(task);
  }

  /** The job that a row belongs to, if this node declares it. */
  jobOf({ kind, handler }: Pick<Task, 'kind' | 'handler'>): Job | undefined {
    return kind === 'declared' && handler !== null ? this.jobs.get(handler) : undefined;
  }

  /** The handler of a stored task, if this node has it. */
  handlerOf({ kind, handler }: Pick<Task, 'kind' | 'handler'>): Handler | undefined {
    return kind === 'stored' && handler !== null ? this.handlers.get(handler) : undefined;
  }

  /** A task's whole policy, as far as this node knows it. */
  policyOf(task: Pick<Task, 'kind' | 'handler' | 'policy' | 'parent'>): Policy {
    if (task.kind === 'declared') {
      return (task.parent === null && this.jobOf(task)?.policy) || task.policy;
    }
    const base = this.handlerOf(task)?.policy ?? this.parts.settings.defaults;
    return Object.keys(task.policy).length === 0 ? base : { ...base, ...task.policy };
  }

  /** Whether waiting for this node's work keeps the process alive. */
  get keepsProcessAlive(): boolean {
    if (this.handlers.size > 0 || this.functions.keepsProcessAlive) return true;
    return [...this.jobs.values()].some((job) => job.offered && !job.registration.unref);
  }

  /** Whether a job, a handler or the module's defaults ask for a transaction. */
  get hasTransactionalWork(): boolean {
    const declared = [...this.jobs.values(), ...this.handlers.values()];
    return [this.parts.settings.defaults, ...declared.map(({ policy }) => policy)].some(
      ({ transactional }) => transactional,
    );
  }

  private merge(own: unknown): Policy {
    return { ...this.parts.settings.defaults, ...parsePolicy(own, this.parts.settings) };
  }
}
