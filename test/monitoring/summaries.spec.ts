import type { Timeline } from '../../lib/task/run/timeline.js';
import { describeEachDatabase } from '../support/databases.js';
import { DAY, HOUR, manualCluster, MINUTE, START } from './manual-cluster.js';
import { ABORTED, DECLINED, insertRecords, LOST, series } from './records.js';

/** How many runs or ticks each lane has of each status. */
function totals({ lanes }: Timeline): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { node, handler, name, marks } of lanes) {
    for (const { status, aborted, count } of marks) {
      const key = `${node} ${handler ?? name} ${aborted ? 'aborted' : status}`;
      counts[key] = (counts[key] ?? 0) + count;
    }
  }
  return counts;
}

describeEachDatabase('a timeline', (database) => {
  it('counts each run of a dense day once, and reads again only the parts that change', async () => {
    const cluster = await manualCluster(database);
    const node = await cluster.node();
    const from = START - DAY;
    const ticks = { name: 'hourly', status: 'missed', startedAt: null };
    await insertRecords(node.dataSource, [
      ...series(5000, (it) => ({
        finishedAt: START - it * 20_000,
        name: `order-${it}`,
        handler: 'work',
      })),
      { ...DECLINED, finishedAt: from + 3 * HOUR, name: 'order-x', handler: 'work' },
      { ...ABORTED, finishedAt: from + 3 * HOUR, name: 'order-y', handler: 'work' },
      { ...LOST, startedAt: from - HOUR, finishedAt: from + HOUR, node: 'gone' },
      { startedAt: from - DAY, finishedAt: START + DAY, name: 'export' },
      // All are recorded inside the day, but the first was due just before it.
      ...[-1, 30_000].map((it) => ({
        ...ticks,
        scheduledAt: from + 1000 + it * 1001,
        finishedAt: from + 10 * HOUR,
      })),
      {
        ...ticks,
        scheduledAt: from + 2000,
        lastScheduledAt: from + 4000,
        ticks: 3,
        finishedAt: from + 5 * HOUR,
      },
      { ...ticks, scheduledAt: from + 1000, finishedAt: from + 5 * HOUR },
    ]);
    const expected = {
      'node-1 work succeeded': 4321,
      'node-1 work failed': 1,
      'node-1 work aborted': 1,
      'gone job lost': 1,
      'node-1 export succeeded': 1,
      'null hourly missed': 5,
    };

    const day = await node.timeline.read({ span: '1d' });
    expect(day).toMatchObject({ from: new Date(from), to: new Date(START), folded: false });
    expect(totals(day)).toEqual(expected);
    const { marks } = day.lanes.find(({ handler }) => handler === 'work');
    // An hour is a slice, in which a run ends every 20 s.
    expect(marks).toMatchObject([
      { status: 'succeeded', count: 181, from: new Date(from - 10) },
      ...Array(23).fill({ status: 'succeeded', count: 180, run: null }),
      ...['order-x', 'order-y'].map(() => ({
        status: 'failed',
        run: { name: expect.any(String) },
      })),
    ]);

    // The day moves past one run, and past one of two ticks that a cached part has in one group.
    const query = jest.spyOn(node['runtime'].database.reads.connection, 'query');
    cluster.now += 1001;
    await insertRecords(node.dataSource, [{ ...DECLINED, finishedAt: from + 12 * HOUR }]);
    expect(totals(await node.timeline.read({ span: '1d' }))).toEqual({
      ...expected,
      'node-1 work succeeded': 4320,
      'null hourly missed': 4,
      'node-1 job failed': 1,
    });
    expect(query.mock.calls.length).toBeLessThan(10);
    expect(totals(await node.timeline.read({ span: '1d', name: 'export' }))).toEqual({
      'node-1 export succeeded': 1,
    });
  });

  it('keeps long runs apart, and gives a node one lane when it ran thousands of tasks', async () => {
    const node = await (await manualCluster(database)).node();
    await insertRecords(node.dataSource, [
      ...series(3, (it) => ({
        startedAt: START - (it + 1) * 10_000,
        finishedAt: START - it * 10_000,
      })),
      ...series(2500, (it) => ({ finishedAt: START - 30 * MINUTE + it, name: `function-${it}` })),
      { ...DECLINED, finishedAt: START - 30 * MINUTE, name: 'refund' },
    ]);

    const { lanes } = await node.timeline.read({ span: '1m' });
    expect(lanes[0].marks.map(({ count }) => count)).toEqual([1, 1, 1]);
    const hour = await node.timeline.read({ span: '1h' });
    expect(hour.folded).toBe(true);
    expect(totals(hour)).toEqual({ 'node-1 null succeeded': 2503, 'node-1 null failed': 1 });
    expect(hour.lanes[0].marks.find(({ status }) => status === 'failed').run.name).toBe('refund');
  });
});

describeEachDatabase('the latest failures', (database) => {
  it('have lost runs and no aborted ones, behind 20,000 failures of one job and one handler', async () => {
    const node = await (await manualCluster(database)).node();
    const latest = async () =>
      (await node.failures.read()).map(({ name, status }) => `${name} ${status}`);
    expect(await latest()).toEqual([]);
    await insertRecords(node.dataSource, [
      ...series(20_000, (it) => ({
        ...DECLINED,
        finishedAt: START - it * 10_000,
        ...(it % 2 === 0 ? { name: 'noisy' } : { name: `mail-${it}`, handler: 'mail' }),
      })),
      { ...ABORTED, finishedAt: START, name: 'stopped' },
      { ...LOST, finishedAt: START - 3 * DAY, name: 'noisy' },
      { ...DECLINED, finishedAt: START - 20 * DAY, name: 'monthly' },
    ]);
    const first = ['noisy failed', 'mail-1 failed'];
    expect(await latest()).toEqual([...first, 'noisy lost', 'monthly failed']);

    const late = ['a', 'b'].map((name, it) => ({
      ...DECLINED,
      name,
      finishedAt: START - DAY - it,
    }));
    await insertRecords(node.dataSource, late);
    expect(await latest()).toEqual([...first, 'a failed', 'b failed', 'noisy lost']);
  });
});
