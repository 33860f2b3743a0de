// A step beside the locks of running nodes, of the app and of other migrations.
import { schedulerMigrations } from 'nestjs-distributed-schedule';
import type { DataSource, DataSourceOptions, QueryRunner } from 'typeorm';
import { readTarget } from '../../lib/store/migrations/prepare.js';
import { applyStep } from '../../lib/store/migrations/run-step.js';
import { newColumn, type Step } from '../../lib/store/migrations/steps/step.js';
import { openStore } from '../store/open-store.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { definitionOf, loadFormat1 } from './tables.js';

const NOTES = expect.stringMatching(/^scheduler_task\.notes /);
const RENEWAL = "UPDATE scheduler_task SET lease_until = lease_until + 1 WHERE name = 'running'";

/** Opens a transaction that has written to the task table, as a long transactional run may. */
async function holdTable(options: DataSourceOptions): Promise<QueryRunner> {
  const runner = (await connect(options)).createQueryRunner();
  onCleanup(() => runner.release());
  await runner.startTransaction();
  await runner.query("UPDATE scheduler_task SET failures = 1 WHERE name = 'done'");
  return runner;
}

/** An app's migration that comes after the scheduler's. */
function appMigration(up: (runner: QueryRunner) => Promise<unknown>, time = 1900000000000) {
  return class {
    name = `App${time}`;
    up = up;
    async down() {}
  };
}

describeEachDatabase('a step whose table stays locked', (database) => {
  it('gives up in the end, and says why', async () => {
    const options = { ...(await database.create()), timeout: 20 } as DataSourceOptions;
    const { connection, dialect, tables } = (await openStore(options)).database.shared;
    const step: Step = {
      number: 900,
      name: 'AddExtra',
      additions: (target) => [newColumn(target, tables.task, 'extra', 'text')],
    };
    const target = await readTarget(connection, dialect.ddl, tables);
    await holdTable(options);

    await expect(applyStep(connection, target, step, 100)).rejects.toThrow(
      'could not add column scheduler_task.extra: another session has kept its tables locked',
    );
  });
});

