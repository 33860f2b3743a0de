import { Injectable } from '@nestjs/common';
import {
  LockService,
  OnEveryNode,
  Scheduled,
  SchedulerLock,
  type TaskRun,
} from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { simulate, typeOrm } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';
import { Entry, withEntries } from '../transactions/shop.js';

@Injectable()
class Jobs {
  constructor(private readonly locks: LockService) {}

  @Scheduled({ name: 'export', cron: '0 3 * * *' })
  @SchedulerLock({ name: 'export' })
  async export(run: TaskRun) {
    for (let id = ((run.checkpoint as number) ?? 0) + 1; id <= 5; id++) {
      await run.saveCheckpoint(async (manager) => {
        // The job holds the first of these locks already.
        await this.locks.withLock(['export', `entry-${id}`], () =>
          manager.insert(Entry, { id: String(id) }),
        );
        return id;
      });
      run.progress({ done: id, total: 5 });
    }
  }

  @Scheduled({ name: 'local', cron: '0 0 29 2 *' })
  @OnEveryNode()
  async local(run: TaskRun) {
    run.progress({ done: 1 });
    await run.saveCheckpoint(1);
  }
}

describeEachDatabase('a long run in the test kit', (database) => {
  async function start() {
    const { app, scheduler } = await simulate({
      imports: [typeOrm(await withEntries(database))],
      providers: [Jobs],
    });
    return { app, scheduler, count: () => app.get(DataSource).manager.count(Entry) };
  }

  it('stops after the chosen checkpoint, and goes on from there with the next call of run', async () => {
    const { scheduler, count } = await start();
    scheduler.interrupt('export', { afterCheckpoint: 2 });

    expect(await scheduler.run('export')).toMatchObject({
      status: 'skipped',
      checkpoint: 2,
      progress: { done: 1 },
    });
    expect(await count()).toBe(2);
    expect(await scheduler.run('export')).toMatchObject({
      status: 'succeeded',
      attempt: 1,
      progress: { done: 5, total: 5 },
    });
    expect([await count(), await scheduler.advance(0)]).toEqual([5, []]);
  });

  it('is interrupted and goes on within an advance, by a count or by a value', async () => {
    const { scheduler, count } = await start();
    scheduler.interrupt('export', { afterCheckpoint: 1 });
    scheduler.interrupt('export', { afterCheckpoint: (id) => id === 4 });
    const runs = await scheduler.advance('1d');

    expect(runs.map(({ status, checkpoint }) => `${status} ${String(checkpoint)}`)).toEqual([
      'skipped 1',
      'skipped 4',
      'succeeded 5',
    ]);
    expect(await count()).toBe(5);
  });

  it('waits for its @SchedulerLock once it is half done, where a new tick would be skipped', async () => {
    const { app, scheduler, count } = await start();
    scheduler.interrupt('export', { afterCheckpoint: 2 });
    await scheduler.run('export');
    await app.get(LockService).withLock('export', () => scheduler.advance(0));
    expect(await count()).toBe(2);

    await scheduler.advance('1m');
    expect(await count()).toBe(5);
  });

  it('refuses a wrong interruption, and a checkpoint of a job that stays on every node', async () => {
    const { scheduler } = await start();

    expect(() => scheduler.interrupt('export', { afterCheckpoint: 0 })).toThrow(
      /Task "export": afterCheckpoint must be/,
    );
    await expect(scheduler.run('local')).rejects.toThrow(
      'Task "local": it stays on every node, and saveCheckpoint',
    );
  });
});
