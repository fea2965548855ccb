//! The one option parser.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;
use ecow::EcoString;

use crate::model::{Part, Unknown, Word};
use crate::rules::schema::{Condition, Operand, OperandKind, Subject, Tool, ValueKind, spellings};

/// More options than this are indexed, since a handler may ask about them for each operand.
const FEW_OPTIONS: usize = 64;

/// A tool's arguments, sorted into options and operands.
#[derive(Clone, Debug, Default)]
pub struct Args {
    pub options: Vec<Given>,
    pub operands: Vec<Word>,
    /// For each operand, its position among the words, and whether it follows an option that is
    /// not described and so may really be that option's value.
    pub(super) origins: Vec<(usize, bool)>,
    /// How many operands come before `--`.
    pub before_separator: Option<usize>,
    /// A word that is not known may be any option.
    pub vague: bool,
    named: Vec<(EcoString, OperandKind, Range<usize>)>,
    /// The options that a later word switches off, each with how many options come before that.
    cancelled: BTreeMap<Rc<str>, usize>,
    /// Whether each spelling is on.
    index: OnceCell<BTreeMap<Vec<u8>, Truth>>,
}

/// One option as it was given.
#[derive(Clone, Debug)]
pub struct Given {
    /// All its spellings, separated by spaces.
    spellings: Rc<str>,
    pub value: Option<Word>,
    pub(super) kind: Option<ValueKind>,
    described: bool,
    /// The word after it is `false`, which some tools take for its value.
    precedes_false: bool,
    /// The position among the words of the one that it was given in.
    position: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

impl std::ops::Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Maybe => Self::Maybe,
            Self::Yes => Self::No,
        }
    }
}

impl Given {
    /// Whether this is any of the options in `names`, which spaces separate.
    pub fn is(&self, names: &str) -> bool {
        // Nearly all differ in their last byte, which spares the call that compares the rest.
        let is_own = |name: &[u8]| {
            spellings(&self.spellings).any(|own| own.last() == name.last() && own == name)
        };
        spellings(names).any(is_own)
    }

    /// `--dry-run=false` is as good as absent. Not every tool reads `0` or `off` that way.
    fn is_on(&self) -> Truth {
        let Some(value) = self.value.as_ref().filter(|_| self.kind.is_none()) else {
            return if self.precedes_false { Truth::Maybe } else { Truth::Yes };
        };
        match value.known().map(<[u8]>::to_ascii_lowercase).as_deref() {
            Some(b"false" | b"none" | b"no") => Truth::No,
            Some(b"" | b"0" | b"f" | b"n" | b"off") => Truth::Maybe,
            None if value.is_open() && value.prefix().is_empty() => Truth::Maybe,
            _ => Truth::Yes,
        }
    }
}

/// The options of a verb and of its tool, the more specific first.
struct Grammar<'a>(&'a [&'a Tool]);

impl Grammar<'_> {
    fn is_pair(&self, given: &Given) -> bool {
        self.0.iter().flat_map(|tool| tool.pairs.iter()).any(|name| given.is(name))
    }

    fn option(&self, name: &str) -> Given {
        let tools = || self.0.iter();
        let may_be_short = || name.len() > 2 && tools().any(|tool| tool.abbreviates);
        let completed = |tool: &&Tool| tool.find_option(|it| it.starts_with(name.as_bytes()));
        let found = (tools().find_map(|tool| tool.option(name)))
            .or_else(|| may_be_short().then(|| tools().find_map(completed))?);
        let described = found.is_some();
        let (spellings, kind) = found.unwrap_or_else(|| (name.into(), None));
        Given { spellings, value: None, kind, described, precedes_false: false, position: 0 }
    }
}

impl Args {
    /// `tools` is a tool alone, or a verb and then its tool.
    pub fn parse(words: &[Word], tools: &[&Tool]) -> Self {
        let mut args = Self::default();
        let Some(tool) = tools.first() else { return args };
        let grammar = Grammar(tools);
        let single_dash = tools.iter().any(|tool| tool.single_dash);
        let ends_options = |name: &[u8]| tool.options_until.iter().any(|it| it.as_bytes() == name);
        let operands = Vec::from_iter(tool.operands());
        let last_operand = operands.iter().position(|it| ends_options(it.name.as_bytes()));

        args.operands.reserve_exact(words.len());
        let (mut open, mut after_undescribed) = (true, false);
        let mut rest = words.iter().enumerate();
        while let Some((position, word)) = rest.next() {
            if open && word.is("--") {
                args.before_separator = Some(args.operands.len());
                open = false;
            } else if open && word.prefix().starts_with(b"-") && !word.is("-") {
                let next = &mut || rest.next().map(|(_, word)| word.clone());
                if word.prefix().starts_with(b"--") || single_dash {
                    args.long_option(word, &grammar, next);
                } else {
                    args.short_options(word, &grammar, next);
                }
                if let Some(last) = args.options.last_mut() {
                    last.position = position;
                    last.precedes_false = last.kind.is_none()
                        && words.get(position + 1).is_some_and(|next| next.is("false"));
                }
                let last = args.options.last();
                after_undescribed =
                    last.is_some_and(|last| !last.described && last.value.is_none());
                open = !last.is_some_and(|last| spellings(&last.spellings).any(ends_options));
            } else {
                args.vague |= open && word.parts().first() == Some(&Part::Unknown(Unknown::Any));
                open &= last_operand != Some(args.operands.len());
                args.origins.push((position, std::mem::take(&mut after_undescribed)));
                args.operands.push(word.clone());
            }
        }
        args.drop_cancelled();
        args.name_operands(&operands);
        args
    }

