import { startTimer } from './timer.js';

/** Settles as `promise` does or, once `ms` have passed, with what `onTimeout` returns or throws. */
export function withDeadline<T, Late = never>(
  promise: Promise<T>,
  ms: number,
  onTimeout: () => Late,
): Promise<T | Late> {
  return new Promise((resolve, reject) => {
    let isSettled = false;
    const expire = (): void => {
      try {
        if (!isSettled) resolve(onTimeout());
      } catch (error) {
        reject(error);
      }
    };
    // After a blocked event loop, timers fire before sockets are read, so a reply gets one more turn.
    const cancel = startTimer(ms, () => setImmediate(expire));
    void promise.then(resolve, reject).finally(() => {
      isSettled = true;
      cancel();
    });
  });
}
