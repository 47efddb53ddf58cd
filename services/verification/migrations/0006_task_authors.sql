-- The task was created with a person's or an admin's key. For an older task that is not known.
ALTER TABLE verification.tasks ADD COLUMN written_by_person boolean NOT NULL DEFAULT false;
