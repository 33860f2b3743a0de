import { Injectable } from '@nestjs/common';
import { Scheduled, SchedulerLock } from 'nestjs-distributed-schedule';
import { dueTimeOfTick } from '../../lib/task/timing.js';
import { history, runDueAt, startNode } from '../engine/node.js';
import { sqlite } from '../support/databases.js';
import { BILL, days, openBilling } from './billing-app.js';

const DAILY = '0 9 * * *';
const LAST_WEEK = { from: '2026-12-28', to: '2026-12-31' };
const MONTH_END = { cron: '0 9 L * *', calendar: 'bank', onHoliday: 'previous' } as const;
const dayOf = ({ scheduledAt }) => scheduledAt.toISOString().slice(5, 10);

describe('skipSucceeded', () => {
  const range = { from: '2027-01-01', to: '2027-03-31', skipSucceeded: true };

  it('does not take a history that was pruned under other settings for a whole one', async () => {
    const database = await sqlite.create();
    const before = await openBilling(database, { history: { retention: '7d' } });
    await before.tasks.scheduleTask('plan', '0 9 1 * *', BILL);
    expect(days(await before.clock.advanceTo('2027-04-01'))).toBe('01-01 02-01 03-01');
    await before.app.close();
    const { scheduler } = await openBilling(database, { now: '2027-04-01T00:00Z' });
    await expect(scheduler.backfill('plan', range)).rejects.toThrow('history does not tell');
  });

  it('does not bill again a plan that was done, removed and registered again', async () => {
    const { tasks, clock, scheduler } = await openBilling();
    const when = { every: { months: 1 }, startAt: '2027-01-01T09:00', times: 3 };
    await tasks.scheduleTask('plan', when, BILL);
    expect(days(await clock.advanceTo('2027-03-20'))).toBe('01-01 02-01 03-01');
    await clock.advanceTo('2027-04-01');
    await tasks.scheduleTask('plan', when, BILL);
    await expect(scheduler.backfill('plan', range)).rejects.toThrow('history does not tell');
  });

  it('knows a tick that ran on another day under an earlier calendar', async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await scheduler.setCalendar('bank', { holidays: ['2027-03-31'] });
    await tasks.scheduleTask('payout', MONTH_END, BILL);
    expect(days(await clock.advanceTo('2027-04-02'))).toBe('01-29 02-26 03-30');
    await scheduler.setCalendar('bank', { holidays: ['2027-05-05'] });
    await clock.advance('1h');
    await expect(scheduler.backfill('payout', range)).rejects.toThrow('history does not tell');
  });

  it('runs the ticks from before a task was made, unless an earlier backfill may have', async () => {
    const { tasks, clock, scheduler } = await openBilling(undefined, {
      history: { retention: '7d' },
    });
    await tasks.scheduleTask('plan', { every: { months: 1 }, startAt: '2026-10-15' }, BILL);
    await clock.advance('10d');
    const before = { from: '2026-01-01', to: '2026-12-31', skipSucceeded: true };
    expect(await scheduler.backfill('plan', before)).toBe(3);
    await clock.advance('10d');
    await expect(scheduler.backfill('plan', before)).rejects.toThrow('history does not tell');
  });

  it('runs the ticks of a pause', async () => {
    const { tasks, clock, scheduler } = await openBilling();
    await tasks.scheduleTask('report', DAILY, BILL);
    await clock.advance('1d');
    await scheduler.pauseTask('report');
    await clock.advance('3d');
    await scheduler.resumeTask('report');
    expect(await scheduler.backfill('report', { ...range, to: clock.now })).toBe(3);
  });
});

