import { show } from '../support/show.js';
import { noteIfStarted } from '../task/schedule/bounds.js';
import { parseWhen, type When } from '../task/schedule/schedule.js';
import type { Runtime } from './runtime.js';

/** Which kind of schedule a call is for. */
export type ExpectedSchedule = 'recurring' | 'one-off';

/** Checks the schedule of a run-time task. An ambiguous cron passes, and is checked against the stored task later. */
export function parseRunTimeSchedule(
  { settings, clock, reporter }: Pick<Runtime, 'settings' | 'clock' | 'reporter'>,
  name: string,
  input: unknown,
  expected?: ExpectedSchedule,
): When {
  // The warning is given once for each expression, as ten thousand tenants may share one.
  const warn = (message: string): void =>
    reporter.warnOnce(`Task ${show(name)}: ${message}`, message);
  const notOneOff = (): Error =>
    new Error(`the time must be a Date, { at } or { delay }, got ${show(input)}`);
  // Text would be read as a cron, whose error message would mislead someone who gave a date as text.
  if (expected === 'one-off' && typeof input !== 'object') throw notOneOff();
  const when = parseWhen(input, { timeZone: settings.timeZone, warn, defersAmbiguity: true });
  if (when.type === 'dependsOn') throw new Error('dependsOn is only for @Scheduled jobs');
  const isOneOff = when.type === 'once' || when.type === 'delay';
  if (expected === 'recurring' && isOneOff) {
    throw new Error(`${show(input)} is one time, not a recurring schedule; use scheduleOnce`);
  }
  if (expected === 'one-off' && !isOneOff) throw notOneOff();
  return 'startAt' in when ? noteIfStarted(when, clock.ofApp() ?? -Infinity) : when;
}
