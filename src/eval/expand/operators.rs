//! The operators of `${...}` that cut, replace and transform text.

use bstr::ByteSlice;

use super::parameter::Found;
use crate::eval::Evaluator;
use crate::eval::state::{Flags, Key, Opt, Space, State};
use crate::eval::text::{self, WordExt};
use crate::eval::variables::Place;
use crate::model::pattern::{self, Pattern, boundaries};
use crate::model::{MAX_TEXT, Word};
use crate::syntax::{Anchor, Operation, Piece, escapes};

impl Evaluator<'_> {
    pub(super) fn operate(
        &mut self,
        state: &mut State,
        place: Option<&Place>,
        found: Found,
        operation: &Operation,
    ) -> Found {
        match operation {
            Operation::Value
            | Operation::Length
            | Operation::Names { .. }
            | Operation::Default { .. } => found,
            Operation::Invalid(word) => Found::Text(text::derived([&self.text(state, word)])),
            Operation::Remove { suffix, longest, pattern } => {
                let pattern = self.compile(state, pattern, false);
                found.map(|word| self.remove(word, pattern.as_ref(), *suffix, *longest))
            }
            Operation::Replace { anchor, pattern, replacement } => {
                let pattern = self.compile(state, pattern, state.options.must(Opt::NoCaseMatch));
                let replacement = self.escaped(state, replacement);
                let template = self.holes.encode(&replacement);
                found.map(|word| {
                    let edited = self.edit(word, |this, text| {
                        this.replace(text, pattern.as_ref()?, *anchor, &template)
                    });
                    edited.tainted(&replacement.taint)
                })
            }
            Operation::Slice { offset, length } => {
                let mut evaluate = |word: &[Piece]| {
                    let expression = self.text(state, word);
                    self.arithmetic(state, &expression).to_integer()
                };
                let (offset, length) =
                    (evaluate(offset), length.as_deref().map_or(Some(i64::MAX), evaluate));
                self.slice(state, place, found, offset.zip(length))
            }
            Operation::Case { operator, all, pattern } => {
                let pattern = if pattern.is_empty() {
                    Some(Pattern::new(b"?", Default::default()))
                } else {
                    self.compile(state, pattern, false)
                };
                found.map(|word| {
                    self.edit(word, |this, text| {
                        this.change_case(text, pattern.as_ref()?, *operator, *all)
                    })
                })
            }
            Operation::Transform(letter) => self.transform(state, place, found, *letter),
        }
    }

    fn compile(
        &mut self,
        state: &mut State,
        pattern: &[Piece],
        ignore_case: bool,
    ) -> Option<Pattern> {
        let options = pattern::Options { ignore_case, ..self.pattern_options(state) };
        let pattern = self.pattern(state, pattern);
        self.spend(pattern.size());
        Some(Pattern::new(pattern.known()?, options))
    }

    /// Edits the known text of a word, and carries its unknown parts through.
    fn edit(
        &mut self,
        word: &Word,
        change: impl FnOnce(&mut Self, &[u8]) -> Option<Vec<u8>>,
    ) -> Word {
        let text = self.holes.encode(&text::without_listings(word));
        match self.spare(text.len() / 4).then(|| change(self, &text)).flatten() {
            Some(edited) => self.afford(text::concat([&word.blank(), &self.holes.decode(&edited)])),
            None if word.is_empty() => word.clone(),
            None => text::derived([word]),
        }
    }

    fn remove(
        &mut self,
        word: &Word,
        pattern: Option<&Pattern>,
        suffix: bool,
        longest: bool,
    ) -> Word {
        let mut removed = None;
        let kept = self.edit(word, |this, text| {
            let pattern = pattern?;
            let (gone, kept) = if suffix {
                let mut starts = boundaries(text);
                if !longest {
                    starts.reverse();
                }
                let start = this.metered(|work| {
                    for &start in &starts {
                        if pattern.matches(text.get(start..)?, work)? {
                            return Some(start);
                        }
                    }
                    Some(text.len())
                })?;
                (text.get(start..)?, text.get(..start)?)
            } else {
                let ends = this.metered(|work| pattern.prefixes(text, work))?;
                text.split_at(*if longest { ends.last() } else { ends.first() }.unwrap_or(&0))
            };
            removed = Some(gone.to_vec());
            Some(kept.to_vec())
        });
        // The shortest match may have ended inside unknown text, and a longer one may lie in it.
        let unsure = removed.is_some_and(|removed| match longest {
            true => !suffix && kept.is_loose(),
            false => self.holes.decode(&removed).is_loose(),
        });
        match (unsure, suffix) {
            (false, _) => kept,
            (true, true) => text::concat([&kept, &Word::any()]),
            (true, false) => text::concat([
                &word.blank(),
                &Word::any(),
                &kept.skip(if longest { kept.prefix().len() } else { 0 }),
            ]),
        }
    }

    fn replace(
        &mut self,
        text: &[u8],
        pattern: &Pattern,
        anchor: Anchor,
        template: &[u8],
    ) -> Option<Vec<u8>> {
        let anchored = matches!(anchor, Anchor::Start | Anchor::End);
        let (mut out, mut done) = (Vec::new(), 0);
        self.metered(|work| {
            for start in boundaries(text) {
                if start < done || out.len() > MAX_TEXT {
                    continue;
                }
                let rest = text.get(start..)?;
                let length = pattern.prefixes(rest, work)?.pop().filter(|&length| match anchor {
                    Anchor::End => length == rest.len(),
                    _ => anchored || length > 0 || text.is_empty() && pattern.literal().is_none(),
                });
                if let Some(length) = length {
                    out.extend_from_slice(text.get(done..start)?);
                    fill(&mut out, template, rest.get(..length)?);
                    done = start + length;
                }
                if anchor == Anchor::Start || length.is_some() && anchor != Anchor::All {
                    break;
                }
            }
            Some(())
        })?;
        out.extend_from_slice(text.get(done..)?);
        Some(out)
    }

    fn change_case(
        &mut self,
        text: &[u8],
        pattern: &Pattern,
        operator: u8,
        all: bool,
    ) -> Option<Vec<u8>> {
        let mut out = Vec::new();
        for (index, (start, end, character)) in text.char_indices().enumerate() {
            let bytes = text.get(start..end)?;
            out.extend(match operator {
                _ if index > 0 && !all || !self.metered(|work| pattern.matches(bytes, work))? => {
                    bytes.to_vec()
                }
                b'^' => bytes.to_uppercase(),
                b'~' if character.is_lowercase() => bytes.to_uppercase(),
                _ => bytes.to_lowercase(),
            });
        }
        Some(out)
    }

    /// `bounds` is the offset and the length, if they are known.
    fn slice(
        &mut self,
        state: &mut State,
        place: Option<&Place>,
        found: Found,
        bounds: Option<(i64, i64)>,
    ) -> Found {
        let Found::List { mut fields, joined } = found else {
            return found.map(|word| {
                let cut = self.spare(word.size() / 4).then(|| slice_text(word, bounds));
                cut.flatten().unwrap_or_else(|| text::derived([word]))
            });
        };
        let positional = place.is_some_and(|place| place.subscript.is_none());
        let array = place.and_then(|place| self.array_at(state, place.clone())).unwrap_or_default();
        if positional && bounds.is_some_and(|(offset, _)| offset == 0) {
            fields.words.insert(0, self.name.clone());
            fields.loose_from = fields.loose_from.map(|from| from + 1);
        }
        let start = bounds.and_then(|(offset, _)| match offset {
            ..0 if fields.loose_from.is_some() => None,
            ..0 => Some(usize::try_from(array.end().saturating_add(offset)).unwrap_or(usize::MAX)),
            _ => usize::try_from((offset - i64::from(positional)).max(0)).ok(),
        });
        let fields = match (start, bounds) {
            (Some(start), Some((_, length))) => {
                // An array may have gaps, so the start is a key and not a position.
                let first = Key::Index(i64::try_from(start).unwrap_or(i64::MAX));
                let before =
                    array.items().filter(|(key, _)| (&Key::Index(0)..&first).contains(key)).count();
                let mut rest = fields.skip(if fields.loose_from.is_some() {
                    before.max(start)
                } else {
                    before
                });
                let length = usize::try_from(length).unwrap_or(0);
                if rest.loose_from.is_none_or(|from| length <= from) {
                    rest.words.truncate(length);
                    rest.loose_from = None;
                }
                rest
            }
            _ => fields.blurred(),
        };
        Found::List { fields, joined }
    }

    fn transform(
        &mut self,
        state: &mut State,
        place: Option<&Place>,
        found: Found,
        letter: u8,
    ) -> Found {
        let name = place.map_or(&[][..], |place| &place.name);
        found.map(|word| match letter {
            b'Q' | b'K' | b'k' => text::quote(word),
            b'E' => word.map_bytes(escapes::ansi_c),
            b'U' => word.map_bytes(ByteSlice::to_uppercase),
            b'L' => word.map_bytes(ByteSlice::to_lowercase),
            b'u' => self.edit(word, |this, text| {
                this.change_case(text, &Pattern::new(b"?", Default::default()), b'^', false)
            }),
            b'P' => self.prompt(state, word),
            b'A' => text::concat([&name.into(), &"=".into(), &text::quote(word)]),
            b'a' => {
                let flags = self.summary(state, Space::Variable, name).flags;
                let letters = Flags::LETTERS.iter().filter(|(_, flag)| flags.has(*flag));
                letters.map(|(letter, _)| *letter).collect::<Vec<_>>().into()
            }
            _ => text::derived([word]),
        })
    }
}

