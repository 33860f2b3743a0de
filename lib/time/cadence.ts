import { type CompiledCron, compileCron, type DayMatch } from './cron.js';
import { normalizeZone } from './zone.js';
import { DAY, firstWhere, type ZoneRules, zoneRules } from './zone-rules.js';

/** The source of a recurring task's ticks: a cron in a zone, or a period in milliseconds. */
export type Cadence = CronCadence | { every: number };

interface CronCadence {
  cron: string;
  timeZone: string;
  dayMatch?: DayMatch;
}

/** Consecutive ticks, split into the dropped and the kept. Times are epoch milliseconds. */
export interface TickSplit {
  /** How many of the oldest ticks were dropped. */
  dropped: number;
  lastDropped: number | null;
  firstKept: number | null;
}

/** A range of real time, in seconds, in which a cron follows the wall clock at one UTC offset. */
interface Segment {
  /** An extra tick, before `from`, that replaces the times which a daylight saving change skipped. */
  readonly gapTick?: number;
  readonly from: number;
  readonly end: number;
  readonly offset: number;
}

// No two UTC offsets differ by this much.
const LONGEST_JUMP = 2 * DAY;

/** The first tick strictly after `after`, or null if there is none. Times are epoch milliseconds. */
export function nextTick(cadence: Cadence, after: number): number | null {
  if ('every' in cadence) return after + cadence.every;
  const cron = compileCron(cadence.cron, cadence.dayMatch);
  const zone = zoneRules(normalizeZone(cadence.timeZone));
  for (let time = secondAfter(after); ;) {
    const { gapTick, from, end, offset } = segmentFrom(cron, zone, time);
    if (gapTick !== undefined) return gapTick * 1000;
    const tick = cron.times.firstFrom(from + offset) - offset;
    if (tick === Infinity) return null;
    if (tick < end) return tick * 1000;
    // Skips ahead to a distant tick, once no clock change can repeat a time before `from`.
    time = end - from > LONGEST_JUMP ? Math.max(end, tick - LONGEST_JUMP) : end;
  }
}

/**
 * Of the tick `first` and all that follow it up to and including `until`, keeps the newest `keep`.
 * The ticks are counted, not visited, so the cost depends on the days between the two.
 */
export function splitTicks(
  cadence: Cadence,
  first: number,
  until: number,
  keep: number,
): TickSplit {
  const following = ticksAfter(cadence, first, until);
  const dropped = Math.max(0, 1 + following.count - keep);
  const tickAt = (index: number): number => (index === 0 ? first : following.nth(index));
  return {
    dropped,
    lastDropped: dropped === 0 ? null : tickAt(dropped - 1),
    firstKept: keep === 0 ? null : tickAt(dropped),
  };
}

interface Ticks {
  readonly count: number;
  /** Returns the nth tick, counted from 1. */
  readonly nth: (n: number) => number;
}

function ticksAfter(cadence: Cadence, after: number, until: number): Ticks {
  if ('every' in cadence) {
    const count = Math.max(0, Math.floor((until - after) / cadence.every));
    return { count, nth: (n: number): number => after + n * cadence.every };
  }
  const cron = compileCron(cadence.cron, cadence.dayMatch);
  const zone = zoneRules(normalizeZone(cadence.timeZone));
  const countIn = ({ gapTick, from, offset }: Segment, end: number): number =>
    (gapTick === undefined ? 0 : 1) + cron.times.count(from + offset, end + offset);

  const parts: { segment: Segment; start: number; end: number; before: number }[] = [];
  const limit = secondAfter(until);
  let count = 0;
  for (let start = secondAfter(after); start < limit;) {
    const segment = segmentFrom(cron, zone, start);
    const end = Math.min(segment.end, limit, start + 32 * DAY);
    parts.push({ segment, start, end, before: count });
    count += countIn(segment, end);
    start = end;
  }
  const nth = (n: number): number => {
    const { segment, start, end, before } = parts.findLast((part) => part.before < n)!;
    return firstWhere(start, end, (time) => before + countIn(segment, time + 1) >= n) * 1000;
  };
  return { count, nth };
}

/** Applies the rules for daylight saving, so that finding and counting ticks cannot disagree. */
function segmentFrom(cron: CompiledCron, zone: ZoneRules, time: number): Segment {
  const { offset, end, change } = zone.spanAt(time);
  if (change !== undefined) {
    const { at, offsetBefore } = change;
    if (offset < offsetBefore && !cron.runsInRepeat) {
      return { from: Math.max(time, at + offsetBefore - offset), end, offset };
    }
    if (time === at && cron.runsAfterGap && cron.times.count(at + offsetBefore, at + offset) > 0) {
      return { gapTick: at, from: at + 1, end, offset };
    }
  }
  return { from: time, end, offset };
}

function secondAfter(milliseconds: number): number {
  if (!Number.isFinite(milliseconds)) throw new Error(`${milliseconds} is not a time`);
  return Math.floor(milliseconds / 1000) + 1;
}
