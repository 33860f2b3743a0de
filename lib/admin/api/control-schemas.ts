import type { ScheduleUpdate } from '../../task/control-views.js';
import { boolean, nullable, object, oneOf, optional, string } from './json-schema.js';

/** The JSON Schemas of an operator's actions on a task. */
export const controlSchemas = {
  ScheduleUpdate: {
    ...object<ScheduleUpdate>({
      cronExpression: optional(nullable(string)),
      timeZone: optional(nullable(string)),
      enabled: optional(boolean),
    }),
    description: 'What is left out stays as it is; null returns to the code.',
    minProperties: 1,
    additionalProperties: false,
  },
  RunAnswer: object({ name: string, status: oneOf(['queued', 'succeeded']) }),
  Cancelled: object({ name: string, cancelled: boolean }),
  Aborting: object({ name: string, aborting: boolean }),
};
