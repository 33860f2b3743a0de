import type { ComponentChildren, VNode } from 'preact';
import { useNow } from '../shared/clock.js';
import {
  capitalize,
  formatElapsed,
  formatRelative,
  formatTime,
  summarizeRun,
} from '../shared/format.js';
import { linkWith, linkToTask, runKey, useRoute } from '../shared/router.js';
import type { Run, Task } from '../shared/types.js';
import { Icon } from './icon.js';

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

/** Shows `failing` for a failing job between its runs, where `scheduled` would look healthy. */
export function StateBadge({ task: { state, consecutiveFailures } }: { task: Task }): VNode {
  return <Badge status={state === 'scheduled' && consecutiveFailures > 0 ? 'failing' : state} />;
}

export function TaskLink({ name }: { name: string }): VNode {
  return (
    <a class="name" href={linkToTask(name)} title={name}>
      {name}
    </a>
  );
}

export function RelativeTime({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={formatTime(time)}>
      {formatRelative(Date.parse(time), useNow())}
    </time>
  );
}

export function Elapsed({ since }: { since: string }): VNode {
  return <>{formatElapsed(useNow() - Date.parse(since))}</>;
}

/** Shows a time both relative to now and as a date. */
export function Timestamp({ time, ahead }: { time: string | null; ahead?: boolean }): VNode {
  if (time === null) return <span class="muted">—</span>;
  return (
    <span class="when">
      {ahead ? <Countdown time={time} /> : <RelativeTime time={time} />}
      <small>{formatTime(time)}</small>
    </span>
  );
}

/** Counts down to a run. A time just past shows as "now": the task has likely run since the refresh. */
export function Countdown({ time }: { time: string }): VNode {
  const left = Date.parse(time) - useNow();
  if (left >= 1000) return <RelativeTime time={time} />;
  if (left > -LATE_AFTER) return <time dateTime={time}>now</time>;
  return (
    <time class="reason" data-tone="overdue" dateTime={time}>
      due {formatElapsed(-left)} ago
    </time>
  );
}

/** Shows the latest outcomes, with the newest on the right. */
export function Outcomes({ runs, slots }: { runs: Run[]; slots: number }): VNode {
  const shown = runs.slice(0, slots).reverse();
  const statuses = runs.map(({ status }) => status).join(', ');
  return (
    <span class="outcomes" role="img" aria-label={`Latest runs first: ${statuses || 'none'}`}>
      {Array.from({ length: slots - shown.length }, () => (
        <i />
      ))}
      {shown.map((run) => (
        <i key={runKey(run)} data-tone={run.status} title={summarizeRun(run)} />
      ))}
    </span>
  );
}

/** A row of links that each set one query parameter of the current page. */
export function Filter(props: {
  label: string;
  parameter: string;
  choices: Record<string, string>;
}): VNode {
  const current = useRoute().query[props.parameter] ?? '';
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {Object.entries(props.choices).map(([value, label]) => (
        <a
          key={value}
          href={linkWith({ [props.parameter]: value, cursor: null })}
          aria-current={value === current ? 'true' : undefined}
        >
          {label}
        </a>
      ))}
    </div>
  );
}

export function Pager({ nextCursor }: { nextCursor: string | null }): VNode | null {
  const { cursor } = useRoute().query;
  if (!cursor && !nextCursor) return null;
  const toTop = (event: Event): void =>
    (event.target as Element).closest('.card')?.scrollIntoView();
  return (
    <footer>
      {cursor && (
        <a class="button" href={linkWith({ cursor: null })} onClick={toTop}>
          <Icon name="left" /> First page
        </a>
      )}
      {nextCursor && (
        <a class="button" href={linkWith({ cursor: nextCursor })} onClick={toTop}>
          Next page <Icon name="right" />
        </a>
      )}
    </footer>
  );
}
