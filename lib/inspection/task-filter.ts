import { checking } from '../support/errors.js';
import {
  checkBoolean,
  checkChoice,
  checkName,
  type FieldParsers,
  type ParsedFields,
  parseFields,
} from '../support/validation.js';
import type { TaskKind } from '../task/task.js';
import type { TaskFilter, TaskState } from '../task/views.js';
import { decodeCursor } from './cursor.js';
import { checkPageSize, optional } from './filter-fields.js';

export const TASK_KINDS: TaskKind[] = ['declared', 'stored', 'function'];
export const TASK_STATES: TaskState[] = [
  'scheduled',
  'running',
  'waiting',
  'paused',
  'off',
  'orphaned',
  'failed',
  'done',
];

const TASK_FILTER = {
  kind: optional((value, key) => checkChoice(value, TASK_KINDS, key)),
  state: optional((value, key) => checkChoice(value, TASK_STATES, key)),
  includeDone: optional(checkBoolean),
  due: optional(checkBoolean),
  handler: optional(checkName),
  prefix: optional(checkPartOfName),
  search: optional((value, key) =>
    checkPartOfName(typeof value === 'string' ? value.trim() : value, key),
  ),
  limit: checkPageSize,
  cursor: optional((value) => decodeCursor(value, ['task'])),
} satisfies FieldParsers<keyof TaskFilter>;

export type ParsedTaskFilter = ParsedFields<typeof TASK_FILTER>;

/** Checks a user's filter for tasks. */
export function parseTaskFilter(filter: unknown): ParsedTaskFilter {
  return checking('Cannot list the tasks', () =>
    parseFields(filter ?? {}, TASK_FILTER, 'the filter'),
  );
}

/** Unlike a whole name, a prefix or search term may be blank. */
function checkPartOfName(value: unknown, what: string): string {
  return typeof value === 'string' && /^\s{0,255}$/.test(value) ? value : checkName(value, what);
}
