import type { Locator, Page } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp, YEARLY } from './admin-app.js';
import { button, describeInBrowser, refresh } from './browser.js';

const NOOP = { handler: 'noop' };
const DOUBT = 'The page changed as you clicked';

async function middleOf(element: Locator): Promise<[x: number, y: number]> {
  const { x, y, width, height } = (await element.boundingBox())!;
  return [x + width / 2, y + height / 2];
}

/** The second half of a double click, however long after the first. */
async function clickAgain(page: Page): Promise<void> {
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

/**
 * Moves the page's clock on and stops it there, so that the test says how quick a hand is, and not the
 * machine. Playwright's clock would stop the page's timers too.
 */
async function stopTime(page: Page, after = 0): Promise<void> {
  await page.evaluate(`{
    const time = performance.now() + ${after};
    performance.now = () => time;
    Object.defineProperty(Event.prototype, 'timeStamp', { get: () => time });
  }`);
}

describeInBrowser('a click in the dashboard', (open, { startAdmin }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin();
  });
  beforeEach(() => void admin.changes.splice(0));

  const changes = () => admin.changes.map((change) => change.replace(/ \(.*/, ''));
  const addOrders = async (...names: string[]) => {
    for (const name of names) await admin.tasks.scheduleOnce(name, { delay: '1d' }, NOOP);
  };
  const decline = async (page: Page, question: string) => {
    await page.getByRole('dialog', { name: question }).getByText(DOUBT).waitFor();
    expect(await page.locator(':focus').innerText()).toBe('Go back');
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  };

  it('acts once for a double click, a key pressed twice or a held Enter', async () => {
    await admin.tasks.scheduleTask('twice', YEARLY, NOOP);
    const page = await open(`${admin.url}#/task?name=twice`);
    const dialog = page.getByRole('dialog');
    await button(page, 'Pause').click();
    await button(page, 'Resume').waitFor();
    await clickAgain(page);
    await stopTime(page, 2000);
    await button(page, 'Resume').click();
    await button(page, 'Pause').waitFor();
    await button(page, 'Theme: system').dblclick();
    await button(page, 'Theme: dark').waitFor();

    await button(page, 'Run now').focus();
    await page.keyboard.down('Enter');
    await dialog.getByRole('button', { name: 'Run now', disabled: false }).waitFor();
    await stopTime(page, 2000);
    await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await button(dialog, 'Go back').click();

    await button(page, 'Run now').press('Space');
    await dialog.getByRole('button', { name: 'Run now', disabled: false }).waitFor();
    await page.keyboard.press('Space');
    await button(dialog, 'Go back').click();
    await dialog.waitFor({ state: 'detached' });

    await page.getByRole('link', { name: 'Limits' }).click();
    await button(page, 'Hold everything').press('Enter');
    await dialog.waitFor();
    await page.keyboard.press('Enter');
    await button(dialog, 'Go back').click();
    await refresh(page);
    expect(changes()).toEqual(['Paused "twice"', 'Resumed "twice"']);
  });

  it('does not reach what lies under a dialog that has closed', async () => {
    await addOrders('under-1', 'under-2', 'under-3');
    const address = `${admin.url}#/tasks?search=under-`;
    const page = await open(address, { viewport: { width: 900, height: 1400 } });
    await button(page, 'Run now: under-1').click();
    await button(page, 'Go back').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await page.mouse.move(...(await middleOf(page.getByRole('link', { name: 'under-2' }))));
    await clickAgain(page);
    await refresh(page);
    expect(page.url()).toBe(address);
  });

  it('finds its row in place, while the list says that it has changed', async () => {
    await addOrders('order-2', 'order-3', 'order-4');
    const page = await open(`${admin.url}#/tasks?search=order-`);
    const names = () => page.locator('tbody .name').allInnerTexts();
    const place = await middleOf(button(page, 'Pause: order-3'));
    await page.mouse.move(...place);
    await admin.tasks.cancelTask('order-2');
    await addOrders('order-0', 'order-1');
    await admin.scheduler.pauseTask('order-4');
    await refresh(page);
    await page.getByText('The list has changed by 3 tasks').waitFor();
    await page.getByRole('row', { name: 'order-2' }).getByText('Left the list').waitFor();
    await button(page, 'Resume: order-4').waitFor();

    await page.mouse.click(...place);
    await page.getByText('Paused order-3').waitFor();
    await page.mouse.move(5, 5);
    await page.getByText('The list has changed').waitFor({ state: 'detached' });
    expect(await names()).toEqual(['order-0', 'order-1', 'order-3', 'order-4']);
    expect(changes()).toEqual(['Paused "order-3"']);
  });

  it('asks if a banner has pushed another row under a resting mouse, or the button has flipped', async () => {
    await addOrders('push-1', 'push-2', 'push-3', 'push-4');
    const page = await open(`${admin.url}#/tasks?search=push-`);
    const before = await middleOf(button(page, 'Pause: push-1'));
    await admin.scheduler.hold({ handler: 'mail' });
    await refresh(page);
    await button(page, 'Release the hold of “mail”').waitFor();
    // Aims at the place that the second row has without the banner, which is the first row's with it.
    const place = await middleOf(button(page, 'Pause: push-1'));
    const rowHeight = (await middleOf(button(page, 'Pause: push-2')))[1] - place[1];
    place[1] = (place[1] + before[1] + rowHeight) / 2;
    await page.mouse.move(...place);
    await admin.scheduler.release({ handler: 'mail' });
    await refresh(page);
    await page.getByRole('region', { name: 'Holds' }).waitFor({ state: 'detached' });
    await stopTime(page, 60_000);
    await page.mouse.click(...place);
    await decline(page, 'Pause push-2?');

    await button(page, 'Pause: push-4').hover();
    await admin.scheduler.pauseTask('push-4');
    await refresh(page);
    await button(page, 'Resume: push-4').click();
    await decline(page, 'Resume push-4?');
    expect(changes()).toEqual([]);
  });

  it('is not questioned after a change that the operator made, or saw before taking aim', async () => {
    await addOrders('meant-1', 'meant-2', 'meant-3');
    const page = await open(`${admin.url}#/task?name=meant-1`);
    const click = async (name: string, next: string, after: number) => {
      await stopTime(page, after);
      await button(page, name).click();
      await button(page, next).or(page.getByRole('dialog')).waitFor();
      expect([name, await page.getByRole('dialog').count()]).toEqual([name, 0]);
    };
    await button(page, 'Pause').waitFor();
    await click('Pause', 'Resume', 2000);
    await click('Resume', 'Pause', 600);

    // Another task's page has its buttons at the same places.
    await page.goto(`${admin.url}#/task?name=meant-2`);
    await page.getByRole('heading', { name: 'meant-2' }).waitFor();
    await click('Pause', 'Resume', 0);

    await page.goto(`${admin.url}#/tasks?search=meant-`);
    await button(page, 'Pause: meant-1').waitFor();
    await page.getByLabel('Search by name').fill('meant-3');
    await button(page, 'Pause: meant-1').waitFor({ state: 'detached' });
    await click('Pause: meant-3', 'Resume: meant-3', 600);

    await page.mouse.move(5, 5);
    await admin.scheduler.resumeTask('meant-3');
    await refresh(page);
    await button(page, 'Pause: meant-3').waitFor();
    await stopTime(page, 100);
    await button(page, 'Pause: meant-3').hover();
    await click('Pause: meant-3', 'Resume: meant-3', 5000);
    expect(changes()).toHaveLength(5);
  });

  it('is not questioned where a row was that changed before the operator scrolled', async () => {
    await admin.tasks.scheduleTask('scrolled', YEARLY, NOOP);
    for (let run = 0; run < 12; run++) await admin.scheduler.runAndWait('scrolled');
    const page = await open(`${admin.url}#/task?name=scrolled`, {
      viewport: { width: 1280, height: 400 },
    });
    const rows = page.locator('tbody tr');
    const scrollTo = (y: number) =>
      page.evaluate(`new Promise((resolve) => {
        addEventListener('scroll', resolve, { once: true });
        scrollTo(0, ${y});
      })`);
    await rows.nth(11).waitFor();
    await waitFor(async () => (await page.getByLabel('Loading').count()) === 0);
    // The table's head stays in view, so a new run moves the rows where Pause is at the top of the page.
    await scrollTo((await rows.first().boundingBox())!.y - 40);
    await stopTime(page, 2000);
    await admin.scheduler.runAndWait('scrolled');
    await refresh(page);
    await rows.nth(12).waitFor();
    await scrollTo(0);
    await button(page, 'Pause').click();
    await button(page, 'Resume').or(page.getByRole('dialog')).waitFor();
    expect(changes()).toEqual(['Paused "scrolled"']);
  });

  it('asks if a row has moved under a finger, and counts a double tap once', async () => {
    await addOrders('tap-2', 'tap-3');
    const phone = { viewport: { width: 390, height: 900 }, hasTouch: true };
    const page = await open(`${admin.url}#/tasks?search=tap-`, phone);
    const place = await middleOf(button(page, 'Pause: tap-2'));
    await stopTime(page);
    await addOrders('tap-1');
    await refresh(page);
    await button(page, 'Pause: tap-1').waitFor();
    await page.touchscreen.tap(...place);
    await page.getByRole('dialog', { name: 'Pause tap-1?' }).getByText(DOUBT).waitFor();
    await page.touchscreen.tap(...place);
    expect(changes()).toEqual([]);

    await button(page.getByRole('dialog'), 'Pause').tap();
    await button(page, 'Resume: tap-1').waitFor();
    expect(changes()).toEqual(['Paused "tap-1"']);
  });
});
