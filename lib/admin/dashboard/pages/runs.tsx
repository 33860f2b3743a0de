import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { Card, PageHeader } from '../components/basics.js';
import { Filter, Pager, UntilPicker } from '../components/filters.js';
import { RunsTable } from '../components/runs-table.js';
import { Empty, WhenLoaded } from '../components/states.js';
import { capitalize } from '../shared/format.js';
import { useRoute } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { type Page, type Run, RUN_STATUSES } from '../shared/types.js';

const RUN_FILTERS = Object.fromEntries(
  ['', ...RUN_STATUSES].map((status) => [status, capitalize(status || 'all')]),
);

export function RunsPage(): VNode {
  return (
    <>
      <PageHeader title="Runs" note="Those in progress, then the latest to end." />
      <RunList title="All tasks" limit={50} />
    </>
  );
}

/** Lists the runs of one task or of all tasks, filtered and paged by the URL's query. */
export function RunList(props: { title: string; name?: string; limit: number }): VNode {
  const { title, name, limit } = props;
  const { status, until, cursor } = useRoute().query;
  const runs = useResource<Page<Run>>(withQuery('/-/runs', { name, status, until, cursor, limit }));
  const filters = (
    <div class="actions filters">
      <UntilPicker />
      <Filter label="Status" parameter="status" choices={RUN_FILTERS} />
    </div>
  );
  return (
    <Card title={title} aside={filters}>
      <WhenLoaded resource={runs}>
        {({ items, nextCursor }) => (
          <>
            {items.length > 0 ? (
              <RunsTable runs={items} named={name === undefined} />
            ) : (
              <Empty icon="runs" title={status || until ? 'No run matches' : 'No runs yet'}>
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
