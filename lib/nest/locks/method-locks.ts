import { Inject, Injectable } from '@nestjs/common';
import { checkingLock } from '../../locks/errors.js';
import type { TryLockResult } from '../../locks/lock.js';
import type { Locker } from '../../locks/locker.js';
import { checkLimits, checkSpan, type Terms } from '../../locks/request.js';
import { checkName } from '../../support/validation.js';
import { Placeholders } from '../common/placeholders.js';
import type { LockModuleOptions } from './lock-module-options.js';

/** A method that has `@SchedulerLock`. */
export interface LockedMethod {
  /** Starts its error messages. */
  readonly subject: string;
  readonly name: unknown;
  readonly lockAtMostFor?: unknown;
  readonly lockAtLeastFor?: unknown;
}

interface Plan {
  readonly locker: Locker;
  readonly terms: Terms;
  readonly nameFor: (...values: unknown[]) => unknown;
}

/** The keys of the `locks` option that are read here. */
export const METHOD_LOCK_KEYS = ['defaultLockAtMostFor', 'defaultLockAtLeastFor'] as const;

/**
 * One app's side of `@SchedulerLock`, which Nest gives to each instance that has such a method. It is
 * connected to the locker later, so that the module's own options may depend on that instance.
 */
@Injectable()
export class MethodLocks {
  private readonly plans = new Map<LockedMethod, Plan>();
  private locker?: Locker;
  private options: LockModuleOptions = {};

  constructor(@Inject(Placeholders) private readonly placeholders: Placeholders) {}

  connect(locker: Locker, options: LockModuleOptions): void {
    for (const key of METHOD_LOCK_KEYS) {
      if (options[key] === undefined) continue;
      checkingLock(
        () => 'The option locks',
        () => checkSpan(options[key], key, key === 'defaultLockAtMostFor' ? 1 : 0),
      );
    }
    this.locker = locker;
    this.options = options;
  }

  /** Fills in the method's placeholders and defaults, once. Throws if the outcome is invalid. */
  planOf(method: LockedMethod): Plan {
    const plan =
      this.plans.get(method) ??
      checkingLock(
        () => method.subject,
        () => this.plan(method),
      );
    this.plans.set(method, plan);
    return plan;
  }

  /** Runs `work` if the lock for a call with these arguments is free. */
  async run<T>(
    method: LockedMethod,
    values: unknown[],
    work: () => T,
  ): Promise<TryLockResult<T> & { name: string }> {
    const { locker, terms, nameFor } = this.planOf(method);
    const given = nameFor(...values);
    const name = checkingLock(
      () => method.subject,
      () => checkName(given),
    );
    // As in ShedLock, a method that outlasts its lock still gives its result.
    const result = await locker.tryWithLock({ ...terms, names: [name], wait: 0 }, work, 'warn');
    return { ...result, name };
  }

  private plan(method: LockedMethod): Plan {
    const { locker, options } = this;
    if (locker === undefined) throw new Error('it was called too early; wait for onModuleInit');
    const fill = (value: unknown): unknown =>
      typeof value === 'string' ? this.placeholders.fillText(value) : value;
    const { atMost, atLeast } = checkLimits(
      fill(method.lockAtMostFor) ?? options.defaultLockAtMostFor,
      fill(method.lockAtLeastFor) ?? options.defaultLockAtLeastFor,
    );
    // As in ShedLock, the store is asked for all of lockAtMostFor at once, and nothing is renewed.
    const terms = {
      atMost,
      atLeast,
      lease: Number.isFinite(atMost) ? atMost : locker.settings.lease,
    };
    if (typeof method.name === 'function') {
      return { locker, terms, nameFor: method.name as Plan['nameFor'] };
    }
    const name = checkName(fill(method.name));
    return { locker, terms, nameFor: () => name };
  }
}
