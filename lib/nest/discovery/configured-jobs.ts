import type { JobRegistration, TaskFunction } from '../../runtime/work.js';
import { checkingTask } from '../../support/errors.js';
import { checkFunction, checkKeys } from '../../support/validation.js';
import { POLICY_KEYS, type TaskPolicy } from '../../task/policy.js';
import type { JobDefinition } from '../common/job-definition.js';
import type { ScheduledTaskRegistrar } from '../decorators/scheduled-task-registrar.js';
import type { BoundMethod } from './method-finder.js';

type Timing = Pick<JobRegistration, 'when' | 'trigger'>;

/** Calls a `configureTasks` method, and returns the jobs that it declares. */
export async function configuredJobs({ origin, call }: BoundMethod): Promise<JobDefinition[]> {
  const jobs: JobDefinition[] = [];
  let hasReturned = false;

  function add(name: string, run: TaskFunction, timing: Timing, policy?: TaskPolicy): void {
    checkingTask(name, () => {
      if (hasReturned)
        throw new Error(`${origin} has returned; use DynamicTaskService from then on`);
      checkFunction(run, 'the work');
      if ('trigger' in timing) checkFunction(timing.trigger, 'the trigger');
      if (policy !== undefined) checkKeys(policy, POLICY_KEYS, 'the policy');
    });
    jobs.push({ name, origin, run, policy, ...timing });
  }

  function adding(kind: string) {
    return (name: string, run: TaskFunction, value: unknown, policy?: TaskPolicy): void =>
      add(name, run, { when: typeof value === 'object' ? value : { [kind]: value } }, policy);
  }

  const registrar: ScheduledTaskRegistrar = {
    addTriggerTask: (name, run, trigger, policy) => add(name, run, { trigger }, policy),
    addCronTask: adding('cron'),
    addFixedRateTask: adding('fixedRate'),
    addFixedDelayTask: adding('fixedDelay'),
  };
  await call(undefined, registrar);
  hasReturned = true;
  return jobs;
}
