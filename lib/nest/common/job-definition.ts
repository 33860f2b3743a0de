import type { JobRegistration } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';

/** The decorators of `@nestjs/schedule`. In these files, "stock" means that package's own. */
export type StockDecorator = '@Cron' | '@Interval' | '@Timeout';

/** A job as the app's code declares it, before placeholders are filled. */
export interface JobDefinition extends JobRegistration {
  /** Where the job is declared, for messages. */
  readonly origin: string;
  /** Set if a decorator of `@nestjs/schedule` declares the job. */
  readonly stock?: StockDecorator;
  /** The policy that the stock decorator's options imply. `policy` overrides it. */
  readonly stockPolicy?: TaskPolicy;
  readonly onEveryNode?: boolean;
}
