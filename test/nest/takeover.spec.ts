import { Controller, Global, Inject, Injectable, Module, Scope, SetMetadata } from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import {
  Cron,
  CronExpression,
  Interval,
  ScheduleModule,
  SchedulerRegistry,
  Timeout,
} from '@nestjs/schedule';
import {
  currentRun,
  DistributedScheduleModule,
  OnEveryNode,
  Scheduled,
  SchedulerService,
  TaskHandler,
  TaskOptions,
} from 'nestjs-distributed-schedule';
import { sqlite } from '../support/databases.js';
import { waitFor } from '../support/wait.js';
import { JOB_POLICY, boot, bootNode, QUICK, simulate, START, timeline, typeOrm } from './app.js';

/** A provider whose one method `job` has these decorators, the first on top. */
function jobWith(...decorators) {
  class Jobs {
    job() {}
  }
  const descriptor = Object.getOwnPropertyDescriptor(Jobs.prototype, 'job');
  const decorated = Reflect.decorate(decorators, Jobs.prototype, 'job', descriptor);
  Object.defineProperty(Jobs.prototype, 'job', decorated);
  return Jobs;
}

function wrapping(calls, { keepMetadata }) {
  return (_target, _key, descriptor) => {
    const original = descriptor.value;
    descriptor.value = function (...values) {
      calls.push('wrapper');
      return original.apply(this, values);
    };
    for (const key of keepMetadata ? Reflect.getMetadataKeys(original) : []) {
      Reflect.defineMetadata(key, Reflect.getMetadata(key, original), descriptor.value);
    }
  };
}

function nested(...imports) {
  @Module({ imports })
  class NestedModule {}
  return NestedModule;
}

describe('with a leftover ScheduleModule', () => {
  const stock = () => ScheduleModule.forRoot();
  it.each([
    ['absent', (ours) => [ours]],
    ['before ours', (ours) => [stock(), ours]],
    ['after ours', (ours) => [ours, stock()]],
    ['twice', (ours) => [stock(), ours, stock()]],
    ['nested', (ours) => [nested(nested(stock())), ours]],
    ['above a nested one of ours', (ours) => [stock(), nested(nested(ours))]],
    ['async', (ours) => [ScheduleModule.forRootAsync({ useFactory: async () => ({}) }), ours]],
  ])('%s, every call goes through the cluster', async (_, layout) => {
    const calls = [];
    @Controller()
    class Api {
      @Cron('* * * * * *', { name: 'cron' })
      cron(...values) {
        calls.push({ job: 'cron', values, token: currentRun()?.fencingToken });
      }
    }
    @Injectable()
    class Jobs {
      @Interval('interval', 20)
      interval(...values) {
        calls.push({ job: 'interval', values, token: currentRun()?.fencingToken });
      }
      @Timeout('timeout', 1)
      timeout() {
        calls.push({ job: 'timeout' });
      }
    }
    const app = await boot({
      imports: [
        ...layout(DistributedScheduleModule.forRoot(QUICK)),
        typeOrm(await sqlite.create()),
      ],
      controllers: [Api],
      providers: [Jobs, { provide: 'alias', useExisting: Jobs }],
    });
    for (const registry of app.get(SchedulerRegistry, { each: true })) {
      expect([...registry.getCronJobs().keys()]).toEqual(['cron']);
      expect(registry.getIntervals()).toEqual(['interval']);
      expect(registry.getTimeouts()).toEqual(['timeout']);
    }
    await waitFor(() => ['cron', 'interval'].every((job) => calls.some((it) => it.job === job)));
    await app.close();

    expect(calls.filter(({ job }) => job === 'timeout')).toHaveLength(1);
    for (const call of calls.filter(({ job }) => job !== 'timeout')) {
      expect(call.values).toEqual([]);
      expect(call.token).toBeGreaterThan(0);
    }
    expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
  });

  it.each([
    [{ cronJobs: false }, ['interval', 'scheduled', 'timeout']],
    [{ intervals: false, timeouts: false }, ['cron', 'scheduled']],
  ])('its options %j are honoured', async (options, names) => {
    const { scheduler } = await simulate({
      imports: [ScheduleModule.forRoot(options)],
      providers: [
        jobWith(Cron('* * * * *', { name: 'cron' })),
        jobWith(Interval('interval', 60_000)),
        jobWith(Timeout('timeout', 1000)),
        jobWith(Scheduled({ name: 'scheduled', cron: '* * * * *' })),
      ],
    });
    expect((await scheduler.advance('1m')).map((run) => run.name).sort()).toEqual(names);
  });
});

