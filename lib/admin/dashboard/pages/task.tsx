import type { VNode } from 'preact';
import { payloadsHidden, taskPath, withQuery } from '../shared/api.js';
import { BackfillAction, BackfillProgress } from '../components/backfill.js';
import {
  Badge,
  Card,
  Elapsed,
  Fact,
  RelativeTime,
  StateBadge,
  Timestamp,
} from '../components/basics.js';
import { DurationChart } from '../components/duration-chart.js';
import { Icon } from '../components/icon.js';
import { PolicyCard } from '../components/policy-card.js';
import { RunProgress } from '../components/progress.js';
import { ScheduleCard } from '../components/schedule-card.js';
import { Empty, WhenLoaded, Notice } from '../components/states.js';
import { TaskAction } from '../components/task-actions.js';
import { plural, shownStatus } from '../shared/format.js';
import { linkBackToTasks, linkTo, linkToRun, useRoute } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import { isFailing, type Page, type Run, type Task } from '../shared/types.js';
import { RunList } from './runs.js';

const KINDS = { declared: 'Declared job', stored: 'Stored task', function: 'Function task' };

export function TaskPage(): VNode {
  const { name = '-' } = useRoute().query;
  const task = useResource<Task>(taskPath(name));
  const runs = useResource<Page<Run>>(withQuery('/-/runs', { name, limit: 60 }));
  const last = runs.data?.items.find(
    ({ finishedAt }) => finishedAt === task.data?.lastRun?.finishedAt,
  );
  const timeline = <a href={linkTo('timeline', { name, span: '1440m' })}>On the timeline</a>;
  return (
    <>
      <a class="back row" href={linkBackToTasks()}>
        <Icon name="left" /> Tasks
      </a>
      <div class="page-header">
        <div class="title">
          <h1>{name}</h1>
          {task.data && <StateBadge task={task.data} />}
          {task.data?.paused && task.data.state !== 'paused' && <Badge status="paused" />}
        </div>
        {task.data && (
          <div class="actions">
            <TaskAction task={task.data} choices={['cancel']} variant="caution" />
            <BackfillAction task={task.data} />
            <TaskAction task={task.data} choices={['pause', 'resume']} />
            <TaskAction task={task.data} choices={['run', 'abort']} variant="primary" />
          </div>
        )}
      </div>
      {task.error?.status === 404 ? (
        <Card>
          <Empty icon="search" title="No task has this name">
            It may have been cancelled, or have finished a while ago.
          </Empty>
        </Card>
      ) : (
        <WhenLoaded resource={task}>
          {(task) => (
            <>
              <Notices task={task} last={last} />
              <div class="columns">
                <ScheduleCard task={task} />
                <DetailsCard task={task} last={last} />
              </div>
              <PolicyCard task={task} />
              {task.kind === 'stored' && <PayloadCard task={task} />}
              <Card title="Durations" aside={timeline}>
                <WhenLoaded resource={runs}>
                  {({ items }) => <DurationChart runs={items} />}
                </WhenLoaded>
              </Card>
            </>
          )}
        </WhenLoaded>
      )}
      <RunList title="Runs" name={name} limit={20} />
    </>
  );
}

/** `last` is the task's last run, if history has it. */
function Notices({ task, last }: { task: Task; last?: Run }): VNode {
  const { lastRun, consecutiveFailures: failures } = task;
  return (
    <>
      {task.scheduleError && (
        <Notice tone="failed">
          <strong>Its row in the schedule table was not taken.</strong> {task.scheduleError}
        </Notice>
      )}
      {task.state === 'orphaned' && <Notice tone="orphaned">No live node can run it.</Notice>}
      <BackfillProgress task={task} />
      {lastRun?.aborted && <Notice tone="aborted">An operator aborted the last run.</Notice>}
      {isFailing(task) && (
        <Notice tone="failed">
          <strong>
            {failures === 1 ? 'The last run' : `The last ${plural(failures, 'run')}`}
            {lastRun?.aborted && ' before that'} did not succeed.
          </strong>{' '}
          {!lastRun?.aborted && (
            <>
              {lastRun?.errorMessage}{' '}
              {last?.error?.stack && <a href={linkToRun(last)}>Read the stack</a>}
            </>
          )}
        </Notice>
      )}
    </>
  );
}

function DetailsCard({ task, last }: { task: Task; last?: Run }): VNode {
  const { running, lastRun, handler } = task;
  return (
    <Card title="Details">
      <dl class="facts padded">
        <Fact term="Kind">
          {KINDS[task.kind]}
          {handler !== null && <a href={linkTo('tasks', { handler })}>{handler}</a>}
        </Fact>
        {running?.startedAt ? (
          <Fact term="Running">
            <span>
              For <Elapsed since={running.startedAt} /> on {running.node}
            </span>
            <RunProgress run={running} />
          </Fact>
        ) : (
          <Fact term="Last run">
            {lastRun && <Badge status={shownStatus(lastRun)} />}
            {lastRun ? <RelativeTime time={lastRun.finishedAt} /> : <span class="muted">—</span>}
            {last?.node && <a href={linkToRun(last)}>on {last.node}</a>}
          </Fact>
        )}
        <Fact term="Last success">
          <Timestamp time={task.lastSuccessAt} />
        </Fact>
      </dl>
    </Card>
  );
}

function PayloadCard({ task }: { task: Task }): VNode {
  return (
    <Card title="Payload">
      {task.payload === undefined ? (
        <p class="padded muted">{whyNoPayload(task)}</p>
      ) : (
        <pre tabIndex={0}>{JSON.stringify(task.payload, null, 2)}</pre>
      )}
    </Card>
  );
}

function whyNoPayload({ state, schedule }: Task): string {
  if (state === 'done' && schedule.type === 'once') {
    return "A one-off task's payload is removed once the task is done.";
  }
  return payloadsHidden ? 'Payloads are hidden.' : 'It has none.';
}
