-- Whoever holds keys. An agent is an actor with a row in `agents`.
CREATE TABLE ingest.actors (
    id uuid PRIMARY KEY,
    role text NOT NULL,
    name text NOT NULL,
    git_emails text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE ingest.keys (
    id uuid PRIMARY KEY,
    actor_id uuid NOT NULL REFERENCES ingest.actors ON DELETE CASCADE,
    hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- In the future while a rotated key overlaps with its successor.
    revoked_at timestamptz
);
CREATE INDEX ON ingest.keys (actor_id);

CREATE TABLE ingest.agents (
    id uuid PRIMARY KEY REFERENCES ingest.actors ON DELETE CASCADE,
    -- Not a foreign key: the admin of MUSTER_ADMIN_KEY has no row.
    registrar_id uuid,
    external_id text,
    platform text,
    model text,
    job_type text,
    stage text,
    gaps text[] NOT NULL,
    UNIQUE (registrar_id, external_id)
);
CREATE INDEX ON ingest.agents (registrar_id, id) WHERE registrar_id IS NOT NULL;

-- One row for each agent. All but `events` can be rebuilt from the history.
CREATE TABLE ingest.states (
    agent_id uuid PRIMARY KEY REFERENCES ingest.agents ON DELETE CASCADE,
    -- The history's length. A writer appends only if it is still what the writer read.
    events bigint NOT NULL DEFAULT 0,
    ledger bytea NOT NULL DEFAULT '',
    last_check_in_at timestamptz,
    -- The rules' summary of the first `summary_events` events, and what they made of it.
    summary bytea NOT NULL DEFAULT '',
    summary_events bigint NOT NULL DEFAULT 0,
    rulebook_version integer NOT NULL DEFAULT 0,
    assessed_at timestamptz,
    -- A muster.rules.v1.Health. 1 is no_signal.
    health integer NOT NULL DEFAULT 1,
    health_reason text NOT NULL DEFAULT 'There is no check-in yet.',
    removals_to_confirm integer NOT NULL DEFAULT 0,
    -- When the health stops being known. Null when time alone cannot change it.
    reassess_at timestamptz,
    -- A sweeper's lease.
    claimed_until timestamptz
);
CREATE INDEX ON ingest.states (reassess_at) WHERE reassess_at IS NOT NULL;
CREATE INDEX ON ingest.states (health, agent_id);

CREATE TABLE ingest.events (
    agent_id uuid NOT NULL REFERENCES ingest.states ON DELETE CASCADE,
    position bigint NOT NULL,
    -- The number of the check-in that a submission went into.
    check_in bigint,
    -- An encoded muster.rules.v1.Event.
    body bytea NOT NULL,
    PRIMARY KEY (agent_id, position)
);

-- The last thing that an agent did with each item.
CREATE TABLE ingest.item_choices (
    agent_id uuid NOT NULL REFERENCES ingest.states ON DELETE CASCADE,
    item_id text COLLATE "C" NOT NULL,
    -- A muster.ingest.v1.ItemStatus.
    status integer NOT NULL,
    reason text,
    at timestamptz NOT NULL,
    PRIMARY KEY (agent_id, item_id)
);

CREATE TABLE ingest.replies (
    agent_id uuid NOT NULL REFERENCES ingest.states ON DELETE CASCADE,
    idempotency_key text NOT NULL,
    request_hash bytea NOT NULL,
    reply bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (agent_id, idempotency_key)
);
CREATE INDEX ON ingest.replies (created_at);
