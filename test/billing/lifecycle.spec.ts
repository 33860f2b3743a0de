// A monthly plan's row, driven by the pure decisions, under calendar changes, pauses, losses and backfills.
import fc from 'fast-check';
import { queueBackfill } from '../../lib/task/edit/backfill.js';
import { applyOverride, createTask } from '../../lib/task/edit/change.js';
import { followCalendar } from '../../lib/task/edit/follow-calendar.js';
import { completeRun } from '../../lib/task/run/complete.js';
import { type Plan, planLoss, planStart, PUT_BACK } from '../../lib/task/run/plan.js';
import { parseWhen } from '../../lib/task/schedule/schedule.js';
import { useCalendar } from '../../lib/task/schedule/use-calendar.js';
import { NO_DEFINITION } from '../../lib/task/task.js';
import { DAY } from './day-by-day.js';
import { versionsOf } from './versions.js';

const START = Date.parse('2027-01-01T00:00Z');
const PAUSED = { cron: null, timeZone: null, paused: true, error: null };

/** The holidays lie around the 15th, so each tick stays in its month. */
const calendars = fc.record({
  weekend: fc.constantFrom([], ['SAT', 'SUN']),
  holidays: fc.subarray(
    [1, 2, 3, 4].flatMap((month) =>
      [12, 13, 14, 15, 16, 17, 18].map((day) => `2027-0${month}-${day}`),
    ),
  ),
});

const schedules = fc
  .tuple(
    fc.constantFrom({ times: 4 }, { endAt: '2027-04-30' }),
    fc.constantFrom(
      { cron: '0 9 15 * *', onHoliday: 'next' },
      { cron: '0 9 15 * *', onHoliday: 'previous' },
      { every: { months: 1 }, startAt: '2027-01-15T09:00', onHoliday: 'next' },
      { every: { months: 1 }, startAt: '2027-01-15T09:00', onHoliday: 'previous' },
      { cron: '0 9 * * *', businessDay: 11 },
    ),
  )
  .map(([end, ticks]) => ({
    timeZone: 'UTC',
    calendar: 'c',
    startAt: '2027-01-01',
    ...end,
    ...ticks,
  }));

const policies = fc.record({
  misfire: fc.constantFrom('fire-all', 'fire-once', 'skip'),
  jitter: fc.constantFrom(0, 0, 2 * DAY),
  recover: fc.boolean(),
  overlap: fc.constantFrom('skip', 'wait'),
  retry: fc.constantFrom(undefined, { attempts: 2, delay: DAY, factor: 1, maxDelay: DAY }),
});

const steps = fc.record({
  afterMs: fc.constantFrom(0, 1, DAY / 4, DAY, DAY, 3 * DAY),
  action: fc.oneof(
    {
      weight: 8,
      arbitrary: fc.record({ outcome: fc.constantFrom('succeeded', 'failed', 'lost', 'put back') }),
    },
    { weight: 3, arbitrary: fc.record({ calendar: calendars }) },
    { weight: 1, arbitrary: fc.record({ paused: fc.boolean() }) },
    { weight: 1, arbitrary: fc.constant({ backfill: true }) },
  ),
});

class Row {
  task: any;
  now = START;
  /** For each tick that history has: its month, or its own small number if it was backfilled. */
  readonly accounted: string[] = [];
  backfilled = 0;
  private plan: Plan;
  private versions = 0;

  constructor(
    when,
    calendar,
    private readonly policy,
  ) {
    const schedule: any = useCalendar(
      parseWhen(when, { warn() {} }),
      versionsOf(calendar, this.versions++),
    );
    this.task = createTask({ ...NO_DEFINITION, name: 't', policy, schedule }, START);
  }

  act({ outcome, calendar, paused, backfill }: any) {
    const { task, now, policy } = this;
    if (calendar)
      this.store(followCalendar(task, versionsOf(calendar, this.versions++), { now, policy }));
    else if (backfill)
      this.store(queueBackfill(task, [++this.backfilled, ++this.backfilled], now, policy));
    else if (!outcome) this.store(applyOverride(task, paused ? PAUSED : null, { now, policy }));
    else if (task.claim) this.complete(outcome);
    else if (task.dueAt !== null && task.dueAt <= now) this.claim();
  }

  private claim() {
    const { task, now } = this;
    this.task = {
      ...task,
      claim: 'c',
      claimedAt: now,
      leaseUntil: now + 1,
      dueAt: null,
      fence: task.fence + 1,
    };
    this.plan = planStart(this.task, this.policy, -Infinity);
    expect(this.plan.run).not.toBeNull();
  }

  private complete(status) {
    const derived = planLoss(this.task, this.policy);
    const { cause, scheduledAt } = this.plan.run!;
    expect(derived.run).toMatchObject({ cause, scheduledAt });
    const { after, records } =
      status === 'put back'
        ? completeRun(this.task, PUT_BACK, this.policy)
        : completeRun(this.task, status === 'lost' ? derived : this.plan, this.policy, {
            status,
            at: this.now,
            error: null,
          });
    for (const record of records)
      if (record.attempt === 1) this.account(record.scheduledAt, record.ticks);
    this.task = after;
  }

  private store(task) {
    for (const { first, count } of task.skipped ?? []) this.account(first, count);
    this.task = { ...task, skipped: undefined };
  }

  private account(first: number, count: number) {
    for (let index = 0; index < count; index++) {
      this.accounted.push(
        first < START ? `tick ${first}` : `month ${new Date(first).getUTCMonth() + index}`,
      );
    }
  }
}

it('accounts once for each tick of a monthly plan and of its backfills, and ends it', () => {
  const script = fc.array(steps, { minLength: 100, maxLength: 140 });
  const property = fc.property(
    schedules,
    calendars,
    policies,
    script,
    (when, calendar, policy, all) => {
      const row = new Row(when, calendar, policy);
      for (const { afterMs, action } of all) {
        row.now += afterMs;
        row.act(action);
      }
      row.act({ paused: false });
      while (row.task.claim || row.task.dueAt !== null) {
        row.now = Math.max(row.now, row.task.dueAt ?? 0);
        row.act({ outcome: 'succeeded' });
      }
      const months = [0, 1, 2, 3].map((month) => `month ${month}`);
      const backfilled = Array.from({ length: row.backfilled }, (_, index) => `tick ${index + 1}`);
      expect(row.accounted.sort()).toEqual([...months, ...backfilled].sort());
      expect(row.task.ended).toBe('done');
    },
  );
  fc.assert(property, { seed: 15, numRuns: 300 });
});
