import { isGeneratorFunction } from 'node:util/types';
import { Inject, Optional } from '@nestjs/common';
import { isObservable } from 'rxjs';
import { checkingLock, InvalidLockError } from '../../locks/errors.js';
import { currentRun, skipRun } from '../../runtime/current-run.js';
import { show } from '../../support/show.js';
import { checkKeys, checkName } from '../../support/validation.js';
import type { Duration } from '../../time/duration.js';
import { entersJobMethod } from './job-method.js';
import { type LockedMethod, MethodLocks } from './method-locks.js';

/** The options of `@SchedulerLock`, named as in ShedLock's annotation. */
export interface SchedulerLockOptions<Arguments extends unknown[] = never> {
  /** The lock's name, or a function that makes it from the method's arguments. */
  name: string | ((...values: Arguments) => string);
  /** The lock ends after this long, even mid-call. Default: `locks.defaultLockAtMostFor`. */
  lockAtMostFor?: Duration;
  /** The lock lasts this long, even past the call. Default: `locks.defaultLockAtLeastFor`. */
  lockAtLeastFor?: Duration;
}

const METHOD_LOCKS = Symbol('MethodLocks');
const LOCKED_METHODS = Symbol('LockedMethods');

interface Instance {
  [METHOD_LOCKS]?: MethodLocks;
}

type Method = (...values: unknown[]) => unknown;

/**
 * Runs the method under a named lock, whoever calls it. While someone else holds the lock the method
 * does not run: the call resolves `undefined`, and a scheduled job's tick is recorded as `skipped`.
 * The method always returns a promise, so declare it `async`.
 */
export function SchedulerLock<Arguments extends unknown[] = never>(
  options: SchedulerLockOptions<Arguments>,
): MethodDecorator {
  return (prototype, key, descriptor: PropertyDescriptor) => {
    const owner = typeof prototype === 'function' ? prototype : prototype.constructor;
    const subject = `@SchedulerLock on ${owner.name}.${String(key)}`;
    checkingLock(subject, () => {
      if (typeof prototype === 'function' || typeof descriptor?.value !== 'function') {
        throw new Error('it must be on an instance method');
      }
      if (isGeneratorFunction(descriptor.value)) throw new Error(lazyResultMessage('a generator'));
      checkKeys(options, ['name', 'lockAtMostFor', 'lockAtLeastFor'], 'the options');
      if (typeof options.name !== 'function') checkName(options.name);
    });
    const method: LockedMethod = { ...options, subject };
    descriptor.value = lockAround(descriptor.value as Method, key, method);
    Reflect.defineMetadata(LOCKED_METHODS, [...lockedMethodsOf(prototype), method], prototype);
    // Injected into each instance, because several apps in one process may share the class.
    if (lockedMethodsOf(prototype).length === 1) {
      Inject(MethodLocks)(prototype, METHOD_LOCKS);
      Optional()(prototype, METHOD_LOCKS);
    }
    return descriptor;
  };
}

/** Returns the `@SchedulerLock` methods of an instance or a prototype, including inherited methods. */
export function lockedMethodsOf(target: object): LockedMethod[] {
  return (Reflect.getMetadata(LOCKED_METHODS, target) as LockedMethod[] | undefined) ?? [];
}

/** Does the injection for an instance that Nest did not construct, such as a factory's. */
export function injectMethodLocks(instance: Instance, locks: MethodLocks): void {
  instance[METHOD_LOCKS] ??= locks;
}

function lockAround(original: Method, key: string | symbol, method: LockedMethod): Method {
  async function locked(this: Instance, ...values: unknown[]): Promise<unknown> {
    const locks = this?.[METHOD_LOCKS];
    if (locks === undefined) {
      throw new Error(
        `${method.subject} works only on a provider of an app that imports DistributedScheduleModule`,
      );
    }
    const run = currentRun();
    const isScheduledCall = run !== undefined && entersJobMethod(run, this, key);
    const { acquired, value, name } = await locks.run(method, values, () =>
      original.apply(this, values),
    );
    if (isObservable(value)) {
      throw new InvalidLockError(`${method.subject}: ${lazyResultMessage('an Observable')}`);
    }
    if (isScheduledCall && !acquired)
      skipRun(run, `The lock ${show(name)} is held by someone else`);
    return value;
  }
  // Nest stores other decorators' metadata on the function itself, so the wrapper needs a copy.
  for (const entry of Reflect.getOwnMetadataKeys(original)) {
    Reflect.defineMetadata(entry, Reflect.getOwnMetadata(entry, original), locked);
  }
  return Object.defineProperties(locked, {
    name: { value: original.name },
    length: { value: original.length },
  });
}

function lazyResultMessage(result: string): string {
  return `${result} would do its work after the lock's release; await the work in the method`;
}
