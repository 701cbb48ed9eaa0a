--
-- PostgreSQL database dump
--

\restrict DBLOEr8qDjN2qj8wPwy23lekDA6Klnu9kwOcvNvgJr65NdBZeYx7g4Ciq7cVrEC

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
    ((receipts.receipt ->> 'started'::text))::timestamp with time zone AS started_at,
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
5	countersign/i-dh5v2ecuwwaq27jqxqof\n5\nfuraoZNUpxdBvL14UlUX/VHtfZuLTs1EAfhnOJSEob4=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6e+W1bIzH/N16fuIefCmjpe22PaJBTQUZMtLjZwsahcdSK8RbBgSSsMnwzJ4pur8ozdslHvCXp+P8mlQNFjjygM=\n
6	countersign/i-dh5v2ecuwwaq27jqxqof\n6\n+Ib8a2usf26SLsvNR5eru3Sfeaox9n/77QpQxoWzP1U=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6dUgu+rL5Dyhu3hAOQkQ4Y8j9tdk0yTWzx3Isu9Y930zna5M1mmopjWIrkQpWvflh40K0YDx36c9OFAhMEEJTQs=\n
7	countersign/i-dh5v2ecuwwaq27jqxqof\n7\noG1sP0CLctgNGleVjAvAs0prHhE3UiiAbjrJM80VPGE=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6ZDUJgL/y7tIK5ulbmU4pLsDmiFPOlsH5i4IyG0Oq7KFlNSpSem87hPB78X1qAUxgvP3WdI1qD/BOGgy0gPX1wA=\n
8	countersign/i-dh5v2ecuwwaq27jqxqof\n8\n1Q0Loua/fYgC8Vl+JNrphMArzfJ08hawJU5HSXHa5TI=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6SOIyCfQRrfKbqI490aFkagFxcRCKNDmbxb2saUdkNRevk+zvFiMOZWAjEaBI218HgjJaiWgOJPIso3lmvNk2wU=\n
9	countersign/i-dh5v2ecuwwaq27jqxqof\n9\nXaDAePfu9htAQk05kvE1T6rwM3A+GdN0Brl0mbdmuUI=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6dA/4X9TAqIx1Q6MAthRqd/K3UGBjyvs68Rwb8+8RysXtBkpNdkrxYJhNM0ewb28I5wDmKKSnSCpDUh/ioE9hQI=\n
10	countersign/i-dh5v2ecuwwaq27jqxqof\n10\nNvEneFJ7y8F44t7cmTZ5BKlAbjMrBJRaHEo1NVwLxk0=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6SZ0CxxVPjWXi+LFyJr6LgUU3zha7ezLK0aCOPtC2j2VvGrS3lacSbVzPRMWWaA28MxSVDBZSkj2VD3TPphgiw0=\n
11	countersign/i-dh5v2ecuwwaq27jqxqof\n11\neZ85Co/6U03BLHkxi4B6R/2ArSOaItgRjnQCamUAwKI=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6dAxJLh0A6CCc4RRUKFTinl7YXq61Uk0Au6Wtbyte3+skFVcHc8bhtlE+OEU7smz0scJfCrZf6zEBjdZEFqWtg4=\n
12	countersign/i-dh5v2ecuwwaq27jqxqof\n12\n6e1P5Dvo4Sk53yTwlGs8LmF/+0x1jNUwn408HiMYltc=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6WawhG8kMnGbH4I2llSuUi4x+MYLZSDwyRvul67d9vwXA464cZsicyLcT5FgwPt5wYN4G/Oi6t7siUPkou/lWgg=\n
13	countersign/i-dh5v2ecuwwaq27jqxqof\n13\nf7+oWFlmYB888E1kdFu6qARz28KlAWOSmq/mq3nTwwg=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6ZY8gE6UN6KuCxq1yfcRQGU+2A7BE+Oq1iPOuT0Kectx5tKp90nYm9O9P6nsyiLQWmxW2j3O4e0UsIcl9oybDgE=\n
14	countersign/i-dh5v2ecuwwaq27jqxqof\n14\net/CkB0e+ZLzCpb04ccbNlpz0IFgfLYJH+nLILwmdUg=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6Sz4+oNbmJvP007hQOhgl1F8AnfeTb1UABn08foOFgjPiFBiRGC5ch6GgBsrHpqUohu9RcIvweSl3i9WfaKypA4=\n
15	countersign/i-dh5v2ecuwwaq27jqxqof\n15\nB8ZiTuUtQ+EkjG0VZ0oIsqgb6HNYi+zKaSKHc+Mk00g=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6Y1pz4ik4iipoPK7flkIYZ+E7UC54U5CwlaWDmlxXoqvPTwiEV4zyJl928YT4RkXgxGG+rBT76BR7+1IFXK62AI=\n
16	countersign/i-dh5v2ecuwwaq27jqxqof\n16\nHP/4+B/R8Km3ZrE5ZAVhk/xWv7i4o3mxC8EvuAuBX2Q=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6dPGhL+FBpRVnwmZN2AuBamOsKytRjEnYfVokFQwvcSVtT4gQ64r/Y4UxZ/LhZatZjff91SazASResjBXd2xTwY=\n
17	countersign/i-dh5v2ecuwwaq27jqxqof\n17\neleVUpQ9d2z8RcsqaRPAqUAUsT52yfu+CUE7r2VZ/gY=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6TBkHWZINcpiMWNGONfhOLk3JysFRJOsLT3U7npRnfivuZmOHWcypqrYtPMUe+8X2m6YlbDNNy/yhmv8ZTmHRQQ=\n
18	countersign/i-dh5v2ecuwwaq27jqxqof\n18\nR5UoL490mPjRhXW7Dkozow47zXFXyA9LJXTDDi6wx2U=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6U2SWmJD3OjfAjLysDuVuY8KJUcvz+gpVHArSfRrtO3+9cv7aDVkzZG+3phL6er+ik4qlv/uebpyY1B7C6HecgY=\n
19	countersign/i-dh5v2ecuwwaq27jqxqof\n19\nZy38b1xp69xDAqQWNi2ESYEekSh/tiV3P9NHHnZgHNE=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6UdRPPuqD16qYugP7oVInfLIzcUkQ4loB/cRBebiZAPMHoPEQnTlsKcvjh5bsntecPG9usE2Bx6IzGpk5pP6jQM=\n
20	countersign/i-dh5v2ecuwwaq27jqxqof\n20\n8cLimFqKA74QNi3yMUs6epL4CSSu0hkFzRNjvPGcNNA=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6UcQpKbiD4vS0BOk/tqg0VctN2APpXfghaNfLtxFd14RgHiCqf7UVCEAv5JwsIHjLPHX+ngxUO2SL3Zez9JZ8wk=\n
21	countersign/i-dh5v2ecuwwaq27jqxqof\n21\nphhdrQdJFnhEuldh8FlUsRBPTlmNsoQlwY0KNibB7FE=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6UtULmP4n1b3kXtxy0lbCvzw0nPR9xngKks9EfXnLGlwcYO0p0zps56FG4VCLtdDszNIr6JyWwwGWNkJcoYBNwY=\n
22	countersign/i-dh5v2ecuwwaq27jqxqof\n22\nGgrIeFzkuF+wS4Sp66sgJIsPcetb+xvQBZRAL7DJVWk=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6d4FxyT5DhtSwWDeSn/IiIISKhDIABpE42tux6AtOvtirkxLHOAcCOvxjSL8c8EZAWlI0zFIcqcqpK66sg3GiQ4=\n
23	countersign/i-dh5v2ecuwwaq27jqxqof\n23\nzjEXJXNQ4u95pyJdP54E7Ke6cznJY1hgt/5QyE2WueQ=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6YeAFe7vMdzbeeHv79VeKy4ygtZMQhDhLD6MdnoK7X3u1+OUhooi5DgKCWh5toBq4ye7v2qgUyLmImOigZ/PRgg=\n
24	countersign/i-dh5v2ecuwwaq27jqxqof\n24\nC+QsAzwRpRfg1DMn+IYlqXsuQ7FeiF6ww9UhhGIrWZ0=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6d1qJFHAcBlBbXUtC0lm6dwtO4UmNi5VLeZ+TLFJmUPVUN+9O01EX2VtOt/V952zXb7QxVRlcw2bR5TNDaRBiQM=\n
26	countersign/i-dh5v2ecuwwaq27jqxqof\n26\nVoT6shLaLU326XAyBY1d29Om/wfJ9e/4dV/W63MfDzY=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6aklwDbxxIHi8QNVcjV90lV0tDYN5gYpxeFweb0nMdUt3qqwGmPpXTmtNkxJJx5TNYkn8zUGNSVd0LvQlqvhtA4=\n
28	countersign/i-dh5v2ecuwwaq27jqxqof\n28\nvjxOwbVqMG9xHLi7s7uwC32vFdxiPk/lKUsu34SA37A=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6eZxdEWP6P8iasm1h/SxonWflGpww7a6l2y+omZFPn9Xk/rjx2MxuTxWB30XNnVB98/XE9CrvEb4q1yuutnNSwE=\n
29	countersign/i-dh5v2ecuwwaq27jqxqof\n29\nP9yxRWO0ARWyOkXpxxPVNHABwKVCc3wB59kKuXqF2ZE=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6eDkaD/ZtmLTeyQIr+oJNtlFN01377zWXM/cZ6Qh/XD2hwqvGLIJ7FubCxxu85PX3lYyNV2E9JSo/Tx34erJEQw=\n
30	countersign/i-dh5v2ecuwwaq27jqxqof\n30\nhE12lornpC3em/mAxKPqpF0ENFI0LaLS66r/Co2x29Q=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6e30w5cfzIJn2dvZrsCNtHEEzBgFgkJj/l8OIDHMzJNeSJNMjS9pbDZsP8MNg5fPu8ynvpQfoBKx2/TX2YpPfQQ=\n
31	countersign/i-dh5v2ecuwwaq27jqxqof\n31\n/PDzVHR6mfLJNKnvjBSc1rmLjd9KeG/t/neIhyXj5ZA=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6bcqe0LB1WiP6+ozoBTPtY7wkK+O8MlQCBJ/dYi4itcPVhywU0zkOaOD5iW6AyvFpiKAKBczU9nJG1idA9sP3wQ=\n
32	countersign/i-dh5v2ecuwwaq27jqxqof\n32\nOi/Cfb1nv/N7qaJIIIye3L59O4uA5FnHZu8j7YYTi7w=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6W2i4+D/rSthL3lB+8ykr7JD9bv6sP3GJv0GPhxVOQf0bW/prVXnBjp7Xr2Bu7MJf/8Pgs8kI8SvY5VqFon9TwE=\n
33	countersign/i-dh5v2ecuwwaq27jqxqof\n33\nZkPLjV4kJIIIOrPlcyRzJ6Hdbj4Ox+BSHaTAzbPYcXU=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6SpA/FBRy5mCnLUJhW3u4mog7imQBx2ToagkylxeTH3Xp9HFzxzy5qVRkbic3UoV1+Klz5b2tVzCpwnlJLJjawQ=\n
35	countersign/i-dh5v2ecuwwaq27jqxqof\n35\nXJPKF/uy9vVj/Bzp/TINQkSe5c8q71+bx2f3zneX4Qc=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6Ti6k3dUSxeHnlrxdzVH/vkvx0/xHJGwwZMmLuSZC3SOUy+qqMz12glw2sqm/OK/c5gpHEOSILRkpC0KuctH/gg=\n
37	countersign/i-dh5v2ecuwwaq27jqxqof\n37\njkBMa1DDd7U+akWiMOQb5RGAKzI91mJHrzepPQPl4SE=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6dfTmu4cnT0x2EGPojRBeMN/cdi6232Hp92r/P8TcNYguQy9W3lmQNVhJnrivaEE0vjRxMHt+6arh0naxgHMzgk=\n
38	countersign/i-dh5v2ecuwwaq27jqxqof\n38\n0ExYjqN1qk01j514k6iFoMazDGyRCXvGMy4/K/uJC38=\n\n— countersign/i-dh5v2ecuwwaq27jqxqof XlGa6b8wASqxUI9padtQMr2mdTkUEiKCGObDFu39OxgFWKmBRiElJ0bbzdJ/t+8pbokScNjLVj2BFhsNS3ifCVxqNww=\n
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
1	n-2mess3k4xpiimds3	r-vvaiivpwezoadtqtj63r
\.


--
-- Data for Name: file_chunks; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.file_chunks (digest, index, last, data) FROM stdin;
sha256:a581a57ba317a5c439e43d0b7195caccc5b02d7c431b4dd902c2d8fb8df6389d	0	t	\\x2320706f6f6c2064656661756c740a6167653176737136766c74327337793238636571303032356e326d6c7334723379746d76753534303439357a336a6379686a767a38656c737576747173720a
sha256:6e5a38cb509e91498857d69e45fcfce7fa80f9cc0abb937936fc9311505034f0	0	t	\\x0a736563726574733a207b776f72643a207b6167653a20776f72642e6167657d7d0a726f6c6c6f75743a207b74696d656f75743a203330303030642c206f6e5f6661696c7572653a2073746f707d0a766172733a207b726f756e643a206f6e657d0a7461736b733a0a20202d207b69643a20636f6e662c2066696c653a207b706174683a20636f6e662c20636f6e74656e743a2022247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d227d7d0a20202d207b69643a206e6f74652c20636f6d6d616e643a207b72756e3a202263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d0a20202d207b69643a20686f6c642c207768656e3a2027766172732e726f756e6420213d20226f6e6522272c20776169743a207b706174683a20676f7d7d0a
sha256:3bfc269594ef649228e9a74bab00f042efc91d5acc6fbee31a382e80d42388fe	0	t	\\x7631
sha256:271dc5d644f1ee1cc2215def98d961fb7b71d09ac0ef1703f927663163ea355b	0	t	\\x2d2d2d2d2d424547494e2041474520454e435259505445442046494c452d2d2d2d2d0a5957646c4c57567559334a35634852706232347562334a6e4c3359784369302b494667794e5455784f5341346145644d4e554a754d6d356c4e4339484e6d5a500a5255633557475270515546745654597a55323072637a4e5154486c7a5a48683551314646436c4a3654546c5754336c4a63485a4b6457466d526938314b3368430a6344424a4e325135526d6778555764724e474a5257564e48516e526e6447734b4c53307449486f32616b644963584e34566e4e725454683355485636546d524c0a6556426a54557049634730325647683354474e61553141784d455a616130454b307473355257664b5667786347586a665270484b4132346a43554b31533464460a4646356a546158593374743863735266544432747936754142513d3d0a2d2d2d2d2d454e442041474520454e435259505445442046494c452d2d2d2d2d0a
\.


