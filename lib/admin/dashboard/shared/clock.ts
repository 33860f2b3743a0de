import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { generation, live, type ReadTimes } from './resource.js';
import { useStaleness } from './staleness.js';
import { Store, useStore } from './store.js';

/** When the data that a component shows was received, on the browser's clock. */
export const ReceivedAt = createContext<number | undefined>(undefined);

let offset = 0;
const tick = new Store(Date.now());
const advance = (): void => tick.set(Date.now());
setInterval(() => live.value && advance(), 1000);
// With Live off, these are the moments at which the page reads data.
generation.subscribe(advance);
addEventListener('hashchange', advance);

/**
 * Synchronizes with the database's clock, because that clock decides what is due. It showed `time` at
 * some moment of the read, so a slow read moves the page's clock no further than it must.
 */
export function setDatabaseTime(time: string, { sentAt, receivedAt }: ReadTimes): void {
  const now = Date.parse(time);
  offset = Math.min(Math.max(offset, now - receivedAt), now - sentAt);
  tick.set(tick.value);
}

/** Converts a time of the browser's clock to the database's. */
export function toDatabaseTime(time: number): number {
  return time + offset;
}

/**
 * Returns the database's time, and re-renders the component every second. While the page is stale or
 * not live, it returns the time of the component's data, so that nothing counts on without news.
 */
export function useNow(): number {
  const lastTick = useStore(tick);
  const isLive = useStore(live);
  const staleness = useStaleness();
  const receivedAt = useContext(ReceivedAt);
  if (isLive && !staleness) return toDatabaseTime(Date.now());
  return toDatabaseTime(receivedAt ?? staleness?.readAt ?? lastTick);
}
