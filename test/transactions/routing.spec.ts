import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DataSource, EntityManager, EntitySchema, Repository, SelectQueryBuilder } from 'typeorm';
import { builderMethods } from '../../lib/store/typeorm-internals/shape.js';
import { dueNow, recorded, startNode } from '../engine/node.js';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred } from '../support/wait.js';
import {
  decline,
  DECLINED,
  Entry,
  openShop,
  outside,
  SERVERS,
  SUCCEEDED,
  withEntries,
} from './shop.js';

describeEachDatabase('the code below a transactional handler', (database) => {
  it('writes once in three attempts, by every way through the DataSource', async () => {
    const { dataSource, entries, ids, perform } = await openShop(database);
    class Custom extends Repository<Entry> {}
    const custom = new Custom(Entry, dataSource.createEntityManager());
    const extended = entries.extend({
      add(id) {
        return this.save({ id });
      },
    });
    const builder = dataSource.createQueryBuilder().insert().into(Entry);
    const insert = (id) => `INSERT INTO entry (id) VALUES ('${id}')`;
    const ways = {
      insert: (id) => entries.insert({ id }),
      save: (id) => entries.save({ id }),
      upsert: (id) => entries.upsert({ id, amount: 1 }, ['id']),
      custom: (id) => custom.save({ id }),
      extended: (id) => extended.add(id),
      manager: (id) => dataSource.manager.save(Entry, { id }),
      query: (id) => dataSource.query(insert(id)),
      'repository query': (id) => entries.query(insert(id)),
      'earlier builder': (id) => builder.values({ id }).execute(),
      'active record': (id) => Entry.create({ id }).save(),
      transaction: (id) => dataSource.transaction((manager) => manager.insert(Entry, { id })),
    };
    const runs = await perform(
      async ({ attempt }) => {
        for (const [name, write] of Object.entries(ways)) await write(`${name} ${attempt}`);
        if (attempt < 3) await decline();
      },
      { retry: { attempts: 3, delay: 0 } },
      3,
    );

    expect(runs).toMatchObject([...DECLINED, ...DECLINED, ...SUCCEEDED]);
    expect(await ids()).toEqual(
      Object.keys(ways)
        .map((name) => `${name} 3`)
        .sort(),
    );
  });

  it('reads its own writes, and has its changes and removals undone', async () => {
    const { entries, add, perform } = await openShop(database);
    await entries.insert(['changed', 'deleted', 'removed'].map((id) => ({ id })));
    const before = await entries.find();
    let seen;
    const runs = await perform(async () => {
      await add('new');
      await entries.increment({ id: 'changed' }, 'amount', 1);
      await entries.delete('deleted');
      await entries.remove(await entries.findOneBy({ id: 'removed' }));
      seen = [
        await entries.count(),
        await entries.existsBy({ id: 'new' }),
        await entries.sum('amount'),
        (await entries.findAndCount({ take: 1 }))[1],
        (await entries.createQueryBuilder().execute()).length,
      ];
      await decline();
    });

    expect(runs).toMatchObject(DECLINED);
    expect(seen).toEqual([2, true, 1, 2, 2]);
    expect(await entries.find()).toEqual(before);
  });

  it('commits nothing by clearing a table, which is DDL on MySQL and MariaDB', async () => {
    const { entries, add, ids, perform } = await openShop(database);
    await add('before');
    const clear = () => add('cleared').then(() => entries.clear());

    expect(await perform(() => clear().then(decline))).toMatchObject(DECLINED);
    expect(await ids()).toEqual(['before']);
    expect(await perform(clear)).toMatchObject(SUCCEEDED);
    expect(await ids()).toEqual([]);
  });

  it('can write for each row of a stream', async () => {
    const { entries, add, ids, perform } = await openShop(database);
    const runs = await perform(async () => {
      await add('a');
      const rows = await entries.createQueryBuilder().select('id').stream();
      for await (const { id } of rows) await add(`after ${id}`);
    });

    expect(runs).toMatchObject(SUCCEEDED);
    expect(await ids()).toEqual(['a', 'after a']);
  });

  it('leaves its transaction in no repository or builder that it was the first to make', async () => {
    const { dataSource, perform } = await openShop(database);
    let repository, builder;
    await perform(async () => {
      repository = dataSource.getRepository('entry');
      await (builder = repository.createQueryBuilder()).getCount();
      await decline();
    });
    await repository.save({ id: 'later' });

    expect(await builder.getCount()).toBe(1);
  });

  it('can inspect the scheduler on the only connection, and sees its own task calls', async () => {
    const { node, perform } = await openShop(database, {}, { poolSize: 1 });
    const { inspector } = node;
    let seen;
    const runs = await perform(async () => {
      await node.tasks.schedule(dueNow('next', 'other'));
      seen = [
        (await inspector.getTask('next')).name,
        (await inspector.listTasks()).items.length,
        (await inspector.listRuns()).items.length,
        (await inspector.listNodes()).length,
      ];
      await Promise.all([inspector.problems(), inspector.overview(), inspector.gauges()]);
    });

    expect(runs).toMatchObject(SUCCEEDED);
    expect(seen).toEqual(['next', 2, 1, 1]);
  });

  it.each([
    ['remove', (cache) => cache.remove(['all'])],
    ['clear', (cache) => cache.clear()],
  ])('can %s a result that it has cached in the database', async (_, drop) => {
    const { dataSource, entries, add, perform } = await openShop(database, {}, { cache: true });
    const cached = () => entries.find({ cache: { id: 'all', milliseconds: 600_000 } });
    const runs = await perform(async () => {
      await cached();
      await add('a');
      await drop(dataSource.queryResultCache);
    });

    expect(runs).toMatchObject(SUCCEEDED);
    expect(await cached()).toMatchObject([{ id: 'a' }]);
  });

  it('follows a lazy relation of an entity that was loaded before the run', async () => {
    const id = { type: 'int', primary: true } as const;
    const parent = { type: 'many-to-one', target: 'account', lazy: true } as const;
    const account = new EntitySchema<any>({
      name: 'account',
      columns: { id },
      relations: { parent },
    });
    const { dataSource, perform } = await openShop(database, {}, { entities: [Entry, account] });
    const accounts = dataSource.getRepository(account);
    await accounts.insert([{ id: 1 }, { id: 2 }]);
    const loaded = await accounts.findOneBy({ id: 2 });
    let seen;
    const runs = await perform(async () => {
      await accounts.createQueryBuilder().relation('parent').of(2).set(1);
      seen = await loaded.parent;
    });

    expect([runs, seen]).toMatchObject([SUCCEEDED, { id: 1 }]);
  });

  it('keeps the writes to another DataSource when it fails', async () => {
    const { perform } = await openShop(database);
    const other = (await connect(await withEntries(sqlite))).getRepository(Entry);

    expect(await perform(() => other.save({ id: 'a' }).then(decline))).toMatchObject(DECLINED);
    expect(await other.count()).toBe(1);
  });

  it("keeps an explicit runner's write when it fails", async () => {
    const { dataSource, ids, perform } = await openShop(database);
    let audit: Promise<unknown>;
    await perform(async () => {
      audit = outside(dataSource, "INSERT INTO entry (id) VALUES ('audit')");
      if (database.name !== 'sqlite') await audit;
      await decline();
    });
    await audit;

    expect(await ids()).toEqual(['audit']);
  });
});

