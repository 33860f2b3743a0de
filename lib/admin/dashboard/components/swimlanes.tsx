import type { VNode } from 'preact';
import type * as View from '../../../task/run/timeline.js';
import {
  compareNames,
  formatAxisLabel,
  formatDuration,
  formatTime,
  plural,
  shownStatus,
} from '../shared/format.js';
import { linkTo, linkToRun, linkToTask } from '../shared/router.js';
import type { ClusterNode, Json } from '../shared/types.js';
import { Icon } from './icon.js';
import { Empty } from './states.js';

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600].map(
  (seconds) => seconds * 1000,
);
const MAX_AXIS_LABELS = 6;
const TRACKS = [
  ['running', 'succeeded'],
  ['failed'],
  ['lost'],
  ['aborted'],
  ['skipped'],
  ['missed'],
];

export type Timeline = Json<View.Timeline>;
type Lane = Json<View.TimelineLane>;
type Mark = Json<View.TimelineMark>;

interface Period {
  from: number;
  to: number;
}

/** Returns the position of a time in the period, in percent. */
function percentOf(time: number, { from, to }: Period): number {
  return 100 * Math.min(1, Math.max(0, (time - from) / (to - from || 1)));
}

/** Returns the axis labels: the times in the period that are round on the local clock. */
function axisLabels({ from, to }: Period): { time: number; label: string }[] {
  const step = STEPS.find((size) => (to - from) / size <= MAX_AXIS_LABELS) ?? STEPS.at(-1)!;
  const offset = new Date(to).getTimezoneOffset() * 60_000;
  const labels = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step) {
    labels.push({ time, label: formatAxisLabel(time, step) });
  }
  return labels;
}

/** Draws a group for each node, with a swimlane for each job or handler that ran there. */
export function Swimlanes(props: { timeline: Timeline; liveNodes?: ClusterNode[] }): VNode {
  const { timeline, liveNodes } = props;
  if (timeline.lanes.length === 0) {
    return (
      <Empty icon="timeline" title="No runs in this span">
        Choose a longer or an earlier one.
      </Empty>
    );
  }
  const period = { from: Date.parse(timeline.from), to: Date.parse(timeline.to) };
  // A live node is listed even if it ran nothing, unless it started after the span.
  const present = liveNodes?.filter(({ startedAt }) => Date.parse(startedAt) <= period.to) ?? [];
  const nodes = [
    ...present.map(({ nodeId }) => nodeId),
    ...timeline.lanes.flatMap(({ node }) => node ?? []),
  ];
  const groups: (string | null)[] = [...new Set(nodes)].sort(compareNames);
  if (timeline.lanes.some(({ node }) => node === null)) groups.push(null);
  return (
    <div class="timeline">
      <div class="lane axis" aria-hidden="true">
        <span />
        <div>
          {axisLabels(period).map(({ time, label }) => (
            <small key={time} style={{ left: `${percentOf(time, period)}%` }}>
              <span>{label}</span>
            </small>
          ))}
        </div>
      </div>
      {groups.map((node) => (
        <NodeLanes
          key={node ?? ''}
          node={node}
          lanes={timeline.lanes.filter((lane) => lane.node === node)}
          isGone={node !== null && liveNodes?.some(({ nodeId }) => nodeId === node) === false}
          period={period}
        />
      ))}
    </div>
  );
}

function NodeLanes(props: {
  node: string | null;
  lanes: Lane[];
  isGone: boolean;
  period: Period;
}): VNode {
  const { node, lanes, isGone, period } = props;
  const title = node ?? 'Did not run';
  const count = countOf(lanes.flatMap(({ marks }) => marks));
  return (
    <section aria-label={title}>
      <h3 class="row">
        <Icon name={node === null ? 'clock' : 'nodes'} /> {title}{' '}
        <small>{plural(count, node === null ? 'tick' : 'run')}</small>
        {isGone && <span class="tag">gone</span>}
      </h3>
      {lanes
        .toSorted((a, b) => compareNames(labelOf(a), labelOf(b)))
        .map((lane) => (
          <Swimlane key={`${lane.handler}/${lane.name}`} lane={lane} period={period} />
        ))}
    </section>
  );
}

