import type { Locator } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY } from './admin-app.js';
import { button, describeInBrowser, refresh } from './browser.js';

const NOOP = { handler: 'noop' };
const ZONE = 'America/Indiana/Indianapolis';

/** Whether no edge of the element, or of one that holds it, cuts its text. */
function isWhole(text: Locator): Promise<boolean> {
  return text.evaluate((element: any) => {
    const { right } = element.getBoundingClientRect();
    for (let holder = element; holder && !holder.open; holder = holder.parentElement) {
      if (holder.getBoundingClientRect().right < right - 1) return false;
    }
    return element.scrollWidth <= element.clientWidth;
  });
}

// The browser alone decides these, so one database is enough.
describeInBrowser(
  'the dashboard',
  (open, { startAdmin }) => {
    let admin: AdminApp;
    beforeAll(async () => {
      admin = await startAdmin();
      await admin.tasks.scheduleTask('invoice', MONTHLY, NOOP);
    });

    it('returns to the scroll position on Back, and to the top on a link', async () => {
      const entries = Array.from({ length: 45 }, (_, index) => ({
        name: `row-${10 + index}`,
        when: { delay: '1d' },
        work: NOOP,
      }));
      await admin.tasks.scheduleMany(entries);
      const page = await open(`${admin.url}#/tasks?kind=stored`);
      const position = () => page.evaluate<number>('scrollY');
      const link = page.getByRole('link', { name: 'row-45' });
      await link.scrollIntoViewIfNeeded();
      const left = await position();
      expect(left).toBeGreaterThan(1000);
      await link.click();
      await page.getByText('Stored task', { exact: false }).first().waitFor();
      await button(page, 'Cancel task').waitFor();
      expect(await position()).toBe(0);

      await page.goBack();
      await waitFor(async () => (await position()) === left);
      await page.getByRole('link', { name: 'Nodes' }).click();
      await page.getByRole('link', { name: 'Tasks' }).click();
      await page.getByRole('link', { name: 'report' }).waitFor();
      expect(await position()).toBe(0);
    });

    it('closes each dialog on Back, and leaves none behind that button', async () => {
      const page = await open(`${admin.url}#/limits`);
      const dialog = page.getByRole('dialog');
      const closeEach = async (...openers: string[]) => {
        const address = page.url();
        for (const opener of openers) {
          for (const close of [() => page.goBack(), () => button(dialog, 'Go back').click()]) {
            await button(page, opener).click();
            await dialog.waitFor();
            await close();
            await dialog.waitFor({ state: 'detached' });
            expect([page.url(), (await page.locator(':focus').innerText()).trim()]).toEqual([
              address,
              opener,
            ]);
          }
        }
      };
      await closeEach('Hold everything');
      await page.goto(`${admin.url}#/task?name=invoice`);
      await closeEach('Cancel task', 'Edit schedule', 'Backfill');
      await page.goBack();
      await page.getByRole('heading', { name: 'Limits' }).waitFor();
      expect(admin.changes).toEqual([]);
    });

    it('keeps the focus on a button while rows come and go, and in its card if it goes itself', async () => {
      const add = (name: string) => admin.tasks.scheduleOnce(name, { delay: '1d' }, NOOP);
      for (const name of ['key-4', 'key-5', 'key-6']) await add(name);
      const page = await open(`${admin.url}#/tasks?search=key-`);
      await button(page, 'Pause: key-6').focus();
      for (const name of ['key-1', 'key-2', 'key-3']) await add(name);
      await admin.tasks.cancelTask('key-5');
      await refresh(page);
      await button(page, 'Pause: key-1').waitFor();
      await page.keyboard.press('Enter');
      await button(page, 'Resume: key-6').waitFor();
      expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Resume: key-6');

      await admin.scheduler.updateSchedule('report', { timeZone: 'UTC' });
      await page.goto(`${admin.url}#/task?name=report`);
      await button(page, 'Reset to code').focus();
      await admin.scheduler.resetSchedule('report');
      await refresh(page);
      await button(page, 'Reset to code').waitFor({ state: 'detached' });
      expect(await page.evaluate('document.activeElement.ariaLabel')).toBe('Schedule');
    });

    it("shows a task's whole zone on a phone and on a tablet", async () => {
      await admin.tasks.scheduleTask('zoned', { cron: '0 30 9 * * MON-FRI', timeZone: ZONE }, NOOP);
      const page = await open(admin.url);
      for (const place of [
        'tasks?search=zoned',
        'task?name=zoned',
        'task?name=zoned&edit=schedule',
      ]) {
        await page.goto(`${admin.url}#/${place}`);
        const zone = place.includes('edit')
          ? page.getByLabel('Time zone')
          : page.getByText(ZONE, { exact: true });
        for (const width of [360, 820]) {
          await page.setViewportSize({ width, height: 800 });
          expect([place, width, await isWhole(zone)]).toEqual([place, width, true]);
        }
      }
    });

    it("shows a run's progress in its task's row", async () => {
      await admin.tasks.scheduleOnce('export', { delay: 0 }, async (run) => {
        run.progress({ done: 25, total: 100 });
        await new Promise((resolve) => run.signal.addEventListener('abort', resolve));
      });
      await waitFor(async () => (await admin.get('/export')).running?.progress);
      const page = await open(`${admin.url}#/tasks?search=export`);
      const bar = page.getByRole('row', { name: 'export' }).getByRole('progressbar');
      expect(await bar.getAttribute('aria-valuenow')).toBe('25');
    });
  },
  ['sqlite'],
);
