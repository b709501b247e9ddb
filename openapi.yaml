openapi: 3.1.0
info:
  title: Tailrace
  version: 0.2.0
  description: "Committed MySQL transactions over WebSocket, SSE and HTTP. The
    examples run on `tailrace demo`. A value in brackets comes from an earlier
    answer. If you leave it as it is, “Try it out” fetches one: the newest
    checkpoint, or a page or a dead letter of the consumer `demo`."
  license:
    name: MIT
    identifier: MIT
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The read token, the admin token or a JWT.
  schemas:
    Change:
      oneOf:
        - oneOf:
            - type: object
              properties:
                op:
                  type: string
                  const: insert
                schema:
                  type: string
                table:
                  type: string
                key:
                  anyOf:
                    - type: object
                      propertyNames:
                        type: string
                      additionalProperties: {}
                    - type: "null"
                  description: The primary key, or null for a table without one.
                after:
                  type: object
                  propertyNames:
                    type: string
                  additionalProperties: {}
              required:
                - op
                - schema
                - table
                - key
                - after
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: update
                schema:
                  type: string
                table:
                  type: string
                key:
                  anyOf:
                    - type: object
                      propertyNames:
                        type: string
                      additionalProperties: {}
                    - type: "null"
                  description: The primary key, or null for a table without one.
                before:
                  type: object
                  propertyNames:
                    type: string
                  additionalProperties: {}
                after:
                  type: object
                  propertyNames:
                    type: string
                  additionalProperties: {}
              required:
                - op
                - schema
                - table
                - key
                - before
                - after
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: delete
                schema:
                  type: string
                table:
                  type: string
                key:
                  anyOf:
                    - type: object
                      propertyNames:
                        type: string
                      additionalProperties: {}
                    - type: "null"
                  description: The primary key, or null for a table without one.
                before:
                  type: object
                  propertyNames:
                    type: string
                  additionalProperties: {}
              required:
                - op
                - schema
                - table
                - key
                - before
              additionalProperties: false
        - oneOf:
            - type: object
              properties:
                op:
                  type: string
                  enum:
                    - create
                    - alter
                    - truncate
                schema:
                  type: string
                table:
                  type:
                    - string
                    - "null"
                rowsChanged:
                  description: "On `alter`: false if no row can read differently. One that an
                    earlier release stored lacks it."
                  type: boolean
              required:
                - op
                - schema
                - table
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: drop
                schema:
                  description: Null for every schema.
                  type:
                    - string
                    - "null"
                table:
                  description: Null for every table, of the schema if one is named.
                  type:
                    - string
                    - "null"
              required:
                - op
                - schema
                - table
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: rename
                schema:
                  type:
                    - string
                    - "null"
                table:
                  type:
                    - string
                    - "null"
                to:
                  type: object
                  properties:
                    schema:
                      type:
                        - string
                        - "null"
                    table:
                      type:
                        - string
                        - "null"
                  required:
                    - schema
                    - table
                  additionalProperties: false
              required:
                - op
                - schema
                - table
                - to
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: cascade
                schema:
                  type:
                    - string
                    - "null"
                table:
                  type:
                    - string
                    - "null"
                foreignKey:
                  description: The parent and the rule. Absent where the gateway's account or the
                    token cannot see them.
                  type: object
                  properties:
                    schema:
                      type: string
                    table:
                      type: string
                    columns:
                      type: array
                      items:
                        type: string
                    parentColumns:
                      type: array
                      items:
                        type: string
                    onDelete:
                      type: string
                      enum:
                        - cascade
                        - set_null
                        - none
                    onUpdate:
                      type: string
                      enum:
                        - cascade
                        - set_null
                        - none
                  required:
                    - schema
                    - table
                    - columns
                    - parentColumns
                    - onDelete
                    - onUpdate
                  additionalProperties: false
              required:
                - op
                - schema
                - table
              additionalProperties: false
        - oneOf:
            - type: object
              properties:
                op:
                  type: string
                  const: reload
                schema:
                  description: Null for every schema.
                  type:
                    - string
                    - "null"
                table:
                  description: Null for every table, of the schema if one is named.
                  type:
                    - string
                    - "null"
                key:
                  anyOf:
                    - readOnly: true
                      type: array
                      items:
                        type: string
                    - type: "null"
                  description: The primary key's columns, or null for a table without one.
                columns:
                  readOnly: true
                  type: array
                  items:
                    readOnly: true
                    type: object
                    properties:
                      name:
                        type: string
                      type:
                        type: string
                        description: "As MySQL spells it: `bigint unsigned`, `decimal(12,2)`,
                          `enum('new','paid')`."
                      nullable:
                        type: boolean
                    required:
                      - name
                      - type
                      - nullable
                    additionalProperties: false
              required:
                - op
                - schema
                - table
              additionalProperties: false
            - type: object
              properties:
                op:
                  type: string
                  const: reloaded
                schema:
                  description: Null for every schema.
                  type:
                    - string
                    - "null"
                table:
                  description: Null for every table, of the schema if one is named.
                  type:
                    - string
                    - "null"
              required:
                - op
                - schema
                - table
              additionalProperties: false
    Error:
      type: object
      properties:
        type:
          type: string
          const: error
        code:
          type: string
        message:
          type: string
        retryable:
          type: boolean
        resumeFrom:
          description: "With `data_gap`: a checkpoint past the gap."
          type: string
      required:
        - type
        - code
        - message
        - retryable
      additionalProperties: false
    Message:
      oneOf:
        - type: object
          properties:
            type:
              type: string
              const: transaction
            checkpoint:
              type: string
              description: Opaque. Pass it as `from` to get everything after this message.
            gtid:
              type: string
            committedAt:
              type: string
            changes:
              type: array
              items:
                $ref: "#/components/schemas/Change"
            more:
              description: Set on every part of a large transaction but the last.
              type: boolean
              const: true
            deadLetter:
              description: Its id, when a consumer's dead letter is delivered again, out of
                order.
              type: string
          required:
            - type
            - checkpoint
            - gtid
            - committedAt
            - changes
          additionalProperties: false
        - type: object
          properties:
            type:
              type: string
              const: snapshot
            checkpoint:
              type: string
              description: Opaque. Pass it as `from` to get everything after this message.
            changes:
              type: array
              items:
                $ref: "#/components/schemas/Change"
            progress:
              type: object
              properties:
                tablesDone:
                  type: number
                tables:
                  type: number
                rows:
                  type: number
                estimatedRows:
                  type: number
              required:
                - tablesDone
                - tables
                - rows
                - estimatedRows
              additionalProperties: false
          required:
            - type
            - checkpoint
            - changes
          additionalProperties: false
        - type: object
          properties:
            type:
              type: string
              const: checkpoint
            checkpoint:
              type: string
              description: Opaque. Pass it as `from` to get everything after this message.
            upToDate:
              type: boolean
            state:
              type: string
              enum:
                - starting
                - streaming
                - stalled
                - reconnecting
                - halted
            warnings:
              description: Likely mistakes, a sentence each, such as a name or a value that
                matches nothing today. Absent if none.
              type: array
              items:
                type: string
          required:
            - type
            - checkpoint
            - upToDate
            - state
          additionalProperties: false
        - type: object
          properties:
            type:
              type: string
              const: halted
            checkpoint:
              anyOf:
                - type: string
                  description: Opaque. Pass it as `from` to get everything after this message.
                - type: "null"
              description: Null if the feed has never streamed.
            reason:
              type: string
          required:
            - type
            - checkpoint
            - reason
          additionalProperties: false
        - $ref: "#/components/schemas/Error"
    Page:
      type: object
      properties:
        messages:
          type: array
          items:
            $ref: "#/components/schemas/Message"
        checkpoint:
          anyOf:
            - type: string
              description: Opaque. Pass it as `from` to get everything after this message.
            - type: "null"
          description: Where the next page starts. Null if the feed has never streamed.
        upToDate:
          type: boolean
        lease:
          description: "For a named consumer: acknowledge the page with it."
          type: string
        warnings:
          description: Likely mistakes, a sentence each, such as a name or a value that
            matches nothing today. Absent if none.
          type: array
          items:
            type: string
      required:
        - messages
        - checkpoint
        - upToDate
      additionalProperties: false
    Consumer:
      type: object
      properties:
        name:
          type: string
        checkpoint:
          type: string
        lagBytes:
          type: number
          description: How much of the log lies past its position.
        lagMs:
          type: number
          description: The age of the oldest change that it has yet to acknowledge.
        headroomBytes:
          type: number
          description: How much more the log may grow before retention by size overtakes it.
        leased:
          type: boolean
        webhook:
          description: The endpoint's origin.
          type:
            - string
            - "null"
        deadLetters:
          type: number
          description: How many transactions it has set aside.
        lastError:
          anyOf:
            - type: object
              properties:
                at:
                  type: string
                message:
                  type: string
                checkpoint:
                  type: string
                  description: That of the first message of the page that fails, or else the
                    position.
                attempts:
                  type: number
                  description: How often that page has failed. 0 if the fault is not the
                    handler's.
                since:
                  type: string
                  description: When it first failed.
              required:
                - at
                - message
                - checkpoint
                - attempts
                - since
              additionalProperties: false
            - type: "null"
        tables:
          type: array
          items:
            type: string
        ops:
          type: array
          items:
            type: string
        columns:
          type: array
          items:
            type: string
        changed:
          type: array
          items:
            type: string
        where:
          type: object
          propertyNames:
            type: string
          additionalProperties: {}
        sync:
          type: boolean
        leaseMs:
          type: number
        maxAttempts:
          type: number
      required:
        - name
        - checkpoint
        - lagBytes
        - lagMs
        - headroomBytes
        - leased
        - webhook
        - deadLetters
        - lastError
        - leaseMs
      additionalProperties: false
