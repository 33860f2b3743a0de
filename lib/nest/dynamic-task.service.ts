import { Inject, Injectable } from '@nestjs/common';
import { Engine } from '../engine.js';
import type {
  ActiveTaskFilter,
  ScheduleOptions,
  ScheduleResult,
  TaskEntry,
  TaskWork,
  TransactionOptions,
} from '../runtime/work.js';
import type {
  ExclusiveOneOffSchedule,
  ExclusiveRecurringSchedule,
} from '../task/schedule/exclusive.js';

/** Creates, changes and cancels tasks at run time. Each call applies to the whole cluster at once. */
@Injectable()
export class DynamicTaskService {
  constructor(@Inject(Engine) private readonly engine: Engine) {}

  /** Schedules a recurring task, or replaces the task of that name. An unchanged task keeps its due time. */
  scheduleTask(
    name: string,
    when: ExclusiveRecurringSchedule,
    work: TaskWork,
    options?: ScheduleOptions,
  ): Promise<ScheduleResult> {
    return this.engine.tasks.schedule({ name, when, work }, options, 'recurring');
  }

  /**
   * Schedules one run. Repeating the call with the same name and `Date` does nothing for 7 days
   * after the run. If the call is made during a boot, or is repeated after the run, that holds until
   * the task is cancelled.
   */
  scheduleOnce(
    name: string,
    when: ExclusiveOneOffSchedule,
    work: TaskWork,
    options?: ScheduleOptions,
  ): Promise<ScheduleResult> {
    return this.engine.tasks.schedule({ name, when, work }, options, 'one-off');
  }

  /** Schedules all of the entries or, if one is invalid, none. Returns the results in the entries' order. */
  scheduleMany(
    entries: readonly TaskEntry[],
    options?: ScheduleOptions,
  ): Promise<ScheduleResult[]> {
    return this.engine.tasks.scheduleMany(entries, options);
  }

  /** Changes when a task runs, and keeps its work and policy. Returns false if there is no such task. */
  rescheduleTask(
    name: string,
    when: ExclusiveRecurringSchedule | ExclusiveOneOffSchedule,
    options?: TransactionOptions,
  ): Promise<boolean> {
    return this.engine.tasks.reschedule(name, when, options);
  }

  /** Removes a task; a run in progress finishes. Returns false if there is no such task. */
  cancelTask(name: string, options?: TransactionOptions): Promise<boolean> {
    return this.engine.tasks.cancel(name, options);
  }

  /** Returns the names of the tasks that have not ended, whichever node created them. */
  getActiveTaskIds(filter?: ActiveTaskFilter): Promise<string[]> {
    return this.engine.tasks.activeNames(filter);
  }
}
