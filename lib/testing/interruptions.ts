import { checkingTask } from '../support/errors.js';
import { checkCount, checkKeys, checkName } from '../support/validation.js';

/** Where `TestScheduler.interrupt` stops a run. */
export interface InterruptOptions {
  /** The number of the checkpoint, counted from this call, or a function that is true for its value. */
  afterCheckpoint: number | ((checkpoint: unknown) => boolean);
}

/** The interruptions that a test has asked for. Each happens once. */
export class Interruptions {
  private waiting: { name: string; matches: (checkpoint: unknown) => boolean }[] = [];

  add(name: string, options: InterruptOptions): void {
    checkingTask(name, () => {
      checkName(name);
      checkKeys(options, ['afterCheckpoint'], 'the options of interrupt()');
      const { afterCheckpoint: chosen } = options;
      this.waiting.push({ name, matches: typeof chosen === 'function' ? chosen : isNth(chosen) });
    });
  }

  /** Counts a task's checkpoint, and returns whether its run is to stop there. */
  isDue(name: string, checkpoint: unknown): boolean {
    const { length } = this.waiting;
    this.waiting = this.waiting.filter((it) => it.name !== name || !it.matches(checkpoint));
    return this.waiting.length < length;
  }
}

function isNth(number: unknown): () => boolean {
  let left = checkCount(number, 'afterCheckpoint');
  return () => --left === 0;
}
