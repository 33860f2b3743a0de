import type { ComponentChildren, VNode } from 'preact';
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

export function Notice(props: { tone: string; children: ComponentChildren }): VNode {
  return (
    <div class="notice" data-tone={props.tone} role={props.tone === 'failed' ? 'alert' : 'status'}>
      <Icon name={props.tone === 'running' ? 'clock' : 'alert'} />
      <div>{props.children}</div>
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

/** Renders a resource's data. Until there is data, shows a placeholder or the error. */
export function WhenLoaded<Data>(props: {
  resource: Resource<Data>;
  children: (data: Data) => ComponentChildren;
}): VNode {
  const { data, error, stale } = props.resource;
  if (data !== undefined) {
    return (
      <div class="loaded" aria-busy={stale}>
        {props.children(data)}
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
