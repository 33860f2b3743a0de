import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

jest.setTimeout(180_000);

const PATIENCE_MS = 150_000;

describeEachDatabase('a run in a real process', (database) => {
  async function setUp(options, more = {}) {
    const folder = mkdtempSync(join(tmpdir(), 'schedule-test-'));
    onCleanup(() => rmSync(folder, { recursive: true, force: true }));
    const [journal, gate] = [join(folder, 'journal'), join(folder, 'gate')];
    const config = { database: await database.create(), journal, gate, ...more };
    const admin = await startNode(config.database, { runTasks: false });
    const lines = () => (existsSync(journal) ? readFileSync(journal, 'utf8').split('\n') : []);
    return {
      admin,
      database: config.database,
      boot: () =>
        startProcess('test/runs/fixtures/app.ts', {
          ...config,
          options: { pollInterval: 100, ...options },
        }),
      events: (event) =>
        lines()
          .slice(0, -1)
          .map((line) => JSON.parse(line))
          .filter((entry) => entry.event === event),
      openGate: () => writeFileSync(gate, ''),
      named: async (state) =>
        (await admin.inspector.listTasks({ state, limit: 500 })).items.map(({ name }) => name),
    };
  }

  it('that kills its process fails for good, and none of its 49 neighbours does', async () => {
    const { admin, boot, named, events } = await setUp({ lease: '2s' });
    const healthy = Array.from({ length: 49 }, (_, n) => dueNow(`t${n}`, 'work', { ms: 100 }));
    await admin.tasks.schedule(dueNow('killer', 'work', { ms: 50, kills: true }));
    await admin.tasks.scheduleMany(healthy);
    let node = boot();
    await waitFor(
      async () => {
        if (node.exit) node = boot();
        return (await admin.tasks.activeNames()).length === 0;
      },
      'all tasks to end',
      PATIENCE_MS,
    );

    expect(await named('failed')).toEqual(['killer']);
    expect(await named('done')).toHaveLength(49);
    expect(events('start').filter(({ name }) => name === 'killer')).toHaveLength(3);
  });

  it('does not fail because it and its neighbours compute, and the log says what happened', async () => {
    const { admin, boot, named } = await setUp({ lease: '3s' });
    const nodes = await Promise.all([boot().ready(), boot().ready()]);
    await admin.tasks.scheduleMany(
      Array.from({ length: 20 }, (_, n) => dueNow(`t${n}`, 'compute', { ms: 250 })),
    );
    await waitFor(
      async () => (await admin.tasks.activeNames()).length === 0,
      'all tasks to end',
      PATIENCE_MS,
    );

    expect(await named('failed')).toEqual([]);
    expect(await named('done')).toHaveLength(20);
    const output = nodes.map((node) => node.output).join('');
    expect(output).toMatch(/The event loop was blocked for \d+s.*"t\d+"/);
    expect(output).not.toContain('until the database answers');
  });

  it('that never began, behind a job that blocks past the lease, runs late and is no loss', async () => {
    const tick = new Date(Math.ceil(Date.now() / 1000) * 1000 - 60_000);
    const cron = `${tick.getSeconds()} ${tick.getMinutes()} ${tick.getHours()} * * *`;
    const { admin, boot, events, openGate, database } = await setUp({ lease: '1s' }, { cron });
    const first = await boot().ready();
    await first.terminate();
    const due = tick.getTime();
    await admin.dataSource.query(`UPDATE scheduler_task SET tick_at = ${due}, due_at = ${due}`);
    boot();
    const { name: blocker } = await waitFor(() => events('start')[0]);
    const second = blocker === 'a' ? 'b' : 'a';
    // This node has neither job, and only finds their leases ended.
    await startNode(database, { lease: '1s' });
    await recorded(admin, { status: 'lost' }, 2);
    openGate();
    await recorded(admin, { name: second, status: 'succeeded' });

    expect(await history(admin, { name: second })).toMatchObject([
      { status: 'succeeded', scheduledAt: tick, attempt: 1 },
    ]);
    expect(events('start').map(({ name }) => name)).toEqual([blocker, second]);
  });

  it('goes on at once after each of three deploys, with its finally run and no attempt used', async () => {
    // A run that had to wait for this lease would outlast the test.
    const { admin, boot, events, openGate } = await setUp({ lease: '10m', shutdownTimeout: '3s' });
    let node = await boot().ready();
    await admin.tasks.schedule(dueNow('export', 'export'));
    for (let deploy = 1; deploy <= 3; deploy++) {
      await waitFor(() => events('start').length === deploy);
      const old = node;
      node = await boot().ready();
      await old.terminate();
      expect(events('finally')).toHaveLength(deploy);
    }
    await waitFor(() => events('start').length === 4);
    expect(await admin.inspector.getTask('export')).toMatchObject({ consecutiveFailures: 0 });
    openGate();
    await recorded(admin, { status: 'succeeded' });

    expect(events('start').map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1]);
    const interrupted = { status: 'skipped', error: { name: 'Interrupted' } };
    expect(await history(admin)).toMatchObject([
      ...Array(3).fill(interrupted),
      { status: 'succeeded' },
    ]);
  });
});
