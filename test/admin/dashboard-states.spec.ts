import type { Route } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { startAdmin, YEARLY } from './admin-app.js';
import { describeInBrowser } from './browser.js';

describeInBrowser('the dashboard', (open) => {
  it('shows that it is loading, then why it failed, then that there is nothing', async () => {
    const admin = await startAdmin();
    const page = await open(`${admin.url}#/nodes`);
    const held: Route[] = [];
    await page.route(/runs\?limit=50$/, (route) => void held.push(route), { times: 1 });
    await page.getByRole('button', { name: 'Live updates' }).click();
    await page.getByRole('link', { name: 'Runs', exact: true }).click();
    await page.getByRole('region', { name: 'All tasks' }).getByLabel('Loading').waitFor();

    const route = await waitFor(() => held[0]);
    await route.fulfill({ status: 503, json: { message: 'No database' } });
    expect(await page.getByRole('alert').innerText()).toMatch(/not be loaded\s+No database/);
    await page.getByRole('button', { name: 'Try again' }).click();
    await page.getByText('No runs yet').waitFor();
  });

  it.each([
    ['all', []],
    ['failures', [expect.stringContaining('History keeps only failures')]],
    ['none', [expect.stringContaining('History is off')]],
  ] as const)('says what a history of %s leaves out', async (keep, notices) => {
    const admin = await startAdmin({ history: { keep } });
    const page = await open(`${admin.url}#/runs`);
    await page.getByText('No runs yet').waitFor();
    expect(await page.getByRole('status').allInnerTexts()).toEqual(notices);
  });

  it("shows a job's whole name, and each page's on one line, at every width", async () => {
    const admin = await startAdmin();
    const name = 'ReportsService.sendDaily';
    await admin.tasks.scheduleTask(name, YEARLY, { handler: 'noop' });
    const page = await open(`${admin.url}#/tasks`);
    const link = page.getByRole('link', { name });
    const tab = page.getByRole('navigation').getByRole('link', { name: 'Timeline' });
    // Each side of each breakpoint.
    for (const width of [800, 999, 1000, 1199, 1200]) {
      await page.setViewportSize({ width, height: 800 });
      const isCut = await link.evaluate(
        (element) =>
          element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight,
      );
      const isWrapped = (await tab.boundingBox())!.height > 40;
      expect({ width, isCut, isWrapped }).toEqual({ width, isCut: false, isWrapped: false });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
    }
  });
});
