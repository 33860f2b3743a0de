import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { schedulerMigrations } from 'nestjs-distributed-schedule';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { stepMigration } from '../../lib/store/migrations/typeorm-migrations.js';
import { newColumn, newIndex, newTable, type Step } from '../../lib/store/migrations/steps/step.js';
import { STEPS } from '../../lib/store/migrations/steps/index.js';
import type { IndexName } from '../../lib/store/tables.js';
import { openStore } from '../store/open-store.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase, type TestDatabase } from '../support/databases.js';
import { oldReleaseFolder } from '../support/old-release.js';
import { throughProxy } from '../support/proxy.js';
import { administer, serverUrl, type SqlServerName } from '../support/servers.js';
import { contentOf, definitionOf, loadFormat1 } from './tables.js';

const SERVERS = ['postgres', 'mariadb', 'mysql'] as const;
const oldMigrations = (options?) =>
  require(join(oldReleaseFolder(), 'lib', 'nest', 'scheduler-migrations.js')).schedulerMigrations(
    options,
  );

/** As an app that has run the old release's migrations has its database, with today's pending. */
async function withMigrations(options: DataSourceOptions): Promise<DataSource> {
  await (await connect({ ...options, migrations: oldMigrations() })).runMigrations({ fake: true });
  return connect({ ...options, migrations: schedulerMigrations() });
}

async function newestDefinition(database: TestDatabase): Promise<string[]> {
  return definitionOf((await openStore(await database.create())).dataSource);
}

it('the steps are numbered from 1, without a gap', () => {
  expect(STEPS.map(({ number }) => number)).toEqual(STEPS.map((_, index) => index + 1));
});

