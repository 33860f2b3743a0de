import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Query } from '../shared/api.js';
import { linkTo, linkWith, replaceQuery, useRoute } from '../shared/router.js';
import { Icon } from './icon.js';

const FIRST_PAGE = { cursor: null, trail: null };

/** Returns a link to the first page of the current list, with some filters changed. */
export function linkWithFilter(changes: Query): string {
  return linkWith({ ...changes, ...FIRST_PAGE });
}

/** Sets a filter in the URL's query, and returns to the list's first page. */
function setFilter(parameter: string, value: string): void {
  replaceQuery({ [parameter]: value, ...FIRST_PAGE });
}

/** A row of links that each set one query parameter of the current page. */
export function Filter(props: {
  label: string;
  parameter: string;
  choices: Record<string, string>;
  /** Makes each link add its value to a list, or take it out. The empty value clears the list. */
  multiple?: boolean;
}): VNode {
  const { multiple } = props;
  const current = useRoute().query[props.parameter] ?? '';
  const chosen = current.split(',').map((value) => value.trim().toLowerCase());
  const toggle = (toggled: string): string =>
    Object.keys(props.choices)
      .filter((value) => toggled && value && chosen.includes(value) !== (value === toggled))
      .join();
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {Object.entries(props.choices).map(([value, label]) => (
        <a
          key={value}
          href={linkWithFilter({ [props.parameter]: multiple ? toggle(value) : value })}
          aria-current={chosen.includes(value) ? 'true' : undefined}
        >
          {label}
        </a>
      ))}
    </div>
  );
}

export function Select(props: {
  label: string;
  parameter: string;
  all: string;
  choices: [value: string, label: string][];
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={useRoute().query[props.parameter] ?? ''}
      onChange={(event) => setFilter(props.parameter, event.currentTarget.value)}
    >
      <option value="">{props.all}</option>
      {props.choices.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

// The slash key focuses the search box, from any page.
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey) return;
  if ((event.target as Element).closest('input, select, dialog')) return;
  event.preventDefault();
  const select = (): void => document.querySelector<HTMLInputElement>('.search input')?.select();
  if (document.querySelector('.search')) return select();
  addEventListener('hashchange', () => setTimeout(select), { once: true });
  location.hash = linkTo('tasks');
});

/** A search field that is bound to a query parameter of the current page. */
export function SearchBox({ label, parameter }: { label: string; parameter: string }): VNode {
  return (
    <label class="search row">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={255}
        value={useRoute().query[parameter] ?? ''}
        onInput={(event) => setFilter(parameter, event.currentTarget.value)}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}

/** Picks a time, and keeps it in a query parameter. `unset` labels the button that clears it. */
export function TimePicker(props: { label: string; parameter: string; unset: string }): VNode {
  const { label, parameter, unset } = props;
  const time = useRoute().query[parameter];
  const value = asLocalInput(time);
  const input = useRef<HTMLInputElement>(null);
  // The input is uncontrolled, because a half-typed date has no value and a refresh would wipe it.
  useLayoutEffect(() => {
    if (input.current!.value !== value) input.current!.value = value;
  }, [value]);

  function pick(): void {
    const { value, validity } = input.current!;
    if (validity.valid) setFilter(parameter, value && new Date(value).toISOString());
  }
  return (
    <div class="actions">
      <label class="until row">
        {label}
        <input
          ref={input}
          type="datetime-local"
          min="2000-01-01T00:00"
          max="9999-12-31T00:00"
          step={/:\d\d:/.test(value) ? 1 : 60}
          onChange={pick}
        />
      </label>
      {time && (
        <a class="button small" href={linkWithFilter({ [parameter]: null })}>
          {unset}
        </a>
      )}
    </div>
  );
}

/** Has seconds only if they are not zero, as the input's own value does. */
function asLocalInput(time = ''): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace(/:00$/, '');
}

/** A cursor leads only forwards, so the query's `trail` keeps those of the pages before this one. */
export function Pager({ nextCursor }: { nextCursor: string | null }): VNode | null {
  const { cursor, trail } = useRoute().query;
  if (!cursor && !nextCursor) return null;
  const cursors = cursor ? [...(trail ? trail.split('.') : []), cursor] : [];
  const linkToLast = (pages: string[]): string =>
    linkWith({ cursor: pages.at(-1), trail: pages.slice(0, -1).join('.') });
  const toTop = (event: Event): void =>
    (event.target as Element).closest('.card')?.scrollIntoView();
  return (
    <footer class="pager">
      {cursors.length > 1 && (
        <a class="button" href={linkToLast([])} onClick={toTop}>
          First page
        </a>
      )}
      {cursor && (
        <a class="button" href={linkToLast(cursors.slice(0, -1))} onClick={toTop}>
          <Icon name="left" /> Previous page
        </a>
      )}
      {nextCursor && (
        <a class="button" href={linkToLast([...cursors, nextCursor])} onClick={toTop}>
          Next page <Icon name="right" />
        </a>
      )}
    </footer>
  );
}
