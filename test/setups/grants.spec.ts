import { dueNow, history, type Node, recorded, runDueAt, startNode } from '../engine/node.js';
import { openLocks, shedLockTable } from '../locks/stores.js';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { waitFor } from '../support/wait.js';
import { lockTable } from './table-locks.js';
import { createLimitedUser, documentedGrants } from './users.js';

const START = Date.parse('2030-01-07T00:00:00Z');
const DAY = 86_400_000;
const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;

const takeLock = async (database, more = {}) =>
  (await openLocks({ database, ...more })).locks.withLock('a', () => 'done');

/** Sends each kind of statement that a node and its locks have. */
async function useEverything(database): Promise<void> {
  let now = START;
  const node: Node = await startNode(database, {
    clock: () => now,
    lease: '1s',
    jobs: [{ name: 'job', when: { fixedRate: '100d' }, run: () => {} }],
    handlers: [
      { name: 'work', run: () => {} },
      { name: 'atomic', policy: { transactional: true }, run: () => {} },
    ],
  });
  await node.registerApp({ packageName: 'shop' }, []);
  await node.tasks.schedule(dueNow('once'));
  await node.tasks.schedule(dueNow('in a transaction', 'atomic'));
  await node.tasks.schedule(dueNow('cancelled'));
  await node.controls.pause('cancelled');
  await node.controls.updateSchedule('cancelled', { cronExpression: null });
  await node.tasks.cancel('cancelled');
  await runDueAt(node);
  expect((await history(node)).map(({ name }) => name)).toEqual(
    expect.arrayContaining(['once', 'in a transaction']),
  );
  await node.calendars.set('bank', {});
  await node.calendars.setDays('bank', { '2030-01-08': false });
  await node.calendars.setDays('bank', { '2030-01-08': null });
  await node.inspector.problems();
  await node.inspector.overview();
  now += 60 * DAY;
  await waitFor(async () => (await node.refresh(), (await history(node)).length === 1));
  // The job's record has stayed, and the next round sweeps it.
  await node.refresh();
  expect(await history(node)).toMatchObject([{ name: 'job' }]);
  await node.close();
  expect(node.logs.filter((line) => !line.startsWith('log'))).toEqual([]);

  const { locks, warnings } = await openLocks({ database });
  await locks.withLock(['a', 'b'], (lock) => lock.extend());
  await locks.withLock('kept', () => {}, { lockAtLeastFor: 1 });
  expect(warnings).toEqual([]);
}

