-- Each adopted item's verdict as last assessed, so that a change can be told: encoded muster.rules.v1.VerdictChanges.
ALTER TABLE ingest.states ADD verdicts bytea NOT NULL DEFAULT '';

-- What verification has told us of each task.
CREATE TABLE ingest.tasks (
    id uuid PRIMARY KEY,
    -- That of the last news taken.
    sequence integer NOT NULL,
    verified boolean NOT NULL,
    -- The check-in in which the task attested a release, which it can do once.
    release_check_in bigint
);

-- Passing receipts that attest something, for as long as they can be cited.
CREATE TABLE ingest.attestations (
    receipt_id uuid PRIMARY KEY,
    task_id uuid NOT NULL REFERENCES ingest.tasks,
    agent_id uuid NOT NULL,
    issued_at timestamptz NOT NULL,
    keys text[] NOT NULL,
    -- For each key, the number that was observed, or null.
    observed float8[] NOT NULL
);
CREATE INDEX ON ingest.attestations (issued_at);

CREATE TABLE ingest.webhooks (
    id uuid PRIMARY KEY,
    url text NOT NULL,
    -- Empty for all.
    events text[] NOT NULL,
    -- A muster.ingest.v1.WebhookFormat.
    format integer NOT NULL,
    secret bytea NOT NULL
);

CREATE TABLE ingest.deliveries (
    id uuid PRIMARY KEY,
    webhook_id uuid NOT NULL REFERENCES ingest.webhooks ON DELETE CASCADE,
    event text NOT NULL,
    body text NOT NULL,
    -- A muster.ingest.v1.DeliveryStatus. 1 is pending.
    status integer NOT NULL DEFAULT 1,
    attempts integer NOT NULL DEFAULT 0,
    -- While an attempt is under way, when another sender may take over.
    next_attempt_at timestamptz DEFAULT now(),
    last_error text,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON ingest.deliveries (webhook_id, status, id);
CREATE INDEX ON ingest.deliveries (webhook_id, next_attempt_at) WHERE next_attempt_at IS NOT NULL;
CREATE INDEX ON ingest.deliveries (created_at);
