import { Engine } from '../../lib/engine.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { dueNow, history, recorded, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const DAY = 86_400_000;
const work = (payload?: unknown) => ({ handler: 'work', payload });

describeEachDatabase('a change during a run', (database) => {
  /** A task whose first run one node holds, and another node that changes it. */
  async function during(when, options = {}, end: () => unknown = () => {}) {
    const connection = await database.create();
    const hold = deferred();
    const runs: { payload: unknown; fence: number }[] = [];
    const run = async (payload, { fencingToken }) => {
      if (runs.push({ payload, fence: fencingToken }) === 1) await hold.promise.then(end);
    };
    const handlers = [{ name: 'work', run }];
    const [node] = await Promise.all([1, 2].map(() => startNode(connection, { handlers })));
    await node.tasks.schedule({ name: 'task', when, work: work('first') }, options);
    await waitFor(() => runs.length === 1);
    const release = () => (hold.resolve(), recorded(node, { name: 'task' }));
    return { node, runs, release, task: () => node.inspector.getTask('task') };
  }

  it('a cancel lets it finish, and nothing follows', async () => {
    const fail = () => Promise.reject(new Error('no'));
    const retry = { attempts: 3, delay: 0 };
    const { node, release, task } = await during({ fixedDelay: 10 }, { retry }, fail);
    expect(await node.tasks.cancel('task')).toBe(true);
    expect(await node.tasks.activeNames()).toEqual([]);

    expect(await release()).toMatchObject([{ status: 'failed' }]);
    expect(await task()).toBeNull();
    expect(await node.tasks.cancel('task')).toBe(false);
  });

  it('making the name again starts no second run beside it, and the fence grows', async () => {
    const { node, runs, release } = await during({ delay: 0 });
    await node.tasks.cancel('task');
    expect(await node.tasks.schedule(dueNow('task', 'work', 'second'))).toBe('created');
    await node.tasks.schedule(dueNow('later', 'work', 'later'));
    await recorded(node, { name: 'later' });
    expect(runs.map(({ payload }) => payload)).toEqual(['first', 'later']);
    await release();
    await recorded(node, { name: 'task' }, 2);

    expect(runs[2].payload).toBe('second');
    expect(runs[2].fence).toBeGreaterThan(runs[0].fence);
  });

  it('a pause survives its completion', async () => {
    const { node, release, task } = await during({ fixedDelay: 10 });
    await node.controls.pause('task');
    await release();

    expect(await task()).toMatchObject({ state: 'paused', nextRunAt: null });
  });

  it.each([
    ['a one-off', { delay: 0 }, new Date(Date.UTC(2099, 0, 1))],
    ['a recurring task', { fixedDelay: 10 }, { cron: '0 0 29 2 *', timeZone: 'UTC' }],
  ])('a new time for %s survives its completion', async (_, when, later) => {
    const { node, runs, release, task } = await during(when);
    expect(await node.tasks.reschedule('task', later)).toBe(true);
    expect(await release()).toMatchObject([{ status: 'succeeded' }]);

    const { nextRunAt, state } = await task();
    expect(state).toBe('scheduled');
    expect(nextRunAt.toISOString()).toMatch(later instanceof Date ? /^2099-01-01/ : /-02-29T00/);
    expect(runs).toHaveLength(1);
  });

  it('runNow answers that it is running', async () => {
    const { node, release } = await during({ delay: 0 });
    expect(await node.controls.runNow('task')).toBe('running');
    expect(await node.controls.runNow('other')).toBe('not-found');
    await release();
  });
});