describeEachDatabase(
  'a transactional run on a server',
  (database) => {
    it('reads from the primary, and can lock rows through a repository', async () => {
      const [master, replica] = [await withEntries(database), await withEntries(database)];
      await connect(replica);
      const replication = { master, slaves: [replica] };
      const { entries, add, ids, perform } = await openShop(database, {}, { replication });
      await add('a');
      let seen;
      await perform(async () => {
        seen = [await ids(), (await entries.find({ lock: { mode: 'pessimistic_write' } })).length];
      });

      expect(seen).toEqual([['a'], 1]);
      expect(await ids()).toEqual([]);
    });

    it("takes no other run's and no request's write along", async () => {
      const { add, ids, perform } = await openShop(database);
      const [begun, fail] = [deferred(), deferred()];
      const failing = perform(() => add('failing').then(() => (begun.resolve(), fail.promise)));
      await begun.promise;
      await add('request');
      await perform(() => add('transactional'));
      await perform(() => add('plain'), { transactional: false });
      fail.reject(new Error('declined'));

      expect(await failing).toMatchObject(DECLINED);
      expect(await ids()).toEqual(['plain', 'request', 'transactional']);
    });

    it('takes along no write of a run that it aborts, nor of an event listener', async () => {
      const { node, dataSource, add, ids, perform } = await openShop(database);
      const [begun, aborted, heard] = [deferred(), deferred(), deferred()];
      const other = perform(
        ({ signal }) => {
          signal.addEventListener('abort', () => aborted.resolve(add('aborted')));
          begun.resolve();
          return aborted.promise;
        },
        { transactional: false },
      );
      await begun.promise;
      node.events.on('error', ({ source }) => source === 'listener' && heard.resolve(add('heard')));
      const runs = await perform(async () => {
        await node.controls.abortRun('task-0');
        const stop = node.events.on('overdue', decline);
        node['runtime'].reporter.emit('overdue', {});
        await Promise.all([aborted.promise, heard.promise]).finally(stop);
        await dataSource.query('SELECT 1').then(decline);
      });
      await other;

      expect(runs).toMatchObject(DECLINED);
      expect(await ids()).toEqual(['aborted', 'heard']);
    });
  },
  [...SERVERS],
);

