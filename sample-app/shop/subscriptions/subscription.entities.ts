import { Column, Entity, PrimaryGeneratedColumn } from 'typeorm';

@Entity('shop_subscription')
export class Subscription {
  @PrimaryGeneratedColumn()
  id!: number;

  @Column()
  email!: string;

  @Column({ default: true })
  active!: boolean;
}

/** A month that was paid. */
@Entity('shop_invoice')
export class Invoice {
  @PrimaryGeneratedColumn()
  id!: number;

  @Column()
  subscriptionId!: number;

  @Column()
  dueAt!: Date;

  /** In won. */
  @Column()
  amount!: number;
}
