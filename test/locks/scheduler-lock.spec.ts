import { Injectable, Module, Scope, SetMetadata } from '@nestjs/common';
import { Cron, ScheduleModule } from '@nestjs/schedule';
import {
  assertLocked,
  DistributedScheduleModule,
  DynamicTaskService,
  InvalidLockError,
  LockService,
  NotLockedError,
  Scheduled,
  SchedulerLock,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { of } from 'rxjs';
import { DataSource } from 'typeorm';
import { boot, bootNode, simulate, typeOrm } from '../nest/app.js';
import { describeEachDatabase, sqlite } from '../support/databases.js';
import { deferred, waitFor } from '../support/wait.js';
import { isFree } from './stores.js';

const YEARLY = '0 0 0 1 1 *';

@Injectable()
class Payouts {
  @SchedulerLock({ name: (seller: string) => `payout:${seller}`, lockAtMostFor: '10m' })
  async pay(seller: string, work: () => unknown = () => `paid ${seller}`) {
    return work();
  }
}

/** As a transaction decorator does: it calls the method later, and keeps the metadata. */
function Deferring(): MethodDecorator {
  return (_prototype, _key, descriptor: PropertyDescriptor) => {
    const original = descriptor.value;
    descriptor.value = async function (...values) {
      await new Promise(setImmediate);
      return original.apply(this, values);
    };
    for (const key of Reflect.getMetadataKeys(original)) {
      Reflect.defineMetadata(key, Reflect.getMetadata(key, original), descriptor.value);
    }
  };
}

@Injectable()
class Reports {
  ran: string[] = [];

  @Cron(YEARLY)
  @SchedulerLock({ name: 'report', lockAtMostFor: '10m' })
  async lockBelow() {
    this.ran.push('lockBelow');
  }

  @SchedulerLock({ name: 'report', lockAtMostFor: '10m' })
  @Cron(YEARLY)
  async lockAbove() {
    this.ran.push('lockAbove');
  }

  @Scheduled({ cron: YEARLY })
  @Deferring()
  @SchedulerLock({ name: 'report', lockAtMostFor: '10m' })
  async wrapped() {
    this.ran.push('wrapped');
  }

  @Cron(YEARLY)
  async caller() {
    await this.lockBelow();
  }
}

const storedSpan = async (app, name: string) => {
  const [row] = await app
    .get(DataSource)
    .query('SELECT lock_until - locked_at AS span FROM scheduler_lock WHERE name = ?', [name]);
  return row?.span;
};

describeEachDatabase('@SchedulerLock', (database) => {
  it('runs a plain method in one app at a time, for each name', async () => {
    const options = await database.create();
    const one = (await bootNode(options, { providers: [Payouts] })).get(Payouts);
    const other = (await bootNode(options, { providers: [Payouts] })).get(Payouts);
    const inside = await one.pay('ann', async () => ({
      names: assertLocked().names,
      here: await one.pay('ann'),
      there: await other.pay('ann'),
      another: await other.pay('bob'),
    }));
    expect(inside).toEqual({
      names: ['payout:ann'],
      here: 'paid ann',
      there: undefined,
      another: 'paid bob',
    });
    await expect(one.pay('ann', () => Promise.reject(new Error('no funds')))).rejects.toThrow(
      'no funds',
    );
    expect(await other.pay('ann')).toBe('paid ann');
  });

  it("records a tick as skipped where the held lock is the job's own", async () => {
    const app = await bootNode(await database.create(), {
      imports: [ScheduleModule.forRoot()],
      providers: [Reports],
    });
    const scheduler = app.get(SchedulerService);
    const runAll = async () => {
      const statuses: string[] = [];
      for (const job of ['lockBelow', 'lockAbove', 'wrapped', 'caller']) {
        statuses.push((await scheduler.runAndWait(`Reports.${job}`)).status);
      }
      return statuses;
    };
    const held = await app.get(LockService).acquire('report');
    expect(await runAll()).toEqual(['skipped', 'skipped', 'skipped', 'succeeded']);
    expect(await app.get(Reports).lockBelow()).toBeUndefined();
    expect(app.get(Reports).ran).toEqual([]);
    await held.release();
    expect(await runAll()).toEqual(['succeeded', 'succeeded', 'succeeded', 'succeeded']);
    expect(app.get(Reports).ran).toEqual(['lockBelow', 'lockAbove', 'wrapped', 'lockBelow']);
  });
});

describe('@SchedulerLock', () => {
  const bootWith = async (providers, locks = {}) =>
    bootNode(await sqlite.create(), { providers }, { locks });

  it("keeps the method's name, length and metadata", () => {
    class Tagged {
      @SetMetadata('above', 1)
      @SchedulerLock({ name: 'a' })
      @SetMetadata('below', 2)
      async method(_first, _second) {}
    }
    const { method } = Tagged.prototype;
    expect([method.name, method.length]).toEqual(['method', 2]);
    expect(['above', 'below'].map((key) => Reflect.getMetadata(key, method))).toEqual([1, 2]);
  });

  it('takes all of lockAtMostFor at once, from the method, a placeholder or the module', async () => {
    @Injectable()
    class Spans {
      @SchedulerLock({ name: 'own', lockAtMostFor: 'PT15M' })
      async own(work) {
        return work();
      }

      @SchedulerLock({ name: '${locks.test.name:filled}', lockAtMostFor: '${locks.test.most:2h}' })
      async filled(work) {
        return work();
      }

      @SchedulerLock({ name: 'usual' })
      async usual(work) {
        return work();
      }
    }
    const spansIn = (app) =>
      Promise.all(
        ['own', 'filled', 'usual'].map((name) => app.get(Spans)[name](() => storedSpan(app, name))),
      );
    const withDefault = await bootWith([Spans], { defaultLockAtMostFor: '5m' });
    expect(await spansIn(withDefault)).toEqual([900_000, 7_200_000, 300_000]);
    expect(await spansIn(await bootWith([Spans], { lease: '20s' }))).toEqual([
      900_000, 7_200_000, 20_000,
    ]);
  });

  it('lets the next call in at lockAtMostFor, though the first still runs', async () => {
    @Injectable()
    class Slow {
      @SchedulerLock({ name: 'slow', lockAtMostFor: 1000 })
      async run(work) {
        return work();
      }
    }
    const slow = (await bootWith([Slow], { lease: 100 })).get(Slow);
    const [entered, finish] = [deferred<AbortSignal>(), deferred<string>()];
    const first = slow.run(() => (entered.resolve(assertLocked().signal), finish.promise));
    const signal = await entered.promise;
    expect(await waitFor(() => slow.run(() => signal.reason.message))).toContain('lockAtMostFor');
    finish.resolve('late');
    expect(await first).toBe('late');
  });

  it('refuses a method whose work would run after the release', async () => {
    const payouts = (await bootWith([Payouts])).get(Payouts);
    await expect(payouts.pay('ann', () => of('paid'))).rejects.toThrow(/pay: an Observable/);
    const define = () =>
      class {
        @SchedulerLock({ name: 'a' })
        async *pages() {}
      };
    expect(define).toThrow(/pages: a generator/);
  });

  it('has a one-off task wait while its lock is held', async () => {
    @Injectable()
    class Handler {
      @TaskHandler('pay')
      @SchedulerLock({ name: (seller: string) => `payout:${seller}` })
      async pay(_seller: string) {}
    }
    const { app, scheduler } = await simulate({ providers: [Handler] });
    const held = await app.get(LockService).acquire('payout:ann');
    for (const payload of ['ann', 'bob']) {
      const work = { handler: 'pay', payload };
      await app.get(DynamicTaskService).scheduleOnce(payload, { delay: '1s' }, work);
    }
    const runs = async () => {
      const { items } = await app.get(SchedulerService).listRuns();
      return items.map(({ name, status, attempt }) => `${name} ${status} ${attempt}`).sort();
    };
    await scheduler.advance('10s');
    expect(await runs()).toEqual(['bob succeeded 1']);
    await held.release();
    await scheduler.advance('1h');
    expect(await runs()).toEqual(['ann succeeded 1', 'bob succeeded 1']);
  });

  it("keeps the lock for lockAtLeastFor, on the test kit's clock too", async () => {
    @Injectable()
    class Digest {
      @SchedulerLock({ name: 'digest', lockAtMostFor: '1h', lockAtLeastFor: '10m' })
      async send() {
        return 'sent';
      }
    }
    const { app, scheduler } = await simulate({ providers: [Digest] });
    const digest = app.get(Digest);
    expect([await digest.send(), await digest.send()]).toEqual(['sent', undefined]);
    await scheduler.advance('9m');
    expect(await digest.send()).toBeUndefined();
    await scheduler.advance('1m');
    expect(await digest.send()).toBe('sent');
  });

  it('works on scoped, inherited and factory-made providers, and in onModuleInit', async () => {
    @Injectable({ scope: Scope.REQUEST })
    class PerRequest extends Payouts {}
    @Injectable({ scope: Scope.TRANSIENT })
    class Transient extends Payouts {}
    @Injectable()
    class Early extends Payouts {
      paid?: unknown;
      async onModuleInit() {
        this.paid = await this.pay('early');
      }
    }
    const made = { provide: 'made', useFactory: () => new Payouts() };
    const app = await bootWith([PerRequest, Transient, Early, made]);
    expect(app.get(Early).paid).toBe('paid early');
    for (const token of [PerRequest, Transient, 'made']) {
      const payouts = await app.resolve<Payouts>(token);
      expect(await payouts.pay('ann', () => assertLocked().names)).toEqual(['payout:ann']);
    }
  });

  it("works on a provider that the module's options depend on", async () => {
    @Module({ providers: [Payouts], exports: [Payouts] })
    class PayoutsModule {}
    const scheduler = DistributedScheduleModule.forRootAsync({
      imports: [PayoutsModule],
      inject: [Payouts],
      useFactory: () => ({}),
    });
    const app = await boot({ imports: [typeOrm(await sqlite.create()), scheduler] });
    expect(await app.get(Payouts).pay('ann')).toBe('paid ann');
  });

  it('never runs a method without its lock', async () => {
    const work = jest.fn();
    const app = await boot({ providers: [Payouts] });
    for (const payouts of [new Payouts(), app.get(Payouts)]) {
      await expect(payouts.pay('ann', work)).rejects.toThrow(
        /Payouts.pay.*DistributedScheduleModule/,
      );
    }
    const payouts = (await bootWith([Payouts])).get(Payouts);
    await expect(payouts.pay('x'.repeat(300), work)).rejects.toThrow(InvalidLockError);
    expect(work).not.toHaveBeenCalled();
  });

  it.each([
    [{ name: ' ' }, 'not blank'],
    [{ name: 'a', lockAtMost: '1m' }, 'unknown key "lockAtMost"'],
    [{ name: 'a', lockAtMostFor: 'long' }, '"long"'],
    [{ name: 'a', lockAtMostFor: '1m', lockAtLeastFor: '2m' }, 'is above'],
    [{ name: 'a', lockAtLeastFor: '6m' }, 'is above'],
    [{ name: '${locks.test.unset}' }, 'has no value'],
  ])('stops the boot for %j', async (options: any, cause) => {
    const booting = async () => {
      @Injectable()
      class Wrong {
        @SchedulerLock(options)
        async method() {}
      }
      await bootWith([Wrong], { defaultLockAtMostFor: '5m' });
    };
    const { message } = await booting().catch((error) => error);
    expect(message).toMatch(/^@SchedulerLock on Wrong.method: /);
    expect(message).toContain(cause);
  });
});

describe('the locks of the module', () => {
  it('cost an app that takes none no table', async () => {
    const app = await bootNode(await sqlite.create(), { providers: [Payouts] });
    const tables = () =>
      app.get(DataSource).query("SELECT name FROM sqlite_master WHERE name = 'scheduler_lock'");
    expect(await tables()).toHaveLength(0);
    await app.get(Payouts).pay('ann');
    expect(await tables()).toHaveLength(1);
  });

  it('cost it no call to their store', async () => {
    const call = jest.fn();
    const provider = { open: call, close: call, acquire: call, extend: call, release: call };
    const app = await bootNode(
      await sqlite.create(),
      { providers: [Payouts] },
      { locks: { provider } },
    );
    await app.close();
    expect(call).not.toHaveBeenCalled();
  });

  it('are shared by namespaces', async () => {
    const options = await sqlite.create();
    const one = await bootNode(options, {}, { namespace: 'one' });
    const other = await bootNode(options, {}, { namespace: 'other' });
    await one.get(LockService).acquire('a');
    expect(await isFree(other.get(LockService), 'a')).toBe(false);
  });

  it('are not held by a task that their holder schedules', async () => {
    const app = await bootNode(await sqlite.create(), {});
    const locks = app.get(LockService);
    const seen = deferred<unknown>();
    const task = async () => {
      expect(() => assertLocked()).toThrow(NotLockedError);
      return isFree(locks, 'a');
    };
    const free = await locks.withLock('a', async () => {
      await app
        .get(DynamicTaskService)
        .scheduleOnce('task', { delay: 0 }, () => task().then(seen.resolve, seen.reject));
      return seen.promise;
    });
    expect(free).toBe(false);
  });

  it('still work in onModuleDestroy', async () => {
    @Injectable()
    class Closing extends Payouts {
      paid?: unknown;
      async onModuleDestroy() {
        this.paid = await this.pay('last');
      }
    }
    const app = await bootNode(await sqlite.create(), { providers: [Closing] });
    const closing = app.get(Closing);
    await app.close();
    expect(closing.paid).toBe('paid last');
    await expect(closing.pay('late')).rejects.toThrow('shut down');
  });

  it.each([
    [{ lockAtMostFor: '1m' }, 'defaultLockAtMostFor'],
    [{ defaultLockAtMostFor: 0 }, 'defaultLockAtMostFor must be at least'],
    [{ lease: 30 }, 'lease must be at least 100 ms'],
    [{ provider: class {} }, 'no method acquire'],
    [{ provider: {}, shedLock: true }, 'not both'],
    [{ shedLock: { table: 'a; b' } }, '"schema.table"'],
  ])('refuse the option %j', async (locks: any, cause) => {
    await expect(bootNode(await sqlite.create(), {}, { locks })).rejects.toThrow(cause);
  });
});
