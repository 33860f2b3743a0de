import type { VNode } from 'preact';
import { formatDuration, formatTime, plural, shownStatus } from '../shared/format.js';
import { onRowClick, linkToRun, runKey } from '../shared/router.js';
import type { Run } from '../shared/types.js';
import { Badge, Elapsed, TaskLink } from './basics.js';
import { RunProgress } from './progress.js';

export function RunsTable({ runs, named }: { runs: Run[]; named?: boolean }): VNode {
  return (
    <table class="runs">
      <thead>
        <tr>
          <th class="status">Status</th>
          {named && <th class="task">Task</th>}
          <th class="medium">Started</th>
          <th class="narrow">Duration</th>
          <th class="node">Node</th>
          <th>Details</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={runKey(run)} onClick={onRowClick(linkToRun(run))}>
            <td>
              <Badge status={shownStatus(run)} />
            </td>
            {named && (
              <td class="lead">
                <TaskLink name={run.name} />
              </td>
            )}
            <td class={named ? undefined : 'lead'}>
              <a class="plain" href={linkToRun(run)}>
                {formatTime(run.startedAt ?? run.scheduledAt)}
              </a>
            </td>
            <td>
              <RunDuration run={run} />
            </td>
            <td class="clip muted" title={run.node ?? undefined}>
              {run.node}
            </td>
            <td class="clip whole">
              {run.attempt > 1 && <span class="tag">Attempt {run.attempt}</span>}
              {run.ticks > 1 && <span class="tag">{plural(run.ticks, 'tick')}</span>}
              {run.error && (
                <a
                  class="reason"
                  data-tone={shownStatus(run)}
                  href={linkToRun(run)}
                  title={run.error.message}
                >
                  {run.error.message || run.error.name}
                </a>
              )}
              <RunProgress run={run} compact />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function RunDuration({ run }: { run: Run }): VNode {
  if (run.status === 'running' && run.startedAt) return <Elapsed since={run.startedAt} />;
  if (run.durationMs !== null) return <>{formatDuration(run.durationMs)}</>;
  if (run.startedAt === null) return <>—</>;
  return (
    <span class="muted" title="Nobody saw this run end.">
      Unknown
    </span>
  );
}