describeEachDatabase('the same name again', (database) => {
  async function manual(options = {}) {
    const time = { now: START };
    const payloads: unknown[] = [];
    const node = await startNode(await database.create(), {
      clock: () => time.now,
      handlers: [{ name: 'work', run: (payload) => payloads.push(payload) }],
      ...options,
    });
    return { node, time, payloads };
  }

  it('remembers a one-off for 7 days, and one that is registered again until it is cancelled', async () => {
    const { node, time, payloads } = await manual({ history: { keep: 'none' } });
    const register = () => node.tasks.schedule({ name: 'a', when: new Date(START), work: work() });
    const results = await Promise.all([register(), register(), register()]);
    expect(results.sort()).toEqual(['created', 'unchanged', 'unchanged']);
    await node.tasks.schedule(dueNow('b'));
    await runDueAt(node);

    time.now += 7 * DAY - 1;
    await node.refresh();
    expect(await node.inspector.getTask('b')).toMatchObject({ state: 'done' });
    expect(await register()).toBe('unchanged');
    time.now += 1;
    await node.refresh();
    expect(await node.inspector.getTask('b')).toBeNull();

    time.now += 999 * DAY;
    await node.refresh();
    expect(await register()).toBe('unchanged');
    await runDueAt(node);
    expect(payloads).toHaveLength(2);
    expect(await node.tasks.cancel('a')).toBe(false);
    expect(await register()).toBe('created');
  });

  it('remembers a one-off from a boot also after it was moved', async () => {
    const time = { now: START };
    const options = await database.create();
    const entry = { name: 'a', when: new Date(START), work: work() };
    const booting = await Engine.open(
      await connect(options),
      {},
      { logger: console, clock: () => time.now },
    );
    await booting.tasks.schedule(entry).finally(() => booting.close());
    const node = await startNode(options, {
      clock: () => time.now,
      handlers: [{ name: 'work', run: () => {} }],
    });
    await node.tasks.reschedule('a', new Date(START - 1));
    await runDueAt(node);
    time.now += 9 * DAY;
    await node.refresh();

    expect(await node.tasks.schedule(entry, { ifExists: 'keep' })).toBe('unchanged');
  });

  it('moves a one-off to another time, unless it is to be kept', async () => {
    const { node, time, payloads } = await manual();
    const register = (delay, payload, options?) =>
      node.tasks.schedule({ name: 'a', when: { delay }, work: work(payload) }, options);
    await register(1000, 1);
    expect(await register(2000, 2)).toBe('replaced');
    expect(await register(3000, 3, { ifExists: 'keep' })).toBe('unchanged');

    expect((time.now = await node.nextDueAt())).toBe(START + 2000);
    await runDueAt(node);
    expect(payloads).toEqual([2]);
  });

  it("keeps a recurring task's due time, and takes its new work", async () => {
    const { node, time, payloads } = await manual();
    const when = { fixedRate: '1h', initialDelay: '1h' };
    await node.tasks.schedule({ name: 'a', when, work: work(1) });
    time.now += 1_800_000;
    expect(await node.tasks.schedule({ name: 'a', when, work: work(1) })).toBe('unchanged');
    expect(await node.tasks.schedule({ name: 'a', when, work: work(2) })).toBe('replaced');

    expect((time.now = await node.nextDueAt())).toBe(START + 3_600_000);
    await runDueAt(node);
    expect(payloads).toEqual([2]);
  });

  it('gives a growing fence to a task that was cancelled in between', async () => {
    const { node } = await manual();
    for (let round = 0; round < 3; round++) {
      await node.tasks.schedule({ name: 'a', when: { fixedRate: '1h' }, work: work() });
      await runDueAt(node);
      await node.tasks.cancel('a');
    }

    const [first, second, third] = (await history(node)).map((run) => run.fencingToken);
    expect([first < second, second < third]).toEqual([true, true]);
  });

  it('runNow works while paused, and moves no due time', async () => {
    const { node, time, payloads } = await manual({ timeZone: 'UTC' });
    await node.tasks.schedule({ name: 'a', when: '0 9 * * *', work: work() });
    await node.controls.pause('a');
    expect(await node.controls.runNow('a')).toBe('queued');
    await runDueAt(node);
    expect(payloads).toHaveLength(1);
    expect(await node.nextDueAt()).toBeNull();

    time.now += 2 * DAY;
    await node.controls.resume('a');
    expect(await node.nextDueAt()).toBe(START + 2 * DAY + 9 * 3_600_000);
  });
});

describeEachDatabase('a function as the work', (database) => {
  it('is shared by the nodes that register it, and a cancel ends it on all', async () => {
    const options = await database.create();
    const nodes = await Promise.all([0, 1, 2].map(() => startNode(options)));
    const runs: { node: number; tick: number }[] = [];
    for (const node of [0, 1]) {
      const run = ({ scheduledAt }) => runs.push({ node, tick: scheduledAt.getTime() });
      await nodes[node].tasks.schedule({ name: 'f', when: { fixedRate: 20 }, work: run });
    }
    await waitFor(() => runs.length >= 5);
    const first = runs.at(-1).node;
    await nodes[first].close();
    await waitFor(() => runs.at(-1).node !== first);

    expect(new Set(runs.map(({ tick }) => tick)).size).toBe(runs.length);
    expect(await nodes[2].tasks.activeNames()).toEqual(['f']);
    expect(await nodes[2].tasks.cancel('f')).toBe(true);
    await waitFor(async () => (await nodes[2].dataSource.query(TASKS)).length === 0);
  });

  it('stays with a node whose heartbeat is late when another registers it again', async () => {
    let now = START;
    const options = await database.create();
    const [first, second] = await Promise.all(
      [1, 2].map(() => startNode(options, { clock: () => now })),
    );
    const entry = { name: 'f', when: { fixedRate: '1d', initialDelay: '1d' }, work: () => {} };
    for (const node of [first, second]) await node.tasks.schedule(entry);
    await first.dataSource.query('UPDATE scheduler_node SET expires_at = 1');
    await first.tasks.schedule(entry);
    now += DAY;

    expect(await second.runNext()).toBe(true);
  });

  it('is lost when it is revived after its holders have gone', async () => {
    const options = await database.create();
    const holder = await startNode(options, { clock: () => START });
    const work = () => Promise.reject(new Error('no'));
    await holder.tasks.schedule({ name: 'f', when: { delay: 0 }, work });
    await runDueAt(holder);
    await holder.close();
    // A node does the upkeep once it has been up for a lease.
    const node = await startNode(options, { clock: () => START, lease: 100 });
    const tidiedUntil = (condition) => waitFor(async () => (await node.refresh(), condition()));
    const expiry = 'SELECT expires_at FROM scheduler_task';
    await tidiedUntil(async () => (await node.dataSource.query(expiry))[0].expires_at);
    await node.controls.runNow('f');
    await node.refresh();

    expect(await history(node)).toMatchObject([{ status: 'failed' }, { status: 'lost' }]);
  });

  it('is lost, if it is a one-off, once its holders have gone, and can be registered again', async () => {
    const options = await database.create();
    const entry = { name: 'f', when: new Date(Date.UTC(2099, 0, 1)), work: () => {} };
    const [holder, other] = await Promise.all([startNode(options), startNode(options)]);
    await holder.tasks.schedule(entry);
    await Promise.all([holder.refresh(), other.refresh()]);
    expect(await other.tasks.activeNames()).toEqual(['f']);
    await holder.close();
    await other.refresh();

    expect(await history(other)).toMatchObject([{ name: 'f', status: 'lost' }]);
    expect(await other.tasks.schedule(entry)).toBe('created');
  });
});

const TASKS = 'SELECT name FROM scheduler_task';
