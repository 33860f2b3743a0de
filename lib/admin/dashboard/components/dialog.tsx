import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { isSecondClick } from '../shared/repeats.js';
import { Icon } from './icon.js';

/** A modal that is open while it is rendered. The browser traps the focus and handles Escape. */
export function Dialog(props: {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    // Closing the dialog, unlike only removing it, restores the previous focus.
    return () => element.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      class={props.wide ? 'wide' : undefined}
      aria-labelledby={heading}
      onCancel={props.onClose}
      onMouseDown={(event) =>
        event.target === event.currentTarget && !isSecondClick(event) && props.onClose()
      }
    >
      <div class="dialog-body">
        <header>
          <h2 id={heading}>{props.title}</h2>
          <button class="button quiet" aria-label="Close" onClick={props.onClose}>
            <Icon name="close" />
          </button>
        </header>
        {props.children}
      </div>
    </dialog>
  );
}
