//! Splitting the results of expansions into fields.

use std::mem;

use super::{Chunk, Mode};
use crate::eval::Evaluator;
use crate::eval::state::{Fields, State};
use crate::eval::text;
use crate::model::{Part, Word};

/// The value of `$IFS`.
pub struct Separators(Vec<u8>);

impl Separators {
    pub fn holds(&self, byte: u8) -> bool {
        self.0.contains(&byte)
    }

    /// A run of these is one separator, and at either end it is none.
    pub fn is_blank(&self, byte: u8) -> bool {
        matches!(byte, b' ' | b'\t' | b'\n') && self.holds(byte)
    }

    /// What `"$*"` puts between its words.
    pub fn first(&self) -> &[u8] {
        self.0.get(..bstr::decode_utf8(&self.0).1).unwrap_or_default()
    }
}

/// One field, before it is matched against files.
#[derive(Default)]
pub(super) struct Field {
    /// Each part, and whether it was quoted.
    pub parts: Vec<(Part, bool)>,
    /// No text, only the taint and provenance.
    pub blank: Word,
    /// Even if it is empty, as `""` is.
    present: bool,
}

impl Field {
    fn push(&mut self, part: Option<Part>, quoted: bool, from: &Word) {
        self.parts.extend(part.map(|part| (part, quoted)));
        self.blank.append(&from.blank());
        self.present = true;
    }

    pub fn word(self) -> Word {
        let mut word = self.blank;
        self.parts.into_iter().for_each(|(part, _)| word.push(part));
        word
    }
}

impl Evaluator<'_> {
    /// `None` if they are not known.
    pub fn separators(&mut self, state: &mut State) -> Option<Separators> {
        let tested = self.notes.tested.take();
        let value = self.variable(state, "IFS");
        self.notes.tested = tested;
        let mut bytes = value.as_ref().map_or(Some(&b" \t\n"[..]), Word::known)?.to_vec();
        if bytes.len() > 256 {
            let mut seen = std::collections::HashSet::new();
            bytes.retain(|&byte| seen.insert(byte));
        }
        Some(Separators(bytes))
    }

    pub(super) fn split(&mut self, state: &mut State, chunks: Vec<Chunk>, fields: &mut Fields) {
        let splits =
            |chunk: &Chunk| matches!(chunk, Chunk::Text(word, Mode::Split) if !word.is_empty());
        let separators = if chunks.iter().any(splits) { self.separators(state) } else { None };
        let mut field = Field::default();
        // Whether blanks have just ended a field, so that a separator after them ends no other.
        let mut after_blanks = false;
        for chunk in chunks {
            let (word, mode) = match chunk {
                Chunk::Text(word, mode) => (word, mode),
                Chunk::Break => {
                    self.end_field(state, &mut field, fields);
                    continue;
                }
                Chunk::Loose => {
                    fields.loosen();
                    continue;
                }
            };
            let is_unknown = mode == Mode::Split
                && !word.is_empty()
                && (separators.is_none() || !self.spare(word.size()));
            let word = if is_unknown { text::derived([&word]) } else { word };
            if mode == Mode::Quoted {
                field.push(None, true, &word);
            }
            for part in word.parts() {
                let (Part::Bytes(bytes), Mode::Split, Some(separators)) = (part, mode, &separators)
                else {
                    if mode != Mode::Quoted && text::is_loose(part) {
                        fields.loosen();
                    }
                    field.push(Some(part.clone()), mode == Mode::Quoted, &word);
                    continue;
                };
                for run in bytes.split_inclusive(|&byte| separators.holds(byte)) {
                    let separator = run.last().copied().filter(|&byte| separators.holds(byte));
                    let text =
                        run.get(..run.len() - usize::from(separator.is_some())).unwrap_or_default();
                    if !text.is_empty() {
                        field.push(Some(Part::Bytes(text.into())), false, &word);
                    }
                    let Some(separator) = separator else { break };
                    let is_blank = separators.is_blank(separator);
                    let ended_one = field.present;
                    field.present |= !is_blank && !after_blanks;
                    after_blanks = is_blank && (ended_one || after_blanks);
                    if !self.end_field(state, &mut field, fields) {
                        return;
                    }
                }
            }
        }
        self.end_field(state, &mut field, fields);
    }

    /// False if the budget has run out.
    fn end_field(&mut self, state: &mut State, field: &mut Field, fields: &mut Fields) -> bool {
        let field = mem::take(field);
        if !field.present {
            return true;
        }
        if !self.spend(16) {
            fields.loosen();
            fields.words.push(text::derived([&field.blank]));
            return false;
        }
        self.glob(state, field, fields);
        true
    }
}
