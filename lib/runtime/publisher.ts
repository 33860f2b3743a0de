import { EventEmitter } from 'node:events';
import { show } from '../support/show.js';
import type { RowChange } from '../task/row-change.js';
import { publicHandler, type RunRecord } from '../task/run-record.js';
import { failuresAfter } from '../task/run/complete.js';
import type { RunResult } from '../task/run/retry.js';
import { dateOrNull, runInfoOf } from '../task/run/run-info.js';
import type { Task } from '../task/task.js';
import type { Reporter } from './reporter.js';

/** A change to a task's row, or a new row. */
export type Write =
  RowChange | { readonly before: null; readonly after: Task; readonly records?: undefined };

/** What is written when a claim ends. The writes commit together. */
export interface Completion {
  /** The claimed row comes first. Its parent or its new child may follow. */
  readonly writes: readonly Write[];
  /** How the handler ended, if one was called. */
  readonly result?: RunResult;
  /** The consecutive failures before this run. A child counts those of its parent. */
  readonly previousFailures?: number;
  /** Whether `misfire: 'skip'` dropped the tick that the claim was for. */
  readonly misfired?: boolean;
}

/**
 * Reports what this node has committed, to the log and to the app's listeners. The other parts of
 * the node listen to `written` and `runEnded`, so that they need not poll for the node's own writes.
 */
export class Publisher extends EventEmitter<{ written: [Task]; runEnded: [name: string] }> {
  constructor(private readonly reporter: Reporter) {
    super();
  }

  publish(completion: Completion): void {
    const { writes, result } = completion;
    for (const { after } of writes) if (after) this.emit('written', after);
    const { before, after, records = [] } = writes[0] ?? {};
    if (!before) return;

    let failures = completion.previousFailures ?? before.failures;
    for (const record of records) {
      const { name, status } = record;
      const isFailure = status === 'failed' || status === 'lost';
      const previousFailures = failures;
      failures = failuresAfter(failures, record);
      if (isFailure || status === 'succeeded') this.emit('runEnded', name);
      this.log(record, completion);
      if (!this.reporter.hasListeners('finished')) continue;
      const retryAt = isFailure || isInterrupted(record) ? retryTimeOf(record, after) : undefined;
      this.reporter.emit('finished', {
        name,
        kind: before.kind,
        handler: publicHandler(before),
        run: runInfoOf(record),
        error: isFailure ? result?.thrown : undefined,
        consecutiveFailures: failures,
        previousFailures,
        retryAt: dateOrNull(retryAt ?? null),
        gaveUp: isFailure && after?.ended === 'failed',
      });
    }
  }

  private log(record: RunRecord, { misfired }: Completion): void {
    const { logger } = this.reporter;
    const { name, status } = record;
    if (status === 'lost') {
      logger.warn(`Task ${show(name)} was lost: ${record.error?.message ?? ''}`);
    } else if (status === 'missed' && misfired) {
      const tick = new Date(record.lastScheduledAt ?? record.scheduledAt).toISOString();
      logger.warn(
        `Task ${show(name)} missed its tick of ${tick}: it was too late for misfire: 'skip'`,
      );
    } else if (isInterrupted(record)) {
      logger.log(`Task ${show(name)} was interrupted by a shutdown`);
    }
  }
}

/** A backfill has its own next attempt, beside that of the regular ticks. */
function retryTimeOf(
  { scheduledAt }: RunRecord,
  task: Task | null | undefined,
): number | undefined {
  const attempts = [task?.nextAttempt, task?.backfill?.next];
  return attempts.find((next) => next?.scheduledAt === scheduledAt)?.at;
}

function isInterrupted({ status, error }: RunRecord): boolean {
  return status === 'skipped' && error?.name === 'Interrupted';
}
