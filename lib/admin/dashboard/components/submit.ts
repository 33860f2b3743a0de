import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Change, makeChange, type Outcome } from '../shared/change.js';
import { refresh } from '../shared/resource.js';
import { notify } from './feedback.js';

/** Builds a form's change from its fields. Null sends nothing. */
type Prepare = (form: HTMLFormElement) => Change | null | Promise<Change | null>;

interface Submission {
  onSubmit: (event: Event) => void;
  isSending: boolean;
  /** Why the last attempt did not close the dialog. */
  failure?: Outcome;
}

/** Sends a dialog's form, one request at a time, and closes the dialog once the change is made. */
export function useSubmit(prepare: Prepare, onClose: () => void): Submission {
  const [state, setState] = useState<Omit<Submission, 'onSubmit'>>({ isSending: false });
  // State changes only at the next render, which a second submit can come before.
  const isBusy = useRef(false);
  const isOpen = useRef(true);
  useLayoutEffect(() => () => void (isOpen.current = false), []);

  async function attempt(form: HTMLFormElement): Promise<Outcome | undefined> {
    try {
      const change = await prepare(form);
      return change && isOpen.current ? await makeChange(change) : undefined;
    } catch (error) {
      return { status: 'refused', message: (error as Error).message };
    }
  }

  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ isSending: true });
    const outcome = await attempt(event.currentTarget as HTMLFormElement);
    refresh();
    if (outcome && (outcome.status === 'done' || !isOpen.current)) notify(outcome);
    if (!isOpen.current) return;
    if (outcome?.status === 'done') return onClose();
    isBusy.current = false;
    setState({ isSending: false, failure: outcome });
  }

  return { ...state, onSubmit: (event) => void submit(event) };
}
