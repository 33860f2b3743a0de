import type { VNode } from 'preact';
import { historyKeeps } from '../shared/api.js';
import { Notice } from './states.js';

/** Without it, a history of failures alone would read as if nothing ever succeeded. */
export function HistoryNotice(): VNode | null {
  if (historyKeeps === 'all') return null;
  return (
    <Notice tone="off">
      {historyKeeps === 'none'
        ? 'History is off, so lists, counts and charts leave out the runs that have ended.'
        : 'History keeps only failures, so lists, counts and charts leave out the runs that succeeded.'}
    </Notice>
  );
}
