import type { DataSourceOptions } from 'typeorm';
import { defer, errorCode } from '../../lib/store/connection.js';
import { readClaim, renewLeases } from '../../lib/store/queries/claims.js';
import { insertTasks, writeChanges } from '../../lib/store/queries/tasks.js';
import { raw, sql } from '../../lib/store/sql.js';
import { inTransaction, newToken, type Store } from '../../lib/store/store.js';
import { createTask } from '../../lib/task/edit/change.js';
import { queueName } from '../../lib/task/queue.js';
import { completeRun } from '../../lib/task/run/complete.js';
import { planClaim } from '../../lib/task/run/plan.js';
import type { ClaimedTask } from '../../lib/task/task.js';
import { countRoundTrips } from '../locks/round-trips.js';
import { lockTable, waitingStatements } from '../setups/table-locks.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { openStore } from './open-store.js';

const START = Date.UTC(2040, 0, 1);
const LEASE = 30_000;
const clock = () => START;
const CLASSIC = { driver: require('mysql-classic'), connectorPackage: 'mysql' };

function add(store: Store, names: string[]) {
  const work = { kind: 'stored', handler: 'work', payload: null, holders: [], policy: {} } as const;
  const schedule = { type: 'once', at: START } as const;
  return insertTasks(
    store,
    names.map((name) => ({ task: createTask({ name, ...work, schedule, homeZone: null }, START) })),
  );
}

async function claim(store: Store, token = newToken()) {
  const filter = { queue: queueName('stored', '', 'work') };
  const request = { filter, limit: 10, token, node: 'node', leaseMs: LEASE };
  return (await store.dialect.claim(store, request)).tasks;
}

function complete(store: Store, tasks: ClaimedTask[]) {
  const result = { status: 'succeeded', at: START + 1, error: null } as const;
  return writeChanges(
    store,
    tasks.map((task) => completeRun(task, planClaim(task, {}), {}, result)),
  );
}

async function count({ connection }: Store, table: string): Promise<number> {
  const { rows } = await connection.query(raw(`SELECT COUNT(*) AS n FROM ${table}`));
  return Number(rows[0].n);
}

