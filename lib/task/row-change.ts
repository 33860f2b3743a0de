import type { RunRecord } from './run-record.js';
import type { Task } from './task.js';

/** A write to a task's row, which applies only if the row is still as it was read. */
export interface RowChange {
  readonly before: Task;
  /** Null deletes the row. */
  readonly after: Task | null;
  /** The records to add to history if, and only if, the write applies. */
  readonly records?: readonly RunRecord[];
}

/** Whether a change sets or drops the payload. No other change may write that column. */
export function altersPayload({ before, after }: RowChange): boolean {
  return after !== null && after.payload !== before.payload;
}
