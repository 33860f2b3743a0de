CREATE TABLE `scheduler_app` (
  `namespace` varchar(100) NOT NULL,
  `name` varchar(255) NOT NULL,
  `booted_at` bigint(20) NOT NULL,
  `details` mediumtext NOT NULL,
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_app` VALUES ('billing','',1893974400000,'{}');
INSERT INTO `scheduler_app` VALUES ('billing','shop',1893974400000,'{\"packageName\":\"shop\",\"work\":[{\"kind\":\"job\",\"name\":\"daily\",\"hashes\":[\"a\"],\"sharedWith\":[],\"nodes\":[\"b3c7e85b80ae40afa15b5c1c\"]}]}');
CREATE TABLE `scheduler_calendar` (
  `namespace` varchar(100) NOT NULL DEFAULT 'default',
  `calendar` varchar(255) NOT NULL,
  `day` varchar(64) NOT NULL,
  `working` tinyint(1) NOT NULL DEFAULT 0,
  PRIMARY KEY (`namespace`,`calendar`,`day`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_calendar` VALUES ('billing','office','2030-01-30',0);
CREATE TABLE `scheduler_calendar_version` (
  `namespace` varchar(100) NOT NULL,
  `name` varchar(255) NOT NULL,
  `slot` varchar(32) NOT NULL,
  `id` varchar(32) NOT NULL,
  `stored_at` bigint(20) NOT NULL,
  `outdated_at` bigint(20) DEFAULT NULL,
  `details` mediumtext NOT NULL,
  PRIMARY KEY (`namespace`,`slot`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_calendar_version` VALUES ('billing','office','','c7bc0430a3344da384edb2c4',1893974400000,NULL,'{\"app\":{\"weekend\":[0,6],\"holidays\":[21945],\"workdays\":[]},\"codeHash\":\"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=\",\"overrides\":[[21944,false]]}');
INSERT INTO `scheduler_calendar_version` VALUES ('billing','office','5b1db51429754f919c80d547','5b1db51429754f919c80d547',1893974400000,1893974400000,'{\"app\":{\"weekend\":[0,6],\"holidays\":[21945],\"workdays\":[]},\"codeHash\":\"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=\",\"overrides\":[]}');
CREATE TABLE `scheduler_fence` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_fence` VALUES (1);
INSERT INTO `scheduler_fence` VALUES (2);
INSERT INTO `scheduler_fence` VALUES (3);
INSERT INTO `scheduler_fence` VALUES (4);
INSERT INTO `scheduler_fence` VALUES (5);
INSERT INTO `scheduler_fence` VALUES (6);
INSERT INTO `scheduler_fence` VALUES (7);
INSERT INTO `scheduler_fence` VALUES (8);
INSERT INTO `scheduler_fence` VALUES (9);
INSERT INTO `scheduler_fence` VALUES (10);
INSERT INTO `scheduler_fence` VALUES (11);
INSERT INTO `scheduler_fence` VALUES (12);
INSERT INTO `scheduler_fence` VALUES (13);
CREATE TABLE `scheduler_hold` (
  `namespace` varchar(100) NOT NULL,
  `name` varchar(300) NOT NULL,
  `revision` bigint(20) NOT NULL,
  `details` mediumtext NOT NULL,
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_hold` VALUES ('billing','handler:mail',1217756882,'{\"handler\":\"mail\",\"limit\":null,\"reason\":\"The relay is down\",\"by\":\"old-node\",\"since\":1893975000000,\"until\":1893981600000}');
CREATE TABLE `scheduler_limit` (
  `namespace` varchar(100) NOT NULL,
  `name` varchar(255) NOT NULL,
  `limit_key` varchar(32) NOT NULL,
  `expires_at` bigint(20) DEFAULT NULL,
  `details` mediumtext NOT NULL,
  PRIMARY KEY (`namespace`,`limit_key`,`name`),
  KEY `scheduler_limit_expiry` (`namespace`,`expires_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_limit` VALUES ('billing','partner','',NULL,'{\"starts\":[[1893974400003,1]],\"span\":{\"ms\":3600000,\"until\":1893978600003},\"keySpan\":{\"ms\":3600000,\"until\":1893978600003},\"waiting\":[]}');
INSERT INTO `scheduler_limit` VALUES ('billing','partner','49915e0d7d4b402e3017d010bc1c0e83',1893978000003,'[[1893974400003,1]]');
CREATE TABLE `scheduler_lock` (
  `name` varbinary(1020) NOT NULL,
  `lock_until` bigint(20) NOT NULL,
  `locked_at` bigint(20) NOT NULL,
  `locked_by` varchar(255) NOT NULL,
  `fencing_token` bigint(20) NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`name`),
  KEY `fencing_token` (`fencing_token`)
) ENGINE=InnoDB AUTO_INCREMENT=1799065351825281 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `scheduler_lock` VALUES ('payout',1893978600000,1893975000000,'old-node',1799065351825280);
CREATE TABLE `scheduler_node` (
  `namespace` varchar(100) NOT NULL,
  `id` varchar(32) NOT NULL,
  `label` varchar(255) NOT NULL,
  `started_at` bigint(20) NOT NULL,
  `seen_at` bigint(20) NOT NULL,
  `expires_at` bigint(20) NOT NULL,
  `details` mediumtext NOT NULL,
  `progress` mediumtext DEFAULT NULL,
  PRIMARY KEY (`namespace`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_node` VALUES ('billing','b3c7e85b80ae40afa15b5c1c','old-node',1893974400000,1893974400000,1893975060000,'{\"runsTasks\":true,\"isGuest\":false,\"callsRunDue\":false,\"zone\":\"UTC\",\"concurrency\":20,\"pools\":{},\"jobs\":[{\"name\":\"daily\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 0 * * *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"slow\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 0 29 2 *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true}],\"handlers\":[\"work\",\"mail\",\"export\"],\"workPolicies\":{},\"limits\":{\"partner\":{\"concurrency\":null,\"rate\":{\"max\":100,\"perMs\":3600000},\"perKey\":{\"concurrency\":null,\"rate\":{\"max\":1,\"perMs\":3600000}}}}}','[{\"name\":\"running\",\"fence\":13,\"done\":1,\"total\":4,\"message\":null,\"reportedAt\":1893975000000,\"expectedEndAt\":null}]');
INSERT INTO `scheduler_node` VALUES ('default','8e0df782b8b445a3b4abc8b1','old-node',1893974400000,1893974400000,1893975060000,'{\"runsTasks\":true,\"isGuest\":false,\"callsRunDue\":false,\"zone\":\"UTC\",\"concurrency\":20,\"pools\":{\"batch\":1},\"jobs\":[{\"name\":\"minutely\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"* * * * *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"overridden\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 9 * * *\\\",\\\"timeZone\\\":\\\"Asia/Seoul\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"paused\",\"schedule\":\"{\\\"type\\\":\\\"fixedDelay\\\",\\\"period\\\":3600000}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"dependant\",\"schedule\":\"{\\\"type\\\":\\\"dependsOn\\\",\\\"names\\\":[\\\"minutely\\\"]}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"overlapping\",\"schedule\":\"{\\\"type\\\":\\\"fixedRate\\\",\\\"period\\\":86400000}\",\"policy\":\"{\\\"overlap\\\":\\\"allow\\\",\\\"recover\\\":true}\",\"offered\":true}],\"handlers\":[\"work\",\"decline\",\"hold\"],\"workPolicies\":{},\"limits\":{}}',NULL);
CREATE TABLE `scheduler_parked` (
  `id` varchar(32) NOT NULL,
  `namespace` varchar(100) NOT NULL,
  `queue` varchar(340) NOT NULL,
  `limit_key` varchar(32) NOT NULL,
  `ready_at` bigint(20) NOT NULL,
  PRIMARY KEY (`id`),
  KEY `scheduler_parked_turn` (`namespace`,`queue`,`ready_at`),
  KEY `scheduler_parked_key` (`namespace`,`limit_key`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_parked` VALUES ('2908d1b3c6d34fc481d6af76','billing','stored:with-policy/high+parked:partner::work','49915e0d7d4b402e3017d010bc1c0e83',1893975000003);
CREATE TABLE `scheduler_run` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `namespace` varchar(100) NOT NULL,
  `name` varchar(255) NOT NULL,
  `handler` varchar(255) DEFAULT NULL,
  `status` varchar(16) NOT NULL,
  `scheduled_at` bigint(20) NOT NULL,
  `last_scheduled_at` bigint(20) DEFAULT NULL,
  `ticks` bigint(20) NOT NULL,
  `attempt` int(11) NOT NULL,
  `started_at` bigint(20) DEFAULT NULL,
  `finished_at` bigint(20) NOT NULL,
  `node` varchar(255) DEFAULT NULL,
  `fence` bigint(20) DEFAULT NULL,
  `error` mediumtext DEFAULT NULL,
  `class_or_node` bigint(20) GENERATED ALWAYS AS (case when `finished_at` - coalesce(`started_at`,`scheduled_at`) > 60000 then -case when `finished_at` - coalesce(`started_at`,`scheduled_at`) <= 60000 then 0 when `finished_at` - coalesce(`started_at`,`scheduled_at`) <= 600000 then 1 when `finished_at` - coalesce(`started_at`,`scheduled_at`) <= 6000000 then 2 when `finished_at` - coalesce(`started_at`,`scheduled_at`) <= 60000000 then 3 else 4 end else crc32(`node`) end) VIRTUAL INVISIBLE,
  PRIMARY KEY (`id`),
  KEY `scheduler_run_time` (`namespace`,`finished_at`),
  KEY `scheduler_run_name` (`namespace`,`name`,`finished_at`),
  KEY `scheduler_run_status` (`namespace`,`status`,`finished_at`),
  KEY `scheduler_run_long` (`namespace`,`class_or_node`,`finished_at`)
) ENGINE=InnoDB AUTO_INCREMENT=9 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (1,'default','done','work','succeeded',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',1,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (2,'default','retrying','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',2,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\",\"cause\":{\"name\":\"TypeError\",\"message\":\"no card\",\"stack\":\"TypeError: no card\"}}',DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (3,'default','failed','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',3,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\",\"cause\":{\"name\":\"TypeError\",\"message\":\"no card\",\"stack\":\"TypeError: no card\"}}',DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (4,'default','minutely',NULL,'missed',1893974460000,1893974940000,9,1,NULL,1893975000000,'old-node',NULL,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (5,'default','minutely',NULL,'succeeded',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',4,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (6,'billing','ann-1','work','succeeded',1893974400000,NULL,1,1,1893974400003,1893974400003,'old-node',10,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (7,'billing','slow',NULL,'succeeded',1893974400003,NULL,1,1,1893974400003,1893974580003,'old-node',11,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (8,'billing','failed','export','failed',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',12,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\"}',DEFAULT);
CREATE TABLE `scheduler_schedule` (
  `namespace` varchar(100) NOT NULL DEFAULT 'default',
  `name` varchar(255) NOT NULL,
  `cron_expression` varchar(1000) DEFAULT NULL,
  `time_zone` varchar(64) DEFAULT NULL,
  `enabled` tinyint(1) NOT NULL DEFAULT 1,
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_schedule` VALUES ('billing','owed','0 0 29 2 *',NULL,1);
INSERT INTO `scheduler_schedule` VALUES ('default','overridden','30 10 * * *',NULL,1);
INSERT INTO `scheduler_schedule` VALUES ('default','paused',NULL,NULL,0);
CREATE TABLE `scheduler_task` (
  `namespace` varchar(100) NOT NULL,
  `name` varchar(300) NOT NULL,
  `revision` varchar(32) NOT NULL,
  `kind` varchar(16) NOT NULL,
  `queue` varchar(340) NOT NULL,
  `handler` varchar(255) DEFAULT NULL,
  `payload` mediumtext DEFAULT NULL,
  `holders` text DEFAULT NULL,
  `policy` text DEFAULT NULL,
  `schedule` text DEFAULT NULL,
  `home_zone` varchar(64) DEFAULT NULL,
  `created_at` bigint(20) NOT NULL,
  `parent` varchar(255) DEFAULT NULL,
  `override` text DEFAULT NULL,
  `paused` smallint(6) NOT NULL DEFAULT 0,
  `tick_at` bigint(20) DEFAULT NULL,
  `next_attempt` text DEFAULT NULL,
  `requested_at` bigint(20) DEFAULT NULL,
  `due_at` bigint(20) DEFAULT NULL,
  `ended` varchar(16) DEFAULT NULL,
  `expires_at` bigint(20) DEFAULT NULL,
  `claim` varchar(32) DEFAULT NULL,
  `claimed_by` varchar(255) DEFAULT NULL,
  `claimed_at` bigint(20) DEFAULT NULL,
  `lease_until` bigint(20) DEFAULT NULL,
  `superseded` text DEFAULT NULL,
  `abort_requested` smallint(6) NOT NULL DEFAULT 0,
  `fence` bigint(20) NOT NULL DEFAULT 0,
  `failures` bigint(20) NOT NULL DEFAULT 0,
  `last_outcome` varchar(16) DEFAULT NULL,
  `last_started_at` bigint(20) DEFAULT NULL,
  `last_finished_at` bigint(20) DEFAULT NULL,
  `last_fence` bigint(20) DEFAULT NULL,
  `last_error` text DEFAULT NULL,
  `last_success_at` bigint(20) DEFAULT NULL,
  `reported_overdue` bigint(20) DEFAULT NULL,
  `owed` mediumtext DEFAULT NULL,
  `notes` text DEFAULT NULL,
  `backfill` mediumtext DEFAULT NULL,
  `calendar_key` varchar(32) DEFAULT NULL,
  `limit_key` varchar(32) DEFAULT NULL,
  `parked_at` bigint(20) DEFAULT NULL,
  `parked_since` bigint(20) DEFAULT NULL,
  `slot_claim` varchar(32) DEFAULT NULL,
  `slot_limit` varchar(255) DEFAULT NULL,
  `slot_key` varchar(32) DEFAULT NULL,
  `checkpoints` mediumtext DEFAULT NULL,
  PRIMARY KEY (`name`,`namespace`),
  KEY `scheduler_task_due` (`namespace`,`queue`,`due_at`),
  KEY `scheduler_task_lease` (`namespace`,`lease_until`),
  KEY `scheduler_task_expiry` (`namespace`,`expires_at`),
  KEY `scheduler_task_kind` (`namespace`,`kind`),
  KEY `scheduler_task_override` (`namespace`,`override`(1)),
  KEY `scheduler_task_failing` (`namespace`,`failures`),
  KEY `scheduler_task_calendar` (`namespace`,`calendar_key`,`name`),
  KEY `scheduler_task_parked` (`limit_key`,`namespace`,`queue`,`parked_at`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_task` VALUES ('billing','ann-1','49db6375eb354ddd901d94a7','stored','stored:with-policy/high+keyed:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579200003,NULL,NULL,NULL,NULL,NULL,0,10,0,'succeeded',1893974400003,1893974400003,10,NULL,1893974400003,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',NULL,NULL,'32d4496875a34233b6392697','partner','49915e0d7d4b402e3017d010bc1c0e83',NULL);
INSERT INTO `scheduler_task` VALUES ('billing','ann-2','209798a2295041fba3443938','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400001,NULL,NULL,0,1893974400001,NULL,NULL,1893974400001,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400001,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','ann-3','209798a2295041fba3443938','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400002,NULL,NULL,0,1893974400002,NULL,NULL,1893974400002,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400002,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','cancelled','f52250e491ae449a8f5bb920','stored','stored::hold','hold','4',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'cancelled',NULL,'9d4688ec7ffe4f21a9b01eda','old-node',1893975000000,1893975030000,'{\"cause\":\"tick\",\"scheduledAt\":1893974400000,\"attempt\":1,\"losses\":0,\"repeatable\":false}',0,6,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','daily','3d899d478a1a447c840bf25f','declared','declared','daily',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 0 * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"firstBackfillAt\":1893975000000}','{\"next\":{\"scheduledAt\":1893801600000,\"attempt\":1,\"at\":1893975000000,\"losses\":0,\"recovery\":false},\"gaps\":[[86400000,1]]}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','dependant','53b6cf20857f4fe495f66921','declared','declared','dependant',NULL,NULL,NULL,'{\"type\":\"dependsOn\",\"names\":[\"minutely\"]}','UTC',1893974400000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','done','9706e474f946407eba25523b','stored','stored::work','work',NULL,NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579800000,NULL,NULL,NULL,NULL,NULL,0,1,0,'succeeded',1893975000000,1893975000000,1,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','failed','e56735d3338b491eaeff09b4','stored','stored::export','export','\"failed\"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,12,1,'failed',1893975000000,1893975000000,12,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{\"createdAt\":1893975000000,\"kind\":\"once\",\"claim\":\"5391f46c2d2a4cdbb37bcf68\",\"savedAt\":1893975000000,\"value\":{\"after\":\"failed 😀\"}}]');
INSERT INTO `scheduler_task` VALUES ('default','failed','be2a7ac60edc441a96e3bff7','stored','stored::decline','decline','2',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,3,1,'failed',1893975000000,1893975000000,3,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','function','63a20075e4464caf8cf5fd6b','function','function:',NULL,NULL,'[\"8e0df782b8b445a3b4abc8b1:1\"]',NULL,'{\"type\":\"cron\",\"cron\":\"0 0 1 * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1896134400000,NULL,NULL,1896134400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','held','56dba2dba54c437abc5fcbe8','stored','stored::mail','mail',NULL,NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','minutely','bc24c987cf7e416eae5519b8','declared','declared','minutely',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"* * * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1893975060000,NULL,NULL,1893975060000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,4,0,'succeeded',1893975000000,1893975000000,4,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','monthly','6c06f945628a4a55a4a97aef','stored','stored:with-rules/:work','work',NULL,NULL,'{\"pool\":\"with-rules/\"}','{\"type\":\"cron\",\"cron\":\"needs a newer release\",\"dayMatch\":\"needs a newer release\",\"withRules\":{\"type\":\"every\",\"unit\":\"months\",\"count\":1,\"timeZone\":\"UTC\",\"startAt\":\"2030-01-31T09:00:00.000\",\"times\":2,\"calendar\":\"office\",\"onHoliday\":\"previous\"}}','UTC',1893974400000,NULL,NULL,0,1895907600000,NULL,NULL,1895907600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"ticksPassed\":0,\"firstDay\":21922}',NULL,'c7bc0430a3344da384edb2c4:2030',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overlapping','7e7fa081fd454ee5ab05a83b','declared','declared','overlapping',NULL,NULL,'{\"overlap\":\"allow\",\"recover\":true}','{\"type\":\"fixedRate\",\"period\":86400000}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1894060800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overlapping@2030-01-07T00:00:00.000Z','99e913621980403ca7b542b3','declared','declared','overlapping',NULL,NULL,'{\"overlap\":\"allow\",\"recover\":true,\"jitter\":0}',NULL,'UTC',1893975000000,'overlapping',NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'99e913621980403ca7b542b3','old-node',1893975000000,1893975030000,NULL,0,9,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overridden','99902d5da3804c2397267155','declared','declared','overridden',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 9 * * *\",\"timeZone\":\"Asia/Seoul\"}','UTC',1893974400000,NULL,'{\"cron\":\"30 10 * * *\",\"timeZone\":null,\"paused\":false,\"error\":null}',0,1893979800000,NULL,NULL,1893979800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','owed','6ca96727139b472bb1a5da0a','stored','stored::work','work',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"5 0 * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400003,NULL,'{\"cron\":\"0 0 29 2 *\",\"timeZone\":null,\"paused\":false,\"error\":null}',0,1893974700000,NULL,NULL,1893974700000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"writtenWith\":1893974700000,\"tickAt\":1961625600000,\"owed\":[{\"first\":1893974700000,\"until\":1893975000000,\"cadence\":{\"cron\":\"5 0 * * *\",\"timeZone\":\"UTC\"}}],\"stopped\":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','paused','9931be2ebfd34539a3faac01','declared','declared','paused',NULL,NULL,NULL,'{\"type\":\"fixedDelay\",\"period\":3600000,\"initialDelay\":3600000}','UTC',1893974400000,NULL,'{\"cron\":null,\"timeZone\":null,\"paused\":true,\"error\":null}',1,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','replaced','5fbc35f1fd1f480f97306aa7','stored','stored::work','work','6',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893978000000,NULL,NULL,NULL,NULL,NULL,'53010f46ca404824904ee995','old-node',1893975000000,1893975030000,'{\"cause\":\"tick\",\"scheduledAt\":1893974400000,\"attempt\":1,\"losses\":0,\"repeatable\":false,\"isOwed\":false}',0,7,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','retrying','b2d151fa269349cc983113e0','stored','stored::decline','decline','1',NULL,'{\"retry\":{\"attempts\":3,\"delay\":3600000,\"factor\":2,\"maxDelay\":3600000}}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,'{\"scheduledAt\":1893974400000,\"attempt\":2,\"at\":1893978600000,\"losses\":0,\"recovery\":false}',NULL,1893978600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,2,1,'failed',1893975000000,1893975000000,2,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','running','93dca90400cc4f0f9810bcae','stored','stored::export','export','\"running\"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,NULL,NULL,'6b1801f4f5894b9591dc3c16','old-node',1893975000000,1893975030000,NULL,0,13,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{\"createdAt\":1893975000000,\"kind\":\"once\",\"claim\":\"6b1801f4f5894b9591dc3c16\",\"savedAt\":1893975000000,\"value\":{\"after\":\"running 😀\"}}]');
INSERT INTO `scheduler_task` VALUES ('default','running','9347418edfba48388c59d328','stored','stored::hold','hold','3',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'9347418edfba48388c59d328','old-node',1893975000000,1893975030000,NULL,0,5,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','slow','a46a4826e0d94fd48c93b5cb','declared','declared','slow',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 0 29 2 *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1961625600000,NULL,NULL,1961625600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,11,0,'succeeded',1893974400003,1893974580003,11,NULL,1893974580003,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','tenant','e959bed40068479e80863b55','stored','stored::work','work','{\"order\":\"주문 😀\",\"note\":\"\\\"it\'s\\\" \\\\\"}',NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 6 * * *\",\"timeZone\":\"Europe/Berlin\"}','UTC',1893974400000,NULL,NULL,0,1893992400000,NULL,NULL,1893992400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','waiting','4b478a2125ce4132a98dfd00','stored','stored:batch:work','work','{\"order\":\"주문 😀\",\"note\":\"\\\"it\'s\\\" \\\\\"}',NULL,'{\"pool\":\"batch\"}',NULL,NULL,1893974400000,NULL,NULL,0,1893978000000,NULL,NULL,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `scheduler_version` (
  `version` int(11) NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_nopad_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_version` VALUES (1);
