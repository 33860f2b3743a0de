import type { Locator } from 'playwright-core';
import { startNode } from '../engine/node.js';
import { fillLimits, LIMITS } from './admin-app.js';
import { describeInBrowser } from './browser.js';

const MARKUP = '<img src=x onerror=alert(1)>';

async function textOf(element: Locator): Promise<string> {
  return (await element.innerText()).replace(/\s+/g, ' ');
}

describeInBrowser('limits in the dashboard', (open, { database: kind, startAdmin }) => {
  it('show their use and backlog, and follow them', async () => {
    const admin = await startAdmin({ limits: LIMITS });
    await fillLimits(admin);
    const page = await open(`${admin.url}#/limits`);
    const partner = page.getByRole('region', { name: 'partner' });
    expect(await textOf(partner)).toMatch(
      /Running 1 of 2 Backlog 1 task The oldest fell due .+ For each key 1 at a time, 30 per 1m Known to 1 node/,
    );
    expect(await partner.getByRole('meter').getAttribute('aria-valuenow')).toBe('1');
    expect(await textOf(page.getByRole('region', { name: 'mailer' }))).toContain(
      'Running 0 Started 2 of 2 in the last 1h Backlog 1 task',
    );

    await admin.scheduler.abortRun('ann-1');
    await partner.getByText('0 of 2').waitFor();
    await partner.getByText('None').waitFor();
  });

  it('name the nodes that apply other numbers', async () => {
    const database = await kind.create();
    const admin = await startAdmin({ database, limits: LIMITS });
    await startNode(database, { nodeId: 'node-2', limits: { partner: { concurrency: 9 } } });
    const page = await open(`${admin.url}#/limits`);
    const partner = page.getByRole('region', { name: 'partner' });
    expect(await textOf(partner.getByRole('status'))).toBe(
      'Some nodes apply other numbers: node-2.',
    );
  });

  it('say how to add one when there is none', async () => {
    const page = await open(`${(await startAdmin()).url}#/limits`);
    await page.getByText('No limits yet').waitFor();
    expect(await page.getByRole('button', { name: 'Hold everything' }).count()).toBe(1);
  });

  it('are named by a task that waits, with its key as text and its priority, on a phone', async () => {
    const admin = await startAdmin({ limits: LIMITS });
    const key = MARKUP.padEnd(255, 'W');
    await fillLimits(admin, key);
    const viewport = { width: 360, height: 700 };
    const page = await open(`${admin.url}#/tasks`, { viewport });
    const width = () => page.evaluate('document.documentElement.scrollWidth');
    expect(await textOf(page.getByRole('row', { name: 'mail-3' }))).toMatch(
      /Waits for the limit “mailer” Limited .* limit: mailer in its turn/,
    );
    expect(await textOf(page.getByRole('row', { name: 'ann-2' }))).toContain(
      `limit: partner key: ${key} priority: low`,
    );
    await page.getByText("Waits for its key's share of the limit “partner”").waitFor();
    expect(await width()).toBe(viewport.width);

    await page.getByRole('link', { name: 'ann-2' }).click();
    expect(await textOf(page.getByRole('region', { name: 'Policy' }))).toContain(
      `Limit partner Limit key ${key} Priority Low`,
    );
    expect([await width(), await page.locator('img[src=x]').count()]).toEqual([viewport.width, 0]);
    await page.getByRole('link', { name: "Its key's share of the limit “partner”" }).click();
    await page.getByRole('heading', { name: 'partner' }).waitFor();
    expect(await width()).toBe(viewport.width);
  });
});
