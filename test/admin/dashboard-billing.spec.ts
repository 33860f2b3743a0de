import type { Locator, Page, Route } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY, PAYDAY } from './admin-app.js';
import { button, describeInBrowser } from './browser.js';

/** Waits until the list holds exactly these times, and fails with what it last held. */
async function expectTicks(list: Locator, expected: string[]): Promise<void> {
  const read = async () =>
    (await list.getByRole('listitem').allInnerTexts()).map((text) => text.split('\n')[0]!.trim());
  await waitFor(async () => (await read()).join() === expected.join()).catch(() => {});
  expect(await read()).toEqual(expected);
}

async function enterRange(page: Page, from: string, to: string): Promise<void> {
  await page.getByRole('dialog').getByLabel('From', { exact: true }).fill(from);
  await page.getByRole('dialog').getByLabel('To', { exact: true }).fill(to);
}

describeInBrowser("a task's page", (open, { startAdmin }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin({ timeZone: 'Asia/Tokyo' });
    await admin.scheduler.setCalendar('bank', { holidays: ['2060-03-31'] });
  });

  it('shows the ticks that bounds and a calendar leave, and links to the calendar', async () => {
    await admin.tasks.scheduleTask('payday', { ...PAYDAY, calendar: 'bank' }, { handler: 'noop' });
    const page = await open(`${admin.url}#/task?name=payday`);
    await page.getByText((await admin.get('/payday')).schedule.description).waitFor();
    await expectTicks(
      page.getByRole('list', { name: 'Next ticks' }),
      ['Fri, Jan 30', 'Fri, Feb 27', 'Tue, Mar 30'].map((day) => `${day}, 2060, 09:00:00`),
    );
    await page.getByRole('link', { name: 'bank' }).click();
    await page.getByRole('heading', { name: 'bank' }).waitFor();
  });

  it('moves an interval to another zone, replaces it by a cron, and returns to it', async () => {
    await admin.tasks.scheduleTask('edited', { ...PAYDAY, calendar: 'bank' }, { handler: 'noop' });
    const page = await open(`${admin.url}#/task?name=edited&edit=schedule`);
    const save = async (agreement?: string) => {
      await button(page, 'Save').click();
      if (agreement) await button(page, agreement).click();
      await page.getByRole('dialog').first().waitFor({ state: 'detached' });
      return admin.get('/edited');
    };
    await page.getByText('replaces its interval, and keeps its bounds and its calendar').waitFor();
    await page.getByLabel('Time zone').fill('Europe/Paris');
    await page.getByText('Next runs in Europe/Paris').waitFor();
    expect((await save()).schedule).toMatchObject({ type: 'every', timeZone: 'Europe/Paris' });

    await page.getByText('The schedule table').waitFor();
    await button(page, 'Edit schedule').click();
    await page.getByLabel('Cron expression').fill('0 7 15 * *');
    await expectTicks(
      page.getByRole('list', { name: 'Next runs' }),
      ['Fri, Feb 13', 'Mon, Mar 15', 'Thu, Apr 15'].map((day) => `${day}, 2060, 07:00:00`),
    );
    expect((await save('Replace the interval')).schedule).toMatchObject({
      cron: '0 7 15 * *',
      calendar: 'bank',
    });

    await page.getByText('0 7 15 * *').waitFor();
    await button(page, 'Edit schedule').click();
    await page.getByLabel('Cron expression').fill('');
    await page.getByLabel('Time zone').fill('');
    expect(await save()).toMatchObject({ source: 'code', schedule: { type: 'every' } });
  });

  it("reads a cron that replaces a fixed rate in the module's zone", async () => {
    await admin.tasks.scheduleTask('poll', { fixedRate: '1d' }, { handler: 'noop' });
    const page = await open(`${admin.url}#/task?name=poll&edit=schedule`);
    await button(page, 'Daily at 03:00').click();
    await page.getByText('Next runs in Asia/Tokyo').waitFor();
    await button(page, 'Save').click();
    await button(page, 'Replace the interval').click();
    await page.getByText('Saved the schedule of poll').waitFor();
    expect((await admin.get('/poll')).schedule.timeZone).toBe('Asia/Tokyo');
  });

  it('queues only the range that it shows, once, and can cancel it', async () => {
    await admin.tasks.scheduleTask('invoice', MONTHLY, { handler: 'noop' });
    await admin.send('POST', '/invoice/pause');
    const page = await open(`${admin.url}#/task?name=invoice`);
    await button(page, 'Backfill').click();
    await enterRange(page, '2020-01-01', '2020-02-30');
    await page.getByRole('dialog').getByRole('alert').getByText('does not exist').waitFor();
    expect(await button(page, 'Queue').isDisabled()).toBe(true);
    await enterRange(page, '2020-01-01', '2020-12-31');
    await button(page, 'Queue 12 ticks').waitFor();

    // While the next preview is on its way, Enter queues neither the old range nor the new one.
    const held: Route[] = [];
    await page.route(/backfill.*03-31/, (route) => void held.push(route), { times: 1 });
    await enterRange(page, '2020-01-01', '2020-03-31');
    await page.keyboard.press('Enter');
    const preview = await waitFor(() => held[0]);
    await page.keyboard.press('Enter');
    await preview.continue();
    await expectTicks(
      page.getByRole('list', { name: 'Ticks', exact: true }),
      ['Fri, Jan 31', 'Sat, Feb 29', 'Tue, Mar 31'].map((day) => `${day}, 2020, 09:00:00`),
    );

    await button(page, 'Queue 3 ticks').evaluate((element: any) => {
      element.click();
      element.click();
    });
    await page.getByText('A backfill has 3 ticks left').waitFor();
    await page.getByText('It waits until the task is resumed').waitFor();
    await button(page, 'Cancel backfill').click();
    await button(page.getByRole('dialog'), 'Cancel backfill').click();
    await page.getByText('Dropped 3 ticks of invoice').waitFor();
    await page.getByText('A backfill has').waitFor({ state: 'detached' });
    expect(admin.changes.filter((change) => change.startsWith('Queued'))).toEqual([
      expect.stringContaining(
        '3 ticks from "2020-01-31T08:00:00.000Z" to "2020-03-31T07:00:00.000Z"',
      ),
    ]);
  });

  it('shows both ends of 10,000 ticks on a phone, and says why it refuses more', async () => {
    const schedule = { cron: '* * * * *', timeZone: 'UTC' };
    await admin.tasks.scheduleTask('minutely', schedule, { handler: 'noop' });
    const viewport = { width: 360, height: 600 };
    const page = await open(`${admin.url}#/task?name=minutely&edit=backfill`, { viewport });
    await enterRange(page, '2020-01-01', '2020-01-07 22:39');
    const queue = (await button(page, 'Queue 10,000 ticks').boundingBox())!;
    expect(queue.y + queue.height).toBeLessThan(viewport.height);
    const ticks = await page.getByRole('dialog').getByRole('listitem').allInnerTexts();
    expect(ticks).toHaveLength(51);
    expect(ticks.join()).toMatch(/^Wed, Jan 1, 2020, 00:00:00.*9,950 more.*Jan 7, 2020, 22:39:00/s);

    await enterRange(page, '2020-01-01', '2020-01-07 22:40');
    expect(await page.getByRole('dialog').getByRole('alert').innerText()).toMatch(/10,?000/);
  });

  it('offers only what still works for a recurring task that is done', async () => {
    const schedule = { every: { days: 1 }, startAt: new Date(Date.now() + 500), times: 1 };
    await admin.tasks.scheduleTask('ended', schedule, { handler: 'noop', payload: 'kept' });
    await waitFor(async () => (await admin.get('/ended')).state === 'done');
    const page = await open(`${admin.url}#/task?name=ended`);
    await page.getByText('Its schedule has ended').waitFor();
    await page.getByRole('region', { name: 'Payload' }).getByText('kept').waitFor();
    const buttons = await page.getByRole('main').getByRole('button').allInnerTexts();
    expect(buttons.map((text) => text.trim())).toEqual(['Cancel task', 'Backfill']);
    await button(page, 'Cancel task').click();
    await button(page.getByRole('dialog'), 'Cancel task').click();
    await page.getByText('Cancelled ended').waitFor();
  });

  it('offers no backfill for a one-off', async () => {
    await admin.tasks.scheduleOnce('order', { delay: '1d' }, { handler: 'noop' });
    const page = await open(`${admin.url}#/task?name=order&edit=backfill`);
    await button(page, 'Run now').waitFor();
    expect(await page.getByText('Backfill').count()).toBe(0);
  });
});
