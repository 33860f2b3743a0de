import { schedulerMigrations } from 'nestjs-distributed-schedule';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { TypeOrmLockProvider } from '../../lib/locks/sql/typeorm-lock-provider.js';
import { currentRun } from '../../lib/runtime/current-run.js';
import { dialectOf } from '../../lib/store/drivers/dialect-of.js';
import { deleteRecord } from '../../lib/store/queries/claims.js';
import { readHistory } from '../../lib/store/reports/history.js';
import { RESET_MARGIN } from '../../lib/store/shared/claim.js';
import { dueNow, history, runDueAt, startNode } from '../engine/node.js';
import { openLocks } from '../locks/stores.js';
import { openStore } from '../store/open-store.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { startOldProcess } from '../support/old-release.js';
import { describeOwnServers } from '../support/own-server.js';
import { waitFor } from '../support/wait.js';
import { createLimitedUser } from './users.js';

const START = Date.parse('2030-01-07T00:00:00Z');
const LARGEST_INTEGER = 2 ** 31 - 1;

/** A node, with a function for the next token of a task and of a lock. The task's row does not stay. */
async function startDrawing(database: DataSourceOptions) {
  let token = 0;
  const run = () => void (token = currentRun()!.fencingToken);
  const node = await startNode(database, {
    clock: () => START,
    jobs: [{ name: 'job', when: { cron: '0 0 1 6 *' }, run }],
    handlers: [{ name: 'work', run }],
  });
  const { locks } = await openLocks({ database });
  return {
    node,
    async job() {
      await node.runAndWait('job');
      return token;
    },
    async task() {
      await node.tasks.schedule(dueNow('task'));
      await runDueAt(node);
      await node.dataSource.query("DELETE FROM scheduler_task WHERE name = 'task'");
      return token;
    },
    lock: () => locks.withLock('a', (lock) => lock.fencingToken),
  };
}

function expectRising(tokens: number[]): void {
  expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
  expect(tokens.every(Number.isSafeInteger)).toBe(true);
}

const setSequences = (admin: DataSource, value: number) =>
  admin.query(
    `SELECT setval('scheduler_fence', ${value}, false), setval('scheduler_lock_fence', ${value}, false)`,
  );

describeOwnServers(
  'a move by logical replication',
  ['postgres'],
  { settings: { wal_level: 'logical' } },
  (server) => {
    it('keeps the tokens rising, for a node that runs through it and for one that boots', async () => {
      const [source, target] = [await server().create(), await server().create()];
      const [from, to] = await Promise.all(
        [source, target].map((it) => connect({ ...it, migrations: schedulerMigrations() })),
      );
      await from.runMigrations();
      await to.runMigrations();
      await to.query('TRUNCATE scheduler_version, migrations');
      const running = await startDrawing(source);
      const tasks = [await running.task(), await running.task()];
      const locks = [await running.lock(), await running.lock()];

      await from.query('CREATE PUBLICATION move FOR ALL TABLES');
      await from.query("SELECT pg_create_logical_replication_slot('move', 'pgoutput')");
      await to.query(`CREATE SUBSCRIPTION move
        CONNECTION 'host=127.0.0.1 port=${server().port} user=root dbname=${source.database as string}'
        PUBLICATION move WITH (create_slot = false)`);
      const copying = "SELECT 1 FROM pg_subscription_rel WHERE srsubstate NOT IN ('s', 'r')";
      await waitFor(async () => (await to.query(copying)).length === 0);
      await to.query('DROP SUBSCRIPTION move');
      await Promise.all([from.destroy(), to.destroy()]);
      // The copy takes the name, as a new server takes the address.
      await server().administer(
        `ALTER DATABASE ${source.database as string} ALLOW_CONNECTIONS false`,
        `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname LIKE 'own%'`,
        `ALTER DATABASE ${source.database as string} RENAME TO retired`,
        `CREATE DATABASE ${source.database as string} TEMPLATE ${target.database as string}`,
      );

      for (const node of [running, await startDrawing(target)]) {
        expectRising([...tasks, await node.task(), await node.task()]);
        expectRising([...locks, await node.lock(), await node.lock()]);
      }
    });
  },
);

