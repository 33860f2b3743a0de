import { Injectable } from '@nestjs/common';
import { ConfigModule } from '@nestjs/config';
import { Cron } from '@nestjs/schedule';
import {
  currentRun,
  defineTask,
  DynamicTaskService,
  OnEveryNode,
  Scheduled,
  SchedulerService,
  SchedulingConfigurer,
  TaskHandler,
  TaskOptions,
} from 'nestjs-distributed-schedule';
import * as v from 'valibot';
import { z } from 'zod';
import { onCleanup } from '../support/cleanup.js';
import { sqlite } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { bootNode, simulate, START, timeline } from './app.js';

function scheduled(options) {
  class Jobs {
    @Scheduled(options)
    job() {}
  }
  return Jobs;
}

function setEnvironment(variables) {
  Object.assign(process.env, variables);
  onCleanup(() => Object.keys(variables).forEach((name) => delete process.env[name]));
}

describe('@Scheduled', () => {
  it.each([
    [{ cron: '0 30 9 * * MON-FRI', timeZone: 'Asia/Seoul' }, [1800]],
    [{ fixedRate: '25m' }, [0, 1500, 3000]],
    [{ fixedDelay: 'PT40M', initialDelay: '1m' }, [60, 2460]],
    [{ cron: '-' }, []],
    [{ fixedRate: ' - ' }, []],
  ])('runs %j', async (options, seconds) => {
    const { scheduler } = await simulate({ providers: [scheduled(options)] });
    expect(timeline(await scheduler.advance('1h'))).toEqual(seconds.map((s) => `Jobs.job@${s}`));
  });

  it('is called with the run, inside wrapRun, on the cluster and on every node', async () => {
    const calls = [];
    @Injectable()
    class Jobs {
      @Scheduled({ name: 'shared', cron: '* * * * *' })
      shared(run) {
        calls.push([run.name, run.scheduledAt.toISOString(), run === currentRun()]);
      }
      @OnEveryNode()
      @Scheduled({ name: 'local', cron: '30 * * * * *' })
      local(run) {
        this.shared(run);
      }
    }
    const wrapRun = (run, next) => (calls.push(`around ${run.name}`), next());
    const { scheduler } = await simulate({ providers: [Jobs] }, { wrapRun });
    await scheduler.advance('1m');
    expect(calls).toEqual([
      'around local',
      ['local', '2030-01-07T00:00:30.000Z', true],
      'around shared',
      ['shared', '2030-01-07T00:01:00.000Z', true],
    ]);
  });

  it('may be repeated under different names', async () => {
    class Jobs {
      @Scheduled({ name: 'morning', cron: '0 9 * * *' })
      @Scheduled({ name: 'evening', cron: '0 21 * * *' })
      job() {}
    }
    const { scheduler } = await simulate({ providers: [Jobs] });
    expect((await scheduler.advance('1d')).map((run) => run.name)).toEqual(['morning', 'evening']);
  });

  it('runs a dependant once after all that it names, and shows what holds it back', async () => {
    let isBroken = true;
    class Nightly {
      @Scheduled({ name: 'sales', cron: '0 1 * * *' })
      @Scheduled({ name: 'refunds', cron: '0 2 * * *' })
      @Scheduled({ name: 'payout', dependsOn: ['sales', 'refunds'] })
      step({ name }) {
        if (name === 'refunds' && isBroken) throw new Error('no file');
      }
    }
    const { app, scheduler } = await simulate({ providers: [Nightly] });
    expect(timeline(await scheduler.advance('1d'))).toEqual(['sales@3600', 'refunds@7200']);
    expect((await app.get(SchedulerService).getTask('payout')).waitingFor).toEqual([
      { name: 'refunds', lastOutcome: 'failed' },
    ]);
    isBroken = false;
    const names = (await scheduler.advance('1d')).map((run) => run.name);
    expect(names).toEqual(['sales', 'refunds', 'payout']);
  });

  it.each([
    [{ dependsOn: 'typo' }, /^warn: .*Jobs\.job.*"typo"/],
    [{ cron: '0 0 9 13 * FRI' }, /^warn: .*Jobs\.job.*Set dayMatch/],
  ])('warns once of %j', async (options, message) => {
    const { app, scheduler } = await simulate({ providers: [scheduled(options)] });
    await scheduler.advance('14d');
    expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([
      expect.stringMatching(message),
    ]);
  });

  it('stops the boot for a cycle in dependsOn', async () => {
    const providers = [
      scheduled({ name: 'a', dependsOn: 'b' }),
      scheduled({ name: 'b', dependsOn: ['a'] }),
    ];
    await expect(simulate({ providers })).rejects.toThrow('"a" -> "b" -> "a"');
  });
});

