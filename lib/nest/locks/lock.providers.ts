import {
  type FactoryProvider,
  Inject,
  Injectable,
  Logger,
  type OnApplicationShutdown,
  type OnModuleInit,
  type Provider,
} from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { createLocker, type LockHost } from '../../locks/setup/create-locker.js';
import { Locker } from '../../locks/locker.js';
import { BootGuard } from '../container/boot-guard.js';
import { LazyModules } from '../container/lazy-modules.js';
import { AppTransactions } from './app-transactions.js';
import { LockService } from './lock.service.js';
import { type LockedMethod, MethodLocks } from './method-locks.js';
import { injectMethodLocks, lockedMethodsOf } from './scheduler-lock.decorator.js';

const LOCK_HOST = Symbol('LockHost');

@Injectable()
class LockLifecycle implements OnModuleInit, OnApplicationShutdown {
  constructor(
    @Inject(Locker) private readonly locker: Locker,
    @Inject(MethodLocks) private readonly methodLocks: MethodLocks,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(LazyModules) private readonly lazyModules: LazyModules,
  ) {
    lazyModules.onLoad(() => this.injectAll());
  }

  /** Stops the boot for a `@SchedulerLock` whose name or durations are invalid. */
  onModuleInit(): void {
    for (const method of this.injectAll()) this.methodLocks.configOf(method);
  }

  /** Nest calls this hook last, so runs and requests that are finishing still have their locks. */
  onApplicationShutdown(): Promise<void> {
    return this.locker.close();
  }

  /** Gives the locks to each instance that has `@SchedulerLock` methods, and returns those methods. */
  private injectAll(): LockedMethod[] {
    return [...this.modules.values()]
      .flatMap(({ providers, controllers }) => [...providers.values(), ...controllers.values()])
      .filter((wrapper) => this.lazyModules.isBuilt(wrapper))
      .flatMap(({ instance }: { instance: unknown }) => {
        if (typeof instance !== 'object' || instance === null) return [];
        const prototype = Object.getPrototypeOf(instance) as object | null;
        const methods = prototype === null ? [] : lockedMethodsOf(prototype);
        if (methods.length > 0) injectMethodLocks(instance, this.methodLocks);
        return methods;
      });
  }
}

/** Returns the providers for named locks, which the module also exports. */
export function lockProviders(
  host: Pick<FactoryProvider<LockHost>, 'inject' | 'useFactory'>,
): Provider[] {
  return [
    { ...host, provide: LOCK_HOST },
    MethodLocks,
    AppTransactions,
    {
      provide: Locker,
      inject: [LOCK_HOST, MethodLocks, AppTransactions, BootGuard],
      useFactory(
        given: LockHost,
        methodLocks: MethodLocks,
        transactions: AppTransactions,
        boot: BootGuard,
      ): Locker {
        const logger = new Logger(LockService.name);
        const locker = createLocker(
          { ...given, openTransactions: () => transactions.current() },
          (message) => logger.warn(message),
        );
        boot.onFailure(() => locker.close());
        return (methodLocks.locker = locker);
      },
    },
    LockService,
    LockLifecycle,
  ];
}
