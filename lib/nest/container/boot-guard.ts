import { Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { logError } from '../../runtime/reporter.js';
import { messageOf } from '../../support/errors.js';
import { logger } from '../common/logger.js';
import { watchCreation, watchInit } from './boot-failures.js';

/** Closes what the scheduler has opened if the app's boot fails, whichever provider fails it. */
@Injectable()
export class BootGuard {
  /** Newest first. */
  private readonly closers: (() => unknown)[] = [];
  private failure?: { readonly cause: unknown; readonly closed: Promise<void> };
  private hasBooted = false;

  constructor(modules: ModulesContainer) {
    watchCreation(modules, (error) => void this.fail(error));
    watchInit(modules, (step) => this.run(step));
  }

  /** Has a failure of the boot call `close`. Throws if the boot has already failed. */
  onFailure(close: () => unknown): void {
    this.checkNotFailed();
    this.closers.unshift(close);
  }

  /**
   * Runs a provider's factory. Nest goes on creating providers after one has failed, so a failure waits
   * for `open` before it calls `close`, and before it closes what was opened earlier.
   */
  open<T>(open: () => Promise<T>, close?: (opened: T) => unknown): Promise<T> {
    return this.run(() => {
      const opening = open();
      this.onFailure(() => opening.then(close, () => {}));
      return opening;
    });
  }

  /** Runs a step of the boot. If the step fails, this rejects once everything is closed. */
  async run<T>(step: () => Promise<T>): Promise<T> {
    this.checkNotFailed();
    try {
      return await step();
    } catch (error) {
      await this.fail(error);
      throw error;
    }
  }

  /** Records that the node has started. From then on, only the app's shutdown closes it. */
  booted(): void {
    this.hasBooted = true;
  }

  private async fail(cause: unknown): Promise<void> {
    if (!this.hasBooted) await (this.failure ??= { cause, closed: this.closeAll() }).closed;
  }

  private async closeAll(): Promise<void> {
    for (const close of this.closers.splice(0)) {
      try {
        await close();
      } catch (error) {
        logError(logger, 'The scheduler did not close cleanly after the failed boot', error);
      }
    }
  }

  private checkNotFailed(): void {
    if (this.failure === undefined) return;
    const { cause } = this.failure;
    throw new Error(
      `The scheduler closed when this app's boot failed: ${messageOf(cause)}. Create a new app to boot again`,
      { cause },
    );
  }
}