describe('placeholders', () => {
  async function taskOf(provider, imports = []) {
    const { scheduler } = await simulate({ imports, providers: [provider] });
    return (await scheduler.listTasks())[0];
  }

  it.each([
    ['${report.cron:0 0 9 * * *}', {}, '0 0 9 * * *'],
    ['${report.cron:0 0 9 * * *}', { REPORT_CRON: '0 0 8 * * *' }, '0 0 8 * * *'],
    ['${report.cron:0 0 9 * * *}', { REPORT_CRON: ' ' }, '0 0 9 * * *'],
    ['${ report.cron }', { 'report.cron': '0 0 7 * * *' }, '0 0 7 * * *'],
    ['0 ${at.minute:5} ${at.startHour} * * *', { AT_START_HOUR: '6' }, '0 5 6 * * *'],
    ['0 0 ${at.start-hour} * * *', { AT_STARTHOUR: '4' }, '0 0 4 * * *'],
    ['${first.cron:${second.cron:0 0 3 * * *}}', {}, '0 0 3 * * *'],
    ['${first.cron:${second.cron}}', { FIRST_CRON: '0 0 2 * * *' }, '0 0 2 * * *'],
  ])('%s with %j', async (cron, environment, expected) => {
    setEnvironment(environment);
    expect((await taskOf(scheduled({ cron }))).schedule.cron).toBe(expected);
  });

  it('come from ConfigService before the environment, in a zone and in durations too', async () => {
    setEnvironment({ REPORT_CRON: '0 0 8 * * *', REPORT_RETRY: '5s' });
    const config = ConfigModule.forRoot({
      ignoreEnvFile: true,
      load: [() => ({ report: { cron: '0 0 6 * * *', timeout: 1500 } })],
    });
    class Jobs {
      @Cron('${report.cron}', { timeZone: '${report.zone:+09:00}' })
      @TaskOptions({
        timeout: '${report.timeout}',
        retry: { attempts: 2, delay: '${report.retry}' },
      })
      job() {}
    }
    expect(await taskOf(Jobs, [config])).toMatchObject({
      schedule: { cron: '0 0 6 * * *', timeZone: '+09:00' },
      policy: { timeout: 1500, retry: { delay: 5000 } },
    });
  });

  it("turn a job off with '-'", async () => {
    setEnvironment({ REPORT_CRON: '-' });
    expect((await taskOf(scheduled({ cron: '${report.cron:@daily}' }))).state).toBe('off');
  });

  it.each([
    [
      '${report.cron}',
      /Jobs\.job.*"\$\{report\.cron\}" has no value; set report\.cron or REPORT_CRON/,
    ],
    ['${report.cron', /Jobs\.job.*no closing brace/],
    ['${toString}', /Jobs\.job.*toString/],
  ])('stop the boot for %s', async (cron, message) => {
    await expect(taskOf(scheduled({ cron }))).rejects.toThrow(message);
  });

  it('are not filled in what is scheduled at run time', async () => {
    setEnvironment({ REPORT_CRON: '0 0 8 * * *' });
    const { app } = await simulate({});
    await expect(
      app.get(DynamicTaskService).scheduleTask('tenant', '${REPORT_CRON}', () => {}),
    ).rejects.toThrow('${REPORT_CRON}');
  });
});

describe('@SchedulingConfigurer', () => {
  function configurer(configure) {
    @SchedulingConfigurer()
    class Reports {
      async configureTasks(registrar) {
        await configure(registrar);
      }
    }
    return Reports;
  }

  it('declares jobs of each kind', async () => {
    const names = [];
    const work = (run) => names.push(run.name);
    const Reports = configurer((registrar) => {
      registrar.addCronTask('cron', work, '${report.cron:10 * * * * *}');
      registrar.addFixedRateTask('rate', work, { fixedRate: '1h', initialDelay: '20s' });
      registrar.addFixedDelayTask('delay', work, '45s', { timeout: '1m' });
    });
    const { scheduler } = await simulate({ providers: [Reports] });
    const runs = await scheduler.advance('1m');
    expect(timeline(runs)).toEqual(['delay@0', 'cron@10', 'rate@20', 'delay@45']);
    expect(names).toEqual(runs.map((run) => run.name));
  });

  it("follows a trigger's answers, and keeps the last schedule when it throws", async () => {
    let answer = () => '* * * * *';
    const Reports = configurer((registrar) =>
      registrar.addTriggerTask(
        'report',
        () => {},
        async () => answer(),
      ),
    );
    const { scheduler } = await simulate({ providers: [Reports] });
    expect(timeline(await scheduler.advance('1m'))).toEqual(['report@60']);
    answer = () => ({ cron: '5 9 * * *', timeZone: 'Asia/Seoul' });
    expect(timeline(await scheduler.advance('1h'))).toEqual(['report@300']);
    answer = () => Promise.reject(new Error('no table'));
    expect(timeline(await scheduler.advance('1d'))).toEqual([`report@${86_400 + 300}`]);
    answer = () => undefined;
    expect(await scheduler.advance('2d')).toEqual([]);
  });

  it('asks a trigger again after a handler has changed its answer, within one advance', async () => {
    let cron = '10 0 * * *';
    const Reports = configurer((registrar) =>
      registrar.addTriggerTask(
        'report',
        () => (cron = '20 0 * * *'),
        () => cron,
      ),
    );
    const { scheduler } = await simulate({ providers: [Reports] });
    expect(timeline(await scheduler.advance('1h'))).toEqual(['report@600', 'report@1200']);
  });

  it('is refused when it is wrong', async () => {
    const swapped = configurer((registrar) => registrar.addCronTask('report', '@daily', () => {}));
    await expect(simulate({ providers: [swapped] })).rejects.toThrow(
      /"report".*must be a function/,
    );

    const wrong = configurer((registrar) => registrar.addCronTask('report', () => {}, '@daily', 3));
    await expect(simulate({ providers: [wrong] })).rejects.toThrow(/"report".*an object, got 3/);

    @SchedulingConfigurer()
    class Empty {}
    await expect(simulate({ providers: [Empty] })).rejects.toThrow(/Empty\.configureTasks/);

    let kept;
    await simulate({ providers: [configurer((registrar) => (kept = registrar))] });
    expect(() => kept.addCronTask('late', () => {}, '@daily')).toThrow(
      /"late".*DynamicTaskService/,
    );
  });
});

