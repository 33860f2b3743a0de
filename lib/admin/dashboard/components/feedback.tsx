import type { ComponentChildren, VNode } from 'preact';
import { isAimInDoubt } from '../shared/aim.js';
import { type Change, makeChange, type Outcome } from '../shared/change.js';
import { plural, withoutSubject } from '../shared/format.js';
import { refresh } from '../shared/resource.js';
import { addDialogEntry } from '../shared/router.js';
import { postponedRows } from '../shared/steady-lists.js';
import { Store, useStore } from '../shared/store.js';
import { Dialog } from './dialog.js';
import { Icon } from './icon.js';
import { Notice } from './states.js';

/** The confirmation dialog that precedes an action. */
export interface ConfirmOptions {
  title: string;
  consequence: string;
  /** Further consequences, which have to be read first. The question cannot be confirmed until then. */
  details?: Promise<ComponentChildren>;
  yes: string;
  destructive?: boolean;
}

interface Question extends Omit<ConfirmOptions, 'details'> {
  details?: ComponentChildren;
  isLoading: boolean;
  isInDoubt: boolean;
  answer: (yes: boolean) => void;
}

const TOAST_TIME = 5000;
const TONES = { done: 'succeeded', refused: 'failed', unknown: 'paused' };
const openQuestion = new Store<Question | null>(null);
const toasts = new Store<Outcome[]>([]);

function dismiss(toast: Outcome): void {
  toasts.set(toasts.value.filter((other) => other !== toast));
}

/** Shows a toast. Unless it reports a success, it stays until the user dismisses it. */
export function notify(toast: Outcome): void {
  toasts.set([...toasts.value.slice(-2), toast]);
  if (toast.status === 'done') setTimeout(() => dismiss(toast), TOAST_TIME);
}

/** Asks a question, and returns whether the operator agreed. The browser's Back says no. */
export function ask({ details, ...options }: ConfirmOptions, isInDoubt = false): Promise<boolean> {
  if (openQuestion.value) return Promise.resolve(false);
  return new Promise((resolve) => {
    let agreed: boolean | undefined;
    const close = addDialogEntry(() => {
      openQuestion.set(null);
      resolve(agreed ?? false);
    });
    const answer = (yes: boolean): void => {
      agreed ??= yes;
      close();
    };
    const question = { ...options, isLoading: details !== undefined, isInDoubt, answer };
    openQuestion.set(question);
    void details?.then((loaded) => {
      if (openQuestion.value !== question) return;
      openQuestion.set({ ...question, details: loaded, isLoading: false });
    });
  });
}

/** Answers a click: asks if there is a `question`, makes the change, and shows its outcome. */
export async function runAction(
  change: Change,
  question?: ConfirmOptions,
): Promise<Outcome | null> {
  if (question && !(await ask(question, isAimInDoubt()))) return null;
  const outcome = await makeChange(change);
  notify(outcome);
  refresh();
  return outcome;
}

export function Confirmation(): VNode | null {
  const question = useStore(openQuestion);
  if (!question) return null;
  const { title, consequence, details, yes, destructive, isLoading, isInDoubt, answer } = question;
  const suggestsNo = destructive || isInDoubt;
  return (
    <Dialog title={title} onClose={() => answer(false)}>
      <div class="question" aria-live="polite">
        {isInDoubt && (
          <Notice tone="paused">The page changed as you clicked. Check that you meant this.</Notice>
        )}
        <p class="muted">{consequence}</p>
        {details}
      </div>
      <footer>
        <button class="button" autofocus={suggestsNo} onClick={() => answer(false)}>
          Go back
        </button>
        <button
          class={`button ${destructive ? 'danger' : 'primary'}`}
          autofocus={!suggestsNo}
          aria-busy={isLoading}
          aria-disabled={isLoading}
          onClick={() => !isLoading && answer(true)}
        >
          {yes}
        </button>
      </footer>
    </Dialog>
  );
}

/** Shows in a form why its change was not made, or that this is unknown. */
export function FailureNotice({ failure, lead }: { failure: Outcome; lead: string }): VNode {
  if (failure.status === 'unknown') return <Notice tone={TONES.unknown}>{failure.message}</Notice>;
  return (
    <Notice tone="failed">
      {lead} {withoutSubject(failure.message)}
    </Notice>
  );
}

export function Toasts(): VNode {
  const postponed = useStore(postponedRows);
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map((toast) => (
        <div key={toast} class="toast row" data-tone={TONES[toast.status]}>
          <Icon name={toast.status === 'done' ? 'check' : 'alert'} />
          <span>{toast.message}</span>
          <button class="button quiet" aria-label="Dismiss" onClick={() => dismiss(toast)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
      {postponed > 0 && (
        <div class="toast row postponed" data-tone="paused">
          <Icon name="pause" />
          <span>
            The list has changed by {plural(postponed, 'task')}. Its rows stay in place until you
            leave the table.
          </span>
        </div>
      )}
    </div>
  );
}
