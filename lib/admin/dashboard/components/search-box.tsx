import type { VNode } from 'preact';
import { amendPlace, linkTo, usePlace } from '../shared/router.js';
import { Icon } from './icon.js';

// The slash key leads to the search, from any page.
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey) return;
  if ((event.target as Element).closest('input, select, dialog')) return;
  event.preventDefault();
  const select = (): void => document.querySelector<HTMLInputElement>('.search input')?.select();
  if (document.querySelector('.search')) return select();
  addEventListener('hashchange', () => setTimeout(select), { once: true });
  location.hash = linkTo('tasks');
});

/** Edits a parameter of this page. */
export function SearchBox({ label, parameter }: { label: string; parameter: string }): VNode {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={255}
        value={usePlace().query[parameter] ?? ''}
        onInput={(event) => amendPlace({ [parameter]: event.currentTarget.value, cursor: null })}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}
