// Which run gets which checkpoint. The manual clock decides when leases end and ticks fall due.
import { crash, dueNow, history, runDueAt, startNode } from '../engine/node.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred } from '../support/wait.js';

const START = Date.UTC(2040, 0, 1);
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const HOURLY = { cron: '0 * * * *', timeZone: 'UTC' };

type Step = (run, node) => unknown;
const fail = () => Promise.reject(new Error('failed'));
const saveAnd =
  (value, then: Step = () => {}): Step =>
  async (run, node) => (await run.saveCheckpoint(value), then(run, node));
const succeed: Step = () => {};

describeEachDatabase("a checkpoint's life", (database) => {
  /** Each run takes the next of `steps`. A step that calls `die` leaves its claim to expire. */
  async function setUp(when, policy = {}) {
    const options = await database.create();
    const steps: Step[] = [];
    const seen: unknown[] = [];
    let now = START;
    let [died, gone] = [deferred(), deferred()];
    const work = (run) => {
      seen.push(run.checkpoint);
      return steps.shift()!(run, node);
    };
    const code = when
      ? { jobs: [{ name: 'task', when, policy, run: work }] }
      : { handlers: [{ name: 'work', policy, run: (_, run) => work(run) }] };
    const boot = () => startNode(options, { ...code, clock: () => now, shutdownTimeout: 0 });
    let node = await boot();
    if (!when) await node.tasks.schedule(dueNow('task'));
    return {
      seen,
      node: () => node,
      die: (() => (died.resolve(), gone.promise)) as Step,
      stored: async () =>
        (await node.dataSource.query('SELECT checkpoints FROM scheduler_task')).map(
          (row) => row.checkpoints,
        ),
      statuses: async () => (await history(node)).map(({ status }) => status),
      /** Runs what is due at that time. After a death, a new node goes on a minute later. */
      async runAt(time: number, ...given: Step[]) {
        now = START + time;
        steps.push(...given);
        while (
          await Promise.race([
            died.promise.then(() => true),
            node.runDue().then(() => runDueAt(node)),
          ])
        ) {
          await crash(node);
          gone.resolve();
          [died, gone] = [deferred(), deferred()];
          now += MINUTE;
          node = await boot();
        }
        expect(steps).toEqual([]);
      },
    };
  }

  it('lasts through the retries of a tick, and not into the next tick', async () => {
    const { runAt, seen, stored } = await setUp(HOURLY, { retry: { attempts: 3, delay: 0 } });
    await runAt(HOUR, saveAnd(1, fail), fail, saveAnd(2, fail));
    expect(await stored()).toEqual([null]);
    await runAt(2 * HOUR, saveAnd(3));
    await runAt(3 * HOUR, succeed);

    expect(seen).toEqual([undefined, 1, 1, undefined, undefined]);
    expect(await stored()).toEqual([null]);
  });

  it('ends when the next tick overtakes a retry', async () => {
    const { runAt, seen, stored } = await setUp(HOURLY, { retry: { attempts: 2, delay: '30m' } });
    await runAt(HOUR, saveAnd(1, fail));
    await runAt(2 * HOUR, succeed);

    expect([seen, await stored()]).toEqual([[undefined, undefined], [null]]);
  });

  it('lasts through runNow of a failed one-off, and ends with its success', async () => {
    const { runAt, seen, stored, node } = await setUp(null);
    await runAt(0, saveAnd(null, fail));
    await node().controls.runNow('task');
    await runAt(HOUR, succeed);

    expect([seen, await stored()]).toEqual([[undefined, null], [null]]);
  });

  it('does not reach a task that replaces its own, even in mid-run', async () => {
    const { runAt, seen } = await setUp(null);
    const replace: Step = async (run, node) => {
      await node.tasks.cancel('task');
      await node.tasks.schedule(dueNow('task'));
      await run.saveCheckpoint(2);
    };
    await runAt(0, saveAnd(1, replace), succeed);

    expect(seen).toEqual([undefined, undefined]);
  });

  it('is kept apart for a retry, a requested run and a backfill of one job', async () => {
    const { runAt, seen, stored, node } = await setUp(HOURLY, {
      retry: { attempts: 2, delay: '20m' },
    });
    await runAt(HOUR, saveAnd('tick', fail));
    await node().backfills.queue('task', {
      from: new Date(START - 2 * HOUR),
      to: new Date(START - HOUR),
    });
    await runAt(HOUR + MINUTE, saveAnd('backfill', fail));
    await node().controls.runNow('task');
    await runAt(HOUR + 2 * MINUTE, saveAnd('request'));
    await runAt(HOUR + 30 * MINUTE, succeed, succeed, succeed);

    expect(seen).toEqual([undefined, undefined, undefined, 'tick', 'backfill', undefined]);
    expect(await stored()).toEqual([null]);
  });

  it('lasts through a new schedule during the run', async () => {
    const { runAt, seen, die } = await setUp(HOURLY);
    const retime: Step = async (run, node) => {
      await node.controls.updateSchedule('task', { cronExpression: '0 0 1 6 *' });
      return saveAnd(2, die)(run, node);
    };
    await runAt(HOUR, saveAnd(1, retime), succeed);

    expect(seen).toEqual([undefined, 2]);
  });

  it.each([[{}], [{ recover: false }], [{ overlap: 'allow' }]])(
    'makes a tick recoverable under %j, also in an attempt that saves none',
    async (policy) => {
      const { runAt, seen, die, statuses } = await setUp(HOURLY, policy);
      await runAt(HOUR, die);
      await runAt(2 * HOUR, saveAnd(1, die), die, succeed);

      expect(seen).toEqual([undefined, undefined, 1, 1]);
      expect(await statuses()).toEqual(['lost', 'lost', 'lost', 'succeeded']);
    },
  );

  it('resets the count of losses, and turns no loss into a failure', async () => {
    const { runAt, die, statuses } = await setUp(null, { retry: { attempts: 2, delay: 0 } });
    await runAt(0, die, die, saveAnd(1, die), die, saveAnd(2, die), fail, succeed);

    expect(await statuses()).toEqual([...Array(5).fill('lost'), 'failed', 'succeeded']);
  });

  it('resets no losses when the same value is saved again', async () => {
    const { runAt, die, node } = await setUp(null);
    await runAt(0, saveAnd(7, die), saveAnd(7, die), saveAnd(7, die));

    expect(await node().inspector.getTask('task')).toMatchObject({ state: 'failed' });
  });

  it('keeps its retries when a tick fell due before a crash', async () => {
    const { runAt, die, seen } = await setUp(HOURLY, { retry: { attempts: 3, delay: '1m' } });
    await runAt(2 * HOUR - 1000, saveAnd(1, die), fail);
    await runAt(2 * HOUR + 5 * MINUTE, fail);
    await runAt(2 * HOUR + 10 * MINUTE, succeed, succeed);

    expect(seen).toEqual([undefined, 1, 1, 1, undefined]);
  });

  it('moves with a failed one-off, but not with one that moves itself', async () => {
    const { runAt, seen, node } = await setUp(null);
    const moveTo = (time) => node().tasks.reschedule('task', new Date(START + time));
    await runAt(0, saveAnd(1, fail));
    await runAt(MINUTE);
    await node().tasks.reschedule('task', { delay: '1m' });
    await moveTo(HOUR);
    await runAt(
      HOUR,
      saveAnd(2, () => moveTo(2 * HOUR)),
    );
    await runAt(2 * HOUR, succeed);

    expect(seen).toEqual([undefined, 1, undefined]);
  });

  it('ends with a backfill that is cancelled', async () => {
    const { runAt, seen, node } = await setUp(HOURLY, { retry: { attempts: 2, delay: '20m' } });
    const queue = () =>
      node().backfills.queue('task', { from: new Date(START - HOUR), to: new Date(START - HOUR) });
    await queue();
    await runAt(0, saveAnd(1, fail));
    await node().backfills.cancel('task');
    await queue();
    await runAt(MINUTE, succeed);

    expect(seen).toEqual([undefined, undefined]);
  });

  it('leaves a run that keeps dying in one chunk to fail for good, with its checkpoint', async () => {
    const { runAt, die, seen, node } = await setUp(null);
    await runAt(0, saveAnd(1, die), die, die);
    expect(await node().inspector.getTask('task')).toMatchObject({ state: 'failed' });

    await node().controls.runNow('task');
    await runAt(HOUR, succeed);
    expect(seen).toEqual([undefined, 1, 1, 1]);
  });
});
