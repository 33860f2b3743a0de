import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from 'playwright-core';
import { onCleanup } from '../support/cleanup.js';
import {
  type DatabaseName,
  describeEachDatabase,
  type TestDatabase,
} from '../support/databases.js';
import { chromiumPath } from '../support/servers.js';
import { type AdminApp, type AppOptions, startAdmin } from './admin-app.js';

export const OPERATOR = { username: 'ops', password: 'secret' };

/** What a suite runs on. */
export interface Setup {
  database: TestDatabase;
  /** Defines a slow test that no database can change, on SQLite alone. */
  itOnce: (title: string, test: () => Promise<void>) => void;
  /** Starts an app, by default on a new database. On a database server it is behind `basicAuth`. */
  startAdmin: (options?: AppOptions) => Promise<AdminApp>;
}

type Open = (url: string, options?: BrowserContextOptions) => Promise<Page>;

/** Shared by the suites of a file. */
let browser: Browser | undefined;

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole('button', { name, exact: true });
}

/** Has a live page read its data now, as it does when its tab is shown again, and waits for an answer. */
export async function refresh(page: Page): Promise<void> {
  await Promise.all([
    page.waitForResponse(/-\/holds$/),
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
  ]);
}

/**
 * Defines the suite for SQLite, PostgreSQL and MariaDB, or for those of `only`, if there is a browser;
 * the end of the run tells when there is none. A test fails if its page throws, breaks the content
 * security policy or asks another host for anything.
 */
export function describeInBrowser(
  title: string,
  define: (open: Open, setup: Setup) => void,
  only: DatabaseName[] = ['sqlite', 'postgres', 'mariadb'],
): void {
  const executablePath = chromiumPath();
  if (!executablePath) return;
  describeEachDatabase(
    title,
    (database) => {
      const basicAuth = database.name === 'sqlite' ? undefined : OPERATOR;
      const faults: string[] = [];

      beforeAll(async () => {
        browser ??= await launch(executablePath);
      });
      afterEach(() => {
        expect(faults.splice(0)).toEqual([]);
      });

      const open: Open = async (url, options) => {
        const defaults = { locale: 'en-US', timezoneId: 'UTC', httpCredentials: basicAuth };
        const context = await browser!.newContext({ ...defaults, ...options });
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
      };

      define(open, {
        database,
        itOnce: database.name === 'sqlite' ? it : () => {},
        startAdmin: async (options = {}) =>
          startAdmin({
            basicAuth,
            ...options,
            database: options.database ?? (await database.create()),
          }),
      });
    },
    only,
  );
}

async function launch(executablePath: string): Promise<Browser> {
  const launched = await chromium.launch({ executablePath });
  onCleanup(() => launched.close());
  return launched;
}
