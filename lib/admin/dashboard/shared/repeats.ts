// Drops the second half of a double click and the repeats of a key. By then the button may have
// another meaning, or a dialog may have opened or closed under the pointer.

const REPEAT_TIME = 500;
const TAP_DISTANCE = 24;
/** The preferences change nothing but this page, and the theme is reached by clicking on. */
const BUTTON = 'button:not(.preferences *)';

interface Press {
  event: PointerEvent;
  isInDialog: boolean;
}

let previous: Press | undefined;
let current: Press | undefined;
let lastKey: { key: string; timeStamp: number; isSecond: boolean } | undefined;

/** Safari does not count taps in `detail`, so a double tap is told by its time and place. */
function isDoubleTap(): boolean {
  if (!previous || current?.event.pointerType !== 'touch') return false;
  const [first, second] = [previous.event, current.event];
  const distance = Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY);
  return second.timeStamp - first.timeStamp < REPEAT_TIME && distance < TAP_DISTANCE;
}

/** Whether a mouse event belongs to the second click of a double click or a double tap. */
export function isSecondClick({ detail }: MouseEvent): boolean {
  return detail > 1 || (detail === 1 && isDoubleTap());
}

function notePress(event: PointerEvent): void {
  previous = current;
  current = { event, isInDialog: (event.target as Element).closest('dialog') !== null };
  lastKey = undefined;
}

function dropSecondClick(event: MouseEvent): void {
  if (!isSecondClick(event)) return;
  const isOnOtherLayer = previous?.isInDialog !== current?.isInDialog;
  if (!isOnOtherLayer && !(event.target as Element).closest(BUTTON)) return;
  event.preventDefault();
  event.stopPropagation();
}

function noteKey({ key, repeat, timeStamp }: KeyboardEvent): void {
  // A held Enter presses a button again and again, but a held Space only once.
  if (repeat && key === ' ') return;
  const isSecond = repeat || (key === lastKey?.key && timeStamp - lastKey.timeStamp < REPEAT_TIME);
  lastKey = { key, timeStamp, isSecond };
}

/** Enter presses a button or submits a form as it goes down, and Space presses a button as it comes up. */
function dropSecondKey(event: KeyboardEvent): void {
  const [key, targets] = event.type === 'keydown' ? ['Enter', `${BUTTON}, dialog`] : [' ', BUTTON];
  const isSecond = event.key === key && lastKey?.isSecond;
  if (isSecond && (event.target as Element).closest(targets)) event.preventDefault();
}

export function dropRepeats(): void {
  addEventListener('pointerdown', notePress, true);
  addEventListener('click', dropSecondClick, true);
  addEventListener('keydown', noteKey, true);
  addEventListener('keydown', dropSecondKey, true);
  addEventListener('keyup', dropSecondKey, true);
}
