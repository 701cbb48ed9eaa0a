-- +goose Up

CREATE DOMAIN revision_kind AS text CHECK (VALUE IN ('apply', 'stop', 'check', 'job'));
CREATE DOMAIN node_action AS text CHECK (VALUE IN ('apply', 'stop', 'check', 'job', 'before'));
CREATE DOMAIN rollout_cause AS text CHECK (VALUE IN ('dispatch', 'retry', 'rollback', 'repair', 'catch_up'));
CREATE DOMAIN gate_exception AS text CHECK (VALUE IN ('', 'break_glass', 'on_call'));
CREATE TYPE drift AS ENUM ('report', 'repair');
CREATE TYPE stateful AS ENUM ('auto', 'yes', 'no');
CREATE TYPE proposal_state AS ENUM
    ('pending', 'approved', 'dispatched', 'rejected', 'withdrawn', 'expired', 'stale');
CREATE TYPE rollout_state AS ENUM ('running', 'paused', 'canceling', 'succeeded', 'failed', 'canceled');
CREATE TYPE run_state AS ENUM
    ('queued', 'allocated', 'running', 'succeeded', 'failed', 'canceled', 'lost', 'skipped');

CREATE TABLE projects (
    id                   bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    org                  text NOT NULL REFERENCES orgs,
    name                 text COLLATE "C" NOT NULL,
    pool                 text COLLATE "C" NOT NULL,
    repository           text NOT NULL,
    path                 text NOT NULL,
    ref                  text NOT NULL,
    pin                  boolean NOT NULL,
    stateful             stateful NOT NULL,
    placement            jsonb NOT NULL,
    vars                 string_map NOT NULL,
    compose_name         text NOT NULL DEFAULT '',
    local_images         text[] NOT NULL DEFAULT '{}',
    allowed_refs         text[] NOT NULL DEFAULT '{}',
    commit_signers       text NOT NULL DEFAULT '',
    policy               jsonb NOT NULL,
    drift                drift NOT NULL,
    poll_seconds         bigint NOT NULL,
    -- Encrypted to the master key.
    webhook_secret       bytea,
    -- When git is next asked for changes, and what it last gave: the app's release, or an error.
    look_at              timestamptz,
    seen_release         text NOT NULL DEFAULT '',
    look_error           text NOT NULL DEFAULT '',
    proposal_ttl_seconds bigint NOT NULL CHECK (proposal_ttl_seconds > 0),
    created_at           timestamptz NOT NULL DEFAULT clock_timestamp(),
    archived_at          timestamptz,
    generation           bigint NOT NULL DEFAULT 0,
    -- The database was restored, so its nodes may run something later than their desired state.
    in_doubt             boolean NOT NULL DEFAULT false,
    -- The base: the last dispatched apply or stop, and how many there have been.
    base_proposal_id     proposal_id,
    base_sequence        bigint NOT NULL DEFAULT 0,
    -- What deployed intents hand on to the next one.
    carried_vars         string_map NOT NULL DEFAULT '{}',
    carried_placement    jsonb NOT NULL DEFAULT '{}',
    UNIQUE (org, name),
    CHECK ((base_proposal_id IS NULL) = (base_sequence = 0))
);

CREATE TABLE credentials (
    project_id  bigint NOT NULL REFERENCES projects,
    kind        text NOT NULL CHECK (kind IN ('https', 'ssh', 'registry')),
    host        text NOT NULL,
    description text NOT NULL,
    -- Encrypted to the master key.
    sealed      bytea NOT NULL,
    PRIMARY KEY (project_id, kind, host)
);

-- File content by its hash, in pieces so that nobody holds a large file in memory.
CREATE TABLE file_chunks (
    digest digest NOT NULL,
    index  integer NOT NULL,
    last   boolean NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (digest, index)
);

