import { useEffect, useState } from 'preact/hooks';
import { type ApiError, request } from './api.js';
import { Store, useStore } from './store.js';

const REFRESH_INTERVAL = 3000;

/** Whether the page refreshes itself. */
export const live = new Store(true);
/** The errors of the refreshes that are failing, so that the page can show one notice for all. */
export const refreshErrors = new Store<ApiError[]>([]);
const generation = new Store(0);

/** Fetches all data on the screen again, for example after a change. */
export function refresh(): void {
  generation.set(generation.value + 1);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && live.value) refresh();
});

export interface Resource<Data> {
  data?: Data;
  /** The last request's error. `data` is then from the last request that succeeded. */
  error?: ApiError;
  /** Whether `data` still belongs to the previous path. */
  stale: boolean;
}

/** Fetches an API path, and polls it while the page is live and visible. Null fetches nothing. */
export function useResource<Data>(path: string | null, interval?: number | null): Resource<Data> {
  const resource = useResources<Data>(path === null ? [] : [path], interval);
  return { ...resource, data: resource.data?.[0] };
}

/** Like `useResource`, for several paths whose results update together. */
export function useResources<Data>(
  paths: string[],
  interval: number | null = REFRESH_INTERVAL,
): Resource<Data[]> {
  const path = paths.join(' ');
  const [state, setState] = useState<{ path?: string; data?: Data[]; error?: ApiError }>({});
  const version = useStore(generation);

  useEffect(() => {
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function load(): Promise<void> {
      let delay = interval;
      try {
        const data = await Promise.all(paths.map((one) => request<Data>('GET', one)));
        if (isCurrent) setState({ path, data });
      } catch (caught) {
        const error = caught as ApiError;
        // Retry soon, or a rarely polled resource would report an outage long after its end.
        if (error.status === 0 || error.status >= 500) delay = REFRESH_INTERVAL;
        const isGone = error.status === 404;
        if (isCurrent) {
          setState((old) => (old.path === path && !isGone ? { ...old, error } : { path, error }));
        }
      }
      if (!isCurrent || delay === null) return;
      timer = setTimeout(() => live.value && !document.hidden && void load(), delay);
    }
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [path, interval, version]);

  const failure = state.data && state.error;
  useEffect(() => {
    if (!failure) return undefined;
    refreshErrors.set([...refreshErrors.value, failure]);
    return () => refreshErrors.set(refreshErrors.value.filter((other) => other !== failure));
  }, [failure]);

  return { data: state.data, error: state.error, stale: state.path !== path };
}

/** Returns the value once it has not changed for `delay` milliseconds. */
export function useDebounced<Value>(value: Value, delay = 250): Value {
  const [debounced, setDebounced] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebounced(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return debounced;
}
