import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { dueNow, recorded, startNode } from './node.js';

const book = (manager, entry: string) => manager.query(`INSERT INTO ledger VALUES ('${entry}')`);
const statuses = (runs) => runs.map(({ status }) => status);

/** A node that has been given one transactional task. */
async function billing(run, options = {}) {
  const node = await startNode(await sqlite.create(), {
    handlers: [{ name: 'work', policy: { transactional: true }, run: (_, given) => run(given) }],
    ...options,
  });
  await node.dataSource.query('CREATE TABLE ledger (entry text)');
  await node.tasks.schedule(dueNow('bill'));
  const ledger = async () =>
    (await node.dataSource.query('SELECT entry FROM ledger')).map(({ entry }) => entry);
  return { node, ledger };
}

describe("the app's transactions during a transactional run on SQLite", () => {
  it('do not commit the writes of a run that fails', async () => {
    const [charged, gateway] = [deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      await book(manager, 'charge');
      charged.resolve();
      await gateway.promise;
    });
    await charged.promise;
    const requests = ['first', 'second'].map((entry) =>
      node.dataSource.transaction(async (manager) => {
        await new Promise(setImmediate);
        await book(manager, entry);
      }),
    );
    gateway.reject(new Error('no'));
    await Promise.all(requests);

    expect(statuses(await recorded(node, {}))).toEqual(['failed']);
    expect(await ledger()).toEqual(['first', 'second']);
  });

  it('and its single statements wait for the run, and keep their writes when it fails', async () => {
    const [charged, gateway] = [deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      await book(manager, 'charge');
      charged.resolve();
      await gateway.promise;
    });
    await charged.promise;
    const { dataSource } = node;
    const requests = Promise.all([
      ledger(),
      book(dataSource, 'query'),
      book(dataSource.createQueryRunner(), 'runner'),
      dataSource.manager.insert('ledger', { entry: 'builder' }),
    ]);
    // A statement that did not wait has been run by the next turn of the event loop.
    setImmediate(() => gateway.reject(new Error('no')));

    expect((await requests)[0]).toEqual([]);
    expect(statuses(await recorded(node, {}))).toEqual(['failed']);
    expect((await ledger()).sort()).toEqual(['builder', 'query', 'runner']);
  });

  it('go on at lockAtMostFor, although the handler hangs', async () => {
    const [charged, hang] = [deferred(), deferred()];
    const { node, ledger } = await billing(
      ({ manager }) => book(manager, 'charge').then(() => (charged.resolve(), hang.promise)),
      { defaults: { lockAtMostFor: 300 } },
    );
    await charged.promise;
    await book(node.dataSource, 'request');

    expect(statuses(await recorded(node, {}))).toEqual(['failed']);
    expect(await ledger()).toEqual(['request']);
  });

  it('do not undo the writes of a run that succeeds', async () => {
    const [started, go, charged] = [deferred(), deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      started.resolve();
      await go.promise;
      await book(manager, 'charge');
      charged.resolve();
      await new Promise(setImmediate);
    });
    await started.promise;
    const request = node.dataSource.transaction(async () => {
      await charged.promise;
      throw new Error('no');
    });
    setImmediate(go.resolve);

    await expect(request).rejects.toThrow('no');
    expect(statuses(await recorded(node, {}))).toEqual(['succeeded']);
    expect(await ledger()).toEqual(['charge']);
  });

  it('fail when they have waited too long, and leave the run whole', async () => {
    const [charged, go] = [deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      await book(manager, 'charge');
      charged.resolve();
      await go.promise;
    });
    await charged.promise;
    const timers = jest.spyOn(globalThis, 'setTimeout');
    const request = node.dataSource.transaction((manager) => book(manager, 'request'));
    const [[endPatience, patienceMs]] = timers.mock.calls;
    timers.mockRestore();
    endPatience();

    await expect(request).rejects.toThrow(`only connection for ${patienceMs} ms`);
    go.resolve();
    expect(statuses(await recorded(node, {}))).toEqual(['succeeded']);
    expect(await ledger()).toEqual(['charge']);
  });

  it('go first if a subscriber holds one up before its BEGIN', async () => {
    const order: string[] = [];
    const node = await startNode(await sqlite.create(), {
      clock: () => Date.UTC(2030, 0, 7),
      handlers: [{ name: 'work', policy: { transactional: true }, run: () => order.push('run') }],
    });
    await node.tasks.schedule(dueNow('bill'));
    const claimed = async () =>
      (await node.dataSource.query('SELECT fence FROM scheduler_task'))[0].fence;
    const holdUps = [() => waitFor(claimed)];
    node.dataSource.subscribers.push({ beforeTransactionStart: () => holdUps.pop()?.() });
    await Promise.all([node.dataSource.transaction(async () => order.push('app')), node.runNext()]);

    expect(order).toEqual(['app', 'run']);
  });

  it('are not committed by what is left of a failed run', async () => {
    const [nested, go, partEnded] = [deferred(), deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      const part = manager.transaction(async () => (nested.resolve(), go.promise));
      void part.catch(() => {}).finally(partEnded.resolve);
      await nested.promise;
      throw new Error('no');
    });
    await recorded(node, {});
    const request = node.dataSource.transaction(async (manager) => {
      await book(manager, 'request');
      go.resolve();
      await partEnded.promise;
      throw new Error('undone');
    });

    await expect(request).rejects.toThrow('undone');
    expect(await ledger()).toEqual([]);
  });

  it('take no call along that comes from a run which has ended', async () => {
    const [go, called] = [deferred(), deferred<{ result: Promise<unknown> }>()];
    const { node } = await billing(() => {
      const followUp = () => node.tasks.schedule(dueNow('follow-up', 'other'));
      void go.promise.then(() => called.resolve({ result: followUp() }));
    });
    await recorded(node, {});
    const request = node.dataSource.transaction(async () => {
      go.resolve();
      await new Promise(setImmediate);
      throw new Error('no');
    });

    await expect(request).rejects.toThrow('no');
    expect(await (await called.promise).result).toBe('created');
    expect(await node.tasks.activeNames()).toEqual(['follow-up']);
  });
});

