# yaml-language-server: $schema=../job.schema.json
title: Monthly orders
description: The export from the order desk. Each file adds its orders to the table.
tables:
  - table: orders
    mode: append
    key: [order_id]  # an order that the table already has is left out
    columns:
      order_id: {header: Order ID, type: integer, description: The order desk's number.}
      customer: {header: Customer, type: text, required: true, aliases: [Client], max_length: 80}
      region:   {header: Region, type: text, allowed: [North, South, East, West]}
      product:  {header: Product, type: text}
      quantity: {header: Quantity, type: integer, min: 1}
      amount:   {header: Amount, type: decimal, precision: 10, scale: 2, min: 0}
      discount: {header: Discount, type: decimal, precision: 4, scale: 2, description: 0.1 is 10%.}
      ordered:  {header: Ordered, type: date, required: true}
      shipped:  {header: Shipped, type: date, description: Empty until it has left.}
    checks:
      - {expression: shipped >= ordered, message: Shipped before it was ordered}
