export type { InterruptOptions } from './interruptions.js';
export {
  SchedulerTestingModule,
  type SchedulerTestingOptions,
} from './scheduler-testing.module.js';
export { type TestRun, TestScheduler } from './test-scheduler.js';
