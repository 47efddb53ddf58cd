-- The files of a task's sealed tests. Only a runner's job ever carries them.
CREATE TABLE verification.sealed_files (
    task_id uuid NOT NULL REFERENCES verification.tasks,
    path text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (task_id, path)
);
