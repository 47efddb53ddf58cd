//! What Muster makes of agents' telemetry. The protocol itself is tested in `exports`.

mod captures;
mod history;
mod prices;
mod privacy;
mod recordings;
mod records;
mod totals;
mod verdicts;
mod verified_tasks;
