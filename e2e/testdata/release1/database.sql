--
-- PostgreSQL database dump
--

\restrict kPfH1CnRukwrafwlH2c3xKBGc8JqMyAriatndYoE3hof2u0m4S5Dd8OXAVy9nd5

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: audit; Type: SCHEMA; Schema: -; Owner: countersign
--

CREATE SCHEMA audit;


ALTER SCHEMA audit OWNER TO countersign;

--
-- Name: digest; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.digest AS text COLLATE pg_catalog."C"
	CONSTRAINT digest_check CHECK (((octet_length(VALUE) = 71) AND (VALUE ~ '^sha256:[0-9a-f]+$'::text)));


ALTER DOMAIN public.digest OWNER TO countersign;

--
-- Name: drift; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.drift AS ENUM (
    'report',
    'repair'
);


ALTER TYPE public.drift OWNER TO countersign;

--
-- Name: gate_exception; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.gate_exception AS text
	CONSTRAINT gate_exception_check CHECK ((VALUE = ANY (ARRAY[''::text, 'break_glass'::text, 'on_call'::text])));


ALTER DOMAIN public.gate_exception OWNER TO countersign;

--
-- Name: node_action; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.node_action AS text
	CONSTRAINT node_action_check CHECK ((VALUE = ANY (ARRAY['apply'::text, 'stop'::text, 'check'::text, 'job'::text, 'before'::text])));


ALTER DOMAIN public.node_action OWNER TO countersign;

--
-- Name: node_id; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.node_id AS text COLLATE pg_catalog."C";


ALTER DOMAIN public.node_id OWNER TO countersign;

--
-- Name: proposal_id; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.proposal_id AS text COLLATE pg_catalog."C";


ALTER DOMAIN public.proposal_id OWNER TO countersign;

--
-- Name: proposal_state; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.proposal_state AS ENUM (
    'pending',
    'approved',
    'dispatched',
    'rejected',
    'withdrawn',
    'expired',
    'stale'
);


ALTER TYPE public.proposal_state OWNER TO countersign;

--
-- Name: revision_kind; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.revision_kind AS text
	CONSTRAINT revision_kind_check CHECK ((VALUE = ANY (ARRAY['apply'::text, 'stop'::text, 'check'::text, 'job'::text])));


ALTER DOMAIN public.revision_kind OWNER TO countersign;

--
-- Name: role_name; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.role_name AS text
	CONSTRAINT role_name_check CHECK ((VALUE = ANY (ARRAY['viewer'::text, 'requester'::text, 'approver'::text, 'admin'::text, 'on_call'::text, 'break_glass'::text])));


ALTER DOMAIN public.role_name OWNER TO countersign;

--
-- Name: rollout_cause; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.rollout_cause AS text
	CONSTRAINT rollout_cause_check CHECK ((VALUE = ANY (ARRAY['dispatch'::text, 'retry'::text, 'rollback'::text, 'repair'::text, 'catch_up'::text])));


ALTER DOMAIN public.rollout_cause OWNER TO countersign;

--
-- Name: rollout_state; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.rollout_state AS ENUM (
    'running',
    'paused',
    'canceling',
    'succeeded',
    'failed',
    'canceled'
);


ALTER TYPE public.rollout_state OWNER TO countersign;

--
-- Name: run_id; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.run_id AS text COLLATE pg_catalog."C";


ALTER DOMAIN public.run_id OWNER TO countersign;

--
-- Name: run_state; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.run_state AS ENUM (
    'queued',
    'allocated',
    'running',
    'succeeded',
    'failed',
    'canceled',
    'lost',
    'skipped'
);


ALTER TYPE public.run_state OWNER TO countersign;

--
-- Name: stateful; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.stateful AS ENUM (
    'auto',
    'yes',
    'no'
);


ALTER TYPE public.stateful OWNER TO countersign;

--
-- Name: string_map; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.string_map AS jsonb
	CONSTRAINT string_map_check CHECK ((jsonb_typeof(VALUE) = 'object'::text));


ALTER DOMAIN public.string_map OWNER TO countersign;

--
-- Name: token_id; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.token_id AS text;


ALTER DOMAIN public.token_id OWNER TO countersign;

--
-- Name: user_name; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.user_name AS text;


ALTER DOMAIN public.user_name OWNER TO countersign;

--
-- Name: webhook_format; Type: DOMAIN; Schema: public; Owner: countersign
--

CREATE DOMAIN public.webhook_format AS text
	CONSTRAINT webhook_format_check CHECK ((VALUE = ANY (ARRAY['json'::text, 'teams'::text, 'mattermost'::text, 'discord'::text])));


ALTER DOMAIN public.webhook_format OWNER TO countersign;

--
-- Name: witness; Type: TYPE; Schema: public; Owner: countersign
--

CREATE TYPE public.witness AS ENUM (
    'agrees',
    'diverged',
    'excused'
);


ALTER TYPE public.witness OWNER TO countersign;

--
-- Name: refuse_rewrite(); Type: FUNCTION; Schema: public; Owner: countersign
--

CREATE FUNCTION public.refuse_rewrite() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;


ALTER FUNCTION public.refuse_rewrite() OWNER TO countersign;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: receipts; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.receipts (
    number bigint NOT NULL,
    body bytea NOT NULL,
    "time" timestamp with time zone NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    org text NOT NULL,
    project text NOT NULL,
    node text NOT NULL,
    proposal_id text NOT NULL,
    run_id text NOT NULL,
    pool text NOT NULL,
    digest text NOT NULL COLLATE pg_catalog."C",
    commit text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT receipts_number_check CHECK ((number > 0))
);


ALTER TABLE public.receipts OWNER TO countersign;

--
-- Name: receipts; Type: VIEW; Schema: audit; Owner: countersign
--

CREATE VIEW audit.receipts AS
 SELECT receipts.number,
    receipts."time",
    receipts.kind,
    receipts.actor,
    receipts.org,
    NULLIF(receipts.project, ''::text) AS project,
    NULLIF(receipts.proposal_id, ''::text) AS proposal,
    NULLIF(receipts.digest, ''::text) AS digest,
    NULLIF(receipts.commit, ''::text) AS commit,
    NULLIF(receipts.pool, ''::text) AS pool,
    NULLIF(receipts.node, ''::text) AS node,
    NULLIF(receipts.run_id, ''::text) AS run,
    ((convert_from(receipts.body, 'UTF8'::name))::jsonb ->> 'summary'::text) AS summary,
    (convert_from(receipts.body, 'UTF8'::name))::jsonb AS receipt
   FROM public.receipts;


ALTER TABLE audit.receipts OWNER TO countersign;

--
-- Name: changes; Type: VIEW; Schema: audit; Owner: countersign
--

CREATE VIEW audit.changes AS
 SELECT d.proposal,
    d.org,
    d.project,
    d."time" AS dispatched_at,
    d.digest,
    d.commit,
    ((d.receipt -> 'request'::text) ->> 'kind'::text) AS kind,
    ((d.receipt -> 'request'::text) ->> 'requester'::text) AS requester,
    ARRAY( SELECT jsonb_array_elements_text((d.receipt -> 'approvers'::text)) AS jsonb_array_elements_text) AS approvers,
    ((d.receipt -> 'request'::text) ->> 'ticket'::text) AS ticket,
    ((d.receipt -> 'request'::text) ->> 'message'::text) AS message,
    ((d.receipt -> 'request'::text) ->> 'exception'::text) AS exception,
    (d.receipt ? 'loosened'::text) AS policy_loosened,
    (d.receipt -> 'policy'::text) AS policy,
        CASE ended.kind
            WHEN 'rollout.noop'::text THEN 'succeeded'::text
            WHEN 'rollout.started'::text THEN NULL::text
            ELSE substr(ended.kind, 9)
        END AS outcome,
        CASE
            WHEN (ended.kind <> 'rollout.started'::text) THEN ended."time"
            ELSE NULL::timestamp with time zone
        END AS ended_at
   FROM (audit.receipts d
     LEFT JOIN LATERAL ( SELECT e.kind,
            e."time"
           FROM public.receipts e
          WHERE ((e.proposal_id = d.proposal) AND (e.proposal_id <> ''::text) AND (e.kind = ANY (ARRAY['rollout.started'::text, 'rollout.succeeded'::text, 'rollout.failed'::text, 'rollout.canceled'::text, 'rollout.noop'::text])) AND (COALESCE(((convert_from(e.body, 'UTF8'::name))::jsonb ->> 'cause'::text), 'retry'::text) = 'retry'::text))
          ORDER BY e.number DESC
         LIMIT 1) ended ON (true))
  WHERE (d.kind = 'proposal.dispatched'::text);


ALTER TABLE audit.changes OWNER TO countersign;

--
-- Name: grants; Type: VIEW; Schema: audit; Owner: countersign
--

CREATE VIEW audit.grants AS
 SELECT (((g.receipt -> 'changes'::text) -> 0) ->> 'after'::text) AS user_name,
    (((g.receipt -> 'changes'::text) -> 0) ->> 'field'::text) AS role,
    g.org,
    g.project,
    g.actor AS granted_by,
    g."time" AS granted_at,
    ( SELECT min(r."time") AS min
           FROM audit.receipts r
          WHERE ((r.kind = 'grant.removed'::text) AND (r.number > g.number) AND (r.org = g.org) AND (NOT (r.project IS DISTINCT FROM g.project)) AND ((((r.receipt -> 'changes'::text) -> 0) ->> 'field'::text) = (((g.receipt -> 'changes'::text) -> 0) ->> 'field'::text)) AND ((((r.receipt -> 'changes'::text) -> 0) ->> 'before'::text) = (((g.receipt -> 'changes'::text) -> 0) ->> 'after'::text)))) AS removed_at
   FROM audit.receipts g
  WHERE (g.kind = 'grant.added'::text);


ALTER TABLE audit.grants OWNER TO countersign;

--
-- Name: runs; Type: VIEW; Schema: audit; Owner: countersign
--

CREATE VIEW audit.runs AS
 SELECT receipts.run,
    receipts.proposal,
    receipts.org,
    receipts.project,
    receipts.node,
    (receipts.receipt ->> 'action'::text) AS action,
    receipts.digest,
    receipts.commit,
        CASE
            WHEN (receipts.kind = 'run.imported'::text) THEN 'bundle'::text
            ELSE COALESCE((receipts.receipt ->> 'cause'::text), 'dispatch'::text)
        END AS cause,
    (receipts.receipt ->> 'state'::text) AS outcome,
    (receipts.receipt ? 'dry_run'::text) AS dry_run,
    ((receipts.receipt ->> 'started_at'::text))::timestamp with time zone AS started_at,
        CASE
            WHEN (receipts.kind = 'run.imported'::text) THEN (((((receipts.receipt -> 'signed'::text) ->> 'statement'::text))::json ->> 'time'::text))::timestamp with time zone
            ELSE receipts."time"
        END AS ended_at,
    receipts."time" AS recorded_at,
    (receipts.receipt ? 'signed'::text) AS signed,
    receipts.summary
   FROM audit.receipts
  WHERE ((receipts.kind ~~ 'run.%'::text) AND (receipts.kind <> 'run.moved'::text));


ALTER TABLE audit.runs OWNER TO countersign;

--
-- Name: votes; Type: VIEW; Schema: audit; Owner: countersign
--

CREATE VIEW audit.votes AS
 SELECT receipts.proposal,
    receipts.org,
    receipts.project,
    receipts."time",
    receipts.actor AS approver,
    (receipts.receipt ->> 'via'::text) AS via,
    receipts.digest,
    (receipts.receipt ? 'signed'::text) AS signed
   FROM audit.receipts
  WHERE (receipts.kind = 'proposal.voted'::text);


ALTER TABLE audit.votes OWNER TO countersign;

