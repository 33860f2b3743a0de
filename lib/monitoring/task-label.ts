import type { TaskEvent } from '../runtime/events.js';

/** What metrics and spans call a task. Run-time names are unbounded, so they never become a series. */
export function taskLabel({ kind, name, handler }: TaskEvent): string {
  return kind === 'declared' ? name : (handler ?? '(function)');
}
