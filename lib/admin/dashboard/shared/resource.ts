import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { ApiError } from './api.js';
import { read } from './read.js';
import { reportStaleness } from './staleness.js';
import { Store, useStore } from './store.js';

const REFRESH_INTERVAL = 3000;
// With the time that it takes to find the cause, the page reports a hang within 9 s.
const FIRST_ANSWER_WITHIN = 7000;

/** Whether the page refreshes itself. */
export const live = new Store(true);
/** Counts the calls of `refresh`. */
export const generation = new Store(0);

/** Fetches all data on the screen again, for example after a change. */
export function refresh(): void {
  generation.set(generation.value + 1);
}

document.addEventListener('visibilitychange', () => {
  if (!document.hidden && live.value) refresh();
});

/** When a read was sent and answered, on the browser's clock. */
export interface ReadTimes {
  sentAt: number;
  receivedAt: number;
}

export interface Resource<Data> {
  data?: Data;
  /** When `data` was read. */
  times?: ReadTimes;
  /** The last request's error. `data` is then from the last request that succeeded. */
  error?: ApiError;
  /** Whether `data` still belongs to the previous path. */
  stale: boolean;
}

interface State<Data> extends Omit<Resource<Data>, 'stale'> {
  path?: string;
  /** Whether the data has missed its refreshes, as it does in a hidden tab. */
  isOld?: boolean;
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
  const [state, setState] = useState<State<Data[]>>({});
  const version = useStore(generation);

  // This runs before the browser paints, so that a tab that returns never shows old data as fresh.
  useLayoutEffect(() => {
    const replaced = new AbortController();
    const { signal } = replaced;
    let timer: ReturnType<typeof setTimeout> | undefined;
    function fail(error: ApiError): void {
      const isGone = error.status === 404;
      setState((old) => (old.path === path && !isGone ? { ...old, error } : { path, error }));
    }
    async function load(patience: number): Promise<void> {
      const sentAt = Date.now();
      let delay = interval;
      setState((old) => (isOld(old, interval) ? { ...old, isOld: true } : old));
      try {
        const data = await read<Data>(paths, { signal, patience, onSlow: fail });
        if (!signal.aborted) setState({ path, data, times: { sentAt, receivedAt: Date.now() } });
      } catch (caught) {
        if (signal.aborted) return;
        const error = caught as ApiError;
        // Retry soon, or a rarely polled resource would report an outage long after its end.
        if (error.status === 0 || error.status >= 500) delay = REFRESH_INTERVAL;
        fail(error);
      }
      if (signal.aborted || delay === null) return;
      // What is polled rarely may be costly, and the other polls find a hang anyway.
      const poll = (): void => void load(Math.max(delay, FIRST_ANSWER_WITHIN - REFRESH_INTERVAL));
      timer = setTimeout(() => live.value && !document.hidden && poll(), delay);
    }
    void load(FIRST_ANSWER_WITHIN);
    return () => {
      replaced.abort();
      clearTimeout(timer);
    };
  }, [path, interval, version]);

  const key = useRef(null);
  useLayoutEffect(() => {
    const { times, error, isOld } = state;
    reportStaleness(
      key,
      times && (error || isOld) ? { readAt: times.receivedAt, error } : undefined,
    );
  }, [state]);
  useLayoutEffect(() => () => reportStaleness(key), []);

  return { data: state.data, times: state.times, error: state.error, stale: state.path !== path };
}

function isOld({ times }: State<unknown>, interval: number | null): boolean {
  if (!times || interval === null || !live.value) return false;
  return Date.now() - times.receivedAt > interval + FIRST_ANSWER_WITHIN;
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
