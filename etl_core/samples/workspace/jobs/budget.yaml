# yaml-language-server: $schema=../job.schema.json
title: Regional budget
description: The finance workbook as it is, with a sheet for each region and months across the top.
tables:
  - table: budget
    sheets: {match: "*", except: [Summary]}
    skip_rows: {column: cost_centre, matches: "^Total"}
    stop_at: {column: cost_centre, matches: "^Notes"}
    unpivot: {into: month, value: amount}  # each cell of the grid becomes a row
    mode: upsert
    key: [region, cost_centre, month]
    columns:
      region:      {type: text, from: sheet_name}
      version:     {type: text, from: {cell: A1}, extract: 'Budget (\w+)', required: true}
      cost_centre: {header: Cost centre, type: text}
      month:       {type: date, format: "%b-%y"}
      amount:      {type: decimal, precision: 14, scale: 2, min: 0}
      loaded_by:   {type: text, from: user}
