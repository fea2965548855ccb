//! Shell patterns, as `case`, globs and `find -name` match them.
//!
//! Matching carries the set of positions that the pattern so far can reach, so it never
//! backtracks.

use std::collections::{BTreeSet, HashMap};

use super::MAX_DEPTH;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub ignore_case: bool,
    pub extended: bool,
}

/// Whether all of `text` matches. A backslash quotes; `/` and `.` are ordinary. A match that is
/// too costly to decide counts as one.
pub fn matches(pattern: &[u8], text: &[u8], options: Options) -> bool {
    Pattern::new(pattern, options).matches(text, &mut 10_000_000).unwrap_or(true)
}

/// Adds `text` to a pattern so that it matches only itself.
pub fn push_literal(pattern: &mut Vec<u8>, text: &[u8]) {
    for &byte in text {
        if b"\\*?[]()|!^-+@".contains(&byte) {
            pattern.push(b'\\');
        }
        pattern.push(byte);
    }
}

#[derive(Clone, Debug)]
pub struct Pattern {
    items: Vec<Item>,
    ignore_case: bool,
}

#[derive(Clone, Debug)]
enum Item {
    Text(Vec<u8>),
    AnyCharacter,
    AnyText,
    Set {
        negated: bool,
        members: Vec<Member>,
    },
    /// One of `?*+@!`, and its alternatives.
    Group(u8, Vec<Vec<Item>>),
}

#[derive(Clone, Debug)]
enum Member {
    Range(char, char),
    Class(fn(char) -> bool),
}

impl Pattern {
    pub fn new(pattern: &[u8], options: Options) -> Self {
        let mut reader = Reader { rest: pattern, extended: options.extended, sets: true };
        let items = reader.sequence(0).unwrap_or_else(|| {
            // A group that never closes is plain text.
            Reader { rest: pattern, extended: false, sets: true }.sequence(0).unwrap_or_default()
        });
        Self { items, ignore_case: options.ignore_case }
    }

    /// The only text that matches, if the pattern has nothing special in it.
    pub fn literal(&self) -> Option<&[u8]> {
        match self.items.as_slice() {
            [] => Some(b""),
            [Item::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// Whether it spells out a leading dot, as it must to match a hidden file.
    pub fn starts_with_dot(&self) -> bool {
        fn dotted(items: &[Item]) -> bool {
            match items.first() {
                Some(Item::Text(text)) => text.starts_with(b"."),
                Some(Item::Group(kind, choices)) => {
                    *kind != b'!' && choices.iter().any(|c| dotted(c))
                }
                _ => false,
            }
        }
        dotted(&self.items)
    }

    /// Whether all of `text` matches, or `None` if finding out takes more than `work` steps.
    pub fn matches(&self, text: &[u8], work: &mut usize) -> Option<bool> {
        Some(self.prefixes(text, work)?.last() == Some(&text.len()))
    }

    /// The lengths of the prefixes of `text` that match, shortest first.
    pub fn prefixes(&self, text: &[u8], work: &mut usize) -> Option<Vec<usize>> {
        let mut run = Run { text, ignore_case: self.ignore_case, work, groups: None };
        run.sequence(&self.items, vec![0])
    }
}

/// The first character of `text` and its length. A stray byte is a character of its own.
fn first_character(text: &[u8]) -> Option<(char, usize)> {
    let byte = *text.first()?;
    Some(match bstr::decode_utf8(text) {
        (Some(character), length) => (character, length),
        (None, _) => (char::from_u32(0x10_ff00 + u32::from(byte))?, 1),
    })
}

/// Where each character of `text` starts, and where the last ends.
pub fn boundaries(text: &[u8]) -> Vec<usize> {
    let (mut all, mut at) = (Vec::with_capacity(text.len() + 1), 0);
    all.push(0);
    while let Some((_, length)) = text.get(at..).and_then(first_character) {
        at += length;
        all.push(at);
    }
    all
}

struct Reader<'a> {
    rest: &'a [u8],
    extended: bool,
    /// False once a `[` has been found never to close, so that no later one searches again.
    sets: bool,
}

impl Reader<'_> {
    fn sequence(&mut self, depth: usize) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        loop {
            let (byte, after) = match *self.rest {
                [] | [b'|' | b')', ..] if depth > 0 => return Some(items),
                [] => return Some(items),
                [kind @ (b'?' | b'*' | b'+' | b'@' | b'!'), b'(', ref after @ ..]
                    if self.extended =>
                {
                    self.rest = after;
                    items.push(Item::Group(kind, self.choices(depth + 1)?));
                    continue;
                }
                [b'\\', byte, ref after @ ..] => (byte, after),
                [byte, ref after @ ..] => {
                    self.rest = after;
                    let item = match byte {
                        b'*' if matches!(items.last(), Some(Item::AnyText)) => continue,
                        b'*' => Some(Item::AnyText),
                        b'?' => Some(Item::AnyCharacter),
                        b'[' if self.sets => self.set(),
                        _ => None,
                    };
                    if let Some(item) = item {
                        items.push(item);
                        continue;
                    }
                    self.sets &= byte != b'[';
                    (byte, after)
                }
            };
            self.rest = after;
            match items.last_mut() {
                Some(Item::Text(text)) => text.push(byte),
                _ => items.push(Item::Text(vec![byte])),
            }
        }
    }