--
-- Data for Name: goose_db_version; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.goose_db_version (id, version_id, is_applied, tstamp) FROM stdin;
1	0	t	2026-12-26 21:33:09.217175
2	1	t	2026-12-26 21:33:09.225412
3	2	t	2026-12-26 21:33:09.252749
4	3	t	2026-12-26 21:33:09.264279
5	4	t	2026-12-26 21:33:09.313916
6	5	t	2026-12-26 21:33:09.324848
7	6	t	2026-12-26 21:33:09.329238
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
23f519aa2837ea74	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204261597075346237513866383233526d6e516d314555674261774e51664b436d6f626e50727a58676344670a674145627662356c6b73774259374979313776727651574c717879724e65612b3056384265614454577a550a2d2d2d20586e552b7542456979344f3667505a6f4159386553512b764d7144735543794367346876416a4c4e3661770a4f4994ebc495e485dce3135e7d501fbfb5e9691138b8c89572d6de382082c9e93b5c18458bd26ca27b92f1853987022487c910b7ae17f7020272ad227f52fb11f87346c859e8115d1af09fbffc9e5ab166b06f744d6c0ab1bbdebecbb3f9d471eafe695c8ea5a288e028b581b016e7ba63f4bd6953e9d80c6d398605be522b7f433c1cc7333b7f4d0eab5ac5221682d805eabba770341456ab86627a3107766ad48d5a7de79058cf06b817d567d3f3f8ed86584373bd51f30f3bf8c125d85c2d95f85f142a5841e259793bbc9ba5257fbece16743fa105e4b7bf15dca8ba38d662afac00d79cdac8b8b78febaed49f2499a5fcb462d8388497d073badc8ff6c4951f41e65c5382aeacfee91d0ae0de05338fa141b368cd275881383d67465e54a492aa8258a0cf664ee769a74f4cb8b3b2abaa19b7bfa356d76d5d4acc9cc32660c51f1f750c9cf4faafb651c3f83f02e48b935656567348123587ea8683a85097549008a389479a1f9ecc1a6695fe5254791ee93c5a0fbadf538b24b7dbe57825acd7f0ec0b5c858c2c20574ad3946341564e47fd97333e14d1f1e26e4c039ea19e405592f5ea15cbc85809b2b9510b30014c466bf0e959a07f686ef0e7f53a191814441195d1b14fe64eaabdb9929ec32f0217c5f6217e3059b18e36605e93a6e15a02f87b709f1c7e71d187fdd8d849f0348b6ccad784b6cc1ad855d853bb4a1be6c974d3ecdf1fbd2bc57fb390dae7e2406f268fef31124e7d2b99563f3c611dee3b4c8c1893be8ac4993c3bca98a16bb1603bec8c18e76622244e4ec2df03b93bac035b740df2454bccd4e6491abe4b955bdd078b0594a44aa68d62f96d793490f8ef4f8891d4ebe0817bc941f2f4ea94dba351a183e87ffb3b220ac6c9abb44035177df2252aa4eb91640ee2661e9975fa86f6b3e974009369a3e6f230d3f818ac6e167c119c37b12ba5dd649f7c13692594ebd62b9d87eefd0dd845922fcfecd27dc27a02595bca4dd697c037843fec292aeac80409a8e6dcd07c7f6801cb7d7eb32f724afe31c22ab1020f4ebc3b1184e56d366f6053e070761983bfbb6db3f0c86a851d11aa6e0470c3c08208be7876f9be408f2917a7bffc37bad4b1ab3e7142f64b0f99cbc12986632bba164d8b1edd81e4e4ae7997c7e0ba7c6db48d3e68f3297a0a79f00ff8d28b302db59cb9125fcc609df4f96fcfa02fbd5506a03bda3acf746ff0bc88b6ea6ee82e2df0b9db1c9c96bcfb179caeefdb585f5f7604a14d4f80e1a65a53a5a732dca05cb5ee48ddc70d5df074d3d62f6d52ea282b03e836405c7e63aaa6584589699a6ffe35a8ee993111930ea2b7b448262983b9c278e332d8cfdcbb00318296e0651123346446e73c90dab4eb0cc33be8992401d6c7dd417cbc423ddb732a3f3990ca40cb8037399d37da0eab2d14caa8d161c6f467a3632e25f817010b149cb03d3292dcde5b41cdad3e110832357b91e723b4256178a83e3cbb2efdbedd007e60d4b0b6d181bb82519922beb5001ce2b0c2f8b3def1af1c52844bccfbeef9dcc779a1de74cc1b3ad90a9916d6caa1a1f1a2465b7e7c85f50d2858f0c97bce1182de67c4b98571ed7dc5405c0c8edc82ce1b7078b821412e89b08d093f4c4cf748520c14d6d43a3f0c6ead58b79eec1b1e3ae4cbee82c04359007d45584453a9dc5cb19e2f9a4dcc51a77c99b840120556d7b3a1aded72e51c0ab00b4e2f2be94474a04c23c3b0096791cb276fe9acecc1917815067eb7	2026-12-26 21:33:10.734264+00
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.idempotency_keys (user_name, key, request, response, created_at) FROM stdin;
admin	K45MXW6J7ME7XYRMMZP4J6XW7L	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920766661776232356c334f4939686468554b65337a4e65644f305863656d394d7242357972355068707048670a3230663258357449596e534f3544646542735a61374b324673414242727656786663743759575330674c6f0a2d2d2d20314e754d58394c53755375657642736a3132535344623874354b68427a486165596446786a4965587661590a78c99c21842c1be29f0790012045cebb38e7956d69cb7af5e67cf9bbe53ff11fd49cea5bdc830e7386a46a0980cd82767a7d3de14389076de05cd0e5d77ff0f9696fcfbbb834bc65cb71bcf745d157333bbfd00a8fa9eb247293b8f8c135af4fef5d5e599e78a619209d0c0899b8e93f35b9fe6b59be7512705af507c0f88503ed93dac53a	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920563974647a512b41416b4c75584b753461367a457942537562344f4d794b315247517770333659536f33450a516268724a2b2f4445305a4957464777446b564764796c7a773453525134797134547247437558576b32730a2d2d2d2034366c486c3272745750703638702b52595a477a70626d496e337756424c42614e472b4b3963626e5231490a08b817048fc1fff6fa0078839f5e7509ee04ea48e37f50420367ff535c29de73c8b913b2bb22849bbe57faf4b1b079a211fd57c397326578c3f0d1c74f4aa65b04cfa524a7ef779c70f55c78142442fdc0529083d65cfbbf8488108785296c7393d9c05bd562be80cf0a48ba308412cac0a6ee30f3e935e2e5e2	2026-12-26 21:33:09.817533+00
admin	4NXO54S3LCEJZMJ6REYAFMG7ZI	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920524242354a6a5a7578684e5069706f547974756d6b343439537352663934647a4e57705164775464597a340a7a5a744f4b59637144367477306a4a6b4977464666484c37555874754d447869456d6757484e78653346770a2d2d2d202f556b356d377542714d614f43683948426e74336b6153666457705371725a5a46383059514b62372b35770aae3f6f83351e32aff9c196fdb005d7a2eeef3d2bcbb8bb6c6456b484eb60d9245cd09ad7acc2ff6de0c49a95d6fbceecf8e67131ca6d1bc309a61b73286f3bab3cfa49b02d5cb79c5cc1804cc64c35b69ba890b55f8c70543c9ad29bf8b9f2c758136adc13d75dccf80b2616035bc2745af517fd947692aa938a169018f0febe21bfbb85aa6ea9	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204a52344837634244336d4a66746b6e7a453761456a51554b2b6145466e5261723155376e4937686a76466b0a685468776374594d70687549364361303479396c3470635364394d6c42484b393736684f6869555343576f0a2d2d2d204b346c496f326656554e732b347a2f4945656c4c55657248734c6e4862384e6e4b3236736c4646526c38450ae335571d8e489c979955783b03a245743bd2b45b8bdbaf2de88d63346198dd83b41512497f204302cf318c21ba7c66a7d097516397048e00a0df41de2ef4e24f8481bb838b38ccb6ba8e381cd53ae35be2150c710da11752b05a993f052a0089fef3	2026-12-26 21:33:09.844646+00
admin	7TCONQABUR7JH4AOU4XEDLFXYF	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206173635a41654f797165422b303272304c784a3351456943314b68494935597a75624b68646c4f4d5069590a305a61486c59536c644c4b736b475835646963684d79703061634d775431745133482b514c63677a3847590a2d2d2d2031456d6279394f42617a6164343454766e316f663131396e46416f4b34506143794c6c5a68524136326d300af56027f61b62d0d29fba2907e170daff484ae1c4b65ac5b3c2253ed6862850b72f3356490fd892b33b4d49496628ad873cc79bf2d2b59f2b1b84941e78e6f2759af8add9111ec5eac5a59d950b09c2c3f4832e0f262c6a2b475f489175cddcf89a1f58c9ed401d5407fede887613050953cd46c50372cc932a0a123ecf8827202803b7e8f90a35	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920644f5a6164524f3654746e623169414955364d5868514834366d4a4c7351524869717930646d6f6a6d67550a784751444830616632313935417267613450362b715436666c776c2f4a78426b6c496d6a37676864797a510a2d2d2d2078725137666b5634383859757866427539715a707037495a43792f63492f6137454347475275326e2b73730a6f9ef320a9a29cbaee34f56470ce5b0161d0f777167627b26d0964c123d5d0c63591cc30425eda95c488bd195e6d4e9c8a2f75b039d3352e9f9b3b057947c9bcf0085cd518ba5ed9509e762e406e6c6858234ad7aa6cffaceaadd9353b29cab6a1d3	2026-12-26 21:33:09.870293+00
admin	HTQFU7M64HG6UUL5IZNB5LKM6S	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920707631744f6b4572486a53743855455a696676564b536b544e414f52486962704b662f6c7a304a486d456b0a4f4e6e73454d2b344a5347613471623879504e6374667275434874507a2f6e6c53787173392b7771535a490a2d2d2d20685266726b76484c7957765446654f6a6451376b3736754750317a68646c57375a2b46572f3933426938340a04ee2676e6de4426833aba34a22b5815e5fc2cf0b4bdaacc9347176e30e3b8dac7b10212acb8f1e5eca2c66575014a3cce4e8495fbd2610fd8d3f8d1c0d802316dbbb8eed6961ca7f729bb89fac468e661c6ddfc26955432a86a6867a244d0951beb56600f9cde42e39332350966085e2419d26c24eff6429ab8026e74f31cee3efe8a2f224b	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204d5654584857304568387336682f5850306e2b454a644863596f4f522b33506f52796e4f3643467135796b0a2b384f5637666b36334a4e305a5139534d4f6677685a49486f305148687347324c706a77714334465042300a2d2d2d2051747a4d4a6e636d59616a6338514a6b567134566947644843554a4e756e507031416270483353796d6c380a2bd7dd878a293b0d468e4d68600b2a73be0afa8bd50b7fcb32173550bbcae1ebf34cfbe9a8a468ab93f95b48e86d6ebf3504c9dbb9a16cd0932b34de8daf8fcd7c755204e7c197ec5e57f0cd997336cff03070f1eb18fcf374192df7ab2da13656c01c813b204faf17c150f904feff09c1ee0e601eb80d8423bbe45872c6b18dae321ace573614c1addbe6bf73a5c3850e3bfe34f63f793767e2e9fb64b24964831223ccd8786b62169cfd6805f67ae51bfb7d346994b92cf1f7e2e03b63d5fcbfc4	2026-12-26 21:33:09.896876+00
admin	7GWKQDGHEHJ3PKCFK77CPXMXDS	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920536237656471456f4e335267324b742f4238776b727046664351723749304271386c6c486a76742b4b516f0a7666446b4f6e70724d4d4a44394765716546717a614345637a344264422f4f4e35364377454d704d7951670a2d2d2d2049376c44474b6c413778684b617a795253345461482b2b685363436442464e63474864644933303067346b0ae4042c33f7a524afb84eeaa944bcc6f4013c744bb8825d607330f43664c6b279dcf949258e9810af40f636e6521acdb7682d2680625d146dfffa572bad7ac89c7fc7b2ed47f67664b62bac0aaeeed6e44a6074b46c31c46a12831d0b36866eee75bcda8948e97ea7d13835392f4c6a86ba69b77f2c6d7902a5360930a966e34059a7714f5a0807	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207031484150544f546d366d51415277514a6d424157672b3347484f50344d4b2b55622f62527855565345340a38786f4d754f3552586868454e374a72684f6c6e555177324a6142456c4a4f48384e2f6d304f564b6363770a2d2d2d20365255514b4244564f6553673869306b304e686e51516d6e2f446831377564337a46364d79497a366f58340ab6d256905ad5dadffef62f949ebc9f7ff656f2de56db859d4485c510998d49f20ca99dd53405016b13eeadce83896b3a0bbb1569ced315dcf7863e1f75f8e0f51596112edc28a306ae6cb660b678619ff07c264102917cb7a0860ab2c1eb3762f00868da5dfcc14a70a075dfd0ee1c08fd951b6a00d7c0404d0aed1d	2026-12-26 21:33:09.914376+00
admin	A27NDKAMF525EVVJHG3QQAP4B5	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920525a4b6e345a6579576e704a4b346b31346b784a32774c4443576c314f58383654684e5149594d5858684d0a75337853336965343173684b48683452444e614e505a796b555450446773395766357256312f674c446f380a2d2d2d205578597751544d5a5763474179526a664a37384c4b73574579385763333352346e436534343659705544300a52fb4237776299ed6f72d01739680d7dbd21e6c9fb7c231310661af4df81ec9f92799f2ca0438aa09727b6bbd4b465b330f4501b1a798f2a8fccde5661bdcb9c78f8c6bca679319c3088f77bf0773434758c81d34ed2dd90a9a0df29a40e28fafa89f051098ec43a9e91d07882a75b2ca6d541b3775d4c6ca556521c733e33f7afbf7ae67691423853	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139203858382b6e304d6e665a702f54674968584858472b56643238554b56734f7863755a706e5079315966696f0a646a706a2b59372b434a63366673622f38544b6c58637748482f7a2f454752733252554a4656504b726d730a2d2d2d2072735376724779744c7532516f2b585751503062754271686a2b7a6c4e714a5645514b6f4556565a72366b0ab0a89ede4e2c664b60bfc947638491c31984cedc7f9deaaaf38b93e40d19c4c9a7f2774b2165e2fbfae3ec71d44c975b8d672cbee8e33bbce4d46b999f7342397a8af3764140f701a04770840ef74f7abe2d1a9061a23d99d993e72c1ba7da9fd6b5	2026-12-26 21:33:09.931733+00
admin	XLF33HL7KOWYQGW77K7RFQVL3D	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392047336e33486e614a784b6652533671365650344c577a5771735930664b4f4a68364641764f7a73765667630a32385079556e4f695468744976526e514d44363830556c5749327431676b6448502f55456f536c65336f300a2d2d2d206f4f692f4332494d75774e3573694535484877664939693271375646533930716d4b53656a3159625949590aec67377ca1a5b3c67f6498be71c5ca83455eae214a2e62cf04304bc6d23ba84f8319f9aef64fa007927be7530466740b48d4a6ef231c88ebcb5e456e6c56a1801dbe66aadea921a5033649406b605a07f1f0c6320f6e011832bc559d29e68a821d2ef883d937984841179ae16ed07754a0b76d1ee7952ba49b07fa1bb1ff2d3251ea4bd4f2629929ed	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392073414863784a4a455a455348316d4f582f355a6c45666b684a6e54726a4542783839436e414334476979490a594d315539784f4265686a3172462b62775633515363417a4f6d336163563045754e3566366b39704f71730a2d2d2d203069764c31556e6b4669365961486b66414f5259706f326d7a732b3947474f59745a33494e6d5057614e730ad83042ccc5073275f47ad4b04c7b4d9fc3172b7ae4ae851d5f7b25db6baab52c10c36759f59c0cfa1443fe06c7acd6d2f4224ebdd959d5841aed640375c03d22c9b22b0dd3fdb11cb479e352885b8f63a5a40e5f5b22137996784dcfc35d812dd1d2	2026-12-26 21:33:09.949265+00
admin	BNER6RGB67ATRXLWIO3FYFIWL7	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207a2f39302f6655474f7862674d714f324845662b51596b6e79697a5251684230652f68692b496a2b6f526b0a6651474e772b4b6f38374a435a4d4a6d584378625254596e5367547654556a655566665843755179776f380a2d2d2d206d674f6c56455058573861596b317830624b79677731444e54615668686872386244774b763971597547550a820466457defda820db205a6b18363bb5859b8ec3efba9fcc4add321559fb1fd6c89f0f2b9ff8e87cb324c85f226fd9234714ac6104063431f91ed334cdb382d48e17a4da9f56815c210ea1cfadda7a673108c81590e22d45968920e77c7a015adacbe2aa5abfddbc5edf6cb24758d20596c196a485e176ac77ab829aef6766fc6e461df2e4228fc	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920584a3537756c575236334879536150445678566e3169735134794a78366e61614d74552b535063587a46730a66594a795564566867766c44717565664d736635697456425546413076676b50697a3651756c78416153550a2d2d2d203555684144585934764c2b3754745431664e3066625a4574496a62622f497a5a3461424f446830796f704d0a78973d9440bfb98ea7b72aa800d05a48b1a246782ccc3355170b4deaca9b78a3288b2c915ed5010f58e1bba30c5f44692a1967428da73b8ec2c317dcb550684be6055ea94aca357e770ade320f32f4bfb02da5aa98e1003656667ac916afed57c0e244b9c1c7f08238b1824f7f59363734222cafba4f95b63ca1697ba0c8c5d5d91aaf1d22ac37aaa38983a73925acb0c0995192395eb0e283437831ce9d9ed202b7a497f30099f07e65804e678dd889a3e711dc2174297923265502faed57bfb726a6b6	2026-12-26 21:33:09.97145+00
admin	GCF6Z3BZBXCRGPQIDCLNIABYQT	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920757831755733384869366d78782b72685a6f464e7a476a66486174486776624e74517548424a45653831730a4e2f37625a36314144495a4c6738534c7877742b55585a59792f6a6258356f632f3154577677794239596b0a2d2d2d20486a732b4d6e32584277566a454d4a502b50655133754b50785a4e4256347578783941707358567a692f340a118ef575600c1c54b9600200af5c05e5b93eab819a0c47bead556ab7507fbde9b87e51c4b863d49b2b4acd694a5cb8a9c3aef81a3c08cc0ddc4cf710c81855b658a960065ab957f5d0368834a9fc938619b6a80159605cab67ec43567fc9d42bed009087789d12a7ba2d59b6f0365e4d1f28769ceb1a970c09750a4d85fa6bd5cfa8c3a877cb88f6	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920416233684a2f7839586a5539534e6678584c47714e41634a676f727455374b62375152786334595a3656590a41454c627248752b356442705132352f7045497a5941425368423153644961454542354b6f3759444a56410a2d2d2d20756531787449546275496d6c62682f37694e2f767151523339596763344b312b51426f6d3061692b5865590af630515d21e0daaf97b12fb76fe795d89245e61056bf8eb8513dd750e7879f50e54d508babd8bd22c16120b100b7dc11e397fccef06c73a62176b65479580ae47691689c66a3906180637ec5c6c2d7f8a814a4fb6b2f20fde78e1ccf5d2e5e778c4a2e7c43ef8aa5866c218a7f105c7fca564d13b806da20c1ad4af990	2026-12-26 21:33:09.992207+00
admin	LNX7VU3YLOELRPT6MQ336LP24P	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392065475372367a2b7979354155475072445950475a38324f316a7a653959334368707263566c4538314458340a4a74464e77376e72667270682f2f50484e554c692b2b51617971714b583741496b5a3877647166515358510a2d2d2d20657977543131424b726d726d62385268652f5167797a51304b506f4c33396a654a71377a34623145585a340aa336b27e7d954d2dfbf71fb416fbabcd52cb973007220f09fd70c7feb9cd42e6c02554b260fe63ecf1bdd72628483a11841e712a4de2090a78e803644ca92508e51852f4296e150145825009cc7acdc3a5d291bad8a49bea37bba915d251ca503c303ac5fd670bb66e9ad8c73e46f649eed95eab2760152298b47d672083cd2c37e49b842f1a78eeece8	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392035776e394e61373041414b526a5945334c6653435772706b6334795a2b6f4241595062745243554843514d0a774455676137625175506c2f7774514a4947754b6d304e4f724a49314138426a72536d462b45353577746f0a2d2d2d2051683441786e4158657133536341676e554c6a3350305730694d7876725445575a4a665061596a426779630abfa03d185042cc4b6848e13ec7cc0bf887a22dd361475f2d5f3f28d99bd830ababea6f0ae8cdc3903c0e79e1e22c38f9462d0dd3b7737be20fe8b8494b23b03e35799b01242f84c06bf0cf72d8bba8b184ee9e3e1e2aab483f6a1115e04744575b1b	2026-12-26 21:33:10.007587+00
admin	MDVTCS6DNXXM54MSLPQYRDB7NI	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206b35483739494e43724a4b2b5a59794a4b644a49544e533233677737595055386c2b446478453662366e770a32457064416f4530644e4172503944737139672b473951692b486d692f715537557133544633756f3453490a2d2d2d206f374338564c5a6a7a365a544c33484b5272503738616770314737444d327833744d2b72324678485161300a6490ed0451a9a37172437419c3c4475ac0e3fef834932c63e30890a38474d74f67f3a35d5a9403762537b1858e13c48fff4df7ecb91e780577b1e9ff709b8f649f6eac182d1efc5fe75451fc63854bd7d71fc61b79569bd95354ea897c20342f0a90972a7edb66aaa9d4924b2f93e70b46474d6e40668226be7cd08f28ef02de79b14f2c1ae6da945b59	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920486b3945643266373546776e64672f4631324b3832324e5a4f4a3532613451654b6b376863762b477631510a49546a54742f714d7759516e4255796473527854514f624a6f7a75497372393445574f68514e4169326f340a2d2d2d207450714e42447061597632437a42627a6f6e507a5a464831323338374f376432577558517865536f36564d0aa36407de397357da3c2dcdd0e59acbf9176f07144fbfd7f421c167aefc9bf535cd11560d561e3b5c9fc403c49e9c027cf0bda93f05b8548b5d9325a544b721598bc21449b5579468e781d487872343b88c3b759910d9a05f5e8bd4c9d13b524e0f1a	2026-12-26 21:33:10.020111+00
admin	5JEZTU6ZWW2YBD4IHT77DWVHAL	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392071632b4b45616d5464684f7951686c48565152516d6754777650436f504e794467347a6c72456d586255730a4944644b464d6d7771664841376f553736795859362f644a7372464f6c6e69507a727a68434d66446837340a2d2d2d2049417655453448325941306e2f77333955617266554c6c38746f494f366730727132726b4c334e706233490ab509268b3f0e0d9d397f4a0808a49aa2a43acea8324eb922bc8c23be7cb5e8644e491b5c8901c21cafc2a6fa9c8151b7496989f7c2a31ffe5ff309f29cae53c8186a73afb067f87028da9728c4d7065006c04c9462577de0e3cd06664febd6d0d758bc6013ca55e49b05a4aa22c514501690d53c4800bdebba9e10916d30ed5dd231	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139203550683877597567504362597a7173646f3179744d4b67532b667461726b66454646506d6f3344476e46630a34482b4e4854724c506937497836534f36745475476b5436644848425a3748534439336455372b6b4657510a2d2d2d206f4231422f3531734779436262456a41307a3736686b66445630594c33505a334e632f6d6c4f7a765047510a20ab5c56c4671713e69cd8fcd5c3146cf8a4d8c1f216d6b9fbb27a7ae70b2f1da8a5c3d5dee4ca32071d54d5026e07c329944ed0e0ef909ad9745d3e124796eb53b0aaa354df3821dbd245b944f9ef9a943504d5e4b6f9143a67f682caf3fd76c779daee46ab94b9d773389a155086be8f08ff0d7c5bb6b15efd45a4cc191785fdd657f64c859f1ebc9843abfcaa9d730ba8dec5b25cb7399bc7937b5146bd784d3567b4eab80615f1e576006dbaf761225e509ae82f5c17121634eefa3b81fdcc2fe169d30c6806c17e79b06fcbb85c77ab1d3ab0d4b3116a2fa3b16c12a0305ac169a52a3ea7f798782f1d7bae0f1072111e9db5e13efdeb1dee193eb5f5a7	2026-12-26 21:33:10.053299+00
admin	SLZ4RFPBQGSOW6UD7NVZ47IXPM	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920396c47336f75507448553453327047566131366e7a306d337a46427473487832346155652b5879737653450a6d3962522f73544f325a785579524f4d4e614b74627a44753335436f3749535758416c4a4e6768667750410a2d2d2d202b4f754542445539436d666534655779694e7777567573306f75334c6a583239355979683354482b4f30450aee1bde662f93babcc8efb940a00c9092abadd09da1c2e3cd24b3aa962a8411c2542a81fcd3bed7754a8549b6c72434bf6d6f3043861413068c5873839ce82782551b8eda6a4939684ec85f56544fdcde381d634828b2b9b5f3c179d1a4511a62168fffab29538c971f7bb28386734007af4192aa7f485f38c82817fb89527481f9b90013c7afd4720acfc05fe44311c82d4b4da702583ac29f404b16f65f803517355c0d0262cd78e72605474f8e164797	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139202f2b3433337561522f6c5467493251396d436b6f5143304d4f5870737866517955626e7a6a4b415576536f0a4530424447696e3351644b366c31642f562f48464143734c64583778734e677264393575466f64557574630a2d2d2d204b37306d624b77484f49696f705879767a616148747a56346d6f7a753157682b6d727761364a724a6f70450a9c0375ea87411c1cc9284c92e62540e71203dfb835f19a12a649323b6cd08fde7859ccc268924a9139c4698a0b134ec263de2b63e9135759af1e3cbf366c6c7f7768cf9eea6ddf97cb77fa8b7034fae4f09cb96969193b053a0a4b8ebe8f34e333a7b3bc37dab5a1e2ac1dcf8b61168f0ed0a434fb272d6011204533ccff4bec71e238b7179634b38791f548ee650144f33944c4042150f55d2be4273f0524b9641ed252b45048daae2474e0ca8cacb76379250f3cf6583673c3a1e5398d92ccdcb468e6252b3c3fde1abc4327a573e47bc9f03cfecf6f1995054876e010e8d8c3d2f2963f6b1fd5661e5bff562b4893aed588fde839d6185d2fc9d995cbf0e8d52217c7878b8272847f3c05a5d5aac47f9669b9dcea9d60e27d2a64cd7a3e877579665f0316ffa7a9b52c8a9fccf35ec1dd974b44056f7d9108330016f6366176c27e2684887b027386402332299445c34a09ef73a5ecf35a606110f77cbfbfcf3df18e35ef58f1a2a47470e69ac8d183309a1eb384bdd85c18c2e48b26c1c781f4afab75ac9f6ccfc6d745d0	2026-12-26 21:33:10.337305+00
admin	DAANJMAIQ4UDJ5LOVPDFWRRCM2	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206d7a73575a6d7248765138422f6543596b5a473754735353532b535867703244427444506d726d505657510a2f7a447a644143354a47424a53695133526d4347692b69564a644b6c3462466534315475363541636c33770a2d2d2d206a376576763172653466446d706268324c615465796272473044783362745655384c6c2f434a6a5144536b0aa80e3f6cfed6b842d5361885f15a1f0cfd508e4c957d657b9cc0590587ac5c40ae71770aa1c3d3a3d3c0c11cbff5d5a96ec7cf4ed80560f39192332a1f550570b1cf671d4387fd4eef7a1861f18f6fd3b4cedd54edee8fa5d9800b132e320b1d023910015e994778a84dbfb0f612062f9484514dbf0bd3fb1d9099dafb73355dc8de7669a181311acc	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920672b6e47766844484e376576786b53545a62576e3067414a306164633333396768337533525447383344380a63554d7171414657316557526a4953776a64565051525236766a696d2b72527463306676624b6e745765630a2d2d2d20737058494632642b6f42715166515273744162586534447576426c615a4278716150743652693642434e340a85628ba34b4a4a1b456f1d090e0c091189e0fad364f5f505eaaf26849ebfb8e37ff3b0ef9412f1419bfa59f906e97a55d589c9b0f51a12fbd25d9b1d6de7a24bcaf439718dfedbaba772148038a404fa401c9a26826f8ce6fdc4fff597f988fe44b0cc01f2ea46329e417d9692a44e442902811575cf34aff284234f21f62fa999ec31795100203e2f643fa0f6287ac30f761f19b3b02398e45b470c2c0d8fc657ffc681dd52a7c4ab057b0e82351f772f27d2c12da550d5754879180dbd51d81fbaf0	2026-12-26 21:33:10.034257+00
reviewer	ARIXOORZQ2VX5SM3MAAPO2YCOH	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920454935572f48687565666e65444661413869356d30423458686a5a516852466a4a593059582f42387a30770a435634507954534c6c63345167784146527133492b63706b786c636370314a2f4b483565686a6d41746e590a2d2d2d204a47727034544367734a59466c367245516557425735494d44304e2f316d62536d4d6b524878576b2b69380a27375b17963a3e2eb7a0690856981e61e7e79475e1cbfa2091cd1fb1b9d69874f14ffacecb0dd5e395e9db72a948d3f0fe1ebf039ac083e33b359f9597700c581e521421a939176d4976d54e50939f01dba08029cb20de081222df469af0db2c54ca11d0ed80d61698491a9a4fa12726d152d5834ff09ba9d226da3da7639defa3d42c3d2f1f5c17f6258731ae1625ac7e	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920556b596539766c2b507941464238616c727867796a4a5334315665696c764d365472447568616d4c7653300a7735315454722b6748656b786e2f644c644a3944756462737368674d37704c62736e375a4e7a39574768300a2d2d2d2075706d6678622b36394c6a64324157486f4c5344457a34636d653662594c384b676a434b536961554e716f0a9944c5faebcede95b3d1488d9bedefba4c83d2633686df1447c73408845ab0e999f2fb57d27e47e7d8d50d4d09b2d85b91a41a58a1037fa9473cc44a42471cf34a3ef3266a979534da59358e832341728e77723540d6e04dcd	2026-12-26 21:33:11.715919+00
author	CCPLBUMAK64T6SXIMXRA7XS4WI	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392046563344313137706d6f62313076675833744152563453754c304e564b3034616e625a6c692f434d4c44590a764c494a435156387a486d75334665486d42466c6f6f58614a73486266426b6d6f582b6d70486c64416f410a2d2d2d2067496b3377443732595a747755435a394668414b307970426f5259334377697445594e6d565466663657590a3e22afaba8ca91fdd33829d275b56733019873461f95151b110b4ef6b13ac6fd8d5a93d58a7078ff471dca63a3e933fe6d36be5413b6800246cd0478a32b08882ac774e1f7ebfb673feca1ebfeaa34381c66f1d3edc1240040ccc7d669866b27241b6fe4fb2a2767df71ddc4317ffadc72ccc04d3b589530e3774a6b72129f8f3ab2a0d354652aa9938fec8c73ce92b0	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206c597362644c4c7951367856753638585a586b564a616e6651797072613175774b422f3858426f4e4a774d0a596630615543335345564563426b422b6251472b74706f565744745877576e7251613545304e4b347141590a2d2d2d204d6a46466168385752563769566f765a3469764477473848326731326b7170774c6f424d524457615241670a2e7a7ad97bb9beb5527fd7d4b02b40c545dcba874bec68491196e0874751c1c17ab54ee4644efc665773284046931ed2650f6b98da30a4a9b47a6c44f3eda4ef60036658a1b8e5214973c7556c1af7a9fca7c75c0c347d0eb02d1c8d41e0172126ee79f010bd	2026-12-26 21:33:11.872978+00
reviewer	CXNPQFSLIZCDSIMY5Z3XIQR37C	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139202b55544947777849324a674b4e6b356f71775158616e687a35536b2f3349334a486155516d326a4d6d48300a6758496c693262364137706c3370384c2f7a546244356a416a6f6e78377647595836657a684861584a366b0a2d2d2d204b336166776950634d454d6378426c5166776a4a46576f32696c4a3242576c6469753935352b6b7966796b0a648daee2092f653002faed79f4f5848219525cba137f1609af84f8fa9c24f36a30f2aba66f843737ba1f04805b3cc0f25c8d100afaea425d5c2aa27bf6138491acc97020a2a228f4d02864ec97a1315df0140ba0de6246cdf5616f2b64ddea23bec9468f1bedde91f16dd5bada60de0c19a06f46c816a6907d29cd6a15c14215baf21051a311c99a439dbde63e8c893147f163bbb2803cbe03548a756a721109b7a1369d9a81f0a72437ff5eeeeae08b99bd811c1e5809cd000524167b821bb3c763d1192d882326250ca9d3c44258c85baabb9d315dc6dbb386eaac125a356fb9384a1e89c0746a19d67b1829a95f49c82c6df81171255068f87d87e5c0c58c2c649ff9b0934e50c541b93e6f83cc0b79e5e6b13799b339cf6e53727b3bb1ed3c44ea386d13f53cabab1f652400584c99f7149cf626f3d28513b07434bd5df3caf1483f217c3fe4db71ec6ac112db84f8faa65c34c701fda3068f3766a81b6d54ebd7257dcf6c32d92095d1d27ff2f23ef50cc34a3118a327841e88dc1b7ff16d92d71fd74d179b8ad9dcde5323db30cf50c801675ccbda5568dca932d589899e24ef96cb35153c0ff11bc8b6be336b883f30d9016707a86350763d9d061edf674728fc080d6e6d4ab8070528ec0e6537ffdb91bb07495fa49f575decbf60aab3904f640d62b13da7dad4da3de8981d41d541e6256cbadc33d249e3fc590c02c3013e13bfcff29aa050c2c89e52eea69f23a23dbb0eecc902e348c9853db4980ad89c39c66dbbd29ea7ee29761470df2eaf5d05d60a50070ece134931681d1af02cb109abb3e957817aa538f5f2c118d448e174480402710bcbc986b9bc5ca7293be8dea4ca26280d8cd4c0cf9c8bc6542a2de54de2fad6820308bb69002e81ae3a1d8d562b1d8ec3a850ba2a46bc7d689c16e57f399376b953834bc140ec8baed5979512a6907c7c7798a505f9fe23821384b28e5b4a1e4ef945b30b1b35b9bc932311ae95fdbe2b89050d52d6b1a37008e3444c91	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920656a763038706f446f7377714b684c614d47704a7668735a555647335468474a66796a74626c563037446f0a366f304933356c675268574852707a48784c3078343843706450374978377a5169776e7037307a6b71614d0a2d2d2d207a4c305763526e357879424e6f5141454e444e4b66486568342b516b46557975476c6a30534171314344730a8c4489f9dea3134b160214df137960db4d0d78e0f4be25563091c2ac884a060b05ed42ecaff9533184db9f8c7f6853cc8973174d804ba0695d4de9996d03d61326d946c85f208aa3aa387998e4bb6c4b5a8a096e844c4d014a	2026-12-26 21:33:11.974683+00
admin	4ENCYXIMBKOW3FQENHMMKLZYZA	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392073652f342f6e66755970646f31452b5a6c435050484a397572734a54676e4b32795a437238546e424678770a44654c503555676d3538566363774f43347a4f4550494b54676a4f693042364d4a4b753047724c363330410a2d2d2d2034325367724839314f68684c7562447739717838796a5544727a67346275327368496242514d554c3977590abf0f72157ecd6bad712f351b86557140a3b28f3d85f2577563cb1aac1ac813121e24e505e7e93aac1257d556e00178a9a8116edcafcf2add34d3c73d1e99220d21e02f133ec1607858130e8007a9be1fb032b4f50be033642a10668f163d80c971762b1e7c7e6d133e30321affca27b52a2df13ea7d0a3c164c8b93bc67a9bf6a53e9b	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207367313552686337566c334a494c4f4a53494a764f425a31335172737049737375496678316c3346336c730a3047514f393452476f5a624b474a7836586b2b375070474431444a675a48434b6941514c78376452776a630a2d2d2d206c77456553375a79525539504f79624b594a795231633944787047734b2f6d6d55336f4e7630575234306b0ab9786af67c1416f00c3894e50c9c9bed1b3ffa2f5550ff69e8dded302e9c7084b53be47db24803c56c6f9583abeeefe35d6484602aafa34798a8d4ff6ad97115a2e103afb48692d20d118301084d6e84db65528475383a3aced901a817c8d768fce37f10a78186c721511c2b00d2e53f960178fd64fb749fab17ac5c5c0c592b707f6e4d16ec2a5fa011a0a2b93819cf10cb67	2026-12-26 21:33:10.541571+00
reviewer	HTYW2C3RUNTWQROTHMZS4J7KUU	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920756364456563525854314e66304d4f4b66424c484b514648632f71426f4b6b616254324c32547137766a670a35633859534a55465256386142366a4f3857374a455750306f4c336e6a67756557335746636a442b6f61670a2d2d2d206d55306f3645377167694b5152464d34514a64786d4361634d454e767a7970437a654c387751486c4475410a1877face13137590a299fa6e43ede5867e4bb3f063904b847baf87a1c298398f172dc88c5dd376fb40916a05385a3e6117a7e046ee5972aba05923d1d7be80521787810385857e396b33d87bc8a5227bef14b3dbcd24e3e906e697374895f3d19d135751e515029c72e60df97c927069439ff194b4972a69d3f3e1b90c054dbbf53abf91751f9a0c8e7ae3c1f08871bce5da054988e1ae2acbf5d6eed2ba261d12f4dc91b72b36922af577bf27d7c213f93082178c6c33fde5652b86c497ca393895464480f27b449ce5dda106b66089b95349754b414e8248447435a725bf7f2900ae1b280d6ffb8b5106f3154be94d4536b19e82c5847c16b0edc8e15be114def3073fa6226035983d5e2260411aa4aca2e42f048b4dbb32edf4dbb5d40fd6a0d20eda95ee3cf92588bb45ae54818cfd7694335a9abe2ffd37d7bd17aaec65e7899db8ffb23972fdb82dddf68c1a7c0402c419bd4781d0f56ff248a01879b16cc9b9dfcf12a23a119ff45ac5ec0d7f0e91a1424edf31b878eacbc0932df5f28ba12f1ece8131bee85ee62c143675f3c68a9d9805f349cc1248d1305d516159d89402f964fc7434e805f769ebd158912ff47f610f7c7fe36604dc1334b3281bace243603ae239904050b0944a7046a99bc2a0b2e770ecf0dbe834bf0b4704413c8425077ee8f46d8b6a50bacf335a02f4efd1b5cb057f892f8944eb56461982e15672b29d1f27f3a8aa9ccdca4ee355a2c45b48e9933f60e6c90500879a8913756095f0c4e56af911f4416b83a0e417933724d2dca8d62c491c74b844314096f96c880d4493f89ff93bff5d8fba05fc83d1ae1d4320183cda6e3dd5e5f2cf2d18026a13fe212f9985d75825417824ae57d7319e325cf6214ca1d5889e5d8fe9d45f94d924a7e08ad5194e73df4f64f63ea8bd69a9995a6d5a3511c336bd8804a3afb1342683bf393ef8a1f6f2d9a95f4e945e2e2123eff13c3a5ac2c132cf036ee2591dcfb28d0c1baa1823b0df3352491d93cf5626	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207763595a39594f58317a374163437047664c46463546783844574c4941656d425734566a35584b706b54590a49712b5433616f4f2f6b384b3857506474794e42516b714a4c392f654a2b4d5a4939336c7a616b423376630a2d2d2d206b6b5048622b75446b41474e3770626c46445078706f582f366b50424b316f44374e3162666539663071630a584715cb3cb01b08bddb50eb626d58c163e2656823a928ae489b5544b49d595aad218919b9660efbcccc430c4f0a28c03e8ca32ddfd3340e4ac087024affa5e9caf948422977f5df30d7ac945a00372136b2cd2b7b28856be7	2026-12-26 21:33:11.082947+00
author	UPOXZS4DVR2GXMXBZP6JOLCVIT	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920393049693061695475666a5238456b33734b706d774248537a784c3943384b70415734577a6e534d396c450a6651727a315363474335516948747469356a483033504e3751634a734a766a386b456a674e2f4a33424b590a2d2d2d2037696a583233473653716c627054317761426d51744f386b506a483031377849685171702f5549664577730a9fc5211ec96b1a9f31b67a4960b76b844d630a576e597436ca2c8cc1c3e3b9d0c68f38fc7b7ea6a5d488a68494d68c3bdc10ce20e65c3e48111b68b0002b77bcedc1313e998188d9d75f961a9b58c7e0f688114679c4daaa90f1e646eeed41fd5dcf58d9e03770ba6dd4ca8c5370eaf43912e035140d4dddfbdd945d68a20058e34a1cb556cc	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207937472b5a785339612f43374744724f74737a703033395366434a79786a4168556342554d4549694e47550a763571667161316b4d30666c556e4d36646b66774877356a4b5642774344344357676d58566739794a70730a2d2d2d20536c7776716f6669483567486a6f6f675a474b714e6c5255544267526f75684673537a6e6e76335a654a490a4f53055dd59f2b102d43d0e9cde1ac20cffe17846a3b6b16d8064bd62991872a0466799ec42eec9d1466257eedbb7944447d9c782edff03265ae62b1a180ad22c0e683c50934f85a1ca5f080ea976eee3c2604fd2f5ed3a294	2026-12-26 21:33:12.691633+00
author	4C2J33KPUJTWZI7RQLZZAABJX4	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139204c49632f64493977627a6f2b656c376d545a6963724c64747a41597073755437666e564c59774b326745300a5952364d41652b4b4876733949595946504371352b323154617a516b594848464176435153376e7a6761450a2d2d2d204b686138544b676d30465336534d69725a4161667948633539654f5739686a3974757138516d44755568590a63750d9639a19e2904c1702df6e3e980f4ea368f3f781537e7259d8cfb2568c69e1fafd26eb93b2bf64ba7f360a5f74545e195621211f1e4390c3ed7035eaf7283116bce6ee21b58d04e7ef2ceeef98945bca692d2432879363816401f958f2d1644f1a857fba7dfa046efa0da5e34b2ae45e7fb6213f74a799c55b5972ff31d978e187e5b27d9f0b790ccb161	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e205832353531392059594376642b72533443674c596a6467697a4834642f6f41417a42676b424a512f796b535a7969576e6a510a434a4756766c6d43637438784e3770425144782f354379466c5454702f2b4b574c464867497765332f46670a2d2d2d2077706435692b766474754a68312f6a623070776d6c4175563934646f43466757394c434b56513333614d380a2a752352f18bc7f7b65625d8e60a5d20e57cffce734cc4640ffbbae4551d851e36cb082d95a2e73e02c8b3f2065781c797bcb007ecfd9edf91438d0f1cc3b456b0032eb6522bea9045ee98083ec7da2f6985ac2f1483bda8d07050a591ee6b12e0e7a3e1df23	2026-12-26 21:33:10.936201+00
author	6ZKLX4GOBXZSPMN3JW6LBDEG7A	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e2058323535313920592f3346614c564a476c37656f334f4856746277763134334a32344578684d4f57733749304d4f376d676b0a7a696b415333732f745a487a57376b715965635571793542444269586d5a696b3648424c486566555769550a2d2d2d20337a79796a6c54476d4b69654b4c455a6d575033794945674f514b427779687438682b7154726d6270714d0aa35ef3345d555812129167fe399576e8e6ca3ac91def3c3c3bc95aa8f42e3ad2ae397b64a5f305b24a1d4ad916d1918910b20511ec89414aefd40cb407d667715e2de673311cc779f2e7c9f03abe4c6479eb49854322eb576fdc4b29158384e1c335b9bb64a667e67f1f7383238822f440a28b7d0e8b297557e1d86d8863e965b80e12574bd4e0d525cd51b3c29f7d8d4782	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207253474a55357a397138434a4e34524d6c584c736631357156375a57397277576c76534c525a43475a416b0a67426563424a4277592f4c337255452b35487538582b4f313746685136442b5776313978517147594d63630a2d2d2d20612b54796644636753427a325377447155714866344c3951336e3173626c7a497a714962433042546956450a2a026f266ce061317727a9856efe45c7008c03bf6c56593810966ec72b1539aaa7c347b692cbde579ca1862296f9c6ccaae83576bd282e9c50c501cb796f7770def2bef4d8f2715fa81ce5c570d4dce83a68d67cce2d433973a91e28a92b6b82eac91969bb0c	2026-12-26 21:33:11.621065+00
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
t	i-dh5v2ecuwwaq27jqxqof	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139207a54726e6e4e516f457673543864496244674b34756b4e525270624834316f6a6e386646547344364252490a3150793975787444596e4f583850726c56316f3642724b57474c3645514f456d76456631534442626f44630a2d2d2d203738486d516d417562344a30743250327930424634302f6a335a7054685079466a61356c386176543161490ae71e5ebe87b62ff5fda416df7a77d7a14cca0fa3a66a5053b3156b3eb122ea198a856de8100ed9d1eb039a9bf28300d954b9525b50e527c3288914f0ba90e5875b000fe0a7f28fd2e583b63e606571cd649a08141620a986537f4443283a1902fcd6e712e023997c66ed14513d4a239b170bd5e9bc9870c7a14ddcb35dcdd75a8419e1fb744d7bdbc0642443337edec1d81712911ca152797f212f242694aee57da65edcea056af384e0b762e1c9e3e755d983c7cd20be6c69a07d7440fad9281a58782f68d23008dc3f8e1453fa6b1f710354b5a0dbeb4120200e98dac2de6eb329f144e9d195de2c2d0955da0315f161d2cb4df28784f702bbd96a8e078b1077df497e0f7e0b69ad148882aa0d4d2d3e33994e8654ba17e3df59742b5c243a578253cecd53991bf92bbed5c20011c3a3e645103fb1edb32c174f08948ff2cecff65a137d72669ca6434a394c8d2217b5d9055d785dbda07ebc8c174d353679a7538c9840e0db183f51907048ad6a15e5b01cfdd26f5002add2ccb6387cd4fdb6ce4a70309b9fb04ea73152166f12222ae86b8b3c7123a9c6301e5e960fc3c4953a03c7d345a7096802ddeae467c0722a7ff4066332c402ed97033650dfbbffcf4426280a22518e9890223af7662a741b89bc485c0cc2e04eaa55eefe55a28c4d6740869ab0d52393badb991e041efc6c5187a3a13de144b04020090fb973790c68d144bde458a4ee24732a48e86147c9736b6f95ae63c783c0f2f72f80f16a56c1983f31fc1ec145c1d35132de9d47e4504d9f86e3ab5dccc13a45615c7e64929f8bdfb707956727a839fc4c84d4adbe0446ccad06485de879f1de8fd8e5e2f7a1b2c35676dad17048197916599250c14d74548b159a2493eab15a5f261746a3a00fc4306137bcd9d7a52b44a14cfbcd51af6d1668056c09dbd91b7a00b548177fe85c29e0ebe3ff12bb786fe1eae8754b5196e9d0005dba9a83ece748e0503638be41d8013a71535b83dc372bdf3bcaa80d02b5b8568c9d657ba0a286ac7f198e8568ca5f318865a472b7cb895a85f1a265e88379cf1b3bb891a7296bca4a77fad4e7ed8bfc2653f289460b61ec02f24defe881b50790d90dbe8b5ed01280e7cd0833d5e1430430c6e1306b610787d55994cab9123e23b7a504e03e11a42d05e1ff6f66bf054b52f91e661fea785e5cd015dfcaf7d8a680f389c24bbcae0a3a7478c0829f12afe40598ba2fbc54b66b3ea509f0394a19ab64361413975d39d0ae73993707e3600527b1e76789cdd7611b6dbc28db9ba2c92b277e9e8906fb7fe062ef096364d4f93695c1ec3cca656fbb1eb85278ac37c4d9d3f06350cfea9a376cb979d456d38098d0127ef054c8343648e8e5c8d86c66059fe14cbbbe9509c843ff055dc2f30a91f2d4d55d51668a24a71436dd49daa09c5faca48496d3b336e7aa18058a53c719d0d940f651b98256789d4de25db9bdf469a08e791d41b05bc7ded9ffe310fd0a3db48d8fa7e3306f4230949b	2026-12-26 21:33:09.344617+00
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
n-2mess3k4xpiimds3	default	default	node-1	{}	{}	5	f		2026-12-26 21:33:10.139025+00	agrees	0	2026-12-26 21:33:10.139025+00	\N	\\x3059301306072a8648ce3d020106082a8648ce3d03010703420004988199e3461fa92443ba345dfe1cd9e16dfc1a656deffc6cac75891de094bb2df5a99e5e15729f5ce798a57d44f64e5873681c8a8013e4511e35011b8a4e0233	\N	2026-12-26 21:33:10+00	2035c749fe93aa59411aa39a4795871de30e1af5	A36Q4XFFNUHND46WKEVAVEAPIM	f	\N	2026-12-26 21:33:10.250437+00	127.0.0.1	devel	{"os": "linux", "uid": "0", "arch": "amd64", "cpus": "2", "root": "true", "tofu": "true", "user": "root", "distro": "debian", "docker": "true", "groups": "0 root", "kernel": "7.3.0-fc-v793", "dry_run": "false", "systemd": "false", "hostname": "vm", "terraform": "true", "bubblewrap": "true", "distro_version": "12", "package_manager": "apt", "require_sandbox": "false"}	{"SHA256:aAwXEBG/wkaZ1oTsunwdg/mG61jd+YWJkT1kS/dF0Dk": "reviewer"}	0	f	f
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
t-hvlmphh3sv	default	default	\\xc5b994c0470bb260ad83a9a87e2710980671341f534bc2b3e4f1af45dd1fdb0d		{}	admin	2026-12-26 21:33:10.053299+00	2026-12-27 21:33:10.05545+00	0	1	2026-12-26 21:33:10.139025+00	\N
\.


