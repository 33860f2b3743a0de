import type { VNode } from 'preact';
import { Badge, CalendarLink, Card, PageHeader } from '../components/basics.js';
import { Empty, WhenLoaded } from '../components/states.js';
import { describeWeekend } from '../shared/days.js';
import { plural } from '../shared/format.js';
import { useResource } from '../shared/resource.js';
import type { CalendarSummary } from '../shared/types.js';

/** A calendar changes rarely and can be large, so it is polled less often than other data. */
export const CALENDAR_REFRESH_INTERVAL = 15_000;

export function CalendarsPage(): VNode {
  const calendars = useResource<{ items: CalendarSummary[] }>(
    '/-/calendars',
    CALENDAR_REFRESH_INTERVAL,
  );
  const none = (
    <Empty icon="calendar" title="No calendars yet">
      Give the module <code>calendars</code>, or call <code>setCalendar</code>.
    </Empty>
  );
  return (
    <>
      <PageHeader title="Calendars" note="Which days are business days." />
      <Card>
        <WhenLoaded resource={calendars} empty={calendars.data?.items.length === 0 && none}>
          {({ items }) => (
            <ul class="rows">
              {items.map((calendar) => (
                <CalendarRow key={calendar.name} calendar={calendar} />
              ))}
            </ul>
          )}
        </WhenLoaded>
      </Card>
    </>
  );
}

function CalendarRow({ calendar }: { calendar: CalendarSummary }): VNode {
  const { name, weekend, lastHoliday, counts } = calendar;
  const facts = [
    describeWeekend(weekend),
    plural(counts.holidays, 'holiday') + (lastHoliday ? `, the last on ${lastHoliday}` : ''),
    counts.workdays > 0 && plural(counts.workdays, 'worked weekend day'),
    counts.overrides > 0 && `${plural(counts.overrides, 'day')} set by operators`,
  ];
  return (
    <li>
      <div>
        <CalendarLink name={name} />
        <span class="muted">{facts.filter(Boolean).join(' · ')}</span>
      </div>
      {counts.errors > 0 && <Badge status="failed">Invalid rows</Badge>}
    </li>
  );
}
