import { openStore } from '../store/open-store.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { accountedTicks, type App, loadApp, runsOf } from './cluster.js';
import { contentOf, definitionOf, loadFormat1 } from './tables.js';

const OWED = expect.stringMatching(/^scheduler_task\.owed /);

describeEachDatabase('nodes of the old release', (database) => {
  it('run beside new ones through a deploy and a rollback, and nothing is lost or doubled', async () => {
    const options = await database.create();
    const inspector = await connect(options);
    const releases = new Map<App, 'old' | 'new'>();
    const load = (release, label) => {
      const app = loadApp(release, label);
      releases.set(app, release);
      return app;
    };
    const first = load('old', 'first');
    const upgraded = load('new', 'upgraded');
    const restarted = load('old', 'restarted');
    const rolledBack = load('old', 'rolled-back');
    const apps = [...releases.keys()];
    const boot = (app: App) =>
      app.request('boot', {
        database: options,
        options: { nodeId: app.label, pollInterval: 100, refreshInterval: 200 },
        crons: { tick: '* * * * * *' },
        handlers: ['any', `only-${releases.get(app)}`],
      });

    const oneOffs: string[] = [];
    const schedule = async (app: App, handler: string, delay = 0) => {
      const name = `${app.label}-${oneOffs.length}`;
      oneOffs.push(name);
      await app.request('tasks', 'scheduleOnce', name, { delay }, { handler, payload: name });
    };
    // Those for one release alone wait, through the step or the rollback, for a node of that release.
    const work = async (...live: App[]) => {
      for (const app of live) {
        for (const handler of ['any', 'only-old', 'only-new']) await schedule(app, handler);
        await schedule(app, 'any', 1200);
      }
      const since = Date.now();
      await waitFor(() => runsOf(live, 'tick').some(({ tick }) => tick > since), 'a further tick');
    };

    await boot(first);
    await work(first);
    expect(await definitionOf(inspector)).not.toContainEqual(OWED);
    const held = { handler: 'any', payload: 'hold' };
    await first.request('tasks', 'scheduleOnce', 'held', { delay: 0 }, held);
    await first.waitForMessage(({ name }) => name === 'held');

    await boot(upgraded);
    expect(await definitionOf(inspector)).toContainEqual(OWED);
    await work(first, upgraded);

    await first.request('release');
    await first.terminate();
    await boot(restarted);
    await work(restarted, upgraded);

    await restarted.terminate();
    await work(upgraded);

    await boot(rolledBack);
    await work(upgraded, rolledBack);
    // No node will be left that could run an `only-new`.
    await waitFor(() => oneOffs.every((name) => runsOf(apps, name).length > 0), 'the one-offs');
    await schedule(upgraded, 'only-old', 500);
    await upgraded.terminate();
    const end = Date.now();
    await rolledBack.waitForMessage(({ name, tick }) => name === 'tick' && tick > end);
    const active = () => rolledBack.request('tasks', 'getActiveTaskIds');
    await waitFor(async () => (await active()).length === 0, 'all one-offs to end');

    for (const name of oneOffs) {
      expect(runsOf(apps, name)).toMatchObject([{ name, attempt: 1, payload: name }]);
    }
    expect(runsOf(apps, 'held')).toHaveLength(1);
    const { items } = await rolledBack.request('scheduler', 'listRuns', { limit: 500 });
    const succeeded = items.filter(({ name, status }) => name !== 'tick' && status === 'succeeded');
    expect(succeeded.map(({ name }) => name).sort()).toEqual([...oneOffs, 'held'].sort());

    // The record of a missed tick is written when the run after it ends.
    const last = runsOf([rolledBack], 'tick').at(-1)!.tick;
    await rolledBack.waitForMessage(({ name, tick }) => name === 'tick' && tick > last);
    const ticks = (await accountedTicks(apps, rolledBack, 'tick')).filter((tick) => tick <= last);
    const count = (last - ticks[0]) / 1000 + 1;
    expect(ticks).toEqual(Array.from({ length: count }, (_, index) => ticks[0] + index * 1000));
    expect(apps.map(({ output }) => output).join('')).not.toContain('ERROR');
  });
});

describe('ten processes', () => {
  let apps: App[];

  // Loading is their main cost, so the same ten boot on each database.
  beforeAll(async () => {
    apps = Array.from({ length: 10 }, (_, index) => loadApp('new', `node-${index}`));
    for (const app of apps) await app.ready();
  }, 120_000);

  describeEachDatabase('that boot at once on format 1', (database) => {
    it('all start, on whole tables', async () => {
      const { options, dataSource } = await loadFormat1(database);
      const config = { database: { ...options, poolSize: 1 }, options: { runTasks: false } };
      const before = await contentOf(dataSource);

      await Promise.all(apps.map((app) => app.request('boot', config)));
      await Promise.all(apps.map((app) => app.request('close')));

      const fresh = await openStore(await database.create());
      expect(await definitionOf(dataSource)).toEqual(await definitionOf(fresh.dataSource));
      expect((await contentOf(dataSource)).version).toEqual(before.version);
    });
  });
});
