import type { VNode } from 'preact';
import { capitalize, formatTime } from '../shared/format.js';
import { describeEnd, describeScope } from '../shared/holds.js';
import { linkTo } from '../shared/router.js';
import type { Task } from '../shared/types.js';
import { Timestamp } from './basics.js';

type Blocker = NonNullable<Task['blockedBy']>;

/** Shows when a task runs next. A task that must wait has no such time, and does not look late. */
export function NextRunTime({ task: { nextRunAt, blockedBy } }: { task: Task }): VNode {
  if (!blockedBy || nextRunAt === null) return <Timestamp time={nextRunAt} ahead />;
  return (
    <span class="when">
      {describeWait(blockedBy)}
      <small>due {formatTime(nextRunAt)}</small>
    </span>
  );
}

/** Stands in for the time of a run that must wait. */
export function describeWait({ type }: Blocker): string {
  return type === 'hold' ? 'on hold' : 'in its turn';
}

/** Names the hold or the limit that a task waits for. */
export function describeBlocker(blocker: Blocker): string {
  if (blocker.type === 'hold') return `the hold of ${describeScope(blocker.hold)}`;
  const limit = `the limit “${blocker.limit}”`;
  return blocker.key === null ? limit : `its key's share of ${limit}`;
}

/** Explains on a task's page what it waits for. */
export function BlockerDetails({ blocker }: { blocker: Blocker }): VNode {
  return (
    <span>
      <a href={linkTo('limits')}>{capitalize(describeBlocker(blocker))}</a>,{' '}
      {blocker.type === 'hold' ? describeEnd(blocker.hold) : 'which has no room for it yet'}
    </span>
  );
}

/** Shows a task's limit, key and priority, each only if it has one. */
export function LimitTags({ task }: { task: Task }): VNode {
  const { limit, priority } = task.policy;
  const tags = { limit, key: task.limitKey, priority: priority !== 'normal' && priority };
  return (
    <small class="tags">
      {Object.entries(tags).map(
        ([term, value]) =>
          value && (
            <span key={term} class="tag clip" title={`${term}: ${value}`}>
              {term}: {value}
            </span>
          ),
      )}
    </small>
  );
}
