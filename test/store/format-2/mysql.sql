CREATE TABLE `scheduler_app` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `booted_at` bigint NOT NULL,
  `details` mediumtext COLLATE utf8mb4_0900_bin NOT NULL,
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_app` VALUES ('billing','',1893974400000,'{}');
INSERT INTO `scheduler_app` VALUES ('billing','shop',1893974400000,'{\"packageName\":\"shop\",\"work\":[{\"kind\":\"job\",\"name\":\"daily\",\"hashes\":[\"a\"],\"sharedWith\":[],\"nodes\":[\"c4b948713fb34e6b85313848\"]}]}');
CREATE TABLE `scheduler_calendar` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL DEFAULT 'default',
  `calendar` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `day` varchar(64) COLLATE utf8mb4_0900_bin NOT NULL,
  `working` tinyint(1) NOT NULL DEFAULT '0',
  PRIMARY KEY (`namespace`,`calendar`,`day`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_calendar` VALUES ('billing','office','2030-01-30',0);
CREATE TABLE `scheduler_calendar_version` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `slot` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `id` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `stored_at` bigint NOT NULL,
  `outdated_at` bigint DEFAULT NULL,
  `details` mediumtext COLLATE utf8mb4_0900_bin NOT NULL,
  PRIMARY KEY (`namespace`,`slot`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_calendar_version` VALUES ('billing','office','','55e72159317947638f55860f',1893974400000,NULL,'{\"app\":{\"weekend\":[0,6],\"holidays\":[21945],\"workdays\":[]},\"codeHash\":\"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=\",\"overrides\":[[21944,false]]}');
INSERT INTO `scheduler_calendar_version` VALUES ('billing','office','81f162165f7d41e0b9803f67','81f162165f7d41e0b9803f67',1893974400000,1893974400000,'{\"app\":{\"weekend\":[0,6],\"holidays\":[21945],\"workdays\":[]},\"codeHash\":\"uCbiCFdV7aR96Y5nG1mvOlGJOpXop2qIZQkZbqqkugM=\",\"overrides\":[]}');
CREATE TABLE `scheduler_fence` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=14 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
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
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(300) COLLATE utf8mb4_0900_bin NOT NULL,
  `revision` bigint NOT NULL,
  `details` mediumtext COLLATE utf8mb4_0900_bin NOT NULL,
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_hold` VALUES ('billing','handler:mail',1638876137,'{\"handler\":\"mail\",\"limit\":null,\"reason\":\"The relay is down\",\"by\":\"old-node\",\"since\":1893975000000,\"until\":1893981600000}');
CREATE TABLE `scheduler_limit` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `limit_key` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `expires_at` bigint DEFAULT NULL,
  `details` mediumtext COLLATE utf8mb4_0900_bin NOT NULL,
  PRIMARY KEY (`namespace`,`limit_key`,`name`),
  KEY `scheduler_limit_expiry` (`namespace`,`expires_at`)
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_limit` VALUES ('billing','partner','',NULL,'{\"starts\":[[1893974400003,1]],\"span\":{\"ms\":3600000,\"until\":1893978600003},\"keySpan\":{\"ms\":3600000,\"until\":1893978600003},\"waiting\":[]}');
INSERT INTO `scheduler_limit` VALUES ('billing','partner','49915e0d7d4b402e3017d010bc1c0e83',1893978000003,'[[1893974400003,1]]');
CREATE TABLE `scheduler_lock` (
  `name` varbinary(1020) NOT NULL,
  `lock_until` bigint NOT NULL,
  `locked_at` bigint NOT NULL,
  `locked_by` varchar(255) NOT NULL,
  `fencing_token` bigint NOT NULL AUTO_INCREMENT,
  PRIMARY KEY (`name`),
  KEY `fencing_token` (`fencing_token`)
) ENGINE=InnoDB AUTO_INCREMENT=1799065355309653 DEFAULT CHARSET=utf8mb3;
INSERT INTO `scheduler_lock` VALUES ('payout',1893978600000,1893975000000,'old-node',1799065355309652);
CREATE TABLE `scheduler_node` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `id` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `label` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `started_at` bigint NOT NULL,
  `seen_at` bigint NOT NULL,
  `expires_at` bigint NOT NULL,
  `details` mediumtext COLLATE utf8mb4_0900_bin NOT NULL,
  `progress` mediumtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`namespace`,`id`)
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_node` VALUES ('billing','c4b948713fb34e6b85313848','old-node',1893974400000,1893974400000,1893975060000,'{\"runsTasks\":true,\"isGuest\":false,\"callsRunDue\":false,\"zone\":\"UTC\",\"concurrency\":20,\"pools\":{},\"jobs\":[{\"name\":\"daily\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 0 * * *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"slow\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 0 29 2 *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true}],\"handlers\":[\"work\",\"mail\",\"export\"],\"workPolicies\":{},\"limits\":{\"partner\":{\"concurrency\":null,\"rate\":{\"max\":100,\"perMs\":3600000},\"perKey\":{\"concurrency\":null,\"rate\":{\"max\":1,\"perMs\":3600000}}}}}','[{\"name\":\"running\",\"fence\":13,\"done\":1,\"total\":4,\"message\":null,\"reportedAt\":1893975000000,\"expectedEndAt\":null}]');
INSERT INTO `scheduler_node` VALUES ('default','081466361c3b4c16a102a4c4','old-node',1893974400000,1893974400000,1893975060000,'{\"runsTasks\":true,\"isGuest\":false,\"callsRunDue\":false,\"zone\":\"UTC\",\"concurrency\":20,\"pools\":{\"batch\":1},\"jobs\":[{\"name\":\"minutely\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"* * * * *\\\",\\\"timeZone\\\":\\\"UTC\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"overridden\",\"schedule\":\"{\\\"type\\\":\\\"cron\\\",\\\"cron\\\":\\\"0 9 * * *\\\",\\\"timeZone\\\":\\\"Asia/Seoul\\\"}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"paused\",\"schedule\":\"{\\\"type\\\":\\\"fixedDelay\\\",\\\"period\\\":3600000}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"dependant\",\"schedule\":\"{\\\"type\\\":\\\"dependsOn\\\",\\\"names\\\":[\\\"minutely\\\"]}\",\"policy\":\"{}\",\"offered\":true},{\"name\":\"overlapping\",\"schedule\":\"{\\\"type\\\":\\\"fixedRate\\\",\\\"period\\\":86400000}\",\"policy\":\"{\\\"overlap\\\":\\\"allow\\\",\\\"recover\\\":true}\",\"offered\":true}],\"handlers\":[\"work\",\"decline\",\"hold\"],\"workPolicies\":{},\"limits\":{}}',NULL);
CREATE TABLE `scheduler_parked` (
  `id` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `queue` varchar(340) COLLATE utf8mb4_0900_bin NOT NULL,
  `limit_key` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `ready_at` bigint NOT NULL,
  PRIMARY KEY (`id`),
  KEY `scheduler_parked_turn` (`namespace`,`queue`,`ready_at`),
  KEY `scheduler_parked_key` (`namespace`,`limit_key`)
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_parked` VALUES ('e54d9fd453b24197bf016057','billing','stored:with-policy/high+parked:partner::work','49915e0d7d4b402e3017d010bc1c0e83',1893975000003);
CREATE TABLE `scheduler_run` (
  `id` bigint NOT NULL AUTO_INCREMENT,
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `handler` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `status` varchar(16) COLLATE utf8mb4_0900_bin NOT NULL,
  `scheduled_at` bigint NOT NULL,
  `last_scheduled_at` bigint DEFAULT NULL,
  `ticks` bigint NOT NULL,
  `attempt` int NOT NULL,
  `started_at` bigint DEFAULT NULL,
  `finished_at` bigint NOT NULL,
  `node` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `fence` bigint DEFAULT NULL,
  `error` mediumtext COLLATE utf8mb4_0900_bin,
  `class_or_node` bigint GENERATED ALWAYS AS ((case when ((`finished_at` - coalesce(`started_at`,`scheduled_at`)) > 60000) then -((case when ((`finished_at` - coalesce(`started_at`,`scheduled_at`)) <= 60000) then 0 when ((`finished_at` - coalesce(`started_at`,`scheduled_at`)) <= 600000) then 1 when ((`finished_at` - coalesce(`started_at`,`scheduled_at`)) <= 6000000) then 2 when ((`finished_at` - coalesce(`started_at`,`scheduled_at`)) <= 60000000) then 3 else 4 end)) else crc32(`node`) end)) VIRTUAL /*!80023 INVISIBLE */,
  PRIMARY KEY (`id`),
  KEY `scheduler_run_time` (`namespace`,`finished_at`),
  KEY `scheduler_run_name` (`namespace`,`name`,`finished_at`),
  KEY `scheduler_run_status` (`namespace`,`status`,`finished_at`),
  KEY `scheduler_run_long` (`namespace`,`class_or_node`,`finished_at`)
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB AUTO_INCREMENT=9 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (1,'default','done','work','succeeded',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',1,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (2,'default','retrying','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',2,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\",\"cause\":{\"name\":\"TypeError\",\"message\":\"no card\",\"stack\":\"TypeError: no card\"}}',DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (3,'default','failed','decline','failed',1893974400000,NULL,1,1,1893975000000,1893975000000,'old-node',3,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\",\"cause\":{\"name\":\"TypeError\",\"message\":\"no card\",\"stack\":\"TypeError: no card\"}}',DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (4,'default','minutely',NULL,'missed',1893974460000,1893974940000,9,1,NULL,1893975000000,'old-node',NULL,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (5,'default','minutely',NULL,'succeeded',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',4,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (6,'billing','ann-1','work','succeeded',1893974400000,NULL,1,1,1893974400003,1893974400003,'old-node',10,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (7,'billing','slow',NULL,'succeeded',1893974400003,NULL,1,1,1893974400003,1893974580003,'old-node',11,NULL,DEFAULT);
INSERT INTO `scheduler_run` (`id`, `namespace`, `name`, `handler`, `status`, `scheduled_at`, `last_scheduled_at`, `ticks`, `attempt`, `started_at`, `finished_at`, `node`, `fence`, `error`, `class_or_node`) VALUES (8,'billing','failed','export','failed',1893975000000,NULL,1,1,1893975000000,1893975000000,'old-node',12,'{\"name\":\"Error\",\"message\":\"declined\",\"stack\":\"Error: declined\"}',DEFAULT);
CREATE TABLE `scheduler_schedule` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL DEFAULT 'default',
  `name` varchar(255) COLLATE utf8mb4_0900_bin NOT NULL,
  `cron_expression` varchar(1000) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `time_zone` varchar(64) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `enabled` tinyint(1) NOT NULL DEFAULT '1',
  PRIMARY KEY (`namespace`,`name`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_schedule` VALUES ('billing','owed','0 0 29 2 *',NULL,1);
INSERT INTO `scheduler_schedule` VALUES ('default','overridden','30 10 * * *',NULL,1);
INSERT INTO `scheduler_schedule` VALUES ('default','paused',NULL,NULL,0);
CREATE TABLE `scheduler_task` (
  `namespace` varchar(100) COLLATE utf8mb4_0900_bin NOT NULL,
  `name` varchar(300) COLLATE utf8mb4_0900_bin NOT NULL,
  `revision` varchar(32) COLLATE utf8mb4_0900_bin NOT NULL,
  `kind` varchar(16) COLLATE utf8mb4_0900_bin NOT NULL,
  `queue` varchar(340) COLLATE utf8mb4_0900_bin NOT NULL,
  `handler` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `payload` mediumtext COLLATE utf8mb4_0900_bin,
  `holders` text COLLATE utf8mb4_0900_bin,
  `policy` text COLLATE utf8mb4_0900_bin,
  `schedule` text COLLATE utf8mb4_0900_bin,
  `home_zone` varchar(64) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `created_at` bigint NOT NULL,
  `parent` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `override` text COLLATE utf8mb4_0900_bin,
  `paused` smallint NOT NULL DEFAULT '0',
  `tick_at` bigint DEFAULT NULL,
  `next_attempt` text COLLATE utf8mb4_0900_bin,
  `requested_at` bigint DEFAULT NULL,
  `due_at` bigint DEFAULT NULL,
  `ended` varchar(16) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `expires_at` bigint DEFAULT NULL,
  `claim` varchar(32) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `claimed_by` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `claimed_at` bigint DEFAULT NULL,
  `lease_until` bigint DEFAULT NULL,
  `superseded` text COLLATE utf8mb4_0900_bin,
  `abort_requested` smallint NOT NULL DEFAULT '0',
  `fence` bigint NOT NULL DEFAULT '0',
  `failures` bigint NOT NULL DEFAULT '0',
  `last_outcome` varchar(16) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `last_started_at` bigint DEFAULT NULL,
  `last_finished_at` bigint DEFAULT NULL,
  `last_fence` bigint DEFAULT NULL,
  `last_error` text COLLATE utf8mb4_0900_bin,
  `last_success_at` bigint DEFAULT NULL,
  `reported_overdue` bigint DEFAULT NULL,
  `owed` mediumtext COLLATE utf8mb4_0900_bin,
  `notes` text COLLATE utf8mb4_0900_bin,
  `backfill` mediumtext COLLATE utf8mb4_0900_bin,
  `calendar_key` varchar(32) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `limit_key` varchar(32) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `parked_at` bigint DEFAULT NULL,
  `parked_since` bigint DEFAULT NULL,
  `slot_claim` varchar(32) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `slot_limit` varchar(255) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `slot_key` varchar(32) COLLATE utf8mb4_0900_bin DEFAULT NULL,
  `checkpoints` mediumtext COLLATE utf8mb4_0900_bin,
  PRIMARY KEY (`name`,`namespace`),
  KEY `scheduler_task_due` (`namespace`,`queue`,`due_at`),
  KEY `scheduler_task_lease` (`namespace`,`lease_until`),
  KEY `scheduler_task_expiry` (`namespace`,`expires_at`),
  KEY `scheduler_task_kind` (`namespace`,`kind`),
  KEY `scheduler_task_override` (`namespace`,`override`(1)),
  KEY `scheduler_task_failing` (`namespace`,`failures`),
  KEY `scheduler_task_calendar` (`namespace`,`calendar_key`,`name`),
  KEY `scheduler_task_parked` (`limit_key`,`namespace`,`queue`,`parked_at`)
) /*!50100 TABLESPACE `innodb_system` */ ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_task` VALUES ('billing','ann-1','60c2372e083c486890f1df25','stored','stored:with-policy/high+keyed:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579200003,NULL,NULL,NULL,NULL,NULL,0,10,0,'succeeded',1893974400003,1893974400003,10,NULL,1893974400003,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',NULL,NULL,'591e2ae42c944c12ac7a26f4','partner','49915e0d7d4b402e3017d010bc1c0e83',NULL);
INSERT INTO `scheduler_task` VALUES ('billing','ann-2','76d51e7f4081462b9c6fff5c','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400001,NULL,NULL,0,1893974400001,NULL,NULL,1893974400001,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400001,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','ann-3','76d51e7f4081462b9c6fff5c','stored','stored:with-policy/high+parked:partner::work','work',NULL,NULL,'{\"limit\":\"partner\",\"priority\":\"high\",\"limitKey\":\"ann\",\"pool\":\"with-policy/high+keyed:partner:\"}',NULL,NULL,1893974400002,NULL,NULL,0,1893974400002,NULL,NULL,1893974400002,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'49915e0d7d4b402e3017d010bc1c0e83',1893974400002,1893974400003,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','cancelled','c8c714ca73ff45769ba63a73','stored','stored::hold','hold','4',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'cancelled',NULL,'d852311327e8480686d162e7','old-node',1893975000000,1893975030000,'{\"cause\":\"tick\",\"scheduledAt\":1893974400000,\"attempt\":1,\"losses\":0,\"repeatable\":false}',0,6,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','daily','77888f1852f94ab0b9716baa','declared','declared','daily',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 0 * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"firstBackfillAt\":1893975000000}','{\"next\":{\"scheduledAt\":1893801600000,\"attempt\":1,\"at\":1893975000000,\"losses\":0,\"recovery\":false},\"gaps\":[[86400000,1]]}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','dependant','39dd2d3be89e4e0089247cdf','declared','declared','dependant',NULL,NULL,NULL,'{\"type\":\"dependsOn\",\"names\":[\"minutely\"]}','UTC',1893974400000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','done','e290d4a227384831b3d0a34c','stored','stored::work','work',NULL,NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'done',1894579800000,NULL,NULL,NULL,NULL,NULL,0,1,0,'succeeded',1893975000000,1893975000000,1,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','failed','3b5714824bb249bca6aacea8','stored','stored::export','export','\"failed\"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,12,1,'failed',1893975000000,1893975000000,12,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{\"createdAt\":1893975000000,\"kind\":\"once\",\"claim\":\"1cdcfaa897a947f198746e6f\",\"savedAt\":1893975000000,\"value\":{\"after\":\"failed 😀\"}}]');
INSERT INTO `scheduler_task` VALUES ('default','failed','64b298cd354444b08e790e6f','stored','stored::decline','decline','2',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL,NULL,NULL,0,3,1,'failed',1893975000000,1893975000000,3,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','function','c63d30c232b541dd99aa7302','function','function:',NULL,NULL,'[\"081466361c3b4c16a102a4c4:1\"]',NULL,'{\"type\":\"cron\",\"cron\":\"0 0 1 * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1896134400000,NULL,NULL,1896134400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','held','2997904b506340cdaad0f9aa','stored','stored::mail','mail',NULL,NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','minutely','3f2a9803167f46168d8c0c33','declared','declared','minutely',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"* * * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1893975060000,NULL,NULL,1893975060000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,4,0,'succeeded',1893975000000,1893975000000,4,NULL,1893975000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','monthly','559db50995d24f889c6682a5','stored','stored:with-rules/:work','work',NULL,NULL,'{\"pool\":\"with-rules/\"}','{\"type\":\"cron\",\"cron\":\"needs a newer release\",\"dayMatch\":\"needs a newer release\",\"withRules\":{\"type\":\"every\",\"unit\":\"months\",\"count\":1,\"timeZone\":\"UTC\",\"startAt\":\"2030-01-31T09:00:00.000\",\"times\":2,\"calendar\":\"office\",\"onHoliday\":\"previous\"}}','UTC',1893974400000,NULL,NULL,0,1895907600000,NULL,NULL,1895907600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"ticksPassed\":0,\"firstDay\":21922}',NULL,'55e72159317947638f55860f:2030',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overlapping','82e59ad5efb54e15b5cc3b85','declared','declared','overlapping',NULL,NULL,'{\"overlap\":\"allow\",\"recover\":true}','{\"type\":\"fixedRate\",\"period\":86400000}','UTC',1893974400000,NULL,NULL,0,1894060800000,NULL,NULL,1894060800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,8,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overlapping@2030-01-07T00:00:00.000Z','45ad75033f5d4078b572924f','declared','declared','overlapping',NULL,NULL,'{\"overlap\":\"allow\",\"recover\":true,\"jitter\":0}',NULL,'UTC',1893975000000,'overlapping',NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'45ad75033f5d4078b572924f','old-node',1893975000000,1893975030000,NULL,0,9,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','overridden','6d2451948c674d628cf9f4b1','declared','declared','overridden',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 9 * * *\",\"timeZone\":\"Asia/Seoul\"}','UTC',1893974400000,NULL,'{\"cron\":\"30 10 * * *\",\"timeZone\":null,\"paused\":false,\"error\":null}',0,1893979800000,NULL,NULL,1893979800000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','owed','714fcda4148b48ffba27b753','stored','stored::work','work',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"5 0 * * *\",\"timeZone\":\"UTC\"}','UTC',1893974400003,NULL,'{\"cron\":\"0 0 29 2 *\",\"timeZone\":null,\"paused\":false,\"error\":null}',0,1893974700000,NULL,NULL,1893974700000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{\"writtenWith\":1893974700000,\"tickAt\":1961625600000,\"owed\":[{\"first\":1893974700000,\"until\":1893975000000,\"cadence\":{\"cron\":\"5 0 * * *\",\"timeZone\":\"UTC\"}}],\"stopped\":false}',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','paused','d164d51ad5154bc9b100a623','declared','declared','paused',NULL,NULL,NULL,'{\"type\":\"fixedDelay\",\"period\":3600000,\"initialDelay\":3600000}','UTC',1893974400000,NULL,'{\"cron\":null,\"timeZone\":null,\"paused\":true,\"error\":null}',1,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','replaced','2ba08ce6eff94bd1a89866a4','stored','stored::work','work','6',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893978000000,NULL,NULL,NULL,NULL,NULL,'f18a7e96801e4c51a2dbb6e8','old-node',1893975000000,1893975030000,'{\"cause\":\"tick\",\"scheduledAt\":1893974400000,\"attempt\":1,\"losses\":0,\"repeatable\":false,\"isOwed\":false}',0,7,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','retrying','f5bff3ac2f85409ea67bd29d','stored','stored::decline','decline','1',NULL,'{\"retry\":{\"attempts\":3,\"delay\":3600000,\"factor\":2,\"maxDelay\":3600000}}',NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,'{\"scheduledAt\":1893974400000,\"attempt\":2,\"at\":1893978600000,\"losses\":0,\"recovery\":false}',NULL,1893978600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,2,1,'failed',1893975000000,1893975000000,2,'declined',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','running','6c885184e0df4a36a5057c15','stored','stored::export','export','\"running\"',NULL,NULL,NULL,NULL,1893975000000,NULL,NULL,0,1893975000000,NULL,NULL,NULL,NULL,NULL,'0bee708fa86f42a490cb02dc','old-node',1893975000000,1893975030000,NULL,0,13,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'[{\"createdAt\":1893975000000,\"kind\":\"once\",\"claim\":\"0bee708fa86f42a490cb02dc\",\"savedAt\":1893975000000,\"value\":{\"after\":\"running 😀\"}}]');
INSERT INTO `scheduler_task` VALUES ('default','running','488d57bd5d8e4d80b3adc463','stored','stored::hold','hold','3',NULL,NULL,NULL,NULL,1893974400000,NULL,NULL,0,1893974400000,NULL,NULL,NULL,NULL,NULL,'488d57bd5d8e4d80b3adc463','old-node',1893975000000,1893975030000,NULL,0,5,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('billing','slow','04134e4b7c014b04816c2cc3','declared','declared','slow',NULL,NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 0 29 2 *\",\"timeZone\":\"UTC\"}','UTC',1893974400000,NULL,NULL,0,1961625600000,NULL,NULL,1961625600000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,11,0,'succeeded',1893974400003,1893974580003,11,NULL,1893974580003,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','tenant','dd411cd8ef7f4c3bbce60bea','stored','stored::work','work','{\"order\":\"주문 😀\",\"note\":\"\\\"it\'s\\\" \\\\\"}',NULL,NULL,'{\"type\":\"cron\",\"cron\":\"0 6 * * *\",\"timeZone\":\"Europe/Berlin\"}','UTC',1893974400000,NULL,NULL,0,1893992400000,NULL,NULL,1893992400000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO `scheduler_task` VALUES ('default','waiting','7220dab6f53e4a439f89c2d5','stored','stored:batch:work','work','{\"order\":\"주문 😀\",\"note\":\"\\\"it\'s\\\" \\\\\"}',NULL,'{\"pool\":\"batch\"}',NULL,NULL,1893974400000,NULL,NULL,0,1893978000000,NULL,NULL,1893978000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE `scheduler_version` (
  `version` int NOT NULL,
  PRIMARY KEY (`version`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_bin ROW_FORMAT=DYNAMIC;
INSERT INTO `scheduler_version` VALUES (1);
