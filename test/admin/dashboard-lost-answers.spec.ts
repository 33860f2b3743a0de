import type { Page } from 'playwright-core';
import { throughProxy } from '../support/proxy.js';
import { type AdminApp, MONTHLY, YEARLY } from './admin-app.js';
import { button, describeInBrowser } from './browser.js';

const NOOP = { handler: 'noop' };

/** Answers the next change as a proxy does that has lost the server, after or without passing it on. */
async function loseAnswer(page: Page, answer: number | 'none', isDelivered = true): Promise<void> {
  await page.unrouteAll();
  await page.route('**/*', async (route) => {
    if (route.request().method() === 'GET') return route.continue();
    if (isDelivered) await route.fetch();
    if (answer === 'none') return route.abort();
    return route.fulfill({ status: answer, contentType: 'text/html', body: '<h1>Gateway</h1>' });
  });
}

async function agreeTo(page: Page, action: string, yes = action): Promise<void> {
  await button(page, action).click();
  await button(page.getByRole('dialog'), yes).click();
}

describeInBrowser('a change whose answer is lost', (open, { startAdmin, database }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin();
  });

  it('is reported as saved if it was, as not saved if it was refused, and else as unknown', async () => {
    const page = await open(`${admin.url}#/task?name=report&edit=schedule`);
    await button(page, 'Monthly').click();
    // A node of an older release refuses a condition like any parameter that it does not know.
    await page.route(/ifVersion/, (route) =>
      route.continue({ url: `${route.request().url()}&new=1` }),
    );
    await button(page, 'Save').click();
    await page.getByText('Not saved. A node of an older release answered').waitFor();

    await loseAnswer(page, 504, false);
    await button(page, 'Save').click();
    await page.getByText('It is unknown whether the schedule was saved').waitFor();
    expect(await page.getByText('Not saved').count()).toBe(0);

    await loseAnswer(page, 'none');
    await button(page, 'Save').click();
    await page.getByText('Saved the schedule of report').waitFor();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect((await admin.get('/report')).schedule.cron).toBe('0 0 1 * *');
  });

  it('is looked up for each other action, or reported as unknown', async () => {
    await admin.tasks.scheduleTask('invoice', MONTHLY, NOOP);
    await admin.scheduler.setCalendar('bank', {});
    const page = await open(`${admin.url}#/task?name=invoice`);
    const reports = (text: string) => page.locator('.toast').getByText(text).waitFor();
    await loseAnswer(page, 502);
    await button(page, 'Pause').click();
    await reports('Paused invoice');
    await agreeTo(page, 'Run now');
    await reports('It is unknown whether invoice was asked to run');

    await button(page, 'Backfill').click();
    await page.getByRole('dialog').getByLabel('From', { exact: true }).fill('2020-01-01');
    await page.getByRole('dialog').getByLabel('To', { exact: true }).fill('2020-03-31');
    await button(page, 'Queue 3 ticks').click();
    await reports('Queued the backfill of invoice');
    await agreeTo(page, 'Cancel backfill');
    await reports('The backfill of invoice has no tick left');
    await agreeTo(page, 'Cancel task');
    await reports('Cancelled invoice');

    await page.getByRole('link', { name: 'Limits' }).click();
    await agreeTo(page, 'Hold everything');
    await reports('Held everything');
    await agreeTo(page, 'Release the hold of everything', 'Release');
    await reports('Released the hold of everything');
    await page.goto(`${admin.url}#/calendar?name=bank&year=2060`);
    await agreeTo(page, 'Thursday, January 1, 2060: Working day', 'Make it a holiday');
    await reports('Made Thursday, January 1, 2060 a holiday');
  });

  if (database.name === 'sqlite') return;
  it("is reported as saved if only the database's reply was lost", async () => {
    const { proxy, options } = await throughProxy(await database.create());
    const proxied = await startAdmin({ database: options });
    await proxied.tasks.scheduleTask('digest', YEARLY, NOOP);
    const page = await open(`${proxied.url}#/task?name=digest&edit=schedule`);
    await button(page, 'Monthly').click();
    const [response] = await Promise.all([
      page.waitForResponse(/ifVersion/),
      proxy.loseReply(/INSERT INTO \S*scheduler_schedule/),
      button(page, 'Save').click(),
    ]);
    expect(response.status()).toBe(503);
    await page.getByText('Saved the schedule of digest').waitFor();
  });
});
