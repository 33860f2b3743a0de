import type { DataSourceOptions } from 'typeorm';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { describeInBrowser } from './browser.js';

function startNode(dataSource: DataSourceOptions, nodeId: string, options: object = {}) {
  return startProcess('test/admin/fixtures/node.ts', { dataSource, nodeId, ...options }).ready();
}

describeInBrowser(
  'a cluster with default settings',
  (open, { database }) => {
    it('is not well 16 s after two of its three nodes were killed', async () => {
      const options = await database.create();
      const [survivor, ...killed] = await Promise.all(
        ['a', 'b', 'c'].map((nodeId) => startNode(options, nodeId)),
      );
      const url = await survivor.request('url');
      const page = await open(url);
      await page.getByText('All is well').waitFor();

      await Promise.all(killed.map((node) => node.kill()));
      // The page reads every 3 s, so the answer must be there after 13 s. A slow machine only asks later.
      const killedAt = Date.now();
      await waitFor(() => Date.now() >= killedAt + 13_000);
      const { cluster }: any = await (await fetch(`${url}/-/health`)).json();
      expect(cluster.nodes.map(({ nodeId }) => nodeId)).toEqual(expect.arrayContaining(['b', 'c']));
      const silent = page.getByRole('link', { name: '2 nodes went silent' });
      await silent.waitFor();
      expect(await page.getByText('All is well').count()).toBe(0);
      expect(await page.getByRole('link', { name: /^Live nodes/ }).innerText()).toMatch(/2 silent/);

      await silent.click();
      await page.getByRole('region', { name: 'b', exact: true }).getByText('Silent').waitFor();
      await page.getByRole('region', { name: 'a', exact: true }).getByText('Runs tasks').waitFor();
    });
  },
  ['sqlite'],
);

describeInBrowser('a node that was killed in a run', (open, { database, startAdmin }) => {
  it('needs attention with its lost run, though the task has recovered, unlike one that shut down', async () => {
    const options = await database.create();
    const quick = { lease: '2s', pollInterval: '50ms', refreshInterval: '100ms' };
    // The app that serves the page has the same `nodeId`, as a node has after a restart.
    const killed = await startNode(options, 'node-1', { ...quick, hangs: true });
    await killed.request('export');
    await killed.waitForMessage();
    await killed.kill();
    const heir = await startNode(options, 'heir', quick);
    await heir.waitForMessage();
    await heir.terminate();

    const admin = await startAdmin({ database: options });
    const page = await open(admin.url);
    const attention = page.getByRole('region', { name: 'Needs attention' });
    await attention.getByRole('link', { name: '1 node died in the last hour' }).waitFor();
    expect(await attention.getByRole('link').allInnerTexts()).toEqual([
      '1 node died in the last hour',
      '1 run lost in the last hour',
    ]);
    expect(await admin.get('/-/nodes')).toMatchObject({
      items: [{ nodeId: 'node-1', state: 'live' }],
      dead: [{ nodeId: 'node-1', state: 'dead', running: 0 }],
    });
    const statuses = page.locator('tbody .badge');
    await attention.getByRole('link', { name: /run lost/ }).click();
    await page.getByRole('region', { name: 'All tasks' }).locator('tbody').waitFor();
    expect(await statuses.allInnerTexts()).toEqual(['Lost']);

    await admin.scheduler.runAndWait('report');
    await page.getByRole('navigation').getByRole('link', { name: 'Nodes' }).click();
    const dead = page.getByRole('region', { name: 'Died in the last hour' });
    await dead.getByRole('link', { name: 'Runs on node-1' }).click();
    await statuses.first().waitFor();
    expect(await statuses.allInnerTexts()).toEqual(['Lost']);

    await page.goBack();
    await page
      .getByRole('region', { name: 'node-1' })
      .getByRole('link', { name: 'Runs on' })
      .click();
    await statuses.first().waitFor();
    expect(await page.locator('tbody .name').allInnerTexts()).toEqual(['report']);
  });
});
