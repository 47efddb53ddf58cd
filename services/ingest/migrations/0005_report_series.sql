-- A report's series, worked out from the first `events` events of a history. These two tables are a
-- cache: reports fill them, and rebuild what is deleted from `series_outlines`.
CREATE TABLE ingest.series_outlines (
    agent_id uuid NOT NULL REFERENCES ingest.agents ON DELETE CASCADE,
    rulebook_version integer NOT NULL,
    events bigint NOT NULL,
    -- The rulebook's series builder, without the points that can no longer change.
    builder bytea NOT NULL,
    -- The latest muster.rules.v1.Goals, encoded.
    goals bytea NOT NULL,
    PRIMARY KEY (agent_id, rulebook_version)
);

-- Consecutive points of one series. A chunk never changes.
CREATE TABLE ingest.series_chunks (
    agent_id uuid NOT NULL,
    rulebook_version integer NOT NULL,
    series text COLLATE "C" NOT NULL,
    -- The number of the chunk's last point in its series, counted from 1.
    last_point bigint NOT NULL,
    points bytea NOT NULL,
    PRIMARY KEY (agent_id, rulebook_version, series, last_point),
    FOREIGN KEY (agent_id, rulebook_version) REFERENCES ingest.series_outlines ON DELETE CASCADE
);
