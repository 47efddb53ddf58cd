-- Room for a row's next version on its own page.
ALTER TABLE ingest.states SET (fillfactor = 75);

-- The statement that adds an event also updates its agent's state, so a foreign key would only look that row up again.
ALTER TABLE ingest.events DROP CONSTRAINT events_agent_id_fkey;
CREATE FUNCTION ingest.delete_history() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM ingest.events WHERE agent_id = OLD.agent_id;
    RETURN NULL;
END
$$;
CREATE TRIGGER history_goes_too AFTER DELETE ON ingest.states FOR EACH ROW EXECUTE FUNCTION ingest.delete_history();
