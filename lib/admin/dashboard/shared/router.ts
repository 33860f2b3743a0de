import { type Query, withQuery } from './api.js';
import { Store, useStore } from './store.js';
import type { Run } from './types.js';

/** Where the user is. It lives in the URL's fragment, so it survives a reload and can be shared. */
export interface Place {
  page: string;
  query: Record<string, string | undefined>;
}

function read(): Place {
  const [, page = '', search] = /^#?\/?([^?]*)(.*)$/.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(search)) };
}

const place = new Store(read());
let tasksQuery = place.value.page === 'tasks' ? place.value.query : {};
place.subscribe(() => {
  if (place.value.page === 'tasks') tasksQuery = { ...place.value.query, run: undefined };
});

/** What an entry of the browser's history remembers: the address of the entry before it. */
type Entry = { from?: string } | null;

if (history.state === null) history.replaceState({}, '');
addEventListener('hashchange', ({ oldURL }) => {
  if (history.state === null) history.replaceState({ from: new URL(oldURL).hash || '#/' }, '');
  place.set(read());
});

export function usePlace(): Place {
  return useStore(place);
}

export function linkTo(page: string, query: Query = {}): string {
  return withQuery(`#/${page}`, query);
}

/** This page, with some parameters changed. */
export function linkHere(changes: Query): string {
  return linkTo(place.value.page, { ...place.value.query, ...changes });
}

/** Changes parameters without a new entry in the browser's history. */
export function amendPlace(changes: Query): void {
  history.replaceState(history.state, '', linkHere(changes));
  place.set(read());
}

/** Steps back if a link on this page opened the run, or each run read would cost a press of Back. */
export function closeRun(): void {
  const { from } = (history.state as Entry) ?? {};
  if (from !== linkHere({ run: null })) return amendPlace({ run: null });
  // Going back takes a moment, and a second click must not go back again.
  history.replaceState({}, '');
  history.back();
}

/** The list of tasks, with the filters that it had when it was left. */
export function linkBackToTasks(): string {
  return linkTo('tasks', tasksQuery);
}

export function linkToTask(name: string): string {
  return linkTo('task', { name });
}

/** A run has no id, but its end is enough to find it again. */
export function runKey({ finishedAt, scheduledAt, status, name }: Run): string {
  return [Date.parse(finishedAt ?? scheduledAt), Date.parse(scheduledAt), status, name].join('_');
}

export function parseRunKey(key: string): { name: string; finishedAt: number } {
  const [, finishedAt = 0, name = key] = /^(\d{1,14})_\d+_[a-z]+_(.*)$/s.exec(key) ?? [];
  return { name, finishedAt: Number(finishedAt) };
}

/** A run's details; those of one in progress are on its task's page. */
export function linkToRun(run: Run): string {
  return run.finishedAt === null ? linkToTask(run.name) : linkHere({ run: runKey(run) });
}

/** Makes a whole row lead where its link does, unless the click was for a control or to select text. */
export function followRow(link: string): (event: Event) => void {
  return ({ target }) => {
    if ((target as Element).closest('a, button') || getSelection()?.toString()) return;
    location.hash = link;
  };
}
