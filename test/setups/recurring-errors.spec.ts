import { setTimeout as sleep } from 'node:timers/promises';
import type { DataSourceOptions } from 'typeorm';
import { crash, dueNow, type Node, recorded, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase, type TestDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';

const LEASE = 1200;
const handlers = ['work', 'refused'].map((name) => ({ name, run: () => {} }));

/** Leaves runs of the handler `work` behind, whose leases last for an hour. */
async function leaveRuns(options: DataSourceOptions, ...names: string[]): Promise<Node> {
  const hanging = [{ name: 'work', run: () => new Promise(() => {}) }];
  const dead = await startNode(options, { handlers: hanging, lease: '1h', shutdownTimeout: 0 });
  await dead.tasks.scheduleMany(names.map((name) => dueNow(name)));
  await waitFor(async () => (await dead.inspector.overview()).tasks.running === names.length);
  await crash(dead);
  return dead;
}

function endLeases({ dataSource }: Node, at = 1): Promise<unknown> {
  return dataSource.query(`UPDATE scheduler_task SET lease_until = ${at} WHERE claim IS NOT NULL`);
}

/** Adds a trigger that fails each update of a table's row which meets the condition. */
async function refuse(
  { name }: TestDatabase,
  { dataSource }: Node,
  condition: string,
  table = 'scheduler_task',
): Promise<void> {
  const trigger = `CREATE TRIGGER refuse BEFORE UPDATE ON ${table} FOR EACH ROW`;
  if (name === 'postgres') {
    await dataSource.query(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
      $$ BEGIN IF ${condition} THEN RAISE 'refused'; END IF; RETURN NEW; END $$`);
  }
  const body = {
    postgres: 'EXECUTE FUNCTION refuse()',
    sqlite: `WHEN ${condition} BEGIN SELECT RAISE(ABORT, 'refused'); END`,
  }[name];
  const signal = `IF ${condition} THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'refused'; END IF`;
  await dataSource.query(`${trigger} ${body ?? signal}`);
}

const CLAIM_OF_REFUSED = "NEW.handler = 'refused' AND NEW.claim IS NOT NULL";

describeEachDatabase('a trigger that refuses', (database) => {
  it("a job's claim puts off neither the reaping nor other claims", async () => {
    const options = await database.create();
    const dead = await leaveRuns(options, 'left');
    await refuse(database, dead, CLAIM_OF_REFUSED);
    const jobs = [{ name: 'refused', when: { fixedRate: '1h' }, run: () => {} }];
    const node = await startNode(options, { jobs, handlers: [handlers[0]], lease: LEASE });
    await waitFor(() => node.logs.some((line) => /^error.*refused/.test(line)));
    await endLeases(dead);

    expect(await recorded(node, {}, 2)).toMatchObject([
      { name: 'left', status: 'lost' },
      { name: 'left', status: 'succeeded' },
    ]);
    const on = database.name === 'postgres' ? 'ON scheduler_task' : '';
    await dead.dataSource.query(`DROP TRIGGER refuse ${on}`);
    await recorded(node, { name: 'refused', status: 'succeeded' });
    expect(node.logs.join('\n')).not.toContain('No task starts');
  });

  it('the reaping of one run puts off neither that of the others nor any claim', async () => {
    const options = await database.create();
    const dead = await leaveRuns(options, 'a', 'b', 'c');
    await endLeases(dead);
    await refuse(database, dead, "NEW.name = 'b'");
    const node = await startNode(options, { handlers, lease: LEASE });
    const runs = await recorded(node, { status: 'succeeded' }, 2);

    expect(runs.map(({ name }) => name).sort()).toEqual(['a', 'c']);
  });

  it("one queue's claims lets runDue run the other queues before it rejects", async () => {
    const options = await database.create();
    const node = await startNode(options, { handlers: handlers.toReversed(), runTasks: false });
    await node.tasks.scheduleMany([dueNow('first', 'refused'), dueNow('second')]);
    await refuse(database, node, CLAIM_OF_REFUSED);

    await expect(node.runDue()).rejects.toThrow('refused');
    expect(await node.inspector.getTask('second')).toMatchObject({ state: 'done' });
  });
});

describeEachDatabase(
  'a trigger that refuses',
  (database) => {
    it('every second heartbeat does not put off the maintenance', async () => {
      const node = await startNode(await database.create(), { lease: LEASE, overdueAfter: 1 });
      await node.dataSource.query('CREATE SEQUENCE beats');
      await refuse(database, node, "nextval('beats') % 2 = 1", 'scheduler_node');
      await waitFor(() => node.logs.some((line) => /^error.*refused/.test(line)));
      await node.tasks.schedule(dueNow('task', 'nobody'));

      await waitFor(() => node.logs.some((line) => line.includes('has been due since')));
    });

    it('the mark of an overdue task does not put off the pruning of history', async () => {
      const node = await startNode(await database.create(), {
        handlers,
        overdueAfter: 1,
        history: { retention: 1 },
      });
      await refuse(database, node, "NEW.handler = 'nobody'");
      await node.tasks.scheduleMany([dueNow('overdue', 'nobody'), dueNow('task')]);
      await waitFor(async () => (await node.inspector.getTask('task')).state === 'done');

      await waitFor(async () => (await node.inspector.listRuns()).items.length === 0);
    });
  },
  ['postgres'],
);

describeEachDatabase(
  'a link that breaks during every second poll',
  (database) => {
    it('does not put off the reaping', async () => {
      const direct = await database.create();
      const dead = await leaveRuns(direct, 'left');
      const { proxy, options } = await throughProxy(direct);
      // A third of this lease is far more than the time between two errors.
      const node = await startNode(options, { handlers, lease: '9s' });
      const observe = jest.spyOn(node['runtime'].clock, 'observe');
      await proxy.loseReply(/AS expiry/);
      observe.mockImplementation(function (now, sentAt) {
        Object.getPrototypeOf(this).observe.call(this, now, sentAt);
        void proxy.loseReply(/AS expiry/);
      });
      await endLeases(dead);
      const lost = "SELECT name FROM scheduler_run WHERE status = 'lost'";

      await waitFor(async () => (await dead.dataSource.query(lost)).length === 1);
    });
  },
  ['postgres', 'mariadb'],
);

describeEachDatabase(
  'a lease that ends',
  (database) => {
    /** The reaper must leave the time of one renewal after `from`. The clock's estimate may lag a little. */
    async function expectLossAfterRenewalTime(node: Node, from: number): Promise<void> {
      const [lost] = await recorded(node, { status: 'lost' });
      expect(lost.finishedAt.getTime() - from).toBeGreaterThan(LEASE / 4);
    }

    it.each([
      ['scheduler_task', 'SHARE', 'READ'],
      ['scheduler_task', 'ACCESS EXCLUSIVE', 'WRITE'],
      // A completion that waits for history keeps its row locked, and so from being renewed.
      ['scheduler_run', 'SHARE', 'READ'],
    ])('while %s is locked in %s mode may still be renewed', async (table, mode, mysqlMode) => {
      const options = await database.create();
      const dead = await leaveRuns(options, 'left');
      const node = await startNode(options, { handlers, lease: LEASE });
      const runner = (await connect(options)).createQueryRunner();
      onCleanup(() => runner.release());
      await runner.connect();
      const [lock, unlock] =
        database.name === 'postgres'
          ? [`BEGIN; LOCK TABLE ${table} IN ${mode} MODE`, 'COMMIT']
          : [`LOCK TABLES ${table} ${mysqlMode}`, 'UNLOCK TABLES'];
      const endsAt = Date.now() + LEASE;
      await endLeases(dead, endsAt);
      await runner.query(lock);
      // The lock is shorter than the statement timeout, so no statement fails.
      await sleep(endsAt + 100 - Date.now());
      const unlockedAt = Date.now();
      await runner.query(unlock);

      await expectLossAfterRenewalTime(node, unlockedAt);
    });

    it('during an outage may still be renewed afterwards', async () => {
      const direct = await database.create();
      const dead = await leaveRuns(direct, 'left');
      const { proxy, options } = await throughProxy(direct);
      const node = await startNode(options, { handlers, lease: LEASE });
      proxy.refuse();
      await waitFor(() => node.worker.poller.expiries.reads.isDown);
      await endLeases(dead);
      const restoredAt = Date.now();
      proxy.restore();

      await expectLossAfterRenewalTime(node, restoredAt);
    });
  },
  ['postgres', 'mariadb', 'mysql'],
);
