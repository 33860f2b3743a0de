export { currentRun } from './runtime/current-run.js';
export type {
  RunFinishedEvent,
  RunStartedEvent,
  SchedulerErrorEvent,
  SchedulerEventMap,
  SchedulerEvents,
  TaskEvent,
  TaskOverdueEvent,
} from './runtime/events.js';
export type { HistoryOptions } from './runtime/options.js';
export type {
  ActiveTaskFilter,
  ScheduleOptions,
  ScheduleResult,
  StoredWork,
  TaskEntry,
  TaskFunction,
  TaskWork,
  TransactionOptions,
} from './runtime/work.js';
export type { SchedulerAlertHandler } from './monitoring/alerts.js';
export { OnEveryNode } from './nest/decorators/on-every-node.decorator.js';
export { Scheduled, type ScheduledOptions } from './nest/decorators/scheduled.decorator.js';
export { SchedulingConfigurer } from './nest/decorators/scheduling-configurer.decorator.js';
export { TaskHandler } from './nest/decorators/task-handler.decorator.js';
export { TaskOptions } from './nest/decorators/task-options.decorator.js';
export {
  defineTask,
  type Jsonified,
  type PayloadOf,
  type TaskType,
} from './nest/decorators/define-task.js';
export { DistributedScheduleModule } from './nest/distributed-schedule.module.js';
export type {
  AlertOptions,
  DistributedScheduleAsyncOptions,
  DistributedScheduleOptions,
  DistributedScheduleOptionsFactory,
} from './nest/setup/distributed-schedule.options.js';
export { DynamicTaskService } from './nest/dynamic-task.service.js';
export * from './nest/locks/index.js';
export type {
  ScheduledTaskRegistrar,
  Trigger,
} from './nest/decorators/scheduled-task-registrar.js';
export { schedulerMigrations } from './nest/scheduler-migrations.js';
export { SchedulerService } from './nest/scheduler.service.js';
export { createScheduleEntity, ScheduleEntity } from './store/schedule.entity.js';
export type { TableOptions } from './store/tables.js';
export {
  ConflictError,
  DeclaredJobError,
  InvalidTaskError,
  SchedulerDatabaseError,
} from './support/errors.js';
export type { CalendarInfo } from './task/calendars/views.js';
export type * from './task/control-views.js';
export type { LimitOptions, LimitRules, Rate } from './task/limits/limit.js';
export type * from './task/limits/views.js';
export { nextRuns, type NextRunsOptions } from './task/next-runs.js';
export type * from './task/page.js';
export type { PayloadSchema } from './task/payload.js';
export type { Priority, RetryPolicy, TaskPolicy } from './task/policy.js';
export type { Progress, ProgressInfo } from './task/progress.js';
export type { RunError } from './task/run-record.js';
export type * from './task/run-views.js';
export { NonRetryableError, RetryAfterError } from './task/run/retry-errors.js';
export type { CronSchedule } from './task/schedule/cron.js';
export type {
  ExclusiveOneOffSchedule as OneOffSchedule,
  ExclusiveRecurringSchedule as RecurringSchedule,
} from './task/schedule/exclusive.js';
export type { FixedDelaySchedule } from './task/schedule/fixed-delay.js';
export type { FixedRateSchedule } from './task/schedule/fixed-rate.js';
export type { ScheduleInfo, ScheduleInterval } from './task/schedule/kind.js';
export type { TaskRun } from './task/task-run.js';
export type { RunOutcome, TaskKind } from './task/task.js';
export type * from './task/views.js';
export type { OnHoliday } from './time/calendar.js';
export type { CalendarDefinition } from './time/calendar-definition.js';
export type { DayMatch } from './time/cron.js';
export type { DateTime } from './time/date-time.js';
export type { Duration } from './time/duration.js';
