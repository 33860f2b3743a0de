import { setImmediate } from 'node:timers/promises';
import { dueNow } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred } from '../support/wait.js';
import { decline, DECLINED, Entry, openShop, SUCCEEDED } from './shop.js';

const ignore = (): void => {};

describeEachDatabase('a transaction below a transactional handler', (database) => {
  it('is a savepoint, at any depth and whatever isolation level it names', async () => {
    const { node, dataSource, add, ids, perform } = await openShop(database);
    const work = async ({ attempt, manager }) => {
      await dataSource.transaction('REPEATABLE READ', async () => {
        await add(`kept ${attempt}`);
        const undone = manager.transaction('READ COMMITTED', async (nested) => {
          await nested.insert(Entry, { id: 'undone' });
          await node.tasks.schedule(dueNow('undone', 'other'));
          await add(`kept ${attempt}`);
        });
        await undone.catch(() => add(`caught ${attempt}`));
      });
      if (attempt === 1) await decline();
    };
    const runs = await perform(work, { retry: { attempts: 2, delay: 0 } }, 2);

    expect(runs).toMatchObject([...DECLINED, ...SUCCEEDED]);
    expect(await ids()).toEqual(['caught 2', 'kept 2']);
    expect(await node.tasks.activeNames()).toEqual([]);
  });

  it('undoes nothing of what runs in parallel to it', async () => {
    const { node, dataSource, entries, add, ids, perform } = await openShop(database);
    const numbers = Array.from({ length: 12 }, (_, n) => n);
    const nested = (n) =>
      dataSource.transaction(async () => {
        await add(`first ${n}`);
        await setImmediate();
        await Promise.all([add(`second ${n}`), dataSource.transaction(() => add(`third ${n}`))]);
        if (n % 2) await decline();
      });
    const runs = await perform(() =>
      Promise.all(
        numbers.flatMap((n) => [
          nested(n).catch(ignore),
          entries.save({ id: `saved ${n}` }),
          node.tasks.schedule(dueNow(`next ${n}`, 'other')),
        ]),
      ),
    );

    const kept = (n) => (n % 2 ? ['saved'] : ['saved', 'first', 'second', 'third']);
    expect(runs).toMatchObject(SUCCEEDED);
    expect(await ids()).toEqual(numbers.flatMap((n) => kept(n).map((id) => `${id} ${n}`)).sort());
    expect(await node.tasks.activeNames()).toHaveLength(12);
  });

  it('takes no write from a part of it that goes on after its rollback', async () => {
    const { dataSource, add, ids, perform } = await openShop(database);
    let late;
    const runs = await perform(async () => {
      const undone = deferred();
      const work = () => Promise.all([(late = undone.promise.then(() => add('half'))), decline()]);
      await dataSource.transaction(work).catch(undone.resolve);
      await late.catch(() => add('whole'));
    });

    expect(runs).toMatchObject(SUCCEEDED);
    await expect(late).rejects.toThrow('has been rolled back');
    expect(await ids()).toEqual(['whole']);
  });

  it('takes none from such a part after the run has committed either', async () => {
    const { node, dataSource, add, ids, perform } = await openShop(database);
    const go = deferred();
    let parts;
    const runs = await perform(async () => {
      const nested = dataSource.transaction(async (manager) => {
        await add('debit');
        parts = [
          () => manager.insert(Entry, { id: 'credit' }),
          () => dataSource.transaction(() => add('transaction')),
          () => node.tasks.schedule(dueNow('next', 'other')),
        ].map((part) => go.promise.then<unknown>(part).catch(({ message }) => message));
        await decline();
      });
      await nested.catch(() => add('declined'));
    });
    go.resolve();

    expect(runs).toMatchObject(SUCCEEDED);
    expect(await Promise.all(parts)).toEqual(
      Array(3).fill(expect.stringContaining('has been rolled back')),
    );
    expect(await ids()).toEqual(['declined']);
  });

  it('fails the run if it awaits a statement that waits for it', async () => {
    const { dataSource, add, ids, perform } = await openShop(database);
    const runs = await perform(async () => {
      const begun = deferred();
      const sibling = begun.promise.then(() => add('sibling'));
      const timers = jest.spyOn(globalThis, 'setInterval');
      await dataSource.transaction(async () => {
        const [[check]] = timers.mock.calls;
        timers.mockRestore();
        begun.resolve();
        await setImmediate();
        // The first check only notes what has been sent.
        check();
        check();
        await sibling;
      });
    });

    expect(runs).toMatchObject([
      { status: 'failed', error: { message: expect.stringContaining('begun outside it') } },
    ]);
    expect(await ids()).toEqual([]);
  });

  it('lets subscribers send statements of their own', async () => {
    const { dataSource, entries, add, ids, perform } = await openShop(database);
    const runs = await perform(async () => {
      const once = ['before query'];
      dataSource.subscribers.push({
        beforeQuery: () => once.length > 0 && add(once.pop()),
        afterInsert: ({ entity }) => entity.id === 'saved' && add('after insert'),
      });
      await dataSource.transaction(() => entries.save({ id: 'saved' }));
    });

    expect(runs).toMatchObject(SUCCEEDED);
    expect(await ids()).toEqual(['after insert', 'before query', 'saved']);
  });
});

