import { Body, Controller, Delete, HttpCode, Param, ParseIntPipe, Post } from '@nestjs/common';
import { IsEmail, IsString } from 'class-validator';
import type { Subscription } from './subscription.entities.js';
import { SubscriptionsService } from './subscriptions.service.js';

class NewSubscription {
  @IsEmail()
  email!: string;

  @IsString()
  startAt!: string;
}

@Controller('subscriptions')
export class SubscriptionsController {
  constructor(private readonly subscriptions: SubscriptionsService) {}

  @Post()
  subscribe(@Body() { email, startAt }: NewSubscription): Promise<Subscription> {
    return this.subscriptions.subscribe(email, startAt);
  }

  @Delete(':id')
  @HttpCode(204)
  cancel(@Param('id', ParseIntPipe) id: number): Promise<void> {
    return this.subscriptions.cancel(id);
  }
}
