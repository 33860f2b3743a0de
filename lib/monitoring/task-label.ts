import type { TaskEvent } from '../runtime/events.js';

/** Returns a task's label in metrics and spans. Names made at run time would be too many series. */
export function taskLabel({ kind, name, handler }: TaskEvent): string {
  return kind === 'declared' ? name : (handler ?? '(function)');
}
