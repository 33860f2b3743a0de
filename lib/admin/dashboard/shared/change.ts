import { type ApiError, request, taskPath } from './api.js';
import type { Task } from './types.js';

/** A request that changes something. */
export interface Change {
  /** Completes "It is unknown whether …". */
  what: string;
  /** Returns the message of its success. */
  send(): Promise<string>;
  /** Reads whether the change is in force, and then returns such a message. */
  verify?(): Promise<string | false>;
}

export interface Outcome {
  status: 'done' | 'refused' | 'unknown';
  message: string;
}

const OLDER_NODE =
  'A node of an older release answered, and nothing was changed. Try again, or reload the page.';

/**
 * Sends a change. Only a 4xx says that nothing was changed: a proxy's 502 or the database's 503 may
 * stand for a reply that was lost after the commit.
 */
export async function makeChange(change: Change): Promise<Outcome> {
  try {
    return { status: 'done', message: await change.send() };
  } catch (error) {
    const { status, message } = error as ApiError;
    const isRefused = status >= 400 && status < 500;
    // A browser resends a request whose connection broke, which then conflicts with its own change.
    const done =
      (!isRefused || status === 409) && (await change.verify?.().catch(() => false as const));
    if (done) return { status: 'done', message: done };
    // A change that does not show yet may still be on its way.
    if (!isRefused)
      return { status: 'unknown', message: `It is unknown whether ${change.what}. ${message}` };
    const isOlderNode = message.startsWith('Invalid query: unknown parameter');
    return { status: 'refused', message: isOlderNode ? OLDER_NODE : message };
  }
}

/** Reads a task to verify a change. Null if there is none. */
export function readTask(name: string): Promise<Task | null> {
  return request<Task>('GET', taskPath(name)).catch((error: ApiError) => {
    if (error.status === 404) return null;
    throw error;
  });
}
