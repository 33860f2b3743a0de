import { connect, describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, MONTHLY, PAYDAY, startAdmin } from './admin-app.js';

const QUARTER = 'from=2020-01-01&to=2020-03-31';
const QUARTER_TICKS = [
  '2020-01-31T08:00:00.000Z',
  '2020-02-29T08:00:00.000Z',
  '2020-03-31T07:00:00.000Z',
];

describeEachDatabase('the admin API', (database) => {
  let admin: AdminApp;
  let options: Awaited<ReturnType<typeof database.create>>;
  const logged = () => admin.changes.map((change) => change.replace(' (from "127.0.0.1")', ''));

  beforeAll(async () => {
    options = await database.create();
    admin = await startAdmin({ database: options });
  });
  beforeEach(() => {
    admin.changes.length = 0;
  });

  it("previews a task's ticks within its bounds and calendar, and changes nothing", async () => {
    await admin.scheduler.setCalendar('bank', { holidays: ['2060-03-31'] });
    await admin.tasks.scheduleTask('payday', { ...PAYDAY, calendar: 'bank' }, { handler: 'noop' });
    const before = await admin.get('/payday');
    const ticks = async (query: string) => (await admin.get(`/payday/next-runs?${query}`)).nextRuns;

    expect(await admin.get('/payday/next-runs')).toEqual({
      schedule: before.schedule,
      timeZone: 'Asia/Seoul',
      warning: null,
      nextRuns: ['01-30', '02-27', '03-30'].map((day) => `2060-${day}T00:00:00.000Z`),
    });
    expect(await ticks('timeZone=utc&count=1')).toEqual(['2060-01-30T09:00:00.000Z']);
    expect(await ticks('cronExpression=0+9+15+*+*&count=1')).toEqual(['2060-02-13T00:00:00.000Z']);
    expect(await ticks('cronExpression=-')).toEqual([]);
    expect(await admin.get('/payday')).toEqual(before);
  });

  it("previews the code's schedule for an empty cron, and the table's without one", async () => {
    await admin.tasks.scheduleTask('edited', MONTHLY, { handler: 'noop' });
    await admin.scheduler.updateSchedule('edited', { cronExpression: '@yearly', timeZone: 'UTC' });
    const preview = (query: string) => admin.get(`/-/next-runs?name=edited${query}`);
    expect(await preview('')).toMatchObject({ schedule: { type: 'cron' }, timeZone: 'UTC' });
    expect(await preview('&cronExpression=&timeZone=')).toMatchObject({
      schedule: { type: 'every', every: { months: 1 } },
      timeZone: 'Europe/Berlin',
    });
  });

  it('runs the ticks that it previewed, and then can leave out those that succeeded', async () => {
    await admin.tasks.scheduleTask('invoice', MONTHLY, { handler: 'noop' });
    expect(await admin.get(`/invoice/backfill?${QUARTER}`)).toEqual({
      timeZone: 'Europe/Berlin',
      ticks: QUARTER_TICKS,
    });
    expect((await admin.get('/invoice')).backfill).toBeNull();

    expect(await admin.send('POST', `/invoice/backfill?${QUARTER}`)).toMatchObject({
      status: 202,
      body: { count: 3 },
    });
    const succeeded = async () => (await admin.get('/-/runs?name=invoice&status=succeeded')).items;
    await waitFor(async () => (await succeeded()).length === 3);
    expect((await succeeded()).map((run: any) => run.scheduledAt).sort()).toEqual(QUARTER_TICKS);

    const longer = '/invoice/backfill?from=2020-01-01&to=2020-04-30&skipSucceeded';
    expect((await admin.get(longer)).ticks).toEqual(['2020-04-30T07:00:00.000Z']);
    expect((await admin.get(`${longer}=FALSE`)).ticks).toHaveLength(4);
    expect((await admin.send('POST', longer)).body).toEqual({ count: 1 });
    expect(logged()).toEqual([
      'Queued a backfill of "invoice": 3 ticks from "2020-01-01" to "2020-03-31"',
      'Queued a backfill of "invoice": 1 tick from "2020-01-01" to "2020-04-30", without those that succeeded',
    ]);
  });

  it('reads an offset whose plus was not encoded', async () => {
    await admin.tasks.scheduleTask('offset', MONTHLY, { handler: 'noop' });
    const range = 'from=2020-01-31T17:00+09:00&to=2020-02-29+08:59';
    expect((await admin.get(`/offset/backfill?${range}`)).ticks).toEqual([QUARTER_TICKS[0]]);
  });

  it('shows and cancels a backfill that waits for a paused task', async () => {
    await admin.tasks.scheduleTask('held', MONTHLY, { handler: 'noop' });
    await admin.send('POST', '/held/pause');
    await admin.send('POST', `/held/backfill?${QUARTER}`);
    expect((await admin.get('/held')).backfill).toEqual({
      remaining: 3,
      nextTick: QUARTER_TICKS[0],
      lastTick: QUARTER_TICKS[2],
    });
    expect((await admin.send('DELETE', '/held/backfill')).body).toEqual({ count: 3 });
    expect((await admin.get('/held')).backfill).toBeNull();
    expect((await admin.send('DELETE', '/held/backfill')).body).toEqual({ count: 0 });
    expect(logged()[2]).toBe('Cancelled the backfill of "held": 3 ticks dropped');
  });

  it("edits the operators' days of a calendar, which moves a task's next run", async () => {
    const name = 'a/b?c&d 100% 한글';
    const at = `/-/calendar?${new URLSearchParams({ name }).toString()}`;
    await admin.scheduler.setCalendar(name, { holidays: ['2060-03-31'] });
    await admin.tasks.scheduleTask('moved', { ...PAYDAY, calendar: name }, { handler: 'noop' });

    const days = { '2060-01-30': false, '2060-02-29': true, '2060-03-31': true };
    expect((await admin.send('PUT', at, { body: { days } })).body).toEqual({
      name,
      weekend: expect.arrayContaining(['SAT', 'SUN']),
      holidays: ['2060-01-30'],
      workdays: ['2060-02-29'],
      overrides: Object.entries(days).map(([day, working]) => ({ day, working })),
      errors: [],
    });
    await waitFor(async () => (await admin.get('/moved')).nextRunAt.startsWith('2060-01-29'));

    await admin.send('PUT', at, { body: { days: { '2060-03-31': null } } });
    expect((await admin.get(at)).holidays).toEqual(['2060-01-30', '2060-03-31']);
    expect((await admin.get('/-/calendars')).items).toContainEqual({
      name,
      weekend: expect.arrayContaining(['SAT', 'SUN']),
      lastHoliday: '2060-03-31',
      counts: { holidays: 2, workdays: 1, overrides: 2, errors: 0 },
    });
    expect(logged()).toEqual([
      `Changed the calendar "${name}": "2060-01-30" is a holiday, "2060-02-29" is a working day, "2060-03-31" is a working day`,
      `Changed the calendar "${name}": "2060-03-31" is reset`,
    ]);
  });

  it('keeps the list and the log short for a large calendar', async () => {
    const dayAt = (index: number) => new Date(index * 86_400_000).toISOString().slice(0, 10);
    const holidays = Array.from({ length: 19_000 }, (_, index) => dayAt(index));
    await admin.scheduler.setCalendar('large', { holidays });
    const days = Object.fromEntries(holidays.slice(0, 500).map((day) => [day, true]));
    await admin.send('PUT', '/-/calendar?name=large', { body: { days } });
    expect(logged()).toEqual([expect.stringMatching(/^.{100,1000}, and 480 more$/)]);
    expect((await admin.send('GET', '/-/calendars')).bytes.length).toBeLessThan(1000);
    expect((await admin.get('/-/calendar?name=large')).holidays).toHaveLength(18_500);
  });

  it('shows a calendar that was made by SQL, until its last day is removed', async () => {
    const dataSource = await connect(options);
    await dataSource.query(
      "INSERT INTO scheduler_calendar (calendar, day) VALUES ('sql', '2060-06-03')",
    );
    expect((await admin.get('/-/calendar?name=sql')).overrides).toEqual([
      { day: '2060-06-03', working: false },
    ]);
    const body = { days: { '2060-06-03': null } };
    expect(await admin.send('PUT', '/-/calendar?name=sql', { body })).toMatchObject({
      status: 200,
      body: null,
    });
  });

  it.each<[string, string, string, object?]>([
    ['GET', '/nobody/next-runs', 'task'],
    ['GET', `/nobody/backfill?${QUARTER}`, 'task'],
    ['POST', `/nobody/backfill?${QUARTER}`, 'task'],
    ['DELETE', '/nobody/backfill', 'task'],
    ['GET', '/-/calendar?name=nobody', 'calendar'],
    ['PUT', '/-/calendar?name=nobody', 'calendar', { days: { '2060-01-01': false } }],
  ])('answers %s %s with 404', async (...call) => {
    const [method, rest, noun, body] = call;
    expect(await admin.send(method, rest, { body })).toMatchObject({
      status: 404,
      body: { message: `No ${noun} is named "nobody"` },
    });
    expect(admin.changes).toEqual([]);
  });
});

describeEachDatabase('the admin API, in a module with a time zone', (database) => {
  it("names the module's zone for a fixed rate, whose range is read in that zone", async () => {
    const admin = await startAdmin({ database: await database.create(), timeZone: 'Asia/Tokyo' });
    await admin.tasks.scheduleTask('rate', { fixedRate: '1h' }, { handler: 'noop' });

    const { timeZone, ticks } = await admin.get('/rate/backfill?from=2020-01-02&to=2020-01-02');
    expect(ticks).toHaveLength(24);
    expect(ticks[0]).toMatch(/^2020-01-01T15:/);
    expect(timeZone).toBe('Asia/Tokyo');
    expect(await admin.get('/rate/next-runs')).toMatchObject({ timeZone: 'Asia/Tokyo' });
  });
});
