//! Tells the sender of an export which of its records were not taken, and why. No I/O.

use muster_common::auth::Role;
use muster_otlp::Reading;

use super::store::totals::DAYS_KEPT;

/// The records of an export that were not taken. The message quotes nothing from the export.
#[derive(Debug, PartialEq)]
pub struct Rejected {
    pub records: u64,
    pub message: String,
}

/// Counts the rejected records by cause.
#[derive(Default)]
pub struct Rejections {
    of_no_agent: u64,
    too_new: u64,
    too_old: u64,
}

impl Rejections {
    /// Rejects all the records of an agent that the key may not send for.
    pub fn add_unknown_agent(&mut self, reading: &Reading) {
        self.of_no_agent += reading.records;
    }

    pub fn add_misdated(&mut self, reading: &Reading) {
        self.too_new += reading.too_new;
        self.too_old += reading.too_old;
    }

    pub fn explain(&self, sender: Role) -> Option<Rejected> {
        let mut causes = Vec::new();

        if self.of_no_agent > 0 {
            let remedy = if sender == Role::Agent {
                "an agent's key is for that agent alone, so leave out the resource attribute \
                 `muster.agent`"
            } else {
                "set the resource attribute `muster.agent` to the id or external_id of an agent \
                 that this platform registered"
            };
            let records = self.of_no_agent;
            causes.push(format!("{records} named no agent of this key: {remedy}"));
        }
        if self.too_new > 0 {
            let records = self.too_new;
            causes.push(format!(
                "{records} came from the future: check the sender's clock"
            ));
        }
        if self.too_old > 0 {
            let records = self.too_old;
            causes.push(format!("{records} came from over {DAYS_KEPT} days ago"));
        }

        let records = self.of_no_agent + self.too_new + self.too_old;
        (records > 0).then(|| Rejected {
            records,
            message: format!("Of the records, {}.", causes.join("; ")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading() -> Reading {
        Reading {
            records: 10,
            too_new: 2,
            too_old: 1,
            ..Reading::default()
        }
    }

    #[test]
    fn an_export_that_was_taken_whole_needs_no_explanation() {
        assert_eq!(Rejections::default().explain(Role::Agent), None);
    }

    #[test]
    fn misdated_records_are_counted_by_cause() {
        let mut rejections = Rejections::default();
        rejections.add_misdated(&reading());

        let expected = Rejected {
            records: 3,
            message: "Of the records, 2 came from the future: check the sender's clock; \
                      1 came from over 400 days ago."
                .into(),
        };
        assert_eq!(rejections.explain(Role::Agent), Some(expected));
    }

    #[test]
    fn a_platform_is_told_how_to_name_an_agent() {
        let mut rejections = Rejections::default();
        rejections.add_unknown_agent(&reading());

        let rejected = rejections.explain(Role::Platform).unwrap();

        assert_eq!(rejected.records, 10);
        assert!(rejected.message.contains("id or external_id"));
    }
}