describeEachDatabase(
  'statements that share a round trip',
  (database) => {
    async function open(more: object = {}) {
      const direct = await database.create();
      const counter = await countRoundTrips(direct as { host: string; port: number });
      const options = { ...direct, ...more, port: counter.port } as DataSourceOptions;
      const tripsOf = async <T>(call: () => Promise<T>): Promise<[number, T]> => {
        const before = counter.count;
        const result = await call();
        return [counter.count - before, result];
      };
      return { ...(await openStore(options, { clock })), direct, tripsOf };
    }

    /** The `mysql` driver cannot log in to a current MySQL. */
    const drivers: [string, object][] = [['mysql2', {}]];
    if (database.name === 'mariadb') drivers.push(['the mysql driver', CLASSIC]);

    describe.each(drivers)('with %s', (_, driver) => {
      it.each([
        ['by default', {}, [2, 2, 2, 2]],
        ['if the app turns the option off', { extra: { multipleStatements: false } }, [2, 2, 2, 2]],
        ['where they are refused', { flags: ['-MULTI_STATEMENTS'] }, [8, 7, 8, 6]],
      ])('claims, renews and completes %s', async (_, more, expected) => {
        const { store, tripsOf } = await open({ ...driver, charset: 'utf8mb4', ...more });
        const names = ["'; COMMIT; --", '\\; DO 0; /*', '; 💥'];
        await add(store, names);

        const [claiming, tasks] = await tripsOf(() => claim(store));
        expect(await readClaim(store, tasks[0].claim)).toEqual(expect.arrayContaining(tasks));
        const [renewing, renewed] = await tripsOf(() => renewLeases(store, tasks, LEASE));
        const [completing, written] = await tripsOf(() => complete(store, tasks));
        const [claimingNothing] = await tripsOf(() => claim(store));

        // The pool of `mysql` pings a connection before it lends it.
        const ping = driver === CLASSIC ? 1 : 0;
        expect([claiming, renewing, completing, claimingNothing]).toEqual(
          expected.map((trips) => trips + ping),
        );
        expect(new Set(renewed.map(({ name }) => name))).toEqual(new Set(names));
        expect(written).toEqual([true, true, true]);
        expect(await count(store, 'scheduler_run')).toBe(3);
        expect(await count(store, 'scheduler_fence')).toBe(1);
      });

      it('commits nothing if a statement before the COMMIT fails', async () => {
        const { store, dataSource } = await open(driver);
        await add(store, ['a', 'b']);
        const tasks = await claim(store);
        await dataSource.query(`CREATE TRIGGER refuse BEFORE INSERT ON scheduler_run
          FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'refused'`);

        await expect(complete(store, tasks)).rejects.toThrow('refused');

        expect(await readClaim(store, tasks[0].claim)).toEqual(expect.arrayContaining(tasks));
        await dataSource.query('DROP TRIGGER refuse');
        expect(await complete(store, tasks)).toEqual([true, true]);
      });

      it("leaves the app's pool at one statement in a request", async () => {
        const { dataSource } = await open(driver);
        await expect(dataSource.query('DO 0; DO 0')).rejects.toThrow('SQL syntax');
      });
    });

    it('waits for a locked fence table in the round trip that has no COMMIT', async () => {
      const { store, direct, tripsOf } = await open();
      await add(store, ['a']);
      const operator = await connect(direct);
      const unlock = await lockTable(operator, 'scheduler_fence', 'writes');
      const claiming = claim(store);
      await waitFor(async () => (await waitingStatements(operator, 'scheduler_fence'))[0]);
      const [tripsLeft, tasks] = await tripsOf(() => unlock().then(() => claiming));

      expect([tripsLeft, tasks.length]).toEqual([1, 1]);
    });

    it('commits nothing if the failure of a deferred statement is caught', async () => {
      const { store } = await open();
      const insert = sql`INSERT INTO ${store.tables.fence} (id) VALUES (1)`;

      const failure = await inTransaction(store, async ({ connection }) => {
        await defer(connection, insert);
        await defer(connection, insert);
        await connection.query(raw('SELECT 1')).catch(() => {});
      }).catch(errorCode);

      expect(failure).toBe('ER_DUP_ENTRY');
      expect(await count(store, 'scheduler_fence')).toBe(0);
    });

    it('repeats only the read when the character set has damaged its text', async () => {
      const { store } = await open({ charset: 'latin1' });

      const { rows } = await inTransaction(store, async ({ connection }) => {
        await defer(connection, sql`INSERT INTO ${store.tables.fence} (id) VALUES (NULL)`);
        return connection.query(sql`SELECT ${'💥'} AS text`);
      });

      expect(rows).toEqual([{ text: '💥' }]);
      expect(await count(store, 'scheduler_fence')).toBe(1);
    });

    it('limits the idle time of a transaction, and not of the connection afterwards', async () => {
      const { store } = await open();
      const read = raw('SELECT CONNECTION_ID() AS id, @@SESSION.wait_timeout AS seconds');
      const [before] = (await store.connection.query(read)).rows;

      const { rows } = await store.connection.transaction((connection) => connection.query(read));

      expect(Number(rows[0].seconds)).toBeLessThanOrEqual(LEASE / 1000);
      expect((await store.connection.query(read)).rows).toEqual([before]);
    });

    it('starts over after a deadlock among deferred statements', async () => {
      const { store, dataSource, direct } = await open();
      await dataSource.query('CREATE TABLE note (id integer PRIMARY KEY)');
      const rival = (await connect(direct)).createQueryRunner();
      await rival.startTransaction();
      // The server rolls back the transaction that has written less. It lists a statement for a moment
      // after its reply, so this one must not begin like the one that is waited for below.
      await rival.query('INSERT INTO note VALUES (9), (8), (7), (6), (5), (4), (3), (2)');
      let attempts = 0;

      const committed = inTransaction(store, async ({ connection }) => {
        attempts++;
        await defer(connection, raw('INSERT INTO note VALUES (1)'));
        await defer(connection, raw('INSERT INTO note VALUES (2)'));
      });
      const waiting = `SELECT 1 FROM information_schema.processlist
        WHERE db = DATABASE() AND info LIKE 'INSERT INTO note VALUES (2)%'`;
      await waitFor(async () => (await dataSource.query(waiting)).length > 0);
      await rival.query('INSERT INTO note VALUES (1)');
      await rival.rollbackTransaction();
      await rival.release();
      await committed;

      expect(attempts).toBe(2);
      expect(await count(store, 'note')).toBe(2);
    });

    it('has committed a claim by the time that the proxy has lost its reply', async () => {
      const direct = await database.create();
      const { proxy, options } = await throughProxy(direct);
      const { store } = await openStore(options, { clock });
      const { store: observer } = await openStore(direct, { clock });
      await add(observer, ['a']);
      const token = newToken();

      const lost = proxy.loseReply(/SET claim = /);
      await expect(claim(store, token)).rejects.toThrow();
      await lost;

      expect(await readClaim(observer, token)).toHaveLength(1);
    });

    it("stores the drawn fencing token even if the app's trigger inserts rows", async () => {
      const { store, dataSource } = await open();
      await add(store, ['a', 'b', 'c']);
      await dataSource.query('CREATE TABLE audit (id serial) AUTO_INCREMENT = 500');
      await dataSource.query(`CREATE TRIGGER audit BEFORE UPDATE ON scheduler_task
        FOR EACH ROW INSERT INTO audit VALUES (NULL)`);

      const [{ claim: token, fence }] = await claim(store);

      expect((await readClaim(store, token)).map((it) => it.fence)).toEqual([fence, fence, fence]);
    });
  },
  ['mariadb', 'mysql'],
);

describeEachDatabase(
  'a claim whose fencing token comes out too low',
  (database) => {
    it('takes its rows only with a higher one', async () => {
      const { store, dataSource } = await openStore(await database.create(), { clock });
      await add(store, ['a', 'b']);
      await dataSource.query("UPDATE scheduler_task SET fence = 1 WHERE name = 'b'");

      const tasks = await claim(store);

      expect(tasks).toHaveLength(2);
      expect(tasks[0].fence).toBeGreaterThan(1_000_000);
      expect(await readClaim(store, tasks[0].claim)).toEqual(expect.arrayContaining(tasks));
    });
  },
  ['mariadb', 'mysql', 'sqlite'],
);
