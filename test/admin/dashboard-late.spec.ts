import { Injectable } from '@nestjs/common';
import { Scheduled } from 'nestjs-distributed-schedule';
import type { Page } from 'playwright-core';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY, YEARLY } from './admin-app.js';
import { button, describeInBrowser, refresh } from './browser.js';

const NOOP = { handler: 'noop' };

@Injectable()
class Chain {
  @Scheduled({ name: 'pay', dependsOn: ['report', 'sales'] })
  pay() {}

  @Scheduled({ name: 'thank', dependsOn: ['pay'] })
  thank() {}
}

/** Opens a question, lets something happen, and only then agrees. */
async function agreeLate(
  page: Page,
  action: string,
  meanwhile: () => Promise<unknown>,
  yes = action,
) {
  await button(page, action).click();
  await page.getByRole('dialog').waitFor();
  await meanwhile();
  await refresh(page);
  await button(page.getByRole('dialog'), yes).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

describeInBrowser('an action in the dashboard', (open, { startAdmin }) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin({ providers: [Chain] });
  });
  beforeEach(() => void admin.changes.splice(0));

  it('aborts no later run than the one that it asked about', async () => {
    const start = async () => {
      await waitFor(async () => (await admin.scheduler.runNow('endless')) === 'queued');
      return waitFor(async () => (await admin.get('/endless')).running);
    };
    await start();
    const page = await open(`${admin.url}#/tasks?search=endless`);
    const restart = () => admin.scheduler.abortRun('endless').then(start);
    await agreeLate(page, 'Abort run: endless', restart, 'Abort run');
    await page.getByText(/is not running for .* with the fencing token/).waitFor();
    expect((await admin.get('/endless')).state).toBe('running');
    expect(admin.changes).toEqual([]);

    const row = page.getByRole('row', { name: 'endless' });
    expect(await row.getByText('An operator aborted').getAttribute('data-tone')).toBe('aborted');
    await row.getByRole('img', { name: 'Latest runs first: running, aborted' }).waitFor();
    expect(await row.locator('[data-tone=failed]').count()).toBe(0);
  });

  it('resets, cancels and releases nothing that has changed since its question', async () => {
    const { scheduler, tasks } = admin;
    await tasks.scheduleTask('invoice', MONTHLY, NOOP);
    await scheduler.updateSchedule('invoice', { cronExpression: '0 1 1 * *', enabled: false });
    await scheduler.backfill('invoice', { from: '2020-03-01', to: '2020-03-31' });
    await scheduler.hold({ handler: 'mail', by: 'ann' });
    const page = await open(`${admin.url}#/task?name=invoice`);
    const refused = async (text: string) => {
      await page.getByText(text).waitFor();
      await button(page, 'Dismiss').click();
    };
    const august = { from: '2020-08-01', to: '2020-08-31' };
    await agreeLate(page, 'Cancel backfill', () => scheduler.backfill('invoice', august));
    await refused('other ticks were queued meanwhile');
    await agreeLate(page, 'Reset to code', () =>
      scheduler.updateSchedule('invoice', { timeZone: 'UTC' }),
    );
    await refused('got another schedule meanwhile');
    await agreeLate(page, 'Cancel task', () => tasks.scheduleTask('invoice', YEARLY, NOOP));
    await refused('it was replaced');
    const holdAnew = () => scheduler.hold({ handler: 'mail', by: 'bob' });
    await agreeLate(page, 'Release the hold of “mail”', holdAnew, 'Release');
    await refused('"bob" has set the hold');
    expect(admin.changes).toEqual([]);
    await scheduler.release({ handler: 'mail' });
  });

  it('cancels no task that failed after its question', async () => {
    const fail = async (name: string) => {
      await admin.tasks.scheduleOnce(name, { delay: 0 }, { handler: 'mail' });
      await waitFor(async () => (await admin.get(`/${name}`)).state === 'failed');
    };
    await fail('seen');
    const page = await open(`${admin.url}#/tasks?state=failed`);
    await agreeLate(page, 'Cancel all', () => fail('unseen'));
    await page.getByText('Cancelled 1 task').waitFor();
    expect((await admin.get('/unseen')).state).toBe('failed');
  });

  it("shows another operator's schedule, and saves over it only when told to", async () => {
    await admin.tasks.scheduleTask('shared', YEARLY, NOOP);
    const page = await open(`${admin.url}#/task?name=shared`);
    const cron = page.getByLabel('Cron expression');
    const conflict = page.getByRole('alert').filter({ hasText: 'has changed since you opened it' });
    const saveTheirs = (cronExpression: string) =>
      admin.scheduler.updateSchedule('shared', { cronExpression });
    // Without refreshes, only the server can notice.
    await button(page, 'Live updates').click();
    await button(page, 'Edit schedule').click();
    await cron.fill('0 1 * * *');
    await page.route(/ifVersion/, (route) => saveTheirs('0 2 * * *').then(() => route.continue()), {
      times: 1,
    });
    await button(page, 'Save').click();
    await conflict.getByText('0 2 * * *').waitFor();
    expect((await admin.get('/shared')).schedule.cron).toBe('0 2 * * *');
    expect(await button(page, 'Save').isDisabled()).toBe(true);

    await button(page, 'Edit that one').click();
    await conflict.waitFor({ state: 'detached' });
    expect(await cron.inputValue()).toBe('0 2 * * *');
    await cron.fill('0 3 * * *');
    await saveTheirs('0 4 * * *');
    await button(page, 'Save').click();
    await conflict.getByText('0 4 * * *').waitFor();
    await button(page, 'Keep mine').click();
    await button(page, 'Save').click();
    await page.getByText('Saved the schedule of shared').waitFor();
    expect((await admin.get('/shared')).schedule.cron).toBe('0 3 * * *');
  });

  it("pins neither the code's cron nor its zone in the table", async () => {
    const page = await open(`${admin.url}#/task?name=report&edit=schedule`);
    const save = async (field: string, value: string) => {
      await refresh(page);
      await button(page, 'Edit schedule').click();
      await page.getByLabel(field).fill(value);
      await button(page, 'Save').click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      return admin.changes.splice(0).join();
    };
    await button(page, 'Save').click();
    await page.getByText('You left the schedule of report unchanged').waitFor();
    expect((await admin.get('/report')).source).toBe('code');

    expect(await save('Time zone', 'europe/paris')).toContain(
      'cronExpression null, timeZone "Europe/Paris"',
    );
    await page.getByText('The schedule table').waitFor();
    expect(await save('Time zone', 'Asia/Seoul')).toContain('cronExpression null, timeZone null');
    await page.getByText('The schedule table').waitFor({ state: 'detached' });
    expect(await save('Cron expression', '0 5 * * *')).toContain('"0 5 * * *", timeZone null');
  });

  it('says whether Run now goes on from the checkpoint of a run that failed', async () => {
    await admin.scheduler.runAndWait('broken');
    await admin.tasks.scheduleOnce('letter', { delay: 0 }, { handler: 'mail' });
    await waitFor(async () => (await admin.get('/letter')).state === 'failed');
    const page = await open(admin.url);
    for (const [name, says] of [
      ['broken', 'starts from the beginning, even if the last run saved a checkpoint'],
      ['letter', 'from its checkpoint if it saved one'],
    ]) {
      await page.goto(`${admin.url}#/task?name=${name}`);
      await page.getByRole('heading', { name }).waitFor();
      await button(page, 'Run now').click();
      await page.getByRole('dialog').getByText(says).waitFor();
      await button(page, 'Go back').click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }
  });

  it('says what Run now uses up and sets off, and asks before a cron drops a dependency', async () => {
    await admin.tasks.scheduleOnce('sales', new Date('2060-03-01T09:00Z'), NOOP);
    const page = await open(`${admin.url}#/task?name=sales`);
    const dialog = page.getByRole('dialog');
    await button(page, 'Run now').click();
    await dialog
      .getByText('uses up its deadline: it runs now, and not on Mar 1, 2060, 09:00:00')
      .waitFor();
    await dialog.getByRole('list').waitFor();
    expect(await dialog.getByRole('listitem').allInnerTexts()).toEqual([
      'pay after report and sales',
      'thank after pay',
    ]);

    await page.goto(`${admin.url}#/task?name=pay&edit=schedule`);
    const question = page.getByRole('dialog', { name: 'Drop the dependency of pay?' });
    await button(page, 'Monthly').click();
    await button(page, 'Save').click();
    await question.getByText('no longer waits for report and sales').waitFor();
    await button(question, 'Go back').click();
    await question.waitFor({ state: 'detached' });
    expect(admin.changes).toEqual([]);
    await button(page, 'Save').click();
    await button(question, 'Drop the dependency').click();
    await dialog.first().waitFor({ state: 'detached' });
    expect((await admin.get('/pay')).schedule.cron).toBe('0 0 1 * *');
  });
});
