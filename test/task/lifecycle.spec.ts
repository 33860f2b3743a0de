import fc from 'fast-check';
import { applyOverride, createTask, requestRun } from '../../lib/task/edit/change.js';
import { NEVER_MISFIRES, planClaim } from '../../lib/task/run/plan.js';
import { completeRun } from '../../lib/task/run/complete.js';
import { dueTimeOfTick } from '../../lib/task/timing.js';

const START = Date.UTC(2030, 0, 7);
const SECOND = 1000;
const CHECKS = { seed: 20300107, numRuns: 400 };

// Each with its period, so that the expected ticks come from arithmetic and not from the code under test.
const schedules = fc.oneof(
  fc.integer({ min: 10, max: 90_000 }).map((period) => ({
    schedule: { type: 'fixedRate', period },
    period,
    first: START,
  })),
  fc.constantFrom(1, 5, 30).map((seconds) => ({
    schedule: { type: 'cron', cron: `*/${seconds} * * * * *`, timeZone: 'Asia/Seoul' },
    period: seconds * SECOND,
    first: START + seconds * SECOND,
  })),
);

const policies = fc.record(
  {
    misfire: fc.constantFrom('fire-once', 'skip', 'fire-all'),
    misfireThreshold: fc.integer({ min: 0, max: 60_000 }),
    overlap: fc.constantFrom('skip', 'wait'),
    recover: fc.boolean(),
    jitter: fc.integer({ min: 0, max: 20_000 }),
    retry: fc.record({
      attempts: fc.integer({ min: 1, max: 4 }),
      delay: fc.integer({ min: 0, max: 5000 }),
      factor: fc.constant(2),
      maxDelay: fc.constant(8000),
    }),
  },
  { requiredKeys: [] },
);

const spans = fc.oneof(fc.constant(0), fc.nat(50), fc.nat(20_000), fc.nat(3_000_000));

const claims = fc.array(
  fc.record({
    lateness: spans,
    duration: spans,
    status: fc.constantFrom('succeeded', 'succeeded', 'failed', 'lost'),
    isRequested: fc.nat(9).map((roll) => roll === 0),
  }),
  { minLength: 1, maxLength: 25 },
);

function definition(schedule, policy) {
  const work = { kind: 'declared', handler: 'job', payload: null, holders: [] };
  return { name: 'job', ...work, policy, schedule, homeZone: 'UTC' };
}

function claim(task, at) {
  const lease = { claim: 'token', claimedBy: 'node', claimedAt: at, leaseUntil: at + 30_000 };
  const fence = task.fence + 1;
  return { ...task, ...lease, dueAt: null, fence, notes: { soleRecovery: fence } };
}

/** Takes a row through claims, and gives each with what it planned and left. */
function live(schedule, policy, steps) {
  let task = createTask(definition(schedule, policy), START);
  let now = START;
  const log = [];
  for (const { lateness, duration, status, isRequested } of steps) {
    if (isRequested) task = requestRun(task, now);
    if (task.dueAt === null) break;
    now = Math.max(now, task.dueAt) + lateness;
    const claimed = claim(task, now);
    const plan = planClaim(claimed, policy, status === 'lost' ? NEVER_MISFIRES : Infinity);
    now += plan.run ? duration : 0;
    const ending = plan.run ? { status, at: now, error: null } : undefined;
    const { after, records } = completeRun(claimed, plan, policy, ending);
    log.push({ claimed, run: plan.run, ending, after, records });
    task = after;
  }
  return log;
}