    fn choices(&mut self, depth: usize) -> Option<Vec<Vec<Item>>> {
        let mut choices = Vec::new();
        if depth > MAX_DEPTH {
            return None;
        }
        loop {
            choices.push(self.sequence(depth)?);
            if *self.rest.split_off_first()? == b')' {
                return Some(choices);
            }
        }
    }

    fn set(&mut self) -> Option<Item> {
        let negated = self.rest.split_off_first_if(b"!^");
        let mut members = Vec::new();
        while members.is_empty() || !self.rest.split_off_first_if(b"]") {
            if let Some(name) = self.bracketed(b':') {
                members.push(Member::Class(class(name)));
                continue;
            }
            let low = self.set_character()?;
            let is_range = !self.rest.starts_with(b"-]") && self.rest.split_off_first_if(b"-");
            members.push(Member::Range(low, if is_range { self.set_character()? } else { low }));
        }
        Some(Item::Set { negated, members })
    }

    fn set_character(&mut self) -> Option<char> {
        if let Some(name) = self.bracketed(b'.') {
            return Some(first_character(name).map_or('\0', |(character, _)| character));
        }
        if let Some(name) = self.bracketed(b'=') {
            return Some(first_character(name).map_or('\0', |(character, _)| character));
        }
        self.rest.split_off_first_if(b"\\");
        let (character, length) = first_character(self.rest)?;
        self.rest = self.rest.get(length..)?;
        Some(character)
    }

    /// The name in `[:name:]` and its kind.
    fn bracketed(&mut self, mark: u8) -> Option<&[u8]> {
        let inner = self.rest.strip_prefix(&[b'[', mark])?;
        let length = inner.windows(2).take(24).position(|pair| pair == [mark, b']'])?;
        self.rest = inner.get(length + 2..)?;
        inner.get(..length)
    }
}

trait SplitIf {
    fn split_off_first_if(&mut self, one_of: &[u8]) -> bool;
}

impl SplitIf for &[u8] {
    fn split_off_first_if(&mut self, one_of: &[u8]) -> bool {
        self.first().is_some_and(|byte| one_of.contains(byte)) && self.split_off_first().is_some()
    }
}

fn class(name: &[u8]) -> fn(char) -> bool {
    match name {
        b"alnum" => char::is_alphanumeric,
        b"alpha" => char::is_alphabetic,
        b"ascii" => |c| c.is_ascii(),
        b"blank" => |c| c == ' ' || c == '\t',
        b"cntrl" => char::is_control,
        b"digit" => |c| c.is_ascii_digit(),
        b"graph" => |c| !c.is_control() && !c.is_whitespace(),
        b"lower" => char::is_lowercase,
        b"print" => |c| !c.is_control(),
        b"punct" => |c| c.is_ascii_punctuation(),
        b"space" => char::is_whitespace,
        b"upper" => char::is_uppercase,
        b"word" => |c| c.is_alphanumeric() || c == '_',
        b"xdigit" => |c| c.is_ascii_hexdigit(),
        _ => |_| false,
    }
}

struct Run<'a> {
    text: &'a [u8],
    ignore_case: bool,
    work: &'a mut usize,
    /// Where a group's alternatives can end, by the group's address and a starting position.
    groups: Option<HashMap<(usize, usize), Vec<usize>>>,
}

