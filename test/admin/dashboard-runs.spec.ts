import { currentRun } from 'nestjs-distributed-schedule';
import { once } from 'node:events';
import type { Page } from 'playwright-core';
import { ABORTED, DECLINED, insertRecords, LOST, series } from '../monitoring/records.js';
import { connect } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, YEARLY } from './admin-app.js';
import { describeInBrowser } from './browser.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
const NOW = Math.floor(Date.now() / MINUTE) * MINUTE;
/** The start of the minute in which `node-2` died. */
const INCIDENT = NOW - 20 * HOUR;
const ORDERS = 3000;

const iso = (time: number) => new Date(time).toISOString();
const link = (page: Page, name: string | RegExp) => page.getByRole('link', { name, exact: true });

const HISTORY = [
  ...series(ORDERS, (it) => ({
    name: `order-${it}`,
    handler: 'noop',
    finishedAt: NOW - 2 * SECOND - it * 25 * SECOND,
  })),
  ...series(30, (it) => ({
    name: 'broken',
    ...DECLINED,
    finishedAt: NOW - HOUR - (it + 1) * SECOND,
  })),
  { name: 'endless', ...ABORTED, finishedAt: NOW - MINUTE },
  { name: 'refund', handler: 'noop', ...DECLINED, finishedAt: NOW - 15 * HOUR },
  { name: 'export', startedAt: INCIDENT - 45 * SECOND, finishedAt: INCIDENT + 105 * SECOND },
  {
    name: 'report',
    node: 'node-2',
    startedAt: INCIDENT - HOUR,
    finishedAt: INCIDENT - HOUR + 2000,
  },
  {
    name: 'report',
    node: 'node-2',
    ...LOST,
    startedAt: INCIDENT + SECOND,
    finishedAt: INCIDENT + HOUR,
  },
  {
    name: 'sync',
    node: 'node-2',
    status: 'missed',
    startedAt: null,
    scheduledAt: INCIDENT + 30 * SECOND,
    finishedAt: INCIDENT + 2 * HOUR,
  },
];

/** Waits until the table lists exactly these tasks. */
async function lists(page: Page, names: string[]): Promise<void> {
  const shown = () => page.locator('tbody .name').allInnerTexts();
  await waitFor(async () => (await shown()).join() === names.join(), names.join());
}

