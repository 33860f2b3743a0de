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

/** The state of a browser history entry: its id, and the address of the entry before it. */
type HistoryState = { id?: string; from?: string } | null;

const newId = (): string => Math.random().toString(36).slice(2);

if (history.state === null) history.replaceState({ id: newId() }, '');
addEventListener('hashchange', ({ oldURL }) => {
  if (history.state === null)
    history.replaceState({ id: newId(), from: new URL(oldURL).hash || '#/' }, '');
  route.set(readRoute());
});

/** Identifies the current entry of the browser's history. */
export function entryId(): string | undefined {
  return (history.state as HistoryState)?.id;
}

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

/** Opens the dialog that a query parameter stands for, so that Back closes it. */
export function openDialog(parameter: string, value: string): void {
  location.hash = linkWith({ [parameter]: value });
}

/**
 * Closes the dialog that a query parameter stands for. If this page opened it, this goes back in the
 * browser's history, so that closed dialogs do not pile up behind the Back button.
 */
export function closeDialog(parameter: string): void {
  const { id, from } = (history.state as HistoryState) ?? {};
  if (from !== linkWith({ [parameter]: null })) return replaceQuery({ [parameter]: null });
  // Going back takes a moment, and a second click must not go back again.
  history.replaceState({ id }, '');
  history.back();
}

export function closeRun(): void {
  closeDialog('run');
}

/**
 * Adds a history entry for a dialog that has no address, so that Back closes it. Calls `onClose` once
 * the entry is left, and returns a function that leaves it.
 */
export function addDialogEntry(onClose: () => void): () => void {
  let isOpen = true;
  history.pushState({ id: entryId() }, '');
  const onLeave = (): void => {
    isOpen = false;
    onClose();
  };
  addEventListener('popstate', onLeave, { once: true });
  return () => {
    if (isOpen) history.back();
    isOpen = false;
  };
}

/** Goes to the task list if the page of this task is still open. */
export function leaveTask(name: string): void {
  const { page, query } = route.value;
  if (page === 'task' && query.name === name) location.hash = linkBackToTasks();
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

/** What identifies a run. */
type RunIdentity = Pick<Run, 'name' | 'status' | 'scheduledAt' | 'finishedAt'>;

/** Returns a key for a run. A run has no id, but its name and end time are enough to look it up. */
export function runKey({ finishedAt, scheduledAt, status, name }: RunIdentity): string {
  return [Date.parse(finishedAt ?? scheduledAt), Date.parse(scheduledAt), status, name].join('_');
}

export function parseRunKey(key: string): { name: string; finishedAt: number } {
  const [, finishedAt = 0, name = key] = /^(\d{1,14})_\d+_[a-z]+_(.*)$/s.exec(key) ?? [];
  return { name, finishedAt: Number(finishedAt) };
}

/** Returns a link to a run's dialog, or to its task's page if the run is in progress. */
export function linkToRun(run: RunIdentity): string {
  return run.finishedAt === null ? linkToTask(run.name) : linkWith({ run: runKey(run) });
}

/** Returns a click handler that follows `link`, unless the user clicked a control or selected text. */
export function onRowClick(link: string): (event: Event) => void {
  return ({ target }) => {
    if ((target as Element).closest('a, button') || getSelection()?.toString()) return;
    location.hash = link;
  };
}
