import { startSample } from '../../sample-app/test/start-sample.js';
import { sqlite } from '../support/databases.js';
import { describeInBrowser } from './browser.js';

let sample: Awaited<ReturnType<typeof startSample>>;

beforeAll(async () => {
  sample = await startSample(await sqlite.create());
});

/** As another node than the one that serves the page sees it. */
async function read(name: string): Promise<any> {
  return (await fetch(`${sample.nodeUrls.at(-1)}/admin/schedules/${name}`)).json();
}

it('serves the dashboard at the address that the sample prints', async () => {
  const response = await fetch(sample.dashboardUrl, { headers: { accept: 'text/html' } });
  expect(await response.text()).toContain('dashboard.js');
});

describeInBrowser(
  'an operator of the sample cluster',
  (open) => {
    it('edits a cron, is refused a bad one, pauses, and runs the job now', async () => {
      const page = await open(sample.dashboardUrl);
      const button = (name: string) => page.getByRole('button', { name, exact: true });
      const dialog = page.getByRole('dialog');
      await page.getByRole('navigation').getByRole('link', { name: 'Tasks' }).click();
      await page.getByLabel('Search by name').fill('weekday');
      await page.getByRole('link', { name: 'weekday-reminders' }).click();

      await button('Edit schedule').click();
      await page.getByLabel('Cron expression').fill('0 0 25 * * *');
      await button('Save').click();
      await dialog.getByText(/Not saved.*25/).waitFor();
      expect((await read('weekday-reminders')).source).toBe('code');

      await page.getByLabel('Cron expression').fill('0 30 7 29 2 *');
      await dialog.getByText('Next runs in Asia/Seoul').waitFor();
      await dialog
        .getByText(/Feb 29, .*07:30:00/)
        .first()
        .waitFor();
      await button('Save').click();
      await page.getByText('The schedule table').waitFor();
      expect(await read('weekday-reminders')).toMatchObject({
        schedule: { cron: '0 30 7 29 2 *', timeZone: 'Asia/Seoul' },
        nextRunAt: expect.stringContaining('-02-28T22:30:00'),
      });

      await button('Pause').click();
      await button('Resume').waitFor();
      expect((await read('weekday-reminders')).state).toBe('paused');

      const askedAt = Date.now();
      await button('Run now').click();
      await dialog.getByRole('button', { name: 'Run now' }).click();
      await page.getByRole('cell', { name: 'Succeeded' }).first().waitFor();
      await page.getByRole('img', { name: /Durations of the last/ }).waitFor();
      const { lastSuccessAt } = await read('weekday-reminders');
      expect(Date.parse(lastSuccessAt)).toBeGreaterThanOrEqual(askedAt);
    });

    it("finds a failure on the overview, and reads its stack and its cause's", async () => {
      const page = await open(`${sample.dashboardUrl}#/tasks`);
      await page.getByLabel('Search by name').fill('import');
      await page.getByRole('button', { name: 'Run now: import-prices' }).click();
      await page.getByRole('dialog').getByRole('button', { name: 'Run now' }).click();
      await page.getByRole('navigation').getByRole('link', { name: 'Overview' }).click();
      const attention = page.getByRole('region', { name: 'Needs attention' });
      await attention.getByRole('link', { name: 'import-prices' }).click();
      await page.getByRole('heading', { name: 'import-prices' }).waitFor();
      await page
        .getByRole('link', { name: "Cannot read the supplier's price list" })
        .first()
        .click();

      await page.reload();
      const stack = await page.getByLabel('Stack').first().innerText();
      expect(stack).toMatch(/Cannot read the supplier's price list\n\s+at .*sample-app/);
      await page.getByText(/Caused by .*ENOENT/).waitFor();
    });

    it('sees every node, and its runs on the timeline', async () => {
      const page = await open(`${sample.dashboardUrl}#/nodes`);
      await page.getByRole('heading', { level: 2 }).nth(2).waitFor();
      const nodes = await page.getByRole('heading', { level: 2 }).allInnerTexts();
      await page.getByRole('link', { name: 'Timeline' }).click();
      for (const name of nodes) await page.getByRole('region', { name, exact: true }).waitFor();
      await page.locator('.track a[data-tone=succeeded]').first().dispatchEvent('click');
      expect(nodes).toContain(await page.locator('dialog dt:text-is("Node") + dd').innerText());
    });
  },
  ['sqlite'],
);