CREATE TABLE releases (
    digest  digest PRIMARY KEY,
    listing bytea NOT NULL CHECK (digest = 'sha256:' || encode(sha256(listing), 'hex')),
    -- The content that it holds on to. Pruning sets this to NULL, and the listing stays.
    files   text[],
    used_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE revisions (
    digest  digest PRIMARY KEY,
    body    bytea NOT NULL CHECK (digest = 'sha256:' || encode(sha256(body), 'hex')),
    release digest NOT NULL REFERENCES releases,
    -- The list whose Merkle root is in the body.
    targets bytea NOT NULL
);

-- Lets a pinned intent resolve without git.
CREATE TABLE snapshots (
    project_id bigint NOT NULL REFERENCES projects,
    repository text NOT NULL,
    path       text NOT NULL,
    commit     text NOT NULL,
    release    digest NOT NULL REFERENCES releases,
    -- The paths that the release covers, present or not.
    roots      text[] NOT NULL,
    -- A hash of the rules on refs and signatures that the commit passed.
    policy     digest NOT NULL,
    roots_hash digest NOT NULL,
    PRIMARY KEY (project_id, commit, repository, path, roots_hash, policy)
);

CREATE TABLE proposals (
    id         proposal_id PRIMARY KEY,
    position   bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    project_id bigint NOT NULL REFERENCES projects,
    kind       revision_kind NOT NULL,
    state      proposal_state NOT NULL,
    digest     digest NOT NULL REFERENCES revisions,
    commit     text NOT NULL,
    nodes      text[] NOT NULL,
    -- A deploy.v1.ReconcileIntent.
    intent     bytea NOT NULL,
    requester  user_name NOT NULL,
    message    text NOT NULL,
    -- What the policy's conditions see of it.
    change     jsonb NOT NULL,
    -- Never falls, even if the project's policy is loosened.
    requirement jsonb NOT NULL DEFAULT '{}',
    -- How many people that comes to, or none while an exception holds.
    approvals_required integer NOT NULL DEFAULT 0,
    exception  gate_exception NOT NULL,
    reviewed_by text NOT NULL DEFAULT '' CHECK (reviewed_by <> requester),
    not_before timestamptz,
    approvers  text[] NOT NULL DEFAULT '{}',
    -- The project's previous dispatch, or its creation. Policy changes after it are shown.
    since      timestamptz NOT NULL,
    reason     text NOT NULL DEFAULT '',
    detail     text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    expires_at timestamptz NOT NULL,
    closed_at  timestamptz,
    -- From its dispatch: what it hands on, whether its placement follows, and whether tags leave tasks out.
    carried_vars      string_map NOT NULL DEFAULT '{}',
    carried_placement jsonb NOT NULL DEFAULT '{}',
    follows    boolean NOT NULL DEFAULT false,
    partial    boolean NOT NULL DEFAULT false,
    -- When a rollout of this apply or stop first succeeded, other than as a dry run.
    succeeded_at timestamptz,
    CONSTRAINT open_until_closed CHECK ((closed_at IS NULL) = (state IN ('pending', 'approved'))),
    CONSTRAINT approved_by_enough CHECK (
        state NOT IN ('approved', 'dispatched') OR cardinality(approvers) >= approvals_required),
    CONSTRAINT requester_is_no_approver CHECK (NOT requester = ANY (approvers))
);
CREATE INDEX proposals_by_project ON proposals (project_id, position);
CREATE INDEX proposals_by_digest ON proposals (digest);
CREATE INDEX open_proposals ON proposals (project_id) WHERE closed_at IS NULL;
CREATE INDEX unreviewed_proposals ON proposals (project_id) WHERE exception <> '' AND reviewed_by = '';
CREATE INDEX following_proposals ON proposals (project_id) WHERE follows;
CREATE INDEX succeeded_proposals ON proposals (project_id, closed_at) WHERE succeeded_at IS NOT NULL;
ALTER TABLE projects ADD FOREIGN KEY (base_proposal_id) REFERENCES proposals;

CREATE TABLE reviews (
    proposal_id proposal_id PRIMARY KEY REFERENCES proposals,
    -- A deploy.v1.Review.
    body        bytea NOT NULL
);

CREATE TABLE votes (
    proposal_id proposal_id NOT NULL REFERENCES proposals,
    approver    user_name NOT NULL REFERENCES users,
    digest      digest NOT NULL,
    message     text NOT NULL,
    token_by    text NOT NULL,
    -- The bot that cast it for them, if any.
    via         user_name NOT NULL,
    cast_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (proposal_id, approver)
);

-- Each person's latest. Nodes check them, and trust nothing else here.
CREATE TABLE signatures (
    proposal_id proposal_id NOT NULL REFERENCES proposals,
    signer      user_name NOT NULL REFERENCES users,
    key         text NOT NULL,
    statement   text NOT NULL,
    signature   text NOT NULL,
    expires_at  timestamptz NOT NULL,
    PRIMARY KEY (proposal_id, signer),
    UNIQUE (proposal_id, key)
);

CREATE TABLE rollouts (
    id              bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    proposal_id     proposal_id NOT NULL REFERENCES proposals,
    project_id      bigint NOT NULL REFERENCES projects,
    cause           rollout_cause NOT NULL,
    term            bigint NOT NULL,
    generation      bigint NOT NULL,
    state           rollout_state NOT NULL,
    -- Canceling was asked for with force.
    kill            boolean NOT NULL DEFAULT false,
    pace            jsonb NOT NULL,
    canary_passed   boolean NOT NULL DEFAULT false,
    -- How many nodes were broken, and how many left behind, when it last paused over that. Resuming accepts them.
    accepted_broken integer NOT NULL DEFAULT 0,
    accepted_behind integer NOT NULL DEFAULT 0,
    -- How often runs of it have been offered. Servers read its runs only when this has risen.
    offers          bigint NOT NULL DEFAULT 0,
    -- Once it has ended: whether every run only checked, and how many did.
    dry_run         boolean NOT NULL DEFAULT false,
    dry_runs        integer NOT NULL DEFAULT 0,
    detail          text NOT NULL DEFAULT '',
    started_at      timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended_at        timestamptz,
    UNIQUE (project_id, generation),
    CONSTRAINT active_until_ended CHECK ((ended_at IS NULL) = (state IN ('running', 'paused', 'canceling')))
);
-- One that is canceling starts nothing more, and its runs give way on their nodes, so it keeps no other out.
CREATE UNIQUE INDEX one_active_rollout_per_project ON rollouts (project_id) WHERE state IN ('running', 'paused');
CREATE UNIQUE INDEX one_dispatch_per_proposal ON rollouts (proposal_id) WHERE cause = 'dispatch';
CREATE INDEX rollouts_by_proposal ON rollouts (proposal_id);
CREATE INDEX unended_rollouts ON rollouts (id) WHERE ended_at IS NULL;

CREATE TABLE runs (
    id           run_id PRIMARY KEY,
    rollout_id   bigint NOT NULL REFERENCES rollouts,
    node_id      node_id NOT NULL REFERENCES nodes,
    -- Whose revision it carries. In a rollback, that is not the rollout's own proposal.
    proposal_id  proposal_id NOT NULL REFERENCES proposals,
    -- The target of a node that is not among the revision's, and follows it.
    follower     bytea,
    action       node_action NOT NULL,
    -- As the rollout began, its node had no link; or, in a rollback, had been left broken.
    offline      boolean NOT NULL,
    broken       boolean NOT NULL,
    wave         integer NOT NULL,
    -- A hash of all that the revision means for this node.
    effect       digest NOT NULL,
    state        run_state NOT NULL DEFAULT 'queued',
    -- The term of the leader that last offered it.
    term         bigint NOT NULL DEFAULT 0,
    detail       text NOT NULL DEFAULT '',
    output_size  bigint NOT NULL DEFAULT 0,
    -- What the node reported, which for a lost run comes late or never.
    reported     run_state,
    -- The node only checked, whatever its action was.
    dry_run      boolean NOT NULL DEFAULT false,
    -- The node reported that it had changed nothing.
    untouched    boolean NOT NULL DEFAULT false,
    -- The desired state that it took the place of.
    replaced_id  run_id REFERENCES runs,
    -- The tasks that would change something, as the node last reported after this run.
    drift        text[] NOT NULL DEFAULT '{}',
    -- The node is rebooting, and is awaited until then.
    away_until   timestamptz,
    -- For a job on any node, those that it may still go to. Its node_id means nothing until it is allocated.
    candidates   text[],
    -- Its wave has opened, and from then on it waits only for a slot.
    due_at       timestamptz,
    offered_at   timestamptz,
    started_at   timestamptz,
    ended_at     timestamptz,
    UNIQUE (rollout_id, node_id, action),
    CONSTRAINT active_until_ended CHECK ((ended_at IS NULL) = (state IN ('queued', 'allocated', 'running'))),
    CONSTRAINT only_started_runs_have_outcomes CHECK (
        (started_at IS NULL) = (state IN ('queued', 'allocated', 'skipped')))
);
CREATE INDEX waiting_runs ON runs (due_at) WHERE (state = 'queued' AND due_at IS NOT NULL) OR (state = 'allocated' AND candidates IS NOT NULL);
CREATE INDEX awaited_runs ON runs (rollout_id) WHERE ended_at IS NULL AND due_at IS NOT NULL AND NOT offline;
CREATE INDEX runs_by_node ON runs (node_id);
CREATE INDEX troubled_runs ON runs (rollout_id) WHERE state IN ('failed', 'canceled', 'lost', 'skipped');
CREATE INDEX offered_runs ON runs (node_id) WHERE state IN ('allocated', 'running');

CREATE TABLE run_output (
    run_id   run_id NOT NULL REFERENCES runs,
    position bigint NOT NULL,
    data     bytea NOT NULL,
    PRIMARY KEY (run_id, position)
);

-- What a run's tasks did. Apart from runs, which the rollout loop reads again and again.
CREATE TABLE run_results (
    run_id run_id PRIMARY KEY REFERENCES runs,
    tasks  json NOT NULL
);

-- What a run said of a plan that it saved, and then the proposal to apply that, or why there is none.
CREATE TABLE saved_plans (
    run_id    run_id PRIMARY KEY REFERENCES runs,
    plan      json NOT NULL,
    sequel_id proposal_id UNIQUE REFERENCES proposals,
    reason    text NOT NULL DEFAULT '' CHECK (reason = '' OR sequel_id IS NULL),
    detail    text NOT NULL DEFAULT ''
);
CREATE INDEX due_saved_plans ON saved_plans (run_id) WHERE sequel_id IS NULL AND reason = '';

-- The latest record of each task on each node, as of the rollout with this generation.
CREATE TABLE task_states (
    project_id bigint NOT NULL REFERENCES projects,
    node_id    node_id NOT NULL REFERENCES nodes,
    generation bigint NOT NULL,
    tasks      json NOT NULL,
    PRIMARY KEY (project_id, node_id)
);

-- What each node should run: the run of the latest wave that it was in.
CREATE TABLE desired_state (
    project_id bigint NOT NULL REFERENCES projects,
    node_id    node_id NOT NULL REFERENCES nodes,
    run_id     run_id NOT NULL REFERENCES runs,
    PRIMARY KEY (project_id, node_id)
);
CREATE INDEX desired_runs ON desired_state (run_id);
CREATE INDEX unsettled_runs ON runs (id) WHERE state = 'skipped' OR drift <> '{}';
CREATE INDEX recent_repairs ON rollouts (project_id, started_at) WHERE cause = 'repair';

-- The last proposal of each project that succeeded, unless a later one is still on some node.
CREATE VIEW standing AS
SELECT projects.id AS project_id, proposals.id AS proposal_id FROM projects
JOIN proposals ON proposals.id = (
    SELECT good.id FROM proposals good WHERE good.project_id = projects.id AND good.succeeded_at IS NOT NULL ORDER BY good.closed_at DESC LIMIT 1)
WHERE projects.base_proposal_id = proposals.id OR NOT EXISTS (
    SELECT FROM desired_state JOIN runs ON runs.id = desired_state.run_id JOIN proposals later ON later.id = runs.proposal_id
    WHERE desired_state.project_id = projects.id AND later.closed_at > proposals.closed_at AND (runs.action = 'apply' OR later.kind = 'stop'));

-- Each turn that a node was given at a proposal that succeeded, whether or not the node did.
CREATE VIEW turns AS
SELECT runs.id AS run_id, runs.node_id, runs.action, runs.state, rollouts.project_id, rollouts.generation, proposals.closed_at
FROM runs JOIN rollouts ON rollouts.id = runs.rollout_id JOIN proposals ON proposals.id = runs.proposal_id
WHERE proposals.succeeded_at IS NOT NULL AND rollouts.proposal_id = proposals.id AND rollouts.cause IN ('dispatch', 'retry', 'catch_up')
  AND runs.action IN ('apply', 'stop') AND runs.due_at IS NOT NULL;

-- Desired state, with what the desired run alone does not tell.
CREATE VIEW instances AS
SELECT desired_state.project_id, desired_state.node_id, desired_state.run_id,
    -- Though its run succeeded, the node is not as the project should be.
    (CASE
        -- A rollback of what it runs did not reach it.
        WHEN runs.action = 'apply' AND proposals.succeeded_at IS NULL AND EXISTS (
            SELECT FROM rollouts undo WHERE undo.proposal_id = proposals.id AND undo.cause = 'rollback' AND undo.generation > rollouts.generation) THEN true
        -- It went back, to less than it was last given.
        WHEN rollouts.cause NOT IN ('dispatch', 'retry') AND (
            SELECT runs.action <> turns.action OR (turns.action = 'apply' AND turns.closed_at > proposals.closed_at) FROM turns
            WHERE turns.project_id = desired_state.project_id AND turns.node_id = runs.node_id AND turns.generation < rollouts.generation
              AND (rollouts.cause <> 'catch_up' OR rollouts.proposal_id <> proposals.id)
            ORDER BY turns.closed_at DESC, turns.generation DESC LIMIT 1) THEN true
        -- Tags left tasks out, and the last deploy of them all missed it, or was undone on it.
        WHEN proposals.partial AND runs.action = 'apply' THEN NOT coalesce((
            SELECT its.action = 'apply' AND its.reported IS NOT DISTINCT FROM 'succeeded' AND NOT EXISTS (
                SELECT FROM rollouts undo JOIN runs back ON back.rollout_id = undo.id
                WHERE undo.proposal_id = whole.id AND undo.cause = 'rollback' AND undo.generation > try.generation AND back.node_id = runs.node_id)
            FROM runs its JOIN rollouts try ON try.id = its.rollout_id JOIN proposals whole ON whole.id = its.proposal_id
            WHERE its.node_id = runs.node_id AND try.project_id = desired_state.project_id AND its.action IN ('apply', 'stop')
              AND NOT whole.partial AND try.cause <> 'repair' AND (whole.succeeded_at IS NOT NULL OR (its.started_at IS NOT NULL AND NOT its.untouched))
            ORDER BY try.generation DESC LIMIT 1
        ), NOT EXISTS (SELECT FROM proposals whole WHERE whole.project_id = desired_state.project_id AND whole.succeeded_at IS NOT NULL AND NOT whole.partial))
        ELSE false END)::boolean AS outdated,
    -- The leader changed it by itself, and left it broken.
    (rollouts.cause NOT IN ('dispatch', 'retry') AND runs.action = 'apply' AND runs.ended_at IS NOT NULL AND runs.started_at IS NOT NULL
        AND NOT runs.untouched AND NOT runs.dry_run AND runs.reported IS DISTINCT FROM 'succeeded')::boolean AS stranded,
    -- Its repairs do not last.
    (runs.drift <> '{}' AND 3 <= (
        SELECT count(*) FROM rollouts repair JOIN runs mended ON mended.rollout_id = repair.id
        WHERE repair.project_id = desired_state.project_id AND repair.cause = 'repair' AND repair.started_at > now() - interval '1 day'
          AND mended.node_id = runs.node_id AND mended.proposal_id = runs.proposal_id AND mended.state = 'succeeded'))::boolean AS worn
FROM desired_state
JOIN runs ON runs.id = desired_state.run_id
JOIN rollouts ON rollouts.id = runs.rollout_id
JOIN proposals ON proposals.id = runs.proposal_id;

-- Projects in which the leader starts no catch-up or repair, since the next node may fare no better.
CREATE VIEW halted AS
SELECT project_id FROM instances JOIN nodes ON nodes.id = instances.node_id
WHERE stranded AND nodes.removed_at IS NULL AND NOT nodes.unreachable AND NOT nodes.cordoned;
