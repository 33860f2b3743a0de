import { history, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

jest.setTimeout(180_000);

const CHUNKS = 200;
const ALL_CHUNKS = Array.from({ length: CHUNKS }, (_, index) => index + 1);
const FAULTS = ['kill', 'kill', 'deploy', 'kill', 'kill', 'kill', 'deploy'] as const;

describeEachDatabase(
  'an export in real processes',
  (database) => {
    async function setUp() {
      const options = await database.create();
      const admin = await startNode(options, { runTasks: false });
      const sql = (text) => admin.dataSource.query(text);
      // The table has no key, so a chunk that was written twice would show.
      await sql('CREATE TABLE exported (chunk integer)');
      const written = async () =>
        (await sql('SELECT chunk FROM exported ORDER BY chunk')).map(({ chunk }) => chunk);
      const boot = () =>
        startProcess('test/long-runs/fixtures/export-app.ts', {
          database: options,
          chunks: CHUNKS,
        });
      return { admin, sql, written, boot };
    }

    it('leaves each of 200 chunks exactly once, through five kill -9 and two deploys', async () => {
      const { admin, sql, written, boot } = await setUp();
      let node = await boot().ready();
      await admin.controls.runNow('export');
      for (const [index, fault] of FAULTS.entries()) {
        await node.waitForMessage();
        const next = await boot().ready();
        // Every other fault strikes in an open chunk, and the rest wherever the export happens to be.
        const isOpen = index % 2 === 0;
        const reached = 25 * (index + 1);
        await node.request('allow', isOpen ? reached : reached + 20);
        await waitFor(async () => (await written()).length >= reached);
        if (fault === 'kill') await node.kill();
        else {
          const exited = node.terminate();
          await waitFor(async () => {
            const { notes } = (await sql('SELECT notes FROM scheduler_task'))[0];
            return notes?.includes('shuttingDown') || next.messages.length > 0;
          });
          // The node may have gone by now.
          await node.request('allow', CHUNKS).catch(() => {});
          await exited;
        }
        node = next;
        expect((await node.waitForMessage()).resumedAt).toBeGreaterThanOrEqual(reached);
      }
      await node.request('allow', CHUNKS);
      await recorded(admin, { status: 'succeeded' });

      expect(await written()).toEqual(ALL_CHUNKS);
      expect((await history(admin)).map(({ status }) => status)).toEqual([
        ...FAULTS.map((fault) => (fault === 'kill' ? 'lost' : 'skipped')),
        'succeeded',
      ]);
    });

    it('commits no chunk of a frozen node that wakes up after another has gone on', async () => {
      const { admin, written, boot } = await setUp();
      const frozen = await boot().ready();
      await frozen.request('allow', 10);
      await admin.controls.runNow('export');
      await frozen.waitForMessage(({ waitsIn }) => waitsIn === 11);
      frozen.freeze();
      const next = await boot().ready();
      await next.request('allow', 20);
      await next.waitForMessage(({ waitsIn }) => waitsIn === 21);
      frozen.thaw();
      await frozen.request('allow', CHUNKS);
      await frozen.waitForOutput('the node no longer holds the task');
      await next.request('allow', CHUNKS);
      await recorded(admin, { status: 'succeeded' });

      expect(await written()).toEqual(ALL_CHUNKS);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
