import { initializeTransactionalContext, StorageDriver } from 'typeorm-transactional';
import { describeLibraries } from './libraries.js';

initializeTransactionalContext({ storageDriver: StorageDriver.CLS_HOOKED });
describeLibraries({ withNestCls: true });
