// The payloads of each test together are larger than the heap of the node that changes their rows.
import { readReconcileSnapshot } from '../../lib/store/queries/schedules.js';
import { sql } from '../../lib/store/sql.js';
import { describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { dueNow, runDueAt, startNode } from '../engine/node.js';
import { openStore } from '../store/open-store.js';

const HEAP_MB = 48;
const TASKS = 50;
const PAYLOAD = 'x'.repeat(1_000_000);
const START = Date.UTC(2040, 0, 1);

describeEachDatabase('a node with a small heap', (database) => {
  it('pauses, reaps, retries, compares and removes tasks whose payloads it could not hold', async () => {
    const options = await database.create();
    const writer = await startNode(options, { runTasks: false, refreshInterval: '1h' });
    const query = (text: string) => writer.dataSource.query(text);
    const count = async (condition: string) =>
      Number((await query(`SELECT COUNT(*) AS n FROM scheduler_task WHERE ${condition}`))[0].n);
    const entries = (payload: unknown) =>
      Array.from({ length: TASKS }, (_, index) => ({
        name: `task ${index}`,
        when: { delay: '1d' },
        work: { handler: 'work', payload },
      }));
    await writer.tasks.scheduleMany(entries(PAYLOAD));
    await writer.close();
    await query(`INSERT INTO scheduler_schedule (namespace, name, enabled)
      SELECT namespace, name, false FROM scheduler_task`);

    const node = startProcess(
      'test/setups/fixtures/small-heap.ts',
      { database: options, options: { pollInterval: 50, refreshInterval: 100, lease: '3s' } },
      { env: { NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}` } },
    );
    const all = async (condition: string) => {
      await waitFor(async () => node.exit || (await count(condition)) === TASKS, condition);
      expect(node.exit).toBeUndefined();
    };
    await all('paused = 1');

    // A dead node's runs are reaped, and fail for good.
    await query(`UPDATE scheduler_task
      SET claim = 'dead', claimed_by = 'dead', claimed_at = 1, lease_until = 2, tick_at = 1, fence = 1`);
    await all("ended = 'failed'");
    await query("UPDATE scheduler_task SET handler = 'gone', queue = 'stored::gone'");
    expect(await node.request('retryFailed')).toBe(TASKS);
    await all(`ended IS NULL AND LENGTH(payload) = ${PAYLOAD.length + 2}`);

    const results = await node.request('scheduleMany', entries('small'), { ifExists: 'keep' });
    expect(new Set(results)).toEqual(new Set(['unchanged']));

    await query("UPDATE scheduler_task SET ended = 'failed', due_at = NULL");
    expect(await node.request('cancelFailed')).toBe(TASKS);
  });
});

describeEachDatabase('a payload that was not read', (database) => {
  const payloads = async ({ dataSource }) =>
    Object.fromEntries(
      (await dataSource.query('SELECT name, payload FROM scheduler_task')).map((row) => [
        row.name,
        JSON.parse(row.payload),
      ]),
    );

  it('stays while the same statement replaces the payloads of other rows', async () => {
    const node = await startNode(await database.create(), { clock: () => START });
    const entry = (name: string, payload: unknown) => ({
      name,
      when: { cron: '0 0 * * *' },
      work: { handler: 'work', payload },
    });
    await node.tasks.scheduleMany(['a', 'b', 'c'].map((name) => entry(name, name)));
    const again = [entry('a', 'a'), entry('b', 'new'), entry('c', undefined)];

    expect(await node.tasks.scheduleMany(again, { timeout: '1m' })).toEqual(
      again.map(() => 'replaced'),
    );
    expect(await node.tasks.scheduleMany(again, { timeout: '1m' })).toEqual(
      again.map(() => 'unchanged'),
    );
    await node.tasks.reschedule('a', { delay: '1h' });
    await node.controls.pause('b');
    expect(await payloads(node)).toEqual({ a: 'a', b: 'new', c: null });
  });

  it('is dropped by a one-off that is done, kept by one that failed, and copied to a child', async () => {
    const time = { now: START };
    const seen: unknown[] = [];
    const node = await startNode(await database.create(), {
      clock: () => time.now,
      handlers: [
        {
          name: 'work',
          policy: {},
          async run(payload, { name }) {
            seen.push(payload);
            // The change makes the completion read the row again.
            await node.controls.pause(name);
            if (name === 'fails') throw new Error('failed');
          },
        },
      ],
    });
    await node.tasks.scheduleMany([dueNow('done', 'work', 1), dueNow('fails', 'work', 2)]);
    await node.tasks.schedule(
      { name: 'parent', when: { cron: '* * * * *' }, work: { handler: 'work', payload: "3'😀" } },
      { overlap: 'allow' },
    );
    time.now += 60_000;
    await runDueAt(node);

    expect(new Set(seen)).toEqual(new Set([1, 2, "3'😀"]));
    expect(await payloads(node)).toEqual({ done: null, fails: 2, parent: "3'😀" });
  });
});

describeEachDatabase(
  'a schedule table that has just been filled',
  (database) => {
    it('is read without comparing each of its rows with each task', async () => {
      const { store, dataSource } = await openStore(await database.create());
      await dataSource.query(`
      INSERT INTO scheduler_task (namespace, name, revision, kind, queue, created_at)
        SELECT 'default', n, '', 'stored', 'stored::work', 0 FROM generate_series(1, 1000) n;
      INSERT INTO scheduler_schedule (namespace, name, enabled)
        SELECT namespace, name, false FROM scheduler_task`);
      let plan = '';
      const query: typeof store.connection.query = async (statement) => {
        plan += JSON.stringify(
          (await store.connection.query(sql`EXPLAIN ANALYZE ${statement}`)).rows,
        );
        return store.connection.query(statement);
      };
      const connection = { query, transaction: store.connection.transaction };

      expect((await readReconcileSnapshot({ ...store, connection }, [])).tasks.size).toBe(1000);
      expect(plan).not.toContain('Rows Removed by Join Filter');
    });
  },
  ['postgres'],
);
