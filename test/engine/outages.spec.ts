import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';
import { dueNow, history, recorded, startNode } from './node.js';

describeEachDatabase('a handler', (database) => {
  it('that throws anything is logged and recorded, and stops nothing else', async () => {
    const unreadable = new Proxy({}, { get: () => JSON.parse('{') });
    const thrown = [new TypeError('a\0b', { cause: 'why' }), 'text', undefined, unreadable];
    const run = (index) => {
      if (index < thrown.length) throw thrown[index];
    };
    const node = await startNode(await database.create(), { handlers: [{ name: 'work', run }] });
    await node.tasks.scheduleMany([0, 1, 2, 3, 4].map((n) => dueNow(`${n}`, 'work', n)));
    const runs = (await recorded(node, {}, 5)).sort((a, b) => a.name.localeCompare(b.name));

    expect(runs).toMatchObject([
      { error: { name: 'TypeError', message: 'a\uFFFDb', cause: { message: 'why' } } },
      { error: { name: 'NonError', message: 'text' } },
      { error: { name: 'NonError', message: 'undefined' } },
      { error: { name: 'NonError' } },
      { status: 'succeeded' },
    ]);
    expect(node.logs.filter((line) => line.startsWith('error'))).toHaveLength(4);
  });
});

describeEachDatabase(
  'a broken link',
  (database) => {
    async function setUp(more = {}, work: (run) => unknown = () => {}) {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const attempts: number[] = [];
      const run = (_, run) => (attempts.push(run.attempt), work(run));
      const node = await startNode(options, { handlers: [{ name: 'work', run }], ...more });
      const admin = await startNode(direct, { runTasks: false });
      return { direct, proxy, node, admin, attempts };
    }

    it('is logged once, runs nothing, and mends by itself', async () => {
      const { proxy, node, admin, attempts } = await setUp();
      proxy.refuse();
      await waitFor(() => !node.status().databaseReachable);
      await admin.tasks.schedule(dueNow('task'));
      for (let round = 0; round < 5; round++) await expect(node.refresh()).rejects.toThrow();
      expect(attempts).toEqual([]);
      expect(node.status().loopAlive).toBe(true);
      proxy.restore();

      expect(await recorded(admin, {})).toMatchObject([{ status: 'succeeded' }]);
      expect(node.logs.filter((line) => line.startsWith('error'))).toHaveLength(1);
      expect(node.logs).toContain('log: The database answers again');
    });

    it.each([
      ['claim', /SET claim =/],
      ['completion', /INSERT INTO \S*scheduler_run/],
    ])('that loses the reply to a %s leaves one run and one event', async (_, statement) => {
      const { proxy, node, admin, attempts } = await setUp();
      const finished: string[] = [];
      node.events.on('finished', ({ run }) => finished.push(run.status));
      const lost = proxy.loseReply(statement);
      await admin.tasks.schedule(dueNow('task'));
      await lost;
      await waitFor(() => finished.length > 0);
      await node.stop();

      expect(await history(admin)).toMatchObject([{ status: 'succeeded', attempt: 1 }]);
      expect([attempts, finished]).toEqual([[1], ['succeeded']]);
    });

    it('aborts the signal before another node starts, and the stale holder changes nothing', async () => {
      const [signal, hold] = [deferred<AbortSignal>(), deferred()];
      const work = (run) => (signal.resolve(run.signal), hold.promise);
      const { direct, proxy, node, admin } = await setUp({ lease: '2s' }, work);
      await admin.tasks.schedule(dueNow('task'));
      const first = await signal.promise;
      proxy.silence();
      const wasAborted = deferred<boolean>();
      const run = () => (wasAborted.resolve(first.aborted), Promise.reject(new Error('no')));
      await startNode(direct, { handlers: [{ name: 'work', run }] });
      expect(await wasAborted.promise).toBe(true);
      await recorded(admin, {}, 2);
      proxy.restore();
      hold.resolve();
      await waitFor(() => node.logs.some((line) => line.includes('was taken over')));

      expect((await history(admin)).map(({ status }) => status)).toEqual(['lost', 'failed']);
      expect(await admin.inspector.getTask('task')).toMatchObject({ state: 'failed' });
    });

    it('lets the holder complete its run after its lease, if nobody took over', async () => {
      const work = async ({ signal }) => {
        proxy.refuse();
        await waitFor(() => signal.aborted);
        const { running } = await admin.inspector.getTask('task');
        await waitFor(() => Date.now() > running.startedAt.getTime() + 1500);
        proxy.restore();
      };
      const { proxy, admin, attempts } = await setUp({ lease: 500 }, work);
      await admin.tasks.schedule(dueNow('task'));

      expect(await recorded(admin, {})).toMatchObject([{ status: 'succeeded' }]);
      expect(attempts).toEqual([1]);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
