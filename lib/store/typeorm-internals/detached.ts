/**
 * Makes calls in the async context in which this object was created, and not in the caller's. A
 * lock provider or a run that uses the app's DataSource would otherwise join the caller's transaction.
 *
 * The calls are made from a loop, because an `AsyncResource` does not leave a context of cls-hooked,
 * which typeorm-transactional uses by default.
 */
export class Detached {
  private readonly calls: (() => void)[] = [];
  private wake!: () => void;

  constructor() {
    void this.serve();
  }

  run<T>(call: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      // The result is awaited in the loop's context, because a thenable may start its work only then.
      const awaited = async (): Promise<T> => await call();
      this.calls.push(() => void awaited().then(resolve, reject));
      this.wake();
    });
  }

  private async serve(): Promise<never> {
    for (;;) {
      if (this.calls.length === 0) await new Promise<void>((wake) => (this.wake = wake));
      for (const call of this.calls.splice(0)) call();
    }
  }
}
