import { TypeOrmModule } from '@nestjs/typeorm';
import { DistributedScheduleModule, type LockProvider } from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import {
  addTransactionalDataSource,
  deleteDataSourceByName,
  initializeTransactionalContext,
  runInTransaction,
} from 'typeorm-transactional';
import { boot, QUICK } from '../nest/app.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase, sqlite } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { drive, Handlers } from './counter-app.js';
import { isFree, openLocks } from './stores.js';

// With its default storage, cls-hooked, whose context is the hardest to leave.
initializeTransactionalContext();

/** The three methods that the manual asks for, on a table of the app's, through its DataSource. */
function providerOn(dataSource: DataSource): LockProvider {
  let token = 0;
  const rows = () => dataSource.createQueryBuilder();
  const change = async (values: object, where: string, parameters: object) => {
    const update = rows().update('app_lock').set(values);
    return (await update.where(where, { ...parameters, now: Date.now() }).execute()).affected === 1;
  };
  const HELD = 'name = :name AND holder = :owner AND ends > :now';
  return {
    async acquire({ name, owner }, ttl) {
      const values = { holder: owner, ends: Date.now() + ttl };
      return (await change(values, 'name = :name AND ends <= :now', { name })) ? ++token : null;
    },
    extend: (claim, ttl) => change({ ends: Date.now() + ttl }, HELD, claim),
    release: (claim, keepFor) => change({ holder: '', ends: Date.now() + keepFor }, HELD, claim),
  };
}

async function createTable(options) {
  const dataSource = await connect(options);
  await dataSource.query(
    'CREATE TABLE app_lock (name varchar(9) PRIMARY KEY, holder varchar(150), ends bigint)',
  );
  await dataSource.query("INSERT INTO app_lock VALUES ('a', '', 0), ('b', '', 0)");
  const other = await openLocks({ database: options }, { provider: providerOn(dataSource) });
  return other.locks;
}

it("renews each lock by itself on a provider of the user's", async () => {
  const database = await sqlite.create();
  const other = await createTable(database);
  const provider = providerOn(await connect(database));
  const { locks } = await openLocks({ database }, { provider, lease: 1500 });
  await locks.withLock(['a', 'b'], async () => {
    await expect(other.acquire('a', { wait: 1600 })).rejects.toThrow('held by someone else');
    expect(await isFree(other, 'b')).toBe(false);
  });
  expect([await isFree(other, 'a'), await isFree(other, 'b')]).toEqual([true, true]);
});

describeEachDatabase(
  "a provider of the user's on the app's DataSource",
  (database) => {
    it("stays outside its caller's transaction", async () => {
      const options = await database.create();
      const other = await createTable(options);
      onCleanup(() => deleteDataSourceByName('default'));
      const app = await boot({
        imports: [
          TypeOrmModule.forRootAsync({
            useFactory: () => options,
            dataSourceFactory: async (given) => addTransactionalDataSource(new DataSource(given!)),
          }),
          DistributedScheduleModule.forRootAsync({
            inject: [DataSource],
            useFactory: (dataSource) => ({ ...QUICK, locks: { provider: providerOn(dataSource) } }),
          }),
        ],
        providers: [Handlers],
      });
      const { locks, run } = drive(app);
      const observer = await connect(options);
      const work = async () => {
        await locks.withLock('a', () => {});
        const held = await observer.query("SELECT 1 FROM app_lock WHERE holder <> ''");
        throw new Error(`held: ${held.length}`);
      };

      await expect(runInTransaction(work)).rejects.toThrow('held: 1');
      expect((await run(work)).error).toMatchObject({ message: 'held: 1' });
      await waitFor(() => isFree(other, 'a'));
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
