// A plain union accepts any key that one of its members has, so `{ cron, fixedRate }` would compile.
import type { TaskEntry } from '../../runtime/work.js';
import type { CronSchedule } from '../../task/schedule/cron.js';
import type { OneOffSchedule } from '../../task/schedule/once.js';
import type { RecurringSchedule } from '../../task/schedule/schedule.js';

type ScheduleKey = keyof CronSchedule | 'fixedRate' | 'fixedDelay' | 'dependsOn' | 'delay';

/** Makes each kind of schedule in a union refuse the keys of all other kinds. */
export type Exclusive<Kind> = Kind extends string | number | Date
  ? Kind
  : Kind & { [Key in Exclude<ScheduleKey, keyof Kind>]?: undefined };

/** When a recurring task runs: a cron, a fixed rate or a fixed delay. A string is a cron expression. */
export type ExclusiveRecurringSchedule = Exclusive<RecurringSchedule>;

/** When a one-off task runs: at a time, or after a delay on the database's clock. */
export type ExclusiveOneOffSchedule = Exclusive<OneOffSchedule>;

/** One task of `scheduleMany`. */
export interface ExclusiveTaskEntry extends TaskEntry {
  /** When the task runs. */
  when: ExclusiveRecurringSchedule | ExclusiveOneOffSchedule;
}
