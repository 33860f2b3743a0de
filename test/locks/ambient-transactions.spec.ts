import { AsyncLocalStorage } from 'node:async_hooks';
import { ClsPluginTransactional, TransactionHost } from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { TypeOrmModule } from '@nestjs/typeorm';
import { ClsModule } from 'nestjs-cls';
import { DistributedScheduleModule, LockLostError } from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import {
  addTransactionalDataSource,
  deleteDataSourceByName,
  initializeTransactionalContext,
  Propagation,
  runInTransaction,
  StorageDriver,
} from 'typeorm-transactional';
import { boot, QUICK, typeOrm } from '../nest/app.js';
import { onCleanup } from '../support/cleanup.js';
import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { addOne, createCounter, drive, Handlers } from './counter-app.js';
import { aborted, isFree, openLocks } from './stores.js';

initializeTransactionalContext({ storageDriver: StorageDriver.ASYNC_LOCAL_STORAGE });

function typeOrmTransactional(patch: boolean) {
  return {
    imports(options) {
      onCleanup(() => deleteDataSourceByName('default'));
      const dataSourceFactory = async (given) =>
        addTransactionalDataSource({ dataSource: new DataSource(given), patch });
      return [TypeOrmModule.forRootAsync({ useFactory: () => options, dataSourceFactory })];
    },
    transact: (app, work) =>
      runInTransaction(() => work(app.get(DataSource).getRepository(Object).manager), {
        propagation: Propagation.REQUIRES_NEW,
      }),
  };
}

/** Each gives its modules, and what its `@Transactional()` does with a new transaction. */
const libraries = {
  'typeorm-transactional': typeOrmTransactional(true),
  'typeorm-transactional without its patch': typeOrmTransactional(false),
  '@nestjs-cls/transactional': {
    imports(options) {
      const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
      const plugins = [new ClsPluginTransactional({ adapter })];
      return [typeOrm(options), ClsModule.forRoot({ global: true, plugins })];
    },
    transact(app, work) {
      const host = app.get(TransactionHost);
      return host.withTransaction('REQUIRES_NEW', () => work(host.tx));
    },
  },
};

describe.each(Object.keys(libraries))('a lock in a transaction of %s', (name) => {
  describeEachDatabase('on a database', (database) => {
    // The patch changes only how the transaction is found, which no database has a part in.
    if (name.includes('without') && database.name !== 'sqlite') return;

    async function bootOn(options, direct = options) {
      const count = await createCounter(direct);
      const app = await boot({
        imports: [...libraries[name].imports(options), DistributedScheduleModule.forRoot(QUICK)],
        providers: [Handlers],
      });
      const transact = (work) => libraries[name].transact(app, work);
      const { locks: other } = await openLocks({ database: direct });
      return { ...drive(app), transact, count, other };
    }

    it('is taken again in it, and is free once it has committed or rolled back', async () => {
      const { locks, transact, count, other } = await bootOn(await database.create());
      const add = (manager) =>
        Promise.all([1, 2].map(() => locks.withLock('a', () => addOne(manager))));
      const failing = transact((manager) =>
        add(manager).then(() => Promise.reject(new Error('no'))),
      );
      await expect(failing).rejects.toThrow(/^no$/);
      expect(await isFree(other, 'a')).toBe(true);
      await transact(add);
      expect([await isFree(other, 'a'), await count()]).toEqual([true, 2]);
    });

    it('keeps it from committing once it is lost', async () => {
      const { locks, transact, count } = await bootOn(await database.create());
      const call = transact(async (manager) => {
        await addOne(manager);
        const work = (lock) => aborted(lock.signal);
        await locks.withLock('a', work, { lockAtMostFor: 1000 }).catch(() => {});
      });
      await expect(call).rejects.toThrow(LockLostError);
      expect(await count()).toBe(0);
    });

    it("calls each of the app's subscribers once, and leaves no subscriber behind", async () => {
      const { locks, transact, dataSource } = await bootOn(await database.create());
      const calls: string[] = [];
      const own = ['a', 'b'].map((name) => ({
        beforeQuery({ query }) {
          if (query !== 'SELECT 7') return undefined;
          calls.push(name);
          return locks.withLock(name, () => {});
        },
      }));
      dataSource.subscribers.push(...own);
      await transact((manager) => manager.query('SELECT 7'));
      expect(calls).toEqual(['a', 'b']);
      expect(dataSource.subscribers).toEqual(own);
    });

    // TypeORM cannot open two transactions side by side on SQLite.
    if (database.name === 'sqlite') return;

    it('is held until the commit, past the end of a savepoint', async () => {
      const { locks, transact, other } = await bootOn(await database.create());
      await transact(async (manager) => {
        await manager.transaction(() => locks.withLock('a', () => {}));
        expect(await isFree(other, 'a')).toBe(false);
      });
    });

    it('loses no update of parallel ones, also below a holder and below a run', async () => {
      const { locks, transact, run, count } = await bootOn(await database.create());
      const add = () => transact((manager) => locks.withLock('a', () => addOne(manager)));
      const addFive = () => Promise.all([1, 2, 3, 4, 5].map(add));
      await addFive();
      expect(await count()).toBe(5);
      await locks.withLock('a', addFive);
      expect(await count()).toBe(10);
      const record = await run(() => locks.withLock('a', () => {}).then(addFive));
      expect([record.error, await count()]).toEqual([null, 15]);
    });

    it('is released when its connection breaks', async () => {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const { locks, transact, other } = await bootOn(options, direct);
      const call = transact(() => locks.withLock('a', () => {}).then(() => proxy.cut()));
      await expect(call).rejects.toThrow();
      await waitFor(() => isFree(other, 'a'));
    });
  });
});

describeEachDatabase(
  'a lock in a transaction of a TransactionHost that a factory made',
  (database) => {
    it('is held until the commit', async () => {
      const host = new (class TransactionHost {
        managers = new AsyncLocalStorage();
        get tx() {
          return this.managers.getStore();
        }
        isTransactionActive() {
          return this.tx !== undefined;
        }
      })();
      const options = await database.create();
      const app = await boot({
        imports: [typeOrm(options), DistributedScheduleModule.forRoot(QUICK)],
        providers: [Handlers, { provide: 'host', useFactory: () => host }],
      });
      const { locks: other } = await openLocks({ database: options });
      await app.get(DataSource).transaction(async (manager) => {
        await host.managers.run(manager, () => drive(app).locks.withLock('a', () => {}));
        expect(await isFree(other, 'a')).toBe(false);
      });

      expect(await isFree(other, 'a')).toBe(true);
    });
  },
  ['postgres'],
);
