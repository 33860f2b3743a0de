// What format 2 added must open, whole, in every later release. Never change the dumps.
import { runDueAt, startNode } from '../engine/node.js';
import { DAY, HOUR, job, MINUTE, START } from '../monitoring/manual-cluster.js';
import { describeEachDatabase } from '../support/databases.js';
import { loadDump } from '../upgrades/tables.js';
import { BILLING } from './billing-rows.js';

describeEachDatabase('the billing rows in a dump of format 2', (database) => {
  async function open() {
    const { options } = await loadDump(database, 2);
    const time = { now: START + 10 * MINUTE };
    const runs: string[] = [];
    const run = ({ name, scheduledAt, checkpoint }: any = {}) =>
      runs.push(
        [name, name === 'daily' && scheduledAt.getUTCDate(), checkpoint?.after]
          .filter(Boolean)
          .join(' '),
      );
    const node = await startNode(options, {
      ...BILLING,
      clock: () => time.now,
      jobs: [job('daily', '0 0 * * *', run), job('slow', '0 0 29 2 *', run)],
      handlers: ['work', 'mail', 'export'].map((name) => ({ name, run: (_, it) => run(it) })),
    });
    const runAt = async (at: number) => {
      time.now = START + at;
      await node.runDue();
      await runDueAt(node);
      return runs.splice(0).sort();
    };
    return { node, runAt };
  }

  it('show their calendar, backfill, hold, limit, progress and long run', async () => {
    const { inspector, logs } = (await open()).node;
    const during = { from: new Date(START + MINUTE), to: new Date(START + MINUTE + 1) };

    expect((await inspector.getTask('monthly'))!.nextRunAt).toEqual(new Date('2030-01-29T09:00Z'));
    expect((await inspector.getTask('daily'))!.backfill).toMatchObject({
      remaining: 2,
      nextTick: new Date(START - 2 * DAY),
    });
    expect(await inspector.listHolds()).toMatchObject([
      { handler: 'mail', reason: 'The relay is down' },
    ]);
    expect(await inspector.listLimits()).toMatchObject([
      { name: 'partner', started: 1, waiting: 2 },
    ]);
    expect((await inspector.getTask('running'))!.running!.progress).toMatchObject({
      done: 1,
      total: 4,
    });
    expect((await inspector.listRuns({ during })).items).toMatchObject([{ name: 'slow' }]);
    expect(logs.filter((line) => !line.startsWith('log:'))).toEqual([]);
  });

  it('go on where they stopped', async () => {
    const { node, runAt } = await open();
    await node.controls.runNow('failed');

    expect(await runAt(20 * MINUTE)).toEqual([
      'daily 5',
      'daily 6',
      'failed failed 😀',
      'owed',
      'running running 😀',
    ]);
    expect(await runAt(HOUR + MINUTE)).toEqual(['ann-2']);
    expect(await runAt(3 * HOUR)).toEqual(['ann-3', 'held']);
  });
});
