import type { ComponentChildren, VNode } from 'preact';
import { useNow } from '../shared/clock.js';
import {
  capitalize,
  formatElapsed,
  formatRelative,
  formatTime,
  summarize,
} from '../shared/format.js';
import { linkHere, linkToTask, runKey, usePlace } from '../shared/router.js';
import type { Run, Task } from '../shared/types.js';
import { Icon } from './icon.js';

const LATE_AFTER = 10_000;

interface Parent {
  children?: ComponentChildren;
}

export function PageHeader(props: Parent & { title: string; note?: string }): VNode {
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

export function Card(props: Parent & { title?: string; aside?: ComponentChildren }): VNode {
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

/** A term of a `<dl class="facts">`. */
export function Fact({ term, children }: Parent & { term: string }): VNode {
  return (
    <div>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A task's state, a run's status or a problem; each word has its colour. */
export function Badge({ word, children }: Parent & { word: string }): VNode {
  return (
    <span class="badge" data-tone={word}>
      {children ?? capitalize(word.replace('-', ' '))}
    </span>
  );
}

/** Between its runs a failing job is `scheduled`, which would look like good news. */
export function StateBadge({ task: { state, consecutiveFailures } }: { task: Task }): VNode {
  return <Badge word={state === 'scheduled' && consecutiveFailures > 0 ? 'failing' : state} />;
}

export function TaskLink({ name }: { name: string }): VNode {
  return (
    <a class="name" href={linkToTask(name)} title={name}>
      {name}
    </a>
  );
}

export function Relative({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={formatTime(time)}>
      {formatRelative(Date.parse(time), useNow())}
    </time>
  );
}

export function Elapsed({ since }: { since: string }): VNode {
  return <>{formatElapsed(useNow() - Date.parse(since))}</>;
}

/** A time, and how far off it is. */
export function When({ time, ahead }: { time: string | null; ahead?: boolean }): VNode {
  if (time === null) return <span class="muted">—</span>;
  return (
    <span class="when">
      {ahead ? <Countdown time={time} /> : <Relative time={time} />}
      <small>{formatTime(time)}</small>
    </span>
  );
}

/** How long until a task runs. A time just past has most likely run since the last refresh. */
export function Countdown({ time }: { time: string }): VNode {
  const left = Date.parse(time) - useNow();
  if (left >= 1000) return <Relative time={time} />;
  if (left > -LATE_AFTER) return <time dateTime={time}>now</time>;
  return (
    <time class="reason" data-tone="overdue" dateTime={time}>
      due {formatElapsed(-left)} ago
    </time>
  );
}

/** The latest outcomes, the newest on the right. */
export function Outcomes({ runs, slots }: { runs: Run[]; slots: number }): VNode {
  const shown = runs.slice(0, slots).reverse();
  const words = runs.map(({ status }) => status).join(', ');
  return (
    <span class="outcomes" role="img" aria-label={`Latest runs first: ${words || 'none'}`}>
      {Array.from({ length: slots - shown.length }, () => (
        <i />
      ))}
      {shown.map((run) => (
        <i key={runKey(run)} data-tone={run.status} title={summarize(run)} />
      ))}
    </span>
  );
}

/** Links that set one parameter of this page. */
export function Filter(props: {
  label: string;
  parameter: string;
  choices: Record<string, string>;
}): VNode {
  const current = usePlace().query[props.parameter] ?? '';
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {Object.entries(props.choices).map(([value, label]) => (
        <a
          key={value}
          href={linkHere({ [props.parameter]: value, cursor: null })}
          aria-current={value === current ? 'true' : undefined}
        >
          {label}
        </a>
      ))}
    </div>
  );
}

export function Pager({ nextCursor }: { nextCursor: string | null }): VNode | null {
  const { cursor } = usePlace().query;
  if (!cursor && !nextCursor) return null;
  const toTop = (event: Event): void =>
    (event.target as Element).closest('.card')?.scrollIntoView();
  return (
    <footer>
      {cursor && (
        <a class="button" href={linkHere({ cursor: null })} onClick={toTop}>
          <Icon name="left" /> First page
        </a>
      )}
      {nextCursor && (
        <a class="button" href={linkHere({ cursor: nextCursor })} onClick={toTop}>
          Next page <Icon name="right" />
        </a>
      )}
    </footer>
  );
}
