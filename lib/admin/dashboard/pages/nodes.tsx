import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Badge, Card, Elapsed, Fact, PageHeader, RelativeTime } from '../components/basics.js';
import { Empty, WhenLoaded } from '../components/states.js';
import { formatElapsed, plural } from '../shared/format.js';
import { linkTo, linkToTask } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { useStaleness } from '../shared/staleness.js';
import type { ClusterNode, Page, Run } from '../shared/types.js';

const SHOWN_RUNS = 3;
const MAX_EXPANDED_NAMES = 12;

export function NodesPage(): VNode {
  // A node of an older release lists no dead ones.
  const nodes = useResource<{ items: ClusterNode[]; dead?: ClusterNode[] }>('/-/nodes');
  const running = useResource<Page<Run>>('/-/runs?status=running&limit=200').data?.items ?? [];
  return (
    <>
      <PageHeader title="Nodes" note="The processes that share these tasks." />
      <WhenLoaded resource={nodes}>
        {({ items, dead = [] }) => (
          <>
            {items.length === 0 && <Empty icon="nodes" title="No node is live" tone="failed" />}
            {dead.length > 0 && <DeadNodes nodes={dead} live={items} />}
            <div class="cards">
              {items.map((node) => (
                <NodeCard key={keyOf(node)} node={node} running={running} />
              ))}
            </div>
          </>
        )}
      </WhenLoaded>
    </>
  );
}

/** Several processes may have one `nodeId`. */
function keyOf({ nodeId, startedAt }: ClusterNode): string {
  return `${nodeId} ${startedAt}`;
}

/** Returns when the next process with a dead node's `nodeId` started. Later runs under that id are not its own. */
function replacedAt({ nodeId, seenAt }: ClusterNode, nodes: ClusterNode[]): string | undefined {
  const later = nodes.filter((node) => node.nodeId === nodeId && node.startedAt > seenAt);
  return later.map(({ startedAt }) => startedAt).sort()[0];
}

function RunsLink({ node, until }: { node: ClusterNode; until?: string }): VNode {
  const { nodeId, startedAt: since } = node;
  return (
    <a href={linkTo('runs', { node: nodeId, since, until })} aria-label={`Runs on ${nodeId}`}>
      Its runs
    </a>
  );
}

function DeadNodes({ nodes, live }: { nodes: ClusterNode[]; live: ClusterNode[] }): VNode {
  return (
    <Card title="Died in the last hour">
      <ul class="rows">
        {nodes.map((node) => (
          <li key={keyOf(node)}>
            <div>
              <strong class="clip">{node.nodeId}</strong>
              <small>
                Last heartbeat <RelativeTime time={node.seenAt} />, after{' '}
                {formatElapsed(Date.parse(node.seenAt) - Date.parse(node.startedAt))} up
              </small>
            </div>
            <RunsLink node={node} until={replacedAt(node, [...nodes, ...live])} />
            <Badge status="dead" />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function NodeBadge({ node: { state, runsTasks } }: { node: ClusterNode }): VNode {
  if (useStaleness()) return <Badge status="off">Not known</Badge>;
  if (state === 'silent') return <Badge status="silent" />;
  const [tone, role] = runsTasks ? ['succeeded', 'Runs tasks'] : ['off', 'Takes no tasks'];
  return <Badge status={tone}>{role}</Badge>;
}

function NodeCard({ node, running }: { node: ClusterNode; running: Run[] }): VNode {
  const names = new Set(running.filter((run) => run.node === node.nodeId).map(({ name }) => name));
  return (
    <Card title={node.nodeId} aside={<NodeBadge node={node} />}>
      <dl class="facts padded">
        <Fact term="Up for">
          <Elapsed since={node.startedAt} />
        </Fact>
        <Fact term="Heartbeat">
          <RelativeTime time={node.seenAt} />
        </Fact>
        <Fact term="Concurrency">
          {node.concurrency}
          {Object.entries(node.pools).map(([pool, limit]) => (
            <span key={pool} class="tag">
              {pool}: {limit}
            </span>
          ))}
        </Fact>
        <Fact term="In progress">
          {plural(node.running, 'run')}
          {[...names].slice(0, Math.min(node.running, SHOWN_RUNS)).map((name) => (
            <a key={name} class="tag" data-tone="running" href={linkToTask(name)}>
              {name}
            </a>
          ))}
        </Fact>
        <Fact term="History">
          <RunsLink node={node} />
        </Fact>
      </dl>
      <Names noun="job" names={node.jobs} link={linkToTask} />
      <Names
        noun="handler"
        names={node.handlers}
        link={(handler) => linkTo('tasks', { handler })}
      />
    </Card>
  );
}

function Names(props: {
  noun: string;
  names: string[];
  link: (name: string) => string;
}): VNode | null {
  const [isOpen, setOpen] = useState(props.names.length <= MAX_EXPANDED_NAMES);
  if (props.names.length === 0) return null;
  return (
    <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{plural(props.names.length, props.noun)}</summary>
      <div class="chips">
        {props.names.map((name) => (
          <a key={name} class="tag" href={props.link(name)}>
            {name}
          </a>
        ))}
      </div>
    </details>
  );
}
