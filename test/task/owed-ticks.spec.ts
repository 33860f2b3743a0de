import fc from 'fast-check';
import { owedColumn, readTicks, tickColumn } from '../../lib/store/tick-columns.js';
import { applyOverride, createTask, requestRun, reschedule } from '../../lib/task/edit/change.js';
import { MAX_OWED_RANGES } from '../../lib/task/edit/owed.js';
import { FIRE_ALL_LIMIT, planLoss, planStart } from '../../lib/task/run/plan.js';
import { completeRun } from '../../lib/task/run/complete.js';
import { crons, cronText, MINUTE, spans, START, TickLedger } from './tick-ledger.js';

const policies = fc.oneof(
  fc.constant({ misfire: 'fire-all', overlap: 'wait' }),
  fc.record(
    {
      misfire: fc.constantFrom('fire-once', 'skip', 'fire-all'),
      overlap: fc.constantFrom('skip', 'wait'),
      recover: fc.boolean(),
      jitter: fc.nat(50_000),
      retry: fc.constant({ attempts: 2, delay: 30_000, factor: 2, maxDelay: 60_000 }),
    },
    { requiredKeys: [] },
  ),
);

const steps = fc.oneof(
  { arbitrary: spans.map((ms) => ['pass', ms]), weight: 4 },
  { arbitrary: fc.constant(['claim']), weight: 4 },
  {
    arbitrary: fc.constantFrom('succeeded', 'failed', 'lost').map((status) => ['end', status]),
    weight: 3,
  },
  { arbitrary: fc.constantFrom(['start'], ['togglePause'], ['runNow']), weight: 4 },
  { arbitrary: crons.map((cron) => ['reschedule', cron]), weight: 2 },
  fc.constantFrom(['reschedule', 'off'], ['reschedule', 'once']),
);

function scheduleOf(when) {
  if (when === 'off') return { type: 'off' };
  if (when === 'once') return { type: 'once', at: Date.UTC(2099, 0, 1) };
  return { type: 'cron', cron: cronText(when), timeZone: when.timeZone };
}

/** One row, which each step reads from its columns and writes back to them. */
class Row {
  ledger = new TickLedger();
  records = [];
  task;
  /** What the holder of the claim made of it at its start. */
  plan;

  constructor(
    public when,
    readonly policy,
  ) {
    const work = { kind: 'stored', handler: 'work', payload: null, holders: [] };
    this.task = createTask(
      { name: 'task', ...work, policy, schedule: scheduleOf(when), homeZone: 'UTC' },
      START,
    );
  }

  get context() {
    return { now: this.ledger.now, policy: this.policy };
  }

  write({ skipped = [], ...task }) {
    this.records.push(...skipped.map((span) => ({ ...span, status: 'skipped' })));
    this.task = { ...task, ...readTicks(tickColumn(task), owedColumn(task)) };
  }

  pass(ms) {
    this.ledger.pass(ms, typeof this.when === 'object' && this.when, this.task.override?.paused);
  }

  reschedule(when) {
    if (when === 'off') this.ledger.turnOff();
    this.when = when;
    this.write(reschedule(this.task, scheduleOf(when), this.context, true));
  }

  togglePause() {
    const paused = { cron: null, timeZone: null, paused: true, error: null };
    this.write(applyOverride(this.task, this.task.override ? null : paused, this.context));
  }

  runNow() {
    // A one-off would be over after it.
    if (this.task.claim === null && this.when !== 'once')
      this.write(requestRun(this.task, this.ledger.now));
  }

  claim() {
    const { now } = this.ledger;
    if (this.task.dueAt === null || this.task.dueAt > now) return false;
    this.write({
      ...this.task,
      claim: 'token',
      claimedBy: 'node',
      claimedAt: now,
      leaseUntil: now,
      dueAt: null,
    });
    return true;
  }

  start() {
    if (this.task.claim !== null) this.plan ??= planStart(this.task, this.policy, Infinity);
  }

  end(status) {
    if (this.task.claim === null) return;
    this.start();
    const plan = status === 'lost' ? planLoss(this.task, this.policy) : this.plan;
    const ending = plan.run ? { status, at: this.ledger.now, error: null } : undefined;
    const { after, records } = completeRun(this.task, plan, this.policy, ending);
    for (const { status: outcome, startedAt, scheduledAt, lastScheduledAt, ticks } of records) {
      if (startedAt !== null && plan.run.cause !== 'tick') continue;
      this.records.push({
        status: outcome,
        first: scheduledAt,
        last: lastScheduledAt ?? scheduledAt,
        count: ticks,
      });
    }
    this.plan = undefined;
    this.write(after);
  }

  /** Ends the schedule, so that no further tick comes, and runs what is left. */
  finish() {
    this.end('succeeded');
    if (this.task.override) this.togglePause();
    this.reschedule('once');
    this.pass(5 * MINUTE);
    while (this.claim()) this.end('succeeded');
  }
}

describe('a task that is changed before, between and during its claims', () => {
  it('has each tick once in history, and under fire-all runs each that is owed', () => {
    fc.assert(
      fc.property(
        crons,
        policies,
        fc.array(steps, { maxLength: 30, size: 'max' }),
        (cron, policy, given) => {
          const row = new Row(cron, policy);
          for (const [name, value] of given) row[name](value);
          row.finish();

          const runsEveryTick = policy.misfire === 'fire-all' && policy.overlap === 'wait';
          row.ledger.check(row.records, {
            runsEveryTick: runsEveryTick && row.ledger.ticks.length <= FIRE_ALL_LIMIT,
          });
        },
      ),
      { seed: 20300107, numRuns: 600 },
    );
  });

  it('keeps its row bounded, however often it is changed while no node runs it', () => {
    const everyMinute = (timeZone) => ({ minutes: 1, timeZone });
    const row = new Row(everyMinute('UTC'), {});
    for (let change = 0; change < MAX_OWED_RANGES + 10; change++) {
      row.pass(MINUTE);
      row.reschedule(everyMinute(change % 2 ? 'UTC' : 'Asia/Kolkata'));
    }

    expect(row.task.owed).toHaveLength(MAX_OWED_RANGES);
    row.finish();
    row.ledger.check(row.records, { runsEveryTick: false });
  });
});
