//! From the words in the tree to the words that a command gets.

mod braces;
mod glob;
mod matching;
mod operators;
mod parameter;
mod split;

use bstr::ByteSlice;

pub use split::Separators;

use super::Evaluator;
use super::budget::COMMAND;
use super::run::Call;
use super::state::{Fields, Flow, Opt, State};
use super::streams::Opened;
use super::text::{self, WordExt};
use super::variables::Entry;
use crate::model::{Part, Search, Unknown, Word, paths, pattern};
use crate::syntax::{self, Element, Piece, Quoting};

/// Linux would not start a program with this many.
const MAX_WORDS: usize = 200_000;

/// What happens to a run of text after it has been expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Quoted,
    /// Written without quotes: it may be a pattern.
    Bare,
    /// The result of an expansion without quotes: it is split, and may be a pattern.
    Split,
}

#[derive(Debug)]
enum Chunk {
    Text(Word, Mode),
    /// The gap between two elements of `"$@"`.
    Break,
    /// From here on, the number of fields is not known.
    Loose,
}

/// Adds text to a pattern of some kind, so that it stands for itself.
type Quote = fn(&mut Vec<u8>, &[u8]);

/// A word in the course of its expansion.
struct Expansion {
    chunks: Vec<Chunk>,
    /// It will be split into fields, rather than joined into one word.
    splits: bool,
    /// It is the value of an assignment, so a tilde may follow a colon.
    assigns: bool,
}

impl Expansion {
    fn new(splits: bool, assigns: bool) -> Self {
        Self { chunks: Vec::new(), splits, assigns }
    }

    fn push(&mut self, word: Word, mode: Mode) {
        self.chunks.push(Chunk::Text(word, mode));
    }

    fn push_output(&mut self, output: &Word, mode: Mode) {
        let mut word = substitution(output);
        if let Some(search) = word.listing()
            && (mode == Mode::Quoted || !self.splits)
        {
            let search = Search { may_be_empty: true.into(), ..Search::clone(search) };
            word = Word::unknown(Unknown::Paths(search.into())).tainted(&word.taint);
        }
        self.push(word, mode);
    }

    /// One word, with `quote` applied to what was quoted.
    fn joined(self, quote: Option<Quote>) -> Word {
        let mut whole: Option<Word> = None;
        for chunk in self.chunks {
            let word = match (chunk, quote) {
                (Chunk::Text(word, Mode::Quoted), Some(quote)) => word.map_bytes(|text| {
                    let mut quoted = Vec::new();
                    quote(&mut quoted, text);
                    quoted
                }),
                (Chunk::Text(word, _), _) => word,
                (Chunk::Break, _) => " ".into(),
                (Chunk::Loose, _) => continue,
            };
            match &mut whole {
                Some(whole) => whole.append(&word),
                None => whole = Some(word),
            }
        }
        whole.unwrap_or_default()
    }
}

