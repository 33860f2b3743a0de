import { newTable, type Step } from './step.js';

/** Adds the table that records which code each app has had for its jobs and handlers. */
export const apps: Step = {
  number: 2,
  name: 'AddApps',
  additions: (target) => {
    const { string, longText } = target.product;
    const definition = `
      namespace ${string(100)} NOT NULL,
      name ${string(255)} NOT NULL,
      booted_at bigint NOT NULL,
      details ${longText} NOT NULL,
      PRIMARY KEY (namespace, name)`;
    return [newTable(target, target.tables.app, definition)];
  },
};
