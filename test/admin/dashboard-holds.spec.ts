import type { Locator, Page } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { loadApp } from '../upgrades/cluster.js';
import { LIMITS } from './admin-app.js';
import { button, describeInBrowser, OPERATOR } from './browser.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const PAGES = ['', 'tasks', 'task?name=report', 'runs', 'timeline', 'limits', 'calendars', 'nodes'];

function banners(page: Page): Locator {
  return page.getByRole('region', { name: 'Holds' }).getByRole('status');
}

describeInBrowser('a hold in the dashboard', (open, { database: kind, itOnce, startAdmin }) => {
  it('stops everything from the overview, and is released after a confirmation', async () => {
    const admin = await startAdmin({ basicAuth: OPERATOR });
    const page = await open(admin.url, { httpCredentials: OPERATOR });
    const dialog = page.getByRole('dialog');
    await page.getByText('All is well').waitFor();
    await button(page, 'Hold everything').click();
    await button(dialog, 'Go back').click();
    expect(await admin.scheduler.listHolds()).toEqual([]);

    await button(page, 'Hold everything').click();
    await dialog.waitFor();
    await page.keyboard.type('Bad deploy');
    await button(dialog, 'Hold everything').evaluate((element: any) => {
      element.click();
      element.click();
    });
    expect(await banners(page).innerText()).toMatch(
      /^Everything is on hold until it is released\. Set by ops on .+\. Reason: Bad deploy/,
    );
    await page.getByText('Work is on hold').waitFor();
    expect(await page.getByText('All is well').count()).toBe(0);
    expect(admin.changes).toHaveLength(1);

    await button(page, 'Release the hold of everything').click();
    await dialog.getByText('It was set by ops: Bad deploy').waitFor();
    await page.keyboard.press('Enter');
    await dialog.waitFor({ state: 'detached' });
    expect(await admin.scheduler.listHolds()).toHaveLength(1);
    await button(page, 'Release the hold of everything').click();
    await button(dialog, 'Release').click();
    await page.getByText('All is well').waitFor();
    expect(await banners(page).count()).toBe(0);
  });

  it('still asks after a double click, whether its second click hits the answer or the backdrop', async () => {
    const admin = await startAdmin();
    const page = await open(admin.url);
    const dialog = page.getByRole('dialog');
    await button(page, 'Hold everything').click();
    const { x, y } = (await button(dialog, 'Hold everything').boundingBox())!;
    for (const place of [
      { x: x + 10, y: y + 10 },
      { x: 5, y: 5 },
    ]) {
      await page.mouse.move(place.x, place.y);
      await page.mouse.down({ clickCount: 2 });
      await page.mouse.up({ clickCount: 2 });
    }

    await dialog.getByLabel('Reason').fill('Meant');
    await button(dialog, 'Hold everything').click();
    await banners(page).waitFor();
    expect(admin.changes).toEqual([expect.stringContaining('"Meant"')]);
  });

  it("needs a chosen scope, and reads its end in the browser's zone", async () => {
    const admin = await startAdmin({ limits: LIMITS });
    const page = await open(`${admin.url}#/limits`, { timezoneId: 'Asia/Seoul' });
    const dialog = page.getByRole('dialog');
    await button(page, 'Set a hold').click();
    await dialog.getByLabel('Reason').press('Enter');
    expect(await button(dialog, 'Hold').isDisabled()).toBe(true);

    await dialog.getByLabel('What to hold').selectOption({ label: 'report' });
    await dialog.getByLabel('Ends').selectOption({ label: 'At a time…' });
    await dialog.getByLabel('Time, in Asia/Seoul').fill('2020-01-01T09:00');
    await button(dialog, 'Hold').click();
    expect(await dialog.getByRole('alert').innerText()).toMatch(/until/);
    expect(await admin.scheduler.listHolds()).toEqual([]);

    await dialog.getByLabel('Time, in Asia/Seoul').fill('2099-01-01T09:00');
    await button(dialog, 'Hold').click();
    await banners(page).getByText('“report” is on hold until Jan 1, 2099, 09:00:00').waitFor();
    expect(await admin.scheduler.listHolds()).toMatchObject([
      { handler: 'report', until: new Date('2099-01-01T00:00Z'), reason: null },
    ]);
  });

  it("counts its minutes on the database's clock, and says that a longer hold stays", async () => {
    const admin = await startAdmin({ limits: LIMITS });
    const page = await open('about:blank');
    await page.clock.setSystemTime(Date.now() - 86_400_000);
    await page.goto(`${admin.url}#/limits`);
    const dialog = page.getByRole('dialog');
    const holdFor = async (label: string) => {
      await dialog.getByLabel('Ends').selectOption({ label });
      await button(dialog, 'Hold').click();
      await dialog.waitFor({ state: 'detached' });
      const [{ limit, since, until }] = await admin.scheduler.listHolds();
      return [limit, Math.round((Number(until) - Number(since)) / 300_000) * 5];
    };
    await button(page, 'Hold the limit “partner”').click();
    expect(await holdFor('In 1 hour')).toEqual(['partner', 60]);
    await page.getByRole('region', { name: 'partner' }).getByText('Held').waitFor();

    await button(page, 'Hold the limit “partner”').click();
    await dialog.getByText('It is already on hold').waitFor();
    expect(await holdFor('In 15 minutes')).toEqual(['partner', 60]);
  });

  itOnce(
    "is a banner on every page of a phone, whoever set it, and its users' text stays text",
    async () => {
      const admin = await startAdmin({ limits: LIMITS });
      const viewport = { width: 360, height: 700 };
      const page = await open(`${admin.url}#/nodes`, { viewport });
      await page.getByRole('heading', { name: 'node-1' }).waitFor();
      await admin.scheduler.hold({ handler: 'report', by: MARKUP, reason: `${MARKUP}!` });
      await admin.scheduler.hold({ limit: 'mailer', by: 'W'.repeat(255), reason: 'W'.repeat(500) });
      await banners(page).nth(1).waitFor();

      for (const place of [...PAGES, 'no-such-page']) {
        await page.goto(`${admin.url}#/${place}`);
        await page.reload();
        await banners(page).getByText(MARKUP, { exact: true }).waitFor();
        await banners(page).getByText(`${MARKUP}!`).waitFor();
        await waitFor(async () => (await page.getByLabel('Loading').count()) === 0);
        const width = await page.evaluate('document.documentElement.scrollWidth');
        expect([place, width, await banners(page).count()]).toEqual([place, viewport.width, 2]);
        expect(await page.locator('img[src=x]').count()).toBe(0);
      }
    },
  );

  it('names the nodes of the old release, which ignore it', async () => {
    const database = await kind.create();
    const admin = await startAdmin({ database });
    await loadApp('old').request('boot', {
      database,
      options: { nodeId: 'old-1' },
      handlers: ['noop'],
    });
    await admin.scheduler.hold();
    const page = await open(`${admin.url}#/runs`);
    await banners(page).getByText('ignore this hold, and still start tasks: old-1.').waitFor();
    expect((await admin.get('/-/holds')).items).toMatchObject([{ ignoredBy: ['old-1'] }]);
  });

  it('keeps its tasks from looking overdue', async () => {
    const admin = await startAdmin();
    await admin.scheduler.hold();
    const anHourAgo = new Date(Date.now() - 3_600_000);
    await admin.tasks.scheduleOnce('order', anHourAgo, { handler: 'noop' });
    const page = await open(admin.url);
    const overdue = page.locator('[data-tone=overdue]');
    await page.getByText('Work is on hold').waitFor();
    await page.getByRole('region', { name: 'Next jobs' }).getByText('on hold').first().waitFor();
    expect(await overdue.count()).toBe(0);

    await page.getByRole('link', { name: 'Tasks' }).click();
    expect(await page.getByRole('row', { name: 'order' }).innerText()).toMatch(
      /Waits for the hold of everything\s+Held.*on hold/s,
    );
    expect(await overdue.count()).toBe(0);

    await page.getByRole('link', { name: 'order' }).click();
    await page.getByText('The hold of everything, until it is released').waitFor();
    expect(await overdue.count()).toBe(0);
    await button(page, 'Run now').click();
    await page.getByText('The hold does not stop this run').waitFor();
  });

  it('can be seen, but neither set nor released, in read-only mode', async () => {
    const admin = await startAdmin({ readOnly: true, limits: LIMITS });
    await admin.scheduler.hold();
    const page = await open(`${admin.url}#/limits`);
    await banners(page).waitFor();
    await page.getByRole('heading', { name: 'partner' }).waitFor();
    expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
  });
});
