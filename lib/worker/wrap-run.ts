import type { EngineContext } from '../runtime/context.js';
import type { RunInterceptor, RunStartedEvent } from '../runtime/events.js';
import { publicHandler } from '../task/run-record.js';
import type { TaskRun } from '../task/task-run.js';
import type { Claim } from './claim.js';

type Step = () => Promise<unknown>;

/** Emits `started`, and puts the app's `wrapRun` and the interceptors around the call of a handler. */
export function wrapCall(
  { settings, reporter, clock }: EngineContext,
  claim: Claim,
  run: TaskRun,
  interceptors: readonly RunInterceptor[],
  call: Step,
): Step {
  const { wrapRun } = settings;
  const step = wrapRun ? wrapped((next) => wrapRun(run, next), call) : call;
  if (interceptors.length === 0 && !reporter.isHeard('started')) return step;

  const event: RunStartedEvent = {
    name: run.name,
    kind: claim.task.kind,
    handler: publicHandler(claim.task),
    run,
    latenessMs: Math.max(0, clock.latest() - claim.plan.dueAt),
  };
  reporter.emit('started', event);
  return interceptors.reduceRight<Step>(
    (inner, interceptor) => wrapped((next) => interceptor(event, next), inner),
    step,
  );
}

/** Runs a step inside a wrapper, which can neither hide its failure nor end the run before it. */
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
