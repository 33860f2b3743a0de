import { Injectable } from '@nestjs/common';
import { LocalJobs } from './local/local-jobs.js';
import { SchedulerSetup } from './setup/scheduler-setup.js';
import { type StoppableNode, terminationSignals } from './termination-signals.js';
import { stockShutdownHook, StockTakeover } from './takeover/stock-takeover.js';

/**
 * Stops the node, on a signal or in Nest's shutdown hooks.
 *
 * Nest 10 calls those hooks in the order of the boot, and later versions in reverse. So each hook is
 * called twice, from both ends of that order: by Nest for `SchedulerCoreModule`, and by
 * `SchedulerLifecycleModule`. The node stops and closes in whichever call comes first.
 */
@Injectable()
export class SchedulerShutdown implements StoppableNode {
  /** Whether the node has begun to stop. */
  hasBegun = false;
  private readonly calledHooks = new Set<string>();

  constructor(
    private readonly setup: SchedulerSetup,
    private readonly localJobs: LocalJobs,
    private readonly takeover: StockTakeover,
  ) {}

  /** Makes SIGTERM and SIGINT stop the node, until it is closed. Does nothing under the test kit. */
  watchSignals(): void {
    if (!this.setup.clock && !this.hasBegun) terminationSignals().watch(this);
  }

  stop(): Promise<void> {
    this.hasBegun = true;
    this.localJobs.stop();
    return this.setup.engine.stop();
  }

  async close(): Promise<void> {
    try {
      await Promise.all([this.stop(), this.setup.engine.close()]);
    } finally {
      if (!this.setup.clock) terminationSignals().unwatch(this);
    }
  }

  onModuleDestroy(): Promise<void> {
    return this.stop();
  }

  beforeApplicationShutdown(): void {
    this.emptyRegistryIn('beforeApplicationShutdown');
  }

  onApplicationShutdown(): Promise<void> {
    this.emptyRegistryIn('onApplicationShutdown');
    return this.close();
  }

  /** Waits for the hook's second call, since the app's own hooks throw if they delete an entry that is gone. */
  private emptyRegistryIn(hook: ReturnType<typeof stockShutdownHook>): void {
    if (this.calledHooks.has(hook) && hook === stockShutdownHook()) this.takeover.emptyRegistry();
    this.calledHooks.add(hook);
  }
}
