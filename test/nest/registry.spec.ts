import { Injectable } from '@nestjs/common';
import { Cron, Interval, ScheduleModule, SchedulerRegistry, Timeout } from '@nestjs/schedule';
import { CronJob, CronTime } from 'cron';
import { currentRun, OnEveryNode, SchedulerService } from 'nestjs-distributed-schedule';
import { sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { bootNode, simulate, START, timeline } from './app.js';

describe.each([
  ['of the cluster', () => {}],
  ['that stays on every node', OnEveryNode()],
])('SchedulerRegistry, for a job %s,', (_, placement) => {
  @Injectable()
  class Jobs {
    @placement
    @Cron('0 * * * *', { name: 'hourly', timeZone: 'Asia/Seoul' })
    hourly() {}

    @placement
    @Cron('0 0 L * *', { name: 'off', disabled: true, utcOffset: 330 })
    off() {}
  }

  @Injectable()
  class Timers {
    @placement
    @Interval('interval', 1000)
    interval() {}

    @Timeout('timeout', 1500)
    timeout() {}
  }

  async function start(provider) {
    const { app, scheduler } = await simulate({ providers: [provider] });
    return { scheduler, registry: app.get(SchedulerRegistry) };
  }

  it('tells its times, as the types of cron and Luxon', async () => {
    const { scheduler, registry } = await start(Jobs);
    const job = registry.getCronJob('hourly');
    expect(job).toBeInstanceOf(CronJob);
    expect(job.cronTime.source).toBe('0 * * * *');
    expect(job.lastDate()).toBeNull();
    expect(job.nextDate().toISO()).toBe('2030-01-07T10:00:00.000+09:00');
    await scheduler.advance('90m');
    expect(job.lastDate()).toEqual(new Date('2030-01-07T01:00:00Z'));
    expect(job.nextDates(2).map((date) => date.hour)).toEqual([11, 12]);
    expect(registry.getCronJob('off').cronTime.source).toBe('0 0 L * *');
  });

  it('stops, starts and deletes it', async () => {
    const { scheduler, registry } = await start(Jobs);
    const [hourly, off] = ['hourly', 'off'].map((name) => registry.getCronJob(name));
    expect([hourly.isActive, off.isActive]).toEqual([true, false]);
    void hourly.stop();
    expect(await scheduler.advance('150m')).toEqual([]);
    hourly.start();
    const runs = (await scheduler.advance('1h')).filter((run) => run.status === 'succeeded');
    expect(timeline(runs)).toEqual([`hourly@${3 * 3600}`]);

    registry.deleteCronJob('hourly');
    off.start();
    expect(registry.doesExist('cron', 'hourly')).toBe(false);
    expect(off.nextDate().toISO()).toBe('2030-01-31T00:00:00.000+05:30');
    expect((await scheduler.advance('30d')).map((run) => run.name)).toEqual(['off']);
  });

  it('takes a new time', async () => {
    const { scheduler, registry } = await start(Jobs);
    const job = registry.getCronJob('hourly');
    job.setTime(new CronTime('*/20 * * * *', 'UTC'));
    expect(job.nextDate().toISO()).toBe('2030-01-07T00:20:00.000Z');
    expect(timeline(await scheduler.advance('45m'))).toEqual(['hourly@1200', 'hourly@2400']);
    job.setTime(new CronTime(new Date(Date.parse(START) + 3000_000)));
    expect(timeline(await scheduler.advance('1d'))).toEqual(['hourly@3000']);
    expect(() => job.nextDate()).toThrow(/"hourly" has no next run/);
    expect(() => job.setTime('* * * * *')).toThrow(/"hourly".*needs a CronTime/);
  });

  it('is steered from a bootstrap hook', async () => {
    @Injectable()
    class Steering extends Jobs {
      constructor(private readonly registry: SchedulerRegistry) {
        super();
      }
      async onApplicationBootstrap() {
        const [hourly, off] = ['hourly', 'off'].map((name) => this.registry.getCronJob(name));
        void hourly.stop();
        off.setTime(new CronTime('*/40 * * * *', 'UTC'));
        off.start();
        await hourly.fireOnTick();
      }
    }
    const { scheduler } = await start(Steering);
    await scheduler.advance('90m');
    expect(timeline(scheduler.listRuns())).toEqual(['hourly@0', 'off@2400', 'off@3600']);
  });

  it('calls an added callback', async () => {
    const { scheduler, registry } = await start(Jobs);
    const callback = jest.fn();
    registry.getCronJob('hourly').addCallback(callback);
    await scheduler.advance('2h');
    expect(callback).toHaveBeenCalledTimes(2);
  });

  it.each([
    [
      'the registry',
      (registry) => (registry.deleteInterval('interval'), registry.deleteTimeout('timeout')),
    ],
    [
      'clearInterval and clearTimeout',
      (registry) => {
        clearInterval(registry.getInterval('interval'));
        clearTimeout(registry.getTimeout('timeout'));
      },
    ],
  ])('ends an interval and a timeout through %s', async (_, clear) => {
    const { scheduler, registry } = await start(Timers);
    expect(timeline(await scheduler.advance('1s'))).toEqual(['interval@1']);
    clear(registry);
    expect(await scheduler.advance('5s')).toEqual([]);
  });
});

describe('SchedulerRegistry', () => {
  it('speaks for one node, and fires a tick through the lock', async () => {
    const calls = [];
    const release = deferred();
    @Injectable()
    class Jobs {
      @Cron('0 0 1 1 *', { name: 'yearly' })
      async yearly() {
        calls.push(currentRun());
        await release.promise;
      }
    }
    const database = await sqlite.create();
    const nodes = [
      await bootNode(database, { providers: [Jobs] }),
      await bootNode(database, { providers: [Jobs] }),
    ];
    const [first, second] = nodes.map((node) => node.get(SchedulerRegistry).getCronJob('yearly'));
    void first.stop();
    const fired = first.fireOnTick();
    await waitFor(() => calls.length > 0);
    expect([first, second].filter((job) => job.isCallbackRunning)).toHaveLength(1);
    expect([first.isActive, second.isActive]).toEqual([false, true]);
    expect(await nodes[1].get(SchedulerService).runNow('yearly')).toBe('running');
    release.resolve();
    await fired;
    expect(calls).toHaveLength(1);
    expect(calls[0].name).toBe('yearly');
    await waitFor(() => first.lastDate() && second.lastDate());
  });

  it('leaves the ticks of a job that one node has stopped to the others', async () => {
    @Injectable()
    class Jobs {
      runs = 0;
      @Interval('often', 20)
      often() {
        this.runs++;
      }
    }
    const database = await sqlite.create();
    const stopped = await bootNode(database, { providers: [Jobs] });
    stopped.get(SchedulerRegistry).deleteInterval('often');
    const other = await bootNode(database, { providers: [Jobs] });
    const before = stopped.get(Jobs).runs;
    await waitFor(() => other.get(Jobs).runs >= 10);
    expect(stopped.get(Jobs).runs).toBe(before);
  });

  it('fires a tick that a bootstrap hook awaits, at the first boot and at the next', async () => {
    @Injectable()
    class Jobs {
      runs = 0;
      constructor(private readonly registry: SchedulerRegistry) {}
      @Cron('0 0 1 1 *', { name: 'yearly' })
      yearly() {
        this.runs++;
      }
      onApplicationBootstrap() {
        return this.registry.getCronJob('yearly').fireOnTick();
      }
    }
    const database = await sqlite.create();
    for (let boots = 0; boots < 2; boots++) {
      const app = await bootNode(database, { providers: [Jobs] });
      await waitFor(() => app.get(Jobs).runs > 0);
      await app.close();
      expect(app.get(Jobs).runs).toBe(1);
      expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
    }
  });

  it.each([
    ['with', () => [ScheduleModule.forRoot()]],
    ['without', () => []],
  ])(
    "%s ScheduleModule runs the app's own jobs in the cluster, and ends them",
    async (_, imports) => {
      const ticked = deferred();
      const jobs = [0, 1].map(() => new CronJob('* * * * * *', () => ticked.resolve(currentRun())));
      @Injectable()
      class Adder {
        seenAtBootstrap;
        constructor(private readonly registry: SchedulerRegistry) {
          registry.addCronJob('early', jobs[0]);
        }
        onApplicationBootstrap() {
          this.registry.addCronJob('late', jobs[1]);
          this.seenAtBootstrap = [...this.registry.getCronJobs().keys()];
          for (const job of jobs) job.start();
        }
        @Cron('@daily', { name: 'declared' })
        declared() {}
        onModuleDestroy() {
          this.registry.deleteCronJob('declared');
        }
      }
      const app = await bootNode(await sqlite.create(), { imports: imports(), providers: [Adder] });
      expect((await ticked.promise).fencingToken).toBeGreaterThan(0);
      expect(app.get(Adder).seenAtBootstrap).toEqual(['early', 'declared', 'late']);
      expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
      await app.close();
      expect(jobs.map((job) => job.isActive)).toEqual([false, false]);
    },
  );
});