describeEachDatabase(
  'a database user',
  (database) => {
    it('needs no more than the documented grants', async () => {
      await useEverything((await createLimitedUser(database)).options);
    });

    it('is told of each one that is missing, and leaves no row', async () => {
      const { admin, options, grant, revoke } = await createLimitedUser(database);
      for (const [right, on] of documentedGrants(database)) {
        await revoke(right, on);
        const use = on.startsWith('scheduler_lock') ? takeLock(options) : startNode(options);
        await expect(use).rejects.toThrow(new RegExp(`grant .*${right}.*\\b${on}\\b`, 'i'));
        await grant(right, on);
      }
      for (const table of ['node', 'task', 'run', 'lock']) {
        expect(await admin.query(`SELECT * FROM scheduler_${table}`)).toEqual([]);
      }
    });

    it('boots with fewer grants under runTasks: false', async () => {
      const { options, revoke } = await createLimitedUser(database);
      await revoke(database.name === 'postgres' ? 'USAGE' : 'INSERT', 'scheduler_fence');
      const web = await startNode(options, { runTasks: false });
      await web.tasks.schedule(dueNow('task'));
      expect(web.logs.filter((line) => !line.startsWith('log'))).toEqual([]);

      await revoke('INSERT', 'scheduler_task');
      const viewer = await startNode(options, { runTasks: false });
      expect(await viewer.inspector.getTask('task')).toMatchObject({ name: 'task' });
      expect(viewer.logs).toContainEqual(expect.stringMatching(/^warn: .*INSERT.*scheduler_task/));
    });

    it("is told of a missing grant on ShedLock's table", async () => {
      const { admin, options, grant } = await createLimitedUser(database);
      await admin.query(shedLockTable(database));
      await grant('SELECT, INSERT', 'shedlock');
      await expect(takeLock(options, { shedLock: true })).rejects.toThrow(
        /grant.*UPDATE.*shedlock/i,
      );
      await grant('UPDATE', 'shedlock');
      expect(await takeLock(options, { shedLock: true })).toBe('done');
    });

    it('is told to run the migrations if it may not create the tables', async () => {
      const { admin, options, grant } = await createLimitedUser(database);
      if (database.name === 'postgres')
        await admin.query('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
      else await grant('SELECT', '*');
      await expect(startNode(options, { tablePrefix: 'other_' })).rejects.toThrow(
        /denied.*CREATE, or run schedulerMigrations\(\)/,
      );
    });

    it('boots ten nodes at once while every row is locked', async () => {
      const options = await database.create();
      const jobs = [{ name: 'job', when: { fixedRate: '1h' }, run: () => {} }];
      const first = await startNode(options, { jobs, clock: () => START });
      await first.tasks.schedule(dueNow('task'));
      await first.controls.pause('task');
      await first.dataSource.transaction('READ COMMITTED', async (manager) => {
        for (const table of ['task', 'node', 'schedule', 'app', 'run', 'version']) {
          await manager.query(`SELECT * FROM scheduler_${table} FOR UPDATE`);
        }
        const small = { ...options, poolSize: 1 } as typeof options;
        await Promise.all(
          Array.from({ length: 10 }, () => startNode(small, { clock: () => START })),
        );
      });
      expect(await first.dataSource.query('SELECT id FROM scheduler_node')).toHaveLength(11);
    });

    if (database.name !== 'postgres') return;

    it('is told of row-level security that hides rows, and works under a policy that does not', async () => {
      const { admin, options } = await createLimitedUser(database);
      for (const name of ['task', 'schedule', 'node', 'app', 'run', 'version', 'lock']) {
        const table = `scheduler_${name}`;
        const use = () => (name === 'lock' ? takeLock(options) : startNode(options));
        const message = new RegExp(`Row-level security on (public.)?${table} `);
        await admin.query(`ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY`);
        await expect(use()).rejects.toThrow(message);
        await admin.query(`CREATE POLICY own ON ${table} USING (false) WITH CHECK (true)`);
        await expect(use()).rejects.toThrow(message);
        await admin.query(`ALTER POLICY own ON ${table} USING (true)`);
      }
      await useEverything(options);
    });

    it('is told of default_transaction_read_only', async () => {
      const { admin, options, username } = await createLimitedUser(database);
      await admin.query(`ALTER ROLE ${username} SET default_transaction_read_only = on`);
      await expect(startNode(options)).rejects.toThrow('default_transaction_read_only');
      await expect(takeLock(options)).rejects.toThrow('default_transaction_read_only');
    });

    it('is told if a write does not arrive', async () => {
      const { admin, options } = await createLimitedUser(database);
      await admin.query(`
        CREATE FUNCTION discard() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER discard BEFORE INSERT ON scheduler_node FOR EACH ROW EXECUTE FUNCTION discard()`);
      await expect(startNode(options)).rejects.toThrow('its other connection does not see it');
    });
  },
  [...SERVERS],
);

describeOwnServers(
  'a server with a binary log',
  ['mariadb', 'mysql'],
  { settings: { 'log-bin': 'binlog', binlog_format: 'STATEMENT', server_id: 1 } },
  (server) => {
    const withSetting = async (setting: string, restore: string, test: () => Promise<void>) => {
      await server().administer(`SET GLOBAL ${setting}`);
      await test().finally(() => server().administer(`SET GLOBAL ${restore}`));
    };

    it('stops the boot under binlog_format=STATEMENT, and works under MIXED', async () => {
      const options = await server().create();
      await expect(startNode(options)).rejects.toThrow('Set binlog_format to ROW or MIXED');
      await server().administer('SET GLOBAL binlog_format = MIXED');
      await useEverything(options);
    });

    it('stops the boot under read_only', async () => {
      await server().administer("DROP USER IF EXISTS ''@localhost");
      const { options } = await createLimitedUser(server());
      await withSetting('read_only = ON', 'read_only = OFF', async () => {
        await expect(startNode(options)).rejects.toThrow('turn off read_only');
        await expect(takeLock(options)).rejects.toThrow('turn off read_only');
      });
    });

    it('stops the boot under a low sql_select_limit', async () => {
      const options = await server().create();
      await withSetting('sql_select_limit = 100', 'sql_select_limit = DEFAULT', async () => {
        await expect(startNode(options)).rejects.toThrow('sql_select_limit is 100');
      });
    });

    it('works under sql_safe_updates', async () => {
      const options = await server().create();
      await withSetting('sql_safe_updates = ON', 'sql_safe_updates = OFF', () =>
        useEverything(options),
      );
    });
  },
);

it('stops the boot on a read-only SQLite file', async () => {
  const options = await sqlite.create();
  await (await startNode(options)).close();
  await expect(startNode({ ...options, readonly: true } as typeof options)).rejects.toThrow(
    'turn off readonly',
  );
});

describeEachDatabase(
  'a trial write that gets no answer about the rights',
  (database) => {
    it('does not stop the boot, if a table is locked against writes', async () => {
      const options = await database.create();
      await startNode(options, { runTasks: false });
      const unlock = await lockTable(await connect(options), 'scheduler_run', 'writes');
      const node = await startNode(options, {
        lease: '6s',
        handlers: [{ name: 'work', run() {} }],
      });
      await unlock();
      await node.tasks.schedule(dueNow('task'));
      await recorded(node, { status: 'succeeded' });
    });

    it('does not stop the boot, if an operator has added a generated column', async () => {
      const options = await database.create();
      const { dataSource } = await startNode(options, { runTasks: false });
      await dataSource.query('ALTER TABLE scheduler_run ADD tenant char(2) AS (LEFT(name, 2))');
      const node = await startNode(options, { handlers: [{ name: 'work', run() {} }] });
      await node.tasks.schedule(dueNow('task'));
      await recorded(node, { status: 'succeeded' });
    });
  },
  ['mariadb', 'mysql'],
);
