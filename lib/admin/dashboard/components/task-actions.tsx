import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isAimInDoubt } from '../shared/aim.js';
import { readOnly, request, taskPath } from '../shared/api.js';
import { readTask } from '../shared/change.js';
import { formatTime } from '../shared/format.js';
import { leaveTask } from '../shared/router.js';
import type { Task } from '../shared/types.js';
import { runAction, type ConfirmOptions } from './feedback.js';
import { describeFollowers } from './followers.js';
import { Icon, type IconName } from './icon.js';

interface Action {
  label: string;
  icon: IconName;
  applies(task: Task): boolean;
  confirm(task: Task): Omit<ConfirmOptions, 'yes'>;
  /** Another click undoes it, so it asks only if the click may have been meant for something else. */
  isReversible?: true;
  /** The request's method and path. Its query names what the operator saw. */
  route(task: Task): [method: string, path: string];
  /** Tells from the task as it is now, or null if it is gone, whether the change is in force. */
  isInForce?(now: Task | null): boolean;
  done: string;
  /** Completes "It is unknown whether the task …". */
  unknown: string;
}

const RUN_WHILE_BLOCKED = {
  hold: 'The hold does not stop this run.',
  limit: 'It still waits until its limit has room.',
};

const hasEnded = ({ state }: Task): boolean => state === 'done' || state === 'failed';

const ACTIONS = {
  run: {
    label: 'Run now',
    icon: 'play',
    applies: (task) => task.running === null && task.state !== 'done',
    confirm: (task) => ({
      title: `Run ${task.name} now?`,
      consequence:
        describeRun(task) + (task.blockedBy ? ` ${RUN_WHILE_BLOCKED[task.blockedBy.type]}` : ''),
      details: describeFollowers(task.name),
      destructive: usesUpDeadline(task),
    }),
    route: ({ name, version }) => ['POST', taskPath(name, 'run', { ifVersion: version })],
    done: 'Queued a run of',
    unknown: 'was asked to run',
  },
  abort: {
    label: 'Abort run',
    icon: 'stop',
    applies: (task) => task.running !== null,
    confirm: ({ name, running }) => ({
      title: `Abort the run of ${name}?`,
      consequence: `The signal of the run that began on ${formatTime(running!.startedAt!)} is aborted, and no other. A handler that does not watch it runs on.`,
      destructive: true,
    }),
    route({ name, running }) {
      const { fencingToken, scheduledAt } = running!;
      return ['POST', taskPath(name, 'abort', { fencingToken, scheduledAt })];
    },
    done: 'Asked to abort the run of',
    unknown: 'was asked to abort its run',
  },
  pause: {
    label: 'Pause',
    icon: 'pause',
    applies: (task) => !task.paused && !hasEnded(task),
    confirm: ({ name }) => ({
      title: `Pause ${name}?`,
      consequence: 'It does not start until it is resumed.',
    }),
    isReversible: true,
    route: ({ name }) => ['POST', taskPath(name, 'pause')],
    isInForce: (now) => now?.paused === true,
    done: 'Paused',
    unknown: 'was paused',
  },
  resume: {
    label: 'Resume',
    icon: 'resume',
    applies: (task) => task.paused && task.state !== 'done',
    confirm: ({ name }) => ({
      title: `Resume ${name}?`,
      consequence: 'It runs by its schedule again.',
    }),
    isReversible: true,
    route: ({ name }) => ['POST', taskPath(name, 'resume')],
    isInForce: (now) => now?.paused === false,
    done: 'Resumed',
    unknown: 'was resumed',
  },
  reset: {
    label: 'Reset to code',
    icon: 'undo',
    applies: ({ state, source, scheduleError }) =>
      state !== 'done' && (source === 'table' || scheduleError !== null),
    confirm: ({ name, codeSchedule }) => ({
      title: `Reset the schedule of ${name}?`,
      consequence: `The edited schedule is discarded, and the code's holds again: ${codeSchedule.description}.`,
      destructive: true,
    }),
    route: ({ name, version }) => ['POST', taskPath(name, 'reset', { ifVersion: version })],
    isInForce: (now) => now?.source === 'code' && now.scheduleError === null,
    done: 'Reset the schedule of',
    unknown: 'was reset',
  },
  cancel: {
    label: 'Cancel task',
    icon: 'trash',
    applies: ({ kind, state, schedule }) =>
      kind === 'declared' ? state === 'orphaned' : state !== 'done' || schedule.type !== 'once',
    confirm: ({ name }) => ({
      title: `Cancel ${name}?`,
      consequence: 'The task is removed for good. A run in progress finishes.',
      destructive: true,
    }),
    route: ({ name, version }) => ['DELETE', taskPath(name, undefined, { ifVersion: version })],
    isInForce: (now) => now === null,
    done: 'Cancelled',
    unknown: 'was cancelled',
  },
} satisfies Record<string, Action>;

function usesUpDeadline({ schedule, state }: Task): boolean {
  return schedule.type === 'once' && state !== 'failed';
}

function describeRun(task: Task): string {
  const { schedule, nextRunAt, lastRun } = task;
  if (usesUpDeadline(task)) {
    return `This uses up its deadline: it runs now, and not on ${formatTime(nextRunAt ?? schedule.at!)}.`;
  }
  if (schedule.type === 'once') {
    return 'It runs again on the first node that is free, from its checkpoint if it saved one.';
  }
  const once = 'It runs once on the first node that is free. Its schedule stays as it is.';
  if (!lastRun || lastRun.status === 'succeeded') return once;
  return `${once} It starts from the beginning, even if the last run saved a checkpoint.`;
}

async function perform(key: keyof typeof ACTIONS, task: Task): Promise<void> {
  const action: Action = ACTIONS[key];
  const { name } = task;
  const done = `${action.done} ${name}`;
  const asks = !action.isReversible || isAimInDoubt();
  const outcome = await runAction(
    {
      what: `${name} ${action.unknown}`,
      send: () => request(...action.route(task)).then(() => done),
      verify: action.isInForce && (async () => action.isInForce!(await readTask(name)) && done),
    },
    asks ? { ...action.confirm(task), yes: action.label } : undefined,
  );
  if (key === 'cancel' && outcome?.status === 'done') leaveTask(name);
}

/** Renders the first of `choices` that applies. One button serves them all, so it keeps the focus. */
export function TaskAction(props: {
  task: Task;
  choices: (keyof typeof ACTIONS)[];
  variant?: string;
  iconOnly?: boolean;
}): VNode | null {
  const { task, choices, variant = '', iconOnly } = props;
  const [isBusy, setBusy] = useState(false);
  const key = choices.find((choice) => ACTIONS[choice].applies(task));
  if (readOnly || !key) return null;
  const { label, icon } = ACTIONS[key];
  const act = (): void => {
    if (isBusy) return;
    setBusy(true);
    void perform(key, task).finally(() => setBusy(false));
  };
  return (
    <button
      class={`button ${variant}`}
      title={iconOnly ? label : undefined}
      aria-label={iconOnly ? `${label}: ${task.name}` : undefined}
      aria-busy={isBusy}
      data-subject={ACTIONS[key].route(task).join(' ')}
      onClick={act}
    >
      <Icon name={icon} />
      {!iconOnly && label}
    </button>
  );
}