--
-- Data for Name: pools; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.pools (org, name, description, allowed_projects, vars, policy, recipient, sealed_identity, created_at) FROM stdin;
default	default		\N	{}	{}	age1vsq6vlt2s7y28ceq0025n2mls4r3ytmvu540495z3jcyhjvz8elsuvtqsr	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206b434a757a72594f4e494e622f707643464f42782f5642436e72796b61546b3537484f694d362b4c45526f0a494f6f384435782f7261627172327433514f4a2f596f2b4d4c476c766a4e6f624350684c794d6f6b374f300a2d2d2d206f337343625979317664584654316a356653736c314e48414b6b36363738644e445950395a5a74636245510ab8b4a4e3a03878e04974a539de26fb7aa6a7408ed1457c197e4e8fec09d7425dafe195ea5a596924bcc8d579f2604f5e6fc26109ee5c2d598dd84bf4121d5d5cde4c5da3b8842d5062f87af2d1b1b38b74c044ee5d296276008b9dbb5dafdc9768277c7d9f197cd7a46eeb781632e8309b25a44237cdae79480bcea78bfe9cbac572850c36408a609d715a	2026-12-26 21:33:09.344617+00
\.


--
-- Data for Name: projects; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.projects (id, org, name, pool, repository, path, ref, pin, stateful, placement, vars, compose_name, local_images, allowed_refs, commit_signers, policy, drift, poll_seconds, webhook_secret, look_at, seen_release, look_error, proposal_ttl_seconds, created_at, archived_at, generation, in_doubt, base_proposal_id, base_sequence, carried_vars, carried_placement) FROM stdin;
1	default	shop	default	/tmp/TestFreeze2637368675/002/repo	shop		f	auto	{"all": true}	{}		{}	{}		{"approvals": 1}	report	0	\\x6167652d656e6372797074696f6e2e6f72672f76310a2d3e20583235353139206d65753770306234734d36784b4e5067596b4d4951335942516a76533744307a33637a47345636736c57510a6c335331356d67554f6b506a534d74674a61376b69344d596d49394b306e3844635046524b79344a3063510a2d2d2d20594f3467556f5951753437374c454e4144485a57304d30663468614852734267363172356a4739586a556b0a3482a0648d955033be5bef7a2a8bc0ec082735618700957acc2147f42ec3f2d376b41a869399ef77dc5937e4a2f99ddfda9766d8bfaa7e1ee8a5e35eb861403ee7351bc5ac90a54abf748b30853e73	\N			86400	2026-12-26 21:33:10.341218+00	\N	2	f	p-utes4cijpy	2	{"round": "two"}	{}
\.


