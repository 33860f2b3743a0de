import type { TaskPolicy } from '../../task/policy.js';
import type { TaskRun } from '../../task/task-run.js';
import type { TaskType } from './define-task.js';
import { marking } from './marks.js';

/** A decorator that compiles only on a method that accepts this payload. */
type TaskHandlerDecorator<Received> = <Method extends (payload: Received, run: TaskRun) => unknown>(
  target: object,
  key: string,
  descriptor: TypedPropertyDescriptor<Method>,
) => void;

/** Runs the stored tasks of a `defineTask`. The method is called with the payload and the `TaskRun`. */
export function TaskHandler<Received>(
  type: TaskType<never, Received>,
  policy?: TaskPolicy,
): TaskHandlerDecorator<Received>;
/** Runs the stored tasks that name this handler. The method is called with the payload and the `TaskRun`. */
export function TaskHandler(name: string, policy?: TaskPolicy): MethodDecorator;
export function TaskHandler(
  type: string | TaskType<never, unknown>,
  policy?: TaskPolicy,
): MethodDecorator {
  // A circular import leaves a task type undefined; the boot then refuses that name.
  const { name, schema } = typeof type === 'object' ? type : { name: type, schema: undefined };
  return marking({ decorator: '@TaskHandler', name, schema, policy });
}
