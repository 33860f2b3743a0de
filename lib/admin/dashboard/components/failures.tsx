import type { VNode } from 'preact';
import { capitalize } from '../shared/format.js';
import { useResource } from '../shared/resource.js';
import { linkTo, linkToRun } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Card, RelativeTime, TaskLink } from './basics.js';
import { Empty, WhenLoaded } from './states.js';

/** Lists the latest failed and the latest lost run of each job or handler, so that none fills the list. */
export function LatestFailures(): VNode {
  const failures = useResource<{ items: Run[] }>('/-/failures');
  const all = <a href={linkTo('runs', { status: 'failed,lost' })}>All failures</a>;
  const none = <Empty icon="check" title="History has no failures" />;
  return (
    <Card title="Latest failures" aside={all}>
      <WhenLoaded resource={failures} empty={failures.data?.items.length === 0 && none}>
        {({ items }) => (
          <ul class="rows">
            {items.map((run) => (
              <Failure key={`${run.status} ${run.handler} ${run.name}`} run={run} />
            ))}
          </ul>
        )}
      </WhenLoaded>
    </Card>
  );
}

function Failure({ run }: { run: Run }): VNode {
  return (
    <li>
      <div>
        <TaskLink name={run.name} />
        <a class="reason clip" data-tone={run.status} href={linkToRun(run)}>
          {run.error?.message || capitalize(run.status)}
        </a>
        <small>
          {capitalize(run.status)}
          {run.node !== null && ` on ${run.node}`}, {run.status === 'lost' && 'noticed '}
          <RelativeTime time={run.finishedAt ?? run.scheduledAt} />
        </small>
      </div>
    </li>
  );
}
