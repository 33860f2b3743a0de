import { countRoundTrips } from '../locks/round-trips.js';
import { ProgressTracker } from '../../lib/task/progress.js';
import { dueNow, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { deferred, waitFor } from '../support/wait.js';

const START = Date.UTC(2040, 0, 1);
const HOUR = 3_600_000;

describe('the estimate of the end', () => {
  const endAfter = (...reports: [at: number, done: number, total?: number][]) => {
    const tracker = new ProgressTracker();
    for (const [at, done, total] of reports) tracker.report({ done, total }, at);
    return tracker.read().expectedEndAt;
  };

  it("follows this attempt's pace, and not what earlier attempts have done", () => {
    expect(endAfter([1000, 80, 100], [3000, 90])).toBe(5000);
  });

  it('starts anew when the count falls', () => {
    expect(endAfter([0, 0, 10], [10, 10], [20, 0], [1020, 5])).toBe(2020);
  });

  it('is unknown without a total, without a pace, or beyond a year', () => {
    expect(endAfter([0, 1], [10, 2])).toBeNull();
    expect(endAfter([0, 1, 5], [10, 1])).toBeNull();
    expect(endAfter([0, 0, 1e300], [10, 1])).toBeNull();
  });
});

describeEachDatabase('run.progress', (database) => {
  async function startRuns(names: string[], options = {}, nodeOptions = {}) {
    const runs = new Map<string, any>();
    const finish = deferred();
    const run = (_, run) => (runs.set(run.name, run), finish.promise);
    const given = { ...(await database.create()), ...options };
    const node = await startNode(given, { handlers: [{ name: 'work', run }], ...nodeOptions });
    await node.tasks.scheduleMany(names.map((name) => dueNow(name)));
    await waitFor(() => runs.size === names.length);
    const other = await startNode(given, { runTasks: false });
    const shown = (name, isWanted = (_): unknown => true) =>
      waitFor(async () => {
        const progress = (await other.inspector.getTask(name))?.running?.progress;
        return progress && isWanted(progress) && progress;
      });
    return { node, other, runs, shown, finish: () => finish.resolve() };
  }

  it('is seen from another node while the run lasts, and keeps the keys that a call leaves out', async () => {
    const { other, runs, shown, finish } = await startRuns(['a', 'b', 'silent']);
    const { progress } = runs.get('a');
    progress({ done: 10, total: '200', message: `<b>카\0${'😀'.repeat(200)}` });
    runs.get('b').progress({ message: 'counting' });
    await shown('a');
    progress({ done: 20n });

    const seen = await shown('a', ({ done }) => done === 20);
    expect(seen).toMatchObject({ total: 200, message: `<b>카\0${'😀'.repeat(97)}` });
    expect(seen.expectedEndAt!.getTime()).toBeGreaterThan(seen.reportedAt.getTime());
    const { items: tasks } = await other.inspector.listTasks();
    expect(tasks.map(({ running }) => running!.progress)).toEqual([
      seen,
      {
        done: null,
        total: null,
        message: 'counting',
        reportedAt: expect.any(Date),
        expectedEndAt: null,
      },
      null,
    ]);
    expect((await other.inspector.listRuns({ name: 'a' })).items[0]!.progress).toEqual(seen);

    finish();
    expect((await recorded(other, { name: 'a' }))[0]!.progress).toBeNull();
  });

  it('ignores a wrong call with one warning, and never throws', async () => {
    const { node, runs, shown } = await startRuns(['a']);
    const { progress } = runs.get('a');
    progress({ done: 1, total: 2 });
    const throwing = {
      get done() {
        throw new Error('no');
      },
    };
    for (const bad of [
      { done: NaN },
      0.5,
      undefined,
      { total: -1 },
      { done: 2, message: 3 },
      throwing,
    ])
      progress(bad);

    expect(await shown('a')).toMatchObject({ done: 1, total: 2 });
    expect(node.logs.filter((line) => line.startsWith('warn'))).toEqual([
      'warn: Task "a": a call of run.progress is ignored: done must be a number from 0 up, got NaN',
    ]);
  });

  it('belongs to one of several overlapping ticks', async () => {
    let now = START;
    const started: any[] = [];
    const finish = deferred();
    const run = (run) => (started.push(run), finish.promise);
    const policy = { overlap: 'allow', misfire: 'fire-all' } as const;
    const job = { name: 'job', when: { cron: '0 * * * *', timeZone: 'UTC' }, policy, run };
    const node = await startNode(await database.create(), { jobs: [job], clock: () => now });
    now += 3 * HOUR;
    const ended: Promise<unknown>[] = [];
    await waitFor(() => (started.length === 3 ? true : void ended.push(node.runNext())));
    const hourOf = ({ scheduledAt }) => scheduledAt.getUTCHours();
    for (const run of started) if (hourOf(run) < 3) run.progress({ done: hourOf(run) });

    const runs = await waitFor(async () => {
      const { items } = await node.inspector.listRuns({ status: 'running' });
      return items.some(({ progress }) => progress) && items;
    });
    expect(Object.fromEntries(runs.map((run) => [hourOf(run), run.progress?.done]))).toEqual({
      1: 1,
      2: 2,
      3: undefined,
    });
    finish.resolve();
    await Promise.all(ended);
  });

  it.each([
    ['progress', (run) => run.progress({ done: 1 })],
    ['a checkpoint', (run) => run.saveCheckpoint(1)],
  ])('keeps a long run from counting as hung, as %s does for an hour', async (_, report) => {
    let now = START;
    const [started, finish] = [deferred<any>(), deferred()];
    const handlers = [{ name: 'work', run: (_, run) => (started.resolve(run), finish.promise) }];
    const node = await startNode(await database.create(), {
      handlers,
      clock: () => now,
      lease: '1d',
    });
    const problems = async () =>
      (await node.inspector.problems()).problems.map(({ problem }) => problem);
    await node.tasks.schedule(dueNow('task'));
    const ended = node.runNext();
    const run = await started.promise;
    now += 2 * HOUR;
    expect(await problems()).toEqual(['hung']);

    await report(run);
    await waitFor(async () => (await problems()).length === 0);
    now += HOUR;
    expect(await problems()).toEqual(['hung']);
    finish.resolve();
    await ended;
  });
});

describeEachDatabase(
  'the cost of a long run',
  (database) => {
    it('is one round trip for a checkpoint without a function', async () => {
      const options = await database.create();
      const counter = await countRoundTrips(options as any);
      let trips;
      const run = async (_, { saveCheckpoint }) => {
        await saveCheckpoint(0);
        const before = counter.count;
        for (let index = 1; index <= 20; index++) await saveCheckpoint(index);
        trips = counter.count - before;
      };
      // With the manual clock and a long lease, the node sends nothing of its own meanwhile.
      const settings = {
        handlers: [{ name: 'work', run }],
        clock: () => START,
        lease: '1d',
        refreshInterval: '1d',
      };
      const node = await startNode({ ...options, port: counter.port } as any, settings);
      await node.tasks.schedule(dueNow('task'));
      await node.runNext();

      expect(trips).toBe(20);
    });

    it('is no memory and at most a statement a second for a million calls of progress', async () => {
      const config = { database: await database.create() };
      const env = { NODE_OPTIONS: '--expose-gc' };
      const app = startProcess('test/long-runs/fixtures/progress-app.ts', config, { env });
      const { calls, grownBytes, writes, elapsedMs } = await app.waitForMessage();

      expect(calls).toBe(1_000_000);
      expect(grownBytes).toBeLessThan(1_000_000);
      expect(writes).toBeGreaterThan(1);
      expect(writes).toBeLessThanOrEqual(1 + elapsedMs / 1000);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
