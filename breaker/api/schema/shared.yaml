# The parts of the OpenAPI document that belong to no one route.
info:
  title: Breaker
  license: {name: MIT, identifier: MIT}
  description: |
    Agents ask before they act, and report afterwards. People read what was stopped, and decide.

    Send `Authorization: Bearer TOKEN`: an agent token on the agent API, and a personal token everywhere
    else. Bodies are JSON, up to 4 MiB. An unknown field is an error, numbers may come as strings, and
    `null` means absent. Answers give quantities as decimal strings, and times in RFC 3339.

tags:
  - {name: agents, description: "The agent API. An agent token works here, and nowhere else."}
  - {name: trips, description: "A trip is one opening of a subject's breaker. Only a person closes it."}
  - {name: kills, description: "A separate latch, which also cancels work in flight."}
  - {name: meters, description: "How close each subject is to its limits."}
  - {name: spend, description: "Who spent what."}
  - {name: actions, description: "What agents did."}
  - {name: audit, description: "Every stop and resume, in a tamper-evident chain."}
  - {name: fleets, description: "A fleet is the agents under one policy."}
  - {name: tokens, description: "A token's secret is shown once, and stored hashed."}
  - {name: channels, description: "Where a fleet's notifications go."}
  - {name: me, description: "The caller."}
  - {name: monitoring, description: "For load balancers and Prometheus."}

paths:
  /healthz:
    get:
      operationId: health
      summary: Check that the server can decide
      tags: [monitoring]
      security: []
      responses:
        "200":
          description: The database answers.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}
        "503": {$ref: "#/components/responses/Error503"}
  /metrics:
    get:
      operationId: get_metrics
      summary: Read Prometheus metrics
      tags: [monitoring]
      security: [{personalToken: [read]}, {session: [read]}]
      responses:
        "200":
          description: Prometheus's text format.
          content: {text/plain: {schema: {type: string}}}
        "400": {$ref: "#/components/responses/Error400"}
        "401": {$ref: "#/components/responses/Error401"}
        "403": {$ref: "#/components/responses/Error403"}
        "503": {$ref: "#/components/responses/Error503"}

components:
  securitySchemes:
    agentToken:
      type: http
      scheme: bearer
      description: Belongs to one fleet, and may be pinned to one agent.
    personalToken:
      type: http
      scheme: bearer
      description: Has scopes out of `read`, `stop`, `resume` and `admin`, never more than its owner's role.
    session:
      type: apiKey
      in: cookie
      name: breaker_session
      description: The console's. To change anything, also send the `breaker_csrf` cookie in X-CSRFToken.

  responses:
    Error400:
      description: The input is wrong. `field` says where.
      content: &error {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Error401: {description: "The token is missing, unknown or revoked.", content: *error}
    Error403: {description: "The caller may not do this.", content: *error}
    Error404: {description: "What the request names does not exist.", content: *error}
    Error409: {description: "It conflicts with what has happened. `code` says how.", content: *error}
    Error413: {description: "The body, or a list in it, is too large.", content: *error}
    Error503: {description: "The server cannot decide, so the answer is no. Try again.", content: *error}

  schemas:
    Error:
      type: object
      required: [code, detail, field]
      properties:
        code:
          type: string
          description: >-
            For programs: `invalid`, `unauthorized`, `forbidden`, `csrf_failed`, `not_found`,
            `method_not_allowed`, `conflict`, `stale`, `no_room`, `probe_running`, `key_reused`,
            `too_many`, `too_large`, `unavailable` or `overloaded`. More may come.
        detail: {type: string, description: For people.}
        field: {type: [string, "null"], description: "The field, parameter or header at fault."}
        index: {type: integer, description: "In a list of reports: which one, from 0."}
        trip: {type: [string, "null"], description: "With `stale`: the subject's current trip, if any."}
        state: {type: string, description: "With `stale`: the state that a hold is in."}
        needed:
          type: object
          additionalProperties: {type: string, format: decimal}
          description: "With `no_room`: the least grant for each rule."
        suggested:
          type: object
          additionalProperties: {type: string, format: decimal}
          description: "With `no_room`: for each rule, a grant that leaves room for work to go on."
        problems:
          type: array
          description: A policy's mistakes.
          items:
            type: object
            required: [line, message]
            properties: {line: {type: integer}, message: {type: string}}
