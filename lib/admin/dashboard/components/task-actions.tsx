import type { VNode } from 'preact';
import { readOnly, request, taskPath } from '../shared/api.js';
import { linkBackToTasks } from '../shared/router.js';
import type { Task } from '../shared/types.js';
import { perform, type Question } from './feedback.js';
import { Icon, type IconName } from './icon.js';

interface Action {
  label: string;
  icon: IconName;
  applies(task: Task): boolean;
  /** What the user agrees to. Without it, nothing is asked. */
  ask?(task: Task): Omit<Question, 'yes'>;
  send(name: string): Promise<unknown>;
  done: string;
}

const post = (action: string) => (name: string) => request('POST', taskPath(name, action));
const isOver = ({ state }: Task): boolean => state === 'done' || state === 'failed';

const ACTIONS = {
  run: {
    label: 'Run now',
    icon: 'play',
    applies: (task) => task.running === null && task.state !== 'done',
    ask: ({ name, schedule }) => ({
      title: `Run ${name} now?`,
      consequence:
        schedule.type === 'once'
          ? 'It runs on the first node that is free.'
          : 'It runs once on the first node that is free. Its schedule stays as it is.',
      destructive: false,
    }),
    send: post('run'),
    done: 'Queued a run of',
  },
  abort: {
    label: 'Abort run',
    icon: 'stop',
    applies: (task) => task.running !== null,
    ask: ({ name }) => ({
      title: `Abort the run of ${name}?`,
      consequence: "The run's signal is aborted. A handler that does not watch it runs on.",
      destructive: true,
    }),
    send: post('abort'),
    done: 'Asked to abort the run of',
  },
  pause: {
    label: 'Pause',
    icon: 'pause',
    applies: (task) => !task.paused && !isOver(task),
    send: post('pause'),
    done: 'Paused',
  },
  resume: {
    label: 'Resume',
    icon: 'resume',
    applies: (task) => task.paused,
    send: post('resume'),
    done: 'Resumed',
  },
  reset: {
    label: 'Reset to code',
    icon: 'undo',
    applies: (task) => task.source === 'table' || task.scheduleError !== null,
    ask: ({ name, codeSchedule }) => ({
      title: `Reset the schedule of ${name}?`,
      consequence: `The edited schedule is discarded, and the code's holds again: ${codeSchedule.description}.`,
      destructive: true,
    }),
    send: post('reset'),
    done: 'Reset the schedule of',
  },
  cancel: {
    label: 'Cancel task',
    icon: 'trash',
    applies: ({ kind, state }) => state !== 'done' && (kind !== 'declared' || state === 'orphaned'),
    ask: ({ name }) => ({
      title: `Cancel ${name}?`,
      consequence: 'The task is removed for good. A run in progress finishes.',
      destructive: true,
    }),
    async send(name) {
      await request('DELETE', taskPath(name));
      location.hash = linkBackToTasks();
    },
    done: 'Cancelled',
  },
} satisfies Record<string, Action>;

/** A button for the first of `choices` that applies, so that it keeps the focus as it changes. */
export function TaskAction(props: {
  task: Task;
  choices: (keyof typeof ACTIONS)[];
  look?: string;
  iconOnly?: boolean;
}): VNode | null {
  const { task, choices, look = '', iconOnly } = props;
  const action = choices.map((key): Action => ACTIONS[key]).find((one) => one.applies(task));
  if (readOnly || !action) return null;
  const { label, icon, done } = action;
  const act = (): void =>
    void perform(
      () => action.send(task.name).then(() => `${done} ${task.name}`),
      action.ask && { ...action.ask(task), yes: label },
    );
  return (
    <button
      class={`button ${look}`}
      title={iconOnly ? label : undefined}
      aria-label={iconOnly ? `${label}: ${task.name}` : undefined}
      onClick={act}
    >
      <Icon name={icon} />
      {!iconOnly && label}
    </button>
  );
}