describe('the stock options', () => {
  it.each([
    ['no option', Cron('0 9 * * *'), [9 * 3600]],
    ['timeZone', Cron('0 10 * * *', { timeZone: 'Asia/Seoul' }), [3600]],
    ['utcOffset', Cron('0 9 * * *', { utcOffset: 330 }), [3.5 * 3600]],
    ['disabled', Cron('0 9 * * *', { disabled: true }), []],
    ['initialDelay', Cron('0 */12 * * *', { initialDelay: 13 * 3600_000 }), [24 * 3600]],
    ['a Date', Cron(new Date(Date.parse(START) + 5000)), [5]],
    ['a past Date', Cron(new Date(Date.parse(START) - 5000)), []],
    ['a DateTime', Cron({ toJSDate: () => new Date(Date.parse(START) + 7000) }), [7]],
    ['an interval', Interval(10 * 3600_000), [10 * 3600, 20 * 3600]],
    ['an interval of 30 days', Interval(30 * 86_400_000), []],
  ])('%s', async (_, decorator, seconds) => {
    const expected = seconds.map((second) => `Jobs.job@${second}`);
    for (const decorators of [[decorator], [OnEveryNode(), decorator]]) {
      const { scheduler } = await simulate({ providers: [jobWith(...decorators)] });
      expect(timeline(await scheduler.advance('1d'))).toEqual(expected);
    }
  });

  it.each([
    [[Cron('@daily')], {}, {}],
    [[Cron('@daily')], { misfire: 'fire-all' }, { misfire: 'fire-all' }],
    [[Cron('@daily', { threshold: 500 })], {}, { misfire: 'skip', misfireThreshold: 500 }],
    [[Cron('@daily', { waitForCompletion: false })], {}, { overlap: 'allow' }],
    [[Cron('@daily', { waitForCompletion: true })], { overlap: 'wait' }, { overlap: 'skip' }],
    [
      [
        TaskOptions({ overlap: 'wait', timeout: '1m' }),
        Cron('@daily', { waitForCompletion: true }),
      ],
      {},
      { overlap: 'wait', timeout: 60_000 },
    ],
    [[Interval(1000), TaskOptions({ recover: true })], {}, { recover: true }],
  ])('become a policy (%#)', async (decorators, defaults, policy) => {
    const { scheduler } = await simulate({ providers: [jobWith(...decorators)] }, { defaults });
    expect((await scheduler.listTasks())[0].policy).toEqual({ ...JOB_POLICY, ...policy });
  });

  it('include every CronExpression', async () => {
    const constants = Object.entries(CronExpression);
    const providers = constants.map(([name, cron]) => jobWith(Cron(cron, { name })));
    const { scheduler } = await simulate({ providers });
    const scheduled = (await scheduler.listTasks()).filter((task) => task.nextRunAt !== null);
    expect(scheduled).toHaveLength(constants.length);
  });

  it('that we do not know are warned of', async () => {
    const { app } = await simulate({ providers: [jobWith(Cron('@daily', { runOnInit: true }))] });
    expect(app.logs).toContainEqual(expect.stringMatching(/^warn: .*Jobs\.job.*"runOnInit"/));
  });
});

