import type { TaskFunction } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';
import type {
  CronSchedule,
  FixedDelaySchedule,
  FixedRateSchedule,
  RecurringSchedule,
} from '../../task/schedule/schedule.js';
import type { Duration } from '../../time/duration.js';

type TriggerAnswer = RecurringSchedule | null | undefined;

/** Gives a job's present schedule, or nothing to turn it off. If it throws, the last schedule stays. */
export type Trigger = () => TriggerAnswer | Promise<TriggerAnswer>;

/** Declares jobs from a `SchedulingConfigurer`. Each runs once per tick in the cluster. */
export interface ScheduledTaskRegistrar {
  /** A job whose schedule `trigger` gives. It is asked at boot and then every `refreshInterval`. */
  addTriggerTask(name: string, work: TaskFunction, trigger: Trigger, policy?: TaskPolicy): void;
  /** A job on a cron. */
  addCronTask(
    name: string,
    work: TaskFunction,
    cron: string | CronSchedule,
    policy?: TaskPolicy,
  ): void;
  /** A job that runs from start to start, without drift. */
  addFixedRateTask(
    name: string,
    work: TaskFunction,
    rate: Duration | FixedRateSchedule,
    policy?: TaskPolicy,
  ): void;
  /** A job that runs a fixed time after its last run ended. */
  addFixedDelayTask(
    name: string,
    work: TaskFunction,
    delay: Duration | FixedDelaySchedule,
    policy?: TaskPolicy,
  ): void;
}
