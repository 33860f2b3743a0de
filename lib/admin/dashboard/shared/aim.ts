// Tells whether a click has hit what the operator aimed at. A refresh can move a row, add a banner or
// turn Pause into Resume after they have taken aim.

/** How long before a click the operator may have taken aim. */
const AIM_TIME = 1500;
/** How long the operator takes to see a change that they have asked for. */
const REACTION_TIME = 400;
/** A mouse that moves less than this rests, and keeps its aim. */
const REST_DISTANCE = 12;
const KEPT_UNDER_MOUSE = 8;

/** A button, link or row as it was shown. */
interface Target {
  element: HTMLElement;
  box: DOMRect;
  meaning: string;
  /** Whether the operator has asked for its next change: they used it, or it is in a dialog or a list that they left. */
  isToChange: boolean;
}

let shown: Target[] = [];
let view = { scroll: 0, height: 0 };
/** Targets that have since moved, gone or changed their meaning, oldest first. */
let former: (Target & { until: number })[] = [];
let rest = { x: -1, y: -1, since: 0 };
/** The page's button that was clicked last, until it changes its meaning. */
let lastClicked: Element | null = null;
let isInDoubt = false;

/** Whether the click in progress may have been meant for something else. */
export function isAimInDoubt(): boolean {
  return isInDoubt;
}

/** A button's `data-subject` names the run or version that it acts on, which its label leaves out. */
function meaningOf(element: HTMLElement): string {
  if (element.localName !== 'button') return '';
  return [element.ariaLabel, element.textContent, element.dataset.subject].join();
}

function covers({ left, right, top, bottom }: DOMRect, x: number, y: number): boolean {
  return x >= left && x <= right && y >= top && y <= bottom;
}

function measure(): void {
  const before = { shown, view };
  shown = [...document.querySelectorAll<HTMLElement>('button, a, tbody tr')].map((element) => ({
    element,
    box: element.getBoundingClientRect(),
    meaning: meaningOf(element),
    isToChange: element.closest('dialog, .loaded[aria-busy=true]') !== null,
  }));
  view = { scroll: scrollY, height: document.body.scrollHeight };
  // A page that keeps its height has scrolled only because the operator scrolled it.
  const scrolled = view.height === before.view.height ? view.scroll - before.view.scroll : 0;
  const present = new Map(shown.map((target) => [target.element, target]));
  const changed = before.shown.filter(({ element, box, meaning }) => {
    const now = present.get(element);
    if (now?.meaning !== meaning) return true;
    return (
      now.box.x !== box.x || (now.box.y !== box.y && Math.abs(now.box.y + scrolled - box.y) >= 1)
    );
  });
  const time = performance.now();
  for (const { box } of former) box.y -= scrolled;
  const underMouse = former.filter(
    ({ box, until, isToChange }) =>
      !isToChange && until > rest.since && covers(box, rest.x, rest.y),
  );
  former = [
    ...underMouse.filter(({ until }) => until <= time - AIM_TIME).slice(0, KEPT_UNDER_MOUSE),
    ...former.filter(({ until }) => until > time - AIM_TIME),
    ...changed.map((target) => ({
      ...target,
      isToChange: target.isToChange || target.element === lastClicked,
      until: time,
    })),
  ];
  const used = changed.find(({ element }) => element === lastClicked);
  if (used && used.meaning !== meaningOf(used.element)) lastClicked = null;
}

function followPointer({ clientX: x, clientY: y, type, timeStamp }: MouseEvent): void {
  const rests = type === 'pointermove' && Math.hypot(x - rest.x, y - rest.y) < REST_DISTANCE;
  if (!rests) rest = { x, y, since: timeStamp };
}

function judgeClick(event: MouseEvent): void {
  const { clientX: x, clientY: y, detail, timeStamp } = event;
  const button = (event.target as Element).closest('button');
  const isByKey = detail === 0;
  const hasRested = !isByKey && Math.hypot(x - rest.x, y - rest.y) < REST_DISTANCE;
  const aimedAt = Math.min(timeStamp - AIM_TIME, hasRested ? rest.since : Infinity);
  isInDoubt = former.some(({ element, box, meaning, isToChange, until }) => {
    if (!button || until <= (isToChange ? timeStamp - REACTION_TIME : aimedAt)) return false;
    if (element === button) return meaning !== meaningOf(button);
    return !isByKey && covers(box, x, y) && !element.contains(button);
  });
  if (!button?.closest('dialog')) lastClicked = button;
  if (!isByKey) followPointer(event);
}

/** The operator has asked for another page or size, so nothing on the last one is aimed at. */
function forgetPage(): void {
  measure();
  former = [];
}

export function watchAim(): void {
  const changes = { subtree: true, childList: true, characterData: true, attributes: true };
  new MutationObserver(measure).observe(document.body, changes);
  addEventListener('scroll', measure);
  addEventListener('hashchange', forgetPage);
  addEventListener('resize', forgetPage);
  addEventListener('pointermove', followPointer, true);
  addEventListener('wheel', followPointer, true);
  addEventListener('click', judgeClick, true);
}
