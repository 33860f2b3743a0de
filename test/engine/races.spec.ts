import { setImmediate } from 'node:timers/promises';
import { connect, describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';
import { crash, dueNow, history, recorded, runDueAt, startNode } from './node.js';

const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;
const START = Date.UTC(2030, 0, 7);
const LATER = new Date(Date.UTC(2099, 0, 1));
const dueLater = (name: string, payload?: unknown) => ({
  ...dueNow(name, 'work', payload),
  when: LATER,
});

describeEachDatabase(
  'a claim whose reply was lost',
  (database) => {
    it('runs nothing of a task that was replaced or cancelled before it was read back', async () => {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const payloads: unknown[] = [];
      const run = (payload) => payloads.push(payload);
      await startNode(options, { handlers: [{ name: 'work', run }] });
      const admin = await startNode(direct, { runTasks: false });
      const lost = proxy.loseReply(/SET claim =/, 'silence');
      await admin.tasks.scheduleMany(['a', 'b', 'c'].map((name) => dueNow(name, 'work', name)));
      await lost;
      await admin.tasks.schedule(dueLater('a', 'not before 2099'));
      await admin.tasks.cancel('b');
      proxy.cut();
      const claimed = 'SELECT name FROM scheduler_task WHERE claim IS NOT NULL';
      await waitFor(async () => (await admin.dataSource.query(claimed)).length === 0);

      expect(payloads).toEqual(['c']);
      expect(await admin.tasks.activeNames()).toEqual(['a']);
      expect((await admin.inspector.getTask('a')).nextRunAt).toEqual(LATER);
    });
  },
  [...SERVERS],
);

describeEachDatabase('a one-off that is made again', (database) => {
  it('takes the last payload while the run of the one before it goes on', async () => {
    const hold = deferred();
    const payloads: unknown[] = [];
    const run = (payload) => (payloads.push(payload), hold.promise);
    const node = await startNode(await database.create(), { handlers: [{ name: 'work', run }] });
    await node.tasks.schedule(dueNow('a', 'work', 'first'));
    await waitFor(() => payloads.length === 1);
    const again = (payload) =>
      node.tasks.schedule({ ...dueLater('a', payload), when: new Date(0) });
    const results = [await again('second'), await again('third')];
    hold.resolve();
    await recorded(node, {}, 2);

    expect(payloads).toEqual(['first', 'third']);
    expect(results).toEqual(['replaced', 'replaced']);
  });

  it('still hands its last success over to a dependant', async () => {
    const node = await startNode(await database.create(), {
      clock: () => START,
      jobs: [{ name: 'report', when: { dependsOn: 'import' }, run: () => {} }],
      handlers: [{ name: 'work', run: () => {} }],
    });
    await node.tasks.schedule(dueNow('import'));
    await node.runNext('import');
    await node.tasks.schedule(dueLater('import'));
    await node.refresh();
    await runDueAt(node);

    expect((await history(node)).map(({ name }) => name)).toEqual(['import', 'report']);
  });
});

describeEachDatabase(
  "a transactional run's transaction",
  (database) => {
    async function withAccounts() {
      const options = await database.create();
      const other = await connect(options);
      await other.query('CREATE TABLE account (id integer PRIMARY KEY, total integer)');
      await other.query('INSERT INTO account VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0)');
      const totals = async () =>
        (await other.query('SELECT total FROM account ORDER BY id')).map((row) => row.total);
      return { options, other, totals };
    }
    const add = (manager, id, amount = 1) =>
      manager.query(`UPDATE account SET total = total + ${amount} WHERE id = ${id}`);

    it('ends at lockAtMostFor, so that a hung handler keeps no row and no connection', async () => {
      const { options, other, totals } = await withAccounts();
      const [hang, late] = [deferred(), deferred<string>()];
      const run = async (_, { manager, attempt }) => {
        await add(manager, 1);
        if (attempt > 1) return;
        await hang.promise;
        late.resolve(await add(manager, 2).then(String, () => 'refused'));
      };
      const policy = { transactional: true, lockAtMostFor: 500, retry: { attempts: 5, delay: 0 } };
      const node = await startNode(
        { ...options, poolSize: 2 },
        { handlers: [{ name: 'work', policy, run }] },
      );
      await node.tasks.schedule(dueNow('task'));
      const ended = 'SELECT ended FROM scheduler_task';
      const end = await waitFor(async () => (await other.query(ended))[0].ended);
      hang.resolve();

      expect(end).toBe('done');
      expect(await late.promise).toBe('refused');
      expect(await totals()).toEqual([1, 0, 0, 0, 0]);
    });

    it('takes no write from a part of the handler that goes on after another has thrown', async () => {
      const { options, totals } = await withAccounts();
      const [nested, stopped] = [deferred(), deferred()];
      const keepAdding = async (manager) => {
        for (;;) nested.resolve(await add(manager, 1));
      };
      const run = (_, { manager }) =>
        Promise.all([
          manager.transaction(keepAdding).finally(stopped.resolve),
          nested.promise.then(() => Promise.reject(new Error('no'))),
        ]);
      const handlers = [{ name: 'work', policy: { transactional: true }, run }];
      const node = await startNode({ ...options, poolSize: 1 }, { handlers });
      await node.tasks.schedule(dueNow('task'));
      await stopped.promise;
      await recorded(node, { status: 'failed' });
      // The pool's only connection must be back in no transaction, and commit by itself.
      await add(node.dataSource, 2);

      expect(await totals()).toEqual([0, 1, 0, 0, 0]);
    });

    it('is rolled back even if openTransaction swallows the failure', async () => {
      const { options, totals } = await withAccounts();
      const run = async (_, { manager }) => {
        await add(manager, 1);
        throw new Error('no');
      };
      const node = await startNode(options, {
        handlers: [{ name: 'work', policy: { transactional: true }, run }],
        openTransaction: (work) =>
          node.dataSource.transaction((manager) => work(manager).catch(() => {})),
      });
      await node.tasks.schedule(dueNow('task'));

      expect(await recorded(node, {})).toMatchObject([
        { status: 'failed', error: { message: 'no' } },
      ]);
      expect(await totals()).toEqual([0, 0, 0, 0, 0]);
    });

    if (database.name === 'postgres') return;
    it('fails as a whole after a deadlock that its handler caught', async () => {
      const { options, other, totals } = await withAccounts();
      const [begun, crossed] = [deferred(), deferred()];
      const run = async (_, { manager, attempt }) => {
        await add(manager, 1);
        if (attempt === 1) await (begun.resolve(), crossed.promise);
        for (const id of [2, 3]) await add(manager, id).catch(() => {});
      };
      const policy = { transactional: true, retry: { attempts: 2, delay: 0 } };
      const node = await startNode(options, { handlers: [{ name: 'work', policy, run }] });
      await node.tasks.schedule(dueNow('task'));
      await begun.promise;
      // InnoDB rolls back the transaction that has changed fewer rows.
      await other.transaction(async (manager) => {
        for (const id of [2, 4, 5]) await add(manager, id, 10);
        crossed.resolve();
        await add(manager, 1, 10);
      });
      await recorded(node, { status: 'succeeded' });

      expect(await totals()).toEqual([11, 11, 1, 10, 10]);
      expect(await history(node)).toMatchObject([
        { status: 'failed', error: { message: expect.stringContaining('Deadlock') } },
        { status: 'succeeded' },
      ]);
    });
  },
  [...SERVERS],
);

describeEachDatabase(
  "a caller's open transaction",
  (database) => {
    it('that cancels a name with no task keeps nobody from making a task', async () => {
      const node = await startNode(await database.create());
      const [cancelled, made] = [
        [deferred(), deferred()],
        [deferred(), deferred()],
      ];
      const replace = (index: number) =>
        node.dataSource.transaction(async (manager) => {
          await node.tasks.cancel(`order-${index}`, { manager });
          cancelled[index].resolve();
          await cancelled[1 - index].promise;
          await node.tasks
            .schedule(dueLater(`order-${index}`), { manager })
            .finally(made[index].resolve);
          await made[1 - index].promise;
        });
      await Promise.all([replace(0), replace(1)]);

      expect(await node.tasks.activeNames()).toEqual(['order-0', 'order-1']);
    });

    it('cancels a task that was made after its first read, and one of its own', async () => {
      const node = await startNode(await database.create());
      const results = await node.dataSource.transaction(async (manager) => {
        await manager.query('SELECT name FROM scheduler_task');
        await node.tasks.schedule(dueLater('theirs'));
        await node.tasks.schedule(dueLater('own'), { manager });
        const cancel = (name) => node.tasks.cancel(name, { manager });
        return [await cancel('theirs'), await cancel('own')];
      });

      expect([results, await node.tasks.activeNames()]).toEqual([[true, true], []]);
    });
  },
  [...SERVERS],
);

describeEachDatabase('a statement that keeps failing while the others succeed', (database) => {
  it('does not keep a lost run from being recovered', async () => {
    const options = await database.create();
    const started = deferred();
    const hang = () => (started.resolve(), deferred().promise);
    const dying = await startNode(options, {
      handlers: [{ name: 'work', run: hang }],
      lease: '1s',
      shutdownTimeout: 0,
    });
    await dying.tasks.schedule(dueNow('task'));
    await started.promise;
    const node = await startNode(options, { handlers: [{ name: 'work', run: () => {} }] });
    await node.dataSource.query('ALTER TABLE scheduler_schedule DROP COLUMN time_zone');
    await waitFor(() => node.logs.some((line) => line.includes('time_zone')));
    await crash(dying);

    expect((await recorded(node, {}, 2)).map((run) => run.status)).toEqual(['lost', 'succeeded']);
  });
});

describeEachDatabase('a shutdown', (database) => {
  it('waits for a claim that a caller asked for and that is on its way', async () => {
    const node = await startNode(await database.create(), {
      clock: () => START,
      jobs: [{ name: 'job', when: { fixedRate: '1h' }, run: () => {} }],
    });
    await node.nextDueAt();
    const ran = node.runNext('job');
    await setImmediate();
    await node.stop();

    expect(await ran).toBe(true);
    expect(await history(node)).toMatchObject([{ status: 'succeeded' }]);
  });

  it("leaves no timer of an abandoned run's limits, which would keep the process alive", async () => {
    const policy = { timeout: 3_600_001, lockAtMostFor: 3_600_002 };
    const [set, clear] = [jest.spyOn(global, 'setTimeout'), jest.spyOn(global, 'clearTimeout')];
    const started = deferred();
    const run = () => (started.resolve(), deferred().promise);
    const handlers = [{ name: 'work', policy, run }];
    const node = await startNode(await database.create(), { handlers, shutdownTimeout: 0 });
    await node.tasks.schedule(dueNow('task'));
    await started.promise;
    await node.close();
    const timers = set.mock.results.filter((_, index) => set.mock.calls[index][1] > 3_600_000);
    const cleared = timers.map(({ value }) => clear.mock.calls.some(([timer]) => timer === value));
    jest.restoreAllMocks();
    for (const { value } of timers) clearTimeout(value);

    expect(cleared).toEqual([true, true]);
  });
});

describeEachDatabase('functions whose tasks have gone', (database) => {
  it('are let go in one round of upkeep, however many they are', async () => {
    const node = await startNode(await database.create(), { clock: () => START });
    const entries = Array.from({ length: 1200 }, (_, n) => ({ ...dueLater(`${n}`), work() {} }));
    const rolledBack = node.dataSource.transaction(async (manager) => {
      await node.tasks.scheduleMany(entries, { manager });
      throw new Error('no');
    });
    await expect(rolledBack).rejects.toThrow('no');
    await node.refresh();

    expect(node['runtime'].catalog.functions.isEmpty).toBe(true);
  });
});
