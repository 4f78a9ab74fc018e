openapi: 3.1.0
info:
  title: qualm
  version: '1'
  description: >-
    Results of LLM evaluations in, metrics and incidents out. A token is needed only where some are configured,
    and the scope admin includes every other. An unknown parameter or field is refused.
servers: [{url: ../..}]
paths:
  /api/v1/results:
    post:
      operationId: postResults
      summary: 'Store results, all or none'
      description: Parameters named after a field set it in every result.
      security: [{token: ['results:write']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: format, in: query, description: 'The format, where the content does not tell', schema: {type: string}}
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/run'
        - {name: version, in: query, description: 'The subject''s version', schema: {type: string}}
        - {name: time, in: query, description: The time of every result, schema: {type: string}}
        - $ref: '#/components/parameters/label'
        - {name: complete, in: query, description: This request completes its runs, schema: {type: boolean}}
        - {name: shard, in: query, description: 'I/N: this is part I of N of a run', schema: {type: string}}
        - {name: upload, in: query, description: Ties together the requests of one split file, schema: {type: string}}
        - {name: Idempotency-Key, in: header, description: A repeat with the same key changes nothing, schema: {type: string}}
      requestBody: {$ref: '#/components/requestBodies/Results'}
      responses:
        '200': {description: They are on disk and judged, content: {application/json: {schema: {$ref: '#/components/schemas/Stored'}}}}
        default: {$ref: '#/components/responses/Refusal'}
    get:
      operationId: exportResults
      summary: Stream stored results in order of arrival
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/run'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
      responses:
        '200': {description: One result a line, content: {application/jsonl: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/uploads:
    get:
      operationId: exportUploads
      summary: 'Stream stored results with the requests that brought them, for a backtest'
      description: >-
        A line `{request, more, complete, shard, shards}` comes before the results of each request that named a run.
        Results carry their derived ids, and those that a retried job sent again are included.
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/run'
        - $ref: '#/components/parameters/since'
      responses:
        '200': {description: One request or result a line, content: {application/jsonl: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/logs:
    post:
      operationId: postOTLPLogs
      summary: Store the results in OTLP logs
      description: 'Refusals are in OTLP''s own form.'
      security: [{token: ['results:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/OTLP'}
      responses:
        '200': {$ref: '#/components/responses/OTLP'}
        default: {$ref: '#/components/responses/Refusal'}
  /v1/traces:
    post:
      operationId: postOTLPTraces
      summary: Store the results in OTLP traces
      description: 'Refusals are in OTLP''s own form.'
      security: [{token: ['results:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/OTLP'}
      responses:
        '200': {$ref: '#/components/responses/OTLP'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/gate:
    post:
      operationId: gate
      summary: 'Judge results by the run rules, and store nothing'
      security: [{token: ['results:write']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: format, in: query, description: 'The format, where the content does not tell', schema: {type: string}}
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/run'
        - {name: version, in: query, description: 'The subject''s version', schema: {type: string}}
        - {name: time, in: query, description: The time of every result, schema: {type: string}}
        - $ref: '#/components/parameters/label'
      requestBody: {$ref: '#/components/requestBodies/Results'}
      responses:
        '200': {description: The verdict, content: {application/json: {schema: {$ref: '#/components/schemas/GateReport'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/series:
    get:
      operationId: listSeries
      summary: List series
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/limit'
        - {name: offset, in: query, description: How many to skip, schema: {type: integer}}
      responses:
        '200': {description: A page, content: {application/json: {schema: {$ref: '#/components/schemas/SeriesPage'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/runs:
    get:
      operationId: listRuns
      summary: 'List runs, the latest first'
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/run'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/before'
      responses:
        '200': {description: A page, content: {application/json: {schema: {$ref: '#/components/schemas/RunPage'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/runs/{run}:
    parameters: [{name: run, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRun
      summary: Show a run with its checks
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
      responses:
        '200': {description: The run, content: {application/json: {schema: {$ref: '#/components/schemas/Run'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/baselines:
    get:
      operationId: listBaselines
      summary: List the pinned runs
      security: [{token: ['alerts:read']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {description: The pins, content: {application/json: {schema: {$ref: '#/components/schemas/Baselines'}}}}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: pinBaseline
      summary: 'Pin a run, by default the latest'
      security: [{token: ['alerts:write']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/run'
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/RunKey'}}}}
      responses:
        '200': {description: The run that was pinned, content: {application/json: {schema: {$ref: '#/components/schemas/RunKey'}}}}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: unpinBaseline
      summary: Unpin
      description: A body as for PUT will do in place of the parameters.
      security: [{token: ['alerts:write']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
      responses:
        '200': {description: The run that was unpinned, content: {application/json: {schema: {$ref: '#/components/schemas/RunKey'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/why:
    get:
      operationId: why
      summary: Explain why groups did or did not alert
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/rule'
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/measure'
        - {name: at, in: query, description: A past time to ask about, schema: {type: string}}
        - {name: steps, in: query, description: Most steps to show of each group, schema: {type: integer, default: 10}}
        - $ref: '#/components/parameters/limit'
      responses:
        '200': {description: The most urgent groups first, content: {application/json: {schema: {$ref: '#/components/schemas/Why'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules:
    get:
      operationId: listRules
      summary: 'List rules, or export them as a rule file'
      security: [{token: ['alerts:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: source, in: query, description: Where they were made, schema: {enum: [file, api, starter]}}
        - {name: format, in: query, description: yaml gives a file for rule_files, schema: {enum: [json, yaml]}}
      responses:
        '200': {description: The rules, content: {application/json: {schema: {$ref: '#/components/schemas/Rules'}}, application/yaml: {}}}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createRule
      summary: Create a rule
      description: A query rule needs admin.
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Rule'}
      responses:
        '201': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getRule
      summary: Show a rule
      security: [{token: ['alerts:read']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: editRule
      summary: Replace a rule that was created here
      description: 'A query rule needs admin. Without `enabled`, the switch stays as it is.'
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Rule'}
      responses:
        '200': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteRule
      summary: Delete a rule that was created here
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}/rename:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: renameRule
      summary: Rename a rule that was made through the API, keeping its streaks and incidents
      security: [{token: ['alerts:write']}]
      parameters:
        - {$ref: '#/components/parameters/project'}
        - {name: to, in: query, required: true, schema: {type: string}, description: The new name}
      responses:
        '200': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}/enable:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: enableRule
      summary: Enable a rule
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}/disable:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: disableRule
      summary: 'Disable a rule, which forgets its streaks and ends its incidents'
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Rule'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}/test:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: testRule
      summary: 'Send a test notification along the rule''s route'
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/rules/{name}/evaluate:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: evaluateRule
      summary: Judge a rule now; 429 if that was done in the last minute
      security: [{token: ['alerts:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {description: Where its groups stand, content: {application/json: {schema: {$ref: '#/components/schemas/Why'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/monitors:
    get:
      operationId: listMonitors
      summary: 'List monitors, and the suites that they may run'
      security: [{token: ['alerts:read']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {description: The monitors, content: {application/json: {schema: {$ref: '#/components/schemas/Monitors'}}}}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: createMonitor
      summary: Create a monitor
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Monitor'}}}}
      responses:
        '201': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/monitors/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getMonitor
      summary: Show a monitor with its runs
      security: [{token: ['alerts:read']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
    put:
      operationId: editMonitor
      summary: Change the fields that the body names
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Monitor'}}}}
      responses:
        '200': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteMonitor
      summary: Delete a monitor
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Done'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/monitors/{name}/pause:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: pauseMonitor
      summary: Pause a monitor
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/monitors/{name}/resume:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: resumeMonitor
      summary: Resume a monitor
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/monitors/{name}/run:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: runMonitor
      summary: Run a monitor now
      security: [{token: ['monitors:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Monitor'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents:
    get:
      operationId: listIncidents
      summary: 'List incidents, the latest first'
      security: [{token: ['incidents:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: state, in: query, description: Any of these, schema: {type: array, items: {enum: [open, acknowledged, resolved]}}, explode: false}
        - {name: severity, in: query, description: Any of these, schema: {type: array, items: {enum: [info, warning, critical]}}, explode: false}
        - $ref: '#/components/parameters/rule'
        - {name: assignee, in: query, description: Who has it, schema: {type: string}}
        - {name: owner, in: query, description: 'The rule''s owner', schema: {type: string}}
        - $ref: '#/components/parameters/subject'
        - $ref: '#/components/parameters/suite'
        - $ref: '#/components/parameters/env'
        - $ref: '#/components/parameters/check'
        - $ref: '#/components/parameters/label'
        - $ref: '#/components/parameters/measure'
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/before'
      responses:
        '200': {description: 'A page, without timelines', content: {application/json: {schema: {$ref: '#/components/schemas/IncidentPage'}}}}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: openIncident
      summary: Open an incident by hand
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Opening'}}}}
      responses:
        '201': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getIncident
      summary: Show an incident with its timeline and the earlier ones of its signature
      security: [{token: ['incidents:read']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/ack:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: acknowledgeIncident
      summary: 'Acknowledge, which stops repeats'
      security: [{token: ['incidents:ack']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/resolve:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: resolveIncident
      summary: 'Resolve for good; needs `note`, and takes `rearm`'
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/assign:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: assignIncident
      summary: 'Assign; needs `assignee`'
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/comments:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: commentOnIncident
      summary: 'Comment; needs `text`'
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/subscribe:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: subscribeToIncident
      summary: 'Add `subscriber`, by default the caller'
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/incidents/{id}/unsubscribe:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: unsubscribeFromIncident
      summary: 'Remove `subscriber`, by default the caller'
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      requestBody: {$ref: '#/components/requestBodies/Triage'}
      responses:
        '200': {$ref: '#/components/responses/Incident'}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/deliveries:
    get:
      operationId: listDeliveries
      summary: 'List attempts to deliver, the latest first'
      security: [{token: ['incidents:read']}]
      parameters:
        - $ref: '#/components/parameters/project'
        - {name: id, in: query, description: 'A message''s id', schema: {type: string}}
        - {name: incident, in: query, description: An incident that it lists, schema: {type: string}}
        - {name: receiver, in: query, description: Its receiver, schema: {type: string}}
        - {name: channel, in: query, description: Its channel, schema: {type: string}}
        - {name: status, in: query, description: Any of these, schema: {type: array, items: {enum: [sent, failed, outcome_unknown, skipped_disabled, accepted]}}, explode: false}
        - $ref: '#/components/parameters/since'
        - $ref: '#/components/parameters/until'
        - $ref: '#/components/parameters/limit'
      responses:
        '200': {description: The attempts, content: {application/json: {schema: {$ref: '#/components/schemas/Deliveries'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/deliveries/{id}/retry:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    post:
      operationId: retryDelivery
      summary: Send a logged message again
      security: [{token: ['incidents:write']}]
      parameters: [{$ref: '#/components/parameters/project'}]
      responses:
        '200': {description: 'The new attempt, which may have failed', content: {application/json: {schema: {$ref: '#/components/schemas/Delivery'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/relay/{receiver}:
    parameters: [{name: receiver, in: path, required: true, schema: {type: string}}]
    post:
      operationId: relay
      summary: 'Take an external Alertmanager''s webhook, and send the receiver''s signed ones'
      security: [{token: ['alerts:write']}]
      requestBody: {required: true, content: {application/json: {}}}
      responses:
        '200': {description: How many alerts were relayed, content: {application/json: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/public/drift:
    get:
      operationId: publicDrift
      summary: 'List a public subject''s drift days'
      security: []
      parameters:
        - $ref: '#/components/parameters/project'
        - $ref: '#/components/parameters/subject'
      responses:
        '200': {description: The days, content: {application/json: {schema: {$ref: '#/components/schemas/Drift'}}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/backup:
    get:
      operationId: backup
      summary: Stream a copy of the whole store
      description: The token needs every project.
      security: [{token: ['admin']}]
      responses:
        '200': {description: 'What `qualm restore` reads', content: {application/octet-stream: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /api/v1/openapi.yaml:
    get:
      operationId: describe
      summary: This file
      security: [{token: ['alerts:read']}]
      responses:
        '200': {description: This file, content: {application/yaml: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /alertmanager/{path}:
    parameters: [{name: path, in: path, required: true, schema: {type: string}}]
    get:
      operationId: getAlertmanager
      summary: 'The embedded Alertmanager''s API, below api/v2/'
      description: The token needs every project.
      security: [{token: ['alerts:read']}]
      responses:
        '200': {description: As Alertmanager answers}
        default: {$ref: '#/components/responses/Refusal'}
    post:
      operationId: postAlertmanager
      summary: 'The embedded Alertmanager''s API, below api/v2/'
      description: The token needs every project.
      security: [{token: ['alerts:write']}]
      responses:
        '200': {description: As Alertmanager answers}
        default: {$ref: '#/components/responses/Refusal'}
    delete:
      operationId: deleteAlertmanager
      summary: 'The embedded Alertmanager''s API, below api/v2/'
      description: The token needs every project.
      security: [{token: ['alerts:write']}]
      responses:
        '200': {description: As Alertmanager answers}
        default: {$ref: '#/components/responses/Refusal'}
  /metrics:
    get:
      operationId: metrics
      summary: 'The metrics of the token''s projects, and qualm''s own'
      security: [{token: ['metrics:read']}]
      parameters:
        - name: 'collect[]'
          in: query
          description: The parts to scrape. All by default.
          schema: {type: array, items: {type: string, enum: [series, rules, health]}}
      responses:
        '200': {description: A scrape, content: {text/plain: {}}}
        default: {$ref: '#/components/responses/Refusal'}
  /debug/pprof/{path}:
    parameters: [{name: path, in: path, required: true, schema: {type: string}}]
    get:
      operationId: profile
      summary: 'Go''s runtime profiles'
      description: The token needs every project.
      security: [{token: ['admin']}]
      responses:
        '200': {description: As net/http/pprof answers}
        default: {$ref: '#/components/responses/Refusal'}
  /-/reload:
    post:
      operationId: reload
      summary: Reload the configuration; needs --web.enable-lifecycle
      description: The token needs every project.
      security: [{token: ['admin']}]
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Refusal'}
  /-/healthy:
    get:
      operationId: healthy
      summary: Whether the process is alive
      security: []
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Refusal'}
  /-/ready:
    get:
      operationId: ready
      summary: Whether it takes results
      security: []
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Refusal'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    project: {name: project, in: query, schema: {type: string, default: default}}
    subject: {name: subject, in: query, schema: {type: string}}
    suite: {name: suite, in: query, schema: {type: string}}
    env: {name: env, in: query, schema: {type: string}}
    check: {name: check, in: query, schema: {type: string}}
    run: {name: run, in: query, schema: {type: string}}
    rule: {name: rule, in: query, schema: {type: string}}
    measure: {name: measure, in: query, description: The label of a drift rule's groups, schema: {type: string}}
    label: {name: label, in: query, description: 'NAME=VALUE, any number of times', schema: {type: array, items: {type: string}}}
    since: {name: since, in: query, description: 'RFC 3339, Unix seconds, or how long ago, such as 7d', schema: {type: string}}
    until: {name: until, in: query, description: 'As since, but not included', schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    before: {name: before, in: query, description: The `next` of the page before, schema: {type: string}}
  requestBodies:
    Results:
      description: One result, an array, JSON Lines or a known tool's file, gzipped or not, of at most 64 MiB unpacked
      content:
        application/json: {schema: {oneOf: [{$ref: '#/components/schemas/Result'}, {type: array, items: {$ref: '#/components/schemas/Result'}}]}}
        '*/*': {}
    OTLP: {required: true, content: {application/x-protobuf: {}, application/json: {}}}
    Rule: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Rule'}}, application/yaml: {schema: {$ref: '#/components/schemas/Rule'}}}}
    Triage: {content: {application/json: {schema: {$ref: '#/components/schemas/Triage'}}}}
  responses:
    Refusal:
      description: What is wrong, and how to fix it
      headers: {Retry-After: {description: 'Seconds to wait, where waiting helps', schema: {type: integer}}}
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
    Done: {description: What was done, content: {application/json: {schema: {type: object, required: [message], properties: {message: {type: string}}}}}}
    Text: {description: One sentence, content: {text/plain: {}}}
    OTLP: {description: 'OTLP''s answer, with any partial success', content: {application/x-protobuf: {}, application/json: {}}}
    Rule: {description: The rule, content: {application/json: {schema: {$ref: '#/components/schemas/Rule'}}}}
    Monitor: {description: The monitor, content: {application/json: {schema: {$ref: '#/components/schemas/Monitor'}}}}
    Incident: {description: 'The incident; without incidents:read, only its id and state', content: {application/json: {schema: {$ref: '#/components/schemas/Incident'}}}}
  schemas:
    Time: {type: [string, 'null'], format: date-time}
    Number: {type: [number, 'null']}
    Labels: {type: object, additionalProperties: {type: string}}
    Names: {type: array, items: {type: string}}
    Severity: {enum: [info, warning, critical]}
    GroupState: {enum: [ok, pending, firing, cooldown, suppressed, disabled]}
    Result:
      type: object
      required: [subject]
      properties:
        subject: {type: string}
        check: {type: string}
        suite: {type: string}
        env: {type: string}
        run: {type: string}
        case: {type: string}
        grade: {type: string}
        error: {type: string}
        reason: {type: string}
        url: {type: string}
        version: {type: string}
        judge: {type: string}
        id: {type: string}
        labels: {$ref: '#/components/schemas/Labels'}
        score: {type: number}
        latency: {type: number}
        cost: {type: number}
        reported_cost: {type: number}
        tokens: {type: number}
        pass: {type: boolean}
        skip: {type: boolean}
        human: {type: boolean}
        simulated: {type: boolean}
        'n': {type: integer}
        time: {type: [string, number], description: RFC 3339 or Unix seconds}
    Stored:
      type: object
      required: [accepted, duplicates, history, open_runs]
      properties:
        accepted: {type: integer}
        duplicates: {type: integer}
        history: {type: integer}
        left_out: {type: integer, description: 'Of those accepted, how many are not judged because their series would pass the limit'}
        open_runs: {type: integer}
        more_events: {type: integer}
        assumptions: {type: array, items: {type: string}, description: What is taken to be good in new checks that declare no direction.}
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}
        warnings: {$ref: '#/components/schemas/Names'}
    Event:
      type: object
      required: [event, rule]
      properties:
        time: {$ref: '#/components/schemas/Time'}
        event: {enum: [firing, repeated, recovered, cleared]}
        rule: {type: string}
        measure: {type: string}
        incident: {type: string}
        notice: {type: string}
        summary: {type: string}
        labels: {$ref: '#/components/schemas/Labels'}
        value: {$ref: '#/components/schemas/Number'}
        limit: {$ref: '#/components/schemas/Number'}
        z: {$ref: '#/components/schemas/Number'}
        severity: {$ref: '#/components/schemas/Severity'}
        note: {type: boolean, description: 'The incident is a note, which pages nobody'}
    GateReport:
      type: object
      description: 'Also each breach, and the newly failing cases'
      required: [verdict, summary]
      properties:
        verdict: {type: string}
        summary: {type: string}
    SeriesPage:
      type: object
      required: [series, total]
      properties:
        series: {type: array, items: {$ref: '#/components/schemas/Series'}}
        total: {type: integer}
    Series:
      type: object
      required: [labels, results]
      properties:
        labels: {$ref: '#/components/schemas/Labels'}
        results: {type: object, description: Counts by outcome, additionalProperties: {type: number}}
        first_result: {$ref: '#/components/schemas/Time'}
        last_result: {$ref: '#/components/schemas/Time'}
        last_score: {$ref: '#/components/schemas/Number'}
        run_score: {$ref: '#/components/schemas/Number'}
        run_pass_ratio: {$ref: '#/components/schemas/Number'}
        last_run: {type: string}
        version: {type: string}
        judge: {type: string}
    RunKey:
      type: object
      required: [subject]
      properties:
        subject: {type: string}
        suite: {type: string}
        env: {type: string}
        run: {type: string}
    Run:
      type: object
      description: 'Also the run''s counts and measures'
      required: [subject, run, time]
      properties:
        subject: {type: string}
        suite: {type: string}
        env: {type: string}
        run: {type: string}
        version: {type: string}
        time: {$ref: '#/components/schemas/Time'}
        complete: {type: boolean}
        history: {type: boolean}
        pinned: {type: boolean}
        shards: {type: integer}
        shards_arrived: {type: integer}
        checks: {type: array, items: {type: object}}
    RunPage:
      type: object
      required: [runs]
      properties:
        runs: {type: array, items: {$ref: '#/components/schemas/Run'}}
        next: {type: string}
    Baselines:
      type: object
      required: [baselines]
      properties:
        baselines: {type: array, items: {$ref: '#/components/schemas/Baseline'}}
    Baseline:
      type: object
      required: [subject, run, pinned_at]
      properties:
        subject: {type: string}
        suite: {type: string}
        env: {type: string}
        run: {type: string}
        time: {$ref: '#/components/schemas/Time'}
        pinned_at: {$ref: '#/components/schemas/Time'}
    Why:
      type: object
      required: [groups, total, explanation]
      properties:
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}}
        total: {type: integer}
        explanation: {type: string}
    Group:
      type: object
      required: [rule, labels, state, outcome, explanation, steps]
      properties:
        rule: {type: string}
        outcome: {type: string}
        explanation: {type: string}
        incident: {type: string}
        labels: {$ref: '#/components/schemas/Labels'}
        state: {$ref: '#/components/schemas/GroupState'}
        too_late: {type: integer}
        delivery: {type: object, description: Where the alert goes and what stands in its way}
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}}
    Finding:
      type: object
      required: [measure, outcome, explanation]
      properties:
        measure: {type: string}
        outcome: {type: string}
        explanation: {type: string}
        baseline_origin: {type: string}
        baseline_run: {type: string}
        value: {$ref: '#/components/schemas/Number'}
        limit: {$ref: '#/components/schemas/Number'}
        baseline: {$ref: '#/components/schemas/Number'}
        z: {$ref: '#/components/schemas/Number'}
        samples: {type: number}
        baseline_samples: {type: number}
        errors: {type: number}
    Step:
      allOf: [{$ref: '#/components/schemas/Finding'}]
      properties:
        time: {$ref: '#/components/schemas/Time'}
        since: {$ref: '#/components/schemas/Time'}
        state: {$ref: '#/components/schemas/GroupState'}
        streak: {type: integer}
        run: {type: string}
        window: {type: object, properties: {from: {$ref: '#/components/schemas/Time'}, to: {$ref: '#/components/schemas/Time'}}}
        conditions: {type: array, items: {$ref: '#/components/schemas/Finding'}}
    Evidence:
      allOf: [{$ref: '#/components/schemas/Step'}]
      properties:
        streak_needed: {type: integer}
        streak_of: {type: integer}
        runs: {$ref: '#/components/schemas/Names'}
        day: {type: string}
        version: {type: string}
        signature: {type: string}
        version_change: {type: object, properties: {from: {type: string}, to: {type: string}, at: {$ref: '#/components/schemas/Time'}}}
        slice: {$ref: '#/components/schemas/Labels'}
        coverage: {type: object, properties: {overall: {type: number}, check: {type: number}, judged: {type: number}}}
        worst: {type: array, items: {$ref: '#/components/schemas/Example'}}
    Example:
      type: object
      required: [check, outcome]
      properties:
        time: {$ref: '#/components/schemas/Time'}
        check: {type: string}
        case: {type: string}
        outcome: {type: string}
        reason: {type: string}
        url: {type: string}
        score: {$ref: '#/components/schemas/Number'}
    Rules:
      type: object
      required: [rules]
      properties:
        rules: {type: array, items: {$ref: '#/components/schemas/Rule'}}
    Rule:
      type: object
      description: With every key that a rule has in the configuration. What is read-only is ignored when it is sent back.
      properties:
        alert: {type: string, description: The name}
        enabled: {type: boolean}
        severity: {$ref: '#/components/schemas/Severity'}
        name: {type: string, readOnly: true}
        kind: {type: string, readOnly: true}
        sentence: {type: string, readOnly: true}
        source: {enum: [file, api, starter], readOnly: true}
        states: {type: object, readOnly: true, description: How many groups are in each state, additionalProperties: {type: integer}}
        warnings: {type: array, readOnly: true, items: {type: string}}
    Monitors:
      type: object
      required: [monitors, suites]
      properties:
        monitors: {type: array, items: {$ref: '#/components/schemas/Monitor'}}
        suites: {type: [array, 'null'], items: {type: string}}
    Monitor:
      type: object
      properties:
        name: {type: string}
        suite: {type: string}
        schedule: {type: string}
        start: {type: string}
        end: {type: string}
        owner: {type: string}
        paused: {type: boolean}
        severity: {$ref: '#/components/schemas/Severity'}
        source: {type: string, readOnly: true}
        state: {type: string, readOnly: true}
        incident: {type: string, readOnly: true}
        next_run_at: {$ref: '#/components/schemas/Time'}
        last_completed_at: {$ref: '#/components/schemas/Time'}
        completed_runs: {type: integer, readOnly: true}
        failed_runs: {type: integer, readOnly: true}
        runs: {type: array, readOnly: true, items: {type: object}}
    Incident:
      type: object
      required: [id, state]
      properties:
        id: {type: string}
        url: {type: string}
        rule: {type: string}
        kind: {type: string}
        notice: {type: string}
        summary: {type: string}
        detail: {type: string}
        note: {type: string}
        assignee: {type: string}
        severity: {$ref: '#/components/schemas/Severity'}
        labels: {$ref: '#/components/schemas/Labels'}
        state: {enum: [open, acknowledged, resolved]}
        opened_at: {$ref: '#/components/schemas/Time'}
        cleared_at: {$ref: '#/components/schemas/Time'}
        resolved_at: {$ref: '#/components/schemas/Time'}
        resolution: {$ref: '#/components/schemas/Resolution'}
        fire_count: {type: integer}
        acknowledged_by: {$ref: '#/components/schemas/Names'}
        subscribers: {$ref: '#/components/schemas/Names'}
        evidence: {$ref: '#/components/schemas/Evidence'}
        timeline: {type: array, items: {$ref: '#/components/schemas/Change'}}
        earlier: {type: array, items: {$ref: '#/components/schemas/EarlierIncident'}}
    Resolution: {enum: [recovered, operator, disabled, rule_removed, expired]}
    Change:
      type: object
      required: [time, author, action]
      properties:
        time: {$ref: '#/components/schemas/Time'}
        author: {type: string}
        action: {type: string}
        text: {type: string}
    EarlierIncident:
      type: object
      required: [id, resolution, note]
      properties:
        id: {type: string}
        note: {type: string}
        opened_at: {$ref: '#/components/schemas/Time'}
        resolved_at: {$ref: '#/components/schemas/Time'}
        resolution: {$ref: '#/components/schemas/Resolution'}
    IncidentPage:
      type: object
      required: [incidents, counters]
      properties:
        incidents: {type: array, items: {$ref: '#/components/schemas/Incident'}}
        next: {type: string}
        counters: {$ref: '#/components/schemas/Counters'}
    Counters:
      type: object
      required: [open_critical, open_warning, open_info, last_7_days, enabled_rules]
      properties:
        open_critical: {type: integer}
        open_warning: {type: integer}
        open_info: {type: integer}
        last_7_days: {type: integer}
        enabled_rules: {type: integer}
    Opening:
      type: object
      required: [summary]
      properties:
        summary: {type: string}
        detail: {type: string}
        severity: {$ref: '#/components/schemas/Severity'}
        labels: {$ref: '#/components/schemas/Labels'}
        author: {type: string, description: 'Who acts, where there are no tokens to tell'}
    Triage:
      type: object
      properties:
        note: {type: string}
        text: {type: string, description: The same as note}
        rearm: {type: boolean, description: Start the group afresh instead of suppressing it}
        assignee: {type: string, description: Empty for nobody}
        subscriber: {type: string}
        author: {type: string, description: 'Who acts, where there are no tokens to tell'}
    Deliveries:
      type: object
      required: [deliveries]
      properties:
        deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
    Delivery:
      type: object
      required: [id, attempt, receiver, channel, event, status, time]
      properties:
        id: {type: string}
        receiver: {type: string}
        channel: {type: string}
        integration: {type: string}
        error: {type: string}
        detail: {type: string}
        attempt: {type: integer}
        event: {enum: [alert.firing, alert.resolved, alert.test, alert.digest, alert.note]}
        status: {enum: [sent, failed, outcome_unknown, skipped_disabled, accepted]}
        time: {$ref: '#/components/schemas/Time'}
        incidents: {type: [array, 'null'], items: {type: string}}
    Drift:
      type: object
      required: [drift]
      properties:
        drift: {type: array, items: {$ref: '#/components/schemas/DriftDay'}}
    DriftDay:
      type: object
      required: [measure, day, direction]
      properties:
        measure: {type: string}
        day: {type: string, format: date}
        direction: {enum: [up, down]}
