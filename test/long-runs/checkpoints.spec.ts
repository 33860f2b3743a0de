import { setImmediate } from 'node:timers/promises';
import { InvalidTaskError } from 'nestjs-distributed-schedule';
import { Engine } from '../../lib/engine.js';
import { dueNow, history, recorded, startNode } from '../engine/node.js';
import { onCleanup } from '../support/cleanup.js';
import { connect, describeEachDatabase } from '../support/databases.js';
import { throughProxy } from '../support/proxy.js';
import { deferred, waitFor } from '../support/wait.js';
import { Entry, openShop, SERVERS, withEntries } from '../transactions/shop.js';

const PLAIN = { transactional: false };
const TWICE = { ...PLAIN, retry: { attempts: 2, delay: 0 } };
const messageOf = (saving) =>
  saving.then(
    () => 'saved',
    (error) => error.message,
  );
const statuses = (runs) => runs.map(({ status }) => status);

/** Writes the entries `1` to `count`, one to a chunk. */
async function writeEntries(run, count, beforeChunk = (_id: number): unknown => undefined) {
  for (let id = (run.checkpoint ?? 0) + 1; id <= count; id++) {
    await beforeChunk(id);
    await run.saveCheckpoint(async (manager) => {
      await manager.insert(Entry, { id: String(id) });
      return id;
    });
  }
}