describeEachDatabase('the steps', (database) => {
  const ways = {
    'a boot': (options) => openStore(options),
    migrations: async (options) => (await withMigrations(options)).runMigrations(),
    'migrations without a transaction': async (options) =>
      (await withMigrations(options)).runMigrations({ transaction: 'none' }),
  };

  it.each(Object.keys(ways))('upgrade format 1 by %s, and keep all it holds', async (way) => {
    const { options, dataSource } = await loadFormat1(database);
    const before = await contentOf(dataSource);

    await ways[way](options);

    const after = await contentOf(dataSource);
    expect(after).toMatchObject(before);
    expect(after.version).toEqual([{ version: 1 }]);
    expect(after.task[0]).toMatchObject({ owed: null, notes: null });
    expect(await definitionOf(dataSource)).toEqual(await newestDefinition(database));
    await openStore(options, { createTables: false });
    const long = 'é'.repeat(100_000);
    await dataSource.query(`UPDATE scheduler_task SET owed = '${long}' WHERE name = 'done'`);
    expect((await contentOf(dataSource)).task).toContainEqual(
      expect.objectContaining({ owed: long }),
    );
  });

  it('are recorded by migrations after a boot has made them, and can be reverted', async () => {
    const { options, dataSource } = await loadFormat1(database);
    const before = [await definitionOf(dataSource), await contentOf(dataSource)];
    await openStore(options);
    const app = await withMigrations(options);

    expect(await app.runMigrations()).toHaveLength(STEPS.length);
    for (let left = STEPS.length; left > 0; left--) await app.undoLastMigration();

    expect([await definitionOf(dataSource), await contentOf(dataSource)]).toEqual(before);
  });

  it('stop a boot with createTables: false, which says what to run and changes nothing', async () => {
    const { options, dataSource } = await loadFormat1(database);
    const before = await definitionOf(dataSource);

    await expect(openStore(options, { createTables: false })).rejects.toThrow(
      /lack step 1, AddOwedAndNotes \(column scheduler_task\.owed, .*schedulerMigrations\(\)/,
    );
    expect(await definitionOf(dataSource)).toEqual(before);
  });

  it('go on from half a step, which does not count as made', async () => {
    const { options } = await loadFormat1(database);
    const { dataSource } = await openStore(options);
    await dataSource.query('ALTER TABLE scheduler_task DROP COLUMN notes');

    await expect(openStore(options, { createTables: false })).rejects.toThrow(
      '(column scheduler_task.notes)',
    );
    await openStore(options);
    expect(await definitionOf(dataSource)).toEqual(await newestDefinition(database));
  });

  it('leave tables of a newer format alone', async () => {
    const { options, dataSource } = await loadFormat1(database);
    await dataSource.query('INSERT INTO scheduler_version (version) VALUES (1000)');
    const before = await definitionOf(dataSource);

    await expect(openStore(options)).rejects.toThrow('written by a newer release');
    expect(await definitionOf(dataSource)).toEqual(before);
  });

  it('can add a table, a column and an index, and take them back', async () => {
    const place = { schema: database.name === 'postgres' ? 'My jobs' : undefined };
    const options = await database.create();
    const { dataSource } = await openStore(options, place);
    const before = await definitionOf(dataSource);
    const step: Step = {
      number: 900,
      name: 'AddAllKinds',
      additions: (target) => [
        newTable(target, target.tables.named('extra'), 'id integer NOT NULL'),
        newColumn(target, target.tables.run, 'extra', 'bigint'),
        newIndex(target, target.tables.run, 'run_extra' as IndexName, {
          columns: 'namespace, extra',
          where: 'extra IS NOT NULL',
        }),
      ],
    };
    const migrations = [step, { ...step, number: 901 }].map((one) => stepMigration(one, place));
    const app = await connect({ ...options, migrations });

    await app.runMigrations();
    expect((await definitionOf(app)).filter((line) => !before.includes(line))).toEqual([
      expect.stringMatching(/^scheduler_extra\.id int/),
      expect.stringMatching(/^scheduler_run\.extra bigint/),
      'scheduler_run.scheduler_run_extra index',
    ]);
    await app.undoLastMigration();
    await app.undoLastMigration();
    expect(await definitionOf(app)).toEqual(before);
  });

  it('leave the names and statements of the released migrations as they were', async () => {
    const trace = async (migrations) => {
      const runner = (await connect(await database.create())).createQueryRunner();
      onCleanup(() => runner.release());
      const query = jest.spyOn(runner, 'query');
      const instances = migrations.map((Migration) => new Migration());
      for (const migration of instances) await migration.up(runner);
      for (const migration of instances) await migration.down(runner);
      return [instances.map(({ name }) => name), query.mock.calls];
    };
    const place = { schema: 'jobs', tablePrefix: 'cron_' };
    const released = oldMigrations(place);

    expect(await trace(schedulerMigrations(place).slice(0, released.length))).toEqual(
      await trace(released),
    );
  });
});

describeEachDatabase(
  'a step on a server',
  (database) => {
    it('is finished by the next boot when its node is cut off in the middle', async () => {
      const { options, dataSource } = await loadFormat1(database);
      const { proxy, options: proxied } = await throughProxy(options);
      void proxy.loseReply(/ADD COLUMN owed/);

      await expect(openStore(proxied)).rejects.toThrow('could not add column scheduler_task.owed');
      await expect(openStore(options, { createTables: false })).rejects.toThrow('lack step 1');
      await openStore(options);
      expect(await definitionOf(dataSource)).toEqual(await newestDefinition(database));
    });

    it('is explained to a user who may not alter tables, who boots once it is made', async () => {
      const { options, dataSource } = await loadFormat1(database);
      const name = database.name as SqlServerName;
      const username = `schedule_test_${randomBytes(6).toString('hex')}`;
      const rights = 'SELECT, INSERT, UPDATE, DELETE';
      const grant = () =>
        dataSource.query(
          name === 'postgres'
            ? `GRANT ${rights} ON ALL TABLES IN SCHEMA public TO ${username}`
            : `GRANT ${rights} ON ${options.database as string}.* TO ${username}`,
        );
      await dataSource.query(
        `CREATE USER ${username} ${name === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'secret'`,
      );
      onCleanup(async () => {
        if (name === 'postgres') await dataSource.query(`DROP OWNED BY ${username}`);
        await administer(name, serverUrl(name)!, [`DROP USER ${username}`]);
      });
      // Without TLS, MySQL has a password encrypted with a key that the client must ask for.
      const extra = name === 'mysql' ? { allowPublicKeyRetrieval: true } : {};
      const limited = { ...options, username, password: 'secret', extra } as DataSourceOptions;

      await grant();
      await expect(openStore(limited)).rejects.toThrow(
        /could not add column scheduler_task\.owed: .*(denied|must be owner).*schedulerMigrations/,
      );
      await openStore(options);
      await grant();
      await openStore(limited);
      await openStore(limited, { createTables: false });
    });
  },
  [...SERVERS],
);
