import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from 'playwright-core';
import { onCleanup } from '../support/cleanup.js';
import { chromiumPath } from '../support/servers.js';

type Open = (url: string, options?: BrowserContextOptions) => Promise<Page>;

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole('button', { name, exact: true });
}

/**
 * Defines the suite if there is a browser; the end of the run tells when there is none. A test fails
 * if its page throws, breaks the content security policy or asks another host for anything.
 */
export function describeInBrowser(title: string, define: (open: Open) => void): void {
  const executablePath = chromiumPath();
  if (!executablePath) return;
  describe(title, () => {
    let browser: Browser;
    const faults: string[] = [];

    beforeAll(async () => {
      browser = await chromium.launch({ executablePath });
      onCleanup(() => browser.close());
    });
    afterEach(() => {
      expect(faults.splice(0)).toEqual([]);
    });

    define(async (url, options) => {
      const context = await browser.newContext({ locale: 'en-US', timezoneId: 'UTC', ...options });
      onCleanup(() => context.close());
      const page = await context.newPage();
      page.on('pageerror', (error) => faults.push(String(error)));
      page.on('console', (message) => {
        if (/Content.Security.Policy|Trusted/i.test(message.text())) faults.push(message.text());
      });
      page.on('request', (request) => {
        if (new URL(request.url()).hostname !== '127.0.0.1') faults.push(request.url());
      });
      await page.goto(url);
      return page;
    });
  });
}
