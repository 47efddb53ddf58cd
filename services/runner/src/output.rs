//! Long output, kept as its head and its tail with the digest of the whole.

use std::{collections::VecDeque, fs::File, io, path::Path};

use sha2::{Digest, Sha256};
use tokio::io::{AsyncRead, AsyncReadExt};

const EACH_END: usize = 128 << 10;

#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    length: u64,
    digest: Sha256,
}

impl Output {
    pub fn of_file(path: &Path) -> io::Result<Self> {
        let mut output = Output::default();
        io::copy(&mut File::open(path)?, &mut output)?;
        Ok(output)
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.digest.update(bytes);
        let (head, tail) = bytes.split_at(bytes.len().min(EACH_END - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.tail.drain(..self.tail.len().saturating_sub(EACH_END));
    }

    /// Reads to the end, or returns true when there is more than `most`.
    pub async fn fill(&mut self, from: &mut (impl AsyncRead + Unpin), most: u64) -> bool {
        let mut buffer = vec![0; 64 << 10];
        while self.length <= most {
            match from.read(&mut buffer).await {
                Ok(0) | Err(_) => return false,
                Ok(length) => self.push(&buffer[..length]),
            }
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn text(&self) -> String {
        let left_out = self.length - (self.head.len() + self.tail.len()) as u64;
        let gap = format!(
            "\n[{left_out} bytes left out; the SHA-256 of the whole is {:x}]\n",
            self.digest.clone().finalize()
        );
        let (start, end) = self.tail.as_slices();
        String::from_utf8_lossy(
            &[
                &self.head[..],
                if left_out > 0 { gap.as_bytes() } else { &[] },
                start,
                end,
            ]
            .concat(),
        )
        .into()
    }
}

impl io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
