import { pruneRuns } from '../../lib/store/queries/maintenance.js';
import { startNode } from '../engine/node.js';
import { countRoundTrips } from '../locks/round-trips.js';
import { describeEachDatabase } from '../support/databases.js';

const START = Date.UTC(2030, 0, 7);
const handlers = [{ name: 'work', run: () => {} }];
const later = (name: string) => ({ name, when: { delay: '1d' }, work: { handler: 'work' } });
const many = (count: number) => Array.from({ length: count }, (_, index) => later(`task ${index}`));

describeEachDatabase('many tasks', (database) => {
  it('are stored in one call, and change nothing in what an idle node asks and reads', async () => {
    const node = await startNode(await database.create(), { handlers, clock: () => START });
    const { store, clock } = node['runtime'];
    const query = jest.spyOn(store.connection, 'query');
    const idleRound = async () => {
      // Else a reading that has grown old would be one more statement.
      await clock.read(store);
      query.mockClear();
      await node.refresh();
      await node.nextDueAt();
      const results = await Promise.all(query.mock.results.map(({ value }) => value));
      return results.map(({ rows }) => rows.length);
    };
    await node.tasks.scheduleMany(many(10));
    // The first round also searches for functions whose nodes have gone.
    await idleRound();
    const withTen = await idleRound();
    const results = await node.tasks.scheduleMany(many(100_000));

    expect(results.filter((result) => result === 'created')).toHaveLength(99_990);
    const [{ total }] = await node.dataSource.query('SELECT COUNT(*) AS total FROM scheduler_task');
    expect(Number(total)).toBe(100_000);
    expect(withTen.length).toBeGreaterThan(3);
    expect(await idleRound()).toEqual(withTen);
  }, 180_000);
});

describeEachDatabase(
  'a long history',
  (database) => {
    it('is pruned without being read whole', async () => {
      const node = await startNode(
        { ...(await database.create()), poolSize: 1 },
        { clock: () => START },
      );
      const query = (text: string) => node.dataSource.query(text);
      const rows = Array.from(
        { length: 20_000 },
        (_, at) => `('default', 'a', 'succeeded', 0, 1, 1, ${at})`,
      );
      await query(`INSERT INTO scheduler_run
        (namespace, name, status, scheduled_at, ticks, attempt, finished_at) VALUES ${rows.join()}`);
      await query('ANALYZE TABLE scheduler_run');
      const rowsRead = async () =>
        (await query("SHOW SESSION STATUS LIKE 'Handler_read%'")).reduce(
          (sum, row) => sum + Number(row.Value),
          0,
        );
      const before = await rowsRead();

      expect(await pruneRuns(node['runtime'].database.shared, 10_000)).toBe(true);
      expect((await rowsRead()) - before).toBeLessThan(5000);
    });
  },
  ['mariadb', 'mysql'],
);

describeEachDatabase(
  'a one-off of a new name',
  (database) => {
    it('is stored in one round trip', async () => {
      const options = await database.create();
      const trips = await countRoundTrips(options as { host: string; port: number });
      const node = await startNode({ ...options, port: trips.port }, { clock: () => START });
      const before = trips.count;
      await node.tasks.schedule(later('relative'));
      await node.tasks.schedule({ ...later('dated'), when: new Date(START) });

      expect(trips.count - before).toBe(2);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
