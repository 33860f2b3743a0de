import { Logger } from '@nestjs/common';

/** Writes through the logger that the app has configured. */
export const logger = new Logger('DistributedSchedule');
