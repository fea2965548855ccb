//! The commands that the shell carries out itself.

mod code;
mod control;
mod declare;
mod folders;
mod listing;
mod lookup;
mod print;
mod read;
mod settings;

use super::run::Call;
use super::state::{Flow, State};
use super::text::{self, WordExt};
use super::{Evaluator, Status};
use crate::model::Word;

/// What a builtin that runs no other code comes to.
pub struct Done {
    prints: Word,
    status: Status,
}

impl From<Status> for Done {
    fn from(status: Status) -> Self {
        Self { prints: Word::default(), status }
    }
}

impl From<Word> for Done {
    fn from(prints: Word) -> Self {
        Self { prints, status: Status::Success }
    }
}

#[derive(Clone, Copy)]
pub enum Builtin {
    /// It changes the state, prints and ends.
    Plain(fn(&mut Evaluator<'_>, &mut State, &Call) -> Done),
    /// It decides for itself where evaluation goes on, and announces its own segment.
    Flowing(fn(&mut Evaluator<'_>, State, &mut Call) -> Flow),
}

/// `kill`, `history` and `enable` are missing on purpose: what they do to the machine is for the
/// runner to judge.
pub fn find(name: &Word) -> Option<Builtin> {
    use Builtin::{Flowing, Plain};
    Some(match name.known()? {
        b":" | b"true" | b"disown" => Plain(|_, _, _| Status::Success.into()),
        b"false" => Plain(|_, _, _| Status::Failure.into()),
        b"bg" | b"fg" | b"bind" | b"caller" | b"complete" | b"compopt" | b"help" | b"logout"
        | b"times" => Plain(|_, _, _| Done { prints: Word::any(), status: Status::Unknown }),
        b"umask" | b"ulimit" => Plain(settings::limit),
        b"." | b"source" => Flowing(code::source),
        b"[" | b"test" => Flowing(control::test),
        b"alias" => Plain(lookup::alias),
        b"break" | b"continue" => Flowing(control::leave_loop),
        b"builtin" => Flowing(code::builtin),
        b"cd" => Flowing(folders::cd),
        b"command" => Flowing(code::command),
        b"compgen" => Flowing(code::compgen),
        b"declare" | b"typeset" | b"local" | b"export" | b"readonly" => Plain(declare::declare),
        b"dirs" => Plain(folders::dirs),
        b"echo" => Plain(print::echo),
        b"eval" => Flowing(code::eval),
        b"exec" => Flowing(code::exec),
        b"exit" => Flowing(control::exit),
        b"getopts" => Plain(read::getopts),
        b"hash" => Plain(lookup::hash),
        b"jobs" => Flowing(code::jobs),
        b"let" => Plain(control::calculate),
        b"mapfile" | b"readarray" => Flowing(read::mapfile),
        b"popd" => Flowing(folders::popd),
        b"printf" => Plain(print::printf),
        b"pushd" => Flowing(folders::pushd),
        b"pwd" => Plain(folders::pwd),
        b"read" => Flowing(read::read),
        b"return" => Flowing(control::leave_function),
        b"set" => Plain(settings::set),
        b"shift" => Plain(settings::shift),
        b"shopt" => Plain(settings::shopt),
        b"trap" => Flowing(code::trap),
        b"type" => Plain(lookup::describe),
        b"unalias" => Plain(lookup::unalias),
        b"unset" => Plain(declare::unset),
        b"wait" => Plain(control::wait),
        _ => return None,
    })
}

/// Whether the command's arguments that look like assignments are expanded as such.
pub fn declares(name: &[u8]) -> bool {
    matches!(name, b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias")
}

impl Evaluator<'_> {
    pub fn builtin(&mut self, mut state: State, builtin: Builtin, call: &mut Call) -> Flow {
        self.spend(call.argv.words.iter().map(WordExt::weight).sum());
        match builtin {
            Builtin::Flowing(run) => run(self, state, call),
            Builtin::Plain(run) => {
                let Done { prints, status } = run(self, &mut state, call);
                let prints = self.afford(prints);
                self.announce(&mut state, call, prints);
                state.end(status)
            }
        }
    }

    /// Announces a builtin that prints nothing, and returns its operands.
    fn announce_quietly(&mut self, state: &mut State, call: &mut Call) -> Vec<Word> {
        let operands = call.operands().to_vec();
        self.announce(state, call, Word::default());
        operands
    }
}

/// A builtin's options, read as bash reads them: letters up to the first operand or `--`.
struct Parsed<'a> {
    /// Each letter, whether it followed `-` rather than `+`, and its value.
    letters: Vec<(u8, bool, Word)>,
    operands: &'a [Word],
}

impl<'a> Parsed<'a> {
    /// The letters in `valued` take a value. If it holds `+`, options may start with that too.
    fn new(mut words: &'a [Word], valued: &str) -> Self {
        let mut letters = Vec::new();
        while let Some((word, rest)) = words.split_first() {
            let (on, cluster) = match word.prefix() {
                [b'-', cluster @ ..] if !cluster.is_empty() => (true, cluster),
                [b'+', cluster @ ..] if !cluster.is_empty() && valued.contains('+') => {
                    (false, cluster)
                }
                _ => break,
            };
            words = rest;
            if word.is("--") {
                break;
            }
            for (index, &letter) in cluster.iter().enumerate() {
                if !valued.as_bytes().contains(&letter) {
                    letters.push((letter, on, Word::default()));
                    continue;
                }
                let attached = Some(word.skip(index + 2)).filter(|value| !value.is_empty());
                let value = attached.or_else(|| words.split_off_first().cloned());
                letters.push((letter, on, value.unwrap_or_default()));
                break;
            }
        }
        Self { letters, operands: words }
    }

    fn value(&self, letter: u8) -> Option<&Word> {
        self.letters
            .iter()
            .rev()
            .find(|(given, on, _)| *given == letter && *on)
            .map(|(.., value)| value)
    }

    fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }
}

/// Words, each on a line of its own.
fn lines(words: impl IntoIterator<Item = Word>) -> Word {
    let mut all = Word::default();
    words.into_iter().for_each(|word| all.append(&text::line(word)));
    all
}
