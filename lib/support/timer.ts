const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

/**
 * Like `setTimeout`, but takes any delay: beyond 24 days, `setTimeout` would fire at once. Returns
 * the function that cancels the timer.
 */
export function startTimer(ms: number, callback: () => void, keepsProcessAlive = true): () => void {
  let timeout: NodeJS.Timeout;
  const wait = (left: number): void => {
    timeout =
      left > LONGEST_TIMEOUT_MS
        ? setTimeout(wait, LONGEST_TIMEOUT_MS, left - LONGEST_TIMEOUT_MS)
        : setTimeout(callback, Math.max(0, Math.ceil(left)));
    if (!keepsProcessAlive) timeout.unref();
  };
  if (ms !== Infinity) wait(ms);
  return () => clearTimeout(timeout);
}
