import type { VNode } from 'preact';

const NAMES = ['second', 'minute', 'hour', 'day', 'month', 'weekday'];

/** Labels each field of an expression, because a sixth field shifts the meaning of all the others. */
export function CronFields({ id, expression }: { id: string; expression: string }): VNode {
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
      {NAMES.slice(-values.length).map((name, index) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="clip">{values[index]}</dd>
        </div>
      ))}
    </dl>
  );
}
