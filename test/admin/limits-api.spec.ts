import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { type AdminApp, fillLimits, LIMITS, PLATFORMS, startAdmin } from './admin-app.js';

const UNTIL = '2099-01-01T00:00:00.000Z';

describeEachDatabase('the API', (database) => {
  const start = async () => startAdmin({ database: await database.create(), limits: LIMITS });

  it("lists each limit's use and backlog, and says what a task waits for", async () => {
    const admin = await start();
    await fillLimits(admin);
    const [keyed, rated] = [await admin.get('/ann-2'), await admin.get('/mail-3')];
    expect(keyed).toMatchObject({
      policy: { limit: 'partner', priority: 'low' },
      limitKey: 'ann',
      blockedBy: { type: 'limit', limit: 'partner', key: 'ann' },
    });
    expect(rated).toMatchObject({
      limitKey: null,
      blockedBy: { type: 'limit', limit: 'mailer', key: null },
    });
    expect((await admin.get('?prefix=ann')).items).toMatchObject([
      { name: 'ann-1', blockedBy: null },
      { name: 'ann-2', blockedBy: keyed.blockedBy },
    ]);

    const common = { nodes: ['node-1'], disagreeing: [], waiting: 1, held: false };
    expect((await admin.get('/-/limits')).items).toMatchObject([
      {
        ...common,
        name: 'mailer',
        rate: { max: 2, perMs: 3_600_000 },
        running: 0,
        started: 2,
        oldestDueAt: rated.nextRunAt,
      },
      {
        ...common,
        name: 'partner',
        concurrency: 2,
        perKey: { concurrency: 1, rate: { max: 30, perMs: 60_000 } },
        running: 1,
        started: null,
        oldestDueAt: keyed.nextRunAt,
      },
    ]);
  });

  it('holds a task until its hold is released, and logs both', async () => {
    const admin = await start();
    const body = { handler: 'noop', until: '2099-01-01T09:00+09:00', reason: 'Bad\ndeploy' };
    const { status, body: hold } = await admin.send('POST', '/-/holds', { body });
    expect([status, hold]).toEqual([
      200,
      {
        ...body,
        limit: null,
        since: expect.any(String),
        until: UNTIL,
        by: 'anonymous',
        ignoredBy: [],
        version: expect.any(String),
      },
    ]);
    await admin.tasks.scheduleOnce('order', { delay: 0 }, { handler: 'noop' });
    expect((await admin.send('POST', '/report/run?wait')).status).toBe(200);
    expect((await admin.get('/order')).blockedBy).toEqual({ type: 'hold', hold });
    expect(await admin.get('/-/holds')).toEqual({ items: [hold] });
    expect(await admin.send('GET', '/-/health')).toMatchObject({
      status: 200,
      body: { tasks: { healthy: true }, holds: [hold] },
    });

    expect((await admin.send('DELETE', '/-/holds?handler=noop')).body).toEqual({
      handler: 'noop',
      limit: null,
      released: true,
    });
    await waitFor(async () => (await admin.get('/order')).state === 'done');
    expect(admin.changes.filter((change) => change.includes('noop'))).toEqual([
      `Held handler "noop" until ${UNTIL}: "Bad\\ndeploy" (from "127.0.0.1")`,
      'Released the hold of handler "noop" (from "127.0.0.1")',
    ]);
  });

  it('releases each scope by itself, and answers with the end that is in force', async () => {
    const admin = await start();
    const hold = async (body: object) => (await admin.send('POST', '/-/holds', { body })).body;
    const release = async (query: string) =>
      (await admin.send('DELETE', `/-/holds?${query}`)).status;
    await hold({ everything: true, until: null, reason: null });
    await hold({ limit: 'partner' });
    expect(await hold({ limit: 'partner', until: UNTIL })).toMatchObject({ until: null });

    expect([await release('everything=true'), await release('everything=true')]).toEqual([
      200, 404,
    ]);
    expect((await admin.get('/-/limits')).items).toMatchObject([{ held: false }, { held: true }]);
    expect([await release('handler=partner'), await release('limit=partner')]).toEqual([404, 200]);
    expect(await admin.get('/-/holds')).toEqual({ items: [] });
  });
});

describe.each(PLATFORMS)('on %s', (platform) => {
  let admin: AdminApp;
  beforeAll(async () => {
    admin = await startAdmin({ platform, limits: LIMITS });
  });

  it.each<[unknown, RegExp]>([
    [undefined, /body must be an object/],
    [[], /body must be an object/],
    [{}, /exactly one of everything, handler, limit, got none/],
    [{ reason: 'Incident' }, /got none/],
    [{ handler: '' }, /handler must be a string that is not blank/],
    [{ limit: ' ' }, /limit must be a string that is not blank/],
    [{ handler: null, limit: null }, /got handler and limit/],
    [{ handler: null }, /handler must be a string/],
    [{ hander: 'noop' }, /unknown key "hander"/],
    [{ handler: 'nope' }, /"nope"/],
    [{ limit: 'Partner' }, /"Partner"/],
    [{ everything: false }, /everything must be true/],
    [{ everything: 'false' }, /everything must be true/],
    [{ everything: true, handler: 'noop' }, /got everything and handler/],
    [{ everything: true, until: '' }, /until/],
    [{ everything: true, until: '2020-01-01T00:00Z' }, /until/],
    [{ everything: true, until: '2099-01-01T00:00' }, /until/],
    [{ everything: true, until: '2099-02-30T00:00Z' }, /until/],
    [{ everything: true, reason: 'x'.repeat(501) }, /reason/],
    [{ everything: true, until: { delay: 'soon' } }, /until.delay/],
    [{ everything: true, reason: 5 }, /reason/],
  ])('holds nothing for the body %j', async (body, cause) => {
    const reply = await admin.send('POST', '/-/holds', { body });
    expect([reply.status, reply.body.message]).toEqual([400, expect.stringMatching(cause)]);
    expect(await admin.scheduler.listHolds()).toEqual([]);
  });

  it('keeps the hold of everything when a release has a blank or misspelled scope', async () => {
    await admin.scheduler.hold();
    const refusals: [query: string, status: number, body?: object][] = [
      ['', 400],
      ['', 400, { handler: 'noop' }],
      ['?handler=', 400],
      ['?limit=%20', 400],
      ['?hander=noop', 400],
      ['?everything=', 400],
      ['?everything=false', 400],
      ['?everything=true&handler=', 400],
      ['?handler=nope', 404],
    ];
    for (const [query, status, body] of refusals) {
      const headers = body && { 'content-length': String(JSON.stringify(body).length) };
      const reply = await admin.send('DELETE', `/-/holds${query}`, { body, headers });
      expect([query, reply.status]).toEqual([query, status]);
    }
    expect(admin.changes).toEqual([]);
    expect(await admin.scheduler.release()).toBe(true);
  });
});
