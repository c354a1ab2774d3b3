# The keys for text in version 1. Files like this must load in every later release.
version: 1
pooling: last-token
normalize: false
max_length: 128
truncate: false
prompts: {query: "query: ", passage: "passage: "}
default_prompt_name: passage
