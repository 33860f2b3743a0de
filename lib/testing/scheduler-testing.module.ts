import { type DynamicModule, Module } from '@nestjs/common';
import { DistributedScheduleModule } from '../nest/distributed-schedule.module.js';
import type { DistributedScheduleOptions } from '../nest/setup/distributed-schedule.options.js';
import { SIMULATION } from '../nest/setup/scheduler-setup.js';
import { checkTime, ManualSimulation } from './manual-simulation.js';
import { TestScheduler } from './test-scheduler.js';

/** Where the clock starts, and module options that replace the app's. */
export interface SchedulerTestingOptions extends DistributedScheduleOptions {
  /** The time at which the manual clock starts. Default: the real time. */
  now?: Date | string;
}

/**
 * Puts the scheduler on a manual clock, and provides the `TestScheduler` that moves it. Import it
 * beside the app's own module, or in place of `DistributedScheduleModule`.
 */
@Module({
  imports: [DistributedScheduleModule],
  providers: [TestScheduler],
  exports: [TestScheduler],
})
export class SchedulerTestingModule {
  /** Uses the test's DataSource or, where it has none, SQLite in memory through better-sqlite3. */
  static forRoot({ now, ...overrides }: SchedulerTestingOptions = {}): DynamicModule {
    const simulate = (): ManualSimulation =>
      new ManualSimulation(now === undefined ? Date.now() : checkTime(now, 'now'), {
        runTasks: true,
        ...overrides,
      });
    return {
      module: SchedulerTestingModule,
      providers: [{ provide: SIMULATION, useFactory: simulate }],
    };
  }
}
