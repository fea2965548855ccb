//! Matching the rules' patterns against resolved paths.

use std::borrow::Cow;
use std::path::Path;

use super::Policy;
use crate::model::{Place, Situation, paths};
use crate::rules::schema::{self, List, Places};
use crate::rules::{Layer, Rules, Sway};

type Pick = fn(&Places) -> &List;

/// Of two patterns that reach equally far, the later wins.
const PLACES: [(Place, Pick); 8] = [
    (Place::Temporary, |places| &places.temporary),
    (Place::Cache, |places| &places.cache),
    (Place::Device, |places| &places.device),
    (Place::Sink, |places| &places.sink),
    (Place::System, |places| &places.system),
    (Place::Outside, |places| &places.outside),
    (Place::Startup, |places| &places.startup),
    (Place::Credentials, |places| &places.credentials),
];

/// What the patterns in rules files stand for, worked out when each is first needed.
pub(super) type Meanings = foldhash::HashMap<(String, Sway), Vec<String>>;

impl<'a> Policy<'a> {
    /// Whether `test` holds for anything that a pattern from this layer stands for.
    pub(super) fn means(
        &self,
        layer: Layer,
        pattern: &str,
        sway: Sway,
        test: impl Fn(&str) -> bool,
    ) -> bool {
        if layer == Layer::BuiltIn {
            return test(pattern);
        }
        let mut known = self.meanings.borrow_mut();
        let meanings = (known.entry((pattern.to_owned(), sway)))
            .or_insert_with(|| self.rules.meanings(pattern, sway, self.at, self.world));
        meanings.iter().any(|meaning| test(meaning))
    }

    /// All that the patterns of one list stand for, from all layers.
    pub(super) fn patterns(
        &self,
        pick: impl Fn(&'a schema::Policy) -> &'a List + Copy,
        sway: Sway,
    ) -> impl Iterator<Item = Cow<'a, str>> {
        let lists = move |is_built_in| {
            let layers = self.rules.layers().iter();
            let layers = layers.filter(move |it| (it.layer == Layer::BuiltIn) == is_built_in);
            layers.flat_map(move |loaded| pick(&loaded.policy).iter())
        };
        let written =
            lists(false).flat_map(move |it| self.rules.meanings(it, sway, self.at, self.world));
        lists(true).map(Cow::from).chain(written.map(Cow::from))
    }
}

/// How many bytes of `path` a pattern matches, if it matches the path or a folder above it.
/// `~` is HOME, a relative pattern starts in the workspace, and a bare name is anywhere in it.
pub(super) fn reach(pattern: &str, path: &Path, at: &Situation) -> Option<usize> {
    let whole = paths::as_bytes(path);
    let pattern = pattern.trim_suffix('/').as_bytes();
    let below = |base: &Path| paths::below(path, base);
    let (pattern, rest) = match pattern {
        [b'~', pattern @ ..] => (pattern, below(at.home.as_deref()?)?),
        [] | [b'/', ..] | [b'*', b'*', b'/', ..] => (pattern, whole),
        b"." => return below(&at.workspace).map(|rest| whole.len() - rest.len()),
        _ => {
            let anchor: &[u8] = if pattern.contains(&b'/') { b"/" } else { b"**/" };
            let anchored = [anchor, pattern.trim_prefix(b"./")].concat();
            let rest = below(&at.workspace)?;
            return Some(whole.len() - rest.len() + reach_from(&anchored, rest)?);
        }
    };
    Some(whole.len() - rest.len() + reach_from(pattern, rest)?)
}

fn is_special(byte: &u8) -> bool {
    matches!(byte, b'*' | b'?' | b'[' | b'{' | b'\\')
}

fn reach_from(pattern: &[u8], path: &[u8]) -> Option<usize> {
    let mut ends = (0..=path.len()).filter(|&at| path.get(at).is_none_or(|&byte| byte == b'/'));
    // Most patterns differ from the path within a few bytes, long before any wildcard.
    let same = pattern
        .iter()
        .zip(path)
        .take_while(|(one, other)| one == other && !is_special(one))
        .count();
    match (pattern.get(same), pattern.strip_prefix(b"**")) {
        (None, _) => path.get(same).is_none_or(|&byte| byte == b'/').then_some(same),
        (_, Some(tail)) if !tail.iter().any(is_special) => {
            ends.find(|&end| path.get(..end).is_some_and(|start| start.ends_with(tail)))
        }
        (Some(byte), _) if is_special(byte) => ends.find(|&end| {
            path.get(..end).is_some_and(|start| fast_glob::glob_match(pattern, start))
        }),
        _ => None,
    }
}

/// The patterns of all places, by where their first name must stand in a path.
#[derive(Default)]
pub(super) struct PlacePatterns<'r> {
    at_root: Shelf<'r>,
    in_home: Shelf<'r>,
    /// Those that begin with `**/`, or in some other way.
    anywhere: Shelf<'r>,
}

/// A pattern, with its position among all and its place.
type Ranked<'r> = (usize, Place, Cow<'r, str>);

#[derive(Default)]
struct Shelf<'r> {
    /// The [`mark`] of each one's first name, or [`ANY`]. It rules out most of them at a glance.
    marks: Vec<u8>,
    patterns: Vec<Ranked<'r>>,
}

const ANY: u8 = 0;

