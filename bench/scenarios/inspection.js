import { DAY, HOUR, now, timed, until } from '../harness/clock.js';
import { median } from '../harness/statistics.js';

const JOB = 'every-second';
const SLOTS = 20;
const CALLS = 5;

/** Each as [method, argument, the items that it must give]. */
const READS = {
  tasks: ['listTasks', {}, 50],
  nextTasks: ['listTasks', { cursor: true }, 50],
  declared: ['listTasks', { kind: 'declared' }, 1],
  stored: ['listTasks', { kind: 'stored' }, 50],
  handler: ['listTasks', { handler: 'work' }, 50],
  lastHandler: ['listTasks', { handler: 'retired' }, 50],
  prefix: ['listTasks', { prefix: 'tenant-' }, 50],
  scheduled: ['listTasks', { state: 'scheduled' }, 50],
  running: ['listTasks', { state: 'running' }, SLOTS],
  paused: ['listTasks', { state: 'paused' }, 50],
  off: ['listTasks', { state: 'off' }, 0],
  orphaned: ['listTasks', { state: 'orphaned' }, 50],
  failed: ['listTasks', { state: 'failed' }, 50],
  done: ['listTasks', { state: 'done' }, 50],
  search: ['listTasks', { search: 'A7' }, 50],
  lateSearch: ['listTasks', { search: 'Tenant' }, 50],
  vainSearch: ['listTasks', { search: 'nothing' }, 0],
  runs: ['listRuns', {}, 50],
  nextRuns: ['listRuns', { cursor: true }, 50],
  jobRuns: ['listRuns', { name: JOB }, 50],
  jobFailures: ['listRuns', { name: JOB, status: 'failed' }, 3],
  succeededRuns: ['listRuns', { status: 'succeeded' }, 50],
  failedRuns: ['listRuns', { status: 'failed' }, 50],
  lostRuns: ['listRuns', { status: 'lost' }, 0],
  oldRuns: ['listRuns', { until: 3 * DAY }, 50],
  runsOfOldMinute: ['listRuns', { during: 3 * DAY, limit: 10 }, 10],
  failedOrLostRuns: ['listRuns', { status: ['failed', 'lost'], aborted: false }, 50],
  nodeRuns: ['listRuns', { node: 'node-1' }, 50],
  vainNodeRuns: ['listRuns', { node: 'nobody' }, 0],
  nodes: ['listNodes'],
  overview: ['overview'],
  health: ['health'],
};

/** These read nearly every name, or every run. */
const SEARCHES = ['lateSearch', 'vainSearch', 'vainNodeRuns'];
const LISTS = Object.keys(READS).filter(
  (key) => READS[key][0].startsWith('list') && !SEARCHES.includes(key),
);