paths:
  /v1/ws:
    get:
      summary: The feed over WebSocket
      tags:
        - Feed
      description: One message per text frame. A refusal is an `error` message and
        close code 4000 plus its HTTP status; a halt closes with 4503, and a
        shutdown with 1012.
      parameters:
        - schema:
            type: string
          in: query
          name: from
          required: false
          description: "`now` (the default without `sync`), `earliest`, `snapshot`, a
            time, or a checkpoint."
        - schema:
            type: array
            maxItems: 256
            items:
              type: string
          in: query
          name: tables
          required: false
          description: "Table patterns: `shop.orders,shop.item_*`. `!shop.audit` leaves
            tables out. Backticks quote odd names."
          example:
            - shop.orders
        - schema:
            type: array
            maxItems: 100
            items:
              type: string
              enum:
                - insert
                - update
                - delete
          in: query
          name: ops
          required: false
          description: "Row operations to keep: `insert,update,delete`."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: columns
          required: false
          description: "Columns to keep: `status,shop.orders.total`. Key columns always
            stay."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: changed
          required: false
          description: Of updates, keeps only those that changed one of these columns.
        - in: query
          name: where
          required: false
          content:
            application/json:
              schema:
                description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
                  value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt`
                  and `$lte`. All must hold, unless they stand in `$or`.'
                type: object
                propertyNames:
                  type: string
                additionalProperties: {}
              example:
                tenant:
                  - 1
                  - 2
                total:
                  $gte: 5
          description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
            value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt` and
            `$lte`. All must hold, unless they stand in `$or`.'
        - schema:
            type: string
          in: query
          name: sync
          required: false
          description: "For keeping a copy: whatever would leave a table stale reloads it.
            `from` then defaults to `snapshot`."
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: query
          name: consumer
          required: false
          description: "A named consumer, in place of all the above. Only a page moves it:
            a stream just looks."
        - schema:
            type: string
          in: query
          name: token
          required: false
          description: "For clients that cannot set `Authorization: Bearer`."
      responses:
        "101":
          description: Each text frame.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Message"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 409 `snapshot_invalidated`: A table was renamed, dropped or
            altered before the snapshot converged. Take a new one.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.

            - 410 `data_gap`: Changes are missing here. `resumeFrom` lies past
            them.

            - 429 `too_many_subscribers`: The gateway or the token has no room
            for one more. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 500 `log_corrupt`: The next part of the log is damaged, and is not
            served.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/sse:
    get:
      summary: The feed as server-sent events
      tags:
        - Feed
      description: One message per event, with its checkpoint as the `id`, so an
        EventSource resumes by itself.
      parameters:
        - schema:
            type: string
          in: query
          name: from
          required: false
          description: "`now` (the default without `sync`), `earliest`, `snapshot`, a
            time, or a checkpoint."
        - schema:
            type: array
            maxItems: 256
            items:
              type: string
          in: query
          name: tables
          required: false
          description: "Table patterns: `shop.orders,shop.item_*`. `!shop.audit` leaves
            tables out. Backticks quote odd names."
          example:
            - shop.orders
        - schema:
            type: array
            maxItems: 100
            items:
              type: string
              enum:
                - insert
                - update
                - delete
          in: query
          name: ops
          required: false
          description: "Row operations to keep: `insert,update,delete`."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: columns
          required: false
          description: "Columns to keep: `status,shop.orders.total`. Key columns always
            stay."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: changed
          required: false
          description: Of updates, keeps only those that changed one of these columns.
        - in: query
          name: where
          required: false
          content:
            application/json:
              schema:
                description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
                  value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt`
                  and `$lte`. All must hold, unless they stand in `$or`.'
                type: object
                propertyNames:
                  type: string
                additionalProperties: {}
              example:
                tenant:
                  - 1
                  - 2
                total:
                  $gte: 5
          description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
            value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt` and
            `$lte`. All must hold, unless they stand in `$or`.'
        - schema:
            type: string
          in: query
          name: sync
          required: false
          description: "For keeping a copy: whatever would leave a table stale reloads it.
            `from` then defaults to `snapshot`."
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: query
          name: consumer
          required: false
          description: "A named consumer, in place of all the above. Only a page moves it:
            a stream just looks."
        - schema:
            type: string
          in: query
          name: token
          required: false
          description: "For clients that cannot set `Authorization: Bearer`."
        - schema:
            type: string
          in: header
          name: last-event-id
          required: false
          description: A checkpoint. It beats `from`.
      responses:
        "200":
          description: Each event's `data`.
          content:
            text/event-stream:
              schema:
                $ref: "#/components/schemas/Message"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 409 `snapshot_invalidated`: A table was renamed, dropped or
            altered before the snapshot converged. Take a new one.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.

            - 410 `data_gap`: Changes are missing here. `resumeFrom` lies past
            them.

            - 429 `too_many_subscribers`: The gateway or the token has no room
            for one more. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 500 `log_corrupt`: The next part of the log is damaged, and is not
            served.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/barrier:
    post:
      summary: Wait for the log to have every write so far
      tags:
        - Feed
      description: Answers once the log has all that the source had committed when it
        was asked. 503 while halted.
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  checkpoint:
                    type: string
                required:
                  - checkpoint
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/changes:
    get:
      summary: One page of the feed
      tags:
        - Feed
      description: "Pass the page's `checkpoint` as the next `from`. An empty page
        advances it too. With `consumer`, the gateway keeps the position:
        acknowledge each page that has a `lease`."
      parameters:
        - schema:
            type: string
          in: query
          name: from
          required: false
          description: "`now` (the default without `sync`), `earliest`, `snapshot`, a
            time, or a checkpoint."
          example: earliest
        - schema:
            type: array
            maxItems: 256
            items:
              type: string
          in: query
          name: tables
          required: false
          description: "Table patterns: `shop.orders,shop.item_*`. `!shop.audit` leaves
            tables out. Backticks quote odd names."
          example:
            - shop.orders
        - schema:
            type: array
            maxItems: 100
            items:
              type: string
              enum:
                - insert
                - update
                - delete
          in: query
          name: ops
          required: false
          description: "Row operations to keep: `insert,update,delete`."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: columns
          required: false
          description: "Columns to keep: `status,shop.orders.total`. Key columns always
            stay."
        - schema:
            type: array
            maxItems: 4096
            items:
              type: string
          in: query
          name: changed
          required: false
          description: Of updates, keeps only those that changed one of these columns.
        - in: query
          name: where
          required: false
          content:
            application/json:
              schema:
                description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
                  value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt`
                  and `$lte`. All must hold, unless they stand in `$or`.'
                type: object
                propertyNames:
                  type: string
                additionalProperties: {}
              example:
                tenant:
                  - 1
                  - 2
                total:
                  $gte: 5
          description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
            value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt` and
            `$lte`. All must hold, unless they stand in `$or`.'
        - schema:
            type: string
          in: query
          name: sync
          required: false
          description: "For keeping a copy: whatever would leave a table stale reloads it.
            `from` then defaults to `snapshot`."
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: query
          name: consumer
          required: false
          description: "A named consumer, in place of all the above. Only a page moves it:
            a stream just looks."
        - schema:
            type: string
          in: query
          name: token
          required: false
          description: "For clients that cannot set `Authorization: Bearer`."
        - schema:
            default: 1000
            type: integer
            minimum: 1
            maximum: 100000
          in: query
          name: limit
          required: false
          description: The most messages in the page.
          example: 10
        - schema:
            default: 4000000
            type: number
            minimum: 1
          in: query
          name: maxBytes
          required: false
          description: The largest page, though it always has room for one message.
        - schema:
            default: 0
            type: integer
            minimum: 0
            maximum: 300000
          in: query
          name: waitMs
          required: false
          description: How long to wait for a change if there is none.
        - schema:
            type: string
          in: query
          name: until
          required: false
          description: A barrier's checkpoint. `waitMs` is then how long to wait for the
            log to reach it, and not for a change.
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Page"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 409 `snapshot_invalidated`: A table was renamed, dropped or
            altered before the snapshot converged. Take a new one.

            - 409 `consumer_busy`: Another pull holds the consumer's lease. Try
            again later.

            - 409 `consumer_stopped`: The consumer has 100 dead letters. Retry
            or discard one.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.

            - 410 `data_gap`: Changes are missing here. `resumeFrom` lies past
            them.

            - 429 `too_many_subscribers`: The gateway or the token has no room
            for one more. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 500 `log_corrupt`: The next part of the log is damaged, and is not
            served.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/tables:
    get:
      summary: The captured tables, with their keys and columns
      tags:
        - Feed
      description: As they are at the end of the log, and within the token's scope.
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  tables:
                    type: array
                    items:
                      readOnly: true
                      type: object
                      properties:
                        schema:
                          type: string
                        table:
                          type: string
                        key:
                          anyOf:
                            - readOnly: true
                              type: array
                              items:
                                type: string
                            - type: "null"
                          description: The primary key's columns, or null for a table without one.
                        columns:
                          readOnly: true
                          type: array
                          items:
                            readOnly: true
                            type: object
                            properties:
                              name:
                                type: string
                              type:
                                type: string
                                description: "As MySQL spells it: `bigint unsigned`, `decimal(12,2)`,
                                  `enum('new','paid')`."
                              nullable:
                                type: boolean
                            required:
                              - name
                              - type
                              - nullable
                            additionalProperties: false
                      required:
                        - schema
                        - table
                        - key
                        - columns
                      additionalProperties: false
                required:
                  - tables
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/dead-letters:
    get:
      summary: The transactions that a consumer has set aside, oldest first
      tags:
        - Consumers
      parameters:
        - schema:
            default: 0
            type: integer
            minimum: 0
            maximum: 2147483647
          in: query
          name: after
          required: false
          description: The `next` of the page before.
        - schema:
            default: 100
            type: integer
            minimum: 1
            maximum: 1000
          in: query
          name: limit
          required: false
          description: The most letters in the page, which also ends at about 4 MB.
        - schema:
            type: string
          in: query
          name: token
          required: false
          description: "For clients that cannot set `Authorization: Bearer`."
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  deadLetters:
                    type: array
                    items:
                      type: object
                      properties:
                        id:
                          type: string
                        at:
                          type: string
                        error:
                          type: string
                        retrying:
                          type: boolean
                          description: Whether it is being delivered again.
                        messages:
                          type: array
                          items:
                            $ref: "#/components/schemas/Message"
                      required:
                        - id
                        - at
                        - error
                        - retrying
                        - messages
                      additionalProperties: false
                  next:
                    description: "If there are more: pass it as `after`."
                    type: string
                required:
                  - deadLetters
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/dead-letters/{id}/retry:
    post:
      summary: Deliver a dead letter again
      tags:
        - Consumers
      description: It becomes the next page, with `deadLetter` on each message, and is
        gone once that is acknowledged.
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
        - schema:
            type: string
          in: path
          name: id
          required: true
          example: (the id of a dead letter)
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  retrying:
                    type: boolean
                    enum:
                      - true
                required:
                  - retrying
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/dead-letters/{id}:
    delete:
      summary: Discard a dead letter
      tags:
        - Consumers
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
        - schema:
            type: string
          in: path
          name: id
          required: true
          example: (the id of a dead letter)
      responses:
        "204":
          description: No Content
          content:
            application/json:
              schema:
                description: No Content
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers:
    get:
      summary: Every consumer's position, lag and last error
      tags:
        - Consumers
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  consumers:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        checkpoint:
                          type: string
                        lagBytes:
                          type: number
                          description: How much of the log lies past its position.
                        lagMs:
                          type: number
                          description: The age of the oldest change that it has yet to acknowledge.
                        headroomBytes:
                          type: number
                          description: How much more the log may grow before retention by size overtakes
                            it.
                        leased:
                          type: boolean
                        webhook:
                          description: The endpoint's origin.
                          type:
                            - string
                            - "null"
                        deadLetters:
                          type: number
                          description: How many transactions it has set aside.
                        lastError:
                          anyOf:
                            - type: object
                              properties:
                                at:
                                  type: string
                                message:
                                  type: string
                                checkpoint:
                                  type: string
                                  description: That of the first message of the page that fails, or else the
                                    position.
                                attempts:
                                  type: number
                                  description: How often that page has failed. 0 if the fault is not the
                                    handler's.
                                since:
                                  type: string
                                  description: When it first failed.
                              required:
                                - at
                                - message
                                - checkpoint
                                - attempts
                                - since
                              additionalProperties: false
                            - type: "null"
                      required:
                        - name
                        - checkpoint
                        - lagBytes
                        - lagMs
                        - headroomBytes
                        - leased
                        - webhook
                        - deadLetters
                        - lastError
                      additionalProperties: false
                required:
                  - consumers
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}:
    get:
      summary: One consumer, with its filter
      tags:
        - Consumers
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consumer"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
    put:
      summary: Create a consumer, or change its settings
      tags:
        - Consumers
      description: "`from` counts only for a new consumer, so repeating the request
        keeps the position."
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                tables:
                  description: "Table patterns: `shop.orders,shop.item_*`. `!shop.audit` leaves
                    tables out. Backticks quote odd names."
                  type: array
                  maxItems: 256
                  items:
                    type: string
                ops:
                  description: "Row operations to keep: `insert,update,delete`."
                  type: array
                  maxItems: 100
                  items:
                    type: string
                    enum:
                      - insert
                      - update
                      - delete
                columns:
                  description: "Columns to keep: `status,shop.orders.total`. Key columns always
                    stay."
                  type: array
                  maxItems: 4096
                  items:
                    type: string
                changed:
                  description: Of updates, keeps only those that changed one of these columns.
                  type: array
                  maxItems: 4096
                  items:
                    type: string
                where:
                  description: 'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a
                    value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt`
                    and `$lte`. All must hold, unless they stand in `$or`.'
                  type: object
                  propertyNames:
                    type: string
                  additionalProperties: {}
                sync:
                  description: "For keeping a copy: whatever would leave a table stale reloads it.
                    `from` then defaults to `snapshot`."
                  type: string
                leaseMs:
                  description: How long a pull has to acknowledge its page.
                  default: 30000
                  type: integer
                  minimum: 1
                  maximum: 86400000
                maxAttempts:
                  description: Sets a transaction aside once it has failed this often. By default
                    nothing is ever skipped.
                  type: string
                webhook:
                  description: Posts the pages to an endpoint, in place of pulls.
                  anyOf:
                    - type: object
                      properties:
                        url:
                          type: string
                          maxLength: 4096
                          format: uri
                        secret:
                          type: string
                          description: "`whsec_` and then a key in base64. It is never shown again."
                        headers:
                          description: Sent with each post, and never shown again.
                          type: object
                          propertyNames:
                            type: string
                          additionalProperties:
                            type: string
                        maxBytes:
                          description: The largest page, though it always has room for one message.
                          default: 1000000
                          type: number
                          minimum: 1
                        timeoutMs:
                          description: How long the endpoint has to answer.
                          default: 15000
                          type: integer
                          minimum: 1
                          maximum: 900000
                      required:
                        - url
                        - secret
                      additionalProperties: false
                    - type: "null"
                from:
                  description: "`now`, `earliest`, `snapshot`, a time such as
                    `2027-01-04T12:00:00Z`, or a checkpoint: everything after
                    it."
                  type: string
              additionalProperties: false
            example:
              from: snapshot
              tables:
                - shop.products
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: reports
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consumer"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.

            - 413 `request_too_large`: The request is past a stated limit.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
    delete:
      summary: Delete a consumer
      tags:
        - Consumers
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: reports
      responses:
        "204":
          description: No Content
          content:
            application/json:
              schema:
                description: No Content
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/ack:
    post:
      summary: Acknowledge a page
      tags:
        - Consumers
      description: Durable before it answers, forward only, and safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                checkpoint:
                  type: string
                lease:
                  type: string
              required:
                - checkpoint
                - lease
              additionalProperties: false
            example:
              lease: (the lease of a page from GET /v1/changes?consumer=demo)
              checkpoint: (that page's checkpoint)
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consumer"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 409 `lease_lost`: The lease has passed to another pull.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/nack:
    post:
      summary: Give a page back
      tags:
        - Consumers
      description: Frees the page at once, and counts as a failed attempt. Safe to repeat.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                lease:
                  type: string
                error:
                  description: What went wrong. Its first 1,000 characters are kept.
                  type:
                    - string
                    - "null"
              required:
                - lease
              additionalProperties: false
            example:
              lease: (the lease of a page from GET /v1/changes?consumer=demo)
              error: The search service is down.
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consumer"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 401 `token_expired`: The token is past its `exp`. Resume with a
            new one.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 409 `lease_lost`: The lease has passed to another pull.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/consumers/{name}/seek:
    post:
      summary: Move a consumer
      tags:
        - Consumers
      description: The way past a gap, or a page that cannot be handled. It ends the lease.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                from:
                  type: string
              required:
                - from
              additionalProperties: false
            example:
              from: earliest
      parameters:
        - schema:
            type: string
            pattern: ^[a-z\d][\w.-]{0,99}$
          in: path
          name: name
          required: true
          example: demo
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Consumer"
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 404 `not_found`: There is no such route or consumer.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /health:
    get:
      summary: 200 while streaming, else 503
      tags:
        - State
      security: []
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  state:
                    type: string
                    enum:
                      - starting
                      - streaming
                      - stalled
                      - reconnecting
                      - halted
                  terminal:
                    type: boolean
                  reason:
                    type: string
                  problem:
                    description: Why it is not streaming, in one sentence.
                    type: string
                required:
                  - state
                  - terminal
                additionalProperties: false
                description: OK
        "503":
          description: Service Unavailable
          content:
            application/json:
              schema:
                type: object
                properties:
                  state:
                    type: string
                    enum:
                      - starting
                      - streaming
                      - stalled
                      - reconnecting
                      - halted
                  terminal:
                    type: boolean
                  reason:
                    type: string
                  problem:
                    description: Why it is not streaming, in one sentence.
                    type: string
                required:
                  - state
                  - terminal
                additionalProperties: false
                description: Service Unavailable
  /livez:
    get:
      summary: 200 while the process runs, halted or not
      tags:
        - State
      security: []
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok:
                    type: boolean
                required:
                  - ok
                additionalProperties: false
                description: OK
  /readyz:
    get:
      summary: 200 while the log can be read, halted or not
      tags:
        - State
      description: 503 before the log has begun, while it is damaged, and while its
        disk does not answer.
      security: []
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok:
                    type: boolean
                required:
                  - ok
                additionalProperties: false
                description: OK
        "503":
          description: Service Unavailable
          content:
            application/json:
              schema:
                type: object
                properties:
                  ok:
                    type: boolean
                required:
                  - ok
                additionalProperties: false
                description: Service Unavailable
  /halt:
    get:
      summary: Why the feed halted, and what to do
      tags:
        - State
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                anyOf:
                  - type: object
                    properties:
                      id:
                        type: string
                        description: Which halt this is. Send it as `haltId` when you resume.
                      reason:
                        type: string
                      message:
                        type: string
                      at:
                        type: string
                      loss:
                        type: string
                        description: Whether data is lost.
                      remedy:
                        type: string
                      checkpoint:
                        type:
                          - string
                          - "null"
                      gtidSet:
                        type:
                          - string
                          - "null"
                      details:
                        type: object
                        propertyNames:
                          type: string
                        additionalProperties:
                          anyOf:
                            - type: string
                            - type: number
                            - readOnly: true
                              type: array
                              items:
                                type: string
                      halted:
                        type: boolean
                        enum:
                          - true
                      choices:
                        type: array
                        items:
                          type: string
                          enum:
                            - retry
                            - acceptGap
                            - toNow
                        description: The ways of resuming that can work, the one that loses least first.
                          `retry` is a plain resume, once the cause is mended.
                          It is absent where the gateway would meet the same
                          transaction with the same settings.
                      skips:
                        description: What `acceptGap` would step over, where that is known.
                        type: object
                        properties:
                          gtids:
                            description: "The GTIDs that were skipped: empty if none, null if that is not
                              known."
                            type:
                              - string
                              - "null"
                          tables:
                            anyOf:
                              - readOnly: true
                                type: array
                                items:
                                  type: object
                                  properties:
                                    schema:
                                      type: string
                                    table:
                                      type: string
                                  required:
                                    - schema
                                    - table
                                  additionalProperties: false
                              - type: "null"
                            description: The captured tables that are known to have lost changes, or null if
                              that is not known.
                          tablesComplete:
                            type: boolean
                            description: Whether it is certain that no other table has lost any.
                        required:
                          - gtids
                          - tables
                          - tablesComplete
                        additionalProperties: false
                    required:
                      - id
                      - reason
                      - message
                      - at
                      - loss
                      - remedy
                      - checkpoint
                      - gtidSet
                      - details
                      - halted
                      - choices
                    additionalProperties: false
                  - type: object
                    properties:
                      halted:
                        type: boolean
                        enum:
                          - false
                    required:
                      - halted
                    additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /halt/resume:
    post:
      summary: Clear a halt
      tags:
        - State
      description: Starts a new pipeline, which checks everything again and may halt
        again. With no halt it does nothing, except that `acceptGap` lets a
        publisher go on whose log lacks the end of its stream.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                acceptGap:
                  default: false
                  description: Step over what this halt stands for, and write the gap into the
                    log.
                  type: boolean
                toNow:
                  default: false
                  description: "With `acceptGap`: step over everything up to the source's present
                    position."
                  type: boolean
                haltId:
                  description: "The `id` of the halt that you read. If that no longer stands: 409
                    `halt_changed`."
                  type: string
              additionalProperties: false
            example:
              acceptGap: false
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  resumed:
                    type: boolean
                  state:
                    type: string
                    enum:
                      - starting
                      - streaming
                      - stalled
                      - reconnecting
                      - halted
                required:
                  - resumed
                  - state
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 409 `halt_changed`: That halt no longer stands, and nothing was
            resumed. Read the state again.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/status:
    get:
      summary: Position, lag, budgets, log and subscribers
      tags:
        - State
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  state:
                    type: string
                    enum:
                      - starting
                      - streaming
                      - stalled
                      - reconnecting
                      - halted
                  reason:
                    description: Why it is halted.
                    type: string
                  problem:
                    description: Why it is not streaming, in one sentence.
                    type: string
                  checkpoint:
                    type:
                      - string
                      - "null"
                  gtidSet:
                    description: All that is durable in the log.
                    type:
                      - string
                      - "null"
                  upToDate:
                    type: boolean
                  lagMs:
                    description: How long the source has had something that the log lacks.
                    type:
                      - number
                      - "null"
                  budgets:
                    type: object
                    properties:
                      commandRetries:
                        type: object
                        properties:
                          used:
                            type: number
                          max:
                            type: number
                        required:
                          - used
                          - max
                        additionalProperties: false
                      reconnectCycles:
                        type: object
                        properties:
                          used:
                            type: number
                          max:
                            type: number
                        required:
                          - used
                          - max
                        additionalProperties: false
                    required:
                      - commandRetries
                      - reconnectCycles
                    additionalProperties: false
                  log:
                    type: object
                    properties:
                      bytes:
                        type: number
                      maxBytes:
                        type: number
                      segments:
                        type: number
                      ageMs:
                        type: number
                        description: The age of the oldest segment.
                    required:
                      - bytes
                      - maxBytes
                      - segments
                      - ageMs
                    additionalProperties: false
                  gaps:
                    type: array
                    items:
                      type: object
                      properties:
                        at:
                          type: string
                          description: When it was accepted.
                        reason:
                          type: string
                          description: The reason of the halt that was stepped over.
                        gtids:
                          description: "The GTIDs that were skipped: empty if none, null if that is not
                            known."
                          type:
                            - string
                            - "null"
                        tables:
                          anyOf:
                            - readOnly: true
                              type: array
                              items:
                                type: object
                                properties:
                                  schema:
                                    type: string
                                  table:
                                    type: string
                                required:
                                  - schema
                                  - table
                                additionalProperties: false
                            - type: "null"
                          description: The captured tables that are known to have lost changes, or null if
                            that is not known.
                        tablesComplete:
                          type: boolean
                          description: Whether it is certain that no other table has lost any.
                      required:
                        - at
                        - reason
                        - gtids
                        - tables
                        - tablesComplete
                      additionalProperties: false
                    description: Each accepted gap that the log still holds, the oldest first.
                  totals:
                    type: object
                    properties:
                      transactions:
                        type: number
                      changes:
                        type: number
                      bytes:
                        type: number
                    required:
                      - transactions
                      - changes
                      - bytes
                    additionalProperties: false
                    description: Written to the log since the process started.
                  subscribers:
                    type: object
                    properties:
                      total:
                        type: number
                      ws:
                        type: number
                      sse:
                        type: number
                      poll:
                        type: number
                      slowest:
                        type: array
                        items:
                          type: object
                          properties:
                            transport:
                              type: string
                            since:
                              type: string
                            lagBytes:
                              type: number
                          required:
                            - transport
                            - since
                            - lagBytes
                          additionalProperties: false
                        description: The twenty that are furthest behind.
                    required:
                      - total
                      - ws
                      - sse
                      - poll
                      - slowest
                    additionalProperties: false
                  consumers:
                    type: array
                    items:
                      type: object
                      properties:
                        name:
                          type: string
                        checkpoint:
                          type: string
                        lagBytes:
                          type: number
                          description: How much of the log lies past its position.
                        lagMs:
                          type: number
                          description: The age of the oldest change that it has yet to acknowledge.
                        headroomBytes:
                          type: number
                          description: How much more the log may grow before retention by size overtakes
                            it.
                        leased:
                          type: boolean
                        webhook:
                          description: The endpoint's origin.
                          type:
                            - string
                            - "null"
                        deadLetters:
                          type: number
                          description: How many transactions it has set aside.
                        lastError:
                          anyOf:
                            - type: object
                              properties:
                                at:
                                  type: string
                                message:
                                  type: string
                                checkpoint:
                                  type: string
                                  description: That of the first message of the page that fails, or else the
                                    position.
                                attempts:
                                  type: number
                                  description: How often that page has failed. 0 if the fault is not the
                                    handler's.
                                since:
                                  type: string
                                  description: When it first failed.
                              required:
                                - at
                                - message
                                - checkpoint
                                - attempts
                                - since
                              additionalProperties: false
                            - type: "null"
                      required:
                        - name
                        - checkpoint
                        - lagBytes
                        - lagMs
                        - headroomBytes
                        - leased
                        - webhook
                        - deadLetters
                        - lastError
                      additionalProperties: false
                  cascades:
                    description: Absent on an edge.
                    type: object
                    properties:
                      ready:
                        type: boolean
                        description: The foreign keys have been read, and no table is loading.
                      tables:
                        type: array
                        items:
                          type: object
                          properties:
                            schema:
                              type: string
                            table:
                              type: string
                            state:
                              type: string
                              enum:
                                - loading
                                - rows
                                - notices
                              description: Cascades into it arrive as rows only in the state `rows`.
                            why:
                              description: Why they do not, and how far a load has got.
                              type:
                                - string
                                - "null"
                            reason:
                              description: The same as a code.
                              type: string
                              enum:
                                - turned_off
                                - not_loaded
                                - redefined
                                - hidden
                                - hidden_schemas
                                - excluded_column
                                - key_type
                                - collation
                                - generated_column
                                - rule_order
                                - copy_differs
                                - unreadable_write
                                - row_too_large
                                - over_size
                                - disk_low
                                - store_failed
                                - gave_way
                                - load_failed
                          required:
                            - schema
                            - table
                            - state
                            - why
                          additionalProperties: false
                        description: The captured tables whose rows a foreign key can change unlogged.
                      storeBytes:
                        type: number
                        description: How much of `--cascade-store-size` is in use.
                    required:
                      - ready
                      - tables
                      - storeBytes
                    additionalProperties: false
                  publisher:
                    description: With `--publish-url`.
                    type: object
                    properties:
                      stream:
                        type: string
                      state:
                        type: string
                        enum:
                          - connecting
                          - publishing
                          - fenced
                          - stuck
                        description: "`fenced` stands by for another publisher. `stuck` needs an
                          operator."
                      problem:
                        description: Why it is not publishing.
                        type: string
                      sequence:
                        description: The last message that it wrote.
                        type:
                          - number
                          - "null"
                      checkpoint:
                        description: How far that message reaches.
                        type:
                          - string
                          - "null"
                      lagBytes:
                        type: number
                        description: How much of the log it has yet to publish.
                    required:
                      - stream
                      - state
                      - sequence
                      - checkpoint
                      - lagBytes
                    additionalProperties: false
                required:
                  - state
                  - checkpoint
                  - gtidSet
                  - upToDate
                  - lagMs
                  - budgets
                  - log
                  - gaps
                  - totals
                  - subscribers
                  - consumers
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /v1/checkpoints/{checkpoint}:
    get:
      summary: The GTID set that a checkpoint stands for
      tags:
        - State
      parameters:
        - schema:
            type: string
          in: path
          name: checkpoint
          required: true
          example: (the checkpoint of any message)
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema:
                type: object
                properties:
                  gtidSet:
                    type: string
                required:
                  - gtidSet
                additionalProperties: false
                description: OK
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 400 `checkpoint_invalid`: The checkpoint is mangled, or is not a
            checkpoint.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.

            - 410 `checkpoint_expired`: The log no longer reaches back to the
            checkpoint.

            - 410 `checkpoint_unknown`: The checkpoint belongs to another
            history.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.

            - 503 `checkpoint_ahead`: This gateway has yet to reach the
            checkpoint. Try again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
  /metrics:
    get:
      summary: Metrics for Prometheus
      tags:
        - State
      responses:
        "200":
          description: The text exposition format.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: >-
            - 400 `invalid_request`: A parameter or the body is wrong; the
            message says how.

            - 401 `unauthorized`: The token is missing or not valid.

            - 403 `forbidden`: The token, origin or host does not allow this.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: invalid_request
                message: A parameter or the body is wrong; the message says how.
                retryable: false
        5XX:
          description: >-
            - 500 `internal`: The gateway failed; its log says where. Try again
            later.

            - 503 `unavailable`: The gateway cannot serve this just now. Try
            again later.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Error"
              example:
                type: error
                code: internal
                message: The gateway failed; its log says where.
                retryable: true
security:
  - token: []
  - {}
