import type { VNode } from 'preact';
import { withQuery } from '../shared/api.js';
import { formatDuration, formatTime, plural, shownStatus } from '../shared/format.js';
import { closeRun, parseRunKey, runKey } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import type { Page, Run } from '../shared/types.js';
import { Badge, Fact, TaskLink } from './basics.js';
import { Dialog } from './dialog.js';
import { ErrorDetails } from './error-details.js';
import { RunDuration } from './runs-table.js';
import { Empty, WhenLoaded } from './states.js';

/** Shows a finished run. The dialog fetches the run itself, so it stays while the list behind it changes. */
export function RunDialog({ id }: { id: string }): VNode {
  const { name, finishedAt } = parseRunKey(id);
  const [since, until] = [finishedAt, finishedAt + 1].map((time) => new Date(time).toISOString());
  const runs = useResource<Page<Run>>(
    withQuery('/-/runs', { name, since, until, limit: 500 }),
    null,
  );
  return (
    <Dialog title={`Run of ${name}`} onClose={closeRun} wide>
      <WhenLoaded resource={runs}>
        {({ items }) => {
          const run = items.find((item) => runKey(item) === id);
          if (run) return <RunDetails run={run} />;
          return <Empty icon="search" title="History no longer has this run" />;
        }}
      </WhenLoaded>
    </Dialog>
  );
}

function RunDetails({ run }: { run: Run }): VNode {
  const { scheduledAt, lastScheduledAt, startedAt, finishedAt } = run;
  return (
    <>
      <dl class="facts grid">
        <Fact term="Status">
          <Badge status={shownStatus(run)} />
        </Fact>
        <Fact term="Task">
          <TaskLink name={run.name} />
        </Fact>
        <Fact term="Node">{run.node ?? '—'}</Fact>
        <Fact term={run.ticks > 1 ? plural(run.ticks, 'tick') : 'Scheduled for'}>
          {formatTime(scheduledAt)}
          {run.ticks > 1 && lastScheduledAt && ` to ${formatTime(lastScheduledAt)}`}
        </Fact>
        {startedAt && (
          <>
            <Fact term="Started">
              {formatTime(startedAt)}
              <small>
                {formatDuration(Math.max(0, Date.parse(startedAt) - Date.parse(scheduledAt)))} later
              </small>
            </Fact>
            <Fact term="Duration">
              <RunDuration run={run} />
            </Fact>
            {run.durationMs === null && finishedAt && (
              <Fact term="Noticed">{formatTime(finishedAt)}</Fact>
            )}
            <Fact term="Attempt">{run.attempt}</Fact>
            <Fact term="Fencing token">{run.fencingToken ?? '—'}</Fact>
          </>
        )}
        {run.handler !== null && <Fact term="Handler">{run.handler}</Fact>}
      </dl>
      {run.error && <ErrorDetails error={run.error} tone={shownStatus(run)} />}
    </>
  );
}
