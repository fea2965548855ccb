//! `{a,b}` and `{1..9}`.

use bstr::ByteSlice;

use crate::eval::state::{Fields, Opt, State};
use crate::eval::{Evaluator, text};
use crate::model::{MAX_DEPTH, Word};
use crate::syntax::{self, Piece, push_plain};

/// More words than this are not listed. Ranges of numbers become one unknown number.
const MAX_WORDS: u64 = 4096;
/// Bash itself would need gigabytes for more.
const MAX_WORDS_IN_BASH: u64 = 10_000_000;

#[derive(Clone, Copy)]
enum Atom<'a> {
    Byte(u8),
    Piece(&'a Piece),
}

enum Node<'a> {
    Atom(Atom<'a>),
    Choice(Vec<Vec<Node<'a>>>),
    Range(Range),
}

#[derive(Clone, Copy)]
struct Range {
    first: i64,
    step: i128,
    count: u64,
    /// The width to pad numbers to, or `None` for letters.
    width: Option<usize>,
}

impl Evaluator<'_> {
    /// The words that braces make of `word`, or `None` if it has none.
    pub(super) fn braces(
        &mut self,
        state: &State,
        word: &syntax::Word,
        fields: &mut Fields,
    ) -> Option<Vec<syntax::Word>> {
        let opens = |piece: &Piece| matches!(piece, Piece::Plain(text) if text.contains(&b'{'));
        if !word.iter().any(opens) || !state.options.may(Opt::BraceExpand) {
            return None;
        }
        let Some(tree) = parse(word) else {
            self.too_deep();
            return None;
        };
        if tree.iter().all(|node| matches!(node, Node::Atom(_))) {
            return None;
        }
        let all = count(&tree, false);
        let stand_in = (all > MAX_WORDS).then(|| self.holes.mark(text::name()));
        if all > MAX_WORDS_IN_BASH {
            self.past_limit(format!("braces that make more than {MAX_WORDS_IN_BASH} words"));
        }
        let listed = count(&tree, stand_in.is_some());
        let cost = usize::try_from(listed).unwrap_or(usize::MAX).saturating_mul(size(word));
        if stand_in.is_some() {
            fields.loosen();
        }
        if listed > MAX_WORDS || cost > self.steps_left() / 2 {
            // What is inside is still expanded, for the commands that it may hold.
            let mut whole = vec![Piece::Plain(self.holes.mark(Word::any()).into())];
            whole.extend(word.iter().filter(|piece| !matches!(piece, Piece::Plain(_))).cloned());
            fields.loosen();
            return Some(vec![whole]);
        }
        self.spend(cost);
        Some(expand(&tree, stand_in.as_deref()).iter().map(|atoms| assemble(atoms)).collect())
    }
}

/// Roughly the steps that it takes to copy a word.
fn size(word: &[Piece]) -> usize {
    let piece = |piece: &Piece| match piece {
        Piece::Plain(text) => 1 + text.len() / 2,
        Piece::Quoted(text) => 1 + text.len() / 16,
        Piece::LateText(text) | Piece::LateCommand(text) => 1 + text.len() / 16,
        Piece::Double(inner) => size(inner),
        _ => 16,
    };
    8 + word.iter().map(piece).sum::<usize>()
}

/// `None` if the braces are nested too deeply.
fn parse(word: &syntax::Word) -> Option<Vec<Node<'_>>> {
    // The choices so far in each open brace.
    let mut open: Vec<Vec<Vec<Node>>> = Vec::new();
    let mut whole = Vec::new();
    let atoms = word.iter().flat_map(|piece| {
        let bytes = if let Piece::Plain(text) = piece { text.as_slice() } else { &[] };
        bytes
            .iter()
            .map(|&byte| Atom::Byte(byte))
            .chain(bytes.is_empty().then_some(Atom::Piece(piece)))
    });
    for atom in atoms {
        let nodes = match (atom, open.last_mut()) {
            (Atom::Byte(b'{'), _) => {
                open.push(vec![Vec::new()]);
                if open.len() > MAX_DEPTH {
                    return None;
                }
                continue;
            }
            (Atom::Byte(b','), Some(choices)) => {
                choices.push(Vec::new());
                continue;
            }
            (Atom::Byte(b'}'), Some(_)) => close(open.pop()?),
            _ => vec![Node::Atom(atom)],
        };
        open.last_mut().and_then(|choices| choices.last_mut()).unwrap_or(&mut whole).extend(nodes);
    }
    for choices in open {
        for (index, nodes) in choices.into_iter().enumerate() {
            whole.push(Node::Atom(Atom::Byte(if index == 0 { b'{' } else { b',' })));
            whole.extend(nodes);
        }
    }
    Some(whole)
}

