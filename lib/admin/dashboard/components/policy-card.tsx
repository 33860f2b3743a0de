import type { VNode } from 'preact';
import { capitalize, formatDuration, plural } from '../shared/format.js';
import { linkTo } from '../shared/router.js';
import type { Task } from '../shared/types.js';
import { Card, Fact } from './basics.js';
import { Notice } from './states.js';

type Policy = Task['policy'];

const MISFIRES = { 'fire-once': 'Run once', 'fire-all': 'All run', skip: 'Skipped' };
const OVERLAPS = { skip: 'Skipped', wait: 'Wait', allow: 'Run beside it' };

/** Shows all of a task's policy in words. Where only its call's is known, it shows no defaults. */
export function PolicyCard({ task }: { task: Task }): VNode {
  const { policy, policyComplete, limitKey } = task;
  const { retry, timeout, lockAtMostFor, transactional, recover, limit, priority, jitter } = policy;
  const none = policyComplete && 'None';
  const hasTicks = task.schedule.type !== 'once';
  const facts = {
    Retries: retry ? describeRetry(retry) : none,
    Timeout: timeout ? duration(timeout) : none,
    'Lock at most for': lockAtMostFor && duration(lockAtMostFor),
    Transaction: transactional === undefined ? none : transactional ? 'One for each run' : 'None',
    'If its node dies':
      recover !== undefined &&
      (recover ? 'The run is repeated' : 'The run is lost, unless it has a checkpoint'),
    'Overdue ticks': hasTicks && describeMisfire(policy),
    'Ticks during a run': hasTicks && policy.overlap && OVERLAPS[policy.overlap],
    Jitter: jitter && `Up to ${duration(jitter)}`,
    Pool: policy.pool,
    Limit: limit === undefined ? none : <a href={linkTo('limits')}>{limit}</a>,
    'Limit key': limitKey,
    Priority: priority && capitalize(priority),
  };
  return (
    <Card title="Policy">
      <dl class="facts grid padded policy">
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([term, value]) => (
            <Fact key={term} term={term}>
              {value}
            </Fact>
          ))}
      </dl>
      {!policyComplete && (
        <Notice tone="off">
          No live node reports the policy in this task's code, so more may apply than is shown.
        </Notice>
      )}
    </Card>
  );
}

/** The API gives every duration in milliseconds. */
function duration(value: Policy['timeout']): string {
  return formatDuration(Number(value));
}

function describeRetry({
  attempts,
  delay,
  factor,
  maxDelay,
}: NonNullable<Policy['retry']>): string {
  if (attempts === 1) return 'None';
  const grows = attempts > 2 && factor !== 1;
  const waits = grows
    ? `after ${duration(delay)}, then ×${factor} up to ${duration(maxDelay)}`
    : `${duration(delay)} apart`;
  return `${plural(attempts, 'attempt')}, ${waits}`;
}

function describeMisfire({ misfire, misfireThreshold }: Policy): string | undefined {
  if (misfire !== 'skip' || misfireThreshold === undefined) return misfire && MISFIRES[misfire];
  return `Skipped if over ${duration(misfireThreshold)} late`;
}
