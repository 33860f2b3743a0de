import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { readOnly, request, taskPath } from '../shared/api.js';
import { formatInZone, localZone, plural, withoutSubject } from '../shared/format.js';
import { refresh, type Resource, useDebounced, useResource } from '../shared/resource.js';
import { replaceQuery, useRoute } from '../shared/router.js';
import { type BackfillPreview, hasTicks, type Task } from '../shared/types.js';
import { Dialog } from './dialog.js';
import { notify, runAction } from './feedback.js';
import { Icon } from './icon.js';
import { Notice, WhenLoaded } from './states.js';
import { TickList } from './tick-list.js';

/** The button that starts a backfill, and its dialog. */
export function BackfillAction({ task }: { task: Task }): VNode | null {
  const { edit } = useRoute().query;
  if (readOnly || !hasTicks(task.schedule)) return null;
  return (
    <>
      <button class="button" onClick={() => replaceQuery({ edit: 'backfill' })}>
        <Icon name="history" /> Backfill
      </button>
      {edit === 'backfill' && (
        <BackfillDialog task={task} onClose={() => replaceQuery({ edit: null })} />
      )}
    </>
  );
}

/** Shows what is left of a backfill, and offers to cancel it. */
export function BackfillProgress({ task }: { task: Task }): VNode | null {
  const { name, backfill, paused, schedule } = task;
  if (!backfill) return null;
  const timeZone = schedule.timeZone ?? localZone;
  const drop = async (): Promise<string> => {
    const { count } = await request<{ count: number }>('DELETE', taskPath(name, 'backfill'));
    return `Dropped ${plural(count, 'tick')} of ${name}`;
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
  const [queueError, setQueueError] = useState<{ path: string; message: string }>();
  const [isQueueing, setQueueing] = useState(false);
  // State changes only at the next render, which a second click can come before.
  const isSent = useRef(false);
  const range = { from: from.trim(), to: to.trim(), skipSucceeded: String(skipSucceeded) };
  const path = range.from && range.to ? taskPath(task.name, 'backfill', range) : null;
  const previewedPath = useDebounced(path);
  const preview = useResource<BackfillPreview>(previewedPath, null);
  // Only the range whose ticks are on the screen can be queued.
  const isPreviewed = path === previewedPath && !preview.stale && !preview.error;
  const ticks = (isPreviewed && preview.data?.ticks) || [];
  const count = ticks.length;

  async function queue(event: Event): Promise<void> {
    event.preventDefault();
    if (path === null || count === 0 || isSent.current) return;
    isSent.current = true;
    setQueueing(true);
    try {
      // A range that ends today has gained ticks since its preview, so this sends the ends that were shown.
      const shown = { ...range, from: ticks[0], to: ticks.at(-1) };
      const queued = await request<{ count: number }>(
        'POST',
        taskPath(task.name, 'backfill', shown),
      );
      notify(`Queued ${plural(queued.count, 'tick')} of ${task.name}`);
      onClose();
    } catch (error) {
      setQueueError({ path, message: (error as Error).message });
      isSent.current = false;
      setQueueing(false);
    }
    // A request that got no answer may still have queued the ticks, which the page then shows.
    refresh();
  }

  return (
    <Dialog title={`Backfill ${task.name}`} onClose={onClose} wide>
      <form onSubmit={(event) => void queue(event)}>
        <div class="fields even">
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
          {queueError?.path === path && (
            <Notice tone="failed">{withoutSubject(queueError.message)}</Notice>
          )}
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
          <button class="button primary" disabled={count === 0} aria-busy={isQueueing}>
            {count === 0 ? 'Queue' : `Queue ${plural(count, 'tick')}`}
          </button>
        </footer>
      </form>
    </Dialog>
  );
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
