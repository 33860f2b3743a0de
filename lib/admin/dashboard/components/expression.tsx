import type { VNode } from 'preact';
import type { Schedule } from '../shared/types.js';

/** Shows a schedule's cron and zone. Each wraps as a whole, and a zone that fills a line breaks at a slash. */
export function Expression({ schedule: { cron, timeZone } }: { schedule: Schedule }): VNode | null {
  if (!cron && !timeZone) return null;
  return (
    <span class="expression">
      {cron && <code>{cron}</code>}{' '}
      {timeZone && <span>{timeZone.split(/(?<=\/)/).map((part) => [part, <wbr />])}</span>}
    </span>
  );
}
