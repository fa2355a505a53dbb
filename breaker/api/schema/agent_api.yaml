# The gate is not Django, so its routes are written out here. Tests hold its real answers to this file.
paths:
  /api/v1/permits:
    post:
      operationId: ask
      summary: Ask to act
      description: |
        Act only on 200. The permit reserves its estimates until it is reported, or until its `ttl` ends.
        While it is open, the same ask under the same `id` gets the same permit, unless a stop has come since.
      tags: [agents]
      security: &agents [{agentToken: []}]
      parameters:
        - name: wait
          in: query
          description: Seconds, cut to 60, for which a held ask stays open until a person decides.
          schema: {type: number, minimum: 0}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Ask"}
            example: {agent: billing, run: ticket-812, action: refund, target: stripe, cost: "0.30"}
      responses:
        "200":
          description: Act, and then report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Permit"}}}
        "403":
          description: "`denied`, or `capped` where waiting cannot help. Or an error, if the token may not ask this."
          content:
            application/json:
              schema: {anyOf: [{$ref: "#/components/schemas/Refusal"}, {$ref: "#/components/schemas/Error"}]}
        "423":
          description: "`killed`, `open` or `half_open`. Stop: only a person lifts this."
          content: &refusal {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
        "429":
          description: "`capped`, `reserved` or `held`. Wait for Retry-After, with jitter, and ask again."
          headers: {Retry-After: {required: true, description: Seconds., schema: {type: integer}}}
          content: *refusal
        "409": {$ref: "#/components/responses/Error409"}
        "413": {$ref: "#/components/responses/Error413"}
        <<: &errors
          "400": {$ref: "#/components/responses/Error400"}
          "401": {$ref: "#/components/responses/Error401"}
          "403": {$ref: "#/components/responses/Error403"}
          "503": {$ref: "#/components/responses/Error503"}

  /api/v1/reports:
    post:
      operationId: report
      summary: Report what happened
      description: |
        One report, or a list of up to 1,000. They are recorded even when the sender is stopped.
        A malformed report fails its whole list.
      tags: [agents]
      security: *agents
      parameters:
        - &strict
          name: strict
          in: query
          description: Turns "not allowed" into status 423, for `curl -f`.
          schema: {type: boolean}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - $ref: "#/components/schemas/Report"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Report"}}
            example: {id: 5f0c, outcome: ok, cost: "0.27"}
      responses:
        "200":
          description: Recorded. `allowed` says whether to go on.
          content: &receipt {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "423": {description: "With `strict`: recorded, and the sender must stop.", content: *receipt}
        "413": {$ref: "#/components/responses/Error413"}
        <<: *errors

  /api/v1/status:
    get:
      operationId: get_status
      summary: See whether you are stopped
      description: |
        With `version` and `wait`, it holds until the answer differs. That is how a kill reaches work in
        flight. Labels are given as `labels.KEY=VALUE`.
      tags: [agents]
      security: *agents
      parameters:
        - {name: agent, in: query, schema: {type: string, maxLength: 200}}
        - {name: run, in: query, schema: {type: string, maxLength: 200}}
        - {name: action, in: query, schema: {type: string, maxLength: 200}}
        - {name: target, in: query, schema: {type: string, maxLength: 200}}
        - {name: version, in: query, description: That of the last answer., schema: {type: string}}
        - {name: wait, in: query, description: "Seconds, cut to 60.", schema: {type: number, minimum: 0}}
        - *strict
      responses:
        "200":
          description: How things stand.
          content: &status {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "423": {description: "With `strict`: stopped.", content: *status}
        <<: *errors

  /v1/traces:
    post:
      operationId: export_traces
      summary: Report by OpenTelemetry
      description: |
        OTLP over HTTP, up to 100,000 spans and 64 MiB once unpacked. Spans of model calls and tool calls become
        reports, and others are ignored. Answers take OTLP's form, in the encoding of the request.
      tags: [agents]
      security: *agents
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TraceExport"}
            example: {resourceSpans: []}
          application/x-protobuf: &protobuf {}
      responses:
        "200":
          description: Recorded, but for any spans in `partialSuccess`.
          content:
            application/json: {schema: {$ref: "#/components/schemas/TraceReceipt"}}
            application/x-protobuf: *protobuf
        "400":
          description: The body is not a trace export.
          content: &otlp-error
            application/json:
              schema: {type: object, required: [message], properties: {message: {type: string}}}
            application/x-protobuf: *protobuf
        "401": {description: "The token is missing, unknown or revoked.", content: *otlp-error}
        "403": {description: This is not an agent token., content: *otlp-error}
        "413": {description: The export is too large., content: *otlp-error}
        "415": {description: Content-Type is neither of OTLP's., content: *otlp-error}
        "503": {description: The server cannot record now. Try again., content: *otlp-error}

components:
  schemas:
    Ask:
      type: object
      required: [agent, action]
      additionalProperties: false
      properties: &ask
        id:
          <<: &name {type: string, maxLength: 200}
          description: Your idempotency key, unique in the fleet. The server makes one if it is absent.
        agent: {<<: *name, description: A token that is pinned to an agent may leave it out.}
        action: {<<: *name, description: "The tool's name, or your name for the model call or hand-off."}
        kind: {type: string, enum: [tool, model, handoff], default: tool}
        run: {<<: *name, description: "The task, whichever agents work on it."}
        turn:
          <<: *name
          description: The person's message that it answers. Steps of different turns are not repeats of each other.
        target: {<<: *name, description: "What it touches. For a hand-off, the receiving agent."}
        labels: {type: object, maxProperties: 16, additionalProperties: *name}
        args: {description: "Any JSON. The server keeps a digest, and a short preview with secrets masked."}
        cost:
          <<: &quantity {type: [number, string], minimum: 0, maximum: 1000000000000}
          description: In US dollars.
        tokens: &count {type: [integer, string], minimum: 0, maximum: 1000000000000}
        amounts:
          type: object
          maxProperties: 16
          additionalProperties: *quantity
          description: Quantities that you name, for budgets on `amounts.NAME`.
        usage: {$ref: "#/components/schemas/Usage"}
        attempt: {<<: *count, default: 1, description: Above 1 is a retry.}
        context: {<<: *quantity, maximum: 1, description: The share of the context window in use.}
        ttl:
          type: [number, string]
          exclusiveMinimum: 0
          maximum: 86400
          default: 300
          description: Seconds until an unreported permit is lost, and charged its estimate.

    Report:
      type: object
      description: |
        With an `id` alone it settles that permit. With `agent` and `action` it tells of an action that
        never asked. With `agent` and `anomaly` it is an anomaly.
      additionalProperties: false
      properties:
        <<: *ask
        id: {<<: *name, description: "The permit's, or your own: what is sent twice counts once."}
        at: {type: [string, number], description: "When it happened: RFC 3339 or Unix time."}
        outcome:
          type: string
          enum: [ok, error, rejected, empty, cancelled]
          description: By default `ok`, or `error` if `error` holds a message.
        result: {description: "Any JSON, kept like `args`."}
        error: {description: "Any JSON, kept like `args`."}
        anomaly: {<<: *name, description: The kind of anomaly.}
        detail: {description: "More on the anomaly: any JSON."}

    Usage:
      type: object
      description: |
        A model call's tokens, which the server prices if `cost` is absent. The usage objects of OpenAI,
        Anthropic, Gemini, Bedrock and Cohere, with `model` added, are understood too.
      properties:
        model: *name
        input: {<<: *count, description: Includes `cached` and `cache_write`.}
        cached: *count
        cache_write: *count
        output: *count

    Permit:
      type: object
      required: [allowed, id, expires_at, probe, warnings]
      properties:
        allowed: {type: boolean, const: true}
        id: {type: string, description: Report under this.}
        expires_at: {type: string, format: date-time}
        probe: {type: boolean, description: It took a slot of a probe.}
        warnings:
          type: array
          description: Limits that are 80% used. This is the cue to wrap up.
          items: {$ref: "#/components/schemas/Warning"}
        note: {type: string, description: "The warnings as a short note for the model. Absent if there are none."}
        mode: {type: string, const: observe, description: Present only if the policy has `mode` `observe`.}

    Warning:
      type: object
      required: [rule, subject, used, limit]
      properties:
        rule: {type: string}
        subject: {type: string}
        used: {type: string, format: decimal}
        limit: {type: string, format: decimal}

    Refusal:
      type: object
      required: [allowed, reason, subject, rule, trip, detail, url]
      properties:
        allowed: {type: boolean, const: false}
        reason:
          type: string
          description: >-
            `killed`, `open`, `half_open`, `capped`, `reserved`, `held` or `denied`. Take any other for a stop.
        subject: {type: string}
        rule: {type: [string, "null"]}
        trip: {type: [string, "null"]}
        hold: {type: string, description: "Its id, with `held` and `denied`."}
        detail: {type: string, description: One sentence that a person or a model can act on.}
        url: {type: string, description: Where a person decides.}

    Receipt:
      type: object
      required: [recorded, duplicates, unknown, allowed, stops]
      properties:
        recorded: {type: integer}
        duplicates: {type: integer}
        unknown: {type: array, items: {type: string}, description: Ids that name no permit.}
        allowed: {type: boolean}
        stops: &stops {type: array, items: {$ref: "#/components/schemas/Refusal"}}
        note: {type: string, description: "Words for the model, if the last report came near a limit."}

    Status:
      type: object
      required: [allowed, stops, kills, version]
      properties:
        allowed: {type: boolean, description: A probe with slots left is allowed.}
        stops: *stops
        kills: {type: array, items: {type: string}, description: Every killed subject in the fleet.}
        version: {type: string}

    TraceExport:
      type: object
      description: OTLP's ExportTraceServiceRequest.
      properties:
        resourceSpans: {type: array, items: {type: object}}

    TraceReceipt:
      type: object
      description: OTLP's ExportTraceServiceResponse.
      properties:
        partialSuccess:
          type: object
          properties: {rejectedSpans: {type: string}, errorMessage: {type: string}}
