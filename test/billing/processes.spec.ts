import { connect, describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { type App, loadApp, runsOf } from '../upgrades/cluster.js';
import { addDays, DAY } from './day-by-day.js';

const QUICK = { pollInterval: 100, refreshInterval: 200, timeZone: 'UTC' };
const nextRunOf = async (app: App, name: string) =>
  Date.parse((await app.request('scheduler', 'getTask', name)).nextRunAt);

describeEachDatabase('in real processes', (database) => {
  async function bootTwo(options) {
    const config = {
      database: await database.create(),
      options: { ...QUICK, ...options },
      handlers: ['bill'],
    };
    const apps = [loadApp('new', 'a'), loadApp('new', 'b')];
    await Promise.all(apps.map((app) => app.request('boot', config)));
    return { apps, operator: await connect(config.database) };
  }

  it('a holiday that is added by SQL moves a waiting tick, and runs one that it moves into the past once', async () => {
    const { apps, operator } = await bootTwo({ calendars: { bank: { weekend: [] } } });
    const [a, b] = apps;
    // The tick is 36 hours ahead, so one day earlier it is still to come, and two days earlier it has passed.
    const tick = Math.ceil(Date.now() / 1000) * 1000 + 1.5 * DAY;
    const startAt = new Date(tick).toISOString();
    const when = { every: { years: 1 }, startAt, calendar: 'bank', onHoliday: 'previous' };
    await a.request('tasks', 'scheduleTask', 'payout', when, { handler: 'bill' });
    const addHoliday = (days) =>
      operator.query(
        `INSERT INTO scheduler_calendar (calendar, day) VALUES ('bank', '${addDays(startAt.slice(0, 10), days)}')`,
      );

    await addHoliday(0);
    await waitFor(async () => (await nextRunOf(b, 'payout')) === tick - DAY, 'the tick to move');
    expect(runsOf(apps, 'payout')).toEqual([]);

    await addHoliday(-1);
    await waitFor(async () => (await nextRunOf(b, 'payout')) > tick + 300 * DAY, 'the next year');
    await operator.query('DELETE FROM scheduler_calendar');
    await waitFor(async () => {
      const [{ calendar_key: key }] = await operator.query(
        'SELECT calendar_key FROM scheduler_task',
      );
      const [{ id, details }] = await operator.query(
        "SELECT * FROM scheduler_calendar_version WHERE slot = ''",
      );
      return JSON.parse(details).overrides.length === 0 && key.startsWith(id);
    }, 'the task to follow the calendar again');
    expect(await nextRunOf(a, 'payout')).toBeGreaterThan(tick + 300 * DAY);
    await waitFor(() => runsOf(apps, 'payout').length > 0);
    expect(runsOf(apps, 'payout').map((run) => run.tick)).toEqual([tick - 2 * DAY]);
  });

  it("a startAt that has passed on the caller's clock does not run, although that clock is ahead", async () => {
    const app = startProcess('test/upgrades/fixtures/app.ts', {}, { clockOffset: 50_000 });
    await app.request('boot', {
      database: await database.create(),
      options: QUICK,
      handlers: ['bill'],
    });
    const monthlyFrom = (ms) => ({
      every: { months: 1 },
      startAt: new Date(Date.now() + ms).toISOString(),
    });
    for (const method of ['scheduleTask', 'rescheduleTask']) {
      const work = method === 'scheduleTask' ? [{ handler: 'bill' }] : [];
      await app.request('tasks', method, 'plan', monthlyFrom(45_000), ...work);
      expect(await nextRunOf(app, 'plan')).toBeGreaterThan(Date.now() + 27 * DAY);
    }
    await app.request('tasks', 'rescheduleTask', 'plan', monthlyFrom(DAY));
    expect(await nextRunOf(app, 'plan')).toBeLessThan(Date.now() + 2 * DAY);
  });

  it.each([
    [false, ['2020 lost']],
    [true, ['2020 lost', '2020 succeeded']],
  ])('a backfill outlives a kill -9, with recover: %s', async (recover, first) => {
    const { apps } = await bootTwo({ lease: '2s' });
    const work = { handler: 'bill', payload: 'hold' };
    await apps[0].request('tasks', 'scheduleTask', 'report', '@yearly', work, { recover });
    const range = { from: '2020-01-01', to: '2023-12-31' };
    expect(await apps[0].request('scheduler', 'backfill', 'report', range)).toBe(4);
    const killed = await waitFor(() => apps.find((app) => runsOf([app], 'report').length > 0));
    const survivor = apps.find((app) => app !== killed)!;
    await survivor.request('release');
    await killed.kill();

    await waitFor(
      async () => (await survivor.request('scheduler', 'getTask', 'report')).backfill === null,
    );
    const { items } = await survivor.request('scheduler', 'listRuns', { name: 'report' });
    expect(
      items
        .map(({ scheduledAt, status }) => `${new Date(scheduledAt).getUTCFullYear()} ${status}`)
        .reverse(),
    ).toEqual([...first, '2021 succeeded', '2022 succeeded', '2023 succeeded']);
  });
});
