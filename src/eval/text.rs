//! Working with text of which only some is known.

use bstr::ByteSlice;

use crate::model::{Part, Taint, Unknown, Word, paths};

/// Copying this many bytes costs one step.
const BYTES_PER_STEP: usize = 48;

pub trait WordExt {
    /// The steps that it takes to copy.
    fn weight(&self) -> usize;
    /// Whether it is digits, or an unknown that may as well be.
    fn is_number(&self) -> bool;
    fn to_integer(&self) -> Option<i64>;
    /// Whether it is empty, if that is known.
    fn emptiness(&self) -> Option<bool>;
    /// Whether it can stand for any number of words.
    fn is_loose(&self) -> bool;
    /// The word with `change` applied to each run of known bytes.
    fn map_bytes(&self, change: impl FnMut(&[u8]) -> Vec<u8>) -> Word;
    /// The word without the known bytes at its end that `trims` accepts.
    fn trim_end(&self, trims: impl Fn(u8) -> bool) -> Word;
}

impl WordExt for Word {
    fn weight(&self) -> usize {
        1 + self.size() / BYTES_PER_STEP
    }

    fn is_number(&self) -> bool {
        self.to_integer().is_some() || self.parts() == [Part::Unknown(Unknown::Name)]
    }

    fn to_integer(&self) -> Option<i64> {
        self.as_str()?.trim_ascii().parse().ok()
    }

    fn emptiness(&self) -> Option<bool> {
        let vague = self.parts().iter().all(is_loose);
        if self.is_empty() { Some(true) } else { (!vague).then_some(false) }
    }

    fn is_loose(&self) -> bool {
        self.parts().iter().any(is_loose)
    }

    fn map_bytes(&self, mut change: impl FnMut(&[u8]) -> Vec<u8>) -> Word {
        let mut changed = self.blank();
        for part in self.parts() {
            changed.push(match part {
                Part::Bytes(bytes) => Part::Bytes(change(bytes).into()),
                other => other.clone(),
            });
        }
        changed
    }

    fn trim_end(&self, trims: impl Fn(u8) -> bool) -> Word {
        let Some((Part::Bytes(last), before)) = self.parts().split_last() else {
            return self.clone();
        };
        if !last.last().is_some_and(|&byte| trims(byte)) {
            return self.clone();
        }
        let mut trimmed = self.blank();
        before.iter().for_each(|part| trimmed.push(part.clone()));
        let kept = last.iter().rposition(|&byte| !trims(byte)).map_or(0, |at| at + 1);
        trimmed.push_bytes(last.get(..kept).unwrap_or_default());
        trimmed
    }
}

pub fn is_loose(part: &Part) -> bool {
    !matches!(part, Part::Bytes(_) | Part::Unknown(Unknown::Name | Unknown::Fresh(_)))
}

pub fn name() -> Word {
    Word::unknown(Unknown::Name)
}

/// A name that no file has, for a variable in a branch that bash will not take.
pub fn unused_name() -> Word {
    Word::unknown(Unknown::Fresh(u32::MAX))
}

/// A number, which may not be known.
pub fn number(value: Option<impl ToString>) -> Word {
    value.map_or_else(name, |value| value.to_string().into_bytes().into())
}

pub fn concat<const N: usize>(words: [&Word; N]) -> Word {
    Word::join(words, b"")
}

pub fn line(mut word: Word) -> Word {
    word.push_bytes(b"\n");
    word
}

pub fn taint_of<'a>(words: impl IntoIterator<Item = &'a Word>) -> Taint {
    let mut taint = Taint::default();
    words.into_iter().for_each(|word| taint.absorb(&word.taint));
    taint
}

/// Unknown text that was computed from `words`.
pub fn derived<'a>(words: impl IntoIterator<Item = &'a Word>) -> Word {
    Word::any().tainted(&taint_of(words))
}

