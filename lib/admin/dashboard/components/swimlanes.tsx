import type { VNode } from 'preact';
import { formatAxisLabel, plural, summarizeRun } from '../shared/format.js';
import { linkTo, linkToRun, linkToTask, runKey } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Icon } from './icon.js';
import { Empty } from './states.js';

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600].map(
  (seconds) => seconds * 1000,
);
const MAX_AXIS_LABELS = 6;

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

export function endOf(run: Run, now: number): number {
  return run.finishedAt === null ? now : Date.parse(run.finishedAt);
}

function groupBy(runs: Run[], keyOf: (run: Run) => string, keys: string[] = []): [string, Run[]][] {
  const groups = new Map<string, Run[]>(keys.map((key) => [key, []]));
  for (const run of runs) groups.set(keyOf(run), [...(groups.get(keyOf(run)) ?? []), run]);
  return [...groups].sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
}

/** Draws a group for each node, with a swimlane for each job or handler that ran there. */
export function Swimlanes(props: { runs: Run[]; liveNodes?: string[]; period: Period }): VNode {
  const { runs, liveNodes, period } = props;
  if (runs.length === 0) {
    return (
      <Empty icon="timeline" title="No runs in this span">
        Choose a longer or an earlier one.
      </Empty>
    );
  }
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
      {groupBy(runs, (run) => run.node ?? 'No node', liveNodes).map(([node, runs]) => (
        <section key={node} aria-label={node}>
          <h3 class="row">
            <Icon name="nodes" /> {node} <small>{plural(runs.length, 'run')}</small>
            {liveNodes?.includes(node) === false && runs[0]?.node && <span class="tag">gone</span>}
          </h3>
          {groupBy(runs, (run) => run.handler ?? run.name).map(([label, runs]) => (
            <Swimlane key={label} label={label} runs={runs} period={period} />
          ))}
        </section>
      ))}
    </div>
  );
}

function Swimlane({ label, runs, period }: { label: string; runs: Run[]; period: Period }): VNode {
  const href = runs[0]?.handler ? linkTo('tasks', { handler: label }) : linkToTask(label);
  return (
    <div class="lane">
      <a class="plain clip" href={href} title={label}>
        {label}
      </a>
      <div class="track">
        {runs.map((run) => {
          const start = percentOf(Date.parse(run.startedAt ?? run.scheduledAt), period);
          const end = percentOf(endOf(run, period.to), period);
          return (
            <a
              key={runKey(run)}
              href={linkToRun(run)}
              aria-label={`${run.name}, ${summarizeRun(run)}`}
              title={`${run.name}\n${summarizeRun(run)}`}
              data-tone={run.status}
              // Succeeded runs get no tab stop, because hundreds of them would bury the failures.
              tabIndex={run.status === 'succeeded' ? -1 : 0}
              style={{ right: `${100 - end}%`, width: `${end - start}%` }}
            />
          );
        })}
      </div>
    </div>
  );
}
