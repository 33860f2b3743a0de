import type { VNode } from 'preact';
import { Badge, Card, PageHeader, RelativeTime, TaskLink } from '../components/basics.js';
import { RunsTable } from '../components/runs-table.js';
import { Empty, WhenLoaded, Notice } from '../components/states.js';
import { UpNext } from '../components/up-next.js';
import { capitalize, formatCount, plural } from '../shared/format.js';
import { linkTo, linkToRun } from '../shared/router.js';
import { type Resource, useResource } from '../shared/resource.js';
import { FINISHED_STATUSES } from '../shared/types.js';
import type { Cluster, Health, Overview, Page, Run } from '../shared/types.js';

const SHOWN_PROBLEMS = 6;
const SHOWN_ROWS = 3;

export function OverviewPage({ cluster }: { cluster: Resource<Cluster> }): VNode {
  const latest = useResource<Page<Run>>('/-/runs?limit=8');
  return (
    <>
      <PageHeader title="Overview" />
      <WhenLoaded resource={cluster}>
        {({ overview: counts, health }) => (
          <>
            {counts.nodes === 0 && <Notice tone="failed">No node is live, so nothing runs.</Notice>}
            {!health.node.healthy && <UnhealthyNode node={health.node} />}
            <Tiles counts={counts} />
            <Card title="Needs attention">
              <Attention tasks={health.tasks} counts={counts} />
            </Card>
            <div class="columns">
              <Card title="Runs of the last 24 hours">
                <RunShares counts={counts} />
              </Card>
              <Failures />
              <UpNext />
            </div>
            <Card title="Latest runs" aside={<a href={linkTo('runs')}>All runs</a>}>
              <WhenLoaded resource={latest}>
                {({ items }) =>
                  items.length > 0 ? (
                    <RunsTable runs={items} named />
                  ) : (
                    <Empty icon="runs" title="No runs yet" />
                  )
                }
              </WhenLoaded>
            </Card>
          </>
        )}
      </WhenLoaded>
    </>
  );
}

function UnhealthyNode({ node }: { node: Health['node'] }): VNode {
  return (
    <Notice tone="failed">
      <strong>{node.nodeId}, which serves this page, is unhealthy.</strong>{' '}
      {node.databaseReachable ? 'Its loop has stopped.' : 'It cannot reach the database.'}
    </Notice>
  );
}

function Tiles({ counts: { tasks, nodes, countLimit } }: { counts: Overview }): VNode {
  const inState = (state: string): string => linkTo('tasks', { state });
  const tiles = [
    ['Running', tasks.running, 'running', inState('running')],
    ['Due now', tasks.due, 'waiting', inState('scheduled')],
    ['Scheduled', tasks.scheduled, 'scheduled', inState('scheduled')],
    ['Paused', tasks.paused, 'paused', inState('paused')],
    ['Failed for good', tasks.failed, 'failed', inState('failed')],
    ['Live nodes', nodes, 'succeeded', linkTo('nodes')],
  ] as const;
  return (
    <div class="tiles">
      {tiles.map(([label, count, tone, href]) => (
        <a key={label} class="card" href={href}>
          <span>
            <i class="dot" data-tone={count > 0 ? tone : 'off'} /> {label}
          </span>
          <strong>{formatCount(count, countLimit)}</strong>
        </a>
      ))}
    </div>
  );
}

function Attention({ tasks, counts }: { tasks: Health['tasks']; counts: Overview }): VNode {
  const { failed } = counts.tasks;
  if (tasks.problems.length === 0 && failed === 0) {
    if (!tasks.healthy) return <Empty icon="alert" title="The tasks could not be checked" />;
    return (
      <Empty icon="check" title="All is well" tone="succeeded">
        No task is overdue, orphaned, hung, failing or invalidly scheduled.
      </Empty>
    );
  }
  const rows = tasks.problems.map(({ name, problem, message }) => (
    <li key={`${problem} ${name}`}>
      <div>
        <TaskLink name={name} />
        <small>{message}</small>
      </div>
      <Badge status={problem} />
    </li>
  ));
  const hidden = rows.slice(SHOWN_PROBLEMS);
  return (
    <>
      <ul class="rows">
        {failed > 0 && (
          <li>
            <div>
              <a class="name" href={linkTo('tasks', { state: 'failed' })}>
                {plural(failed, 'one-off task', counts.countLimit)} failed for good
              </a>
              <small>No attempts are left. Retry or cancel them.</small>
            </div>
            <Badge status="failed" />
          </li>
        )}
        {rows.slice(0, SHOWN_PROBLEMS)}
      </ul>
      {hidden.length > 0 && (
        <details>
          <summary>
            {hidden.length} more{tasks.truncated && ', and others that are not listed'}
          </summary>
          <ul class="rows">{hidden}</ul>
        </details>
      )}
    </>
  );
}

function RunShares({ counts: { runs, countLimit } }: { counts: Overview }): VNode {
  return (
    <div class="padded">
      <div class="shares" aria-hidden="true">
        {FINISHED_STATUSES.map(
          (status) =>
            runs[status] > 0 && (
              <i key={status} data-tone={status} style={{ flexGrow: runs[status] }} />
            ),
        )}
      </div>
      <div class="legend stacked">
        {FINISHED_STATUSES.map((status) => (
          <a key={status} href={linkTo('runs', { status })}>
            <i class="dot" data-tone={status} /> {capitalize(status)}
            <strong>{formatCount(runs[status], countLimit)}</strong>
          </a>
        ))}
      </div>
    </div>
  );
}

/** Lists only the latest failure of each task, so that one task does not fill the list. */
function Failures(): VNode {
  const failures = useResource<Page<Run>>('/-/runs?status=failed&limit=20');
  const runs = (failures.data?.items ?? [])
    .filter((run, index, all) => all.findIndex(({ name }) => name === run.name) === index)
    .slice(0, SHOWN_ROWS);
  const all = <a href={linkTo('runs', { status: 'failed' })}>All failures</a>;
  return (
    <Card title="Latest failures" aside={all}>
      <WhenLoaded resource={failures}>
        {() =>
          runs.length === 0 ? (
            <Empty icon="check" title="History has no failures" />
          ) : (
            <ul class="rows">
              {runs.map((run) => (
                <li key={run.name}>
                  <div>
                    <TaskLink name={run.name} />
                    <a class="reason clip" data-tone="failed" href={linkToRun(run)}>
                      {run.error?.message || 'Failed'}
                    </a>
                    <small>
                      <RelativeTime time={run.finishedAt ?? run.scheduledAt} /> on {run.node}
                    </small>
                  </div>
                </li>
              ))}
            </ul>
          )
        }
      </WhenLoaded>
    </Card>
  );
}
