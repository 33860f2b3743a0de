// Only compiled, never run. A line after @ts-expect-error must be refused, and all others accepted.
import { applyDecorators, SetMetadata } from '@nestjs/common';
import { CronExpression } from '@nestjs/schedule';
import {
  type CronSchedule,
  type DynamicTaskService,
  type FixedRateSchedule,
  nextRuns,
  OnEveryNode,
  type RecurringSchedule,
  Scheduled,
  type ScheduledOptions,
  type ScheduledTaskRegistrar,
  SchedulerLock,
  type TaskEntry,
  TaskOptions,
  type TaskRun,
} from 'nestjs-distributed-schedule';

const cron = '@daily';
const work = (): void => {};
const mixed = { cron, fixedRate: '1m' };
declare const onCron: CronSchedule;
declare const atRate: FixedRateSchedule;
declare const fromEnvironment: string | undefined;
declare const options: ScheduledOptions;

const Nightly = (): MethodDecorator => Scheduled({ cron });
const Tagged = () => applyDecorators(Scheduled({ cron }), SetMetadata('tag', 1));

export class Methods {
  @Scheduled({ cron: CronExpression.EVERY_HOUR })
  noParameter(): void {}

  @Scheduled({ cron: '${report.cron:0 0 9 * * *}', timeZone: '${report.zone:UTC}' })
  // oxlint-disable-next-line no-unused-private-class-members -- Only the scheduler calls it.
  private async privateAndAsync(_run: TaskRun): Promise<number> {
    return 1;
  }

  @Scheduled({ fixedDelay: '${poll.delay}', initialDelay: 5 })
  protected partOfTheRun(_run: Pick<TaskRun, 'signal'>): void {}

  @Scheduled({ name: 'a', cron })
  @Scheduled({ name: 'b', fixedRate: '1m' })
  @SchedulerLock({ name: 'lock' })
  @TaskOptions({ timeout: '1m' })
  stacked(_run?: TaskRun, _isDryRun = false): void {}

  @OnEveryNode()
  @Nightly()
  @Tagged()
  wrapped(): void {}

  // @ts-expect-error
  @Scheduled({ cron })
  takesAString(_day: string): void {}

  // @ts-expect-error
  @Scheduled({ cron })
  mayTakeAString(_day = 'today'): void {}

  // @ts-expect-error
  @Scheduled({ cron })
  takesMore(_run: TaskRun, _day: string): void {}
}

Scheduled({ cron, timeZone: 'UTC', dayMatch: 'and', initialDelay: '1m', misfire: 'skip' });
Scheduled({ dependsOn: ['a', 'b'], retry: { attempts: 2 } });
Scheduled({ ...options, name: 'copy' });
Scheduled({ cron: fromEnvironment });
// @ts-expect-error
Scheduled({ cron: fromEnvironment, fixedRate: '1m' });
// @ts-expect-error
Scheduled({ cron, fixedRate: '1m' });
// @ts-expect-error
Scheduled(mixed);
// @ts-expect-error
Scheduled({ fixedRate: '1m', fixedDelay: '1m' });
// @ts-expect-error
Scheduled({ cron, dependsOn: 'a' });
// @ts-expect-error
Scheduled({ name: 'no schedule' });
// @ts-expect-error
Scheduled({ fixedRate: '1m', timeZone: 'UTC' });
// @ts-expect-error
Scheduled({ fixedDelay: '1m', dayMatch: 'and' });
// @ts-expect-error
Scheduled({ dependsOn: 'a', initialDelay: '1m' });

