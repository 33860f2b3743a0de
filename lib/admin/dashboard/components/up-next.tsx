import type { VNode } from 'preact';
import { linkTo } from '../shared/router.js';
import { useResource } from '../shared/resource.js';
import type { Page, Task } from '../shared/types.js';
import { Card, Countdown, TaskLink } from './basics.js';
import { Empty, WhenLoaded } from './states.js';

const SHOWN = 5;

/**
 * Lists the declared jobs that run next. Other tasks can be millions, and the API sorts only by
 * name.
 */
export function UpNext(): VNode {
  const jobs = useResource<Page<Task>>('?kind=declared&limit=500');
  const next = (jobs.data?.items ?? [])
    .flatMap(({ name, nextRunAt }) => (nextRunAt === null ? [] : [{ name, nextRunAt }]))
    .sort((a, b) => Date.parse(a.nextRunAt) - Date.parse(b.nextRunAt))
    .slice(0, SHOWN);
  const all = <a href={linkTo('tasks', { kind: 'declared' })}>All jobs</a>;
  return (
    <Card title="Next jobs" aside={all}>
      <WhenLoaded resource={jobs}>
        {() =>
          next.length === 0 ? (
            <Empty icon="clock" title="No job is scheduled" />
          ) : (
            <ul class="rows compact">
              {next.map(({ name, nextRunAt }) => (
                <li key={name}>
                  <div>
                    <TaskLink name={name} />
                  </div>
                  <small>
                    <Countdown time={nextRunAt} />
                  </small>
                </li>
              ))}
            </ul>
          )
        }
      </WhenLoaded>
    </Card>
  );
}
