import { DynamicTaskService } from 'nestjs-distributed-schedule';
import { connect, describeEachDatabase } from '../support/databases.js';
import { startProcess } from '../support/processes.js';
import { waitFor } from '../support/wait.js';
import { bootNode } from './app.js';

const LEASE = 3000;
const MACHINES = [
  { timeZone: 'Asia/Seoul', clockOffset: 7 * 60_000 },
  { timeZone: 'America/Los_Angeles', clockOffset: -4 * 60_000 },
  { timeZone: 'Asia/Kolkata', clockOffset: 0 },
];

function startNode(database, index) {
  const nodeId = `node-${index}`;
  const settings = { nodeId, lease: LEASE, refreshInterval: 500 };
  const machine = { ...MACHINES[index], label: nodeId };
  return startProcess(
    'test/nest/fixtures/node.ts',
    { database, options: settings },
    machine,
  ).ready();
}

function reports(nodes, event, name) {
  return nodes
    .flatMap((node) => node.messages.map((message) => ({ ...message, node })))
    .filter((message) => message.event === event && message.name === name);
}

function localTime(date, timeZone) {
  return new Date(date).toLocaleTimeString('en-GB', { timeZone, timeStyle: 'short' });
}

describeEachDatabase('three Nest processes with different clocks and zones', (database) => {
  let options;
  let nodes;

  // The tests follow one cluster from its first boot to its last node, as booting is their main cost.
  beforeAll(async () => {
    options = await database.create();
    nodes = await Promise.all(MACHINES.map((_, index) => startNode(options, index)));
  }, 120_000);

  const live = () => nodes.filter((node) => !node.exit);

  it('run every tick of an every-second @Cron and of an @Interval(1000) once', async () => {
    const since = Date.now();
    for (const name of ['cron', 'interval']) {
      await waitFor(
        () => reports(nodes, 'ran', name).filter(({ tick }) => tick > since).length >= 4,
      );
      const ran = reports(nodes, 'ran', name);
      expect(ran.filter(({ tick, at }) => at < tick)).toEqual([]);

      // A loaded machine may fall a tick behind; such a tick is then recorded, and not run late.
      const last = Math.max(...ran.map(({ tick }) => tick));
      const accounted = () =>
        ['ran', 'missed', 'skipped']
          .flatMap((event) => reports(nodes, event, name))
          .flatMap(({ tick, ticks = 1 }) =>
            Array.from({ length: ticks }, (_, i) => tick + i * 1000),
          )
          .filter((tick) => tick <= last)
          .sort((a, b) => a - b);
      const ticks = await waitFor(() => {
        const all = accounted();
        return new Set(all).size === (last - all[0]) / 1000 + 1 && all;
      }, `each tick of ${name} to be accounted for`);
      expect(ticks).toEqual(ticks.map((_, index) => ticks[0] + index * 1000));
    }
  });

  it('take an INSERT, UPDATE and DELETE on the schedule table without a restart', async () => {
    const sql = await connect(options);
    const rare = () => nodes[0].request('task', 'rare');
    await sql.query(
      "INSERT INTO scheduler_schedule (name, cron_expression) VALUES ('rare', ' *  * * * * * ')",
    );
    await waitFor(() => reports(nodes, 'ran', 'rare').length > 0);

    await sql.query("UPDATE scheduler_schedule SET enabled = false WHERE name = 'rare'");
    await waitFor(async () => (await rare()).state === 'paused');
    expect((await rare()).nextRunAt).toBeNull();

    await sql.query('DELETE FROM scheduler_schedule');
    await waitFor(async () => (await rare()).source === 'code');
    expect((await rare()).nextRunAt).toMatch(/-02-29T00:00:00/);
  });

  it("agree on the zone of a cron that names none, and follow ScheduleEntity's repository", async () => {
    const agreeOn = (time) =>
      waitFor(
        async () => {
          const dates = await Promise.all(
            nodes.map((node) => node.request('nextDate', 'zoneless')),
          );
          return dates.every((date) => localTime(date, time.zone) === time.at);
        },
        `all nodes to expect ${JSON.stringify(time)}`,
      );
    const { timeZone } = (await nodes[0].request('task', 'zoneless')).schedule;
    expect(timeZone).toMatch(/Seoul|Los_Angeles|Kolkata|Calcutta/);
    await agreeOn({ at: '09:00', zone: timeZone });

    const row = {
      name: 'zoneless',
      cronExpression: '17 4 * * mon-fri',
      timeZone: ' europe/berlin',
    };
    await nodes[1].request('saveRow', row);
    await agreeOn({ at: '04:17', zone: 'Europe/Berlin' });
    await nodes[2].request('saveRow', { ...row, namespace: 'default', cronExpression: '' });
    await agreeOn({ at: '09:00', zone: 'Europe/Berlin' });
    await nodes[0].request('deleteRow', 'zoneless');
    await agreeOn({ at: '09:00', zone: timeZone });
  });

  it('notice kill -9 of a holder within the lease and a second, and recover its task', async () => {
    await nodes[0].request('schedule', 'held', 0, { handler: 'hold' });
    const { node: holder } = await waitFor(() => reports(nodes, 'holding', 'held')[0]);
    await holder.kill();
    const killedAt = Date.now();

    const lost = await waitFor(() => reports(nodes, 'lost', 'held')[0]);
    expect(lost.at - killedAt).toBeLessThanOrEqual(LEASE + 1000);
    await waitFor(() => reports(nodes, 'holding', 'held').length === 2);
    expect(reports(live(), 'holding', 'held').map(({ attempt }) => attempt)).toEqual([2]);
  });

  it("stop on SIGTERM while the handler's dependencies are alive", async () => {
    const [{ node: holder }] = reports(live(), 'holding', 'held');
    const other = live().find((node) => node !== holder);
    const exited = holder.terminate();
    await waitFor(async () => {
      const cluster = await other.request('nodes');
      return cluster.some(({ nodeId, runsTasks }) => nodeId === holder.label && !runsTasks);
    });
    holder.request('release').catch(() => {});

    expect(await exited).toEqual({ code: null, signal: 'SIGTERM' });
    expect(reports([holder], 'released', 'held')).toMatchObject([{ mailerIsOpen: true }]);
    expect(holder.output).not.toContain('ERROR');
    expect(await other.request('task', 'held')).toMatchObject({ state: 'done' });
  });

  it('run stored tasks once after all of them were down', async () => {
    await Promise.all(live().map((node) => node.kill()));
    const clerk = await bootNode(options, {}, { runTasks: false });
    const names = ['order:1', 'order:2', 'order:3', 'order:4'];
    for (const name of names) {
      const work = { handler: 'note', payload: { name } };
      await clerk.get(DynamicTaskService).scheduleOnce(name, { delay: 100 }, work);
    }
    await clerk.close();

    const fresh = await Promise.all([1, 2].map((index) => startNode(options, index)));
    await waitFor(async () => (await fresh[0].request('activeTasks', 'order:')).length === 0);
    await Promise.all(fresh.map((node) => node.terminate()));
    for (const name of names) {
      const runs = reports(fresh, 'ran', name);
      expect(runs.map(({ payload }) => payload)).toEqual([{ name }]);
    }
  });
});
