import type { DynamicModule, LoggerService, ModuleMetadata } from '@nestjs/common';
import { Test, type TestingModule } from '@nestjs/testing';
import { TypeOrmModule } from '@nestjs/typeorm';
import {
  DistributedScheduleModule,
  type DistributedScheduleOptions,
} from 'nestjs-distributed-schedule';
import {
  SchedulerTestingModule,
  type SchedulerTestingOptions,
  TestScheduler,
} from 'nestjs-distributed-schedule/testing';
import type { DataSourceOptions } from 'typeorm';
import { onCleanup } from '../support/cleanup.js';

export type App = TestingModule & { logs: string[] };

/** A Monday. */
export const START = '2030-01-07T00:00:00.000Z';

/** The policy of a job that sets none. */
export const JOB_POLICY = {
  misfire: 'fire-once',
  misfireThreshold: 60_000,
  overlap: 'skip',
  recover: false,
  transactional: false,
  priority: 'normal',
  jitter: 0,
};

export const QUICK = { pollInterval: 50, refreshInterval: 200 };

/** Boots a Nest application, which is closed afterwards. `logs` holds `level: message`. */
export async function boot(metadata: ModuleMetadata): Promise<App> {
  const logs: string[] = [];
  const writer = (level: string) => (message: unknown) => logs.push(`${level}: ${String(message)}`);
  const logger: LoggerService = {
    log: writer('log'),
    warn: writer('warn'),
    error: writer('error'),
  };
  const app = await Test.createTestingModule(metadata).setLogger(logger).compile();
  await app.init();
  const close = app.close.bind(app);
  let closing: Promise<void> | undefined;
  app.close = () => (closing ??= close());
  onCleanup(
    () => app.close(),
    () => logs.join('\n'),
  );
  return Object.assign(app, { logs });
}

export function typeOrm(options: DataSourceOptions, name?: string): DynamicModule {
  return TypeOrmModule.forRootAsync({
    name,
    useFactory: () => ({ ...options, name, retryAttempts: 0 }),
  });
}

/** A node on the database's real clock. */
export function bootNode(
  database: DataSourceOptions,
  { imports = [], ...metadata }: ModuleMetadata,
  options: DistributedScheduleOptions = {},
): Promise<App> {
  const scheduler = DistributedScheduleModule.forRoot({ ...QUICK, ...options });
  return boot({ ...metadata, imports: [typeOrm(database), scheduler, ...imports] });
}

/** A node on the manual clock, which starts at `START`. */
export async function simulate(
  { imports = [], ...metadata }: ModuleMetadata,
  options: SchedulerTestingOptions = {},
): Promise<{ app: App; scheduler: TestScheduler }> {
  const kit = SchedulerTestingModule.forRoot({ now: START, timeZone: 'UTC', ...options });
  const app = await boot({ ...metadata, imports: [...imports, kit] });
  return { app, scheduler: app.get(TestScheduler) };
}

/** Each run as `name@<seconds after START>`. */
export function timeline(runs: { name: string; ranAt: Date }[]): string[] {
  return runs.map(({ name, ranAt }) => `${name}@${(ranAt.getTime() - Date.parse(START)) / 1000}`);
}
