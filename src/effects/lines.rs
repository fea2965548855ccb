//! The secrets in text, and whether a search through it would show one.

use std::cell::OnceCell;
use std::ops::Range;

use bstr::ByteSlice;
use regex::bytes::{Regex, RegexBuilder};

use crate::model::{Expression, Filter, Word, secret};

#[derive(Clone, Debug, PartialEq)]
pub struct LineSearch {
    /// Files, folders or `-`.
    pub paths: Vec<Word>,
    /// Which files beneath a folder are searched. `None` if folders are not.
    pub beneath: Option<Filter>,
    pub pattern: Pattern,
}

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    /// In the syntax of the `regex` crate. `None` if any line may be shown.
    pub source: Option<String>,
    pub ignore_case: bool,
    pub inverted: bool,
    pub only_matching: bool,
    /// The lines around a match are shown too.
    pub context: bool,
    pub(super) compiled: OnceCell<Option<Regex>>,
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Pattern {
    /// `text` is known to hold a secret. If no part of it looks like one, all of it is.
    pub fn reveals(&self, text: &Word) -> bool {
        let compile = || {
            let mut builder = RegexBuilder::new(self.source.as_deref()?);
            builder
                .unicode(false)
                .case_insensitive(self.ignore_case)
                .size_limit(1 << 18)
                .build()
                .ok()
        };
        let (Some(regex), Some(text)) = (self.compiled.get_or_init(compile), text.with_stand_ins())
        else {
            return true;
        };
        let secrets = secrets_in(&text);
        let is_secret = |shown: Range<usize>| {
            secrets.is_empty()
                || self.context
                || secrets.iter().any(|secret| secret.start < shown.end && shown.start < secret.end)
        };
        lines(&text).any(|(start, line)| {
            if self.only_matching {
                regex
                    .find_iter(line)
                    .any(|found| is_secret(start + found.start()..start + found.end()))
            } else {
                regex.is_match(line) != self.inverted && is_secret(start..start + line.len())
            }
        })
    }
}

/// The secrets in text such as a `.env` file or the output of `env`.
pub fn secrets_in(text: &[u8]) -> Vec<Range<usize>> {
    let assigned = lines(text).filter_map(|(start, line)| {
        let (name, value) = line.split_once_str("=")?;
        let bare = value.trim_with(|c| " \"'".contains(c));
        secret::is_secret_variable(name.fields().last()?, bare)
            .then(|| start + name.len() + 1..start + line.len())
    });
    secret::find(text).into_iter().chain(assigned).collect()
}

fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    text.lines_with_terminator().scan(0, |offset, line| {
        let start = std::mem::replace(offset, *offset + line.len());
        Some((start, line.trim_end_with(|c| c == '\n' || c == '\r')))
    })
}

/// The names in each `$NAME` and `${NAME}` of a template.
pub(super) fn variables_in(template: &[u8]) -> impl Iterator<Item = &[u8]> {
    template.split_str("$").skip(1).filter_map(|rest| {
        let rest = rest.trim_prefix(b"{");
        rest.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()
    })
}

/// In a basic regular expression, these characters are special only after a backslash.
pub(super) fn from_basic(pattern: &str) -> String {
    let mut extended = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let escaped = (character == '\\').then(|| characters.next()).flatten();
        match (character, escaped) {
            (_, Some(special @ ('|' | '(' | ')' | '{' | '}' | '+' | '?'))) => {
                extended.push(special)
            }
            (_, Some(other)) => extended.extend(['\\', other]),
            ('|' | '(' | ')' | '{' | '}' | '+' | '?', _) => extended.extend(['\\', character]),
            _ => extended.push(character),
        }
    }
    extended
}

/// An extended regular expression, unless it has something that the `regex` crate reads otherwise.
pub fn exact_expression(source: &str, ignore_case: bool) -> Option<Expression> {
    let is_plain = |byte: &u8| br".*+?()[]{}|^$/\-_".contains(byte);
    let escapes_plainly = source
        .split(r"\\")
        .flat_map(|it| it.split('\\').skip(1))
        .all(|it| it.as_bytes().first().is_some_and(is_plain));
    let sets = || source.split('[').skip(1).filter_map(|it| it.split(']').next());
    let has_odd_set = sets().any(|set| set.is_empty() || set.contains(['\\', '&', '~', ':', '=']));
    // In a basic expression, these are anchors only at the ends.
    let has_inner_anchor = source.as_bytes().windows(2).any(|pair| match pair {
        [b'$', next] => !b"|)".contains(next),
        [before, b'^'] => !b"|([".contains(before),
        _ => false,
    });
    let is_exact = source.is_ascii()
        && escapes_plainly
        && !has_odd_set
        && !has_inner_anchor
        && !source.contains("(?");
    is_exact.then(|| Expression::new(source, ignore_case).ok())?
}
