import { ABORTED, DECLINED, insertRecords, LOST } from '../monitoring/records.js';
import { connect, sqlite } from '../support/databases.js';
import { type AdminApp, startAdmin } from './admin-app.js';

const NOW = Math.floor(Date.now() / 1000) * 1000;
const ago = (seconds: number) => NOW - seconds * 1000;
const iso = (seconds: number) => new Date(ago(seconds)).toISOString();

let admin: AdminApp;
beforeAll(async () => {
  const database = await sqlite.create();
  admin = await startAdmin({ database });
  await insertRecords(await connect(database), [
    { name: 'long', startedAt: ago(500), finishedAt: ago(10) },
    { name: 'declined', handler: 'mail', ...DECLINED, finishedAt: ago(20) },
    { name: 'stopped', ...ABORTED, finishedAt: ago(30) },
    { name: 'died', ...LOST, startedAt: ago(400), finishedAt: ago(40), node: 'node 2' },
  ]);
});

it.each([
  [`from=${iso(360)}&to=${iso(300)}`, 'long died'],
  [`to=${iso(450)}`, 'long'],
  [`from=${iso(25)}`, 'long declined'],
  ['status=failed,lost', 'declined stopped died'],
  ['status=Lost,+FAILED&aborted=false', 'declined died'],
  ['status=lost&status=succeeded', 'long died'],
  ['status=&node=&from=', 'long declined stopped died'],
  ['node=node+2', 'died'],
  ['handler=mail', 'declined'],
  ['aborted', 'stopped'],
])('lists the runs of %s', async (query, expected) => {
  const { items } = await admin.get(`/-/runs?${query}`);
  expect(items.map(({ name }) => name).join(' ')).toBe(expected);
});

it.each([
  ['runs?status=failed,broken', /status must be one of.*"broken"/],
  ['runs?node=a&node=b', /node is given more than once/],
  ['runs?node=%00', /NUL/],
  ['runs?aborted=maybe', /aborted must be one of true, false, got "maybe"/],
  ['runs?from=yesterday', /from must be a time.*"yesterday"/],
  ['runs?from=2030-01-02&to=2030-01-01', /from .*2030-01-02.* is after to .*2030-01-01/],
  ['timeline?span=long', /span.*"long"/],
  ['timeline?span=0s', /span.*"0s"/],
  ['timeline?span=32d', /span must be at most 31 days, got "32d"/],
  ['timeline?to=noon', /to must be a time.*"noon"/],
  ['failures?limit=1', /unknown parameter "limit"/],
])('refuses %s', async (path, message) => {
  const { status, body } = await admin.send('GET', `/-/${path}`);
  expect([status, body.message]).toEqual([400, expect.stringMatching(message)]);
});
