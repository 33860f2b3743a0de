import { Global, Module, type OnApplicationShutdown } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { SchedulerRegistry } from '@nestjs/schedule';
import { Engine } from '../engine.js';
import { BootGuard } from './container/boot-guard.js';
import { LazyModules } from './container/lazy-modules.js';
import { AppCheck } from './discovery/app-check.js';
import { JobExplorer } from './discovery/job.explorer.js';
import { MethodFinder } from './discovery/method-finder.js';
import { Placeholders } from './common/placeholders.js';
import { DynamicTaskService } from './dynamic-task.service.js';
import { LocalJobs } from './local/local-jobs.js';
import { lockProviders } from './locks/lock.providers.js';
import { ProviderFinder } from './common/provider-finder.js';
import { SchedulerSetup } from './setup/scheduler-setup.js';
import { SchedulerShutdown } from './scheduler-shutdown.js';
import { SchedulerService } from './scheduler.service.js';
import { StockTakeover } from './takeover/stock-takeover.js';

const shared = [
  BootGuard,
  LazyModules,
  {
    provide: SchedulerSetup,
    useFactory: (boot: BootGuard, finder: ProviderFinder) =>
      boot.open(
        () => SchedulerSetup.open(finder),
        (setup) => setup.engine.close().finally(() => setup.closeDatabase()),
      ),
    inject: [BootGuard, ProviderFinder],
  },
  {
    provide: Engine,
    useFactory: (setup: SchedulerSetup) => setup.engine,
    inject: [SchedulerSetup],
  },
  { provide: StockTakeover, useFactory: StockTakeover.of, inject: [ProviderFinder] },
  {
    provide: AppCheck,
    useFactory: (boot: BootGuard, ...parts: Parameters<typeof AppCheck.open>) =>
      boot.open(() => AppCheck.open(...parts)),
    inject: [BootGuard, SchedulerSetup, MethodFinder, StockTakeover],
  },
  ...lockProviders({
    useFactory: ({ database: { dataSource }, options, engine, clock }: SchedulerSetup) => {
      const { locks, schema, tablePrefix, createTables } = options;
      const { nodeId, lease } = engine.settings;
      return { dataSource, locks, schema, tablePrefix, createTables, nodeId, lease, clock };
    },
    // A refusal by AppCheck closes the database, which must not happen while the locks use it.
    inject: [SchedulerSetup, AppCheck],
  }),
  ProviderFinder,
  JobExplorer,
  LocalJobs,
  DynamicTaskService,
  SchedulerService,
  SchedulerRegistry,
  SchedulerShutdown,
];

/** Provides the app's single scheduler to every module. */
@Global()
@Module({
  imports: [DiscoveryModule],
  providers: [...shared, MethodFinder, Placeholders],
  exports: shared,
})
export class SchedulerCoreModule implements OnApplicationShutdown {
  constructor(private readonly setup: SchedulerSetup) {}

  /** Nest calls this after the hooks of the providers, so the node and the locks have closed. */
  onApplicationShutdown(): Promise<void> {
    return this.setup.closeDatabase();
  }
}
