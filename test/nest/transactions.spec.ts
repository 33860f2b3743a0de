import { ClsPluginTransactional, TransactionHost } from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { Injectable } from '@nestjs/common';
import { Cron, SchedulerRegistry } from '@nestjs/schedule';
import { TypeOrmModule } from '@nestjs/typeorm';
import { ClsModule } from 'nestjs-cls';
import {
  currentRun,
  DistributedScheduleModule,
  DynamicTaskService,
  OnEveryNode,
  SchedulerService,
  TaskHandler,
  TaskOptions,
} from 'nestjs-distributed-schedule';
import { Column, DataSource, Entity, PrimaryColumn } from 'typeorm';
import {
  addTransactionalDataSource,
  deleteDataSourceByName,
  initializeTransactionalContext,
  IsolationLevel,
  runInTransaction,
  StorageDriver,
} from 'typeorm-transactional';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { outside } from '../transactions/shop.js';
import { boot, bootNode, QUICK, simulate, typeOrm } from './app.js';

@Entity()
class Invoice {
  @PrimaryColumn({ type: 'varchar', length: 20 })
  id: string;

  @Column({ type: 'int' })
  attempt: number;
}

/** What an ordinary service writes through. It is never handed the run's manager. */
abstract class Ledger {
  abstract readonly manager;
  abstract inTransaction(work);
}

@Injectable()
class Billing {
  constructor(
    private readonly ledger: Ledger,
    private readonly tasks: DynamicTaskService,
  ) {}

  @TaskHandler('bill', { transactional: true, retry: { attempts: 2, delay: 10 } })
  async bill({ failures }, { name, attempt }) {
    await this.ledger.inTransaction(() =>
      this.ledger.manager.insert(Invoice, { id: name, attempt }),
    );
    await this.tasks.scheduleOnce(
      `remind ${name} ${attempt}`,
      { delay: '1h' },
      { handler: 'remind' },
    );
    if (attempt <= failures) throw new Error('declined');
  }
}

initializeTransactionalContext({ storageDriver: StorageDriver.ASYNC_LOCAL_STORAGE });

function withTypeOrmTransactional(options, isolationLevel) {
  onCleanup(() => deleteDataSourceByName('default'));
  return {
    imports: [
      TypeOrmModule.forRootAsync({
        useFactory: () => options,
        dataSourceFactory: async (given) => addTransactionalDataSource(new DataSource(given)),
      }),
      DistributedScheduleModule.forRootAsync({
        inject: [DataSource],
        useFactory: (dataSource) => ({
          ...QUICK,
          openTransaction: (work) =>
            runInTransaction(() => work(dataSource.manager), { isolationLevel }),
        }),
      }),
    ],
    ledger: {
      inject: [DataSource],
      useFactory: (dataSource) => {
        const repository = dataSource.getRepository(Invoice);
        return {
          get manager() {
            return repository.manager;
          },
          inTransaction: (work) => runInTransaction(work),
        };
      },
    },
  };
}

function withNestCls(options, isolationLevel) {
  const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
  return {
    imports: [
      typeOrm(options),
      ClsModule.forRoot({ global: true, plugins: [new ClsPluginTransactional({ adapter })] }),
      DistributedScheduleModule.forRootAsync({
        inject: [TransactionHost],
        useFactory: (host) => ({
          ...QUICK,
          openTransaction: (work) => host.withTransaction({ isolationLevel }, () => work(host.tx)),
        }),
      }),
    ],
    ledger: {
      inject: [TransactionHost],
      useFactory: (host) => ({
        get manager() {
          return host.tx;
        },
        inTransaction: (work) => host.withTransaction(work),
      }),
    },
  };
}

describeEachDatabase("a caller's transaction", (database) => {
  it('holds its task calls, which no other node sees before it commits', async () => {
    const options = await database.create();
    const node = await bootNode(options, {});
    // It writes nothing in the background, which in one process would block on SQLite's lock.
    const { app: other } = await simulate(
      { imports: [typeOrm(options)] },
      { namespace: 'default' },
    );
    const tasks = node.get(DynamicTaskService);
    const work = { handler: 'remind' };
    const [early, late] = [new Date('2090-01-01'), new Date('2091-01-01')];
    const seen = async () =>
      (await other.get(SchedulerService).listTasks()).items.map((task) => [
        task.name,
        task.nextRunAt,
      ]);
    await tasks.scheduleMany(['cancelled', 'moved'].map((name) => ({ name, when: early, work })));
    const before = await seen();

    const change = (end) =>
      node.get(DataSource).transaction(async (manager) => {
        await tasks.scheduleOnce('once', early, work, { manager });
        await tasks.scheduleTask('recurring', '-', work, { manager });
        await tasks.scheduleMany([{ name: 'many', when: early, work }], { manager });
        await tasks.rescheduleTask('moved', late, { manager });
        await tasks.cancelTask('cancelled', { manager });
        expect(await seen()).toEqual(before);
        await end();
      });
    await expect(change(() => Promise.reject(new Error('undone')))).rejects.toThrow('undone');
    expect(await seen()).toEqual(before);
    await change(() => {});
    expect(await seen()).toEqual([
      ['many', early],
      ['moved', late],
      ['once', early],
      ['recurring', null],
    ]);

    const { manager } = await connect(await sqlite.create());
    await expect(tasks.scheduleOnce('foreign', early, work, { manager })).rejects.toThrow(
      /"foreign".*manager.*another/,
    );
  });
});

