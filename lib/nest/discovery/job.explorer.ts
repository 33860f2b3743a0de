import { Injectable } from '@nestjs/common';
import type { JobHandle } from '../../runtime/job.js';
import { checking, checkingTask, InvalidTaskError } from '../../support/errors.js';
import { show } from '../../support/show.js';
import type { JobDefinition } from '../common/job-definition.js';
import { Placeholders } from '../common/placeholders.js';
import { LazyModules } from '../container/lazy-modules.js';
import { marksBy } from '../decorators/marks.js';
import { LocalJobs } from '../local/local-jobs.js';
import { SchedulerSetup } from '../setup/scheduler-setup.js';
import { StockTakeover } from '../takeover/stock-takeover.js';
import { AppCheck } from './app-check.js';
import { configuredJobs } from './configured-jobs.js';
import { jobsOf } from './decorated-jobs.js';
import { type BoundMethod, type FoundMethod, MethodFinder } from './method-finder.js';

/** Registers the app's jobs and task handlers with the engine, or with `LocalJobs` if they run on every node. */
@Injectable()
export class JobExplorer {
  /** Where each name is declared. */
  private readonly origins = new Map<string, string>();
  /** The prototypes whose methods are registered. */
  private readonly explored = new Set<object>();
  private readonly configured: JobDefinition[] = [];

  constructor(
    private readonly setup: SchedulerSetup,
    private readonly methods: MethodFinder,
    private readonly placeholders: Placeholders,
    private readonly takeover: StockTakeover,
    private readonly localJobs: LocalJobs,
    private readonly appCheck: AppCheck,
    private readonly lazyModules: LazyModules,
  ) {}

  /** Registers what the app has gained since the last call. The node must not have started. */
  async explore(): Promise<void> {
    const { methods, configurers } = this.takeUnseen(this.explored);
    for (const method of methods) {
      for (const job of jobsOf(method)) this.addJob(job);
      this.addHandlers(method);
    }
    for (const configurer of configurers) {
      for (const job of await configuredJobs(configurer)) {
        this.addJob(job);
        this.configured.push(job);
      }
    }
    // The first check could not see these jobs, nor the methods of providers that a factory makes.
    await this.appCheck.run(this.configured);
  }

  /**
   * Names in an error each method that `explore` has not seen, now and after each lazy load. The load
   * itself succeeds, as it does under `@nestjs/schedule`, since the app may need the rest of the module.
   */
  reportMissed(reasonFor: (module: string) => string): void {
    const isOn = ({ stockMarks }: FoundMethod): boolean =>
      stockMarks.length === 0 || stockMarks.some(({ decorator }) => this.takeover.isOn(decorator));
    const seen = new Set(this.explored);
    const report = (): void => {
      const { methods, configurers } = this.takeUnseen(seen);
      for (const { origin, module } of [...methods.filter(isOn), ...configurers]) {
        const error = new InvalidTaskError(`${origin} will not run: ${reasonFor(module)}`);
        this.setup.engine.reportError('A job or task handler is ignored', {
          source: 'schedule',
          error,
        });
      }
    };
    report();
    this.lazyModules.onLoad(report);
  }

  /** Goes by class, because a lazy load can make a second instance of a provider whose jobs already run. */
  private takeUnseen(seen: Set<object>): { methods: FoundMethod[]; configurers: BoundMethod[] } {
    const isUnseen = ({ prototype }: BoundMethod): boolean => !seen.has(prototype);
    const methods = this.methods.markedMethods().filter(isUnseen);
    const configurers = this.methods.configurers().filter(isUnseen);
    for (const { prototype } of [...methods, ...configurers]) seen.add(prototype);
    return { methods, configurers };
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