/** Each status has a track of its own, so that no mark hides one of another status. */
function Swimlane({ lane, period }: { lane: Lane; period: Period }): VNode {
  const { handler, name, marks } = lane;
  const label = labelOf(lane);
  const tracks = TRACKS.map((statuses) =>
    marks.filter((mark) => statuses.includes(shownStatus(mark))),
  );
  return (
    <div class="lane">
      <a
        class="plain clip"
        href={name === null ? linkTo('tasks', { handler }) : linkToTask(name)}
        title={label}
      >
        {label}
      </a>
      <div>
        {tracks.map(
          (track, index) =>
            track.length > 0 && <Track key={index} marks={track} lane={lane} period={period} />,
        )}
      </div>
    </div>
  );
}

/** A mark's height tells how many runs it stands for, compared with the others of its track. */
function Track({ marks, lane, period }: { marks: Mark[]; lane: Lane; period: Period }): VNode {
  const most = Math.max(...marks.map(({ count }) => count));
  return (
    <div class="track">
      {marks.map((mark) => (
        <MarkLink
          key={`${mark.status} ${mark.from}`}
          mark={mark}
          share={mark.count / most}
          lane={lane}
          period={period}
        />
      ))}
    </div>
  );
}

function MarkLink(props: { mark: Mark; share: number; lane: Lane; period: Period }): VNode {
  const { mark, share, lane, period } = props;
  const start = percentOf(Date.parse(mark.from), period);
  const end = percentOf(Date.parse(mark.to), period);
  const subject = mark.run?.name ?? labelOf(lane);
  const summary = summarizeMark(mark, lane);
  return (
    <a
      href={linkToMark(mark, lane, period)}
      aria-label={`${subject}, ${summary}`}
      title={`${subject}\n${summary}`}
      // A lost run ended at some time between its start and when the loss was noticed.
      class={mark.status === 'lost' ? 'unknown' : undefined}
      data-tone={shownStatus(mark)}
      // Succeeded runs get no tab stop, because hundreds of them would bury the failures.
      tabIndex={mark.status === 'succeeded' ? -1 : 0}
      style={{ right: `${100 - end}%`, width: `${end - start}%`, scale: `1 ${(1 + share) / 2}` }}
    />
  );
}

/** Leads to the mark's only run, or else to the list of its runs. */
function linkToMark(mark: Mark, { node, handler, name }: Lane, period: Period): string {
  const { status, aborted, run } = mark;
  if (run) return linkToRun({ ...run, status });
  const since = new Date(Math.max(Date.parse(mark.from), period.from)).toISOString();
  const until = new Date(Math.min(Date.parse(mark.to), period.to)).toISOString();
  return linkTo('runs', { name, handler, node, status, aborted: aborted || null, since, until });
}

function summarizeMark(mark: Mark, { node }: Lane): string {
  const { status, count, from, to } = mark;
  const where = node === null ? '' : ` on ${node}`;
  if (count > 1) {
    const what = plural(count, node === null ? 'tick' : 'run');
    return `${formatTime(from)} to ${formatTime(to)}: ${what} ${shownStatus(mark)}${where}`;
  }
  const start = `${formatTime(from)}: ${shownStatus(mark)}`;
  if (status === 'lost') return `${start}${where}, noticed ${formatTime(to)}`;
  if (!['succeeded', 'failed'].includes(shownStatus(mark))) return start + where;
  return `${start} after ${formatDuration(Date.parse(to) - Date.parse(from))}${where}`;
}

function labelOf({ handler, name }: Lane): string {
  return handler ?? name ?? 'All tasks';
}

/** Returns how many runs or ticks the marks stand for. */
export function countOf(marks: Mark[]): number {
  return marks.reduce((sum, { count }) => sum + count, 0);
}