--
-- Name: bot_links; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.bot_links (
    bot public.user_name NOT NULL,
    handle text NOT NULL,
    user_name text,
    token_by text DEFAULT ''::text NOT NULL,
    code_hash bytea,
    asked_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.bot_links OWNER TO countersign;

--
-- Name: checkpoints; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.checkpoints (
    size bigint NOT NULL,
    note text NOT NULL
);


ALTER TABLE public.checkpoints OWNER TO countersign;

--
-- Name: clock_steps; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.clock_steps (
    number bigint NOT NULL,
    fell_from timestamp with time zone NOT NULL,
    fell_to timestamp with time zone NOT NULL
);


ALTER TABLE public.clock_steps OWNER TO countersign;

--
-- Name: credentials; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.credentials (
    project_id bigint NOT NULL,
    kind text NOT NULL,
    host text NOT NULL,
    description text NOT NULL,
    sealed bytea NOT NULL,
    CONSTRAINT credentials_kind_check CHECK ((kind = ANY (ARRAY['https'::text, 'ssh'::text, 'registry'::text])))
);


ALTER TABLE public.credentials OWNER TO countersign;

--
-- Name: desired_state; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.desired_state (
    project_id bigint NOT NULL,
    node_id public.node_id NOT NULL,
    run_id public.run_id NOT NULL
);


ALTER TABLE public.desired_state OWNER TO countersign;

--
-- Name: file_chunks; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.file_chunks (
    digest public.digest NOT NULL,
    index integer NOT NULL,
    last boolean NOT NULL,
    data bytea NOT NULL
);


ALTER TABLE public.file_chunks OWNER TO countersign;

--
-- Name: goose_db_version; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.goose_db_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.goose_db_version OWNER TO countersign;

--
-- Name: goose_db_version_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.goose_db_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.goose_db_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: grants; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.grants (
    id bigint NOT NULL,
    user_name public.user_name NOT NULL,
    role public.role_name NOT NULL,
    org text NOT NULL,
    project text NOT NULL,
    from_sso boolean NOT NULL
);


ALTER TABLE public.grants OWNER TO countersign;

--
-- Name: grants_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.grants ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.grants_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: groups; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.groups (
    org text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    members text[] NOT NULL,
    sso_members text[] NOT NULL
);


ALTER TABLE public.groups OWNER TO countersign;

--
-- Name: proposals; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.proposals (
    id public.proposal_id NOT NULL,
    "position" bigint NOT NULL,
    project_id bigint NOT NULL,
    kind public.revision_kind NOT NULL,
    state public.proposal_state NOT NULL,
    digest public.digest NOT NULL,
    commit text NOT NULL,
    nodes text[] NOT NULL,
    intent bytea NOT NULL,
    requester public.user_name NOT NULL,
    message text NOT NULL,
    change jsonb NOT NULL,
    requirement jsonb DEFAULT '{}'::jsonb NOT NULL,
    approvals_required integer DEFAULT 0 NOT NULL,
    exception public.gate_exception NOT NULL,
    reviewed_by text DEFAULT ''::text NOT NULL,
    not_before timestamp with time zone,
    approvers text[] DEFAULT '{}'::text[] NOT NULL,
    since timestamp with time zone NOT NULL,
    reason text DEFAULT ''::text NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    closed_at timestamp with time zone,
    carried_vars public.string_map DEFAULT '{}'::jsonb NOT NULL,
    carried_placement jsonb DEFAULT '{}'::jsonb NOT NULL,
    follows boolean DEFAULT false NOT NULL,
    partial boolean DEFAULT false NOT NULL,
    succeeded_at timestamp with time zone,
    CONSTRAINT approved_by_enough CHECK (((state <> ALL (ARRAY['approved'::public.proposal_state, 'dispatched'::public.proposal_state])) OR (cardinality(approvers) >= approvals_required))),
    CONSTRAINT open_until_closed CHECK (((closed_at IS NULL) = (state = ANY (ARRAY['pending'::public.proposal_state, 'approved'::public.proposal_state])))),
    CONSTRAINT proposals_check CHECK ((reviewed_by <> (requester)::text)),
    CONSTRAINT requester_is_no_approver CHECK ((NOT ((requester)::text = ANY (approvers))))
);


ALTER TABLE public.proposals OWNER TO countersign;

--
-- Name: rollouts; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.rollouts (
    id bigint NOT NULL,
    proposal_id public.proposal_id NOT NULL,
    project_id bigint NOT NULL,
    cause public.rollout_cause NOT NULL,
    term bigint NOT NULL,
    generation bigint NOT NULL,
    state public.rollout_state NOT NULL,
    kill boolean DEFAULT false NOT NULL,
    pace jsonb NOT NULL,
    canary_passed boolean DEFAULT false NOT NULL,
    accepted_broken integer DEFAULT 0 NOT NULL,
    accepted_behind integer DEFAULT 0 NOT NULL,
    offers bigint DEFAULT 0 NOT NULL,
    dry_run boolean DEFAULT false NOT NULL,
    dry_runs integer DEFAULT 0 NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    CONSTRAINT active_until_ended CHECK (((ended_at IS NULL) = (state = ANY (ARRAY['running'::public.rollout_state, 'paused'::public.rollout_state, 'canceling'::public.rollout_state]))))
);


ALTER TABLE public.rollouts OWNER TO countersign;

--
-- Name: runs; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.runs (
    id public.run_id NOT NULL,
    rollout_id bigint NOT NULL,
    node_id public.node_id NOT NULL,
    proposal_id public.proposal_id NOT NULL,
    follower bytea,
    action public.node_action NOT NULL,
    offline boolean NOT NULL,
    broken boolean NOT NULL,
    wave integer NOT NULL,
    effect public.digest NOT NULL,
    state public.run_state DEFAULT 'queued'::public.run_state NOT NULL,
    term bigint DEFAULT 0 NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    output_size bigint DEFAULT 0 NOT NULL,
    reported public.run_state,
    dry_run boolean DEFAULT false NOT NULL,
    untouched boolean DEFAULT false NOT NULL,
    replaced_id public.run_id,
    drift text[] DEFAULT '{}'::text[] NOT NULL,
    away_until timestamp with time zone,
    candidates text[],
    due_at timestamp with time zone,
    offered_at timestamp with time zone,
    started_at timestamp with time zone,
    ended_at timestamp with time zone,
    CONSTRAINT active_until_ended CHECK (((ended_at IS NULL) = (state = ANY (ARRAY['queued'::public.run_state, 'allocated'::public.run_state, 'running'::public.run_state])))),
    CONSTRAINT only_started_runs_have_outcomes CHECK (((started_at IS NULL) = (state = ANY (ARRAY['queued'::public.run_state, 'allocated'::public.run_state, 'skipped'::public.run_state]))))
);


ALTER TABLE public.runs OWNER TO countersign;

--
-- Name: turns; Type: VIEW; Schema: public; Owner: countersign
--

CREATE VIEW public.turns AS
 SELECT runs.id AS run_id,
    runs.node_id,
    runs.action,
    runs.state,
    rollouts.project_id,
    rollouts.generation,
    proposals.closed_at
   FROM ((public.runs
     JOIN public.rollouts ON ((rollouts.id = runs.rollout_id)))
     JOIN public.proposals ON (((proposals.id)::text = (runs.proposal_id)::text)))
  WHERE ((proposals.succeeded_at IS NOT NULL) AND ((rollouts.proposal_id)::text = (proposals.id)::text) AND ((rollouts.cause)::text = ANY (ARRAY['dispatch'::text, 'retry'::text, 'catch_up'::text])) AND ((runs.action)::text = ANY (ARRAY['apply'::text, 'stop'::text])) AND (runs.due_at IS NOT NULL));


ALTER TABLE public.turns OWNER TO countersign;

--
-- Name: instances; Type: VIEW; Schema: public; Owner: countersign
--

CREATE VIEW public.instances AS
 SELECT desired_state.project_id,
    desired_state.node_id,
    desired_state.run_id,
        CASE
            WHEN (((runs.action)::text = 'apply'::text) AND (proposals.succeeded_at IS NULL) AND (EXISTS ( SELECT
               FROM public.rollouts undo
              WHERE (((undo.proposal_id)::text = (proposals.id)::text) AND ((undo.cause)::text = 'rollback'::text) AND (undo.generation > rollouts.generation))))) THEN true
            WHEN (((rollouts.cause)::text <> ALL (ARRAY['dispatch'::text, 'retry'::text])) AND ( SELECT (((runs.action)::text <> (turns.action)::text) OR (((turns.action)::text = 'apply'::text) AND (turns.closed_at > proposals.closed_at)))
               FROM public.turns
              WHERE ((turns.project_id = desired_state.project_id) AND ((turns.node_id)::text = (runs.node_id)::text) AND (turns.generation < rollouts.generation) AND (((rollouts.cause)::text <> 'catch_up'::text) OR ((rollouts.proposal_id)::text <> (proposals.id)::text)))
              ORDER BY turns.closed_at DESC, turns.generation DESC
             LIMIT 1)) THEN true
            WHEN (proposals.partial AND ((runs.action)::text = 'apply'::text)) THEN (NOT COALESCE(( SELECT (((its.action)::text = 'apply'::text) AND (NOT (its.reported IS DISTINCT FROM 'succeeded'::public.run_state)) AND (NOT (EXISTS ( SELECT
                       FROM (public.rollouts undo
                         JOIN public.runs back ON ((back.rollout_id = undo.id)))
                      WHERE (((undo.proposal_id)::text = (whole.id)::text) AND ((undo.cause)::text = 'rollback'::text) AND (undo.generation > try.generation) AND ((back.node_id)::text = (runs.node_id)::text))))))
               FROM ((public.runs its
                 JOIN public.rollouts try ON ((try.id = its.rollout_id)))
                 JOIN public.proposals whole ON (((whole.id)::text = (its.proposal_id)::text)))
              WHERE (((its.node_id)::text = (runs.node_id)::text) AND (try.project_id = desired_state.project_id) AND ((its.action)::text = ANY (ARRAY['apply'::text, 'stop'::text])) AND (NOT whole.partial) AND ((try.cause)::text <> 'repair'::text) AND ((whole.succeeded_at IS NOT NULL) OR ((its.started_at IS NOT NULL) AND (NOT its.untouched))))
              ORDER BY try.generation DESC
             LIMIT 1), (NOT (EXISTS ( SELECT
               FROM public.proposals whole
              WHERE ((whole.project_id = desired_state.project_id) AND (whole.succeeded_at IS NOT NULL) AND (NOT whole.partial)))))))
            ELSE false
        END AS outdated,
    (((rollouts.cause)::text <> ALL (ARRAY['dispatch'::text, 'retry'::text])) AND ((runs.action)::text = 'apply'::text) AND (runs.ended_at IS NOT NULL) AND (runs.started_at IS NOT NULL) AND (NOT runs.untouched) AND (NOT runs.dry_run) AND (runs.reported IS DISTINCT FROM 'succeeded'::public.run_state)) AS stranded,
    ((runs.drift <> '{}'::text[]) AND (3 <= ( SELECT count(*) AS count
           FROM (public.rollouts repair
             JOIN public.runs mended ON ((mended.rollout_id = repair.id)))
          WHERE ((repair.project_id = desired_state.project_id) AND ((repair.cause)::text = 'repair'::text) AND (repair.started_at > (now() - '1 day'::interval)) AND ((mended.node_id)::text = (runs.node_id)::text) AND ((mended.proposal_id)::text = (runs.proposal_id)::text) AND (mended.state = 'succeeded'::public.run_state))))) AS worn
   FROM (((public.desired_state
     JOIN public.runs ON (((runs.id)::text = (desired_state.run_id)::text)))
     JOIN public.rollouts ON ((rollouts.id = runs.rollout_id)))
     JOIN public.proposals ON (((proposals.id)::text = (runs.proposal_id)::text)));


ALTER TABLE public.instances OWNER TO countersign;

--
-- Name: nodes; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.nodes (
    id public.node_id NOT NULL,
    org text NOT NULL,
    pool text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    labels public.string_map NOT NULL,
    vars public.string_map DEFAULT '{}'::jsonb NOT NULL,
    max_jobs integer DEFAULT 5 NOT NULL,
    cordoned boolean DEFAULT false NOT NULL,
    hold text DEFAULT ''::text NOT NULL,
    hold_told_at timestamp with time zone DEFAULT now() NOT NULL,
    witness public.witness DEFAULT 'agrees'::public.witness NOT NULL,
    witnessed bigint DEFAULT 0 NOT NULL,
    enrolled_at timestamp with time zone DEFAULT now() NOT NULL,
    removed_at timestamp with time zone,
    public_key bytea NOT NULL,
    next_key bytea,
    certified_at timestamp with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
    authority text DEFAULT ''::text NOT NULL,
    process text DEFAULT ''::text NOT NULL,
    contested boolean DEFAULT false NOT NULL,
    copy_seen_at timestamp with time zone,
    linked_at timestamp with time zone DEFAULT now() NOT NULL,
    address text DEFAULT ''::text NOT NULL,
    version text DEFAULT ''::text NOT NULL,
    facts jsonb DEFAULT '{}'::jsonb NOT NULL,
    trusted_keys public.string_map DEFAULT '{}'::jsonb NOT NULL,
    skew_seconds bigint DEFAULT 0 NOT NULL,
    exited boolean DEFAULT false NOT NULL,
    unreachable boolean DEFAULT false NOT NULL,
    CONSTRAINT nodes_max_jobs_check CHECK ((max_jobs > 0))
);


ALTER TABLE public.nodes OWNER TO countersign;

--
-- Name: halted; Type: VIEW; Schema: public; Owner: countersign
--

CREATE VIEW public.halted AS
 SELECT instances.project_id
   FROM (public.instances
     JOIN public.nodes ON (((nodes.id)::text = (instances.node_id)::text)))
  WHERE (instances.stranded AND (nodes.removed_at IS NULL) AND (NOT nodes.unreachable) AND (NOT nodes.cordoned));


ALTER TABLE public.halted OWNER TO countersign;

--
-- Name: home; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.home (
    singleton boolean DEFAULT true NOT NULL,
    table_id bigint NOT NULL,
    xact_id bigint NOT NULL,
    CONSTRAINT home_singleton_check CHECK (singleton)
);


ALTER TABLE public.home OWNER TO countersign;

--
-- Name: id_token_keys; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.id_token_keys (
    id text NOT NULL,
    sealed bytea NOT NULL,
    signs_from timestamp with time zone NOT NULL
);


ALTER TABLE public.id_token_keys OWNER TO countersign;

--
-- Name: idempotency_keys; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.idempotency_keys (
    user_name public.user_name NOT NULL,
    key text NOT NULL,
    request bytea NOT NULL,
    response bytea,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.idempotency_keys OWNER TO countersign;

--
-- Name: identities; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.identities (
    user_name public.user_name NOT NULL,
    issuer text NOT NULL,
    subject text NOT NULL,
    groups text[] DEFAULT '{}'::text[] NOT NULL,
    sealed_refresh bytea,
    ask_at timestamp with time zone DEFAULT now() NOT NULL,
    lapses_at timestamp with time zone DEFAULT now() NOT NULL,
    lapsed boolean DEFAULT false NOT NULL,
    refused boolean DEFAULT false NOT NULL
);


ALTER TABLE public.identities OWNER TO countersign;

--
-- Name: installation; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.installation (
    singleton boolean DEFAULT true NOT NULL,
    id text NOT NULL,
    sealed_keys bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT installation_singleton_check CHECK (singleton)
);


ALTER TABLE public.installation OWNER TO countersign;

--
-- Name: job_rules; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.job_rules (
    id bigint NOT NULL,
    org text NOT NULL,
    project text NOT NULL,
    system text NOT NULL,
    issuer text NOT NULL,
    repository text NOT NULL,
    claims public.string_map NOT NULL,
    created_by text NOT NULL,
    CONSTRAINT job_rules_system_check CHECK ((system = ANY (ARRAY['github'::text, 'gitlab'::text])))
);


ALTER TABLE public.job_rules OWNER TO countersign;

--
-- Name: job_rules_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.job_rules ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.job_rules_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: leadership; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.leadership (
    singleton boolean DEFAULT true NOT NULL,
    term bigint NOT NULL,
    floor bigint DEFAULT 0 NOT NULL,
    CONSTRAINT leadership_singleton_check CHECK (singleton)
);


ALTER TABLE public.leadership OWNER TO countersign;

--
-- Name: loosenings; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.loosenings (
    org text NOT NULL,
    digest public.digest NOT NULL,
    asked_by public.user_name NOT NULL,
    asked_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.loosenings OWNER TO countersign;

--
-- Name: mappings; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.mappings (
    id bigint NOT NULL,
    org text NOT NULL,
    sso_group text NOT NULL,
    role text NOT NULL,
    project text NOT NULL,
    group_name text NOT NULL,
    CONSTRAINT mappings_check CHECK (((group_name = ''::text) <> (role = ''::text)))
);


ALTER TABLE public.mappings OWNER TO countersign;

--
-- Name: mappings_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.mappings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.mappings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: node_pings; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.node_pings (
    node_id public.node_id NOT NULL,
    heard_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50');


ALTER TABLE public.node_pings OWNER TO countersign;

--
-- Name: orgs; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.orgs (
    name text NOT NULL,
    settings_version bigint DEFAULT 1 NOT NULL,
    second_admin boolean DEFAULT false NOT NULL
);


ALTER TABLE public.orgs OWNER TO countersign;

--
-- Name: pool_tokens; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.pool_tokens (
    id public.token_id NOT NULL,
    org text NOT NULL,
    pool text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    description text NOT NULL,
    labels public.string_map NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    max_uses integer NOT NULL,
    uses integer DEFAULT 0 NOT NULL,
    last_used_at timestamp with time zone,
    revoked_at timestamp with time zone,
    CONSTRAINT pool_tokens_check CHECK (((max_uses = 0) OR (uses <= max_uses)))
);


ALTER TABLE public.pool_tokens OWNER TO countersign;

--
-- Name: pools; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.pools (
    org text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    description text DEFAULT ''::text NOT NULL,
    allowed_projects text[],
    vars public.string_map DEFAULT '{}'::jsonb NOT NULL,
    policy jsonb DEFAULT '{}'::jsonb NOT NULL,
    recipient text NOT NULL,
    sealed_identity bytea NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.pools OWNER TO countersign;

--
-- Name: projects; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.projects (
    id bigint NOT NULL,
    org text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    pool text NOT NULL COLLATE pg_catalog."C",
    repository text NOT NULL,
    path text NOT NULL,
    ref text NOT NULL,
    pin boolean NOT NULL,
    stateful public.stateful NOT NULL,
    placement jsonb NOT NULL,
    vars public.string_map NOT NULL,
    compose_name text DEFAULT ''::text NOT NULL,
    local_images text[] DEFAULT '{}'::text[] NOT NULL,
    allowed_refs text[] DEFAULT '{}'::text[] NOT NULL,
    commit_signers text DEFAULT ''::text NOT NULL,
    policy jsonb NOT NULL,
    drift public.drift NOT NULL,
    poll_seconds bigint NOT NULL,
    webhook_secret bytea,
    look_at timestamp with time zone,
    seen_release text DEFAULT ''::text NOT NULL,
    look_error text DEFAULT ''::text NOT NULL,
    proposal_ttl_seconds bigint NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    archived_at timestamp with time zone,
    generation bigint DEFAULT 0 NOT NULL,
    in_doubt boolean DEFAULT false NOT NULL,
    base_proposal_id public.proposal_id,
    base_sequence bigint DEFAULT 0 NOT NULL,
    carried_vars public.string_map DEFAULT '{}'::jsonb NOT NULL,
    carried_placement jsonb DEFAULT '{}'::jsonb NOT NULL,
    CONSTRAINT projects_check CHECK (((base_proposal_id IS NULL) = (base_sequence = 0))),
    CONSTRAINT projects_proposal_ttl_seconds_check CHECK ((proposal_ttl_seconds > 0))
);


ALTER TABLE public.projects OWNER TO countersign;

--
-- Name: projects_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.projects ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.projects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: proposals_position_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.proposals ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.proposals_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: receipt_counter; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.receipt_counter (
    singleton boolean DEFAULT true NOT NULL,
    size bigint NOT NULL,
    CONSTRAINT receipt_counter_singleton_check CHECK (singleton)
);


ALTER TABLE public.receipt_counter OWNER TO countersign;

--
-- Name: receipt_hashes; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.receipt_hashes (
    index bigint NOT NULL,
    hash bytea NOT NULL
);


ALTER TABLE public.receipt_hashes OWNER TO countersign;

--
-- Name: releases; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.releases (
    digest public.digest NOT NULL,
    listing bytea NOT NULL,
    files text[],
    used_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT releases_check CHECK (((digest)::text = ('sha256:'::text || encode(sha256(listing), 'hex'::text))))
);


ALTER TABLE public.releases OWNER TO countersign;

--
-- Name: reviews; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.reviews (
    proposal_id public.proposal_id NOT NULL,
    body bytea NOT NULL
);


ALTER TABLE public.reviews OWNER TO countersign;

--
-- Name: revisions; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.revisions (
    digest public.digest NOT NULL,
    body bytea NOT NULL,
    release public.digest NOT NULL,
    targets bytea NOT NULL,
    CONSTRAINT revisions_check CHECK (((digest)::text = ('sha256:'::text || encode(sha256(body), 'hex'::text))))
);


ALTER TABLE public.revisions OWNER TO countersign;

--
-- Name: rollouts_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.rollouts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.rollouts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: run_output; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.run_output (
    run_id public.run_id NOT NULL,
    "position" bigint NOT NULL,
    data bytea NOT NULL
);


ALTER TABLE public.run_output OWNER TO countersign;

--
-- Name: run_results; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.run_results (
    run_id public.run_id NOT NULL,
    tasks json NOT NULL
);


ALTER TABLE public.run_results OWNER TO countersign;

--
-- Name: saved_plans; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.saved_plans (
    run_id public.run_id NOT NULL,
    plan json NOT NULL,
    sequel_id public.proposal_id,
    reason text DEFAULT ''::text NOT NULL,
    detail text DEFAULT ''::text NOT NULL,
    CONSTRAINT saved_plans_check CHECK (((reason = ''::text) OR (sequel_id IS NULL)))
);


ALTER TABLE public.saved_plans OWNER TO countersign;

--
-- Name: servers; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.servers (
    name text NOT NULL COLLATE pg_catalog."C",
    version text NOT NULL,
    own_node text NOT NULL,
    quorum boolean NOT NULL,
    links integer NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    gone boolean DEFAULT false NOT NULL
);


ALTER TABLE public.servers OWNER TO countersign;

--
-- Name: sign_in_codes; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.sign_in_codes (
    hash bytea NOT NULL,
    token_id public.token_id NOT NULL,
    challenge text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


ALTER TABLE public.sign_in_codes OWNER TO countersign;

--
-- Name: signatures; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.signatures (
    proposal_id public.proposal_id NOT NULL,
    signer public.user_name NOT NULL,
    key text NOT NULL,
    statement text NOT NULL,
    signature text NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


ALTER TABLE public.signatures OWNER TO countersign;

--
-- Name: snapshots; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.snapshots (
    project_id bigint NOT NULL,
    repository text NOT NULL,
    path text NOT NULL,
    commit text NOT NULL,
    release public.digest NOT NULL,
    roots text[] NOT NULL,
    policy public.digest NOT NULL,
    roots_hash public.digest NOT NULL
);


ALTER TABLE public.snapshots OWNER TO countersign;

--
-- Name: standing; Type: VIEW; Schema: public; Owner: countersign
--

CREATE VIEW public.standing AS
 SELECT projects.id AS project_id,
    proposals.id AS proposal_id
   FROM (public.projects
     JOIN public.proposals ON (((proposals.id)::text = (( SELECT good.id
           FROM public.proposals good
          WHERE ((good.project_id = projects.id) AND (good.succeeded_at IS NOT NULL))
          ORDER BY good.closed_at DESC
         LIMIT 1))::text)))
  WHERE (((projects.base_proposal_id)::text = (proposals.id)::text) OR (NOT (EXISTS ( SELECT
           FROM ((public.desired_state
             JOIN public.runs ON (((runs.id)::text = (desired_state.run_id)::text)))
             JOIN public.proposals later ON (((later.id)::text = (runs.proposal_id)::text)))
          WHERE ((desired_state.project_id = projects.id) AND (later.closed_at > proposals.closed_at) AND (((runs.action)::text = 'apply'::text) OR ((later.kind)::text = 'stop'::text)))))));


ALTER TABLE public.standing OWNER TO countersign;

--
-- Name: task_states; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.task_states (
    project_id bigint NOT NULL,
    node_id public.node_id NOT NULL,
    generation bigint NOT NULL,
    tasks json NOT NULL
);


ALTER TABLE public.task_states OWNER TO countersign;

--
-- Name: tokens; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.tokens (
    id public.token_id NOT NULL,
    user_name public.user_name NOT NULL,
    hash bytea NOT NULL,
    description text NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone,
    session_of text NOT NULL,
    job jsonb
);


ALTER TABLE public.tokens OWNER TO countersign;

--
-- Name: users; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.users (
    name public.user_name NOT NULL,
    bot boolean NOT NULL,
    emails text[] DEFAULT '{}'::text[] NOT NULL,
    accounts text[] DEFAULT '{}'::text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    disabled_at timestamp with time zone,
    former_keys text[] DEFAULT '{}'::text[] NOT NULL
);


ALTER TABLE public.users OWNER TO countersign;

--
-- Name: votes; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.votes (
    proposal_id public.proposal_id NOT NULL,
    approver public.user_name NOT NULL,
    digest public.digest NOT NULL,
    message text NOT NULL,
    token_by text NOT NULL,
    via public.user_name NOT NULL,
    cast_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


ALTER TABLE public.votes OWNER TO countersign;

--
-- Name: webhook_addresses; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.webhook_addresses (
    singleton boolean DEFAULT true NOT NULL,
    allowed text[] NOT NULL,
    CONSTRAINT webhook_addresses_singleton_check CHECK (singleton)
);


ALTER TABLE public.webhook_addresses OWNER TO countersign;

--
-- Name: webhooks; Type: TABLE; Schema: public; Owner: countersign
--

CREATE TABLE public.webhooks (
    id bigint NOT NULL,
    org text NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL,
    sealed bytea NOT NULL,
    format public.webhook_format NOT NULL,
    project text NOT NULL,
    kinds text[] NOT NULL,
    all_orgs boolean NOT NULL,
    created_by text NOT NULL,
    after bigint NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    failing_since timestamp with time zone,
    retry_at timestamp with time zone DEFAULT now() NOT NULL
);


ALTER TABLE public.webhooks OWNER TO countersign;

--
-- Name: webhooks_id_seq; Type: SEQUENCE; Schema: public; Owner: countersign
--

ALTER TABLE public.webhooks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.webhooks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: bot_links; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.bot_links (bot, handle, user_name, token_by, code_hash, asked_at) FROM stdin;
\.


--
-- Data for Name: checkpoints; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.checkpoints (size, note) FROM stdin;
5	countersign/i-u3f5p2hts3ufy2mgi74p\n5\nTQ1qEVHOiP5dVqwXzsHhtyVn6ACrfkUM7mfarbfjxEY=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXC9bMHk3alZJYTCluZadngzAYx1tBoLoul8qm5HKG/5AZ8XcHPpd7iMnD019vj0XmvXYfJUvdzIOQr8YG+mVcwc=\n
6	countersign/i-u3f5p2hts3ufy2mgi74p\n6\njH82v/s2K6WoFt4LkgELklSW4tBPX0FX7JgOJ7NFNak=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXDeD53rwpCt3ola22RqqNhbPgC9RRdm3ZrT8sdW9slRiRLloiha1yGgI98yJjJ3YBVOHFRH2YPC6Ru9ca4CdLgc=\n
7	countersign/i-u3f5p2hts3ufy2mgi74p\n7\nLO23mBAak5SFZFv8qk7AxoUohK4jCPzpO1KrksekovQ=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXDhVYo40vdUu8kY5lYO3mL2CgBpOUYyxp5vF/oMYS12PK54uSBQrQ+DptLBLgT1oUhauB5AmNNZoeqTJdYSKxwU=\n
8	countersign/i-u3f5p2hts3ufy2mgi74p\n8\nuNep+Jy8/8tuxMvPJY7sVXkcx07zfqBYh0oEvbTsq8g=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXNjWalKlwFLy9+obxmKMGvt10JTq3scdzyfmkt5leMBG4zaeSMuRme0e8XjIkjrHJCNunRdZq1GjSm6oh+lB7AM=\n
9	countersign/i-u3f5p2hts3ufy2mgi74p\n9\nLr+32dPGMF1k1yKFF5d5JayqPmeEhyCyf2hWChmXRgg=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXPnzs4VN+rTrAKiC/Es3g13Wj+9v1p8XXBxJ/HZat9YPmiJdKbHvWZF9nvwAutejBEK6yw9FC8EDEblIE9VFxg8=\n
10	countersign/i-u3f5p2hts3ufy2mgi74p\n10\n/LajEjF1pBgC79Xchjuk5ymcngNhtt2pVo7loCJFSRg=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXFUuhLHR368QXACGFafScOhKOC4DE1cfqq4VGOWaapWkti9TQSJGSSyAY1B835Bo89ckxt7av8d1tsL0Nm18Sg8=\n
11	countersign/i-u3f5p2hts3ufy2mgi74p\n11\nho49PUE18BbKRVp/gzaOd8qKNraWz20k+QdfSIwAogk=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXPIOr8hzMxqjU06AqBEBtwyfinhkC2nhjU5enjLGy1k2eA+bHvMn/rC0/ITY4wdl51mA+eqPOk68fShowOusVQY=\n
12	countersign/i-u3f5p2hts3ufy2mgi74p\n12\nr/uxUY9a34lQwV5hG6g5eijFHPLgQ+9WQPDqqBjwN9s=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXME+FIJaAZMepUydq3ehq7WTLOB1mNWrCzu2tfKFWOP5bcwXPYezDxW7l4z154e5J3H6q9Dx5yU1TYLVmN58cAA=\n
13	countersign/i-u3f5p2hts3ufy2mgi74p\n13\n3V0+bOYTG9cFUtsKNi2NUynvPj0ITTvnLDCtuw/5dcU=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXIRu4F0fReWe56cY1HSgiLgQ4wOi0DMdvj6TxE4wFjAX4GuG2wmhdTJp/qhptedDkX6wIuZ4kqsab65Ac7v4NAs=\n
14	countersign/i-u3f5p2hts3ufy2mgi74p\n14\npuznFjEhAOSuwqaVNBajgQTz1LRVLBrRhLqj9SQFWz8=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXExGugj+2kvBgNs8nXaf1QIHgpVXoBTvdDzY9s9fdTUMQCYULb/ubb1Bsh6CgcdDqZRJh5bBKbil4SlM4kWwTw4=\n
15	countersign/i-u3f5p2hts3ufy2mgi74p\n15\nn9AwdY8itKk3slZ+70GhQimFtW0lLkC0jX6YppQk1Yw=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXMDYVYtVoyMxiGrjw779qk+dk9aer6mFOmMCbreUlES9nW44VWKSHFPZ33FwERBAnKprCMuAKrtqeI53dVKIBQ0=\n
16	countersign/i-u3f5p2hts3ufy2mgi74p\n16\nxH2yi90Rcf4aLlEXlHnp8aTYSxmfaVKz4HFYgDgo6nQ=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXKuuGYfy4x8SEekB7z6LVLOa2JdWguh5bqwxkqUlCYhdlVH6FXwwi9G1nUrUXHNiEGN+2+TcK6qXyUWp+UKCmQg=\n
17	countersign/i-u3f5p2hts3ufy2mgi74p\n17\nLlI5hWEtJoElc2ZWibLGG5Z4pl0ks5LXWY4SN9JGcCw=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXE8gJ2VUyNV1xcb7KA15CLTUYT7i//JzTWHwR2vhkUZkefOvYRkZV+lVUTEIDuXyA84BxoW0PK7ixiF+MtEECAI=\n
18	countersign/i-u3f5p2hts3ufy2mgi74p\n18\nDFwuyZ3DUST9//TJ17xmRQhSqdCF2/ooCjm1wrzZzCY=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXI0Y2uvcLT/xfFE67xaDY3/vRKQnz9g2cROEc60fz6YZq3JgAuSpyrZbRbrRi2NobI5rApUHaRjtNcpWIT34XQE=\n
19	countersign/i-u3f5p2hts3ufy2mgi74p\n19\nx6FcPl6f0RX8jwmP1Mi8nL8npT8uFgMxN6U2GbMxGq0=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXJc4HTXisvfk6FN8Tj8ZLqp7nBlx9ELNyxGo/6oA3L7HjP3G8eOruy5wbIOuLYzIhOht4H1gYS50MWUjX1ricgc=\n
20	countersign/i-u3f5p2hts3ufy2mgi74p\n20\nrbCO4fDKyYBiah1IpPh8RM4Kxxcg3rJ0t9eUlL6fvjc=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXAf7i+iaZm4yUiicr/mt9qOXpkNQ33GAuGmK//WMQ9TV7eOh/dxGuvy/1insqN5UfhY37BFQZF0rI2A9LEwX/w4=\n
21	countersign/i-u3f5p2hts3ufy2mgi74p\n21\nkxD6hUtIV9SEgw4TKdnrp0zhxR93zN7pgnCdRTdNAps=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXKqGV6nU5xhzktqmCP2HR2rO69x46CmUgHdk3kZdvvkA0b/6bwpzcIO37afJ9N4S1NTeyLKWKKKY+xayeANSKAo=\n
22	countersign/i-u3f5p2hts3ufy2mgi74p\n22\nSeH3vqSByu5hj01KIDiVtMfxCg2WDVWMUFCEMYK9aIE=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXHAYtNV89AM65ilrZgmJCg+yxriTZLlpLkd+6DhiIcyFyKcTRxdqByUpF2MFULTl3FKLQWnZ6DT1Ala/DM1Q6gg=\n
23	countersign/i-u3f5p2hts3ufy2mgi74p\n23\nczcrKFTVxc7Ka3PYmOVXUD0DeuPVoQNwMBqwVe5p46g=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXKvgpBs5Mnle4s7wc8/G8ZqiIdcVcN6khF/Mjb+rcMjTlEai7rU0bihnfZ/IW4ebuwT/Pdr/OuTwxLFfV7UXigc=\n
24	countersign/i-u3f5p2hts3ufy2mgi74p\n24\nKy4Y/zYXwUdSWf6H+TWek02Ksa/L8i/4+dweafuPb4o=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXMwe4H9rX/mOLphZiT9KPshhYs0W2Of3xwM9XF7Y9ymm0a46oe1PV1coWEYSxOUXjVu+Rztphi1f5Qj38Ri7kQU=\n
26	countersign/i-u3f5p2hts3ufy2mgi74p\n26\nEEAWHixK74ddTE4URvVMIe0r1JgRp8FVpZ8kHGu05oc=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXD9vLRXPYYZma3Ug9tV3gqYsW1zg90ZI87Rfz21dd3Bi8cbrKXjVg2VmV0h7ZP7wzeiJm0Qw9X54jp5a25ev1g0=\n
28	countersign/i-u3f5p2hts3ufy2mgi74p\n28\nhf+WM/d+abI3oNsC/JP2hBZISVOxr3b3DalWrrnJ2K8=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXBGsHmp4t4rVAvE2S07jdqCpFEav3BRn8v27gG6FVsjNUMf2YyOMc1i5oNURng6Y0tVjQXblyCEddipoxJ8OCAY=\n
29	countersign/i-u3f5p2hts3ufy2mgi74p\n29\nKJZEFMp9NvQxJ3RSIZQXjW3VRjj6jR6hvPQIheoKPnY=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXJAGbWWapgCLEOzVzMsz+cc7j09AID1W1p19FKo1BnyOpOF9ui18w2PJp1qWvIWDJ/cGkeup+12OJ79wk/0tTwE=\n
30	countersign/i-u3f5p2hts3ufy2mgi74p\n30\n5Nj1klLAzAMSTPZsqffjuFfvh3XbiqWWppMOZPynMYw=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXPQ8ALWcsw8rmHMVW28Hq2UQFBr2ffxBLB1q9BLpMQE4P3rk4K+yLQgGc6+8U1QyuLFmoKcoFC40dC2KWC4F0Aw=\n
31	countersign/i-u3f5p2hts3ufy2mgi74p\n31\nxakyP7+wtR/vycK9WEzHIk8D+y8pTo067PJGRszCi10=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXGwGyCCsbXbldzZD+QAdvqWYrF6CnjzIyjJPMVXR0rpeXt+5bza9Hzw8hVJbkLzKkueFF1JbMABbi4mU9khlVAQ=\n
32	countersign/i-u3f5p2hts3ufy2mgi74p\n32\n4pJ35i/rc31E26KMCFX1QGPkpDg5Cmo/YwsV9fW6m/E=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXJaLpQCWc2KfjBLmyKYKA953cbWawlG52ZQywasq11rTWXb+r0Y14QVktogyQLngc8HmFloOwCXTlrCk96OMkAk=\n
33	countersign/i-u3f5p2hts3ufy2mgi74p\n33\nWQo5L7DhwvaC41zi6zlxy33KbTevocVyUj0AcZrvXXA=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXAxTeH3XG4LH+UvzVFnBYsDPru1f+TV/+GU5DBAV3hmPbFmAEy28syTLYSkuWeJdY/Ko7nbQX6aya1jmDqAJVQ0=\n
35	countersign/i-u3f5p2hts3ufy2mgi74p\n35\nNTqyO2NBjLLm4e85GEtnhJMfK22iJZ1FZ+MssCYKHdg=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXHR9KpGyXOmaWTXANEohTl1oVIUm3aJc6tj+mE5UVr365FQypfwHnhLaT3tAcyH5k9qEDJoX30Aolz2841up0As=\n
37	countersign/i-u3f5p2hts3ufy2mgi74p\n37\nDAtqfYa5TQUsnvNIK0gPD9thojFYeHuj5H4VEPhcIxA=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXGTJsz71XI6vP6tU+WjwMUfJft9eNbbmZInypTPMBD36eZsHl1rFCTfEbTXWxidc5Z39jwDOWS/4WL4p2t0xJgg=\n
38	countersign/i-u3f5p2hts3ufy2mgi74p\n38\nLx1IqanMtS3sOdzvdPw/Y1jXjT7mV02axosHq3koEY8=\n\n— countersign/i-u3f5p2hts3ufy2mgi74p E5hwXH6e/LyE2mZ/AuXy/Q6YzZiMjfPAl5fqgs5QfQEu1sF8MBnJKPIVzdn4UUYI0LermRlAMZsX3Pf0nP6uS4/mYgk=\n
\.


--
-- Data for Name: clock_steps; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.clock_steps (number, fell_from, fell_to) FROM stdin;
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.credentials (project_id, kind, host, description, sealed) FROM stdin;
\.


--
-- Data for Name: desired_state; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.desired_state (project_id, node_id, run_id) FROM stdin;
1	n-gb34rdcegbuo6zu6	r-wvswqzjcsbpqgt5vctfk
\.


--
-- Data for Name: file_chunks; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.file_chunks (digest, index, last, data) FROM stdin;
sha256:f2789628207ea11c7674c315d679f1bdf9b71063baac9114bb62bd23f7f55a9d	0	t	\\x2320706f6f6c2064656661756c740a616765313671726d6c716b6d6a75633875386472706d75646a746536687a7a6e6d6b63396e3838667673336a6d77646c6b326e38653974717063616b6e680a
sha256:6e5a38cb509e91498857d69e45fcfce7fa80f9cc0abb937936fc9311505034f0	0	t	\\x0a736563726574733a207b776f72643a207b6167653a20776f72642e6167657d7d0a726f6c6c6f75743a207b74696d656f75743a203330303030642c206f6e5f6661696c7572653a2073746f707d0a766172733a207b726f756e643a206f6e657d0a7461736b733a0a20202d207b69643a20636f6e662c2066696c653a207b706174683a20636f6e662c20636f6e74656e743a2022247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d227d7d0a20202d207b69643a206e6f74652c20636f6d6d616e643a207b72756e3a202263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d0a20202d207b69643a20686f6c642c207768656e3a2027766172732e726f756e6420213d20226f6e6522272c20776169743a207b706174683a20676f7d7d0a
sha256:3bfc269594ef649228e9a74bab00f042efc91d5acc6fbee31a382e80d42388fe	0	t	\\x7631
sha256:c04358a4659e327cddf6e6a8614280acc083d2c623df7da9261c051e57ac6b3e	0	t	\\x2d2d2d2d2d424547494e2041474520454e435259505445442046494c452d2d2d2d2d0a5957646c4c57567559334a35634852706232347562334a6e4c3359784369302b494667794e5455784f5341726447705a576d4e684d47647957574a614f484d770a554652695a557051623231524d544a53556d6c775a7a68435955464e5257387952555577436b78735245564c5432787255584a58537938765230464e527a644c0a53554a74516c526f4e557333564768464e314978596c46735645677653556b4b4c5330744943746e4b3168534c3368755a53394c62314e355958464c546c52530a56444e774e6a464762574e4b597a4976527a5534593231524d474d7752474d4b4b596c75704f7242333036437a2f6561502f4a756f6758796149782f4c727a340a3246314f594c6a79323671752f5062504a6a416f422b797356673d3d0a2d2d2d2d2d454e442041474520454e435259505445442046494c452d2d2d2d2d0a
\.


--
-- Data for Name: goose_db_version; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.goose_db_version (id, version_id, is_applied, tstamp) FROM stdin;
1	0	t	2026-12-28 08:10:06.487071
2	1	t	2026-12-28 08:10:06.492041
3	2	t	2026-12-28 08:10:06.512985
4	3	t	2026-12-28 08:10:06.52214
5	4	t	2026-12-28 08:10:06.564045
6	5	t	2026-12-28 08:10:06.573547
7	6	t	2026-12-28 08:10:06.57804
\.


--
-- Data for Name: grants; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.grants (id, user_name, role, org, project, from_sso) FROM stdin;
1	admin	admin	default		f
2	author	requester	default		f
3	author	approver	default		f
4	reviewer	requester	default		f
5	reviewer	approver	default		f
6	reviewer2	requester	default		f
7	reviewer2	approver	default		f
\.


--
-- Data for Name: groups; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.groups (org, name, members, sso_members) FROM stdin;
\.


--
-- Data for Name: home; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.home (singleton, table_id, xact_id) FROM stdin;
t	16428	733
\.


--
-- Data for Name: id_token_keys; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.id_token_keys (id, sealed, signs_from) FROM stdin;
b54386aafba07df8	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392079304a6d444653494a566e73342f75494b56775567714c4947476c37444c7a47544f6e5964485873366c450a452f5173744e4c47317264333349736e51506b4f6b655679584b397446315351725276624756794a4d716b0a2d2d2d207432622f594b365571666a784d4650494e4b3075513339474f682f52746d636d73354b4b776e4b41724f490a8118f7a9026299c6255fd88a9045fed7ca3e55cdd63f2769837756c79de165c0889767ade5418337699e0a22c62309bccd111fe054ce53977de5c9795419dab667b7b8cb3b020e6cb029f411e4e7003a6b6ae97d3313232fe264ab7ff3431e664171491b9785a24655e2807869ccc816f155ade74fa3a4341a8dc49ddaac20d382a2c8681a6cc4bc9c29e758001155af8feb753bb07c185d127fa11247e330b67ca38f99d4fff1395add2f1fbec265565765834454d71e337bad3b39dc67663fd87fddce42ddc8a75a9607498b2837cbd8f9d5eadb084f2fcbffd0dfe7856734dd15ec6bc284390020062f84e3f7fb0f8c51206e904dfee722c23c1f74f4c4e645eeb5f4c5b262615cd412f2c0388e65cc6ae5d23d33cc57c5805c52934d453dca2b15935a0f4fdffadaed741b382d638512b8838ebadcd262f2626dc18e555202a1f51b08844577c8a0ca062596e2b9a5b8df2d124c8e659f4b286e9c79d64ffdd3d42a25fe40cc90802cc220314800e40ba3416cebc03c0a1aa4c9a7ed02b4952af07a7e48fac7fa5c9e7fe767f07204252fa8e7df8f40e35d818cf0f30c001c869f180df5f8ccbee3a704c21d215c824cd069f58d471136903670f01edfd1b54f44d5e67ddefbe8b4996c58de8b0828f169f3d0e625db32818a8cc9f5ec80fb3a166b79aeb79928f97074057f737b6b1011252ba4e1ec7869d9751fc0dd421f02289f0511f520348fb95be7f5df27ce3e742bf1d1042c3944e6a0169b6ae55763b3cb81dddffd5ac342c440e5f7096edf402831ad50bbf4014875ba7f2db10dc16a693e44128f6ef52f321daef066309462ce5c5fa96a18e7eeb15a3311fc0eea5eb2d7e87c4f699ebe8ea391ed8825c20185de589cdb8823600f0f62c31d53f49d486a82c988510365ff997dbed7b91232e72ad656c41ec36846a8be74be1e3af1372312b1885fa1f033bb4363b499b6d400a78fabae81d22d2143cee081c818f94b11e7962d49f810fdc2a0f5beacb757d761b03313da8ee571efddfca491e7195391f0726b25b2fe4654a2e55ba98d46641f6b0087ddd915f22007f162e28b5d7f8f72a0a5be0705afca260bb13767c2c2f7210a49bc3dd979cbf19f59eddcbd08697a5ef7b9b176a49ca258d06caa5a537a914c4bd697bbf94b31daa31902c433301bcdd70a012fab30defea7f540055b69b80535f18cb8092029a29939ffdf40618eacb6e86e6e17fb3dcff6fb07b8a962372520ccc17b8f3c881865537b87f05e1ceb36ca65db0b5062ea0d5f9532c54355365a48a14e822d8ea3d2d4f4af70b194719e3eef148b58ed19aef7b6b529f4c76bd3c16bf5b858bab01be7d8f85d34896f4cca91faf44f1962266a7e27bb501fd7569adeb8ec46469b735e2b3ea069855f8f2f13baaf21350389ab170e146d608db58e75ad0f09b4022b4900b47f883a8bd9d343d9b49a27e038c0e9a16b017ea187efda70a0fc15f64e01c8b0b8acc3d385e86cbb773524c557057d22b7071faa8f1d971afac88992100aadebd4400ed801d10e5a86e4a397c923d64889e5b195a11f2e9dda954136d8f91d938dca70e3dd581e568c34351776729f267715348c611b3f5dc7785a9f27653ee3d383960f1e812feab1955085675473eab88fdb93a51caeb31798360bd084f6b086c057f40fe9002345dbfb4f338ca5209b7293d7b043863d022c44830b47cea18ba30fc61195b1ca7ab6bb41f7eaea50c8ee23620a34a9539e7978b07b505e803b74	2026-12-28 08:10:07.64443+00
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.idempotency_keys (user_name, key, request, response, created_at) FROM stdin;
admin	ZQN3GYIJRU3ER3YRPAFYDHRTEW	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920504a615479437935795168575a643033375735784e6443562f7339484a2b58715a6a3262415138736c45730a63664e596b4f352f3670696a706f7a4c577957504c7441356363335a78474d6c7250563565797746566e6b0a2d2d2d20485768695a714a4c353139724a3878776f49454f5462315a315564455a536138786d394e62702b4e6470340ab4509860a0e725c16b960a5c8aae842378136c118df27c8acfb4b8b6d17f8daa9f60d554e2e384d17455df92f9571f97955c0c2d21d10be090adfbebbabbb2b6fef8ec200d1be5ec085496b77b9d3d51b2d81c2da1f76646f18746cf296320e379c8233071f89843a3fd7d8fd38af0dda5d236f8030b29cbe055815efe3c7dcce25cccf0e7	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920316430517a2b767870317750492b6e415a5535454d6a513044437244704538693132576c6c686a725643510a5357536950534d73652f4e6b2b76372b45643071436172616232505969367a4a75655174694d6e417566550a2d2d2d204539357a4b5a6953547472593258676955624365557a514636644d6c3754677245583451463148544b366b0a11a44d72e8f0c84fce185e8c404d3f066e16f46a41e5ac64d98eb5dc9209d42774118a20961c22a681e2ceeb0f72a3ea67807793c4f67607835e7455ff362a2ea6bf77a4ccde5e8aaa8bbe70ce6a16bcf92093c873709441200f925cc612b2cf2ee7fb77b3e207a7a99ae0dfcf659692ac17cdfb1def8df5ec27	2026-12-28 08:10:06.966532+00
admin	RQDN3RHDBIG3OPRICSO6NGO5BB	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920364c424446544f793166395269307a536679325962713438687270767755366a5a445867636556514c32730a70746b2f6f6930593344517765702f45686330416d796e625a504e75725033437939354d4c51596e4c74550a2d2d2d20654f484172384f5333576333367658754b4b6a4179397a6f51666d6d467a4f456b53503555342f787a59590af77b8df8dc0e335949a02238bb4ebb8f782a56a27bca9ff15d198f0db2800e20a2aec7da54626f169d4913c30ef55a01cea1b40f63ba0e020cbc49305f716cba8ba8c6a7100f8e102f4e28425f1d9ac622ddc60915934fceb03f1fd955923fae27d216a0c0b06c9cbcb1f9543162bbbe9a3acdcd38e47e26830848206ccc3dc912b2ca529cdd14	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207349527476686e4d4a664c4e37354d414c45614e715968717437725443636f7152644376644348627a79770a6f51574242397973386d61616b416142507a6331436b6d545075647a5943364642466550537572653669730a2d2d2d204d304d6b4345385572424b4f6c764374447a646c326935782b726d4f7972576b336d6b68755859676756380af78b57e16a4dd38b71f819bdbe55b73100bcf87f0f4177960735321f2d63c8e8fb1c3a6e6c64ce85a5b84dbf206d250a642a20a498893b6ee49583020bef0b6b64a291d1023de49d5a5b39b1c5667002bcee00125b3ca7fac2489f6dcd5417dc096e	2026-12-28 08:10:06.993698+00
admin	6U4JNKLFVRCJDEECUGTYRRP4LH	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207070774144504d746649385a427074433432586c50553151627a464f6335646e63376b694c48474a6a6a730a4545494a59676d4164616f6e2f776178454f413572426b394d4578786939487573645052565077682f66380a2d2d2d206c6a716d537163625a76614e62654a4d77752f3475543739386b784e6578334479444668797a685874756b0af6d963750da81a05d02b96680af6edfd7edfee0210a8af31a42ee79fb1528b2660e553b97a530ea7f7d11487a142e7788bfe43ec797d6e7a1ac5831cbbeaec537c5b76a58d200d1e96f2e0294ee2fc4133674572f1f40a2d1befcdbe728ef80cf3cad62189e21adbf6449398e591460c5a5f8e3eae13284bd769ad05212f1b3a07854e7baadb1a	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392075645a674c496657375a7a6a62717455674a765a30416c51434b6658385345764e59557770524f546e6d550a59314b70575251445878714a6d344a357343376d47726f634b7030505959584a6d496e496653384b57556f0a2d2d2d2068754a51466b6f443847557972714958576d53484a435337374b4b4f50756b5434554f302f4f544a5437730a29f789907cacd57853f9b5948f4aa2d907c14434ba189506d82995c6664ac0cf74bc9ab9f0a000b04a9b02f62d975e29987bdb5384bc70a7a4fc2ed7a8fa35d90db5bbfece0ecbd12274f0d697f664d7130dfa812e012e8a4be5f3e0888de1f1a5bf	2026-12-28 08:10:07.00884+00
admin	UKCQ6WA7N6WZLPBMXF44NKKGDW	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204a3045476641335330794b5530706d746964745a4631544a2b5454764b735259453974794775434e6e7a490a53654b6b373266625a5171572f6445424b5830743958516e324b4e3258674546564f4455315673477955450a2d2d2d204968723350794259734f67393169694862364b33635430687262346c623532564b466146492b386a7555410aa5f55cba2b2f8b78fc311dee9bb5918ad0eb7143135809bc540c53e616387be2c45042771eb84c87cf6c6b5adddfc806f1e68f383b884d16832836ba5e23be5c0a509cdef58553a9aa62266c9837924354f2df25b1033929ae5ed008b6295c030fb10dbfc550c71c5cf0b14c885f5e8032c261ea0156ad2d84515633b90f6dfc3c2483429695	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139203035745647544e506e77714437687a593556694a734d2f67494c53307465494e507244424557324a4d77550a53367a776b31785a3766413961513854374b6a4d7364306a6d6e505179632b5478735a785161634e4e346b0a2d2d2d2053776a544e36476a7352587145363272532f4c4a6d6f54594b617065502b77615269375053575441614b380a13a093dc42001cd387c09679e11d27a66ca04fca5ccf857939d9a960b51239509873c58ed8b4895af71cb67d7664a8fd2468d948305b1f02c5b8b79c12b8d39fe667a5c854ce77cd3992078d4583227a324703bb609fc20a1f0f7a9b3713084300ffef612a66275243aeb300d458ed3850edeea420e9e1adc14f41284112369ff37f9b1b5cd0c9596d645e5246cba6c6983288c1707d34d8487503eac33d10243f9a71098fe5f42fd06771dd5b7b8878656d76a0275f6ef6653eeede09423f34	2026-12-28 08:10:07.02065+00
admin	PARLCNQDFF2TT5VMNXHGR22WHP	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920584e525766527a453555726579616e4a5143384676567176666c37763351667755626b4b77335844587a550a41504d4c73774c595a444b7741755570305943326e516c306a6f447854324e306f5643724374475344576f0a2d2d2d20594a78534f7544782f617a6f304e6b6767714d3562736946755a51614d41386f2f725566396935485563510ad54ddd9e7c92117566dfff161f3bc8360aa6ba00d20377e1b53c70756188a99ff87df0ad05aebfbb99a4ff7c2033a089a37f48f46a7288f34e28f4233ffdde3ac64440bc79eabff50690106bc80f73dde171440b58a2465a524f2a65a8743c34439460765eac58d6115f022d582380a2a8b55f74f85ce48ed948771f7f49eedde9936697578ec2	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920483667724b526e37696a6776307644472b4579366f516c4d5271557651684a446f7334447a3967364745380a4b6d34614169394777416f5674374d705a45696b783346627776705a5a5a776b70454a59486169334842670a2d2d2d2071565073473037615350624d7552744e2b2f3146594d6b74536e3949377346647771536e6d4533664c4e340a99eb22f42dbd31a68e5b0055e8a19bcf1e8ecdac3760be74d9a37c6a988cce94087d6ceca989eb93ca9e7b17b54f40550bc049c4a60af4456694e646fca0ea12b8eaf8bc46ecb26561b70e57bef4fa4421f26f7bc73294a6cacc22d8b3ac15d6b8514a7381acb457c15a045be0e92c2abf3eb8449fb5ce40c5823a	2026-12-28 08:10:07.034428+00
admin	V4C7UVJW6E4RWO3RNYANLQKJRH	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920555839765361535255754b536c4a426a745a30566238337858356766463844417a50554647694458786c340a33757847726e4f6365546468456f316b566851593032614652586f4538583447365a6359535a6333712f4d0a2d2d2d206d50786f7330692b5175537068746333346349576d3835786c664d5844506a32312f787a5a36332b3669510aa00313eac0cbecc7f1eea805226dd28e19c7905a15da7bdbb61922fbb284bda72010af69a63106e023201a7534ff0dedc9d174315e96b56d0cc443e4d0f22f6486aec63e10788c70353f9745d0870ffe82daf648a3aa35d2ed4f190c225e14f6c4f48e826740d8a02c942e880fe3bff2c21d7de1065622f887eaff55c6b96eafd3a56da47d96c2f3be	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207a3154534e4d702f326c31642f4c3368714f45586f6e544a41434e546a52634d686d76434a58373531794d0a3268383538697645584e58417942496a43675462634a2b7774626a56462f4a30594e4e32307738384965410a2d2d2d20656f31472f6e59467a4479485a342b694e2b795a662b7365546c79646a446b7154456e72384664707453510a151784db824b00defa6e474cebe82d40defa192efbd5f3d155d66b77a9af195bf40fcf96afff58654653d4f47a4f224f8fa2a113c8ca6194027fe506f9611d060686785994a326fdea52c4a0a88a8eb2b385b270aad989a6c16ebb48b1b4914692e0	2026-12-28 08:10:07.046621+00
admin	VTDAVL3TOBXCRPCBEEUYB33FN3	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920527070724876626a5a316e4539734b694b61346b3071557846656c45514862663035656d544561337369510a72436c59697530774f7251727876457633755565684447666c34644c725a456b4e664964636e73315279380a2d2d2d20777049694b764c5768646c5546766b4a4b666e7130646b6e786d74504e6b38387372624c54363273792f630add72598128cf3a17180ebf9c8a0abfa262268a8aec7711154af46a08d7748d6fef15c32928b59c1ade1936d769adb367bcacde151532e60e33c0f9ab06add9c0dd5df82b232990158eddb0ace1fb6507aa04c92a2238b2eee341696b645a49e32d001998479857eeacf70d563b45b5be6b6b39f7b0639d5ab5695e9003b6f46179c8ae679157d92f39	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920556c363335366438474272615033733156616e6150676a4a63434e44306739653949686f4e694d4d6a6e450a58544b4673636e312f6f344f374f785a4a6874533561614a3836354e4b6842484443644a756f6e66586d590a2d2d2d206b496569704d734667785548705248396879375079576d774e55694a30776177676162784c5534633771730a5dedbfd30b53c05a000a3008c21c4b053409c3d9f3fb3afb62510b0bc767a7c428e2fde0efd2366887076ac7724e3f8f5b663df7842ac558e273cefffdbe715603d7de9ab7747ec3bb6cbfc10ac4ea2a6578ad96af743227435e3f9bf7f767c3eb9d	2026-12-28 08:10:07.05712+00
admin	CTYAPP5YTUFQ6RD7NBUVPZEFEI	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920364f5a4f567275377147306a4c4c4647464e6b6556776958675272715369646b7368416d39796f66736b770a4b38616b584f61652f774f524c7343544a48496a524d594968395764462b4c4231524534694a4437636e550a2d2d2d20494639557632636b6775334b624d556d617170494c6b39304446367245634b37624c646d67494f4b70386b0afff699fe797c7cc900869dfe422a1cc04a9063265d7071cc1c9dde7f0f8bb61d2dd46531dcb78d01cc6f3995be7c52f390730b3c8fa22cfd1fbacbd3eabfd3f857d6433ddff1e8342a94f589021e2bf037db665c7332a6d45e7f20e021e9ba13eb29051d3b16e3f8c7270add2d95f418cb04d7c8aea98ac439902ed58a81a8979b01fab63ca6394a	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204c4532524b635a636773356b3447706150586c556b6e77374332414a6350442f4a4c5379484f473373696f0a57662b314d37596c414a345473614872676e74597a704c4c45744b77466c594a56747852374c2b2f704c410a2d2d2d207a36473149414c2f737958746f414a68463371627a4a4e6c4c4645666a3950566e36676e4979766b5a676b0a71a51dc06add78540d8b837119db16ecc66b7cb76124a0254c73139c82583167bc37219c287acf6c46f18b3c3c13cb78bada618c50500f7342623ad41d083858a07ec5180a2bbbdf4f3a9fcbaa4fa43c4c105a27ea568492e19897898377a3f777f79edbcfce10070aba2de413fcc1d6de617c8e03ac7470c7db40a4d15df805ce5026d1fdd4f693539d9504a9fed2af1e431f489a723d8ee4c14b8d951679595fa2267bf8e079d547df6a751b143558fc2cd128458b8985dfd9b3a75194dfc6cd48	2026-12-28 08:10:07.068997+00
admin	ZKLWFGMMHLQQVTAIF3WJ23OI3V	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206164466842626b5851324847646f6a5839732f4542786971374e2b45323063764846524751522f6b5752340a414238356e79377a5832345574465868765763442f6a726a696f337174724a796549774d4e62776849414d0a2d2d2d2058364c5a77736b486337646c3241442b35345557632b33394d6f5953536874493437312f77744f616c33630ab93bdb574b4c316a19b591a0e8bcd1236959fd9cd3088e0c2f940796c7b0ad3b5ffbf43d47a9307e5bcf0a5610b1db1563679eec825324499a7f7b1677d89700143a5ea05e123d14f61d64d0008bb65544b1adad9dd95ea92cdbd9736ff77ae8a20f5a88b935938285bd644715443c0925b1edd1aa594a5e32c860df7c19a04d365170d9ae87b086	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920513676646d566d4855714275763852694b44446b6f392f75764d3272527746506e636a54436542534241300a34314759712b767a7571384c45374d76454e6b35664a7a61734830524b7837314879764953386c4f4631590a2d2d2d206d61734c385847595057386e4a4c37614c41524d3946734156394b345a334b5a31304c63356f394f4374410a98fdadf01c633a1582463bcad551ffc19b3e194cd1dbba58c1b9ce49920bfd2ff340e64f2f19edfc6bb18b6bcb7e954d586beec2fe569f52ce98737356587535207025409eff6c1d1f1a39d9fdce72e124a1662ac62c76c486c8c238c8cf7fe8f9162aff9bca2bd497d04c7cf0e79a49c0162087a2c67ff3df2e3276	2026-12-28 08:10:07.082519+00
admin	DZ5BJTUBVKBSHJPTHTSFGPHSG3	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920476557774a456f50705437477035364a564e5730724b676745376b7736506f4135546741682b5839557a590a4e7a555230552b5a4547423750797741574c6a6e57574d3038456e5a746748724a592b7369633379334c510a2d2d2d206c6a364858656d4a784f6d584a4c2f77364c454b456a5035476b49393272525476445950467a76385475490a2f7646867335f41e366ff4e546f577c8df284aacc010f42511453d38a5e0e60ed70fc6c6cb5834e9e194a0667aa78fcbf6148937ce4264eb1728ed5d72b530239e6f75a25464b47fddc77993f8c3315275c0c77bd8f6637bde34b7a8a14ae85ee6fc60dcc1cacf20228fcdc70ddf77b5f10e90e468b23907f46ec28045e3caf06f4f14884ae8b376e62e	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392046375369746365762b732f69664d53473071446846614d367262556b425a79613852454b59465a325a42670a74337933332f667571346c7a6c387438682b4843616a4366354848736d3067493233684e77536f7638374d0a2d2d2d204934592f5042646c6755546c31313665432f587751454e2b4e496b6943332b745969562f444b4e556874550a8b33bd8421e8fe82de2410d976f12c829042e920cc6a5fdded87872146d13ea7e28fcf648c89554540f23d4915ee9a6a4c1b973b4d35d4ce2785d383de7cc4aa580f8824f7a8c10b2a3cad8126d3a3684a37ca9b8130f4a52e64f15f9030e83cb740	2026-12-28 08:10:07.090721+00
admin	2F7U5ET6PHYXK7YH2ZEIKSDOWQ	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920616e7a4f3668735a4769317271416b67516b2f4a66725a6475304f686a45415739676265724a64546831550a65365a6e454c334851354d637175717634397867386f6171304356796769526a2b386479373346374c6f670a2d2d2d207238594d7a362b78387a536d454c7048355a75734347472f3371304b456a6c5665376f4e32546e4f49494d0a1f8e02788349319d4c4ab02c6f81c842b1d055b4288e712dabbc5838ecddf924c11a6474c889a247a56d8b728ae9211ab7825d88d0500736a2274d340817fd27610e9e889cf1129ce26011ea2a31e5bdaaa67d8406d3574fc28ed842f38ef027c02d21fecd0cc3951347b5966e93104111c214a19348facdd48de6a3f70cca284d40aa54771fd985336b	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392045764b4c78564f727150314c4167364552476e6432696337695a58396e2b5a574836486c417879795452410a6e654e6b5436562f523855616363512f4a4b315478664d70572f523550703271316e6f77423347372f336b0a2d2d2d202b4e75372b4146615930466d6b7072415666504268726939346e574f3547586f51444573465873566d76670a38c09b6762cd7584837bb556aefd69336310f8e4f43de7b1cec21204940af6dce31fbaa76498f88cb5545c068d73c218565d74f75bbd0a9f08c95c315466532d4ae7265ea25dc0027e5056523165d0343dc8aaadd21f228307c6b9ecd31d2c29c34e	2026-12-28 08:10:07.099793+00
admin	3D5U2K4BWKZSHVD6ZKSBOIOPJT	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392076536f616564775a6a6e6d3063513031574958683253466c6a7154614f3874706a6c5368526c52375145770a4a476a683272516c50334d3068384a686a5a6144617076344c55324f745a38514d474f6d426c4a5858656b0a2d2d2d20786a424853424c666977383641672b754a787867305163366f345231424a4c524233352b794d354e376d590a80433ceee3f85a8b8131aedc76a0451b7afbcdee63902b9a315589cd5cf7fb3b00809ba830322496889c8db8ebf199c876a664b07452172fd5eae1e3c51ccf51d6248f38e1a2a07d092510d2b1830ca278da93412152d3de0b4bef2a41bcecf210764dba76d1f93079cee90df268aed810c690a04b0518f884db7dba05c917d25e99	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920766a776b334138483976382b4f505671674e46537530334763325253507a765963347864384970705753490a76546c7036734a4c7154626e6e356f7050463064766646483764567742754d46484f52574965655265326f0a2d2d2d204969754b7161476644655436564846766958544b396955573558584d76596e4d5533316462486c79574e510a6fa84e0f7f4223ae8104a3df7470648d4a529b6d71b1229a3485eef1324c2aa925e0b91494692bbece02518340c7f06fd3d68971a111a48d6e2acde0af16fcb4a7109334523007fcc3f18be58707f047ba7295beb6755158027c4bc0a1692e6ba894517fd5854c42e6da26603e7807eae933d0eded145db8bb7bde7afcb12eaf4a1b99188df941ed69d95d38902f055e5f7efa41d218b2e8ad08110afe6c5540177ab8bda6d83088644c4580043293097dc338b9c436f34f3a5fd0b5fafdfadad878933b27ca70c4d39ebcad8c1f57b064352944054de0ca17dae418faf0e7e66c76613729864c4ea4601462cf9acf3a7cc9522b0d628ba197da746e3a7936613773f8c2a131ce4cf2997a0ebce95157520cde0ef08e01ca	2026-12-28 08:10:07.119586+00
author	7Y2MPGVHDKT2F2SXF4W4HWPWHW	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920755a767130734241517373567245326430705257306b6e643833764a593679306e54496a37772b3154416f0a566e6352617a3070374355322b45577a74764563566b4d6d754a793144544a6d4d612b514f4c4c6c6450300a2d2d2d206767682f534762354a6e4d5a736376725430394c652f7534706244344354374244736b2f51524d4e76624d0a88ad38eaaea59661bf5b76ef065c867c6ff7a5f312b7816bc14486061f2f5c84f14d614dc29b7f9cfcab561e93f9111e4aca6377a411f3f07ce85decc418b437e7e78c61b36b27e330380e4d5932f74de5e26f079b198727e1dfa05df04122b59828aa3f9a7f3c6871ad11ad89b6793c220adeeee3fb639e12feeb352e15b6d19d14e626783ea95eb4f2e5885761886f	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207565656c4b345a316837683448504c4b69364b37754d4b75576c33482f614b336d4a3467774c585a3141730a506b3070623858634450627549506239374339697a6b6b61334763773153454862772b33356c736b6f68630a2d2d2d20504e4154657570547a48486d3536455078464f304c504c753158574f6b52526f5a7867364e322b703354490af392ed0f0efd4876d5ff96e1cce2ecf492010089f54eb725c07dd925fb8b500f3d86d9afa6626f53a46c259c272373b02ce401a54f880ab4731e4f9dca8c2a07d125875f68cb37c0d5d421bb800a80f26cdb45fb0457f09d19a2557403f53e13706f2b86a89b	2026-12-28 08:10:08.460681+00
admin	4V54N5GCPBVNQNBTSDILRDULON	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920616669536453644c62506b4c37344b4a64622b745445714677746c536e31416d5546524a4935576e7532340a7852463477424d416636663135532f412f4954454c4e4773416f6f352f2b4a4a42506e442b4953774c516b0a2d2d2d204f655443504f7a37516c44774e58764d3530735a386b707942767548454d6c33703272476d6e62346646770ae08bba002273f7fdd79752bb96c3a1d15abfa81e5df3ae2b40536694203108c92734041632195619cf2bedba553964f10bcb9cd2d07b8dabbf9484b181548a388075526dad9ed91f96b1bfff00861335a228f2c4bd4fdcbad33956484b0290a6ab6fed185bc3a8dc6acf12f75511346f1d6dcbefcdc320c5b4a28c0ebbf7f58de51bf5530be56a2c27	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392031454142644e32507a324339596239594b3767487879674879713639334471657a41774145637a685332380a75394d686b4e34393463587472697544494e544c796c6d52633379386378356d4f664d4b6a46516d4944770a2d2d2d20356478523879556a347833416a337a7237684745307549714b3973792f6141396972384b73634d506c4e510a041dd192d8b4c813e46c89ae552358f24bdb99ee337e75d28eb1345dca651964d8e85232c23485a7fdaf66deacbbe04d235d15ee2362d826060ce3fa79d4c9ab4de0b7541771c930c8b6914038c58d1b4612dc4bc992568c9988bde0045ca74023cf6103f6caf96be30c8f5c8f235cae8af684916d10a388620028375de464e0a2e254bf2d3b38175b95f8f7c7887696aabf59bc5711c5710af29ddd90b63eec964e4857ec45d4659bc34d9444e5b4658ec16d48ec37da28628b6827281356868596da	2026-12-28 08:10:07.108667+00
admin	MR6GNU7JRR522GNECMT3RGG5F7	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392031797946454b5a4c367233763751484c55744a7a6a503565764375764f48334246617551337862364f54380a3067566c4c486b752b436b367a704f4e6179542b652b7566572b735a6978334a677a55447a38452b7a316b0a2d2d2d20494e6d3852507549615a4f6d5448416e61766464367837415344653653526a6f55645951746b42666141770ad64549f1de90f98112980f5962f96a37de0641fee794d4d1ec0598796fdd9f442e20d89e1bc4e3f364753495da7f1be2fc2ebf5016fc99fb6eeebdd7f2a21070cf489e4913bfe582b6069e41f852adfd4ade1ee4b383ed30820b93883deccff7ed0fd319d48fb755e8bdbe6d5ada698c188704787a5b24fca3ae68cbf2e6b3a1cc7f0e8fb8439723ffdcb52380c2366e993755ca9f9d44ca370e0c60f76f10700c3636d20adc1a285229687557d5964e64	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392062632f3648465a737677416e453148472b4a7767596b693176327a7930512f31694c367531386b4c4633300a716c4d534c6f6839424371507a452b4b4a704b6b6a37475a2b4e34797379353757794755543763464379380a2d2d2d204c54685a71676f6a4563425770566e5a46644b6236392b4c55506331615a31704c363871546e6d4d5338590a96451a967a746f0b4e6f0a254cfcc46df10f3690fb0ade0145b35566b586e8d702c4e044f510419e9a226018c0d8e7c74028808429e4313a71db7e20a39e6f24047744c3c3263364c94330c04d6a4c79779b9d77791f0f1e5e6b8c8c3d9367cd1f0115c549a36c6ce169e132ef38a13bad6abddf6a9bebc6186fd9839a57d892ee6f9f218a781f64af07640cbd1e0434452e3db179846ad165330bba230f8f29fbf73dbe408cbc061496bb41258f24f74f69164cbedbfbea8ba06d4859fd6b0cda5e6508731e6dad104fa269af9936c8fb014e4dbd2b0703d1a65dcbdd71352f7091c2073b6893d166494dc61bef629024eb56cd3c6558a672fda1edaf259fd5532621b95cb13d17ec9d5e40b71c3a5e1b97fec8356c3b9097851fdcbf1a1bde049433eecb34a1fb3a33da4e20735fbb76b5d12941afa87311ef8cda240fcad225aa2a61ce95493c0936c47b4298ab55ff92dc688043994ec5f806ec49642dacd35b5e434df8c81fa75fd81a3053dfa04e219d2fd748dc2c81692e414700b1b3c2de3971b3ac4471b72be0319f	2026-12-28 08:10:07.328788+00
author	WVF2LPYL5UQ7GONGJFW3GR44GJ	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204e73712b7a315251493771646841546c436a4b4361773037424a36765262414c48377657445a43554257510a3143384f3861343977587747564e46445a572b466c694c5638755a65476a69786f46333444392f535349730a2d2d2d206345757178414b59543534697434356a6d4176453556784755744c7232616c5a6562493071565a646643730a1d989252b01b46a6ac7ddcc79bf05a46d5f2f51de63bcd435012f9ad5a688520f48e4054faa3b74559d3907f307dd3462a35ab9f54e82ffdf7f1c86aec30ce7e42be80eaedf681820df7ddbf28aee8fa29f9b483ce936c21df7e7705aec6fc765537dfc637f1fd92dc5b60c6d8ab6bb5320a874571b0d8c8916500e13e85d710190bdd9997c27237e7cb11a098a79e5135fe	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204572524b7a61344b4945454e562f7946466b356a7142685255776b6b4c6f546574594a464e5a54557632670a4b57794a71393476425056764c525066504a764545647a64536c4c306d67555170774937395746586872380a2d2d2d204155355a4d6570314e6b4779514658746e3770304a783961554749546574422b6f704e4d334372356a75410ac91b4126cb545d2534ac71a6c0f6167d79c4cdccada46608ab297dbd606c521b2d9710cb0fb4a025e9bc428654270772b9249730507c46b4c35e63af8b6864e933de99a828663fa0f5a7039aef27532e28260449caadbd7d578598eeb54dfc07b9dfa61e89d2	2026-12-28 08:10:08.234366+00
admin	YR44C2EB7JNYQMDWXQVSLDYORQ	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204f68724255304569533655715a374762484747552f30653431326c5a625033796b424f46433138597052410a366f4d5a4f746f345a5a62614261433743564d7a3167644c5a5a57375162575a3565727736463673784e6f0a2d2d2d2034457648336e49665669306c2f7449734d5857436b626e72325477485570326e7378384775595346626b590aa5c7fac306f179879c7b1b8fb838cc392354bf4a9f174a073bd2b65c27de4c9ca17f826f9647d78dc6480ccc2af742e6ef384496b389b254fe404f17bfae8cf5f0c9bfaa8d7915f07900cb4c53ba4c5f7b3270f7a6b39171f5d32e22767405255c8d8fee5cbc9ccf1cb401ebb99ba9aa0cc2a6f2e3af352c44569704a3fe6028b4346e	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392079694c714c4d516e6e2f4351774a674a2b32784c385632747352485238746b5a70395945464746626277300a586234674d70337337455965335663444f56626c54764a386b7a33494e7350455366656779556d557957300a2d2d2d20556462415158575079434e74684551535846724e43774b776c71756a425a784655546c4c44724d43644e590ae50790f148fc622733a107da4f9fe760c0b306245c4c580ee5241ffffe02fa5e4badf624d045c973dde87ab9ab90a9dd1626edbb721ea9ce69704d8b231fb0212e2735ce2bd4a08b4309dd6366f13a9d7db76a50695010d3e22ee2f3bc2b7b2874b4ab619bd51289e073e68ea4cd7a1bb09784509c130100a504f0ea8ccf0c2a306891b1894cff37684d7d435cc19fde8533f6	2026-12-28 08:10:07.477035+00
reviewer	HWULAMKCYGBQVFTLLCIJJOLVTK	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392055457a336253754a30396677422b6f4d634c4854376e44345167793378434a315735486e567646756e55630a7238553654376e574d4b573158515a635749435a7457304d61377663672b4b672f63653845452b375630490a2d2d2d2052512b696178656947465161664263696c65486e50615a56374f6a33656b646c626545425a38305335474d0a271632980b6136bfb602c0ae30dcba73a5ecd6cc6b2ab6d49d12f0b1f7b388cf9866ed8a27a5bc1c1eb3314b767b1bb5e02e6ad8e192b19ae9bdd5bae34d94e75b31ea0df28c7bd19f2b1ab05712be6d2db71bed54b30e5a976c7c9428da82611b73a36e580aa5a0409cd0e2c036aadcb995994a10c7293b167e953a95b86a93037360010cad60d2ca137818564065ab3a291c02d930a3cec1e375aff538675858cbe27c0b146a5238fd3f735dbbe9903e9c181e182478fe15eca1f26fc02a0f284d5b16a19796d5439d5a3740171ad3f70b7ec864c1ff581d176ec9b1746a51a828dec5c7ef2d02a92f4660a67cdedef0d573badf098c57c1e2fb745c9c92b3aa8f4e5121b25a809083ae083fc592d5ed04f7d0aab7a6d703d0cbcaa208e74a006c3a299fd96f469479ef067834e9573181fd7526da575af62a95c819849b3af19fbf9a645da331e1f0c31dc7bd2e32d90c4a7ba05595bf99662e4028a7bcb8fafe5e15b36e73ec0318db5c631ead9521abc27c9a9e06104c68a7f7683a1f07afb2aa16cda316c2fa566f682435162680fca8e9f93c8457ab7096312fb975c1e9a0185672bcf7f740dac971dc56fa43eb2cd4a924601e024b68506de441d6217b6def0c4707e50af31af8f5551d65f48fff79961576a85a90ae6100e10e28d145165dc334acf5ba2d6ee1b372ac7b941c79a6111fb6ed7dcf37f8401d9049a32852f13dbbdafbe73e58e8781731d5e97b7ee3f6f8cafe5cd129a3232e89e728502a974e4210673249abfa246f4064d000a9f36ef19724fc8c58e2cc858ad36e5a5279ed399f3a82043a8d2e39ceec1d23b4b4a4df3a78e332c8abce2a2b0fc8f3597d6b5a257c58b075ed08b8c1bc8b35e3824f4ca0136fa9b4a08184e64cca86fa2d2b29fa2cdf9dc9d9efcf6154a7e92cc85d45bc490d6053cb1852b736f204a33efdddf6ddde98415361d4b62ae7a6bd77ea81435c01bc430ee44cfa5e4718c9f5fc17a041477cfcccaa0fb072b71b3fa571b28e	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392054687651644842576544735130443777514c5835733131514d64756f61764c7273595459794e44703777670a655067696d65706f7036755436723978736e72764750534465306b35716e516e36714b4f753257426e52380a2d2d2d2067534c4c6e4152756c6768773742432f764a336d4c47702f4b6152665456417a764a6c557a6149675236300ace942e0f2b85711d264342042402c0ad843c02021fd2ad77a6f5947a5ef53a05a586b810e8f3f086ef1b6369e12b351b42f8f697df43a22b64b85fc3a7735c8797a38014cccaa42b0d61b2d93a0fa86a5bdeaea92d234d6bd5	2026-12-28 08:10:07.903835+00
author	T5WVUWJYSAD77Z35SZSRSCSYJS	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920714439636d37632f397371457a34594a322f6f6e35627469437a2f53556566556b36367a39645431667a450a35346f6c727178462f7674794d462b3277354f562b456e474a68594a6f5456684d43706b5a756b7455796f0a2d2d2d204452664931636133305a2b2b386f74664362513533686c77727777686659453252646f514970496f4c35550a4a064951c309b2ec389605674968fada66595d4a932702e6ded7b9d5be5c095d71a13b04bd683720bbec8a8d1feac685251708206c7925322a01130e1d5e5b87c1964550b2bb679e3c056e047ae523142a61555d710c3f94c3aa8e80843859e74b3cca3323e87310761ff94b3bd3da815cf25f61359550c7b94ac25ecd2a24ec8b1c3b2518bcacb8da8d878eae	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920304a71696466655a614853324630784b61485151416137584d594132483673714b4b5953714b583169304d0a556f4974307437734b534d3251737574516b6167707477563375445168325441653262504b756844714b510a2d2d2d2064787747475a6931715a5576724a352f5438745a6c657555566674377651306879704479426278473062770a1fb5a231f658f38e7a8bd34c6b396f2e832383db77c275bd31d1c7fe213f272c50cdf7404e2c4c1325970529c65964c9716ccffbac7df71133e3523630445c1d34552ec2111eabe14ee8665541dbfa66dbaab8ae9e85182aa48c3a4edb6237ea4aa6f7e69704	2026-12-28 08:10:07.809596+00
reviewer	KRU6Q5JARVTXE37Y44J646UPDU	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920514b623974434b45652f56366631634f5a4c5247684732514841696d475a6437355a3550354b73567548590a6f2b54742b456639486d4d7632546c5279664565464d704a6f694569674b4d304a544d7a46704f626168590a2d2d2d206547692b55346a2b316241687273716368682f49524b5a34456b5248506e7875696147386a626d552f5a590ac695279782d2454a48a5ba321536e7f330f4121d305de4e23cfd5b34a2ff8f8993a97b517fb668f5ae321f3712b2f47f03092829a30731bdb269525930aa05e8b756c915aa5fdef267db5de5dc4eff644a150278ebbbb6ce0cd4e6a5f42ad0c464bb9492e5be137978309ec5b2152211ea44a5ec36ecbc4b3a7861012acd738658fcc71db08b9ed964af58073030723531	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207a76434f736f4b2f6a6968514967427949513163446d4256763956434a673363437a52334b756d757941770a666f38724b6e414763584a55397437733935644d31645368646e6374754f314855576c4d6b6f305a7850730a2d2d2d206e3362312b644667523135445943634b542b572b4335394a55693964626532536d796b576530564b504c590a6f305997bef71b64845acd6196419931d51ccf1d53874e61da943c6a537576a9b523f94c6cf679ae72e24d6214441cb3aaaa0982bfce1c26d02c50127a3cfc2019981e6838b3a59ca6253ff8378951b9c2180fcc7500addc7f	2026-12-28 08:10:08.307053+00
reviewer	YA4ENICZ73ROW4EN2KTSYQMQSZ	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392031394b4b4d732f337556503441337a314c6a4d425669772b717a412f585a576e6250564d4c652b624446670a346143555543335670704e58644d654169786338545a7147377a6c2b314866396a49764d673446424d38670a2d2d2d20695a74516c42313274477748565a6c444f336f3778446d67782b4552544f6753337a4776524e65747862630af295ce6bc62725e1bb6e63fbb374d05c8892a39cf7a8433310fdfeb8ad2d231ba344be82f7d6d025d68fc09d0d2468f99e3a5a1ff4f7f0af1fef9904556c009d97d83c4a22ae612a76e595fb498529b9a9c60ea0cee8c154658e406365234fbaae5735c388d365e2c1ab12ca2e716126f1ed601fe81fe32fa16b0b8ad0936987a117d8dccb6bb131cd00f4233d984e46d083058fc39aca0eb9f37dcc7d69b168b2d4c767f7147706b8dab64d4a16f2b3d1278c03cc44e79bbd9c5bc2ba257d62055f2234cf7b779f75369b33fbcf9a5d959fb4238b023e62a2842ca9da368852cf727422614e87e9a63bfccd934452669887ea77bc59cda3483617a8f89108fb3fd339e77c6b73c196141831e7e376dd4af38c928eb22a0a4922e179cc086c39202863a6df03206d8e5c3a3be0c01d9822356ce4e52d62108bb6e456c55976d858add0c10a43070cd7921c0449addb7c3f8b2a5cd324a36792cf718d0b8a4723750a12bb8d0462e6a818764239686553280980ce2e2303a01601bf42c1ca77a2df2c00713f74876d5e2ebfbccac5dbce601ff3c521767a4e16680fd1f74b81b2716a21b7b389cffd01ca0b07dc65130b0ef66590d152e4daacb2a2458d132d25333306fe86a7f9cf34939377e38cf206614ba36a979619a75c6c15d43b6532b7c9e381c94ca14aa94febc6147bcb18a4b7f5865a1c9a4b43a2efdac68d6dad3957863006c41decca6eec12e3f3fd0433005818c7fe757bb74bde1f6294ebe206e3f52cb036885b4591a35698886ea958a141ab461de0464c21f9e98b8f91f077e3f7e3daaac2eac6b1463677e6457825c40301e836a7bb88dec66517025bd383e27961781507ed97cd04b989ab49ad195feea7b6f2af7f203e9548b272483335bd7b71ea4d49415a45720bd981ac9a3f39a805e116aa57170504daeb2d53d1bbb71b8912286a0a54c5e750a00565e63a0b178873303d82a3c82ed809725407ed90804b73edd9456b86f48137cf9fab188fbdf9773f34	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392067462f4f31656676534941343972764b534f6174554c496e374248432b62776b495772766c6f756e5a77730a46332f386773562f6f444e522f674c79794e544c612b4b326c555563775a3937697649724a30636d4731630a2d2d2d20772f653945727368345777665a6c6c45427a2f4377566f5a4b334161564d71336f55466d3771764c462b410a6e236a0e0c67f84da2a0603bde2346a6f6785f8e70e1531e6aaf0014fcb9aa18198f19dcb7650ce9316f2ad0e46ddcf54769333952347490f393765a07773dbab908aeda0272bf7f3b1f372dc1364562f6b3d02714181d2c97	2026-12-28 08:10:08.548515+00
author	W5B76HRE7EYHP7JXQY2LZ3ZJWO	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920497163625147474566504d584f546c3547543233526c304e555550763971356366487942787869427943590a63647542477a77464c4d4a506d6a456e324c64564d58375161484f6d425868514b595271564133484a6c380a2d2d2d2056686c6d3055434343512f4d686a4f59777855796c346957353141632f4b625744646b526b6878364556730a802abcbb56a631548be1c0cff1e71ef187d7e62a6b32b111fe7eee45f16ee74d273b82a7d10df8fa06fe7ffffb759bb057dda2731836d079e083ca4655e1ee3c1cd7a1aa10d2d35f0d4471dc4a070a62c5ad10e9042444a6ab7014b7c01c65314d0fc7b67980067d1c55ecf4ed0de15b410c226e12a6be786433b5abd5920d4297689f1d74ad	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204848714978304f6545706b6e546b53782b2f44376c384866496549657767314d55704552347866347a46380a7438447177712f44656d71674558536b2b73614c744a2b326b767a4a496441506c4f73666e3156476552550a2d2d2d20507a433138706847685535636d7071582b4f30774c59764b6772705943666d4d444153714f436b67536c4d0a2c3e8c3592452925508c7837665d973d20d12007b6591d55b9128a4e1e1f87d74fd3f200dce01b6044b67b87abe51451f3e3606c97f5c26781c120f777595f6e697e32efdf0d7d2d996027c5de0d95f0e7ab97e77edad29621	2026-12-28 08:10:09.131065+00
\.


--
-- Data for Name: identities; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.identities (user_name, issuer, subject, groups, sealed_refresh, ask_at, lapses_at, lapsed, refused) FROM stdin;
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.installation (singleton, id, sealed_keys, created_at) FROM stdin;
t	i-u3f5p2hts3ufy2mgi74p	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392066384f32725153466f744879707338316656444435522f5968702b4857766b5161593676665562716477630a796f764c673171496831576e4b577a3862494e63722f302f6d7849746c326162617462365a7168514b4a670a2d2d2d2049743364397a46316f4c7a2f315979484b435642716f374a745452654c613957384d7552306e4f4c3735340ad9993f889962e27545571b87a8df9b78daa9bebd58e39cda1abb7637a0307997b2f7a62781fac6dae2898f8cb1dd327a65059fa2e56e7f01f7ff5390a6eba9a9ece79f8bc1926a4490896b8ac6c3103f48cf3987480825209b2c377d15a0e75e0113b8cd2fdd720841272549f8a18f5f87b014d8ad5a504bca799c4f87e21f67f71e6cfbff6a4e207ae83ccb8f47ee4002c47d13498138408ecd98d709afe31df660a55edf01d297de8a981a470e3f68b29eec89b442322ba0cfb6fa5ee923c1c488ed94ce8a08df8bd5c4b27d0131fc056a8880cd9ecee28ff269f21f183c94c7d6d76de246c5c5ca76785ef564cd9d85500da41cd6c946a648daa0a1c5d25bd0ada4259607f0afd4da87248e37d82d5a4ff161ae3a2895474797f2ce7dc224e72859ba2cd13768274247a652ccc42f71fd972b3fe0640fb246bba859326aaff7c51c540a4f1db33e518c7f060618296f8e45b1da417ef3e18cd1606dd109d44a141da6ec0392a85727b140ee029c7aa0a2f230fb5f9131fa12245221761b3047478213ea087aafccd8e5241816e6add2e1f4b222602c34ac01ac426b57f026579551019f99fa01e60c27e06e9e9e8341f6a6160fa1a62c17762cb86c015c50d9df475cc88359c1a7fb4d27c3f2b5a44f5849c0fa7dfa2b5918a0f5ea938697ac17d05d82321bbc6d307e095a592e39123a61a6967c082f546a536496d7213092262fe47758b03b0d46380d3061366681be13531b0c3a8fc626c7413fba400a13c7f1fbe02e6f96bba94d3237796444fb7c56e7193c374a963cb8ffa3b065e4cd5aded6ba2873b9d3378b6c75a6883e96842d295188dfb08192ade81ac7e85e7e746b23d25a1da9435f6c28fcf92f645c7c818e9e3464009e9f17adb8c526bcbf555f440431605ffc7291e2d15f5eb449582d9bc22ecff9b82cd4f54d0804a9f2c126682dea8b3ce03239e8ff2607f5a8cff3eb9d01d53495fd5f140d74522a77ba45e7bc9b87c9d39ba2eac93352f73e913c81b0738108a03869a06835e0bd486b2e1f90434c1bebb493c1a3ff0104b25c2395224383c3429692a00ee284e68d4898ee44fb00ca2ace66ee07c68d43a8609839c9d8975b3345cd01d9704b8c899184deb80288b199223e56f577d0dd197803d0fc87a6dbdf9ff2ac6caa3ceb129b94f7381321054ff77f6f1674c3706f6355d1bfea4e80af7a1f348e33a4149278a8cb442cec309a770915d99676288522e589b09d5014197d901bd4b994299d517ced4460836d02b3e2590c056498f630fc412c99d2742682b3fee3dac5049aa1862e181476cff0f896ae6eac14094789fdb4f8bd9a19dfa9d4499160b1f2a4fd36f49f98d869dba9010f59410cbe86368e5fe2500c430676fe2e2ce3e6086422a4b98f5858c9113afe54172329b58a668d342d30c71b6ee352768af5a9ba8c09326c1c31141e8fdaeb89e1b8d83e5db6db54d078e4cbc7c4865be6222d51bb6a6213d043d62531d7f596cd04ca4390fa3e918dbfa3987da6	2026-12-28 08:10:06.590447+00
\.


--
-- Data for Name: job_rules; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.job_rules (id, org, project, system, issuer, repository, claims, created_by) FROM stdin;
\.


--
-- Data for Name: leadership; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.leadership (singleton, term, floor) FROM stdin;
t	1	0
\.


--
-- Data for Name: loosenings; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.loosenings (org, digest, asked_by, asked_at) FROM stdin;
\.


--
-- Data for Name: mappings; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.mappings (id, org, sso_group, role, project, group_name) FROM stdin;
\.


--
-- Data for Name: node_pings; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.node_pings (node_id, heard_at) FROM stdin;
\.


--
-- Data for Name: nodes; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.nodes (id, org, pool, name, labels, vars, max_jobs, cordoned, hold, hold_told_at, witness, witnessed, enrolled_at, removed_at, public_key, next_key, certified_at, authority, process, contested, copy_seen_at, linked_at, address, version, facts, trusted_keys, skew_seconds, exited, unreachable) FROM stdin;
n-gb34rdcegbuo6zu6	default	default	node-1	{}	{}	5	f		2026-12-28 08:10:07.181898+00	agrees	0	2026-12-28 08:10:07.181898+00	\N	\\x3059301306072a8648ce3d020106082a8648ce3d03010703420004a4ff714019550e10d356bcafdcb4fda4fd8a19030710ca0ffe153a29416c8db50ed3a26eba00abab239d20206458216d5757ce9c0f286044fe76b2585df5202e	\N	2026-12-28 08:10:07+00	92802ba9e8246ae359d4441cef805383e30dd5f1	VIOLKNIVJIG24FPH3IYUQBN5SW	f	\N	2026-12-28 08:10:07.254631+00	127.0.0.1	devel	{"os": "linux", "uid": "0", "arch": "amd64", "cpus": "2", "root": "true", "tofu": "true", "user": "root", "distro": "debian", "docker": "true", "groups": "0 root", "kernel": "7.3.0-fc-v793", "dry_run": "false", "systemd": "false", "hostname": "vm", "terraform": "true", "bubblewrap": "true", "distro_version": "12", "package_manager": "apt", "require_sandbox": "false"}	{"SHA256:iMAaV/HuTmIYop2PhJI0RB99/fa5luSq7SEO1HfrSxQ": "reviewer"}	0	f	f
\.


--
-- Data for Name: orgs; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.orgs (name, settings_version, second_admin) FROM stdin;
default	9	f
\.


--
-- Data for Name: pool_tokens; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.pool_tokens (id, org, pool, hash, description, labels, created_by, created_at, expires_at, max_uses, uses, last_used_at, revoked_at) FROM stdin;
t-vmvslvmtl7	default	default	\\xfa969ae478cadf1e7cfa1f150914c04a5d0032ce26383faf87a37977bb28ec36		{}	admin	2026-12-28 08:10:07.119586+00	2026-12-29 08:10:07.121068+00	0	1	2026-12-28 08:10:07.181898+00	\N
\.


--
-- Data for Name: pools; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.pools (org, name, description, allowed_projects, vars, policy, recipient, sealed_identity, created_at) FROM stdin;
default	default		\N	{}	{}	age16qrmlqkmjuc8u8drpmudjte6hzznmkc9n88fvs3jmwdlk2n8e9tqpcaknh	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920617a554835574b2f6a2f456c4630734b71597a6f73505539786962594e4c436c686574524d3257376944550a6731365436536c476a4566555030466e51564d6b774277674757587a736a49427a7042324a2f4a57564c380a2d2d2d20334d2b47493650424f5632395a5850684d7a6551573265777069777755307878556e6d6b7638715a4c634d0a0450c6c1fb6c112c79ee106025d011d96ec99ce13fe1453f28c22c771352b4f90f0bcf01202d1968ba1b3d3dffae8615a69233d0ff0eef5857b741f4b808cd55227b44f8565d755e58c9d32ed4bc67bc76f0bc2a5d324fbadedf4aa5c340bef94ed1a0feb7169e8fb8885892dcd837632ba735d967e247677cd234a2ac3efaac5777d0d15b6af0f1be77cc	2026-12-28 08:10:06.590447+00
\.


--
-- Data for Name: projects; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.projects (id, org, name, pool, repository, path, ref, pin, stateful, placement, vars, compose_name, local_images, allowed_refs, commit_signers, policy, drift, poll_seconds, webhook_secret, look_at, seen_release, look_error, proposal_ttl_seconds, created_at, archived_at, generation, in_doubt, base_proposal_id, base_sequence, carried_vars, carried_placement) FROM stdin;
1	default	shop	default	/tmp/TestFreeze1284765505/002/repo	shop		f	auto	{"all": true}	{}		{}	{}		{"approvals": 1}	report	0	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139203858763374346f4d4f6149464451746249574e4d6f62756f7a79514b5a6c544a66326441396576413877630a49317a394d57683141395a575a617830792b51766d70706f33727152386837416169336e4538566b356b670a2d2d2d206a42474a716a624755336966772f65796b30465a685944413539585050715339314435573845337a5648550aeb8c70dc411aedce2e27535112bce8a7b4b6243dcc1081f16f494909f91b7af2ccc78fe6c99b121417bc573cd7a4f106a4ff434684eb605300e2b6f74630bd3227853fd681eb16d34b7b35e4ac4289	\N			86400	2026-12-28 08:10:07.331546+00	\N	2	f	p-r3fy6ei32u	2	{"round": "two"}	{}
\.


--
-- Data for Name: proposals; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.proposals (id, "position", project_id, kind, state, digest, commit, nodes, intent, requester, message, change, requirement, approvals_required, exception, reviewed_by, not_before, approvers, since, reason, detail, created_at, expires_at, closed_at, carried_vars, carried_placement, follows, partial, succeeded_at) FROM stdin;
p-zsj6toannb	1	1	apply	dispatched	sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d	{node-1}	\\x0a0764656661756c74120473686f701801	author	the first	{"kind": "apply", "nodes": 1, "paths": ["shop/deploy.yaml", "shop/.age-recipients", "shop/version", "shop/word.age"], "phase": "apply", "authors": ["author@example.com"], "committed": "2026-12-28T08:10:07Z", "new_release": true}	{"approvals": 1}	1			\N	{reviewer}	2026-12-28 08:10:07.331546+00			2026-12-28 08:10:07.812324+00	2026-12-29 08:10:07.812289+00	2026-12-28 08:10:08.008384+00	{}	{}	f	f	2026-12-28 08:10:08.082117+00
p-hxwjwnguut	2	1	apply	rejected	sha256:f93a75182dde9265658fd7aef10463b0c15ba84f1b4b36e28517fe3500b8ba2b	056da74a2090232cbdf7eb0700832db16eb0113d	{node-1}	\\x0a0764656661756c74120473686f7018013a0e0a05726f756e6412056e65766572	author		{"kind": "apply", "nodes": 1, "phase": "apply", "new_release": true}	{"approvals": 1}	1			\N	{}	2026-12-28 08:10:08.008384+00	rejected	rejected by reviewer: not this	2026-12-28 08:10:08.23632+00	2026-12-29 08:10:08.236277+00	2026-12-28 08:10:08.308637+00	{}	{}	f	f	\N
p-r3fy6ei32u	3	1	apply	dispatched	sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d	{node-1}	\\x0a0764656661756c74120473686f7018013a0c0a05726f756e64120374776f	author		{"kind": "apply", "nodes": 1, "phase": "apply", "new_release": true}	{"approvals": 1}	1			\N	{reviewer}	2026-12-28 08:10:08.008384+00			2026-12-28 08:10:08.462335+00	2026-12-29 08:10:08.4623+00	2026-12-28 08:10:08.640413+00	{"round": "two"}	{}	f	f	\N
\.


--
-- Data for Name: receipt_counter; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.receipt_counter (singleton, size) FROM stdin;
t	38
\.


--
-- Data for Name: receipt_hashes; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.receipt_hashes (index, hash) FROM stdin;
0	\\x8f950256b794098127a4e343982b427960a0027366d245e5381e594686904092
1	\\xb576f129b7096aa092ea735d2e9789270cd0b59ecb24cb6ff3d76298b41f228b
2	\\x7a72c0ff3a0f43fdf03640c094aff0cda7284daa94c9edad8f49aae6185d1491
3	\\xc9cf3d08dc97f5e1c11e0213f4aaa83748d373c3123d887a7b9cf5650f03a2b6
4	\\x77cbccd6e1d7e49e4763d21269a42228e0092c0dc5de4cc3dfd45e3fd8430f52
5	\\xf2c811dcc53286b6f61293b9ef7e70cce16f0f4a89795e5dfb13231d743e5b74
6	\\x90ec0eccd1a5aed075e91699d91b1905fd8eab7d7ae7770676899e7e9b71c600
7	\\x3e6ddd9e7e7e10d7721bcf97722371cc094ffb6365e8211882da6ec9c38879b2
8	\\x3c8d8914f763d3aaebc5cd3208d65c1460bdc19bc833f4672a606572399e5b19
9	\\xc42f60d7400b2e7253e8ea1a1d14972c50da4c239338ad161b739156c1ee9164
10	\\x3febc7d966042e7a8a4f4732aad4061305d4573f8b2b414e248ed31f3cb98785
11	\\x10ffec959e554620035b4432fb72c84ff11d4e4f78a3527e3507f3bb1a794b43
12	\\x406867f0df83694b3a2a5cb3156e1070093f3bd0d57ce1e7869b0bf839b560bc
13	\\x95f3e2c827b2ab2281d4656a9abda51c293ee6ee8c01836d5109143dc6c7cc39
14	\\xb8d7a9f89cbcffcb6ec4cbcf258eec55791cc74ef37ea058874a04bdb4ecabc8
15	\\x4a66eddff0ff13c966880dded5a5bfeb17d9f738053468148b3cb31da1b24a4c
16	\\xb926dd7a902d10be6fbea51d0701791808765bf0cfc24d2dbac176209fd71401
17	\\x729007ea63f74274fad6a5d67c8aa88bcf85924a4657fe601514f4a8edcf9e52
18	\\xc6b52d2983419319c3f47fc6c9d676a749f0392a2a7f403bea99d95086a36f3e
19	\\x92b137c7e1d1fbfbf901946871bb5e1bd92dae9e0a3b0a62c99478265df346ec
20	\\x6c165026d3ebbb83bcc2c1423c0a6ce1fa9197048d6d6f99b1567106c635fe54
21	\\x8d4f72ec0c4711a44efbf52c1a4671d1579d13266dfee7c4ae6f2887051ae9d8
22	\\xe2f0d279fbd69b8050c3a6a6cf76898df70a3417ba8334050dad1572461f6d77
23	\\x294217c5cbbef3bba1770ba20beda59ca150fb6c7a3614272aacf51e5f045ea3
24	\\x03bdec85fd69b32d8eb39485b029b1b219fb4b92a4343cdffa1fc583a6b50990
25	\\x485d15d1fb6101fb2b2a85a9a4411a633ca85118032b7d14b95bd325d72250d0
26	\\x594cc03373622c36253bb2346ea7c552ac968501cdd0c73cc3f15325d2752a0d
27	\\x60e381e8b4902c002d213183681637aaec5503fdb8e36fc2aea04685c76764db
28	\\x84d259b33a79c21471d9041d419f869f54101b80c4184367eb7001b04a9572c5
29	\\xd3ae3e6a9987d448c681c3488dfecb80f9a004d8bcfe9c49f4639c177d4296fd
30	\\xc47db28bdd1171fe1a2e51179479e9f1a4d84b199f6952b3e07158803828ea74
31	\\x7a32a93544d64e75a836b2eab9a6105aae31bca0775ffa3d4126026792d98aa7
32	\\x9c4b6b13b91d1fcd9d22a3de8585e1901f7b5709ff60124bdfb4e7bc7ba2f3ab
33	\\x8b71117906fff6805efa77ac290bd796a07fb14df17176591f6986e4553abcd5
34	\\xab810a1f6818b8ca6e98e616d57eae721fbc4b4702c0c6cd266f47276a128b9f
35	\\x94fc031a2c92ccfb29ec1286d8e5d997d92dbebd9f21ea19e42a98bd913aec3f
36	\\x11a8b9073d1cbfb82151f98a584b8f9ec517c1b73736419aa2d8aa624245c344
37	\\x981c78e95be884ef2555ea635f5c91af8c584cd0b170392ab38bc7db835842ac
38	\\x028522c3b010239e96c7f3d1e389fc0342754955d8b432de932bbb3e8a9d030f
39	\\xa4a249615626abc36901ea8f48f89355f06ecb9a77ccbb2c023bad7c7335eb81
40	\\xb038252a1a502ef6e12b6bcef142ee8e7832ea84140ab94ecef0f8cbe406eb70
41	\\xab26d4eb3c612b4d153df9e48645486e1daead5c4db9195c54147e500a9fce9f
42	\\x5702d173ebbb60a0e2f6907c749fb798d4aa4df457e6af52b4c75accc0334b01
43	\\x6703642ec3820b26b3298154af0f5dd659acedae09daaac5d454b2d43689e725
44	\\x77780feb3f8c0b3db4c05dec9822b20837be2e513a3675640122de18654560fe
45	\\xb15a1c3a6ea90c5f915ac16f085b00243f622aa0bff32c7028ec17a2ffdb176e
46	\\x2bd8348a5e3fc9db4e0d3ecd819a8926c9f0b6c1eda7123c988f6a79b914336f
47	\\xd1d3fa3e4c7597bd3c9bd923d650a087adc45daf0faf2097358cf1c95804e3d1
48	\\x3b8b53cc25f835b656e445338d3d3f5736a65f0be1e964d7e14139c6eaa8cdfa
49	\\x47d22eb47160b04a132516a557c31c2c361e96fc86030a3bfda1a48bde9af9d9
50	\\x1e0fb3a5e9f9e09e4db864a9e7b3c4399817671ccffc6eb417727c45ccc4d67b
51	\\x5899a7fedff0de31ade13a28c7de63e277c1f11f1d8d813ce319d00d658e0b6f
52	\\x673e5482e1bef02b9b21b1de08e1cfecfb12e45c56fe5f54efe18275b6a5aae8
53	\\xd8935b41a2556f5417b03f9984a9152c038ab14a448c71ba777eb9ea4dc02b17
54	\\x3576000ea57795d28e5ca1a83cce6446de6565ab84381f1b769b24bcaac49809
55	\\x688c1a1eab208aed05457a214950d50239c047bdc706370ebc5a03a1e25f092d
56	\\xe20dbf6a343e9a02f6c1b8fb9154acba0323449479dc68c147c54628fc320520
57	\\xf27e5caabe59807afc61e3415256a9a022eda6c2cb1911369ffece2bb64be743
58	\\x7642c53c6638d01f95d3036529e63088e24a7a8c66aa438013942becab8a159b
59	\\xf4fdfcbcf5f0c164a650ff2817e46d4d90020059e682999db75ac6a80db34d59
60	\\xf3c16496bda5e36a7c9b77463b5dc10d47695ee2b4830e29092dd8c40eb529a7
61	\\xcff442b1e6c0e4706d017f285977786e24cb62c853ba0323295abb7fb36a9e38
62	\\xe29277e62feb737d44dba28c0855f54063e4a438390a6a3f630b15f5f5ba9bf1
63	\\x4b8c37d58c33b0aa44fe2fa1b69a3e0a847d9d7977fb3bce6886802c12b60faa
64	\\x8f5041606f9ba546bb5cc4dc84025c3bc4d71c338f96f42e2ad00d2db80f80e6
65	\\x952249abf35cec3b9d0751d63e23ef304df89fcf46176838f2139653047e1d33
66	\\xa570cf5fe85364637139babae1907dcf59c8f4f56ea82f53867079d36aff39cc
67	\\x2993d5b6b278b1c83df64a2a2540b6828f5edd14ab0f1f76737f251a69f8b0a0
68	\\xb14890585e7cabd42964efbd3e8b009f88eb9cfd4eabeca9f1a954e0784bf935
69	\\xce60908be18dcea2d0c70e45321f51fb098ac73f40fba37e3cd478ab7f980211
70	\\x5fdfdd0357aacf704028e6b03ca2cc3efbce29c58649f2e7386893919030eb5b
71	\\x05dd975b8090b00fbeb6f6f3833bcadf00d35cb077d52a2e9c621d67500856e2
72	\\xf5dda068a636f4b66c179d31a06432f4cde6a7d0727e588cd8c227860873580e
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.receipts (number, body, "time", kind, actor, org, project, node, proposal_id, run_id, pool, digest, commit) FROM stdin;
1	\\x7b226e756d626572223a312c2274696d65223a22323032362d31322d32385430383a31303a30362e3539393333355a222c226b696e64223a22696e7374616c6c6174696f6e2e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420696e7374616c6c6174696f6e20692d75336635703268747333756679326d6769373470227d	2026-12-28 08:10:06.599335+00	installation.created	system:master-key	default							
2	\\x7b226e756d626572223a322c2274696d65223a22323032362d31322d32385430383a31303a30362e3539393333355a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420757365722061646d696e227d	2026-12-28 08:10:06.599335+00	user.created	system:master-key	default							
3	\\x7b226e756d626572223a332c2274696d65223a22323032362d31322d32385430383a31303a30362e3539393333355a222c226b696e64223a226f72672e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564206f72672064656661756c74227d	2026-12-28 08:10:06.599335+00	org.created	system:master-key	default							
4	\\x7b226e756d626572223a342c2274696d65223a22323032362d31322d32385430383a31303a30362e3539393333355a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a22676176652061646d696e207468652061646d696e20726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a2261646d696e222c226265666f7265223a22222c226166746572223a2261646d696e227d5d7d	2026-12-28 08:10:06.599335+00	grant.added	system:master-key	default							
5	\\x7b226e756d626572223a352c2274696d65223a22323032362d31322d32385430383a31303a30362e3539393333355a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d7762736b776c3332726520666f722061646d696e2c20756e74696c20323032372d30332d32385430383a31303a30365a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d7762736b776c33327265222c226265666f7265223a22222c226166746572223a2261646d696e2c20756e74696c20323032372d30332d32385430383a31303a30365a227d5d7d	2026-12-28 08:10:06.599335+00	token.created	system:master-key	default							
6	\\x7b226e756d626572223a362c2274696d65223a22323032362d31322d32385430383a31303a30362e3931343634395a222c226b696e64223a226c65616465722e656c6563746564222c226163746f72223a2273797374656d3a666c656574222c226f7267223a2264656661756c74222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a307d2c2273756d6d617279223a227365727665722d3120626563616d65206c656164657220666f72207465726d2031227d	2026-12-28 08:10:06.914649+00	leader.elected	system:fleet	default							
7	\\x7b226e756d626572223a372c2274696d65223a22323032362d31322d32385430383a31303a30362e3938333733345a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564207573657220617574686f72227d	2026-12-28 08:10:06.983734+00	user.created	admin	default							
8	\\x7b226e756d626572223a382c2274696d65223a22323032362d31322d32385430383a31303a30372e3030313135355a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520617574686f72207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a22617574686f72227d5d7d	2026-12-28 08:10:07.001155+00	grant.added	admin	default							
9	\\x7b226e756d626572223a392c2274696d65223a22323032362d31322d32385430383a31303a30372e3031343731335a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520617574686f722074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a22617574686f72227d5d7d	2026-12-28 08:10:07.014713+00	grant.added	admin	default							
10	\\x7b226e756d626572223a31302c2274696d65223a22323032362d31322d32385430383a31303a30372e3032353732385a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d773633796b6e72756c3720666f7220617574686f722c20756e74696c20323032372d30332d32385430383a31303a30375a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d773633796b6e72756c37222c226265666f7265223a22222c226166746572223a22617574686f722c20756e74696c20323032372d30332d32385430383a31303a30375a227d5d7d	2026-12-28 08:10:07.025728+00	token.created	admin	default							
11	\\x7b226e756d626572223a31312c2274696d65223a22323032362d31322d32385430383a31303a30372e3033393138395a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a22637265617465642075736572207265766965776572227d	2026-12-28 08:10:07.039189+00	user.created	admin	default							
12	\\x7b226e756d626572223a31322c2274696d65223a22323032362d31322d32385430383a31303a30372e3035323031335a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a2267617665207265766965776572207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a227265766965776572227d5d7d	2026-12-28 08:10:07.052013+00	grant.added	admin	default							
13	\\x7b226e756d626572223a31332c2274696d65223a22323032362d31322d32385430383a31303a30372e3036333938355a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a22676176652072657669657765722074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a227265766965776572227d5d7d	2026-12-28 08:10:07.063985+00	grant.added	admin	default							
14	\\x7b226e756d626572223a31342c2274696d65223a22323032362d31322d32385430383a31303a30372e30373233375a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d6c676f3333617861717120666f722072657669657765722c20756e74696c20323032372d30332d32385430383a31303a30375a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d6c676f33336178617171222c226265666f7265223a22222c226166746572223a2272657669657765722c20756e74696c20323032372d30332d32385430383a31303a30375a227d5d7d	2026-12-28 08:10:07.07237+00	token.created	admin	default							
15	\\x7b226e756d626572223a31352c2274696d65223a22323032362d31322d32385430383a31303a30372e3038353532325a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564207573657220726576696577657232227d	2026-12-28 08:10:07.085522+00	user.created	admin	default							
16	\\x7b226e756d626572223a31362c2274696d65223a22323032362d31322d32385430383a31303a30372e3039343238345a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520726576696577657232207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a22726576696577657232227d5d7d	2026-12-28 08:10:07.094284+00	grant.added	admin	default							
17	\\x7b226e756d626572223a31372c2274696d65223a22323032362d31322d32385430383a31303a30372e3130333539375a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a2267617665207265766965776572322074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a22726576696577657232227d5d7d	2026-12-28 08:10:07.103597+00	grant.added	admin	default							
18	\\x7b226e756d626572223a31382c2274696d65223a22323032362d31322d32385430383a31303a30372e3131313836325a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d62616e7532347a656d6f20666f72207265766965776572322c20756e74696c20323032372d30332d32385430383a31303a30375a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d62616e7532347a656d6f222c226265666f7265223a22222c226166746572223a227265766965776572322c20756e74696c20323032372d30332d32385430383a31303a30375a227d5d7d	2026-12-28 08:10:07.111862+00	token.created	admin	default							
19	\\x7b226e756d626572223a31392c2274696d65223a22323032362d31322d32385430383a31303a30372e3132343837345a222c226b696e64223a22706f6f6c2e746f6b656e5f63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c22706f6f6c223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d766d76736c766d746c3720666f7220706f6f6c2064656661756c742c20756e74696c20323032362d31322d32395430383a31303a30375a227d	2026-12-28 08:10:07.124874+00	pool.token_created	admin	default					default		
20	\\x7b226e756d626572223a32302c2274696d65223a22323032362d31322d32385430383a31303a30372e3138353333345a222c226b696e64223a226e6f64652e656e726f6c6c6564222c226163746f72223a226e6f64653a6e6f64652d31222c22746f6b656e5f6964223a22742d766d76736c766d746c37222c226f7267223a2264656661756c74222c22706f6f6c223a2264656661756c74222c226e6f6465223a226e6f64652d31222c2273756d6d617279223a226e6f64652d31206a6f696e656420706f6f6c2064656661756c74206173206e2d67623334726463656762756f367a7536222c226b6579223a225348413235363a48307a6d676b466d397377305a6d596d382b76444a4a6a33526f2b4244453749704b77344857492b72326f227d	2026-12-28 08:10:07.185334+00	node.enrolled	node:node-1	default		node-1			default		
21	\\x7b226e756d626572223a32312c2274696d65223a22323032362d31322d32385430383a31303a30372e3334303439355a222c226b696e64223a2270726f6a6563742e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2273756d6d617279223a22637265617465642070726f6a6563742073686f70222c226368616e676573223a5b7b226669656c64223a226472696674222c226265666f7265223a22222c226166746572223a227265706f7274227d2c7b226669656c64223a2270617468222c226265666f7265223a22222c226166746572223a2273686f70227d2c7b226669656c64223a2270696e222c226265666f7265223a22222c226166746572223a2266616c7365227d2c7b226669656c64223a22706c6163656d656e74222c226265666f7265223a22222c226166746572223a22616c6c206e6f646573206f662074686520706f6f6c227d2c7b226669656c64223a22706f6f6c222c226265666f7265223a22222c226166746572223a2264656661756c74227d2c7b226669656c64223a227265706f7369746f7279222c226265666f7265223a22222c226166746572223a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f227d2c7b226669656c64223a22737461746566756c222c226265666f7265223a22222c226166746572223a226175746f227d2c7b226669656c64223a22617070726f76616c73222c226265666f7265223a22222c226166746572223a2231227d2c7b226669656c64223a2270726f706f73616c5f74746c222c226265666f7265223a22222c226166746572223a22323468227d5d7d	2026-12-28 08:10:07.340495+00	project.created	admin	default	shop						
22	\\x7b226e756d626572223a32322c2274696d65223a22323032362d31322d32385430383a31303a30372e3438303132375a222c226b696e64223a2270726f6a6563742e6368616e676564222c226163746f72223a2261646d696e222c22746f6b656e5f6964223a22742d7762736b776c33327265222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2273756d6d617279223a226368616e67656420776562686f6f6b2066726f6d20756e73657420746f206f6e2c20776974682061206e657720736563726574222c226368616e676573223a5b7b226669656c64223a22776562686f6f6b222c226265666f7265223a22222c226166746572223a226f6e2c20776974682061206e657720736563726574227d5d7d	2026-12-28 08:10:07.480127+00	project.changed	admin	default	shop						
23	\\x7b226e756d626572223a32332c2274696d65223a22323032362d31322d32385430383a31303a30372e3634363139355a222c226b696e64223a22696e7374616c6c6174696f6e2e726f7461746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226d6164652074686520494420746f6b656e206b65792062353433383661616662613037646638227d	2026-12-28 08:10:07.646195+00	installation.rotated	system:master-key	default							
24	\\x7b226e756d626572223a32342c2274696d65223a22323032362d31322d32385430383a31303a30372e3831383738325a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e5f6964223a22742d773633796b6e72756c37222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742030353664613734613230206f6e2031206e6f64653a20746865206669727374222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72222c226d657373616765223a22746865206669727374222c22636f6d6d69747465645f6174223a22323032362d31322d32385430383a31303a30375a227d7d	2026-12-28 08:10:07.818782+00	proposal.prepared	author	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
34	\\x7b226e756d626572223a33342c2274696d65223a22323032362d31322d32385430383a31303a30382e3535353838335a222c226b696e64223a2270726f706f73616c2e766f746564222c226163746f72223a227265766965776572222c22746f6b656e5f6964223a22742d6c676f33336178617171222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a22617070726f766564207368613235363a6438343663653138636633312c20616e64207369676e6564207769746820746865206b6579205348413235363a694d4161562f4875546d49596f703250684a4930524239392f6661356c7553713753454f314866725378512c20756e74696c20323032362d31322d32395430383a31303a30395a222c227369676e6564223a7b2273746174656d656e74223a22636f756e7465727369676e2d617070726f76616c2076315c6e696e7374616c6c6174696f6e20692d75336635703268747333756679326d67693734705c6e70726f6a6563742064656661756c742f73686f705c6e646967657374207368613235363a643834366365313863663331633835636366306465316433623962336164633738356639663632613732653838653164626365383137643033343535643432645c6e6578706972657320323032362d31322d32395430383a31303a30395a5c6e222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141444d414141414c63334e6f4c57566b4d6a55314d546b41414141675672376449316939536e784c4f664b534b6333445c6e75307733703443633872656f69756a4e76754c44594e67414141415559323931626e526c636e4e705a32347459584277636d39325957774141414141414141415c6e426e4e6f595455784d67414141464d414141414c63334e6f4c57566b4d6a55314d546b41414142416b30436b6a5159596356516231652b6163432f556e7349515c6e454449656e36646a495661644d4852774d6a313243535630655862366a3354516f753647672b34566f5633326c79776c456a4e4d744d4f696d4b4d6943513d3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-28 08:10:08.555883+00	proposal.voted	reviewer	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
35	\\x7b226e756d626572223a33352c2274696d65223a22323032362d31322d32385430383a31303a30382e3535353838335a222c226b696e64223a2270726f706f73616c2e617070726f766564222c226163746f72223a2273797374656d3a67617465222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a227061737365642074686520676174652c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d7d	2026-12-28 08:10:08.555883+00	proposal.approved	system:gate	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
25	\\x7b226e756d626572223a32352c2274696d65223a22323032362d31322d32385430383a31303a30372e3931313334355a222c226b696e64223a2270726f706f73616c2e766f746564222c226163746f72223a227265766965776572222c22746f6b656e5f6964223a22742d6c676f33336178617171222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a22617070726f766564207368613235363a3261343965643063373235612c20616e64207369676e6564207769746820746865206b6579205348413235363a694d4161562f4875546d49596f703250684a4930524239392f6661356c7553713753454f314866725378512c20756e74696c20323032362d31322d32395430383a31303a30385a222c227369676e6564223a7b2273746174656d656e74223a22636f756e7465727369676e2d617070726f76616c2076315c6e696e7374616c6c6174696f6e20692d75336635703268747333756679326d67693734705c6e70726f6a6563742064656661756c742f73686f705c6e646967657374207368613235363a326134396564306337323561343964633866306266313330343035646439376432356430373764653135376465623730386165626632646162643330656339625c6e6578706972657320323032362d31322d32395430383a31303a30385a5c6e222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141444d414141414c63334e6f4c57566b4d6a55314d546b41414141675672376449316939536e784c4f664b534b6333445c6e75307733703443633872656f69756a4e76754c44594e67414141415559323931626e526c636e4e705a32347459584277636d39325957774141414141414141415c6e426e4e6f595455784d67414141464d414141414c63334e6f4c57566b4d6a55314d546b41414142412b73366f726937727971794a783038667a51346652572f4d5c6e736f594447395950756e466d4d6231546674482b683062325569335268494e5966476d694a63764b782b644834752f3939482b375479483655414c7844413d3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-28 08:10:07.911345+00	proposal.voted	reviewer	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
26	\\x7b226e756d626572223a32362c2274696d65223a22323032362d31322d32385430383a31303a30372e3931313334355a222c226b696e64223a2270726f706f73616c2e617070726f766564222c226163746f72223a2273797374656d3a67617465222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a227061737365642074686520676174652c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d7d	2026-12-28 08:10:07.911345+00	proposal.approved	system:gate	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
27	\\x7b226e756d626572223a32372c2274696d65223a22323032362d31322d32385430383a31303a30382e3032313232375a222c226b696e64223a2270726f706f73616c2e64697370617463686564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22646973706174636865642c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d2c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72222c226d657373616765223a22746865206669727374222c22636f6d6d69747465645f6174223a22323032362d31322d32385430383a31303a30375a227d2c22706f6c696379223a7b22617070726f76616c73223a2231227d7d	2026-12-28 08:10:08.021227+00	proposal.dispatched	system:reconciler	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
28	\\x7b226e756d626572223a32382c2274696d65223a22323032362d31322d32385430383a31303a30382e3032313232375a222c226b696e64223a22726f6c6c6f75742e77617665222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22776176652031206f6620313a206170706c79206f6e206e6f64652d31222c226e6f646573223a5b226e6f64652d31225d7d	2026-12-28 08:10:08.021227+00	rollout.wave	system:reconciler	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
36	\\x7b226e756d626572223a33362c2274696d65223a22323032362d31322d32385430383a31303a30382e3634353038375a222c226b696e64223a2270726f706f73616c2e64697370617463686564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a327d2c2273756d6d617279223a22646973706174636865642c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d2c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d2c22706f6c696379223a7b22617070726f76616c73223a2231227d7d	2026-12-28 08:10:08.645087+00	proposal.dispatched	system:reconciler	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
37	\\x7b226e756d626572223a33372c2274696d65223a22323032362d31322d32385430383a31303a30382e3634353038375a222c226b696e64223a22726f6c6c6f75742e77617665222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a327d2c2273756d6d617279223a22776176652031206f6620313a206170706c79206f6e206e6f64652d31222c226e6f646573223a5b226e6f64652d31225d7d	2026-12-28 08:10:08.645087+00	rollout.wave	system:reconciler	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
29	\\x7b226e756d626572223a32392c2274696d65223a22323032362d31322d32385430383a31303a30382e3037323634315a222c226b696e64223a2272756e2e737563636565646564222c226163746f72223a226e6f64653a6e6f64652d31222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c22706f6f6c223a2264656661756c74222c226e6f6465223a226e6f64652d31222c2272756e5f6964223a22722d787571717a696c356b7a67686136756c666f7934222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a226170706c79206f6e206e6f64652d31207375636365656465643a2032206368616e6765642c203120736b6970706564222c22616374696f6e223a226170706c79222c227374617465223a22737563636565646564222c22737461727465645f6174223a22323032362d31322d32385430383a31303a30382e3034303730385a222c227369676e6564223a7b2273746174656d656e74223a227b5c22616374696f6e5c223a5c226170706c795c222c5c2264657461696c5c223a5c2232206368616e6765642c203120736b69707065645c222c5c226469676573745c223a5c227368613235363a326134396564306337323561343964633866306266313330343035646439376432356430373764653135376465623730386165626632646162643330656339625c222c5c22666f726d61745c223a312c5c22696e7374616c6c6174696f6e5c223a5c22692d75336635703268747333756679326d67693734705c222c5c226e6f64655c223a5c226e2d67623334726463656762756f367a75365c222c5c2272756e5c223a5c22722d787571717a696c356b7a67686136756c666f79345c222c5c2273746174655c223a5c227375636365656465645c222c5c2274696d655c223a5c22323032362d31322d32385430383a31303a30382e3036353438323636385a5c227d222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141476741414141545a574e6b63324574633268684d69317561584e30634449314e6741414141687561584e30634449315c6e4e674141414545457050397851426c564468445456727976334c54397050324b47514d48454d6f502f6855364b5546736a62554f30364a757567437271794f645c6e4943426b574346745631664f6e41386f5945542b64724a59586655674c67414141424e6a623356756447567963326c6e626931766458526a6232316c414141415c6e4141414141415a7a614745314d5449414141426c414141414532566a5a484e684c584e6f59544974626d6c7a644841794e5459414141424b414141414951442b5c6e4777443137766b6d4e387248426c2b774a385677356531333261705779757a6f2f594f37664359664d51414141434541752b776448576b647142745058446c695c6e3441385a7362774b6876556832444d2f59715054534d676f72436f3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-28 08:10:08.072641+00	run.succeeded	node:node-1	default	shop	node-1	p-zsj6toannb	r-xuqqzil5kzgha6ulfoy4	default	sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
33	\\x7b226e756d626572223a33332c2274696d65223a22323032362d31322d32385430383a31303a30382e3436363630345a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e5f6964223a22742d773633796b6e72756c37222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742030353664613734613230206f6e2031206e6f6465222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d7d	2026-12-28 08:10:08.466604+00	proposal.prepared	author	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
30	\\x7b226e756d626572223a33302c2274696d65223a22323032362d31322d32385430383a31303a30382e3038323534345a222c226b696e64223a22726f6c6c6f75742e737563636565646564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d7a736a36746f616e6e62222c22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22737563636565646564206f6e2031206e6f6465227d	2026-12-28 08:10:08.082544+00	rollout.succeeded	system:reconciler	default	shop		p-zsj6toannb			sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	056da74a2090232cbdf7eb0700832db16eb0113d
31	\\x7b226e756d626572223a33312c2274696d65223a22323032362d31322d32385430383a31303a30382e3234303837325a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e5f6964223a22742d773633796b6e72756c37222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d6878776a776e67757574222c22646967657374223a227368613235363a66393361373531383264646539323635363538666437616566313034363362306331356261383466316234623336653238353137666533353030623862613262222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742030353664613734613230206f6e2031206e6f6465222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d7d	2026-12-28 08:10:08.240872+00	proposal.prepared	author	default	shop		p-hxwjwnguut			sha256:f93a75182dde9265658fd7aef10463b0c15ba84f1b4b36e28517fe3500b8ba2b	056da74a2090232cbdf7eb0700832db16eb0113d
32	\\x7b226e756d626572223a33322c2274696d65223a22323032362d31322d32385430383a31303a30382e3331313938375a222c226b696e64223a2270726f706f73616c2e72656a6563746564222c226163746f72223a227265766965776572222c22746f6b656e5f6964223a22742d6c676f33336178617171222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d6878776a776e67757574222c22646967657374223a227368613235363a66393361373531383264646539323635363538666437616566313034363362306331356261383466316234623336653238353137666533353030623862613262222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a2272656a65637465642062792072657669657765723a206e6f742074686973222c22726561736f6e223a2272656a6563746564227d	2026-12-28 08:10:08.311987+00	proposal.rejected	reviewer	default	shop		p-hxwjwnguut			sha256:f93a75182dde9265658fd7aef10463b0c15ba84f1b4b36e28517fe3500b8ba2b	056da74a2090232cbdf7eb0700832db16eb0113d
38	\\x7b226e756d626572223a33382c2274696d65223a22323032362d31322d32385430383a31303a30392e3133353834345a222c226b696e64223a2270726f706f73616c2e737461676564222c226163746f72223a22617574686f72222c22746f6b656e5f6964223a22742d773633796b6e72756c37222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c5f6964223a22702d72336679366569333275222c22646967657374223a227368613235363a64383436636531386366333163383563636630646531643362396233616463373835663966363261373265383865316462636538313764303334353564343264222c22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2273756d6d617279223a22746f6f6b20746865207265766973696f6e20666f7220612062756e646c65227d	2026-12-28 08:10:09.135844+00	proposal.staged	author	default	shop		p-r3fy6ei32u			sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	056da74a2090232cbdf7eb0700832db16eb0113d
\.


--
-- Data for Name: releases; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.releases (digest, listing, files, used_at) FROM stdin;
sha256:0519f08047ab4ef4cc700f2d95ae49ff74fe7db473dca9a465d52ba3cffba56c	\\x7b2266696c6573223a5b7b22646967657374223a227368613235363a66323738393632383230376561313163373637346333313564363739663162646639623731303633626161633931313462623632626432336637663535613964222c226d6f6465223a2230363434222c2270617468223a2273686f702f2e6167652d726563697069656e7473222c2273697a65223a37387d2c7b22646967657374223a227368613235363a36653561333863623530396539313439383835376436396534356663666365376661383066396363306162623933373933366663393331313530353033346630222c226d6f6465223a2230363434222c2270617468223a2273686f702f6465706c6f792e79616d6c222c2273697a65223a3332377d2c7b22646967657374223a227368613235363a33626663323639353934656636343932323865396137346261623030663034326566633931643561636336666265653331613338326538306434323338386665222c226d6f6465223a2230363434222c2270617468223a2273686f702f76657273696f6e222c2273697a65223a327d2c7b22646967657374223a227368613235363a63303433353861343635396533323763646466366536613836313432383061636330383364326336323364663764613932363163303531653537616336623365222c226d6f6465223a2230363434222c2270617468223a2273686f702f776f72642e616765222c2273697a65223a3335377d5d2c22666f726d6174223a317d	{sha256:f2789628207ea11c7674c315d679f1bdf9b71063baac9114bb62bd23f7f55a9d,sha256:6e5a38cb509e91498857d69e45fcfce7fa80f9cc0abb937936fc9311505034f0,sha256:3bfc269594ef649228e9a74bab00f042efc91d5acc6fbee31a382e80d42388fe,sha256:c04358a4659e327cddf6e6a8614280acc083d2c623df7da9261c051e57ac6b3e}	2026-12-28 08:10:08.635927+00
\.


--
-- Data for Name: reviews; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.reviews (proposal_id, body) FROM stdin;
p-zsj6toannb	\\x0a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f120473686f70225e0a2830353664613734613230393032333263626466376562303730303833326462313665623031313364121b617574686f72203c617574686f72406578616d706c652e636f6d3e1a0d4b656570206120736563726574220608dfb2c8d906225d0a2865346534373433643063663935383932663430373661396232623134306137353532363833656233121b617574686f72203c617574686f72406578616d706c652e636f6d3e1a0c416464207468652073686f70220608dfb2c8d90632f6020a1073686f702f6465706c6f792e79616d6c10011adf024040202d302c30202b312c382040400a2b0a2b736563726574733a207b776f72643a207b6167653a20776f72642e6167657d7d0a2b726f6c6c6f75743a207b74696d656f75743a203330303030642c206f6e5f6661696c7572653a2073746f707d0a2b766172733a207b726f756e643a206f6e657d0a2b7461736b733a0a2b20202d207b69643a20636f6e662c2066696c653a207b706174683a20636f6e662c20636f6e74656e743a2022247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d227d7d0a2b20202d207b69643a206e6f74652c20636f6d6d616e643a207b72756e3a202263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d0a2b20202d207b69643a20686f6c642c207768656e3a2027766172732e726f756e6420213d20226f6e6522272c20776169743a207b706174683a20676f7d7d0a327a0a1473686f702f2e6167652d726563697069656e747310011a604040202d302c30202b312c322040400a2b2320706f6f6c2064656661756c740a2b616765313671726d6c716b6d6a75633875386472706d75646a746536687a7a6e6d6b63396e3838667673336a6d77646c6b326e38653974717063616b6e680a32400a0c73686f702f76657273696f6e10011a2e4040202d302c30202b312040400a2b76310a5c204e6f206e65776c696e6520617420656e64206f662066696c650a321c0a0d73686f702f776f72642e61676510012209656e637279707465643a120a05726f756e6410012205226f6e652228014215616c6c206e6f646573206f662074686520706f6f6c480252066e6f64652d318a0194010a066e6f64652d3112140a04636f6e66120466696c6518012204636f6e66123b0a046e6f74651207636f6d6d616e641801222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412370a04686f6c6412047761697418012206666f7220676f2a1f736b69707065643a2069747320636f6e646974696f6e2069732066616c73659a01170a04776f726410011a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67ba0112617574686f72406578616d706c652e636f6dd201056170706c79
p-hxwjwnguut	\\x0a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f120473686f701a28303536646137346132303930323332636264663765623037303038333264623136656230313133643a1b0a05726f756e6410021a05226f6e65222207226e657665722228044215616c6c206e6f646573206f662074686520706f6f6c48025a066e6f64652d318a018e010a066e6f64652d3112140a04636f6e66120466696c6518022204636f6e66123b0a046e6f74651207636f6d6d616e641803222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412310a04686f6c6412047761697418052206666f7220676f2a1977617320736b69707065642c20616e64206e6f772072756e739a01170a04776f726410041a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67d201056170706c79
p-r3fy6ei32u	\\x0a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f120473686f701a28303536646137346132303930323332636264663765623037303038333264623136656230313133643a190a05726f756e6410021a05226f6e652222052274776f2228044215616c6c206e6f646573206f662074686520706f6f6c48025a066e6f64652d318a018e010a066e6f64652d3112140a04636f6e66120466696c6518022204636f6e66123b0a046e6f74651207636f6d6d616e641803222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412310a04686f6c6412047761697418052206666f7220676f2a1977617320736b69707065642c20616e64206e6f772072756e739a01170a04776f726410041a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67d201056170706c79
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.revisions (digest, body, release, targets) FROM stdin;
sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b	\\x7b2262617365223a7b2273657175656e6365223a307d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d75336635703268747333756679326d6769373470222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a63303433353861343635396533323763646466366536613836313432383061636330383364326336323364663764613932363163303531653537616336623365227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30353139663038303437616234656634636337303066326439356165343966663734666537646234373364636139613436356435326261336366666261353663222c22736f75726365223a7b22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a35366231363136613237336330316437383062356231633230656535383232353337343230393263343339623934386532353563346339383239643664336333227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d7d7d	sha256:0519f08047ab4ef4cc700f2d95ae49ff74fe7db473dca9a465d52ba3cffba56c	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d67623334726463656762756f367a7536222c226e616d65223a226e6f64652d31227d5d
sha256:f93a75182dde9265658fd7aef10463b0c15ba84f1b4b36e28517fe3500b8ba2b	\\x7b2262617365223a7b22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c2273657175656e6365223a317d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d75336635703268747333756679326d6769373470222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a63303433353861343635396533323763646466366536613836313432383061636330383364326336323364663764613932363163303531653537616336623365227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30353139663038303437616234656634636337303066326439356165343966663734666537646234373364636139613436356435326261336366666261353663222c22736f75726365223a7b22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a35366231363136613237336330316437383062356231633230656535383232353337343230393263343339623934386532353563346339383239643664336333227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d2c22696e74656e74223a7b22726f756e64223a226e65766572227d7d7d	sha256:0519f08047ab4ef4cc700f2d95ae49ff74fe7db473dca9a465d52ba3cffba56c	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d67623334726463656762756f367a7536222c226e616d65223a226e6f64652d31227d5d
sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d	\\x7b2262617365223a7b22646967657374223a227368613235363a32613439656430633732356134396463386630626631333034303564643937643235643037376465313537646562373038616562663264616264333065633962222c2273657175656e6365223a317d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d75336635703268747333756679326d6769373470222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a63303433353861343635396533323763646466366536613836313432383061636330383364326336323364663764613932363163303531653537616336623365227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30353139663038303437616234656634636337303066326439356165343966663734666537646234373364636139613436356435326261336366666261353663222c22736f75726365223a7b22636f6d6d6974223a2230353664613734613230393032333263626466376562303730303833326462313665623031313364222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65313238343736353530352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a35366231363136613237336330316437383062356231633230656535383232353337343230393263343339623934386532353563346339383239643664336333227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d2c22696e74656e74223a7b22726f756e64223a2274776f227d7d7d	sha256:0519f08047ab4ef4cc700f2d95ae49ff74fe7db473dca9a465d52ba3cffba56c	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d67623334726463656762756f367a7536222c226e616d65223a226e6f64652d31227d5d
\.


--
-- Data for Name: rollouts; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.rollouts (id, proposal_id, project_id, cause, term, generation, state, kill, pace, canary_passed, accepted_broken, accepted_behind, offers, dry_run, dry_runs, detail, started_at, ended_at) FROM stdin;
1	p-zsj6toannb	1	dispatch	1	1	succeeded	f	{"batch": 1, "limit": "720000h0m0s", "canary": 1, "on_failure": "stop", "max_offline": 1, "max_failures": 0, "pause_after_canary": false}	f	0	0	1	f	0	succeeded on 1 node	2026-12-28 08:10:08.010434+00	2026-12-28 08:10:08.081538+00
2	p-r3fy6ei32u	1	dispatch	1	2	running	f	{"batch": 1, "limit": "720000h0m0s", "canary": 1, "on_failure": "stop", "max_offline": 1, "max_failures": 0, "pause_after_canary": false}	f	0	0	1	f	0		2026-12-28 08:10:08.641194+00	\N
\.


--
-- Data for Name: run_output; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.run_output (run_id, "position", data) FROM stdin;
r-xuqqzil5kzgha6ulfoy4	0	\\x5b72656c656173655d20342066696c6573207772697474656e2c20302072656d6f7665640a5b636f6e665d206368616e6765643a206372656174650a5b6e6f74655d2072756e6e696e670a6e6f7465640a5b6e6f74655d206368616e6765643a2072756e0a5b686f6c645d20736b69707065640a
r-wvswqzjcsbpqgt5vctfk	0	\\x5b72656c656173655d20756e6368616e6765640a5b636f6e665d206368616e6765643a20636f6e74656e740a5b6e6f74655d2072756e6e696e670a6e6f7465640a5b6e6f74655d206368616e6765643a2072756e0a
\.


--
-- Data for Name: run_results; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.run_results (run_id, tasks) FROM stdin;
r-xuqqzil5kzgha6ulfoy4	[{"key":"conf","kind":"file","hash":"sha256:3434d858785835c7047ca14251f6be7494fa452564e749e74112238dc862e247","summary":"conf","status":"changed","detail":"create"},{"key":"note","kind":"command","hash":"sha256:f159e94e9290ab270db512a6923eecad1711b1b389db46d2479bc8d21c03086c","summary":"cat conf \\u003e\\u003e ran; echo \\u003e\\u003e ran; echo noted","status":"changed","detail":"run"},{"key":"hold","kind":"wait","hash":"sha256:5bdfa790aa39e3f2f2cc0e2a5d755d2d5fc22c293605796eece6bcde7f17f204","summary":"for go","status":"skipped"}]
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.runs (id, rollout_id, node_id, proposal_id, follower, action, offline, broken, wave, effect, state, term, detail, output_size, reported, dry_run, untouched, replaced_id, drift, away_until, candidates, due_at, offered_at, started_at, ended_at) FROM stdin;
r-xuqqzil5kzgha6ulfoy4	1	n-gb34rdcegbuo6zu6	p-zsj6toannb	\N	apply	f	f	1	sha256:f4cb9817d2691cf56522217a287253d3348f13009485330f019c299bcf7d2eb1	succeeded	1	2 changed, 1 skipped	116	succeeded	f	f	\N	{}	\N	\N	2026-12-28 08:10:08.020262+00	2026-12-28 08:10:08.020262+00	2026-12-28 08:10:08.040708+00	2026-12-28 08:10:08.070837+00
r-wvswqzjcsbpqgt5vctfk	2	n-gb34rdcegbuo6zu6	p-r3fy6ei32u	\N	apply	f	f	1	sha256:0d3b5ddb879598a0db1c185eb0903fe030958efd1365b8be4c70c1b22adb209f	running	1	hold	85	\N	f	f	r-xuqqzil5kzgha6ulfoy4	{}	\N	\N	2026-12-28 08:10:08.644535+00	2026-12-28 08:10:08.644535+00	2026-12-28 08:10:08.657075+00	\N
\.


--
-- Data for Name: saved_plans; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.saved_plans (run_id, plan, sequel_id, reason, detail) FROM stdin;
\.


--
-- Data for Name: servers; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.servers (name, version, own_node, quorum, links, seen_at, gone) FROM stdin;
server-1	devel		t	1	2026-12-28 08:10:08.918591+00	t
\.


--
-- Data for Name: sign_in_codes; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.sign_in_codes (hash, token_id, challenge, expires_at) FROM stdin;
\.


--
-- Data for Name: signatures; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.signatures (proposal_id, signer, key, statement, signature, expires_at) FROM stdin;
p-zsj6toannb	reviewer	SHA256:iMAaV/HuTmIYop2PhJI0RB99/fa5luSq7SEO1HfrSxQ	countersign-approval v1\ninstallation i-u3f5p2hts3ufy2mgi74p\nproject default/shop\ndigest sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b\nexpires 2026-12-29T08:10:08Z\n	-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAgVr7dI1i9SnxLOfKSKc3D\nu0w3p4Cc8reoiujNvuLDYNgAAAAUY291bnRlcnNpZ24tYXBwcm92YWwAAAAAAAAA\nBnNoYTUxMgAAAFMAAAALc3NoLWVkMjU1MTkAAABA+s6ori7ryqyJx08fzQ4fRW/M\nsoYDG9YPunFmMb1TftH+h0b2Ui3RhINYfGmiJcvKx+dH4u/99H+7TyH6UALxDA==\n-----END SSH SIGNATURE-----\n	2026-12-29 08:10:08+00
p-r3fy6ei32u	reviewer	SHA256:iMAaV/HuTmIYop2PhJI0RB99/fa5luSq7SEO1HfrSxQ	countersign-approval v1\ninstallation i-u3f5p2hts3ufy2mgi74p\nproject default/shop\ndigest sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d\nexpires 2026-12-29T08:10:09Z\n	-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAgVr7dI1i9SnxLOfKSKc3D\nu0w3p4Cc8reoiujNvuLDYNgAAAAUY291bnRlcnNpZ24tYXBwcm92YWwAAAAAAAAA\nBnNoYTUxMgAAAFMAAAALc3NoLWVkMjU1MTkAAABAk0CkjQYYcVQb1e+acC/UnsIQ\nEDIen6djIVadMHRwMj12CSV0eXb6j3TQou6Gg+4VoV32lywlEjNMtMOimKMiCQ==\n-----END SSH SIGNATURE-----\n	2026-12-29 08:10:09+00
\.


--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.snapshots (project_id, repository, path, commit, release, roots, policy, roots_hash) FROM stdin;
1	/tmp/TestFreeze1284765505/002/repo	shop	056da74a2090232cbdf7eb0700832db16eb0113d	sha256:0519f08047ab4ef4cc700f2d95ae49ff74fe7db473dca9a465d52ba3cffba56c	{shop}	sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a	sha256:8d9001d32c6a703d95921a77115050f33dd823d3f1730bd35215dcbecad6dc20
\.


--
-- Data for Name: task_states; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.task_states (project_id, node_id, generation, tasks) FROM stdin;
1	n-gb34rdcegbuo6zu6	1	[{"key":"conf","kind":"file","hash":"sha256:3434d858785835c7047ca14251f6be7494fa452564e749e74112238dc862e247","summary":"conf","status":"changed","detail":"create"},{"key":"note","kind":"command","hash":"sha256:f159e94e9290ab270db512a6923eecad1711b1b389db46d2479bc8d21c03086c","summary":"cat conf \\u003e\\u003e ran; echo \\u003e\\u003e ran; echo noted","status":"changed","detail":"run"},{"key":"hold","kind":"wait","hash":"sha256:5bdfa790aa39e3f2f2cc0e2a5d755d2d5fc22c293605796eece6bcde7f17f204","summary":"for go","status":"skipped"}]
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.tokens (id, user_name, hash, description, created_by, created_at, expires_at, revoked_at, session_of, job) FROM stdin;
t-wbskwl32re	admin	\\xca6836dd99e71c66849aa3846716ff61aeebe6af1493288a86bd20b722d8d6de	first admin	system:master-key	2026-12-28 08:10:06.590447+00	2027-03-28 08:10:06.597805+00	\N		\N
t-w63yknrul7	author	\\x4ac120b0591740bf26d4881916f329ef519bc2fcddd4ebd0807854e5d4e9dde6		admin	2026-12-28 08:10:07.02065+00	2027-03-28 08:10:07.01858+00	\N		\N
t-lgo33axaqq	reviewer	\\x8288b10424cd516522e5ffce75a723a58948eef091d209eab3ac7b3b17c22f77		admin	2026-12-28 08:10:07.068997+00	2027-03-28 08:10:07.066942+00	\N		\N
t-banu24zemo	reviewer2	\\x99ee0aa63fb6500a74e559416425f8060a03f89637e0bba3eff6c303cbdb0ee1		admin	2026-12-28 08:10:07.108667+00	2027-03-28 08:10:07.106564+00	\N		\N
\.


--
-- Data for Name: users; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.users (name, bot, emails, accounts, created_at, disabled_at, former_keys) FROM stdin;
admin	f	{}	{}	2026-12-28 08:10:06.590447+00	\N	{}
author	f	{}	{}	2026-12-28 08:10:06.966532+00	\N	{}
reviewer	f	{}	{}	2026-12-28 08:10:07.034428+00	\N	{}
reviewer2	f	{}	{}	2026-12-28 08:10:07.082519+00	\N	{}
\.


--
-- Data for Name: votes; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.votes (proposal_id, approver, digest, message, token_by, via, cast_at) FROM stdin;
p-zsj6toannb	reviewer	sha256:2a49ed0c725a49dc8f0bf130405dd97d25d077de157deb708aebf2dabd30ec9b		admin		2026-12-28 08:10:07.906034+00
p-r3fy6ei32u	reviewer	sha256:d846ce18cf31c85ccf0de1d3b9b3adc785f9f62a72e88e1dbce817d03455d42d		admin		2026-12-28 08:10:08.550718+00
\.


--
-- Data for Name: webhook_addresses; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.webhook_addresses (singleton, allowed) FROM stdin;
t	{}
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.webhooks (id, org, name, host, sealed, format, project, kinds, all_orgs, created_by, after, failures, error, failing_since, retry_at) FROM stdin;
\.


--
-- Name: goose_db_version_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.goose_db_version_id_seq', 7, true);


--
-- Name: grants_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.grants_id_seq', 7, true);


--
-- Name: job_rules_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.job_rules_id_seq', 1, false);


--
-- Name: mappings_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.mappings_id_seq', 1, false);


--
-- Name: projects_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.projects_id_seq', 1, true);


--
-- Name: proposals_position_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.proposals_position_seq', 3, true);


--
-- Name: rollouts_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.rollouts_id_seq', 2, true);


--
-- Name: webhooks_id_seq; Type: SEQUENCE SET; Schema: public; Owner: countersign
--

SELECT pg_catalog.setval('public.webhooks_id_seq', 1, false);


--
-- Name: bot_links bot_links_code_hash_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.bot_links
    ADD CONSTRAINT bot_links_code_hash_key UNIQUE (code_hash);


--
-- Name: bot_links bot_links_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.bot_links
    ADD CONSTRAINT bot_links_pkey PRIMARY KEY (bot, handle);


--
-- Name: checkpoints checkpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (size);


--
-- Name: clock_steps clock_steps_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.clock_steps
    ADD CONSTRAINT clock_steps_pkey PRIMARY KEY (number);


--
-- Name: credentials credentials_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (project_id, kind, host);


--
-- Name: desired_state desired_state_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.desired_state
    ADD CONSTRAINT desired_state_pkey PRIMARY KEY (project_id, node_id);


--
-- Name: file_chunks file_chunks_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.file_chunks
    ADD CONSTRAINT file_chunks_pkey PRIMARY KEY (digest, index);


--
-- Name: goose_db_version goose_db_version_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.goose_db_version
    ADD CONSTRAINT goose_db_version_pkey PRIMARY KEY (id);


--
-- Name: grants grants_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);


--
-- Name: grants grants_user_name_org_project_role_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_user_name_org_project_role_key UNIQUE (user_name, org, project, role);


--
-- Name: groups groups_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.groups
    ADD CONSTRAINT groups_pkey PRIMARY KEY (org, name);


--
-- Name: home home_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.home
    ADD CONSTRAINT home_pkey PRIMARY KEY (singleton);


--
-- Name: id_token_keys id_token_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.id_token_keys
    ADD CONSTRAINT id_token_keys_pkey PRIMARY KEY (id);


--
-- Name: idempotency_keys idempotency_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (user_name, key);


--
-- Name: identities identities_issuer_subject_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.identities
    ADD CONSTRAINT identities_issuer_subject_key UNIQUE (issuer, subject);


--
-- Name: identities identities_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.identities
    ADD CONSTRAINT identities_pkey PRIMARY KEY (user_name);


--
-- Name: installation installation_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (singleton);


--
-- Name: job_rules job_rules_issuer_org_project_system_repository_claims_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.job_rules
    ADD CONSTRAINT job_rules_issuer_org_project_system_repository_claims_key UNIQUE (issuer, org, project, system, repository, claims);


--
-- Name: job_rules job_rules_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.job_rules
    ADD CONSTRAINT job_rules_pkey PRIMARY KEY (id);


--
-- Name: leadership leadership_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.leadership
    ADD CONSTRAINT leadership_pkey PRIMARY KEY (singleton);


--
-- Name: loosenings loosenings_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.loosenings
    ADD CONSTRAINT loosenings_pkey PRIMARY KEY (org, digest);


--
-- Name: mappings mappings_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.mappings
    ADD CONSTRAINT mappings_pkey PRIMARY KEY (id);


--
-- Name: mappings mappings_sso_group_org_role_project_group_name_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.mappings
    ADD CONSTRAINT mappings_sso_group_org_role_project_group_name_key UNIQUE (sso_group, org, role, project, group_name);


--
-- Name: node_pings node_pings_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.node_pings
    ADD CONSTRAINT node_pings_pkey PRIMARY KEY (node_id);


--
-- Name: nodes nodes_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (id);


--
-- Name: orgs orgs_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.orgs
    ADD CONSTRAINT orgs_pkey PRIMARY KEY (name);


--
-- Name: pool_tokens pool_tokens_hash_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.pool_tokens
    ADD CONSTRAINT pool_tokens_hash_key UNIQUE (hash);


--
-- Name: pool_tokens pool_tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.pool_tokens
    ADD CONSTRAINT pool_tokens_pkey PRIMARY KEY (id);


--
-- Name: pools pools_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.pools
    ADD CONSTRAINT pools_pkey PRIMARY KEY (org, name);


--
-- Name: projects projects_org_name_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_org_name_key UNIQUE (org, name);


--
-- Name: projects projects_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);


--
-- Name: proposals proposals_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_pkey PRIMARY KEY (id);


--
-- Name: proposals proposals_position_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_position_key UNIQUE ("position");


--
-- Name: receipt_counter receipt_counter_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.receipt_counter
    ADD CONSTRAINT receipt_counter_pkey PRIMARY KEY (singleton);


--
-- Name: receipt_hashes receipt_hashes_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.receipt_hashes
    ADD CONSTRAINT receipt_hashes_pkey PRIMARY KEY (index);


--
-- Name: receipts receipts_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (number);


--
-- Name: releases releases_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (digest);


--
-- Name: reviews reviews_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_pkey PRIMARY KEY (proposal_id);


--
-- Name: revisions revisions_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_pkey PRIMARY KEY (digest);


--
-- Name: rollouts rollouts_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.rollouts
    ADD CONSTRAINT rollouts_pkey PRIMARY KEY (id);


--
-- Name: rollouts rollouts_project_id_generation_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.rollouts
    ADD CONSTRAINT rollouts_project_id_generation_key UNIQUE (project_id, generation);


--
-- Name: run_output run_output_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.run_output
    ADD CONSTRAINT run_output_pkey PRIMARY KEY (run_id, "position");


--
-- Name: run_results run_results_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.run_results
    ADD CONSTRAINT run_results_pkey PRIMARY KEY (run_id);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);


--
-- Name: runs runs_rollout_id_node_id_action_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_rollout_id_node_id_action_key UNIQUE (rollout_id, node_id, action);


--
-- Name: saved_plans saved_plans_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.saved_plans
    ADD CONSTRAINT saved_plans_pkey PRIMARY KEY (run_id);


--
-- Name: saved_plans saved_plans_sequel_id_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.saved_plans
    ADD CONSTRAINT saved_plans_sequel_id_key UNIQUE (sequel_id);


--
-- Name: servers servers_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.servers
    ADD CONSTRAINT servers_pkey PRIMARY KEY (name);


--
-- Name: sign_in_codes sign_in_codes_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.sign_in_codes
    ADD CONSTRAINT sign_in_codes_pkey PRIMARY KEY (hash);


--
-- Name: signatures signatures_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.signatures
    ADD CONSTRAINT signatures_pkey PRIMARY KEY (proposal_id, signer);


--
-- Name: signatures signatures_proposal_id_key_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.signatures
    ADD CONSTRAINT signatures_proposal_id_key_key UNIQUE (proposal_id, key);


--
-- Name: snapshots snapshots_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (project_id, commit, repository, path, roots_hash, policy);


--
-- Name: task_states task_states_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.task_states
    ADD CONSTRAINT task_states_pkey PRIMARY KEY (project_id, node_id);


--
-- Name: tokens tokens_hash_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


--
-- Name: users users_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (name);


--
-- Name: votes votes_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.votes
    ADD CONSTRAINT votes_pkey PRIMARY KEY (proposal_id, approver);


--
-- Name: webhook_addresses webhook_addresses_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.webhook_addresses
    ADD CONSTRAINT webhook_addresses_pkey PRIMARY KEY (singleton);


--
-- Name: webhooks webhooks_org_name_key; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_org_name_key UNIQUE (org, name);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (id);


--
-- Name: awaited_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX awaited_runs ON public.runs USING btree (rollout_id) WHERE ((ended_at IS NULL) AND (due_at IS NOT NULL) AND (NOT offline));


--
-- Name: contested_nodes; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX contested_nodes ON public.nodes USING btree (id) WHERE contested;


--
-- Name: desired_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX desired_runs ON public.desired_state USING btree (run_id);


--
-- Name: diverged_nodes; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX diverged_nodes ON public.nodes USING btree (name) WHERE (witness = 'diverged'::public.witness);


--
-- Name: due_saved_plans; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX due_saved_plans ON public.saved_plans USING btree (run_id) WHERE ((sequel_id IS NULL) AND (reason = ''::text));


--
-- Name: following_proposals; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX following_proposals ON public.proposals USING btree (project_id) WHERE follows;


--
-- Name: grants_by_scope; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX grants_by_scope ON public.grants USING btree (org, project, role);


--
-- Name: idempotency_keys_by_age; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX idempotency_keys_by_age ON public.idempotency_keys USING btree (created_at);


--
-- Name: identities_by_lapse; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX identities_by_lapse ON public.identities USING btree (lapses_at) WHERE (NOT lapsed);


--
-- Name: node_names; Type: INDEX; Schema: public; Owner: countersign
--

CREATE UNIQUE INDEX node_names ON public.nodes USING btree (org, name) WHERE (removed_at IS NULL);


--
-- Name: offered_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX offered_runs ON public.runs USING btree (node_id) WHERE (state = ANY (ARRAY['allocated'::public.run_state, 'running'::public.run_state]));


--
-- Name: one_active_rollout_per_project; Type: INDEX; Schema: public; Owner: countersign
--

CREATE UNIQUE INDEX one_active_rollout_per_project ON public.rollouts USING btree (project_id) WHERE (state = ANY (ARRAY['running'::public.rollout_state, 'paused'::public.rollout_state]));


--
-- Name: one_dispatch_per_proposal; Type: INDEX; Schema: public; Owner: countersign
--

CREATE UNIQUE INDEX one_dispatch_per_proposal ON public.rollouts USING btree (proposal_id) WHERE ((cause)::text = 'dispatch'::text);


--
-- Name: open_proposals; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX open_proposals ON public.proposals USING btree (project_id) WHERE (closed_at IS NULL);


--
-- Name: proposals_by_digest; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX proposals_by_digest ON public.proposals USING btree (digest);


--
-- Name: proposals_by_project; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX proposals_by_project ON public.proposals USING btree (project_id, "position");


--
-- Name: receipts_by_actor; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_actor ON public.receipts USING btree (actor, number);


--
-- Name: receipts_by_commit; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_commit ON public.receipts USING btree (commit, number);


--
-- Name: receipts_by_digest; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_digest ON public.receipts USING btree (digest, number);


--
-- Name: receipts_by_kind; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_kind ON public.receipts USING btree (kind, number);


--
-- Name: receipts_by_node; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_node ON public.receipts USING btree (node, number) WHERE (node <> ''::text);


--
-- Name: receipts_by_pool; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_pool ON public.receipts USING btree (pool, number) WHERE (pool <> ''::text);


--
-- Name: receipts_by_project; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_project ON public.receipts USING btree (org, project, number);


--
-- Name: receipts_by_proposal; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_proposal ON public.receipts USING btree (proposal_id, number) WHERE (proposal_id <> ''::text);


--
-- Name: receipts_by_run; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_run ON public.receipts USING btree (run_id) WHERE (run_id <> ''::text);


--
-- Name: receipts_by_time; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX receipts_by_time ON public.receipts USING btree ("time", number);


--
-- Name: recent_repairs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX recent_repairs ON public.rollouts USING btree (project_id, started_at) WHERE ((cause)::text = 'repair'::text);


--
-- Name: removed_nodes; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX removed_nodes ON public.nodes USING btree (removed_at) WHERE (removed_at IS NOT NULL);


--
-- Name: rollouts_by_proposal; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX rollouts_by_proposal ON public.rollouts USING btree (proposal_id);


--
-- Name: runs_by_node; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX runs_by_node ON public.runs USING btree (node_id);


--
-- Name: succeeded_proposals; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX succeeded_proposals ON public.proposals USING btree (project_id, closed_at) WHERE (succeeded_at IS NOT NULL);


--
-- Name: tokens_by_user; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX tokens_by_user ON public.tokens USING btree (user_name, id);


--
-- Name: troubled_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX troubled_runs ON public.runs USING btree (rollout_id) WHERE (state = ANY (ARRAY['failed'::public.run_state, 'canceled'::public.run_state, 'lost'::public.run_state, 'skipped'::public.run_state]));


--
-- Name: unended_rollouts; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX unended_rollouts ON public.rollouts USING btree (id) WHERE (ended_at IS NULL);


--
-- Name: unreviewed_proposals; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX unreviewed_proposals ON public.proposals USING btree (project_id) WHERE (((exception)::text <> ''::text) AND (reviewed_by = ''::text));


--
-- Name: unsettled_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX unsettled_runs ON public.runs USING btree (id) WHERE ((state = 'skipped'::public.run_state) OR (drift <> '{}'::text[]));


--
-- Name: waiting_runs; Type: INDEX; Schema: public; Owner: countersign
--

CREATE INDEX waiting_runs ON public.runs USING btree (due_at) WHERE (((state = 'queued'::public.run_state) AND (due_at IS NOT NULL)) OR ((state = 'allocated'::public.run_state) AND (candidates IS NOT NULL)));


--
-- Name: checkpoints append_only; Type: TRIGGER; Schema: public; Owner: countersign
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.checkpoints FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_rewrite();


--
-- Name: receipt_counter append_only; Type: TRIGGER; Schema: public; Owner: countersign
--

CREATE TRIGGER append_only BEFORE DELETE OR TRUNCATE ON public.receipt_counter FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_rewrite();


--
-- Name: receipt_hashes append_only; Type: TRIGGER; Schema: public; Owner: countersign
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.receipt_hashes FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_rewrite();


--
-- Name: receipts append_only; Type: TRIGGER; Schema: public; Owner: countersign
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.receipts FOR EACH STATEMENT EXECUTE FUNCTION public.refuse_rewrite();


--
-- Name: receipt_counter only_rises; Type: TRIGGER; Schema: public; Owner: countersign
--

CREATE TRIGGER only_rises BEFORE UPDATE ON public.receipt_counter FOR EACH ROW WHEN ((new.size < old.size)) EXECUTE FUNCTION public.refuse_rewrite();


--
-- Name: bot_links bot_links_bot_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.bot_links
    ADD CONSTRAINT bot_links_bot_fkey FOREIGN KEY (bot) REFERENCES public.users(name);


--
-- Name: bot_links bot_links_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.bot_links
    ADD CONSTRAINT bot_links_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: credentials credentials_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.credentials
    ADD CONSTRAINT credentials_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: desired_state desired_state_node_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.desired_state
    ADD CONSTRAINT desired_state_node_id_fkey FOREIGN KEY (node_id) REFERENCES public.nodes(id);


--
-- Name: desired_state desired_state_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.desired_state
    ADD CONSTRAINT desired_state_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: desired_state desired_state_run_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.desired_state
    ADD CONSTRAINT desired_state_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);


--
-- Name: grants grants_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: grants grants_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: groups groups_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.groups
    ADD CONSTRAINT groups_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: identities identities_user_name_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.identities
    ADD CONSTRAINT identities_user_name_fkey FOREIGN KEY (user_name) REFERENCES public.users(name);


--
-- Name: job_rules job_rules_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.job_rules
    ADD CONSTRAINT job_rules_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: loosenings loosenings_asked_by_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.loosenings
    ADD CONSTRAINT loosenings_asked_by_fkey FOREIGN KEY (asked_by) REFERENCES public.users(name);


--
-- Name: loosenings loosenings_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.loosenings
    ADD CONSTRAINT loosenings_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: mappings mappings_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.mappings
    ADD CONSTRAINT mappings_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: nodes nodes_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.nodes
    ADD CONSTRAINT nodes_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: pool_tokens pool_tokens_org_pool_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.pool_tokens
    ADD CONSTRAINT pool_tokens_org_pool_fkey FOREIGN KEY (org, pool) REFERENCES public.pools(org, name) ON DELETE CASCADE;


--
-- Name: pools pools_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.pools
    ADD CONSTRAINT pools_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: projects projects_base_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_base_proposal_id_fkey FOREIGN KEY (base_proposal_id) REFERENCES public.proposals(id);


--
-- Name: projects projects_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- Name: proposals proposals_digest_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_digest_fkey FOREIGN KEY (digest) REFERENCES public.revisions(digest);


--
-- Name: proposals proposals_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: reviews reviews_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.reviews
    ADD CONSTRAINT reviews_proposal_id_fkey FOREIGN KEY (proposal_id) REFERENCES public.proposals(id);


--
-- Name: revisions revisions_release_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.revisions
    ADD CONSTRAINT revisions_release_fkey FOREIGN KEY (release) REFERENCES public.releases(digest);


--
-- Name: rollouts rollouts_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.rollouts
    ADD CONSTRAINT rollouts_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: rollouts rollouts_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.rollouts
    ADD CONSTRAINT rollouts_proposal_id_fkey FOREIGN KEY (proposal_id) REFERENCES public.proposals(id);


--
-- Name: run_output run_output_run_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.run_output
    ADD CONSTRAINT run_output_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);


--
-- Name: run_results run_results_run_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.run_results
    ADD CONSTRAINT run_results_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);


--
-- Name: runs runs_node_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_node_id_fkey FOREIGN KEY (node_id) REFERENCES public.nodes(id);


--
-- Name: runs runs_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_proposal_id_fkey FOREIGN KEY (proposal_id) REFERENCES public.proposals(id);


--
-- Name: runs runs_replaced_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_replaced_id_fkey FOREIGN KEY (replaced_id) REFERENCES public.runs(id);


--
-- Name: runs runs_rollout_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_rollout_id_fkey FOREIGN KEY (rollout_id) REFERENCES public.rollouts(id);


--
-- Name: saved_plans saved_plans_run_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.saved_plans
    ADD CONSTRAINT saved_plans_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);


--
-- Name: saved_plans saved_plans_sequel_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.saved_plans
    ADD CONSTRAINT saved_plans_sequel_id_fkey FOREIGN KEY (sequel_id) REFERENCES public.proposals(id);


--
-- Name: sign_in_codes sign_in_codes_token_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.sign_in_codes
    ADD CONSTRAINT sign_in_codes_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id);


