import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { moduleZone, request } from '../shared/api.js';
import type { Change } from '../shared/change.js';
import { withoutSubject } from '../shared/format.js';
import { useResource, useDebounced } from '../shared/resource.js';
import { fieldsOf, isSameSchedule, previewPath, scheduleChange } from '../shared/schedule-edit.js';
import type { NextRuns, Schedule, Task } from '../shared/types.js';
import { Dialog } from './dialog.js';
import { Expression } from './expression.js';
import { ask, type ConfirmOptions, FailureNotice, notify } from './feedback.js';
import { WhenLoaded, Notice } from './states.js';
import { useSubmit } from './submit.js';
import { TickList } from './tick-list.js';

const PRESETS = {
  'Every 5 minutes': '*/5 * * * *',
  Hourly: '0 * * * *',
  'Daily at 03:00': '0 3 * * *',
  'Weekdays at 09:00': '0 9 * * MON-FRI',
  Monthly: '0 0 1 * *',
};
const FIELDS = ['second', 'minute', 'hour', 'day', 'month', 'weekday'];
const ZONES = [...new Set(['UTC', ...Intl.supportedValuesOf('timeZone')])];

export function CronEditor({ task, onClose }: { task: Task; onClose: () => void }): VNode {
  // `task` follows each refresh, while `seen` is what the operator has agreed to replace.
  const [seen, setSeen] = useState(task);
  const [fields, setFields] = useState(fieldsOf(task));
  const [sentPath, setSentPath] = useState<string>();
  const { cron, zone } = fields;
  // An `every` can move to another zone without a cron.
  const needsCron = task.codeSchedule.type !== 'every';
  const path = previewPath(task, fields);
  const debouncedPath = useDebounced(needsCron && !cron.trim() ? null : path);
  const { onSubmit, isSending, failure } = useSubmit(prepare, onClose);
  // A node of an older release reports no version.
  const hasConflict =
    !isSending && (task.version ?? seen.version) !== (seen.version ?? task.version);

  async function prepare(): Promise<Change | null> {
    setSentPath(path);
    const preview = await request<NextRuns>('GET', path);
    if (seen.scheduleError === null && isSameSchedule(preview.schedule, seen.schedule)) {
      notify({ status: 'done', message: `You left the schedule of ${task.name} unchanged` });
      onClose();
      return null;
    }
    const question = replacementQuestion(seen, preview.schedule);
    return !question || (await ask(question)) ? scheduleChange(seen, cron, preview) : null;
  }

  function resolveConflict(keep: 'theirs' | 'mine'): void {
    if (keep === 'theirs') setFields(fieldsOf(task));
    setSeen(task);
    setSentPath(undefined);
  }

  return (
    <Dialog title={`Edit the schedule of ${task.name}`} onClose={onClose} wide>
      <form onSubmit={onSubmit}>
        <Replacement schedule={task.codeSchedule} />
        <div class="fields">
          <label>
            Cron expression
            <input
              class="mono"
              value={cron}
              placeholder={needsCron ? undefined : 'Blank: the interval'}
              onInput={(event) => setFields({ cron: event.currentTarget.value, zone })}
              aria-describedby="cron-fields"
              autocomplete="off"
              autocapitalize="off"
              spellcheck={false}
              autofocus
              required={needsCron}
            />
          </label>
          <CronFields id="cron-fields" expression={cron} />
          <label>
            Time zone
            <input
              list="zones"
              value={zone}
              placeholder={task.codeSchedule.timeZone ?? moduleZone ?? 'Default'}
              onInput={(event) => setFields({ cron, zone: event.currentTarget.value })}
              autocomplete="off"
              spellcheck={false}
            />
          </label>
        </div>
        <datalist id="zones">
          {ZONES.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <div class="chips">
          {Object.entries(PRESETS).map(([label, expression]) => (
            <button
              key={label}
              type="button"
              class="tag"
              onClick={() => setFields({ cron: expression, zone })}
            >
              {label}
            </button>
          ))}
        </div>
        <div class="preview" aria-live="polite">
          {failure && sentPath === path ? (
            <FailureNotice failure={failure} lead="Not saved." />
          ) : debouncedPath !== null ? (
            <Preview path={debouncedPath} />
          ) : (
            <p class="muted">Type an expression or pick one, to see when it would run.</p>
          )}
        </div>
        <small>Holds on every node, and over the code, until you reset it.</small>
        <footer>
          {hasConflict && <Conflict schedule={task.schedule} onResolve={resolveConflict} />}
          <button type="button" class="button" onClick={onClose}>
            Go back
          </button>
          <button type="submit" class="button primary" disabled={hasConflict} aria-busy={isSending}>
            Save
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** Returns the question to ask before a cron replaces a schedule of another kind. */
function replacementQuestion(
  { name, schedule, codeSchedule }: Task,
  next: Schedule,
): ConfirmOptions | null {
  const { type, dependsOn, description } = codeSchedule;
  if (next.type !== 'cron' || schedule.type === 'cron' || type === 'cron' || type === 'off')
    return null;
  const loss = dependsOn
    ? `It no longer waits for ${dependsOn.join(' and ')} to succeed, and runs by the clock alone`
    : `Its interval (${description}) no longer applies`;
  return {
    title: dependsOn ? `Drop the dependency of ${name}?` : `Replace the interval of ${name}?`,
    consequence: `${loss}, until you reset the schedule. The new schedule is: ${next.description}.`,
    yes: dependsOn ? 'Drop the dependency' : 'Replace the interval',
    destructive: true,
  };
}

/** Shows the schedule that was stored while the editor was open, and asks which to go on with. */
function Conflict(props: {
  schedule: Schedule;
  onResolve: (keep: 'theirs' | 'mine') => void;
}): VNode {
  const { schedule, onResolve } = props;
  return (
    <Notice tone="failed">
      <strong>The schedule has changed since you opened it.</strong>
      <p>It is now: {schedule.description}</p>
      <Expression schedule={schedule} />
      <div class="actions">
        <button type="button" class="button small" onClick={() => onResolve('theirs')}>
          Edit that one
        </button>
        <button type="button" class="button small" onClick={() => onResolve('mine')}>
          Keep mine
        </button>
      </div>
    </Notice>
  );
}

/** Labels each field of an expression, because a sixth field shifts the meaning of all the others. */
function CronFields({ id, expression }: { id: string; expression: string }): VNode {
  const values = expression.trim().split(/\s+/);
  if (values.length !== 5 && values.length !== 6) {
    return (
      <small id={id} class="cron-fields">
        Second (optional), minute, hour, day, month, weekday
      </small>
    );
  }
  return (
    <dl id={id} class="cron-fields">
      {FIELDS.slice(-values.length).map((name, index) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="clip">{values[index]}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Says what a cron replaces and what it keeps, unless the code has only a plain cron. */
function Replacement({ schedule }: { schedule: Schedule }): VNode | null {
  const { type, description, startAt, endAt, calendar } = schedule;
  const kept = [(startAt || endAt) && 'its bounds', calendar && 'its calendar'].filter(Boolean);
  if (kept.length === 0 && (type === 'cron' || type === 'off')) return null;
  const replaced =
    type === 'cron' ? 'its cron' : type === 'dependsOn' ? 'its dependency' : 'its interval';
  return (
    <p class="muted lede">
      In the code: {description}. A cron here replaces {replaced}
      {kept.length > 0 && `, and keeps ${kept.join(' and ')}`}.
    </p>
  );
}

function Preview({ path }: { path: string }): VNode {
  const preview = useResource<NextRuns>(path);
  if (preview.error?.status === 400)
    return <Notice tone="failed">{withoutSubject(preview.error.message)}</Notice>;
  return (
    <WhenLoaded resource={preview}>
      {({ schedule, warning, timeZone, nextRuns }) => (
        <>
          <strong>{schedule.description}</strong>
          {warning && <Notice tone="paused">{warning}</Notice>}
          <small>{nextRuns.length > 0 ? `Next runs in ${timeZone}` : 'It never runs.'}</small>
          <TickList label="Next runs" ticks={nextRuns} timeZone={timeZone} />
        </>
      )}
    </WhenLoaded>
  );
}
