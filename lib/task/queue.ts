// All rows of a queue need the same pool and handler, so a claim reads only rows that its node can run.
import { hasRules } from './schedule/rules.js';
import type { Task, TaskKind } from './task.js';

/** Stands before the pool of a stored task that has bounds or a calendar. No node of format 1 has such a pool. */
export const RULES_MARK = 'with-rules/';

/** The parts of a queue's name. */
export interface QueueParts {
  readonly kind: TaskKind;
  readonly pool: string;
  readonly handler: string | null;
  /** Whether its tasks have bounds or a calendar. */
  readonly isForRules: boolean;
}

/** Joins the parts of a queue's name. A pool's name contains no colon. */
export function queueName(kind: TaskKind, pool = '', handler: string | null = null): string {
  if (kind === 'declared') return kind;
  return kind === 'function' ? `${kind}:${pool}` : `${kind}:${pool}:${handler}`;
}

/** Returns both queues of a handler in a pool: that of plain tasks, and that of tasks with rules. */
export function queuesOfHandler(handler: string, pool = ''): string[] {
  return [pool, RULES_MARK + pool].map((marked) => queueName('stored', marked, handler));
}

/** Splits a queue's name into its parts. */
export function parseQueue(name: string): QueueParts {
  const [kind, marked = '', ...rest] = name.split(':') as [TaskKind, ...string[]];
  const isForRules = marked.startsWith(RULES_MARK);
  const pool = isForRules ? marked.slice(RULES_MARK.length) : marked;
  return { kind, pool, handler: kind === 'stored' ? rest.join(':') : null, isForRules };
}

/** Returns the queue that a task waits in. */
export function queueOf(task: Pick<Task, 'kind' | 'policy' | 'handler' | 'schedule'>): string {
  return queueName(task.kind, markedPoolOf(task), task.handler);
}

/** Returns a task's pool, with `RULES_MARK` if nodes of format 1 would otherwise claim it by their own rules. */
export function markedPoolOf(task: Pick<Task, 'kind' | 'policy' | 'schedule'>): string | undefined {
  const { pool } = task.policy;
  return task.kind === 'stored' && hasRules(task.schedule) ? RULES_MARK + (pool ?? '') : pool;
}
