import { setTimeout as sleep } from 'node:timers/promises';
import { realNow } from '../support/clock.js';
import type { Cluster } from './cluster.js';
import type { Random } from './random.js';
import type { Call, Work } from './workload.js';

/** One task's life, as a user drives it. It ends at the first call that is not answered. */
type Story = (user: User) => Promise<unknown>;

const STORY_INTERVAL_MS = 200;

const STORIES: Record<string, Story> = {
  dated: (user) => user.schedule(),
  delayed: (user) => user.schedule({ tick: undefined, delay: user.random.between(0, 1500) }),
  retried: (user) => user.schedule({ work: { ms: 20, failsOnce: true } }),
  payment: (user) => user.schedule({ handler: 'transactional' }),
  purchase: (user) => user.schedule({ purchase: user.random.pick(['commit', 'rollback']) }),
  cancelled: async (user) =>
    (await user.schedule()) && (await user.aroundItsRun()) && user.call({ verb: 'cancel' }),
  moved: async (user) =>
    (await user.schedule()) &&
    (await user.aroundItsRun()) &&
    user.call({ verb: 'reschedule', tick: user.nextTime() }),
  remade: async (user) =>
    (await user.schedule()) &&
    (await user.aroundItsRun()) &&
    (await user.call({ verb: 'cancel' })) &&
    user.schedule(),
  async paused(user) {
    const isPaused =
      (await user.schedule({ tick: undefined, fixedRate: 300, handler: 'plain' })) &&
      (await user.aroundItsRun()) &&
      (await user.call({ verb: 'pause' }));
    if (isPaused) await sleep(1500);
    await user.cancelForGood();
  },
};

class User {
  private tick = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly name: string,
    readonly random: Random,
  ) {}

  /** Calls any node, also one that a fault has struck. True if it answered. */
  async call(call: Omit<Call, 'name'>): Promise<boolean> {
    const { nodes, operator } = this.cluster;
    const on = nodes.length === 0 ? operator : this.random.pick(nodes).process;
    return (await this.cluster.call({ ...call, name: this.name }, on)) !== 'unknown';
  }

  schedule(call: Partial<Call> = {}): Promise<boolean> {
    const { random } = this;
    const work: Work = { ms: random.pick([0, 20, 200, 600]), stubborn: random.percent(50) };
    const handler = random.percent(25) ? 'transactional' : 'plain';
    return this.call({ verb: 'schedule', tick: this.nextTime(), handler, work, ...call });
  }

  /** A time soon, and never one that the task has had. */
  nextTime(): number {
    this.tick = Math.max(this.tick + 1, realNow() + this.random.between(-100, 800));
    return this.tick;
  }

  /** Waits until the task is about to be claimed, running or just completed. */
  aroundItsRun(): Promise<boolean> {
    return sleep(Math.max(0, this.tick - realNow() + this.random.between(-50, 300)), true);
  }

  async cancelForGood(): Promise<void> {
    while ((await this.cluster.call({ verb: 'cancel', name: this.name })) === 'unknown') {
      if (this.cluster.operator.exit) return;
      await sleep(500);
    }
  }
}

/** Users who keep making, moving and cancelling tasks while the faults strike. */
export class Traffic {
  /** How many stories have not ended. */
  open = 0;
  private readonly timer: NodeJS.Timeout;

  constructor(cluster: Cluster, random: Random) {
    this.timer = setInterval(() => {
      const [kind, story] = random.pick(Object.entries(STORIES));
      const name = cluster.newName(kind);
      this.open++;
      void story(new User(cluster, name, random.fork(name))).finally(() => this.open--);
    }, STORY_INTERVAL_MS);
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