describeEachDatabase(
  'a reset of the sequences',
  (database) => {
    it('is mended by nodes that draw at once, within the range of an integer column', async () => {
      const options = await database.create();
      const nodes = await Promise.all([1, 2, 3].map(() => startDrawing(options)));
      const before = await nodes[0].lock();
      const lockers = await Promise.all([1, 2, 3].map(() => openLocks({ database: options })));
      for (const { locks } of lockers) await locks.withLock('b', () => {});
      const tasks = [await nodes[0].task()];
      await setSequences(nodes[0].node.dataSource, 1);

      const tokens = await Promise.all(
        lockers.flatMap(({ locks }, index) =>
          [1, 2, 3].map((n) => locks.withLock(`${index}:${n}`, (lock) => lock.fencingToken)),
        ),
      );
      for (const node of nodes.toReversed()) tasks.push(await node.task());
      expect(new Set(tokens).size).toBe(9);
      expect(Math.min(...tokens)).toBeGreaterThan(before);
      expectRising([...tasks, LARGEST_INTEGER]);
    });

    it('is noticed by a node that was idle while others drew many tokens', async () => {
      const options = await database.create();
      const [idle, busy] = [await startDrawing(options), await startDrawing(options)];
      await idle.lock();
      await setSequences(idle.node.dataSource, 5_000_000);
      const [task, lock] = [await busy.task(), await busy.lock()];
      // Nodes of an older release have drawn past all that the idle node has seen.
      await setSequences(idle.node.dataSource, 50_000);

      expectRising([task, await idle.task()]);
      expectRising([lock, await idle.lock()]);
    });

    it("lets history's ids repeat, and a record is still deleted alone", async () => {
      const options = await database.create();
      let now = START;
      const node = await startNode(options, {
        clock: () => now,
        handlers: [{ name: 'work', run: () => {} }],
      });
      for (const name of ['before', 'after']) {
        await node.dataSource.query('ALTER TABLE scheduler_run ALTER id RESTART');
        now++;
        await node.tasks.schedule(dueNow(name));
        await runDueAt(node);
      }
      const { store } = await openStore(options);
      const [after, before] = await readHistory(store, {}, 2);
      expect(after.id).toBe(before.id);

      await deleteRecord(store, after);
      expect(await history(node)).toMatchObject([{ name: 'before' }]);
    });

    it('is mended once by busy nodes that have only USAGE', async () => {
      const { admin, options } = await createLimitedUser(database);
      const nodes = await Promise.all([1, 2, 3].map(() => openLocks({ database: options })));
      const draw = (index: number) =>
        nodes[index].locks.withLock(`${index}`, (lock) => lock.fencingToken);
      const before = await Promise.all(nodes.map((_, index) => draw(index)));
      await setSequences(admin, 1);

      const drawMany = async (index: number) => {
        // Each node joins while the one before it is advancing the sequence.
        const drawn = 'SELECT last_value AS n FROM scheduler_lock_fence';
        await waitFor(async () => Number((await admin.query(drawn))[0].n) > index * 10_000);
        const tokens = [Math.max(...before)];
        for (let n = 0; n < 4; n++) tokens.push(await draw(index));
        expectRising([...tokens, 4 * RESET_MARGIN]);
      };
      await Promise.all(nodes.map((_, index) => drawMany(index)));
    });

    it("is watched for without waiting for the mark's row", async () => {
      const options = await database.create();
      const { node, task, lock } = await startDrawing(options);
      await lock();
      await setSequences(node.dataSource, 10_000);

      const other = await connect(options);
      await other.transaction(async (operator) => {
        await operator.query('SELECT 1 FROM scheduler_app FOR UPDATE');
        expectRising([9999, await lock(), await lock()]);
        expectRising([9999, await task(), await task()]);
      });
    });

    it('is mended with only USAGE, or else no token is issued until setval has run', async () => {
      const { admin, options } = await createLimitedUser(database);
      const node = await startDrawing(options);
      const [task, lock] = [await node.task(), await node.lock()];
      await setSequences(admin, 1);
      expectRising([task, await node.task()]);
      expectRising([lock, await node.lock()]);

      await setSequences(admin, 900_000_000);
      const [highTask, highLock] = [await node.task(), await node.lock()];
      await setSequences(admin, 1);
      for (const refused of [() => startNode(options), node.lock, node.lock]) {
        await expect(refused()).rejects.toThrow(/was reset.*UPDATE on it, or run: SELECT setval/);
      }
      for (const refused of [() => startNode(options), node.lock]) {
        await admin.query(await refused().catch(({ message }) => message.split('run: ')[1]));
      }
      expectRising([highTask, await node.task()]);
      expectRising([highLock, await node.lock()]);
    });
  },
  ['postgres'],
);

