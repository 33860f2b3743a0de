import type { RunFilter } from 'nestjs-distributed-schedule';
import { pruneRuns } from '../../lib/store/queries/maintenance.js';
import { dueNow, history } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import {
  allPages,
  DAY,
  fail,
  gate,
  HOUR,
  job,
  manualCluster,
  MINUTE,
  names,
  runAllDue,
  START,
  succeed,
} from './manual-cluster.js';

const HANDLERS = [
  { name: 'work', run: succeed },
  { name: 'fail', run: fail },
];

describeEachDatabase('history', (database) => {
  it("keeps a run's tick, times, node, attempt and error", async () => {
    const cluster = await manualCluster(database);
    const run = function charge() {
      cluster.now += 250;
      throw new TypeError('카드 \0 declined', { cause: new RangeError('limit', { cause: 42 }) });
    };
    const policy = { retry: { attempts: 2, delay: MINUTE } };
    const node = await cluster.node({ nodeId: 'one', handlers: [{ name: 'work', run, policy }] });
    await node.tasks.schedule(dueNow('order-1'));
    await runAllDue(node);
    cluster.now = START + HOUR;
    await runAllDue(node);

    const [second, first] = (await node.service.listRuns()).items;
    expect(second).toEqual({
      name: 'order-1',
      aborted: false,
      progress: null,
      handler: 'work',
      status: 'failed',
      scheduledAt: new Date(START),
      lastScheduledAt: null,
      ticks: 1,
      attempt: 2,
      startedAt: new Date(START + HOUR),
      finishedAt: new Date(START + HOUR + 250),
      durationMs: 250,
      node: 'one',
      fencingToken: expect.any(Number),
      error: {
        name: 'TypeError',
        message: '카드 \uFFFD declined',
        stack: expect.stringContaining('charge'),
        cause: {
          name: 'RangeError',
          message: 'limit',
          stack: expect.any(String),
          cause: { name: 'NonError', message: '42' },
        },
      },
    });
    expect(first.attempt).toBe(1);
    expect(first.fencingToken).toBeLessThan(second.fencingToken);
  });

  it('has one record for a row of missed or skipped ticks', async () => {
    const cluster = await manualCluster(database);
    const slow = () => (cluster.now += 3.5 * MINUTE);
    const node = await cluster.node({ jobs: [job('slow', '* * * * *', slow)] });
    cluster.now += 10 * MINUTE;
    await node.runNext();

    const minute = (count: number) => new Date(START + count * MINUTE);
    expect(await history(node)).toMatchObject([
      { status: 'missed', ticks: 9, scheduledAt: minute(1), lastScheduledAt: minute(9) },
      { status: 'succeeded', ticks: 1, scheduledAt: minute(10) },
      { status: 'skipped', ticks: 3, scheduledAt: minute(11), durationMs: null },
    ]);
    expect((await node.service.overview()).runs).toMatchObject({ missed: 1, skipped: 1 });
    cluster.now += DAY + 1;
    expect((await node.service.overview()).runs).toMatchObject({ succeeded: 0, skipped: 0 });
  });

  it('pages through runs in progress, then the newest, under each filter', async () => {
    const cluster = await manualCluster(database);
    const held = gate();
    const node = await cluster.node({ handlers: [...HANDLERS, { name: 'hold', run: held.run }] });
    // Three end in each millisecond, so a page ends inside one.
    for (const round of [0, 1, 2]) {
      cluster.now = START + round;
      for (const name of ['a', 'b', 'c']) {
        await node.tasks.schedule(dueNow(name, name === 'b' && round > 0 ? 'fail' : 'work'));
        await node.runNext(name);
      }
    }
    cluster.now = START + 3;
    for (const name of ['a', 'x', 'y']) {
      await node.tasks.schedule(dueNow(name, 'hold'));
      await held.start(node, name);
    }

    const at = (offset: number) => new Date(START + offset);
    const cases: [RunFilter, string][] = [
      [{}, 'a3 x3 y3 c2 b2 a2 c1 b1 a1 c0 b0 a0'],
      [{ name: 'a' }, 'a3 a2 a1 a0'],
      [{ status: 'running' }, 'a3 x3 y3'],
      [{ status: 'failed' }, 'b2 b1'],
      [{ status: 'succeeded' }, 'c2 a2 c1 a1 c0 b0 a0'],
      [{ status: 'succeeded', name: 'b' }, 'b0'],
      [{ status: 'failed', name: 'b', until: at(2) }, 'b1'],
      [{ status: 'lost' }, ''],
      [{ since: at(2) }, 'a3 x3 y3 c2 b2 a2'],
      [{ since: at(1), until: at(2) }, 'c1 b1 a1'],
      [{ name: 'A' }, ''],
    ];
    for (const [filter, expected] of cases) {
      for (const limit of [1, 2, 3, 50]) {
        const pages = await allPages((cursor) =>
          node.service.listRuns({ ...filter, limit, cursor }),
        );
        const runs = pages.flat().map((run) => `${run.name}${run.startedAt.getTime() - START}`);
        expect([filter, limit, runs.join(' '), pages.length]).toEqual([
          filter,
          limit,
          expected,
          Math.max(1, Math.ceil(runs.length / limit)),
        ]);
      }
    }
    const recent = await node.inspector.recentRuns(['a', 'b', 'nothing'], 2);
    expect([...recent].map(([name, runs]) => [name, ...runs.map((run) => run.status)])).toEqual([
      ['a', 'running', 'succeeded'],
      ['b', 'failed', 'failed'],
      ['nothing'],
    ]);
  });

  it.each([
    ['all', ['good', 'bad']],
    ['failures', ['bad']],
    ['none', []],
  ])('keeps %s, while tasks and events tell of every outcome', async (keep, kept) => {
    const cluster = await manualCluster(database);
    const jobs = [job('good'), job('bad', undefined, fail)];
    const node = await cluster.node({ history: { keep }, jobs });
    const finished: string[] = [];
    node.service.events.on('finished', ({ run }) => finished.push(run.status));
    cluster.now += MINUTE;
    await node.runNext('good');
    await node.runNext('bad');

    expect(names(await history(node))).toEqual(kept);
    expect(finished).toEqual(['succeeded', 'failed']);
    expect((await node.service.listTasks()).items.map(({ lastRun }) => lastRun.status)).toEqual([
      'failed',
      'succeeded',
    ]);
  });

  it.each([
    [undefined, 7 * DAY],
    ['1h', HOUR],
  ])('is pruned at a retention of %s, in batches, in its namespace', async (retention, age) => {
    const cluster = await manualCluster(database);
    const settings = { handlers: HANDLERS, lease: 100, history: { retention } };
    const node = await cluster.node(settings);
    const other = await cluster.node({ ...settings, namespace: 'other' });
    await other.tasks.schedule(dueNow('theirs'));
    await other.runNext();
    const old = Array.from(
      { length: 1200 },
      (_, index) => `('default', 'old', 'succeeded', 0, 1, 1, ${START - index})`,
    );
    await node.dataSource.query(`INSERT INTO scheduler_run
      (namespace, name, status, scheduled_at, ticks, attempt, finished_at) VALUES ${old.join()}`);
    cluster.now += 1;
    await node.tasks.schedule(dueNow('new'));
    await node.runNext();

    await pruneRuns(node['runtime'].store, START + 1);
    const [{ total }] = await node.dataSource.query(
      "SELECT COUNT(*) AS total FROM scheduler_run WHERE name = 'old'",
    );
    expect(Number(total)).toBe(700);

    cluster.now += age;
    await node.refresh();
    expect(names(await history(node))).toEqual(['new']);
    expect(names(await history(other))).toEqual(['theirs']);
  });
});

