import { memoize } from '../support/memoize.js';

/** A range of time in which a zone's offset stays the same. Times and offsets are seconds. */
export interface Span {
  /** How far the wall clock is ahead of UTC. */
  readonly offset: number;
  /** The first second after the span. The offset may or may not change there. */
  readonly end: number;
  /** The change that led to this offset. It is set for at least a day after the change. */
  readonly change?: { readonly at: number; readonly offsetBefore: number };
}

/** A zone's offsets from UTC. */
export interface ZoneRules {
  /** Identifies the zone, whichever alias named it. */
  readonly id: string;
  /** Returns the span that contains this second since the epoch. */
  readonly spanAt: (time: number) => Span;
}

/** The seconds in a day. */
export const DAY = 86_400;

/** The size of the zone caches. It exceeds the number of IANA names, so no zone in use is set up twice. */
export const MAX_ZONES = 2000;

// Intl reports an offset but not when it changes, so time is probed in blocks. A block and the day
// before it hold one change at most: since 1970, no two changes have been less than six days apart.
const BLOCK = 4 * DAY;
const BLOCKS_CACHED = 128;

/** The rules of an IANA zone, or of an offset such as `'+05:30'`. Throws if Intl does not know it. */
export const zoneRules = memoize(MAX_ZONES, (zone: string): ZoneRules => {
  if (zone !== 'UTC' && !/^[+-]/.test(zone)) return namedRules(zone.toUpperCase());
  const always: Span = { offset: readOffset(zone), end: Infinity };
  return { id: zone, spanAt: (): Span => always };
});

// A formatter takes tens of kilobytes outside the heap, so every spelling shares one.
const namedRules = memoize(MAX_ZONES, (timeZone: string): ZoneRules => {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (time: number): number => readOffset(format.format(time * 1000));
  const blockAt = memoize(BLOCKS_CACHED, (index: number) => probeBlock(index * BLOCK, offsetAt));
  return {
    id: format.resolvedOptions().timeZone,
    spanAt(time: number): Span {
      const [first, second = first] = blockAt(Math.floor(time / BLOCK));
      return time < first.end ? first : second;
    },
  };
});

function probeBlock(start: number, offsetAt: (time: number) => number): [Span, Span?] {
  const end = start + BLOCK;
  const offsetBefore = offsetAt(start - DAY);
  const offset = offsetAt(end);
  if (offset === offsetBefore) return [{ offset, end }];
  const at = firstWhere(start - DAY, end, (time) => offsetAt(time) !== offsetBefore);
  return [
    { offset: offsetBefore, end: at },
    { offset, end, change: { at, offsetBefore } },
  ];
}

/** Binary search: returns the first integer from `low` that passes, or `high`. All later ones must pass too. */
export function firstWhere(low: number, high: number, passes: (value: number) => boolean): number {
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** Returns the offset at the end of the text, in seconds, or 0 if there is none, as in 'GMT'. */
function readOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] =
    /([+-])(\d\d):(\d\d)(?::(\d\d))?$/.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}
