import { describeEachDatabase } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { history, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

describeEachDatabase('nodes that declare one job', (database) => {
  async function cluster() {
    const options = await database.create();
    const time = { now: START };
    const ran: string[] = [];
    const boot = async (nodeId, when, { job = {}, ...more }: any = {}) => {
      const run = ({ scheduledAt }) => ran.push(`${nodeId}@${(scheduledAt - START) / HOUR}`);
      const jobs = [{ name: 'job', when, run, ...job }];
      return startNode(options, { clock: () => time.now, timeZone: 'UTC', nodeId, jobs, ...more });
    };
    /** Lets time pass, and has each of these nodes refresh and run what it can, in turn. */
    const pass = async (ms, ...live) => {
      time.now += ms;
      for (const node of live) {
        await node.reconcile();
        await runDueAt(node);
      }
    };
    return { time, ran, boot, pass };
  }

  it('puts back a claim under a schedule that it has not seen yet', async () => {
    const { time, ran, boot, pass } = await cluster();
    const stale = await boot('stale', '0 9 * * *');
    const other = await boot('other', '0 1 * * *');
    await stale.dataSource.query("DELETE FROM scheduler_node WHERE label = 'stale'");
    await other.reconcile();
    time.now += HOUR;
    await runDueAt(stale);
    expect(await history(stale)).toEqual([]);

    await pass(0, other);
    expect(ran).toEqual(['other@1']);
  });

  it("all follow an operator's cron, but for one that has the job off", async () => {
    const { ran, boot, pass } = await cluster();
    const [old, next, web] = [
      await boot('old', '0 9 * * *'),
      await boot('next', '0 11 * * *'),
      await boot('web', '-'),
    ];
    await old.controls.updateSchedule('job', { cronExpression: '0 * * * *' });
    await pass(HOUR, web, next);
    await pass(HOUR, web, old);

    expect(ran).toEqual(['next@1', 'old@2']);
  });

  it('all follow setTime on a node that runs no tasks, until that node has gone', async () => {
    const { ran, boot, pass } = await cluster();
    const worker = await boot('worker', '0 9 * * *');
    const api = await boot('api', '0 9 * * *', { runTasks: false });
    api.jobs.job.setSchedule('0 * * * *');
    await api.reconcile();
    await pass(HOUR, worker);
    await api.close();
    await pass(0, worker);
    await pass(8 * HOUR, worker);

    expect(ran).toEqual(['worker@1', 'worker@9']);
  });

  it('are a health problem once they have disagreed for ten minutes', async () => {
    const { time, boot } = await cluster();
    const a = await boot('a', '0 9 * * *');
    await boot('web', '-');
    await boot('api', '0 10 * * *', { runTasks: false });
    time.now += HOUR;
    await boot('b', '0 11 * * *');
    time.now += 10 * MINUTE - 1;
    expect((await a.inspector.problems()).problems).toEqual([]);

    time.now += 1;
    const message =
      'Its nodes declare different schedules: "0 11 * * *" in UTC on "b"; "0 9 * * *" in UTC on "a", which holds.';
    expect((await a.inspector.problems()).problems).toMatchObject([
      { name: 'job', problem: 'disagreement', message },
    ]);
  });

  it("record the due tick that a release with '-' drops, and replay none when it is on again", async () => {
    const { time, ran, boot, pass } = await cluster();
    await (await boot('on', '0 9 * * *')).close();
    time.now += 10 * HOUR;
    await (await boot('off', '-')).close();
    time.now += 3 * DAY;
    const back = await boot('back', '0 9 * * *');
    await pass(0, back);

    expect(ran).toEqual([]);
    expect(await history(back)).toMatchObject([
      {
        status: 'skipped',
        scheduledAt: new Date(START + 9 * HOUR),
        error: { message: 'the task was turned off' },
      },
    ]);
  });

  it("turn the job off ten minutes after a rolling deploy to '-', and take runNow meanwhile", async () => {
    const { ran, boot, pass } = await cluster();
    const old = await boot('old', '0 9 * * *');
    const off = await boot('off', '-');
    await old.close();
    await pass(0, off);
    expect(await off.inspector.getTask('job')).toMatchObject({ state: 'off', nextRunAt: null });
    expect(await off.runAndWait('job')).toMatchObject({ status: 'succeeded' });

    await pass(10 * MINUTE, off);
    expect(await off.inspector.getTask('job')).toMatchObject({ schedule: { type: 'off' } });
    await pass(DAY, await boot('back', '0 9 * * *', { runTasks: false }), off);
    expect(ran).toEqual(['off@0']);
  });

  it.each([
    ["'-'", '-', {}],
    ['the job disabled', '0 9 * * *', { stopped: true }],
  ])(
    'keep a tick for a worker that is down for a day, beside a role with %s',
    async (_, when, job) => {
      const { ran, boot, pass } = await cluster();
      const worker = await boot('worker', '0 9 * * *');
      const web = await boot('web', when, { job });
      await pass(10 * MINUTE, web, worker);
      await web.close();
      await pass(0, worker);
      await worker.close();
      const restarted = await boot('web', when, { job });
      await pass(12 * HOUR, restarted);
      await pass(12 * HOUR, restarted);
      expect((await restarted.inspector.problems()).problems).toMatchObject([
        { problem: 'overdue' },
      ]);
      await pass(0, await boot('worker', '0 9 * * *'));

      expect(ran).toEqual(['worker@9']);
    },
  );

  it("keep the ticks of a process that calls runDue, beside a role with '-'", async () => {
    const { ran, boot, pass } = await cluster();
    const runDue = async () => {
      const batch = await boot('batch', '0 0 1 * *', { runTasks: false });
      await batch.runDue();
      await batch.close();
    };
    await runDue();
    const web = await boot('web', '-');
    for (let day = 0; day < 25; day += 5) await pass(5 * DAY, web);
    await runDue();

    expect(ran).toEqual([`batch@${25 * 24}`]);
  });

  it('replay nothing of a release that had the job disabled, but what was due before it', async () => {
    const { time, ran, boot, pass } = await cluster();
    const job = { policy: { misfire: 'fire-all' } };
    await (await boot('on', '0 9 * * *', { job })).close();
    time.now += 10 * HOUR;
    const disabled = await boot('disabled', '0 8 * * *', { job: { ...job, stopped: true } });
    await pass(10 * MINUTE, disabled);
    expect(await disabled.inspector.getTask('job')).toMatchObject({
      state: 'off',
      schedule: { cron: '0 8 * * *' },
    });
    await pass(3 * DAY, disabled);
    await disabled.close();
    await pass(0, await boot('back', '0 8 * * *', { job }));

    expect(ran).toEqual(['back@9']);
  });

  it('owe the ticks of a downtime, although a shutdown stops the job', async () => {
    const { time, ran, boot, pass } = await cluster();
    const node = await boot('a', '0 9 * * *');
    await node.stop();
    node.jobs.job.stop();
    await node.close();
    time.now += 10 * HOUR;
    await pass(0, await boot('b', '0 9 * * *'));

    expect(ran).toEqual(['b@9']);
  });

  it.each([
    ["has '-'", '-', () => {}],
    ['stops the job', '0 9 * * *', (job) => job.stop()],
  ])('lose no tick to a script that %s while no server is up', async (_, when, act) => {
    const { time, ran, boot, pass } = await cluster();
    await (await boot('server', '0 9 * * *')).close();
    const script = await boot('script', when, { mayBeGuest: true });
    act(script.jobs.job);
    await script.close();
    time.now += 10 * HOUR;
    await pass(0, await boot('server', '0 9 * * *'));

    expect(ran).toEqual(['server@9']);
  });

  it('owe a tick that fell due after the node which had stopped the job has gone', async () => {
    const { time, ran, boot, pass } = await cluster();
    const job = { policy: { misfire: 'fire-all' } };
    const node = await boot('a', '0 * * * *', { job });
    node.jobs.job.stop();
    await pass(0, node);
    await pass(90 * MINUTE, node);
    await node.close();
    time.now += HOUR;
    await pass(0, await boot('b', '0 * * * *', { job }));

    expect(ran).toEqual(['b@2']);
  });

  it('keep the ticks of a runDue process from a role that stops the job after each boot', async () => {
    const { ran, boot, pass } = await cluster();
    const batch = await boot('batch', '0 9 * * *', { runTasks: false });
    await batch.runDue();
    await batch.close();
    const web = await boot('web', '0 9 * * *');
    web.jobs.job.stop();
    await pass(0, web);
    await pass(10 * HOUR, web);
    await (await boot('batch', '0 9 * * *', { runTasks: false })).runDue();

    expect(ran).toEqual(['batch@9']);
  });

  it.each([
    [3, []],
    [10, ['server@9']],
  ])(
    'run their own ticks alone, %d hours after a script with another cron',
    async (hours, expected) => {
      const { time, ran, boot, pass } = await cluster();
      await (await boot('server', '0 9 * * *')).close();
      await (await boot('script', '0 1 * * *', { mayBeGuest: true })).close();
      time.now += hours * HOUR;
      await pass(0, await boot('server', '0 9 * * *'));

      expect(ran).toEqual(expected);
    },
  );

  it('keep a tick that was fired on a node which then closes, and end its wait', async () => {
    const { ran, boot, pass } = await cluster();
    const api = await boot('api', '0 9 * * *', { runTasks: false });
    const fired = api.jobs.job.fire();
    await waitFor(async () => (await api.inspector.getTask('job')).nextRunAt.getTime() === START);
    await api.close();
    await fired;
    await pass(0, await boot('worker', '0 9 * * *'));

    expect(ran).toEqual(['worker@0']);
  });

  it("take their schedule back at once from a script's", async () => {
    const { ran, boot, pass } = await cluster();
    await boot('script', '0 1 * * *', { mayBeGuest: true });
    await pass(9 * HOUR, await boot('server', '0 9 * * *'));

    expect(ran).toEqual(['server@9']);
  });
});
