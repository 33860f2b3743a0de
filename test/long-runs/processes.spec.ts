import { history, recorded, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

jest.setTimeout(180_000);

const CHUNKS = 200;
const FAULTS = ['kill', 'kill', 'deploy', 'kill', 'kill', 'kill', 'deploy'] as const;

describeEachDatabase(
  'an export in real processes',
  (database) => {
    it('leaves each of 200 chunks exactly once, through five kill -9 and two deploys', async () => {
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

      expect(await written()).toEqual(Array.from({ length: CHUNKS }, (_, index) => index + 1));
      expect((await history(admin)).map(({ status }) => status)).toEqual([
        ...FAULTS.map((fault) => (fault === 'kill' ? 'lost' : 'skipped')),
        'succeeded',
      ]);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
