// Calls that change the same names must take turns. The server counts each deadlock, retried or not.
import { connect } from '../support/databases.js';
import { describeOwnServers } from '../support/own-server.js';
import { waitFor } from '../support/wait.js';
import { startNode } from '../engine/node.js';

// JavaScript and the databases sort the last two differently.
const NAMES = ['a', 'b', 'c', '\uFFFD', '😀'];
const ROUNDS = 30;
const ENTRIES = NAMES.map((name) => ({ name, when: { delay: '1h' }, work: { handler: 'work' } }));
const settings = { deadlock_timeout: '20ms' };

describeOwnServers('scheduleMany', ['postgres'], { settings }, (server) => {
  it.each([
    ['by itself', false],
    ["in callers' transactions", true],
  ])('never deadlocks beside cancelTask, %s', async (_, isInTransaction) => {
    const options = await server().create();
    const node = await startNode(options, { runTasks: false });
    const call = (work: (options: object) => Promise<unknown>) =>
      isInTransaction ? node.dataSource.transaction((manager) => work({ manager })) : work({});
    let isScheduling = true;
    const schedule = async () => {
      for (let round = 0; round < ROUNDS; round++) {
        await call((options) => node.tasks.scheduleMany(ENTRIES, options));
      }
    };
    const cancel = async (name: string) => {
      while (isScheduling) await call((options) => node.tasks.cancel(name, options));
    };
    const scheduling = Promise.all([schedule(), schedule(), schedule()]);
    await Promise.all([scheduling.finally(() => (isScheduling = false)), ...NAMES.map(cancel)]);

    await node.close();
    await node.dataSource.destroy();
    const observer = await connect(options);
    const select = (columns: string, view: string) =>
      observer.query(`SELECT ${columns} FROM ${view} WHERE datname = current_database()`);
    // A backend reports its statistics at the latest when it exits.
    await waitFor(async () => (await select('pid', 'pg_stat_activity')).length === 1);
    expect(await select('deadlocks', 'pg_stat_database')).toEqual([{ deadlocks: '0' }]);
  });

  it('takes names in the order in which the database locks them for other calls', async () => {
    const { tasks, dataSource } = await startNode(await server().create(), { runTasks: false });
    const lock = (name: string) => `SELECT 1 FROM scheduler_task WHERE name = '${name}' FOR UPDATE`;
    await tasks.scheduleMany(ENTRIES);
    let scheduling: Promise<unknown> | undefined;

    await dataSource.transaction(async (manager) => {
      await manager.query(lock('\uFFFD'));
      scheduling = tasks.scheduleMany(ENTRIES.toReversed());
      const waiting = 'SELECT 1 FROM pg_locks WHERE NOT granted';
      await waitFor(async () => (await manager.query(waiting)).length > 0);
      expect(await manager.query(`${lock('😀')} NOWAIT`)).toHaveLength(1);
    });
    await scheduling;
  });
});
