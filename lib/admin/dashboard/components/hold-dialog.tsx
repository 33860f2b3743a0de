import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { readOnly, request } from '../shared/api.js';
import type { Change } from '../shared/change.js';
import { localZone } from '../shared/format.js';
import {
  describeEnd,
  describeScope,
  EVERYTHING,
  findHold,
  readHold,
  type Scope,
  scopeParameters,
} from '../shared/holds.js';
import { useResource } from '../shared/resource.js';
import { addDialogEntry } from '../shared/router.js';
import type { ClusterNode, Hold, Limit } from '../shared/types.js';
import { Dialog } from './dialog.js';
import { FailureNotice } from './feedback.js';
import { Icon } from './icon.js';
import { Notice } from './states.js';
import { useSubmit } from './submit.js';

const MAX_REASON_LENGTH = 500;
const ENDS = [
  ['', 'When it is released'],
  ['15m', 'In 15 minutes'],
  ['1h', 'In 1 hour'],
  ['4h', 'In 4 hours'],
  ['time', 'At a time…'],
];

/** A button that sets a hold, and its dialog. Without a `scope`, the dialog asks for one. */
export function HoldAction(props: {
  label: string;
  scope?: Scope;
  variant?: string;
}): VNode | null {
  const { label, scope, variant = '' } = props;
  const [dialog, setDialog] = useState<{ close: () => void } | null>(null);
  if (readOnly) return null;
  return (
    <>
      <button
        class={`button ${variant}`}
        aria-label={scope && `Hold ${describeScope(scope)}`}
        onClick={() => setDialog(dialog ?? { close: addDialogEntry(() => setDialog(null)) })}
      >
        <Icon name="hold" /> {label}
      </button>
      {dialog && <HoldDialog scope={scope} onClose={dialog.close} />}
    </>
  );
}

export function HoldEverything(): VNode {
  return <HoldAction label="Hold everything" scope={EVERYTHING} variant="caution" />;
}

function HoldDialog(props: { scope?: Scope; onClose: () => void }): VNode {
  const { onClose } = props;
  const [scope, setScope] = useState(props.scope);
  const holds = useResource<{ items: Hold[] }>('/-/holds').data?.items ?? [];
  const current = scope && findHold(holds, scope);
  const { onSubmit, isSending, failure } = useSubmit(
    (form) => (scope ? holdChange(scope, new FormData(form), current) : null),
    onClose,
  );

  const title = props.scope ? `Hold ${describeScope(props.scope)}?` : 'Set a hold';
  return (
    <Dialog title={title} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <p class="lede muted">
          No task that it covers starts on any node, not even a new one. Runs in progress finish,
          and “Run now” still works.
        </p>
        <div class="fields stacked">
          {!props.scope && <ScopeField onChange={setScope} />}
          <label>
            Reason (optional)
            <input
              name="reason"
              maxLength={MAX_REASON_LENGTH}
              autocomplete="off"
              autofocus={Boolean(props.scope)}
            />
          </label>
          <EndFields />
          {current && (
            <Notice tone="held" icon="hold">
              It is already on hold {describeEnd(current)}, and keeps the later end. To shorten the
              hold, release it first.
            </Notice>
          )}
          {failure && <FailureNotice failure={failure} lead="Not held." />}
        </div>
        <footer>
          <button type="button" class="button" onClick={onClose}>
            Go back
          </button>
          <button class="button danger" disabled={!scope} aria-busy={isSending}>
            {scope === EVERYTHING ? 'Hold everything' : 'Hold'}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** `before` is the scope's hold as the dialog showed it. */
function holdChange(scope: Scope, form: FormData, before?: Hold): Change {
  const reason = (form.get('reason') as string).trim() || null;
  const body = { ...scopeParameters(scope), until: readEnd(form), reason };
  const done = (hold: Hold): string => `Held ${describeScope(hold)} ${describeEnd(hold)}`;
  return {
    what: 'the hold was set',
    send: () => request<Hold>('POST', '/-/holds', body).then(done),
    async verify() {
      const hold = await readHold(scope);
      return hold?.reason === reason && hold.version !== before?.version && done(hold);
    },
  };
}

/** Offers what the live nodes know. Everything is not on offer, so that a slip cannot choose it. */
function ScopeField({ onChange }: { onChange: (scope: Scope) => void }): VNode {
  const nodes = useResource<{ items: ClusterNode[] }>('/-/nodes', null);
  const limits = useResource<{ items: Limit[] }>('/-/limits', null);
  const error = nodes.error ?? limits.error;
  const groups = [
    ['Limits', 'limit', limits.data?.items.map(({ name }) => name)],
    ['Handlers', 'handler', nodes.data?.items.flatMap(({ handlers }) => handlers)],
    ['Declared jobs', 'handler', nodes.data?.items.flatMap(({ jobs }) => jobs)],
  ] as const;
  return (
    <>
      <label>
        What to hold
        <select
          required
          autofocus
          onChange={(event) => onChange(JSON.parse(event.currentTarget.value) as Scope)}
        >
          <option value="" disabled selected>
            Choose…
          </option>
          {groups.map(
            ([label, key, names = []]) =>
              names.length > 0 && (
                <optgroup key={label} label={label}>
                  {[...new Set(names)].sort().map((name) => (
                    <option key={name} value={JSON.stringify({ ...EVERYTHING, [key]: name })}>
                      {name}
                    </option>
                  ))}
                </optgroup>
              ),
          )}
        </select>
      </label>
      {error && <Notice tone="failed">{error.message}</Notice>}
    </>
  );
}

function EndFields(): VNode {
  const [end, setEnd] = useState('');
  return (
    <>
      <label>
        Ends
        <select name="end" value={end} onChange={(event) => setEnd(event.currentTarget.value)}>
          {ENDS.map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </label>
      {end === 'time' && (
        <label>
          Time, in {localZone}
          <input name="time" type="datetime-local" max="9999-12-31T00:00" required />
        </label>
      )}
    </>
  );
}

/** Reads `EndFields`. A delay goes to the server as it is, because the browser's clock may be wrong. */
function readEnd(form: FormData): Date | { delay: string } | null {
  const end = form.get('end') as string;
  if (end === 'time') return new Date(form.get('time') as string);
  return end ? { delay: end } : null;
}
