import { type Query, withQuery } from './api.js';
import { Store, useStore } from './store.js';
import type { Run } from './types.js';

/** The current page and its query. The URL's fragment holds both, so a view can be reloaded and shared. */
export interface Route {
  page: string;
  query: Record<string, string | undefined>;
}

function readRoute(): Route {
  const [, page = '', search] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(search)) };
}

const route = new Store(readRoute());
let tasksQuery = route.value.page === 'tasks' ? route.value.query : {};
route.subscribe(() => {
  if (route.value.page === 'tasks') tasksQuery = { ...route.value.query, run: undefined };
});

/** The state of a browser history entry: the address of the entry before it. */
type HistoryState = { from?: string } | null;

if (history.state === null) history.replaceState({}, '');
addEventListener('hashchange', ({ oldURL }) => {
  if (history.state === null) history.replaceState({ from: new URL(oldURL).hash || '#/' }, '');
  route.set(readRoute());
});

export function useRoute(): Route {
  return useStore(route);
}

export function linkTo(page: string, query: Query = {}): string {
  return withQuery(`#/${page}`, query);
}

/** Returns a link to the current page, with some parameters changed. */
export function linkWith(changes: Query): string {
  return linkTo(route.value.page, { ...route.value.query, ...changes });
}

/** Changes query parameters without adding an entry to the browser's history. */
export function replaceQuery(changes: Query): void {
  history.replaceState(history.state, '', linkWith(changes));
  route.set(readRoute());
}

/**
 * Closes the run dialog. If a link on this page opened it, this goes back in the browser's history,
 * so that viewed runs do not pile up behind the Back button.
 */
export function closeRun(): void {
  const { from } = (history.state as HistoryState) ?? {};
  if (from !== linkWith({ run: null })) return replaceQuery({ run: null });
  // Going back takes a moment, and a second click must not go back again.
  history.replaceState({}, '');
  history.back();
}

/** Returns a link to the task list, with the filters that the user last had there. */
export function linkBackToTasks(): string {
  return linkTo('tasks', tasksQuery);
}

export function linkToTask(name: string): string {
  return linkTo('task', { name });
}

export function linkToCalendar(name: string): string {
  return linkTo('calendar', { name });
}

/** Returns a key for a run. A run has no id, but its name and end time are enough to look it up. */
export function runKey({ finishedAt, scheduledAt, status, name }: Run): string {
  return [Date.parse(finishedAt ?? scheduledAt), Date.parse(scheduledAt), status, name].join('_');
}

export function parseRunKey(key: string): { name: string; finishedAt: number } {
  const [, finishedAt = 0, name = key] = /^(\d{1,14})_\d+_[a-z]+_(.*)$/s.exec(key) ?? [];
  return { name, finishedAt: Number(finishedAt) };
}

/** Returns a link to a run's dialog, or to its task's page if the run is in progress. */
export function linkToRun(run: Run): string {
  return run.finishedAt === null ? linkToTask(run.name) : linkWith({ run: runKey(run) });
}

/** Returns a click handler that follows `link`, unless the user clicked a control or selected text. */
export function onRowClick(link: string): (event: Event) => void {
  return ({ target }) => {
    if ((target as Element).closest('a, button') || getSelection()?.toString()) return;
    location.hash = link;
  };
}
