import type { TaskFunction } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';
import type {
  CronOptions,
  Exclusive,
  ExclusiveRecurringSchedule,
  FixedDelayOptions,
  FixedRateOptions,
} from '../../task/schedule/exclusive.js';
import type { Duration } from '../../time/duration.js';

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
    cron: string | Exclusive<CronOptions>,
    policy?: TaskPolicy,
  ): void;
  /** Adds a job with a fixed time from one tick to the next, without drift. */
  addFixedRateTask(
    name: string,
    work: TaskFunction,
    rate: Duration | Exclusive<FixedRateOptions>,
    policy?: TaskPolicy,
  ): void;
  /** Adds a job that runs a fixed time after its last run ended. */
  addFixedDelayTask(
    name: string,
    work: TaskFunction,
    delay: Duration | Exclusive<FixedDelayOptions>,
    policy?: TaskPolicy,
  ): void;
}
