-- True for a key that a rotation issued, until the first request with it.
ALTER TABLE ingest.keys ADD unused boolean NOT NULL DEFAULT false;
