import type { VNode } from 'preact';
import { historyMode } from '../shared/api.js';
import { Notice } from './states.js';

/** Warns of a partial history, which would otherwise look as if no run ever succeeded. */
export function HistoryNotice(): VNode | null {
  if (historyMode === 'all') return null;
  return (
    <Notice tone="off">
      {historyMode === 'none'
        ? 'History is off, so lists, counts and charts leave out the runs that have ended.'
        : 'History keeps only failures, so lists, counts and charts leave out the runs that succeeded.'}
    </Notice>
  );
}
