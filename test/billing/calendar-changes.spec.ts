// A task's row, driven by the pure decisions alone, while its calendar keeps changing.
import fc from 'fast-check';
import { createTask } from '../../lib/task/edit/change.js';
import { followCalendar } from '../../lib/task/edit/follow-calendar.js';
import { completeRun } from '../../lib/task/run/complete.js';
import { planClaim, planLoss } from '../../lib/task/run/plan.js';
import { parseWhen, type Schedule } from '../../lib/task/schedule/schedule.js';
import { useCalendar } from '../../lib/task/schedule/use-calendar.js';
import { type ClaimedTask, NO_DEFINITION, type Task } from '../../lib/task/task.js';
import {
  addDays,
  calendarsWithin,
  DAY,
  FIRST_DAY,
  schedulesWithin,
  ticksOf,
  wallClock,
  zones,
} from './day-by-day.js';
import { versionsOf } from './versions.js';

const START = Date.parse(addDays(FIRST_DAY, -30));
const policy = { misfire: 'fire-all' } as const;

/** A change comes while the row waits, while it is overdue by some days, or during its next run. */
interface Change {
  calendar: object;
  afterMs: number;
  moment: 'waiting' | 'overdue' | 'running';
}

function simulate(when, first, changes: Change[], end: number) {
  const schedule = useCalendar(parseWhen(when, { warn: () => {} }), versionsOf(first, 'first'));
  let task: Task = createTask(
    { ...NO_DEFINITION, name: 't', policy, schedule: schedule as Schedule },
    START,
  );
  let now = START;
  const runs: { tick: number; at: number }[] = [];
  const runOnce = (during = (claimed: Task) => claimed) => {
    now = Math.max(now, task.dueAt!);
    const claim = {
      claim: 'c',
      claimedAt: now,
      leaseUntil: now + 1,
      dueAt: null,
      fence: task.fence + 1,
    };
    const claimed = { ...task, ...claim } as ClaimedTask;
    const plan = planClaim(claimed, policy);
    const changed = during(claimed) as ClaimedTask;
    expect(planLoss(changed, policy).run!.scheduledAt).toBe(plan.run!.scheduledAt);
    const completion = completeRun(changed, plan, policy, {
      status: 'succeeded',
      at: now,
      error: null,
    });
    expect(completion.records.map(({ status }) => status)).toEqual(['succeeded']);
    runs.push({ tick: plan.run!.scheduledAt, at: now });
    task = completion.after!;
  };
  // A node tries again at each refresh, for a task that could not follow at once.
  let change = (row: Task) => row;
  const runUntil = (time: number) => {
    while ((task = change(task)).dueAt !== null && task.dueAt! <= time) runOnce();
    now = Math.max(now, time);
  };
  for (const [index, { calendar, afterMs, moment }] of changes.entries()) {
    if (moment === 'overdue') now += afterMs;
    else runUntil(now + afterMs);
    const versions = versionsOf(calendar, index);
    change = (row) => followCalendar(row, versions, { now, policy });
    if (moment === 'running' && task.dueAt !== null) runOnce(change);
    else task = change(task);
  }
  const changedAt = now;
  runUntil(end);
  return { runs, task, changedAt };
}

const changesOf = (calendars) =>
  fc.array(
    fc.record({
      calendar: calendars,
      afterMs: fc.oneof(fc.nat(2 * DAY), fc.nat(35 * DAY)),
      moment: fc.constantFrom('waiting', 'waiting', 'overdue', 'running'),
    }),
    { minLength: 1, maxLength: 12, size: 'max' },
  ) as fc.Arbitrary<Change[]>;

const END = Date.parse(addDays(FIRST_DAY, 1000));
const numRuns = 200;

describe('a calendar that keeps changing', () => {
  const calendars = calendarsWithin(120);
  const schedules = schedulesWithin(30).filter(
    ({ calendar, every, onHoliday }) => calendar && !(every?.weeks && onHoliday === 'skip'),
  );
  // Around the 15th, no run of holidays is long enough to move a tick into another month.
  const monthly = fc.constantFrom(
    { every: { months: 1 }, onHoliday: 'next' },
    { every: { months: 1 }, onHoliday: 'previous' },
    { cron: '30 2 15 * *', onHoliday: 'next' },
    { cron: '0 9,17 15 * *', onHoliday: 'previous' },
    { cron: '0 9 * * *', businessDay: 3 },
    { cron: '0 9,17 * * *', businessDay: -1 },
  );
  const isMild = ({ holidays }) =>
    ['2027-09', '2027-10', '2027-11', '2027-12'].every(
      (month) =>
        holidays.filter((day, index) => day.startsWith(month) && holidays.indexOf(day) === index)
          .length <= 7,
    );
  const mild = calendarsWithin(120)
    .map((it) => ({ ...it, holidays: it.holidays.slice(0, 14) }))
    .filter(isMild);

  it('neither doubles nor loses a tick of a monthly payout', () => {
    const property = fc.property(
      monthly,
      zones,
      mild,
      changesOf(mild),
      (rule, timeZone, first, changes) => {
        const perMonth = rule.cron?.includes(',') ? 2 : 1;
        const startAt = rule.every ? '2027-09-15T09:00' : '2027-09-01';
        const when = { ...rule, calendar: 'c', timeZone, startAt, times: 24 * perMonth };
        const { runs, task } = simulate(when, first, changes, END);
        const months = Array.from({ length: 24 * perMonth }, (_, n) =>
          new Date(Date.UTC(2027, 8 + Math.floor(n / perMonth))).toISOString().slice(0, 7),
        );
        expect(runs.map(({ tick }) => wallClock(tick, timeZone).slice(0, 7))).toEqual(months);
        expect(task.ended).toBe('done');
      },
    );
    fc.assert(property, { seed: 15, numRuns });
  });

  it("runs ticks in order, never early, and in the end on the last calendar's days", () => {
    const property = fc.property(
      schedules,
      calendars,
      changesOf(calendars),
      (schedule, first, changes) => {
        const when = { ...schedule, times: undefined };
        const end = Date.parse(addDays(FIRST_DAY, 300));
        const { runs, changedAt } = simulate(when, first, changes, end);
        const ticks = runs.map(({ tick }) => tick);
        expect(ticks).toEqual([...new Set(ticks)].sort((a, b) => a - b));
        expect(runs.filter(({ tick, at }) => at < tick)).toEqual([]);
        const isLate = (tick) => tick > changedAt + 45 * DAY && tick <= end;
        const expected = ticksOf(when, changes.at(-1)!.calendar, addDays(FIRST_DAY, 360));
        expect(ticks.filter(isLate)).toEqual(expected.filter(isLate));
      },
    );
    fc.assert(property, { seed: 15, numRuns });
  });

  it('changes nothing if its days stay the same', () => {
    const property = fc.property(
      schedules,
      calendars,
      changesOf(fc.constant({})),
      (when, calendar, moments) => {
        const end = Date.parse(addDays(FIRST_DAY, 300));
        const { runs } = simulate(
          when,
          calendar,
          moments.map((it) => ({ ...it, calendar })),
          end,
        );
        const expected = ticksOf(when, calendar, addDays(FIRST_DAY, 360));
        expect(runs.map(({ tick }) => tick).filter((tick) => tick <= end)).toEqual(
          expected.filter((tick) => tick >= START && tick <= end),
        );
      },
    );
    fc.assert(property, { seed: 15, numRuns });
  });
});
