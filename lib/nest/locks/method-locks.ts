import { Inject, Injectable } from '@nestjs/common';
import { checkingLock } from '../../locks/errors.js';
import type { TryLockResult } from '../../locks/lock.js';
import type { Locker } from '../../locks/locker.js';
import { checkLimits, type LockDurations } from '../../locks/request.js';
import { checkName } from '../../support/validation.js';
import { Placeholders } from '../common/placeholders.js';

/** A method that has `@SchedulerLock`. */
export interface LockedMethod {
  /** The prefix of the method's error messages. */
  readonly subject: string;
  readonly name: unknown;
  readonly lockAtMostFor?: unknown;
  readonly lockAtLeastFor?: unknown;
}

interface MethodConfig {
  readonly locker: Locker;
  readonly durations: LockDurations;
  readonly nameFor: (...values: unknown[]) => unknown;
}

/**
 * Runs one app's `@SchedulerLock` methods. Nest injects it into each instance that has such a method.
 * Its locker is set later, so that the module's options may depend on the instance.
 */
@Injectable()
export class MethodLocks {
  locker?: Locker;
  private readonly configs = new Map<LockedMethod, MethodConfig>();

  constructor(@Inject(Placeholders) private readonly placeholders: Placeholders) {}

  /** Fills in the method's placeholders and defaults, once. Throws if the result is invalid. */
  configOf(method: LockedMethod): MethodConfig {
    const config =
      this.configs.get(method) ?? checkingLock(method.subject, () => this.resolve(method));
    this.configs.set(method, config);
    return config;
  }

  /** Runs `work` if the lock for a call with these arguments is free. */
  async run<T>(
    method: LockedMethod,
    values: unknown[],
    work: () => T,
  ): Promise<TryLockResult<T> & { name: string }> {
    const { locker, durations, nameFor } = this.configOf(method);
    const given = nameFor(...values);
    const name = checkingLock(method.subject, () => checkName(given));
    // As in ShedLock, a method that outlasts its lock still returns its result.
    const result = await locker.tryWithLock({ ...durations, names: [name], wait: 0 }, work, 'warn');
    return { ...result, name };
  }

  private resolve(method: LockedMethod): MethodConfig {
    const { locker } = this;
    if (locker === undefined) throw new Error('it was called too early; wait for onModuleInit');
    const fill = (value: unknown): unknown =>
      typeof value === 'string' ? this.placeholders.fillText(value) : value;
    const limits = checkLimits(
      fill(method.lockAtMostFor) ?? locker.settings.defaultLockAtMostFor,
      fill(method.lockAtLeastFor) ?? locker.settings.defaultLockAtLeastFor,
    );
    // As in ShedLock, the store is asked for all of lockAtMostFor at once, and nothing is renewed.
    const lease = Number.isFinite(limits.atMost) ? limits.atMost : locker.settings.lease;
    const durations = { ...limits, lease };
    if (typeof method.name === 'function') {
      return { locker, durations, nameFor: method.name as MethodConfig['nameFor'] };
    }
    const name = checkName(fill(method.name));
    return { locker, durations, nameFor: () => name };
  }
}
