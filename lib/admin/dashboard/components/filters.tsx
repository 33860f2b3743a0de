import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { linkTo, linkWith, replaceQuery, useRoute } from '../shared/router.js';
import { Icon } from './icon.js';

/** Sets a filter in the URL's query, and returns to the list's first page. */
function setFilter(parameter: string, value: string): void {
  replaceQuery({ [parameter]: value, cursor: null });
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

/** Picks the latest time that the page shows, and keeps it in the query parameter `until`. */
export function UntilPicker(): VNode {
  const { until } = useRoute().query;
  const input = useRef<HTMLInputElement>(null);
  // The input is uncontrolled, because a half-typed date has no value and a refresh would wipe it.
  useLayoutEffect(() => {
    const value = asLocalInput(until);
    if (input.current!.value !== value) input.current!.value = value;
  }, [until]);

  function pick(): void {
    const { value, validity } = input.current!;
    if (validity.valid) setFilter('until', value && new Date(value).toISOString());
  }
  return (
    <div class="actions">
      <label class="until row">
        Until
        <input
          ref={input}
          type="datetime-local"
          min="2000-01-01T00:00"
          max="9999-12-31T00:00"
          onChange={pick}
        />
      </label>
      {until && (
        <a class="button small" href={linkWith({ until: null, cursor: null })}>
          Now
        </a>
      )}
    </div>
  );
}

function asLocalInput(time = ''): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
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
