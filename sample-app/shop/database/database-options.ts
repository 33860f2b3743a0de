import { ScheduleEntity } from 'nestjs-distributed-schedule';
import type { DataSourceOptions } from 'typeorm';
import { Product } from '../catalog/product.entity.js';
import { Coupon } from '../coupons/coupon.entity.js';
import { Order } from '../orders/order.entity.js';
import { Payout, Seller } from '../payouts/payout.entities.js';
import { Report } from '../reports/report.entity.js';
import { Invoice, Subscription } from '../subscriptions/subscription.entities.js';

export const entities = [
  Coupon,
  Invoice,
  Order,
  Payout,
  Product,
  Report,
  Seller,
  Subscription,
  ScheduleEntity,
];

const FORMS = 'postgres://user:password@host:5432/shop, mysql://…, mariadb://… or sqlite:<file>';

/** TypeORM's options for a DATABASE_URL. No message repeats the URL, which may hold a password. */
export function databaseOptions(given: string = ''): DataSourceOptions {
  const text = given.trim();
  const file = /^sqlite:(?:\/\/)?(.*)$/i.exec(text)?.[1];
  if (file === '' || file === ':memory:') {
    throw new Error('DATABASE_URL must name a file that the nodes share, as in sqlite:shop.sqlite');
  }
  if (file) return { type: 'better-sqlite3', database: file, enableWAL: true, entities };

  if (!text.includes('://') || !URL.canParse(text)) {
    throw new Error(`DATABASE_URL is not a URL. Write ${FORMS}`);
  }
  const { href: url, protocol, pathname } = new URL(text);
  const type = protocol.slice(0, -1).replace('postgresql', 'postgres');
  if (type !== 'postgres' && type !== 'mysql' && type !== 'mariadb') {
    throw new Error(`DATABASE_URL starts with "${protocol}//". Write ${FORMS}`);
  }
  if (pathname.length <= 1) {
    throw new Error('DATABASE_URL names no database. End it with one, as in /shop');
  }
  return type === 'postgres'
    ? { type, url, entities, connectTimeoutMS: 10_000 }
    : { type, url, entities };
}