fn close(mut choices: Vec<Vec<Node<'_>>>) -> Vec<Node<'_>> {
    if choices.len() > 1 {
        return vec![Node::Choice(choices)];
    }
    let inner = choices.pop().unwrap_or_default();
    let bytes = inner
        .iter()
        .map(|node| if let Node::Atom(Atom::Byte(byte)) = node { Some(*byte) } else { None });
    if let Some(range) =
        bytes.collect::<Option<Vec<u8>>>().and_then(|text| range(text.to_str().ok()?))
    {
        return vec![Node::Range(range)];
    }
    let brace = |byte| Node::Atom(Atom::Byte(byte));
    [brace(b'{')].into_iter().chain(inner).chain([brace(b'}')]).collect()
}

fn range(text: &str) -> Option<Range> {
    let (first, rest) = text.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let is_padded = |end: &str| {
        end.trim_start_matches('-').len() > 1 && end.trim_start_matches('-').starts_with('0')
    };
    let (from, to, width) = match (first.as_bytes(), last.as_bytes()) {
        (&[from], &[to]) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            (from.into(), to.into(), None)
        }
        _ => {
            let width = if is_padded(first) || is_padded(last) {
                first.len().max(last.len()).min(255)
            } else {
                0
            };
            (first.parse::<i64>().ok()?, last.parse::<i64>().ok()?, Some(width))
        }
    };
    let stride = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let step = if from <= to { i128::from(stride) } else { -i128::from(stride) };
    Some(Range { first: from, step, count: (from.abs_diff(to) / stride).saturating_add(1), width })
}

fn count(nodes: &[Node], ranges_as_one: bool) -> u64 {
    let ways = |node: &Node| match node {
        Node::Atom(_) => 1,
        Node::Range(range) if ranges_as_one && range.width.is_some() => 1,
        Node::Range(range) => range.count,
        Node::Choice(choices) => choices
            .iter()
            .fold(0, |sum: u64, nodes| sum.saturating_add(count(nodes, ranges_as_one))),
    };
    nodes.iter().map(ways).fold(1, u64::saturating_mul)
}

fn expand<'a>(nodes: &[Node<'a>], stand_in: Option<&[u8]>) -> Vec<Vec<Atom<'a>>> {
    let atoms = |text: &[u8]| text.iter().map(|&byte| Atom::Byte(byte)).collect::<Vec<_>>();
    let mut words = vec![Vec::new()];
    for node in nodes {
        let endings: Vec<Vec<Atom>> = match (node, stand_in) {
            (Node::Atom(atom), _) => vec![vec![*atom]],
            (Node::Choice(choices), _) => {
                choices.iter().flat_map(|nodes| expand(nodes, stand_in)).collect()
            }
            (Node::Range(Range { width: Some(_), .. }), Some(stand_in)) => vec![atoms(stand_in)],
            (Node::Range(range), _) => (0..range.count)
                .map(|index| i128::from(range.first) + i128::from(index) * range.step)
                .map(|value| match range.width {
                    Some(width) => atoms(format!("{value:0width$}").as_bytes()),
                    None => atoms(&[value as u8]),
                })
                .collect(),
        };
        match endings.as_slice() {
            [only] => words.iter_mut().for_each(|word| word.extend(only)),
            _ => {
                words = words
                    .iter()
                    .flat_map(|word| {
                        endings.iter().map(move |ending| [word.as_slice(), ending].concat())
                    })
                    .collect()
            }
        }
    }
    words
}

fn assemble(atoms: &[Atom]) -> syntax::Word {
    let mut word = syntax::Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            // Braces come first, so `$a{b,c}` names `$ab` and `$ac`.
            (Atom::Byte(byte), Some(Piece::Parameter(parameter)))
                if !parameter.braced
                    && syntax::is_name(&parameter.name)
                    && syntax::is_name(&[b'_', *byte]) =>
            {
                parameter.name.push(*byte);
            }
            (Atom::Byte(byte), _) => push_plain(&mut word, &[*byte]),
            (Atom::Piece(piece), _) => word.push(Piece::clone(piece)),
        }
    }
    word
}
