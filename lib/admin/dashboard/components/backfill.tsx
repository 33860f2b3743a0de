import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { readOnly, request, taskPath } from '../shared/api.js';
import { type Change, readTask } from '../shared/change.js';
import { formatInZone, localZone, plural, withoutSubject } from '../shared/format.js';
import { type Resource, useDebounced, useResource } from '../shared/resource.js';
import { closeDialog, openDialog, useRoute } from '../shared/router.js';
import { type BackfillPreview, hasTicks, type Task } from '../shared/types.js';
import { Dialog } from './dialog.js';
import { FailureNotice, runAction } from './feedback.js';
import { Icon } from './icon.js';
import { Notice, WhenLoaded } from './states.js';
import { useSubmit } from './submit.js';
import { TickList } from './tick-list.js';

/** The button that starts a backfill, and its dialog. */
export function BackfillAction({ task }: { task: Task }): VNode | null {
  const { edit } = useRoute().query;
  if (readOnly || !hasTicks(task.schedule)) return null;
  return (
    <>
      <button class="button" onClick={() => openDialog('edit', 'backfill')}>
        <Icon name="history" /> Backfill
      </button>
      {edit === 'backfill' && <BackfillDialog task={task} onClose={() => closeDialog('edit')} />}
    </>
  );
}

/** Shows what is left of a backfill, and offers to cancel it. */
export function BackfillProgress({ task }: { task: Task }): VNode | null {
  const { name, backfill, paused, schedule } = task;
  if (!backfill) return null;
  const timeZone = schedule.timeZone ?? localZone;
  const { remaining, lastTick } = backfill;
  const drop: Change = {
    what: `the backfill of ${name} was cancelled`,
    async send() {
      const path = taskPath(name, 'backfill', { remaining, lastTick });
      return `Dropped ${plural((await request<{ count: number }>('DELETE', path)).count, 'tick')} of ${name}`;
    },
    verify: async () =>
      !(await readTask(name))?.backfill && `The backfill of ${name} has no tick left`,
  };
  const cancel = (): void =>
    void runAction(drop, {
      title: `Cancel the backfill of ${name}?`,
      consequence: 'Its waiting ticks are dropped. A run in progress finishes.',
      yes: 'Cancel backfill',
      destructive: true,
    });
  const action = !readOnly && (
    <button class="button small caution" onClick={cancel}>
      Cancel backfill
    </button>
  );
  return (
    <Notice tone={paused ? 'paused' : 'running'} icon="history" action={action}>
      <strong>A backfill has {plural(backfill.remaining, 'tick')} left.</strong> The first is{' '}
      {formatInZone(backfill.nextTick, timeZone)} in {timeZone}.
      {paused && ' It waits until the task is resumed.'}
    </Notice>
  );
}

function BackfillDialog({ task, onClose }: { task: Task; onClose: () => void }): VNode {
  const [from, setFrom] = useState('');
  const [to, setTo] = useState('');
  const [skipSucceeded, setSkipSucceeded] = useState(false);
  const [sentPath, setSentPath] = useState<string | null>(null);
  const range = { from: from.trim(), to: to.trim(), skipSucceeded: String(skipSucceeded) };
  const path = range.from && range.to ? taskPath(task.name, 'backfill', range) : null;
  const previewedPath = useDebounced(path);
  const preview = useResource<BackfillPreview>(previewedPath, null);
  // Only the range whose ticks are on the screen can be queued.
  const isPreviewed = path === previewedPath && !preview.stale && !preview.error;
  const ticks = (isPreviewed && preview.data?.ticks) || [];
  const count = ticks.length;
  const { onSubmit, isSending, failure } = useSubmit(() => {
    setSentPath(path);
    return count === 0 ? null : queueChange(task, ticks, skipSucceeded);
  }, onClose);

  return (
    <Dialog title={`Backfill ${task.name}`} onClose={onClose} wide>
      <form onSubmit={onSubmit}>
        <div class="fields">
          <TimeField label="From" value={from} onInput={setFrom} autofocus />
          <TimeField label="To" value={to} onInput={setTo} />
        </div>
        <small id="time-forms" class="hint">
          A day, or a time such as 2027-01-31 09:00, in {task.schedule.timeZone ?? "the app's zone"}
          . Both ends are included.
        </small>
        <label class="check row">
          <input
            type="checkbox"
            checked={skipSucceeded}
            onChange={(event) => setSkipSucceeded(event.currentTarget.checked)}
          />
          Leave out ticks that history shows to have succeeded
        </label>
        <div class="preview">
          {failure && sentPath === path && <FailureNotice failure={failure} lead="Not queued." />}
          {previewedPath === null ? (
            <p class="muted">Enter a range in the past, to see which ticks would run.</p>
          ) : (
            <Ticks preview={preview} />
          )}
        </div>
        <small>
          They run one at a time, oldest first{task.paused && ', once the task is resumed'}.
          {task.backfill &&
            ` A backfill already has ${plural(task.backfill.remaining, 'tick')} left.`}
        </small>
        <footer>
          <button type="button" class="button" onClick={onClose}>
            Go back
          </button>
          <button class="button primary" disabled={count === 0} aria-busy={isSending}>
            {count === 0 ? 'Queue' : `Queue ${plural(count, 'tick')}`}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** A range that ends today has gained ticks since its preview, so this sends the ends that were shown. */
function queueChange(
  { name, version, backfill }: Task,
  ticks: string[],
  skipSucceeded: boolean,
): Change {
  const range = { from: ticks[0]!, to: ticks.at(-1)!, skipSucceeded };
  return {
    what: 'the ticks were queued',
    async send() {
      const path = taskPath(name, 'backfill', { ...range, ifVersion: version });
      return `Queued ${plural((await request<{ count: number }>('POST', path)).count, 'tick')} of ${name}`;
    },
    async verify() {
      const now = (await readTask(name))?.backfill;
      const hasGrown =
        now && now.remaining > (backfill?.remaining ?? 0) && now.lastTick >= range.to;
      return Boolean(hasGrown) && `Queued the backfill of ${name}`;
    },
  };
}

function TimeField(props: {
  label: string;
  value: string;
  onInput: (value: string) => void;
  autofocus?: boolean;
}): VNode {
  return (
    <label>
      {props.label}
      <input
        class="mono"
        value={props.value}
        placeholder="YYYY-MM-DD"
        onInput={(event) => props.onInput(event.currentTarget.value)}
        aria-describedby="time-forms"
        autocomplete="off"
        spellcheck={false}
        autofocus={props.autofocus}
      />
    </label>
  );
}

function Ticks({ preview }: { preview: Resource<BackfillPreview> }): VNode {
  if (preview.error?.status === 400) {
    return <Notice tone="failed">{withoutSubject(preview.error.message)}</Notice>;
  }
  return (
    <WhenLoaded resource={preview}>
      {({ ticks, timeZone }) => (
        <>
          <strong role="status">
            {ticks.length > 0
              ? `${plural(ticks.length, 'tick')}, in ${timeZone}`
              : 'This range has no tick to run.'}
          </strong>
          {ticks.length > 0 && (
            <div class="scrolls" tabIndex={0}>
              <TickList label="Ticks" ticks={ticks} timeZone={timeZone} />
            </div>
          )}
        </>
      )}
    </WhenLoaded>
  );
}
