import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { useNow } from '../shared/clock.js';
import { Card, PageHeader, TaskLink } from '../components/basics.js';
import { Filter, TimePicker } from '../components/filters.js';
import { Icon } from '../components/icon.js';
import { countOf, Swimlanes, type Timeline } from '../components/swimlanes.js';
import { WhenLoaded } from '../components/states.js';
import { capitalize, formatCount, formatTime, shownStatus } from '../shared/format.js';
import { linkTo, linkWith, useRoute } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { type ClusterNode, RUN_STATUSES } from '../shared/types.js';

const MINUTE = 60_000;
const SPANS = { '1m': '1 min', '': '5 min', '60m': '1 hour', '360m': '6 hours', '1440m': '1 day' };
/** A long span costs the database more to check, and moves by less than a pixel in this time. */
const LONG_SPAN_INTERVAL = 15_000;

export function TimelinePage(): VNode {
  const { span: chosen = '', until, name } = useRoute().query;
  const minutes = (Object.hasOwn(SPANS, chosen) && parseInt(chosen)) || 5;
  const timeline = useResource<Timeline>(
    withQuery('/-/timeline', { name, span: `${minutes}m`, to: until }),
    minutes > 60 ? LONG_SPAN_INTERVAL : undefined,
  );
  const nodes = useResource<{ items: ClusterNode[] }>('/-/nodes', 15_000);
  const { data } = timeline;
  const title = data ? `${formatTime(data.from)} to ${formatTime(data.to)}` : 'Runs';
  const steps = <Steps span={minutes * MINUTE} shownTo={timeline.stale ? undefined : data?.to} />;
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
      <Card title={title} aside={steps}>
        <WhenLoaded resource={timeline}>
          {(timeline) => (
            <>
              <Swimlanes timeline={timeline} liveNodes={nodes.data?.items} />
              <Legend timeline={timeline} name={name} />
            </>
          )}
        </WhenLoaded>
      </Card>
    </>
  );
}

/** Moves by exactly one span from the one that is shown, so that no time is passed over. */
function Steps({ span, shownTo }: { span: number; shownTo?: string }): VNode {
  const { until } = useRoute().query;
  const now = useNow();
  const to = Date.parse(until || (shownTo ?? '')) || now;
  const linkUntil = (time: number): string => linkWith({ until: new Date(time).toISOString() });
  return (
    <div class="actions filters">
      <TimePicker label="Until" parameter="until" unset="Now" />
      <div class="actions">
        <a class="button small" href={linkUntil(to - span)}>
          <Icon name="left" /> Earlier
        </a>
        {until && to < now && (
          <a class="button small" href={linkUntil(to + span)}>
            Later <Icon name="right" />
          </a>
        )}
      </div>
    </div>
  );
}

/** Counts each status in the span, and leads to the list of those runs. */
function Legend({ timeline, name }: { timeline: Timeline; name?: string }): VNode {
  const { from: since, to: until, folded, lanes } = timeline;
  const marks = lanes.flatMap((lane) => lane.marks);
  return (
    <footer class="legend">
      {folded && <small>Too many tasks ran in this span to give each a lane.</small>}
      {[...RUN_STATUSES, 'aborted'].map((status) => {
        const count = countOf(marks.filter((mark) => shownStatus(mark) === status));
        const filter = status === 'aborted' ? { aborted: true } : { status };
        return (
          <a key={status} class="row" href={linkTo('runs', { name, ...filter, since, until })}>
            <i class="dot" data-tone={status} /> {capitalize(status)}{' '}
            {count > 0 && <strong>{formatCount(count)}</strong>}
          </a>
        );
      })}
    </footer>
  );
}
