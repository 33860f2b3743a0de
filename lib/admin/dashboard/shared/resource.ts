import { useEffect, useState } from 'preact/hooks';
import { type ApiError, request } from './api.js';
import { Store, useStore } from './store.js';

const REFRESH_INTERVAL = 3000;

/** Whether the page refreshes itself. */
export const live = new Store(true);
/** Why data on the screen could not be refreshed, so that the page can say it once for all. */
export const outdated = new Store<ApiError[]>([]);
const generation = new Store(0);

/** Reads everything that is on the screen again, as after a change. */
export function refresh(): void {
  generation.set(generation.value + 1);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && live.value) refresh();
});

export interface Resource<Data> {
  data?: Data;
  /** Of the last try. `data` then is what the one before gave. */
  error?: ApiError;
  /** The path has changed, and `data` still belongs to the old one. */
  stale: boolean;
}

/** What a path of the API gives, kept fresh while the page is live and visible. */
export function useResource<Data>(path: string, interval?: number | null): Resource<Data> {
  const resource = useResources<Data>([path], interval);
  return { ...resource, data: resource.data?.[0] };
}

/** The same for several paths, whose answers arrive together. */
export function useResources<Data>(
  paths: string[],
  interval: number | null = REFRESH_INTERVAL,
): Resource<Data[]> {
  const path = paths.join(' ');
  const [state, setState] = useState<{ path?: string; data?: Data[]; error?: ApiError }>({});
  const round = useStore(generation);

  useEffect(() => {
    let isCurrent = true;
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function load(): Promise<void> {
      let pause = interval;
      try {
        const data = await Promise.all(paths.map((one) => request<Data>('GET', one)));
        if (isCurrent) setState({ path, data });
      } catch (caught) {
        const error = caught as ApiError;
        // What is read seldom must not go on reporting an outage that is over.
        if (error.status === 0 || error.status >= 500) pause = REFRESH_INTERVAL;
        const isGone = error.status === 404;
        if (isCurrent) {
          setState((old) => (old.path === path && !isGone ? { ...old, error } : { path, error }));
        }
      }
      if (!isCurrent || pause === null) return;
      timer = setTimeout(() => live.value && !document.hidden && void load(), pause);
    }
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [path, interval, round]);

  const failure = state.data && state.error;
  useEffect(() => {
    if (!failure) return undefined;
    outdated.set([...outdated.value, failure]);
    return () => outdated.set(outdated.value.filter((other) => other !== failure));
  }, [failure]);

  return { data: state.data, error: state.error, stale: state.path !== path };
}

/** The value, once it has stopped changing. */
export function useSettled<Value>(value: Value, delay = 250): Value {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delay);
    return () => clearTimeout(timer);
  }, [value, delay]);
  return settled;
}
