import { show } from '../support/show.js';

/** What a handler tells `run.progress`. A key that is left out keeps its last value. */
export interface Progress {
  /** How much of the work is done, in any unit, with what earlier attempts have done. */
  done?: number;
  /** How much there is in all. */
  total?: number;
  /** What the run is doing. */
  message?: string;
}

/** How far a run in progress has come, as operators see it. */
export interface ProgressInfo {
  /** How much of the work is done, in the handler's own unit. */
  done: number | null;
  /** How much there is in all, if the handler knows. */
  total: number | null;
  /** What the run is doing, cut at 200 characters. */
  message: string | null;
  /** When the handler last reported a change. */
  reportedAt: Date;
  /** When `done` reaches `total` at this attempt's pace so far. Null until `done` has grown. */
  expectedEndAt: Date | null;
}

/** A run's progress as its node stores it. */
export interface StoredProgress extends Pick<ProgressInfo, 'done' | 'total' | 'message'> {
  readonly name: string;
  readonly fence: number;
  /** Set for a child. The children of one claim statement share their name and fencing token. */
  readonly scheduledAt?: number;
  readonly reportedAt: number;
  readonly expectedEndAt: number | null;
}

const MAX_MESSAGE_LENGTH = 200;
// A pace that is nearly zero would give a time that no Date can hold.
const LONGEST_ESTIMATE_MS = 365 * 24 * 3_600_000;

/** The latest progress of one run. It is changed in place, so any number of reports takes no memory. */
export class ProgressTracker {
  /** When a report last changed something. */
  reportedAt = 0;
  private done: number | null = null;
  private total: number | null = null;
  private message: string | null = null;
  // The pace counts from the first report and not from 0, as a resumed run starts with much already done.
  private firstDone = 0;
  private firstDoneAt = 0;
  private lastDoneAt = 0;

  /** Takes a report and returns whether it changed anything, or throws and takes none of it. */
  report(progress: Progress, now: number): boolean {
    if (typeof progress !== 'object' || progress === null) {
      throw new Error(`it takes { done, total, message }, got ${show(progress)}`);
    }
    const done = checkAmount(progress.done, 'done') ?? this.done;
    const total = checkAmount(progress.total, 'total') ?? this.total;
    const message = progress.message ?? this.message;
    if (message !== null && typeof message !== 'string') {
      throw new Error(`message must be a string, got ${show(message)}`);
    }
    if (done === this.done && total === this.total && message === this.message) return false;
    if (done !== null && done !== this.done) this.setDone(done, now);
    this.total = total;
    this.message = message;
    this.reportedAt = now;
    return true;
  }

  /** Returns the latest values. */
  read(): Omit<StoredProgress, 'name' | 'fence'> {
    const { done, total, reportedAt } = this;
    const message = this.message?.slice(0, MAX_MESSAGE_LENGTH).replace(/\p{Surrogate}$/u, '');
    return { done, total, message: message || null, reportedAt, expectedEndAt: this.expectedEnd() };
  }

  private setDone(done: number, now: number): void {
    // A count that falls belongs to a new phase of the work, with a pace of its own.
    if (this.done === null || done < this.done) {
      this.firstDone = done;
      this.firstDoneAt = now;
    }
    this.done = done;
    this.lastDoneAt = now;
  }

  private expectedEnd(): number | null {
    const { done, total, firstDone, firstDoneAt, lastDoneAt } = this;
    if (done === null || total === null || done <= firstDone) return null;
    const leftMs = (Math.max(0, total - done) * (lastDoneAt - firstDoneAt)) / (done - firstDone);
    return leftMs <= LONGEST_ESTIMATE_MS ? lastDoneAt + Math.round(leftMs) : null;
  }
}

/** Converts stored progress to its public form. */
export function progressInfoOf(stored: Omit<StoredProgress, 'name' | 'fence'>): ProgressInfo {
  const { done, total, message, reportedAt, expectedEndAt } = stored;
  return {
    done,
    total,
    message,
    reportedAt: new Date(reportedAt),
    expectedEndAt: expectedEndAt === null ? null : new Date(expectedEndAt),
  };
}

/** Also takes a string or a bigint, because that is how drivers return a `COUNT(*)`. */
function checkAmount(value: unknown, key: string): number | undefined {
  if (value === undefined || value === null) return undefined;
  const isNumeral = typeof value === 'bigint' || (typeof value === 'string' && value.trim() !== '');
  const amount = isNumeral ? Number(value) : value;
  if (typeof amount === 'number' && Number.isFinite(amount) && amount >= 0) return amount;
  throw new Error(`${key} must be a number from 0 up, got ${show(value)}`);
}