/** Adds `count` tasks and `count` runs. Alike tasks have alike names, as in an app, so no kind is spread evenly. */
async function fill(sql, count) {
  const start = Math.round(now());
  const tasks = (prefix, share, columns) => {
    const all = {
      namespace: "'default'",
      name: `'${prefix}-' || left(md5(n::text), 16)`,
      revision: 'md5(n::text)',
      kind: "'stored'",
      queue: "'stored::work'",
      handler: "'work'",
      payload: `'{"id":' || n || '}'`,
      created_at: start - DAY,
      tick_at: `${start + 30 * DAY} + n`,
      due_at: `${start + 30 * DAY} + n`,
      ...columns,
    };
    return sql(`INSERT INTO scheduler_task (${Object.keys(all).join(', ')})
      SELECT ${Object.values(all).join(', ')} FROM generate_series(1, ${count * share}) n`);
  };
  const cron = { schedule: `'{"type":"cron","cron":"0 3 1 * *"}'`, home_zone: "'UTC'" };
  const over = { due_at: 'NULL', tick_at: start - DAY, last_finished_at: start - DAY };
  await tasks('archive', 0.15, {
    ...over,
    payload: 'NULL',
    ended: "'done'",
    expires_at: `${start + DAY} + n`,
    last_outcome: "'succeeded'",
  });
  await tasks('order', 0.7, {});
  await tasks('overdue', 0.01, { tick_at: `${start - HOUR} + n`, due_at: `${start - HOUR} + n` });
  await tasks('refund', 0.02, {
    ...over,
    ended: "'failed'",
    failures: 1,
    last_outcome: "'failed'",
    last_error: "'declined'",
  });
  await tasks('tenant', 0.099, cron);
  await tasks('trial', 0.001, {
    ...cron,
    due_at: 'NULL',
    paused: 1,
    override: `'{"cron":null,"timeZone":null,"paused":true,"error":null}'`,
  });
  await tasks('voucher', 0.02, { queue: "'stored::retired'", handler: "'retired'" });
  await sql(`INSERT INTO scheduler_schedule (name, enabled)
    SELECT name, false FROM scheduler_task WHERE paused = 1`);

  // Six days of history. The job has every other run, and failed only at first.
  await sql(`INSERT INTO scheduler_run (namespace, name, handler, status, scheduled_at, ticks,
      attempt, started_at, finished_at, node, fence, error)
    SELECT 'default', CASE WHEN is_job THEN '${JOB}' ELSE 'order-' || left(md5(n::text), 16) END,
      CASE WHEN NOT is_job THEN 'work' END, CASE WHEN fails THEN 'failed' ELSE 'succeeded' END,
      at - 12, 1, 1, at - 10, at, 'node-' || n % 3, n,
      CASE WHEN fails THEN '{"name":"Error","message":"declined"}' END
    FROM generate_series(1, ${count}) n, LATERAL (
      SELECT n % 2 = 0 AS is_job, n % 20 = 1 OR n <= 6 AS fails,
        ${start - 6 * DAY} + n::bigint * ${6 * DAY} / ${count} AS at
    ) run`);
  await sql('VACUUM ANALYZE');
}

/** The median time of a read, and the number of its items. */
async function read(service, key) {
  const [method, given] = READS[key];
  const filter = given && { ...given };
  if (filter?.until) filter.until = new Date(now() - filter.until);
  if (filter?.during) {
    const from = now() - filter.during;
    filter.during = { from: new Date(from), to: new Date(from + 60_000) };
  }
  if (filter?.cursor) filter.cursor = (await service[method]({ limit: 500 })).nextCursor;
  let answer;
  const times = [];
  while (times.length < CALLS) {
    times.push(await timed(async () => (answer = await service[method](filter))));
  }
  if (answer.node?.databaseReachable === false) throw new Error('Health gave up on the database');
  return { ms: median(times), items: answer.items?.length };
}

export default {
  name: 'inspection',
  title: 'Lists, the overview and health',
  method: `\`SchedulerService\` with ${LISTS.length} kinds of list, in pages of 50, on vacuumed tables. Most tasks wait for
their time, and one job has half of the runs. A time is the median of ${CALLS} calls.`,
  variants: [{ name: '250k', label: '250,000 tasks and as many runs', contender: 'ours' }],
  figures: {
    list: 'Slowest list, ms',
    search: 'Search of every name or run, ms',
    overview: 'Overview, ms',
    health: 'Health, ms',
  },
  rounds: 1,

  async measure(trial) {
    const node = await trial.startNode({ job: { name: JOB, cron: '0 0 0 1 1 *' } });
    // With its slots taken, the node leaves the overdue tasks waiting.
    await node.call('scheduleMany', { count: SLOTS, busyMs: HOUR });
    const isBusy = async () =>
      (await trial.sql('SELECT 1 FROM scheduler_task WHERE claim IS NOT NULL')).length === SLOTS;
    if (!(await until(isBusy, now() + 30_000))) throw new Error('The node started no run');
    await fill((text) => trial.sql(text), trial.size(250_000, 100_000));
    await trial.sql('CHECKPOINT');

    const times = {};
    for (const [key, [, , expected]] of Object.entries(READS)) {
      const { ms, items } = await node.call('read', key);
      if (items !== expected) throw new Error(`${key}: ${items} items, not ${Number(expected)}`);
      times[key] = ms;
    }
    const slowest = (keys) => Math.max(...keys.map((key) => times[key]));
    const { overview, health } = times;
    return { list: slowest(LISTS), search: slowest(SEARCHES), overview, health };
  },

  inNode: { read: ({ app, library }, key) => read(app.get(library.SchedulerService), key) },
};
