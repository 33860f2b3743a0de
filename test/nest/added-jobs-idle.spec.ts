import { SchedulerRegistry } from '@nestjs/schedule';
import { CronJob } from 'cron';
import { DistributedScheduleModule } from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { Engine } from '../../lib/engine.js';
import { describeEachDatabase } from '../support/databases.js';
import { simulate, typeOrm } from './app.js';

const ROWS_READ = {
  postgres: `SELECT SUM(pg_stat_get_xact_tuples_returned(oid)) AS total
    FROM pg_class WHERE relname LIKE 'scheduler_%'`,
  mysql: "SHOW SESSION STATUS LIKE 'Handler_read%'",
};

/** How many rows and index entries the server goes through for some statements. SQLite does not tell. */
async function countScanned(dataSource: DataSource, family: string, statements): Promise<number> {
  if (family === 'sqlite') return 0;
  // The server does this by itself, some time after so many inserts.
  await dataSource.query(family === 'postgres' ? 'VACUUM ANALYZE' : 'ANALYZE TABLE scheduler_task');
  return dataSource.transaction(async (manager) => {
    const counter = async () =>
      (await manager.query(ROWS_READ[family])).reduce(
        (sum, row) => sum + Number(row.total ?? row.Value),
        0,
      );
    const before = await counter();
    for (const { text, values } of statements) await manager.query(text, values);
    return (await counter()) - before;
  });
}

describeEachDatabase('5,000 added jobs', (database) => {
  it('raise nothing that an idle node sends or reads', async () => {
    const imports = [typeOrm(await database.create()), DistributedScheduleModule.forRoot()];
    const { app, scheduler } = await simulate({ imports });
    const engine = app.get(Engine);
    const { store } = engine['runtime'];
    const { family } = store.dialect;
    // Every other one is stopped and has ticks behind it, which must not count as due.
    const add = async (from: number, to: number) => {
      for (let user = from; user < to; user++) {
        const job = new CronJob(user % 2 ? '0 9 1 6 *' : '0 * * * *', () => {});
        app.get(SchedulerRegistry).addCronJob(`digest:${user}`, job);
        if (user % 2) job.start();
      }
      await scheduler.advance('1d');
    };
    const query = jest.spyOn(store.connection, 'query');
    const transaction = jest.spyOn(store.connection, 'transaction');
    const idleRound = async () => {
      // Else a reading that has grown old would be one more statement.
      await engine['runtime'].clock.read(store);
      query.mockClear();
      transaction.mockClear();
      await engine['cluster']['membership'].heartbeat.run();
      await engine.refresh();
      await engine.nextDueAt();
      const sent = query.mock.calls.map(([statement]) => statement.render(family === 'postgres'));
      const replies = await Promise.all(query.mock.results.map(({ value }) => value));
      const rows = replies.flatMap((reply) => reply.rows);
      const cost = {
        statements: sent.length,
        transactions: transaction.mock.calls.length,
        bytesSent: JSON.stringify(sent).length,
        rows: rows.length,
        bytesRead: JSON.stringify(rows).length,
      };
      return { cost, scanned: await countScanned(app.get(DataSource), family, sent) };
    };

    await add(0, 2);
    const withTwo = await idleRound();
    await add(2, 5000);
    const withAll = await idleRound();
    const [{ total }] = await app
      .get(DataSource)
      .query('SELECT COUNT(*) AS total FROM scheduler_task');
    expect(Number(total)).toBe(5000);
    expect(withTwo.cost.statements).toBeGreaterThan(3);
    expect(withAll.cost).toEqual(withTwo.cost);
    // A planner reads a tiny table whole and a large one by its index, so the two counts are not equal.
    expect(withAll.scanned).toBeLessThan(100);
  }, 180_000);
});
