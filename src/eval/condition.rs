//! `[[ ... ]]` and `test`. Each gives `None` where the answer is not known.

use std::cmp::Ordering;

use super::run::Call;
use super::state::{Fields, Flags, Opt, Space, State};
use super::text::{self, WordExt};
use super::{Evaluator, Presence};
use crate::model::{FileKind, MAX_DEPTH, Part, Unknown, Word, paths, pattern};
use crate::syntax::{BINARY_TESTS, Condition, UNARY_TESTS};

pub type Truth = Option<bool>;

pub fn both(left: Truth, right: Truth) -> Truth {
    if left == Some(false) || right == Some(false) { Some(false) } else { left.and(right) }
}

pub fn either(left: Truth, right: Truth) -> Truth {
    if left == Some(true) || right == Some(true) { Some(true) } else { left.and(right) }
}

fn not(truth: Truth) -> Truth {
    truth.map(|truth| !truth)
}

pub fn equal(left: &Word, right: &Word) -> Truth {
    let fits = |known: &[u8], other: &Word| {
        let tail =
            if let Some(Part::Bytes(tail)) = other.parts().last() { tail.as_slice() } else { b"" };
        let least = other.prefix().len() + tail.len() + usize::from(!other.is_loose());
        known.starts_with(other.prefix()) && known.ends_with(tail) && known.len() >= least
    };
    match (left.known(), right.known()) {
        (Some(left), Some(right)) => Some(left == right),
        (Some(known), None) => (!fits(known, right)).then_some(false),
        (None, Some(known)) => (!fits(known, left)).then_some(false),
        (None, None) => {
            left.prefix().iter().zip(right.prefix()).any(|(a, b)| a != b).then_some(false)
        }
    }
}

fn compare(operator: &str, left: Option<i64>, right: Option<i64>) -> Truth {
    let order = left?.cmp(&right?);
    Some(match operator {
        "-eq" => order.is_eq(),
        "-ne" => order.is_ne(),
        "-lt" => order.is_lt(),
        "-le" => order.is_le(),
        "-gt" => order.is_gt(),
        _ => order.is_ge(),
    })
}

fn is_numeric(operator: &str) -> bool {
    matches!(operator, "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge")
}

