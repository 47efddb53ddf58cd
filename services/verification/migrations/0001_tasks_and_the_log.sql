CREATE FUNCTION verification.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '% is not allowed on %.%', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME;
END
$$;

CREATE TABLE verification.tasks (
    id uuid PRIMARY KEY,
    -- An encoded muster.verification.v1.Policy. Receipts bind the hash of these very bytes.
    policy bytea NOT NULL,
    created_by uuid NOT NULL,
    created_at timestamptz NOT NULL,
    -- All that has happened to it, as the JSON of muster_verdict::Task. Not jsonb, which would rewrite its numbers.
    record bytea NOT NULL,
    -- Copied from the record, for lists and the sweeper. `standing` is a muster.verification.v1.Standing, and
    -- `agent_id` is the agent that took the task or else the one that it is assigned to.
    standing integer NOT NULL,
    agent_id uuid,
    deadline timestamptz
);
CREATE INDEX ON verification.tasks (standing, id);
CREATE INDEX ON verification.tasks (agent_id, id);
CREATE INDEX ON verification.tasks (deadline) WHERE deadline IS NOT NULL;
CREATE TRIGGER policy_never_changes BEFORE UPDATE OF policy ON verification.tasks EXECUTE FUNCTION verification.refuse();

CREATE TABLE verification.verifications (
    id uuid PRIMARY KEY,
    task_id uuid NOT NULL REFERENCES verification.tasks,
    commit text
);
CREATE INDEX ON verification.verifications (commit) WHERE commit IS NOT NULL;

-- Apart from the log, which holds only digests, so that it can be purged without breaking a receipt.
CREATE TABLE verification.evidence (
    verification_id uuid NOT NULL REFERENCES verification.verifications,
    sha256 text NOT NULL,
    is_text boolean NOT NULL,
    content bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (verification_id, sha256)
);
CREATE INDEX ON verification.evidence (created_at);

CREATE TABLE verification.calibrations (
    -- In lower case.
    model text COLLATE "C" PRIMARY KEY,
    -- An encoded muster.verification.v1.Calibration.
    body bytea NOT NULL
);

-- A key signs from its first index up to the next key's. No private key is here: each is derived from its salt and a
-- signing secret.
CREATE TABLE verification.log_keys (
    number integer PRIMARY KEY,
    first_index bigint NOT NULL,
    origin text NOT NULL,
    salt bytea NOT NULL,
    public_key bytea NOT NULL UNIQUE,
    compromised boolean NOT NULL DEFAULT false
);

-- The signing secret of a `muster up` that was given none. `muster serve` never writes one.
CREATE TABLE verification.kept_secret (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    secret text NOT NULL
);

CREATE TABLE verification.log (
    leaf_index bigint PRIMARY KEY,
    receipt_id uuid NOT NULL UNIQUE,
    task_id uuid NOT NULL,
    key_number integer NOT NULL,
    payload bytea NOT NULL,
    signature bytea NOT NULL,
    -- The hashes of the subtrees that this leaf completes, lowest first.
    hashes bytea[] NOT NULL,
    -- That of the tree that ends with this leaf.
    checkpoint text NOT NULL
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON verification.log EXECUTE FUNCTION verification.refuse();

-- What ingest has not been told yet.
CREATE TABLE verification.news (
    task_id uuid NOT NULL,
    sequence integer NOT NULL,
    -- An encoded muster.ingest.v1.TellNewsRequest.
    body bytea NOT NULL,
    retry_at timestamptz NOT NULL DEFAULT now() + interval '3 seconds',
    PRIMARY KEY (task_id, sequence)
);
CREATE INDEX ON verification.news (retry_at);

CREATE TABLE verification.replies (
    actor_id uuid NOT NULL,
    idempotency_key text NOT NULL,
    request_hash bytea NOT NULL,
    reply bytea NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (actor_id, idempotency_key)
);
CREATE INDEX ON verification.replies (created_at);
