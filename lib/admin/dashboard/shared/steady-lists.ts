import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Resource } from './resource.js';
import { Store } from './store.js';
import type { Page, Task } from './types.js';

/** How long rows keep their places after the operator's last move in them. */
const STEADY_TIME = 15_000;
const MOVES = ['pointermove', 'pointerdown', 'keyup', 'mouseleave'];

/** With `hasLeft`, the list no longer has the task, and only its row is kept. */
export type ListedTask = Task & { hasLeft?: true };

/** How many rows would have come or gone, were the lists not kept steady. */
export const postponedRows = new Store(0);

/** Keeps every row in its place while the operator points or tabs in a table. The rows' contents stay fresh. */
export function useSteadyLists(lists: Resource<Page<Task>[]>): Resource<Page<ListedTask>[]> {
  const isInUse = useIsInUse();
  const shown = useRef<Page<ListedTask>[] | undefined>(undefined);
  const before = isInUse && !lists.stale ? shown.current : undefined;
  const fresh = new Map(lists.data?.flatMap(({ items }) => items).map((task) => [task.name, task]));
  const steady = before?.map((page) => ({
    ...page,
    items: page.items.map((task): ListedTask => fresh.get(task.name) ?? { ...task, hasLeft: true }),
  }));
  // The rows of another filter are not kept.
  shown.current = lists.stale ? undefined : (steady ?? lists.data);

  const rows = steady?.flatMap(({ items }) => items) ?? [];
  const gone = rows.filter(({ hasLeft }) => hasLeft).length;
  const postponed = steady ? gone + fresh.size - (rows.length - gone) : 0;
  useEffect(() => {
    postponedRows.set(postponed);
    return () => postponedRows.set(0);
  }, [postponed]);
  return { ...lists, data: steady ?? lists.data };
}

function useIsInUse(): boolean {
  const [isInUse, setInUse] = useState(false);
  useLayoutEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    function follow({ target }: Event): void {
      setInUse((target as Element).closest('table.tasks') !== null);
      clearTimeout(timer);
      timer = setTimeout(() => setInUse(false), STEADY_TIME);
    }
    for (const type of MOVES) document.documentElement.addEventListener(type, follow);
    return () => {
      clearTimeout(timer);
      for (const type of MOVES) document.documentElement.removeEventListener(type, follow);
    };
  }, []);
  return isInUse;
}
