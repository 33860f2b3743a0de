import type { ComponentChildren, VNode } from 'preact';
import { useNow } from '../shared/clock.js';
import { capitalize, formatElapsed, formatRelative, formatTime } from '../shared/format.js';
import { linkToCalendar, linkToTask } from '../shared/router.js';
import { useStaleness } from '../shared/staleness.js';
import { isFailing, type Task } from '../shared/types.js';

const LATE_AFTER = 10_000;

interface WithChildren {
  children?: ComponentChildren;
}

export function PageHeader(props: WithChildren & { title: string; note?: string }): VNode {
  return (
    <div class="page-header">
      <div>
        <h1>{props.title}</h1>
        {props.note && <p class="muted">{props.note}</p>}
      </div>
      {props.children}
    </div>
  );
}

export function Card(props: WithChildren & { title?: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      {props.title && (
        <header>
          <h2>{props.title}</h2>
          {props.aside}
        </header>
      )}
      {props.children}
    </section>
  );
}

/** One term and its value in a `<dl class="facts">`. */
export function Fact({ term, children }: WithChildren & { term: string }): VNode {
  return (
    <div>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** Shows a task's state, a run's status or a problem, each in its own colour. */
export function Badge({ status, children }: WithChildren & { status: string }): VNode {
  return (
    <span class="badge" data-tone={status}>
      {children ?? capitalize(status.replace('-', ' '))}
    </span>
  );
}

/**
 * Shows `held`, `limited` or `failing` where `scheduled` would look as if the task were on time and well,
 * and `aborted` for a one-off that an operator has stopped.
 */
export function StateBadge({ task }: { task: Task }): VNode {
  const { state, blockedBy } = task;
  if (blockedBy) return <Badge status={blockedBy.type === 'hold' ? 'held' : 'limited'} />;
  if (state === 'failed' && task.lastRun?.aborted) return <Badge status="aborted" />;
  return <Badge status={state === 'scheduled' && isFailing(task) ? 'failing' : state} />;
}

export function TaskLink({ name }: { name: string }): VNode {
  return (
    <a class="name" href={linkToTask(name)} title={name}>
      {name}
    </a>
  );
}

export function CalendarLink({ name }: { name: string }): VNode {
  return (
    <a class="name" href={linkToCalendar(name)} title={name}>
      {name}
    </a>
  );
}

/** Shows how far a time is from now. On a stale page that is not known, so it shows the time itself. */
export function RelativeTime({ time }: { time: string }): VNode {
  const now = useNow();
  return (
    <time dateTime={time} title={formatTime(time)}>
      {useStaleness() ? formatTime(time) : formatRelative(Date.parse(time), now)}
    </time>
  );
}

export function Elapsed({ since }: { since: string }): VNode {
  return <>{formatElapsed(useNow() - Date.parse(since))}</>;
}

/** Shows a time both relative to now and as a date. */
export function Timestamp({ time, ahead }: { time: string | null; ahead?: boolean }): VNode {
  const isStale = useStaleness();
  if (time === null) return <span class="muted">—</span>;
  return (
    <span class="when">
      {ahead ? <Countdown time={time} /> : <RelativeTime time={time} />}
      {!isStale && <small>{formatTime(time)}</small>}
    </span>
  );
}

/** Counts down to a run. A time just past shows as "now": the task has likely run since the refresh. */
export function Countdown({ time }: { time: string }): VNode {
  const left = Date.parse(time) - useNow();
  if (useStaleness() || left >= 1000) return <RelativeTime time={time} />;
  if (left > -LATE_AFTER) return <time dateTime={time}>now</time>;
  return (
    <time class="reason" data-tone="overdue" dateTime={time}>
      due {formatElapsed(-left)} ago
    </time>
  );
}