impl Evaluator<'_> {
    pub fn fields(&mut self, state: &mut State, words: &[syntax::Word]) -> Fields {
        let mut fields = Fields::default();
        words.iter().for_each(|word| self.push_fields(state, word, false, &mut fields));
        fields
    }

    /// Adds the fields of one word. If the command `declares`, an assignment stays whole.
    pub fn push_fields(
        &mut self,
        state: &mut State,
        word: &syntax::Word,
        declares: bool,
        fields: &mut Fields,
    ) {
        if fields.words.len() >= MAX_WORDS {
            if self.steps_left() > 0 {
                self.past_limit(format!("a command of more than {MAX_WORDS} words"));
            }
            // The last word stands for all that are left out.
            fields.loosen();
            return fields.words.last_mut().into_iter().for_each(|last| *last = Word::any());
        }
        let is_special = |byte: &u8| matches!(byte, b'{' | b'~' | b'*' | b'?' | b'[' | b'(' | 0);
        if let Some(text) =
            syntax::plain(word).filter(|text| *text == b"[" || !text.iter().any(is_special))
        {
            return fields.words.push(self.literal(text));
        }
        let assigns = looks_like_assignment(word);
        let variants = self.braces(state, word, fields);
        for variant in variants.as_deref().unwrap_or(std::slice::from_ref(word)) {
            let mut out = Expansion::new(!(declares && assigns), assigns);
            self.pieces(state, variant, Mode::Bare, &mut out);
            if out.splits {
                self.split(state, out.chunks, fields);
            } else {
                fields.words.push(self.afford(out.joined(None)));
            }
        }
    }

    fn one_word(
        &mut self,
        state: &mut State,
        word: &[Piece],
        assigns: bool,
        quote: Option<Quote>,
    ) -> Word {
        let mut out = Expansion::new(false, assigns);
        self.pieces(state, word, Mode::Bare, &mut out);
        self.afford(out.joined(quote))
    }

    /// A word that is neither split nor matched against files.
    pub fn text(&mut self, state: &mut State, word: &[Piece]) -> Word {
        self.one_word(state, word, false, None)
    }

    pub fn assigned_text(&mut self, state: &mut State, word: &[Piece]) -> Word {
        self.one_word(state, word, true, None)
    }

    /// A pattern, in which what was quoted is escaped.
    pub fn pattern(&mut self, state: &mut State, word: &[Piece]) -> Word {
        self.one_word(state, word, false, Some(pattern::push_literal))
    }

    /// A regular expression or a replacement, in which what was quoted is escaped.
    pub fn escaped(&mut self, state: &mut State, word: &[Piece]) -> Word {
        let quote = |out: &mut Vec<u8>, text: &[u8]| {
            for &byte in text {
                out.extend(br"\.+*?()|[]{}^$&".contains(&byte).then_some(b'\\'));
                out.push(byte);
            }
        };
        self.one_word(state, word, false, Some(quote))
    }

    /// Expands text that the parser left as it was.
    pub fn late_text(&mut self, state: &mut State, text: &[u8], quoting: Quoting) -> Word {
        if text.find_byteset(b"$`\\\"").is_none() {
            return self.literal(text);
        }
        if !self.spend(text.len() / 8) {
            return Word::any();
        }
        let (pieces, error) = syntax::parse_quoted(text, quoting);
        let mut word = self.nested(|this| this.text(state, &pieces)).unwrap_or_else(Word::any);
        if let Some(error) = error {
            // Bash fails here too, once it has expanded what comes before.
            if error.is_limit() {
                self.unparsed(state.clone(), text, &error, false);
            }
            word.append(&Word::any());
        }
        word
    }

    pub fn entries(&mut self, state: &mut State, elements: &[Element]) -> Vec<Entry> {
        let entry = |Element { subscript, append, value }: &Element| match subscript {
            Some(subscript) => Entry::Keyed {
                subscript: self.text(state, subscript),
                append: *append,
                value: self.assigned_text(state, value),
            },
            None => Entry::Values(self.fields(state, std::slice::from_ref(value))),
        };
        elements.iter().map(entry).collect()
    }

    /// `mode` is that of the unquoted text among `pieces`.
    fn pieces(&mut self, state: &mut State, pieces: &[Piece], mode: Mode, out: &mut Expansion) {
        let result = if mode == Mode::Quoted { Mode::Quoted } else { Mode::Split };
        for (index, piece) in pieces.iter().enumerate() {
            if !self.spend(4) {
                return out.push(Word::any(), result);
            }
            match piece {
                Piece::Plain(text) if mode != Mode::Quoted && text.contains(&b'~') => {
                    self.tildes(state, text, (index == 0, index + 1 == pieces.len()), mode, out);
                }
                Piece::Plain(text) => out.push(self.literal(text), mode),
                Piece::Quoted(text) => out.push(self.literal(text), Mode::Quoted),
                Piece::Double(inner) if inner.is_empty() => out.push(Word::default(), Mode::Quoted),
                Piece::Double(inner) => self.pieces(state, inner, Mode::Quoted, out),
                Piece::Parameter(parameter) => {
                    self.nested(|this| this.parameter(state, parameter, result, out));
                }
                Piece::Command(body) => {
                    let output =
                        self.capture(state, &mut |this, inner| this.substituted(inner, body));
                    out.push_output(&output, result);
                }
                Piece::LateCommand(text) => {
                    self.spend(text.len() / 8);
                    let output =
                        self.capture(state, &mut |this, inner| match syntax::parse(text) {
                            Ok(body) if read_only_file(&body).is_some() => {
                                this.substituted(inner, &body)
                            }
                            _ => this.script(inner, text, false),
                        });
                    out.push_output(&output, result);
                }
                Piece::LateText(text) => {
                    out.push(self.late_text(state, text, Quoting::Operand), Mode::Quoted)
                }
                Piece::Arithmetic(expression) => {
                    let expression = self.nested(|this| this.text(state, expression));
                    out.push(self.arithmetic(state, &expression.unwrap_or_else(Word::any)), result);
                }
                Piece::Process { writes, body } => {
                    out.push(self.process_substitution(state, *writes, body), Mode::Quoted);
                }
                Piece::Array(elements) => {
                    self.entries(state, elements);
                    out.push(Word::any(), Mode::Quoted);
                }
            }
        }
    }

    /// The commands of a substitution. `$(<file)` prints the file.
    fn substituted(&mut self, state: State, body: &syntax::List) -> Flow {
        let Some(redirects) = read_only_file(body) else { return self.list(state, body) };
        self.each_way(state, &mut |this, mut state| {
            let mut opened = Opened::default();
            this.redirect(&mut state, redirects, &mut opened);
            let (contents, _) = this.contents_of(&mut state, 0);
            let may_fail = this.may_not_open(&mut state, &opened.files);
            let mut call = Call { redirections: opened.files, ..Default::default() };
            this.announce(&mut state, &mut call, contents);
            state.end((!may_fail).then_some(true).into())
        })
    }

    /// Unquoted text with tildes in it, which may be at the `start` or the `end` of its word.
    fn tildes(
        &mut self,
        state: &mut State,
        text: &[u8],
        (start, end): (bool, bool),
        mode: Mode,
        out: &mut Expansion,
    ) {
        let equals = text.find_byte(b'=').filter(|_| start && syntax::name_length(text) > 0);
        let mut done = 0;
        for at in memchr::memchr_iter(b'~', text) {
            let opens = match at.checked_sub(1) {
                None => start,
                Some(before) => {
                    out.assigns && (text.get(before) == Some(&b':') || equals == Some(before))
                }
            };
            let after = text.get(at + 1..).filter(|_| opens && at >= done).unwrap_or(b"\0");
            let length = after.iter().take(256).position(|&byte| byte == b'/' || byte == b':');
            let Some(user) =
                length.or(end.then_some(after.len())).and_then(|length| after.get(..length))
            else {
                continue;
            };
            if let Some(home) = self.tilde(state, user) {
                out.push(self.literal(text.get(done..at).unwrap_or_default()), mode);
                out.push(home, Mode::Quoted);
                done = at + 1 + user.len();
            }
        }
        out.push(self.literal(text.get(done..).unwrap_or_default()), mode);
    }

    fn tilde(&mut self, state: &mut State, user: &[u8]) -> Option<Word> {
        let from_accounts = |this: &mut Self| {
            this.spend(COMMAND);
            this.runner.world().home_of(user).map(|home| Word::from(paths::as_bytes(&home)))
        };
        match user {
            b"" => self.variable(state, "HOME").or_else(|| from_accounts(self)),
            b"+" | b"0" | b"+0" => self.variable(state, "PWD"),
            b"-" => self.variable(state, "OLDPWD"),
            _ if user.contains(&0) || user.len() > 255 => None,
            _ if Word::from(user).is_number() => self.stacked_folder(state, user),
            _ => from_accounts(self),
        }
    }

    /// An expansion ends the shell, as `${name:?}` is there to do.
    fn abort(&mut self, state: &mut State) -> Word {
        if self.notes.forgives_errors || state.options.may(Opt::Interactive) {
            return text::unused_name();
        }
        *state = self.exit(state.clone().fail()).failure.ruled_out();
        Word::default()
    }
}