--
-- Data for Name: proposals; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.proposals (id, "position", project_id, kind, state, digest, commit, nodes, intent, requester, message, change, requirement, approvals_required, exception, reviewed_by, not_before, approvers, since, reason, detail, created_at, expires_at, closed_at, carried_vars, carried_placement, follows, partial, succeeded_at) FROM stdin;
p-fotstgkp42	1	1	apply	dispatched	sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca	{node-1}	\\x0a0764656661756c74120473686f701801	author	the first	{"kind": "apply", "nodes": 1, "paths": ["shop/deploy.yaml", "shop/.age-recipients", "shop/version", "shop/word.age"], "phase": "apply", "authors": ["author@example.com"], "committed": "2026-12-26T21:33:10Z", "new_release": true}	{"approvals": 1}	1			\N	{reviewer}	2026-12-26 21:33:10.341218+00			2026-12-26 21:33:10.940501+00	2026-12-27 21:33:10.940446+00	2026-12-26 21:33:11.247107+00	{}	{}	f	f	2026-12-26 21:33:11.402976+00
p-qlsa76rxx7	2	1	apply	rejected	sha256:621af25043e1bde2d6f4039e36979c80855125959295e7d82d57b518731517a3	a1c3296d55441a54381fe9ce04a5308918846cca	{node-1}	\\x0a0764656661756c74120473686f7018013a0e0a05726f756e6412056e65766572	author		{"kind": "apply", "nodes": 1, "phase": "apply", "new_release": true}	{"approvals": 1}	1			\N	{}	2026-12-26 21:33:11.247107+00	rejected	rejected by reviewer: not this	2026-12-26 21:33:11.625201+00	2026-12-27 21:33:11.625132+00	2026-12-26 21:33:11.716917+00	{}	{}	f	f	\N
p-utes4cijpy	3	1	apply	dispatched	sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca	{node-1}	\\x0a0764656661756c74120473686f7018013a0c0a05726f756e64120374776f	author		{"kind": "apply", "nodes": 1, "phase": "apply", "new_release": true}	{"approvals": 1}	1			\N	{reviewer}	2026-12-26 21:33:11.247107+00			2026-12-26 21:33:11.875448+00	2026-12-27 21:33:11.875403+00	2026-12-26 21:33:12.119365+00	{"round": "two"}	{}	f	f	\N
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
0	\\x8d949f4022daffec92aaaaa2b19364d94f54a742299b6a2f75dc733472b81b80
1	\\x297b33e0f24f58d6d0c88553056a6042afbfc37449bc10cecbe6bc3a50fbda20
2	\\xd6b71b8072cc22accca6b2b56a561b154cd06d070ca4f2a56f6bd8fbb450ea1b
3	\\xd2a82468609b53f721597331b81ec2653deec6f75bc3c122830b10f683057c5f
4	\\x2354d562ebc246847ba794f3b80f235da320f770dedf09849d7b1712a9f0b24a
5	\\x6959fdcf9dd3e44cc58d6f93606b97e915bd10982aa1c8c12e064c3d885f916d
6	\\xff77d9a2d0acf73fc8839d3c20980510d13ccf0422444ccbdaff03bdd77d5946
7	\\x349e6a5362bec3a02d74767ebd3bb5e9b0a189135e97d45a8c2c59b010b9d547
8	\\xe5e3d49a2fbc205d69354588e9249a4ecdf6eb6a7f50453224de9e6a68d5a2c5
9	\\x223cd73837dd984f338035dd9b8ef0eea2cb31916cca63eb0d1468db5b9d4d9a
10	\\xb3ae522953b1bd37e1923757ebfe9ae45b8d86bd60ece649586308c46146cd46
11	\\xe3420773f7ccbaffeb56c68f365729445274beaf780e8b1fb50abf131201be1c
12	\\x878cbae247a133b3838e94a9e4a23de3337fe48158ae15681a4142fae9aa0ae4
13	\\x8dd3d5f1753fe4398d885a02f2f427b524e5b3f29f6f20a08a7fe55262bd73f2
14	\\xd50d0ba2e6bf7d8802f1597e24dae984c02bcdf274f216b0254e474971dae532
15	\\xfb62b2d03158a9c96bfe4a3e77c1fcd8288209ddd81e67ed08a69e9b4ffa7997
16	\\x0251d8f3d6895c0dc44405d29c844c89d449b15437f64358c6aa37560cd5c879
17	\\x5f93171f5df9cccb942db2be63876877aeb02b9108a9d570182aa7a62d00b43d
18	\\x049cfbf82d58a5864be5a04f0613374580cd5ab9192000aaf48dfbef6d65e36b
19	\\x6c073c44e87274f189dae23c51018536ffabf8de982f39dbe7162fdd88b4b255
20	\\xef8a0d5ac8be9a235a7059755a4f43191d9c7af0d7eb1f2a6a79fd6276b380ac
21	\\xd0c1279284cf57a661a53501f8f290a4f51580493bdb7b1abc2009717c591ffd
22	\\xcba0613dfbc8ca9db450d75fb2e491c33bc34224f7cb0dddc2fd2499dbde30da
23	\\x27aa6bf409b063697e63f9dbfc4f0dc015f1a3e3e3031d359dbee7dcc4e4262e
24	\\xa9e38f63c2fdc04910b465f31e55530ac65b18da413e69fc24c103bb17035c92
25	\\x3920f56d1ab3f95ea21f8e31e38a97b7a81e5517256d4b956c00540e6bd80465
26	\\x5c245d12f93f40d9d9e6d33ab819f9ebe0193dbe4136c201652236c72ecbf74e
27	\\xe1a6a9edcb33e4ccddfb139d61d18ce0907e487071a7aeef60f0946d6609b315
28	\\x4babfbddc4567c795387ac14f480d0c6d18a68027a74b8c7581042794b3f9838
29	\\x9936ce8d917a96bb44893021fae5f8c8abf79236b62f09925e49ce22716c4628
30	\\x1cfff8f81fd1f0a9b766b13964056193fc56bfb8b8a379b10bc12fb80b815f64
31	\\x7d4385837feeef6d53e0236eb9858548101e3b8e96b755042084ea8a1a526aa9
32	\\xa1dbbed271f9366c44b764be689ff062f57e2ba61400bf2a63f0926fa844fda7
33	\\xa39b7eeb509abecd838f8f40378ceab2be68ad0bcc213449f26c25171b2703ad
34	\\x790144797dae54e39bf0911af96b823cfae41cdc3976e91b9670b33087c171b0
35	\\xc636ccce0fd29b5a1452f387d9440119dd28df066e17ac1173e85618594a0d3b
36	\\x4ef08843bee9024f688088e11974963f6e4ca8e636ce2b234e7dc22ee62211e7
37	\\x95499c269b5b40c3560d84619511a1c11398a9d66550dfe159796ec76a9597c6
38	\\x8a83ef6cc9f1a1f4a1e7406bf17c8dfa98d1ae193be873d74ce407e7240a612e
39	\\x050f407d0fa091fd1d0ee92b971772a5dec123f9a7b63f482e3d903c5a307718
40	\\xbb4ba77e3d70c74c17c573ca2dd6720c3e198316c223fc8d1c79c3cfef6e4d0a
41	\\xd1fa85987162908495cfd1cdea8039828f80f9b480c1e4034641d15276768ad8
42	\\xebce648ef564964a25e2517eda5438a1ada5c49c190f06c6817f4eb543b139db
43	\\x4a19de9c0df6edf21df832e87c4f80566d954a12aa8fd0c729fbf2d18a0d60b7
44	\\xa53bcc601c2eedaa46defaddaef0db747ce04d65396ae68fcd1361ab766bebba
45	\\xbd6e9c60da1c3e3a629158337e94133996028167bd371cd3b8284cb428aca1d9
46	\\x8660be9163a5d559e96fa73fc6795e758761b2a7bce60ae59310c30768e693bc
47	\\x1ad28a1d638891cbeffcc1a921ce12a284a3dbf375a36c297b2b9dd06ab047ba
48	\\x3e6a6a92f74c0c80c90bf81007af86dde22e3b3398a4318bdf7efd091d723517
49	\\x7e31a5257868cb0ffcbcd8a363926ce710e02fe8f205c63d514f9adbe20bf02a
50	\\xeaf79f59d347ca69ea603527e499aee19e422ecc57f4cded1b575dcad4434111
51	\\xdb1f8d7e5803d409bd2a06324724c805a59991b38c893ad7d12187062d4ac73c
52	\\x77eee5a26bb935514780c2738c422f396b1447102f517876d77f5bf74fa05274
53	\\xde05418894a87181fbccf34679ba4e4e6e9aeab793a58f8454bc29be68e4248b
54	\\x67e6bbf6c01c2c930fe19e5086982acf1459cdb956838d25a368f008bac6926e
55	\\xf4437e000c6fee2c8dd68febdde91d22f4f176053b9df39eef4f630b12863eeb
56	\\xb79a1d00cb88a6aef2e36f38e846dfa24dd4972ae80222a76af1b8967654ff52
57	\\x486625c7c115d963aa6c982b8e195fdcb3a237ecdd1490a2bfb99884077772b8
58	\\x09975919c4d4a216cec22bc2b46f3e04dc4021c40098162eae86fe9cbb8d4e99
59	\\x7c256d79aa308fbb8b1931560b737d8f7c96c8ac6c22c87859593d9d29ad8ae3
60	\\xd2e0aa0fa438851f3d9a2ad2e3cb795fe21ede0fbdb00ce7b5945f4ffeb1e7d9
61	\\x8035878af8e303846286d8c7ad683cd6a3829b3118eef4ba3309daee7e143574
62	\\x3a2fc27dbd67bff37ba9a248208c9edcbe7d3b8b80e459c766ef23ed86138bbc
63	\\xbcad3d7698d8b80dd7d781d94c7d3d744f17e4b40962dffd265774da111db183
64	\\x64ffa3dd76baf82118088d2023cf6b38e4a297b7cba6e0b4afdcce8d9584e7f2
65	\\xab1878ce68e8a298b871029a4e08c1afcce3c6f580fe3f17cd2fa24517bc9fe1
66	\\x6862adede77d1a4f094e6d4132fffb9c8767a817bcf330148cb6445b85023f9a
67	\\x059c373a383b443a311b9798f29cfdceeeb7ab757b780e539f0abb9a3373cef1
68	\\x1547e6dd4cde95c711e9d73beaf51c1dd2b8960bed6d4f7c4868fa706ee90b1c
69	\\xbf7c52b7d191a4c71fab927687dbd2a9cbcb5168f3397cd1fab5389e9246ae7d
70	\\x1f9df0ce8c645c885cf780baa276e15936221921c144c08a1b432c8d684a937b
71	\\xdc38933abe9ad882f1f930094a9bd187ca23e779ce30c0b61ecd6cc2f78d290d
72	\\x31bfed41d54ea4c68aa1a2a3cf08d6c0ea58eb1f440b6217c668f9f1620a3d72
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.receipts (number, body, "time", kind, actor, org, project, node, proposal_id, run_id, pool, digest, commit) FROM stdin;
1	\\x7b226e756d626572223a312c2274696d65223a22323032362d31322d32365432313a33333a30392e3335343936385a222c226b696e64223a22696e7374616c6c6174696f6e2e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420696e7374616c6c6174696f6e20692d64683576326563757777617132376a7178716f66227d	2026-12-26 21:33:09.354968+00	installation.created	system:master-key	default							
2	\\x7b226e756d626572223a322c2274696d65223a22323032362d31322d32365432313a33333a30392e3335343936385a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420757365722061646d696e227d	2026-12-26 21:33:09.354968+00	user.created	system:master-key	default							
3	\\x7b226e756d626572223a332c2274696d65223a22323032362d31322d32365432313a33333a30392e3335343936385a222c226b696e64223a226f72672e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564206f72672064656661756c74227d	2026-12-26 21:33:09.354968+00	org.created	system:master-key	default							
4	\\x7b226e756d626572223a342c2274696d65223a22323032362d31322d32365432313a33333a30392e3335343936385a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a22676176652061646d696e207468652061646d696e20726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a2261646d696e222c226265666f7265223a22222c226166746572223a2261646d696e227d5d7d	2026-12-26 21:33:09.354968+00	grant.added	system:master-key	default							
5	\\x7b226e756d626572223a352c2274696d65223a22323032362d31322d32365432313a33333a30392e3335343936385a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d7a7769697a6e6c33367020666f722061646d696e2c20756e74696c20323032372d30332d32365432313a33333a30395a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d7a7769697a6e6c333670222c226265666f7265223a22222c226166746572223a2261646d696e2c20756e74696c20323032372d30332d32365432313a33333a30395a227d5d7d	2026-12-26 21:33:09.354968+00	token.created	system:master-key	default							
6	\\x7b226e756d626572223a362c2274696d65223a22323032362d31322d32365432313a33333a30392e3734313336395a222c226b696e64223a226c65616465722e656c6563746564222c226163746f72223a2273797374656d3a666c656574222c226f7267223a2264656661756c74222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a307d2c2273756d6d617279223a227365727665722d3120626563616d65206c656164657220666f72207465726d2031227d	2026-12-26 21:33:09.741369+00	leader.elected	system:fleet	default							
7	\\x7b226e756d626572223a372c2274696d65223a22323032362d31322d32365432313a33333a30392e3832383531335a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564207573657220617574686f72227d	2026-12-26 21:33:09.828513+00	user.created	admin	default							
8	\\x7b226e756d626572223a382c2274696d65223a22323032362d31322d32365432313a33333a30392e3835353034385a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520617574686f72207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a22617574686f72227d5d7d	2026-12-26 21:33:09.855048+00	grant.added	admin	default							
9	\\x7b226e756d626572223a392c2274696d65223a22323032362d31322d32365432313a33333a30392e3838343337385a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520617574686f722074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a22617574686f72227d5d7d	2026-12-26 21:33:09.884378+00	grant.added	admin	default							
10	\\x7b226e756d626572223a31302c2274696d65223a22323032362d31322d32365432313a33333a30392e39303235375a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d703233716e376566716b20666f7220617574686f722c20756e74696c20323032372d30332d32365432313a33333a30395a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d703233716e376566716b222c226265666f7265223a22222c226166746572223a22617574686f722c20756e74696c20323032372d30332d32365432313a33333a30395a227d5d7d	2026-12-26 21:33:09.90257+00	token.created	admin	default							
11	\\x7b226e756d626572223a31312c2274696d65223a22323032362d31322d32365432313a33333a30392e3931393930315a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a22637265617465642075736572207265766965776572227d	2026-12-26 21:33:09.919901+00	user.created	admin	default							
12	\\x7b226e756d626572223a31322c2274696d65223a22323032362d31322d32365432313a33333a30392e3934303536385a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a2267617665207265766965776572207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a227265766965776572227d5d7d	2026-12-26 21:33:09.940568+00	grant.added	admin	default							
13	\\x7b226e756d626572223a31332c2274696d65223a22323032362d31322d32365432313a33333a30392e3936313336385a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a22676176652072657669657765722074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a227265766965776572227d5d7d	2026-12-26 21:33:09.961368+00	grant.added	admin	default							
14	\\x7b226e756d626572223a31342c2274696d65223a22323032362d31322d32365432313a33333a30392e3937363038385a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d696c737a7965366d777620666f722072657669657765722c20756e74696c20323032372d30332d32365432313a33333a30395a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d696c737a7965366d7776222c226265666f7265223a22222c226166746572223a2272657669657765722c20756e74696c20323032372d30332d32365432313a33333a30395a227d5d7d	2026-12-26 21:33:09.976088+00	token.created	admin	default							
15	\\x7b226e756d626572223a31352c2274696d65223a22323032362d31322d32365432313a33333a30392e3939393531335a222c226b696e64223a22757365722e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a2263726561746564207573657220726576696577657232227d	2026-12-26 21:33:09.999513+00	user.created	admin	default							
16	\\x7b226e756d626572223a31362c2274696d65223a22323032362d31322d32365432313a33333a31302e3031323536315a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226761766520726576696577657232207468652072657175657374657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22726571756573746572222c226265666f7265223a22222c226166746572223a22726576696577657232227d5d7d	2026-12-26 21:33:10.012561+00	grant.added	admin	default							
17	\\x7b226e756d626572223a31372c2274696d65223a22323032362d31322d32365432313a33333a31302e3032363530365a222c226b696e64223a226772616e742e6164646564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a2267617665207265766965776572322074686520617070726f76657220726f6c65206f6e206f72672064656661756c74222c226368616e676573223a5b7b226669656c64223a22617070726f766572222c226265666f7265223a22222c226166746572223a22726576696577657232227d5d7d	2026-12-26 21:33:10.026506+00	grant.added	admin	default							
18	\\x7b226e756d626572223a31382c2274696d65223a22323032362d31322d32365432313a33333a31302e3033393234365a222c226b696e64223a22746f6b656e2e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d6a727a677363686c726520666f72207265766965776572322c20756e74696c20323032372d30332d32365432313a33333a31305a222c226368616e676573223a5b7b226669656c64223a22746f6b656e732e742d6a727a677363686c7265222c226265666f7265223a22222c226166746572223a227265766965776572322c20756e74696c20323032372d30332d32365432313a33333a31305a227d5d7d	2026-12-26 21:33:10.039246+00	token.created	admin	default							
19	\\x7b226e756d626572223a31392c2274696d65223a22323032362d31322d32365432313a33333a31302e3035393839385a222c226b696e64223a22706f6f6c2e746f6b656e5f63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c22706f6f6c223a2264656661756c74222c2273756d6d617279223a226372656174656420746f6b656e20742d68766c6d70686833737620666f7220706f6f6c2064656661756c742c20756e74696c20323032362d31322d32375432313a33333a31305a227d	2026-12-26 21:33:10.059898+00	pool.token_created	admin	default					default		
20	\\x7b226e756d626572223a32302c2274696d65223a22323032362d31322d32365432313a33333a31302e3134343030385a222c226b696e64223a226e6f64652e656e726f6c6c6564222c226163746f72223a226e6f64653a6e6f64652d31222c22746f6b656e223a22742d68766c6d706868337376222c226f7267223a2264656661756c74222c22706f6f6c223a2264656661756c74222c226e6f6465223a226e6f64652d31222c2273756d6d617279223a226e6f64652d31206a6f696e656420706f6f6c2064656661756c74206173206e2d326d657373336b34787069696d647333222c226b6579223a225348413235363a4442726f517a794f795369366c356d50613176564d6d4a7531495a613437727831634363366c7232563434227d	2026-12-26 21:33:10.144008+00	node.enrolled	node:node-1	default		node-1			default		
21	\\x7b226e756d626572223a32312c2274696d65223a22323032362d31322d32365432313a33333a31302e3335323838365a222c226b696e64223a2270726f6a6563742e63726561746564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2273756d6d617279223a22637265617465642070726f6a6563742073686f70222c226368616e676573223a5b7b226669656c64223a226472696674222c226265666f7265223a22222c226166746572223a227265706f7274227d2c7b226669656c64223a2270617468222c226265666f7265223a22222c226166746572223a2273686f70227d2c7b226669656c64223a2270696e222c226265666f7265223a22222c226166746572223a2266616c7365227d2c7b226669656c64223a22706c6163656d656e74222c226265666f7265223a22222c226166746572223a22616c6c206e6f646573206f662074686520706f6f6c227d2c7b226669656c64223a22706f6f6c222c226265666f7265223a22222c226166746572223a2264656661756c74227d2c7b226669656c64223a227265706f7369746f7279222c226265666f7265223a22222c226166746572223a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f227d2c7b226669656c64223a22737461746566756c222c226265666f7265223a22222c226166746572223a226175746f227d2c7b226669656c64223a22617070726f76616c73222c226265666f7265223a22222c226166746572223a2231227d2c7b226669656c64223a2270726f706f73616c5f74746c222c226265666f7265223a22222c226166746572223a22323468227d5d7d	2026-12-26 21:33:10.352886+00	project.created	admin	default	shop						
22	\\x7b226e756d626572223a32322c2274696d65223a22323032362d31322d32365432313a33333a31302e3534343533365a222c226b696e64223a2270726f6a6563742e6368616e676564222c226163746f72223a2261646d696e222c22746f6b656e223a22742d7a7769697a6e6c333670222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2273756d6d617279223a226368616e67656420776562686f6f6b2066726f6d20756e73657420746f206f6e2c20776974682061206e657720736563726574222c226368616e676573223a5b7b226669656c64223a22776562686f6f6b222c226265666f7265223a22222c226166746572223a226f6e2c20776974682061206e657720736563726574227d5d7d	2026-12-26 21:33:10.544536+00	project.changed	admin	default	shop						
23	\\x7b226e756d626572223a32332c2274696d65223a22323032362d31322d32365432313a33333a31302e37333731325a222c226b696e64223a22696e7374616c6c6174696f6e2e726f7461746564222c226163746f72223a2273797374656d3a6d61737465722d6b6579222c226f7267223a2264656661756c74222c2273756d6d617279223a226d6164652074686520494420746f6b656e206b65792032336635313961613238333765613734227d	2026-12-26 21:33:10.73712+00	installation.rotated	system:master-key	default							
24	\\x7b226e756d626572223a32342c2274696d65223a22323032362d31322d32365432313a33333a31302e3934393130325a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e223a22742d703233716e376566716b222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742061316333323936643535206f6e2031206e6f64653a20746865206669727374222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72222c226d657373616765223a22746865206669727374222c22636f6d6d6974746564223a22323032362d31322d32365432313a33333a31305a227d7d	2026-12-26 21:33:10.949102+00	proposal.prepared	author	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
29	\\x7b226e756d626572223a32392c2274696d65223a22323032362d31322d32365432313a33333a31312e3338393736335a222c226b696e64223a2272756e2e737563636565646564222c226163746f72223a226e6f64653a6e6f64652d31222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c22706f6f6c223a2264656661756c74222c226e6f6465223a226e6f64652d31222c2272756e223a22722d6a773563706a716f64686c653534616973777267222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a226170706c79206f6e206e6f64652d31207375636365656465643a2032206368616e6765642c203120736b6970706564222c22616374696f6e223a226170706c79222c227374617465223a22737563636565646564222c2273746172746564223a22323032362d31322d32365432313a33333a31312e3331333437385a222c227369676e6564223a7b2273746174656d656e74223a227b5c22616374696f6e5c223a5c226170706c795c222c5c2264657461696c5c223a5c2232206368616e6765642c203120736b69707065645c222c5c226469676573745c223a5c227368613235363a316262386535326139373935356234666533336233303665333562656436653266663961363236623737366162353031626266663232376564323839383830645c222c5c22666f726d61745c223a312c5c22696e7374616c6c6174696f6e5c223a5c22692d64683576326563757777617132376a7178716f665c222c5c226e6f64655c223a5c226e2d326d657373336b34787069696d6473335c222c5c2272756e5c223a5c22722d6a773563706a716f64686c6535346169737772675c222c5c2273746174655c223a5c227375636365656465645c222c5c2274696d655c223a5c22323032362d31322d32365432313a33333a31312e3337373731333333355a5c227d222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141476741414141545a574e6b63324574633268684d69317561584e30634449314e6741414141687561584e30634449315c6e4e674141414545456d49475a3430596671535244756a52642f687a5a34573338476d5674372f78737248574a4865435575793331715a356546584b66584f65595c6e70583145396b355963326763696f4154354645654e514562696b34434d77414141424e6a623356756447567963326c6e626931766458526a6232316c414141415c6e4141414141415a7a614745314d5449414141426b414141414532566a5a484e684c584e6f59544974626d6c7a644841794e5459414141424a414141414948626c5c6e5846704b4e6f66625561727851314132777a5843433473634b76494b687459436f6d7a735a446b734141414149514452616a774c45453156524e6769564d6f2b5c6e447546455648573337365271506c336d45586c766745315243773d3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-26 21:33:11.389763+00	run.succeeded	node:node-1	default	shop	node-1	p-fotstgkp42	r-jw5cpjqodhle54aiswrg	default	sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
25	\\x7b226e756d626572223a32352c2274696d65223a22323032362d31322d32365432313a33333a31312e3039373538385a222c226b696e64223a2270726f706f73616c2e766f746564222c226163746f72223a227265766965776572222c22746f6b656e223a22742d696c737a7965366d7776222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a22617070726f766564207368613235363a3162623865353261393739352c20616e64207369676e6564207769746820746865206b6579205348413235363a614177584542472f776b615a316f5473756e7764672f6d4736316a642b59574a6b54316b532f644630446b2c20756e74696c20323032362d31322d32375432313a33333a31325a222c227369676e6564223a7b2273746174656d656e74223a22636f756e7465727369676e2d617070726f76616c2076315c6e696e7374616c6c6174696f6e20692d64683576326563757777617132376a7178716f665c6e70726f6a6563742064656661756c742f73686f705c6e646967657374207368613235363a316262386535326139373935356234666533336233303665333562656436653266663961363236623737366162353031626266663232376564323839383830645c6e6578706972657320323032362d31322d32375432313a33333a31325a5c6e222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141444d414141414c63334e6f4c57566b4d6a55314d546b41414141672f43426c524e6b326c3441417a7a484670696b575c6e43782b332b414849755a366c4f6f686d4c586656657051414141415559323931626e526c636e4e705a32347459584277636d39325957774141414141414141415c6e426e4e6f595455784d67414141464d414141414c63334e6f4c57566b4d6a55314d546b41414142416f786a37655148424a33564272743769577a6753597a474b5c6e6c53623375435a4f2b2f4c3837667236466b45726b307a424e566b32614e6b65333130567568637335717a63664338654955796b645532526947536d43673d3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-26 21:33:11.097588+00	proposal.voted	reviewer	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
26	\\x7b226e756d626572223a32362c2274696d65223a22323032362d31322d32365432313a33333a31312e3039373538385a222c226b696e64223a2270726f706f73616c2e617070726f766564222c226163746f72223a2273797374656d3a67617465222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a227061737365642074686520676174652c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d7d	2026-12-26 21:33:11.097588+00	proposal.approved	system:gate	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
38	\\x7b226e756d626572223a33382c2274696d65223a22323032362d31322d32365432313a33333a31322e3730343237345a222c226b696e64223a2270726f706f73616c2e737461676564222c226163746f72223a22617574686f72222c22746f6b656e223a22742d703233716e376566716b222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a22746f6f6b20746865207265766973696f6e20666f7220612062756e646c65227d	2026-12-26 21:33:12.704274+00	proposal.staged	author	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
27	\\x7b226e756d626572223a32372c2274696d65223a22323032362d31322d32365432313a33333a31312e3237303432365a222c226b696e64223a2270726f706f73616c2e64697370617463686564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22646973706174636865642c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d2c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72222c226d657373616765223a22746865206669727374222c22636f6d6d6974746564223a22323032362d31322d32365432313a33333a31305a227d2c22706f6c696379223a7b22617070726f76616c73223a2231227d7d	2026-12-26 21:33:11.270426+00	proposal.dispatched	system:reconciler	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
28	\\x7b226e756d626572223a32382c2274696d65223a22323032362d31322d32365432313a33333a31312e3237303432365a222c226b696e64223a22726f6c6c6f75742e77617665222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22776176652031206f6620313a206170706c79206f6e206e6f64652d31222c226e6f646573223a5b226e6f64652d31225d7d	2026-12-26 21:33:11.270426+00	rollout.wave	system:reconciler	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
32	\\x7b226e756d626572223a33322c2274696d65223a22323032362d31322d32365432313a33333a31312e3731393035355a222c226b696e64223a2270726f706f73616c2e72656a6563746564222c226163746f72223a227265766965776572222c22746f6b656e223a22742d696c737a7965366d7776222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d716c7361373672787837222c22646967657374223a227368613235363a36323161663235303433653162646532643666343033396533363937396338303835353132353935393239356537643832643537623531383733313531376133222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a2272656a65637465642062792072657669657765723a206e6f742074686973222c22726561736f6e223a2272656a6563746564227d	2026-12-26 21:33:11.719055+00	proposal.rejected	reviewer	default	shop		p-qlsa76rxx7			sha256:621af25043e1bde2d6f4039e36979c80855125959295e7d82d57b518731517a3	a1c3296d55441a54381fe9ce04a5308918846cca
33	\\x7b226e756d626572223a33332c2274696d65223a22323032362d31322d32365432313a33333a31312e3838303539355a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e223a22742d703233716e376566716b222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742061316333323936643535206f6e2031206e6f6465222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d7d	2026-12-26 21:33:11.880595+00	proposal.prepared	author	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
34	\\x7b226e756d626572223a33342c2274696d65223a22323032362d31322d32365432313a33333a31312e3938313834345a222c226b696e64223a2270726f706f73616c2e766f746564222c226163746f72223a227265766965776572222c22746f6b656e223a22742d696c737a7965366d7776222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a22617070726f766564207368613235363a3665626134653532626130332c20616e64207369676e6564207769746820746865206b6579205348413235363a614177584542472f776b615a316f5473756e7764672f6d4736316a642b59574a6b54316b532f644630446b2c20756e74696c20323032362d31322d32375432313a33333a31325a222c227369676e6564223a7b2273746174656d656e74223a22636f756e7465727369676e2d617070726f76616c2076315c6e696e7374616c6c6174696f6e20692d64683576326563757777617132376a7178716f665c6e70726f6a6563742064656661756c742f73686f705c6e646967657374207368613235363a366562613465353262613033636365306363653531613536353866663034633533616362316361323632353431623864643839316565393132653862303833635c6e6578706972657320323032362d31322d32375432313a33333a31325a5c6e222c227369676e6174757265223a222d2d2d2d2d424547494e20535348205349474e41545552452d2d2d2d2d5c6e55314e4955306c48414141414151414141444d414141414c63334e6f4c57566b4d6a55314d546b41414141672f43426c524e6b326c3441417a7a484670696b575c6e43782b332b414849755a366c4f6f686d4c586656657051414141415559323931626e526c636e4e705a32347459584277636d39325957774141414141414141415c6e426e4e6f595455784d67414141464d414141414c63334e6f4c57566b4d6a55314d546b41414142415a58424e7a6e575a7063357232714d766d626d48447a67585c6e2f4274526878614157684968667a56514469645942674a51465953596837346171654a616969774e5a6b44367357733556703131766336306d58314b44413d3d5c6e2d2d2d2d2d454e4420535348205349474e41545552452d2d2d2d2d5c6e227d7d	2026-12-26 21:33:11.981844+00	proposal.voted	reviewer	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
35	\\x7b226e756d626572223a33352c2274696d65223a22323032362d31322d32365432313a33333a31312e3938313834345a222c226b696e64223a2270726f706f73616c2e617070726f766564222c226163746f72223a2273797374656d3a67617465222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a227061737365642074686520676174652c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d7d	2026-12-26 21:33:11.981844+00	proposal.approved	system:gate	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
30	\\x7b226e756d626572223a33302c2274696d65223a22323032362d31322d32365432313a33333a31312e3430333637335a222c226b696e64223a22726f6c6c6f75742e737563636565646564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d666f747374676b703432222c22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a317d2c2273756d6d617279223a22737563636565646564206f6e2031206e6f6465227d	2026-12-26 21:33:11.403673+00	rollout.succeeded	system:reconciler	default	shop		p-fotstgkp42			sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	a1c3296d55441a54381fe9ce04a5308918846cca
31	\\x7b226e756d626572223a33312c2274696d65223a22323032362d31322d32365432313a33333a31312e3633343434365a222c226b696e64223a2270726f706f73616c2e7072657061726564222c226163746f72223a22617574686f72222c22746f6b656e223a22742d703233716e376566716b222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d716c7361373672787837222c22646967657374223a227368613235363a36323161663235303433653162646532643666343033396533363937396338303835353132353935393239356537643832643537623531383733313531376133222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2273756d6d617279223a2270726f706f73656420746f206170706c7920636f6d6d69742061316333323936643535206f6e2031206e6f6465222c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d7d	2026-12-26 21:33:11.634446+00	proposal.prepared	author	default	shop		p-qlsa76rxx7			sha256:621af25043e1bde2d6f4039e36979c80855125959295e7d82d57b518731517a3	a1c3296d55441a54381fe9ce04a5308918846cca
36	\\x7b226e756d626572223a33362c2274696d65223a22323032362d31322d32365432313a33333a31322e31333333365a222c226b696e64223a2270726f706f73616c2e64697370617463686564222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a327d2c2273756d6d617279223a22646973706174636865642c20617070726f766564206279207265766965776572222c22617070726f76657273223a5b227265766965776572225d2c2272657175657374223a7b226b696e64223a226170706c79222c22726571756573746572223a22617574686f72227d2c22706f6c696379223a7b22617070726f76616c73223a2231227d7d	2026-12-26 21:33:12.13336+00	proposal.dispatched	system:reconciler	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
37	\\x7b226e756d626572223a33372c2274696d65223a22323032362d31322d32365432313a33333a31322e31333333365a222c226b696e64223a22726f6c6c6f75742e77617665222c226163746f72223a2273797374656d3a7265636f6e63696c6572222c226f7267223a2264656661756c74222c2270726f6a656374223a2273686f70222c2270726f706f73616c223a22702d757465733463696a7079222c22646967657374223a227368613235363a36656261346535326261303363636530636365353161353635386666303463353361636231636132363235343162386464383931656539313265386230383363222c22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2266656e6365223a7b227465726d223a312c2267656e65726174696f6e223a327d2c2273756d6d617279223a22776176652031206f6620313a206170706c79206f6e206e6f64652d31222c226e6f646573223a5b226e6f64652d31225d7d	2026-12-26 21:33:12.13336+00	rollout.wave	system:reconciler	default	shop		p-utes4cijpy			sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	a1c3296d55441a54381fe9ce04a5308918846cca
\.