describe('handlers of unusual kinds', () => {
  it('get a fresh, constructed instance per run if request-scoped or transient', async () => {
    const seen = [];
    @Injectable({ scope: Scope.REQUEST })
    class Scoped {
      constructor(@Inject(REQUEST) readonly request) {}
      @Cron('* * * * *')
      job() {
        seen.push([this, this.request.name]);
      }
    }
    @Controller()
    class Dependant {
      constructor(private readonly scoped: Scoped) {}
      @Interval(60_000)
      job() {
        seen.push([this, this.scoped.request.name]);
      }
    }
    @Injectable({ scope: Scope.TRANSIENT })
    class Transient {
      label = 'Transient.job';
      @Cron('* * * * *')
      job() {
        seen.push([this, this.label]);
      }
    }
    @Module({
      controllers: [Dependant],
      providers: [Scoped, Transient, { provide: 'alias', useExisting: Scoped }],
    })
    class FeatureModule {}
    const { app, scheduler } = await simulate({
      imports: [ScheduleModule.forRoot(), FeatureModule],
    });
    await scheduler.advance('2m');
    expect(seen.map(([, label]) => label).sort((a, b) => a.localeCompare(b))).toEqual(
      ['Dependant.job', 'Scoped.job', 'Transient.job'].flatMap((name) => [name, name]),
    );
    expect(new Set(seen.map(([instance]) => instance)).size).toBe(6);
    expect(app.logs.filter((line) => !line.startsWith('log'))).toEqual([]);
  });

  it('are one job per subclass if inherited, and none if overridden', async () => {
    abstract class Base {
      @Cron('* * * * *')
      stock() {}
      @Scheduled({ cron: '* * * * *' })
      ours() {}
    }
    class First extends Base {}
    class Second extends Base {
      override stock() {}
    }
    class Third extends Base {
      override ours() {}
    }
    const { scheduler } = await simulate({ providers: [First, Second, Third] });
    expect((await scheduler.advance('1m')).map((run) => run.name).sort()).toEqual([
      'First.ours',
      'First.stock',
      'Second.ours',
      'Third.stock',
    ]);
  });

  it('run once if one instance has several tokens', async () => {
    const Jobs = jobWith(Cron('* * * * *'));
    const { scheduler } = await simulate({
      providers: [
        { provide: 'alias', useExisting: Jobs },
        { provide: 'factory', useFactory: (jobs) => jobs, inject: [Jobs] },
        Jobs,
        ...[null, 1, 'text', Object.create(null), Jobs].map((useValue, index) => ({
          provide: `value${index}`,
          useValue,
        })),
      ],
    });
    expect(timeline(await scheduler.advance('1m'))).toEqual(['Jobs.job@60']);
  });

  it.each([
    ['below @Cron', (calls) => [Cron('* * * * *'), wrapping(calls, {})]],
    ['above @Cron', (calls) => [wrapping(calls, { keepMetadata: true }), Cron('* * * * *')]],
    ['above @Scheduled', (calls) => [wrapping(calls, {}), Scheduled({ cron: '* * * * *' })]],
    [
      'between @Cron and @TaskOptions',
      (calls) => [Cron('* * * * *'), wrapping(calls, {}), TaskOptions({}), SetMetadata('a', 1)],
    ],
  ])('run through a wrapper %s', async (_, decorators) => {
    const calls = [];
    const { scheduler } = await simulate({ providers: [jobWith(...decorators(calls))] });
    expect(timeline(await scheduler.advance('1m'))).toEqual(['Jobs.job@60']);
    expect(calls).toEqual(['wrapper']);
  });

  it('are called as the instance has them at run time', async () => {
    const Jobs = jobWith(Cron('* * * * *'));
    const { app, scheduler } = await simulate({ providers: [Jobs] });
    const replaced = (app.get(Jobs).job = jest.fn());
    await scheduler.advance('1m');
    expect(replaced.mock.calls).toEqual([[]]);
  });
});

describe('jobs that stay on every node', () => {
  it('run on each of two nodes, have no row, and stop with the app', async () => {
    @Injectable()
    class Local {
      counts = { timeout: 0, marked: 0, excluded: 0, cron: 0, delay: 0 };
      @Timeout(1)
      timeout() {
        this.counts.timeout++;
      }
      @OnEveryNode()
      @Interval(5)
      marked() {
        this.counts.marked++;
        throw new Error('harms nothing');
      }
      @Interval('library', 20)
      excluded() {
        this.counts.excluded++;
      }
      @Cron('* * * * * ?')
      @OnEveryNode()
      cron() {
        this.counts.cron++;
      }
      @OnEveryNode()
      @Scheduled({ fixedDelay: '5ms' })
      delay(run) {
        if (run === currentRun()) this.counts.delay++;
      }
    }
    const database = await sqlite.create();
    const start = () =>
      bootNode(database, { providers: [Local] }, { exclude: (name) => name === 'library' });
    const nodes = [await start(), await start()];
    for (const node of nodes) {
      const { counts } = node.get(Local);
      await waitFor(
        () => counts.cron && counts.marked > 1 && counts.excluded > 1 && counts.delay > 1,
      );
      expect(counts.timeout).toBe(1);
      expect(node.logs).toContainEqual(
        expect.stringMatching(/^log: Left on every node.*"library"/),
      );
    }
    // Nest's logger is one for the process, so the node that booted last hears both.
    expect(nodes[1].logs).toContain('error: Task "Local.marked" failed: harms nothing');
    expect((await nodes[0].get(SchedulerService).listTasks()).items).toEqual([]);

    const [closed, open] = nodes.map((node) => node.get(Local).counts);
    await nodes[0].close();
    const [before, mark] = [{ ...closed }, open.excluded];
    await waitFor(() => open.excluded > mark + 3);
    expect(closed).toEqual(before);
  });

  it('may share a name, as two instances of one class do', async () => {
    const Jobs = jobWith(OnEveryNode(), Interval(1000));
    const { scheduler } = await simulate({ providers: [Jobs, { provide: 'b', useClass: Jobs }] });
    expect(timeline(await scheduler.advance('1s'))).toEqual(['Jobs.job@1', 'Jobs.job@1']);
  });
});

