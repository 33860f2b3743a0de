import type { Cadence } from '../../time/cadence.js';
import type { OnHoliday } from '../../time/calendar.js';
import type { DayMatch } from '../../time/cron.js';
import type { StoredBounds } from './bounds.js';
import type { CalendarOptions } from './calendar-rule.js';

/** An interval on the wall clock, in exactly one unit. */
export type ScheduleInterval =
  | { days: number; weeks?: undefined; months?: undefined; years?: undefined }
  | { weeks: number; days?: undefined; months?: undefined; years?: undefined }
  | { months: number; days?: undefined; weeks?: undefined; years?: undefined }
  | { years: number; days?: undefined; weeks?: undefined; months?: undefined };

/** A schedule, for people and programs to read. */
export interface ScheduleInfo {
  /** The kind of schedule. */
  type: 'cron' | 'every' | 'fixedRate' | 'fixedDelay' | 'once' | 'dependsOn' | 'off';
  /** The schedule in English words. */
  description: string;
  /** The expression of a `cron`. */
  cron?: string;
  /** The zone that a `cron`, an `every` or a wall-clock bound is read in. */
  timeZone?: string;
  /** How the day fields of a `cron` combine, if that was chosen. */
  dayMatch?: DayMatch;
  /** The interval of an `every`. */
  every?: ScheduleInterval;
  /** The period of a `fixedRate` or `fixedDelay`. */
  periodMs?: number;
  /** The time of a `once`. */
  at?: Date;
  /** The tasks that a `dependsOn` names. */
  dependsOn?: string[];
  /** The earliest tick. */
  startAt?: Date;
  /** The latest tick. */
  endAt?: Date;
  /** How many ticks there are from `startAt`. */
  times?: number;
  /** The name of the calendar that the schedule follows. */
  calendar?: string;
  /** What happens to a tick on a day that is not worked. */
  onHoliday?: OnHoliday;
  /** The business day of each month on which the cron ticks. -1 is the last. */
  businessDay?: number;
}

/** What the parser of a schedule needs from the module. */
export interface ScheduleContext {
  /** The module's zone, for crons that name none. */
  readonly timeZone?: string;
  /** Receives a warning about an expression that Nest and Spring read differently. */
  readonly warn: (message: string) => void;
  /** Accepts an ambiguous cron. The caller refuses it later, unless the task already has it. */
  readonly defersAmbiguity?: boolean;
}

/** The module's context, with the options that every recurring schedule accepts, already checked. */
type ParseContext = ScheduleContext & {
  readonly initialDelay?: number;
  readonly rules: StoredBounds & CalendarOptions;
};

/** One kind of schedule, whose stored form is `Stored`. Times are epoch milliseconds. */
export interface ScheduleKind<Stored> {
  /** Returns the first tick of a schedule that begins at `start`. */
  firstTick(schedule: Stored, start: number): number | null;
  /**
   * Returns the first tick after `time`, given an earlier `tick` at or before `time`. A kind leaves
   * this out if the clock alone does not determine its next tick.
   */
  nextTick?(schedule: Stored, tick: number, time: number): number | null;
  /** The rule behind `nextTick`. Owed ticks are stored with it, so that they outlive the schedule. */
  cadence?(schedule: Stored): Cadence;
  /** Returns the next tick, for a kind that counts from the end of a run. */
  tickAfterRun?(schedule: Stored, endedAt: number): number;
  /** Returns the earliest tick for a task that changes to this schedule. Default: its next tick. */
  tickAfterChange?(schedule: Stored, now: number, startsAnew: boolean): number | undefined;
  /** Checks a user's object that has the kind's name as a key. */
  parse?(given: Record<string, unknown>, context: ParseContext): Stored;
  /** Further keys of that object, which only this kind reads. */
  readonly options?: readonly string[];
  /** The keys of bounds and calendars that this kind accepts. */
  readonly rules?: readonly string[];
  /** Describes the schedule in a few words, for a log or a message. `summarizeSchedule` adds its rules. */
  summarize(schedule: Stored): string;
  /** Returns the schedule's public view. `describeSchedule` adds its rules. */
  describe(schedule: Stored): ScheduleInfo;
}