describe('a backfill', () => {
  it('waits for a held @SchedulerLock', async () => {
    @Injectable()
    class Payouts {
      @SchedulerLock({ name: 'payout', lockAtMostFor: '1h', lockAtLeastFor: '30s' })
      @Scheduled({ name: 'payout', cron: DAILY })
      pay() {}
    }
    const { clock, scheduler } = await openBilling(undefined, {}, [Payouts]);
    await scheduler.backfill('payout', LAST_WEEK);
    expect(days(await clock.advance('1h'))).toBe('12-28 12-29 12-30 12-31');
  });

  it('does not queue the regular ticks that wait behind its own run', async () => {
    const START = Date.parse('2027-01-01T00:00:30Z');
    let now = START;
    const run = async ({ scheduledAt }) => {
      if (+scheduledAt > START) return;
      now += 180_000;
      await node.backfills.queue('job', {
        from: new Date(START),
        to: new Date(now),
        skipSucceeded: true,
      });
    };
    const jobs = [{ name: 'job', when: '* * * * *', run }];
    const node = await startNode(await sqlite.create(), { clock: () => now, jobs });
    await node.backfills.queue('job', { from: new Date(START - 60_000), to: new Date(START) });
    await runDueAt(node);
    const minutes = (await history(node)).map(({ scheduledAt }) => scheduledAt.getUTCMinutes());
    expect(minutes.sort((a, b) => a - b)).toEqual([0, 1, 2, 3]);
  });

  it("queues the newest tick of a downtime, which misfire: 'skip' drops", async () => {
    let now = Date.parse('2027-01-01T00:00Z');
    const ran: string[] = [];
    const node = await startNode(await sqlite.create(), {
      clock: () => now,
      timeZone: 'UTC',
      jobs: [
        { name: 'job', when: DAILY, policy: { misfire: 'skip' }, run: (it) => ran.push(dayOf(it)) },
      ],
    });
    now = Date.parse('2027-01-03T12:00Z');
    await node.backfills.queue('job', { from: '2027-01-01', to: '2027-01-03' });
    await runDueAt(node);
    expect(ran).toEqual(['01-01', '01-02', '01-03']);
  });
});

describe("a backfill inside a tick's jitter", () => {
  const TICK = Date.parse('2027-01-01T09:00Z');
  const policy = { jitter: '1h' } as const;
  beforeAll(() => {
    expect(dueTimeOfTick('job', TICK, { jitter: 3_600_000 })).toBeGreaterThan(TICK + 1000);
  });

  it('keeps its running tick in front when a node without the handler queues older ones', async () => {
    let now = TICK - 1000;
    const database = await sqlite.create();
    const ran: string[] = [];
    const run = async (_payload, it) => {
      if (+it.scheduledAt === TICK || ran.push(dayOf(it)) > 1) return;
      await web.backfills.queue('job', { from: '2026-12-28', to: '2026-12-28' });
    };
    const options = { clock: () => now, timeZone: 'UTC' };
    const web = await startNode(database, { ...options, runTasks: false });
    const worker = await startNode(database, {
      ...options,
      handlers: [{ name: 'bill', policy, run }],
    });
    await worker.tasks.schedule({ name: 'job', when: DAILY, work: BILL });
    now = TICK + 1000;
    await web.backfills.queue('job', { from: '2026-12-30', to: '2026-12-31' });
    await runDueAt(worker);
    expect(ran).toEqual(['12-30', '12-28', '12-31']);
  });

  it.each(['cancel', 'cron'])(
    'does not double the tick that runDue runs during a change: %s',
    async (change) => {
      let now = TICK - 1000;
      const ran: string[] = [];
      const run = async (it) => {
        if (ran.push(dayOf(it)) > 1) return;
        if (change === 'cancel') await node.backfills.cancel('job');
        else await node.controls.updateSchedule('job', { cronExpression: '0 8 * * *' });
      };
      const node = await startNode(await sqlite.create(), {
        clock: () => now,
        timeZone: 'UTC',
        runTasks: false,
        jobs: [{ name: 'job', when: DAILY, policy, run }],
      });
      await node.backfills.queue('job', { from: '2026-12-30', to: '2026-12-31' });
      now = TICK + 1000;
      await node.runDue();
      now += 3_600_000;
      await node.runDue();
      expect(ran.filter((day) => day === '01-01')).toEqual(['01-01']);
    },
  );
});
