import { applyCalendar, movedDay, movesTicks } from './calendar.js';
import { type CompiledCron, compileCron, type DayMatch } from './cron.js';
import { dayOf, fromWall, rulesOfZone, wallOf } from './date-time.js';
import { countDays, DAY_MS, daysBetween, type DaySet, LAST_DAY } from './days.js';
import type { Ticks, TickSeries, WallClockCadence } from './tick-series.js';
import { DAY, firstWhere, type ZoneRules } from './zone-rules.js';

/** A cron in a zone. */
export interface CronCadence extends WallClockCadence {
  readonly cron: string;
  readonly dayMatch?: DayMatch;
}

/** A cron on the days that its calendar leaves, and the earliest and latest time at which it may tick. */
interface BoundedCron {
  readonly cron: CompiledCron;
  readonly earliest: number;
  readonly latest: number;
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

/** Returns the ticks of a cron. They are counted, not visited, so a range costs by its days. */
export function cronTicks(cadence: CronCadence): TickSeries {
  const zone = rulesOfZone(cadence.timeZone);
  const { cron, earliest, latest } = boundedCron(cadence, zone);
  const next = (after: number): number | null => {
    const tick = after >= latest ? null : nextOf(cron, zone, Math.max(after, earliest - 1));
    return tick !== null && tick <= latest ? tick : null;
  };
  const between = (after: number, until: number): Ticks =>
    ticksOf(cron, zone, Math.max(after, earliest - 1), Math.min(until, latest));
  if (cron.times.perDay > 1) return { next, between };
  // Daylight saving neither adds nor removes the one tick of a day, so the zone need not be searched.
  const count = (after: number, until: number, limit: number): number => {
    const [first, end] = [next(after), next(until)];
    if (first === null || first > until) return 0;
    if (end === null) return Math.min(between(after, until).count, limit);
    const [from, to] = [dayOf(first, cadence.timeZone), dayOf(end, cadence.timeZone)];
    return countDays(cron.times.days, from, to - 1, limit);
  };
  return { next, between, count };
}

function boundedCron(cadence: CronCadence, zone: ZoneRules): BoundedCron {
  const plain = compileCron(cadence.cron, cadence.dayMatch);
  const { from = -Infinity, until = Infinity, firstDay = -Infinity, timeZone } = cadence;
  if (cadence.calendar === undefined) return { cron: plain, earliest: from, latest: until };
  const { times } = plain;
  const daysOf = (first: number, last: number): DaySet =>
    applyCalendar(daysBetween(times.days, Math.max(first, firstDay), last), cadence);
  const cronOn = (days: DaySet): CompiledCron => ({ ...plain, times: times.onDays(days) });
  if (!movesTicks(cadence)) {
    return { cron: cronOn(daysOf(-Infinity, LAST_DAY)), earliest: from, latest: until };
  }

  // The bounds choose the days before the calendar moves them. A bound within a day moves with that day,
  // unless another day lands there too and brings all times of the day with it.
  const hasTickBy = (after: number, end: number): boolean =>
    (nextOf(plain, zone, after) ?? Infinity) <= end;
  const startOf = (day: number): number => fromWall(day * DAY_MS, zone);
  const fromDay = cadence.from === undefined ? undefined : dayOf(from, timeZone);
  const untilDay = cadence.until === undefined ? undefined : dayOf(until, timeZone);
  let [first, last] = [fromDay ?? -Infinity, untilDay ?? LAST_DAY];
  if (fromDay !== undefined && !hasTickBy(from - 1, startOf(first + 1) - 1)) first++;
  if (untilDay !== undefined && !hasTickBy(startOf(last) - 1, until)) last--;
  const moveBound = (bound: number, day: number, others: DaySet): number | undefined => {
    const moved = movedDay(cadence, day);
    if (others(moved) === moved) return undefined;
    return moved === day ? bound : fromWall(wallOf(bound, timeZone) + (moved - day) * DAY_MS, zone);
  };
  const earliest = first === fromDay ? moveBound(from, first, daysOf(first + 1, last)) : undefined;
  const latest = last === untilDay ? moveBound(until, last, daysOf(first, last - 1)) : undefined;
  return {
    cron: cronOn(daysOf(first, last)),
    earliest: earliest ?? -Infinity,
    latest: latest ?? Infinity,
  };
}

function nextOf(cron: CompiledCron, zone: ZoneRules, after: number): number | null {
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

function ticksOf(cron: CompiledCron, zone: ZoneRules, after: number, until: number): Ticks {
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
