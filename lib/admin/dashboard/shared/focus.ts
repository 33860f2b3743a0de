/** The focused element, followed by the parts of the page that hold it, innermost first. */
let holders: HTMLElement[] = [];

function noteFocus(event: FocusEvent): void {
  const [element, ...parents] = event.composedPath() as HTMLElement[];
  holders = [element!, ...parents.filter((parent) => parent.matches?.('tr, .card, dialog, main'))];
}

function restoreFocus(records: MutationRecord[]): void {
  const [element] = holders;
  if (!element || document.activeElement !== document.body) return;
  if (!records.some(({ removedNodes }) => [...removedNodes].some((node) => node.contains(element))))
    return;
  const holder = holders.find(({ isConnected }) => isConnected);
  if (holder && holder !== element) holder.tabIndex = -1;
  holder?.focus({ preventScroll: true });
}

/**
 * A browser drops the focus of an element that a refresh moves or removes. This returns it to that
 * element, or else gives it to the row or card that held the element.
 */
export function keepFocus(): void {
  addEventListener('focusin', noteFocus);
  new MutationObserver(restoreFocus).observe(document.body, { subtree: true, childList: true });
}
