import type { VNode } from 'preact';
import { readOnly, taskPath } from '../shared/api.js';
import { describeSchedule, formatInZone, localZone } from '../shared/format.js';
import { useResource } from '../shared/resource.js';
import { closeDialog, linkToCalendar, openDialog, useRoute } from '../shared/router.js';
import { hasTicks, type NextRuns, type Task } from '../shared/types.js';
import { Badge, Card, Fact, TaskLink } from './basics.js';
import { CronEditor } from './cron-editor.js';
import { Expression } from './expression.js';
import { Icon } from './icon.js';
import { TaskAction } from './task-actions.js';
import { TickList } from './tick-list.js';
import { BlockerDetails, NextRunTime } from './waiting.js';

/** A task's schedule and its next ticks, with the editor. */
export function ScheduleCard({ task }: { task: Task }): VNode {
  const { edit } = useRoute().query;
  const { calendar } = task.schedule;
  const isDone = task.state === 'done';
  const isEditable = !readOnly && !isDone && task.codeSchedule.type !== 'once';
  const actions = (
    <div class="actions">
      <TaskAction task={task} choices={['reset']} variant="small" />
      {isEditable && (
        <button class="button small" onClick={() => openDialog('edit', 'schedule')}>
          <Icon name="edit" /> Edit schedule
        </button>
      )}
    </div>
  );
  return (
    <Card title="Schedule" aside={actions}>
      <dl class="facts padded">
        <Fact term="Runs">
          <strong>{describeSchedule(task.schedule)}</strong>
          <Expression schedule={task.schedule} />
        </Fact>
        {calendar !== undefined && (
          <Fact term="Calendar">
            <a href={linkToCalendar(calendar)}>{calendar}</a>
          </Fact>
        )}
        <Fact term="Source">{task.source === 'table' ? 'The schedule table' : 'The code'}</Fact>
        {task.source === 'table' && (
          <Fact term="In the code">
            <span>{task.codeSchedule.description}</span>
            <Expression schedule={task.codeSchedule} />
          </Fact>
        )}
        <Fact term="Next run">
          <NextRun task={task} />
        </Fact>
        {task.blockedBy && (
          <Fact term="Waiting for">
            <BlockerDetails blocker={task.blockedBy} />
          </Fact>
        )}
        {hasTicks(task.schedule) && !isDone && <ComingTicks task={task} />}
        {task.waitingFor.map(({ name, lastOutcome }) => (
          <Fact key={name} term="Waiting for">
            <TaskLink name={name} />
            {lastOutcome !== null && lastOutcome !== 'succeeded' && <Badge status={lastOutcome} />}
          </Fact>
        ))}
      </dl>
      {isEditable && edit === 'schedule' && (
        <CronEditor task={task} onClose={() => closeDialog('edit')} />
      )}
    </Card>
  );
}

function NextRun({ task }: { task: Task }): VNode {
  const { state, schedule, nextRunAt } = task;
  const { type, timeZone } = schedule;
  if (state === 'done' && type !== 'once') return <>None. Its schedule has ended.</>;
  return (
    <>
      <NextRunTime task={task} />
      {nextRunAt && timeZone && timeZone !== localZone && (
        <small class="own-line">
          {formatInZone(nextRunAt, timeZone)} in {timeZone}
        </small>
      )}
    </>
  );
}

/** Lists the schedule's next ticks. Unlike the next run, they include no retry and ignore a pause. */
function ComingTicks({ task }: { task: Task }): VNode | null {
  const { data } = useResource<NextRuns>(taskPath(task.name, 'next-runs'));
  if (!data?.nextRuns.length) return null;
  return (
    <Fact term="Next ticks">
      <small>
        In {data.timeZone}
        {task.paused && ', if it is resumed'}
      </small>
      <TickList label="Next ticks" ticks={data.nextRuns} timeZone={data.timeZone} />
    </Fact>
  );
}
