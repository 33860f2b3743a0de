import { Alarm } from './alarm.js';

/** What ends a caller's wait for a name. */
export interface WaitLimits {
  /** The `performance.now()` from which "held" is its final answer. */
  readonly deadline: number;
  /** Each ends the wait, with its reason. */
  readonly signals: readonly AbortSignal[];
}

/** A mutex for callers that share one grant of a name. First come, first served. */
export class Turns {
  private readonly waiting = new Set<() => void>();
  private isTaken = false;

  /** True once it is the caller's turn, which it must `end`. False if the deadline came first. */
  async take({ deadline, signals }: WaitLimits): Promise<boolean> {
    for (const signal of signals) signal.throwIfAborted();
    if (!this.isTaken) return (this.isTaken = true);
    if (deadline <= performance.now()) return false;
    return new Promise((resolve, reject) => {
      const leave = (): void => {
        this.waiting.delete(enter);
        alarm.clear();
        for (const signal of signals) signal.removeEventListener('abort', abort);
      };
      const enter = (): void => (leave(), resolve(true));
      const abort = (): void => (leave(), reject(signals.find(({ aborted }) => aborted)?.reason));
      const alarm = new Alarm(() => (leave(), resolve(false)), true);
      this.waiting.add(enter);
      for (const signal of signals) signal.addEventListener('abort', abort);
      alarm.set(deadline);
    });
  }

  end(): void {
    const [next] = this.waiting;
    if (next) next();
    else this.isTaken = false;
  }
}
