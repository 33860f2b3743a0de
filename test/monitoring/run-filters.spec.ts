import { InvalidTaskError, type RunFilter } from 'nestjs-distributed-schedule';
import { raw } from '../../lib/store/sql.js';
import { type HistoryQuery, readHistory } from '../../lib/store/reports/history.js';
import { crash, dueNow, history, startNode } from '../engine/node.js';
import { describeEachDatabase, sqlite } from '../support/databases.js';
import { loadFormat1 } from '../upgrades/tables.js';
import {
  allPages,
  DAY,
  gate,
  HOUR,
  job,
  manualCluster,
  MINUTE,
  names,
  type ServedNode,
  START,
} from './manual-cluster.js';
import { ABORTED, DECLINED, insertRecords, LOST, type Recorded, series } from './records.js';

const span = (from: number, to: number) => ({ from: new Date(from), to: new Date(to) });

async function listed(node: ServedNode, filter: RunFilter, limit = 50): Promise<string[]> {
  const pages = await allPages((cursor) => node.service.listRuns({ ...filter, limit, cursor }));
  return names(pages.flat());
}

describeEachDatabase('the filters of runs', (database) => {
  it('find every run that overlaps a span, however long, in any page size', async () => {
    const node = await (await manualCluster(database)).node();
    const [from, to] = [START - 30 * DAY, START - 30 * DAY + MINUTE];
    // The lengths lie on both sides of each limit between two classes of the index.
    const lengths = [1, 10, 100, 1000].flatMap((it) => [it * MINUTE, it * MINUTE + 1]);
    const records = [0, ...lengths, 20 * DAY]
      .flatMap((length) =>
        [from - length - 1, from - length, from + 1, to, to + 1].map((at) => [at, at + length]),
      )
      .map(([startedAt, finishedAt], index) => ({
        ...[{ status: 'succeeded' }, DECLINED, LOST][index % 3],
        name: `run ${index}`,
        node: `nöde-${index % 2}`,
        startedAt,
        finishedAt,
      }));
    await insertRecords(node.dataSource, records);

    const during = span(from, to);
    const overlaps = (it: Recorded) => it.startedAt <= to && it.finishedAt >= from;
    const cases: [RunFilter, (record: Recorded) => boolean][] = [
      [{ during }, overlaps],
      [{ during: { to: during.to } }, (it) => it.startedAt <= to],
      [{ during: { from: during.from } }, (it) => it.finishedAt >= from],
      [{ during: span(to, to) }, (it) => it.startedAt <= to && it.finishedAt >= to],
      [{ during, until: new Date(to + HOUR) }, (it) => overlaps(it) && it.finishedAt < to + HOUR],
      [{ during, since: new Date(to + HOUR) }, (it) => overlaps(it) && it.finishedAt >= to + HOUR],
      [{ during, name: 'run 48' }, (it) => it.name === 'run 48'],
      [{ during, node: 'nöde-1' }, (it) => overlaps(it) && it.node === 'nöde-1'],
      [{ during, status: ['failed', 'lost'] }, (it) => overlaps(it) && it.status !== 'succeeded'],
      [{ during, status: ['lost', 'succeeded'] }, (it) => overlaps(it) && it.status !== 'failed'],
      [{ status: ['lost', ' Failed ' as 'failed', 'lost'] }, (it) => it.status !== 'succeeded'],
      [{ node: 'nöde-0' }, (it) => it.node === 'nöde-0'],
      [{ node: 'nöde-0', status: 'lost' }, (it) => it.node === 'nöde-0' && it.status === 'lost'],
      [{ node: 'Nöde-0' }, () => false],
    ];
    const newestFirst = records.toReversed().sort((a, b) => b.finishedAt - a.finishedAt);
    for (const [filter, matches] of cases) {
      for (const limit of [3, 50]) {
        const expected = names(newestFirst.filter(matches));
        expect([filter, await listed(node, filter, limit)]).toEqual([filter, expected]);
      }
    }
  });

  it('find runs in progress, a lost run, and missed ticks by when they were due', async () => {
    const cluster = await manualCluster(database);
    const held = gate();
    const handlers = [{ name: 'work', run: held.run, policy: { recover: false } }];
    const doomed = await cluster.node({ nodeId: 'doomed', handlers, shutdownTimeout: 0 });
    const node = await cluster.node({
      nodeId: 'heir',
      handlers,
      jobs: [job('hourly', '0 * * * *')],
    });
    await node.tasks.scheduleMany([dueNow('died')]);
    await held.start(doomed, 'died');
    await crash(doomed);
    cluster.now += 2 * DAY + MINUTE;
    await node.runDue();
    await node.tasks.schedule(dueNow('going'));
    await held.start(node, 'going');
    const startedAt = cluster.now;
    cluster.now += 10 * MINUTE;

    const shown = async (filter: RunFilter) => {
      const pages = await allPages((cursor) =>
        node.service.listRuns({ ...filter, limit: 1, cursor }),
      );
      return pages
        .flat()
        .map((run) => `${run.name} ${run.status} ${run.node} ${run.durationMs}`)
        .sort();
    };
    const going = 'going running heir null';
    const lost = 'died lost doomed null';
    const missed = 'hourly missed null null';
    const succeeded = 'hourly succeeded heir 0';
    const cases: [RunFilter, string[]][] = [
      [{ during: span(START, START + MINUTE) }, [lost]],
      [{ during: span(START + HOUR, START + HOUR) }, [lost, missed]],
      [{ during: span(startedAt - MINUTE, startedAt) }, [lost, going, succeeded]],
      [{ during: span(startedAt + MINUTE, startedAt + 2 * MINUTE) }, [going]],
      [{ during: span(cluster.now + 1, cluster.now + HOUR) }, []],
      [{ node: 'heir' }, [going, succeeded]],
      [{ node: 'doomed' }, [lost]],
      [{ handler: 'work' }, [lost, going]],
      [{ status: ['running', 'missed'] }, [going, missed]],
      [{ status: ['running'] }, [going]],
    ];
    for (const [filter, expected] of cases) {
      expect([filter, await shown(filter)]).toEqual([filter, expected]);
    }
  });

  it.each([false, true])(
    'give no duration for a run that a shutdown left to the reaper (aborted: %s)',
    async (aborted) => {
      const cluster = await manualCluster(database);
      const held = gate();
      const handlers = [{ name: 'work', run: held.run, policy: { recover: true } }];
      const leaving = await cluster.node({ handlers, shutdownTimeout: 500 });
      await leaving.tasks.schedule(dueNow('export'));
      await held.start(leaving, 'export');
      await leaving.close();
      cluster.now += 2 * DAY;
      const node = await cluster.node({ handlers: [{ ...handlers[0], run: () => {} }] });
      if (aborted) await node.service.abortRun('export');
      await node.runDue();

      const [first] = await history(node);
      const status = aborted ? 'failed' : 'skipped';
      expect(first).toMatchObject({
        status,
        aborted,
        startedAt: new Date(START),
        durationMs: null,
      });
    },
  );

  it('tell an aborted run by its own message, and not by that of a cause', async () => {
    const node = await (await manualCluster(database)).node();
    const cause = ABORTED.error;
    await insertRecords(node.dataSource, [
      { finishedAt: 50, name: 'aborted', ...ABORTED },
      { finishedAt: 40, name: 'nested', ...ABORTED, error: { ...cause, cause } },
      { finishedAt: 30, name: 'caused', ...DECLINED, error: { ...DECLINED.error, cause } },
      { finishedAt: 20, name: 'lost', ...ABORTED, status: 'lost' },
      { finishedAt: 10, name: 'fine' },
    ]);

    expect(names((await history(node)).filter((run) => run.aborted))).toEqual([
      'nested',
      'aborted',
    ]);
    expect(await listed(node, { aborted: true })).toEqual(['aborted', 'nested']);
    expect(await listed(node, { aborted: false })).toEqual(['caused', 'lost', 'fine']);
    expect(await listed(node, { status: 'failed' })).toEqual(['aborted', 'nested', 'caused']);
  });

  it('find a long run that was stored before the upgrade, and read old records by the new rules', async () => {
    const { options, dataSource } = await loadFormat1(database);
    const from = START - DAY;
    await insertRecords(dataSource, [
      { name: 'long', startedAt: from - 1, finishedAt: from + 2 * HOUR },
      { name: 'died', ...LOST, startedAt: from, finishedAt: from + HOUR },
      {
        name: 'late',
        status: 'missed',
        startedAt: null,
        scheduledAt: from,
        finishedAt: from + 3 * HOUR,
      },
    ]);
    const node = await startNode(options, { clock: () => START, runTasks: false });

    expect(await history(node, { during: span(from, from + MINUTE) })).toMatchObject([
      { name: 'died', node: 'node-1', durationMs: null },
      { name: 'long', node: 'node-1', durationMs: 2 * HOUR + 1 },
      { name: 'late', node: null, durationMs: null },
    ]);
  });
});

