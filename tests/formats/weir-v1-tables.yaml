# The keys of version 1 that feed inputs from tables.
version: 1
inputs:
  taste: {table: tastes, keys: user}
  topic: {table: topics, keys: tags, pool: mean}
  appeal: {table: appeals, pool: sum}
