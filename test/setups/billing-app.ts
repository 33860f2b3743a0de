import { Injectable } from '@nestjs/common';
import { Cron } from '@nestjs/schedule';
import {
  type DistributedScheduleOptions,
  DynamicTaskService,
  LockService,
  SchedulerService,
  TaskHandler,
  type TaskRun,
} from 'nestjs-distributed-schedule';
import { DataSource, type DataSourceOptions } from 'typeorm';
import { bootNode } from '../nest/app.js';
import { waitFor } from '../support/wait.js';

let count = 0;

/** A node with a job, a handler and a transactional handler, which writes to the table `ledger`. */
export async function bootBilling(
  database: DataSourceOptions,
  options: DistributedScheduleOptions = {},
) {
  const ran: string[] = [];

  @Injectable()
  class Billing {
    @Cron('0 0 1 1 *', { name: 'yearly' })
    yearly() {
      ran.push('yearly');
    }

    @TaskHandler('remind')
    remind(_: unknown, run: TaskRun) {
      ran.push(run.name);
    }

    @TaskHandler('charge', { transactional: true })
    async charge(before: string | undefined, run: TaskRun) {
      if (before) await run.manager!.query(before);
      const ledger = database.type === 'postgres' ? 'public.ledger' : 'ledger';
      await run.manager!.query(`INSERT INTO ${ledger} (name) VALUES ('${run.name}')`);
    }
  }

  const app = await bootNode(database, { providers: [Billing] }, { runTasks: true, ...options });
  const dataSource = app.get(DataSource);
  await dataSource.query('CREATE TABLE IF NOT EXISTS ledger (name varchar(100))');
  const [tasks, scheduler] = [app.get(DynamicTaskService), app.get(SchedulerService)];
  const locks = app.get(LockService);
  const succeeded = (name: string) =>
    waitFor(async () => {
      const { items } = await scheduler.listRuns({ name, status: 'succeeded' });
      return items.length > 0;
    }, `${name} to succeed`);

  /** Schedules and runs a task of each kind, and takes a lock. Rejects if any of that fails. */
  async function work(): Promise<void> {
    const [reminder, charge] = [`reminder-${++count}`, `charge-${count}`];
    await tasks.scheduleOnce(reminder, { delay: 0 }, { handler: 'remind' });
    await tasks.scheduleOnce(charge, { delay: 0 }, { handler: 'charge' });
    await locks.withLock('ledger', () => {});
    await Promise.all([succeeded(reminder), succeeded(charge)]);
  }

  return { app, dataSource, tasks, scheduler, locks, ran, succeeded, work };
}

/** Opens every connection of a DataSource's pool, and returns the function that releases them. */
export async function holdPool(dataSource: DataSource, size = 10): Promise<() => Promise<unknown>> {
  const runners = Array.from({ length: size }, () => dataSource.createQueryRunner());
  await Promise.all(runners.map((runner) => runner.connect()));
  return () => Promise.all(runners.map((runner) => runner.release()));
}
