//! Text of which only some may be known before the command runs.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use ecow::EcoBytes;

use super::{Search, Taint, paths};

/// An argument, a variable's value or the contents of a stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Holds no empty `Bytes`, and never two `Bytes` in a row.
    parts: Parts,
    pub taint: Taint,
    /// The absolute pattern that this word is one match of, if a glob produced it.
    pub matched: Option<Rc<Vec<u8>>>,
}

/// Nearly every word has one part, which then takes no allocation of its own.
#[derive(Clone, Debug, Default, PartialEq)]
enum Parts {
    #[default]
    None,
    One(Part),
    Many(Vec<Part>),
}

impl Parts {
    fn push(&mut self, part: Part) {
        *self = match std::mem::take(self) {
            Self::None => Self::One(part),
            Self::One(first) => Self::Many(vec![first, part]),
            Self::Many(mut parts) => {
                parts.push(part);
                Self::Many(parts)
            }
        }
    }

    fn last_mut(&mut self) -> Option<&mut Part> {
        match self {
            Self::None => None,
            Self::One(part) => Some(part),
            Self::Many(parts) => parts.last_mut(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// Short text takes no allocation, and copies of long text share one.
    Bytes(EcoBytes),
    /// A pattern that was not expanded, because its matches are too many or not knowable.
    Glob(EcoBytes),
    Unknown(Unknown),
}

impl Part {
    /// `EcoBytes::from` would copy long text a byte at a time.
    fn copy_of(bytes: &[u8]) -> Self {
        let mut copy = EcoBytes::with_capacity(bytes.len());
        copy.extend_from_slice(bytes);
        Self::Bytes(copy)
    }
}

/// What is still known about text that is not.
#[derive(Clone, Debug, PartialEq)]
pub enum Unknown {
    /// Anything, including nothing and several fields.
    Any,
    /// A number or a plain name, such as `$$` or `$(date +%s)`: not empty, no slash, no option.
    Name,
    /// A name that `mktemp` makes up. Equal numbers are the same name.
    Fresh(u32),
    /// Paths that a search lists. The search is carried out only if a verdict depends on it.
    Paths(Rc<Search>),
    /// Shell code that a local tool prints to set itself up, as `ssh-agent` does.
    Setup,
}

impl Word {
    pub fn unknown(kind: Unknown) -> Self {
        Self { parts: Parts::One(Part::Unknown(kind)), ..Self::default() }
    }

    pub fn any() -> Self {
        Self::unknown(Unknown::Any)
    }

    /// The search, if the word is nothing but what that lists.
    pub fn listing(&self) -> Option<&Search> {
        match self.parts() {
            [Part::Unknown(Unknown::Paths(search))] => Some(search),
            _ => None,
        }
    }

    /// See [`Search::is_screened`].
    pub fn note_screened(&self) {
        if let Some(search) = self.listing() {
            search.is_screened.set(true);
        }
    }

    pub fn tainted(mut self, taint: &Taint) -> Self {
        self.taint.absorb(taint);
        self
    }

    pub fn parts(&self) -> &[Part] {
        match &self.parts {
            Parts::None => &[],
            Parts::One(part) => std::slice::from_ref(part),
            Parts::Many(parts) => parts,
        }
    }

    /// The same taint and provenance, without the text.
    pub fn blank(&self) -> Self {
        Self { parts: Parts::None, taint: self.taint.clone(), matched: self.matched.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.parts().is_empty()
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let size = |part: &Part| match part {
            Part::Bytes(bytes) | Part::Glob(bytes) => bytes.len(),
            Part::Unknown(_) => 4 * size_of::<Part>(),
        };
        self.parts().iter().map(size).sum()
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        match self.parts.last_mut() {
            Some(Part::Bytes(last)) => last.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => self.parts.push(Part::copy_of(bytes)),
        }
    }

    pub fn push(&mut self, part: Part) {
        match (&part, self.parts().last()) {
            (Part::Bytes(bytes), Some(Part::Bytes(_))) => self.push_bytes(bytes),
            (Part::Bytes(bytes), _) if bytes.is_empty() => {}
            (Part::Unknown(Unknown::Any), Some(Part::Unknown(Unknown::Any))) => {}
            _ => self.parts.push(part),
        }
    }

    pub fn append(&mut self, other: &Self) {
        if self.is_empty() {
            self.parts.clone_from(&other.parts);
        } else {
            other.parts().iter().for_each(|part| self.push(part.clone()));
        }
        self.taint.absorb(&other.taint);
        if self.matched.is_none() {
            self.matched.clone_from(&other.matched);
        }
    }

    pub fn join<'a>(words: impl IntoIterator<Item = &'a Self>, separator: &[u8]) -> Self {
        let mut joined = Self::default();
        for (index, word) in words.into_iter().enumerate() {
            if index > 0 {
                joined.push_bytes(separator);
            }
            joined.append(word);
        }
        joined
    }

    /// The whole text, if all of it is known.
    pub fn known(&self) -> Option<&[u8]> {
        match self.parts() {
            [] => Some(b""),
            [Part::Bytes(bytes)] => Some(bytes),
            _ => None,
        }
    }

    /// The whole text, if all of it is known and is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.known()?).ok()
    }

    pub fn is(&self, text: &str) -> bool {
        self.known() == Some(text.as_bytes())
    }

    /// The known bytes that the word starts with.
    pub fn prefix(&self) -> &[u8] {
        match self.parts().first() {
            Some(Part::Bytes(bytes)) => bytes,
            _ => b"",
        }
    }

    /// The word without the first `count` bytes of its [`prefix`](Self::prefix).
    pub fn skip(&self, count: usize) -> Self {
        let mut rest = self.blank();
        rest.push_bytes(self.prefix().get(count..).unwrap_or_default());
        let known = usize::from(!self.prefix().is_empty());
        self.parts().iter().skip(known).for_each(|part| rest.parts.push(part.clone()));
        rest
    }

    /// The word cut at each known byte that `is_separator` accepts. Empty pieces stay.
    pub fn split(&self, is_separator: impl Fn(u8) -> bool) -> Vec<Self> {
        let blank = Self { taint: self.taint.clone(), ..Self::default() };
        let mut pieces = Vec::new();
        let mut piece = blank.clone();
        for part in self.parts() {
            let Part::Bytes(bytes) = part else {
                piece.push(part.clone());
                continue;
            };
            for (index, run) in bytes.split(|&byte| is_separator(byte)).enumerate() {
                if index > 0 {
                    pieces.push(std::mem::replace(&mut piece, blank.clone()));
                }
                piece.push_bytes(run);
            }
        }
        pieces.push(piece);
        pieces
    }

    /// The word with each known occurrence of `needle` replaced. It is unknown if that adds more than
    /// any argument can hold.
    pub fn replace(&self, needle: &[u8], by: &Self) -> Self {
        const LONGEST_ARGUMENT: usize = 128 << 10;
        let mut added = 0;
        let mut replaced = Self { taint: self.taint.clone(), ..Self::default() };
        for part in self.parts() {
            match part {
                Part::Bytes(bytes) if !needle.is_empty() => {
                    for (index, piece) in bytes.split_str(needle).enumerate() {
                        if index > 0 {
                            added += by.size();
                            replaced.append(by);
                        }
                        if added > LONGEST_ARGUMENT {
                            return Self::any().tainted(&replaced.taint);
                        }
                        replaced.push_bytes(piece);
                    }
                }
                _ => replaced.push(part.clone()),
            }
        }
        replaced
    }

    /// Whether some of it could be anything at all.
    pub fn is_open(&self) -> bool {
        self.parts().contains(&Part::Unknown(Unknown::Any))
    }

    /// The text with a stand-in for each unknown plain name, if nothing else is unknown.
    pub fn with_stand_ins(&self) -> Option<Cow<'_, [u8]>> {
        if let Some(bytes) = self.known() {
            return Some(Cow::Borrowed(bytes));
        }
        let mut text = Vec::new();
        for part in self.parts() {
            match part {
                Part::Bytes(bytes) => text.extend_from_slice(bytes),
                Part::Unknown(Unknown::Name) => text.extend_from_slice(b"XXXXXX"),
                Part::Unknown(Unknown::Fresh(id)) => text.extend(format!("XXXXXX{id}").bytes()),
                _ => return None,
            }
        }
        Some(Cow::Owned(text))
    }

    /// [`with_stand_ins`](Self::with_stand_ins), as a path.
    pub fn to_path(&self) -> Option<PathBuf> {
        Some(paths::from_bytes(&self.with_stand_ins()?).into())
    }

    /// The absolute path that this word names when it is used in the folder `cwd`.
    pub fn to_path_in(&self, cwd: &Self) -> Option<PathBuf> {
        let path = self.with_stand_ins()?;
        if path.starts_with(b"/") {
            return Some(paths::from_bytes(&path).into());
        }
        Some(paths::join(paths::from_bytes(&cwd.with_stand_ins()?), paths::from_bytes(&path)))
    }
}

impl From<Vec<u8>> for Word {
    fn from(bytes: Vec<u8>) -> Self {
        bytes.as_slice().into()
    }
}

impl From<&[u8]> for Word {
    fn from(bytes: &[u8]) -> Self {
        let parts = if bytes.is_empty() { Parts::None } else { Parts::One(Part::copy_of(bytes)) };
        Self { parts, ..Self::default() }
    }
}

impl From<&str> for Word {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Path> for Word {
    fn from(path: &Path) -> Self {
        paths::as_bytes(path).into()
    }
}

/// For people: lossy, with `<unknown>` for what is not known. Never parse this back.
impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().iter().try_for_each(|part| match part {
            Part::Bytes(bytes) | Part::Glob(bytes) => out.write_str(&bytes.to_str_lossy()),
            Part::Unknown(_) => out.write_str("<unknown>"),
        })
    }
}
