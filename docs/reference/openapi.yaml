openapi: 3.1.0
info:
  title: Weir
  version: 0.1.0
  description: >-
    The HTTP API of `weir serve`. A route takes the API key, if the server has one, unless it says
    otherwise; the admin key does for every route. Each GET also answers HEAD, and a body may have
    a `Content-Encoding` of `gzip` or `deflate`. Binary bodies are little-endian.
servers: [{url: 'http://localhost:8000'}]
security: [{apiBearer: []}, {apiHeader: []}, {adminBearer: []}, {adminHeader: []}]
tags:
  - {name: Server, description: 'Health, metadata and metrics'}
  - {name: Models, description: The Open Inference Protocol and Paddle Serving's}
  - {name: Text, description: 'Text and images, in the protocols of OpenAI, Cohere, Hugging Face and
      text-embeddings-inference (TEI). Each route is also under `/models/NAME`, for that model'}
  - {name: Repository, description: Loading and unloading}
  - {name: Shared memory, description: Regions that inference reads and writes}
  - {name: Tables, description: Weights that change while a model is served}
  - {name: Probe, description: Captures of the tensors inside a model}
  - {name: Console, description: The web console and what it reads}
  - {name: Unsupported, description: Triton's extensions that only answer 501}

x-shorthand:
  - [&str {type: string}, &int {type: integer}, &num {type: number}, &bool {type: boolean}]
  - [&strOrNull {type: [string, 'null']}, &intOrNull {type: [integer, 'null']}]
  - [&numOrNull {type: [number, 'null']}, &none {type: 'null'}, &object {type: object}]
  - [&strs {type: array, items: *str}, &ints {type: array, items: *int}]
  - [&nums {type: array, items: *num}, &bools {type: array, items: *bool}]
  - &strMap {type: object, additionalProperties: *str}
  - &rows {anyOf: [{type: array, items: *nums}, *nums]}
  - &admin [{adminBearer: []}, {adminHeader: []}]
  - &error {$ref: '#/components/responses/Error'}
  - &teiError {$ref: '#/components/responses/TeiError'}
  - &openAiError {$ref: '#/components/responses/OpenAiError'}
  - &cohereError {$ref: '#/components/responses/CohereError'}
  - &imageFile {description: 'A JPEG, PNG or WebP file'}
  - &done {default: *error, '200': {description: Done, content: {application/json: {
      schema: {type: object, additionalProperties: false}}}}}
  - &unsupported {default: *error, '501': *error}
  - &model {name: model, in: path, required: true, schema: *str, example: ranker}
  - &version {name: version, in: path, required: true, schema: *int, example: 1}
  - &spare {name: name, in: path, required: true, schema: *str, example: spare}
  - &region {name: name, in: path, required: true, schema: *str, example: inputs}
  - &table {name: name, in: path, required: true, example: users,
      schema: {type: string, pattern: '^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,127}$'}}
  - &dump {name: dump, in: query, required: true, schema: *str, 
      description: 'From `/weir/dumps`, perhaps with `//` and a request''s id'}
  - &dumpedTensor
    - *dump
    - {name: operator, in: query, required: true, schema: *str, example: '0'}
    - {name: tensor, in: query, required: true, schema: *str, example: output0}
    - {name: b_dump, in: query, schema: *str, description: What to subtract}
    - {name: b_operator, in: query, schema: *str}
    - {name: b_tensor, in: query, schema: *str}
    - {name: axis, in: query, schema: *int, description: Broadcast by Paddle's rule}

paths:
  /v2:
    get: {operationId: getServer, tags: [Server], summary: The server's version and extensions,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [name, version, extensions],
          properties: {name: {const: weir}, version: *str, extensions: *strs}}}}}}}
  /v2/health/live:
    get: {operationId: getLive, tags: [Server], security: [], summary: Whether the process answers,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {const: {live: true}}}}}}}
  /v2/health/ready:
    get: {operationId: getReady, tags: [Server], security: [], summary: 200 if serving; else 503,
      responses: &ready {default: *error, '200': {description: OK, content: {application/json: {
        schema: {const: {ready: true}}}}}}}
  /health:
    get: {operationId: getHealth, tags: [Server], security: [], summary: Readiness at TEI's path,
      responses: *ready}
  /metrics:
    get: {operationId: getMetrics, tags: [Server], summary: Metrics in Prometheus's format,
      responses: {default: *error, '200': {description: OK, content: {text/plain: {schema: *str}}}}}
  /weir/routes:
    get: {operationId: listRoutes, tags: [Server], summary: Every route and the key that it takes,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Routes'}}}}}}

  /v2/models/{model}:
    get: {operationId: getModel, tags: [Models], parameters: [*model],
      summary: A model's inputs and outputs,
      responses: &metadata {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Model'}}}}}}
  /v2/models/{model}/versions/{version}:
    get: {operationId: getVersion, tags: [Models], parameters: [*model, *version],
      summary: A version's inputs and outputs, responses: *metadata}
  /v2/models/{model}/ready:
    get: {operationId: getModelReady, tags: [Models], parameters: [*model],
      summary: Whether a model serves, responses: *ready}
  /v2/models/{model}/versions/{version}/ready:
    get: {operationId: getVersionReady, tags: [Models], parameters: [*model, *version],
      summary: Whether a version serves, responses: *ready}
  /v2/models/{model}/config:
    get: {operationId: getModelConfig, tags: [Models], parameters: [*model],
      summary: A model's configuration as Triton gives it,
      responses: &config {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Config'}}}}}}
  /v2/models/{model}/versions/{version}/config:
    get: {operationId: getVersionConfig, tags: [Models], parameters: [*model, *version],
      summary: A version's configuration, responses: *config}
  /v2/models/stats:
    get: {operationId: listStats, tags: [Models], summary: Every model's counts and times,
      responses: &stats {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Statistics'}}}}}}
  /v2/models/{model}/stats:
    get: {operationId: getModelStats, tags: [Models], parameters: [*model],
      summary: A model's counts and times, responses: *stats}
  /v2/models/{model}/versions/{version}/stats:
    get: {operationId: getVersionStats, tags: [Models], parameters: [*model, *version],
      summary: A version's counts and times, responses: *stats}
  /v2/models/{model}/infer:
    post: {operationId: infer, tags: [Models], summary: Run a model,
      description: A request that asks for the probe or names a region takes the admin key.,
      parameters: [*model, &jsonLength {name: Inference-Header-Content-Length, in: header,
        schema: *int, description: The length of the JSON that binary tensors follow}],
      requestBody: &infer {required: true, content: {application/octet-stream: {},
        application/json: {schema: {$ref: '#/components/schemas/InferRequest'}, example: {id: a1,
          inputs: [{name: x, datatype: FP32, shape: [1, 3], data: [1, -2, 3]}]}}}},
      responses: &inferred {default: *error, '200': {description: OK,
        headers: {Inference-Header-Content-Length: {schema: *int}},
        content: {application/octet-stream: {},
          application/json: {schema: {$ref: '#/components/schemas/InferReply'}}}}}}
  /v2/models/{model}/versions/{version}/infer:
    post: {operationId: inferVersion, tags: [Models], parameters: [*model, *version, *jsonLength],
      summary: Run a version, requestBody: *infer, responses: *inferred}
  /GeneralModelService/inference:
    post: {operationId: inferPaddle, tags: [Models], summary: Run a model as Paddle Serving does,
      requestBody: {required: true, content: {application/proto: {}, application/json: {
        schema: {$ref: '#/components/schemas/PaddleRequest'}, example: {fetch_var_names: ['y'],
          tensor: [{name: x, elem_type: 1, shape: [1, 3], float_data: [0.1, 0.2, 0.3]}]}}}},
      responses: {default: *error, '200': {description: OK, content: {application/proto: {},
        application/json: {schema: {$ref: '#/components/schemas/PaddleReply'}}}}}}
  /weir/models/{model}:
    get: {operationId: getStatus, tags: [Models], parameters: [*model],
      summary: How a model is batched and how busy it is,
      description: This path and those under it also take `/versions/VERSION` after the name.,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Status'}}}}}}

  /v1/embeddings:
    post: {operationId: createEmbeddings, tags: [Text], summary: Embed texts as OpenAI does,
      requestBody: &embed {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/EmbeddingOptions', required: [input],
          properties: {encoding_format: {enum: [float, base64]}, input: &texts {anyOf: [
            *str, *ints, {type: array, maxItems: 2048, items: {anyOf: [*str, *ints]}}]}}},
        example: {model: encoder, input: [The cat sat, The dog ran]}}}},
      responses: &embedded {default: *openAiError, '200': {description: OK,
        headers: &answering {X-Model-Name: {schema: *str}, X-Model-Version: {schema: *str}},
        content: {application/json: {schema: {$ref: '#/components/schemas/Embeddings'}}}}}}
  /embeddings:
    post: {operationId: createEmbeddingsWithoutV1, tags: [Text],
      summary: Embed texts for a base URL without /v1, requestBody: *embed, responses: *embedded}
  /v1/models:
    get: {operationId: listTextModels, tags: [Text], summary: Text models and aliases,
      responses: {default: *openAiError, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/TextModels'}}}}}}
  /embed:
    post: {operationId: embed, tags: [Text], summary: Embed texts as TEI does,
      requestBody: &teiEmbed {required: true, content: {image/*: {schema: *imageFile},
        application/json: {schema: {$ref: '#/components/schemas/EmbeddingOptions',
          required: [inputs], properties: {inputs: *texts}},
        example: {model: encoder, inputs: The cat sat, dimensions: 4}}}},
      responses: &vectors {default: *teiError, '200': {description: A vector for each input,
        headers: *answering,
        content: {application/json: {schema: &matrix {type: array, items: *nums}}}}}}
  /pipeline/feature-extraction:
    post: {operationId: extractFeatures, tags: [Text], summary: Embed at Hugging Face's path,
      requestBody: *teiEmbed, responses: *vectors}
  /embed_all:
    post: {operationId: embedTokens, tags: [Text], summary: A vector for each token,
      requestBody: {required: true, content: {application/json: {
        schema: &someTexts {$ref: '#/components/schemas/TextOptions', required: [inputs],
          properties: {inputs: *texts}},
        example: {model: encoder, inputs: The cat sat}}}},
      responses: {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {schema: {type: array, items: *matrix}}}}}}
  /embed_sparse:
    post: {operationId: embedSparse, tags: [Text], summary: SPLADE's weight for each word,
      requestBody: {required: true, content: {application/json: {schema: *someTexts,
        example: {model: splade, inputs: The cat sat}}}},
      responses: {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {schema: &sparse {type: array, items: {type: array,
          items: {type: object, additionalProperties: false, required: [index, value],
            properties: {index: *int, value: *num}}}}}}}}}
  /similarity:
    post: {operationId: similarity, tags: [Text], summary: The cosine of each text with one,
      requestBody: &similar {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/TextOptions', required: [inputs], properties: {
          inputs: &sentences {type: object, required: [source_sentence, sentences],
            properties: {source_sentence: *str, sentences: *strs}}}},
        example: {model: encoder, inputs: {source_sentence: cat, sentences: [The cat sat]}}}}},
      responses: &cosines {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {schema: *nums}}}}}
  /pipeline/sentence-similarity:
    post: {operationId: sentenceSimilarity, tags: [Text], summary: Cosines at Hugging Face's path,
      requestBody: *similar, responses: *cosines}
  /rerank:
    post: {operationId: rerank, tags: [Text], summary: Score texts against a query,
      requestBody: {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/TextOptions', required: [query, texts],
          properties: {query: *str, texts: *strs, return_text: *bool, top_n: *int,
            raw_scores: *bool}},
        example: {model: scorer, query: cat, texts: [The cat sat, A dog], return_text: true}}}},
      responses: {default: *teiError, '200': {description: Best first, headers: *answering,
        content: {application/json: {
        schema: &ranks {type: array, items: {type: object, additionalProperties: false,
          required: [index, score], properties: {index: *int, score: *num, text: *str}}}}}}}}
  /predict:
    post: {operationId: predict, tags: [Text], summary: 'Classify texts, pairs or images',
      requestBody: {required: true, content: {image/*: {schema: *imageFile}, application/json: {
        schema: {$ref: '#/components/schemas/TextOptions', required: [inputs], properties: {
          raw_scores: *bool, top_n: *int,
          inputs: {anyOf: [*str, *strs, {type: array, items: *strs}]}}},
        example: {model: scorer, inputs: [[The cat sat], [The cat sat, The dog ran]]}}}},
      responses: {default: *teiError, '200': {description: Best first, headers: *answering,
        content: {application/json: {
        schema: {anyOf: [&scores {type: array, items: {type: object, additionalProperties: false,
          required: [label, score], properties: {label: *str, score: *num}}},
          {type: array, items: *scores}]}}}}}}
  /tokenize:
    post: {operationId: tokenize, tags: [Text], summary: Split texts into tokens,
      requestBody: {required: true, content: {application/json: {
        schema: {type: object, required: [inputs], properties: {inputs: {anyOf: [*str, *strs]},
          model: *str, prompt_name: *str, add_special_tokens: {type: boolean, default: true}}},
        example: {model: encoder, inputs: The cat sat}}}},
      responses: {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {
        schema: {type: array, items: {$ref: '#/components/schemas/Tokens'}}}}}}}
  /decode:
    post: {operationId: decode, tags: [Text], summary: Turn token ids into text,
      requestBody: {required: true, content: {application/json: {
        schema: {type: object, required: [ids], properties: {model: *str,
          ids: {anyOf: [*ints, {type: array, items: *ints}]},
          skip_special_tokens: {type: boolean, default: true}}},
        example: {model: encoder, ids: [2, 5, 3]}}}},
      responses: {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {schema: *strs}}}}}
  /v1/rerank:
    post: {operationId: rerankV1, tags: [Text], summary: Rerank as Jina and Cohere's v1 do,
      requestBody: &documents {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/TextOptions', required: [query, documents],
          properties: {query: *str, top_n: *int, return_documents: *bool, max_tokens_per_doc: *int,
            documents: {type: array, items: {anyOf: [*str,
              &document {type: object, required: [text], properties: {text: *str}}]}}}},
        example: {model: scorer, query: cat, documents: [The cat sat, The dog ran]}}}},
      responses: &results {default: *cohereError, '200': {description: Best first,
        headers: *answering, content: {application/json: {
        schema: {$ref: '#/components/schemas/CohereReply', unevaluatedProperties: false,
          required: [object, results], properties: {object: {const: list}, results: {type: array,
            items: {type: object, additionalProperties: false, required: [index, relevance_score],
              properties: {index: *int, relevance_score: *num, document: *document}}}}}}}}}}
  /v2/rerank:
    post: {operationId: rerankV2, tags: [Text], summary: Rerank as Cohere's v2 does,
      requestBody: *documents, responses: *results}
  /v1/embed:
    post: {operationId: embedV1, tags: [Text], summary: Embed as Cohere's v1 does,
      requestBody: &typedInputs {required: true, content: {application/json: {
        schema: {type: object, properties: {model: *str, texts: *strs, images: *strs,
          inputs: {type: array, items: *object}, prompt_name: *str, output_dimension: *int,
          max_tokens: *int, truncate: {enum: [END, START, NONE]},
          input_type: {enum: [search_query, search_document, classification, clustering, image]},
          embedding_types: {type: array, items: {enum: [float, base64, binary, ubinary]}}}},
        example: {model: encoder, texts: [The cat sat], input_type: search_query}}}},
      responses: &typedVectors {default: *cohereError, '200': {description: OK, headers: *answering,
        content: {application/json: {
        schema: {$ref: '#/components/schemas/CohereReply', unevaluatedProperties: false,
          required: [texts, response_type, embeddings], properties: {texts: *strs,
            response_type: {enum: [embeddings_floats, embeddings_by_type]},
            embeddings: {anyOf: [*matrix, {type: object, additionalProperties: false, properties: {
              float: *matrix, base64: *strs, binary: *matrix, ubinary: *matrix}}]}}}}}}}}
  /v2/embed:
    post: {operationId: embedV2, tags: [Text], summary: Embed as Cohere's v2 does,
      requestBody: *typedInputs, responses: *typedVectors}
  /info:
    get: {operationId: getTextInfo, tags: [Text], summary: A model's task and limits,
      parameters: [{name: model, in: query, schema: *str, example: encoder}],
      responses: {default: *teiError, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/TextInfo'}}}}}}

  /v2/repository/index:
    post: {operationId: listRepository, tags: [Repository], security: *admin,
      summary: Every model and its state,
      requestBody: {content: {application/json: {
        schema: {type: object, properties: {ready: *bool}}, example: {ready: true}}}},
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: array, items: {type: object, additionalProperties: false,
          required: [name, state], properties: {name: *str, version: *str, reason: *str,
            state: &state {enum: [READY, LOADING, UNAVAILABLE]}}}}}}}}}
  /v2/repository/models/{name}/load:
    post: {operationId: loadModel, tags: [Repository], security: *admin, parameters: [*spare],
      summary: Load what has changed of a model and wait until it serves, responses: *done}
  /v2/repository/models/{name}/unload:
    post: {operationId: unloadModel, tags: [Repository], security: *admin, parameters: [*spare],
      summary: Stop serving a model and the ensembles that use it, responses: *done,
      requestBody: {content: {application/json: {schema: {type: object,
        properties: {parameters: {type: object, properties: {unload_dependents: *bool}}}},
        example: {parameters: {unload_dependents: false}}}}}}

  /v2/systemsharedmemory/status:
    get: {operationId: listRegions, tags: [Shared memory], security: *admin, summary: Every region,
      responses: &regions {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: array, items: {type: object, additionalProperties: false,
          required: [name, key, offset, byte_size],
          properties: {name: *str, key: *str, offset: *int, byte_size: *int}}}}}}}}
  /v2/systemsharedmemory/region/{name}/status:
    get: {operationId: getRegion, tags: [Shared memory], security: *admin, parameters: [*region],
      summary: One region, responses: *regions}
  /v2/systemsharedmemory/region/{name}/register:
    post: {operationId: registerRegion, tags: [Shared memory], security: *admin,
      parameters: [*region], summary: Name a part of a file in /dev/shm, responses: *done,
      requestBody: {required: true, content: {application/json: {schema: {type: object,
        required: [key, byte_size], properties: {key: *str, offset: *int, byte_size: *int}},
        example: {key: /weir-openapi-example, offset: 0, byte_size: 12}}}}}
  /v2/systemsharedmemory/region/{name}/unregister:
    post: {operationId: unregisterRegion, tags: [Shared memory], security: *admin,
      parameters: [*region], summary: Forget a region, responses: *done}
  /v2/systemsharedmemory/unregister:
    post: {operationId: unregisterRegions, tags: [Shared memory], security: *admin,
      summary: Forget every region, responses: *done}
  /v2/cudasharedmemory/status:
    get: {operationId: listCudaRegions, tags: [Shared memory], security: *admin,
      summary: An empty list since no region is ever on a GPU,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {const: []}}}}}}
  /v2/cudasharedmemory/unregister:
    post: {operationId: unregisterCudaRegions, tags: [Shared memory], security: *admin,
      summary: Do nothing since no region is ever on a GPU, responses: *done}

  /weir/tables:
    get: {operationId: listTables, tags: [Tables], security: *admin, summary: Every table,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [tables],
          properties: {tables: {type: array, items: {$ref: '#/components/schemas/Table'}},
            damaged: {type: array, items: {type: string}}}}}}}}}
  /weir/tables/{name}:
    get: {operationId: getTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: A table's spec and counts,
      responses: &info {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Table'}}}}}}
    put: {operationId: createTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: Make a table unless it exists with the same spec, responses: *info,
      requestBody: {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/TableSpec', unevaluatedProperties: false},
        example: {kind: sparse, dim: 2, rule: adagrad, learning_rate: 0.1}}}}}
    delete: {operationId: dropTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: Drop a table, responses: *done}
  /weir/tables/{name}/pull:
    post: {operationId: pullRows, tags: [Tables], security: *admin, summary: Read rows,
      description: A binary body is uint64 keys; its reply is float32 rows and then a byte a key.,
      parameters: [*table, {name: create, in: query, schema: *bool}],
      requestBody: {content: {application/octet-stream: {}, application/json: {
        schema: {type: object, additionalProperties: false, properties: {create: *bool,
          keys: &keys {type: array, items: {type: [integer, string], pattern: '^-?[0-9]+$'},
            description: 64 bits each; left out for a dense table}}},
        example: {keys: [7, '18446744073709551615']}}}},
      responses: {default: *error, '200': {description: OK, content: {application/octet-stream: {},
        application/json: {schema: {type: object, additionalProperties: false, required: [values],
          properties: {values: *rows, found: *bools}}}}}}}
  /weir/tables/{name}/push:
    post: {operationId: pushRows, tags: [Tables], security: *admin, summary: Apply gradients,
      description: A binary body is uint64 keys and float32 values; the rest goes in the query.,
      parameters: [*table, &count {name: keys, in: query, schema: *int,
        description: How many keys a binary body starts with}],
      requestBody: {required: true, content: {application/octet-stream: {}, application/json: {
        schema: {type: object, additionalProperties: false, required: [values],
          properties: {keys: *keys, values: *rows, client: *str, sequence: *int, rank: *int,
            trainers: *int, timeout_ms: {type: integer, default: 60000, maximum: 3600000}}},
        example: {keys: [7], values: [[1, 2]], client: trainer-0, sequence: 1}}}},
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [duplicate],
          properties: {duplicate: *bool}}}}}}}
  /weir/tables/{name}/assign:
    post: {operationId: assignRows, tags: [Tables], security: *admin, parameters: [*table, *count],
      summary: Set rows, responses: *done,
      requestBody: {required: true, content: {application/octet-stream: {}, application/json: {
        schema: {type: object, additionalProperties: false, required: [values],
          properties: {keys: *keys, values: *rows}},
        example: {keys: [7], values: [[1, 2]]}}}}}
  /weir/tables/{name}/erase:
    post: {operationId: eraseRows, tags: [Tables], security: *admin, parameters: [*table],
      summary: Drop rows,
      requestBody: {required: true, content: {application/json: {example: {keys: [7]}, schema: {
        type: object, additionalProperties: false, required: [keys], properties: {keys: *keys}}}}},
      responses: &dropped {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [dropped],
          properties: {dropped: *int}}}}}}}
  /weir/tables/{name}/shrink:
    post: {operationId: shrinkTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: Age the rows of a ctr table and drop the stale ones, responses: *dropped}
  /weir/tables/{name}/save:
    post: {operationId: saveTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: Write a snapshot,
      requestBody: {required: true, content: {application/json: {example: {snapshot: tuesday},
        schema: {type: object, additionalProperties: false, required: [snapshot],
          properties: {snapshot: *str, mode: &mode {enum: [all, base, delta]}, since: *str}}}}},
      responses: &snapshot {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false,
          required: [mode, rows, deletions, bytes, since], properties: {mode: *mode,
            rows: *int, deletions: *int, bytes: *int, since: *strOrNull}}}}}}}
  /weir/tables/{name}/load:
    post: {operationId: loadTable, tags: [Tables], security: *admin, parameters: [*table],
      summary: Read a snapshot into a table, responses: *snapshot,
      requestBody: {required: true, content: {application/json: {example: {snapshot: monday},
        schema: {type: object, additionalProperties: false, required: [snapshot],
          properties: {snapshot: *str}}}}}}

  /weir/models/{model}/probe:
    get: {operationId: getProbe, tags: [Probe], security: *admin, parameters: [*model],
      summary: The probe's settings,
      responses: &probe {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/ProbeSettings', minProperties: 14}}}}}}
    put: {operationId: setProbe, tags: [Probe], security: *admin, parameters: [*model],
      summary: Replace all of the probe's settings, responses: *probe,
      requestBody: {required: true, content: {application/json: {
        schema: {$ref: '#/components/schemas/ProbeSettings'}, example: {watch: true}}}}}
  /weir/models/{model}/captures:
    get: {operationId: listCaptures, tags: [Probe], security: *admin, parameters: [*model],
      summary: What the probe has found since its settings changed,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Captures'}}}}}}
  /weir/dumps:
    get: {operationId: listDumps, tags: [Probe], security: *admin, summary: The latest 200 dumps,
      parameters: [{name: request, in: query, schema: *str, description: Only those with this id}],
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Dumps'}}}}}}
  /weir/dumps/start:
    get: {operationId: getFirstDump, tags: [Probe], security: *admin,
      summary: The executions that `weir view` opens,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [a, b],
          properties: {a: *str, b: *strOrNull}}}}}}}
  /weir/dumps/operators:
    get: {operationId: getDump, tags: [Probe], security: *admin, parameters: [*dump],
      summary: A dump's operators with their tensors' statistics,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Dump'}}}}}}
  /weir/dumps/difference:
    get: {operationId: compareDumps, tags: [Probe], security: *admin, summary: Where two dumps part,
      parameters: [{name: a, in: query, required: true, schema: *str},
        {name: b, in: query, required: true, schema: *str}],
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Comparison'}}}}}}
  /weir/dumps/figures:
    get: {operationId: getTensorFigures, tags: [Probe], security: *admin, parameters: *dumpedTensor,
      summary: A dumped tensor's statistics and histogram,
      responses: &figures {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Figures'}}}}}}
  /weir/dumps/tensor:
    get: {operationId: getTensor, tags: [Probe], security: *admin, parameters: *dumpedTensor,
      summary: A dumped tensor as a .npy file,
      responses: &file {default: *error, '200': {description: The file, content: {
        application/octet-stream: {}}}}}
  /weir/dumps/slice:
    post: {operationId: sliceTensor, tags: [Probe], security: *admin, parameters: *dumpedTensor,
      summary: 'A .npy file of the elements at the flat indices rows[i] + columns[j]',
      requestBody: {required: true, content: {application/json: {
        example: {rows: [0], columns: [0, 2]}, schema: {type: object, required: [rows, columns],
          properties: {rows: *ints, columns: *ints}}}}},
      responses: *file}

  /:
    get: {operationId: getConsole, tags: [Console], security: [], summary: The console's page,
      responses: {default: *error, '200': {description: OK, content: {text/html: {}}},
        '404': {description: The console is not installed, content: {text/plain: {}}}}}
    post: {operationId: runPipeline, tags: [Text], summary: 'The model''s task, as Hugging Face has it',
      requestBody: {required: true, content: {image/*: {schema: *imageFile}, application/json: {
        schema: {type: object, properties: {model: *str, query: *str, texts: *strs,
          parameters: {type: object, description: Those of transformers' pipeline for the task},
          inputs: {anyOf: [*texts, *sentences, {type: array, items: {anyOf: [*strs, *object]}},
            {type: object, properties: {question: *str, context: *str, text: *str,
              text_pair: *str}}]}}},
        example: {model: tagger, inputs: The cat sat}}}},
      responses: {default: *teiError, '200': {description: OK, headers: *answering,
        content: {application/json: {schema: {anyOf: [*matrix, *nums, *sparse, *ranks, *scores,
          {type: array, items: *scores}, &found {$ref: '#/components/schemas/Found'},
          &allFound {type: array, items: *found}, {type: array, items: *allFound}]}}}}}}
  /console/{name}:
    get: {operationId: getConsoleFile, tags: [Console], security: [], summary: A script or asset,
      parameters: [{name: name, in: path, required: true, schema: *str, example: notices.txt}],
      responses: {default: *error, '200': {description: OK, content: {text/*: {}, image/svg+xml: {},
        application/wasm: {}, font/woff2: {}}}}}
  /weir/console:
    get: {operationId: getConsoleMode, tags: [Console], security: [],
      summary: Whether this is `weir serve` or `weir view`,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {enum: [{mode: serve}, {mode: view}]}}}}}}
  /weir/models:
    get: {operationId: listModels, tags: [Console], summary: Every model with its running totals,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Models'}}}}}}
  /weir/models/{model}/labels:
    get: {operationId: getLabels, tags: [Console], parameters: [*model], summary: Labels by output,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false, required: [labels],
          properties: {labels: {type: object, additionalProperties: *strs}}}}}}}}
  /weir/models/{model}/timeline:
    get: {operationId: getTimeline, tags: [Console], security: *admin, parameters: [*model],
      summary: The latest 64 batches,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Timeline'}}}}}}
  /weir/models/{model}/graph:
    get: {operationId: getGraph, tags: [Console], security: *admin, parameters: [*model],
      summary: A model's operators,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {$ref: '#/components/schemas/Graph'}}}}}}
  /weir/models/{model}/file:
    get: {operationId: getModelFile, tags: [Console], security: *admin, parameters: [*model],
      summary: A model's file as it is on disk now, responses: *file}
  /weir/figures:
    post: {operationId: computeFigures, tags: [Console], summary: The statistics of a .npy file,
      requestBody: {required: true, content: {application/octet-stream: {}}}, responses: *figures}
  /weir/results:
    get: {operationId: listResults, tags: [Console], security: *admin,
      summary: The latest 200 runs of `weir bench`,
      responses: {default: *error, '200': {description: OK, content: {application/json: {
        schema: {type: object, additionalProperties: false,
          required: [folder, total, runs, problems], properties: {folder: *str, total: *int,
            runs: {type: array, items: {$ref: '#/components/schemas/Run'}}, problems: *strs}}}}}}}

  /v2/logging:
    get: {operationId: getLogging, tags: [Unsupported], responses: *unsupported,
      summary: &lacking Not supported; always answers 501}
    post: {operationId: setLogging, tags: [Unsupported], summary: *lacking, responses: *unsupported}
  /v2/cudasharedmemory/region/{name}/register:
    post: {operationId: registerCudaRegion, tags: [Unsupported], security: *admin,
      parameters: [*region], summary: *lacking, responses: *unsupported}
  /v2/trace/setting:
    get: {operationId: getTrace, tags: [Unsupported], summary: *lacking, responses: *unsupported}
    post: {operationId: setTrace, tags: [Unsupported], summary: *lacking, responses: *unsupported}
  /v2/models/{model}/trace/setting:
    get: {operationId: getModelTrace, tags: [Unsupported], parameters: [*model],
      summary: *lacking, responses: *unsupported}
    post: {operationId: setModelTrace, tags: [Unsupported], parameters: [*model],
      summary: *lacking, responses: *unsupported}
  /v2/models/{model}/versions/{version}/trace/setting:
    get: {operationId: getVersionTrace, tags: [Unsupported], parameters: [*model, *version],
      summary: *lacking, responses: *unsupported}
    post: {operationId: setVersionTrace, tags: [Unsupported], parameters: [*model, *version],
      summary: *lacking, responses: *unsupported}

components:
  securitySchemes:
    apiBearer: {type: http, scheme: bearer, description: The `--api-key`}
    apiHeader: {type: apiKey, in: header, name: X-API-Key, description: The `--api-key`}
    adminBearer: {type: http, scheme: bearer, description: The `--admin-key`}
    adminHeader: {type: apiKey, in: header, name: X-API-Key, description: The `--admin-key`}

  responses:
    Error:
      description: >-
        400, the request breaks a rule; 401, the key is missing or wrong; 403, it does not allow
        this; 404, no such thing; 408, too slow; 413 or 431, too large; 500, the model failed;
        501, not supported; 503, busy, timed out or not serving; 507, out of room.
      content: {application/json: {schema: {type: object, additionalProperties: false,
        required: [error], properties: {error: *str}}}}
    TeiError:
      description: The same statuses, with TEI's body
      content: {application/json: {schema: {type: object, additionalProperties: false,
        required: [error, error_type],
        properties: {error: *str, error_type: {enum: [Validation, Overloaded, Backend]}}}}}
    CohereError:
      description: The same statuses, with the cause where Cohere's and Jina's clients read it
      content: {application/json: {schema: {type: object, additionalProperties: false,
        required: [message, detail], properties: {message: *str, detail: *str}}}}
    OpenAiError:
      description: The same statuses, with OpenAI's body
      content: {application/json: {schema: {type: object, additionalProperties: false,
        required: [error], properties: {error: {type: object, additionalProperties: false,
          required: [message, type, param, code], properties: {message: *str, param: *none,
            type: {enum: [invalid_request_error, server_error]}, code: *none}}}}}}

  schemas:
    Routes: {type: object, additionalProperties: false, required: [routes], properties: {
      routes: {type: array, items: {type: object, additionalProperties: false,
        required: [method, path, key, per_model],
        properties: {method: *str, path: *str, key: {enum: [null, api, admin]},
          per_model: {type: boolean, description: Whether it is also under `/models/NAME`}}}}}}
    Port: {type: object, required: [name, datatype, shape], properties: {name: *str, shape: *ints,
      datatype: {enum: [BOOL, UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64, FP16, BF16,
        FP32, FP64, BYTES]}}}
    Model: {type: object, additionalProperties: false,
      required: [name, versions, platform, inputs, outputs],
      properties: {name: *str, versions: *strs, platform: *str, inputs: &ports {type: array,
        items: {$ref: '#/components/schemas/Port', unevaluatedProperties: false}}, outputs: *ports}}
    Config: {type: object, description: Triton's ModelConfig; these are its main fields,
      required: [name, platform, backend, max_batch_size, input, output, instance_group],
      properties: {name: *str, platform: *str, backend: *str, max_batch_size: *int,
        input: &dims {type: array, items: {type: object, required: [name, data_type, dims],
          properties: {name: *str, data_type: *str, dims: *ints}}},
        output: *dims, instance_group: {type: array, items: *object}}}
    Statistics: {type: object, additionalProperties: false, required: [model_stats], properties: {
      model_stats: {type: array, items: {type: object, additionalProperties: false,
        required: [name, version, last_inference, inference_count, execution_count, inference_stats,
          batch_stats],
        properties: {name: *str, version: *str, last_inference: *int, inference_count: *int,
          execution_count: *int,
          inference_stats: {type: object, additionalProperties: false,
            required: [success, fail, queue, compute_input, compute_infer, compute_output,
              cache_hit, cache_miss],
            properties: {success: &tally {type: object, additionalProperties: false,
                required: [count, ns], properties: {count: *int, ns: *int}},
              fail: *tally, queue: *tally, compute_input: *tally, compute_infer: *tally,
              compute_output: *tally, cache_hit: *tally, cache_miss: *tally}},
          batch_stats: {type: array, items: {type: object, additionalProperties: false,
            required: [batch_size, compute_input, compute_infer, compute_output],
            properties: {batch_size: *int, compute_input: *tally, compute_infer: *tally,
              compute_output: *tally}}}}}}}}
    Tensor: {$ref: '#/components/schemas/Port', unevaluatedProperties: false, properties: {
      data: {type: array, description: Row-major; left out if binary or in shared memory},
      parameters: {$ref: '#/components/schemas/Place', properties: {binary_data_size: *int,
        lod: {type: string, description: 'The offsets of ragged samples, such as 0,3,4'}}}}}
    Place: {type: object, properties: {shared_memory_region: *str, shared_memory_offset: *int,
      shared_memory_byte_size: *int}}
    InferRequest: {type: object, required: [inputs], properties: {id: *str,
      inputs: &tensors {type: array, items: {$ref: '#/components/schemas/Tensor'}},
      outputs: {type: array, items: {type: object, required: [name], properties: {name: *str,
        parameters: {$ref: '#/components/schemas/Place',
          properties: {binary_data: *bool, classification: *int}}}}},
      parameters: {type: object, properties: {probe: *bool, binary_data_output: *bool,
        sequence_id: {type: [integer, string]}, sequence_start: *bool, sequence_end: *bool,
        priority: &priority {type: integer, description: 1 is served first and 0 last},
        timeout: &timeout {type: integer, description: Microseconds; 0 for none}}}}}
    InferReply: {type: object, additionalProperties: false,
      required: [model_name, model_version, outputs],
      properties: {model_name: *str, model_version: *str, id: *str, outputs: *tensors,
        parameters: {type: object, description: A script's own}}}
    PaddleTensor: {type: object, additionalProperties: false, properties: {name: *str,
      alias_name: *str, elem_type: {enum: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20]}, shape: *ints,
      lod: *ints, int64_data: *ints, int_data: *ints, bool_data: *bools, data: *strs,
      float_data: &floats {type: array, items: {anyOf: [*num, {enum: [NaN, Infinity, -Infinity]}]}},
      float64_data: *floats, tensor_content: {type: string, contentEncoding: base64}}}
    PaddleRequest: {type: object, required: [tensor], properties: {fetch_var_names: *strs,
      tensor: {type: array, items: {$ref: '#/components/schemas/PaddleTensor'}}, log_id: *int}}
    PaddleReply: {type: object, additionalProperties: false,
      required: [outputs, log_id, err_no, err_msg],
      properties: {log_id: *int, err_no: {const: 0}, err_msg: {const: ''},
        outputs: {type: array, items: {type: object, additionalProperties: false,
          required: [tensor, engine_name], properties: {engine_name: *str, tensor: {type: array,
            items: {$ref: '#/components/schemas/PaddleTensor',
              required: [name, alias_name, elem_type, shape]}}}}}}}
    Status: {type: object, additionalProperties: false,
      required: [name, version, platform, batching, reason, node, inputs, outputs, precision],
      if: {properties: {batching: {enum: [ensemble, python]}}},
      else: {required: [limits, queued, devices, running, executions, padded_executions,
        largest_batch, cost_seconds, audit, lookups],
        properties: {inputs: &kinds {items: {required: [kind]}}, outputs: *kinds}},
      properties: {name: *str, version: *str, platform: *str, reason: *str, node: *strOrNull,
        batching: &batching {enum: [solo, same-shape, padded, ensemble, python]}, devices: *strs,
        sequences: {type: object, required: [open, limit], properties: {open: *int, limit: *int}},
        queued: *int, running: *int, executions: *int, padded_executions: *int,
        inputs: &layouts {type: array, items: {$ref: '#/components/schemas/Port',
          unevaluatedProperties: false, properties: {kind: {enum: [dense, ragged, offsets, shared]},
            form: *str, batch_axis: *int, padded_axes: *ints, trimmed_axes: *ints,
            meaning: {enum: [values, indices, mask, length]}}}},
        outputs: *layouts,
        limits: {type: object, additionalProperties: false,
          required: [max_batch, max_elements, max_queue, workers, threads], properties: {
            max_batch: *int, max_elements: *int, max_queue: *int, workers: *int, threads: *int}},
        largest_batch: {type: object, additionalProperties: false, required: [samples, elements],
          properties: {samples: *int, elements: *int}},
        cost_seconds: {type: object, required: [overhead, linear, quadratic],
          additionalProperties: false, properties: {overhead: *num, linear: *num, quadratic: *num}},
        audit: {type: object, additionalProperties: false, required: [checked, mismatched],
          properties: {checked: *int, mismatched: *int, precision: {type: object,
            description: 'Live texts against FP32, once the audit has rerun any',
            additionalProperties: false, required: [texts, mean_cosine, least_cosine],
            properties: {texts: *int, mean_cosine: *num, least_cosine: *num}}}},
        precision: {type: [object, 'null'], additionalProperties: false,
          description: As the encoder engine measured it at load; null for other backends,
          required: [name, arithmetic, mean_cosine, least_cosine, weight_bytes, raised],
          properties: {name: &precision {enum: [fp32, half, int8]}, arithmetic: *str,
            mean_cosine: *num, least_cosine: *num, weight_bytes: *int,
            raised: {type: array, description: The layers kept in a higher precision, items: {
              type: object, additionalProperties: false, required: [layer, precision],
              properties: {layer: *str, precision: *precision}}}}},
        lookups: {type: array, items: {type: object, additionalProperties: false,
          required: [table, keys, distinct, misses],
          properties: {table: *str, keys: *int, distinct: *int, misses: *int}}}}}

    TextOptions: {type: object, properties: {prompt_name: *str, truncate: *bool,
      model: {type: string, description: 'A model or an alias, as NAME or NAME:VERSION'},
      truncation_direction: {enum: [right, left]},
      parameters: {type: object, properties: {priority: *priority, timeout: *timeout}},
      probe: {type: boolean, description: Takes the admin key}}}
    EmbeddingOptions: {$ref: '#/components/schemas/TextOptions',
      properties: {dimensions: *int, normalize: {enum: [true, false, model], default: true}}}
    Embeddings: {type: object, additionalProperties: false, required: [object, data, model, usage],
      properties: {object: {const: list}, model: *str,
        data: {type: array, items: {type: object, additionalProperties: false,
          required: [object, index, embedding], properties: {object: {const: embedding},
            index: *int, embedding: {anyOf: [*nums, *str]}}}},
        usage: {type: object, additionalProperties: false, required: [prompt_tokens, total_tokens],
          properties: {prompt_tokens: *int, total_tokens: *int}}}}
    TextModels: {type: object, additionalProperties: false, required: [object, data], properties: {
      object: {const: list}, data: {type: array, items: {type: object, additionalProperties: false,
        required: [id, object, created, owned_by],
        properties: {id: *str, object: {const: model}, created: *int, owned_by: *str}}}}}
    Tokens: {type: array, items: {type: object, additionalProperties: false,
      required: [id, text, special, start, stop],
      properties: {id: *int, text: *str, special: *bool, start: *intOrNull, stop: *intOrNull}}}
    Found: {description: An entity or an answer. `start` and `end` count characters, type: object,
      additionalProperties: false, required: [score, start, end], properties: {score: *num,
        start: *int, end: *int, entity_group: *str, entity: *str, index: *int, word: *str,
        answer: *str}}
    CohereReply: {type: object, required: [id, model, usage, meta], properties: {id: *str,
      model: *str, usage: {type: object, properties: {total_tokens: *int}}, meta: *object}}
    TextInfo: {type: object, additionalProperties: false,
      required: [model_id, model_sha, model_dtype, served_model_name, model_type, version, sha,
        max_concurrent_requests, max_input_length, max_batch_tokens, max_batch_requests, task,
        max_client_batch_size, auto_truncate, tokenization_workers, docker_label, model_version],
      properties: {model_id: *str, model_sha: *strOrNull, model_dtype: *str, version: *str,
        served_model_name: *str, max_concurrent_requests: *int, max_input_length: *int, sha: *none,
        max_batch_tokens: *int, max_batch_requests: *int, max_client_batch_size: *int,
        auto_truncate: *bool, tokenization_workers: *int, docker_label: *none,
        normalize: {type: boolean, description: 'Whether "normalize": "model" gives unit vectors'},
        model_version: *str, assumed: *strs, task: *str,
        images: {type: string, description: How an image is prepared},
        prompts: *strMap, model_type: {type: [object, 'null'], additionalProperties: false,
          properties: {embedding: {type: object, required: [pooling], properties: {pooling: *str}},
            classifier: &labels {type: object, required: [id2label, label2id], properties: {
              id2label: *strMap, label2id: {type: object, additionalProperties: *int}}},
            reranker: *labels}}}}

    TableSpec: {type: object, description: Each rule takes only its own settings, required: [dim],
      properties: {kind: {enum: [sparse, dense]}, dim: *int, min: *num, max: *num, seed: *int,
        rule: {enum: [sum, sgd, adagrad, adam, ctr]}, init_range: *num, learning_rate: *num,
        epsilon: *num, accumulator: {enum: [element, row]}, beta1: *num, beta2: *num, g0: *num,
        show_weight: *num, click_weight: *num, vector_score: *num, decay: *num, delete_score: *num,
        delete_days: *num, base_score: *num, delta_score: *num, save_days: *num}}
    Table: {$ref: '#/components/schemas/TableSpec', unevaluatedProperties: false,
      required: [name, kind, rule, init_range, seed, push_dim, rows, resident_bytes, pulls,
        pulled_keys, misses, pushes, pushed_keys],
      properties: {name: *str, push_dim: *int, rows: *int, resident_bytes: *int, pulls: *int,
        pulled_keys: *int, misses: *int, pushes: *int, pushed_keys: *int}}

    ProbeSettings: {type: object, additionalProperties: false,
      description: A request may leave out any key; a reply has all but `version`,
      properties: {dump_enable: *bool, exec_range: *str, sample_rate: *num, device: *str,
        watch: *bool, task: {enum: [tensor, statistics, all]}, ids: *str, op_name: *str,
        save_child: *bool, view: {enum: [graph, kernels, both]}, filter_level: {enum: [0, 1, 2]},
        save_weights: *bool, quota_mb: *int, min_free_mb: *int, version: {const: 1}}}
    Captures: {type: object, additionalProperties: false,
      required: [executions, chosen, queued, captured, dropped, disagreed, stopped, twin_loaded,
        captures],
      properties: {executions: *int, chosen: *int, queued: *int, captured: *int, dropped: *int,
        disagreed: *int, stopped: *strOrNull, twin_loaded: *bool,
        captures: {type: array, items: {$ref: '#/components/schemas/Capture'}}}}
    Finding: {type: object, required: [model, execution, cause, operators, first_nan, first_inf],
      properties: {model: *str, execution: *int, cause: {enum: [chosen, asked, watched]},
        operators: *int, first_nan: &sighting {type: [object, 'null'], additionalProperties: false,
          required: [node, op_type, id, tensor, index, iteration, inherited, kernel],
          properties: {node: *str, op_type: *str, id: *str, tensor: *str, index: *int,
            iteration: *intOrNull, inherited: *bool, kernel: *bool}},
        first_inf: *sighting, reply_nan: *sighting, reply_inf: *sighting,
        model_version: *intOrNull, file: *strOrNull,
        failure: &failure {type: [object, 'null'], additionalProperties: false,
          required: [message, node], properties: {message: *str, node: *strOrNull}}}}
    Capture: {$ref: '#/components/schemas/Finding', unevaluatedProperties: false,
      required: [version, source, twins, outputs, batch, requests],
      properties: {version: {const: 1}, source: *str, outputs: *strs, folder: *str,
        twins: {type: array, items: {type: object, additionalProperties: false,
          required: [view, identical, agrees, difference],
          properties: {view: *str, identical: *bool, agrees: *bool, difference: *strOrNull}}},
        batch: {type: [object, 'null'], additionalProperties: false, required: [samples, lengths],
          properties: {samples: *int, lengths: *ints}},
        requests: {type: array, items: {type: object, additionalProperties: false,
          required: [id, rows, lengths, folder], properties: {id: *str, rows: *ints,
            lengths: {type: array, items: *ints}, folder: *strOrNull,
            part: {type: [object, 'null'], additionalProperties: false,
              properties: {request: *int, first: *int, of: *int}}}}}}}
    Dumps: {type: object, additionalProperties: false, required: [total, dumps], properties: {
      total: *int, dumps: {type: array, items: {type: object, additionalProperties: false,
        required: [name, path, written, capture], properties: {name: *str, path: *str,
          written: *num, capture: &gist {anyOf: [*none, {$ref: '#/components/schemas/Gist'}]}}}}}}
    Gist: {$ref: '#/components/schemas/Finding', unevaluatedProperties: false, required: [requests],
      properties: {requests: *strs}}
    Dump: {type: object, additionalProperties: false,
      required: [path, capture, request, findings, pytorch, problems, operators],
      properties: {path: *str, capture: *gist, request: *strOrNull, pytorch: *bool, problems: *strs,
        findings: {type: object, required: [first_nan, first_inf, reply_nan, reply_inf],
          additionalProperties: {type: [object, 'null'], required: [node, id, index, inherited],
            properties: {node: *str, id: *str, key: *str, index: *intOrNull, inherited: *bool}}},
        operators: {type: array, items: {type: object, additionalProperties: false,
          required: [id, name, type, kernel, inputs, outputs],
          properties: {id: *str, name: *str, type: *str, kernel: *bool,
            inputs: &slots {type: array, items: {$ref: '#/components/schemas/DumpedTensor'}},
            outputs: *slots}}}}}
    DumpedTensor: {type: object, additionalProperties: false,
      required: [key, name, dtype, shape, constant, stored, nan, pos_inf, neg_inf, min, max, mean,
        norm],
      properties: {key: *str, name: *str, dtype: *strOrNull, shape: *ints, constant: *bool,
        stored: *bool, nan: *numOrNull, pos_inf: *numOrNull, neg_inf: *numOrNull, min: *numOrNull,
        max: *numOrNull, mean: *numOrNull, norm: *numOrNull, uncut: *bool}}
    Comparison: {type: object, additionalProperties: false,
      required: [equal, largest_loss, leave_out, losses, first_divergence, problems, failures,
        uncut, unmatched, tensors],
      properties: {largest_loss: {anyOf: [*none, &loss {$ref: '#/components/schemas/Loss'}]},
        losses: {type: array, items: *loss}, leave_out: *strs, uncut: *int,
        failures: {type: object, required: [a, b], additionalProperties: *failure},
        equal: *bool, problems: *strs, tensors: &differences {type: array,
          items: {$ref: '#/components/schemas/Difference', unevaluatedProperties: false}},
        first_divergence: {anyOf: [*none, {$ref: '#/components/schemas/Difference',
          required: [differing_inputs], properties: {differing_inputs: *differences}}]},
        unmatched: {type: object, additionalProperties: false, required: [a, b], properties: {
          a: &unmatched {type: array, items: {type: object, required: [execution, node, tensor],
            properties: {execution: *str, node: *str, tensor: *str}}}, b: *unmatched}}}}
    Loss: {type: object, additionalProperties: false,
      required: [node, other_node, op_type, execution, id, tensor_name, places, error_in, error_out,
        error_added, cause],
      properties: {node: *str, other_node: *str, op_type: *str, execution: *str, id: *str,
        tensor_name: *str, error_in: &share {anyOf: [*num, {const: Infinity}]}, error_out: *share,
        error_added: *share, places: &places {type: object, required: [a, b],
          additionalProperties: {type: object, required: [id, key],
            properties: {id: *str, key: *str}}},
        cause: {type: [object, 'null'], additionalProperties: false,
          required: [kind, text, tensor, tensor_name, places, index, axis, channel],
          properties: {text: *str, tensor: *str, tensor_name: *str, places: *places, index: *int,
            axis: *intOrNull, channel: *intOrNull, kind: {enum: [overflow, nan, mask,
              clipped_range, outlier_channel, underflow, weight]}}}}}
    Difference: {type: object,
      required: [status, execution, id, node, other_node, op_type, matched_by, tensor, tensor_name,
        shape, compared_by, cosine, euclidean_distance, max_absolute_error, max_relative_error,
        within_0.1_percent, within_0.5_percent, reason],
      properties: {status: {enum: [equal, differs]}, execution: *str, id: *str, node: *str,
        other_node: *str, op_type: *str, tensor: *str, other_tensor_name: *str, places: *places,
        matched_by: {enum: [name, structure, position, module]}, dequantized: *bool,
        error: {anyOf: [*none, *share]},
        tensor_name: *str, shape: *ints, compared_by: {enum: [values, statistics]}, reason: *str,
        cosine: *numOrNull, euclidean_distance: *numOrNull, max_absolute_error: *numOrNull,
        max_relative_error: *numOrNull, within_0.1_percent: *numOrNull,
        within_0.5_percent: *numOrNull}}
    Figures: {type: object, additionalProperties: false,
      required: [dtype, shape, zeros, nan, pos_inf, neg_inf, first_nan, first_inf, finite],
      properties: {dtype: *str, shape: *ints, zeros: *int, nan: *int, pos_inf: *int, neg_inf: *int,
        first_nan: *intOrNull, first_inf: *intOrNull,
        finite: {type: [object, 'null'], additionalProperties: false,
          required: [min, max, mean, norm, argmin, argmax, histogram],
          properties: {min: *num, max: *num, mean: *num, norm: *num, argmin: *int, argmax: *int,
            histogram: *ints}}}}

    Models: {type: object, additionalProperties: false, required: [models], properties: {
      models: {type: array, items: {type: object, additionalProperties: false,
        required: [name, version, state, reason, serving],
        properties: {name: *str, version: *intOrNull, state: *state, reason: *str,
          serving: {type: [object, 'null'], additionalProperties: false,
            required: [platform, loaded, batching, text, images, queued, succeeded, failed, samples,
              executions, request_seconds, queue_seconds],
            properties: {platform: *str, batching: *batching, queued: *int, succeeded: *int,
              text: {enum: [embed, embed_sparse, rerank, predict, tag, answer, null]},
              images: {enum: [embed, predict, null]}, failed: *int, samples: *int,
              executions: *int, request_seconds: *num, queue_seconds: *num, loaded: *num}}}}}}}
    Timeline: {type: object, additionalProperties: false, required: [batches], properties: {
      batches: {type: array, items: {type: object, additionalProperties: false,
        required: [number, age_seconds, run_seconds, samples, real_samples, lengths, elements,
          real_elements, parts],
        properties: {number: *int, age_seconds: *num, run_seconds: *num, samples: *int,
          real_samples: *int, lengths: *ints, elements: *int, real_elements: *int,
          parts: {type: array, items: {type: object, additionalProperties: false,
            required: [request, id, begin, end, request_samples, lengths, elapsed_seconds],
            properties: {request: *int, id: *str, begin: *int, end: *int, request_samples: *int,
              lengths: *ints, elapsed_seconds: *num}}}}}}}}
    Graph: {type: object, additionalProperties: false, required: [operators], properties: {
      operators: {type: array, items: {type: object, additionalProperties: false,
        required: [id, name, type, inputs, outputs], properties: {id: *str, name: *str, type: *str,
          inputs: &edges {type: array, items: {type: object, additionalProperties: false,
            required: [name, dtype, constant],
            properties: {name: *str, dtype: *strOrNull, constant: *bool}}},
          outputs: *edges}}}}}
    Run: {type: object, additionalProperties: false,
      required: [format, version, folder, kind, name, started, seconds, outcome, notes, settings,
        machine, versions, figures, series],
      properties: {format: {const: weir-result}, version: {const: 1}, folder: *str, name: *str,
        kind: {enum: [training, serving]}, started: *str, seconds: *num, notes: *strs,
        outcome: {enum: [passed, failed, timed out, interrupted]}, settings: *strMap,
        machine: *strMap, versions: *strMap,
        figures: {type: array, items: {type: object, additionalProperties: false,
          required: [name, unit, better, value, noise, repeats],
          properties: {name: *str, unit: *str, better: {enum: [higher, lower, neither]},
            value: *num, noise: *numOrNull, repeats: *nums}}},
        series: {type: array, items: {type: object, additionalProperties: false,
          required: [name, x, 'y', points], properties: {name: *str, x: &axis {type: object,
            required: [name, unit], properties: {name: *str, unit: *str}}, 'y': *axis,
            points: {type: array, items: {type: object, required: [x, 'y', label],
              properties: {x: *num, 'y': *num, label: *str}}}}}}}}
