// What users stored with a release must open, whole, in every later one. Never change the dumps.
import { history, runDueAt, startNode } from '../engine/node.js';
import { HOUR, job, MINUTE, START } from '../monitoring/manual-cluster.js';
import { describeEachDatabase, type TestDatabase } from '../support/databases.js';
import { loadDump } from '../upgrades/tables.js';
import { openLockTable } from './open-store.js';

const DUMPED_AT = START + 10 * MINUTE;
const PAYLOAD = { order: '주문 😀', note: `"it's" \\` };
const byName = ([a], [b]) => a.localeCompare(b);

for (const format of [1, 2]) {
  describeEachDatabase(`a dump of format ${format}`, (database) => defineTests(database, format));
}

function defineTests(database: TestDatabase, format: number) {
  async function open(at: number) {
    const { options, dataSource } = await loadDump(database, format);
    const [{ fence }] = await dataSource.query('SELECT MAX(fence) AS fence FROM scheduler_task');

    const time = { now: at };
    const clock = () => time.now;
    const runs: unknown[][] = [];
    const note = (payload, { name, attempt, fencingToken }) =>
      runs.push([name, attempt, payload, fencingToken > Number(fence)]);
    const run = (taskRun?) => note(undefined, taskRun);
    const node = await startNode(options, {
      clock,
      timeZone: 'UTC',
      pools: { batch: 1 },
      jobs: [
        job('minutely', '* * * * *', run),
        job('overridden', { cron: '0 9 * * *', timeZone: 'Asia/Seoul' }, run),
        job('paused', { fixedDelay: HOUR, initialDelay: HOUR }, run),
        job('dependant', { dependsOn: ['minutely'] }, run),
        job('overlapping', { fixedRate: '1d' }, run, { overlap: 'allow', recover: true }),
      ],
      handlers: ['work', 'decline', 'hold'].map((name) => ({ name, run: note })),
    });
    return { node, options, time, clock, runs };
  }

  it('shows its tasks, schedules, history and nodes', async () => {
    const { node } = await open(DUMPED_AT);
    const { inspector } = node;
    const { items } = await inspector.listTasks({});
    const minutesToGo = (date: Date | null) => date && (date.getTime() - DUMPED_AT) / MINUTE;

    expect(items.map((task) => [task.name, task.state, minutesToGo(task.nextRunAt)])).toEqual([
      ['dependant', 'scheduled', 0],
      ['failed', 'failed', null],
      ['function', 'scheduled', 25 * 24 * 60 - 10],
      ['minutely', 'scheduled', 1],
      ['overlapping', 'running', 24 * 60 - 10],
      ['overridden', 'scheduled', 80],
      ['paused', 'paused', null],
      ['replaced', 'running', 50],
      ['retrying', 'scheduled', 60],
      ['running', 'running', null],
      ['tenant', 'scheduled', 290],
      ['waiting', 'scheduled', 50],
    ]);
    expect((await inspector.getTask('waiting')).payload).toEqual(PAYLOAD);
    const error = { message: 'declined', stack: 'Error: declined', cause: { name: 'TypeError' } };
    const fencingToken = format === 2 && database.name === 'postgres' ? 1004 : 4;
    expect(await history(node)).toMatchObject([
      { name: 'done', status: 'succeeded', node: 'old-node', scheduledAt: new Date(START) },
      { name: 'retrying', status: 'failed', error },
      { name: 'failed', status: 'failed', error },
      { name: 'minutely', status: 'missed', ticks: 9 },
      { name: 'minutely', status: 'succeeded', fencingToken },
    ]);
    expect(JSON.stringify(await inspector.listNodes())).toContain('"old-node"');
    expect(node.logs.filter((line) => !line.startsWith('log:'))).toEqual([]);
  });

  it('goes on where it stopped, with higher fencing tokens', async () => {
    const { node, runs } = await open(START + 5 * HOUR);
    const again = { name: 'done', when: new Date(START), work: { handler: 'work' } };
    expect(await node.tasks.schedule(again)).toBe('unchanged');
    await node.controls.runNow('failed');
    await node.runDue();
    await runDueAt(node);

    expect(runs.filter(([name]) => name !== 'dependant').sort(byName)).toEqual([
      ['failed', 1, 2, true],
      ['minutely', 1, undefined, true],
      ['overlapping', 2, undefined, true],
      ['overridden', 1, undefined, true],
      ['replaced', 1, 6, true],
      ['retrying', 2, 1, true],
      ['running', 2, 3, true],
      ['tenant', 1, PAYLOAD, true],
      ['waiting', 1, PAYLOAD, true],
    ]);
    expect(runs).toContainEqual(['dependant', 1, undefined, true]);
    expect(await node.tasks.activeNames()).toEqual(['function', 'tenant']);
  });

  it('keeps its named lock until that ends', async () => {
    const { options, time, clock } = await open(DUMPED_AT);
    const locks = await openLockTable(options, clock);
    const claim = { name: 'payout', owner: 'new-node' };

    expect(await locks.acquire(claim, MINUTE)).toBeNull();
    time.now += HOUR;
    expect(await locks.acquire(claim, MINUTE)).toBeGreaterThan(1);
  });
}
