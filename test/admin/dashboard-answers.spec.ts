import { SchedulerAdminModule } from 'nestjs-distributed-schedule/admin';
import type { Page } from 'playwright-core';
import { startNode } from '../engine/node.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, LIMITS, YEARLY } from './admin-app.js';
import { button, describeInBrowser, refresh } from './browser.js';

function card(page: Page, name: string) {
  return page.getByRole('region', { name, exact: true });
}

async function reaches({ scheduler }: AdminApp, name: string, state: string): Promise<void> {
  await waitFor(async () => (await scheduler.getTask(name))?.state === state);
}

describeInBrowser('the dashboard', (open, { database, startAdmin }) => {
  let admin: AdminApp;
  let page: Page;

  /** Loads a place anew, so that nothing of the last test stays on the screen. */
  async function visit(place: string): Promise<void> {
    await page.goto(`${admin.url}#/${place}`);
    await page.reload();
  }

  beforeAll(async () => {
    const options = await database.create();
    admin = await startAdmin({ database: options, limits: LIMITS });
    // The node that serves the page has neither of these handlers.
    await startNode(options, {
      nodeId: 'worker',
      limits: LIMITS,
      defaults: { timeout: '10m' },
      handlers: [
        {
          name: 'charge',
          policy: { retry: { attempts: 5 }, transactional: true, limit: 'partner' },
          run: () => {},
        },
        {
          name: 'export',
          run: (_, run) => {
            run.progress({ done: 30, total: 120, message: 'Orders' });
            return new Promise((resolve) => run.signal.addEventListener('abort', resolve)).then(
              () => run.signal.throwIfAborted(),
            );
          },
        },
      ],
    });
    page = await open(admin.url);
  });

  it("shows a run's progress, and then its abort as no failure", async () => {
    await admin.tasks.scheduleOnce('export-1', { delay: 0 }, { handler: 'export' });
    await admin.tasks.scheduleTask('export-2', YEARLY, { handler: 'export' });
    await admin.scheduler.runNow('export-2');
    const progressOf = async (name: string) => (await admin.get(`/${name}`)).running?.progress;
    await waitFor(async () => (await progressOf('export-1')) && progressOf('export-2'));
    const { items } = await admin.scheduler.listTasks({ state: 'running' });
    expect(items.map(({ running }) => running.progress.done)).toEqual([30, 30]);
    await visit('task?name=export-1');
    const bar = card(page, 'Details').getByRole('progressbar');
    expect(await bar.getAttribute('aria-valuenow')).toBe('25');

    for (const name of ['export-1', 'export-2']) await admin.scheduler.abortRun(name);
    await reaches(admin, 'export-1', 'failed');
    await reaches(admin, 'export-2', 'scheduled');
    for (const [name, badge] of [
      ['export-1', 'Aborted'],
      ['export-2', 'Scheduled'],
    ]) {
      await visit(`task?name=${name}`);
      await page.getByText('An operator aborted the last run.').waitFor();
      expect(await page.locator('.title .badge').innerText()).toBe(badge);
      expect(await card(page, 'Details').locator('.badge').innerText()).toBe('Aborted');
      expect(await page.getByRole('alert').count()).toBe(0);
      await card(page, 'Durations').getByText('0 of 0').waitFor();
    }
    await visit('');
    await page.getByText('All is well').waitFor();
    expect(await page.locator('nav .count').count()).toBe(0);
  });

  it("shows the policy of a task's handler, and what became of a finished task's payload", async () => {
    const work = { handler: 'charge', payload: { order: 7 } };
    await admin.tasks.scheduleOnce('charge-7', { delay: 0 }, work, { priority: 'high' });
    await reaches(admin, 'charge-7', 'done');
    await visit('task?name=charge-7');
    const facts = card(page, 'Policy').locator('dl > div');
    await facts.first().waitFor();
    expect(await facts.allInnerTexts()).toEqual([
      'Retries\n5 attempts, after 1s, then ×2 up to 1h',
      'Timeout\n10m',
      'Transaction\nOne for each run',
      'If its node dies\nThe run is repeated',
      'Limit\npartner',
      'Priority\nHigh',
    ]);
    expect(await card(page, 'Payload').innerText()).toContain('removed once the task is done');
  });

  it('finds a finished task under "All", and Enter opens the only result of the text as it is now', async () => {
    for (const name of ['ship-1', 'ship-22']) {
      await admin.tasks.scheduleOnce(name, { delay: 0 }, { handler: 'noop' });
      await reaches(admin, name, 'done');
    }
    await visit('tasks');
    const search = page.getByLabel('Search by name');
    await search.fill('ship-1');
    await page.getByRole('link', { name: 'ship-1' }).waitFor();

    // The list still has one result, and the new text has two.
    await search.fill('ship');
    await search.press('Enter');
    await page.getByRole('link', { name: 'ship-22' }).waitFor();
    expect(page.url()).toContain('#/tasks?');

    await search.fill(' SHIP-2 ');
    await search.press('Enter');
    await page.getByRole('heading', { name: 'ship-22' }).waitFor();
  });

  it('opens from each count the list of just what it counts', async () => {
    await admin.scheduler.hold({ handler: 'noop' });
    await admin.tasks.scheduleOnce('held', { delay: 0 }, { handler: 'noop' });
    await admin.tasks.scheduleOnce('orphan', { delay: 0 }, { handler: 'retired' });
    await admin.tasks.scheduleOnce('later', { delay: '1d' }, { handler: 'noop' });
    await admin.tasks.scheduleOnce('bounced', { delay: 0 }, { handler: 'mail' });
    await admin.tasks.scheduleOnce('busy', { delay: 0 }, { handler: 'occupy' });
    await reaches(admin, 'bounced', 'failed');
    await reaches(admin, 'busy', 'running');
    for (const name of ['busy', 'broken']) await admin.scheduler.pauseTask(name);

    await visit('');
    const listed: Record<string, string[]> = {};
    for (const label of [
      'Running',
      'Due now',
      'Scheduled',
      'Paused',
      'Failed for good',
      'Failed',
      'Aborted',
    ]) {
      const link = page.getByRole('link', { name: new RegExp(`^${label} \\d`) });
      const count = parseInt(await link.locator('strong').innerText());
      await link.click();
      await page.getByRole('heading', { name: /^(Tasks|Runs)$/ }).waitFor();
      await page.locator('tbody').first().waitFor();
      listed[label] = await page.locator('tbody .name').allInnerTexts();
      expect([label, listed[label].length]).toEqual([label, count]);
      await page.goBack();
    }
    expect(listed).toMatchObject({
      Running: ['busy'],
      'Due now': ['held', 'orphan'],
      Paused: ['broken'],
    });
    await admin.scheduler.release({ handler: 'noop' });
  });

  it('shows no past event in the future with Live off', async () => {
    await visit('nodes');
    await button(page, 'Live updates').click();
    const frozenAt = Date.now();
    await waitFor(() => Date.now() > frozenAt + 2000);
    await admin.scheduler.runAndWait('report');
    await page.evaluate("location.hash = '#/task?name=report'");
    await card(page, 'Details').locator('time').first().waitFor();
    for (const text of await card(page, 'Details').locator('time').allInnerTexts()) {
      expect(text).toMatch(/^now$| ago$/);
    }
  });
});

