import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { useNow } from '../shared/clock.js';
import { Card, PageHeader, TaskLink } from '../components/basics.js';
import { Filter, UntilPicker } from '../components/filters.js';
import { Icon } from '../components/icon.js';
import { endOf, Swimlanes } from '../components/swimlanes.js';
import { WhenLoaded } from '../components/states.js';
import { capitalize, formatTime } from '../shared/format.js';
import { linkWith, useRoute } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { type ClusterNode, type Page, type Run, RUN_STATUSES } from '../shared/types.js';

const MINUTE = 60_000;
const MAX_RUNS = 500;
const SPANS = { '1m': '1 min', '': '5 min', '60m': '1 hour', '360m': '6 hours', '1440m': '1 day' };

export function TimelinePage(): VNode {
  const { span: chosen = '', until, name } = useRoute().query;
  const now = useNow();
  const span = ((Object.hasOwn(SPANS, chosen) && parseInt(chosen)) || 5) * MINUTE;
  const to = Date.parse(until ?? '') || now;
  const period = { from: to - span, to };
  // `since` is rounded, so that the request's path does not change every second.
  const since = new Date(Math.floor(period.from / span) * span).toISOString();
  const runs = useResource<Page<Run>>(
    withQuery('/-/runs', { name, since, until, limit: MAX_RUNS }),
  );
  const nodes = useResource<{ items: ClusterNode[] }>('/-/nodes', 15_000);

  // With more runs than one page holds, nothing is known before the oldest of them.
  const oldest = runs.data?.nextCursor ? runs.data.items.at(-1)?.finishedAt : null;
  const knownFrom = Math.max(period.from, oldest ? Date.parse(oldest) : 0);
  const later = to + span < now ? new Date(to + span).toISOString() : null;
  const steps = (
    <div class="actions filters">
      <UntilPicker />
      <div class="actions">
        <a class="button small" href={linkWith({ until: new Date(knownFrom).toISOString() })}>
          <Icon name="left" /> Earlier
        </a>
        {until && (
          <a class="button small" href={linkWith({ until: later })}>
            Later <Icon name="right" />
          </a>
        )}
      </div>
    </div>
  );
  return (
    <>
      <PageHeader title="Timeline" note="Which node ran what, and when.">
        <Filter label="Span" parameter="span" choices={SPANS} />
      </PageHeader>
      {name && (
        <p class="muted">
          Only the runs of <TaskLink name={name} />.{' '}
          <a href={linkWith({ name: null })}>Show all tasks</a>
        </p>
      )}
      <Card title={`${formatTime(knownFrom)} to ${until ? formatTime(to) : 'now'}`} aside={steps}>
        <WhenLoaded resource={runs}>
          {({ items }) => (
            <Swimlanes
              runs={items.filter((run) => endOf(run, to) >= period.from)}
              liveNodes={nodes.data?.items.map(({ nodeId }) => nodeId)}
              period={{ from: knownFrom, to }}
            />
          )}
        </WhenLoaded>
        <footer class="legend">
          {knownFrom > period.from && (
            <small>Narrowed to the newest {MAX_RUNS} runs of this span.</small>
          )}
          {RUN_STATUSES.map((status) => (
            <span key={status} class="row">
              <i class="dot" data-tone={status} /> {capitalize(status)}
            </span>
          ))}
        </footer>
      </Card>
    </>
  );
}