/// One word that covers all of `words`: a number, or something in the folder that they share.
pub fn summarize(words: Vec<&Word>) -> Word {
    let Some(&first) = words.first() else { return Word::default() };
    let mut summary = Word::default().tainted(&taint_of(words.iter().copied()));
    if words.iter().all(|word| word.parts() == first.parts()) {
        summary.append(first);
    } else if words.iter().all(|word| word.is_number()) {
        summary.append(&name());
    } else {
        let shared = words.iter().fold(first.prefix(), |shared, word| {
            let length = shared.iter().zip(word.prefix()).take_while(|(a, b)| a == b).count();
            shared.get(..length).unwrap_or_default()
        });
        let climbs = |part: &Part| matches!(part, Part::Bytes(bytes) if bytes.contains_str(".."));
        let is_path = |word: &&Word| {
            !word.parts().iter().any(climbs) && word.prefix().find_byteset(b" \t\n").is_none()
        };
        if words.iter().all(is_path) {
            summary.push_bytes(folder_of(shared));
        }
        summary.append(&Word::any());
    }
    summary
}

/// `path` up to and including its last slash.
pub fn folder_of(path: &[u8]) -> &[u8] {
    path.get(..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)).unwrap_or_default()
}

/// `word`, with each listing and pattern reduced to the folder that it lies in. Text that is cut
/// or edited no longer names the same files.
pub fn without_listings(word: &Word) -> Word {
    let mut plain = word.blank();
    for part in word.parts() {
        if let Part::Unknown(Unknown::Paths(search)) = part
            && let [(root, _)] = search.roots.as_slice()
        {
            plain.push_bytes(paths::as_bytes(&root.join("")));
        }
        plain.push(if is_loose(part) { Part::Unknown(Unknown::Any) } else { part.clone() });
    }
    plain
}

/// A command that tests a search's output has thought of its being empty.
pub fn note_tested(word: &Word) {
    if let Some(search) = word.listing() {
        search.may_be_empty.set(false);
    }
    word.note_screened();
}

/// The word in single quotes, so that the shell reads it back as it is.
pub fn quote(word: &Word) -> Word {
    let mark = Word::from("'");
    concat([&mark, &word.map_bytes(|bytes| bytes.replace("'", r"'\''")), &mark])
}

/// Lets partly unknown text pass through code that works on bytes, such as the parser. Each
/// unknown part is written as a NUL, which no shell string holds, and a character that numbers it.
#[derive(Default)]
pub struct Holes(Vec<Word>);

const FIRST_HOLE: u32 = 0xf_0000;

impl Holes {
    pub fn encode(&mut self, word: &Word) -> Vec<u8> {
        let mut text = Vec::new();
        for part in word.parts() {
            match part {
                Part::Bytes(bytes) => {
                    bytes.split(|&byte| byte == 0).for_each(|run| text.extend(run))
                }
                _ => {
                    let mut hole = Word::default().tainted(&word.taint);
                    hole.push(part.clone());
                    text.extend(self.mark(hole));
                }
            }
        }
        text
    }

    pub fn mark(&mut self, hole: Word) -> Vec<u8> {
        let number = u32::try_from(self.0.len()).ok().and_then(|n| FIRST_HOLE.checked_add(n));
        let Some(character) = number.and_then(char::from_u32) else { return vec![0] };
        self.0.push(hole);
        format!("\0{character}").into_bytes()
    }

    pub fn decode(&self, text: &[u8]) -> Word {
        if !text.contains(&0) {
            return text.into();
        }
        let mut runs = text.split(|&byte| byte == 0);
        let mut word = Word::from(runs.next().unwrap_or_default());
        for run in runs {
            let (character, length) = bstr::decode_utf8(run);
            let number = character.and_then(|c| u32::from(c).checked_sub(FIRST_HOLE));
            word.append(number.and_then(|n| self.0.get(n as usize)).unwrap_or(&Word::any()));
            word.push_bytes(run.get(number.map_or(0, |_| length)..).unwrap_or_default());
        }
        word
    }
}
