import { Global, Module, type OnApplicationShutdown } from '@nestjs/common';
import { DiscoveryModule } from '@nestjs/core';
import { SchedulerRegistry } from '@nestjs/schedule';
import { Engine } from '../engine.js';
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
  { provide: SchedulerSetup, useFactory: SchedulerSetup.open, inject: [ProviderFinder] },
  {
    provide: Engine,
    useFactory: (setup: SchedulerSetup) => setup.engine,
    inject: [SchedulerSetup],
  },
  { provide: StockTakeover, useFactory: StockTakeover.of, inject: [ProviderFinder] },
  {
    provide: AppCheck,
    useFactory: AppCheck.open,
    inject: [SchedulerSetup, MethodFinder, StockTakeover],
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
