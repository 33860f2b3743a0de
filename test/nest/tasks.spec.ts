import { Injectable } from '@nestjs/common';
import {
  DeclaredJobError,
  defineTask,
  DynamicTaskService,
  InvalidTaskError,
  Scheduled,
  SchedulerDatabaseError,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { DataSource } from 'typeorm';
import { z } from 'zod';
import { describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { bootNode, simulate, START, timeline, typeOrm } from './app.js';

const MIB = 1024 * 1024;
const after = (seconds) => new Date(Date.parse(START) + seconds * 1000);
const note = (payload?) => ({ handler: 'note', payload });

@Injectable()
class Notes {
  readonly payloads = [];

  @TaskHandler('note')
  note(payload) {
    this.payloads.push(payload);
  }

  @Scheduled({ name: 'declared', cron: '-' })
  declared() {}
}

async function start(database?, options = {}, providers = []) {
  const imports = database ? [typeOrm(database)] : [];
  const { app, scheduler } = await simulate({ imports, providers: [Notes, ...providers] }, options);
  return { app, scheduler, tasks: app.get(DynamicTaskService), payloads: app.get(Notes).payloads };
}

describeEachDatabase('DynamicTaskService', (database) => {
  it('schedules each kind of time, then reschedules and cancels', async () => {
    const { scheduler, tasks } = await start(await database.create());
    await tasks.scheduleTask('cron', '50 * * * * *', note());
    await tasks.scheduleTask('zoned', { cron: '1 9 * * *', timeZone: 'Asia/Seoul' }, note());
    await tasks.scheduleTask('rate', { fixedRate: '1h', initialDelay: '10s' }, () => {});
    await tasks.scheduleTask('delay', { fixedDelay: '1h', initialDelay: '20s' }, note());
    await tasks.scheduleOnce('past', after(-60), note());
    await tasks.scheduleOnce('moved', after(5), () => {});
    await tasks.scheduleOnce('cancelled', { delay: '30s' }, note());

    expect(await tasks.rescheduleTask('moved', { delay: '40s' })).toBe(true);
    expect(await tasks.cancelTask('cancelled')).toBe(true);
    expect(await tasks.cancelTask('cancelled')).toBe(false);
    expect(await tasks.rescheduleTask('cancelled', after(1))).toBe(false);
    expect(timeline(await scheduler.advance('1m'))).toEqual([
      'past@0',
      'rate@10',
      'delay@20',
      'moved@40',
      'cron@50',
      'zoned@60',
    ]);
    expect(await tasks.getActiveTaskIds()).toEqual(['cron', 'delay', 'rate', 'zoned']);
    expect(await tasks.getActiveTaskIds({ limit: 1 })).toEqual(['cron']);
  });

  it('takes the same name again as an app that registers at each boot needs', async () => {
    const { scheduler, tasks, payloads } = await start(await database.create());
    const hourly = { fixedRate: '1h', initialDelay: '100s' };
    expect(await tasks.scheduleTask('tenant', hourly, note('old'))).toBe('created');
    expect(await tasks.scheduleOnce('order', after(50), note('old'))).toBe('created');
    await scheduler.advance('30s');
    expect(await tasks.scheduleTask('tenant', hourly, note('old'))).toBe('unchanged');
    expect(await tasks.scheduleTask('tenant', hourly, note('tenant'))).toBe('replaced');
    expect(await tasks.scheduleOnce('order', after(50), note('order'))).toBe('replaced');
    const keep = { ifExists: 'keep' };
    expect(await tasks.scheduleOnce('order', after(60), note('no'), keep)).toBe('unchanged');
    expect(timeline(await scheduler.advance('70s'))).toEqual(['order@50', 'tenant@100']);
    expect(payloads).toEqual(['order', 'tenant']);
    await tasks.cancelTask('tenant');

    await scheduler.advance('6d');
    expect(await tasks.scheduleOnce('order', after(50), note('no'))).toBe('unchanged');
    expect(await tasks.scheduleOnce('order', after(60), note('no'), keep)).toBe('unchanged');
    expect(await scheduler.advance('2d')).toEqual([]);
    expect(await tasks.scheduleOnce('order', after(50), note())).toBe('unchanged');
    await tasks.cancelTask('order');
    expect(await tasks.scheduleOnce('order', after(50), note())).toBe('created');
  });

  it('keeps apart names that differ in case or trailing spaces, and stores what is at the limits', async () => {
    const { scheduler, tasks, payloads } = await start(await database.create());
    const names = ['order', 'Order', 'order ', 'ordér', '100%_', '😀'.repeat(255)];
    const results = await tasks.scheduleMany(
      names.map((name, index) => ({ name, when: after(index), work: note(name) })),
    );
    expect(results).toEqual(names.map(() => 'created'));
    expect(await tasks.getActiveTaskIds({ prefix: 'order' })).toEqual(['order', 'order ']);
    expect(await tasks.getActiveTaskIds({ prefix: '%' })).toEqual([]);
    const largest = 'x'.repeat(MIB - 2);
    await tasks.scheduleOnce('large', after(10), note(largest));
    await scheduler.advance('10s');
    expect(payloads.pop() === largest).toBe(true);
    expect(payloads).toEqual(names);
  });

  it('lists, shares and cancels on one node what another made', async () => {
    const options = await database.create();
    const nodes = [await bootNode(options, {}), await bootNode(options, {})];
    const [first, second] = nodes.map((node) => node.get(DynamicTaskService));
    const ticks = [];
    for (const tasks of [first, second]) {
      await tasks.scheduleTask('shared', { fixedRate: 50 }, (run) => ticks.push(+run.scheduledAt));
    }
    await waitFor(() => ticks.length >= 5);
    expect(new Set(ticks).size).toBe(ticks.length);

    await first.scheduleOnce('waiting', { delay: 0 }, note('for a later deploy'));
    expect(await second.getActiveTaskIds()).toEqual(['shared', 'waiting']);
    expect(await second.cancelTask('shared')).toBe(true);
    expect(await first.getActiveTaskIds()).toEqual(['waiting']);

    const { payloads } = (await bootNode(options, { providers: [Notes] })).get(Notes);
    await waitFor(() => payloads.length > 0);
    expect(payloads).toEqual(['for a later deploy']);
    await expect(first.cancelTask('declared')).rejects.toThrow(DeclaredJobError);
  });
});

describe('bad input to DynamicTaskService', () => {
  const cycle = { self: {} };
  cycle.self = cycle;
  const once = (when, work = note(), options?) => ['scheduleOnce', 'task', when, work, options];
  const recurring = (when) => ['scheduleTask', 'task', when, note()];
  let node;
  beforeAll(async () => (node = await start()));

  it.each([
    [recurring('61 * * * *'), /"task".*"61 \* \* \* \*".*minute/],
    [recurring('0 0 30 2 *'), /"task".*"0 0 30 2 \*".*never fires/],
    [recurring(`0 0 ${'1,'.repeat(500)}1 * *`), /"task".*longer than 1000/],
    [recurring({ cron: '@daily', timeZone: 'Mars/Base' }), /"task".*time zone "Mars\/Base"/],
    [recurring({ fixedRate: 9 }), /"task".*9 is under the 10 ms.*@OnEveryNode/],
    [recurring({ fixedRate: '1h', fixedDelay: '1h' }), /"task".*fixedRate and fixedDelay/],
    [recurring(after(1)), /"task".*use scheduleOnce/],
    [once('@daily'), /"task".*must be a Date, \{ at \} or \{ delay \}, got "@daily"/],
    [once(START), /"task".*must be a Date, \{ at \} or \{ delay \}, got "2030/],
    [once(1000), /"task".*must be a Date, \{ at \} or \{ delay \}, got 1000/],
    [once(new Date(NaN)), /"task".*valid Date.*Invalid Date/],
    [once({ delay: 'soon' }), /"task".*delay.*"soon"/],
    [once({ delay: -1 }), /"task".*delay.*-1/],
    [once(after(1), 'note'), /"task".*work must be.*"note"/],
    [once(after(1), note({ id: 1n })), /"task".*JSON.*"id" is 1n/],
    [once(after(1), note({ ids: new Set() })), /"task".*JSON.*"ids" is Set/],
    [once(after(1), note({ ids: new Map() })), /"task".*JSON.*"ids" is Map/],
    [once(after(1), note({ sum: NaN })), /"task".*JSON.*"sum" is NaN/],
    [once(after(1), note({ call() {} })), /"task".*JSON.*"call"/],
    [once(after(1), note(cycle)), /"task".*JSON.*circular/],
    [once(after(1), note('x'.repeat(MIB - 1))), /"task".*1048577 bytes.*1 MiB/],
    [once(after(1), note(), { retries: 3 }), /"task".*unknown key "retries"/],
    [once(after(1), note(), { pool: 'batch' }), /"task".*unknown pool "batch"/],
    [once(after(1), note(), { ifExists: 'skip' }), /"task".*ifExists.*"skip"/],
    [once(after(1), note(), { manager: {} }), /"task".*manager/],
    [['scheduleOnce', '가'.repeat(256), after(1), note()], /가.*longer than 255/],
    [['scheduleOnce', '', after(1), note()], /name must be a string that is not blank/],
    [['cancelTask', 7], /name must be a string.*7/],
    [
      [
        'scheduleMany',
        [after(1), new Date(NaN)].map((when, i) => ({ name: `t${i}`, when, work: note() })),
      ],
      /"t1" at index 1.*Invalid Date/,
    ],
  ])(
    'is refused with the cause, and nothing is stored (%#)',
    async ([call, ...values], message) => {
      const error = await node.tasks[call](...values).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(InvalidTaskError);
      expect(error.message).toMatch(message);
      expect(await node.tasks.getActiveTaskIds()).toEqual([]);
    },
  );

  it("is refused for a declared job's name", async () => {
    const { tasks } = node;
    await expect(tasks.scheduleTask('declared', '@daily', note())).rejects.toThrow(
      DeclaredJobError,
    );
    await expect(tasks.rescheduleTask('declared', '@daily')).rejects.toThrow(DeclaredJobError);
  });
});

describe('a task that goes wrong', () => {
  it('is logged, whatever its handler throws, and stops nothing else', async () => {
    const { app, scheduler, tasks } = await start();
    const thrown = [new Error('an Error'), 'a string', undefined, null, Object.create(null), 1n];
    for (const [index, value] of thrown.entries()) {
      await tasks.scheduleOnce(`throws ${index}`, after(1), () => {
        throw value;
      });
      await tasks.scheduleOnce(`rejects ${index}`, after(1), () => Promise.reject(value));
    }
    await tasks.scheduleOnce('fine', after(2), note());
    const runs = await scheduler.advance('2s');
    expect(runs.pop()).toMatchObject({ name: 'fine', status: 'succeeded' });
    expect(runs.map((run) => run.status)).toEqual(Array(12).fill('failed'));
    for (const { name } of runs) {
      expect(app.logs).toContainEqual(expect.stringContaining(`error: Task "${name}" failed`));
    }
  });

  it('fails alone and stays, without retries, if its payload no longer passes the schema', async () => {
    class Strict {
      @TaskHandler(defineTask('order', z.object({ id: z.string() })), { retry: { attempts: 3 } })
      close() {}
    }
    const database = await sqlite.create();
    const old = await start(database, { namespace: 'shop' });
    await old.tasks.scheduleOnce('old', after(1), { handler: 'order', payload: { id: 1 } });
    await old.tasks.scheduleOnce('new', after(2), { handler: 'order', payload: { id: '2' } });
    await old.app.close();

    const { scheduler } = await start(database, { namespace: 'shop' }, [Strict]);
    expect(await scheduler.advance('1d')).toMatchObject([
      { name: 'old', status: 'failed' },
      { name: 'new', status: 'succeeded' },
    ]);
    expect(scheduler.lastError('old').message).toMatch(/does not pass its schema: id/);
    expect(await scheduler.listTasks({ state: 'failed' })).toMatchObject([{ payload: { id: 1 } }]);
  });

  it('finishes when it is cancelled in mid-run, and its name made again waits for it', async () => {
    const app = await bootNode(await sqlite.create(), {});
    const tasks = app.get(DynamicTaskService);
    const [events, release] = [[], deferred()];
    await tasks.scheduleOnce('sync', { delay: 0 }, async () => {
      events.push('first began');
      await release.promise;
      events.push('first ended');
    });
    await waitFor(() => events.length > 0);
    await tasks.cancelTask('sync');
    await tasks.scheduleOnce('sync', { delay: 0 }, () => events.push('second'));
    await tasks.scheduleOnce('later', { delay: 1 }, () => release.resolve());
    await waitFor(async () => (await app.get(SchedulerService).getTask('sync')).state === 'done');
    expect(events).toEqual(['first began', 'first ended', 'second']);
  });

  it('rejects with a SchedulerDatabaseError if the database refuses', async () => {
    const { app, tasks } = await start(await sqlite.create());
    const dataSource = app.get(DataSource);
    await dataSource.query('PRAGMA query_only = true');
    const error = await tasks.scheduleOnce('task', after(1), note()).catch((thrown) => thrown);
    await dataSource.query('PRAGMA query_only = false');
    expect(error).toBeInstanceOf(SchedulerDatabaseError);
    expect(error.cause.message).toMatch(/readonly/);
  });
});
