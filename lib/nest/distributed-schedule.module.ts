import { type DynamicModule, Module, type Provider } from '@nestjs/common';
import { checkKeys } from '../support/validation.js';
import { distinctModule } from './common/distinct-module.js';
import type {
  DistributedScheduleAsyncOptions,
  DistributedScheduleOptions,
  DistributedScheduleOptionsFactory,
} from './setup/distributed-schedule.options.js';
import { SchedulerCoreModule } from './scheduler-core.module.js';
import { SchedulerLifecycleModule } from './scheduler-lifecycle.module.js';
import { MODULE_OPTIONS } from './setup/scheduler-setup.js';

/**
 * Runs each `@Cron` and `@Interval` of the app once per cluster, and provides `DynamicTaskService`,
 * `SchedulerService`, `LockService` and `SchedulerRegistry` to every module.
 */
// Nest makes one instance of each static module, so a second forRoot() starts no second scheduler.
@Module({ imports: [SchedulerCoreModule, SchedulerLifecycleModule] })
export class DistributedScheduleModule {
  /** Creates the module. Import it once, in the root module. */
  static forRoot(options: DistributedScheduleOptions = {}): DynamicModule {
    return {
      module: DistributedScheduleModule,
      providers: [{ provide: MODULE_OPTIONS, useFactory: () => options }, distinctModule()],
    };
  }

  /** Like `forRoot()`, with options that come from other providers. */
  static forRootAsync(options: DistributedScheduleAsyncOptions): DynamicModule {
    const providers = [...optionProviders(options), distinctModule()];
    return { module: DistributedScheduleModule, imports: options.imports, providers };
  }
}

function optionProviders(options: DistributedScheduleAsyncOptions): Provider[] {
  const what = 'DistributedScheduleModule.forRootAsync()';
  checkKeys(options, ['imports', 'useFactory', 'inject', 'useClass', 'useExisting'], what);
  const { useFactory, inject, useClass, useExisting } = options;
  if ([useFactory, useClass, useExisting].filter(Boolean).length !== 1) {
    throw new Error(`${what} needs exactly one of useFactory, useClass and useExisting`);
  }
  if (useFactory) return [{ provide: MODULE_OPTIONS, useFactory, inject }];
  const fromFactory: Provider = {
    provide: MODULE_OPTIONS,
    useFactory: (factory: DistributedScheduleOptionsFactory) =>
      factory.createDistributedScheduleOptions(),
    inject: [(useClass ?? useExisting)!],
  };
  return useClass ? [useClass, fromFactory] : [fromFactory];
}
