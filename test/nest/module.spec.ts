import { Inject, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Cron, Interval, SchedulerRegistry } from '@nestjs/schedule';
import { getDataSourceToken, TypeOrmModule } from '@nestjs/typeorm';
import {
  DistributedScheduleModule,
  DynamicTaskService,
  LockService,
  Scheduled,
  ScheduleEntity,
  SchedulerLock,
  schedulerMigrations,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataSource } from 'typeorm';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { boot, bootNode, QUICK, simulate, typeOrm } from './app.js';

@Injectable()
class Jobs {
  runs = 0;

  @Interval(50)
  tick() {
    this.runs++;
  }
}

async function hasTables(dataSource) {
  const runner = dataSource.createQueryRunner();
  return runner.hasTable('scheduler_task').finally(() => runner.release());
}

describeEachDatabase('the module', (database) => {
  it("runs on the app's default DataSource with no options, in any import order", async () => {
    const imports = [DistributedScheduleModule.forRoot(), typeOrm(await database.create())];
    const app = await boot({ imports, providers: [Jobs] });
    await waitFor(() => app.get(Jobs).runs >= 2);
    expect(app.logs).toContainEqual(expect.stringMatching(/^log: .*Jobs\.tick/s));
    await app.close();
    expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
  });

  it('opens and closes a separate database, where it refuses transactional', async () => {
    const separate = await database.create();
    const destroy = jest.spyOn(DataSource.prototype, 'destroy');
    const app = await bootNode(
      await sqlite.create(),
      { providers: [Jobs] },
      { dataSource: separate },
    );
    await waitFor(() => app.get(Jobs).runs > 0);
    expect(await hasTables(app.get(DataSource))).toBe(false);
    await expect(
      app
        .get(DynamicTaskService)
        .scheduleOnce('t', { delay: 0 }, () => {}, { transactional: true }),
    ).rejects.toThrow(/separate database/);
    await app.close();
    const closed = destroy.mock.contexts.filter((source) => source.options === separate);
    destroy.mockRestore();
    expect(closed).toHaveLength(1);
    expect(await hasTables(await connect(separate))).toBe(true);
  });

  it('works on tables from schedulerMigrations(), and stops the boot without them', async () => {
    const options = await database.create();
    const settings = { createTables: false, tablePrefix: 'jobs_' };
    const dataSource = await connect({
      ...options,
      migrations: schedulerMigrations({ tablePrefix: 'jobs_' }),
    });
    const start = () =>
      boot({
        imports: [DistributedScheduleModule.forRoot({ ...QUICK, ...settings, dataSource })],
        providers: [Jobs],
      });
    await expect(start()).rejects.toThrow(/schedulerMigrations/);
    await dataSource.runMigrations();
    const app = await start();
    await waitFor(() => app.get(Jobs).runs > 0);
    expect(await app.get(LockService).withLock('stock', () => 'held')).toBe('held');
    await app.close();
    expect(dataSource.isInitialized).toBe(true);
  });

  it('takes a schedule from the repository of ScheduleEntity', async () => {
    @Injectable()
    class Report {
      runs = 0;
      @Cron('0 0 1 1 *', { name: 'report' })
      make() {
        this.runs++;
      }
    }
    const options = { ...(await database.create()), entities: [ScheduleEntity], synchronize: true };
    const app = await bootNode(options, { providers: [Report] });
    const rows = app.get(DataSource).getRepository(ScheduleEntity);
    const task = () => app.get(SchedulerService).getTask('report');
    await rows.save({ name: 'report', cronExpression: '* * * * * *' });
    await waitFor(() => app.get(Report).runs > 0);

    const row = await rows.findOneBy({ name: 'report' });
    expect(row).toMatchObject({ namespace: 'default', timeZone: null, enabled: true });
    await rows.save(Object.assign(row, { enabled: false }));
    await waitFor(async () => (await task()).state === 'paused');
    await rows.remove(row);
    await waitFor(async () => (await task()).source === 'code');
    await rows.insert({ name: 'report', enabled: false });
    await waitFor(async () => (await task()).state === 'paused');

    const { upQueries } = await app.get(DataSource).driver.createSchemaBuilder().log();
    expect(upQueries).toEqual([]);
  });

  it('stops the boot on tables of a newer release', async () => {
    const options = await database.create();
    const first = await bootNode(options, {});
    const dataSource = first.get(DataSource);
    await dataSource.query('UPDATE scheduler_version SET version = version + 1');
    await expect(
      boot({ imports: [DistributedScheduleModule.forRoot({ dataSource })] }),
    ).rejects.toThrow(/written by a newer release/);
  });

  it('takes task calls from onModuleInit, a handler and onModuleDestroy', async () => {
    @Injectable()
    class Steps {
      seen = [];
      constructor(private readonly tasks: DynamicTaskService) {}
      onModuleInit() {
        return this.tasks.scheduleOnce('first', { delay: 0 }, { handler: 'step', payload: 1 });
      }
      @TaskHandler('step')
      async step(payload, run) {
        this.seen.push([run.name, payload]);
        if (payload > 1) return;
        await this.tasks.scheduleOnce('second', { delay: 0 }, { handler: 'step', payload: 2 });
      }
      onModuleDestroy() {
        return this.tasks.scheduleOnce('left', { delay: '1h' }, { handler: 'step', payload: 3 });
      }
    }
    const options = await database.create();
    const app = await bootNode(options, { providers: [Steps] });
    await waitFor(() => app.get(Steps).seen.length === 2);
    await app.close();
    expect(app.get(Steps).seen).toEqual([
      ['first', 1],
      ['second', 2],
    ]);
    const tasks = (await bootNode(options, {})).get(DynamicTaskService);
    expect(await tasks.getActiveTaskIds()).toEqual(['left']);
    expect(await tasks.cancelTask('left')).toBe(true);
    expect(await tasks.getActiveTaskIds()).toEqual([]);
  });
});

