# yaml-language-server: $schema=../job.schema.json
title: Stock count
description: Values the stock at each depot. A count with drafts in it takes another branch.
tables:
  - table: stock_counts
    mode: upsert
    key: [depot, product, counted]
    columns:
      depot:       {header: Depot, type: text}
      product:     {header: Product, type: text}
      counted:     {header: Counted, type: date}
      status:      {header: Status, type: text, allowed: [final, draft], optional: true, load: false}
      on_hand:     {header: On hand, type: integer, required: true, min: 0}
      unit_cost:   {header: Unit cost, type: decimal, precision: 10, scale: 2, required: true}
      stock_value: {type: decimal, precision: 14, scale: 2, computed: true}
    steps:
      - executeIf:
          condition: count(status = draft) > 0
          then:
            steps:
              - log: {level: warning, message: Some counts are still drafts. They are set aside.}
              - filter: {where: status != draft}
          else:
            steps:
              - log: {level: info, message: Every count is final.}
      - calculate: {assign: {stock_value: on_hand * unit_cost}}
