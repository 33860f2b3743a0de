import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';

const RARELY = { cron: '0 0 29 2 *' };
const many = (count, handler) =>
  Array.from({ length: count }, (_, n) => dueNow(`${handler}-${n}`, handler));

async function namesWith(node, kind) {
  const { problems } = await node.inspector.problems();
  return problems.filter(({ problem }) => problem === kind).map(({ name }) => name);
}

/** Work that lasts until it is released, and counts how much of it is in progress at once. */
function counted() {
  const release = deferred();
  const count = { now: 0, most: 0, release: release.resolve };
  const run = async () => {
    count.most = Math.max(count.most, ++count.now);
    await release.promise;
    count.now--;
  };
  return Object.assign(count, { run });
}

describeEachDatabase('the slots of a node', (database) => {
  it('are not kept by handlers that ignore their timeout, which the log and health name', async () => {
    const hung = counted();
    const node = await startNode(await database.create(), {
      handlers: [
        { name: 'hung', policy: { timeout: 100 }, run: hung.run },
        { name: 'work', run: () => {} },
      ],
    });
    // More than twice the slots, which is also the most claims that a node holds at once.
    const names = many(45, 'hung').map(({ name }) => name);
    await node.tasks.scheduleMany(many(45, 'hung'));
    await waitFor(() => hung.now === 45);
    await node.tasks.scheduleMany(many(100, 'work'));
    await recorded(node, { status: 'succeeded' }, 100);
    await waitFor(async () => (await namesWith(node, 'hung')).length === 45);

    expect((await namesWith(node, 'hung')).sort()).toEqual(names.toSorted());
    for (const name of names) {
      expect(node.logs).toContainEqual(
        expect.stringContaining(`"${name}" goes on past its timeout`),
      );
    }
    expect(await node.controls.runNow('hung-0')).toBe('running');
    hung.release();
    await recorded(node, { status: 'failed' }, 45);
    expect(await namesWith(node, 'hung')).toEqual([]);
  });

  it('are named in health, with what holds them, once all are taken for overdueAfter', async () => {
    const [work, batch, roomy] = [counted(), counted(), counted()];
    const node = await startNode(await database.create(), {
      nodeId: 'worker',
      concurrency: 2,
      pools: { batch: 1, roomy: 2 },
      overdueAfter: 200,
      jobs: [{ name: 'job', when: RARELY, run: roomy.run }],
      handlers: [
        { name: 'work', run: work.run },
        { name: 'batch', policy: { pool: 'batch' }, run: batch.run },
        { name: 'roomy', policy: { pool: 'roomy' }, run: roomy.run },
      ],
    });
    await node.controls.runNow('job');
    await node.tasks.scheduleMany([...many(1, 'roomy'), ...many(1, 'work')]);
    await waitFor(() => roomy.now === 2 && work.now === 1);
    await node.tasks.scheduleMany(many(1, 'batch'));
    await waitFor(async () => (await namesWith(node, 'saturated')).length > 0);
    expect((await node.inspector.problems()).problems).toEqual([
      {
        name: 'batch-0',
        kind: 'stored',
        problem: 'saturated',
        message: expect.stringMatching(/^Every slot of the pool "batch" on worker has been taken/),
      },
    ]);

    await node.tasks.schedule(dueNow('work-1'));
    await waitFor(async () => (await namesWith(node, 'saturated')).length > 1);
    expect((await namesWith(node, 'saturated')).sort()).toEqual(['batch-0', 'work-0', 'work-1']);
    for (const { release } of [work, batch, roomy]) release();
    await waitFor(async () => (await node.inspector.problems()).healthy);
  });

  it.each([false, true])('hold for fireOnTick, with stopped: %s', async (stopped) => {
    const work = counted();
    const names = ['a', 'b', 'c'];
    const policy = { pool: 'one' };
    const node = await startNode(await database.create(), {
      pools: { one: 1 },
      jobs: names.map((name) => ({ name, when: RARELY, policy, stopped, run: work.run })),
    });
    const fired = names.map((name) => node.jobs[name].fire());
    const asked = 'SELECT name FROM scheduler_task WHERE requested_at IS NOT NULL';
    await waitFor(async () => work.now > 0 && (await node.dataSource.query(asked)).length === 3);
    await node.refresh();
    work.release();
    await Promise.all(fired);

    expect(work.most).toBe(1);
    expect(await history(node, { status: 'succeeded' })).toHaveLength(3);
  });
});

describeEachDatabase(
  'the slots of a node',
  (database) => {
    it('hold for a claim that is read back late', async () => {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const work = counted();
      const node = await startNode(options, {
        pools: { one: 1 },
        pollInterval: '1h',
        jobs: ['a', 'b'].map((name) => ({
          name,
          when: RARELY,
          policy: { pool: 'one' },
          stopped: true,
          run: work.run,
        })),
      });
      const lost = proxy.loseReply(/SET claim =/, 'cut');
      await expect(node.jobs.a.fire()).rejects.toThrow('database failed');
      await lost;
      const fired = node.jobs.b.fire();
      await waitFor(() => work.now === 1);
      // This reads the lost claim back, while the other job has the slot.
      await node.runDue();
      await waitFor(async () => (await node.inspector.getTask('a')).state !== 'running');
      work.release();
      await fired;
      await node.jobs.a.fire();

      expect(work.most).toBe(1);
      expect(await history(node)).toMatchObject([
        { name: 'b', status: 'succeeded' },
        { name: 'a', status: 'succeeded' },
      ]);
    });

    it('and its connections are not kept by transactional runs that ignore their timeout', async () => {
      const hung = counted();
      const node = await startNode(
        { ...(await database.create()), poolSize: 4 },
        {
          defaults: { transactional: true },
          handlers: [
            { name: 'hung', policy: { timeout: 500 }, run: hung.run },
            { name: 'work', run: () => {} },
          ],
        },
      );
      await node.tasks.scheduleMany(many(4, 'hung'));
      await waitFor(() => hung.now === 4);
      await node.tasks.scheduleMany(many(5, 'work'));

      expect(await recorded(node, { status: 'succeeded' }, 5)).toHaveLength(5);
      hung.release();
      await recorded(node, { status: 'failed' }, 4);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
