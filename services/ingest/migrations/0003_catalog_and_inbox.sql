CREATE TABLE ingest.catalog (
    item_id text COLLATE "C" PRIMARY KEY,
    -- A muster.ingest.v1.ItemKind.
    kind integer NOT NULL,
    tags text[] NOT NULL,
    description text NOT NULL,
    needs_owner_approval boolean NOT NULL
);

-- The last muster.rules.v1.Verdict that the item earned with this agent. It outlasts the adoption.
ALTER TABLE ingest.item_choices ADD verdict integer;
CREATE INDEX ON ingest.item_choices (item_id, verdict);

ALTER TABLE ingest.states ADD open_asks integer NOT NULL DEFAULT 0;
CREATE INDEX ON ingest.states (agent_id) WHERE removals_to_confirm > 0 OR open_asks > 0;
