import { initializeTransactionalContext, StorageDriver } from 'typeorm-transactional';
import { describeLibraries } from './libraries.js';

initializeTransactionalContext({ storageDriver: StorageDriver.ASYNC_LOCAL_STORAGE });
describeLibraries({ withNestCls: false });
