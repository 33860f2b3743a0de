import { describeEachDatabase } from '../support/databases.js';
import { history, runDueAt, startNode } from './node.js';

const START = Date.UTC(2030, 0, 7);
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

describeEachDatabase('a tick that has fallen due', (database) => {
  async function due(when, policy = {}) {
    const time = { now: START };
    const ran: string[] = [];
    const run = (payload, { scheduledAt }) =>
      ran.push(`${payload}@${(scheduledAt - START) / HOUR}`);
    const node = await startNode(await database.create(), {
      clock: () => time.now,
      timeZone: 'UTC',
      handlers: [{ name: 'work', run, policy }],
    });
    const register = (schedule, payload) =>
      node.tasks.schedule({ name: 'task', when: schedule, work: { handler: 'work', payload } });
    await register(when, 'old');
    time.now += 90 * MINUTE;
    return { node, time, ran, register };
  }

  it.each([
    ['a cron', '0 * * * *'],
    ['a rate', { fixedRate: '1h', initialDelay: '1h' }],
    ['a delay', { fixedDelay: '1h', initialDelay: '1h' }],
  ])('of %s runs once after a pause, and the task goes on', async (_, when) => {
    const { node, time, ran } = await due(when);
    await node.controls.pause('task');
    await runDueAt(node);
    expect(ran).toEqual([]);
    await node.controls.resume('task');
    await runDueAt(node);
    time.now += HOUR;
    await runDueAt(node);

    expect(ran).toEqual(['old@1', 'fixedDelay' in Object(when) ? 'old@2.5' : 'old@2']);
  });

  it('runs the new work where a task is registered with another schedule', async () => {
    const { node, ran, register } = await due('0 * * * *');
    await register('0 0 1 1 *', 'new');
    await runDueAt(node);

    expect(ran).toEqual(['new@1']);
  });

  it('runs before the one time that its task is moved to', async () => {
    const { node, ran } = await due('0 * * * *');
    await node.tasks.reschedule('task', { delay: 0 });
    await runDueAt(node);

    expect(ran).toEqual(['old@1', 'old@1.5']);
    expect(await node.inspector.getTask('task')).toMatchObject({ state: 'done' });
  });

  it('is recorded, and does not run other work that was asked for once', async () => {
    const { node, ran, register } = await due('0 * * * *');
    await register({ delay: 0 }, 'new');
    await runDueAt(node);

    expect(ran).toEqual(['new@1.5']);
    expect(await history(node)).toMatchObject([{ status: 'skipped' }, { status: 'succeeded' }]);
  });

  it('does not run another function that was asked for once', async () => {
    const { node, time } = await due('-');
    const ran: string[] = [];
    await node.tasks.schedule({ name: 'f', when: '0 * * * *', work: () => ran.push('old') });
    time.now += HOUR;
    await node.tasks.schedule({ name: 'f', when: { delay: '1d' }, work: () => ran.push('new') });
    await runDueAt(node);

    expect(ran).toEqual([]);
  });

  it('of a one-off runs before the cron that it is given', async () => {
    const { node, ran } = await due(new Date(START + HOUR));
    await node.tasks.reschedule('task', '0 9 * * *');
    await runDueAt(node);

    expect(ran).toEqual(['old@1']);
  });

  it("is recorded where '-' comes from a node that does not know the handler's policy", async () => {
    const options = await database.create();
    const time = { now: START };
    const api = await startNode(options, { clock: () => time.now });
    const run = () => api.tasks.reschedule('task', '-');
    const handlers = [{ name: 'work', policy: { misfire: 'fire-all' }, run }];
    const worker = await startNode(options, { clock: () => time.now, handlers });
    await api.tasks.schedule({
      name: 'task',
      when: { fixedRate: '1h' },
      work: { handler: 'work' },
    });
    time.now += 4 * HOUR;
    await runDueAt(worker);

    expect(await history(api)).toMatchObject([
      { status: 'succeeded' },
      { status: 'skipped', ticks: 4 },
    ]);
  });

  it("is logged when 'skip' drops it", async () => {
    const { node } = await due('0 * * * *', { misfire: 'skip' });
    await runDueAt(node);

    expect(node.logs).toEqual([
      expect.stringMatching(/^warn: Task "task" missed its tick of 2030-01-07T01:00/),
    ]);
  });

  it("waits for a run that runNow asked for, and for its retry, also under 'skip'", async () => {
    const time = { now: START };
    const ran: number[] = [];
    const run = ({ scheduledAt, attempt }) => {
      ran.push((scheduledAt - START) / HOUR);
      if (ran.length === 1) throw new Error('once more');
      if (attempt === 2) time.now += 90 * MINUTE;
    };
    const policy = { misfire: 'skip', retry: { attempts: 2, delay: 0 } };
    const jobs = [{ name: 'job', when: '0 * * * *', policy, run }];
    const node = await startNode(await database.create(), {
      clock: () => time.now,
      timeZone: 'UTC',
      jobs,
    });
    await node.controls.runNow('job');
    await runDueAt(node);

    expect(ran).toEqual([0, 0, 1]);
  });
});
