// All rows of a queue need the same pool and handler, so a claim reads only rows that its node can run.
import type { Task, TaskKind } from './task.js';

/** Joins the parts of a queue's name. A pool's name contains no colon. */
export function queueName(kind: TaskKind, pool = '', handler: string | null = null): string {
  if (kind === 'declared') return kind;
  return kind === 'function' ? `${kind}:${pool}` : `${kind}:${pool}:${handler}`;
}

/** Splits a queue's name into its parts. */
export function parseQueue(name: string): { kind: TaskKind; pool: string; handler: string | null } {
  const [kind, pool = '', ...rest] = name.split(':') as [TaskKind, ...string[]];
  return { kind, pool, handler: kind === 'stored' ? rest.join(':') : null };
}

/** Returns the queue that a task waits in. */
export function queueOf(task: Pick<Task, 'kind' | 'policy' | 'handler'>): string {
  return queueName(task.kind, task.policy.pool, task.handler);
}
