import { connect, describeEachDatabase } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';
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

const ignore = (): void => {};

describeEachDatabase("a transactional run's own connection", (database) => {
  it('is not blamed for the broken connection of another database', async () => {
    const { node, perform } = await openShop(database);
    const error = Object.assign(new Error('Connection terminated unexpectedly'), {
      driverError: { code: 'ECONNRESET' },
    });
    const runs = await perform(() => Promise.reject(error), {
      retry: { attempts: 6, delay: '1m' },
    });

    expect(runs).toMatchObject([{ status: 'failed' }]);
    const { nextRunAt } = await node.inspector.getTask('task-0');
    expect(nextRunAt.getTime() - runs[0].startedAt.getTime()).toBeGreaterThan(30_000);
  });

  it.each([
    ['an openTransaction', { openTransaction: decline }, []],
    ['a subscriber', {}, [{ beforeTransactionStart: decline }]],
  ])(
    'is not blamed for %s that throws before the transaction begins',
    async (_, options, subscribers) => {
      const { dataSource, perform } = await openShop(database, options);
      dataSource.subscribers.push(...subscribers);

      expect(await perform(ignore)).toMatchObject(DECLINED);
    },
  );

  it('commits after a caught error only if the transaction has outlived that', async () => {
    const { add, ids, perform } = await openShop(database);
    const runs = await perform(async () => {
      await add('debit');
      await add('debit').catch(ignore);
      await add('credit').catch(ignore);
    });

    expect([runs, await ids()]).toMatchObject(
      database.name === 'postgres'
        ? [[{ status: 'failed', error: { message: expect.stringContaining('duplicate key') } }], []]
        : [SUCCEEDED, ['credit', 'debit']],
    );
  });
});

describeEachDatabase(
  'a transactional run that PostgreSQL refuses',
  (database) => {
    it('commits no later write alone when a savepoint cannot begin', async () => {
      const { dataSource, add, ids, perform } = await openShop(database);
      const runs = await perform(async ({ manager }) => {
        await manager.query('SELECT 1 / 0').catch(ignore);
        await manager.transaction(() => add('nested')).catch(ignore);
        await manager.insert(Entry, { id: 'credit' }).catch(ignore);
        await dataSource.query('SELECT 1').catch(ignore);
      });

      expect(runs).toMatchObject([{ status: 'failed', error: { message: 'division by zero' } }]);
      expect(await ids()).toEqual([]);
    });

    it('has failed, and is not lost, when that is at its COMMIT', async () => {
      const { dataSource, entries, perform } = await openShop(database);
      await dataSource.query('ALTER TABLE entry ADD UNIQUE (amount) INITIALLY DEFERRED');

      expect(await perform(() => entries.insert([{ id: 'a' }, { id: 'b' }]))).toMatchObject([
        { status: 'failed', error: { message: expect.stringContaining('duplicate key') } },
      ]);
    });
  },
  ['postgres'],
);

