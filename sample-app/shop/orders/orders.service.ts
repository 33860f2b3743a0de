import { ConflictException, Injectable } from '@nestjs/common';
import { InjectRepository } from '@nestjs/typeorm';
import {
  defineTask,
  DynamicTaskService,
  type PayloadOf,
  TaskHandler,
} from 'nestjs-distributed-schedule';
import { Repository } from 'typeorm';
import { Product } from '../catalog/product.entity.js';
import { Transactions } from '../database/transactions.js';
import { Order } from './order.entity.js';
import { takeStock } from './stock.js';

const closeOrder = defineTask<{ orderId: number }>('close-order');

@Injectable()
export class OrdersService {
  private readonly deadline: string = process.env.ORDER_DEADLINE ?? '30s';

  constructor(
    @InjectRepository(Order) private readonly orders: Repository<Order>,
    @InjectRepository(Product) private readonly products: Repository<Product>,
    private readonly transactions: Transactions,
    private readonly tasks: DynamicTaskService,
  ) {}

  /** The stock, the order and its deadline are saved together or not at all. */
  place(sku: string, quantity: number): Promise<Order> {
    return this.transactions.run(async (manager) => {
      const { sellerId, price } = await takeStock(manager, sku, quantity);
      const order = await manager.save(
        manager.create(Order, { sku, sellerId, quantity, total: price * quantity, status: 'open' }),
      );
      await this.tasks.scheduleOnce(
        `close-order:${order.id}`,
        { delay: this.deadline },
        closeOrder.with({ orderId: order.id }),
        { manager },
      );
      return order;
    });
  }

  pay(id: number): Promise<void> {
    return this.transactions.run(async (manager) => {
      const { affected } = await manager.update(Order, { id, status: 'open' }, { status: 'paid' });
      if (!affected) throw new ConflictException(`There is no open order ${id}`);
      await this.tasks.cancelTask(`close-order:${id}`, { manager });
    });
  }

  /** These writes commit together with the run's outcome, so the stock returns exactly once. */
  @TaskHandler(closeOrder, { transactional: true, retry: { attempts: 5 } })
  async close({ orderId: id }: PayloadOf<typeof closeOrder>): Promise<void> {
    const { affected } = await this.orders.update({ id, status: 'open' }, { status: 'closed' });
    // The payment may have come while this run was starting.
    if (!affected) return;
    const { sku, quantity } = await this.orders.findOneByOrFail({ id });
    await this.products.increment({ sku }, 'stock', quantity);
  }
}