describeEachDatabase(
  'a step behind a long transaction',
  (database) => {
    const isPostgres = database.name === 'postgres';
    const countWaiting = async (dataSource: DataSource): Promise<number> => {
      const waiting = await dataSource.query(
        isPostgres
          ? `SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
            WHERE datname = current_database() AND NOT granted
              AND mode IN ('AccessExclusiveLock', 'ShareUpdateExclusiveLock')`
          : `SELECT 1 FROM information_schema.processlist
            WHERE db = DATABASE() AND info LIKE 'ALTER%' AND state LIKE 'Waiting for table%'`,
      );
      return waiting.length;
    };
    const readTimeout = isPostgres ? 'SHOW lock_timeout' : 'SELECT @@SESSION.lock_wait_timeout';

    it('lets renewals pass, however many nodes wait, and is made when that ends', async () => {
      const { options, dataSource } = await loadFormat1(database);
      const holder = await holdTable(options);
      const single = { ...options, poolSize: 1 } as DataSourceOptions;
      const boots = Promise.all(Array.from({ length: 4 }, () => openStore(single)));

      for (let attempt = 1; attempt <= 2; attempt++) {
        expect(await waitFor(() => countWaiting(dataSource))).toBe(1);
        // It queues behind the ALTER TABLE, so it returns only because that stops waiting.
        await dataSource.query(RENEWAL);
      }
      expect(await definitionOf(dataSource)).not.toContainEqual(NOTES);
      await holder.commitTransaction();

      const nodes = await boots;
      expect(await definitionOf(dataSource)).toContainEqual(NOTES);
      for (const node of nodes) {
        expect(await node.dataSource.query(readTimeout)).toEqual(
          await dataSource.query(readTimeout),
        );
      }
    });

    it("is tried again inside the migrations' transaction, whose settings it keeps", async () => {
      const { options, dataSource } = await loadFormat1(database);
      const holder = await holdTable(options);
      let timeout;
      const migrations = [
        // On PostgreSQL this lock keeps the step in the transaction.
        appMigration((runner) => runner.query('SELECT 1 FROM scheduler_task'), 1700000000000),
        ...schedulerMigrations().slice(2),
        appMigration(async (runner) => (timeout = await runner.query(readTimeout))),
      ];
      const migrated = (await connect({ ...options, migrations })).runMigrations();

      await waitFor(() => countWaiting(dataSource));
      await dataSource.query(RENEWAL);
      await holder.commitTransaction();
      await migrated;

      expect(await definitionOf(dataSource)).toContainEqual(NOTES);
      expect(timeout).toEqual(await dataSource.query(readTimeout));
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);

describeEachDatabase(
  'a step in a transaction',
  (database) => {
    it("does not keep its table locked through the app's later migrations", async () => {
      const { options, dataSource } = await loadFormat1(database);
      await dataSource.query("SET lock_timeout = '1s'");
      const renew = jest.fn(() => dataSource.query(RENEWAL));
      const migrations = [...schedulerMigrations().slice(2), appMigration(renew)];

      await (await connect({ ...options, poolSize: 1, migrations })).runMigrations();

      expect(renew).toHaveBeenCalled();
      expect(await definitionOf(dataSource)).toContainEqual(NOTES);
    });

    it('follows a search_path that an earlier migration has set', async () => {
      const options = await database.create();
      const { dataSource } = await openStore(options, { schema: 'tenant' });
      await dataSource.query('ALTER TABLE tenant.scheduler_task DROP COLUMN notes');
      const migrations = [
        appMigration((runner) => runner.query('SET LOCAL search_path = tenant, public'), 17e11),
        ...schedulerMigrations().slice(2),
      ];

      await (await connect({ ...options, migrations })).runMigrations();

      expect(await definitionOf(dataSource)).toContainEqual(NOTES);
    });

    it('frees its table within a lease when its node goes silent before the commit', async () => {
      const { options, dataSource } = await loadFormat1(database);
      const holder = await holdTable(options);
      const { proxy, options: proxied } = await throughProxy(options);
      const lease = 6000;
      const boot = openStore(proxied, { lease }).catch(() => {});
      const hasLock = async (granted: boolean) => {
        const locks = await dataSource.query(`
          SELECT 1 FROM pg_locks JOIN pg_database ON oid = database
          WHERE datname = current_database() AND mode = 'AccessExclusiveLock'
            AND granted = ${granted}`);
        return locks.length > 0;
      };

      // The wait is short, so it may end before the holder does; the next one is then used.
      await waitFor(async () => {
        if (!(await hasLock(false))) return false;
        proxy.silence();
        await holder.commitTransaction();
        if (await hasLock(true)) return true;
        await holder.startTransaction();
        await holder.query('SELECT 1 FROM scheduler_task');
        proxy.restore();
        return false;
      });

      await dataSource.query(`SET lock_timeout = ${lease * 0.75}`);
      await dataSource.query(RENEWAL);
      proxy.cut();
      await boot;
    });
  },
  ['postgres'],
);

describeEachDatabase(
  "a step behind another connection's write lock",
  (database) => {
    const ways = {
      'a boot': (options) => openStore(options),
      migrations: async (options) => {
        const migrations = schedulerMigrations().slice(2);
        await (await connect({ ...options, migrations })).runMigrations();
      },
    };

    it.each(Object.keys(ways))('is made by %s when that ends', async (way) => {
      const { options, dataSource } = await loadFormat1(database);
      await (
        await connect({ ...options, migrations: [appMigration(async () => {}, 17e11)] })
      ).runMigrations();
      const holder = await holdTable(options);
      let tries = 0;
      const verbose = (text) => (tries += Number(/^(BEGIN IMMEDIATE|DELETE)/.test(text)));
      const upgraded = ways[way]({ ...options, timeout: 20, verbose });

      await waitFor(() => tries >= 2);
      await holder.commitTransaction();
      await upgraded;

      expect(await definitionOf(dataSource)).toContainEqual(NOTES);
    });
  },
  ['sqlite'],
);