describeEachDatabase('saveCheckpoint', (database) => {
  it('commits a chunk with its value, through any repository, and rolls back one that throws', async () => {
    const { perform, add, ids } = await openShop(database);
    const seen: unknown[] = [];
    const runs = await perform(
      async (run) => {
        seen.push(run.checkpoint);
        if (run.attempt > 1) return;
        await run.saveCheckpoint(
          async () => (await add('kept'), { at: new Date(0), text: '카\0\ud800' }),
        );
        seen.push(run.checkpoint);
        await run.saveCheckpoint(async () => {
          await add('undone');
          throw new Error('half way');
        });
      },
      TWICE,
      2,
    );

    const saved = { at: '1970-01-01T00:00:00.000Z', text: '카\0\ud800' };
    expect(statuses(runs)).toEqual(['failed', 'succeeded']);
    expect(seen).toEqual([undefined, saved, saved]);
    expect(await ids()).toEqual(['kept']);
  });

  it('refuses what JSON cannot hold or is over 64 KiB, and keeps the last checkpoint', async () => {
    const { perform, add, ids } = await openShop(database);
    const largest = 'x'.repeat(64 * 1024 - 2);
    const circular: any = {};
    circular.self = circular;
    const errors: Error[] = [];
    const seen: unknown[] = [];
    await perform(
      async (run) => {
        if (run.attempt > 1) return void seen.push(run.checkpoint);
        await run.saveCheckpoint(largest);
        const chunks = [async () => (await add('a'), undefined), async () => (await add('b'), 1n)];
        for (const bad of [
          `${largest}x`,
          undefined,
          NaN,
          { ids: new Set() },
          circular,
          ...chunks,
        ]) {
          await run.saveCheckpoint(bad).catch((error) => errors.push(error));
        }
        seen.push(run.checkpoint);
        throw new Error('again');
      },
      TWICE,
      2,
    );

    const notJson = 'Task "task-0": the checkpoint cannot be stored as JSON: ';
    expect(errors.map(({ message }) => message)).toEqual([
      'Task "task-0": the checkpoint is 65537 bytes as JSON, over the limit of 64 KiB',
      `${notJson}it is undefined`,
      `${notJson}it is NaN`,
      expect.stringContaining(`${notJson}its "ids" is`),
      expect.stringContaining('circular'),
      `${notJson}it is undefined`,
      `${notJson}it is 1n`,
    ]);
    for (const error of errors) expect(error).toBeInstanceOf(InvalidTaskError);
    expect(seen).toEqual([largest, largest]);
    expect(await ids()).toEqual([]);
  });

  it('is refused in a transactional run, inside a chunk, and after the run', async () => {
    const { perform } = await openShop(database);
    const messages: string[] = [];
    let ended;
    await perform(async ({ saveCheckpoint }) => {
      messages.push(await messageOf(saveCheckpoint(1)), await messageOf(saveCheckpoint(() => 1)));
    });
    await perform(async (run) => {
      ended = run;
      await run.saveCheckpoint(async () => messages.push(await messageOf(run.saveCheckpoint(1))));
    }, PLAIN);
    messages.push(await messageOf(ended.saveCheckpoint(2)));

    expect(messages).toEqual([
      expect.stringContaining('Task "task-0": a transactional run cannot save a checkpoint'),
      expect.stringContaining('Task "task-0": a transactional run cannot save a checkpoint'),
      expect.stringContaining(
        'Task "task-1": saveCheckpoint cannot be called inside a transaction',
      ),
      'Task "task-1": saveCheckpoint was called after the run had ended',
    ]);
  });

  it("is refused inside the handler's own transaction, and works after it", async () => {
    const { perform, dataSource, entries } = await openShop(database);
    const messages: string[] = [];
    await perform(async ({ saveCheckpoint }) => {
      await dataSource.transaction(async () => messages.push(await messageOf(saveCheckpoint(1))));
      await entries.manager.transaction(async () =>
        messages.push(await messageOf(saveCheckpoint(() => 2))),
      );
      messages.push(await messageOf(saveCheckpoint(3)));
    }, PLAIN);

    const refused = expect.stringContaining('cannot be called inside a transaction');
    expect(messages).toEqual([refused, refused, 'saved']);
  });

  it('lets a transactional task in between chunks that follow each other at once', async () => {
    const more = database.name === 'sqlite' ? {} : { poolSize: 3 };
    const { perform, add } = await openShop(database, {}, more);
    const begun = deferred();
    let hasRun = false;
    const exporting = perform(async (run) => {
      while (!hasRun) await run.saveCheckpoint(() => (begun.resolve(), setImmediate(1)));
    }, PLAIN);
    await begun.promise;
    const other = await perform(() => add('other')).finally(() => (hasRun = true));

    expect(statuses([...other, ...(await exporting)])).toEqual(['succeeded', 'succeeded']);
  });

  it('leaves the rest of the process its turns, however quickly it is called', async () => {
    const { perform } = await openShop(database);
    const runs = await perform(async (run) => {
      for (const step of [1, () => 1]) {
        let hasHadTurn = false;
        void setImmediate().then(() => (hasHadTurn = true));
        for (let left = 100; left > 0; left--) await run.saveCheckpoint(step);
        expect(hasHadTurn).toBe(true);
      }
    }, PLAIN);

    expect(runs).toMatchObject([{ status: 'succeeded', error: null }]);
  });

  it('takes a value but no function with a separate database', async () => {
    const logger = { log() {}, warn() {}, error() {} };
    const dataSource = await connect(await database.create());
    const engine = await Engine.open(dataSource, {}, { logger, separateDatabase: true });
    onCleanup(() => engine.close());
    const messages: string[] = [];
    const run = async (_, { saveCheckpoint }) =>
      messages.push(await messageOf(saveCheckpoint(1)), await messageOf(saveCheckpoint(() => 2)));
    engine.addHandler({ name: 'work', run });
    await engine.start();
    await engine.tasks.schedule(dueNow('task'));
    await recorded(engine, {});

    expect(messages).toEqual(['saved', expect.stringContaining('not in a separate database')]);
  });

  it('lets parallel calls take turns, and stores none behind one that failed', async () => {
    const { perform, add, ids } = await openShop(database);
    let resumedAt;
    await perform(
      async (run) => {
        if (run.attempt > 1) return void (resumedAt = run.checkpoint);
        const chunk = (id) => async () => {
          if (id === 'c') throw new Error('c is bad');
          await add(id);
          return `${(run.checkpoint as string) ?? ''}${id}`;
        };
        await Promise.all(['a', 'b', 'c', 'd'].map((id) => run.saveCheckpoint(chunk(id))));
      },
      TWICE,
      2,
    );

    expect([resumedAt, await ids()]).toEqual(['ab', ['a', 'b']]);
  });

  it('undoes what a failed chunk has changed in run.checkpoint', async () => {
    const { perform } = await openShop(database);
    let seen;
    await perform(async (run) => {
      await run.saveCheckpoint({ page: 1 });
      await messageOf(
        run.saveCheckpoint(() => ((run.checkpoint as any).page++, Promise.reject(new Error('no')))),
      );
      seen = run.checkpoint;
    }, PLAIN);

    expect(seen).toEqual({ page: 1 });
  });

  it('lets a function that no other node holds finish in a shutdown', async () => {
    const node = await startNode(await withEntries(database), { shutdownTimeout: '10m' });
    const [reached, stopping] = [deferred(), deferred()];
    const work = (run) => writeEntries(run, 3, () => (reached.resolve(), stopping.promise));
    await node.tasks.schedule({ name: 'task', when: { delay: 0 }, work });
    await reached.promise;
    const stopped = node.stop();
    stopping.resolve();
    await stopped;

    expect(statuses(await history(node))).toEqual(['succeeded']);
  });

  it('ends the run only after a save that the handler did not await', async () => {
    const { perform, add, ids } = await openShop(database);
    const runs = await perform(
      (run) => void run.saveCheckpoint(async () => (await add('a'), 1)),
      PLAIN,
    );

    expect([statuses(runs), await ids()]).toEqual([['succeeded'], ['a']]);
  });

  it('stores and then throws in a shutdown, and another node goes on with the same attempt', async () => {
    const options = await withEntries(database);
    const [reached, stopping] = [deferred(), deferred()];
    const starts: unknown[] = [];
    const job = (beforeChunk?) => ({
      name: 'export',
      when: { cron: '0 0 29 2 *' },
      run(run) {
        starts.push([run.attempt, run.checkpoint]);
        // A handler that hides the error has not done its work either.
        return writeEntries(run, 4, beforeChunk).catch(() => {});
      },
    });
    const hold = (id) => id === 2 && (reached.resolve(), stopping.promise);
    const first = await startNode(options, {
      jobs: [job(hold)],
      shutdownTimeout: '10m',
      lease: '10m',
    });
    await first.controls.runNow('export');
    await reached.promise;
    const second = await startNode({ ...options, synchronize: false }, { jobs: [job()] });
    const stopped = first.stop();
    stopping.resolve();
    await stopped;

    expect(statuses(await recorded(second, {}, 2))).toEqual(['skipped', 'succeeded']);
    expect(starts).toEqual([
      [1, undefined],
      [1, 2],
    ]);
    expect(await second.dataSource.manager.count(Entry)).toBe(4);
  });

  it('stops a run that an operator has aborted, and runNow goes on from there', async () => {
    const { node, perform, ids } = await openShop(database);
    const abort = (id) => id === 2 && node.controls.abortRun('task-0');
    const [aborted] = await perform((run) => writeEntries(run, 3, abort), PLAIN);
    expect([aborted!.aborted, await ids()]).toEqual([true, ['1', '2']]);

    await node.controls.runNow('task-0');
    await recorded(node, { status: 'succeeded' });
    expect(await ids()).toEqual(['1', '2', '3']);
  });

  it('rolls back a chunk that outlasts lockAtMostFor, and gives its connection back', async () => {
    const { perform, add, ids } = await openShop(database);
    const late = deferred();
    let saving;
    const [run] = await perform(
      (run) =>
        (saving = run.saveCheckpoint(async () => (await add('late'), await late.promise, 1))),
      { ...PLAIN, lockAtMostFor: 300 },
    );
    late.resolve();

    expect(run!.error!.name).toBe('TimeoutError');
    await expect(saving).rejects.toThrow();
    await perform(() => add('next'));
    expect(await ids()).toEqual(['next']);
  });
});

