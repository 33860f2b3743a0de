import fc from 'fast-check';
import { describeEachDatabase } from '../support/databases.js';
import { crons, cronText, spans, TickLedger } from '../task/tick-ledger.js';
import { runDueAt, startNode } from './node.js';

const policies = fc.constantFrom(
  {},
  { misfire: 'skip' },
  { overlap: 'allow' },
  { misfire: 'fire-all', overlap: 'wait' },
);

const edits = fc.oneof(
  { arbitrary: spans.map((ms) => ['pass', Math.min(ms, 1_500_000)]), weight: 4 },
  { arbitrary: fc.constant(['togglePause']), weight: 2 },
  fc.oneof(crons, fc.constantFrom(null, '-')).map((cron) => ['override', cron]),
  { arbitrary: fc.tuple(fc.constantFrom('deploy', 'restart'), crons), weight: 2 },
);

const steps = fc.oneof(
  { arbitrary: edits, weight: 3 },
  fc.array(edits, { maxLength: 3 }).map((during) => ['run', during]),
);

/** A cluster of one job, with an operator's node that has the first release's code and never goes. */
class Cluster {
  ledger = new TickLedger();
  ran: number[] = [];
  row = null;
  isPaused = false;
  during = [];
  leaving: Promise<void>[] = [];
  operator;
  worker;

  constructor(
    readonly options,
    readonly namespace,
    readonly policy,
    public code,
  ) {}

  boot(more = {}) {
    const run = async ({ scheduledAt }) => {
      this.ran.push(scheduledAt.getTime());
      for (const [name, value] of this.during.splice(0))
        await this[name === 'restart' ? 'deploy' : name](value);
    };
    const when = { cron: cronText(this.code), timeZone: this.code.timeZone };
    const jobs = [{ name: 'job', when, policy: this.policy, run }];
    const clock = () => this.ledger.now;
    return startNode(this.options, {
      namespace: this.namespace,
      clock,
      jobs,
      shutdownTimeout: '1m',
      ...more,
    });
  }

  /** Time passes and no node claims: the cluster is down, or busy with the run in progress. */
  pass(ms) {
    this.ledger.pass(ms, this.row === '-' ? null : (this.row ?? this.code), this.isPaused);
  }

  async togglePause() {
    this.isPaused = !this.isPaused;
    await this.operator.controls.updateSchedule('job', { enabled: !this.isPaused });
  }

  async override(row) {
    if (row === '-') this.ledger.turnOff();
    this.row = row;
    const cronExpression = row?.minutes ? cronText(row) : row;
    await this.operator.controls.updateSchedule('job', {
      cronExpression,
      timeZone: row?.timeZone ?? null,
    });
  }

  /** The new node boots beside the old one, which then drains. */
  async deploy(code) {
    const old = this.worker;
    this.code = code;
    this.worker = await this.boot();
    this.leaving.push(old.close().then(() => old.dataSource.destroy()));
    await old['cluster']['membership'].publish();
    await this.worker.reconcile();
    await this.operator.reconcile();
  }

  async restart(code) {
    await this.worker.close();
    await this.worker.dataSource.destroy();
    this.code = code;
    this.worker = await this.boot();
  }

  async run(during) {
    this.during = [...during];
    await this.worker.reconcile();
    // Not `runNext`, which goes on to use a node that a deploy in mid-run has closed.
    const target = await this.worker['findDue']();
    if (target) await this.worker['worker'].onDemand.runOne(target, 0);
    this.during = [];
    await Promise.all(this.leaving.splice(0));
  }

  async records() {
    const runs = [];
    for (let cursor; cursor !== null;) {
      const page = await this.operator.inspector.listRuns({ limit: 500, cursor });
      runs.push(...page.items);
      cursor = page.nextCursor;
    }
    return runs.map(({ status, scheduledAt, lastScheduledAt, ticks }) => ({
      status,
      first: scheduledAt.getTime(),
      last: (lastScheduledAt ?? scheduledAt).getTime(),
      count: ticks,
    }));
  }

  async close() {
    await Promise.all(this.leaving);
    for (const node of [this.worker, this.operator]) {
      await node.close();
      await node.dataSource.destroy();
    }
  }
}

describeEachDatabase('edits, pauses, deploys and downtime in any order', (database) => {
  it('leave every tick run or recorded, once', async () => {
    const options = await database.create();
    let count = 0;
    await fc.assert(
      fc.asyncProperty(
        crons,
        policies,
        fc.array(steps, { minLength: 6, maxLength: 14, size: 'max' }),
        async (code, policy, given) => {
          const cluster = new Cluster(options, `case-${count++}`, policy, code);
          cluster.operator = await cluster.boot({ runTasks: false });
          cluster.worker = await cluster.boot();
          try {
            for (const [name, value] of given) await cluster[name](value);
            if (cluster.isPaused) await cluster.togglePause();
            await cluster.worker.reconcile();
            await runDueAt(cluster.worker);

            const records = await cluster.records();
            cluster.ledger.check(records, { runsEveryTick: policy.misfire === 'fire-all' });
            const succeeded = records
              .filter(({ status }) => status === 'succeeded')
              .map(({ first }) => first);
            expect(cluster.ran.toSorted((a, b) => a - b)).toEqual(
              succeeded.toSorted((a, b) => a - b),
            );
          } finally {
            await cluster.close();
          }
        },
      ),
      { seed: 20300107, numRuns: 25 },
    );
  });
});
