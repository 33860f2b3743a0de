import { SchedulerAdminModule } from 'nestjs-distributed-schedule/admin';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { onCleanup } from '../support/cleanup.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, startAdmin, YEARLY } from './admin-app.js';
import { describeInBrowser, OPERATOR } from './browser.js';

const MARKUP = '<img src=x onerror=alert(1)>';
const PAGES = ['', 'tasks', 'task?name=broken', 'runs', 'timeline', 'limits', 'calendars', 'nodes'];

it('is under 150 KB gzipped in all, and forbids inline code, other hosts and frames', async () => {
  const admin = await startAdmin();
  const page = await admin.send('GET', '', { headers: { accept: 'text/html' } });
  let size = page.bytes.length;
  for (const [, link] of page.body.matchAll(/(?:href|src)="schedules(.*?)"/g)) {
    const { bytes } = await admin.send('GET', link, { headers: { 'accept-encoding': 'gzip' } });
    expect(gunzipSync(bytes).toString()).toBe(await admin.get(link));
    size += bytes.length;
  }
  expect(size).toBeGreaterThan(10_000);
  expect(size).toBeLessThan(150_000);
  const policy = page.headers['content-security-policy'];
  expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|http/);
});

describeInBrowser('the dashboard', (open, setup) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await setup.startAdmin();
    await admin.scheduler.runAndWait('broken');
  });

  it('shows a name, a payload and an error as text', async () => {
    const name = `${MARKUP} 50%/한글#&_`;
    await admin.tasks.scheduleOnce(name, { delay: 0 }, { handler: 'throw', payload: MARKUP });
    const page = await open(`${admin.url}#/tasks?state=failed`);
    await page.getByRole('link', { name }).click();
    await page.getByRole('heading', { name }).waitFor();
    await page.getByRole('region', { name: 'Payload' }).getByText(MARKUP).waitFor();
    await page.getByRole('link', { name: MARKUP, exact: true }).click();
    expect(await page.getByLabel('Stack').innerText()).toContain(MARKUP);
    expect(await page.locator('img[src=x]').count()).toBe(0);
  });

  it('retries and cancels the failed tasks of one handler', async () => {
    await admin.tasks.scheduleOnce('mail-1', { delay: 0 }, { handler: 'mail' });
    await admin.tasks.scheduleOnce('bystander', { delay: 0 }, { handler: 'throw', payload: 'no' });
    const page = await open(`${admin.url}#/tasks?state=failed&handler=mail`);
    const agree = async (name: string) => {
      await page.getByRole('button', { name }).click();
      await page.getByRole('dialog').getByRole('button', { name }).click();
    };
    await agree('Retry all');
    await waitFor(async () => (await admin.get('/mail-1')).consecutiveFailures === 2);
    await page.reload();
    await agree('Cancel all');
    await page.getByText('No task matches').waitFor();
    expect((await admin.get('/bystander')).state).toBe('failed');
  });

  it('works by keyboard, keeps its place, and asks before it cancels', async () => {
    await admin.tasks.scheduleTask('..', YEARLY, { handler: 'noop' });
    const page = await open(`${admin.url}#/tasks`);
    const focused = () => page.locator(':focus').innerText();
    const tabTo = (text: string) =>
      waitFor(async () => {
        await page.keyboard.press('Tab');
        return (await page.locator(':focus').allInnerTexts())[0]?.trim() === text;
      });
    await page.getByRole('link', { name: 'report' }).waitFor();
    await page.keyboard.type('/..');
    await page.reload();
    await page.getByRole('link', { name: '..' }).waitFor();
    expect(await page.getByRole('row').count()).toBe(2);

    await tabTo('..');
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Cancel task' }).waitFor();
    await tabTo('Cancel task');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog', { name: 'Cancel ..?' }).waitFor();
    expect(await focused()).toBe('Go back');
    await page.keyboard.press('Escape');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await admin.scheduler.getTask('..')).not.toBeNull();

    expect(await focused()).toBe('Cancel task');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').waitFor();
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.getByText('Cancelled ..').waitFor();
    expect(await admin.scheduler.getTask('..')).toBeNull();
  });

  setup.itOnce('refreshes itself, and says when it cannot', async () => {
    const page = await open(`${admin.url}#/tasks?search=newcomer`);
    await page.getByText('No task matches').waitFor();
    await admin.tasks.scheduleTask('newcomer', YEARLY, { handler: 'noop' });
    await page.getByRole('link', { name: 'newcomer' }).waitFor();

    await page.context().setOffline(true);
    await page.getByRole('alert').getByText('This may be out of date').waitFor();
    await page.getByRole('link', { name: 'Nodes' }).click();
    await page.getByText('This could not be loaded').waitFor();
    await page.context().setOffline(false);
    await page.getByRole('heading', { name: 'node-1' }).waitFor();
  });

  setup.itOnce(
    'fits a phone on every page, and follows or overrides the dark setting',
    async () => {
      await admin.tasks.scheduleTask('W'.repeat(255), YEARLY, { handler: 'noop' });
      await admin.scheduler.runAndWait('W'.repeat(255));
      await admin.scheduler.setCalendar('W'.repeat(100), {});
      const longNames = [`task?name=${'W'.repeat(255)}`, `calendar?name=${'W'.repeat(100)}`];
      const viewport = { width: 360, height: 700 };
      const page = await open(admin.url, { viewport, colorScheme: 'dark' });
      for (const place of [...PAGES, ...longNames]) {
        await page.goto(`${admin.url}#/${place}`);
        await page.reload();
        await page.locator('.loaded').first().waitFor();
        await waitFor(async () => (await page.getByLabel('Loading').count()) === 0);
        const width = await page.evaluate('document.documentElement.scrollWidth');
        expect([place, width]).toEqual([place, viewport.width]);
      }

      const red = async () =>
        parseInt(
          (await page.evaluate<string>('getComputedStyle(document.body).backgroundColor')).slice(4),
        );
      expect(await red()).toBeLessThan(50);
      await page.getByRole('button', { name: 'Theme: system' }).click();
      await page.reload();
      await page.getByRole('button', { name: 'Theme: light' }).waitFor();
      expect(await red()).toBeGreaterThan(200);
    },
  );

  it('signs in, and offers no action or payload that the options forbid', async () => {
    const viewer = await setup.startAdmin({
      platform: 'fastify',
      admin: SchedulerAdminModule.forRoot({
        basicAuth: OPERATOR,
        readOnly: true,
        hidePayloads: true,
      }),
    });
    await viewer.tasks.scheduleTask('card', YEARLY, { handler: 'noop', payload: '4242' });
    const page = await open(`${viewer.url}#/task?name=card`, { httpCredentials: OPERATOR });
    await page.getByText('Payloads are hidden').waitFor();
    expect(await page.getByRole('main').getByRole('button').count()).toBe(0);
  });

  it("cannot be steered by another origin's form", async () => {
    const form = `<form method="post" action="${admin.url}/report/pause"><button>Go</button></form>`;
    const other = createServer((_, response) =>
      response.setHeader('content-type', 'text/html').end(form),
    );
    await once(other.listen(0, '127.0.0.1'), 'listening');
    onCleanup(() => other.close());
    const page = await open(`http://127.0.0.1:${(other.address() as AddressInfo).port}`);
    const [response] = await Promise.all([
      page.waitForResponse(/pause/),
      page.getByRole('button').click(),
    ]);
    expect(response.status()).toBe(403);
    expect((await admin.get('/report')).paused).toBe(false);
  });
});
