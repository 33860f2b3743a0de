import type { ComponentChildren, VNode } from 'preact';
import { historyMode } from '../shared/api.js';
import { ReceivedAt, toDatabaseTime, useNow } from '../shared/clock.js';
import { formatElapsed, formatTime } from '../shared/format.js';
import { live, refresh, type Resource } from '../shared/resource.js';
import { useStaleness } from '../shared/staleness.js';
import { useStore } from '../shared/store.js';
import { Icon, type IconName } from './icon.js';

export function Empty(props: {
  icon: IconName;
  title: string;
  tone?: string;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="empty" data-tone={props.tone}>
      <Icon name={props.icon} />
      <strong>{props.title}</strong>
      <div class="muted">{props.children}</div>
    </div>
  );
}

export function Notice(props: {
  tone: string;
  icon?: IconName;
  action?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="notice" data-tone={props.tone} role={props.tone === 'failed' ? 'alert' : 'status'}>
      <Icon name={props.icon ?? 'alert'} />
      <div>{props.children}</div>
      {props.action}
    </div>
  );
}

/** Says how old the page's data is and why, while any of it cannot be refreshed. */
export function Outdated(): VNode | null {
  const { error, readAt = 0 } = useStaleness() ?? {};
  const isLive = useStore(live);
  // The age goes on growing while the page's clock stands still, so only the ticks are used.
  useNow();
  if (!error) return null;
  const retry = (
    <button class="button small" onClick={refresh}>
      Refresh
    </button>
  );
  return (
    <div class="outdated">
      <Notice tone="failed" action={!isLive && retry}>
        <strong>This may be out of date.</strong> {error.message} The data is from{' '}
        {formatTime(toDatabaseTime(readAt))}
        {/* A screen reader would read the whole alert again each second. */}
        {isLive && <span aria-hidden="true">, {formatElapsed(Date.now() - readAt)} ago</span>}.
      </Notice>
    </div>
  );
}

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

/** Renders a resource's data. Until there is data, shows a placeholder or the error. */
export function WhenLoaded<Data>(props: {
  resource: Resource<Data>;
  /** Shown instead of the data, when that holds nothing to list. */
  empty?: VNode | false;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, times, error, stale } = props.resource;
  if (data !== undefined) {
    return (
      <div class="loaded" aria-busy={stale}>
        <ReceivedAt.Provider value={times?.receivedAt}>
          {props.empty || props.children(data)}
        </ReceivedAt.Provider>
      </div>
    );
  }
  if (error) {
    return (
      <div role="alert">
        <Empty icon="alert" title="This could not be loaded" tone="failed">
          <p>{error.message}</p>
          <button class="button" onClick={refresh}>
            Try again
          </button>
        </Empty>
      </div>
    );
  }
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}
