import type { ComponentChildren, VNode } from 'preact';
import { historyMode } from '../shared/api.js';
import { refreshErrors, refresh, type Resource } from '../shared/resource.js';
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

/** Shows a notice while any data on the page cannot be refreshed. */
export function Outdated(): VNode | null {
  const [error] = useStore(refreshErrors);
  if (!error) return null;
  return (
    <div class="outdated">
      <Notice tone="failed">
        <strong>This may be out of date.</strong> {error.message}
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
  const { data, error, stale } = props.resource;
  if (data !== undefined) {
    return (
      <div class="loaded" aria-busy={stale}>
        {props.empty || props.children(data)}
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
