import { AsyncResource } from 'node:async_hooks';
import { isOutage } from '../store/connection.js';
import { messageOf } from '../support/errors.js';
import { show } from '../support/show.js';
import { describeError } from '../task/run-record.js';
import type { SchedulerErrorEvent, SchedulerEventMap, SchedulerEvents } from './events.js';
import type { EngineLogger } from './options.js';

type EventName = keyof SchedulerEventMap;
type Listener = (event: never) => unknown;

const REMEMBERED_MESSAGES = 10_000;

/** Writes the log, and calls the app's event listeners. */
export class Reporter implements SchedulerEvents {
  private readonly listeners = new Map<EventName, Set<Listener>>();
  // A listener must not find itself inside the transaction of whoever caused the event.
  private readonly scope = new AsyncResource('SchedulerEvents');
  private readonly loggedTopics = new Set<string>();

  constructor(readonly logger: EngineLogger) {}

  on<Name extends EventName>(
    name: Name,
    listener: (event: SchedulerEventMap[Name]) => unknown,
  ): () => void {
    if (!['started', 'finished', 'overdue', 'error'].includes(name)) {
      throw new TypeError(`The scheduler has no event ${show(name)}`);
    }
    const added: Listener = (event) => listener(event);
    const listeners = this.listeners.get(name) ?? new Set();
    this.listeners.set(name, listeners.add(added));
    return () => void listeners.delete(added);
  }

  /** Whether an event has listeners. Without any, the caller need not build it. */
  hasListeners(name: EventName): boolean {
    return (this.listeners.get(name)?.size ?? 0) > 0;
  }

  /** Calls an event's listeners, without waiting for them. */
  emit<Name extends EventName>(name: Name, event: SchedulerEventMap[Name]): void {
    for (const listener of Array.from(this.listeners.get(name) ?? [])) {
      try {
        const result = this.scope.runInAsyncScope(() => listener(event as never)) as
          PromiseLike<unknown> | undefined;
        result?.then?.(undefined, (error) => this.listenerFailed(name, error));
      } catch (error) {
        this.listenerFailed(name, error);
      }
    }
  }

  /** Logs an error with `subject` in front of its message, and emits the `error` event. */
  error(subject: string, event: SchedulerErrorEvent): void {
    logError(this.logger, subject, event.error);
    this.emit('error', event);
  }

  /** Reports a failure of background work, once for each message. `OutageWatch` reports an unreachable database. */
  readonly unexpected = (error: unknown): void => {
    if (isOutage(error) || !this.isNew(messageOf(error))) return;
    this.error('The scheduler could not do its work', { source: 'schedule', error });
  };

  /** Logs a warning, unless one with the same topic has been logged before. */
  warnOnce(message: string, topic = message): void {
    if (this.isNew(topic)) this.logger.warn(message);
  }

  private isNew(message: string): boolean {
    if (this.loggedTopics.has(message)) return false;
    if (this.loggedTopics.size >= REMEMBERED_MESSAGES) this.loggedTopics.clear();
    this.loggedTopics.add(message);
    return true;
  }

  private listenerFailed(name: EventName, error: unknown): void {
    const subject = `A listener of the event "${name}" failed`;
    if (name === 'error') logError(this.logger, subject, error);
    else this.error(subject, { source: 'listener', error });
  }
}

/** Logs whatever was thrown. Its message stays on one line, so that it cannot forge another log entry. */
export function logError(logger: EngineLogger, subject: string, error: unknown): void {
  const { message, stack } = describeError(error);
  logger.error(`${subject}: ${message.replace(/\p{Cc}+/gu, ' ')}`, stack);
}
