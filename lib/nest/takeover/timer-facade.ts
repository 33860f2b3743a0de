import type { JobHandle } from '../../runtime/job.js';

/** Returns the registry's entry for an `@Interval` or `@Timeout`, which `clearInterval` and `clearTimeout` stop. */
export function timerFacade(handle: JobHandle): object {
  const stop = (): void => handle.stop();
  const facade = {
    // Node clears a timer by resetting this field, and does nothing more if `_destroyed` is set.
    get _onTimeout(): unknown {
      return stop;
    },
    set _onTimeout(_: unknown) {
      stop();
    },
    _destroyed: true,
    close: (): object => (stop(), facade),
    // The job has no timer of its own that could keep the process alive.
    ref: (): object => facade,
    unref: (): object => facade,
  };
  return facade;
}
