PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "scheduler_fence" (id integer PRIMARY KEY AUTOINCREMENT);
INSERT INTO scheduler_fence VALUES(1);
INSERT INTO scheduler_fence VALUES(2);
INSERT INTO scheduler_fence VALUES(3);
INSERT INTO scheduler_fence VALUES(4);
INSERT INTO scheduler_fence VALUES(5);
INSERT INTO scheduler_fence VALUES(6);
INSERT INTO scheduler_fence VALUES(7);
INSERT INTO scheduler_fence VALUES(8);
INSERT INTO scheduler_fence VALUES(9);
INSERT INTO scheduler_fence VALUES(10);
INSERT INTO scheduler_fence VALUES(11);
INSERT INTO scheduler_fence VALUES(12);
INSERT INTO scheduler_fence VALUES(13);
CREATE TABLE IF NOT EXISTS "scheduler_task" (
      namespace varchar(100) NOT NULL,
      name varchar(300) NOT NULL,
      revision varchar(32) NOT NULL,
      kind varchar(16) NOT NULL,
      queue varchar(340) NOT NULL,
      handler varchar(255),
      payload text,
      holders text,
      policy text,
      schedule text,
      home_zone varchar(64),
      created_at bigint NOT NULL,
      parent varchar(255),
      override text,
      paused smallint NOT NULL DEFAULT 0,
      tick_at bigint,
      next_attempt text,
      requested_at bigint,
      due_at bigint,
      ended varchar(16),
      expires_at bigint,
      claim varchar(32),
      claimed_by varchar(255),
      claimed_at bigint,
      lease_until bigint,
      superseded text,
      abort_requested smallint NOT NULL DEFAULT 0,
      fence bigint NOT NULL DEFAULT 0,
      failures bigint NOT NULL DEFAULT 0,
      last_outcome varchar(16),
      last_started_at bigint,
      last_finished_at bigint,
      last_fence bigint,
      last_error text,
      last_success_at bigint,
      reported_overdue bigint, owed text, notes text, backfill text, calendar_key varchar(32), limit_key varchar(32), parked_at bigint, parked_since bigint, slot_claim varchar(32), slot_limit varchar(255), slot_key varchar(32), checkpoints text,
      PRIMARY KEY (namespace, name)
    );
