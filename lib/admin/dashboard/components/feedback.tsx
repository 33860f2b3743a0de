import type { VNode } from 'preact';
import { refresh } from '../shared/resource.js';
import { Store, useStore } from '../shared/store.js';
import { Dialog } from './dialog.js';
import { Icon } from './icon.js';

/** The confirmation dialog that precedes an action. */
export interface ConfirmOptions {
  title: string;
  consequence: string;
  yes: string;
  destructive?: boolean;
}

interface Toast {
  message: string;
  failed: boolean;
}

const TOAST_TIME = 5000;
const openQuestion = new Store<(ConfirmOptions & { answer: (yes: boolean) => void }) | null>(null);
const toasts = new Store<Toast[]>([]);

function dismiss(toast: Toast): void {
  toasts.set(toasts.value.filter((other) => other !== toast));
}

/** Shows a toast. A failure stays until the user dismisses it. */
export function notify(message: string, failed = false): void {
  const toast = { message, failed };
  toasts.set([...toasts.value.slice(-2), toast]);
  if (!failed) setTimeout(() => dismiss(toast), TOAST_TIME);
}

/** Asks for confirmation if there is a `question`, runs the action, and shows its message or error. */
export async function runAction(
  action: () => Promise<string>,
  question?: ConfirmOptions,
): Promise<void> {
  if (question) {
    const agreed = await new Promise<boolean>((answer) =>
      openQuestion.set({ ...question, answer }),
    );
    openQuestion.set(null);
    if (!agreed) return;
  }
  try {
    notify(await action());
  } catch (error) {
    notify((error as Error).message, true);
  }
  refresh();
}

export function Confirmation(): VNode | null {
  const question = useStore(openQuestion);
  if (!question) return null;
  const { title, consequence, yes, destructive, answer } = question;
  return (
    <Dialog title={title} onClose={() => answer(false)}>
      <p class="muted">{consequence}</p>
      <footer>
        <button class="button" autofocus={destructive} onClick={() => answer(false)}>
          Go back
        </button>
        <button
          class={`button ${destructive ? 'danger' : 'primary'}`}
          autofocus={!destructive}
          onClick={() => answer(true)}
        >
          {yes}
        </button>
      </footer>
    </Dialog>
  );
}

export function Toasts(): VNode {
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map((toast) => (
        <div class="toast row" data-tone={toast.failed ? 'failed' : 'succeeded'}>
          <Icon name={toast.failed ? 'alert' : 'check'} />
          <span>{toast.message}</span>
          <button class="button quiet" aria-label="Dismiss" onClick={() => dismiss(toast)}>
            <Icon name="close" />
          </button>
        </div>
      ))}
    </div>
  );
}