describeEachDatabase('events', (database) => {
  it('tell of a start, a retry and giving up, until the listener is removed', async () => {
    const cluster = await manualCluster(database);
    const node = await cluster.node({ handlers: HANDLERS });
    const heard: unknown[] = [];
    const removers = ['started', 'finished', 'error'].map((name) =>
      node.service.events.on(name, (event) => heard.push({ event: name, ...event })),
    );
    await node.tasks.schedule(dueNow('order', 'fail'), { retry: { attempts: 2, delay: MINUTE } });
    cluster.now += 300;
    await node.runNext();
    cluster.now += MINUTE;
    await node.runNext();
    for (const remove of removers) remove();
    await node.service.runAndWait('order');

    const task = { name: 'order', kind: 'stored', handler: 'fail' };
    const error = new Error('declined');
    const of = (name: string) => heard.filter(({ event }) => event === name);
    expect(of('started')).toMatchObject([
      { ...task, latenessMs: 300, run: { attempt: 1 } },
      { ...task, latenessMs: 0, run: { attempt: 2 } },
    ]);
    expect(of('finished')).toMatchObject([
      { ...task, error, consecutiveFailures: 1, retryAt: new Date(cluster.now), gaveUp: false },
      { ...task, error, consecutiveFailures: 2, previousFailures: 1, retryAt: null, gaveUp: true },
    ]);
    expect(of('error')).toMatchObject(
      [1, 2].map(() => ({ source: 'handler', name: 'order', error })),
    );
    expect(await history(node)).toHaveLength(3);
  });

  it('harm no run when a listener throws, rejects or hangs', async () => {
    const node = await (await manualCluster(database)).node({ handlers: HANDLERS });
    const { events } = node.service;
    const sources: string[] = [];
    for (const name of ['started', 'finished', 'error'] as const) {
      events.on(name, fail);
      events.on(name, () => Promise.reject(new Error('rejected')));
      events.on(name, () => new Promise(() => {}));
    }
    events.on('error', ({ source }) => sources.push(source));
    await node.tasks.schedule(dueNow('order'));
    await node.runNext();
    await waitFor(() => sources.length >= 4);

    expect(await history(node)).toMatchObject([{ status: 'succeeded' }]);
    expect(sources).toEqual(['listener', 'listener', 'listener', 'listener']);
    expect(node.logs).toContain('error: A listener of the event "finished" failed: rejected');
    expect(() => events.on('finish', succeed)).toThrow('no event "finish"');
  });
});
