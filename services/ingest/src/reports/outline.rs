//! All that a report says of a history, but for the points that can no longer change. No I/O.

use muster_proto::rules::v1::{Event, Goals};
use muster_rulebook::series::Builder;

use super::chunks::{AllSeries, Chunk};

pub struct Outline {
    /// How many of the history's events it covers.
    pub event_count: i64,
    pub builder: Builder,
    pub goals: Goals,
}

impl Outline {
    pub fn of_no_events() -> Self {
        Outline {
            event_count: 0,
            builder: Builder::keeping(usize::MAX),
            goals: Goals::default(),
        }
    }

    /// Adds the history's next events, and returns the points that they have made final.
    pub fn extend(&mut self, events: Vec<Event>) -> Vec<Chunk> {
        for event in events {
            self.event_count += 1;
            self.builder.apply(&(&event).into());
            if let Some(goals) = event.goals {
                self.goals = goals;
            }
        }
        AllSeries::from(self.builder.take_points()).into_chunks()
    }
}