/// A number from 1 to 127 for the first two bytes of a name.
fn mark(name: &[u8]) -> u8 {
    match *name {
        [first, second, ..] if second != b'/' => (first.wrapping_mul(29) ^ second) % 127 + 1,
        _ => ANY,
    }
}

impl<'r> Shelf<'r> {
    /// Those that may match one of the names in `path`.
    fn within(&self, path: &[u8]) -> impl Iterator<Item = &Ranked<'r>> {
        let names = path.split(|&byte| byte == b'/');
        let present = names.fold(1_u128 << ANY, |all, name| all | 1 << mark(name));
        let all = self.marks.iter().zip(&self.patterns);
        all.filter(move |(mark, _)| present >> **mark & 1 == 1).map(|(_, pattern)| pattern)
    }

    /// Those that may match the first name in `path`, which begins with a slash unless it is empty.
    fn starting(&self, path: &[u8]) -> impl Iterator<Item = &Ranked<'r>> {
        let wanted = mark(path.get(1..).unwrap_or_default());
        memchr::memchr2_iter(ANY, wanted, &self.marks).filter_map(|at| self.patterns.get(at))
    }
}

impl<'r> FromIterator<(Place, Cow<'r, str>)> for PlacePatterns<'r> {
    fn from_iter<I: IntoIterator<Item = (Place, Cow<'r, str>)>>(patterns: I) -> Self {
        let mut all = Self::default();
        for (rank, (place, pattern)) in patterns.into_iter().enumerate() {
            let (shelf, name) = match pattern.as_bytes() {
                [b'/', name @ ..] => (&mut all.at_root, name),
                [b'~', b'/', name @ ..] => (&mut all.in_home, name),
                [b'*', b'*', b'/', name @ ..] => (&mut all.anywhere, name),
                _ => (&mut all.anywhere, &b""[..]),
            };
            shelf.marks.push(if name.iter().take(2).any(is_special) { ANY } else { mark(name) });
            shelf.patterns.push((rank, place, pattern));
        }
        all
    }
}

impl<'r> PlacePatterns<'r> {
    /// As they are written, for those who cannot look at the machine.
    pub fn of(rules: &'r Rules) -> Self {
        let patterns = |(place, pick): (Place, Pick)| {
            rules.list(move |it| pick(&it.places)).map(move |pattern| (place, pattern.into()))
        };
        PLACES.into_iter().flat_map(patterns).collect()
    }

    pub fn resolved(policy: &Policy<'r>) -> Self {
        let patterns = |(place, pick): (Place, Pick)| {
            let sway = match place {
                Place::Temporary | Place::Cache | Place::Sink | Place::Outside => Sway::Loosens,
                _ => Sway::Tightens,
            };
            policy.patterns(move |it| pick(&it.places), sway).map(move |pattern| (place, pattern))
        };
        PLACES.into_iter().flat_map(patterns).collect()
    }

    /// `home` is how many bytes of `path` are HOME, if it is beneath that.
    fn candidates(&self, path: &Path, home: Option<usize>) -> impl Iterator<Item = &Ranked<'r>> {
        let whole = paths::as_bytes(path);
        let in_home = home.and_then(|length| whole.get(length..));
        (self.at_root.starting(whole))
            .chain(in_home.into_iter().flat_map(|rest| self.in_home.starting(rest)))
            .chain(self.anywhere.within(whole))
    }

    /// The place by its spelling alone, and how much of the path says so.
    pub fn place(&self, path: &Path, at: &Situation) -> (usize, Place) {
        let home = reach("~", path, at);
        let (mut best, mut best_rank) = ((home.unwrap_or(0), Place::Outside), 0);
        let mut anywhere = None;
        self.candidates(path, home).for_each(|&(rank, place, ref pattern)| {
            match reach(pattern, path, at) {
                Some(length) if pattern.starts_with("**") => anywhere = Some((length, place)),
                Some(length) if (length, rank) >= (best.0, best_rank) => {
                    (best, best_rank) = ((length, place), rank)
                }
                _ => {}
            }
        });
        let is_open = || {
            at.workspace.as_os_str() == "/"
                || at.home.as_ref().is_some_and(|home| home.as_os_str() == at.workspace.as_os_str())
        };
        if let Some(length) = reach(".", path, at).filter(|&length| length >= best.0 && !is_open())
        {
            best = (length, Place::Workspace);
        }
        // A scratch repository's hooks and settings steer nothing that lasts.
        anywhere.filter(|_| !matches!(best.1, Place::Temporary | Place::Cache)).unwrap_or(best)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 4000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_pattern_that_matches_is_ruled_out(
            pattern in r"(/|~/|\*\*/|~|)(a|ab|\.a|\.ab|\*|a\*|\?b|\{a,h\}|h)(/(a|ab|\*))?/?",
            path in r"(/h)?(/(a|ab|\.a|\.ab|h)){0,3}",
        ) {
            let at = Situation { workspace: "/h/a".into(), home: Some("/h".into()), ..Situation::default() };
            let path = Path::new(if path.is_empty() { "/" } else { &path });
            let patterns = PlacePatterns::from_iter([(Place::System, pattern.as_str().into())]);
            let is_candidate = patterns.candidates(path, reach("~", path, &at)).count() == 1;
            prop_assert!(is_candidate || reach(&pattern, path, &at).is_none());
        }
    }
}
