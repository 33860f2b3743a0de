import type { Policy } from '../task/policy.js';
import type { Plan } from '../task/run/plan.js';
import type { ClaimedTask } from '../task/task.js';

/** Why a run's signal aborts. */
export type AbortCause = 'timeout' | 'lease' | 'operator' | 'shutdown';

/** A row that this node holds, from the claim until the settle. */
export class Claim {
  /** Whether its handler has been called and has not returned. */
  isRunning = false;
  /** Another node has taken the row, or this one has abandoned it. */
  isGone = false;
  /** The node has shut down without it. */
  isAbandoned = false;
  /** Set once the run has lasted longer than its policy allows. */
  overran?: Error;
  abortedBy?: AbortCause;
  /** Whether the handler has taken `run.signal`, and so may return early because of it. */
  isSignalUsed = false;
  /** Stops the timers of its `timeout` and `lockAtMostFor`, which keep the process alive. */
  cancelLimits?: () => void;
  private reason?: Error;
  // Most handlers never look at the signal, and it is costly to make.
  private controller?: AbortController;

  constructor(
    readonly task: ClaimedTask,
    readonly policy: Policy,
    readonly plan: Plan,
    /** The monotonic time until which no other node can have taken the row. */
    public safeUntil: number,
  ) {}

  get isSafe(): boolean {
    return !this.isGone && performance.now() < this.safeUntil;
  }

  /** Whether its handler may be called now, with no other node about to run the same. */
  get mayStart(): boolean {
    return this.isSafe && this.abortedBy !== 'lease' && this.abortedBy !== 'shutdown';
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.reason) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  /** Aborts the run's signal. The first cause stays. */
  abort(cause: AbortCause, message: string): void {
    const reason = new Error(message);
    reason.name = cause === 'timeout' ? 'TimeoutError' : 'AbortError';
    if (cause === 'timeout') this.overran ??= reason;
    if (this.reason) return;
    this.abortedBy = cause;
    this.reason = reason;
    this.controller?.abort(reason);
  }

  /** Aborts the signal because `abortRun` asked for it. */
  abortOnRequest(): void {
    this.abort('operator', 'an operator aborted the run');
  }
}