describeEachDatabase(
  'a checkpoint on a database server',
  (database) => {
    it('is not saved once another node has taken the task', async () => {
      const options = await withEntries(database);
      const { proxy, options: proxied } = await throughProxy(options);
      const [reached, taken] = [deferred(), deferred()];
      const outcome = deferred<string>();
      const stale = async (_, run) => {
        await run.saveCheckpoint(0);
        reached.resolve();
        await taken.promise;
        outcome.resolve(await messageOf(run.saveCheckpoint(99)));
      };
      const first = await startNode(proxied, {
        lease: '1s',
        handlers: [{ name: 'work', run: stale }],
      });
      await first.tasks.schedule(dueNow('task'));
      await reached.promise;
      proxy.refuse();
      const [resumed, finish] = [deferred<unknown>(), deferred()];
      const work = (_, run) => (resumed.resolve(run.checkpoint), finish.promise);
      const second = await startNode(options, {
        lease: '1s',
        handlers: [{ name: 'work', run: work }],
      });
      expect(await resumed.promise).toBe(0);
      proxy.restore();
      await waitFor(() => first.inspector.getTask('task').catch(() => null));
      taken.resolve();

      expect(await outcome.promise).toContain('the node no longer holds the task');
      const [{ checkpoints }] = await second.dataSource.query(
        'SELECT checkpoints FROM scheduler_task',
      );
      expect(JSON.parse(checkpoints)).toMatchObject([{ value: 0 }]);
      finish.resolve();
    });

    it('rolls back a chunk whose claim was taken while it ran', async () => {
      const { perform, add, ids, node } = await openShop(database);
      const other = await connect({ ...node.dataSource.options, synchronize: false } as any);
      const outcome = deferred<string>();
      void perform(
        async (run) => {
          const chunk = async () => {
            await add('stale');
            await other.query(`UPDATE scheduler_task SET claim = 'other', revision = 'other'`);
            return 1;
          };
          outcome.resolve(await messageOf(run.saveCheckpoint(chunk)));
        },
        PLAIN,
        0,
      );

      expect(await outcome.promise).toContain('the node no longer holds the task');
      expect(await ids()).toEqual([]);
    });

    it('writes no chunk twice when the reply to its commit is lost, even if the handler tries again', async () => {
      const { proxy, options } = await throughProxy(await withEntries(database));
      const tries: number[] = [];
      const work = async (_, run) => {
        const loseSecond = (id) => {
          tries.push(id);
          if (tries.length === 2) void proxy.loseReply(/SET checkpoints/);
        };
        await writeEntries(run, 3, loseSecond).catch(() => writeEntries(run, 3));
      };
      const node = await startNode(options, { handlers: [{ name: 'work', run: work }] });
      await node.tasks.schedule(dueNow('task'));
      await recorded(node, { status: 'succeeded' });

      expect(statuses(await history(node))).toEqual(['lost', 'succeeded']);
      expect(tries).toEqual([1, 2, 3]);
      expect(await node.dataSource.manager.count(Entry)).toBe(3);
    });

    it("is refused in a query runner's transaction, but not beside one of parallel code", async () => {
      const { perform, dataSource } = await openShop(database);
      const messages: string[] = [];
      await perform(async ({ saveCheckpoint }) => {
        const [begun, saved] = [deferred(), deferred()];
        const inTransaction = async () => {
          const runner = dataSource.createQueryRunner();
          await runner.connect();
          await runner.startTransaction();
          messages.push(await messageOf(saveCheckpoint(1)));
          begun.resolve();
          await saved.promise;
          await runner.commitTransaction();
          messages.push(await messageOf(saveCheckpoint(3)));
          await runner.release();
        };
        const beside = async () => {
          await begun.promise;
          messages.push(await messageOf(saveCheckpoint(2)));
          saved.resolve();
        };
        await Promise.all([inTransaction(), beside()]);
      }, PLAIN);

      expect(messages).toEqual([expect.stringContaining('inside a transaction'), 'saved', 'saved']);
    });

    it('keeps its lease through a chunk that lasts longer than that', async () => {
      const { perform, add, node } = await openShop(database, { lease: '1s' });
      const other = await connect({ ...node.dataSource.options, synchronize: false } as any);
      const leaseEnd = async () =>
        Number((await other.query('SELECT lease_until FROM scheduler_task'))[0].lease_until);
      const runs = await perform(async (run) => {
        const first = await leaseEnd();
        await run.saveCheckpoint(async () => {
          await add('slow');
          return waitFor(async () => (await leaseEnd()) > first + 1000);
        });
      }, PLAIN);

      expect(statuses(runs)).toEqual(['succeeded']);
    });

    it("saves a value while the app's pool is used up, and chunks of more runs than it has connections", async () => {
      const size = database.name === 'postgres' ? { max: 2 } : { connectionLimit: 2 };
      const { perform, dataSource, ids, add } = await openShop(database, {}, { extra: size });
      const held = await perform(async (run) => {
        const runners = [dataSource.createQueryRunner(), dataSource.createQueryRunner()];
        await Promise.all(runners.map((runner) => runner.connect()));
        await run.saveCheckpoint(1);
        await Promise.all(runners.map((runner) => runner.release()));
      }, PLAIN);
      const chunks = ['a', 'b', 'c', 'd'].map((id) =>
        perform((run) => run.saveCheckpoint(async () => (await add(id), id)), PLAIN),
      );

      expect(statuses([held, ...(await Promise.all(chunks))].flat())).toEqual(
        Array(5).fill('succeeded'),
      );
      expect(await ids()).toEqual(['a', 'b', 'c', 'd']);
    });
  },
  SERVERS,
);

