import { newColumn, type Step } from './step.js';

/** Adds a task's checkpoints, and the progress of a node's runs. */
export const checkpointsAndProgress: Step = {
  number: 5,
  name: 'AddCheckpointsAndProgress',
  additions: (target) => [
    newColumn(target, target.tables.task, 'checkpoints', target.product.longText),
    newColumn(target, target.tables.node, 'progress', target.product.longText),
  ],
};
