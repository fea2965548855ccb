//! Where text came from. It spreads to everything that is computed from that text.

use std::rc::Rc;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Taint {
    pub downloaded: bool,
    /// It was downloaded from another machine, and not from a server on this one.
    pub remote: bool,
    pub decoded: bool,
    pub processes: Processes,
    /// The name of a secret that the text holds, such as `$API_TOKEN` or `.env`.
    pub secret: Option<Rc<String>>,
    /// The name of a secret file in the folder of which the text is an archive.
    pub encloses: Option<Rc<String>>,
}

/// Which running processes the text is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Processes {
    #[default]
    None,
    /// It comes from a listing, such as that of `ps`.
    Listed,
    /// It still has a line for each of them, or for each of a user's.
    Every,
    /// It is their ids.
    EveryId,
    /// guardsh's own were picked out of one.
    Guard,
}

impl Processes {
    /// What is known after a program that may have picked some of the lines.
    pub fn narrowed(self) -> Self {
        if matches!(self, Self::Every | Self::EveryId) { Self::Listed } else { self }
    }
}

impl Taint {
    pub fn secret(name: &str) -> Self {
        Self { secret: Some(Rc::new(name.into())), ..Self::default() }
    }

    pub fn downloaded() -> Self {
        Self { downloaded: true, remote: true, ..Self::default() }
    }

    /// Whether the text, if it were run as code, would be code that nobody has read.
    pub fn is_unread(&self) -> bool {
        self.downloaded || self.decoded
    }

    pub fn absorb(&mut self, other: &Self) {
        self.downloaded |= other.downloaded;
        self.remote |= other.remote;
        self.decoded |= other.decoded;
        self.processes = self.processes.max(other.processes);
        if self.secret.is_none() {
            self.secret.clone_from(&other.secret);
        }
        if self.encloses.is_none() {
            self.encloses.clone_from(&other.encloses);
        }
    }
}
