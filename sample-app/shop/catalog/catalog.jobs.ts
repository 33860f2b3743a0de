import { readFile } from 'node:fs/promises';
import { Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import { Scheduled, type TaskRun } from 'nestjs-distributed-schedule';
import { In, LessThan, MoreThan, Repository } from 'typeorm';
import { PRODUCTS } from '../database/seed.js';
import { SearchIndex, Warehouse } from '../partners/partners.module.js';
import { Product } from './product.entity.js';

@Injectable()
export class CatalogJobs {
  constructor(
    @InjectRepository(Product) private readonly products: Repository<Product>,
    private readonly search: SearchIndex,
    private readonly warehouse: Warehouse,
  ) {}

  /** Slow, so it has a pool of its own. After a crash or a deploy, another node goes on from its checkpoint. */
  @Scheduled({
    name: 'reindex-catalog',
    cron: '@midnight',
    timeZone: 'Asia/Seoul',
    pool: 'batch',
    recover: true,
    timeout: '1h',
  })
  async reindex(run: TaskRun): Promise<void> {
    const lastSku = (run.checkpoint as string | undefined) ?? '';
    const total = await this.products.count();
    const left = await this.products.find({
      where: { sku: MoreThan(lastSku) },
      order: { sku: 'ASC' },
    });
    for (const [index, { sku }] of left.entries()) {
      run.progress({ done: total - left.length + index, total, message: `Indexing ${sku}` });
      // The index is no database of ours, so a crash repeats one product. Adding it twice does no harm.
      await this.search.add(sku, run.signal);
      await run.saveCheckpoint(sku);
    }
  }

  @Scheduled({ name: 'sync-warehouse', fixedDelay: '2s' })
  async restock(run: TaskRun): Promise<void> {
    const stocked = PRODUCTS.map(({ sku }) => sku);
    const low = await this.products.findBy({ sku: In(stocked), stock: LessThan(10) });
    const skus = low.map(({ sku }) => sku);
    for (const [sku, count] of await this.warehouse.deliver(skus, run.signal)) {
      await this.products.increment({ sku }, 'stock', count);
    }
  }

  /** Fails until the file exists, which gives the dashboard and the alerts something to show. */
  @Scheduled({ name: 'import-prices', cron: '0 30 6 * * *', timeZone: 'Asia/Seoul' })
  async importPrices(): Promise<void> {
    let prices: Record<string, number>;
    try {
      prices = JSON.parse(await readFile('supplier-prices.json', 'utf8')) as typeof prices;
    } catch (cause) {
      throw new Error("Cannot read the supplier's price list", { cause });
    }
    for (const [sku, price] of Object.entries(prices)) await this.products.update(sku, { price });
  }
}
