// An app on Prisma, Drizzle, Kysely or MikroORM: it has a database URL, and no @nestjs/typeorm.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { it } from 'node:test';
import { type INestApplication, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Cron } from '@nestjs/schedule';
import {
  currentRun,
  DistributedScheduleModule,
  type DistributedScheduleOptions,
  DynamicTaskService,
  LockService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { databases, using } from './databases.js';
import { until } from './until.js';

assert.ok(!existsSync('node_modules/@nestjs/typeorm'));

for (const [name, create] of Object.entries(databases)) {
  void it(name, async (test) => {
    const ticks: number[] = [];
    const mails: unknown[] = [];

    @Injectable()
    class Jobs {
      @Cron('* * * * * *')
      tick(): void {
        ticks.push(currentRun()!.scheduledAt.getTime());
      }

      @TaskHandler('mail')
      mail(payload: unknown): void {
        mails.push(payload);
      }
    }

    const database = await create();
    const options: DistributedScheduleOptions = { dataSource: database.options };
    if (name === 'postgres') {
      // Prisma's URLs name its schema, and the README keeps the scheduler's tables out of that one.
      options.dataSource = { type: 'postgres', url: `${database.url}?schema=public` };
      options.schema = 'scheduler';
    }

    @Module({ imports: [DistributedScheduleModule.forRoot(options)], providers: [Jobs] })
    class AppModule {}

    const apps: INestApplication[] = [];
    test.after(async () => {
      await Promise.all(apps.map((app) => app.close()));
      await database.drop();
    });
    while (apps.length < 2) {
      apps.push(await NestFactory.create(AppModule, { logger: ['error', 'warn'] }));
      await apps.at(-1)!.listen(0, '127.0.0.1');
    }
    const [one, two] = apps as [INestApplication, INestApplication];

    const tasks = one.get(DynamicTaskService);
    const work = { handler: 'mail', payload: 'ann' };
    await tasks.scheduleOnce('welcome', { delay: 0 }, work);
    await assert.rejects(
      tasks.scheduleOnce('refused', { delay: 0 }, work, { transactional: true }),
      /transactional needs/,
    );
    await one.get(LockService).withLock('payout', async () => {
      assert.equal((await two.get(LockService).tryWithLock('payout', () => {})).acquired, false);
    });

    const before = ticks.length;
    await until(() => ticks.length >= before + 2 && mails.length > 0);
    assert.deepEqual(ticks, [...new Set(ticks)]);
    assert.deepEqual(mails, ['ann']);
    if (name !== 'postgres') return;
    await using(database.options, async (dataSource) => {
      assert.deepEqual(
        await dataSource.query("SELECT * FROM pg_tables WHERE schemaname = 'public'"),
        [],
      );
    });
  });
}
