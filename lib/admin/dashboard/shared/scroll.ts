import { entryId } from './router.js';

/** How far the page of each history entry was scrolled. */
const positions = new Map<string, number>();
/** The position to return to, until the page has loaded or the operator takes over. */
let wanted: number | undefined;

function notePosition(): void {
  const id = entryId();
  if (id !== undefined && wanted === undefined) positions.set(id, scrollY);
}

function restore(): void {
  if (wanted === undefined) return;
  scrollTo(0, wanted);
  if (!document.querySelector('main :is(.skeleton, .loaded[aria-busy=true])')) wanted = undefined;
}

/** Makes Back return to where a page was left. The browser would try that before the page's data has come. */
export function keepScrollPositions(): void {
  history.scrollRestoration = 'manual';
  addEventListener('scroll', notePosition);
  // A link's handler may scroll before the entry is left.
  addEventListener('click', notePosition, true);
  addEventListener('hashchange', () => {
    wanted = positions.get(entryId() ?? '');
    requestAnimationFrame(restore);
  });
  for (const type of ['wheel', 'pointerdown', 'keydown']) {
    addEventListener(type, () => (wanted = undefined), { capture: true, passive: true });
  }
  const changes = { subtree: true, childList: true, attributeFilter: ['aria-busy'] };
  new MutationObserver(() => wanted !== undefined && requestAnimationFrame(restore)).observe(
    document.body,
    changes,
  );
}