    fn long_option(
        &mut self,
        word: &Word,
        grammar: &Grammar,
        next: &mut dyn FnMut() -> Option<Word>,
    ) {
        let prefix = word.prefix();
        let equals = prefix.find_byte(b'=');
        self.vague |= equals.is_none() && word.is_open();
        let name = prefix.get(..equals.unwrap_or(prefix.len())).unwrap_or_default().to_str_lossy();
        let bare = name.trim_start_matches('-');
        let mut given = grammar.option(&[if bare.len() == 1 { "-" } else { "--" }, bare].concat());
        if let Some(negated) = bare.strip_prefix("no-").filter(|_| !given.described) {
            let negated = grammar.option(&format!("--{negated}"));
            self.cancelled.insert(negated.spellings, self.options.len());
        }
        given.value = match equals {
            Some(at) => Some(word.skip(at + 1)),
            None if grammar.is_pair(&given) => next().and_then(|_name| next()),
            None => given.kind.and_then(|_| next()),
        };
        if given.is_on() != Truth::Yes {
            self.cancelled.insert(given.spellings.clone(), self.options.len());
        }
        self.options.push(given);
    }

    fn short_options(
        &mut self,
        word: &Word,
        grammar: &Grammar,
        next: &mut dyn FnMut() -> Option<Word>,
    ) {
        for (at, &letter) in word.prefix().iter().enumerate().skip(1) {
            let name = EcoString::from_iter(['-', char::from(letter)]);
            let mut given = grammar.option(&name);
            let may_attach = given
                .spellings
                .split_ascii_whitespace()
                .any(|it| it.strip_suffix('=') == Some(&name));
            if given.kind.is_some() || may_attach {
                let attached = Some(word.skip(at + 1)).filter(|rest| !rest.is_empty());
                given.value = attached.or_else(|| given.kind.and_then(|_| next()));
                return self.options.push(given);
            }
            self.options.push(given);
        }
        self.vague |= word.is_open();
    }

    fn drop_cancelled(&mut self) {
        let mut at = 0;
        self.options.retain(|given| {
            at += 1;
            self.cancelled.get(&given.spellings).is_none_or(|&before| at > before)
        });
    }

    /// The repeating operand takes what the others leave, and at least one.
    fn name_operands(&mut self, operands: &[Operand]) {
        let total = self.operands.len();
        let spare = (total + 1).saturating_sub(operands.len()).max(1);
        let mut start = self.options_in_disguise(operands);
        for operand in operands {
            let end = total.min(start + if operand.many { spare } else { 1 });
            self.named.push((operand.name.into(), operand.kind, start..end));
            start = end;
        }
    }

    /// How many unknown words come before a source and a target that are complete without them.
    fn options_in_disguise(&self, operands: &[Operand]) -> usize {
        if !self.vague || !operands.iter().all(|it| it.kind == OperandKind::Bucket && !it.many) {
            return 0;
        }
        let unknown = self.operands.iter().take_while(|word| word.is_open()).count();
        let sure = self.origins.iter().skip(unknown).filter(|origin| !origin.1).count();
        if sure == operands.len() && sure > 1 { unknown } else { 0 }
    }

    /// Whether any of the options in `names`, which spaces separate, is given.
    pub fn has(&self, names: &str) -> bool {
        self.given(names) != Truth::No
    }

    /// Like [`has`](Self::has), but an unknown word may be the option too, or may switch it off.
    pub fn may_have(&self, names: &str) -> Truth {
        self.given(names).max(if self.vague { Truth::Maybe } else { Truth::No })
    }

    fn given(&self, names: &str) -> Truth {
        let strongest = if self.options.len() <= FEW_OPTIONS {
            self.options.iter().filter(|given| given.is(names)).map(Given::is_on).max()
        } else {
            let index = self.index.get_or_init(|| self.build_index());
            spellings(names).filter_map(|name| index.get(name).copied()).max()
        };
        strongest.unwrap_or(Truth::No)
    }

