import type { Locator, Page, Request, Route } from 'playwright-core';
import { startProcess } from '../support/processes.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';
import { describeInBrowser } from './browser.js';

const STEP = 500;

/** Puts a page on a clock that the test can stop. */
async function withClock(page: Page): Promise<Page> {
  await page.clock.install();
  await page.reload();
  return loaded(page);
}

/** Stops the page's clock, so that a loaded machine uses up none of its 10 s. */
async function stopClock(page: Page): Promise<void> {
  // The clock runs on until the call arrives, and cannot be paused in its past.
  await waitFor(async () => {
    const soon = (await page.evaluate<number>('Date.now()')) + STEP;
    return page.clock.pauseAt(soon).then(
      () => true,
      () => false,
    );
  });
}

/** Lets 10 s pass on the page's clock, and expects the text by then. A node that answers takes none of that time. */
async function expectWithin10s(text: Locator, node: 'answers' | 'hangs'): Promise<void> {
  const page = text.page();
  const probes: Request[] = [];
  page.on('request', (request) => request.url().endsWith('/icon.svg') && probes.push(request));
  for (let passed = 0; passed < 10_000; passed += STEP) {
    await page.clock.runFor(STEP);
    if (node === 'answers') await Promise.all(probes.splice(0).map((probe) => probe.response()));
  }
  await text.waitFor();
  await page.clock.resume();
}

function notice(page: Page) {
  return page.getByRole('alert').filter({ hasText: 'This may be out of date' });
}

async function loaded(page: Page): Promise<Page> {
  await page.locator('.loaded').first().waitFor();
  await waitFor(async () => (await page.getByLabel('Loading').count()) === 0);
  return page;
}

/** Counts the elements that have the green of a success. */
function countGreen(page: Page): Promise<number> {
  return page.evaluate(`[...document.querySelectorAll('[data-tone]')]
    .filter((element) => getComputedStyle(element).getPropertyValue('--fill').includes('#22b573')).length`);
}

/** Expects a page that names the cause, tells a growing age, and otherwise stands still. */
async function expectStale(page: Page, cause: RegExp): Promise<void> {
  const text = await notice(page).innerText();
  expect(text).toMatch(cause);
  expect(text).toMatch(/The data is from .*\d\d:\d\d:\d\d, \d+s ago/);
  const content = () => page.locator('main > :not(.outdated)').allInnerTexts();
  const before = await content();
  await waitFor(async () => (await notice(page).innerText()) !== text);
  expect(await content()).toEqual(before);
  expect(before.join()).not.toMatch(/All is well|Runs tasks|\bin \d+[dhms]\b|\d[dhms] ago/);
  expect(await countGreen(page)).toBe(0);
}

describeInBrowser(
  'while the database hangs, the dashboard',
  (open, { database, startAdmin }) => {
    it('says so within 10 s on every page, claims nothing, and recovers', async () => {
      const { proxy, options } = await throughProxy(await database.create());
      const admin = await startAdmin({ database: options });
      await admin.scheduler.runAndWait('report');
      const pages: Page[] = [];
      // The calendars are polled only every 15 s.
      for (const place of ['', 'task?name=report', 'calendars']) {
        pages.push(await withClock(await open(`${admin.url}#/${place}`)));
      }
      const [overview] = pages;
      await overview.getByText('All is well').waitFor();
      expect(await countGreen(overview)).toBeGreaterThan(0);

      const late = await withClock(await open(admin.url));
      await Promise.all([...pages, late].map(stopClock));
      proxy.silence();
      await late.reload();
      const texts = [...pages.map(notice), late.getByText(/database does not answer/)];
      await Promise.all(texts.map((text) => expectWithin10s(text, 'answers')));
      await Promise.all(pages.map((page) => expectStale(page, /database/)));

      proxy.restore();
      for (const page of pages) await notice(page).waitFor({ state: 'detached' });
      for (const page of [overview, late]) await page.getByText('All is well').waitFor();
    });
  },
  ['postgres', 'mariadb'],
);

describeInBrowser(
  'the dashboard',
  (open, { database, startAdmin }) => {
    it('says within 10 s that its node hangs, also on a page that is opened then, and recovers', async () => {
      const config = { dataSource: await database.create(), nodeId: 'frozen' };
      const node = startProcess('test/admin/fixtures/node.ts', config);
      const url = await node.request('url');
      const overview = await withClock(await open(url));
      const nodes = await withClock(await open(`${url}#/nodes`));
      const late = await withClock(await open(`${url}#/nodes`));
      await overview.getByText('All is well').waitFor();

      await Promise.all([overview, nodes, late].map(stopClock));
      node.freeze();
      const cause = /The node that serves this page does not answer/;
      await late.getByRole('link', { name: 'Limits' }).click();
      const texts = [notice(overview), notice(nodes), late.locator('.empty').getByText(cause)];
      await Promise.all(texts.map((text) => expectWithin10s(text, 'hangs')));
      await Promise.all([overview, nodes].map((page) => expectStale(page, cause)));

      node.thaw();
      await overview.getByText('All is well').waitFor();
      await nodes.getByText('Runs tasks').waitFor();
      await late.getByText('No limits yet').waitFor();
    });

    it('claims nothing when its tab returns, until it has fresh data', async () => {
      const page = await withClock(await open((await startAdmin()).url));
      await page.getByText('All is well').waitFor();
      const setHidden = (value: boolean) =>
        page.evaluate(`Object.defineProperty(document, 'hidden', { value: ${value}, configurable: true });
          document.dispatchEvent(new Event('visibilitychange'))`);
      const held: Route[] = [];
      await setHidden(true);
      await page.route(/\/-\/overview/, (route) => void held.push(route));
      // With the clock stopped, no read can time out and make the page stale that way.
      await page.clock.pauseAt(Date.now() + 600_000);
      await setHidden(false);

      await page.getByText('The data is too old to tell').waitFor();
      expect(await countGreen(page)).toBe(0);
      await waitFor(() => held.length > 0);
      await page.unrouteAll({ behavior: 'ignoreErrors' });
      await Promise.allSettled(held.map((route) => route.continue()));
      await page.getByText('All is well').waitFor();
    });
  },
  ['sqlite'],
);