describe('a transactional run on SQLite', () => {
  it('is rolled back whole when it fails while a part of it has a savepoint open', async () => {
    const [nested, go, ended] = [deferred(), deferred(), deferred()];
    const { node, ledger } = await billing(async ({ manager }) => {
      await book(manager, 'charge');
      const part = manager.transaction(() => (nested.resolve(), go.promise));
      void part.catch(() => {}).finally(ended.resolve);
      await nested.promise;
      setImmediate(go.resolve);
      throw new Error('no');
    });
    await ended.promise;

    expect(statuses(await recorded(node, {}))).toEqual(['failed']);
    await node.dataSource.transaction((manager) => book(manager, 'later'));
    expect(await ledger()).toEqual(['later']);
  });

  it('is rolled back even if openTransaction swallows the failure', async () => {
    const { node, ledger } = await billing(
      ({ manager }) => book(manager, 'charge').then(() => Promise.reject(new Error('no'))),
      {
        openTransaction: (work) =>
          node.dataSource.transaction((manager) => work(manager).catch(() => {})),
      },
    );

    expect(await recorded(node, {})).toMatchObject([{ error: { message: 'no' } }]);
    expect(await ledger()).toEqual([]);
  });

  it('fails as a whole when SQLite has rolled back, although its handler caught that', async () => {
    const { node, ledger } = await billing(async ({ manager }) => {
      await book(manager, 'first');
      await manager.query('INSERT OR ROLLBACK INTO ledger (rowid) VALUES (1)').catch(() => {});
      await book(manager, 'second').catch(() => {});
    });

    expect(await recorded(node, {})).toMatchObject([
      { status: 'failed', error: { message: expect.stringContaining('UNIQUE') } },
    ]);
    expect(await ledger()).toEqual([]);
  });

  it('fails with advice if it awaits a runner of its own, which waits for the run', async () => {
    const { node, ledger } = await billing(async () => {
      const timers = jest.spyOn(globalThis, 'setTimeout');
      const statement = book(node.dataSource.createQueryRunner(), 'audit');
      const [[endPatience]] = timers.mock.calls;
      timers.mockRestore();
      endPatience();
      await statement;
    });

    expect(await recorded(node, {})).toMatchObject([
      { status: 'failed', error: { message: expect.stringContaining('createQueryRunner()') } },
    ]);
    expect(await ledger()).toEqual([]);
  });

  it('lets a subscriber write after its rollback', async () => {
    const { node, ledger } = await billing(async ({ manager }) => {
      node.dataSource.subscribers.push({
        afterTransactionRollback: () => node.dataSource.transaction((next) => book(next, 'audit')),
      });
      await book(manager, 'charge');
      throw new Error('no');
    });

    expect(await recorded(node, {})).toMatchObject([{ error: { message: 'no' } }]);
    expect(await ledger()).toEqual(['audit']);
  });

  it("lets a hook that comes right after its rollback write, as typeorm-transactional's does", async () => {
    const refunded = deferred();
    const { node, ledger } = await billing(
      ({ manager }) => book(manager, 'charge').then(() => Promise.reject(new Error('no'))),
      {
        openTransaction: (work) =>
          node.dataSource.transaction(work).finally(() => {
            setImmediate(() => refunded.resolve(book(node.dataSource, 'refund')));
          }),
      },
    );
    await refunded.promise;
    await recorded(node, {});

    expect(await ledger()).toEqual(['refund']);
  });

  it('that hangs does not keep its node from closing', async () => {
    const [started, hang] = [deferred(), deferred()];
    const { node } = await billing(() => (started.resolve(), hang.promise), { shutdownTimeout: 0 });
    await started.promise;
    await node.close();

    // No statement has run out of patience, which takes 30 s each.
    expect(node.logs.filter((line) => line.includes('only connection'))).toEqual([]);
    hang.resolve();
    await node.dataSource.query('SELECT 1');
  });
});

describe("a call in the caller's transaction on SQLite", () => {
  const WRITER = `
    const database = new (require('better-sqlite3'))(process.argv[1]);
    database.exec('BEGIN IMMEDIATE');
    console.log('locked');
    // The caller's process is blocked while it waits, and cannot say when to go on.
    setTimeout(() => database.exec('COMMIT'), 200);`;

  it.each([
    ['cancel', (tasks, options) => tasks.cancel('a', options), true],
    ['reschedule', (tasks, options) => tasks.reschedule('a', new Date(0), options), true],
    [
      'scheduleMany',
      (tasks, options) => tasks.scheduleMany([dueNow('b'), dueNow('c')], options),
      ['created', 'created'],
    ],
  ])("waits for another process's write: %s", async (_, call, result) => {
    const options = await sqlite.create();
    const node = await startNode(options, { clock: () => Date.UTC(2030, 0, 7) });
    await node.tasks.schedule(dueNow('a'));
    const writer = spawn(process.execPath, ['-e', WRITER, options.database as string]);
    const exited = once(writer, 'exit');
    await once(writer.stdout, 'data');
    const answer = node.dataSource.transaction((manager) => call(node.tasks, { manager }));

    expect(await answer.finally(() => exited)).toEqual(result);
  });
});
