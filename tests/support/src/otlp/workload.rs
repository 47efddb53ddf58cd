//! An endless supply of realistic exports, no two of which have a record in common.
//!
//! A load generator shares its cores with the server. So each export is encoded once, and its
//! copies differ only in an id that is written over a placeholder.

use bytes::Bytes;

use super::{
    Answer, Export, Exporter, Signal, Totals, Wire,
    sessions::{PLACEHOLDER, RECORDS_IN_A_TURN, Session},
};

pub struct Workload {
    templates: [Template; 2],
}

/// One session's log records or spans, encoded.
#[derive(Clone)]
pub struct Batch {
    pub signal: Signal,
    pub body: Bytes,
    /// What it adds to its agent's totals.
    pub totals: Totals,
}

struct Template {
    batch: Batch,
    /// Where the placeholder stands as it is.
    plain_ids: Vec<usize>,
    /// Where it stands in hex, as a trace's id does in JSON.
    hex_ids: Vec<usize>,
}

impl Workload {
    pub fn new(wire: Wire, records_in_a_batch: usize) -> Self {
        assert!(records_in_a_batch.is_multiple_of(RECORDS_IN_A_TURN));
        let turns = records_in_a_batch / RECORDS_IN_A_TURN;
        let sessions = [Session::of_logs(turns), Session::of_spans(turns)];

        Workload {
            templates: sessions.map(|(export, totals)| Template::new(wire, &export, totals)),
        }
    }

    /// A new batch: of log records for an even number, and of spans for an odd one.
    pub fn batch(&self, number: usize) -> Batch {
        self.templates[number % 2].copy_with_new_id()
    }
}

impl Template {
    fn new(wire: Wire, export: &Export, totals: Totals) -> Self {
        let body = wire.encode(export);
        Template {
            plain_ids: positions(&body, PLACEHOLDER),
            hex_ids: positions(&body, &hex::encode(PLACEHOLDER)),
            batch: Batch {
                signal: export.signal(),
                body: body.into(),
                totals,
            },
        }
    }

    fn copy_with_new_id(&self) -> Batch {
        let id = format!("{:016x}", rand::random::<u64>());
        let mut body = self.batch.body.to_vec();
        overwrite(&mut body, &self.plain_ids, &id);
        overwrite(&mut body, &self.hex_ids, &hex::encode(&id));

        Batch {
            body: body.into(),
            ..self.batch
        }
    }
}

impl Exporter {
    pub async fn send_batch(&self, batch: &Batch) -> Answer {
        self.send_encoded(batch.signal, batch.body.clone()).await
    }
}

fn positions(body: &[u8], text: &str) -> Vec<usize> {
    let starts = 0..body.len();
    starts
        .filter(|start| body[*start..].starts_with(text.as_bytes()))
        .collect()
}

fn overwrite(body: &mut [u8], positions: &[usize], text: &str) {
    for start in positions {
        body[*start..][..text.len()].copy_from_slice(text.as_bytes());
    }
}