describe('the patches of TypeORM', () => {
  const methods = (dataSource: DataSource) => [
    dataSource.query,
    dataSource.driver.createQueryRunner,
    dataSource.createQueryRunner().startTransaction,
    EntityManager.prototype.save,
    EntityManager.prototype.transaction,
    Object.getOwnPropertyDescriptor(SelectQueryBuilder.prototype, 'execute'),
  ];

  it('are not made in an app that has no transactional run', async () => {
    const before = methods(await connect(await sqlite.create()));
    const { dataSource, perform } = await openShop(sqlite);
    await perform(() => {}, { transactional: false });

    expect(methods(dataSource)).toEqual(before);
  });

  it("go with the last node, and leave another party's in place", async () => {
    const [first, second] = [await openShop(sqlite), await openShop(sqlite)];
    const { dataSource } = first;
    jest.spyOn(dataSource, 'query');
    dataSource.driver.createQueryRunner = jest.fn(dataSource.driver.createQueryRunner);
    const shared = dataSource.createQueryRunner();
    shared.startTransaction = jest.fn(shared.startTransaction);
    const before = methods(dataSource);
    for (const shop of [first, second]) await shop.perform(() => {});
    const later = (second.dataSource.query = jest.fn(second.dataSource.query));
    await first.node.close();

    await second.perform(() => second.add('a').then(decline));
    await second.node.close();
    expect(await second.ids()).toEqual([]);
    await second.dataSource.destroy();
    expect(methods(dataSource)).toEqual(before);
    expect(second.dataSource.query).toBe(later);
  });

  it('stop the boot of an app with transactional work if TypeORM has another shape', async () => {
    const { getExists } = SelectQueryBuilder.prototype;
    const boot = async (policy) =>
      startNode(await sqlite.create(), { handlers: [{ name: 'work', policy, run: () => {} }] });
    SelectQueryBuilder.prototype.getExists = undefined;
    try {
      await expect(boot({ transactional: true })).rejects.toThrow('SelectQueryBuilder.getExists');
      const node = await boot({});
      await node.tasks.schedule(dueNow('a'), { transactional: true });
      expect((await recorded(node, {}))[0].error.message).toContain('getExists');
    } finally {
      SelectQueryBuilder.prototype.getExists = getExists;
    }
  });

  it("cover each method of TypeORM's builders that takes a connection", async () => {
    const folder = join(dirname(require.resolve('typeorm')), 'query-builder');
    const taking = readdirSync(folder)
      .filter((file) => file.endsWith('.js'))
      .flatMap((file) =>
        readFileSync(join(folder, file), 'utf8')
          .split(/^ {4}(?:async )?(?=\w+\()/m)
          .filter((method) => method.includes('this.obtainQueryRunner('))
          .map((method) => `${file.slice(0, -3)}.${/\w+/.exec(method)[0]}`),
      );
    const patched = builderMethods(await connect(await sqlite.create())).map(
      ([prototype, key]) => `${prototype.constructor.name}.${key}`,
    );

    expect(patched.sort()).toEqual(taking.map((name) => name.replace(/^Q/, 'SelectQ')).sort());
  });
});