INSERT INTO scheduler_task VALUES('default','dependant','7aac449e6c8b4b39a69aa1fa','declared','declared','dependant',NULL,NULL,NULL,'{"type":"dependsOn","names":["minutely"]}','UTC',1893974400000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','minutely','83712ce2a3554dada74ef224','declared','declared','minutely',NULL,NULL,NULL,'{"type":"cron","cron":"* * * * *","timeZone":"UTC"}','UTC',1893974400000,NULL,NULL,0,1893975060000,NULL,NULL,1893975060000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,4,0,'succeeded',1893975000000,1893975000000,4,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','overlapping','5e327dcc80e54782b0ffe1dd','declared','declared','overlapping',NULL,NULL,'{"overlap":"allow","recover":true}','{"type":"fixedRate","period":86400000}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1894060800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','overridden','3870f894732e4dac9f1a9f8a','declared','declared','overridden',NULL,NULL,NULL,'{"type":"cron","cron":"0 9 * * *","timeZone":"Asia/Seoul"}','UTC',1893974400000,NULL,'{"cron":"30 10 * * *","timeZone":null,"paused":false,"error":null}',0,1893979800000,NULL,NULL,1893979800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','paused','0c0785d065fa42de840a129f','declared','declared','paused',NULL,NULL,NULL,'{"type":"fixedDelay","period":3600000,"initialDelay":3600000}','UTC',1893974400000,NULL,'{"cron":null,"timeZone":null,"paused":true,"error":null}',1,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','waiting','4604abab17384629aca67cb8','stored','stored:batch:work','work','{"order":"주문 😀","note":"\"it''s\" \\"}',NULL,'{"pool":"batch"}',NULL,NULL,1893974400000,NULL,NULL,0,1893978000000,NULL,NULL,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','done','3d1f42778b6f4d83a0e4909b','stored','stored::work','work',NULL,NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579800000,NULL,NULL,NULL,NULL,NULL,0,1,0,'succeeded',1893975000000,1893975000000,1,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','tenant','92d25322f407474595026265','stored','stored::work','work','{"order":"주문 😀","note":"\"it''s\" \\"}',NULL,NULL,'{"type":"cron","cron":"0 6 * * *","timeZone":"Europe/Berlin"}','UTC',1893974400000,NULL,NULL,0,1893992400000,NULL,NULL,1893992400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','function','2c6766ccdd884f67b6529a1c','function','function:',NULL,NULL,'["be75bdc007cb4f109b7e14f4:1"]',NULL,'{"type":"cron","cron":"0 0 1 * *","timeZone":"UTC"}','UTC',1893974400000,NULL,NULL,0,1896134400000,NULL,NULL,1896134400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','retrying','d3ce0f16cf92417d99303bc3','stored','stored::decline','decline','1',NULL,'{"retry":{"attempts":3,"delay":3600000,"factor":2,"maxDelay":3600000}}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,'{"scheduledAt":1893974400000,"attempt":2,"at":1893978600000,"losses":0,"recovery":false}',NULL,1893978600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,2,1,'failed',1893975000000,1893975000000,2,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','failed','01a92d31b82b4795a0b48561','stored','stored::decline','decline','2',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,3,1,'failed',1893975000000,1893975000000,3,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','running','84cdb5789cce4f078994bb27','stored','stored::hold','hold','3',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'84cdb5789cce4f078994bb27','old-node',1893975000000,1893975030000,NULL,0,5,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','cancelled','e8b8ed08dcfb4d168d343fa3','stored','stored::hold','hold','4',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'cancelled',NULL,'a283db1b71e84b80bce147e9','old-node',1893975000000,1893975030000,'{"cause":"tick","scheduledAt":1893974400000,"attempt":1,"losses":0,"repeatable":false}',0,6,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','replaced','10a4c68702c14391b833126a','stored','stored::work','work','6',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893978000000,NULL,NULL,NULL,NULL,NULL,'84cf750fa4e542dd9744bda3','old-node',1893975000000,1893975030000,'{"cause":"tick","scheduledAt":1893974400000,"attempt":1,"losses":0,"repeatable":false,"isOwed":false}',0,7,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('default','overlapping@2030-01-07T00:00:00.000Z','eda4f7c22b6b4e5d90fdd802','declared','declared','overlapping',NULL,NULL,'{"overlap":"allow","recover":true,"jitter":0}',NULL,'UTC',1893975000000,'overlapping',NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'eda4f7c22b6b4e5d90fdd802','old-node',1893975000000,1893975030000,NULL,0,9,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','daily','87ab0bea6dcb4317b4817fb5','declared','declared','daily',NULL,NULL,NULL,'{"type":"cron","cron":"0 0 * * *","timeZone":"UTC"}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"firstBackfillAt":1893975000000}','{"next":{"scheduledAt":1893801600000,"attempt":1,"at":1893975000000,"losses":0,"recovery":false},"gaps":[[86400000,1]]}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','slow','aef837cd67e844828aa293f8','declared','declared','slow',NULL,NULL,NULL,'{"type":"cron","cron":"0 0 29 2 *","timeZone":"UTC"}','UTC',1893974400000,NULL,NULL,0,1961625600000,NULL,NULL,1961625600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,11,0,'succeeded',1893974400003,1893974580003,11,NULL,1893974580003,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','monthly','f637496c6d0e4d4cac3e4d10','stored','stored:with-rules/:work','work',NULL,NULL,'{"pool":"with-rules/"}','{"type":"cron","cron":"needs a newer release","dayMatch":"needs a newer release","withRules":{"type":"every","unit":"months","count":1,"timeZone":"UTC","startAt":"2030-01-31T09:00:00.000","times":2,"calendar":"office","onHoliday":"previous"}}','UTC',1893974400000,NULL,NULL,0,1895907600000,NULL,NULL,1895907600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"ticksPassed":0,"firstDay":21922}',NULL,'2ca4f57cba7e48a6a067b596:2030',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','ann-1','29373c68cd2348bdab6b0e6c','stored','stored:with-policy/high+keyed:partner::work','work',NULL,NULL,'{"limit":"partner","priority":"high","limitKey":"ann","pool":"with-policy/high+keyed:partner:"}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579200003,NULL,NULL,NULL,NULL,NULL,0,10,0,'succeeded',1893974400003,1893974400003,10,NULL,1893974400003,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',NULL,NULL,'53a7fad050b24bd0a9899aa4','partner','49915e0d7d4b402e3017d010bc1c0e83',NULL);
INSERT INTO scheduler_task VALUES('billing','ann-2','c40c1b5fe7d441cdacd75b4c','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{"limit":"partner","priority":"high","limitKey":"ann","pool":"with-policy/high+keyed:partner:"}',NULL,NULL,1893974400001,NULL,NULL,0,1893974400001,NULL,NULL,1893974400001,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400001,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','ann-3','c40c1b5fe7d441cdacd75b4c','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{"limit":"partner","priority":"high","limitKey":"ann","pool":"with-policy/high+keyed:partner:"}',NULL,NULL,1893974400002,NULL,NULL,0,1893974400002,NULL,NULL,1893974400002,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400002,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','owed','bc364f5f8b1a4709a66a876a','stored','stored::work','work',NULL,NULL,NULL,'{"type":"cron","cron":"5 0 * * *","timeZone":"UTC"}','UTC',1893974400003,NULL,'{"cron":"0 0 29 2 *","timeZone":null,"paused":false,"error":null}',0,1893974700000,NULL,NULL,1893974700000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"writtenWith":1893974700000,"tickAt":1961625600000,"owed":[{"first":1893974700000,"until":1893975000000,"cadence":{"cron":"5 0 * * *","timeZone":"UTC"}}],"stopped":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','failed','2f606ebe71bd448bb207da0a','stored','stored::export','export','"failed"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,12,1,'failed',1893975000000,1893975000000,12,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{"createdAt":1893975000000,"kind":"once","claim":"b465ef5d4d254d64ae157d4a","savedAt":1893975000000,"value":{"after":"failed 😀"}}]');
INSERT INTO scheduler_task VALUES('billing','held','441a8564af55467683c92e64','stored','stored::mail','mail',NULL,NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO scheduler_task VALUES('billing','running','15dd183405694148a96c55c0','stored','stored::export','export','"running"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,NULL,NULL,'4cf5a34102f345f9bd024f25','old-node',1893975000000,1893975030000,NULL,0,13,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{"createdAt":1893975000000,"kind":"once","claim":"4cf5a34102f345f9bd024f25","savedAt":1893975000000,"value":{"after":"running 😀"}}]');
CREATE TABLE IF NOT EXISTS "scheduler_run" (
      id integer PRIMARY KEY,
      namespace varchar(100) NOT NULL,
      name varchar(255) NOT NULL,
      handler varchar(255),
      status varchar(16) NOT NULL,
      scheduled_at bigint NOT NULL,
      last_scheduled_at bigint,
      ticks bigint NOT NULL,
      attempt integer NOT NULL,
      started_at bigint,
      finished_at bigint NOT NULL,
      node varchar(255),
      fence bigint,
      error text
      
    );
INSERT INTO scheduler_run VALUES(1,'default','done','work','succeeded',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',1,NULL);
INSERT INTO scheduler_run VALUES(2,'default','retrying','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',2,'{"name":"Error","message":"declined","stack":"Error: declined","cause":{"name":"TypeError","message":"no card","stack":"TypeError: no card"}}');
INSERT INTO scheduler_run VALUES(3,'default','failed','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',3,'{"name":"Error","message":"declined","stack":"Error: declined","cause":{"name":"TypeError","message":"no card","stack":"TypeError: no card"}}');
INSERT INTO scheduler_run VALUES(4,'default','minutely',NULL,'missed',1893974460000,1893974940000,9,1,NULL,1893975000000,'old-node',NULL,NULL);
INSERT INTO scheduler_run VALUES(5,'default','minutely',NULL,'succeeded',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',4,NULL);
INSERT INTO scheduler_run VALUES(6,'billing','ann-1','work','succeeded',1893974400000,NULL,1,1,1893974400003,1893974400003,'old-node',10,NULL);
INSERT INTO scheduler_run VALUES(7,'billing','slow',NULL,'succeeded',1893974400003,NULL,1,1,1893974400003,1893974580003,'old-node',11,NULL);
INSERT INTO scheduler_run VALUES(8,'billing','failed','export','failed',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',12,'{"name":"Error","message":"declined","stack":"Error: declined"}');
CREATE TABLE IF NOT EXISTS "scheduler_node" (
      namespace varchar(100) NOT NULL,
      id varchar(32) NOT NULL,
      label varchar(255) NOT NULL,
      started_at bigint NOT NULL,
      seen_at bigint NOT NULL,
      expires_at bigint NOT NULL,
      details text NOT NULL, progress text,
      PRIMARY KEY (namespace, id)
    );
INSERT INTO scheduler_node VALUES('default','be75bdc007cb4f109b7e14f4','old-node',1893974400000,1893974400000,1893975060000,'{"runsTasks":true,"isGuest":false,"callsRunDue":false,"zone":"UTC","concurrency":20,"pools":{"batch":1},"jobs":[{"name":"minutely","schedule":"{\"type\":\"cron\",\"cron\":\"* * * * *\",\"timeZone\":\"UTC\"}","policy":"{}","offered":true},{"name":"overridden","schedule":"{\"type\":\"cron\",\"cron\":\"0 9 * * *\",\"timeZone\":\"Asia/Seoul\"}","policy":"{}","offered":true},{"name":"paused","schedule":"{\"type\":\"fixedDelay\",\"period\":3600000}","policy":"{}","offered":true},{"name":"dependant","schedule":"{\"type\":\"dependsOn\",\"names\":[\"minutely\"]}","policy":"{}","offered":true},{"name":"overlapping","schedule":"{\"type\":\"fixedRate\",\"period\":86400000}","policy":"{\"overlap\":\"allow\",\"recover\":true}","offered":true}],"handlers":["work","decline","hold"],"workPolicies":{},"limits":{}}',NULL);
INSERT INTO scheduler_node VALUES('billing','480d6a784e0b438685432499','old-node',1893974400000,1893974400000,1893975060000,'{"runsTasks":true,"isGuest":false,"callsRunDue":false,"zone":"UTC","concurrency":20,"pools":{},"jobs":[{"name":"daily","schedule":"{\"type\":\"cron\",\"cron\":\"0 0 * * *\",\"timeZone\":\"UTC\"}","policy":"{}","offered":true},{"name":"slow","schedule":"{\"type\":\"cron\",\"cron\":\"0 0 29 2 *\",\"timeZone\":\"UTC\"}","policy":"{}","offered":true}],"handlers":["work","mail","export"],"workPolicies":{},"limits":{"partner":{"concurrency":null,"rate":{"max":100,"perMs":3600000},"perKey":{"concurrency":null,"rate":{"max":1,"perMs":3600000}}}}}','[{"name":"running","fence":13,"done":1,"total":4,"message":null,"reportedAt":1893975000000,"expectedEndAt":null}]');
CREATE TABLE IF NOT EXISTS "scheduler_schedule" (
      namespace varchar(100) NOT NULL DEFAULT 'default',
      name varchar(255) NOT NULL,
      cron_expression varchar(1000),
      time_zone varchar(64),
      enabled boolean NOT NULL DEFAULT true,
      PRIMARY KEY (namespace, name)
    );
INSERT INTO scheduler_schedule VALUES('default','overridden','30 10 * * *',NULL,1);
INSERT INTO scheduler_schedule VALUES('default','paused',NULL,NULL,0);
INSERT INTO scheduler_schedule VALUES('billing','owed','0 0 29 2 *',NULL,1);
CREATE TABLE IF NOT EXISTS "scheduler_version" (
      version integer NOT NULL PRIMARY KEY
    );
INSERT INTO scheduler_version VALUES(1);
CREATE TABLE IF NOT EXISTS "scheduler_app" (
      namespace varchar(100) NOT NULL,
      name varchar(255) NOT NULL,
      booted_at bigint NOT NULL,
      details text NOT NULL,
      PRIMARY KEY (namespace, name));
INSERT INTO scheduler_app VALUES('billing','',1893974400000,'{}');
INSERT INTO scheduler_app VALUES('billing','shop',1893974400000,'{"packageName":"shop","work":[{"kind":"job","name":"daily","hashes":["a"],"sharedWith":[],"nodes":["480d6a784e0b438685432499"]}]}');
CREATE TABLE IF NOT EXISTS "scheduler_calendar" (
      namespace varchar(100) NOT NULL DEFAULT 'default',
      calendar varchar(255) NOT NULL,
      day varchar(64) NOT NULL,
      working boolean NOT NULL DEFAULT false,
      PRIMARY KEY (namespace, calendar, day));
INSERT INTO scheduler_calendar VALUES('billing','office','2030-01-30',0);
CREATE TABLE IF NOT EXISTS "scheduler_calendar_version" (
      namespace varchar(100) NOT NULL,
      name varchar(255) NOT NULL,
      slot varchar(32) NOT NULL,
      id varchar(32) NOT NULL,
      stored_at bigint NOT NULL,
      outdated_at bigint,
      details text NOT NULL,
      PRIMARY KEY (namespace, slot, name));
INSERT INTO scheduler_calendar_version VALUES('billing','office','','2ca4f57cba7e48a6a067b596',1893974400000,NULL,'{"app":{"weekend":[0,6],"holidays":[21945],"workdays":[]},"codeHash":"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=","overrides":[[21944,false]]}');
INSERT INTO scheduler_calendar_version VALUES('billing','office','94012c5b29614122b5db4d35','94012c5b29614122b5db4d35',1893974400000,1893974400000,'{"app":{"weekend":[0,6],"holidays":[21945],"workdays":[]},"codeHash":"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=","overrides":[]}');
CREATE TABLE IF NOT EXISTS "scheduler_hold" (
      namespace varchar(100) NOT NULL,
      name varchar(300) NOT NULL,
      revision bigint NOT NULL,
      details text NOT NULL,
      PRIMARY KEY (namespace, name));
INSERT INTO scheduler_hold VALUES('billing','handler:mail',1651257318,'{"handler":"mail","limit":null,"reason":"The relay is down","by":"old-node","since":1893975000000,"until":1893981600000}');
CREATE TABLE IF NOT EXISTS "scheduler_limit" (
      namespace varchar(100) NOT NULL,
      name varchar(255) NOT NULL,
      limit_key varchar(32) NOT NULL,
      expires_at bigint,
      details text NOT NULL,
      PRIMARY KEY (namespace, limit_key, name));
INSERT INTO scheduler_limit VALUES('billing','partner','',NULL,'{"starts":[[1893974400003,1]],"span":{"ms":3600000,"until":1893978600003},"keySpan":{"ms":3600000,"until":1893978600003},"waiting":[]}');
INSERT INTO scheduler_limit VALUES('billing','partner','49915e0d7d4b402e3017d010bc1c0e83',1893978000003,'[[1893974400003,1]]');
CREATE TABLE IF NOT EXISTS "scheduler_parked" (
      id varchar(32) NOT NULL,
      namespace varchar(100) NOT NULL,
      queue varchar(340) NOT NULL,
      limit_key varchar(32) NOT NULL,
      ready_at bigint NOT NULL,
      PRIMARY KEY (id));
INSERT INTO scheduler_parked VALUES('7e9b024d92f348a5891c74d3','billing','stored:with-policy/high+parked:partner::work','49915e0d7d4b402e3017d010bc1c0e83',1893975000003);
CREATE TABLE IF NOT EXISTS "scheduler_lock" (name text NOT NULL UNIQUE, lock_until bigint NOT NULL, locked_at bigint NOT NULL, locked_by varchar(255) NOT NULL,
            fencing_token integer PRIMARY KEY AUTOINCREMENT);
INSERT INTO scheduler_lock VALUES('payout',1893978600000,1893975000000,'old-node',1799065345666288);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('scheduler_fence',13);
INSERT INTO sqlite_sequence VALUES('scheduler_lock',1799065345666288);
CREATE INDEX "scheduler_run_time"
      ON "scheduler_run" (namespace, finished_at);
CREATE INDEX "scheduler_task_due" ON "scheduler_task" (namespace, queue, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX "scheduler_task_lease" ON "scheduler_task" (namespace, lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX "scheduler_task_expiry" ON "scheduler_task" (namespace, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX "scheduler_task_kind" ON "scheduler_task" (namespace, kind, name) WHERE kind <> 'stored';
CREATE INDEX "scheduler_task_override" ON "scheduler_task" (namespace, name) WHERE override IS NOT NULL;
CREATE INDEX "scheduler_task_failing" ON "scheduler_task" (namespace, name) WHERE failures > 0;
CREATE INDEX "scheduler_task_idle" ON "scheduler_task" (namespace, name) WHERE due_at IS NULL AND lease_until IS NULL AND ended IS NULL;
CREATE INDEX "scheduler_run_name" ON "scheduler_run" (namespace, name, finished_at);
CREATE INDEX "scheduler_run_status" ON "scheduler_run" (namespace, status, finished_at) WHERE status <> 'succeeded';
CREATE INDEX "scheduler_task_calendar" ON "scheduler_task" (namespace, calendar_key, name) WHERE calendar_key IS NOT NULL;
CREATE INDEX "scheduler_limit_expiry" ON "scheduler_limit" (namespace, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX "scheduler_parked_turn" ON "scheduler_parked" (namespace, queue, ready_at) ;
CREATE INDEX "scheduler_parked_key" ON "scheduler_parked" (namespace, limit_key) ;
CREATE INDEX "scheduler_task_parked" ON "scheduler_task" (limit_key, namespace, queue, parked_at) WHERE parked_at IS NOT NULL;
CREATE INDEX "scheduler_run_long" ON "scheduler_run" (namespace, (CASE WHEN finished_at - COALESCE(started_at, scheduled_at) <= 60000 THEN 0 WHEN finished_at - COALESCE(started_at, scheduled_at) <= 600000 THEN 1 WHEN finished_at - COALESCE(started_at, scheduled_at) <= 6000000 THEN 2 WHEN finished_at - COALESCE(started_at, scheduled_at) <= 60000000 THEN 3 ELSE 4 END), finished_at) WHERE finished_at - COALESCE(started_at, scheduled_at) > 60000;
COMMIT;