describeEachDatabase('work that a transactional handler does not await', (database) => {
  it('is in the transaction if it was under way when the handler ended', async () => {
    const { entries, ids, perform } = await openShop(database);
    const calls = [];
    const save = (id) => void calls.push(entries.save({ id }));

    expect(await perform(() => save('kept'))).toMatchObject(SUCCEEDED);
    expect(await perform(() => (save('undone'), decline()))).toMatchObject(DECLINED);
    await Promise.all(calls);
    expect(await ids()).toEqual(['kept']);
  });

  it('goes on outside after a commit, and sees what the run wrote', async () => {
    const { node, dataSource, entries, add, ids, perform } = await openShop(database);
    const [committing, later] = [deferred(), deferred()];
    const calls = [];
    const runs = await perform(async ({ manager }) => {
      await add('run');
      dataSource.subscribers.push({
        beforeTransactionCommit: () => (committing.resolve(), setImmediate()),
      });
      calls.push(
        committing.promise.then(() => entries.countBy({ id: 'run' })),
        committing.promise.then(() => node.tasks.schedule(dueNow('next', 'other'))),
        later.promise.then(async () => {
          await manager.save(Entry, { id: 'later' });
          await dataSource.transaction((own) => own.insert(Entry, { id: 'undone' }).then(decline));
        }),
      );
    });
    expect(runs).toMatchObject(SUCCEEDED);
    expect(await Promise.all(calls.slice(0, 2))).toEqual([1, 'created']);
    later.resolve();

    await expect(calls[2]).rejects.toThrow('declined');
    expect(await ids()).toEqual(['later', 'run']);
    expect(await node.tasks.activeNames()).toEqual(['next']);
  });

  it("keeps its task's lock when its transaction is ended for ignoring its timeout", async () => {
    const { node, add, ids, perform } = await openShop(database);
    const [begun, hang] = [deferred(), deferred()];
    const runs = perform(() => add('a').then(() => (begun.resolve(), hang.promise)), {
      timeout: 500,
    });
    await begun.promise;
    // It waits for the run's row, or on SQLite for its connection.
    await add('a');

    expect(await node.inspector.getTask('task-0')).toMatchObject({ state: 'running' });
    hang.resolve();
    expect(await runs).toMatchObject([{ status: 'failed' }]);
    expect(await ids()).toEqual(['a']);
  });

  // mysql2 goes on waiting for the reply on a closed connection, so only pg shows the end at once.
  if (database.name === 'postgres') {
    it("does not keep the run's connection past lockAtMostFor", async () => {
      const { dataSource, entries, add, ids, perform } = await openShop(database);
      await add('locked');
      await dataSource.transaction(async (holder) => {
        await holder.update(Entry, 'locked', { amount: 1 });
        let waiting: Promise<unknown>;
        const runs = await perform(
          async () => {
            await add('a');
            waiting = entries.update('locked', { amount: 2 }).catch(() => 'ended');
          },
          { lockAtMostFor: 500 },
        );

        expect(runs).toMatchObject([{ status: 'failed' }]);
        expect(await waiting).toBe('ended');
      });
      await add('a');

      expect(await ids()).toEqual(['a', 'locked']);
    });
  }

  it.each([
    ['failed', {}, decline],
    ['was given up at lockAtMostFor', { lockAtMostFor: 300 }, () => deferred().promise],
  ])('commits nothing of a run that %s, even after a shutdown', async (_, policy, end) => {
    const { node, dataSource, entries, add, ids, perform } = await openShop(database);
    const go = deferred();
    let parts;
    const runs = await perform(async () => {
      await add('debit');
      parts = [
        () => add('insert'),
        () => entries.save({ id: 'save' }),
        () => dataSource.query("INSERT INTO entry (id) VALUES ('query')"),
        () => dataSource.transaction(() => add('transaction')),
        () => node.tasks.schedule(dueNow('next', 'other')),
      ].map((part) => go.promise.then(part).catch(({ message }) => message));
      await end();
    }, policy);
    await node.close();
    go.resolve();

    expect(runs).toMatchObject([{ status: 'failed' }]);
    expect(await Promise.all(parts)).toEqual(
      Array(5).fill(expect.stringContaining('has been rolled back')),
    );
    expect(await ids()).toEqual([]);
    expect(await node.tasks.activeNames()).toEqual([]);
  });
});
