import { Injectable } from '@nestjs/common';
import { Cron, Interval, SchedulerRegistry } from '@nestjs/schedule';
import { CronJob, CronTime } from 'cron';
import { Cron as Croner } from 'croner';
import {
  currentRun,
  DistributedScheduleModule,
  DynamicTaskService,
  SchedulerService,
} from 'nestjs-distributed-schedule';
import { onCleanup } from '../support/cleanup.js';
import { describeEachDatabase } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { JOB_POLICY, simulate, START, timeline, typeOrm } from './app.js';

const HOURLY = '0 * * * *';
const at = (minutes: number) => new Date(Date.parse(START) + minutes * 60_000);
const succeeded = (runs) => timeline(runs.filter(({ status }) => status === 'succeeded'));

function cronJob(options = {}) {
  const job = CronJob.from({ cronTime: HOURLY, onTick: () => {}, ...options });
  onCleanup(() => clearTimeout(job['_timeout']));
  return job;
}

/** The fields of a started job of cron 2.4, for 1 February in Seoul: it counts months from 0. */
function cron2Job() {
  return {
    _callbacks: [() => {}],
    cronTime: { source: '0 0 9 1 1 *', zone: 'Asia/Seoul' },
    running: true,
    stop() {
      this.running = false;
    },
  };
}

