import type { ComponentChildren, VNode } from 'preact';
import { plural } from '../shared/format.js';
import { linkTo } from '../shared/router.js';
import { useStaleness } from '../shared/staleness.js';
import type { Cluster, Health } from '../shared/types.js';
import { Badge, CalendarLink, RelativeTime, TaskLink } from './basics.js';
import { Empty } from './states.js';

const SHOWN_PROBLEMS = 8;

/** Lists all that needs attention in the cluster, or says why it lists nothing. */
export function Attention({ cluster }: { cluster: Cluster }): VNode {
  const rows = problemRows(cluster);
  if (rows.length === 0) return <NoProblems cluster={cluster} />;
  const hidden = rows.slice(SHOWN_PROBLEMS);
  return (
    <>
      <ul class="rows">{rows.slice(0, SHOWN_PROBLEMS)}</ul>
      {hidden.length > 0 && (
        <details>
          <summary>
            {hidden.length} more
            {cluster.health.tasks.truncated && ', and others that are not listed'}
          </summary>
          <ul class="rows">{hidden}</ul>
        </details>
      )}
    </>
  );
}

/** Counts the entries that `Attention` lists. */
export function countProblems(cluster: Cluster): number {
  return problemRows(cluster).length;
}

function problemRows({ health, overview }: Cluster): VNode[] {
  const { nodes = [], lostRuns = 0, since } = health.cluster ?? {};
  const { tasks, countLimit } = overview;
  const abortedTasks = overview.aborted?.tasks ?? 0;
  return [
    ...(['silent', 'dead'] as const).map((state) => {
      const found = nodes.filter((node) => node.state === state);
      return found.length > 0 && <NodesRow key={state} state={state} nodes={found} />;
    }),
    lostRuns > 0 && (
      <Row key="lost" status="lost">
        <a class="name" href={linkTo('runs', { status: 'lost', since })}>
          {plural(lostRuns, 'run', countLimit)} lost in the last hour
        </a>
        <small>A run is lost when its node dies, or cannot renew its lease.</small>
      </Row>
    ),
    tasks.failed > abortedTasks && (
      <Row key="failed" status="failed">
        <a class="name" href={linkTo('tasks', { state: 'failed' })}>
          {plural(tasks.failed, 'one-off task', countLimit)} failed for good
        </a>
        <small>
          No attempts are left. Retry or cancel them.
          {abortedTasks > 0 && ` An operator aborted ${abortedTasks} of them.`}
        </small>
      </Row>
    ),
    ...health.tasks.problems.map(({ name, problem, message }) => (
      <Row key={`${problem} ${name}`} status={problem}>
        {problem === 'calendar' ? <CalendarLink name={name} /> : <TaskLink name={name} />}
        <small>{message}</small>
      </Row>
    )),
  ].filter((row) => row !== false);
}

function Row({ status, children }: { status: string; children: ComponentChildren }): VNode {
  return (
    <li>
      <div>{children}</div>
      <Badge status={status} />
    </li>
  );
}

function NodesRow(props: {
  state: 'silent' | 'dead';
  nodes: NonNullable<Health['cluster']>['nodes'];
}): VNode {
  const { state, nodes } = props;
  const names = new Set(nodes.map(({ nodeId }) => nodeId));
  const lastSeenAt = nodes
    .map(({ seenAt }) => seenAt)
    .sort()
    .at(-1)!;
  return (
    <Row status={state}>
      <a class="name" href={linkTo('nodes')}>
        {plural(nodes.length, 'node')} {state === 'dead' ? 'died in the last hour' : 'went silent'}
      </a>
      <small>
        Last heartbeat <RelativeTime time={lastSeenAt} />: {[...names].join(', ')}
      </small>
    </Row>
  );
}

/** Says that all is well only if everything was checked, and checked just now. */
function NoProblems({ cluster: { health, overview, holds } }: { cluster: Cluster }): VNode {
  if (useStaleness()) {
    return (
      <Empty icon="clock" title="Not known">
        The data is too old to tell.
      </Empty>
    );
  }
  if (!health.tasks.healthy) return <Empty icon="alert" title="The tasks could not be checked" />;
  if (holds.length > 0) {
    return (
      <Empty icon="hold" title="Work is on hold" tone="held">
        Held tasks do not start, and do not count as overdue. No task has another problem.
      </Empty>
    );
  }
  if (!health.cluster || !health.node.healthy || overview.nodes === 0) {
    return (
      <Empty icon="tasks" title="No task has a problem">
        {!health.cluster && 'The node that answered is of an older release, and checks no nodes.'}
      </Empty>
    );
  }
  return (
    <Empty icon="check" title="All is well" tone="succeeded">
      No node is silent or died lately, and no task is overdue, orphaned, hung, failing or invalidly
      scheduled.
    </Empty>
  );
}