describeEachDatabase('a transactional run', (database) => {
  const create = async () => ({
    ...(await database.create()),
    entities: [Invoice],
    synchronize: true,
  });

  it('of a @Cron rolls back what went through its manager or a repository', async () => {
    @Injectable()
    class Jobs {
      constructor(private readonly dataSource: DataSource) {}
      @Cron('@hourly')
      @TaskOptions({ transactional: true, retry: { attempts: 2 } })
      async bill() {
        const { manager, attempt } = currentRun();
        await manager.insert(Invoice, { id: `manager ${attempt}`, attempt });
        await this.dataSource
          .getRepository(Invoice)
          .insert({ id: `repository ${attempt}`, attempt });
        if (attempt === 1) throw new Error('declined');
      }
    }
    const { app, scheduler } = await simulate({
      imports: [typeOrm(await create())],
      providers: [Jobs],
    });
    await scheduler.advance('90m');
    const invoices = await app.get(DataSource).manager.find(Invoice, { order: { id: 'ASC' } });
    expect(invoices.map(({ id }) => id)).toEqual(['manager 2', 'repository 2']);
  });

  it('does not keep a job of every node, which it starts, in its failed transaction', async () => {
    @Injectable()
    class Jobs {
      counted = deferred();
      constructor(
        private readonly dataSource: DataSource,
        private readonly registry: SchedulerRegistry,
      ) {}
      @Cron('* * * * * *', { name: 'count', disabled: true })
      @OnEveryNode()
      count() {
        this.counted.resolve(this.dataSource.manager.count(Invoice));
      }
      @TaskHandler('start', { transactional: true })
      async start() {
        await this.dataSource.manager.insert(Invoice, { id: 'undone', attempt: 1 });
        this.registry.getCronJob('count').start();
        throw new Error('declined');
      }
    }
    const app = await bootNode(await create(), { providers: [Jobs] });
    await app.get(DynamicTaskService).scheduleOnce('a', { delay: 0 }, { handler: 'start' });

    expect(await app.get(Jobs).counted.promise).toBe(0);
  });

  it('waits its turn where the pool is small, and can still query outside', async () => {
    @Injectable()
    class Bills {
      open = 0;
      most = 0;
      constructor(private readonly dataSource: DataSource) {}
      @TaskHandler('bill', { transactional: true })
      async bill(_, { name, attempt, manager }) {
        this.most = Math.max(this.most, ++this.open);
        await manager.insert(Invoice, { id: name, attempt });
        if (database.name !== 'sqlite') await outside(this.dataSource, 'SELECT 1');
        this.open--;
      }
    }
    const app = await bootNode({ ...(await create()), poolSize: 4 }, { providers: [Bills] });
    const tasks = app.get(DynamicTaskService);
    const work = { handler: 'bill' };
    await tasks.scheduleMany(
      Array.from({ length: 20 }, (_, index) => ({ name: `${index}`, when: { delay: 0 }, work })),
    );
    await waitFor(async () => (await tasks.getActiveTaskIds()).length === 0);
    expect(await app.get(DataSource).manager.countBy(Invoice, { attempt: 1 })).toBe(20);
    expect(app.get(Bills).most).toBeLessThanOrEqual(database.name === 'sqlite' ? 1 : 2);
  });
});

describeEachDatabase('ordinary services under openTransaction', (database) => {
  describe.each([
    ['typeorm-transactional', withTypeOrmTransactional],
    ['@nestjs-cls/transactional', withNestCls],
  ])('with %s', (_, setUp) => {
    async function start() {
      const options = { ...(await database.create()), entities: [Invoice], synchronize: true };
      const level = database.name === 'sqlite' ? undefined : IsolationLevel.READ_COMMITTED;
      const { imports, ledger } = setUp(options, level);
      const app = await boot({ imports, providers: [Billing, { provide: Ledger, ...ledger }] });
      return { app, tasks: app.get(DynamicTaskService), ledger: app.get(Ledger) };
    }

    it("commit and roll back with a transactional run's outcome", async () => {
      const { app, tasks, ledger } = await start();
      const finished = [];
      app.get(SchedulerService).events.on('finished', ({ run }) => finished.push(run));
      await tasks.scheduleMany(
        ['paid', 'retried', 'declined'].map((name, failures) => ({
          name,
          when: { delay: 0 },
          work: { handler: 'bill', payload: { failures } },
        })),
      );
      await waitFor(() => finished.length === 5);

      expect(await ledger.manager.find(Invoice, { order: { id: 'ASC' } })).toEqual([
        { id: 'paid', attempt: 1 },
        { id: 'retried', attempt: 2 },
      ]);
      expect(await tasks.getActiveTaskIds({ prefix: 'remind' })).toEqual([
        'remind paid 1',
        'remind retried 2',
      ]);
    });

    it('schedule inside their own transaction', async () => {
      const { tasks, ledger } = await start();
      const order = (name, { fails }) =>
        ledger.inTransaction(async () => {
          const { manager } = ledger;
          await manager.insert(Invoice, { id: name, attempt: 0 });
          await tasks.scheduleOnce(name, { delay: '1h' }, { handler: 'remind' }, { manager });
          if (fails) throw new Error('out of stock');
        });
      await order('kept', { fails: false });
      await expect(order('undone', { fails: true })).rejects.toThrow('out of stock');
      expect(await ledger.manager.count(Invoice)).toBe(1);
      expect(await tasks.getActiveTaskIds()).toEqual(['kept']);
    });
  });
});
