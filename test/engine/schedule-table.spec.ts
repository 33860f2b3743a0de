import { describeEachDatabase } from '../support/databases.js';
import { history, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const HOUR = 3_600_000;

describeEachDatabase('the schedule table', (database) => {
  async function setUp(when: unknown = '0 9 * * *') {
    const options = await database.create();
    const time = { now: START };
    const jobs = [{ name: 'job', when, run: () => {} }];
    const boot = () => startNode(options, { jobs, timeZone: 'UTC', clock: () => time.now });
    const nodes = [await boot(), await boot()];
    const [node] = nodes;
    /** Runs an operator's statement, and gives the hour at which the job is then due. */
    const edit = async (statement: string) => {
      await node.dataSource.query(statement);
      for (const each of [...nodes, ...nodes]) await each.refresh();
      const dueAt = await node.nextDueAt();
      return dueAt && (dueAt - START) / HOUR;
    };
    const logs = (level: string) =>
      nodes.flatMap((each) => each.logs).filter((line) => line.startsWith(level));
    return { node, time, edit, logs };
  }
  const insert = (cron: string, name = 'job') =>
    `INSERT INTO scheduler_schedule (name, cron_expression) VALUES ('${name}', '${cron}')`;
  const set = (assignment: string) => `UPDATE scheduler_schedule SET ${assignment}`;

  it('overrides the code for as long as it has the row', async () => {
    const { edit } = await setUp();
    expect(await edit(insert('0 7 * * *'))).toBe(7);
    expect(await edit(set("time_zone = 'Europe/Berlin'"))).toBe(6);
    expect(await edit(set('cron_expression = NULL'))).toBe(8);
    expect(await edit(set('enabled = false'))).toBeNull();
    expect(await edit('DELETE FROM scheduler_schedule')).toBe(9);
  });

  it('takes values as people type them', async () => {
    const { edit, logs } = await setUp();
    expect(await edit(insert('  0  7 * *   mOn-Fri '))).toBe(7);
    expect(await edit(set("time_zone = ' europe/BERLIN '"))).toBe(6);
    expect(await edit(set("cron_expression = '', time_zone = ' '"))).toBe(9);
    expect(logs('error')).toEqual([]);
  });

  it('replaces a rate by a cron', async () => {
    const { edit } = await setUp({ fixedRate: '2h', initialDelay: '2h' });
    expect(await edit(insert('0 7 * * *'))).toBe(7);
    expect(await edit('DELETE FROM scheduler_schedule')).toBe(2);
  });

  it('keeps the last good schedule, and reports an invalid value once in the cluster', async () => {
    const { node, edit, logs } = await setUp();
    await edit(insert('0 7 * * *'));
    expect(await edit(set("cron_expression = '0 25 * * *'"))).toBe(7);

    expect(logs('error')).toEqual([expect.stringMatching(/"job".*0 25 \* \* \*/)]);
    expect((await node.inspector.getTask('job')).scheduleError).toContain('25');
    expect(await edit(set('enabled = false'))).toBeNull();
    expect(await edit(set("enabled = true, cron_expression = '0 5 * * *'"))).toBe(5);
  });

  it('warns of a row that matches no task, and names the one that may be meant', async () => {
    const { edit, logs } = await setUp();
    expect(await edit(insert('0 7 * * *', 'Job '))).toBe(9);

    const warning = expect.stringMatching(/row for "Job ", which is no task.*there is "job"/);
    expect(logs('warn')).toEqual([warning, warning]);
  });

  it('holds for a run-time task from its creation', async () => {
    const { node, edit } = await setUp();
    await edit("INSERT INTO scheduler_schedule (name, enabled) VALUES ('payout', false)");
    await edit(insert('0 3 * * *', 'tenant'));
    await node.tasks.scheduleMany([
      { name: 'payout', when: { delay: 0 }, work: () => {} },
      { name: 'tenant', when: { fixedRate: '1h' }, work: () => {} },
    ]);
    await runDueAt(node);
    expect(await history(node)).toEqual([]);
    expect(await node.nextDueAt()).toBe(START + 3 * HOUR);

    await node.controls.resume('payout');
    await runDueAt(node);
    expect(await history(node)).toMatchObject([{ name: 'payout', status: 'succeeded' }]);
  });

  it('replays nothing after a pause or a change', async () => {
    const { node, time, edit } = await setUp();
    await edit("INSERT INTO scheduler_schedule (name, enabled) VALUES ('job', false)");
    time.now += 58 * HOUR;
    expect(await edit(set('enabled = true'))).toBe(72 + 9);
    expect(await edit(set("cron_expression = '0 8 * * *'"))).toBe(72 + 8);
    await runDueAt(node);

    expect(await history(node)).toMatchObject([{ status: 'skipped', ticks: 3 }]);
  });

  it("overrides a run-time task's new schedule too, and goes with its cancel", async () => {
    const { node, edit } = await setUp();
    const rows = () => node.dataSource.query('SELECT name FROM scheduler_schedule');
    await node.tasks.schedule({ name: 'tenant', when: '0 8 * * *', work: () => {} });
    expect(await edit(insert('0 3 * * *', 'tenant'))).toBe(3);
    await node.tasks.reschedule('tenant', '0 2 * * *');
    expect(await node.nextDueAt()).toBe(START + 3 * HOUR);
    await node.controls.pause('tenant');
    await node.controls.resetSchedule('tenant');
    expect(await node.inspector.getTask('tenant')).toMatchObject({
      paused: true,
      schedule: { cron: expect.stringContaining('0 2 * * *') },
    });

    await node.tasks.cancel('tenant');
    expect(await rows()).toEqual([]);
  });
});
