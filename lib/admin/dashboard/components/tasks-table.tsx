import type { VNode } from 'preact';
import { describeSchedule, shownStatus, summarizeRun } from '../shared/format.js';
import { onRowClick, linkToRun, linkToTask, runKey } from '../shared/router.js';
import type { ListedTask } from '../shared/steady-lists.js';
import type { Run, Task } from '../shared/types.js';
import { Badge, StateBadge, TaskLink } from './basics.js';
import { Expression } from './expression.js';
import { RunProgress } from './progress.js';
import { TaskAction } from './task-actions.js';
import { describeBlocker, LimitTags, NextRunTime } from './waiting.js';

/** How many outcomes a row shows. */
export const RECENT_RUNS = 12;
const SOURCES = {
  code: 'The schedule comes from the code',
  table: 'The schedule table overrides the code',
};

export function TasksTable({ tasks }: { tasks: ListedTask[] }): VNode {
  return (
    <table class="tasks">
      <thead>
        <tr>
          <th>Task</th>
          <th class="status">State</th>
          <th>Schedule</th>
          <th class="next">
            Next run<span>, your time</span>
          </th>
          <th class="recent">Recent runs</th>
          <th class="buttons" aria-label="Actions" />
        </tr>
      </thead>
      <tbody>
        {tasks.map((task) => (
          <TaskRow key={task.name} task={task} />
        ))}
      </tbody>
    </table>
  );
}

function TaskRow({ task }: { task: ListedTask }): VNode {
  const { schedule, recentRuns = [] } = task;
  return (
    <tr class={task.hasLeft && 'left'} onClick={onRowClick(linkToTask(task.name))}>
      <td class="lead">
        <TaskLink name={task.name} />
        <small class="clip">
          <Subtitle task={task} />
        </small>
        {task.running && <RunProgress run={task.running} compact />}
        {task.blockedBy && (
          <small class="description">Waits for {describeBlocker(task.blockedBy)}</small>
        )}
      </td>
      <td class="corner">
        {task.hasLeft ? <Badge status="off">Left the list</Badge> : <StateBadge task={task} />}
      </td>
      <td class="whole">
        <span class="description" title={describeSchedule(schedule)}>
          {describeSchedule(schedule)}
        </span>
        <small>
          {schedule.type !== 'once' && (
            <span class="tag" data-tone={task.source} title={SOURCES[task.source]}>
              {task.source}
            </span>
          )}
          {task.scheduleError && (
            <span class="tag" data-tone="failed" title={task.scheduleError}>
              invalid edit
            </span>
          )}
          <Expression schedule={schedule} />
        </small>
        <LimitTags task={task} />
      </td>
      <td>
        <NextRunTime task={task} />
      </td>
      <td>
        <Outcomes runs={recentRuns} />
      </td>
      <td class="buttons">
        <TaskAction task={task} choices={['run', 'abort']} variant="quiet" iconOnly />
        <TaskAction task={task} choices={['pause', 'resume']} variant="quiet" iconOnly />
      </td>
    </tr>
  );
}

/** Shows why the last run did not succeed, linked to its stack if history has it, or else the handler. */
function Subtitle({ task: { lastRun, recentRuns, handler } }: { task: Task }): VNode {
  if (!lastRun || lastRun.status === 'succeeded') return <>{handler}</>;
  const run = recentRuns?.find(({ status }) => status === lastRun.status);
  const text = lastRun.aborted
    ? 'An operator aborted the last run'
    : lastRun.errorMessage || `The last run ended as ${lastRun.status}`;
  return (
    <a class="reason" data-tone={shownStatus(lastRun)} href={run && linkToRun(run)} title={text}>
      {text}
    </a>
  );
}

/** Shows the latest outcomes, with the newest on the right. */
function Outcomes({ runs }: { runs: Run[] }): VNode {
  const shown = runs.slice(0, RECENT_RUNS).reverse();
  const statuses = runs.map(shownStatus).join(', ');
  return (
    <span class="outcomes" role="img" aria-label={`Latest runs first: ${statuses || 'none'}`}>
      {Array.from({ length: RECENT_RUNS - shown.length }, () => (
        <i />
      ))}
      {shown.map((run) => (
        <i key={runKey(run)} data-tone={shownStatus(run)} title={summarizeRun(run)} />
      ))}
    </span>
  );
}
