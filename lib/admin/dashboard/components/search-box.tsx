import type { VNode } from 'preact';
import { replaceQuery, linkTo, useRoute } from '../shared/router.js';
import { Icon } from './icon.js';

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
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={255}
        value={useRoute().query[parameter] ?? ''}
        onInput={(event) => replaceQuery({ [parameter]: event.currentTarget.value, cursor: null })}
      />
      <kbd aria-hidden="true">/</kbd>
    </label>
  );
}
