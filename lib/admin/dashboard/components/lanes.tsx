import type { VNode } from 'preact';
import { formatMark, plural, summarize } from '../shared/format.js';
import { linkTo, linkToRun, linkToTask, runKey } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Icon } from './icon.js';
import { Empty } from './states.js';

const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600].map(
  (seconds) => seconds * 1000,
);
const MOST_MARKS = 6;

interface Period {
  from: number;
  to: number;
}

/** Where a time lies in the period, in percent. */
function shareOf(time: number, { from, to }: Period): number {
  return 100 * Math.min(1, Math.max(0, (time - from) / (to - from || 1)));
}

/** The times in the period that are round on the local clock. */
function marksOf({ from, to }: Period): { time: number; label: string }[] {
  const step = STEPS.find((size) => (to - from) / size <= MOST_MARKS) ?? STEPS.at(-1)!;
  const offset = new Date(to).getTimezoneOffset() * 60_000;
  const marks = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step) {
    marks.push({ time, label: formatMark(time, step) });
  }
  return marks;
}

export function endOf(run: Run, now: number): number {
  return run.finishedAt === null ? now : Date.parse(run.finishedAt);
}

function groupBy(runs: Run[], keyOf: (run: Run) => string, keys: string[] = []): [string, Run[]][] {
  const groups = new Map<string, Run[]>(keys.map((key) => [key, []]));
  for (const run of runs) groups.set(keyOf(run), [...(groups.get(keyOf(run)) ?? []), run]);
  return [...groups].sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }));
}

/** A group for each node, with a lane for each job or handler that ran there. */
export function Lanes(props: { runs: Run[]; liveNodes?: string[]; period: Period }): VNode {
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
          {marksOf(period).map(({ time, label }) => (
            <small key={time} style={{ left: `${shareOf(time, period)}%` }}>
              <span>{label}</span>
            </small>
          ))}
        </div>
      </div>
      {groupBy(runs, (run) => run.node ?? 'No node', liveNodes).map(([node, runs]) => (
        <section key={node} aria-label={node}>
          <h3>
            <Icon name="nodes" /> {node} <small>{plural(runs.length, 'run')}</small>
            {liveNodes?.includes(node) === false && runs[0]?.node && <span class="tag">gone</span>}
          </h3>
          {groupBy(runs, (run) => run.handler ?? run.name).map(([label, runs]) => (
            <Lane key={label} label={label} runs={runs} period={period} />
          ))}
        </section>
      ))}
    </div>
  );
}

/** The runs of one job, or of all the tasks of one handler. */
function Lane({ label, runs, period }: { label: string; runs: Run[]; period: Period }): VNode {
  const href = runs[0]?.handler ? linkTo('tasks', { handler: label }) : linkToTask(label);
  return (
    <div class="lane">
      <a class="plain clip" href={href} title={label}>
        {label}
      </a>
      <div class="track">
        {runs.map((run) => {
          const start = shareOf(Date.parse(run.startedAt ?? run.scheduledAt), period);
          const end = shareOf(endOf(run, period.to), period);
          return (
            <a
              key={runKey(run)}
              href={linkToRun(run)}
              aria-label={`${run.name}, ${summarize(run)}`}
              title={`${run.name}\n${summarize(run)}`}
              data-tone={run.status}
              // Hundreds of tab stops would bury the few that matter.
              tabIndex={run.status === 'succeeded' ? -1 : 0}
              style={{ right: `${100 - end}%`, width: `${end - start}%` }}
            />
          );
        })}
      </div>
    </div>
  );
}