describe('the boot stops', () => {
  it.each([
    [[Cron('not a cron')], /Jobs\.job.*not a cron/],
    [[Cron(undefined)], /Jobs\.job.*cron/],
    [[Cron('0 0 30 2 *')], /Jobs\.job.*never/],
    [[Cron('@daily', { timeZone: 'Mars/Base' })], /Jobs\.job.*Mars\/Base/],
    [[Cron('@daily', { timeZone: 'UTC', utcOffset: 60 })], /Jobs\.job.*not both/],
    [[Cron(new Date(NaN))], /Jobs\.job.*Invalid Date/],
    [[Interval(5)], /Jobs\.job.*@OnEveryNode/],
    [[Interval(NaN)], /Jobs\.job.*NaN/],
    [[Interval('named')], /named.*needs a period/],
    [[Cron('@daily'), Interval(1000)], /Jobs\.job.*@Cron and @Interval/],
    [[Cron('@daily'), Scheduled({ fixedRate: '1s' })], /Jobs\.job.*@Cron and @Scheduled/],
    [[Scheduled({ cron: '@daily', fixedRate: '1s' })], /Jobs\.job.*cron and fixedRate/],
    [[Scheduled({ cron: '@daily', zone: 'UTC' })], /Jobs\.job.*unknown key "zone"/],
    [[Scheduled({ cron: '@daily', pool: 'batch' })], /Jobs\.job.*unknown pool "batch"/],
    [[Scheduled({ cron: '@daily', name: 'x'.repeat(256) })], /longer than 255/],
    [[Cron('@daily'), TaskOptions({ overlap: 'never' })], /Jobs\.job.*overlap.*"never"/],
    [[Cron('@daily'), TaskOptions('wait')], /Jobs\.job.*must be an object, got "wait"/],
    [[Scheduled({ cron: '@daily' }), TaskOptions(5)], /Jobs\.job.*must be an object, got 5/],
    [[Cron(`0 0 ${'1,'.repeat(500)}1 * *`)], /Jobs\.job.*longer than 1000/],
    [[Scheduled({ fixedDelay: 'soon' })], /Jobs\.job.*fixedDelay.*"soon"/],
    [[Scheduled({ cron: '0 0 9 * * ? 2031' })], /Jobs\.job.*2031.*year/],
    [[Scheduled({ cron: '@daily', misfire: 'later' })], /Jobs\.job.*misfire.*"later"/],
    [[Scheduled({})], /Jobs\.job.*exactly one of cron/],
    [[Scheduled('@daily')], /Jobs\.job.*must be an object, got "@daily"/],
    [[Cron('@daily'), Timeout(1)], /Jobs\.job.*@Cron and @Timeout/],
    [[TaskHandler('h', { pool: 'batch' })], /Jobs\.job.*unknown pool "batch"/],
    [[wrapping([], {}), TaskOptions({}), Cron('@daily')], /Jobs\.job.*drops its metadata/],
    [[OnEveryNode(), Cron('61 * * * *')], /Jobs\.job.*61/],
    [[OnEveryNode(), Scheduled({ cron: '@daily', recover: true })], /Jobs\.job.*recover applies/],
    [[OnEveryNode(), Scheduled({ dependsOn: 'a' })], /Jobs\.job.*dependsOn needs the cluster/],
    [[TaskHandler('h'), TaskOptions({})], /Jobs\.job.*takes its policy as an argument/],
    [[TaskHandler(undefined)], /Jobs\.job.*undefined/],
  ])('and names the job and the cause (%#)', async (decorators, message) => {
    await expect(simulate({ providers: [jobWith(...decorators)] })).rejects.toThrow(message);
  });

  it('for two jobs or handlers of one name, and says where they are', async () => {
    const Jobs = jobWith(Cron('@daily'));
    @Global()
    @Module({ providers: [Jobs] })
    class OrdersModule {}
    await expect(simulate({ imports: [OrdersModule], providers: [Jobs] })).rejects.toThrow(
      /Two jobs are named "Jobs\.job": Jobs\.job in RootTestModule and Jobs\.job in OrdersModule/,
    );
    const sameName = [jobWith(Cron('@daily', { name: 'a' })), jobWith(Interval('a', 1000))];
    await expect(simulate({ providers: sameName })).rejects.toThrow(/Two jobs are named "a"/);
    const handlers = [jobWith(TaskHandler('a')), jobWith(TaskHandler('a'))];
    await expect(simulate({ providers: handlers })).rejects.toThrow(
      /Two task handlers are named "a"/,
    );
  });

  it('for one of our decorators on a static method', () => {
    expect(() => {
      class Jobs {
        @Scheduled({ cron: '@daily' })
        static job() {}
      }
      return Jobs;
    }).toThrow(/@Scheduled on job: .*instance method/);
  });
});
