import type { ScheduleInfo } from '../../task/schedule/kind.js';

/** A task's next ticks, as they are or as an edit of its schedule would make them. */
export interface NextRuns {
  schedule: ScheduleInfo;
  /** The schedule's zone or, if it names none, the module's, else this node's. */
  timeZone: string;
  warning: string | null;
  nextRuns: Date[];
}

/** The ticks that a backfill would queue, and the zone in which its range was read. */
export interface BackfillPreview {
  timeZone: string;
  ticks: Date[];
}

/** A calendar in a list, which leaves out its days because there can be 20,000. */
export interface CalendarSummary {
  name: string;
  weekend: string[];
  lastHoliday: string | null;
  counts: Record<'holidays' | 'workdays' | 'overrides' | 'errors', number>;
}