describe('a recurring task, whatever its policy and however its runs end', () => {
  it('accounts for each tick once: as run, skipped or missed', () => {
    fc.assert(
      fc.property(schedules, policies, claims, ({ schedule, period, first }, policy, steps) => {
        let next = first;
        for (const { run, records, after } of live(schedule, policy, steps)) {
          const ofTicks = records.filter(({ startedAt }) => !startedAt || run.cause === 'tick');
          for (const { scheduledAt, lastScheduledAt, ticks } of ofTicks) {
            expect(scheduledAt).toBe(next);
            expect(lastScheduledAt ?? scheduledAt).toBe(next + (ticks - 1) * period);
            next += ticks * period;
          }
          expect(after.tickAt).toBe(next);
        }
      }),
      CHECKS,
    );
  });

  it('runs each tick later than the last, and none early', () => {
    fc.assert(
      fc.property(schedules, policies, claims, ({ schedule }, policy, steps) => {
        let last = -Infinity;
        for (const { claimed, run, after } of live(schedule, policy, steps)) {
          expect(after.dueAt).not.toBeNull();
          if (run?.cause !== 'tick') continue;
          expect(run.scheduledAt).toBeGreaterThan(last);
          expect(run.scheduledAt).toBeLessThanOrEqual(claimed.claimedAt);
          last = run.scheduledAt;
        }
      }),
      CHECKS,
    );
  });

  it('does something with each claim, so that no node spins on it', () => {
    fc.assert(
      fc.property(schedules, policies, claims, ({ schedule }, policy, steps) => {
        for (const { records } of live(schedule, policy, steps)) expect(records).not.toEqual([]);
      }),
      CHECKS,
    );
  });

  it('repeats a tick only as often as retry and recover allow', () => {
    fc.assert(
      fc.property(schedules, policies, claims, ({ schedule }, policy, steps) => {
        let previous;
        const runs = live(schedule, policy, steps).filter((step) => step.run);
        for (const { claimed, run, ending, after } of runs) {
          if (run.cause === 'repeat') {
            expect(previous.status === 'lost' ? policy.recover : previous.status).toBe(
              previous.status === 'lost' || 'failed',
            );
            expect(run).toMatchObject({ scheduledAt: previous.at, attempt: previous.attempt + 1 });
          }
          expect(run.losses).toBeLessThan(3);
          expect(run.attempt - run.losses).toBeLessThanOrEqual(policy.retry?.attempts ?? 1);
          if (run.cause === 'request' && after.nextAttempt === claimed.nextAttempt) continue;
          previous = { status: ending.status, at: run.scheduledAt, attempt: run.attempt };
        }
      }),
      CHECKS,
    );
  });

  it('replays nothing when it is resumed', () => {
    fc.assert(
      fc.property(schedules, policies, spans, ({ schedule, period, first }, policy, pause) => {
        const paused = { cron: null, timeZone: null, paused: true, error: null };
        const task = createTask(definition(schedule, policy), START, paused);
        const now = START + pause;
        const { tickAt } = applyOverride(task, null, { now, policy });

        expect(task.dueAt).toBeNull();
        expect(tickAt).toBeGreaterThan(now);
        expect(tickAt).toBeLessThanOrEqual(now + period);
        expect((tickAt - first) % period).toBe(0);
      }),
      CHECKS,
    );
  });
});

describe('a fixed delay', () => {
  it('counts from the end of the last run or loss', () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 10, max: 90_000 }),
        policies,
        claims,
        (period, policy, steps) => {
          for (const { run, ending, after } of live(
            { type: 'fixedDelay', period },
            policy,
            steps,
          )) {
            expect(after.dueAt).not.toBeNull();
            if (run && run.cause !== 'request') expect(after.tickAt).toBe(ending.at + period);
          }
        },
      ),
      CHECKS,
    );
  });
});

describe('a one-off', () => {
  it('never misfires, and does not run again once it has succeeded', () => {
    fc.assert(
      fc.property(policies, claims, (policy, given) => {
        const steps = given.map((step) => ({ ...step, isRequested: false }));
        for (const { run, ending, after } of live({ type: 'once', at: START }, policy, steps)) {
          expect(run.scheduledAt).toBe(START);
          expect(after.ended === 'done').toBe(ending.status === 'succeeded');
          expect(after.dueAt === null).toBe(after.ended !== null);
        }
      }),
      CHECKS,
    );
  });
});

describe('jitter', () => {
  it('spreads the tasks of one tick evenly over its whole length', () => {
    const tenths = Array(10).fill(0);
    for (let tenant = 0; tenant < 10_000; tenant++) {
      const delay = dueTimeOfTick(`tenant-${tenant}`, START, { jitter: 9999 }) - START;
      tenths[Math.floor(delay / 1000)]++;
    }
    expect(tenths).toHaveLength(10);
    expect(Math.min(...tenths)).toBeGreaterThan(850);
  });
});
