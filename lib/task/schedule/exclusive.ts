// The types that users see. A plain union accepts any key that one of its members has, so
// `{ cron, fixedRate }` would compile, and so would `times` without a `startAt`.
import type { DateTime } from '../../time/date-time.js';
import type { ScheduleBounds } from './bounds.js';
import type { CalendarOptions } from './calendar-rule.js';
import type { CronSchedule } from './cron.js';
import type { EverySchedule } from './every.js';
import type { FixedDelaySchedule } from './fixed-delay.js';
import type { FixedRateSchedule } from './fixed-rate.js';
import type { OneOffSchedule } from './once.js';

type ScheduleKey =
  | keyof CronSchedule
  | keyof ScheduleBounds
  | keyof CalendarOptions
  | 'every'
  | 'fixedRate'
  | 'fixedDelay'
  | 'dependsOn'
  | 'delay'
  | 'at';

/** Makes each kind of schedule in a union refuse the keys of all other kinds. */
export type Exclusive<Kind> = Kind extends string | number | Date
  ? Kind
  : Kind & { [Key in Exclude<ScheduleKey, keyof Kind>]?: undefined };

/** The options with these keys, all of them required. */
type Needs<Options, Key extends keyof Options> = Required<Pick<Options, Key>>;

/** `times` needs a `startAt`, which takes the place of `initialDelay`. */
type Bounded<Kind> =
  | (Kind & Pick<ScheduleBounds, 'endAt'>)
  | (Omit<Kind, 'initialDelay'> & Omit<ScheduleBounds, 'times'>)
  | (Omit<Kind, 'initialDelay'> & ScheduleBounds & Needs<ScheduleBounds, 'startAt'>);

/** `onHoliday` needs a `calendar`. */
type WithHolidays<Kind> =
  | (Kind & Pick<CalendarOptions, 'calendar'>)
  | (Kind & Needs<CalendarOptions, 'calendar'> & Pick<CalendarOptions, 'onHoliday'>);

/** A period has a zone only for the wall-clock times of its bounds. */
type BoundedPeriod<Kind> =
  | Bounded<Kind>
  | (Bounded<Kind> &
      Pick<CronSchedule, 'timeZone'> &
      (Needs<ScheduleBounds, 'endAt'> | { startAt: DateTime; initialDelay?: undefined }));

/** A cron with the bounds and calendar options that go together. */
export type CronOptions =
  | WithHolidays<Bounded<CronSchedule>>
  | (Bounded<CronSchedule> & Needs<CalendarOptions, 'calendar' | 'businessDay'>);

/** A fixed rate with the bounds that go together. */
export type FixedRateOptions = BoundedPeriod<FixedRateSchedule>;

/** A fixed delay with the bounds that go together. */
export type FixedDelayOptions = BoundedPeriod<FixedDelaySchedule>;

/** Each recurring schedule that is given as an object. */
export type RecurringOptions =
  | CronOptions
  | WithHolidays<EverySchedule & Omit<ScheduleBounds, 'startAt'>>
  | FixedRateOptions
  | FixedDelayOptions;

/** When a recurring task runs: a cron, an `every`, a fixed rate or a fixed delay. A string is a cron expression. */
export type ExclusiveRecurringSchedule = Exclusive<string | RecurringOptions>;

/** When a one-off task runs: at a time, or after a delay on the database's clock. */
export type ExclusiveOneOffSchedule = Exclusive<OneOffSchedule>;
