-- Counts the changes to a task. A writer saves only if it is still what the writer read.
ALTER TABLE verification.tasks ADD revision bigint NOT NULL DEFAULT 0;