--
-- Name: signatures signatures_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.signatures
    ADD CONSTRAINT signatures_proposal_id_fkey FOREIGN KEY (proposal_id) REFERENCES public.proposals(id);


--
-- Name: signatures signatures_signer_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.signatures
    ADD CONSTRAINT signatures_signer_fkey FOREIGN KEY (signer) REFERENCES public.users(name);


--
-- Name: snapshots snapshots_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: snapshots snapshots_release_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_release_fkey FOREIGN KEY (release) REFERENCES public.releases(digest);


--
-- Name: task_states task_states_node_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.task_states
    ADD CONSTRAINT task_states_node_id_fkey FOREIGN KEY (node_id) REFERENCES public.nodes(id);


--
-- Name: task_states task_states_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.task_states
    ADD CONSTRAINT task_states_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: votes votes_approver_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.votes
    ADD CONSTRAINT votes_approver_fkey FOREIGN KEY (approver) REFERENCES public.users(name);


--
-- Name: votes votes_proposal_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.votes
    ADD CONSTRAINT votes_proposal_id_fkey FOREIGN KEY (proposal_id) REFERENCES public.proposals(id);


--
-- Name: webhooks webhooks_org_fkey; Type: FK CONSTRAINT; Schema: public; Owner: countersign
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_org_fkey FOREIGN KEY (org) REFERENCES public.orgs(name);


--
-- PostgreSQL database dump complete
--

\unrestrict kPfH1CnRukwrafwlH2c3xKBGc8JqMyAriatndYoE3hof2u0m4S5Dd8OXAVy9nd5

