// Two nodes in real time, through every entry point that touches a peer's internals or types.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import type { INestApplication } from '@nestjs/common';
import { SchedulerRegistry } from '@nestjs/schedule';
import {
  currentRun,
  DynamicTaskService,
  LockService,
  ScheduleEntity,
  schedulerMigrations,
  SchedulerService,
} from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { entities, hooksOf, startNode, startWithoutScheduleModule } from './app.js';
import { type Database, databases, using } from './databases.js';
import { charge, Jobs, Receipt } from './jobs.js';
import { startTelemetry } from './telemetry.js';
import { until } from './until.js';

for (const [name, create] of Object.entries(databases)) {
  void describe(name, () => {
    let database: Database;
    let telemetry: ReturnType<typeof startTelemetry>;
    let one: INestApplication;
    let two: INestApplication;
    const jobs = (): Jobs[] => [one.get(Jobs), two.get(Jobs)];

    before(async () => {
      telemetry = startTelemetry();
      database = await create();
      const migrations = schedulerMigrations();
      await using({ ...database.options, entities, migrations }, async (dataSource) => {
        await dataSource.runMigrations();
        await dataSource.synchronize();
      });
      one = await startNode(database.options, 'before');
      two = await startNode(database.options, 'after');
    });

    after(async () => {
      await one?.close();
      await two?.close();
      await database.drop();
    });

    void it('runs on migrated tables, which migration:generate leaves alone', async () => {
      const { upQueries } = await one.get(DataSource).driver.createSchemaBuilder().log();
      assert.deepEqual(upQueries, []);
    });

    void it('takes the jobs over from a leftover ScheduleModule', async () => {
      for (const kind of ['crons', 'intervals'] as const) {
        await until(() => jobs().flatMap((job) => job[kind]).length >= 3);
        const ticks = jobs().flatMap((job) => job[kind]);
        assert.ok(!ticks.includes(undefined), `@nestjs/schedule still runs the ${kind}`);
        assert.deepEqual(ticks, [...new Set(ticks)]);
      }
      assert.deepEqual(
        jobs().map(({ timeouts }) => timeouts),
        [1, 1],
      );
    });

    void it("starts after the app's modules", () => {
      assert.ok(jobs().every(({ timeouts, ranEarly }) => timeouts > 0 && !ranEarly));
    });

    void it('answers through SchedulerRegistry', async () => {
      const yearly = one.get(SchedulerRegistry).getCronJob('yearly');
      const newYear = Date.UTC(new Date().getUTCFullYear() + 1, 0);
      assert.equal(yearly.nextDate().toJSDate().getTime(), newYear);
      await yearly.fireOnTick();
      assert.equal(one.get(Jobs).yearlies + two.get(Jobs).yearlies, 1);

      const cron = one.get(SchedulerRegistry).getCronJob('Jobs.cron');
      // Its name in cron 3, and in cron 4.
      const flag = 'running' in cron ? 'running' : 'isActive';
      assert.equal(Reflect.get(cron, flag), true);
      await cron.stop();
      assert.equal(Reflect.get(cron, flag), false);
      const [first, second] = jobs().map(({ crons }) => crons.length) as [number, number];
      await until(() => two.get(Jobs).crons.length >= second + 2);
      // One claim may have been under way.
      assert.ok(one.get(Jobs).crons.length <= first + 1);
    });

    void it('runs a job that both nodes give to addCronJob once per tick', async () => {
      const ticks: (number | undefined)[] = [];
      const onTick = (): void => void ticks.push(currentRun()?.scheduledAt.getTime());
      const registries = [one, two].map((app) => app.get(SchedulerRegistry));
      const added = registries.map((registry, index) => {
        // The class of whichever `cron` this stack has.
        const yearly = registry.getCronJob('yearly');
        const Job = yearly.constructor as new (...values: unknown[]) => typeof yearly;
        const job = new Job('* * * * * *', onTick, null, index === 0);
        registry.addCronJob('added', job);
        job.start();
        return job;
      });
      const active = (): unknown[] =>
        added.map((job) => Reflect.get(job, 'running' in job ? 'running' : 'isActive'));
      await until(() => ticks.length >= 3);
      assert.deepEqual(active(), [true, true]);
      for (const registry of registries) registry.deleteCronJob('added');
      assert.deepEqual(active(), [false, false]);
      assert.ok(!ticks.includes(undefined));
      assert.equal(new Set(ticks).size, ticks.length);
    });

    void it("schedules in the caller's transaction, and commits a run's write once", async () => {
      const dataSource = one.get(DataSource);
      const bill = (name: string, amount: number): Promise<void> =>
        dataSource.transaction(async (manager) => {
          const work = charge.with({ amount });
          await one.get(DynamicTaskService).scheduleOnce(name, { delay: 0 }, work, { manager });
          if (amount < 0) throw new Error('Rolled back');
        });
      await assert.rejects(bill('refused', -1), /Rolled back/);
      await bill('accepted', 7);

      const scheduler = two.get(SchedulerService);
      await until(async () => (await scheduler.getTask('accepted'))?.state === 'done');
      assert.equal(await scheduler.getTask('refused'), null);
      const receipts = await dataSource.manager.find(Receipt);
      assert.deepEqual(
        receipts.map(({ amount }) => amount),
        [7],
      );
    });

    void it('keeps a named lock from the other node', async () => {
      const tryIt = async (): Promise<boolean> =>
        (await two.get(LockService).tryWithLock('payout', () => {})).acquired;
      const lock = await one.get(LockService).acquire('payout');
      assert.equal(await tryIt(), false);
      await lock.release();
      assert.equal(await tryIt(), true);
    });

    void it('serves the admin API and the dashboard', async () => {
      const admin = `${await one.getUrl()}/admin/schedules`;
      const authorization = `Basic ${btoa('ops:secret')}`;
      assert.equal((await fetch(admin)).status, 401);
      const page = await fetch(admin, { headers: { authorization, accept: 'text/html' } });
      const script = /<script[^>]* src="([^"]+)"/.exec(await page.text())![1]!;
      const asset = await fetch(new URL(script, page.url), { headers: { authorization } });
      assert.match(asset.headers.get('content-type')!, /javascript/);

      const put = (cronExpression: string): Promise<Response> =>
        fetch(`${admin}/yearly`, {
          method: 'PUT',
          headers: { authorization, 'content-type': 'application/json' },
          body: JSON.stringify({ cronExpression }),
        });
      assert.equal((await put('every day')).status, 400);
      assert.equal((await put('0 0 1 7 *')).status, 200);
      const row = await two.get(DataSource).manager.findOneBy(ScheduleEntity, { name: 'yearly' });
      assert.equal(row?.cronExpression, '0 0 1 7 *');
    });

    void it('reports to terminus', async () => {
      const url = `${await two.getUrl()}/health`;
      assert.equal((await fetch(url)).status, 200);

      const row = { name: 'Jobs.interval', cronExpression: 'never' };
      await one.get(DataSource).manager.insert(ScheduleEntity, row);
      await until(async () => (await fetch(url)).status === 503);
      const { info, error } = (await (await fetch(url)).json()) as Record<string, object>;
      assert.deepEqual(Object.keys(info!), ['node']);
      assert.match(JSON.stringify(error), /Jobs\.interval/);
    });

    void it('reports to OpenTelemetry', async () => {
      const { resourceMetrics } = await telemetry.reader.collect();
      const statuses = resourceMetrics.scopeMetrics
        .flatMap(({ metrics }) => metrics)
        .find(({ descriptor }) => descriptor.name === 'scheduled.task.executions')!
        .dataPoints.flatMap(({ attributes }) =>
          attributes.task === 'charge' ? [attributes.status] : [],
        );
      assert.deepEqual(new Set(statuses), new Set(['error', 'success']));
      assert.ok(telemetry.spans.getFinishedSpans().some(({ name }) => name.includes('charge')));
    });

    void it("lets a run finish before the app's modules are destroyed, and closes before TypeORM", async () => {
      const modules = hooksOf(one);
      const destroyed = (): number => modules.filter((module) => module.destroyed).length;
      const dataSource = one.get(DataSource);
      let seen: object | undefined;
      let start!: () => void;
      const started = new Promise<void>((resolve) => (start = resolve));
      await one.get(DynamicTaskService).scheduleOnce('last', { delay: 0 }, async () => {
        start();
        await sleep(300);
        seen = { receipts: await dataSource.manager.count(Receipt), destroyed: destroyed() };
      });
      await started;
      const destroy = dataSource.destroy.bind(dataSource);
      let nodesLeft: number | undefined;
      dataSource.destroy = async () => {
        nodesLeft = (await two.get(SchedulerService).listNodes()).length;
        await destroy();
      };
      await one.close();
      assert.deepEqual(seen, { receipts: 1, destroyed: 0 });
      assert.equal(destroyed(), modules.length);
      assert.equal(nodesLeft, 1);
    });

    void it('empties SchedulerRegistry at shutdown, as ScheduleModule does', async () => {
      const app = await startWithoutScheduleModule(database.options);
      const registry = app.get(SchedulerRegistry);
      registry.addInterval('own', setInterval(() => {}, 60_000).unref());
      await app.close();
      assert.deepEqual(registry.getIntervals(), []);
    });
  });
}
