import { constants } from 'node:os';
import { logError } from '../runtime/reporter.js';
import { logger } from './common/logger.js';

/** What a signal handler needs from a node. Both methods may be called more than once. */
export interface StoppableNode {
  /** Stops claiming, and waits for the runs. */
  stop(): Promise<void>;
  /** Stops, and leaves the cluster. */
  close(): Promise<void>;
}

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;
type Signal = (typeof SIGNALS)[number];

// Ctrl-C and systemd signal a whole process group, in which npm also forwards the signal to its child.
const DUPLICATE_WITHIN_MS = 100;

const INSTANCE = Symbol.for('nestjs-distributed-schedule.terminationSignals');

/** Copies of this package share one instance, or each would mistake the other's listener for the app's. */
export function terminationSignals(): TerminationSignals {
  return ((process as { [INSTANCE]?: TerminationSignals })[INSTANCE] ??= new TerminationSignals());
}

/** Lets the nodes of this process finish their runs before SIGTERM or SIGINT ends it. */
class TerminationSignals {
  private readonly nodes = new Set<StoppableNode>();
  private isListening = false;
  private signalledAt?: number;

  watch(node: StoppableNode): void {
    this.nodes.add(node);
    if (this.signalledAt !== undefined) node.stop().catch(logFailure);
    if (this.isListening) return;
    this.isListening = true;
    // Prepended, because Node removes a `once` listener before calling it, and `receive` must still count it.
    for (const signal of SIGNALS) process.prependListener(signal, this.listeners[signal]);
  }

  unwatch(node: StoppableNode): void {
    this.nodes.delete(node);
    if (this.nodes.size === 0) this.stopListening();
  }

  private readonly listeners = {
    SIGTERM: (): void => this.receive('SIGTERM'),
    SIGINT: (): void => this.receive('SIGINT'),
  };

  private stopListening(): void {
    this.isListening = false;
    for (const signal of SIGNALS) process.removeListener(signal, this.listeners[signal]);
  }

  private receive(signal: Signal): void {
    if (this.signalledAt !== undefined) {
      if (performance.now() - this.signalledAt > DUPLICATE_WITHIN_MS) this.endProcess(signal);
    } else if (countAppListeners(signal, 1) > 0) {
      // The app's listener may count listeners or raise the signal again, so this class's listeners are removed.
      this.stopListening();
      logger.log(`${signal}: taking no further tasks. Ending the process is left to the app`);
      // The nodes stay in the cluster, as the app's shutdown hooks may still make task calls.
      for (const node of this.nodes) node.stop().catch(logFailure);
    } else {
      this.signalledAt = performance.now();
      logger.log(`${signal}: waiting for runs to finish. A second signal ends the process at once`);
      void this.closeNodes().then(() => this.signalledAt !== undefined && this.endProcess(signal));
    }
  }

  /** Also closes a node that finishes its boot meanwhile. */
  private async closeNodes(): Promise<void> {
    while (this.nodes.size > 0) {
      await Promise.all(
        [...this.nodes].map(async (node) => {
          await node.close().catch(logFailure);
          this.unwatch(node);
        }),
      );
    }
  }

  /** Does what the signal would have done without this class's listener. */
  private endProcess(signal: Signal): void {
    this.signalledAt = undefined;
    this.stopListening();
    // A boot that continued while the nodes stopped may have added a listener, such as Nest's.
    const isLeftToApp = countAppListeners(signal, 0) > 0;
    // Listeners are called directly: a raised signal needs the event loop, which may be empty by now.
    if (!process.emit(signal, signal)) process.kill(process.pid, signal);
    // The kernel drops a signal that process 1 does not handle, so exit with the code that a shell would report.
    if (process.pid === 1 && !isLeftToApp) process.exit(128 + constants.signals[signal]);
  }
}

/** Ignores the listeners of `signal-exit`, which do nothing while there is another listener. */
function countAppListeners(signal: Signal, ours: number): number {
  const signalExit3: unknown = Reflect.get(process, '__signal_exit_emitter__');
  const signalExit4: unknown = Reflect.get(globalThis, Symbol.for('signal-exit emitter'));
  const countOf = (emitter: unknown): number => (emitter as { count?: number })?.count ?? 0;
  return process.listenerCount(signal) - ours - countOf(signalExit3) - countOf(signalExit4);
}

function logFailure(error: unknown): void {
  logError(logger, 'The scheduler did not shut down cleanly', error);
}
