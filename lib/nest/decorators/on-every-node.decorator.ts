import { marking } from './marks.js';

/**
 * Runs the method's `@Cron`, `@Interval` or `@Scheduled` in every process, as an in-memory cache
 * needs. Such a job is not stored, so it has no policy and no history.
 */
export function OnEveryNode(): MethodDecorator {
  return marking({ decorator: '@OnEveryNode' });
}