impl Run<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        let left = self.work.checked_sub(steps);
        *self.work = left.unwrap_or(0);
        left.map(drop)
    }

    /// The positions that `items` can reach from `starts`. Both are sorted.
    fn sequence(&mut self, items: &[Item], mut starts: Vec<usize>) -> Option<Vec<usize>> {
        for item in items {
            let Some(&first) = starts.first() else { break };
            self.spend(starts.len())?;
            match item {
                Item::AnyText => starts = self.boundaries(first)?,
                Item::Group(kind, choices) => starts = self.group(*kind, choices, &starts)?,
                _ => {
                    let width = match item {
                        Item::Text(text) => text.len(),
                        Item::Set { members, .. } => members.len(),
                        _ => 0,
                    };
                    self.spend(starts.len().saturating_mul(width / 16))?;
                    starts.retain_mut(|at| {
                        self.step(item, *at).map(|length| *at += length).is_some()
                    });
                }
            }
        }
        Some(starts)
    }

    fn boundaries(&mut self, start: usize) -> Option<Vec<usize>> {
        self.spend(self.text.len() - start)?;
        Some(boundaries(self.text.get(start..)?).into_iter().map(|at| start + at).collect())
    }

    /// How many bytes an item of fixed width matches at `at`.
    fn step(&self, item: &Item, at: usize) -> Option<usize> {
        let rest = self.text.get(at..)?;
        if let Item::Text(text) = item {
            let here = rest.get(..text.len())?;
            let same = here == text || self.ignore_case && here.eq_ignore_ascii_case(text);
            return same.then_some(text.len());
        }
        let (character, length) = first_character(rest)?;
        let Item::Set { negated, members } = item else { return Some(length) };
        let cases = [character.to_ascii_lowercase(), character.to_ascii_uppercase()];
        let found = members.iter().any(|member| match member {
            Member::Class(holds) => holds(character),
            Member::Range(low, high) => {
                let holds = |character| (low..=high).contains(&character);
                holds(&character) || self.ignore_case && cases.iter().any(holds)
            }
        });
        (found != *negated).then_some(length)
    }

    fn group(&mut self, kind: u8, choices: &[Vec<Item>], starts: &[usize]) -> Option<Vec<usize>> {
        let mut reached = BTreeSet::new();
        if matches!(kind, b'?' | b'*') {
            reached.extend(starts);
        }
        let mut pending = starts.to_vec();
        while let Some(start) = pending.pop() {
            let mut ends = self.once(choices, start)?;
            if kind == b'!' {
                let mut others = self.boundaries(start)?;
                others.retain(|end| ends.binary_search(end).is_err());
                ends = others;
            }
            self.spend(4 * (1 + ends.len()))?;
            for end in ends {
                if reached.insert(end) && matches!(kind, b'*' | b'+') {
                    pending.push(end);
                }
            }
        }
        Some(reached.into_iter().collect())
    }

    fn once(&mut self, choices: &[Vec<Item>], start: usize) -> Option<Vec<usize>> {
        let key = (choices.as_ptr().addr(), start);
        if let Some(ends) = self.groups.get_or_insert_default().get(&key) {
            return Some(ends.clone());
        }
        self.spend(16 * choices.len())?;
        let mut ends = Vec::new();
        for choice in choices {
            ends.extend(self.sequence(choice, vec![start])?);
        }
        ends.sort_unstable();
        ends.dedup();
        self.groups.get_or_insert_default().insert(key, ends.clone());
        Some(ends)
    }
}

#[cfg(test)]
mod tests {
    use super::{Options, matches};

    const EXTENDED: Options = Options { ignore_case: false, extended: true };

    #[test]
    fn patterns_match_as_in_bash() {
        let cases = [
            ("*.rs", "a/.b.rs", "a.rsx"),
            ("a?c", "aéc", "ac"),
            ("[!a-c]x", "dx", "bx"),
            ("[]a]", "]", "b"),
            ("[a-]", "-", "b"),
            ("[[:digit:]_]*", "1a", "a1"),
            (r"\*", "*", "a"),
            ("[a", "[a", "a"),
            ("+(ab|c)d", "abcabd", "d"),
            ("!(*.o|*.a)", "x.c", "x.o"),
            ("a?(b)*(c)", "acc", "abb"),
            ("@(a", "@(a", "a"),
        ];
        for (pattern, yes, no) in cases {
            assert!(matches(pattern.as_bytes(), yes.as_bytes(), EXTENDED), "{pattern} {yes}");
            assert!(!matches(pattern.as_bytes(), no.as_bytes(), EXTENDED), "{pattern} {no}");
        }
        assert!(matches(b"[a-c]X", b"Bx", Options { ignore_case: true, extended: false }));
    }

    #[test]
    fn patterns_that_make_others_backtrack_are_decided() {
        let text = "a".repeat(100);
        for pattern in ["*a".repeat(50) + "b", "*(*(*(*(a|aa))))b".into()] {
            assert!(!matches(pattern.as_bytes(), text.as_bytes(), EXTENDED));
        }
    }
}
