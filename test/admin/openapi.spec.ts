import { z } from 'zod';
import { waitFor } from '../support/wait.js';
import { type AdminApp, fillLimits, LIMITS, MONTHLY, startAdmin } from './admin-app.js';

let admin: AdminApp;
let document: any;
let operations: any[];

beforeAll(async () => {
  admin = await startAdmin({ limits: LIMITS });
  document = await admin.get('/-/openapi.json');
  operations = Object.entries<object>(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
  );
});

/** Closed, so that a property which the document lacks fails too. */
function validator(schema: object) {
  const whole = JSON.stringify({ ...schema, $defs: document.components.schemas }, (_, value) =>
    value?.type === 'object' && value.properties
      ? { additionalProperties: false, ...value }
      : value,
  );
  return z.fromJSONSchema(JSON.parse(whole.replaceAll('#/components/schemas/', '#/$defs/')));
}

it("lists exactly the router's routes, but the dashboard's assets", () => {
  const { stack } = admin.app.getHttpAdapter().getInstance().router;
  const served = stack
    .filter(({ route }: any) => route?.path.startsWith('/admin/'))
    .map(({ route }: any) => `${route.stack[0].method} ${route.path.replace(':name', '{name}')}`)
    .filter((route: string) => !/\.(js|css|svg)$/.test(route));
  expect(operations.map(({ method, path }) => `${method} /admin${path}`).sort()).toEqual(
    served.sort(),
  );
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(served.length);
});

it('describes what every operation answers', async () => {
  await admin.tasks.scheduleOnce('order', { delay: '1d' }, { handler: 'noop', payload: { id: 1 } });
  await admin.tasks.scheduleTask('poll', { fixedRate: '1h' }, () => {});
  await admin.scheduler.setCalendar('bank', { holidays: ['2020-01-01'], workdays: ['2020-01-04'] });
  const billing = { ...MONTHLY, calendar: 'bank', onHoliday: 'next', times: 900 } as const;
  await admin.tasks.scheduleTask('invoice', billing, { handler: 'noop' });
  const payout = { cron: '0 9 * * *', calendar: 'bank', businessDay: -1, endAt: '2099-12-31' };
  await admin.tasks.scheduleTask('payout', payout, { handler: 'noop' });
  await admin.send('POST', '/invoice/pause');
  const range = '?from=2020-01-01&to=2020-12-31';
  await admin.scheduler.runNow('endless');
  await waitFor(async () => (await admin.get('/endless')).running);
  await fillLimits(admin);
  const calls: [id: string, status: number, name?: string, query?: string, body?: object][] = [
    ['runNow', 424, 'broken', '?wait'],
    ['runNow', 200, 'report', '?wait'],
    ['runNow', 202, 'report'],
    ['runNow', 409, 'endless'],
    ['runNow', 504, 'endless', '?wait=1ms'],
    ['previewTask', 200, 'invoice'],
    ['previewBackfill', 200, 'invoice', range],
    ['queueBackfill', 202, 'invoice', range],
    ['updateCalendar', 200, '', '?name=bank', { days: { '2020-01-02': false } }],
    ['getCalendar', 200, '', '?name=bank'],
    ['getCalendar', 404, '', '?name=nobody'],
    ['listCalendars', 200],
    ['setHold', 200, '', '', { handler: 'report', until: '2099-01-01T00:00Z', reason: 'Audit' }],
    ['setHold', 200, '', '', { handler: 'mail' }],
    ['setHold', 400, '', '', {}],
    ['listHolds', 200],
    ['listLimits', 200],
    ['listTasks', 200, '', '?recentRuns=5'],
    ['listTasks', 400, '', '?limit=0'],
    ['listRuns', 200],
    ['getTimeline', 200],
    ['listFailures', 200],
    ['listNodes', 200],
    ['getOverview', 200],
    ['getHealth', 200],
    ['releaseHold', 200, '', '?handler=report'],
    ['releaseHold', 404, '', '?everything=true'],
    ['getOpenApi', 200],
    ['previewCron', 200, '', '?cronExpression=@daily'],
    ['retryFailed', 200],
    ['cancelFailed', 200],
    ['getTask', 200, 'order'],
    ['getTask', 404, 'nobody'],
    ['updateSchedule', 200, 'broken', '', { cronExpression: '-' }],
    ['cancelBackfill', 200, 'invoice'],
    ['pauseTask', 200, 'report'],
    ['resumeTask', 200, 'report'],
    ['resetSchedule', 200, 'broken'],
    ['abortRun', 202, 'endless'],
    ['abortRun', 409, 'order'],
    ['cancelTask', 200, 'order'],
    ['cancelTask', 409, 'report'],
  ];
  for (const [id, status, name = '', query = '', body] of calls) {
    const { method, path, responses } = operations.find(({ operationId }) => operationId === id);
    const rest = path.replace('/schedules', '').replace('{name}', name) + query;
    const reply = await admin.send(method, rest, { body });
    const { error } = validator(responses[status].content['application/json'].schema).safeParse(
      reply.body,
    );
    expect([id, reply.status, error?.issues]).toEqual([id, status, undefined]);
  }
  expect(new Set(calls.map(([id]) => id)).size).toBe(operations.length);
});