describe('the DataSource', () => {
  it('is found by a name that async options give, however slowly it opens', async () => {
    const [main, jobs] = [await sqlite.create(), await sqlite.create()];
    const app = await boot({
      imports: [
        DistributedScheduleModule.forRootAsync({
          useFactory: async () => ({ dataSource: 'jobs' }),
        }),
        typeOrm(main),
        TypeOrmModule.forRootAsync({
          name: 'jobs',
          useFactory: () => sleep(100, { ...jobs, name: 'jobs' }),
        }),
      ],
    });
    expect(await hasTables(app.get(getDataSourceToken('jobs')))).toBe(true);
    expect(await hasTables(app.get(DataSource))).toBe(false);
  });

  it('is found in a module that is not global', async () => {
    const dataSource = await connect(await sqlite.create());
    @Module({ providers: [{ provide: DataSource, useValue: dataSource }] })
    class DatabaseModule {}
    await boot({ imports: [DistributedScheduleModule.forRoot(), DatabaseModule] });
    expect(await hasTables(dataSource)).toBe(true);
  });

  it.each([
    [{}, /found no DataSource named "default"\. Import TypeOrmModule/],
    [{ dataSource: 'jobs' }, /found no DataSource named "jobs"/],
    [{ dataSource: { password: 'secret' } }, /dataSource must be a name, a DataSource, or [^"']*$/],
    [{ dataSource: { type: 'mssql' } }, /does not support the driver "mssql"/],
    [
      { dataSource: new DataSource({ type: 'better-sqlite3', database: ':memory:' }) },
      /is not initialized/,
    ],
  ])('is refused with the cause (%#)', async (options, message) => {
    await expect(boot({ imports: [DistributedScheduleModule.forRoot(options)] })).rejects.toThrow(
      message,
    );
  });
});

describe('the options', () => {
  const dataSource = { type: 'better-sqlite3', database: ':memory:' };
  const nodeIds = async (app) => (await app.get(SchedulerService).listNodes()).map((n) => n.nodeId);

  @Injectable()
  class Settings {
    createDistributedScheduleOptions() {
      return { dataSource, nodeId: 'configured' };
    }
  }
  @Module({ providers: [Settings], exports: [Settings] })
  class SettingsModule {}

  it.each([
    ['useClass', { useClass: Settings }],
    ['useExisting', { imports: [SettingsModule], useExisting: Settings }],
    [
      'useFactory',
      {
        imports: [SettingsModule],
        inject: [Settings],
        useFactory: (settings) => settings.createDistributedScheduleOptions(),
      },
    ],
  ])('come from %s', async (_, options) => {
    const app = await boot({ imports: [DistributedScheduleModule.forRootAsync(options)] });
    expect(await nodeIds(app)).toEqual(['configured']);
  });

  it('need exactly one source in forRootAsync', () => {
    expect(() => DistributedScheduleModule.forRootAsync({})).toThrow(/exactly one of useFactory/);
    expect(() => DistributedScheduleModule.forRootAsync({ lease: '1s' })).toThrow(/"lease"/);
  });

  it.each([
    [{ leese: '1s' }, /unknown key "leese".*lease/],
    [{ lease: 'soon' }, /lease.*"soon"/],
    [{ exclude: ['a'] }, /exclude must be a function/],
    [{ alerts: { handler: {} } }, /alerts\.handler must be a class/],
    [{ alerts: { handler: Settings, after: 2 } }, /unknown key "after"/],
  ])('refuse %j', async (options, message) => {
    const imports = [DistributedScheduleModule.forRoot({ dataSource, ...options })];
    await expect(boot({ imports })).rejects.toThrow(message);
  });

  it('give one scheduler however often the module is imported', async () => {
    @Module({ imports: [DistributedScheduleModule.forRoot(), DistributedScheduleModule] })
    class LibraryModule {}
    const configured = () => DistributedScheduleModule.forRoot({ dataSource, nodeId: 'one' });
    const app = await boot({
      imports: [LibraryModule, configured(), configured()],
      providers: [Jobs],
    });
    expect(await nodeIds(app)).toEqual(['one']);
    expect(new Set(app.get(SchedulerService, { each: true })).size).toBe(1);
  });

  it('are refused when two imports disagree', async () => {
    const imports = ['a', 'b'].map((nodeId) =>
      DistributedScheduleModule.forRoot({ dataSource, nodeId }),
    );
    await expect(boot({ imports })).rejects.toThrow(/more than once with different options/);
  });

  it("are not lost to a library's forRoot() where Nest compares modules by content, as 10 does", async () => {
    const imports = [{}, { dataSource, nodeId: 'one' }].map((options) =>
      DistributedScheduleModule.forRoot(options),
    );
    const app = await NestFactory.createApplicationContext(
      { module: class AppModule {}, imports },
      { moduleIdGeneratorAlgorithm: 'deep-hash', logger: false, abortOnError: false },
    );
    onCleanup(() => app.close());
    expect(await nodeIds(app)).toEqual(['one']);
  });
});

describe('the life cycle', () => {
  it('runs nothing before every bootstrap hook, and stops before any provider is destroyed', async () => {
    const events = [];
    const release = deferred();
    @Injectable()
    class Worker {
      constructor(@Inject(DataSource) private readonly dataSource) {}
      async onApplicationBootstrap() {
        await sleep(100);
        events.push('booted');
      }
      @Scheduled({ fixedRate: '1h' })
      async work() {
        events.push('started');
        await release.promise;
        await this.dataSource.query('SELECT 1');
        events.push('finished');
      }
      onModuleDestroy() {
        events.push('destroyed');
      }
    }
    const app = await bootNode(await sqlite.create(), { providers: [Worker] });
    const scheduler = app.get(SchedulerService);
    await waitFor(() => events.includes('started'));
    const closed = app.close();
    await waitFor(async () => !(await scheduler.listNodes())[0].runsTasks);
    release.resolve();
    await closed;
    expect(events).toEqual(['booted', 'started', 'finished', 'destroyed']);
  });

  it('aborts the runs that outlast shutdownTimeout, and goes on', async () => {
    @Injectable()
    class Worker {
      signal;
      abortedAtDestroy;
      @Scheduled({ name: 'endless', fixedRate: '1h' })
      work({ signal }) {
        this.signal = signal;
        return deferred().promise;
      }
      onModuleDestroy() {
        this.abortedAtDestroy = this.signal.aborted;
      }
    }
    const options = { shutdownTimeout: 50 };
    const app = await bootNode(await sqlite.create(), { providers: [Worker] }, options);
    expect((await waitFor(() => app.get(Worker).signal)).aborted).toBe(false);
    await app.close();
    expect(app.get(Worker).abortedAtDestroy).toBe(true);
    expect(app.logs).toContainEqual(expect.stringMatching(/^warn: Shutting down.*"endless"/));
  });

  it('has its services work in each hook of a global and of a nested module', async () => {
    const hooks = [
      'onModuleInit',
      'onApplicationBootstrap',
      'onModuleDestroy',
      'beforeApplicationShutdown',
    ];
    const results = [];
    function moduleWithHooks(label) {
      @Module({})
      class Hooks {
        constructor(tasks: DynamicTaskService, locks: LockService) {
          for (const hook of hooks) {
            const schedule = () =>
              tasks.scheduleOnce(label + hook, { delay: '1h' }, { handler: 'h' });
            this[hook] = async () => results.push(await locks.withLock(label, schedule));
          }
        }
      }
      return { module: Hooks, global: label === 'global' };
    }
    const app = await boot({
      imports: [
        moduleWithHooks('global'),
        { module: class Outer {}, imports: [moduleWithHooks('nested')] },
        DistributedScheduleModule.forRoot(),
        typeOrm(await sqlite.create()),
      ],
    });
    await app.close();
    expect(results).toEqual(Array(8).fill('created'));
  });

  it("empties the registry only after the app's own hooks", async () => {
    @Injectable()
    class Poller {
      constructor(readonly registry: SchedulerRegistry) {
        for (const name of ['deleted', 'forgotten'])
          registry.addInterval(
            name,
            setInterval(() => {}, 1000),
          );
      }
      beforeApplicationShutdown() {
        this.registry.deleteInterval('deleted');
      }
    }
    const app = await bootNode(await sqlite.create(), { providers: [Poller] });
    await app.close();
    expect(app.get(Poller).registry.getIntervals()).toEqual([]);
  });

  it('closes the database that it opened when the boot fails', async () => {
    @Injectable()
    class Broken {
      @Cron('61 * * * *')
      job() {}
    }
    const dataSource = await sqlite.create();
    const destroy = jest.spyOn(DataSource.prototype, 'destroy');
    const imports = [DistributedScheduleModule.forRoot({ dataSource })];
    await expect(boot({ imports, providers: [Broken] })).rejects.toThrow(/Broken\.job.*61/);
    const closed = destroy.mock.contexts.map((source) => source.options);
    destroy.mockRestore();
    expect(closed).toEqual([dataSource]);
  });
});

describe('a @SchedulerLock on a job', () => {
  it('records the tick as skipped while the lock is held', async () => {
    @Injectable()
    class Payouts {
      @SchedulerLock({ name: 'payout', lockAtMostFor: '1h', lockAtLeastFor: '90s' })
      @Scheduled({ cron: '* * * * *' })
      pay() {}
    }
    const { scheduler } = await simulate({ providers: [Payouts] });
    const runs = await scheduler.advance('3m');
    expect(runs.map((run) => run.status)).toEqual(['succeeded', 'skipped', 'succeeded']);
  });
});
