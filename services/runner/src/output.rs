//! Long output, kept as its head and its tail with the digest of the whole.

use std::{collections::VecDeque, fs::File, io, path::PathBuf};

use sha2::{Digest, Sha256};

use crate::{blocking, error::Result};

/// How much is kept of the head, and of the tail.
const KEPT_BYTES: usize = 128 << 10;

/// Takes any amount of output in bounded memory.
#[derive(Default)]
pub struct TrimmedOutput {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total_bytes: u64,
    digest: Sha256,
}

/// Trims text that is already in memory.
pub fn trim(text: &str) -> String {
    let mut output = TrimmedOutput::default();
    output.push(text.as_bytes());
    output.text()
}

/// Trims the text of a file, without holding all of it in memory.
pub async fn trim_file(path: PathBuf) -> Result<String> {
    blocking::run(move || {
        let mut output = TrimmedOutput::default();
        io::copy(&mut File::open(path)?, &mut output)?;
        Ok(output.text())
    })
    .await?
}

impl TrimmedOutput {
    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        self.digest.update(bytes);

        let room_in_head = KEPT_BYTES - self.head.len();
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(for_head);
        self.tail.extend(for_tail);

        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        self.tail.drain(..excess);
    }

    /// How many bytes were pushed, whether or not they were kept.
    pub fn total_bytes(&self) -> u64 {
        self.total_bytes
    }

    pub fn is_empty(&self) -> bool {
        self.total_bytes == 0
    }

    /// The head and the tail, with a line between them if anything was left out.
    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();

        let left_out = self.total_bytes - (self.head.len() + self.tail.len()) as u64;
        if left_out > 0 {
            let digest = self.digest.clone().finalize();
            let gap =
                format!("\n[{left_out} bytes left out; the SHA-256 of the whole is {digest:x}]\n");
            bytes.extend(gap.as_bytes());
        }

        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl io::Write for TrimmedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_fits_is_kept_whole() {
        // One character lies across the end of the head.
        let text = format!("a{}z", "é".repeat(KEPT_BYTES - 1));

        assert_eq!(trim(&text), text);
    }

    #[test]
    fn the_middle_of_longer_output_gives_way_to_its_size_and_the_digest() {
        let head = "h".repeat(KEPT_BYTES);
        let tail = "t".repeat(KEPT_BYTES);
        let whole = format!("{head}middle{tail}");
        let digest = hex::encode(Sha256::digest(&whole));

        assert_eq!(
            trim(&whole),
            format!("{head}\n[6 bytes left out; the SHA-256 of the whole is {digest}]\n{tail}")
        );
    }

    #[test]
    fn the_size_of_the_pieces_makes_no_difference() {
        let whole: String = (0..100_000).map(|line| format!("{line}\n")).collect();

        let mut output = TrimmedOutput::default();
        for piece in whole.as_bytes().chunks(777) {
            output.push(piece);
        }

        assert_eq!(output.text(), trim(&whole));
        assert_eq!(output.total_bytes(), whole.len() as u64);
    }

    #[test]
    fn bytes_that_are_not_text_are_replaced() {
        let mut output = TrimmedOutput::default();
        output.push(b"a\xffb");

        assert_eq!(output.text(), "a\u{fffd}b");
    }
}