describeEachDatabase(
  'a transactional run whose connection ends',
  (database) => {
    async function endConnection(dataSource, runner) {
      const client = await runner.connect();
      const ended = new Promise((resolve) => client.once('error', resolve).once('end', resolve));
      await outside(
        dataSource,
        database.name === 'postgres'
          ? `SELECT pg_terminate_backend(${client.processID})`
          : `KILL ${client.threadId}`,
      );
      await ended;
    }

    it.each([
      ['queries', ({ manager }) => manager.query('SELECT 1')],
      ['throws an error of its own', () => Promise.reject(new Error('billing failed'))],
      ['returns', ignore],
    ])('is lost and recovered if its handler then %s', async (_, next) => {
      const { dataSource, add, ids, perform } = await openShop(database);
      const work = async (run) => {
        await add(`attempt ${run.attempt}`);
        if (run.attempt > 1) return;
        await endConnection(dataSource, run.manager.queryRunner);
        await next(run);
      };

      expect(await perform(work, {}, 2)).toMatchObject([{ status: 'lost' }, ...SUCCEEDED]);
      expect(await ids()).toEqual(['attempt 2']);
    });

    it('is tried again, and uses no attempt, if that was before its transaction began', async () => {
      const { dataSource, add, ids, perform } = await openShop(database);
      const faults = [endConnection];
      dataSource.subscribers.push({
        beforeTransactionStart: ({ queryRunner }) => faults.pop()?.(dataSource, queryRunner),
      });

      expect(await perform(({ attempt }) => add(`attempt ${attempt}`))).toMatchObject(SUCCEEDED);
      expect([faults, await ids()]).toEqual([[], ['attempt 1']]);
    });

    it('uses no attempt while the database refuses connections', async () => {
      const { proxy, options } = await throughProxy(await withEntries(database));
      const { dataSource, add, ids, perform } = await openShop(database, {}, options);
      let refusals = 0;
      dataSource.subscribers.push({
        beforeTransactionStart: () => (refusals < 4 ? proxy.refuse() : undefined),
        beforeTransactionRollback: () => (refusals++, proxy.restore()),
      });
      const done = deferred();
      const runs = perform(({ attempt }) => add(`attempt ${attempt}`).then(() => done.resolve()));
      // Its reads of the history meet the refusals too.
      runs.catch(ignore);
      await done.promise;

      await waitFor(async () => (await ids()).length > 0);
      expect([refusals, await ids()]).toEqual([4, ['attempt 1']]);
    });

    it('is lost and recovered if that was at its COMMIT', async () => {
      const { dataSource, add, ids, perform } = await openShop(database);
      const faults = [endConnection];
      dataSource.subscribers.push({
        beforeTransactionCommit: ({ queryRunner }) => faults.pop()?.(dataSource, queryRunner),
      });

      expect(await perform(() => add('a'), {}, 2)).toMatchObject([
        { status: 'lost' },
        ...SUCCEEDED,
      ]);
      expect(await ids()).toEqual(['a']);
    });

    it('has succeeded if only the reply to its COMMIT is lost', async () => {
      const { proxy, options } = await throughProxy(await withEntries(database));
      const { add, ids, perform } = await openShop(database, {}, options);
      const lost = proxy.loseReply(/INSERT INTO .entry/);

      expect(await perform(() => add('a'))).toMatchObject(SUCCEEDED);
      await lost;
      expect(await ids()).toEqual(['a']);
    });
  },
  [...SERVERS],
);

describeEachDatabase(
  'a transactional run that finds the write lock taken',
  (database) => {
    it('is tried again, and uses no attempt', async () => {
      const { dataSource, add, ids, perform } = await openShop(database, {}, { timeout: 10 });
      const other = await connect({ ...dataSource.options, synchronize: false });
      const [locks, unlocks] = [['BEGIN IMMEDIATE'], ['ROLLBACK']];
      const send = (statements) => statements.length > 0 && other.query(statements.pop());
      dataSource.subscribers.push({
        beforeTransactionStart: () => send(locks),
        beforeTransactionRollback: () => send(unlocks),
      });

      expect(await perform(({ attempt }) => add(`attempt ${attempt}`))).toMatchObject(SUCCEEDED);
      expect([unlocks, await ids()]).toEqual([[], ['attempt 1']]);
    });
  },
  ['sqlite'],
);

async function timeOut(server) {
  const { dataSource, add, ids, perform } = await openShop(server);
  await add('locked');
  const other = await connect({ ...dataSource.options, synchronize: false });
  const runs = await other.transaction(async (holder) => {
    await holder.update(Entry, 'locked', { amount: 1 });
    return perform(async ({ manager }) => {
      await manager.query('SET SESSION innodb_lock_wait_timeout = 1');
      await manager.insert(Entry, { id: 'debit' });
      await manager.update(Entry, 'locked', { amount: 2 }).catch(ignore);
      await manager.insert(Entry, { id: 'credit' }).catch(ignore);
    });
  });
  return [runs, await ids()];
}

describeEachDatabase(
  'a lock timeout that a transactional handler catches',
  (database) => {
    it('undoes only its statement by default', async () => {
      expect(await timeOut(database)).toMatchObject([SUCCEEDED, ['credit', 'debit', 'locked']]);
    });
  },
  ['mariadb', 'mysql'],
);

describeOwnServers(
  'a lock timeout that a transactional handler catches',
  ['mariadb', 'mysql'],
  { settings: { innodb_rollback_on_timeout: 'ON' } },
  (server) => {
    it('fails the run with innodb_rollback_on_timeout', async () => {
      expect(await timeOut(server())).toMatchObject([
        [{ status: 'failed', error: { message: expect.stringContaining('Lock wait timeout') } }],
        ['locked'],
      ]);
    });
  },
);
