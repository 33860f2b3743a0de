// The rows of a dump that format 1 could not hold. They have a namespace of their own.
import type { DataSourceOptions } from 'typeorm';
import { dueNow, startNode } from '../engine/node.js';
import { DAY, gate, HOUR, job, MINUTE, START, succeed } from '../monitoring/manual-cluster.js';
import { waitFor } from '../support/wait.js';

export const BILLING = {
  namespace: 'billing',
  timeZone: 'UTC',
  calendars: { office: { holidays: ['2030-01-31'] } },
  limits: { partner: { rate: { max: 100, per: '1h' }, perKey: { rate: { max: 1, per: '1h' } } } },
} as const;

export async function fillBilling(options: DataSourceOptions): Promise<void> {
  let now = START;
  const held = gate();
  const save = async (payload, run) => {
    await run.saveCheckpoint({ after: `${payload} 😀` });
    run.progress({ done: 1, total: 4 });
    if (payload !== 'failed') return held.run();
    // A real stack would put this machine's paths into the dump.
    throw Object.assign(new Error('declined'), { stack: 'Error: declined' });
  };
  const node = await startNode(options, {
    ...BILLING,
    clock: () => now,
    nodeId: 'old-node',
    jobs: [job('daily', '0 0 * * *'), job('slow', '0 0 29 2 *', () => (now += 3 * MINUTE))],
    handlers: [
      { name: 'work', run: succeed },
      { name: 'mail', run: succeed },
      { name: 'export', run: save },
    ],
  });
  await node.registerApp({ packageName: 'shop' }, [{ kind: 'job', name: 'daily', hash: 'a' }]);
  const { tasks, controls } = node;
  const work = { handler: 'work' };
  const monthly = { every: { months: 1 }, startAt: '2030-01-31T09:00', times: 2 };
  await tasks.schedule({
    name: 'monthly',
    when: { ...monthly, calendar: 'office', onHoliday: 'previous' },
    work,
  });
  await node.dataSource.query(
    "INSERT INTO scheduler_calendar (namespace, calendar, day) VALUES ('billing', 'office', '2030-01-30')",
  );
  await node.reconcile();
  for (const name of ['ann-1', 'ann-2', 'ann-3']) {
    await tasks.schedule(dueNow(name), { limit: 'partner', limitKey: 'ann', priority: 'high' });
    now += 1;
  }
  while (await node.runNext());
  await tasks.schedule({ name: 'owed', when: '5 0 * * *', work });
  await controls.runNow('slow');
  await node.runNext('slow');

  now = START + 10 * MINUTE;
  await controls.updateSchedule('owed', { cronExpression: '0 0 29 2 *' });
  await node.backfills.queue('daily', {
    from: new Date(START - 2 * DAY),
    to: new Date(START - DAY),
  });
  await node.holds.hold({
    handler: 'mail',
    reason: 'The relay is down',
    until: new Date(START + 2 * HOUR),
  });
  await tasks.scheduleMany([
    dueNow('held', 'mail'),
    dueNow('failed', 'export', 'failed'),
    dueNow('running', 'export', 'running'),
  ]);
  await node.runNext('failed');
  await held.start(node, 'running');
  await waitFor(async () => (await node.inspector.getTask('running'))?.running?.progress);
  await node.dataSource.query(`UPDATE scheduler_node SET expires_at = ${now + MINUTE}`);
}
