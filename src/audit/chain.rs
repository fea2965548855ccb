//! The log on disk: lines that each hash the one before, in files named after their first line,
//! and a head that says where the chain ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

pub const HEAD_FILE: &str = "audit.head";
/// A holder that is stopped must not hang every other command for ever.
const LOCK_PATIENCE: Duration = Duration::from_secs(20);

/// SHA-256, in hexadecimal.
pub type Hash = [u8; 64];
/// What the first line has in place of an earlier hash.
pub const NO_HASH: Hash = [b'0'; 64];

/// The end of every line: `,"seq":N,"prev":"…","hash":"…"}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub seq: u64,
    pub prev: Hash,
    pub hash: Hash,
}

impl Link {
    const PREV: &[u8] = br#","prev":""#;
    const HASH: &[u8] = br#","hash":""#;

    /// Turns an entry's body into the line that follows `prev`.
    pub fn seal(line: &mut Vec<u8>, seq: u64, prev: Hash) -> Self {
        line.extend([format!(r#","seq":{seq}"#).as_bytes(), Self::PREV, &prev, b"\""].concat());
        let hash = digest(line);
        line.extend([Self::HASH, &hash, b"\"}\n"].concat());
        Self { seq, prev, hash }
    }

    /// What a line, without its line feed, claims.
    pub fn of(line: &[u8]) -> Option<Self> {
        let (hashed, hash) = Self::split(line)?;
        let (rest, prev) = hashed.strip_suffix(b"\"")?.split_last_chunk()?;
        let (_, seq) = rest.strip_suffix(Self::PREV)?.rsplit_once_str(br#","seq":"#)?;
        Some(Self { seq: seq.to_str().ok()?.parse().ok()?, prev: *prev, hash: *hash })
    }

    /// Whether a line still has the hash that it claims.
    pub fn is_intact(line: &[u8]) -> bool {
        Self::split(line).is_some_and(|(hashed, hash)| digest(hashed) == *hash)
    }

    fn split(line: &[u8]) -> Option<(&[u8], &Hash)> {
        let (rest, hash) = line.strip_suffix(b"\"}")?.split_last_chunk()?;
        Some((rest.strip_suffix(Self::HASH)?, hash))
    }
}

fn digest(bytes: &[u8]) -> Hash {
    let mut hash = NO_HASH;
    // The sizes agree, so this cannot fail.
    let _ = hex::encode_to_slice(Sha256::digest(bytes), &mut hash);
    hash
}

/// Where the chain ends. It spares a writer any reading of the log, and shows up a cut tail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Head {
    pub seq: u64,
    pub hash: Hash,
    /// The current file: the `seq` that names it, its size, and its day since 1970.
    pub file: u64,
    pub size: u64,
    pub day: u64,
}

impl Head {
    /// For readers, who change nothing.
    pub fn of(state: &Path) -> io::Result<Option<Self>> {
        match File::open(state.join(HEAD_FILE)) {
            Ok(file) => lock(&file).and_then(|()| Self::read(&file)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn read(file: &File) -> io::Result<Option<Self>> {
        let mut bytes = [0; 256];
        let length = file.read_at(&mut bytes, 0)?;
        Ok(bytes.get(..length).and_then(Self::parse))
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut fields = bytes.to_str().ok()?.strip_prefix("v1 ")?.split_whitespace();
        let hash = fields.next()?.as_bytes().try_into().ok()?;
        let mut number = || fields.next()?.parse().ok();
        Some(Self { hash, seq: number()?, file: number()?, size: number()?, day: number()? })
    }

    /// Its length never changes, so one write replaces it, on a full disk too.
    pub fn write(&self, file: &File) -> io::Result<()> {
        let Self { seq, hash, file: first, size, day } = self;
        let text = format!("v1 {} {seq:020} {first:020} {size:020} {day:020}\n", hash.as_bstr());
        file.write_all_at(text.as_bytes(), 0)
    }
}

/// Locks a file until it is closed. The kernel lets go if the holder dies.
pub fn lock(file: &File) -> io::Result<()> {
    let mut since = None;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {
                let waited = since.get_or_insert_with(Instant::now).elapsed();
                if waited > LOCK_PATIENCE {
                    return Err(io::Error::other("another process keeps it locked"));
                }
                let pause = (waited / 4).clamp(Duration::from_micros(50), Duration::from_millis(5));
                std::thread::sleep(pause);
            }
        }
    }
}

pub fn file_path(state: &Path, first: u64) -> PathBuf {
    state.join(format!("audit-{first:012}.jsonl"))
}

/// The numbers that name the log's files, oldest first.
pub fn files(state: &Path) -> io::Result<Vec<u64>> {
    let entries = match fs::read_dir(state) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let number = |name: &str| name.strip_circumfix("audit-", ".jsonl")?.parse::<u64>().ok();
    let mut numbers = Vec::new();
    for entry in entries {
        numbers.extend(entry?.file_name().to_str().and_then(number));
    }
    numbers.sort_unstable();
    Ok(numbers)
}
