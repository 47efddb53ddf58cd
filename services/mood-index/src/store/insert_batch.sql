-- $1 now, $2 day, $3 model
-- $4 count, $5 sum, $6 withheld, $7 answers, $8 overrides
-- $9 reasons, $10 task types
WITH batch AS (
    INSERT INTO mood_index.batches (published_at, model, count, sum, withheld)
    VALUES ($1, $3, $4, $5, $6)
    RETURNING id
), add_to_today AS (
    INSERT INTO mood_index.today (model, count, sum, withheld)
    VALUES ($3, $4, $5, $6)
    ON CONFLICT (model) DO UPDATE
    SET count = today.count + excluded.count,
        sum = today.sum + excluded.sum,
        withheld = today.withheld + excluded.withheld
), add_to_model_day AS (
    INSERT INTO mood_index.model_days (model, day, count, sum)
    VALUES ($3, $2, $4, $5)
    ON CONFLICT (model, day) DO UPDATE
    SET count = model_days.count + excluded.count,
        sum = model_days.sum + excluded.sum
), add_to_day AS (
    INSERT INTO mood_index.days (day, answers, overrides, withheld)
    VALUES ($2, $7, $8, $6)
    ON CONFLICT (day) DO UPDATE
    SET overrides = days.overrides + excluded.overrides,
        withheld = days.withheld + excluded.withheld,
        answers = ARRAY(
            SELECT stored + added
            FROM unnest(days.answers, excluded.answers)
                WITH ORDINALITY AS answer (stored, added, mood)
            ORDER BY mood
        )
)
INSERT INTO mood_index.kept_words (batch_id, published_at, model, reasons, task_types)
SELECT id, $1, $3, $9::text[], $10::text[]
FROM batch
WHERE cardinality($9::text[]) + cardinality($10::text[]) > 0
