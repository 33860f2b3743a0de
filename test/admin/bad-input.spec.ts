import { databases } from '../support/databases.js';
import { type AdminApp, PLATFORMS, startAdmin, YEARLY } from './admin-app.js';

const YEAR = 'from=2020-01-01&to=2020-12-31';
const BANK = '/-/calendar?name=bank';
const NAMES = [
  'a/b/run',
  '100%',
  '%2F%25',
  ' spaced  out ',
  '정산 배치',
  'runs',
  'nodes',
  'calendars',
  'openapi.json',
  '-',
  '-/runs',
  'a?b#c&d=e+f;g',
  "'); DROP TABLE scheduler_task; --",
  'two\nlines',
  'x'.repeat(255),
  `${'한/%'.repeat(83)}/pause`,
  '😀'.repeat(255),
  '.',
  '..',
];

describe.each(PLATFORMS)('on %s', (platform) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin({ platform, database: await databases.at(-1)?.create() });
    await admin.scheduler.setCalendar('bank', {});
    await admin.tasks.scheduleOnce('order', { delay: '1d' }, { handler: 'noop' });
  });
  beforeEach(() => {
    admin.changes.length = 0;
  });

  describe.each([
    ['path', (name: string, action = '') => `/${encodeURIComponent(name)}${action}`],
    [
      'query',
      (name: string, action = '') => `/-${action}?${new URLSearchParams({ name }).toString()}`,
    ],
  ])('a name in the %s', (_, at) => {
    it.each(NAMES)('can be %j', async (name) => {
      await admin.tasks.scheduleTask(name, YEARLY, { handler: 'noop' });
      const body = { cronExpression: '0 0 0 2 2 *' };
      expect((await admin.send('PUT', at(name), { body })).body).toMatchObject({ name });
      expect((await admin.send('POST', at(name, '/pause'))).body).toMatchObject({ name });
      expect(await admin.get(at(name))).toMatchObject({ name, source: 'table', paused: true });
      expect((await admin.get(at(name, '/next-runs'))).nextRuns).toHaveLength(5);
      const range = `${at(name).includes('?') ? '&' : '?'}from=2020-01-01&to=2020-12-31`;
      expect((await admin.send('POST', at(name, '/backfill') + range)).body).toEqual({ count: 1 });
      expect((await admin.send('DELETE', at(name, '/backfill'))).body).toEqual({ count: 1 });
      expect((await admin.send('DELETE', at(name))).status).toBe(200);
      expect(await admin.scheduler.getTask(name)).toBeNull();
      expect(admin.changes[1]).toContain(JSON.stringify(name).slice(0, 100));
      expect(admin.changes.join()).not.toContain('\n');
    });
  });

  it.each<[string, string, unknown, RegExp]>([
    ['PUT', '/report', { cronExpression: '61 * * * *', enabled: false }, /"report".*61/],
    ['PUT', '/report', { cronExpression: '0 0 30 2 *' }, /never/],
    ['PUT', '/report', { cronExpression: ' ' }, /blank/],
    ['PUT', '/report', { cronExpression: 5 }, /cronExpression must be a string/],
    ['PUT', '/report', { cronExpression: '* * * * *', timeZone: 'Mars/Base' }, /Mars\/Base/],
    ['PUT', '/report', { cronExpression: '* * * * *', enabled: 'no' }, /enabled must be true/],
    ['PUT', '/report', { cron: '* * * * *' }, /unknown key "cron"/],
    ['PUT', '/report', {}, /needs one of/],
    ['PUT', '/report', [], /must be an object/],
    ['PUT', '/report', undefined, /must be an object/],
    ['PUT', '/report', '{"cronExpression":', /JSON/],
    ['POST', '/report/pause?name=broken', undefined, /unknown parameter "name"/],
    ['POST', '/report/run?wait=soon', undefined, /wait.*"soon"/],
    ['POST', '/report/run?wait=30', undefined, /needs a unit/],
    ['POST', '/-/pause?name=', undefined, /blank/],
    ['POST', '/-/failed/cancel?handler=', undefined, /handler.*blank/],
    ['POST', '/-/failed/cancel?handlr=mail', undefined, /unknown parameter "handlr"/],
    ['POST', '/-/failed/cancel', { handler: 'mail' }, /takes no body/],
    ['GET', `/${'x'.repeat(256)}`, undefined, /longer than 255/],
    ['GET', '/a%00b', undefined, /NUL/],
    ['PUT', '/a%00b', { enabled: false }, /NUL/],
    ['DELETE', '/a%00b', undefined, /NUL/],
    ['POST', '/a%00b/resume', undefined, /NUL/],
    ['POST', '/a%00b/reset', undefined, /NUL/],
    ['POST', '/a%00b/abort', undefined, /NUL/],
    ['POST', '/a%00b/run', undefined, /NUL/],
    ['POST', '/a%00b/run?wait', undefined, /NUL/],
    ['POST', '/-/failed/retry?handler=%00', undefined, /NUL/],
    ['GET', '?prefix=%00', undefined, /NUL/],
    ['GET', '?handler=%00', undefined, /NUL/],
    ['GET', '/-/runs?name=%00', undefined, /NUL/],
    ['GET', '/-/runs?status=ok', undefined, /status must be one of.*"ok"/],
    ['GET', '?recentRuns=21', undefined, /recentRuns must be a whole number from 1 to 20/],
    ['GET', '?search=%00', undefined, /NUL/],
    ['GET', '?limit=501', undefined, /limit must be a whole number from 1 to 500/],
    ['GET', '?limit=1e2', undefined, /"1e2"/],
    ['GET', '?limit=1&limit=2', undefined, /more than once/],
    ['GET', '?state=asleep', undefined, /state must be one of.*"asleep"/],
    ['GET', '?constructor=x', undefined, /unknown parameter/],
    ['GET', '?cursor=nonsense', undefined, /cursor/],
    ['GET', '/-/runs?cursor=nonsense', undefined, /cursor/],
    ['GET', '/-/runs?since=yesterday', undefined, /since.*"yesterday"/],
    ['GET', '/-/runs?since=2030-02-30', undefined, /since/],
    ['GET', '/-/runs?until=2030-02-01T09:00', undefined, /until/],
    ['GET', '/-/preview', undefined, /cronExpression is required/],
    ['GET', '/-/preview?cronExpression=@daily&count=101', undefined, /count.*1 to 100, got 101/],
    ['GET', '/-/preview?cronExpression=@daily&dayMatch=Xor', undefined, /dayMatch.*"Xor"/],
    ['GET', '/-/preview?cronExpression=often', undefined, /often/],
    ['GET', '/-/preview?cronExpression=@daily&timeZone=Mars', undefined, /Mars/],
    ['GET', '/-/preview?cronExpression=@daily&from=1900-01-01', undefined, /1970/],
    ['GET', '/report/next-runs?cronExpression=often', undefined, /"report".*often/],
    ['GET', '/report/next-runs?timeZone=Mars', undefined, /Mars/],
    ['GET', '/report/next-runs?count=101', undefined, /count.*1 to 100, got 101/],
    ['GET', '/order/next-runs?cronExpression=@daily', undefined, /runs once/],
    ['GET', '/a%00b/next-runs', undefined, /NUL/],
    ['GET', '/report/backfill?from=2020-01-01', undefined, /to is required/],
    ['GET', '/report/backfill?from=03/04/2020&to=2021-01-01', undefined, /03\/04\/2020/],
    ['POST', '/report/backfill?from=&to=2021-01-01', undefined, /from is required/],
    ['POST', '/report/backfill?from=2020-02-30&to=2021-01-01', undefined, /2020-02-30/],
    ['POST', '/report/backfill?from=2021-01-01&to=2020-01-01', undefined, /before|after/],
    ['POST', '/report/backfill?from=2020-01-01&to=2999-01-01', undefined, /future/],
    ['POST', `/report/backfill?${YEAR}&skipSucceeded=no`, undefined, /skipSucceeded.*"no"/],
    ['POST', `/report/backfill?${YEAR}`, { skipSucceeded: true }, /takes no body/],
    ['POST', `/order/backfill?${YEAR}`, undefined, /"order"/],
    ['POST', `/a%00b/backfill?${YEAR}`, undefined, /NUL/],
    ['DELETE', '/a%00b/backfill', undefined, /NUL/],
    ['DELETE', `/report/backfill?${YEAR}`, undefined, /unknown parameter "from"/],
    ['GET', '/-/calendar', undefined, /name is required/],
    ['GET', '/-/calendar?name=', undefined, /blank/],
    ['GET', '/-/calendar?name=%00', undefined, /NUL/],
    ['PUT', '/-/calendar?name=%00', { days: { '2030-01-01': false } }, /NUL/],
    ['PUT', BANK, undefined, /must be an object/],
    ['PUT', BANK, { holidays: ['2030-01-01'] }, /unknown key "holidays"/],
    ['PUT', BANK, { days: {} }, /days must be like/],
    ['PUT', BANK, { days: ['2030-01-01'] }, /days must be like/],
    ['PUT', BANK, { days: { '2030-01-01': false, '2030-02-30': false } }, /"bank".*2030-02-30/],
    ['PUT', BANK, { days: { '2030-01-01': 'false' } }, /"false"/],
  ])('%s %s with %j is a 400 that changes nothing', async (method, rest, body, cause) => {
    const snapshot = () => Promise.all([admin.get(), admin.get(BANK)]);
    const before = await snapshot();
    expect(await admin.send(method, rest, { body })).toMatchObject({
      status: 400,
      body: { message: expect.stringMatching(cause) },
    });
    expect(await snapshot()).toEqual(before);
    expect(admin.changes).toEqual([]);
  });

  it("tells curl's -d without a content type what is missing", async () => {
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    expect(await admin.send('PUT', '/report', { body: { enabled: false }, headers })).toMatchObject(
      {
        status: 400,
        body: { message: expect.stringContaining('Content-Type: application/json') },
      },
    );
  });

  it.each([
    ['GET', '/report/pause'],
    ['POST', '/report/nothing'],
    ['DELETE', '/-/calendar'],
    ['POST', '/extra/report/pause'],
    ['DELETE', '/extra/report'],
    ['DELETE', '/'],
  ])('has no %s %s', async (method, rest) => {
    expect((await admin.send(method, rest)).status).toBe(404);
    expect(admin.changes).toEqual([]);
  });
});
