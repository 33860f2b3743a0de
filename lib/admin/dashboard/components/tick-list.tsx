import type { VNode } from 'preact';
import { formatCount, formatInZone } from '../shared/format.js';
import { RelativeTime } from './basics.js';

const SHOWN_AT_EACH_END = 25;

/** Lists ticks on a zone's wall clock. Of a long list, it shows only the start and the end. */
export function TickList(props: { label: string; ticks: string[]; timeZone: string }): VNode {
  const { label, ticks, timeZone } = props;
  const omitted = ticks.length - 2 * SHOWN_AT_EACH_END;
  const item = (time: string): VNode => (
    <li key={time}>
      {formatInZone(time, timeZone)} <RelativeTime time={time} />
    </li>
  );
  return (
    <ol class="ticks" aria-label={label}>
      {omitted > 0 ? (
        <>
          {ticks.slice(0, SHOWN_AT_EACH_END).map(item)}
          <li class="muted">… {formatCount(omitted)} more …</li>
          {ticks.slice(-SHOWN_AT_EACH_END).map(item)}
        </>
      ) : (
        ticks.map(item)
      )}
    </ol>
  );
}
