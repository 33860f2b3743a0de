import { Cron, type CronOptions, Interval, Timeout } from '@nestjs/schedule';
import type { JobRegistration } from '../../runtime/work.js';
import { show } from '../../support/show.js';
import type { TaskPolicy } from '../../task/policy.js';
import { zoneOfOffset } from '../../time/zone.js';
import type { StockDecorator } from '../common/job-definition.js';
import { logger } from '../common/logger.js';

/** The metadata that a decorator of `@nestjs/schedule` records on a method. */
export interface StockMark {
  readonly decorator: StockDecorator;
  readonly name: string | undefined;
  readonly options: CronOptions & { cronTime?: unknown; timeout?: unknown };
}

type StockJob = Pick<JobRegistration, 'when' | 'stopped' | 'unref'> & {
  readonly stockPolicy?: TaskPolicy;
};

// The package does not export these keys. They are the same from its version 4 to 12.
const NAME_KEY = 'SCHEDULER_NAME';
const OPTION_KEYS: [StockDecorator, string][] = [
  ['@Cron', 'SCHEDULE_CRON_OPTIONS'],
  ['@Interval', 'SCHEDULE_INTERVAL_OPTIONS'],
  ['@Timeout', 'SCHEDULE_TIMEOUT_OPTIONS'],
];

/** Returns the marks of the stock decorators on a method. */
export function stockMarksOf(method: object): StockMark[] {
  return OPTION_KEYS.filter(([, key]) => Reflect.hasMetadata(key, method)).map(
    ([decorator, key]) => ({
      decorator,
      name: Reflect.getMetadata(NAME_KEY, method) as StockMark['name'],
      options: Reflect.getMetadata(key, method) as StockMark['options'],
    }),
  );
}

/** Returns the error that fails the boot if the private parts of `@nestjs/schedule` have an unknown shape. */
export function unsupported(cause: string): Error {
  return new Error(
    `Cannot take over from this version of @nestjs/schedule: ${cause}. Use 4, 5, 6 or 12`,
  );
}

/** Throws unless the installed decorators' metadata is readable, because a renamed key would hide every job. */
export function checkStockKeys(): void {
  const name = 'probe';
  const cron = { name, timeZone: 'UTC' };
  const probes: [StockDecorator, MethodDecorator, StockMark['options']][] = [
    ['@Cron', Cron('0 0 * * *', cron), { ...cron, cronTime: '0 0 * * *' }],
    ['@Interval', Interval(name, 1000), { timeout: 1000 }],
    ['@Timeout', Timeout(name, 1000), { timeout: 1000 }],
  ];
  for (const [decorator, decorate, options] of probes) {
    const method = { value: (): void => {} };
    decorate({}, name, method);
    const [mark] = stockMarksOf(method.value);
    const isReadable =
      mark?.decorator === decorator &&
      mark.name === name &&
      Object.entries(options).every(([key, value]) => Object(mark.options)[key] === value);
    if (!isReadable) throw unsupported(`the metadata of ${decorator} was not recognized`);
  }
}

/** Converts a stock decorator's options to this package's schedule and policy. */
export function stockJobOf({ decorator, options }: StockMark, name: string): StockJob {
  // As with setTimeout, a delay that is negative or not a number means at once.
  if (decorator === '@Timeout')
    return { when: { delay: Math.max(0, Number(options.timeout) || 0) } };
  if (decorator === '@Cron') return cronJobOf(options, name);
  const period = options.timeout;
  if (period === undefined) throw new Error('@Interval needs a period in milliseconds');
  return { when: { fixedRate: period, initialDelay: period } };
}

/** Converts a time that `cron` accepts (an expression, a Date or Luxon's DateTime) to this package's schedule. */
export function stockSchedule(
  time: unknown,
  { timeZone, utcOffset }: { timeZone?: unknown; utcOffset?: unknown },
  initialDelay?: number,
): unknown {
  if (timeZone != null && utcOffset != null)
    throw new Error('give timeZone or utcOffset, not both');
  if (typeof time === 'object' && time !== null) {
    return (time as { toJSDate?: () => Date }).toJSDate?.() ?? time;
  }
  const zone = utcOffset == null ? timeZone : zoneOfOffset(utcOffset);
  return { cron: time ?? null, timeZone: zone, initialDelay };
}

/** Returns the policy that two options of `cron` imply, as far as they are set. */
export function stockPolicyOf(threshold?: number, waitForCompletion?: boolean): TaskPolicy {
  return {
    ...(threshold != null && { misfire: 'skip', misfireThreshold: Math.abs(threshold) }),
    ...(waitForCompletion != null && { overlap: waitForCompletion ? 'skip' : 'allow' }),
  };
}

function cronJobOf(options: StockMark['options'], name: string): StockJob {
  const { cronTime, timeZone, utcOffset, initialDelay, disabled, unrefTimeout, ...rest } = options;
  const { threshold, waitForCompletion, name: _, ...unknown } = rest;
  for (const key of Object.keys(unknown)) {
    logger.warn(`Task ${show(name)}: ${show(key)} is no option of @Cron, and is ignored`);
  }
  return {
    when: stockSchedule(cronTime, { timeZone, utcOffset }, initialDelay ?? undefined),
    stockPolicy: stockPolicyOf(threshold, waitForCompletion),
    stopped: Boolean(disabled),
    unref: Boolean(unrefTimeout),
  };
}
