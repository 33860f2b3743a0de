import { connect, describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { outside } from '../transactions/shop.js';
import { dueNow, history, recorded, startNode } from './node.js';

const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;

async function withLedger(database) {
  const options = await database.create();
  const dataSource = await connect(options);
  await dataSource.query('CREATE TABLE ledger (entry integer)');
  const entries = async () =>
    (await dataSource.query('SELECT entry FROM ledger ORDER BY entry')).map((row) => row.entry);
  return { options, entries };
}

const book = (entry, { manager }) => manager.query(`INSERT INTO ledger VALUES (${entry})`);

describeEachDatabase("the caller's transaction", (database) => {
  it('takes a schedule, a reschedule and a cancel along when it rolls back', async () => {
    const node = await startNode(await database.create());
    const when = new Date(Date.UTC(2099, 0, 1));
    await node.tasks.scheduleMany(['a', 'b'].map((name) => ({ ...dueNow(name), when })));
    const change = (end: () => void) =>
      node.dataSource.transaction(async (manager) => {
        await node.tasks.cancel('a', { manager });
        await node.tasks.reschedule('b', new Date(0), { manager });
        await node.tasks.schedule(dueNow('c'), { manager });
        await node.tasks.scheduleMany([dueNow('d'), dueNow('e')], { manager });
        end();
      });

    await expect(change(() => JSON.parse('{'))).rejects.toThrow(SyntaxError);
    expect(await node.tasks.activeNames()).toEqual(['a', 'b']);
    expect((await node.inspector.getTask('b')).nextRunAt).toEqual(when);
    await change(() => {});
    expect(await node.tasks.activeNames()).toEqual(['b', 'c', 'd', 'e']);
    expect((await node.inspector.getTask('b')).nextRunAt).toEqual(new Date(0));
  });

  it('must be one of the same DataSource', async () => {
    const node = await startNode(await database.create());
    const { manager } = await connect(await database.create());

    await expect(node.tasks.schedule(dueNow('a'), { manager })).rejects.toThrow(
      /"a".*another DataSource/,
    );
  });
});

describeEachDatabase(
  "the caller's open transaction",
  (database) => {
    it('hides its new task, and holds up no task but the one whose row it has locked', async () => {
      const options = await database.create();
      const admin = await startNode(options, { runTasks: false });
      await admin.tasks.scheduleMany(['a', 'b', 'c'].map((name) => dueNow(name)));
      const [locked, commit] = [deferred(), deferred()];
      const transaction = admin.dataSource.transaction(async (manager) => {
        await admin.tasks.reschedule('b', new Date(0), { manager });
        await admin.tasks.schedule(dueNow('new'), { manager });
        locked.resolve();
        await commit.promise;
      });
      await locked.promise;
      await startNode(options, { handlers: [{ name: 'work', run: () => {} }] });
      await admin.tasks.schedule(dueNow('d'));
      const names = async (count) => (await recorded(admin, {}, count)).map((r) => r.name).sort();

      expect(await names(3)).toEqual(['a', 'c', 'd']);
      commit.resolve();
      await transaction;
      expect(await names(5)).toEqual(['a', 'b', 'c', 'd', 'new']);
    });

    it("on a running task's row aborts that run's signal, and no other's", async () => {
      const options = await database.create();
      const hold = deferred();
      const signals = new Map<string, AbortSignal>();
      const run = (_, { name, signal }) => (signals.set(name, signal), hold.promise);
      const node = await startNode(options, { handlers: [{ name: 'work', run }], lease: '3s' });
      await node.tasks.scheduleMany([dueNow('a'), dueNow('b')]);
      await waitFor(() => signals.size === 2);
      await node.dataSource.transaction(async (manager) => {
        await node.tasks.cancel('a', { manager });
        await waitFor(() => signals.get('a').aborted);
      });
      hold.resolve();

      expect(signals.get('b').aborted).toBe(false);
      expect((await recorded(node, {}, 2)).map((r) => r.status)).toEqual([
        'succeeded',
        'succeeded',
      ]);
    });
  },
  [...SERVERS],
);

describeEachDatabase('a transactional run', (database) => {
  it('commits its writes and its task calls with its success, and not with its failure', async () => {
    const { options, entries } = await withLedger(database);
    const run = async (_, run) => {
      await book(run.attempt, run);
      await node.tasks.schedule(dueNow(`next-${run.attempt}`, 'unknown'));
      if (run.attempt === 1) throw new Error('no');
    };
    const policy = { transactional: true, retry: { attempts: 2, delay: 0 } };
    const node = await startNode(options, { handlers: [{ name: 'work', policy, run }] });
    await node.tasks.schedule(dueNow('task'));

    expect((await recorded(node, {}, 2)).map((r) => r.status)).toEqual(['failed', 'succeeded']);
    expect(await entries()).toEqual([2]);
    expect(await node.tasks.activeNames()).toEqual(['next-2']);
  });

  it('can schedule or cancel its own name', async () => {
    const { options, entries } = await withLedger(database);
    const run = async (round, run) => {
      await book(round, run);
      await (round < 3
        ? node.tasks.schedule({ ...dueNow('task', 'work', round + 1), when: new Date(round) })
        : node.tasks.cancel('task'));
    };
    const handlers = [{ name: 'work', policy: { transactional: true }, run }];
    const node = await startNode(options, { handlers });
    await node.tasks.schedule(dueNow('task', 'work', 1));
    await recorded(node, { status: 'succeeded' }, 3);

    expect(await entries()).toEqual([1, 2, 3]);
    expect(await node.inspector.getTask('task')).toBeNull();
  });

  it('rolls back when its handler returns with a nested transaction open', async () => {
    const { options, entries } = await withLedger(database);
    const [nested, go] = [deferred(), deferred()];
    const run = async (_, run) => {
      await book(1, run);
      void run.manager.transaction(() => (nested.resolve(), go.promise)).catch(() => {});
      await nested.promise;
    };
    const handlers = [{ name: 'work', policy: { transactional: true }, run }];
    const node = await startNode(options, { handlers });
    await node.tasks.schedule(dueNow('task'));

    expect(await recorded(node, {})).toMatchObject([
      { status: 'failed', error: { message: expect.stringContaining('await each one') } },
    ]);
    go.resolve();
    expect(await entries()).toEqual([]);
  });

  it('rolls back when it has outlasted its timeout', async () => {
    const { options, entries } = await withLedger(database);
    const run = async (_, run) => {
      await book(1, run);
      await waitFor(() => run.signal.aborted);
    };
    const handlers = [{ name: 'work', policy: { transactional: true, timeout: 50 }, run }];
    const node = await startNode(options, { handlers });
    await node.tasks.schedule(dueNow('task'));

    expect(await recorded(node, {})).toMatchObject([{ status: 'failed' }]);
    expect(await entries()).toEqual([]);
  });
});

describeEachDatabase(
  'transactional runs on a server',
  (database) => {
    it('outnumber the pool, and query beside their transaction, without a deadlock', async () => {
      const { options, entries } = await withLedger(database);
      const run = async (entry, run) => {
        await book(entry, run);
        await outside(node.dataSource, 'SELECT 1');
      };
      const node = await startNode(
        { ...options, poolSize: 4 },
        { handlers: [{ name: 'work', run }] },
      );
      const numbers = Array.from({ length: 40 }, (_, n) => n);
      const tasks = numbers.map((n) => dueNow(`task-${n}`, 'work', n));
      await node.tasks.scheduleMany(tasks, { transactional: true });
      await recorded(node, { status: 'succeeded' }, 40);

      expect(await entries()).toEqual(numbers);
    });

    it('roll back when another node has taken the claim', async () => {
      const { options, entries } = await withLedger(database);
      const [started, hold] = [deferred(), deferred()];
      const run = async (_, run) => {
        await book(run.attempt, run);
        if (run.attempt === 1) await (started.resolve(), hold.promise);
      };
      const handlers = [{ name: 'work', policy: { transactional: true }, run }];
      const slow = await startNode(options, { handlers, lease: '1h', refreshInterval: '1h' });
      await slow.tasks.schedule(dueNow('task'));
      await started.promise;
      await slow.dataSource.query('UPDATE scheduler_task SET lease_until = 1');
      await startNode(options, { handlers });
      await recorded(slow, { status: 'succeeded' });
      hold.resolve();
      await slow.stop();

      expect(await entries()).toEqual([2]);
      expect((await history(slow)).map(({ status }) => status)).toEqual(['lost', 'succeeded']);
    });
  },
  [...SERVERS],
);
