import { Injectable } from '@nestjs/common';
import {
  currentRun,
  DynamicTaskService,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { simulate, typeOrm } from '../nest/app.js';

export const BILL = { handler: 'bill' };

@Injectable()
class Billing {
  onRun: (run: ReturnType<typeof currentRun>) => unknown = () => {};

  @TaskHandler('bill')
  async bill() {
    await this.onRun(currentRun());
  }
}

/** Each run's tick as `01-31`, with its status unless it succeeded. */
export function days(runs: { scheduledAt: Date; status: string }[]): string {
  return runs
    .map(
      ({ scheduledAt, status }) =>
        scheduledAt.toISOString().slice(5, 10) + (status === 'succeeded' ? '' : `:${status}`),
    )
    .join(' ');
}

/** An app on the manual clock, which starts on Friday 1 January 2027, with the calendar `bank`. */
export async function openBilling(database?, options = {}, providers = []) {
  const { app, scheduler: clock } = await simulate(
    { imports: database ? [typeOrm(database)] : [], providers: [Billing, ...providers] },
    { now: '2027-01-01T00:00Z', namespace: 'default', calendars: { bank: {} }, ...options },
  );
  const scheduler = app.get(SchedulerService);
  return {
    app,
    clock,
    scheduler,
    tasks: app.get(DynamicTaskService),
    billing: app.get(Billing),
    sql: (text: string) => app.get(DataSource).query(text),
    nextRun: async (name: string) =>
      (await scheduler.getTask(name))!.nextRunAt?.toISOString().slice(5, 16),
    stateOf: async (name: string) => (await scheduler.getTask(name))?.state,
    problems: async () => (await scheduler.health()).tasks.problems,
  };
}
