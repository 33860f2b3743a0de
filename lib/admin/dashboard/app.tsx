import type { FunctionComponent, VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { apiBase, readOnly } from './shared/api.js';
import { setDatabaseTime } from './shared/clock.js';
import { countProblems } from './components/attention.js';
import { Confirmation, Toasts } from './components/feedback.js';
import { HoldBanners } from './components/holds.js';
import { Icon, type IconName } from './components/icon.js';
import { LiveSwitch, ThemeSwitch } from './components/preferences.js';
import { RunDialog } from './components/run-dialog.js';
import { Empty, HistoryNotice, Outdated } from './components/states.js';
import { localZone, plural } from './shared/format.js';
import { CalendarPage } from './pages/calendar.js';
import { CalendarsPage } from './pages/calendars.js';
import { LimitsPage } from './pages/limits.js';
import { NodesPage } from './pages/nodes.js';
import { OverviewPage } from './pages/overview.js';
import { RunsPage } from './pages/runs.js';
import { TaskPage } from './pages/task.js';
import { TasksPage } from './pages/tasks.js';
import { TimelinePage } from './pages/timeline.js';
import { linkTo, useRoute } from './shared/router.js';
import { type Resource, useResource, useResources } from './shared/resource.js';
import type { Cluster, Health, Hold, Overview } from './shared/types.js';

interface Section {
  page: string;
  title: string;
  icon?: IconName;
  /** The list that this page shows one item of, which the query's `name` picks. */
  list?: string;
  View: FunctionComponent<{ cluster: Resource<Cluster> }>;
}

const SECTIONS: Section[] = [
  { page: '', title: 'Overview', icon: 'overview', View: OverviewPage },
  { page: 'tasks', title: 'Tasks', icon: 'tasks', View: TasksPage },
  { page: 'task', title: 'Task', list: 'tasks', View: TaskPage },
  { page: 'runs', title: 'Runs', icon: 'runs', View: RunsPage },
  { page: 'timeline', title: 'Timeline', icon: 'timeline', View: TimelinePage },
  { page: 'limits', title: 'Limits', icon: 'limits', View: LimitsPage },
  { page: 'calendars', title: 'Calendars', icon: 'calendar', View: CalendarsPage },
  { page: 'calendar', title: 'Calendar', list: 'calendars', View: CalendarPage },
  { page: 'nodes', title: 'Nodes', icon: 'nodes', View: NodesPage },
];

const PAGES_WITHOUT_HISTORY = ['limits', 'nodes', 'calendars', 'calendar'];

export function App(): VNode {
  const { page, query } = useRoute();
  // Holds are read by themselves, so that their banners do not wait for the costly counts.
  const holds = useResource<{ items: Hold[] }>('/-/holds').data?.items;
  const cluster = useCluster(holds, page === '' ? undefined : 30_000);
  const overview = cluster.data?.overview;
  const main = useRef<HTMLElement>(null);
  const section = SECTIONS.find((section) => section.page === page);
  const view = section?.list ? `${page} ${query.name}` : page;
  const firstView = useRef<string | null>(view);

  useLayoutEffect(() => {
    if (overview && cluster.times) setDatabaseTime(overview.now, cluster.times);
  }, [overview]);
  useLayoutEffect(() => {
    document.title = `${(section?.list && query.name) || (section?.title ?? 'Not found')} · Scheduler`;
    if (view === firstView.current) return;
    firstView.current = null;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view]);

  return (
    <>
      <button class="button skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="sidebar">
        <a class="brand row" href={linkTo('')}>
          <img src={`${apiBase}/-/icon.svg`} alt="" width="30" height="30" />
          <span>
            <strong class="clip">Scheduler</strong>
            <small class="clip">{overview?.namespace ?? '…'}</small>
          </span>
        </a>
        <Navigation
          current={section?.list ?? page}
          problems={cluster.data ? countProblems(cluster.data) : 0}
        />
        <div class="preferences">
          {readOnly && <span class="tag">Read-only</span>}
          <LiveSwitch />
          <ThemeSwitch />
          <small class="zone">Times are in {localZone}</small>
          <small>
            <a href={`${apiBase}/-/openapi.json`}>OpenAPI document</a>
          </small>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <Outdated />
        <HoldBanners holds={holds ?? cluster.data?.holds ?? []} />
        {!PAGES_WITHOUT_HISTORY.includes(page) && <HistoryNotice />}
        <Content key={view} section={section} cluster={cluster} />
      </main>
      {query.run && <RunDialog key={query.run} id={query.run} />}
      <Confirmation />
      <Toasts />
    </>
  );
}

function useCluster(holds: Hold[] | undefined, interval?: number): Resource<Cluster> {
  const both = useResources(['/-/overview', '/-/health'], interval);
  const [overview, health] = (both.data ?? []) as [Overview?, Health?];
  // During a deploy, a node of an older release may answer, and it reports no holds.
  const inForce = holds ?? health?.holds ?? [];
  return { ...both, data: overview && health && { overview, health, holds: inForce } };
}

function Navigation({ current, problems }: { current: string; problems: number }): VNode {
  const countLabel = plural(problems, 'problem');
  return (
    <nav aria-label="Pages">
      {SECTIONS.filter(({ icon }) => icon).map(({ page, title, icon }) => (
        <a key={page} href={linkTo(page)} aria-current={page === current ? 'page' : undefined}>
          <Icon name={icon!} />
          {title}
          {page === '' && problems > 0 && (
            <span class="count" data-tone="failed" role="img" aria-label={countLabel}>
              {problems}
            </span>
          )}
        </a>
      ))}
    </nav>
  );
}

function Content(props: { section?: Section; cluster: Resource<Cluster> }): VNode {
  const [error] = useErrorBoundary();
  if (error) {
    return (
      <Empty icon="alert" title="This page cannot be shown">
        {String(error)}
      </Empty>
    );
  }
  if (props.section) return <props.section.View cluster={props.cluster} />;
  return (
    <Empty icon="search" title="There is no such page">
      <a href={linkTo('')}>Go to the overview</a>
    </Empty>
  );
}
