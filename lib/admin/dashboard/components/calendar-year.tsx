import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { calendarPath, readOnly, request } from '../shared/api.js';
import {
  addDays,
  daysOfMonth,
  formatDay,
  formatMonth,
  formatWeekday,
  today,
  weekdayOf,
  WEEKDAYS,
} from '../shared/days.js';
import type { Calendar } from '../shared/types.js';
import { runAction } from './feedback.js';

/** One day of a calendar, as it is in force. */
interface Day {
  date: string;
  kind: keyof typeof KINDS;
  /** Whether an operator's row sets it. */
  isOverridden: boolean;
}

const KINDS = {
  working: 'Working day',
  weekend: 'Weekend',
  holiday: 'Holiday',
  worked: 'Worked weekend day',
};
const ARROW_STEPS: Record<string, number | undefined> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -7,
  ArrowDown: 7,
};

/** Shows twelve months. They are one stop for the Tab key, and the arrow keys move between days. */
export function CalendarYear({ calendar, year }: { calendar: Calendar; year: number }): VNode {
  const months = useMemo(() => monthsOf(calendar, year), [calendar, year]);
  const [lastFocused, setLastFocused] = useState(today);
  const tabStop = lastFocused.startsWith(`${year}-`) ? lastFocused : `${year}-01-01`;
  return (
    <div class="months padded">
      {months.map((days, month) => (
        <div key={month} role="group" aria-label={formatMonth(days[0]!.date)}>
          <h3>{formatMonth(days[0]!.date)}</h3>
          <div class="days">
            {WEEKDAYS.map((weekday) => (
              <small key={weekday} class="clip" aria-hidden="true">
                {formatWeekday(weekday)}
              </small>
            ))}
            {days.map((day) => (
              <DayCell
                key={day.date}
                day={day}
                isTabStop={day.date === tabStop}
                onFocus={() => setLastFocused(day.date)}
                onClick={() => changeDay(calendar.name, day)}
              />
            ))}
          </div>
        </div>
      ))}
    </div>
  );
}

export function CalendarLegend(): VNode {
  return (
    <div class="actions legend">
      {(['weekend', 'holiday', 'worked'] as const).map((kind) => (
        <span key={kind} class="row">
          <i class="day" data-kind={kind} /> {KINDS[kind]}
        </span>
      ))}
      <span class="row">
        <i class="day" data-overridden /> Set by an operator
      </span>
    </div>
  );
}

function DayCell(props: {
  day: Day;
  isTabStop: boolean;
  onFocus: () => void;
  onClick: () => void;
}): VNode {
  const { date, kind, isOverridden } = props.day;
  const label = `${formatDay(date)}: ${KINDS[kind]}${isOverridden ? ', set by an operator' : ''}`;
  const attributes = {
    id: `day-${date}`,
    class: 'day',
    style: { gridColumn: String(weekdayOf(date) + 1) },
    title: label,
    tabIndex: props.isTabStop ? 0 : -1,
    'aria-label': label,
    'aria-current': date === today() ? ('date' as const) : undefined,
    'data-kind': kind,
    'data-overridden': isOverridden || undefined,
    onFocus: props.onFocus,
    onKeyDown: (event: KeyboardEvent) => moveFocus(event, date),
    children: Number(date.slice(-2)),
  };
  if (readOnly) return <span role="img" {...attributes} />;
  return <button {...attributes} onClick={props.onClick} />;
}

function moveFocus(event: KeyboardEvent, from: string): void {
  const step = ARROW_STEPS[event.key];
  if (step === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  document.getElementById(`day-${addDays(from, step)}`)?.focus();
}

function monthsOf(calendar: Calendar, year: number): Day[][] {
  const holidays = new Set(calendar.holidays);
  const workdays = new Set(calendar.workdays);
  const overridden = new Set(calendar.overrides.map(({ day }) => day));
  function kindOf(date: string): Day['kind'] {
    if (holidays.has(date)) return 'holiday';
    if (!calendar.weekend.includes(WEEKDAYS[weekdayOf(date)]!)) return 'working';
    return workdays.has(date) ? 'worked' : 'weekend';
  }
  return Array.from({ length: 12 }, (_, month) =>
    daysOfMonth(year, month).map((date) => ({
      date,
      kind: kindOf(date),
      isOverridden: overridden.has(date),
    })),
  );
}

/** Offers a day's one useful change: to undo an operator's row, or else to turn the day around. */
function changeOf({ date, kind, isOverridden }: Day): {
  working: boolean | null;
  question: string;
  yes: string;
  done: string;
} {
  const day = formatDay(date);
  if (isOverridden) {
    const question = `Return ${day} to the app's calendar?`;
    return { working: null, question, yes: 'Undo the change', done: `Undid the change to ${day}` };
  }
  const working = kind === 'weekend' || kind === 'holiday';
  const noun = working ? 'a working day' : 'a holiday';
  const question = `Make ${day} ${noun}?`;
  return { working, question, yes: `Make it ${noun}`, done: `Made ${day} ${noun}` };
}

function changeDay(name: string, day: Day): void {
  const { working, question, yes, done } = changeOf(day);
  void runAction(
    {
      what: `${formatDay(day.date)} was changed`,
      send: () =>
        request('PUT', calendarPath(name), { days: { [day.date]: working } }).then(() => done),
      async verify() {
        const { overrides } = await request<Calendar>('GET', calendarPath(name));
        return (overrides.find((row) => row.day === day.date)?.working ?? null) === working && done;
      },
    },
    {
      title: question,
      consequence: `Every task that uses ${name} follows, on every node. A waiting tick that moves into the past runs at once.`,
      yes,
      destructive: true,
    },
  );
}