describeEachDatabase(
  'a restore without AUTO_INCREMENT values',
  (database) => {
    it('keeps the tokens rising, also if an earlier lock was held at the time', async () => {
      const options = await database.create();
      const { node, task, lock } = await startDrawing(options);
      await (await openLocks({ database: options })).locks.acquire('held');
      const [tasks, locks] = [
        [await task(), await task()],
        [await lock(), await lock()],
      ];
      for (const table of ['scheduler_fence', 'scheduler_lock']) {
        await node.dataSource.query(`CREATE TABLE restored LIKE ${table}`);
        await node.dataSource.query(`INSERT INTO restored SELECT * FROM ${table}`);
        await node.dataSource.query(`RENAME TABLE ${table} TO old_${table}, restored TO ${table}`);
      }

      expectRising([...tasks, await task()]);
      expectRising([...locks, await lock()]);
    });

    it.each([1, 3])(
      'gives a lock a token wherever the clock stands near a counter that steps by %d',
      async (step) => {
        // With one connection, the statements see the session's fixed time.
        const dataSource = await connect({ ...(await database.create()), poolSize: 1 } as any);
        const connection = dialectOf(dataSource).driver.connect(dataSource, 10_000);
        const provider = new TypeOrmLockProvider(dataSource, {} as any, connection);
        await provider.open();
        await dataSource.query(`SET auto_increment_increment = ${step}`);

        const tokens: number[] = [];
        for (let lead = -2; lead <= 10; lead++) {
          const seconds = START / 1000 + tokens.length;
          const microseconds = seconds * 1_000_000;
          await dataSource.query(`SET timestamp = ${seconds}`);
          await dataSource.query(
            `ALTER TABLE scheduler_lock AUTO_INCREMENT = ${microseconds - lead}`,
          );
          const token = await provider.acquire({ name: `${lead}`, owner: 'node' }, 1000);
          expect(token).toBeGreaterThanOrEqual(microseconds);
          tokens.push(token!);
        }
        expectRising(tokens);
      },
    );
  },
  ['mariadb', 'mysql'],
);

describeEachDatabase("a row's own token", (database) => {
  it('is a floor for its next one, and for those of other rows', async () => {
    const node = await startDrawing(await database.create());
    await node.node.dataSource.query(
      "UPDATE scheduler_task SET fence = 7000000 WHERE name = 'job'",
    );

    expectRising([7_000_000, await node.job(), await node.task(), await node.job()]);
  });
});

describeEachDatabase(
  'a counter that has started again',
  (database) => {
    it('gives higher tokens for locks, also to a node of the old release', async () => {
      const options = await database.create();
      const old = startOldProcess('test/locks/fixtures/node.ts', { database: options });
      await old.request('boot', 60_000);
      const oldLock = async () => {
        const token = await old.request('acquire', 'a');
        await old.request('release');
        return token;
      };
      const { node, lock } = await startDrawing(options);
      const tokens = [await oldLock(), await lock(), await oldLock()];
      await node.dataSource.query(
        database.name === 'postgres'
          ? 'ALTER SEQUENCE scheduler_lock_fence RESTART'
          : 'TRUNCATE scheduler_lock',
      );

      expectRising([...tokens, await lock(), await oldLock(), await lock()]);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