--
-- Data for Name: releases; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.releases (digest, listing, files, used_at) FROM stdin;
sha256:070ed321c74cb0385a704097199ca43c5b9b8a3710c639d77052b021ca26f670	\\x7b2266696c6573223a5b7b22646967657374223a227368613235363a61353831613537626133313761356334333965343364306237313935636163636335623032643763343331623464643930326332643866623864663633383964222c226d6f6465223a2230363434222c2270617468223a2273686f702f2e6167652d726563697069656e7473222c2273697a65223a37387d2c7b22646967657374223a227368613235363a36653561333863623530396539313439383835376436396534356663666365376661383066396363306162623933373933366663393331313530353033346630222c226d6f6465223a2230363434222c2270617468223a2273686f702f6465706c6f792e79616d6c222c2273697a65223a3332377d2c7b22646967657374223a227368613235363a33626663323639353934656636343932323865396137346261623030663034326566633931643561636336666265653331613338326538306434323338386665222c226d6f6465223a2230363434222c2270617468223a2273686f702f76657273696f6e222c2273697a65223a327d2c7b22646967657374223a227368613235363a32373164633564363434663165653163633232313564656639386439363166623762373164303961633065663137303366393237363633313633656133353562222c226d6f6465223a2230363434222c2270617468223a2273686f702f776f72642e616765222c2273697a65223a3335377d5d2c22666f726d6174223a317d	{sha256:a581a57ba317a5c439e43d0b7195caccc5b02d7c431b4dd902c2d8fb8df6389d,sha256:6e5a38cb509e91498857d69e45fcfce7fa80f9cc0abb937936fc9311505034f0,sha256:3bfc269594ef649228e9a74bab00f042efc91d5acc6fbee31a382e80d42388fe,sha256:271dc5d644f1ee1cc2215def98d961fb7b71d09ac0ef1703f927663163ea355b}	2026-12-26 21:33:12.11205+00
\.


