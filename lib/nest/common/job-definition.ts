import type { JobRegistration } from '../../runtime/work.js';
import type { TaskPolicy } from '../../task/policy.js';

/** The decorators of `@nestjs/schedule`. */
export type StockDecorator = '@Cron' | '@Interval' | '@Timeout';

/** A job as the app's code gives it, before placeholders are filled. */
export interface JobDefinition extends JobRegistration {
  /** Where it is declared, for messages. */
  readonly origin: string;
  /** The decorator of `@nestjs/schedule` that declares it, if one does. */
  readonly stock?: StockDecorator;
  /** What that decorator's options say; `policy` overrides it. */
  readonly stockPolicy?: TaskPolicy;
  readonly onEveryNode?: boolean;
}
