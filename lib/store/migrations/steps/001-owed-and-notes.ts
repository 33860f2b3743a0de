import { newColumn, type Step } from './step.js';

/** Adds `owed` and `notes` to the task table. */
export const owedAndNotes: Step = {
  number: 1,
  name: 'AddOwedAndNotes',
  additions: (target) => [
    newColumn(target, target.tables.task, 'owed', target.product.longText),
    newColumn(target, target.tables.task, 'notes', 'text'),
  ],
};
