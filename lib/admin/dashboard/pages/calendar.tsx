import type { VNode } from 'preact';
import { Card, PageHeader } from '../components/basics.js';
import { CalendarLegend, CalendarYear } from '../components/calendar-year.js';
import { Icon } from '../components/icon.js';
import { Empty, Notice, WhenLoaded } from '../components/states.js';
import { calendarPath, readOnly } from '../shared/api.js';
import { describeWeekend } from '../shared/days.js';
import { capitalize, plural } from '../shared/format.js';
import { type Resource, useResource } from '../shared/resource.js';
import { linkTo, linkWith, useRoute } from '../shared/router.js';
import type { Calendar, Cluster } from '../shared/types.js';
import { CALENDAR_REFRESH_INTERVAL } from './calendars.js';

const FIRST_YEAR = 1970;
const LAST_YEAR = 9999;

export function CalendarPage({ cluster }: { cluster: Resource<Cluster> }): VNode {
  const { name = '-', year } = useRoute().query;
  const calendar = useResource<Calendar>(calendarPath(name), CALENDAR_REFRESH_INTERVAL);
  const problem = cluster.data?.health.tasks.problems.find(
    (found) => found.problem === 'calendar' && found.name === name,
  );
  return (
    <>
      <a class="back row" href={linkTo('calendars')}>
        <Icon name="left" /> Calendars
      </a>
      <PageHeader title={name} note={calendar.data && describeWeekend(calendar.data.weekend)} />
      {problem && <Notice tone="calendar">{problem.message}</Notice>}
      <InvalidRows errors={calendar.data?.errors ?? []} />
      {calendar.error?.status === 404 ? (
        <Card>
          <Empty icon="search" title="No calendar has this name" />
        </Card>
      ) : (
        <WhenLoaded resource={calendar}>
          {(calendar) => <YearCard calendar={calendar} year={parseYear(year)} />}
        </WhenLoaded>
      )}
    </>
  );
}

function InvalidRows({ errors }: { errors: string[] }): VNode | null {
  if (errors.length === 0) return null;
  return (
    <Notice tone="failed">
      <strong>Correct these rows in the calendar table.</strong>
      {errors.map((error) => (
        <p>{capitalize(error)}</p>
      ))}
    </Notice>
  );
}

function YearCard({ calendar, year }: { calendar: Calendar; year: number }): VNode {
  const holidays = calendar.holidays.filter((day) => day.startsWith(`${year}-`));
  const steps = (
    <div class="actions">
      {year > FIRST_YEAR && (
        <a class="button small" href={linkWith({ year: year - 1 })}>
          <Icon name="left" /> {year - 1}
        </a>
      )}
      {year < LAST_YEAR && (
        <a class="button small" href={linkWith({ year: year + 1 })}>
          {year + 1} <Icon name="right" />
        </a>
      )}
    </div>
  );
  return (
    <Card title={`${year}: ${plural(holidays.length, 'holiday')}`} aside={steps}>
      <div class="calendar-key">
        <CalendarLegend />
        {!readOnly && <small>Choose a day to change it. The arrow keys move between days.</small>}
      </div>
      <CalendarYear calendar={calendar} year={year} />
    </Card>
  );
}

function parseYear(text: string | undefined): number {
  const year = Number(text);
  const isValid = Number.isInteger(year) && year >= FIRST_YEAR && year <= LAST_YEAR;
  return isValid ? year : new Date().getFullYear();
}
