// Transactional runs patch TypeORM and open through its libraries, so each version has to be tried.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import {
  ClsPluginTransactional,
  Propagation as Mode,
  TransactionHost,
} from '@nestjs-cls/transactional';
import { TransactionalAdapterTypeOrm } from '@nestjs-cls/transactional-adapter-typeorm';
import { type DynamicModule, Injectable, type INestApplicationContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { InjectRepository, TypeOrmModule } from '@nestjs/typeorm';
import { ClsModule } from 'nestjs-cls';
import {
  DistributedScheduleModule,
  DynamicTaskService,
  SchedulerService,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import {
  BaseEntity,
  DataSource,
  type DataSourceOptions,
  Entity,
  type EntityManager,
  PrimaryColumn,
  Repository,
} from 'typeorm';
import {
  addTransactionalDataSource,
  deleteDataSourceByName,
  initializeTransactionalContext,
  type Propagation,
  runInTransaction,
  StorageDriver,
} from 'typeorm-transactional';
import { type Database, databases } from './databases.js';
import { until } from './until.js';

@Entity('line')
class Line extends BaseEntity {
  @PrimaryColumn()
  id!: string;
}

@Injectable()
class Ledger {
  work!: (attempt: number) => Promise<void>;

  constructor(@InjectRepository(Line) readonly lines: Repository<Line>) {}

  @TaskHandler('book', { transactional: true, retry: { attempts: 3, delay: 0 } })
  async book(_: unknown, { attempt }: { attempt: number }): Promise<void> {
    await this.work(attempt);
    if (attempt < 3) throw new Error('Declined');
  }
}

type Work = (manager: EntityManager) => Promise<unknown>;

interface Library {
  imports(options: DataSourceOptions): DynamicModule[];
  within?(app: INestApplicationContext, mode: `${Mode}`, work: Work): Promise<unknown>;
}

// typeorm-transactional comes last, as it patches TypeORM for good.
const libraries: Record<string, Library> = {
  'TypeORM alone': { imports: (options) => [TypeOrmModule.forRoot(options)] },
  '@nestjs-cls/transactional': {
    imports(options) {
      const adapter = new TransactionalAdapterTypeOrm({ dataSourceToken: DataSource });
      const plugins = [new ClsPluginTransactional({ adapter })];
      return [TypeOrmModule.forRoot(options), ClsModule.forRoot({ global: true, plugins })];
    },
    within(app, mode, work) {
      const host = app.get<TransactionHost<TransactionalAdapterTypeOrm>>(TransactionHost);
      return host.withTransaction(mode as Mode, () => work(host.tx));
    },
  },
  'typeorm-transactional': {
    imports(options) {
      initializeTransactionalContext({ storageDriver: StorageDriver.ASYNC_LOCAL_STORAGE });
      deleteDataSourceByName('default');
      const dataSourceFactory = async (): Promise<DataSource> =>
        addTransactionalDataSource(new DataSource(options));
      return [TypeOrmModule.forRootAsync({ useFactory: () => options, dataSourceFactory })];
    },
    within: (app, mode, work) =>
      runInTransaction(() => work(app.get(DataSource).manager), {
        propagation: mode as Propagation,
      }),
  },
};

const decline = (): Promise<never> => Promise.reject(new Error('Declined'));

for (const [title, library] of Object.entries(libraries)) {
  for (const [name, create] of Object.entries(databases)) {
    void describe(`${title} on ${name}`, () => {
      let database: Database;
      let app: INestApplicationContext;

      before(async () => {
        database = await create();
        const imports = [
          ...library.imports({ ...database.options, entities: [Line], synchronize: true }),
          TypeOrmModule.forFeature([Line]),
          DistributedScheduleModule.forRoot({ runTasks: true }),
        ];
        const root: DynamicModule = { module: class AppModule {}, imports, providers: [Ledger] };
        app = await NestFactory.createApplicationContext(root, {
          logger: false,
          abortOnError: false,
        });
      });

      after(async () => {
        await app?.close();
        await database.drop();
      });

      void it('commits what a handler writes once in three attempts', async () => {
        const dataSource = app.get(DataSource);
        const { lines } = app.get(Ledger);
        const custom = new Repository(Line, dataSource.createEntityManager());
        const ways: Record<string, (id: string) => Promise<unknown>> = {
          builder: (id) => lines.createQueryBuilder().insert().values({ id }).execute(),
          custom: (id) => custom.save({ id }),
          nested: (id) => dataSource.transaction('READ COMMITTED', () => lines.insert({ id })),
          query: (id) => dataSource.query(`INSERT INTO line VALUES ('${id}')`),
          record: (id) => Line.create({ id }).save(),
          repository: (id) => lines.save({ id }),
        };
        if (library.within) {
          ways.library = (id) => library.within!(app, 'MANDATORY', (tx) => tx.insert(Line, { id }));
        }
        const isApart = library.within !== undefined && name !== 'sqlite';
        app.get(Ledger).work = async (attempt): Promise<void> => {
          await Promise.all([
            ...Object.entries(ways).map(([way, write]) => write(`${way} ${attempt}`)),
            assert.rejects(
              dataSource.transaction(() => lines.save({ id: 'undone' }).then(decline)),
            ),
          ]);
          assert.ok(await lines.existsBy({ id: `query ${attempt}` }));
          if (!isApart) return;
          await library.within!(app, 'REQUIRES_NEW', (tx) =>
            tx.save(Line, { id: `own ${attempt}` }),
          );
        };
        await app.get(DynamicTaskService).scheduleOnce('a', { delay: 0 }, { handler: 'book' });
        await until(
          async () => (await app.get(DynamicTaskService).getActiveTaskIds()).length === 0,
        );

        const { items } = await app.get(SchedulerService).listRuns();
        assert.deepEqual(
          items.map(({ error }) => error?.message),
          [undefined, 'Declined', 'Declined'],
        );
        const apart = isApart ? ['own 1', 'own 2', 'own 3'] : [];
        assert.deepEqual(
          (await lines.find()).map(({ id }) => id).sort(),
          [...Object.keys(ways).map((way) => `${way} 3`), ...apart].sort(),
        );
      });

      if (!library.within) return;
      void it("takes a task call back with the library's transaction", async () => {
        const work = (): Promise<unknown> =>
          app
            .get(DynamicTaskService)
            .scheduleOnce('b', { delay: '1h' }, { handler: 'book' })
            .then(decline);
        await assert.rejects(library.within!(app, 'REQUIRED', work), /Declined/);
        assert.equal(await app.get(SchedulerService).getTask('b'), null);
      });
    });
  }
}