describeEachDatabase("the app's own CronJob in the registry", (database) => {
  async function start(providers = [], options = {}, kit = {}) {
    const imports = [typeOrm(await database.create()), DistributedScheduleModule.forRoot(options)];
    const { app, scheduler } = await simulate({ imports, providers }, kit);
    const registry = app.get(SchedulerRegistry);
    const add = (name, given = {}) => {
      const job = cronJob(given);
      registry.addCronJob(name, job);
      return job;
    };
    return { app, scheduler, registry, add, service: app.get(SchedulerService) };
  }

  it('runs when started before or after it is added, and not while it is stopped', async () => {
    const { scheduler, registry, add, service } = await start();
    const before = add('before', { start: true });
    const after = add('after');
    expect(registry.getCronJob('before')).toBe(before);
    expect([before.isActive, after.isActive]).toEqual([true, false]);
    expect(before['_timeout']._destroyed).toBe(true);
    expect(timeline(await scheduler.advance('150m'))).toEqual(['before@3600', 'before@7200']);
    expect((await service.getTask('after')).state).toBe('off');

    void before.stop();
    after.start();
    expect([before.isActive, after.isActive]).toEqual([false, true]);
    expect(timeline(await scheduler.advance('2h'))).toEqual(['after@10800', 'after@14400']);
    expect((await service.health()).tasks.problems).toEqual([]);
    void after.stop();
    before.start();
    expect(timeline(await scheduler.advance('1h'))).toEqual(['before@18000']);
  });

  it('is called by a fireOnTick just before its delete', async () => {
    const { registry, add } = await start();
    const onTick = jest.fn();
    const fired = add('job', { onTick, start: true }).fireOnTick();
    registry.deleteCronJob('job');
    await fired;
    expect(onTick).toHaveBeenCalledTimes(1);
  });

  it('tells its times, and follows setTime and the schedule table', async () => {
    const { scheduler, add, service } = await start();
    const job = add('job', { start: true, timeZone: 'Asia/Seoul' });
    expect(job.lastDate()).toBeNull();
    expect(job.nextDate().toISO()).toBe('2030-01-07T10:00:00.000+09:00');
    await scheduler.advance('90m');
    expect(job.lastDate()).toEqual(at(60));
    expect(job.nextDates(2).map((date) => date.hour)).toEqual([11, 12]);

    job.setTime(new CronTime('*/20 * * * *', undefined, 330));
    expect(job.nextDate().toISO()).toBe('2030-01-07T07:20:00.000+05:30');
    expect(timeline(await scheduler.advance('30m'))).toEqual(['job@6600']);
    expect(() => job.setTime('* * * * *')).toThrow(/"job".*needs a CronTime/);

    await service.updateSchedule('job', { cronExpression: '0 9 * * *', timeZone: 'UTC' });
    expect(timeline(await scheduler.advance('8h'))).toEqual([`job@${9 * 3600}`]);
    expect(job.nextDate().toJSDate()).toEqual(at(33 * 60));
  });

  it("keeps a zone that it names, also if that is the system's and the module has another", async () => {
    const { add, scheduler } = await start([], {}, { timeZone: 'Asia/Kathmandu' });
    const { timeZone } = new Intl.DateTimeFormat().resolvedOptions();
    add('job', { timeZone, start: true });
    await scheduler.advance(0);

    expect(await scheduler.listTasks()).toMatchObject([{ schedule: { timeZone } }]);
  });

  it('runs a Date once, also after fireOnTick, and refuses to start it when it has passed', async () => {
    const { scheduler, add } = await start();
    const onTick = jest.fn();
    const job = add('once', { cronTime: at(10), onTick, start: true });
    await job.fireOnTick();
    expect(job.nextDate().toJSDate()).toEqual(at(10));
    expect(timeline(await scheduler.advance('1h'))).toEqual(['once@600']);
    expect(onTick).toHaveBeenCalledTimes(2);
    expect(job.isActive).toBe(false);
    expect(() => job.nextDate()).toThrow(/no next run/);
    expect(() => job.start()).toThrow('Date in past');
    expect(() => add('past', { cronTime: new Date(0) }).start()).toThrow('Date in past');
    expect(await scheduler.advance('1h')).toEqual([]);
  });

  it('may set its next Date, or delete itself, in its own run', async () => {
    const { scheduler, registry, add } = await start();
    const times = [at(20), at(30)];
    const onTick = () => {
      if (times.length === 0) return registry.deleteCronJob('chain');
      job.setTime(new CronTime(times.shift()));
      job.start();
    };
    const job = add('chain', { cronTime: at(10), onTick, start: true });
    const runs = await scheduler.advance('1h');
    expect(succeeded(runs)).toEqual(['chain@600', 'chain@1200', 'chain@1800']);
    expect(await scheduler.listTasks()).toEqual([]);
  });

  it('calls its callbacks with its context and onComplete, and onComplete at a stop', async () => {
    const { scheduler, add } = await start();
    const context = { tenant: 7 };
    const [onTick, added, onComplete] = [jest.fn(), jest.fn(), jest.fn()];
    const job = add('job', { context, onTick, onComplete, start: true, runOnInit: true });
    job.addCallback(added);
    expect(job.lastDate()).not.toBeNull();
    await scheduler.advance('1h');
    expect(onTick.mock.contexts).toEqual([context, context]);
    expect(added.mock.calls).toEqual([[onComplete]]);
    expect(onComplete).not.toHaveBeenCalled();
    void job.stop();
    expect(onComplete.mock.contexts).toEqual([context]);
  });

  it.each([
    ['throws', (error) => () => void JSON.parse(error.message)],
    ['rejects', (error) => async () => void JSON.parse(await error.message)],
  ])('gives what a callback %s to errorHandler, and fails the run', async (_, failing) => {
    const { scheduler, add } = await start();
    const errorHandler = jest.fn();
    add('job', { onTick: failing(new Error('no JSON')), errorHandler, start: true });
    const [run] = await scheduler.advance('1h');
    expect(run).toMatchObject({ status: 'failed', error: { name: 'SyntaxError' } });
    expect(errorHandler.mock.calls).toEqual([[run.error]]);
  });

  it('has stop wait for its run under waitForCompletion', async () => {
    const { scheduler, add } = await start();
    const release = deferred();
    const order = [];
    const onTick = () => release.promise.then(() => order.push('ran'));
    const onComplete = () => void order.push('completed');
    const job = add('job', { onTick, onComplete, waitForCompletion: true, start: true });
    const advanced = scheduler.advance('3h');
    await waitFor(() => job.isCallbackRunning);
    const stopped = job.stop();
    await new Promise(setImmediate);
    release.resolve();
    await stopped;
    expect(order).toEqual(['ran', 'completed']);
    expect(timeline(await advanced)).toEqual(['job@3600']);
  });

  it('takes a threshold for misfire: skip', async () => {
    const { scheduler, add } = await start();
    add('lenient');
    add('strict', { threshold: 5000 });
    await scheduler.advance(0);
    expect((await scheduler.listTasks()).map(({ policy }) => policy)).toEqual([
      JOB_POLICY,
      { ...JOB_POLICY, misfire: 'skip', misfireThreshold: 5000 },
    ]);
  });

  it('fires through the lock: when stopped, and after the boot for a hook that asks', async () => {
    const runs = [];
    @Injectable()
    class Adder {
      constructor(private readonly registry: SchedulerRegistry) {
        registry.addCronJob('job', cronJob({ onTick: () => void runs.push(currentRun()) }));
      }
      onModuleInit() {
        return this.registry.getCronJob('job').fireOnTick();
      }
    }
    const { scheduler, registry } = await start([Adder]);
    await registry.getCronJob('job').fireOnTick();
    expect(runs.map(({ fencingToken }) => fencingToken > 0)).toEqual([true, true]);
    expect(await scheduler.advance('2h')).toEqual([]);
  });

  it('is removed with its row in the schedule table by a delete, and can be added again', async () => {
    const { scheduler, registry, add, service } = await start();
    const job = add('job', { start: true });
    await scheduler.advance(0);
    await service.pauseTask('job');
    registry.deleteCronJob('job');
    expect(await scheduler.advance('150m')).toEqual([]);
    expect(await scheduler.listTasks()).toEqual([]);
    expect((await service.health()).tasks.problems).toEqual([]);
    expect(job.isActive).toBe(false);

    registry.addCronJob('job', job);
    job.start();
    expect(timeline(await scheduler.advance('1h'))).toEqual(['job@10800']);
  });

  it('keeps its own timer under exclude, whenever it is added', async () => {
    const ticked = [deferred(), deferred()];
    const [early, late] = ticked.map(({ resolve }) =>
      cronJob({ cronTime: '* * * * * *', onTick: () => resolve(currentRun()) }),
    );
    @Injectable()
    class Adder {
      constructor(registry: SchedulerRegistry) {
        registry.addCronJob('local early', early);
        early.start();
      }
    }
    const exclude = (name) => name.startsWith('local');
    const { scheduler, registry } = await start([Adder], { exclude });
    registry.addCronJob('local late', late);
    late.start();
    expect(await Promise.all(ticked.map(({ promise }) => promise))).toEqual([undefined, undefined]);
    await scheduler.advance(0);
    expect(await scheduler.listTasks()).toEqual([]);
  });

  it("changes the time and work of the app's @Cron whose name it takes", async () => {
    const calls = [];
    @Injectable()
    class Jobs {
      @Cron(HOURLY, { name: 'report' })
      report() {
        calls.push('method');
      }
    }
    const { scheduler, registry, add } = await start([Jobs]);
    const original = registry.getCronJob('report');
    registry.deleteCronJob('report');
    add('report', { cronTime: '25 * * * *', onTick: () => void calls.push('added') }).start();
    expect(timeline(await scheduler.advance('70m'))).toEqual(['report@1500']);

    registry.deleteCronJob('report');
    expect(await scheduler.advance('1h')).toEqual([]);
    registry.addCronJob('report', original);
    original.setTime(new CronTime(HOURLY));
    original.start();
    expect(succeeded(await scheduler.advance('1h'))).toEqual(['report@10800']);
    expect(calls).toEqual(['added', 'method']);
    expect((await scheduler.listTasks()).map(({ kind }) => kind)).toEqual(['declared']);
  });

  it('is refused, and stopped, if the cluster cannot take its name or cron', async () => {
    @Injectable()
    class Jobs {
      @Interval('interval', 3_600_000)
      interval() {}
    }
    const { registry } = await start([Jobs]);
    for (const [name, cronTime, message] of [
      ['x'.repeat(256), HOURLY, /longer than 255/],
      ['interval', HOURLY, /"interval" is a job that this app declares/],
      ['never', '0 0 31 2 *', /"never"/],
    ]) {
      const job = cronJob({ cronTime, start: cronTime === HOURLY });
      expect(() => registry.addCronJob(name, job)).toThrow(message);
      expect([registry.doesExist('cron', name), job.isActive]).toEqual([false, false]);
    }
  });

  it('is refused, and stopped, if it is of cron 2 or another package, unless it is excluded', async () => {
    const { registry } = await start([], { exclude: (name) => name === 'local' });
    const [old, local, foreign] = [cron2Job(), cron2Job(), new Croner(HOURLY, () => {})];
    onCleanup(() => foreign.stop());
    for (const job of [old, foreign]) {
      expect(() => registry.addCronJob('bill', job)).toThrow(/"bill".*cron 3 or 4.*exclude/);
    }
    registry.addCronJob('local', local);
    expect([old.running, foreign.isRunning(), local.running]).toEqual([false, false, true]);
    expect([...registry.getCronJobs().keys()]).toEqual(['local']);
  });

  it('stops the boot if a constructor adds one of cron 2, unless it is excluded', async () => {
    let job;
    @Injectable()
    class Adder {
      constructor(registry: SchedulerRegistry) {
        registry.addCronJob('bill', (job = cron2Job()));
      }
    }
    await expect(simulate({ providers: [Adder] })).rejects.toThrow(/"bill".*cron 3 or 4/);
    expect(job.running).toBe(false);
    await start([Adder], { exclude: (name) => name === 'bill' });
    expect(job.running).toBe(true);
  });

  it('stops the boot if it takes the name of a @Cron before that is listed', async () => {
    @Injectable()
    class Jobs {
      constructor(private readonly registry: SchedulerRegistry) {}
      onModuleInit() {
        this.registry.addCronJob('report', cronJob());
      }
      @Cron(HOURLY, { name: 'report' })
      report() {}
    }
    await expect(simulate({ providers: [Jobs] })).rejects.toThrow(
      /"report" is a job that this app declares/,
    );
  });

  it('is replaced by DynamicTaskService, as any function task is', async () => {
    const { app, scheduler, add } = await start();
    const tasks = app.get(DynamicTaskService);
    add('replaced');
    await scheduler.advance('90m');
    await tasks.scheduleTask('replaced', HOURLY, () => {});
    expect(timeline(await scheduler.advance('1h'))).toEqual(['replaced@7200']);
  });

  it('leaves a stored task of its name alone, says so once, and runs when that is gone', async () => {
    const { app, scheduler, add } = await start();
    const tasks = app.get(DynamicTaskService);
    await tasks.scheduleOnce('taken', at(600), { handler: 'other', payload: 1 });
    add('taken', { start: true });
    expect(await scheduler.advance('30m')).toEqual([]);
    expect(await scheduler.listTasks()).toMatchObject([{ kind: 'stored', payload: 1 }]);
    expect(app.logs.filter((line) => line.startsWith('error'))).toEqual([
      expect.stringMatching(/"taken" from addCronJob does not run here.*Cancel that task/),
    ]);
    await tasks.cancelTask('taken');
    expect(timeline(await scheduler.advance('1h'))).toEqual(['taken@3600']);
  });
});
