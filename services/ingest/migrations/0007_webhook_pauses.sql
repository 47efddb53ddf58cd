-- Nothing is sent before this time. It stays when it has passed.
ALTER TABLE ingest.webhooks ADD paused_until timestamptz;
-- When the receiver answered 410 Gone.
ALTER TABLE ingest.webhooks ADD disabled_at timestamptz;

-- The deliveries that go before all others.
CREATE INDEX ON ingest.deliveries (webhook_id, next_attempt_at)
    WHERE next_attempt_at IS NOT NULL AND event = 'decision.needed';