/// Adds a replacement, in which `&` is what was `matched`.
fn fill(out: &mut Vec<u8>, mut template: &[u8], matched: &[u8]) {
    while out.len() <= MAX_TEXT {
        template = match template {
            [] => return,
            [b'&', rest @ ..] => {
                out.extend_from_slice(matched);
                rest
            }
            [b'\\', byte, rest @ ..] if byte.is_ascii_punctuation() => {
                out.push(*byte);
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

fn slice_text(word: &Word, bounds: Option<(i64, i64)>) -> Option<Word> {
    if word.is_empty() {
        return Some(word.clone());
    }
    let (offset, length) = bounds?;
    let (text, starts) = (word.prefix(), boundaries(word.prefix()));
    let count = i64::try_from(starts.len() - 1).ok()?;
    let first = if offset < 0 { count.saturating_add(offset) } else { offset };
    let end = if length < 0 { count.saturating_add(length) } else { first.saturating_add(length) };
    if word.known().is_none() && (offset < 0 || length < 0 || end > count) {
        let is_number = word.is_number() && length > 0;
        return is_number.then(|| word.clone());
    }
    let at = |index: i64| starts.get(usize::try_from(index.min(count)).ok()?).copied();
    let cut = at(first).zip(at(end)).and_then(|(first, end)| text.get(first..end));
    Some(text::concat([&word.blank(), &cut.unwrap_or_default().into()]))
}
