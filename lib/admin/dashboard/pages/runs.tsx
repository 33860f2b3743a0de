import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { Card, PageHeader, TaskLink } from '../components/basics.js';
import { Filter, linkWithFilter, Pager, Select, TimePicker } from '../components/filters.js';
import { RunsTable } from '../components/runs-table.js';
import { Empty, WhenLoaded } from '../components/states.js';
import { capitalize, compareNames } from '../shared/format.js';
import { useRoute } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { type ClusterNode, type Page, type Run, RUN_STATUSES } from '../shared/types.js';

const RUN_FILTERS = Object.fromEntries(
  ['', ...RUN_STATUSES].map((status) => [status, capitalize(status || 'all')]),
);

export function RunsPage(): VNode {
  const { name, handler, aborted } = useRoute().query;
  return (
    <>
      <PageHeader title="Runs" note="Those in progress, then the latest to end." />
      {(name || handler || aborted) && (
        <p class="muted">
          Only the {aborted && 'aborted '}runs
          {name && (
            <>
              {' of '}
              <TaskLink name={name} />
            </>
          )}
          {handler && ` of the handler ${handler}`}.{' '}
          <a href={linkWithFilter({ name: null, handler: null, aborted: null })}>Show the others</a>
        </p>
      )}
      <RunList title={name || handler || 'All tasks'} name={name} named limit={50} />
    </>
  );
}

/** Lists the runs of one task or of all tasks, filtered and paged by the URL's query. */
export function RunList(props: {
  title: string;
  name?: string;
  named?: boolean;
  limit: number;
}): VNode {
  const { title, name, named, limit } = props;
  const { handler, node, status, aborted, since, until, cursor } = useRoute().query;
  const filter = {
    handler,
    node,
    status,
    // An aborted run has the status `failed`, but whoever asks for failures does not mean it.
    aborted: aborted || (/failed/i.test(status ?? '') ? false : undefined),
    from: since,
    to: until,
  };
  const runs = useResource<Page<Run>>(withQuery('/-/runs', { name, ...filter, cursor, limit }));
  const isFiltered = Boolean(cursor) || Object.values(filter).some(Boolean);
  return (
    <Card
      title={title}
      aside={<Filter label="Status" parameter="status" choices={RUN_FILTERS} multiple />}
    >
      <div class="actions run-filters">
        <NodeSelect runs={runs.data?.items ?? []} />
        <TimePicker label="From" parameter="since" unset="Any time" />
        <TimePicker label="Until" parameter="until" unset="Now" />
      </div>
      <WhenLoaded resource={runs}>
        {({ items, nextCursor }) => (
          <>
            {items.length > 0 ? (
              <RunsTable runs={items} named={named} />
            ) : (
              <Empty icon="runs" title={isFiltered ? 'No run matches' : 'No runs yet'}>
                Runs are listed for as long as history keeps them.
              </Empty>
            )}
            <Pager nextCursor={nextCursor} />
          </>
        )}
      </WhenLoaded>
    </Card>
  );
}

/** Offers the live nodes, those that died lately, and those of the listed runs, which may be long gone. */
function NodeSelect({ runs }: { runs: Run[] }): VNode {
  const { data } = useResource<Record<'items' | 'dead', ClusterNode[] | undefined>>(
    '/-/nodes',
    15_000,
  );
  const known = [...(data?.items ?? []), ...(data?.dead ?? [])].map(({ nodeId }) => nodeId);
  const all = [...known, ...runs.map(({ node }) => node), useRoute().query.node];
  const nodes = [...new Set(all.flatMap((node) => node || []))].sort(compareNames);
  return (
    <Select label="Node" parameter="node" all="All nodes" choices={nodes.map((it) => [it, it])} />
  );
}
