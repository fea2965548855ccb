//! How the subcommands show texts, times and lengths of time, and where.

use std::io::{self, Write};
use std::{env, fs};

use jiff::SignedDuration;
use jiff::tz::TimeZone;

use crate::model::text::visible;

/// Standard output. Its errors name it, or a full disk there would pass for a fault of the work.
pub struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).map_err(unwritable)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(unwritable)
    }
}

fn unwritable(cause: io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot write to standard output: {cause}"))
}

/// Anyone who could write the log could have put a control character in any field.
pub fn safe(text: &str) -> String {
    visible(text.as_bytes())
}

pub fn length_of_time(milliseconds: u64) -> String {
    match milliseconds {
        0..1000 => format!("{milliseconds}ms"),
        1000..60_000 => format!("{:.1}s", milliseconds as f64 / 1000.0),
        _ => format!("{:#}", SignedDuration::from_secs((milliseconds / 1000).cast_signed())),
    }
}

/// `TimeZone::system` first lists every zone that is installed, which takes longer than an undo.
pub fn local_zone() -> TimeZone {
    let file = env::var_os("TZ").is_none().then(|| fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|bytes| TimeZone::tzif("Local", &bytes).ok()).unwrap_or_else(TimeZone::system)
}
