// A version names what an operator saw, so that a change which comes late can be refused.
import { createHash } from 'node:crypto';
import type { Hold } from './hold.js';
import type { Task } from './task.js';

/** Changes when the task is replaced or gets another schedule. Runs and pauses leave it as it is. */
export function versionOfTask({ createdAt, schedule, override }: Task): string {
  return digest([createdAt, schedule, override?.cron, override?.timeZone, override?.error]);
}

/** Changes when the scope is held anew, or its hold gets another end, author or reason. */
export function versionOfHold({ since, until, by, reason }: Hold): string {
  return digest([since, until, by, reason]);
}

function digest(values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
}
