# yaml-language-server: $schema=../job.schema.json
title: Purchase orders with lines
description: One flat sheet fills two tables. An order with a bad line is left out whole.
tables:
  - table: purchase_orders  # the database gives each order its id
    distinct: true          # an order stands on each of its lines, and counts once
    key: [order_no]
    columns:
      order_no: {header: Order no, type: text}
      supplier: {header: Supplier, type: text, required: true}
      ordered:  {header: Ordered, type: date, required: true}
  - table: purchase_lines
    key: [order_id, line]
    reject_together: order_id
    columns:
      order_id:
        header: Order no
        type: integer
        lookup: {table: purchase_orders, match: order_no, take: id}
      line: {header: Line, type: integer, min: 1}
      product_id:
        header: Product
        type: integer
        required: true
        lookup: {table: products, match: name, take: id}
      quantity:   {header: Quantity, type: integer, required: true, min: 1}
      unit_price: {header: Unit price, type: decimal, precision: 10, scale: 2, required: true}
