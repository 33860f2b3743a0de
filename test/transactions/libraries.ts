import {
  ClsPluginTransactional,
  Propagation as ClsPropagation,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { Injectable } from '@nestjs/common';
import { Cron, SchedulerRegistry } from '@nestjs/schedule';
import { InjectRepository, TypeOrmModule } from '@nestjs/typeorm';
import { ClsModule } from 'nestjs-cls';
import {
  DistributedScheduleModule,
  DynamicTaskService,
  LockService,
  SchedulerService,
  TaskHandler,
  type TaskRun,
} from 'nestjs-distributed-schedule';
import { DataSource, Repository } from 'typeorm';
import {
  addTransactionalDataSource,
  deleteDataSourceByName,
  runInTransaction,
  runOnTransactionCommit,
  runOnTransactionRollback,
} from 'typeorm-transactional';
import { boot, QUICK, typeOrm } from '../nest/app.js';
import { onCleanup } from '../support/cleanup.js';
import { describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { decline, Entry, withEntries } from './shop.js';

const ignore = (): void => {};

@Injectable()
class Shop {
  work: (run?: TaskRun) => Promise<unknown>;
  ticks = 0;

  constructor(@InjectRepository(Entry) readonly entries: Repository<Entry>) {}

  @TaskHandler('work', { transactional: true })
  handle(_payload, run) {
    return this.work(run);
  }

  @Cron('@yearly', { name: 'yearly' })
  yearly() {
    this.ticks++;
  }

  @Cron('@yearly', { name: 'plain' })
  plain() {
    return this.work();
  }
}

/** `within` is `@Transactional()` with that propagation, and `manager` what its methods write through. */
const typeOrmTransactional = (patch: boolean) => ({
  imports(options) {
    onCleanup(() => deleteDataSourceByName('shop'));
    const dataSourceFactory = async (given) =>
      addTransactionalDataSource({ name: 'shop', dataSource: new DataSource(given), patch });
    return [TypeOrmModule.forRootAsync({ useFactory: () => options, dataSourceFactory })];
  },
  within: (_, propagation, work) => runInTransaction(work, { propagation, connectionName: 'shop' }),
  manager: (app) => app.get(Shop).entries.manager,
});

const nestCls = {
  imports(options) {
    const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
    const plugins = [new ClsPluginTransactional({ adapter })];
    return [typeOrm(options), ClsModule.forRoot({ global: true, plugins })];
  },
  within: (app, propagation, work) => app.get(TransactionHost).withTransaction(propagation, work),
  manager: (app) => app.get(TransactionHost).tx,
};

const noLibrary = {
  imports: (options) => [typeOrm(options)],
  within: (_app, _propagation, work) => work(),
};

/** With the `openTransaction` that each library once needed, and that its apps may still have. */
const openedByOption = (library, inject, open) => ({
  ...library,
  scheduler: (isolationLevel) =>
    DistributedScheduleModule.forRootAsync({
      inject: [inject],
      useFactory: (given) => ({
        ...QUICK,
        openTransaction: (work) => open(given, { isolationLevel }, work),
      }),
    }),
});

async function start(database, library) {
  const isolationLevel = database.name === 'sqlite' ? undefined : 'READ COMMITTED';
  const app = await boot({
    imports: [
      ...library.imports(await withEntries(database)),
      TypeOrmModule.forFeature([Entry]),
      library.scheduler?.(isolationLevel) ?? DistributedScheduleModule.forRoot(QUICK),
    ],
    providers: [Shop],
  });
  const [shop, tasks, scheduler] = [Shop, DynamicTaskService, SchedulerService].map((token) =>
    app.get(token),
  );
  return {
    app,
    tasks,
    scheduler,
    dataSource: app.get(DataSource),
    within: (propagation, work) => library.within(app, propagation, work),
    add: (id) => library.manager(app).insert(Entry, { id }),
    inject: (id) => shop.entries.save({ id }),
    ids: async () => (await shop.entries.find()).map(({ id }) => id).sort(),
    remind: (name) => tasks.scheduleOnce(name, { delay: '1h' }, { handler: 'remind' }),
    reminders: () => tasks.getActiveTaskIds({ prefix: 'remind' }),
    /** Gives the run's error message, or else its status. */
    perform: async (work) => {
      const finished = deferred();
      const stop = scheduler.events.on('finished', finished.resolve);
      shop.work = work;
      await tasks.scheduleOnce('task', { delay: 0 }, { handler: 'work' });
      const { run } = await finished.promise.finally(stop);
      return run.error?.message ?? run.status;
    },
  };
}

/** The library keeps its first storage driver for good, so each driver has a spec that calls this. */
export function describeLibraries({ withNestCls }: { withNestCls: boolean }): void {
  describeEachDatabase('with no openTransaction', (database) => {
    describe.each([
      ['typeorm-transactional', typeOrmTransactional(true)],
      ['typeorm-transactional, not patching', typeOrmTransactional(false)],
      ...(withNestCls ? [['@nestjs-cls/transactional', nestCls]] : []),
    ])('%s', (_, library) => {
      it("joins a run's transaction, as do plain repositories and nested transactions", async () => {
        const { dataSource, within, add, inject, ids, perform } = await start(database, library);
        const work = (round, end) => async () => {
          await within('MANDATORY', () => add(`mandatory ${round}`));
          await Promise.all(
            ['a', 'b'].map((id) => within('REQUIRED', () => add(`${id} ${round}`))),
          );
          await dataSource.transaction(() => inject(`nested ${round}`));
          await dataSource.transaction(() => add('undone').then(decline)).catch(ignore);
          await dataSource.query(`INSERT INTO entry (id) VALUES ('query ${round}')`);
          await end();
        };

        expect(await perform(work(1, decline))).toBe('declined');
        expect(await perform(work(2, ignore))).toBe('succeeded');
        expect(await ids()).toEqual(['a 2', 'b 2', 'mandatory 2', 'nested 2', 'query 2']);
      });

      it('leaves it for REQUIRES_NEW and NOT_SUPPORTED, apart from on SQLite', async () => {
        const { within, add, inject, ids, remind, reminders, perform } = await start(
          database,
          library,
        );
        const outcome = await perform(async () => {
          await add('before');
          for (const mode of ['REQUIRES_NEW', 'NOT_SUPPORTED']) {
            await within(mode, () => add(mode).then(() => remind(`remind ${mode}`)));
          }
          await within('REQUIRES_NEW', () => add('undone').then(decline)).catch(ignore);
          await inject('after');
          await decline();
        });

        const kept = database.name === 'sqlite' ? [] : ['NOT_SUPPORTED', 'REQUIRES_NEW'];
        expect(outcome).toBe('declined');
        expect(await ids()).toEqual(kept);
        expect(await reminders()).toEqual(kept.map((mode) => `remind ${mode}`));
      });

      it('commits nothing from what is left of a failed run, and goes on after a good one', async () => {
        const { within, add, ids, perform } = await start(database, library);
        const outlive = async (id, end) => {
          const go = deferred();
          let late;
          await perform(() => {
            late = go.promise
              .then(() => add(id))
              .then(() => within('REQUIRED', () => add(`${id} too`)));
            return end();
          });
          go.resolve();
          return late;
        };

        await expect(outlive('failed', decline)).rejects.toThrow('has been rolled back');
        await outlive('good', ignore);
        expect(await ids()).toEqual(['good', 'good too']);
      });

      it('has task calls commit or roll back with its transaction', async () => {
        const { tasks, scheduler, within, remind, reminders } = await start(database, library);
        for (const name of ['cancelled', 'moved', 'paused']) await remind(`remind ${name}`);
        const before = (await scheduler.listTasks()).items;
        const later = new Date('2090-01-01');
        const change = (end) =>
          within('REQUIRED', async () => {
            await remind('remind once');
            await tasks.scheduleTask('remind often', '@daily', { handler: 'remind' });
            await tasks.scheduleMany([
              { name: 'remind many', when: later, work: { handler: 'remind' } },
            ]);
            await tasks.cancelTask('remind cancelled');
            await tasks.rescheduleTask('remind moved', later);
            await scheduler.pauseTask('remind paused');
            await end();
          });

        await expect(change(decline)).rejects.toThrow('declined');
        expect((await scheduler.listTasks()).items).toEqual(before);
        await change(ignore);
        expect(await reminders()).toEqual(
          ['many', 'moved', 'often', 'once', 'paused'].map((name) => `remind ${name}`),
        );
        expect((await scheduler.getTask('remind moved')).nextRunAt).toEqual(later);
      });

      it('can inspect the scheduler in its transaction', async () => {
        const { scheduler, within, remind } = await start(database, library);
        await within('REQUIRED', async () => {
          await remind('remind');
          expect(await scheduler.getTask('remind')).toMatchObject({ name: 'remind' });
        });
      });

      if (database.name === 'sqlite') return;
      it('takes along no write of a job that it fires, nor of a run that it aborts', async () => {
        const { app, tasks, scheduler, within, add, ids } = await start(database, library);
        const [begun, aborted] = [deferred(), deferred()];
        const abortable = ({ signal }) => {
          signal.addEventListener('abort', () => aborted.resolve(add('aborted')));
          begun.resolve();
          return aborted.promise;
        };
        await tasks.scheduleOnce('abortable', { delay: 0 }, abortable);
        await begun.promise;
        app.get(Shop).work = () => add('fired');
        const caller = within('REQUIRED', async () => {
          await app.get(SchedulerRegistry).getCronJob('plain').fireOnTick();
          await scheduler.abortRun('abortable');
          await aborted.promise.then(decline);
        });

        await expect(caller).rejects.toThrow('declined');
        expect(await ids()).toEqual(['aborted', 'fired']);
      });

      it('keeps a write in the run while a method in parallel to it is outside', async () => {
        const { within, add, inject, ids, perform } = await start(database, library);
        for (const mode of ['REQUIRES_NEW', 'NOT_SUPPORTED']) {
          const [begun, written] = [deferred(), deferred()];
          const outcome = await perform(() =>
            Promise.all([
              within(mode, () => (begun.resolve(), written.promise.then(() => add(mode)))),
              begun.promise.then(() => inject('debit')).then(written.resolve),
            ]).then(decline),
          );

          expect(outcome).toBe('declined');
          expect(await ids()).toContain(mode);
          expect(await ids()).not.toContain('debit');
        }
      });

      it('can fire a job in its transaction, and cannot wait for a run that needs its commit', async () => {
        const { app, scheduler, within } = await start(database, library);
        await within('REQUIRED', async () => {
          await app.get(SchedulerRegistry).getCronJob('yearly').fireOnTick();
          await expect(scheduler.runAndWait('yearly')).rejects.toThrow('only once it commits');
        });

        expect(app.get(Shop).ticks).toBe(1);
      });
    });

    it("typeorm-transactional's hooks follow the run's outcome, and can write", async () => {
      const { within, add, ids, perform } = await start(database, typeOrmTransactional(true));
      const withHooks = async (round, end) => {
        const hook = deferred();
        await perform(async () => {
          await within('REQUIRED', async () => {
            runOnTransactionCommit(() => hook.resolve(add(`committed ${round}`)));
            runOnTransactionRollback(() => hook.resolve(add(`rolled back ${round}`)));
          });
          await new Promise(setImmediate);
          await end();
        });
        await hook.promise;
      };
      await withHooks(1, decline);
      await withHooks(2, ignore);

      expect(await ids()).toEqual(['committed 2', 'rolled back 1']);
    });

    if (!withNestCls) return;
    it("@nestjs-cls/transactional's Nested is a savepoint", async () => {
      const { within, add, inject, ids, perform } = await start(database, nestCls);
      const nested = (id, end) =>
        within(ClsPropagation.Nested, () =>
          add(id)
            .then(() => inject(`${id} too`))
            .then(end),
        );

      expect(
        await perform(() => Promise.allSettled([nested('a', decline), nested('b', ignore)])),
      ).toBe('succeeded');
      expect(await ids()).toEqual(['b', 'b too']);
    });
  });

  describeEachDatabase('an injected repository under a lock in transactional runs', (database) => {
    const library = typeOrmTransactional(true);
    const withOption = openedByOption(library, DataSource, (dataSource, options, work) =>
      runInTransaction(() => work(dataSource.manager), { ...options, connectionName: 'shop' }),
    );
    const clsWithOption = openedByOption(nestCls, TransactionHost, (host, options, work) =>
      host.withTransaction(options, () => work(host.tx)),
    );

    it.each([
      ['typeorm-transactional', library],
      ['typeorm-transactional and openTransaction', withOption],
      ...(withNestCls
        ? [
            ['no library', noLibrary],
            ['@nestjs-cls/transactional', nestCls],
            ['@nestjs-cls/transactional and openTransaction', clsWithOption],
          ]
        : []),
    ])('adds 1 for each task and loses no write of a request, with %s', async (_, library) => {
      const { app, tasks, within, inject, ids } = await start(database, library);
      const [shop, locks] = [app.get(Shop), app.get(LockService)];
      await inject('total');
      const addOne = async () => {
        const total = await shop.entries.findOneBy({ id: 'total' });
        await shop.entries.save({ id: 'total', amount: total.amount + 1 });
      };
      shop.work = async ({ attempt }) => {
        await within('REQUIRED', () => locks.withLock('total', addOne));
        if (attempt < 3) await decline();
      };
      const names = Array.from({ length: 20 }, (_, index) => `task ${index}`);
      for (const name of names) {
        const retry = { attempts: 3, delay: 0 };
        await tasks.scheduleOnce(name, { delay: 0 }, { handler: 'work' }, { retry });
        await within('REQUIRED', () => inject(name));
      }
      await waitFor(async () => (await tasks.getActiveTaskIds({ prefix: 'task' })).length === 0);

      expect(await shop.entries.findOneBy({ id: 'total' })).toMatchObject({ amount: 20 });
      expect(await ids()).toEqual([...names, 'total'].sort());
    });
  });

  it('refuses to boot if typeorm-transactional does not know the DataSource that it marked', async () => {
    const library = typeOrmTransactional(true);
    const imports = (options) => {
      const dataSourceFactory = async (given) => {
        const dataSource = addTransactionalDataSource(new DataSource(given));
        onCleanup(() => dataSource.isInitialized && dataSource.destroy());
        deleteDataSourceByName('default');
        return dataSource;
      };
      return [TypeOrmModule.forRootAsync({ useFactory: () => options, dataSourceFactory })];
    };

    await expect(start(sqlite, { ...library, imports })).rejects.toThrow('set openTransaction');
  });
}