const [startAt, endAt, calendar] = ['2027-01-31T09:00', new Date(), 'korea'];
const every = { months: 1 };
Scheduled({ every, startAt, endAt, times: 12, timeZone: 'UTC', calendar, onHoliday: 'next' });
Scheduled({ cron, startAt, times: 3, calendar, businessDay: -1 });
Scheduled({ cron, endAt, initialDelay: '1m', calendar });
Scheduled({ fixedRate: '1m', startAt, times: 3, timeZone: 'UTC' });
Scheduled({ fixedDelay: '1m', endAt });
// @ts-expect-error
Scheduled({ every });
// @ts-expect-error
Scheduled({ every: { months: 1, days: 2 }, startAt });
// @ts-expect-error
Scheduled({ every: { hours: 1 }, startAt });
// @ts-expect-error
Scheduled({ every, cron, startAt });
// @ts-expect-error
Scheduled({ every, startAt, calendar, businessDay: 1 });
// @ts-expect-error
Scheduled({ cron, times: 3 });
// @ts-expect-error
Scheduled({ cron, startAt, initialDelay: '1m' });
// @ts-expect-error
Scheduled({ cron, onHoliday: 'next' });
// @ts-expect-error
Scheduled({ cron, businessDay: 1 });
// @ts-expect-error
Scheduled({ cron, calendar, businessDay: 1, onHoliday: 'next' });
// @ts-expect-error
Scheduled({ fixedRate: '1m', calendar });
// @ts-expect-error
Scheduled({ dependsOn: 'a', endAt });
// @ts-expect-error
Scheduled({ at: startAt });

export function billing(tasks: DynamicTaskService, maybeEnd?: Date, maybeName?: string): unknown[] {
  return [
    tasks.scheduleTask('a', { every, startAt, endAt: maybeEnd, calendar: maybeName }, work),
    tasks.scheduleTask('a', { cron, startAt: maybeEnd, endAt: maybeEnd }, work),
    tasks.scheduleTask('a', { fixedRate: '1m', startAt: maybeEnd, endAt: maybeEnd }, work),
    tasks.scheduleOnce('a', { at: startAt, timeZone: 'UTC' }, work),
    tasks.rescheduleTask('a', { at: endAt }),
    nextRuns({ every, startAt, calendar }, { calendars: { korea: { weekend: ['SUN'] } } }),
    // @ts-expect-error
    tasks.scheduleTask('a', { at: startAt }, work),
    // @ts-expect-error
    tasks.scheduleTask('a', { cron, startAt: maybeEnd, times: 3 }, work),
    // @ts-expect-error
    tasks.scheduleOnce('a', { at: startAt, calendar }, work),
    // @ts-expect-error
    tasks.scheduleOnce('a', { at: startAt, delay: '1m' }, work),
    // @ts-expect-error
    nextRuns({ every }),
  ];
}

export function calls(tasks: DynamicTaskService, when: RecurringSchedule): unknown[] {
  return [
    [when, cron, onCron, atRate].map((each) => tasks.scheduleTask('a', each, work)),
    [when, new Date(), { delay: '1m' }].map((each) => tasks.rescheduleTask('a', each)),
    tasks.scheduleMany([{ name: 'a', when, work } satisfies TaskEntry]),
    // @ts-expect-error
    tasks.scheduleTask('a', { cron, fixedDelay: '1m' }, work),
    // @ts-expect-error
    tasks.scheduleTask('a', { fixedRate: '1m', timeZone: 'UTC' }, work),
    // @ts-expect-error
    tasks.scheduleOnce('a', { ...mixed, delay: '1m' }, work),
    // @ts-expect-error
    tasks.rescheduleTask('a', { cron, delay: '1m' }),
    // @ts-expect-error
    tasks.scheduleMany([{ name: 'a', when: mixed, work }]),
    // @ts-expect-error
    mixed satisfies RecurringSchedule,
    // @ts-expect-error
    { name: 'a', when: mixed, work } satisfies TaskEntry,
  ];
}

export function configure(registrar: ScheduledTaskRegistrar, isOn: boolean): void {
  registrar.addCronTask('a', work, onCron);
  registrar.addFixedRateTask('a', work, atRate);
  registrar.addFixedDelayTask('a', work, 1000);
  registrar.addTriggerTask('a', work, async () => (isOn ? { cron, timeZone: 'UTC' } : null));
  // @ts-expect-error
  registrar.addCronTask('a', work, mixed);
  // @ts-expect-error
  registrar.addFixedRateTask('a', work, mixed);
  // @ts-expect-error
  registrar.addFixedDelayTask('a', work, { ...mixed, fixedDelay: '1m' });
  // @ts-expect-error
  registrar.addTriggerTask('a', work, async () => mixed);
}
