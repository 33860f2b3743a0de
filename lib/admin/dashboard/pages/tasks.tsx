import type { VNode } from 'preact';
import { type Query, request, withQuery } from '../shared/api.js';
import { Card, PageHeader } from '../components/basics.js';
import { Filter, Pager, SearchBox, Select } from '../components/filters.js';
import { Empty, WhenLoaded } from '../components/states.js';
import { FailedActions } from '../components/failed-actions.js';
import { RECENT_RUNS, TasksTable } from '../components/tasks-table.js';
import { linkWith, linkTo, linkToTask, type Route, useRoute } from '../shared/router.js';
import { useResource, useResources, useDebounced } from '../shared/resource.js';
import { useSteadyLists } from '../shared/steady-lists.js';
import type { ClusterNode, Page, Task, TaskState } from '../shared/types.js';

const PREVIEW_ROWS = 10;
const STATES: Record<TaskState | '', string> = {
  '': 'All',
  scheduled: 'Scheduled',
  running: 'Running',
  waiting: 'Waiting',
  paused: 'Paused',
  off: 'Off',
  orphaned: 'Orphaned',
  failed: 'Failed for good',
  done: 'Done',
};
const KINDS = { declared: 'Declared jobs', stored: 'Stored tasks', function: 'Function tasks' };
const DUE: [string, string][] = [
  ['true', 'Due now'],
  ['false', 'Due later'],
];

export function TasksPage(): VNode {
  const { query } = useRoute();
  const { search: typed, state, due, kind, handler, cursor } = query;
  const search = useDebounced(typed?.trim());
  // Each kind has its own list, or thousands of one-offs would bury the few declared jobs.
  const kinds = kind || handler ? [kind || 'stored'] : Object.keys(KINDS);
  const fresh = useResources<Page<Task>>(
    kinds.map((kind) => {
      const limit = kinds.length > 1 && kind !== 'declared' ? PREVIEW_ROWS : undefined;
      const page = { limit, cursor: kinds.length > 1 ? undefined : cursor };
      return withQuery('', {
        ...filterOf({ ...query, search }),
        kind,
        ...page,
        recentRuns: RECENT_RUNS,
      });
    }),
  );
  const lists = useSteadyLists(fresh);
  const tasks = lists.data?.flatMap(({ items }) => items) ?? [];
  const nodes = useResource<{ items: ClusterNode[] }>('/-/nodes', null);
  const handlers = [
    ...(nodes.data?.items.flatMap((node) => node.handlers) ?? []),
    ...tasks.map((task) => task.handler),
    handler,
  ].filter((name) => typeof name === 'string');
  // A bulk action ignores the other filters, so it is hidden while one is set.
  const offersBulk = state === 'failed' && !typed && !kind && !due && tasks.length > 0;
  const none = (
    <NoTasks isFiltered={Boolean(search || state || due || kind || handler || cursor)} />
  );

  return (
    <>
      <PageHeader title="Tasks">
        {offersBulk && <FailedActions handler={handler} pages={lists.data!} />}
      </PageHeader>
      <div class="actions task-filters" onKeyDown={(event) => void openOnlyResult(event, query)}>
        <SearchBox label="Search by name" parameter="search" />
        <Select label="Due" parameter="due" all="Due at any time" choices={DUE} />
        <Select label="Kind" parameter="kind" all="All kinds" choices={Object.entries(KINDS)} />
        <Select
          label="Handler"
          parameter="handler"
          all="All handlers"
          choices={[...new Set(handlers)].sort().map((name) => [name, name])}
        />
      </div>
      <Filter label="State" parameter="state" choices={STATES} />
      <WhenLoaded resource={lists} empty={tasks.length === 0 && <Card>{none}</Card>}>
        {(pages) =>
          pages.map((page) => (
            <KindList key={page.items[0]?.kind} page={page} isAlone={pages.length === 1} />
          ))
        }
      </WhenLoaded>
    </>
  );
}

/** Finished tasks would bury the others, so "All" has them only in a search. */
function filterOf({ search: typed, state, due, kind, handler }: Route['query']): Query {
  const search = typed?.trim();
  return { search, state, due, kind, handler, includeDone: search && !state ? true : undefined };
}

/** Handles Enter in the search. It asks anew, because the list may still be that of an earlier text. */
async function openOnlyResult(event: KeyboardEvent, query: Route['query']): Promise<void> {
  const { key, isComposing, target } = event;
  if (key !== 'Enter' || isComposing || !(target instanceof HTMLInputElement)) return;
  const askedOn = location.hash;
  const path = withQuery('', { ...filterOf({ ...query, search: target.value }), limit: 2 });
  // The list below fails for the same cause, and shows it.
  const found = await request<Page<Task>>('GET', path).catch(() => undefined);
  const [only, other] = found?.items ?? [];
  if (only && !other && location.hash === askedOn) location.hash = linkToTask(only.name);
}

function KindList({ page, isAlone }: { page: Page<Task>; isAlone: boolean }): VNode | null {
  const kind = page.items[0]?.kind;
  if (!kind) return null;
  return (
    <Card title={KINDS[kind]}>
      <TasksTable tasks={page.items} />
      {isAlone ? (
        <Pager nextCursor={page.nextCursor} />
      ) : (
        page.nextCursor && (
          <footer>
            <a href={linkWith({ kind })} onClick={() => scrollTo(0, 0)}>
              All {KINDS[kind].toLowerCase()}
            </a>
          </footer>
        )
      )}
    </Card>
  );
}

function NoTasks({ isFiltered }: { isFiltered: boolean }): VNode {
  return isFiltered ? (
    <Empty icon="search" title="No task matches">
      <a href={linkTo('tasks')}>Show all tasks</a>
    </Empty>
  ) : (
    <Empty icon="tasks" title="No tasks yet">
      Put <code>@Cron</code> on a provider's method, or call <code>DynamicTaskService</code>.
    </Empty>
  );
}
