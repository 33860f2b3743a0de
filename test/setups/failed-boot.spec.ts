import { describeEachDatabase, sqlite } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

const APP = 'test/setups/fixtures/failing-app.ts';
const NOTHING = { dataSources: 0, sockets: 0, listeners: 0 };

const HOOKS = ['onModuleInit', 'onApplicationBootstrap'];
const CASES = [
  ...['server', 'context', 'test'].flatMap((kind) =>
    ['a factory', ...HOOKS].map((fault) => [kind, fault]),
  ),
  ['test', 'a constructor'],
  ['server', 'a factory, before the scheduler has opened'],
  ['server', 'a factory, while the scheduler opens'],
  ['server', 'a missing dependency'],
  ['server', 'a controller'],
  ['server', 'a guard'],
  ['server', 'the set-up of middleware'],
];

describeEachDatabase('a boot that another provider fails', (database) => {
  it('leaves no node and no connection, so the process can boot again and exit', async () => {
    const app = startProcess(APP, await database.create());
    for (const [kind, fault] of CASES) {
      expect(await app.request('fail', kind, fault)).toMatch(/out of order|can't resolve/);
      // Nest's hooks can be made to wait for the closing, and its creation of providers cannot.
      if (HOOKS.includes(fault)) expect((await app.request('leftovers')).dataSources).toBe(0);
      await waitFor(
        async () => JSON.stringify(await app.request('leftovers')) === JSON.stringify(NOTHING),
        `the ${kind} to close after a failure in ${fault}`,
      );
    }
    expect(await app.request('succeed')).toBe(1);
    await app.request('allowExit');
    expect(await app.exited).toEqual({ code: 0, signal: null });
  });
});

it('refuses a second init() of an app whose first one failed', async () => {
  const app = startProcess(APP, await sqlite.create());
  expect(await app.request('initTwice')).toEqual([
    'out of order',
    expect.stringMatching(/boot failed: out of order\. Create a new app/),
  ]);
});