describeInBrowser("the dashboard's runs", (open, { startAdmin, database }) => {
  let admin: AdminApp;
  let page: Page;
  const show = (place: string) => page.goto(`${admin.url}#/${place}`);

  beforeAll(async () => {
    const options = await database.create();
    admin = await startAdmin({ database: options });
    await insertRecords(await connect(options), HISTORY);
    page = await open(`${admin.url}#/nodes`);
  });

  it('are drawn in a past minute that they outlasted, and missed ticks on no node', async () => {
    await show(`timeline?span=1m&until=${iso(INCIDENT + MINUTE)}`);
    const group = (name: string) => page.getByRole('region', { name, exact: true });
    const filling = group('node-1').getByRole('link', { name: /^export, .* after 2m 30s/ });
    expect(await filling.getAttribute('style')).toContain('right: 0%; width: 100%;');
    await group('Did not run')
      .getByRole('link', { name: /^sync, .*: missed$/ })
      .waitFor();
    expect(await group('node-2').locator('.track a').count()).toBe(1);

    await group('node-2')
      .getByRole('link', { name: /^report, .*: lost on node-2, noticed/ })
      .click();
    await page.getByRole('dialog').getByText('Noticed').waitFor();
    expect(await page.getByRole('dialog').innerText()).toMatch(/Duration\s+Unknown/);
  });

  it('fill a whole day, in which each failure is a click away', async () => {
    await show(`timeline?span=1440m&until=${iso(NOW)}`);
    await link(page, `Succeeded ${(ORDERS + 2).toLocaleString('en-US')}`).waitFor();
    for (const count of ['Failed 31', 'Lost 1', 'Aborted 1']) await link(page, count).waitFor();
    // Orders ran for the last 20 hours and 50 minutes, and each hour has a mark.
    const orders = link(page, /^noop, .*succeeded/);
    expect([20, 21, 22]).toContain(await orders.count());
    const [first, track] = [
      await orders.first().boundingBox(),
      await page.locator('.track').first().boundingBox(),
    ];
    expect((first.x - track.x) / track.width).toBeCloseTo(1 - (ORDERS * 25 * SECOND) / DAY, 1);

    await link(page, /^refund, .*failed/).click();
    await page.getByRole('dialog', { name: 'Run of refund' }).getByText('declined').waitFor();
    await page.goBack();
    await link(page, /^broken, .*30 runs failed/).click();
    await lists(page, Array(30).fill('broken'));
  });

  it('are passed through by exactly the span, and drawn while in progress', async () => {
    await admin.scheduler.runNow('endless');
    await waitFor(async () => (await admin.get('/endless')).running);
    await show('timeline?span=60m');
    await link(page, /^endless, .*: running on node-1/).waitFor();
    await admin.send('POST', '/endless/abort');
    await waitFor(async () => !(await admin.get('/endless')).running);

    await show(`timeline?span=60m&until=${iso(NOW - 10 * HOUR)}`);
    for (const [step, hours] of [
      ['Earlier', 11],
      ['Later', 10],
      ['Later', 9],
    ] as const) {
      const answer = page.waitForResponse((it) =>
        it.url().includes(encodeURIComponent(iso(NOW - hours * HOUR))),
      );
      await link(page, step).click();
      const span = { from: iso(NOW - (hours + 1) * HOUR), to: iso(NOW - hours * HOUR) };
      expect(await (await answer).json()).toMatchObject(span);
    }
  });

  it('show their progress in the list', async () => {
    await admin.tasks.scheduleOnce('reindex', { delay: 0 }, async () => {
      const run = currentRun();
      run.progress({ done: 30, total: 120 });
      await once(run.signal, 'abort');
    });
    await show('runs?status=running');
    const bar = page.getByRole('progressbar', { name: 'Progress of reindex' });
    expect(await bar.getAttribute('aria-valuenow')).toBe('25');
    await admin.scheduler.abortRun('reindex');
  });

  it("show an error's whole message on hover, and its beginning on a tablet", async () => {
    await show('runs?status=failed&name=refund');
    const size = page.viewportSize()!;
    await page.setViewportSize({ width: 820, height: 800 });
    const cell = page.getByRole('cell').filter({ has: page.getByTitle(DECLINED.error.message) });
    expect((await cell.boundingBox())!.width).toBeGreaterThan(190);
    await page.setViewportSize(size);
  });

  it('have no duration if they were lost, in the table and in the chart', async () => {
    await show('task?name=report');
    const chart = page.getByRole('region', { name: 'Durations' });
    await chart.getByText('1 of 2').waitFor();
    expect(await chart.innerText()).toMatch(/Longest\s+2s/);
    expect(await page.getByRole('row', { name: /Lost/ }).innerText()).toContain('Unknown');
  });

  it('are among the latest failures if they were lost, but not if they were aborted', async () => {
    await show('');
    const failures = page.getByRole('region', { name: 'Latest failures' });
    await failures.getByText('Lost on node-2, noticed').waitFor();
    expect(await failures.locator('.name').allInnerTexts()).toEqual(['broken', 'refund', 'report']);
    await link(page, 'All failures').click();
    await lists(page, [...Array(30).fill('broken'), 'refund', 'report']);

    await show('runs?aborted=true');
    await page.getByText('Only the aborted runs').waitFor();
    await page
      .getByRole('row', { name: /^Aborted endless/ })
      .first()
      .getByText('an operator')
      .click();
    await page.getByRole('dialog').locator('.badge[data-tone=aborted]').waitFor();
  });

  it('are filtered by several statuses, a start time and a node', async () => {
    await show('runs');
    const status = (name: string) =>
      page.getByRole('group', { name: 'Status' }).getByRole('link', { name });
    await status('Lost').click();
    await lists(page, ['report']);
    await status('Missed').click();
    await lists(page, ['sync', 'report']);
    expect(await page.getByRole('row', { name: /Missed/ }).innerText()).not.toContain('node-2');
    await page.getByLabel('Node', { exact: true }).selectOption('node-2');
    await lists(page, ['report']);
    await status('All').click();
    await lists(page, ['report', 'report']);
    await page.getByLabel('From').fill(iso(INCIDENT).slice(0, 16));
    await lists(page, ['report']);
  });

  it('are paged in both directions, as tasks are, also after a reload and Back', async () => {
    const names = Array.from({ length: 101 }, (_, it) => `task-${String(it).padStart(3, '0')}`);
    await admin.tasks.scheduleMany(
      names.map((name) => ({ name, when: YEARLY, work: { handler: 'mail' } })),
    );
    const pages = {
      'runs?handler=noop': ['order-0', 'order-50', 'order-100'],
      'tasks?handler=mail': ['task-000', 'task-050', 'task-100'],
    };
    for (const [place, firsts] of Object.entries(pages)) {
      const isOn = (index: number) => link(page, firsts[index]).waitFor();
      const step = async (name: string, index: number) => {
        await link(page, name).click();
        await isOn(index);
      };
      await show(place);
      await isOn(0);
      await step('Next page', 1);
      await step('Next page', 2);
      await page.reload();
      await step('Previous page', 1);
      await page.goBack();
      await isOn(2);
      await step('Previous page', 1);
      await step('Previous page', 0);
      expect(await link(page, 'Previous page').count()).toBe(0);
    }
  });
});