describeEachDatabase(
  'a checkpoint under load',
  (database) => {
    it('keeps its lease and hears of an abort, although its saves keep the row locked', async () => {
      const { perform, dataSource } = await openShop(database, { lease: '2s' });
      await dataSource.query(`CREATE FUNCTION slow() RETURNS trigger
        AS 'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END' LANGUAGE plpgsql`);
      await dataSource.query(`CREATE TRIGGER slow AFTER UPDATE OF checkpoints ON scheduler_task
        FOR EACH ROW EXECUTE FUNCTION slow()`);
      const runs = await perform(async (run) => {
        // These take longer than the lease.
        for (let index = 0; index < 120; index++) await run.saveCheckpoint(index);
        await dataSource.query('UPDATE scheduler_task SET abort_requested = 1');
        for (let index = 0; index < 100; index++) await run.saveCheckpoint(index);
      }, PLAIN);

      expect(runs).toMatchObject([{ status: 'failed', aborted: true }]);
    });

    it("waits for a connection of the app's busy pool, and is no loss", async () => {
      const extra = { max: 2, connectionTimeoutMillis: 1000 };
      const { perform, dataSource, node } = await openShop(database, {}, { extra });
      const runs = await perform(async (run) => {
        const runners = [dataSource.createQueryRunner(), dataSource.createQueryRunner()];
        await Promise.all(runners.map((runner) => runner.connect()));
        const saving = run.saveCheckpoint(() => 1);
        await waitFor(() => node.logs.some((line) => line.includes('waits for a connection')));
        await Promise.all(runners.map((runner) => runner.release()));
        await saving;
      }, PLAIN);

      expect(statuses(runs)).toEqual(['succeeded']);
    });
  },
  ['postgres'],
);
