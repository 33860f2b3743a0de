import type { JobHandle } from '../../runtime/catalog/job.js';

/** What the registry gives for an `@Interval` or a `@Timeout`: `clearInterval` and `clearTimeout` stop it. */
export function timerFacade(handle: JobHandle): object {
  const stop = (): void => handle.stop();
  const facade = {
    // Node clears a timer by resetting this field, and then leaves a destroyed one alone.
    get _onTimeout(): unknown {
      return stop;
    },
    set _onTimeout(_: unknown) {
      stop();
    },
    _destroyed: true,
    close: (): object => (stop(), facade),
    // The job has no timer of its own that could hold the process.
    ref: (): object => facade,
    unref: (): object => facade,
  };
  return facade;
}
