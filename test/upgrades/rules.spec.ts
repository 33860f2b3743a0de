import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { type App, loadApp, runsOf } from './cluster.js';

const QUICK = { pollInterval: 100, refreshInterval: 200, timeZone: 'UTC' };
const getTask = (app: App, name: string) => app.request('scheduler', 'getTask', name);

describeEachDatabase(
  'a node of the old release, beside bounds and calendars',
  (database) => {
    async function boot(release, config, options = {}) {
      const app = loadApp(release);
      await app.request('boot', {
        handlers: ['bill'],
        ...config,
        options: { ...QUICK, ...options },
      });
      return app;
    }

    /** Resolves once the node has polled, claimed and run something that was scheduled after this call. */
    async function passes(app: App, name: string) {
      await app.request('tasks', 'scheduleOnce', name, { delay: 500 }, { handler: 'bill' });
      await waitFor(async () => (await getTask(app, name)).state === 'done', name);
    }

    it('neither runs nor reaps such a task, and runs one that it has registered anew', async () => {
      const config = { database: await database.create() };
      const old = await boot('old', config);
      const first = await boot('new', config, { lease: '1s' });
      const when = {
        cron: '* * * * * *',
        startAt: new Date(Date.now() + 1000).toISOString(),
        times: 1000,
      };
      await first.request('tasks', 'scheduleTask', 'held', when, {
        handler: 'bill',
        payload: 'hold',
      });
      await first.waitForMessage(({ name }) => name === 'held');
      await first.request('tasks', 'scheduleTask', 'due', when, { handler: 'bill' });
      const range = { from: '2020-01-01', to: '2020-01-01' };
      await expect(first.request('scheduler', 'backfill', 'due', range)).rejects.toThrow(
        'older release',
      );
      await first.kill();

      const operator = await connect(config.database);
      const leaseOf = async () =>
        (await operator.query("SELECT lease_until FROM scheduler_task WHERE name = 'held'"))[0]
          .lease_until;
      await waitFor(async () => Number(await leaseOf()) < Date.now() - 1000, 'the lease to end');
      await passes(old, 'after-the-lease');
      expect(await leaseOf()).not.toBeNull();
      expect([...runsOf([old], 'held'), ...runsOf([old], 'due')]).toEqual([]);

      await old.request('tasks', 'cancelTask', 'due');
      const second = await boot('new', config);
      await second.request('release');
      await second.waitForMessage(({ name }) => name === 'held');
      await second.terminate();
      await old.request('tasks', 'scheduleTask', 'held', '* * * * * *', { handler: 'bill' });
      await old.waitForMessage(({ name }) => name === 'held');
    });

    it('does not leave a job done for good whose end it has removed', async () => {
      const config = { database: await database.create() };
      const crons = { job: '* * * * * *' };
      const bounded = await boot('new', {
        ...config,
        scheduled: { job: { cron: crons.job, endAt: '2020-01-01' } },
      });
      expect((await getTask(bounded, 'job')).state).toBe('done');
      await bounded.terminate();
      await (await boot('old', { ...config, crons })).terminate();
      await (await boot('new', { ...config, crons })).waitForMessage(({ name }) => name === 'job');
    });

    it('keeps a job on its own schedule while it lives, and takes it back in a rollback', async () => {
      const config = { database: await database.create() };
      const crons = { job: '* * * * * *' };
      const scheduled = {
        job: { every: { years: 1 }, startAt: '2020-06-01', calendar: 'bank', onHoliday: 'next' },
      };
      const old = await boot('old', { ...config, crons });
      const upgraded = await boot('new', { ...config, scheduled }, { calendars: { bank: {} } });
      await passes(upgraded, 'beside');
      expect((await getTask(upgraded, 'job')).schedule.type).toBe('cron');

      await old.terminate();
      await waitFor(async () => (await getTask(upgraded, 'job')).schedule.type === 'every');
      const rolledBack = await boot('old', { ...config, crons });
      await rolledBack.waitForMessage(({ name }) => name === 'job');
      await upgraded.request('scheduler', 'setCalendar', 'bank', { weekend: [] });
      await passes(upgraded, 'after');
      expect((await getTask(upgraded, 'job')).schedule).toMatchObject({
        type: 'cron',
        cron: crons.job,
      });
    });
  },
  ['postgres', 'mariadb'],
);
