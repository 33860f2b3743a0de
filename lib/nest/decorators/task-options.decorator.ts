import type { TaskPolicy } from '../../task/policy.js';
import { marking } from './marks.js';

/** Sets the policy of the `@Cron` or `@Interval` on the same method. */
export function TaskOptions(policy: TaskPolicy): MethodDecorator {
  return marking({ decorator: '@TaskOptions', policy });
}
