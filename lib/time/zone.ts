import { memoize } from '../support/memoize.js';
import { show } from '../support/show.js';
import { MAX_ZONES, zoneRules } from './zone-rules.js';

const MAX_LENGTH = 100;
const MAX_OFFSET_MINUTES = 18 * 60;
const OFFSET = /^(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?([0-5]\d))?$/;

// Intl accepts these names, but reads BST as Bangladesh, AST as Alaska and NST as New Zealand.
const AMBIGUOUS = new Set(['ACT', 'ART', 'AST', 'BST', 'CST', 'ECT', 'IST', 'NST', 'SST']);

/**
 * Returns a zone as it is stored: an IANA name in its usual letter case, `'UTC'`, or an offset such
 * as `'+05:30'`. Throws for anything else.
 */
export function normalizeZone(value: unknown): string {
  if (typeof value !== 'string' || value.length > MAX_LENGTH) throw unknownZone(value);
  return normalizeText(value);
}

/** Returns the zone for a `utcOffset` of `@Cron`, which is minutes east of UTC even if the number is small. */
export function zoneOfOffset(utcOffset: unknown): string {
  let minutes = utcOffset;
  if (typeof utcOffset === 'string') {
    const text = utcOffset.trim();
    if (/^[+-]?(0|[1-9]\d*)$/.test(text)) minutes = Number(text);
    else if (text.includes(':')) minutes = offsetMinutes(text);
  }
  if (typeof minutes !== 'number' || !isOffset(minutes)) {
    throw new Error(
      `invalid utcOffset ${show(utcOffset)}: give whole minutes east of UTC, ` +
        `from -${MAX_OFFSET_MINUTES} to ${MAX_OFFSET_MINUTES}`,
    );
  }
  return formatOffset(minutes);
}

/** The zone that this process's `Date` uses. */
export function processZone(): string {
  return zoneOfProcess(process.env.TZ);
}

/** Whether two names are one zone, as `Asia/Kolkata` and `Asia/Calcutta` are. */
export function sameZone(a: string, b: string): boolean {
  if (a === b) return true;
  try {
    return zoneRules(normalizeZone(a)).id === zoneRules(normalizeZone(b)).id;
  } catch {
    // Another node, with newer zone data, may have stored a name that this one does not know.
    return false;
  }
}

const normalizeText = memoize(MAX_ZONES, (value: string): string => {
  const name = value
    .trim()
    .replace(/\u2212/g, '-')
    .replace(/\s*([/+:-])\s*/g, '$1')
    .replace(/\s+/g, '_')
    .toUpperCase();
  if (name === 'UTC' || name === 'Z') return 'UTC';
  const minutes = offsetMinutes(name);
  if (isOffset(minutes)) return formatOffset(minutes);
  if (AMBIGUOUS.has(name)) {
    throw new Error(
      `ambiguous time zone ${show(value)}: several zones share that abbreviation; ` +
        "give an IANA name such as 'Europe/London'",
    );
  }
  if (!/^[A-Z]/.test(name)) throw unknownZone(value);
  let id: string;
  try {
    id = zoneRules(name).id;
  } catch {
    throw unknownZone(value);
  }
  // An alias keeps its name: some Node versions would turn Europe/Kyiv into Europe/Kiev, and others not.
  return id === 'UTC' || id.toUpperCase() === name ? id : usualCase(name);
});

// The cache is keyed by TZ, because Node follows a change of that variable.
const zoneOfProcess = memoize(1, (_tz: string | undefined): string => {
  const now = new Date();
  const minutes = -now.getTimezoneOffset();
  try {
    const zone = normalizeZone(new Intl.DateTimeFormat().resolvedOptions().timeZone);
    const { offset } = zoneRules(zone).spanAt(Math.floor(now.getTime() / 1000));
    if (offset === minutes * 60) return zone;
  } catch {
    // Intl has no name for a TZ such as 'JST-9'.
  }
  return formatOffset(minutes);
});

/** Returns NaN if the text is not an offset. */
function offsetMinutes(text: string): number {
  const [, sign, hours, minutes = 0] = OFFSET.exec(text) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

function isOffset(minutes: number): boolean {
  return Number.isInteger(minutes) && Math.abs(minutes) <= MAX_OFFSET_MINUTES;
}

function formatOffset(minutes: number): string {
  if (minutes === 0) return 'UTC';
  const clock = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return `${minutes < 0 ? '-' : '+'}${clock}`;
}

function usualCase(upperCaseName: string): string {
  if (/^([A-Z]{2,3}|[A-Z]{3}\d[A-Z]{3}|NZ-CHAT|W-SU)$/.test(upperCaseName)) return upperCaseName;
  return upperCaseName.replace(/[A-Z]+/g, (word) =>
    /^(US|GB|GMT|ACT|NSW|LHI|IN)$/.test(word) ? word : word.charAt(0) + word.slice(1).toLowerCase(),
  );
}

function unknownZone(value: unknown): Error {
  return new Error(
    `unknown time zone ${show(value)}: give an IANA name such as 'Asia/Seoul', ` +
      "or an offset from '-18:00' to '+18:00'",
  );
}
