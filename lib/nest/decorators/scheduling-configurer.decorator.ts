import { SetMetadata } from '@nestjs/common';
import type { ScheduledTaskRegistrar } from './scheduled-task-registrar.js';

/** The metadata key of a class that `@SchedulingConfigurer()` marks. */
export const CONFIGURER = 'nestjs-distributed-schedule:configurer';

/** A provider that declares jobs in code. */
export interface SchedulingConfigurer {
  /** Called once on each node, after every `onModuleInit`. */
  configureTasks(registrar: ScheduledTaskRegistrar): void | Promise<void>;
}

/** Marks a provider whose `configureTasks` declares jobs, such as with a cron from the app's own table. */
export function SchedulingConfigurer(): ClassDecorator {
  return SetMetadata(CONFIGURER, true);
}