describeInBrowser(
  'the dashboard',
  (open, { startAdmin }) => {
    it('says which payloads are hidden, and which are gone', async () => {
      const hiding = SchedulerAdminModule.forRoot({ allowAnonymous: true, hidePayloads: true });
      const admin = await startAdmin({ admin: hiding });
      const work = { handler: 'noop', payload: 'secret' };
      await admin.tasks.scheduleOnce('waits', { delay: '1d' }, work);
      await admin.tasks.scheduleOnce('ran', { delay: 0 }, work);
      await reaches(admin, 'ran', 'done');
      const page = await open(`${admin.url}#/task?name=waits`);
      await card(page, 'Payload').getByText('Payloads are hidden.').waitFor();
      await page.goto(`${admin.url}#/task?name=ran`);
      await card(page, 'Payload').getByText('removed once the task is done').waitFor();
    });

    it('keeps the focus on a problem while others come, and in its card once it has gone', async () => {
      const admin = await startAdmin();
      await admin.scheduler.runAndWait('broken');
      const page = await open(admin.url);
      const attention = card(page, 'Needs attention');
      await attention.getByRole('link', { name: 'broken' }).focus();
      await admin.tasks.scheduleOnce('bounced', { delay: 0 }, { handler: 'mail' });
      await reaches(admin, 'bounced', 'failed');
      await refresh(page);
      await attention.getByRole('link', { name: 'bounced' }).waitFor();
      expect(await page.evaluate('document.activeElement.textContent')).toBe('broken');

      await admin.scheduler.pauseTask('broken');
      await refresh(page);
      await attention.getByRole('link', { name: 'broken' }).waitFor({ state: 'detached' });
      expect(await page.evaluate('document.activeElement.ariaLabel')).toBe('Needs attention');
    });

    it('does not say that all is well on the word of a node that checks no nodes', async () => {
      const page = await open((await startAdmin()).url);
      await page.getByText('All is well').waitFor();
      await page.route(/\/-\/health$/, async (route) => {
        const { node, tasks } = await (await route.fetch()).json();
        await route.fulfill({ json: { node, tasks } });
      });
      await refresh(page);
      await card(page, 'Needs attention').getByText('of an older release').waitFor();
      expect(await page.getByText('All is well').count()).toBe(0);
      await page.unrouteAll({ behavior: 'ignoreErrors' });
    });

    it('shows the whole zone at every width, clear of the page', async () => {
      const timezoneId = 'America/Argentina/Rio_Gallegos';
      const page = await open((await startAdmin()).url, { timezoneId });
      const zone = page.getByText(`Times are in ${timezoneId}`);
      for (const width of [360, 820, 1199]) {
        await page.setViewportSize({ width, height: 700 });
        const { x, y, ...size } = (await zone.boundingBox())!;
        const header = (await page.locator('.page-header').boundingBox())!;
        const fits = x >= 0 && x + size.width <= width && y + size.height <= header.y;
        expect({ width, fits }).toEqual({ width, fits: true });
      }
    });
  },
  ['sqlite'],
);
