import type { VNode } from 'preact';
import { readOnly, request, withQuery } from '../shared/api.js';
import { useNow } from '../shared/clock.js';
import { formatTime, plural } from '../shared/format.js';
import { useRoute } from '../shared/router.js';
import type { Page, Task } from '../shared/types.js';
import { runAction } from './feedback.js';
import { Icon } from './icon.js';

const BULK_ACTIONS = {
  retry: {
    verb: 'Retry',
    done: 'Queued',
    consequence: 'Each runs again as soon as a node is free.',
    destructive: false,
  },
  cancel: {
    verb: 'Cancel',
    done: 'Cancelled',
    consequence: 'They are removed for good, with their payloads, and never run.',
    destructive: true,
  },
};

/**
 * Retries or cancels all failed one-off tasks, or those of one handler. `pages` are the lists that
 * the operator sees, and a task that fails after them is left alone.
 */
export function FailedActions(props: { handler?: string; pages: Page<Task>[] }): VNode | null {
  const { handler, pages } = props;
  const { cursor } = useRoute().query;
  const now = useNow();
  if (readOnly) return null;
  const scope = handler ? `all failed tasks of ${handler}` : 'the failed tasks of every handler';

  function act(key: keyof typeof BULK_ACTIONS): void {
    const { verb, done, consequence, destructive } = BULK_ACTIONS[key];
    const failedAt = pages
      .flatMap(({ items }) => items)
      .map(({ lastRun }) => (lastRun ? Date.parse(lastRun.finishedAt) : now));
    const showsAll = !cursor && pages.every(({ nextCursor }) => nextCursor === null);
    const until = Math.max(...failedAt, showsAll ? 0 : now);
    const path = withQuery(`/-/failed/${key}`, {
      handler,
      failedUntil: new Date(until).toISOString(),
    });
    const send = async (): Promise<string> =>
      `${done} ${plural((await request<{ count: number }>('POST', path)).count, 'task')}`;
    void runAction(
      { what: `${scope} were ${done.toLowerCase()}`, send },
      {
        title: `${verb} ${scope}?`,
        consequence: `${consequence} A task that fails after ${formatTime(until)} is left alone.`,
        yes: `${verb} all`,
        destructive,
      },
    );
  }
  return (
    <div class="actions">
      <button class="button" onClick={() => act('retry')}>
        <Icon name="play" /> Retry all
      </button>
      <button class="button caution" onClick={() => act('cancel')}>
        <Icon name="trash" /> Cancel all
      </button>
    </div>
  );
}
