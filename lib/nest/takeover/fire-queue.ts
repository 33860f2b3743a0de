import { messageOf } from '../../support/errors.js';
import { show } from '../../support/show.js';
import { logger } from '../common/logger.js';

/**
 * Holds back the app's `fireOnTick` calls until the scheduler has started. A bootstrap hook must not
 * wait for a run, which can start only after all such hooks.
 */
export class FireQueue {
  /** Undefined once the scheduler has started. */
  private pending?: (() => Promise<void>)[] = [];

  /** Calls `fire` now or after the boot. Logs a failure and never rejects, as apps do not await `fireOnTick`. */
  async add(name: string, fire: () => Promise<void>): Promise<void> {
    const fireAndLog = (): Promise<void> =>
      fire().catch((error: unknown) => {
        logger.error(`Task ${show(name)} could not be fired: ${messageOf(error)}`);
      });
    if (this.pending) this.pending.push(fireAndLog);
    else await fireAndLog();
  }

  /** Fires the ticks that the app asked for during the boot. Resolves when they end, and never rejects. */
  async start(): Promise<void> {
    const pending = this.pending ?? [];
    this.pending = undefined;
    await Promise.all(pending.map((fire) => fire()));
  }
}
