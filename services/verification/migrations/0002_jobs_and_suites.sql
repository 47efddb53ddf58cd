ALTER TABLE verification.tasks ADD suite text, ADD held_out boolean NOT NULL DEFAULT false;
CREATE INDEX ON verification.tasks (suite) WHERE suite IS NOT NULL;

-- A task has at most one job at a time. It is deleted when it is done.
CREATE TABLE verification.jobs (
    task_id uuid PRIMARY KEY REFERENCES verification.tasks,
    -- Null for pinning the baseline.
    verification_id uuid,
    -- The muster.options.v1.Role that can do it.
    role integer NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    -- When it can be leased: at once, after a pause, or when its lease lapses.
    available_at timestamptz NOT NULL DEFAULT now(),
    lease uuid UNIQUE,
    holder uuid
);
CREATE INDEX ON verification.jobs (role, available_at);

-- When a judge last asked for work. With no judge about, nobody waits for a judgment.
CREATE TABLE verification.judges (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

-- Whose work each patch was ever seen to be. A rebase or a rewritten author changes the commit, and not the patch id.
CREATE TABLE verification.patches (
    patch_id text NOT NULL,
    -- In lower case.
    email text NOT NULL,
    PRIMARY KEY (patch_id, email)
);
