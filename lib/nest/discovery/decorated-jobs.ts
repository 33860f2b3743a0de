import { checkingTask } from '../../support/errors.js';
import { checkKeys } from '../../support/validation.js';
import { POLICY_KEYS, type TaskPolicy } from '../../task/policy.js';
import { SCHEDULE_KEYS } from '../../task/schedule/schedule.js';
import type { TaskRun } from '../../task/task-run.js';
import type { JobDefinition } from '../common/job-definition.js';
import { marksBy } from '../decorators/marks.js';
import { stockJobOf } from '../takeover/stock-marks.js';
import type { FoundMethod } from './method-finder.js';

const SCHEDULED_KEYS = ['name', ...SCHEDULE_KEYS, ...POLICY_KEYS];

/** Returns the jobs that a method's decorators declare. Throws if the decorators conflict. */
export function jobsOf(method: FoundMethod): JobDefinition[] {
  const { marks, stockMarks, origin } = method;
  checkingTask(method.name, () => checkCombination(method));
  const common = { origin, onEveryNode: marksBy(marks, '@OnEveryNode').length > 0 };
  const [policy] = marksBy(marks, '@TaskOptions').map((mark): TaskPolicy =>
    checkingTask(method.name, () => checkKeys(mark.policy, POLICY_KEYS, '@TaskOptions')),
  );

  const stockJobs = stockMarks.map((mark): JobDefinition => {
    const name = mark.name || method.name;
    const job = checkingTask(name, () => stockJobOf(mark, name));
    const run = (taskRun: TaskRun): unknown => method.call(taskRun);
    return { ...common, ...job, name, policy, stock: mark.decorator, run };
  });
  const scheduledJobs = marksBy(marks, '@Scheduled').map(({ options }): JobDefinition => {
    const given = checkingTask(method.name, () => checkKeys(options, SCHEDULED_KEYS, '@Scheduled'));
    return {
      ...common,
      name: (given.name ?? method.name) as string,
      when: pick(given, SCHEDULE_KEYS),
      policy: { ...policy, ...pick(given, POLICY_KEYS) },
      run: (run) => method.call(run, run),
    };
  });
  return [...stockJobs, ...scheduledJobs];
}

function checkCombination({ marks, stockMarks }: FoundMethod): void {
  const used = new Set<string>([...stockMarks, ...marks].map((mark) => mark.decorator));
  const modifiers = ['@TaskOptions', '@OnEveryNode'].filter((modifier) => used.delete(modifier));
  if (used.size > 1) {
    throw new Error(`it has ${[...used].join(' and ')}; a method takes one kind of schedule`);
  }
  if (marksBy(marks, '@TaskOptions').length > 1) throw new Error('it has @TaskOptions twice');
  if (used.has('@TaskHandler') && modifiers.length > 0) {
    throw new Error(`${modifiers[0]} is for jobs; a @TaskHandler takes its policy as an argument`);
  }
  if (used.size === 0) {
    throw new Error(
      `it has ${modifiers[0]} but no @Cron, @Interval or @Scheduled. If a decorator above ` +
        '@Cron or @Interval replaces the method and drops its metadata, move that one below',
    );
  }
}

function pick(given: Record<string, unknown>, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(
    keys.filter((key) => given[key] !== undefined).map((key) => [key, given[key]]),
  );
}
