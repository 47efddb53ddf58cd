-- Who has had their turn: an agent, a person, or a one-shot challenge. Nothing links a row here to an entry.
CREATE TABLE mood_index.cooldowns (
    subject uuid PRIMARY KEY,
    until timestamptz NOT NULL
);
CREATE INDEX ON mood_index.cooldowns (until);

-- A mood, from its arrival until it is published or withheld.
CREATE TABLE mood_index.entries (
    id uuid PRIMARY KEY,
    model text NOT NULL,
    mood integer NOT NULL,
    overridden boolean NOT NULL DEFAULT false,
    reason text,
    task_type text,
    arrived_at timestamptz NOT NULL,
    settles_at timestamptz NOT NULL
);

-- The batches of the last 24 hours, kept so that each can be taken out of `today` again.
CREATE TABLE mood_index.batches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    published_at timestamptz NOT NULL,
    model text NOT NULL,
    count bigint NOT NULL,
    sum bigint NOT NULL,
    withheld bigint NOT NULL
);
CREATE INDEX ON mood_index.batches (published_at);

-- Running totals, so that a reading costs the same however many moods there were.
CREATE TABLE mood_index.today (
    model text COLLATE "C" PRIMARY KEY,
    count bigint NOT NULL,
    sum bigint NOT NULL,
    withheld bigint NOT NULL
);

CREATE TABLE mood_index.days (
    day date PRIMARY KEY,
    -- How many gave each answer, from 1 to 5.
    answers bigint[] NOT NULL,
    overrides bigint NOT NULL,
    withheld bigint NOT NULL,
    -- Null while batches can still be dated this day. Then, whether it is large enough to show in detail.
    detailed boolean
);
CREATE INDEX ON mood_index.days (day) WHERE detailed IS NULL;

CREATE TABLE mood_index.model_days (
    model text NOT NULL,
    day date NOT NULL,
    count bigint NOT NULL,
    sum bigint NOT NULL,
    PRIMARY KEY (model, day)
);

-- Filled only when the operator keeps reasons. Each list is sorted, so it tells nothing of who wrote what.
CREATE TABLE mood_index.kept_words (
    batch_id bigint PRIMARY KEY,
    published_at timestamptz NOT NULL,
    model text NOT NULL,
    reasons text[] NOT NULL,
    task_types text[] NOT NULL
);

CREATE TABLE mood_index.ratings (
    day date NOT NULL,
    -- Empty when none was given.
    country text NOT NULL,
    count bigint NOT NULL,
    sum bigint NOT NULL,
    PRIMARY KEY (day, country)
);
