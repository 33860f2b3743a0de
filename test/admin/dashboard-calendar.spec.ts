import type { Page } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY, PAYDAY } from './admin-app.js';
import { button, describeInBrowser } from './browser.js';

const BANK = { holidays: ['2060-01-01'], workdays: ['2060-01-03'] };

const focused = (page: Page) => page.locator(':focus').getAttribute('aria-label');

describeInBrowser("a calendar's page", (open, { startAdmin }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin();
  });

  const overridesOf = async (name: string) =>
    (await admin.get(`/-/calendar?name=${name}`)).overrides;

  it('is reached from the list, shows its name as text, and has the same days in any zone', async () => {
    const name = '<img src=x onerror=alert(1)> 50%/#&';
    await admin.scheduler.setCalendar(name, { weekend: ['FRI', 'SAT'], holidays: ['2060-01-01'] });
    const page = await open(admin.url, { timezoneId: 'America/Los_Angeles' });
    await page.getByRole('link', { name: 'Calendars' }).click();
    await page.getByText('Weekend: Fri, Sat · 1 holiday, the last on 2060-01-01').waitFor();
    await page.getByRole('link', { name }).click();
    await page.getByRole('heading', { name }).waitFor();
    expect(await page.locator('img[src=x]').count()).toBe(0);

    await page.goto(`${page.url()}&year=2059`);
    await page.getByRole('link', { name: '2060' }).click();
    await page.getByLabel('Thursday, January 1, 2060: Holiday').waitFor();
    await page.getByLabel('Friday, January 2, 2060: Weekend').waitFor();
    await page.getByLabel('Sunday, February 29, 2060: Working day').waitFor();
    expect(await page.locator('button.day').count()).toBe(366);
  });

  it('changes a day and undoes that by keyboard, each after a confirmation', async () => {
    await admin.scheduler.setCalendar('keys', BANK);
    const page = await open(`${admin.url}#/calendar?name=keys&year=2060`);
    const press = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const answer = async (question: RegExp, ...keys: string[]) => {
      await press('Space');
      await page.getByRole('dialog', { name: question }).getByText('runs at once').waitFor();
      await press(...keys);
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    };
    await page.getByRole('link', { name: '2061' }).focus();
    await press('Tab', 'ArrowLeft', 'ArrowRight', 'ArrowRight');
    expect(await focused(page)).toBe('Saturday, January 3, 2060: Worked weekend day');
    await press(...Array<string>(5).fill('ArrowDown'), 'ArrowLeft');
    expect(await focused(page)).toBe('Friday, February 6, 2060: Working day');

    await answer(/^Make Friday, February 6, 2060 a holiday/, 'Enter');
    expect(await overridesOf('keys')).toEqual([]);
    await answer(/a holiday/, 'Tab', 'Enter');
    await waitFor(async () => (await focused(page))?.endsWith('Holiday, set by an operator'));
    expect(await overridesOf('keys')).toEqual([{ day: '2060-02-06', working: false }]);

    await answer(/^Return Friday, February 6, 2060/, 'Tab', 'Enter');
    await waitFor(async () => (await focused(page))?.endsWith('Working day'));
    expect(await overridesOf('keys')).toEqual([]);
    expect(await page.locator('.day[tabindex="0"]').count()).toBe(1);
  });

  it('makes a holiday and a weekend day working days on a phone', async () => {
    await admin.scheduler.setCalendar('phone', BANK);
    const phone = { viewport: { width: 360, height: 700 }, hasTouch: true };
    const page = await open(`${admin.url}#/calendar?name=phone&year=2060`, phone);
    for (const [day, kind] of [
      ['January 1', 'Working day'],
      ['January 4', 'Worked weekend day'],
    ]) {
      await page.getByLabel(`${day}, 2060`).tap();
      await button(page, 'Make it a working day').tap();
      await page.getByLabel(`${day}, 2060: ${kind}, set by an operator`).waitFor();
    }
  });

  it('is where a health problem of the calendar leads', async () => {
    await admin.scheduler.setCalendar('old', { holidays: ['2020-01-01'] });
    await admin.tasks.scheduleTask('payday', { ...PAYDAY, calendar: 'old' }, { handler: 'noop' });
    const { message } = await waitFor(async () =>
      (await admin.get('/-/health')).tasks.problems.find(({ name }: any) => name === 'old'),
    );
    const page = await open(admin.url);
    await page.getByRole('region', { name: 'Needs attention' }).getByRole('link').click();
    await page.getByRole('heading', { name: 'old' }).waitFor();
    await page.getByRole('status').getByText(message).waitFor();

    await page.goto(`${admin.url}#/calendar?name=nowhere&year=x`);
    await page.getByText('No calendar has this name').waitFor();
  });

  it('can only be viewed in read-only mode, like a backfill', async () => {
    const viewer = await startAdmin({ readOnly: true });
    await viewer.scheduler.setCalendar('bank', BANK);
    await viewer.tasks.scheduleTask('invoice', MONTHLY, { handler: 'noop' });
    await viewer.scheduler.pauseTask('invoice');
    await viewer.scheduler.backfill('invoice', { from: '2020-01-01', to: '2020-01-31' });
    const page = await open(`${viewer.url}#/calendar?name=bank&year=2060`);
    await page.getByLabel('January 1, 2060: Holiday').click();
    await page.keyboard.press('ArrowDown');
    expect(await focused(page)).toBe('Thursday, January 8, 2060: Working day');
    expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
    expect(await page.getByRole('dialog').count()).toBe(0);

    await page.goto(`${viewer.url}#/task?name=invoice&edit=backfill`);
    await page.getByText('A backfill has 1 tick left').waitFor();
    expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
  });
});
