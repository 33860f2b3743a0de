import type { Run, Schedule } from './types.js';

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** Formats whole seconds in their two largest units, such as `3h 20m`. */
function inUnits(seconds: number): string {
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [unit, size] = UNITS.at(index)!;
  const [minorUnit, minorSize] = (index >= 0 && UNITS[index + 1]) || ['', Infinity];
  const minor = Math.floor((seconds % size) / minorSize);
  return `${Math.floor(seconds / size)}${unit}${minor > 0 ? ` ${minor}${minorUnit}` : ''}`;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`;
  if (milliseconds < 60_000) return `${Number((milliseconds / 1000).toPrecision(3))}s`;
  return inUnits(Math.round(milliseconds / 1000));
}

export function formatElapsed(milliseconds: number): string {
  return inUnits(Math.max(0, Math.floor(milliseconds / 1000)));
}

export function formatRelative(time: number, now: number): string {
  if (Math.abs(time - now) < 1000) return 'now';
  return time > now ? `in ${formatElapsed(time - now)}` : `${formatElapsed(now - time)} ago`;
}

const CLOCK = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' } as const;
const DAY = { month: 'short', day: 'numeric' } as const;
const clock = new Intl.DateTimeFormat(undefined, CLOCK);
const thisYear = new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK });
const anyYear = new Intl.DateTimeFormat(undefined, { year: 'numeric', ...DAY, ...CLOCK });

const minutes = new Intl.DateTimeFormat(undefined, { ...CLOCK, second: undefined });
const day = new Intl.DateTimeFormat(undefined, DAY);

/** Formats a time for an axis, with no more digits than `step` needs. Midnight shows as the date. */
export function formatAxisLabel(time: number, step: number): string {
  if (step < 60_000) return clock.format(time);
  return (new Date(time).setHours(0, 0, 0, 0) === time ? day : minutes).format(time);
}

/** Describes a schedule. The API describes a one-off with an ISO time, which this makes local. */
export function describeSchedule({ at, description }: Schedule): string {
  return at ? `Once, on ${formatTime(at)}` : description;
}

export function formatTime(time: string | number): string {
  const date = new Date(time);
  return (date.getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(date);
}

/** Formats a time and its weekday in a zone, or in UTC if this browser does not know the zone. */
export function formatInZone(time: string, timeZone: string): string {
  const options = { weekday: 'short', year: 'numeric', ...DAY, ...CLOCK } as const;
  try {
    return new Date(time).toLocaleString(undefined, { ...options, timeZone });
  } catch {
    return `${new Date(time).toLocaleString(undefined, { ...options, timeZone: 'UTC' })} UTC`;
  }
}

/** Appends `+` to a count that has reached `limit`, where the server stops counting. */
export function formatCount(count: number, limit = Infinity): string {
  return count.toLocaleString() + (count >= limit ? '+' : '');
}

export function plural(count: number, noun: string, limit?: number): string {
  return `${formatCount(count, limit)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Orders names as people do, so that `node-2` comes before `node-10`. */
export function compareNames(a: string, b: string): number {
  return a.localeCompare(b, undefined, { numeric: true });
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The API starts a message with the task's name, which a form about that task need not repeat. */
export function withoutSubject(message: string): string {
  return capitalize(message.replace(/^Task "(?:[^"\\]|\\.)*": /, ''));
}

/** Returns the status that a run is shown with. An aborted run has the status `failed`, but is no failure. */
export function shownStatus({ status, aborted }: Pick<Run, 'status' | 'aborted'>): string {
  return aborted ? 'aborted' : status;
}

/** Describes a run in one line, for a tooltip or a screen reader. */
export function summarizeRun(run: Run): string {
  const duration = run.durationMs === null ? '' : ` after ${formatDuration(run.durationMs)}`;
  const node = run.node === null ? '' : ` on ${run.node}`;
  return `${formatTime(run.startedAt ?? run.scheduledAt)}: ${shownStatus(run)}${duration}${node}`;
}
