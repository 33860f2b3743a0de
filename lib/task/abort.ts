/** The message of the error of a run that `abortRun` has stopped, whatever its handler threw. */
export const ABORT_MESSAGE = 'an operator aborted the run';

/** Whether a run with this status and error message failed because an operator aborted it. */
export function wasAborted(
  status: string | null,
  errorMessage: string | null | undefined,
): boolean {
  return status === 'failed' && errorMessage === ABORT_MESSAGE;
}
