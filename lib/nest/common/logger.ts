import { Logger } from '@nestjs/common';

/** Writes through the app's logger, whichever that is. */
export const logger = new Logger('DistributedSchedule');
