import { describeEachDatabase, sqlite } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';

function start(database, config = {}, machine = {}) {
  return startProcess('test/nest/fixtures/billing.ts', { database, ...config }, machine).ready();
}

const byTime = (a: number, b: number) => a - b;
const ticksOf = (...nodes) => nodes.flatMap((node) => node.messages.map(({ tick }) => tick));

describeEachDatabase('two processes that call addCronJob at boot', (database) => {
  it('run each tick once, with default options, and the one that is left goes on', async () => {
    const options = await database.create();
    const [first, second] = await Promise.all([start(options), start(options)]);
    const since = Date.now();
    await waitFor(() => ticksOf(first, second).filter((tick) => tick > since).length >= 5);
    await first.terminate();
    const left = Date.now();
    await waitFor(() => ticksOf(second).some((tick) => tick > left));
    await second.request('stop');
    await waitFor(async () => (await second.request('task')).state === 'off');

    // A loaded machine may fall a tick behind; history then has that tick as missed or skipped.
    const history = await second.request('runs');
    const timeOf = ({ scheduledAt }) => Date.parse(scheduledAt);
    const succeeded = history.filter(({ status }) => status === 'succeeded').map(timeOf);
    expect(ticksOf(first, second).sort(byTime)).toEqual(succeeded.sort(byTime));
    const all = history
      .flatMap((run) => Array.from({ length: run.ticks }, (_, index) => timeOf(run) + index * 1000))
      .sort(byTime);
    expect(all).toEqual(all.map((_, index) => all[0] + index * 1000));
  });
});

// Frozen inside a transaction, a process would lock a whole SQLite file.
describeEachDatabase(
  'a process that was frozen while the other deleted the job',
  (database) => {
    it('stores it again', async () => {
      const options = await database.create();
      const config = { cron: '0 0 29 2 *', options: { lease: '2s' } };
      const [first, second] = await Promise.all([start(options, config), start(options, config)]);
      second.freeze();
      await waitFor(async () => (await first.request('nodes')).length === 1);
      await first.request('delete');
      await waitFor(async () => (await first.request('task')) === null);
      second.thaw();
      await waitFor(async () => (await first.request('task'))?.state === 'scheduled');
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);

describe('a process whose only work is an added job', () => {
  it('stays for it until it is stopped', async () => {
    const node = await start(await sqlite.create(), { exits: true });
    await waitFor(() => node.messages.length >= 2);
    await node.request('stop');
    expect(await node.exited).toEqual({ code: 0, signal: null });
  });

  it('ends with unrefTimeout', async () => {
    const config = { exits: true, unrefTimeout: true, cron: '0 0 29 2 *' };
    const node = await start(await sqlite.create(), config);
    expect(await node.exited).toEqual({ code: 0, signal: null });
  });
});

describe('an added cron that names no zone', () => {
  it("follows a process's zone once no live node has the stored one", async () => {
    const database = await sqlite.create();
    const config = { cron: '0 9 * * *', options: { runTasks: true, refreshInterval: 200 } };
    const first = await start(database, config, { timeZone: 'America/Los_Angeles' });
    const second = await start(database, config, { timeZone: 'Europe/Berlin' });
    const zone = async () => (await second.request('task')).schedule.timeZone;
    expect(await zone()).toBe('America/Los_Angeles');
    await first.terminate();
    await waitFor(async () => (await zone()) === 'Europe/Berlin');
  });
});
