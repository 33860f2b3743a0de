import { startTimer } from './timer.js';

/** A sleep that other code can cut short. The sleeper keeps its own async context, whoever wakes it. */
export class Sleeper {
  private endSleep?: () => void;

  /** Resolves after `ms`, or when `wake` is called. */
  sleep(ms: number, keepsProcessAlive = false): Promise<void> {
    return new Promise((resolve) => {
      const cancel = startTimer(ms, () => this.wake(), keepsProcessAlive);
      this.endSleep = (): void => resolve(cancel());
    });
  }

  /** Ends the current sleep, if there is one. */
  wake(): void {
    this.endSleep?.();
    this.endSleep = undefined;
  }
}
