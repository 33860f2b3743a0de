import type { VNode } from 'preact';
import { formatDuration, formatTime, shownStatus, summarizeRun } from '../shared/format.js';
import { linkToRun, runKey } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Fact } from './basics.js';
import { Empty } from './states.js';

const MIN_SLOTS = 24;

/**
 * Draws a bar for each run, newest on the right. Keyboard users have the same data in the runs table.
 * A run that nobody saw end, such as a lost one, gets a hatched column and stays out of the times.
 */
export function DurationChart({ runs }: { runs: Run[] }): VNode {
  const ended = runs.filter((run) => run.startedAt !== null && run.finishedAt !== null).reverse();
  if (ended.length === 0) {
    return (
      <Empty icon="runs" title="No durations yet">
        The chart fills as history records runs.
      </Empty>
    );
  }
  const sorted = ended.flatMap((run) => run.durationMs ?? []).sort((a, b) => a - b);
  const quantile = (share: number): string =>
    sorted.length === 0 ? '—' : formatDuration(sorted[Math.ceil(share * sorted.length) - 1]!);
  const top = roundUp(sorted.at(-1) ?? 0);
  const succeeded = ended.filter((run) => run.status === 'succeeded').length;
  // An abort says nothing about the task, so it counts neither way.
  const unaborted = ended.filter((run) => !run.aborted).length;
  const width = `${100 / Math.max(MIN_SLOTS, ended.length)}%`;
  return (
    <div class="padded">
      <dl class="facts figures">
        <Fact term="Succeeded">
          {succeeded} of {unaborted}
        </Fact>
        <Fact term="Median">{quantile(0.5)}</Fact>
        <Fact term="95th percentile">{quantile(0.95)}</Fact>
        <Fact term="Longest">{quantile(1)}</Fact>
      </dl>
      <div class="chart" role="img" aria-label={`Durations of the last ${ended.length} runs`}>
        <div class="scale">
          <small>{formatDuration(top)}</small>
          <small>{formatDuration(top / 2)}</small>
          <small>0</small>
        </div>
        <div class="bars">
          {ended.map((run) => (
            <a
              key={runKey(run)}
              href={linkToRun(run)}
              title={summarizeRun(run)}
              tabIndex={-1}
              style={{ width }}
            >
              <i
                class={run.durationMs === null ? 'unknown' : undefined}
                data-tone={shownStatus(run)}
                style={{ height: `${(100 * (run.durationMs ?? top)) / top}%` }}
              />
            </a>
          ))}
        </div>
        <div class="range">
          <small>{ended.length >= MIN_SLOTS && formatTime(ended[0]!.finishedAt!)}</small>
          <small>{formatTime(ended.at(-1)!.finishedAt!)}</small>
        </div>
      </div>
    </div>
  );
}

/** Returns a round maximum for the axis, whose half is round too. */
function roundUp(milliseconds: number): number {
  const unit = [3_600_000, 60_000].find((size) => milliseconds > size) ?? 1;
  const magnitude = unit * 10 ** Math.floor(Math.log10(Math.max(milliseconds / unit, 1)));
  const steps = [2, 4, 6, 8, 10].map((step) => step * magnitude);
  return steps.find((top) => top >= milliseconds) ?? milliseconds;
}
