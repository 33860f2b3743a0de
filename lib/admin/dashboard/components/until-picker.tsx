import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { replaceQuery, linkWith, useRoute } from '../shared/router.js';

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
    if (!validity.valid) return;
    replaceQuery({ until: value && new Date(value).toISOString(), cursor: null });
  }
  return (
    <div class="actions">
      <label class="until">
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
