import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { Card, Filter, PageHeader, Pager } from '../components/basics.js';
import { RUN_FILTERS, RunsTable } from '../components/runs-table.js';
import { Empty, Loaded } from '../components/states.js';
import { UntilPicker } from '../components/until-picker.js';
import { usePlace } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import type { Page, Run } from '../shared/types.js';

export function RunsPage(): VNode {
  return (
    <>
      <PageHeader title="Runs" note="Those in progress, then the latest to end." />
      <RunList title="All tasks" limit={50} />
    </>
  );
}

/** The runs of one task or of all, filtered and paged by the URL. */
export function RunList(props: { title: string; name?: string; limit: number }): VNode {
  const { title, name, limit } = props;
  const { status, until, cursor } = usePlace().query;
  const runs = useResource<Page<Run>>(withQuery('/-/runs', { name, status, until, cursor, limit }));
  const filters = (
    <div class="actions filters">
      <UntilPicker />
      <Filter label="Status" parameter="status" choices={RUN_FILTERS} />
    </div>
  );
  return (
    <Card title={title} aside={filters}>
      <Loaded resource={runs}>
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
      </Loaded>
    </Card>
  );
}
