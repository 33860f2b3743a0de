import type { FactoryProvider, ModuleMetadata, Type } from '@nestjs/common';
import type { DataSource, DataSourceOptions } from 'typeorm';
import type { EngineOptions } from '../../runtime/options.js';
import type { SchedulerAlertHandler } from '../../monitoring/alerts.js';
import type { LockModuleOptions } from '../locks/index.js';

/** Where alerts go when a task keeps failing, recovers, is overdue or is lost. */
export interface AlertOptions {
  /** One of the app's providers. If no module provides the class, it is created with the global providers. */
  handler: Type<SchedulerAlertHandler>;
  /** How many consecutive failures raise an alert. */
  afterFailures?: number;
}

/** The options of `DistributedScheduleModule.forRoot()`. */
export interface DistributedScheduleOptions extends EngineOptions {
  /**
   * Where the scheduler's tables are: one of the app's DataSources or its name, or the options of a
   * separate one, which the module opens and closes. Default: the app's default DataSource.
   */
  dataSource?: string | DataSource | DataSourceOptions;
  /** True for a job that stays on every node, such as a library's. Gets its `name`, else `Class.method`. */
  exclude?: (name: string) => boolean;
  /** Alerts for failing, overdue and lost tasks. None by default. */
  alerts?: AlertOptions;
  /** Named locks: where they are kept, and their defaults. */
  locks?: LockModuleOptions;
}

/** A provider that creates the module's options. */
export interface DistributedScheduleOptionsFactory {
  /** Called once, at boot. */
  createDistributedScheduleOptions():
    DistributedScheduleOptions | Promise<DistributedScheduleOptions>;
}

/** The options of `forRootAsync()`. Set exactly one of `useFactory`, `useClass` and `useExisting`. */
export interface DistributedScheduleAsyncOptions {
  /** Modules that export what the factory needs. */
  imports?: ModuleMetadata['imports'];
  /** Returns the options. The providers that it injects must not itself depend on the scheduler. */
  useFactory?: (
    ...dependencies: never[]
  ) => DistributedScheduleOptions | Promise<DistributedScheduleOptions>;
  /** The providers that `useFactory` is called with. */
  inject?: FactoryProvider['inject'];
  /** A class to create and ask for the options. */
  useClass?: Type<DistributedScheduleOptionsFactory>;
  /** An existing provider to ask for the options. */
  useExisting?: Type<DistributedScheduleOptionsFactory>;
}
