-- One policy for all the work in a repository, from which agents open their own tasks.
CREATE TABLE verification.templates (
    name text COLLATE "C" PRIMARY KEY,
    -- An encoded muster.verification.v1.Policy.
    policy bytea NOT NULL,
    -- A hidden task with the same policy. Each change of the template makes a new one, so its id
    -- also names this version of the template.
    trial_task_id uuid NOT NULL REFERENCES verification.tasks,
    -- The claim to whose commit the pin has moved. Its bundle does not expire.
    pin_verification_id uuid REFERENCES verification.verifications,
    updated_by uuid NOT NULL,
    updated_at timestamptz NOT NULL
);

ALTER TABLE verification.tasks
    -- These two are copied from the policy.
    ADD template text,
    ADD branch text,
    -- The template's `trial_task_id` when the task was opened, and the agent that opened it.
    ADD template_version uuid,
    ADD opened_for uuid,
    -- These are copied from the record: the latest claim's tree, and whether the task is a
    -- template's that only a hook has claimed.
    ADD tree text,
    ADD automatic boolean NOT NULL DEFAULT false;
CREATE INDEX ON verification.tasks (template, id) WHERE template IS NOT NULL;
CREATE INDEX ON verification.tasks (template_version, opened_for, branch)
    WHERE template_version IS NOT NULL;
CREATE INDEX ON verification.tasks (template_version, tree) WHERE template_version IS NOT NULL;

-- Each check that has failed on some files, so that passing on them in another task is doubted.
CREATE TABLE verification.failures (
    tree text NOT NULL,
    -- The digest of the repository's location, the setup and the check. For work that was
    -- doubted as a whole, that of its template's name.
    check_sha256 bytea NOT NULL,
    task_id uuid NOT NULL,
    receipt_id uuid NOT NULL,
    PRIMARY KEY (tree, check_sha256, task_id)
);
