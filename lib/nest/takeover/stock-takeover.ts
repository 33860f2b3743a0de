// This file depends on the private providers of @nestjs/schedule, and checks their shape at boot.
import type { Type } from '@nestjs/common';
import { ScheduleModule, type ScheduleModuleOptions, SchedulerRegistry } from '@nestjs/schedule';
import type { JobHandle } from '../../runtime/job.js';
import type { JobDefinition, StockDecorator } from '../common/job-definition.js';
import { instanceOf, type ProviderFinder, type Wrapper } from '../common/provider-finder.js';
import { AppCronJobs } from './app-cron-jobs.js';
import { declareCron } from './cron-job-facade.js';
import type { CronJob } from './cron-job-methods.js';
import { FireQueue } from './fire-queue.js';
import { RegistryMap } from './registry-map.js';
import { checkStockKeys, unsupported } from './stock-marks.js';
import { timerFacade } from './timer-facade.js';

interface StockExplorer {
  explore?: () => void;
  readonly moduleOptions?: ScheduleModuleOptions;
}

interface StockOrchestrator {
  addCron(target: () => void, options: object): void;
  mountCron(): void;
}

/** For each decorator, the name of its map in the registry and of its option in `ScheduleModule`. */
const FIELDS = { '@Cron': 'cronJobs', '@Interval': 'intervals', '@Timeout': 'timeouts' } as const;
type Field = (typeof FIELDS)[StockDecorator];

/** Stops `@nestjs/schedule` from running jobs, and keeps its `SchedulerRegistry` working. */
export class StockTakeover {
  readonly fires = new FireQueue();
  /** The jobs that the app passes to `addCronJob`. */
  readonly appJobs = new AppCronJobs(this.fires);
  private readonly entries: Record<Field, RegistryMap> = {
    cronJobs: new RegistryMap(this.appJobs),
    intervals: new RegistryMap(),
    timeouts: new RegistryMap(),
  };
  private readonly registry = new SchedulerRegistry();

  private constructor(private readonly stockOptions: ScheduleModuleOptions[]) {}

  /** Runs while Nest creates providers, so before any `onModuleInit`, whatever the order of imports. */
  static async of(this: void, finder: ProviderFinder): Promise<StockTakeover> {
    checkStockKeys();
    // Registries are also found by their module's name, as a library may bring its own copy of the package.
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
      [...stockModules].map((host) =>
        disableExplorer(finder.where((wrapper) => wrapper.host === host)),
      ),
    );
    const takeover = new StockTakeover(stockOptions);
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

  /** Registers a stock job and lists it in the registry, unless `ScheduleModule.forRoot()` turns its kind off. */
  adopt(
    job: JobDefinition,
    stock: StockDecorator,
    register: (job: JobDefinition) => JobHandle,
  ): void {
    if (!this.isOn(stock)) return;
    if (stock === '@Cron') {
      const cron = declareCron(job, makeStockCronJob(), register, this.fires);
      this.appJobs.declared.set(this.entries.cronJobs.adopt(cron.handle, cron.facade), cron);
    } else {
      const handle = register(job);
      this.entries[FIELDS[stock]].adopt(handle, timerFacade(handle));
    }
  }

  /** Stops what the app has added, as `ScheduleModule` does at shutdown. */
  emptyRegistry(): void {
    const { registry } = this;
    for (const name of registry.getTimeouts()) registry.deleteTimeout(name);
    for (const name of registry.getIntervals()) registry.deleteInterval(name);
    for (const name of registry.getCronJobs().keys()) registry.deleteCronJob(name);
  }

  /** Each `ScheduleModule.forRoot()` has its own registry, and the app may inject any, so all get the same maps. */
  private share(registry: object, isRequired: boolean): void {
    for (const [field, shared] of Object.entries(this.entries)) {
      const own: unknown = Reflect.get(registry, field);
      if (own instanceof Map) {
        if (own !== shared) own.forEach((entry, name: string) => shared.set(name, entry));
        Reflect.set(registry, field, shared);
      } else if (isRequired) {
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

/** Stops a `ScheduleModule`'s explorer from finding jobs, and returns that module's options. */
async function disableExplorer(providers: Wrapper[]): Promise<ScheduleModuleOptions> {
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

/** Returns a stopped job of the app's `cron`. Nest has to make it, as this package does not depend on `cron`. */
function makeStockCronJob(): CronJob {
  const Orchestrator = stockProviderWith('addCron', 'mountCron') as
    Type<StockOrchestrator> | undefined;
  if (Orchestrator === undefined) throw unsupported('its orchestrator was not recognized');
  const registry = new SchedulerRegistry();
  const orchestrator = new Orchestrator(registry);
  orchestrator.addCron(() => {}, { name: 'sample', cronTime: '* * * * *', disabled: true });
  orchestrator.mountCron();
  return registry.getCronJob('sample');
}