/// What a command substitution leaves of its output.
fn substitution(output: &Word) -> Word {
    let trimmed = output.trim_end(|byte| byte == b'\n' || byte == 0);
    let has_nul = |part: &Part| matches!(part, Part::Bytes(bytes) if bytes.contains(&0));
    if trimmed.parts().iter().any(has_nul) {
        trimmed.map_bytes(|text| text.replace("\0", ""))
    } else {
        trimmed
    }
}

fn read_only_file(body: &syntax::List) -> Option<&[syntax::Redirect]> {
    let [syntax::Chain { first, rest, .. }] = body.as_slice() else { return None };
    let [command] = first.commands.as_slice() else { return None };
    let syntax::CommandKind::Simple { assignments, words } = &command.kind else { return None };
    let reads = matches!(
        command.redirects.as_slice(),
        [syntax::Redirect { target: syntax::Target::Read(_), .. }]
    );
    (reads && rest.is_empty() && words.is_empty() && assignments.is_empty())
        .then_some(&command.redirects)
}

fn looks_like_assignment(word: &[Piece]) -> bool {
    let Some(Piece::Plain(text)) = word.first() else { return false };
    let closes = |piece: &Piece| matches!(piece, Piece::Plain(text) if text.contains_str("]=") || text.contains_str("]+="));
    match text.split_at(syntax::name_length(text)) {
        ([], _) => false,
        (_, [b'=', ..] | [b'+', b'=', ..]) => true,
        (_, [b'[', ..]) => word.iter().any(closes),
        _ => false,
    }
}
