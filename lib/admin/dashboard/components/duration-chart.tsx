import type { VNode } from 'preact';
import { formatDuration, formatTime, summarizeRun } from '../shared/format.js';
import { linkToRun, runKey } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Fact } from './basics.js';
import { Empty } from './states.js';

const MIN_SLOTS = 24;

/** Draws a bar for each run, newest on the right. Keyboard users have the same data in the runs table. */
export function DurationChart({ runs }: { runs: Run[] }): VNode {
  const timed = runs.filter((run) => run.durationMs !== null && run.finishedAt !== null).reverse();
  if (timed.length === 0) {
    return (
      <Empty icon="runs" title="No durations yet">
        The chart fills as history records runs.
      </Empty>
    );
  }
  const sorted = timed.map((run) => run.durationMs!).sort((a, b) => a - b);
  const quantile = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1]!;
  const top = roundUp(quantile(1));
  const succeeded = timed.filter((run) => run.status === 'succeeded').length;
  const width = `${100 / Math.max(MIN_SLOTS, timed.length)}%`;
  return (
    <div class="padded">
      <dl class="facts figures">
        <Fact term="Succeeded">
          {succeeded} of {timed.length}
        </Fact>
        <Fact term="Median">{formatDuration(quantile(0.5))}</Fact>
        <Fact term="95th percentile">{formatDuration(quantile(0.95))}</Fact>
        <Fact term="Longest">{formatDuration(quantile(1))}</Fact>
      </dl>
      <div class="chart" role="img" aria-label={`Durations of the last ${timed.length} runs`}>
        <div class="scale">
          <small>{formatDuration(top)}</small>
          <small>{formatDuration(top / 2)}</small>
          <small>0</small>
        </div>
        <div class="bars">
          {timed.map((run) => (
            <a
              key={runKey(run)}
              href={linkToRun(run)}
              title={summarizeRun(run)}
              tabIndex={-1}
              style={{ width }}
            >
              <i data-tone={run.status} style={{ height: `${(100 * run.durationMs!) / top}%` }} />
            </a>
          ))}
        </div>
        <div class="range">
          <small>{timed.length >= MIN_SLOTS && formatTime(timed[0]!.finishedAt!)}</small>
          <small>{formatTime(timed.at(-1)!.finishedAt!)}</small>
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