--
-- Data for Name: reviews; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.reviews (proposal_id, body) FROM stdin;
p-fotstgkp42	\\x0a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f120473686f70225e0a2861316333323936643535343431613534333831666539636530346135333038393138383436636361121b617574686f72203c617574686f72406578616d706c652e636f6d3e1a0d4b65657020612073656372657422060896e5c0d906225d0a2839376163376337623862613337386438653366343934333561663065333234353130303438623032121b617574686f72203c617574686f72406578616d706c652e636f6d3e1a0c416464207468652073686f7022060896e5c0d90632f6020a1073686f702f6465706c6f792e79616d6c10011adf024040202d302c30202b312c382040400a2b0a2b736563726574733a207b776f72643a207b6167653a20776f72642e6167657d7d0a2b726f6c6c6f75743a207b74696d656f75743a203330303030642c206f6e5f6661696c7572653a2073746f707d0a2b766172733a207b726f756e643a206f6e657d0a2b7461736b733a0a2b20202d207b69643a20636f6e662c2066696c653a207b706174683a20636f6e662c20636f6e74656e743a2022247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d227d7d0a2b20202d207b69643a206e6f74652c20636f6d6d616e643a207b72756e3a202263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d0a2b20202d207b69643a20686f6c642c207768656e3a2027766172732e726f756e6420213d20226f6e6522272c20776169743a207b706174683a20676f7d7d0a327a0a1473686f702f2e6167652d726563697069656e747310011a604040202d302c30202b312c322040400a2b2320706f6f6c2064656661756c740a2b6167653176737136766c74327337793238636571303032356e326d6c7334723379746d76753534303439357a336a6379686a767a38656c737576747173720a32400a0c73686f702f76657273696f6e10011a2e4040202d302c30202b312040400a2b76310a5c204e6f206e65776c696e6520617420656e64206f662066696c650a321c0a0d73686f702f776f72642e61676510012209656e637279707465643a120a05726f756e6410012205226f6e652228014215616c6c206e6f646573206f662074686520706f6f6c480252066e6f64652d318a0194010a066e6f64652d3112140a04636f6e66120466696c6518012204636f6e66123b0a046e6f74651207636f6d6d616e641801222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412370a04686f6c6412047761697418012206666f7220676f2a1f736b69707065643a2069747320636f6e646974696f6e2069732066616c73659a01170a04776f726410011a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67ba0112617574686f72406578616d706c652e636f6dd201056170706c79
p-qlsa76rxx7	\\x0a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f120473686f701a28613163333239366435353434316135343338316665396365303461353330383931383834366363613a1b0a05726f756e6410021a05226f6e65222207226e657665722228044215616c6c206e6f646573206f662074686520706f6f6c48025a066e6f64652d318a018e010a066e6f64652d3112140a04636f6e66120466696c6518022204636f6e66123b0a046e6f74651207636f6d6d616e641803222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412310a04686f6c6412047761697418052206666f7220676f2a1977617320736b69707065642c20616e64206e6f772072756e739a01170a04776f726410041a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67d201056170706c79
p-utes4cijpy	\\x0a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f120473686f701a28613163333239366435353434316135343338316665396365303461353330383931383834366363613a190a05726f756e6410021a05226f6e652222052274776f2228044215616c6c206e6f646573206f662074686520706f6f6c48025a066e6f64652d318a018e010a066e6f64652d3112140a04636f6e66120466696c6518022204636f6e66123b0a046e6f74651207636f6d6d616e641803222863617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f74656412310a04686f6c6412047761697418052206666f7220676f2a1977617320736b69707065642c20616e64206e6f772072756e739a01170a04776f726410041a0d73686f702f776f72642e616765a2012d6f6e6520776176653b2061206661696c7572652073746f70732c20616e6420756e646f6573206e6f7468696e67d201056170706c79
\.


