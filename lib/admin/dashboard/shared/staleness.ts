import type { ApiError } from './api.js';
import { Store, useStore } from './store.js';

/** Why some data on the screen cannot be trusted. */
export interface Staleness {
  /** When the data was read, on the browser's clock. */
  readAt: number;
  /** Why it cannot be refreshed. There is none yet if the tab was hidden, and its refresh has just begun. */
  error?: ApiError;
}

/** By resource, in the order in which they went stale, so that the page can show one notice for all. */
const byResource = new Map<object, Staleness>();
const first = new Store<Staleness | undefined>(undefined);

/** Records that a resource's data is stale or, without `staleness`, that it is not. */
export function reportStaleness(resource: object, staleness?: Staleness): void {
  if (staleness) byResource.set(resource, staleness);
  else if (!byResource.delete(resource)) return;
  const all = [...byResource.values()];
  first.set(all.find(({ error }) => error) ?? all[0]);
  document.body.toggleAttribute('data-stale', all.length > 0);
}

/** Returns why the page is stale, if it is. It must then claim nothing about the present. */
export function useStaleness(): Staleness | undefined {
  return useStore(first);
}