    fn build_index(&self) -> BTreeMap<Vec<u8>, Truth> {
        let mut index = BTreeMap::new();
        for given in &self.options {
            for spelling in spellings(&given.spellings) {
                let known = index.entry(spelling.to_owned()).or_insert(Truth::No);
                *known = given.is_on().max(*known);
            }
        }
        index
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Word> {
        self.options.iter().filter(|given| given.is(names)).filter_map(|given| given.value.as_ref())
    }

    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Word> {
        self.values(names).last()
    }

    /// The values of an option. One that is not described takes the word after it, or else "".
    pub fn values_even_if_undescribed(&self, name: &str) -> Vec<Word> {
        let value = |given: &Given| {
            let follows =
                |(_, origin): &(&Word, &(usize, bool))| origin.1 && origin.0 == given.position + 1;
            let next = self.operands.iter().zip(&self.origins).find(follows).map(|(word, _)| word);
            given.value.as_ref().or(next).cloned().unwrap_or_default()
        };
        self.options.iter().filter(|given| given.is(name)).map(value).collect()
    }

    pub fn operand(&self, name: &str) -> &[Word] {
        let found = self.named.iter().find(|(own, ..)| own == name);
        found.and_then(|(.., range)| self.operands.get(range.clone())).unwrap_or_default()
    }

    pub(super) fn operand_kind(&self, name: &str) -> OperandKind {
        self.named.iter().find(|(own, ..)| own == name).map_or(OperandKind::Text, |found| found.1)
    }

    /// Whether the user only asks for help or for the version.
    pub(super) fn asks_for_help(&self) -> bool {
        let bare_h = |given: &Given| !given.described && given.is("-h");
        self.has("--help")
            || self.operands.is_empty()
                && self.has("--version")
                && self.options.iter().any(|given| !given.described && given.is("--version"))
            || matches!(self.options.as_slice(), [only] if bare_h(only))
                && self.origins.iter().all(|&(_, follows_option)| !follows_option)
    }

    /// Whether any alternative of a condition holds. `variable` looks one up.
    pub fn holds(&self, condition: &str, variable: &dyn Fn(&str) -> Option<Word>) -> Truth {
        let one = |Condition { subject, patterns }| {
            let any = |words: &mut dyn Iterator<Item = &Word>| {
                words.map(|word| fits(word, patterns)).max().unwrap_or(Truth::No)
            };
            match subject {
                Subject::Option(name) if patterns.is_none() => self.may_have(name),
                Subject::Option(name) => any(&mut self.values(name)).max(self.may_have("")),
                Subject::Operand(name) => any(&mut self.operand(name).iter()),
                Subject::Arguments => any(&mut self.operands.iter()),
                Subject::Variable(name) => any(&mut variable(name).iter()),
                Subject::Stdin | Subject::Path(_) => Truth::No,
            }
        };
        Condition::alternatives(condition).map(one).max().unwrap_or(Truth::No)
    }
}

fn fits(word: &Word, patterns: Option<&str>) -> Truth {
    match (patterns, word.with_stand_ins()) {
        (None, _) => Truth::Yes,
        (Some(patterns), Some(text)) => patterns.split('|').any(|p| wildcard(p, &text)).into(),
        (Some(_), None) => Truth::Maybe,
    }
}

/// Matches a pattern in which `*` stands for anything, slashes included.
pub(super) fn wildcard(pattern: &str, text: &[u8]) -> bool {
    if pattern.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'[')) {
        crate::model::pattern::matches(pattern.as_bytes(), text, Default::default())
    } else {
        pattern.as_bytes() == text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_about_an_option_decides_however_many_there_are() {
        let tool: Tool = toml::from_str(r#"flags = ["-n --dry-run", "-f --force"]"#).unwrap();
        for padding in [0, FEW_OPTIONS * 2] {
            for (text, expected) in [
                ("-n", Truth::Yes),
                ("--no-dry-run -n", Truth::Yes),
                ("--dry-run=false --dry-run=client", Truth::Yes),
                ("-f", Truth::No),
                ("-n --no-dry-run", Truth::No),
                ("-n --dry-run=none", Truth::No),
                ("-n --dry-run=0", Truth::Maybe),
                ("--dry-run false", Truth::Maybe),
            ] {
                let words = text.split(' ').chain(std::iter::repeat_n("-v", padding));
                let args = Args::parse(&words.map(Word::from).collect::<Vec<_>>(), &[&tool]);
                assert_eq!(args.may_have("--dry-run"), expected, "{text}");
            }
        }
    }
}
