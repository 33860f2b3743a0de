import type { Engine } from '../engine.js';
import type { RunFinishedEvent, SchedulerErrorEvent, TaskOverdueEvent } from '../runtime/events.js';
import { checkCount } from '../support/validation.js';
import { checking } from '../support/errors.js';
import { retryRequestOf } from '../task/run/retry-errors.js';

/**
 * Receives the events that need a person. Implement the methods that you need. Each, except `onError`,
 * is called on only one node. If a method throws or rejects, the error is logged and no run is affected.
 */
export interface SchedulerAlertHandler {
  /**
   * A task has failed `afterFailures` consecutive times. It is called sooner if a one-off has failed for
   * good, or a run has thrown `NonRetryableError`. An operator's abort is no failure.
   */
  onFailing?(alert: RunFinishedEvent): unknown;
  /** A task that had failed at least `afterFailures` consecutive times has succeeded. */
  onRecovered?(alert: RunFinishedEvent): unknown;
  /** A task has been due for longer than `overdueAfter`. */
  onOverdue?(alert: TaskOverdueEvent): unknown;
  /** A run's node died, or lost its lease. */
  onLost?(alert: RunFinishedEvent): unknown;
  /** An error occurred on this node: in a handler, the database, a schedule or a listener. */
  onError?(event: SchedulerErrorEvent): unknown;
}

const HOOKS = ['onFailing', 'onRecovered', 'onOverdue', 'onLost', 'onError'] as const;
const DEFAULT_AFTER_FAILURES = 3;

/**
 * Sends alerts to the handler. No state is kept here: the task's row counts the failures, and only
 * the node that completes a run emits its event.
 */
export function watchAlerts(
  { events }: Pick<Engine, 'events'>,
  handler: SchedulerAlertHandler,
  options: { afterFailures?: number } = {},
): void {
  const threshold = checking("The scheduler's options", () => {
    if (!HOOKS.some((hook) => typeof handler[hook] === 'function')) {
      throw new Error(`alerts.handler has none of the methods ${HOOKS.join(', ')}`);
    }
    return checkCount(options.afterFailures ?? DEFAULT_AFTER_FAILURES, 'alerts.afterFailures');
  });
  const isFailing = (event: RunFinishedEvent): boolean =>
    (event.run.status === 'failed' || event.run.status === 'lost') &&
    !event.run.aborted &&
    event.previousFailures < threshold &&
    (event.consecutiveFailures >= threshold || event.gaveUp || isNonRetryable(event));
  const hasRecovered = (event: RunFinishedEvent): boolean =>
    event.run.status === 'succeeded' && event.previousFailures >= threshold;

  // Each method has its own listener, so that a method which throws does not block the others.
  events.on('finished', (event) => event.run.status === 'lost' && handler.onLost?.(event));
  events.on('finished', (event) => isFailing(event) && handler.onFailing?.(event));
  events.on('finished', (event) => hasRecovered(event) && handler.onRecovered?.(event));
  events.on('overdue', (event) => handler.onOverdue?.(event));
  events.on('error', (event) => handler.onError?.(event));
}

/** A lost run is decided by `recover`, whatever its handler threw. */
function isNonRetryable({ run, error }: RunFinishedEvent): boolean {
  return run.status === 'failed' && retryRequestOf(error)?.retry === false;
}
