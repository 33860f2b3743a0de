// Tells whether a click has hit what the operator aimed at. A refresh can move a row, add a banner or
// turn Pause into Resume after they have taken aim.

/** How long before a click the operator may have taken aim. */
const AIM_TIME = 1500;
/** A mouse that moves less than this rests, and keeps its aim. */
const REST_DISTANCE = 12;
const KEPT_UNDER_MOUSE = 8;

/** A button, link or row as it was shown. */
interface Target {
  element: HTMLElement;
  box: DOMRect;
  meaning: string;
}

let shown: Target[] = [];
let view = { scroll: 0, height: 0 };
/** Targets that have since moved, gone or changed their meaning, oldest first. */
let former: (Target & { until: number })[] = [];
let rest = { x: -1, y: -1, since: 0 };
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
  const underMouse = former.filter(
    ({ box, until }) => until > rest.since - AIM_TIME && covers(box, rest.x, rest.y),
  );
  former = [
    ...underMouse.filter(({ until }) => until <= time - AIM_TIME).slice(0, KEPT_UNDER_MOUSE),
    ...former.filter(({ until }) => until > time - AIM_TIME),
    ...changed.map((target) => ({ ...target, until: time })),
  ];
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
  isInDoubt = former.some(({ element, box, meaning, until }) => {
    // The operator expects the button that they have just used to change.
    const aimedAt = hasRested && element !== lastClicked ? rest.since : timeStamp;
    if (!button || until <= aimedAt - AIM_TIME) return false;
    if (element === button) return meaning !== meaningOf(button);
    return !isByKey && covers(box, x, y) && !element.contains(button);
  });
  lastClicked = button;
  if (!isByKey) followPointer(event);
}

/** The operator has asked for another page, so nothing on the last one is aimed at. */
function forgetPage({ oldURL, newURL }: HashChangeEvent): void {
  if (oldURL.split('?')[0] === newURL.split('?')[0]) return;
  measure();
  former = [];
}

export function watchAim(): void {
  const changes = { subtree: true, childList: true, characterData: true, attributes: true };
  new MutationObserver(measure).observe(document.body, changes);
  addEventListener('scroll', measure);
  addEventListener('hashchange', forgetPage);
  addEventListener('pointermove', followPointer, true);
  addEventListener('wheel', followPointer, true);
  addEventListener('click', judgeClick, true);
}
