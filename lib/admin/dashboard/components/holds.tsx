import type { VNode } from 'preact';
import { readOnly, request, withQuery } from '../shared/api.js';
import type { Change } from '../shared/change.js';
import { capitalize, formatTime } from '../shared/format.js';
import { describeEnd, describeScope, readHold, scopeParameters } from '../shared/holds.js';
import type { Hold } from '../shared/types.js';
import { runAction } from './feedback.js';
import { Notice } from './states.js';

/** Shows a banner for each hold. */
export function HoldBanners({ holds }: { holds: Hold[] }): VNode | null {
  if (holds.length === 0) return null;
  return (
    <section class="holds" aria-label="Holds">
      {holds.map((hold) => (
        <HoldBanner key={describeScope(hold)} hold={hold} />
      ))}
    </section>
  );
}

function HoldBanner({ hold }: { hold: Hold }): VNode {
  const { by, since, reason, ignoredBy } = hold;
  return (
    <Notice tone="held" icon="hold" action={<ReleaseAction hold={hold} />}>
      <strong>
        {capitalize(describeScope(hold))} is on hold {describeEnd(hold)}.
      </strong>{' '}
      Set by <bdi>{by}</bdi> on {formatTime(since)}.{reason && ' Reason: '}
      <bdi>{reason}</bdi>
      {ignoredBy.length > 0 && (
        <p class="reason" data-tone="failed">
          Nodes of an older release ignore this hold, and still start tasks: {ignoredBy.join(', ')}.
        </p>
      )}
    </Notice>
  );
}

function ReleaseAction({ hold }: { hold: Hold }): VNode | null {
  if (readOnly) return null;
  const subject = `the hold of ${describeScope(hold)}`;
  const path = withQuery('/-/holds', { ...scopeParameters(hold), ifVersion: hold.version });
  const done = `Released ${subject}`;
  const change: Change = {
    what: `${subject} was released`,
    send: () => request('DELETE', path).then(() => done),
    verify: async () => !(await readHold(hold)) && done,
  };
  const release = (): void =>
    void runAction(change, {
      title: `Release ${subject}?`,
      consequence: `Its tasks that are due start at once, as far as limits and other holds allow. It was set by ${hold.by}${hold.reason ? `: ${hold.reason}` : '.'}`,
      yes: 'Release',
      destructive: true,
    });
  return (
    <button
      class="button small"
      aria-label={`Release ${subject}`}
      data-subject={path}
      onClick={release}
    >
      Release
    </button>
  );
}
