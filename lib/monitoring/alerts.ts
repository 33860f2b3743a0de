import type { Engine } from '../engine.js';
import type { RunFinishedEvent, SchedulerErrorEvent, TaskOverdueEvent } from '../runtime/events.js';
import { checkCount } from '../support/validation.js';
import { checking } from '../support/errors.js';

/**
 * Is told of what needs a person. Implement the methods that you need. Each but `onError` is called
 * on one node of the cluster. One that throws or rejects is logged, and harms no run.
 */
export interface SchedulerAlertHandler {
  /** A task has failed `afterFailures` times in a row, or a one-off has failed for good before that. */
  onFailing?(alert: RunFinishedEvent): unknown;
  /** A task that had failed at least `afterFailures` times in a row has succeeded. */
  onRecovered?(alert: RunFinishedEvent): unknown;
  /** A task has been due for longer than `overdueAfter`. */
  onOverdue?(alert: TaskOverdueEvent): unknown;
  /** A run's node died, or lost its lease. */
  onLost?(alert: RunFinishedEvent): unknown;
  /** Any error on this node: each one of a handler, and those of the database, schedules and listeners. */
  onError?(event: SchedulerErrorEvent): unknown;
}

const HOOKS = ['onFailing', 'onRecovered', 'onOverdue', 'onLost', 'onError'] as const;
const DEFAULT_AFTER_FAILURES = 3;

/**
 * Calls the handler until the returned function is called. It keeps no state: the count is in the
 * task's row, and only the node that stores an outcome has its event.
 */
export function watchAlerts(
  { events }: Pick<Engine, 'events'>,
  handler: SchedulerAlertHandler,
  options: { afterFailures?: number } = {},
): () => void {
  const threshold = checking("The scheduler's options", () => {
    if (!HOOKS.some((hook) => typeof handler[hook] === 'function')) {
      throw new Error(`alerts.handler has none of the methods ${HOOKS.join(', ')}`);
    }
    return checkCount(options.afterFailures ?? DEFAULT_AFTER_FAILURES, 'alerts.afterFailures');
  });
  const isFailing = (event: RunFinishedEvent): boolean =>
    (event.run.status === 'failed' || event.run.status === 'lost') &&
    event.previousFailures < threshold &&
    (event.consecutiveFailures >= threshold || event.gaveUp);
  const hasRecovered = (event: RunFinishedEvent): boolean =>
    event.run.status === 'succeeded' && event.previousFailures >= threshold;

  // A listener each, so that one which throws does not keep the next from being called.
  const removers = [
    events.on('finished', (event) => event.run.status === 'lost' && handler.onLost?.(event)),
    events.on('finished', (event) => isFailing(event) && handler.onFailing?.(event)),
    events.on('finished', (event) => hasRecovered(event) && handler.onRecovered?.(event)),
    events.on('overdue', (event) => handler.onOverdue?.(event)),
    events.on('error', (event) => handler.onError?.(event)),
  ];
  return () => removers.forEach((remove) => remove());
}
