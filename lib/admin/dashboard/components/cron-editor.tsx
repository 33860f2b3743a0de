import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { moduleZone, request, taskPath } from '../shared/api.js';
import { withoutSubject } from '../shared/format.js';
import { refresh, useResource, useDebounced } from '../shared/resource.js';
import type { NextRuns, Schedule, Task } from '../shared/types.js';
import { Dialog } from './dialog.js';
import { notify } from './feedback.js';
import { WhenLoaded, Notice } from './states.js';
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
  const [cron, setCron] = useState(task.schedule.cron ?? '');
  const [zone, setZone] = useState(task.schedule.timeZone ?? '');
  const [saveError, setSaveError] = useState<{ path: string; message: string }>();
  const [isSaving, setSaving] = useState(false);
  const { timeZone: codeZone, type: codeType } = task.codeSchedule;
  // An `every` can move to another zone without a cron.
  const needsCron = codeType !== 'every';
  const defaultZone = codeZone ?? moduleZone;
  // Unlike `withQuery`, this keeps a blank value, which stands for the code's.
  const edit = new URLSearchParams({
    cronExpression: cron.trim(),
    timeZone: zone.trim() || (defaultZone ?? ''),
  });
  const path = `${taskPath(task.name, 'next-runs')}&${edit}`;
  const debouncedPath = useDebounced(needsCron && !cron.trim() ? null : path);
  const errorMessage = saveError?.path === path ? saveError.message : undefined;

  async function save(event: Event): Promise<void> {
    event.preventDefault();
    if (isSaving) return;
    setSaving(true);
    try {
      // Store the zone that was previewed, unless it is the code's zone, which needs no override.
      const { timeZone } = await request<NextRuns>('GET', path);
      await request('PUT', taskPath(task.name), {
        cronExpression: cron.trim() || null,
        timeZone: timeZone === codeZone ? null : timeZone,
      });
      notify(`Saved the schedule of ${task.name}`);
      refresh();
      onClose();
    } catch (error) {
      setSaveError({ path, message: (error as Error).message });
    }
    setSaving(false);
  }

  return (
    <Dialog title={`Edit the schedule of ${task.name}`} onClose={onClose} wide>
      <form onSubmit={(event) => void save(event)}>
        <Replacement schedule={task.codeSchedule} />
        <div class="fields">
          <label>
            Cron expression
            <input
              class="mono"
              value={cron}
              placeholder={needsCron ? undefined : 'Blank: the interval'}
              onInput={(event) => setCron(event.currentTarget.value)}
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
              placeholder={defaultZone ?? 'Default'}
              onInput={(event) => setZone(event.currentTarget.value)}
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
            <button key={label} type="button" class="tag" onClick={() => setCron(expression)}>
              {label}
            </button>
          ))}
        </div>
        <div class="preview" aria-live="polite">
          {errorMessage ? (
            <Notice tone="failed">Not saved. {withoutSubject(errorMessage)}</Notice>
          ) : debouncedPath !== null ? (
            <Preview path={debouncedPath} />
          ) : (
            <p class="muted">Type an expression or pick one, to see when it would run.</p>
          )}
        </div>
        <small>Holds on every node, and over the code, until you reset it.</small>
        <footer>
          <button type="button" class="button" onClick={onClose}>
            Go back
          </button>
          <button type="submit" class="button primary" aria-busy={isSaving}>
            Save
          </button>
        </footer>
      </form>
    </Dialog>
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
  const replaced = type === 'cron' ? 'its cron' : type === 'dependsOn' ? 'that' : 'its interval';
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