--
-- Data for Name: revisions; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.revisions (digest, body, release, targets) FROM stdin;
sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d	\\x7b2262617365223a7b2273657175656e6365223a307d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d64683576326563757777617132376a7178716f66222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a32373164633564363434663165653163633232313564656639386439363166623762373164303961633065663137303366393237363633313633656133353562227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30373065643332316337346362303338356137303430393731393963613433633562396238613337313063363339643737303532623032316361323666363730222c22736f75726365223a7b22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a36373330363664386366316138623539333738376364626466316132323437633134343436353038623966623562333062653261646666373432373666346162227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d7d7d	sha256:070ed321c74cb0385a704097199ca43c5b9b8a3710c639d77052b021ca26f670	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d326d657373336b34787069696d647333222c226e616d65223a226e6f64652d31227d5d
sha256:621af25043e1bde2d6f4039e36979c80855125959295e7d82d57b518731517a3	\\x7b2262617365223a7b22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c2273657175656e6365223a317d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d64683576326563757777617132376a7178716f66222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a32373164633564363434663165653163633232313564656639386439363166623762373164303961633065663137303366393237363633313633656133353562227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30373065643332316337346362303338356137303430393731393963613433633562396238613337313063363339643737303532623032316361323666363730222c22736f75726365223a7b22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a36373330363664386366316138623539333738376364626466316132323437633134343436353038623966623562333062653261646666373432373666346162227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d2c22696e74656e74223a7b22726f756e64223a226e65766572227d7d7d	sha256:070ed321c74cb0385a704097199ca43c5b9b8a3710c639d77052b021ca26f670	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d326d657373336b34787069696d647333222c226e616d65223a226e6f64652d31227d5d
sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c	\\x7b2262617365223a7b22646967657374223a227368613235363a31626238653532613937393535623466653333623330366533356265643665326666396136323662373736616235303162626666323237656432383938383064222c2273657175656e6365223a317d2c22666f726d6174223a312c22696e7374616c6c6174696f6e223a22692d64683576326563757777617132376a7178716f66222c226b696e64223a226170706c79222c226f7267223a2264656661756c74222c22706c6163656d656e74223a7b22616c6c223a747275657d2c22706c616e223a7b22726f6c6c6f7574223a7b226261746368223a22323525222c2263616e617279223a312c226d61785f6661696c75726573223a2230222c226d61785f6f66666c696e65223a22323525222c226f6e5f6661696c757265223a2273746f70222c2274696d656f7574223a2237323030303068306d3073227d2c2273656372657473223a7b22776f7264223a7b22616765223a2273686f702f776f72642e616765222c22646967657374223a227368613235363a32373164633564363434663165653163633232313564656639386439363166623762373164303961633065663137303366393237363633313633656133353562227d7d2c2273746f70223a5b5d2c227461736b73223a5b7b226964223a22636f6e66222c226b696e64223a2266696c65222c22706172616d73223a7b22636f6e74656e74223a22247b7b20766172732e726f756e64207d7d20247b7b20736563726574732e776f7264207d7d222c2270617468223a22636f6e66227d7d2c7b226964223a226e6f7465222c226b696e64223a22636f6d6d616e64222c22706172616d73223a7b2272756e223a2263617420636f6e66203e3e2072616e3b206563686f203e3e2072616e3b206563686f206e6f746564227d7d2c7b226964223a22686f6c64222c226b696e64223a2277616974222c22706172616d73223a7b2270617468223a22676f227d2c227768656e223a22766172732e726f756e6420213d205c226f6e655c22227d5d2c22757365735f636f6d6d6974223a66616c73657d2c22706f6f6c223a2264656661756c74222c2270726f6a656374223a2273686f70222c2272656c65617365223a227368613235363a30373065643332316337346362303338356137303430393731393963613433633562396238613337313063363339643737303532623032316361323666363730222c22736f75726365223a7b22636f6d6d6974223a2261316333323936643535343431613534333831666539636530346135333038393138383436636361222c2270617468223a2273686f70222c227265706f7369746f7279223a222f746d702f54657374467265657a65323633373336383637352f3030322f7265706f227d2c22737461746566756c223a66616c73652c2274616773223a7b7d2c2274617267657473223a7b22636f756e74223a312c22726f6f74223a227368613235363a36373330363664386366316138623539333738376364626466316132323437633134343436353038623966623562333062653261646666373432373666346162227d2c2276617273223a7b22617070223a7b22726f756e64223a226f6e65227d2c22696e74656e74223a7b22726f756e64223a2274776f227d7d7d	sha256:070ed321c74cb0385a704097199ca43c5b9b8a3710c639d77052b021ca26f670	\\x5b7b22616374696f6e223a226170706c79222c226964223a226e2d326d657373336b34787069696d647333222c226e616d65223a226e6f64652d31227d5d
\.


