import type { TaskFunction } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';
import type { CronSchedule } from '../../task/schedule/cron.js';
import type { FixedDelaySchedule } from '../../task/schedule/fixed-delay.js';
import type { FixedRateSchedule } from '../../task/schedule/fixed-rate.js';
import type { Duration } from '../../time/duration.js';
import type { Exclusive, ExclusiveRecurringSchedule } from '../common/schedule-types.js';

type TriggerResult = ExclusiveRecurringSchedule | null | undefined;

/** Returns a job's current schedule, or nothing to turn the job off. If it throws, the last schedule stays. */
export type Trigger = () => TriggerResult | Promise<TriggerResult>;

/** Declares jobs from a `SchedulingConfigurer`. Each runs once per tick in the cluster. */
export interface ScheduledTaskRegistrar {
  /** Adds a job whose schedule `trigger` returns. The trigger is called at boot and every `refreshInterval`. */
  addTriggerTask(name: string, work: TaskFunction, trigger: Trigger, policy?: TaskPolicy): void;
  /** Adds a job that runs on a cron. */
  addCronTask(
    name: string,
    work: TaskFunction,
    cron: string | Exclusive<CronSchedule>,
    policy?: TaskPolicy,
  ): void;
  /** Adds a job with a fixed time from one tick to the next, without drift. */
  addFixedRateTask(
    name: string,
    work: TaskFunction,
    rate: Duration | Exclusive<FixedRateSchedule>,
    policy?: TaskPolicy,
  ): void;
  /** Adds a job that runs a fixed time after its last run ended. */
  addFixedDelayTask(
    name: string,
    work: TaskFunction,
    delay: Duration | Exclusive<FixedDelaySchedule>,
    policy?: TaskPolicy,
  ): void;
}
