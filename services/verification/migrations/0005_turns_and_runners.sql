-- `owner` is whose turn a job takes: the claimant's, or for a baseline the task's creator's.
ALTER TABLE verification.jobs
    ADD owner uuid,
    ADD pins_baseline boolean NOT NULL DEFAULT false;

UPDATE verification.jobs
SET owner = CASE WHEN verification_id IS NULL THEN tasks.created_by ELSE tasks.agent_id END
FROM verification.tasks
WHERE tasks.id = task_id;

-- When a job of each owner was last started.
CREATE TABLE verification.turns (
    owner uuid NOT NULL,
    role integer NOT NULL,
    started_at timestamptz NOT NULL,
    PRIMARY KEY (owner, role)
);

-- When each runner last asked for work.
CREATE TABLE verification.runners (
    id uuid PRIMARY KEY,
    seen_at timestamptz NOT NULL
);
