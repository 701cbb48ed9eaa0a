version: "2"
sql:
  - engine: postgresql
    schema: migrations
    queries: store/queries
    gen:
      go:
        package: db
        out: internal/backend/db
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ttl, sso, api]
        overrides:
          - db_type: timestamptz
            go_type: {import: time, type: Time}
          - db_type: timestamptz
            nullable: true
            go_type: {import: time, type: Time, pointer: true}
          - db_type: digest
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/digest, type: Digest}
          - db_type: user_name
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: User}
          - db_type: token_id
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Token}
          - db_type: node_id
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Node}
          - db_type: proposal_id
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Proposal}
          - db_type: run_id
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Run}
          - db_type: proposal_id
            nullable: true
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Proposal, pointer: true}
          - db_type: train_id
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Train}
          - db_type: train_id
            nullable: true
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Train, pointer: true}
          - db_type: train_state
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/train, type: State}
          - column: trains.drain
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/train, type: Drain, pointer: true}
          - db_type: role_name
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Role}
          - column: "*.*placement"
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/revision, type: Placement}
          - db_type: revision_kind
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/revision, type: Kind}
          - db_type: node_action
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/revision, type: Action}
          - column: nodes.facts
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/facts, type: Facts}
          - column: "*.tasks"
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/plan, type: State}
          - column: proposal_peers.summaries
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/peers, type: Summaries}
          - column: saved_plans.plan
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/plan, type: SavedPlan}
          - column: imports.files
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/plan, type: Imports}
          - column: pools.policy
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Policy}
          - column: projects.policy
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Policy}
          - db_type: gate_exception
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Exception}
          - db_type: rollout_state
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/rollout, type: State}
          - db_type: run_state
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/rollout, type: RunState}
          - db_type: run_state
            nullable: true
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/rollout, type: RunState, pointer: true}
          - db_type: rollout_cause
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Cause}
          - column: proposals.change
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Change}
          - column: proposals.artifacts
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/revision, type: Artifacts}
          - column: proposals.requirement
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Requirement}
          - column: rollouts.pace
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/plan, type: Pace}
          - db_type: run_id
            nullable: true
            go_type: {import: github.com/countersign-deploy/countersign/internal/base/id, type: Run, pointer: true}
          - column: "*.makers"
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Makers}
          - column: tokens.job
            go_type: {import: github.com/countersign-deploy/countersign/internal/backend/sso, type: Job, pointer: true}
          - column: job_rules.system
            go_type: {import: github.com/countersign-deploy/countersign/internal/backend/sso, type: System}
          - column: mappings.role
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/policy, type: Role}
          - db_type: webhook_format
            go_type: {import: github.com/countersign-deploy/countersign/internal/backend/webhook, type: Format}
          - db_type: scheduled_state
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/schedule, type: State}
          - db_type: app_phase
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/status, type: Phase}
          - db_type: app_health
            go_type: {import: github.com/countersign-deploy/countersign/internal/model/status, type: Health}
          - db_type: string_map
            go_type: {type: StringMap}