describe('defineTask', () => {
  it.each([
    ['zod', z.object({ id: z.number(), at: z.coerce.date() })],
    [
      'valibot',
      v.object({
        id: v.number(),
        at: v.pipe(
          v.string(),
          v.transform((text) => new Date(text)),
        ),
      }),
    ],
  ])('checks with %s when scheduling, and gives the handler its output', async (_, schema) => {
    const closeOrder = defineTask('close-order', schema);
    const received = [];
    class Orders {
      @TaskHandler(closeOrder, { retry: { attempts: 3 } })
      close(payload) {
        received.push(payload);
      }
    }
    const { app, scheduler } = await simulate({ providers: [Orders] });
    const tasks = app.get(DynamicTaskService);
    await expect(
      tasks.scheduleOnce('bad', { delay: 0 }, closeOrder.with({ id: 'x', at: START })),
    ).rejects.toThrow(/"bad".*schema: id/);
    await tasks.scheduleOnce('good', { delay: 0 }, closeOrder.with({ id: 1, at: START }));
    await scheduler.advance(0);
    expect(received).toEqual([{ id: 1, at: new Date(START) }]);
    expect(await tasks.getActiveTaskIds()).toEqual([]);
  });

  it('refuses a bad name or schema at once', () => {
    expect(() => defineTask(' ')).toThrow(/defineTask.*blank/);
    expect(() => defineTask('a', { parse() {} })).toThrow(/"a".*Standard Schema/);
  });
});

describe('SchedulerService', () => {
  it('operates a job, and one-offs that failed', async () => {
    class Mail {
      @TaskHandler('mail')
      send() {
        throw new Error('no server');
      }
    }
    const providers = [scheduled({ name: 'job', cron: '* * * * *' }), Mail];
    const { app, scheduler } = await simulate({ providers });
    const service = app.get(SchedulerService);

    expect(await service.pauseTask('job')).toBe(true);
    expect(await service.runNow('job')).toBe('queued');
    expect(timeline(await scheduler.advance('150s'))).toEqual(['job@0']);
    expect(await service.resumeTask('job')).toBe(true);
    expect(await service.updateSchedule('job', { cronExpression: '*/5 * * * *' })).toBe(true);
    expect(timeline(await scheduler.advance('150s'))).toEqual(['job@300']);
    expect(await service.resetSchedule('job')).toBe(true);
    expect(await service.getTask('job')).toMatchObject({ source: 'code' });
    expect(await service.abortRun('job')).toBe(false);
    expect((await service.listRuns({ name: 'job' })).items).toMatchObject([
      { status: 'succeeded' },
      { status: 'skipped', ticks: 2 },
      { status: 'succeeded' },
    ]);

    const entries = ['a', 'b'].map((name) => ({
      name,
      when: { delay: 0 },
      work: { handler: 'mail' },
    }));
    await app.get(DynamicTaskService).scheduleMany(entries);
    await scheduler.advance(0);
    expect((await service.overview()).tasks.failed).toBe(2);
    expect((await service.health()).node.databaseReachable).toBe(true);
    expect(await service.retryFailed({ handler: 'mail' })).toBe(2);
    await scheduler.advance(0);
    expect(await service.cancelFailed()).toBe(2);
  });

  it('runs what is due on a node that runs nothing by itself', async () => {
    const providers = [
      scheduled({ name: 'extract', fixedRate: '1h' }),
      scheduled({ name: 'load', dependsOn: 'extract' }),
    ];
    const app = await bootNode(await sqlite.create(), { providers }, { runTasks: false });
    const finished = [];
    app.get(SchedulerService).events.on('finished', ({ name }) => finished.push(name));
    expect(await app.get(SchedulerService).runDue()).toEqual({ succeeded: 2, failed: 0 });
    await waitFor(() => finished.length === 2);
    expect(finished).toEqual(['extract', 'load']);
  });
});
