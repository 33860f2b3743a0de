import { Injectable } from '@nestjs/common';
import {
  DynamicTaskService,
  LockService,
  SchedulerLock,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { DataSource, type DataSourceOptions, type EntityManager } from 'typeorm';
import type { App } from '../nest/app.js';
import { connect } from '../support/databases.js';
import { waitFor } from '../support/wait.js';

type Work = (manager: EntityManager) => Promise<unknown>;

/** Transactional handlers that do what a test tells them. */
@Injectable()
export class Handlers {
  readonly work = new Map<string, Work>();

  @TaskHandler('plain', { transactional: true })
  async plain(_payload, { name, manager }) {
    await this.work.get(name)!(manager);
  }

  @TaskHandler('locked', { transactional: true })
  @SchedulerLock({ name: 'a', lockAtMostFor: '10m' })
  async locked(_payload, { name, manager }) {
    await this.work.get(name)!(manager);
  }

  @SchedulerLock({ name: 'a' })
  async method(work: () => unknown) {
    return work();
  }
}

/** Makes a table with one number, and gives a way to read what is committed there. */
export async function createCounter(options: DataSourceOptions): Promise<() => Promise<number>> {
  const dataSource = await connect(options);
  await dataSource.query('CREATE TABLE counter (id int PRIMARY KEY, n int)');
  await dataSource.query('INSERT INTO counter VALUES (1, 0)');
  return async () => (await dataSource.query('SELECT n FROM counter'))[0].n;
}

/** Loses an update unless its callers exclude each other until they have committed. */
export async function addOne(manager: EntityManager): Promise<void> {
  const [{ n }] = await manager.query('SELECT n FROM counter');
  await manager.query(`UPDATE counter SET n = ${n + 1}`);
}

/** An app's services, and `run`, which has a transactional run do `work` and gives its record. */
export function drive(app: App) {
  const handlers = app.get(Handlers);
  const run = async (work: Work, handler = 'plain') => {
    const name = `task ${handlers.work.size}`;
    handlers.work.set(name, work);
    await app.get(DynamicTaskService).scheduleOnce(name, { delay: 0 }, { handler });
    return waitFor(async () => {
      const { items } = await app.get(SchedulerService).listRuns({ name });
      return items.find(({ status }) => status !== 'running');
    });
  };
  return { app, handlers, run, locks: app.get(LockService), dataSource: app.get(DataSource) };
}
