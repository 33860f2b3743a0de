import type { TaskFunction } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';
import type {
  CronSchedule,
  FixedDelaySchedule,
  FixedRateSchedule,
} from '../../task/schedule/schedule.js';
import type { Duration } from '../../time/duration.js';
import type { Exclusive, ExclusiveRecurringSchedule } from '../common/schedule-types.js';

type TriggerAnswer = ExclusiveRecurringSchedule | null | undefined;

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
    cron: string | Exclusive<CronSchedule>,
    policy?: TaskPolicy,
  ): void;
  /** A job that runs from start to start, without drift. */
  addFixedRateTask(
    name: string,
    work: TaskFunction,
    rate: Duration | Exclusive<FixedRateSchedule>,
    policy?: TaskPolicy,
  ): void;
  /** A job that runs a fixed time after its last run ended. */
  addFixedDelayTask(
    name: string,
    work: TaskFunction,
    delay: Duration | Exclusive<FixedDelaySchedule>,
    policy?: TaskPolicy,
  ): void;
}
