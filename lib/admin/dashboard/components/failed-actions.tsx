import type { VNode } from 'preact';
import { readOnly, request, withQuery } from '../shared/api.js';
import { plural } from '../shared/format.js';
import { runAction } from './feedback.js';
import { Icon } from './icon.js';

/** Retries or cancels all failed one-off tasks, or those of one handler. */
export function FailedActions({ handler }: { handler?: string }): VNode | null {
  if (readOnly) return null;
  const scope = handler ? `all failed tasks of ${handler}` : 'the failed tasks of every handler';
  const send = (action: string, done: string) => async (): Promise<string> => {
    const path = withQuery(`/-/failed/${action}`, { handler });
    const { count } = await request<{ count: number }>('POST', path);
    return `${done} ${plural(count, 'task')}`;
  };
  const retry = (): void =>
    void runAction(send('retry', 'Queued'), {
      title: `Retry ${scope}?`,
      consequence: 'Each runs again as soon as a node is free.',
      yes: 'Retry all',
      destructive: false,
    });
  const cancel = (): void =>
    void runAction(send('cancel', 'Cancelled'), {
      title: `Cancel ${scope}?`,
      consequence: 'They are removed for good, with their payloads, and never run.',
      yes: 'Cancel all',
      destructive: true,
    });
  return (
    <div class="actions">
      <button class="button" onClick={retry}>
        <Icon name="play" /> Retry all
      </button>
      <button class="button caution" onClick={cancel}>
        <Icon name="trash" /> Cancel all
      </button>
    </div>
  );
}
