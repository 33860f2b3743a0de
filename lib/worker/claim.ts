import { ABORT_MESSAGE } from '../task/abort.js';
import type { Policy } from '../task/policy.js';
import type { ProgressTracker } from '../task/progress.js';
import type { Plan } from '../task/run/plan.js';
import type { ClaimedTask } from '../task/task.js';

/** Why a run's signal aborts. */
type AbortCause = 'timeout' | 'lease' | 'operator' | 'shutdown';

/** A row that this node holds, from the claim until the completion. */
export class Claim {
  /** `taken`: another node has the row now. `abandoned`: this node has shut down without completing it. */
  state: 'held' | 'taken' | 'abandoned' = 'held';
  /** Whether the handler has been called and has not returned. */
  isRunning = false;
  abortedBy?: AbortCause;
  /** Set once the run has lasted longer than its `timeout` or `lockAtMostFor`. */
  timeoutError?: Error;
  /** What the handler has reported with `run.progress`. */
  progress?: ProgressTracker;
  onAbandoned?: () => void;
  private abortReason?: Error;
  // An AbortController is costly to make, and most handlers never read their signal.
  private controller?: AbortController;

  constructor(
    /** The row as it was claimed, with the checkpoints that the run has saved since. */
    public task: ClaimedTask,
    readonly policy: Policy,
    readonly plan: Plan,
    /** The monotonic time until which no other node can have taken the row. */
    public safeUntil: number,
  ) {}

  /** Whether the lease is certain to hold at this moment. */
  get isSafe(): boolean {
    return this.state === 'held' && performance.now() < this.safeUntil;
  }

  /** Whether the handler may be called now, with no other node about to run the same tick. */
  get mayStart(): boolean {
    return this.isSafe && this.abortedBy !== 'lease' && this.abortedBy !== 'shutdown';
  }

  /** Whether the handler has read `run.signal`, and so may have returned early because of it. */
  get isSignalUsed(): boolean {
    return this.controller !== undefined;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.abortReason) this.controller.abort(this.abortReason);
    return this.controller.signal;
  }

  /** Aborts the run's signal, unless an earlier cause already has. */
  abort(cause: AbortCause, message: string): void {
    const reason = new Error(message);
    reason.name = cause === 'timeout' ? 'TimeoutError' : 'AbortError';
    if (cause === 'timeout') this.timeoutError ??= reason;
    this.abortedBy ??= cause;
    this.abortReason ??= reason;
    this.controller?.abort(this.abortReason);
  }

  /** Aborts the signal because `abortRun` asked for it. */
  abortOnRequest(): void {
    this.abort('operator', ABORT_MESSAGE);
  }

  /** Aborts the signal because the node is shutting down. */
  abortForShutdown(): void {
    this.abort('shutdown', 'the node is shutting down');
  }
}
