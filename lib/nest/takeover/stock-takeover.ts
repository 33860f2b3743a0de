// All that we assume of the private parts of @nestjs/schedule is in this file, and is checked at boot.
import type { Type } from '@nestjs/common';
import { ScheduleModule, type ScheduleModuleOptions, SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/catalog/job.js';
import type { TaskFunction } from '../../runtime/work.js';
import type { JobDefinition, StockDecorator } from '../common/job-definition.js';
import { instanceOf, type ProviderFinder, type Wrapper } from '../common/provider-finder.js';
import { AppCronJobs } from './app-cron-jobs.js';
import { cronJobFacade } from './cron-job-facade.js';
import type { CronJob } from './cron-job-methods.js';
import { Entries } from './registry-map.js';
import { checkStockKeys } from './stock-marks.js';
import { timerFacade } from './timer-facade.js';
import { unsupported } from './unsupported.js';

interface StockExplorer {
  explore?: () => void;
  readonly moduleOptions?: ScheduleModuleOptions;
}

interface StockOrchestrator {
  addCron(target: () => void, options: object): void;
  mountCron(): void;
}

/** The field of the registry, which is also the option of `ScheduleModule`, for each decorator. */
const FIELDS = { '@Cron': 'cronJobs', '@Interval': 'intervals', '@Timeout': 'timeouts' } as const;
type Field = (typeof FIELDS)[StockDecorator];

/** Keeps `@nestjs/schedule` from running anything, and its `SchedulerRegistry` answering. */
export class StockTakeover {
  /** The jobs that the app gives to `addCronJob`. */
  readonly appJobs = new AppCronJobs((work) => this.onceStarted(work));
  private readonly entries: Record<Field, Entries> = {
    cronJobs: new Entries(this.appJobs),
    intervals: new Entries(),
    timeouts: new Entries(),
  };
  private specimen?: CronJob;
  /** What waits for the scheduler to start; undefined once it has. */
  private early?: (() => Promise<void>)[] = [];

  private constructor(
    private readonly registry: SchedulerRegistry,
    private readonly stockOptions: ScheduleModuleOptions[],
  ) {}

  /** Runs while Nest creates providers, so before any `onModuleInit`, whatever the order of imports. */
  static async of(finder: ProviderFinder): Promise<StockTakeover> {
    checkStockKeys();
    // By name too: a library may bring its own copy of the package.
    const registries = await Promise.all(
      finder
        .where((wrapper) => wrapper.token === SchedulerRegistry || isStock(wrapper, 'doesExist'))
        .map(instanceOf<SchedulerRegistry>),
    );
    const stockModules = new Set(
      finder
        .where((wrapper) => isStockOptions(wrapper) || isStock(wrapper, 'lookupSchedulers'))
        .map(({ host }) => host),
    );
    const stockOptions = await Promise.all(
      [...stockModules].map((host) => silence(finder.where((wrapper) => wrapper.host === host))),
    );
    const takeover = new StockTakeover(new SchedulerRegistry(), stockOptions);
    takeover.share(takeover.registry, true);
    for (const registry of registries) takeover.share(registry, false);
    return takeover;
  }

  /** Whether jobs of this decorator run at all: `ScheduleModule.forRoot()` can turn a kind off. */
  isOn(stock: StockDecorator): boolean {
    return (
      this.stockOptions.length === 0 || this.stockOptions.some((given) => given[FIELDS[stock]])
    );
  }

  /** Places a stock job and lists it in the registry, unless `ScheduleModule.forRoot()` turns its kind off. */
  adopt(job: JobDefinition, stock: StockDecorator, place: (job: JobDefinition) => JobHandle): void {
    if (!this.isOn(stock)) return;
    if (stock === '@Cron') return this.adoptCron(job, place);
    const handle = place(job);
    this.entries[FIELDS[stock]].adopt(handle, timerFacade(handle));
  }

  /** Fires the ticks that the app asked for during the boot. Resolves when they end, and never rejects. */
  async start(): Promise<void> {
    const early = this.early ?? [];
    this.early = undefined;
    await Promise.all(early.map((fire) => fire()));
  }

  /** Stops what the app has added, as `ScheduleModule` does at shutdown. */
  emptyRegistry(): void {
    const { registry } = this;
    for (const name of registry.getTimeouts()) registry.deleteTimeout(name);
    for (const name of registry.getIntervals()) registry.deleteInterval(name);
    for (const name of registry.getCronJobs().keys()) registry.deleteCronJob(name);
  }

  private adoptCron(job: JobDefinition, place: (job: JobDefinition) => JobHandle): void {
    let work: TaskFunction | undefined;
    const { handle, facade } = cronJobFacade(
      (this.specimen ??= makeStockCronJob()),
      job,
      (shown) => place({ ...shown, run: (run) => (work ?? shown.run)(run) }),
      this.onceStarted,
    );
    const key = this.entries.cronJobs.adopt(handle, facade);
    this.appJobs.declared.set(key, { handle, facade, replaceWork: (other) => (work = other) });
  }

  /** A bootstrap hook must not wait for a run, which can start only after all such hooks. */
  private readonly onceStarted = async (work: () => Promise<void>): Promise<void> => {
    if (this.early) this.early.push(work);
    else await work();
  };

  /** Each `ScheduleModule.forRoot()` has a registry of its own, and the app may inject any of them. */
  private share(registry: object, mustFit: boolean): void {
    for (const [field, shared] of Object.entries(this.entries)) {
      const own: unknown = Reflect.get(registry, field);
      if (own instanceof Map) {
        if (own !== shared) own.forEach((entry, name: string) => shared.set(name, entry));
        Reflect.set(registry, field, shared);
      } else if (mustFit) {
        throw unsupported(`SchedulerRegistry has no map of ${field}`);
      }
    }
  }
}

/** Returns the hook in which the installed `ScheduleModule` empties the registry. Versions 4 and 5 use the later one. */
export function stockShutdownHook(): 'beforeApplicationShutdown' | 'onApplicationShutdown' {
  const hook = 'beforeApplicationShutdown';
  return stockProviderWith(hook) ? hook : 'onApplicationShutdown';
}

function stockProviderWith(...methods: string[]): unknown {
  const providers = (Reflect.getMetadata('providers', ScheduleModule) ?? []) as unknown[];
  return providers.find((provider) => methods.every((method) => hasMethod(provider, method)));
}

function isInStockModule({ host }: Wrapper): boolean {
  return host?.metatype === ScheduleModule || host?.name === 'ScheduleModule';
}

function isStock(wrapper: Wrapper, method: string): boolean {
  return isInStockModule(wrapper) && hasMethod(wrapper.metatype, method);
}

function isStockOptions(wrapper: Wrapper): boolean {
  return isInStockModule(wrapper) && wrapper.token === 'SCHEDULE_MODULE_OPTIONS';
}

function hasMethod(type: unknown, method: string): boolean {
  const prototype = (type as { prototype?: Record<string, unknown> } | null)?.prototype;
  return typeof prototype?.[method] === 'function';
}

/** Makes the explorer among a stock module's providers find nothing, and gives the module's options. */
async function silence(providers: Wrapper[]): Promise<ScheduleModuleOptions> {
  const wrapper = providers.find((it) => isStock(it, 'explore'));
  const explorer = wrapper && (await instanceOf<StockExplorer>(wrapper));
  // Version 4.0 has no options, and runs every kind of job.
  const options = providers.some(isStockOptions)
    ? explorer?.moduleOptions
    : { cronJobs: true, intervals: true, timeouts: true };
  if (explorer === undefined || options === undefined) {
    throw unsupported('its explorer was not recognized');
  }
  explorer.explore = () => {};
  return options;
}

/** A stopped job, whose classes are those of the app's own copy of `cron`, on which we do not depend. */
function makeStockCronJob(): CronJob {
  const Orchestrator = stockProviderWith('addCron', 'mountCron') as
    Type<StockOrchestrator> | undefined;
  if (Orchestrator === undefined) throw unsupported('its orchestrator was not recognized');
  const registry = new SchedulerRegistry();
  const orchestrator = new Orchestrator(registry);
  orchestrator.addCron(() => {}, { name: 'specimen', cronTime: '* * * * *', disabled: true });
  orchestrator.mountCron();
  return registry.getCronJob('specimen');
}