impl Evaluator<'_> {
    pub fn condition(&mut self, state: &mut State, condition: &Condition) -> Truth {
        match condition {
            Condition::Not(inner) => not(self.condition(state, inner)),
            Condition::All(terms) => self.terms(state, terms, false),
            Condition::Any(terms) => self.terms(state, terms, true),
            Condition::Unary { operator, operand } => {
                let operand = self.text(state, operand);
                self.trace(state, &operand);
                self.unary_test(state, *operator, &operand)
            }
            Condition::Binary { left, operator, right } => {
                let left = self.text(state, left);
                self.trace(state, &left);
                let ignore_case = state.options.may(Opt::NoCaseMatch);
                match *operator {
                    "=" | "==" | "!=" => {
                        let pattern = self.pattern(state, right);
                        self.trace(state, &pattern);
                        if pattern.is_empty() {
                            self.note_emptiness_test();
                        }
                        let found = self.matches(
                            &pattern,
                            &left,
                            pattern::Options { ignore_case, extended: true },
                        );
                        if *operator == "!=" { not(found) } else { found }
                    }
                    "=~" => {
                        let expression = self.escaped(state, right);
                        self.regex_test(state, &left, &expression, ignore_case)
                    }
                    _ => {
                        let right = self.text(state, right);
                        if !is_numeric(operator) {
                            return self.binary_test(&left, operator, &right);
                        }
                        let [left, right] =
                            [left, right].map(|side| self.arithmetic(state, &side).to_integer());
                        compare(operator, left, right)
                    }
                }
            }
        }
    }

    /// `set -x` prints the operands too, which matters if one is a secret.
    fn trace(&mut self, state: &mut State, operand: &Word) {
        if operand.taint.secret.is_some() && state.options.may(Opt::Trace) {
            let argv = Fields::exact(vec!["[[".into(), operand.clone(), "]]".into()]);
            self.announce(state, &mut Call { argv, ..Call::default() }, Word::default());
        }
    }

    /// Terms that are tested until one gives `decisive`.
    fn terms(&mut self, state: &mut State, terms: &[Condition], decisive: bool) -> Truth {
        let mut truth = Some(!decisive);
        for term in terms {
            if truth != Some(decisive) {
                let next = self.condition(state, term);
                truth = if decisive { either(truth, next) } else { both(truth, next) };
            } else if !self.scope.origin.on_disk {
                self.condition(&mut state.clone().untaken(), term);
            }
        }
        truth
    }

    fn regex_test(
        &mut self,
        state: &mut State,
        subject: &Word,
        expression: &Word,
        ignore_case: bool,
    ) -> Truth {
        const COMPILING: usize = 20_000;
        let groups = (|| {
            // The two dialects agree on text that is ASCII, outside of backslashes in brackets.
            let (text, source) = (subject.known()?, expression.as_str()?);
            let in_brackets = source
                .split('[')
                .skip(1)
                .any(|rest| rest.split(']').next().is_some_and(|set| set.contains('\\')));
            if !text.is_ascii()
                || in_brackets
                || source.contains("\\d")
                || self.steps_left() < 16 * COMPILING
            {
                return None;
            }
            self.spend(COMPILING + text.len().saturating_mul(source.len()) / 8).then_some(())?;
            let mut builder = regex::bytes::RegexBuilder::new(source);
            builder.unicode(false).dot_matches_new_line(true).case_insensitive(ignore_case);
            let captures = builder.size_limit(1 << 16).nest_limit(32).build().ok()?.captures(text);
            let group = |found: Option<regex::bytes::Match>| {
                Word::from(found.map_or(&[][..], |m| m.as_bytes())).tainted(&subject.taint)
            };
            Some(captures.iter().flat_map(|all| all.iter()).map(group).collect::<Vec<_>>())
        })();
        let truth = groups.as_ref().map(|groups| !groups.is_empty());
        let groups =
            groups.map_or_else(|| Fields::loose(vec![text::derived([subject])]), Fields::exact);
        state.bind(Space::Variable, b"BASH_REMATCH", groups);
        truth
    }

    fn binary_test(&mut self, left: &Word, operator: &str, right: &Word) -> Truth {
        text::note_tested(left);
        if right.is_empty() {
            self.note_emptiness_test();
        }
        let order = || Some(left.known()?.cmp(right.known()?));
        match operator {
            "=" | "==" => equal(left, right),
            "!=" => not(equal(left, right)),
            // Other text may be sorted by the rules of a locale.
            "<" | ">" if left.is_number() && right.is_number() => {
                Some(order()? == if operator == "<" { Ordering::Less } else { Ordering::Greater })
            }
            _ if !is_numeric(operator) => None,
            _ if [left, right].iter().any(|side| side.known().is_some() && !side.is_number()) => {
                Some(false)
            }
            _ => compare(operator, left.to_integer(), right.to_integer()),
        }
    }

    fn unary_test(&mut self, state: &mut State, operator: u8, operand: &Word) -> Truth {
        text::note_tested(operand);
        if operand.is_empty() || b"zn".contains(&operator) {
            self.note_emptiness_test();
        }
        match operator {
            b'z' => operand.emptiness(),
            b'n' => not(operand.emptiness()),
            b'v' => {
                let place = self.place(state, operand)?;
                let whole = place.names_all_elements();
                let value = self.fetch(state, place);
                value
                    .map_or(Some(false), |value| value.emptiness().map(|_| true))
                    .filter(|_| !whole)
            }
            b'R' => Some(self.binding(state, operand.known()?).flags.has(Flags::REFERENCE)),
            b'o' => self.option_is_on(state, Opt::named(operand.known()?)?),
            b't' => None,
            _ if operand.is_empty() => Some(false),
            _ => self.file_test(state, operator, operand),
        }
    }

    fn note_emptiness_test(&mut self) {
        self.notes.tested.iter_mut().for_each(|tested| tested.guards |= tested.reads_variable);
    }

    pub fn option_is_on(&self, state: &State, option: Opt) -> Truth {
        Some(state.options.must(option)).filter(|&on| on == state.options.may(option))
    }

    fn file_test(&mut self, state: &mut State, operator: u8, operand: &Word) -> Truth {
        let folder =
            if operand.prefix().starts_with(b"/") { Word::default() } else { self.folder(state) };
        let path = operand.to_path_in(&folder)?;
        let is_named = |word: &Word| !word.parts().contains(&Part::Unknown(Unknown::Name));
        let is_volatile = ["/dev", "/proc", "/sys"].iter().any(|tree| path.starts_with(tree));
        if is_volatile || !is_named(operand) || !is_named(&folder) {
            return None;
        }
        self.spend(64);
        let world = self.runner.world();
        let follows = !matches!(operator, b'h' | b'L');
        let path = if follows {
            paths::resolve(world, &path)
        } else {
            paths::resolve_parent(world, &path)
        };
        let may_have_changed = self.runner.files_may_have_appeared();
        let Some(entry) = world.entry(&path) else { return (!may_have_changed).then_some(false) };
        (self.runner.presence(&path) == Presence::Intact).then_some(())?;
        (!may_have_changed || b"ef".contains(&operator)).then_some(())?;
        let kind = entry.kind;
        if matches!((operator, kind), (b'e', _) | (b'f', FileKind::File) | (b'd', FileKind::Folder))
        {
            self.notes.tested.iter_mut().for_each(|tested| tested.guards = true);
        }
        match operator {
            b'a' | b'e' => Some(true),
            b'f' => Some(entry.kind == FileKind::File),
            b'd' => Some(entry.kind == FileKind::Folder),
            b'h' | b'L' => Some(entry.kind == FileKind::Link),
            b'x' => (entry.executable || entry.kind == FileKind::Folder).then_some(true),
            b's' => (entry.size > 0).then_some(true),
            b'b' | b'c' | b'p' | b'S' => (entry.kind != FileKind::Special).then_some(false),
            _ => None,
        }
    }

    /// The `test` builtin, which goes by the number of its arguments.
    pub fn test(&mut self, state: &mut State, arguments: &[Word]) -> Truth {
        match arguments {
            [] => Some(false),
            [only] => self.unary_test(state, b'n', only),
            [first, second] if first.is("!") => self.unary_test(state, b'z', second),
            [left, middle, right] if middle.is("-a") => {
                both(not(left.emptiness()), not(right.emptiness()))
            }
            [left, middle, right] if middle.is("-o") => {
                either(not(left.emptiness()), not(right.emptiness()))
            }
            [left, middle, right] if binary_operator(middle).is_some() => {
                self.binary_test(left, binary_operator(middle)?, right)
            }
            [first, rest @ ..] if first.is("!") && rest.len() < 4 => not(self.test(state, rest)),
            _ => {
                let mut rest = arguments;
                self.test_expression(state, &mut rest, 0).filter(|_| rest.is_empty())?
            }
        }
    }

    /// `None` if the arguments make no expression that we know.
    fn test_expression(
        &mut self,
        state: &mut State,
        rest: &mut &[Word],
        depth: usize,
    ) -> Option<Truth> {
        let (mut any, mut all) = (Some(false), Some(true));
        loop {
            all = both(all, self.test_term(state, rest, depth)?);
            match rest.first().and_then(Word::as_str) {
                Some("-a") => {}
                Some("-o") => (any, all) = (either(any, all), Some(true)),
                _ => return Some(either(any, all)),
            }
            rest.split_off_first();
        }
    }

    fn test_term(&mut self, state: &mut State, rest: &mut &[Word], depth: usize) -> Option<Truth> {
        let first = rest.split_off_first().filter(|_| depth < MAX_DEPTH)?;
        if first.is("!") {
            return self.test_term(state, rest, depth + 1).map(not);
        }
        if first.is("(") {
            let truth = self.test_expression(state, rest, depth + 1)?;
            return rest.split_off_first()?.is(")").then_some(truth);
        }
        Some(match (first.known(), *rest) {
            (_, [middle, right, after @ ..]) if binary_operator(middle).is_some() => {
                *rest = after;
                self.binary_test(first, binary_operator(middle)?, right)
            }
            (Some(&[b'-', operator]), [operand, after @ ..]) if UNARY_TESTS.contains(&operator) => {
                *rest = after;
                self.unary_test(state, operator, operand)
            }
            _ => {
                text::note_tested(first);
                not(first.emptiness())
            }
        })
    }
}

fn binary_operator(word: &Word) -> Option<&'static str> {
    BINARY_TESTS.into_iter().find(|operator| word.is(operator))
}
