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
import { AppTransactions } from './app-transactions.js';
import { LockService } from './lock.service.js';
import { MethodLocks } from './method-locks.js';
import { injectMethodLocks, lockedMethodsOf } from './scheduler-lock.decorator.js';

const LOCK_HOST = Symbol('LockHost');

@Injectable()
class LockLifecycle implements OnModuleInit, OnApplicationShutdown {
  constructor(
    @Inject(Locker) private readonly locker: Locker,
    @Inject(MethodLocks) private readonly methodLocks: MethodLocks,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
  ) {}

  /** Stops the boot for a `@SchedulerLock` whose name or durations are invalid. */
  onModuleInit(): void {
    for (const module of this.modules.values()) {
      for (const wrapper of [...module.providers.values(), ...module.controllers.values()]) {
        const instance: unknown = wrapper.instance;
        if (typeof instance !== 'object' || instance === null) continue;
        const prototype = Object.getPrototypeOf(instance) as object | null;
        const methods = prototype === null ? [] : lockedMethodsOf(prototype);
        for (const method of methods) this.methodLocks.configOf(method);
        if (methods.length > 0) injectMethodLocks(instance, this.methodLocks);
      }
    }
  }

  /** Nest calls this hook last, so runs and requests that are finishing still have their locks. */
  onApplicationShutdown(): Promise<void> {
    return this.locker.close();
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
      inject: [LOCK_HOST, MethodLocks, AppTransactions],
      useFactory(given: LockHost, methodLocks: MethodLocks, transactions: AppTransactions): Locker {
        const logger = new Logger(LockService.name);
        methodLocks.locker = createLocker(
          { ...given, openTransactions: () => transactions.current() },
          (message) => logger.warn(message),
        );
        return methodLocks.locker;
      },
    },
    LockService,
    LockLifecycle,
  ];
}
