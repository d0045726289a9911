# yaml-language-server: $schema=../job.schema.json
title: Customer list
description: Adds new customers and updates those that changed. The plan shows old beside new.
tables:
  - table: customers
    mode: upsert
    key: [account]
    hard_delete: closed  # a row marked as closed is deleted from the table
    columns:
      account:      {header: Account, type: text, pattern: '\d{5}', description: Five digits.}
      name:         {header: Name, type: text, required: true}
      city:         {header: City, type: text}
      tier:         {header: Tier, type: text, allowed: [Standard, Silver, Gold]}
      credit_limit: {header: Credit limit, type: decimal, precision: 12, scale: 2, min: 0}
      closed:       {header: Closed, type: boolean, description: Yes removes the customer.}
