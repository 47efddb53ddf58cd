-- What telemetry has said of one call, request or session, so that a record is counted once.
CREATE TABLE ingest.usage_facts (
    agent_id uuid NOT NULL REFERENCES ingest.agents ON DELETE CASCADE,
    -- A hash of the client's own ids.
    id uuid NOT NULL,
    received_on date NOT NULL,
    -- An encoded muster_otlp::Fact.
    body bytea NOT NULL,
    PRIMARY KEY (agent_id, id)
);
CREATE INDEX ON ingest.usage_facts (received_on);

-- An agent's totals on one UTC day. Whoever changes them holds the agent's row in `agents`.
CREATE TABLE ingest.usage_days (
    agent_id uuid NOT NULL REFERENCES ingest.agents ON DELETE CASCADE,
    day date NOT NULL,
    sessions bigint NOT NULL,
    hidden_skills bigint NOT NULL,
    hidden_servers bigint NOT NULL,
    -- When an export last changed the totals, or the end of the day if that came first.
    observed_at timestamptz NOT NULL,
    -- Counts the changes that the history must learn of.
    revision bigint NOT NULL,
    -- The revision that the history has, and when it got that.
    written_revision bigint NOT NULL DEFAULT 0,
    written_at timestamptz,
    -- When the history is to get the later revisions. Null when there are none.
    due_at timestamptz,
    PRIMARY KEY (agent_id, day)
);
CREATE INDEX ON ingest.usage_days (day);
CREATE INDEX ON ingest.usage_days (agent_id) WHERE due_at IS NOT NULL;
CREATE INDEX ON ingest.usage_days (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE ingest.usage_tools (
    agent_id uuid NOT NULL,
    day date NOT NULL,
    name text COLLATE "C" NOT NULL,
    calls bigint NOT NULL,
    successes bigint NOT NULL,
    failures bigint NOT NULL,
    -- The day's revision at the last change.
    revision bigint NOT NULL,
    PRIMARY KEY (agent_id, day, name),
    FOREIGN KEY (agent_id, day) REFERENCES ingest.usage_days ON DELETE CASCADE
);

CREATE TABLE ingest.usage_models (
    agent_id uuid NOT NULL,
    day date NOT NULL,
    model text COLLATE "C" NOT NULL,
    -- The client gave the cost of these requests. The others are priced when they are read.
    has_cost boolean NOT NULL,
    requests bigint NOT NULL,
    requests_without_tokens bigint NOT NULL,
    input_tokens bigint NOT NULL,
    cached_input_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    -- In billionths of a US dollar.
    cost_nanos bigint NOT NULL,
    PRIMARY KEY (agent_id, day, model, has_cost),
    FOREIGN KEY (agent_id, day) REFERENCES ingest.usage_days ON DELETE CASCADE
);

-- US dollars for a million tokens, by the model's canonical name.
CREATE TABLE ingest.prices (
    model text COLLATE "C" PRIMARY KEY,
    input double precision NOT NULL,
    cached_input double precision,
    cache_write double precision,
    output double precision NOT NULL
);

-- The recent tasks that count toward `muster:verified_tasks`, whether or not the agent's goals
-- have that key yet.
CREATE TABLE ingest.verified_tasks (
    task_id uuid PRIMARY KEY,
    agent_id uuid NOT NULL REFERENCES ingest.agents ON DELETE CASCADE,
    -- Null once the task no longer counts.
    tree text,
    verified_at timestamptz NOT NULL,
    -- The sequence of the news that last changed the row, and the one that the history has.
    sequence integer NOT NULL,
    written_sequence integer NOT NULL DEFAULT 0,
    -- When to see whether the history wants the change. Null once that is done.
    due_at timestamptz
);
CREATE INDEX ON ingest.verified_tasks (agent_id);
CREATE INDEX ON ingest.verified_tasks (verified_at);
CREATE INDEX ON ingest.verified_tasks (due_at) WHERE due_at IS NOT NULL;