--
-- Data for Name: rollouts; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.rollouts (id, proposal_id, project_id, cause, term, generation, state, kill, pace, canary_passed, accepted_broken, accepted_behind, offers, dry_run, dry_runs, detail, started_at, ended_at) FROM stdin;
1	p-fotstgkp42	1	dispatch	1	1	succeeded	f	{"batch": 1, "limit": "720000h0m0s", "canary": 1, "on_failure": "stop", "max_offline": 1, "max_failures": 0, "pause_after_canary": false}	f	0	0	1	f	0	succeeded on 1 node	2026-12-26 21:33:11.252016+00	2026-12-26 21:33:11.402112+00
2	p-utes4cijpy	1	dispatch	1	2	running	f	{"batch": 1, "limit": "720000h0m0s", "canary": 1, "on_failure": "stop", "max_offline": 1, "max_failures": 0, "pause_after_canary": false}	f	0	0	1	f	0		2026-12-26 21:33:12.122133+00	\N
\.


--
-- Data for Name: run_output; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.run_output (run_id, "position", data) FROM stdin;
r-jw5cpjqodhle54aiswrg	0	\\x5b72656c656173655d20342066696c6573207772697474656e2c20302072656d6f7665640a5b636f6e665d206368616e6765643a206372656174650a5b6e6f74655d2072756e6e696e670a6e6f7465640a5b6e6f74655d206368616e6765643a2072756e0a5b686f6c645d20736b69707065640a
r-vvaiivpwezoadtqtj63r	0	\\x5b72656c656173655d20756e6368616e6765640a5b636f6e665d206368616e6765643a20636f6e74656e740a5b6e6f74655d2072756e6e696e670a6e6f7465640a5b6e6f74655d206368616e6765643a2072756e0a
\.


--
-- Data for Name: run_results; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.run_results (run_id, tasks) FROM stdin;
r-jw5cpjqodhle54aiswrg	[{"key":"conf","kind":"file","hash":"sha256:22b2eb0bd21b58c518e80f7ac668f0c824a677959979ff6d007c1e69e01ceb77","summary":"conf","status":"changed","detail":"create"},{"key":"note","kind":"command","hash":"sha256:f159e94e9290ab270db512a6923eecad1711b1b389db46d2479bc8d21c03086c","summary":"cat conf \\u003e\\u003e ran; echo \\u003e\\u003e ran; echo noted","status":"changed","detail":"run"},{"key":"hold","kind":"wait","hash":"sha256:5bdfa790aa39e3f2f2cc0e2a5d755d2d5fc22c293605796eece6bcde7f17f204","summary":"for go","status":"skipped"}]
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.runs (id, rollout_id, node_id, proposal_id, follower, action, offline, broken, wave, effect, state, term, detail, output_size, reported, dry_run, untouched, replaced_id, drift, away_until, candidates, due_at, offered_at, started_at, ended_at) FROM stdin;
r-jw5cpjqodhle54aiswrg	1	n-2mess3k4xpiimds3	p-fotstgkp42	\N	apply	f	f	1	sha256:326e1a56d083249f8c8c46f74a4c859a0b5a9406e1ea3719cf9b8163a2018979	succeeded	1	2 changed, 1 skipped	116	succeeded	f	f	\N	{}	\N	\N	2026-12-26 21:33:11.268858+00	2026-12-26 21:33:11.268858+00	2026-12-26 21:33:11.313478+00	2026-12-26 21:33:11.386716+00
r-vvaiivpwezoadtqtj63r	2	n-2mess3k4xpiimds3	p-utes4cijpy	\N	apply	f	f	1	sha256:60f610e7f2c30c92ec999532431e83cbb11760d68ff64d3459abce4f8e8c5c13	running	1	hold	85	\N	f	f	r-jw5cpjqodhle54aiswrg	{}	\N	\N	2026-12-26 21:33:12.13256+00	2026-12-26 21:33:12.13256+00	2026-12-26 21:33:12.15135+00	\N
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
server-1	devel		t	1	2026-12-26 21:33:11.73801+00	t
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
p-fotstgkp42	reviewer	SHA256:aAwXEBG/wkaZ1oTsunwdg/mG61jd+YWJkT1kS/dF0Dk	countersign-approval v1\ninstallation i-dh5v2ecuwwaq27jqxqof\nproject default/shop\ndigest sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d\nexpires 2026-12-27T21:33:12Z\n	-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAg/CBlRNk2l4AAzzHFpikW\nCx+3+AHIuZ6lOohmLXfVepQAAAAUY291bnRlcnNpZ24tYXBwcm92YWwAAAAAAAAA\nBnNoYTUxMgAAAFMAAAALc3NoLWVkMjU1MTkAAABAoxj7eQHBJ3VBrt7iWzgSYzGK\nlSb3uCZO+/L87fr6FkErk0zBNVk2aNke310Vuhcs5qzcfC8eIUykdU2RiGSmCg==\n-----END SSH SIGNATURE-----\n	2026-12-27 21:33:12+00
p-utes4cijpy	reviewer	SHA256:aAwXEBG/wkaZ1oTsunwdg/mG61jd+YWJkT1kS/dF0Dk	countersign-approval v1\ninstallation i-dh5v2ecuwwaq27jqxqof\nproject default/shop\ndigest sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c\nexpires 2026-12-27T21:33:12Z\n	-----BEGIN SSH SIGNATURE-----\nU1NIU0lHAAAAAQAAADMAAAALc3NoLWVkMjU1MTkAAAAg/CBlRNk2l4AAzzHFpikW\nCx+3+AHIuZ6lOohmLXfVepQAAAAUY291bnRlcnNpZ24tYXBwcm92YWwAAAAAAAAA\nBnNoYTUxMgAAAFMAAAALc3NoLWVkMjU1MTkAAABAZXBNznWZpc5r2qMvmbmHDzgX\n/BtRhxaAWhIhfzVQDidYBgJQFYSYh74aqeJaiiwNZkD6sWs5Vp11vc60mX1KDA==\n-----END SSH SIGNATURE-----\n	2026-12-27 21:33:12+00
\.


--
-- Data for Name: snapshots; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.snapshots (project_id, repository, path, commit, release, roots, policy, roots_hash) FROM stdin;
1	/tmp/TestFreeze2637368675/002/repo	shop	a1c3296d55441a54381fe9ce04a5308918846cca	sha256:070ed321c74cb0385a704097199ca43c5b9b8a3710c639d77052b021ca26f670	{shop}	sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a	sha256:8d9001d32c6a703d95921a77115050f33dd823d3f1730bd35215dcbecad6dc20
\.


--
-- Data for Name: task_states; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.task_states (project_id, node_id, generation, tasks) FROM stdin;
1	n-2mess3k4xpiimds3	1	[{"key":"conf","kind":"file","hash":"sha256:22b2eb0bd21b58c518e80f7ac668f0c824a677959979ff6d007c1e69e01ceb77","summary":"conf","status":"changed","detail":"create"},{"key":"note","kind":"command","hash":"sha256:f159e94e9290ab270db512a6923eecad1711b1b389db46d2479bc8d21c03086c","summary":"cat conf \\u003e\\u003e ran; echo \\u003e\\u003e ran; echo noted","status":"changed","detail":"run"},{"key":"hold","kind":"wait","hash":"sha256:5bdfa790aa39e3f2f2cc0e2a5d755d2d5fc22c293605796eece6bcde7f17f204","summary":"for go","status":"skipped"}]
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.tokens (id, user_name, hash, description, created_by, created_at, expires_at, revoked_at, session_of, job) FROM stdin;
t-zwiiznl36p	admin	\\x13e32ded4295fa1ec431409467c53f3115ad188b49cf49e9d02fd495bb824a7f	first admin	system:master-key	2026-12-26 21:33:09.344617+00	2027-03-26 21:33:09.352898+00	\N		\N
t-p23qn7efqk	author	\\x05cb15821aff56a5cd4286c503b244af4f9cdcb17f6043347bd53b45af1d2699		admin	2026-12-26 21:33:09.896876+00	2027-03-26 21:33:09.893718+00	\N		\N
t-ilszye6mwv	reviewer	\\x27c6df8c87ea3b152144fc561951e977dd054d703edbfeca0f19f2ef0d4c2a70		admin	2026-12-26 21:33:09.97145+00	2027-03-26 21:33:09.968335+00	\N		\N
t-jrzgschlre	reviewer2	\\x2199677fab4282aecebeb4f9b89ab87a7d46d687c84b1b841f11f43881137296		admin	2026-12-26 21:33:10.034257+00	2027-03-26 21:33:10.03265+00	\N		\N
\.


--
-- Data for Name: users; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.users (name, bot, emails, accounts, created_at, disabled_at, former_keys) FROM stdin;
admin	f	{}	{}	2026-12-26 21:33:09.344617+00	\N	{}
author	f	{}	{}	2026-12-26 21:33:09.817533+00	\N	{}
reviewer	f	{}	{}	2026-12-26 21:33:09.914376+00	\N	{}
reviewer2	f	{}	{}	2026-12-26 21:33:09.992207+00	\N	{}
\.


--
-- Data for Name: votes; Type: TABLE DATA; Schema: public; Owner: countersign
--

COPY public.votes (proposal_id, approver, digest, message, token_by, via, cast_at) FROM stdin;
p-fotstgkp42	reviewer	sha256:1bb8e52a97955b4fe33b306e35bed6e2ff9a626b776ab501bbff227ed289880d		admin		2026-12-26 21:33:11.088195+00
p-utes4cijpy	reviewer	sha256:6eba4e52ba03cce0cce51a5658ff04c53acb1ca262541b8dd891ee912e8b083c		admin		2026-12-26 21:33:11.976321+00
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

\unrestrict DBLOEr8qDjN2qj8wPwy23lekDA6Klnu9kwOcvNvgJr65NdBZeYx7g4Ciq7cVrEC

