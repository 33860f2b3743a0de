import { Injectable } from '@nestjs/common';
import type { JobHandle } from '../../runtime/job.js';
import { checking, checkingTask, InvalidTaskError } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { JobDefinition } from '../common/job-definition.js';
import { Placeholders } from '../common/placeholders.js';
import { marksBy } from '../decorators/marks.js';
import { LocalJobs } from '../local/local-jobs.js';
import { SchedulerSetup } from '../setup/scheduler-setup.js';
import { StockTakeover } from '../takeover/stock-takeover.js';
import { AppCheck } from './app-check.js';
import { configuredJobs } from './configured-jobs.js';
import { jobsOf } from './decorated-jobs.js';
import { type FoundMethod, MethodFinder } from './method-finder.js';

/** Registers the app's jobs and task handlers with the engine, or with `LocalJobs` if they run on every node. */
@Injectable()
export class JobExplorer {
  /** Where each name is declared. */
  private readonly origins = new Map<string, string>();

  constructor(
    private readonly setup: SchedulerSetup,
    private readonly methods: MethodFinder,
    private readonly placeholders: Placeholders,
    private readonly takeover: StockTakeover,
    private readonly localJobs: LocalJobs,
    private readonly appCheck: AppCheck,
  ) {}

  async explore(): Promise<void> {
    for (const method of this.methods.markedMethods()) {
      for (const job of jobsOf(method)) this.addJob(job);
      this.addHandlers(method);
    }
    const configured: JobDefinition[] = [];
    for (const configurer of this.methods.configurers()) {
      for (const job of await configuredJobs(configurer)) {
        this.addJob(job);
        configured.push(job);
      }
    }
    // The first check could not see these jobs, nor the methods of providers that a factory makes.
    await this.appCheck.run(configured);
  }

  private addHandlers(method: FoundMethod): void {
    for (const { name, schema, policy } of marksBy(method.marks, '@TaskHandler')) {
      this.reserveName(`task handlers are named ${show(name)}`, method.origin);
      checking(method.origin, () =>
        this.setup.engine.addHandler({
          name,
          schema,
          policy: this.placeholders.fill(policy),
          run: (payload, run) => method.call(run, payload, run),
        }),
      );
    }
  }

  private addJob(given: JobDefinition): void {
    const job = checkingTask(given.name, () => ({
      ...given,
      when: this.placeholders.fill(given.when),
      policy: this.placeholders.fill(given.policy),
    }));
    if (job.stock === undefined) this.register(job);
    else this.takeover.adopt(job, job.stock, (adopted) => this.register(adopted));
  }

  private register(job: JobDefinition): JobHandle {
    const { origin, stock, stockPolicy, onEveryNode, ...registration } = job;
    if (stock === '@Timeout' || onEveryNode || this.setup.options.exclude?.(job.name)) {
      return this.localJobs.add(job);
    }
    this.reserveName(`jobs are named ${show(job.name)}`, origin);
    return this.setup.engine.addJob({ ...registration, policy: { ...stockPolicy, ...job.policy } });
  }

  private reserveName(what: string, origin: string): void {
    const first = this.origins.get(what);
    if (first !== undefined) {
      throw new InvalidTaskError(
        `Two ${what}: ${first} and ${origin}. Give each a name of its own; ` +
          'if one class is provided twice, provide it in one module and export it',
      );
    }
    this.origins.set(what, origin);
  }
}
