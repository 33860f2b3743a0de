import { DynamicTaskService } from 'nestjs-distributed-schedule';
import { bootNode } from '../nest/app.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { addOne, createCounter, drive, Handlers } from './counter-app.js';
import { aborted, describeEachStore, isFree, openLocks, providerOf } from './stores.js';

const SUCCEEDED = { status: 'succeeded', error: null };

describeEachStore('20 transactional tasks', (store) => {
  it('each add 1 under a lock', async () => {
    const place = await store.create();
    const count = await createCounter(place.database);
    const options = { locks: { shedLock: place.shedLock, provider: await providerOf(place) } };
    const { locks, run, dataSource } = drive(
      await bootNode(place.database, { providers: [Handlers] }, options),
    );
    // Through the app's DataSource, which joins the run's transaction where the lock must not.
    const add = () => locks.withLock('a', () => addOne(dataSource.manager));
    const runs = await Promise.all(Array.from({ length: 20 }, () => run(add)));
    expect(runs).toMatchObject(runs.map(() => SUCCEEDED));
    expect(await count()).toBe(20);
    await waitFor(() => isFree(locks, 'a'));
  });
});

describeEachDatabase('a lock in a transactional run', (database) => {
  async function boot(locks = {}) {
    const options = await database.create();
    const count = await createCounter(options);
    const app = await bootNode(options, { providers: [Handlers] }, { locks });
    const { locks: other, dataSource: operator } = await openLocks({ database: options });
    return { ...drive(app), count, other, operator };
  }

  it('is taken again by its run in every way, and by parallel branches in turn', async () => {
    const { locks, handlers, run, count } = await boot({ wait: '20s' });
    const record = await run(async (manager) => {
      const add = () => addOne(manager);
      await Promise.all([1, 2, 3].map(() => locks.withLock('a', add)));
      await locks.withLock(['b', 'a'], () => locks.withLock('a', add), { wait: 0 });
      await locks.tryWithLock('a', add);
      await handlers.method(add);
      const lock = await locks.acquire('a', { wait: 0 });
      await add();
      await lock.release();
    });
    expect([record, await count()]).toMatchObject([SUCCEEDED, 7]);
  });

  it('is free for its run while the release of the previous call is under way', async () => {
    const { locks, run } = await boot();
    const record = await run(async () => {
      const releasing = (await locks.acquire('a')).release();
      expect(await isFree(locks, 'a')).toBe(true);
      await releasing;
    });
    expect(record).toMatchObject(SUCCEEDED);
  });

  it('keeps its run out for lockAtLeastFor, and anyone else after a rollback too', async () => {
    const { locks, run, other } = await boot();
    const record = await run(async () => {
      await locks.withLock('short', () => {}, { lockAtLeastFor: 50 });
      await locks.withLock('short', () => {});
      await locks.withLock('long', () => {}, { lockAtLeastFor: '10m' });
      throw new Error(`free: ${await isFree(locks, 'long')}`);
    });
    expect(record.error).toMatchObject({ message: 'free: false' });
    await waitFor(() => isFree(other, 'short'));
    expect(await isFree(other, 'long')).toBe(false);
  });

  it('keeps lockAtLeastFor through the rollback of a savepoint', async () => {
    const { locks, run, other } = await boot();
    const decline = () => Promise.reject(new Error('declined'));
    const record = await run((manager) =>
      manager
        .transaction(() => locks.withLock('a', decline, { lockAtLeastFor: '10m' }))
        .catch(() => {}),
    );
    expect(record).toMatchObject(SUCCEEDED);
    await waitFor(() => isFree(locks, 'warm-up'));
    expect(await isFree(other, 'a')).toBe(false);
  });

  it('has a token below the next one, though its run is rolled back', async () => {
    const { locks, run, other } = await boot();
    let token = Infinity;
    await run(async () => {
      token = await locks.withLock('a', (lock) => lock.fencingToken);
      throw new Error('declined');
    });
    expect((await other.acquire('a')).fencingToken).toBeGreaterThan(token);
  });

  it('keeps the run from committing once it is lost, whatever the handler catches', async () => {
    const { locks, run, count } = await boot();
    const record = await run(async (manager) => {
      const work = (lock) => addOne(manager).then(() => aborted(lock.signal));
      await locks.withLock('a', work, { lockAtMostFor: 1000 }).catch(() => {});
    });
    expect(record).toMatchObject({ status: 'failed', error: { name: 'LockLostError' } });
    expect(await count()).toBe(0);
  });

  it('stays with a handle that outlives the run', async () => {
    const { locks, run, other } = await boot();
    let lock;
    await run(async () => (lock = await locks.acquire('a')));
    await lock.extend();
    expect(await isFree(other, 'a')).toBe(false);
    expect(await lock.release()).toBe(true);
    await waitFor(() => isFree(other, 'a'));
  });

  it("is released when the run's own lockAtMostFor ends a handler that hangs", async () => {
    const { app, handlers, locks } = await boot();
    const [taken, hang] = [deferred(), deferred()];
    handlers.work.set('hangs', () => locks.withLock('a', taken.resolve).then(() => hang.promise));
    await app
      .get(DynamicTaskService)
      .scheduleOnce('hangs', { delay: 0 }, { handler: 'plain' }, { lockAtMostFor: 1000 });
    await taken.promise;
    await locks.acquire('a').finally(hang.resolve);
  });

  if (database.name === 'sqlite') {
    it('is released by the commit itself, so the run of another process finds it free', async () => {
      const { locks, run, dataSource } = await boot();
      let rows;
      const record = await run(async (manager) => {
        await locks.withLock('a', () => {});
        rows = await manager.query('SELECT name FROM scheduler_lock');
      });
      expect([record, rows]).toMatchObject([SUCCEEDED, []]);
      expect(await dataSource.query('SELECT name FROM scheduler_lock')).toEqual([]);
    });

    it('fails at once where its holder could not release it', async () => {
      const { locks, run } = await boot({ wait: Infinity });
      const held = await locks.acquire('a');
      expect((await run(() => locks.withLock('a', () => {}))).error).toMatchObject({
        name: 'LockTimeoutError',
        message: expect.stringContaining('SQLite'),
      });
      expect(await held.release()).toBe(true);
    });

    it('has its run tried again, without a retry option, once such a holder has gone', async () => {
      const { locks, run, count } = await boot();
      const held = await locks.acquire('a');
      const record = await run((manager) => locks.withLock('a', () => addOne(manager)));
      await held.release();

      expect(record).toMatchObject({ status: 'failed', attempt: 1 });
      await waitFor(async () => (await count()) === 1);
    });

    it('goes before a caller outside, who waits for the connection', async () => {
      const { locks, run } = await boot();
      const [began, asked] = [deferred(), deferred()];
      const order: string[] = [];
      await isFree(locks, 'warm-up');
      const record = run(async () => {
        began.resolve();
        await asked.promise;
        await locks.withLock('a', () => order.push('run'));
      });
      await began.promise;
      const outside = locks.withLock('a', () => order.push('outside'));
      setImmediate(asked.resolve);
      await outside;
      expect([await record, order]).toMatchObject([SUCCEEDED, ['run', 'outside']]);
    });

    it('is renewed inside the run, and lost to its handle by a rollback', async () => {
      const { locks, run } = await boot({ lease: 1000 });
      let lock;
      const record = await run(async () => {
        lock = await locks.acquire('a');
        await locks.acquire('a', { wait: 1100 }).catch(() => {});
        throw new Error(`lost: ${lock.signal.aborted}`);
      });
      expect(record.error).toMatchObject({ message: 'lost: false' });
      expect(lock.signal.reason.message).toContain('rolled back');
    });
    return;
  }

  it('is stored outside the transaction, and held until that has ended', async () => {
    const { locks, handlers, run, other, dataSource } = await boot();
    const free: boolean[] = [];
    dataSource.subscribers.push({
      beforeTransactionCommit: async () => void free.push(await isFree(other, 'a')),
    });
    const ways = [
      () => run(() => locks.withLock('a', () => {})),
      () => run(() => locks.tryWithLock('a', () => {})),
      () => run(async () => (await locks.acquire('a')).release()),
      () => run(() => handlers.method(() => {})),
      () => run(async () => {}, 'locked'),
    ];
    for (const way of ways) {
      expect(await way()).toMatchObject(SUCCEEDED);
      await waitFor(() => isFree(other, 'a'));
    }
    expect(free).toEqual(ways.map(() => false));
  });

  it('is not kept where the call did not get all its names', async () => {
    const { locks, run, other } = await boot();
    await other.acquire('b');
    const record = await run(async () => {
      expect(await locks.tryWithLock(['a', 'b'], () => {})).toEqual({ acquired: false });
      expect(await isFree(other, 'a')).toBe(true);
    });
    expect(record).toMatchObject(SUCCEEDED);
  });

  it('keeps the run from committing where it is lost after its call, or unnoticed', async () => {
    const { locks, handlers, run, other, operator, count } = await boot();
    const expired = await run(async (manager) => {
      await locks.withLock('b', () => addOne(manager), { lockAtMostFor: 1000 });
      await other.acquire('b');
    });
    const removed = await run(async (manager) => {
      await addOne(manager);
      await handlers.method(() => operator.query('DELETE FROM scheduler_lock'));
    });
    const lost = { status: 'failed', error: { name: 'LockLostError' } };
    expect([expired, removed, await count()]).toMatchObject([lost, lost, 0]);
  });

  it('has the lockAtMostFor of the latest call', async () => {
    const { locks, run, other } = await boot();
    const record = await run(async () => {
      await locks.withLock('a', () => {}, { lockAtMostFor: 1000 });
      await locks.withLock('a', () => {}, { lockAtMostFor: '10m' });
      await expect(other.acquire('a', { wait: 1100 })).rejects.toThrow('held by someone else');
    });
    expect(record).toMatchObject(SUCCEEDED);
  });

  it('lets one of two runs through that take two names in opposite orders', async () => {
    const { locks, run } = await boot({ wait: 2000 });
    const taken = { a: deferred(), b: deferred() };
    const take = (first: string, second: string) =>
      run(async () => {
        await locks.withLock(first, () => {});
        taken[first].resolve();
        await taken[second].promise;
        await locks.withLock(second, () => {});
      });
    expect(await Promise.all([take('a', 'b'), take('b', 'a')])).toMatchObject([
      SUCCEEDED,
      { status: 'failed', error: { name: 'LockTimeoutError' } },
    ]);
  });
});
