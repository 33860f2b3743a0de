import type { VNode } from 'preact';
import { describeSchedule } from '../shared/format.js';
import { onRowClick, linkToRun, linkToTask } from '../shared/router.js';
import type { Task } from '../shared/types.js';
import { Outcomes, StateBadge, TaskLink, Timestamp } from './basics.js';
import { TaskAction } from './task-actions.js';

/** How many outcomes a row shows. */
export const RECENT_RUNS = 12;
const SOURCES = {
  code: 'The schedule comes from the code',
  table: 'The schedule table overrides the code',
};

export function TasksTable({ tasks }: { tasks: Task[] }): VNode {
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

function TaskRow({ task }: { task: Task }): VNode {
  const { schedule, recentRuns = [] } = task;
  return (
    <tr onClick={onRowClick(linkToTask(task.name))}>
      <td class="lead">
        <TaskLink name={task.name} />
        <small class="clip">
          <Subtitle task={task} />
        </small>
      </td>
      <td class="corner">
        <StateBadge task={task} />
      </td>
      <td class="whole">
        <span class="description" title={describeSchedule(schedule)}>
          {describeSchedule(schedule)}
        </span>
        <small class="clip">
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
          {schedule.cron && <code>{schedule.cron}</code>} {schedule.timeZone}
        </small>
      </td>
      <td>
        <Timestamp time={task.nextRunAt} ahead />
      </td>
      <td>
        <Outcomes runs={recentRuns} slots={RECENT_RUNS} />
      </td>
      <td class="buttons">
        <TaskAction task={task} choices={['run', 'abort']} variant="quiet" iconOnly />
        <TaskAction task={task} choices={['pause', 'resume']} variant="quiet" iconOnly />
      </td>
    </tr>
  );
}

/**
 * Shows why the last run did not succeed, linked to its stack if history has it, or else the
 * handler.
 */
function Subtitle({ task: { lastRun, recentRuns, handler } }: { task: Task }): VNode {
  if (!lastRun || lastRun.status === 'succeeded') return <>{handler}</>;
  const run = recentRuns?.find(({ status }) => status === lastRun.status);
  const text = lastRun.errorMessage || `The last run ended as ${lastRun.status}`;
  return (
    <a class="reason" data-tone={lastRun.status} href={run && linkToRun(run)} title={text}>
      {text}
    </a>
  );
}
