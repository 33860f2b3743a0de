import type { VNode } from 'preact';
import { useNow } from '../shared/clock.js';
import { formatCount, formatElapsed } from '../shared/format.js';
import type { Run } from '../shared/types.js';

type Progress = NonNullable<Run['progress']>;

/** A run that is this far past its estimate no longer has the pace that the estimate assumed. */
const OVERRUN_MS = 10_000;

/** Shows what a run has reported: a bar and the time left if it knows its total, and its message. */
export function RunProgress({ run, compact }: { run: Run; compact?: boolean }): VNode | null {
  const { progress } = run;
  if (!progress) return null;
  const { done, total, message } = progress;
  const percent = done === null || !total ? null : Math.min(100, Math.floor((100 * done) / total));
  const amount = describeAmount(progress);
  const parts = compact && percent !== null ? [] : [amount];
  if (percent !== null) parts.push(`${percent}%`);
  return (
    <div class="progress" title={[amount, message].filter(Boolean).join(': ')}>
      {percent !== null && (
        <div
          class="meter"
          role="progressbar"
          aria-label={`Progress of ${run.name}`}
          aria-valuenow={percent}
        >
          <i data-tone="running" style={{ width: `${percent}%` }} />
        </div>
      )}
      <small class={compact ? 'clip' : undefined}>
        {parts.filter(Boolean).join(' · ')}
        <TimeLeft progress={progress} />
      </small>
      {message && (!compact || done === null) && (
        <small class={compact ? 'clip' : undefined}>{message}</small>
      )}
    </div>
  );
}

function describeAmount({ done, total }: Progress): string {
  if (done === null) return '';
  return total === null
    ? `${formatCount(done)} done`
    : `${formatCount(done)} of ${formatCount(total)}`;
}

function TimeLeft({ progress }: { progress: Progress }): VNode | null {
  const now = useNow();
  if (progress.expectedEndAt === null) return null;
  const left = Date.parse(progress.expectedEndAt) - now;
  if (left >= 1000) return <> · about {formatElapsed(left)} left</>;
  if (left > -OVERRUN_MS) return <> · nearly done</>;
  return <> · last reported {formatElapsed(now - Date.parse(progress.reportedAt))} ago</>;
}
