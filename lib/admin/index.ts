export type {
  SchedulerAdminAsyncOptions,
  SchedulerAdminOptions,
  SchedulerAdminSettings,
} from './options/admin-options.js';
export { SchedulerAdminModule } from './scheduler-admin.module.js';