describeEachDatabase(
  'a search in a long history',
  (database) => {
    it('reads little more than the records of its span, statuses or node', async () => {
      const node = await (await manualCluster(database)).node();
      const isPostgres = database.name === 'postgres';
      const at = (index: number) => START - DAY + index * 4000;
      await insertRecords(node.dataSource, [
        { name: 'long', startedAt: at(0), finishedAt: START, node: 'gone' },
        ...series(20_000, (it) => ({ finishedAt: at(it), ...(it % 10 === 0 && DECLINED) })),
      ]);
      await node.dataSource.query(`ANALYZE ${isPostgres ? '' : 'TABLE'} scheduler_run`);
      const { store } = node['runtime'];
      const counters = isPostgres
        ? `SELECT pg_stat_get_xact_tuples_returned(oid) AS "Value" FROM pg_class
          WHERE relname LIKE 'scheduler_run%'`
        : "SHOW SESSION STATUS LIKE 'Handler_read%'";
      const cost = (query: HistoryQuery) =>
        store.connection.transaction(async (connection) => {
          const rowsRead = async () =>
            (await connection.query(raw(counters))).rows.reduce(
              (sum, row) => sum + Number(row.Value),
              0,
            );
          const before = await rowsRead();
          const { length } = await readHistory({ ...store, connection }, query, 51);
          return { length, isCheap: (await rowsRead()) - before < 500 };
        });

      const during = { from: at(1), to: at(15) };
      expect(await cost({ during })).toEqual({ length: 16, isCheap: true });
      expect(await cost({ during, name: 'job' })).toEqual({ length: 15, isCheap: true });
      expect(await cost({ during, node: 'gone' })).toEqual({ length: 1, isCheap: true });
      expect(await cost({ status: ['lost', 'missed'] })).toEqual({ length: 0, isCheap: true });
      const failures = { status: ['failed', 'lost'], aborted: false } as const;
      expect(await cost(failures)).toEqual({ length: 51, isCheap: true });
      if (!isPostgres) expect(await cost({ node: 'gone' })).toEqual({ length: 1, isCheap: true });
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);

it('refuses a bad filter, and names the value', async () => {
  const { service } = await (await manualCluster(sqlite)).node();
  const cases: [object, RegExp][] = [
    [{ status: [] }, /status must name at least one status/],
    [{ status: ['failed', 'broken'] }, /status must be one of .*, got "broken"/],
    [{ status: [['failed']] }, /status must be one of/],
    [{ node: ' ' }, /node must be a string that is not blank/],
    [{ node: 7 }, /node must be a string.*7/],
    [{ aborted: 'no' }, /aborted must be true or false, got "no"/],
    [{ during: 'today' }, /during must be an object, got "today"/],
    [{ during: new Date(0) }, /during must be \{ from, to \}/],
    [{ during: { start: new Date(0) } }, /unknown key "start" in during; known are from, to/],
    [{ during: { from: '2030-01-01' } }, /during\.from must be a valid Date, got "2030-01-01"/],
    [{ during: { to: new Date(NaN) } }, /during\.to must be a valid Date/],
    [{ during: span(START + 1, START) }, /from .*00\.001Z.* is after to .*00\.000Z/],
  ];
  for (const [filter, message] of cases) {
    await expect(service.listRuns(filter)).rejects.toThrow(message);
    await expect(service.listRuns(filter)).rejects.toThrow(InvalidTaskError);
  }
});
