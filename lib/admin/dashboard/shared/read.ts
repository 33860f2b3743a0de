import { Semaphore } from '../../../support/semaphore.js';
import { apiBase, ApiError, request, SILENT_NODE } from './api.js';

const PROBE_TIMEOUT = 1500;
const PROBE_INTERVAL = 3000;

// A browser opens six connections to a host. Reads that hang must leave one each for a probe and a change.
const connections = new Semaphore(4);
let probe: Promise<boolean> | undefined;

interface ReadOptions {
  signal: AbortSignal;
  /** After how many milliseconds without an answer to look for the cause. */
  patience: number;
  /** Called while the node answers and its database does not. The read goes on. */
  onSlow: (error: ApiError) => void;
}

/** Reads some API paths. Rejects soon after `patience` if the node itself does not answer. */
export async function read<Data>(paths: string[], options: ReadOptions): Promise<Data[]> {
  const ended = new AbortController();
  const { signal } = ended;
  options.signal.addEventListener('abort', () => ended.abort(), { signal });
  let timer = setTimeout(() => void findCause(), options.patience);

  async function findCause(): Promise<void> {
    const answers = await (probe ??= nodeAnswers().finally(() => (probe = undefined)));
    if (signal.aborted) return;
    // The connection may be dead for good, and a new one may reach another node.
    if (!answers) return ended.abort(new ApiError(0, SILENT_NODE));
    options.onSlow(new ApiError(503, 'The database does not answer in time.'));
    timer = setTimeout(() => void findCause(), PROBE_INTERVAL);
  }

  const get = (path: string): Promise<Data> => request<Data>('GET', path, undefined, signal);
  try {
    return await Promise.all(paths.map((path) => connections.run(() => get(path), signal)));
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
}

/** Asks for a file that a node of any release serves without its database. */
async function nodeAnswers(): Promise<boolean> {
  const signal = AbortSignal.timeout(PROBE_TIMEOUT);
  const response = await fetch(`${apiBase}/-/icon.svg`, { signal }).catch(() => undefined);
  // A proxy answers with such a status in place of a node that is gone.
  return response !== undefined && response.status < 502;
}
