import type { DataSourceOptions } from 'typeorm';
import { connect } from '../support/databases.js';
import { describeOwnServers, type OwnServer } from '../support/own-server.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { bootBilling, holdPool } from './billing-app.js';

/** A database with a user of its own, who has no global right. */
async function withUser(server: OwnServer) {
  const options = await server.create();
  const username = `user_${String(options.database)}`;
  const user = server.name === 'postgres' ? username : `${username}@localhost`;
  // MySQL's default way to check a password needs TLS, or the server's key.
  const extra = server.name === 'mysql' ? { allowPublicKeyRetrieval: true } : {};
  await server.administer(
    ...(server.name === 'postgres'
      ? [
          `CREATE ROLE ${user} LOGIN PASSWORD 'old'`,
          `ALTER DATABASE ${String(options.database)} OWNER TO ${user}`,
        ]
      : [
          `CREATE USER ${user} IDENTIFIED BY 'old'`,
          `GRANT ALL ON ${String(options.database)}.* TO ${user}`,
        ]),
  );
  return {
    user,
    options: { ...options, username, extra, password: 'old' } as DataSourceOptions,
  };
}

describeOwnServers(
  'connections',
  ['postgres', 'mariadb', 'mysql'],
  { checksPasswords: true },
  (server, name) => {
    const setReadOnly = (value: 'on' | 'off') =>
      name === 'postgres'
        ? server().administer(
            `ALTER SYSTEM SET default_transaction_read_only = ${value}`,
            'SELECT pg_reload_conf()',
          )
        : server().administer(`SET GLOBAL read_only = ${value}`);
    afterEach(() => setReadOnly('off'));

    /** The open sessions become read-only, and new ones can write: a session takes these rights as it starts. */
    async function failOver(user: string) {
      await server().administer(
        {
          postgres: `ALTER ROLE ${user} SET default_transaction_read_only = off`,
          mariadb: `GRANT READ_ONLY ADMIN ON *.* TO ${user}`,
          mysql: `GRANT SUPER ON *.* TO ${user}`,
        }[name],
      );
      await setReadOnly('on');
    }

    const refusesWrites = (queryable) =>
      queryable.query('DELETE FROM ledger WHERE 1 = 0').then(
        () => false,
        (error) => /read.only/i.test(error.message),
      );

    it('to a demoted primary are replaced, and no call fails', async () => {
      const { options, user } = await withUser(server());
      const { app, dataSource, work } = await bootBilling(options);
      await work();
      await (
        await holdPool(dataSource)
      )();
      await failOver(user);
      await waitFor(() => refusesWrites(dataSource));

      await work();
      expect(app.logs.filter((line) => line.startsWith('error'))).toEqual([]);
    });

    it('to a demoted primary cost a transactional task one loss at most', async () => {
      const { options, user } = await withUser(server());
      const { dataSource, scheduler, succeeded } = await bootBilling(options);
      await (
        await holdPool(dataSource, 5)
      )();
      await failOver(user);
      await waitFor(() => refusesWrites(dataSource));
      const other = await bootBilling(options, { runTasks: false });
      await other.tasks.scheduleOnce('invoice', { delay: 0 }, { handler: 'charge' });
      await succeeded('invoice');

      const { items } = await scheduler.listRuns({ name: 'invoice' });
      const statuses = items.map(({ status }) => status).filter((status) => status !== 'skipped');
      expect(statuses).toEqual(['succeeded', 'lost']);
      expect(await other.dataSource.query('SELECT name FROM ledger')).toEqual([
        { name: 'invoice' },
      ]);
    });

    it('fail with the cause while the primary itself is read-only, and work afterwards', async () => {
      const { options } = await withUser(server());
      const { dataSource, tasks, scheduler, work } = await bootBilling(options);
      await setReadOnly('on');
      await waitFor(() => refusesWrites(dataSource));
      const call = tasks.scheduleOnce('refused', { delay: 0 }, { handler: 'remind' });
      await expect(call).rejects.toThrow(/read.only/i);
      expect(await scheduler.getTask('yearly')).toMatchObject({ state: 'scheduled' });

      await setReadOnly('off');
      await waitFor(async () => !(await refusesWrites(dataSource)));
      await work();
    });

    it('follow the app when it takes a new password', async () => {
      const { options: direct, user } = await withUser(server());
      const { proxy, options } = await throughProxy(direct);
      const { dataSource, work } = await bootBilling(options);
      await work();
      await server().administer(
        `ALTER USER ${user} ${name === 'postgres' ? 'PASSWORD' : 'IDENTIFIED BY'} 'new'`,
      );
      await expect(connect(direct)).rejects.toThrow(/password/i);
      await dataSource.destroy();
      proxy.cut();
      dataSource.setOptions({ password: 'new' });
      // TypeORM 0.3's MySQL driver has a copy of the options, so the app needs this for its own pool.
      Object.assign(dataSource.driver.options, { password: 'new' });
      await dataSource.initialize();
      await work();
    });

    it("reach the primary again after an outage, with TypeORM's replication", async () => {
      const { proxy, options } = await throughProxy(await server().create());
      const { type, ...master } = options;
      const replicated = { type, replication: { master, slaves: [master] } } as DataSourceOptions;
      const { scheduler, locks, work } = await bootBilling(replicated);
      await work();
      proxy.refuse();
      for (let failures = 0; failures < 6; failures++) {
        await expect(scheduler.getTask('yearly')).rejects.toThrow();
        await expect(locks.withLock('report', () => {})).rejects.toThrow();
      }
      proxy.restore();
      await work();
    });
  },
);
