import type { VNode } from 'preact';
import { Attention } from '../components/attention.js';
import { Card, Countdown, PageHeader, TaskLink } from '../components/basics.js';
import { LatestFailures } from '../components/failures.js';
import { HoldEverything } from '../components/hold-dialog.js';
import { RunsTable } from '../components/runs-table.js';
import { Empty, WhenLoaded, Notice } from '../components/states.js';
import { describeWait } from '../components/waiting.js';
import { capitalize, formatCount, formatTime } from '../shared/format.js';
import { linkTo } from '../shared/router.js';
import { live, type Resource, useResource } from '../shared/resource.js';
import { useStore } from '../shared/store.js';
import { FINISHED_STATUSES } from '../shared/types.js';
import type { Cluster, Health, Overview, Page, Run, Task } from '../shared/types.js';

const DAY = 86_400_000;
const SHOWN_JOBS = 5;

export function OverviewPage({ cluster }: { cluster: Resource<Cluster> }): VNode {
  const latest = useResource<Page<Run>>('/-/runs?limit=8');
  const isLive = useStore(live);
  const noRuns = <Empty icon="runs" title="No runs yet" />;
  return (
    <>
      <PageHeader title="Overview">
        <HoldEverything />
      </PageHeader>
      <WhenLoaded resource={cluster}>
        {(data) => (
          <>
            {data.overview.nodes === 0 && (
              <Notice tone="failed">No node is live, so nothing runs.</Notice>
            )}
            {!data.health.node.healthy && <UnhealthyNode node={data.health.node} />}
            <Tiles cluster={data} />
            <Card
              title="Needs attention"
              aside={!isLive && <small>As of {formatTime(data.overview.now)}</small>}
            >
              <Attention cluster={data} />
            </Card>
            <div class="columns">
              <Card title="Runs of the last 24 hours">
                <RunShares counts={data.overview} />
              </Card>
              <LatestFailures />
              <UpNext />
            </div>
            <Card title="Latest runs" aside={<a href={linkTo('runs')}>All runs</a>}>
              <WhenLoaded resource={latest} empty={latest.data?.items.length === 0 && noRuns}>
                {({ items }) => <RunsTable runs={items} named />}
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

function Tiles({ cluster: { overview, health } }: { cluster: Cluster }): VNode {
  const { tasks, nodes, countLimit } = overview;
  const abortedTasks = overview.aborted?.tasks ?? 0;
  const silent = health.cluster?.nodes.filter(({ state }) => state === 'silent').length ?? 0;
  const failedTone = tasks.failed > abortedTasks ? 'failed' : 'aborted';
  const inState = (state: string): string => linkTo('tasks', { state });
  const tiles = [
    ['Running', tasks.running, 'running', linkTo('runs', { status: 'running' })],
    ['Due now', tasks.due, 'waiting', linkTo('tasks', { due: true })],
    ['Scheduled', tasks.scheduled, 'scheduled', linkTo('tasks', { due: false })],
    ['Paused', tasks.paused, 'paused', inState('paused')],
    ['Failed for good', tasks.failed, failedTone, inState('failed')],
    ['Live nodes', nodes, silent > 0 ? 'silent' : 'succeeded', linkTo('nodes')],
  ] as const;
  const notes: Record<string, string | false> = {
    'Failed for good': abortedTasks > 0 && `${formatCount(abortedTasks)} aborted`,
    'Live nodes': silent > 0 && `${silent} silent`,
  };
  return (
    <div class="tiles">
      {tiles.map(([label, count, tone, href]) => (
        <a key={label} class="card" href={href}>
          <span class="row">
            <i class="dot" data-tone={count > 0 ? tone : 'off'} /> {label}
          </span>
          <strong>
            {formatCount(count, countLimit)}
            {notes[label] && <small> {notes[label]}</small>}
          </strong>
        </a>
      ))}
    </div>
  );
}

function RunShares({ counts: { now, runs, aborted, countLimit } }: { counts: Overview }): VNode {
  const since = new Date(Date.parse(now) - DAY).toISOString();
  const aborts = aborted?.runs ?? 0;
  const failures = runs.failed - aborts;
  const shares = FINISHED_STATUSES.map((status) => ({
    tone: status as string,
    count: status === 'failed' ? failures : runs[status],
    limit: countLimit,
    href: linkTo('runs', { status, since }),
  }));
  if (aborts > 0) {
    const href = linkTo('runs', { aborted: true, since });
    shares.push({ tone: 'aborted', count: aborts, limit: countLimit - failures, href });
  }
  return (
    <div class="padded">
      <div class="shares" aria-hidden="true">
        {shares.map(
          ({ tone, count }) =>
            count > 0 && <i key={tone} data-tone={tone} style={{ flexGrow: count }} />,
        )}
      </div>
      <div class="legend stacked">
        {shares.map(({ tone, count, limit, href }) => (
          <a key={tone} class="row" href={href}>
            <i class="dot" data-tone={tone} /> {capitalize(tone)}
            <strong>{formatCount(count, limit)}</strong>
          </a>
        ))}
      </div>
    </div>
  );
}

/** Lists the declared jobs that run next. Other tasks can be millions, and the API sorts only by name. */
function UpNext(): VNode {
  const jobs = useResource<Page<Task>>('?kind=declared&limit=500');
  const next = (jobs.data?.items ?? [])
    .flatMap(({ nextRunAt, ...job }) => (nextRunAt === null ? [] : [{ ...job, nextRunAt }]))
    .sort((a, b) => Date.parse(a.nextRunAt) - Date.parse(b.nextRunAt))
    .slice(0, SHOWN_JOBS);
  const all = <a href={linkTo('tasks', { kind: 'declared' })}>All jobs</a>;
  const none = <Empty icon="clock" title="No job is scheduled" />;
  const rows = next.map(({ name, nextRunAt, blockedBy }) => (
    <li key={name}>
      <div>
        <TaskLink name={name} />
      </div>
      <small>{blockedBy ? describeWait(blockedBy) : <Countdown time={nextRunAt} />}</small>
    </li>
  ));
  return (
    <Card title="Next jobs" aside={all}>
      <WhenLoaded resource={jobs} empty={rows.length === 0 && none}>
        {() => <ul class="rows compact">{rows}</ul>}
      </WhenLoaded>
    </Card>
  );
}
