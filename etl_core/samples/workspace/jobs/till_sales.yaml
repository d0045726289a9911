# yaml-language-server: $schema=../job.schema.json
title: Till sales
description: The shops' daily files, loaded together from the inbox folder.
files:
  from: inbox/till-*.csv
  order: ascending
  skip_processed: true  # a file that was loaded, and is unchanged since, is passed over
tables:
  - table: till_sales
    mode: upsert
    key: [shop, day, product]
    columns:
      shop:      {header: Shop, type: text}
      day:       {header: Day, type: date}
      product:   {header: Product, type: text}
      units:     {header: Units, type: integer, min: 0}
      takings:   {header: Takings, type: decimal, precision: 10, scale: 2}
      file_name: {type: text, from: file_name}
