-- A muster.ingest.v1.Cadence. The default is daily.
ALTER TABLE ingest.agents ADD cadence integer NOT NULL DEFAULT 1;
