import type { RunInterceptor, RunStartedEvent } from '../runtime/events.js';
import type { Runtime } from '../runtime/runtime.js';
import { publicHandler } from '../task/run-record.js';
import type { TaskRun } from '../task/task-run.js';
import type { Claim } from './claim.js';

type Step = () => Promise<unknown>;

interface WrapParts extends Pick<Runtime, 'settings' | 'reporter' | 'clock'> {
  readonly interceptors: ReadonlySet<RunInterceptor>;
}

/** Emits `started`, and puts the app's `wrapRun` and the interceptors around the call of a handler. */
export function wrapCall(
  { settings: { wrapRun }, interceptors, reporter, clock }: WrapParts,
  claim: Claim,
  run: TaskRun,
  call: Step,
): Step {
  const step = wrapRun ? wrapped((next) => wrapRun(run, next), call) : call;
  if (interceptors.size === 0 && !reporter.hasListeners('started')) return step;

  const event: RunStartedEvent = {
    name: run.name,
    kind: claim.task.kind,
    handler: publicHandler(claim.task),
    run,
    latenessMs: Math.max(0, clock.latest() - claim.plan.dueAt),
  };
  reporter.emit('started', event);
  return [...interceptors].reduceRight<Step>(
    (inner, interceptor) => wrapped((next) => interceptor(event, next), inner),
    step,
  );
}

/** Runs a step inside a wrapper. The wrapper can neither hide the step's failure nor end the run early. */
function wrapped(wrapper: (next: () => Promise<void>) => unknown, inner: Step): Step {
  return async () => {
    let called: Promise<unknown> | undefined;
    try {
      await wrapper(() => {
        (called ??= inner()).catch(() => {});
        return called as Promise<void>;
      });
    } finally {
      await called?.catch(() => {});
    }
    if (called === undefined) throw new Error('wrapRun must call next');
    await called;
  };
}
