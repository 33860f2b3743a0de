import type { Page } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp } from './admin-app.js';
import { button, describeInBrowser } from './browser.js';

async function agreeTo(page: Page, action: string): Promise<void> {
  await button(page, action).click();
  await button(page.getByRole('dialog'), action).click();
}

describeInBrowser("a task's page", (open, { startAdmin }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin();
  });

  it("gives the next run in the browser's zone and in the task's", async () => {
    const page = await open(`${admin.url}#/task?name=report`);
    const nextRun = await page.locator('dt:text-is("Next run") + dd').innerText();
    expect(nextRun).toMatch(/Dec 31.*15:00:00\n.*Jan 1, \d{4}, 00:00:00 in Asia\/Seoul$/);
  });

  it("names a cron's fields as it is typed, and what is wrong with it", async () => {
    const page = await open(`${admin.url}#/task?name=report&edit=schedule`);
    const dialog = page.getByRole('dialog');
    const hour = dialog.locator('dt:text-is("hour") + dd');
    await page.getByLabel('Cron expression').fill('1 2 3 4 5');
    expect(await hour.innerText()).toBe('2');
    await page.getByLabel('Cron expression').fill('1 2 33 4 5 6');
    expect(await hour.innerText()).toBe('33');
    expect(await dialog.getByRole('alert').innerText()).toMatch(/^Invalid cron .*hour.*"33"/);
  });

  it("keeps Save on a short screen, stores a zone, and resets to the code's", async () => {
    const viewport = { width: 360, height: 480 };
    const page = await open(`${admin.url}#/task?name=report&edit=schedule`, { viewport });
    await page.getByText('Next runs in Asia/Seoul').waitFor();
    const save = (await button(page, 'Save').boundingBox())!;
    expect(save.y + save.height).toBeLessThan(viewport.height);

    await button(page, 'Daily at 03:00').click();
    await page.getByLabel('Time zone').fill('Europe/Paris');
    await button(page, 'Save').click();
    await page.getByText('The schedule table').waitFor();
    expect((await admin.get('/report')).schedule).toMatchObject({
      cron: '0 3 * * *',
      timeZone: 'Europe/Paris',
    });

    await agreeTo(page, 'Reset to code');
    await page.getByText('Reset the schedule of report').waitFor();
    expect(await admin.get('/report')).toMatchObject({
      source: 'code',
      schedule: { timeZone: 'Asia/Seoul' },
    });
  });

  it('aborts a run, and names its node until then', async () => {
    await admin.scheduler.runNow('endless');
    const page = await open(`${admin.url}#/task?name=endless`);
    await page.getByText(/^For \d+s on node-1$/).waitFor();
    await agreeTo(page, 'Abort run');
    const lastRun = await waitFor(async () => (await admin.get('/endless')).lastRun);
    expect(lastRun.status).toBe('failed');
  });

  it('is left by one press of Back, however many runs were read', async () => {
    await admin.scheduler.runAndWait('broken');
    const page = await open(`${admin.url}#/tasks`);
    await page.getByRole('link', { name: 'broken' }).click();
    for (const close of [
      () => page.keyboard.press('Escape'),
      () => button(page, 'Close').click(),
    ]) {
      await page.getByRole('link', { name: 'Read the stack' }).click();
      await page.getByText(/Caused by .*the disk is full/).waitFor();
      await close();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      expect(await page.locator(':focus').innerText()).toBe('Read the stack');
    }
    await page.goBack();
    expect(page.url()).toBe(`${admin.url}#/tasks`);
  });

  it('stays when a run that was opened by its address is closed', async () => {
    await admin.scheduler.runAndWait('broken');
    const address = `${admin.url}#/task?name=broken`;
    const first = await open(address);
    const link = await first.getByRole('link', { name: 'Read the stack' }).getAttribute('href');
    const page = await open(admin.url + link!);
    await button(page, 'Close').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(page.url()).toBe(address);
  });
});
