import { live } from './resource.js';
import { Store, useStore } from './store.js';

let offset = 0;
const now = new Store(Date.now());
setInterval(() => live.value && now.set(Date.now() + offset), 1000);

/** Synchronizes with the database's clock, because that clock decides what is due. */
export function setDatabaseTime(time: string): void {
  offset = Date.parse(time) - Date.now();
}

/** Returns the database's time, and re-renders the component every second. */
export function useNow(): number {
  useStore(now);
  return live.value ? Date.now() + offset : now.value;
}
