import { join } from 'node:path';
import type { DataSource, DataSourceOptions } from 'typeorm';
import { connect, describeEachDatabase } from '../support/databases.js';
import { oldReleaseFolder } from '../support/old-release.js';
import { compiledPath, startScript, type TestProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { folderWith } from './packages.js';

const JOB = 'TasksService.handleCron';
const SERVICE = 'test/apps/fixtures/service.js';

/** The entry file of a new package, which has no package.json if it has no name. */
function app(
  name: string | undefined,
  entry = 'dist/main.js',
  service = compiledPath(SERVICE),
): string {
  const main = `require(${JSON.stringify(service)});`;
  return join(folderWith({ [entry]: main, ...(name && { 'package.json': { name } }) }), entry);
}

describeEachDatabase('two apps on one database', (kind) => {
  let database: DataSourceOptions;
  let sql: DataSource;

  beforeEach(async () => {
    database = await kind.create();
    sql = await connect(database);
  });

  function start(entry: string, provider: string, config: object = {}): TestProcess {
    // With `runTasks` spelled out, a process that listens on no port holds no task back.
    const defaults = { database, providers: [provider], options: { runTasks: true } };
    return startScript(entry, { ...defaults, ...config }, { label: provider });
  }

  async function outcomeOf(node: TestProcess): Promise<'booted' | 'refused' | 'crashed'> {
    await waitFor(() => node.exit || node.messages.some((message) => message.booted));
    if (node.exit === undefined) return 'booted';
    return node.exit.code === 1 && node.output.includes('has other code') ? 'refused' : 'crashed';
  }

  async function expecting(outcome: string, node: TestProcess): Promise<TestProcess> {
    expect(await outcomeOf(node)).toBe(outcome);
    return node;
  }

  const boots = (...given: Parameters<typeof start>) => expecting('booted', start(...given));
  const isRefused = (...given: Parameters<typeof start>) => expecting('refused', start(...given));
  const schedules = () => sql.query('SELECT name, schedule FROM scheduler_task ORDER BY name');

  it('refuses the second app with the same job, and leaves the first as it was', async () => {
    const first = await boots(app('shop'), 'everyTwoSeconds');
    const before = await schedules();

    const second = await isRefused(app('billing'), 'yearly');
    for (const part of ['"billing"', '"shop"', `job "${JOB}"`, '{ name:', '{ namespace:']) {
      expect(second.output).toContain(part);
    }
    expect(second.messages).toEqual([]);
    expect(await schedules()).toEqual(before);
    expect(await sql.query('SELECT id FROM scheduler_node')).toHaveLength(1);
    const seen = first.messages.length;
    await waitFor(() => first.messages.length > seen, 'a further run in the first app');

    await first.terminate();
    await boots(app('shop'), 'everyTwoSeconds');
    await isRefused(app('billing'), 'yearly');
  });

  it('refuses the second app with the same handler, before its onModuleInit schedules a task', async () => {
    const first = await boots(app('shop'), 'receipts');
    const second = await isRefused(app('billing'), 'reminders');
    expect(second.output).toContain('handler "send-email"');
    expect(await schedules()).toEqual([]);

    await first.request('schedule', 'order-1', { handler: 'send-email', payload: 'order 1' });
    expect(await first.waitForMessage(({ receipt }) => receipt)).toEqual({ receipt: 'order 1' });
  });

  it("refuses a configurer's job, and one of a provider that a factory makes", async () => {
    await boots(app('shop'), 'everyTwoSeconds');
    const before = await schedules();
    await isRefused(app('billing'), 'yearlyFromConfigurer');
    await isRefused(app('billing'), 'yearlyFromFactory');
    expect(await schedules()).toEqual(before);
    await boots(app('shop'), 'everyTwoSeconds');
  });

  it('refuses a job that the boot gives to addCronJob, unless it has the same callback', async () => {
    await boots(app('shop'), 'addedCleanup');
    const before = await schedules();
    await isRefused(app('billing'), 'addedReport');
    await isRefused(app('billing'), 'yearly');
    expect(await schedules()).toEqual(before);
    await boots(app('worker'), 'addedCleanup');
  });

  it('stops a boot whose check the database fails', async () => {
    await boots(app('shop'), 'everyTwoSeconds');
    // On PostgreSQL, a missing column would already stop the boot's trial.
    await sql.query(
      kind.name === 'postgres'
        ? "ALTER TABLE scheduler_app ADD CHECK (namespace = '') NOT VALID"
        : 'ALTER TABLE scheduler_app RENAME COLUMN details TO other',
    );
    const second = await expecting('crashed', start(app('billing'), 'yearly'));
    expect(second.output).toContain("Cannot check that no other app uses this one's names");
  });

  it('tells methods apart that a decorator has wrapped alike', async () => {
    await boots(app('shop'), 'lockedCleanup');
    await isRefused(app('billing'), 'lockedReport');
  });

  it('lets exactly one of two apps pass that boot at the same moment', async () => {
    const nodes = [
      start(app('shop'), 'everyTwoSeconds', { waitsForGo: true }),
      start(app('billing'), 'yearly', { waitsForGo: true }),
    ];
    await Promise.all(nodes.map((node) => node.ready()));
    await Promise.all(nodes.map((node) => node.send('go')));
    expect((await Promise.all(nodes.map(outcomeOf))).sort()).toEqual(['booted', 'refused']);
  });

  it('tells the apps of a monorepo apart', async () => {
    await boots(app('acme', 'dist/apps/shop/main.js'), 'everyTwoSeconds');
    const second = await isRefused(app('acme', 'dist/apps/billing/main.js'), 'yearly');
    expect(second.output).toContain('"acme (apps/shop)"');
    expect(second.output).toContain('"acme (apps/billing)"');
    await boots(app('acme', 'dist/apps/shop/main.js'), 'yearly');
  });

  it('boots a new release of the same app beside the old one', async () => {
    await boots(app('shop'), 'everyTwoSeconds');
    await boots(app('shop'), 'yearly');
  });

  it("boots two apps that share a library's job, whichever is upgraded or restarted", async () => {
    const [api, worker] = await Promise.all([
      boots(app('api'), 'lockedCleanup'),
      boots(app('worker'), 'lockedCleanup'),
    ]);
    await api.terminate();
    await boots(app('api'), 'lockedReport');
    await worker.terminate();
    await boots(app('worker'), 'lockedCleanup');
  });

  it('boots the second app with either remedy that the message offers', async () => {
    await boots(app('shop'), 'everyTwoSeconds');
    await boots(app('billing'), 'yearlyRenamed');
    await boots(app('billing'), 'yearly', { options: { namespace: 'billing' } });
    await boots(app('billing'), 'yearly', { options: { namespace: 'default' } });
  });

  it('ignores jobs that stay on each node, or that ScheduleModule turns off', async () => {
    await boots(app('shop'), 'everyTwoSeconds');
    await boots(app('billing'), 'yearlyOnEveryNode');
    await boots(app('billing'), 'yearly', { stockOptions: { cronJobs: false } });
  });

  it('counts a process whose app is in doubt as the same app, before and after the other', async () => {
    await boots(app(undefined), 'yearly');
    await boots(app('shop'), 'everyTwoSeconds');
    await boots(app('runner', 'node_modules/tool/cli.js'), 'yearly');
  });

  it('counts a node of the old release, which says nothing of its app, as the same app', async () => {
    const old = app('billing', 'dist/main.js', join(oldReleaseFolder(), SERVICE));
    await boots(old, 'yearly');
    await boots(app('shop'), 'everyTwoSeconds');
    await boots(old, 'yearly');
  });

  it("boots once the other app's last node is dead", async () => {
    const first = await boots(app('shop'), 'everyTwoSeconds', { options: { lease: '2s' } });
    await first.kill();
    await waitFor(async () => {
      const [{ expires_at }] = await sql.query('SELECT expires_at FROM scheduler_node');
      return Number(expires_at) < Date.now();
    });
    await boots(app('billing'), 'yearly');
  });
});
