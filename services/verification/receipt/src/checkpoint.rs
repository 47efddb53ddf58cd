//! C2SP checkpoints: the log's name, size and root in a signed note.

use signed_note::{Note, StandardVerifier, VerifierList};
use tlog_tiles::Hash;

use crate::{
    error::{Error, Result},
    keys::Key,
};

pub(crate) const MALFORMED: Error = Error::Malformed("the checkpoint");

/// The state of a log at one size.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The log's name.
    pub origin: String,
    /// The number of leaves.
    pub size: u64,
    pub root: Hash,
}

impl Checkpoint {
    /// What the note says, if `key` signed it.
    pub fn open(note: &str, key: &Key) -> Result<Self> {
        let note = Note::from_bytes(note.as_bytes()).map_err(|_| MALFORMED)?;
        let text = str::from_utf8(note.text()).map_err(|_| MALFORMED)?;

        let lines: Vec<_> = text.lines().collect();
        let [origin, size, root, ..] = lines[..] else {
            return Err(MALFORMED);
        };
        verify_signature(&note, origin, key)?;

        Ok(Checkpoint {
            origin: origin.into(),
            size: size.parse().map_err(|_| MALFORMED)?,
            root: Hash::parse_hash(root).map_err(|_| MALFORMED)?,
        })
    }
}

/// The text of a checkpoint, which is what is signed.
pub(crate) fn text(origin: &str, size: u64, root: Hash) -> String {
    format!("{origin}\n{size}\n{root}\n")
}

/// Checks that `key` signed the note, and is trusted for the log that the note names.
fn verify_signature(note: &Note, origin: &str, key: &Key) -> Result<()> {
    let key_name = key.origin.as_deref().unwrap_or(origin);
    let note_key = Key::note_form(key_name, key.verifying_key()?.as_bytes())?;
    let verifier = StandardVerifier::new(&note_key).map_err(|_| MALFORMED)?;
    let verifiers = VerifierList::new(vec![Box::new(verifier)]);

    if !key.is_for_origin(origin) || note.verify(&verifiers).is_err() {
        return Err(Error::Signature("the checkpoint"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_is_the_origin_the_size_and_the_root_on_a_line_each() {
        assert_eq!(
            text("muster.test/log", 3, Hash([0; 32])),
            "muster.test/log\n3\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=\n"
        );
    }

    #[test]
    fn a_text_without_a_signature_is_malformed() {
        let unsigned = text("muster.test/log", 3, Hash([0; 32]));

        let error = Checkpoint::open(&unsigned, &Key::default()).unwrap_err();

        assert_eq!(error.to_string(), "the checkpoint is malformed");
    }
}
