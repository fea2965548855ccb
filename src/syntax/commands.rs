//! Lists, pipelines and simple commands.

use std::rc::Rc;

use super::cursor::{Parsed, Parser};
use super::tree::*;
use super::words::Patterns;

/// The commands whose arguments may be written as `name=(...)`.
const TAKE_ARRAYS: [&[u8]; 8] =
    [b"declare", b"typeset", b"local", b"export", b"readonly", b"alias", b"eval", b"let"];

/// What a word before the command's name turned out to be.
enum Leading {
    Assignment(Assignment),
    Word(Word),
}

impl Parser<'_> {
    pub fn line(&mut self) -> Parsed<Option<List>> {
        if self.start_of_command()?.is_none() {
            return Ok(None);
        }
        let mut list = List::new();
        loop {
            let separated = self.chain(&mut list)?;
            match self.skip_blanks() {
                None | Some(b'\n') => break,
                _ if separated => {}
                _ => return Err(self.unexpected("the end of the command")),
            }
        }
        self.newline();
        Ok(Some(list))
    }

    /// Skips empty lines, and aliases that stand for nothing.
    fn start_of_command(&mut self) -> Parsed<Option<u8>> {
        self.skip_lines();
        while self.expand_alias()? {
            self.skip_lines();
        }
        Ok(self.peek())
    }

    /// The commands up to whatever closes a compound command. There may be none.
    pub fn optional_list(&mut self) -> Parsed<List> {
        let mut list = List::new();
        while !matches!(self.start_of_command()?, None | Some(b')' | b';')) && !self.at_closer() {
            if !self.chain(&mut list)? && self.skip_blanks() != Some(b'\n') {
                break;
            }
        }
        Ok(list)
    }

    pub fn list(&mut self) -> Parsed<List> {
        let list = self.optional_list()?;
        if list.is_empty() { Err(self.unexpected("a command")) } else { Ok(list) }
    }

    fn at_closer(&mut self) -> bool {
        matches!(
            self.keyword(),
            Some("then" | "elif" | "else" | "fi" | "do" | "done" | "esac" | "}")
        )
    }

    /// Adds one chain to `list`, and says whether `;` or `&` ended it.
    fn chain(&mut self, list: &mut List) -> Parsed<bool> {
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        loop {
            self.skip_blanks();
            let connector = match () {
                () if self.eat("&&") => Connector::And,
                () if self.eat("||") => Connector::Or,
                () => break,
            };
            self.skip_lines();
            rest.push((connector, self.pipeline()?));
        }
        let background = self.eat("&");
        list.push(Chain { first, rest, background });
        Ok(background || (!self.at(";;") && !self.at(";&") && self.eat(";")))
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        let (mut negated, mut prefixed) = (false, false);
        loop {
            prefixed |= self.expand_alias()?;
            if self.eat_word("!") {
                negated = !negated;
            } else if self.eat_word("time") {
                self.eat_word("-p");
                self.eat_word("--");
            } else {
                break;
            }
            prefixed = true;
        }
        if prefixed && matches!(self.peek(), None | Some(b'\n' | b';' | b')')) {
            return Ok(Pipeline { negated, commands: Vec::new() });
        }
        let mut commands = Vec::with_capacity(1);
        loop {
            let mut command = self.command()?;
            let piped = self.skip_blanks() == Some(b'|') && !self.at("||") && self.eat("|");
            if piped && self.eat("&") {
                let target = Target::Duplicate(vec![Piece::Plain(b"1".into())]);
                command.redirects.push(Redirect { descriptor: Descriptor::Number(2), target });
            }
            commands.push(command);
            if !piped {
                return Ok(Pipeline { negated, commands });
            }
            self.start_of_command()?;
        }
    }

    fn command(&mut self) -> Parsed<Command> {
        self.add_nodes(super::COMMAND_NODES)?;
        if let Some(command) = self.compound()? {
            return Ok(command);
        }
        let start = self.position();
        let kind = match self.keyword() {
            None | Some("time") => return self.simple(false),
            Some("function") if self.eat_word("function") => {
                self.skip_blanks();
                let name = self.required_word(Patterns::IfEnabled, "a function's name")?;
                self.eat_empty_parentheses();
                self.function(name)?
            }
            Some("coproc") if self.eat_word("coproc") => {
                let body = match self.compound()? {
                    Some(body) => body,
                    None if self.keyword().is_some_and(|word| word != "time") => {
                        return Err(self.unexpected("a command"));
                    }
                    None => self.simple(true)?,
                };
                match body.kind {
                    named @ CommandKind::Coprocess { .. } => named,
                    _ => CommandKind::Coprocess { name: None, body: Box::new(body) },
                }
            }
            Some(_) => return Err(self.unexpected("a command")),
        };
        Ok(self.finish(kind, Vec::new(), start))
    }

    pub fn finish(&self, kind: CommandKind, redirects: Vec<Redirect>, start: usize) -> Command {
        Command { kind, redirects, span: start..self.position() }
    }

    fn eat_empty_parentheses(&mut self) -> bool {
        self.skip_blanks();
        let start = self.position();
        let found = self.eat("(") && self.skip_blanks() == Some(b')') && self.eat(")");
        if !found {
            self.seek(start);
        }
        found
    }

    fn function(&mut self, name: Word) -> Parsed<CommandKind> {
        self.skip_lines();
        let body = self.compound()?.ok_or_else(|| self.unexpected("a function's body"))?;
        let source = Rc::clone(&self.script.text);
        Ok(CommandKind::Function(Rc::new(Function { name, body, source })))
    }

    /// A simple command, or the function or named coprocess that starts like one.
    fn simple(&mut self, after_coproc: bool) -> Parsed<Command> {
        let start = self.position();
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        // Bash stops looking for subscripts and arrays at a redirection that follows a word.
        let (mut subscripts, mut arrays) = (true, false);
        while self.skip_blanks().is_some() {
            let position = self.position();
            if self.alias_chain.take_if(|end| *end <= position).is_some() || words.is_empty() {
                self.expand_alias()?;
            }
            if let Some(redirect) = self.redirect(None)? {
                redirects.push(redirect);
                (subscripts, arrays) = (assignments.is_empty(), false);
                continue;
            }
            if !self.at_word() {
                break;
            }
            let word = if words.is_empty() {
                match self.leading_word(subscripts)? {
                    Leading::Word(word) => word,
                    Leading::Assignment(assignment) => {
                        assignments.push(assignment);
                        continue;
                    }
                }
            } else {
                self.argument(arrays)?
            };
            if let Some(redirect) = self.redirect_after(&word)? {
                redirects.push(redirect);
                (subscripts, arrays) = (assignments.is_empty(), false);
                continue;
            }
            if words.is_empty() && assignments.is_empty() && redirects.is_empty() {
                if after_coproc && let Some(body) = self.compound()? {
                    let kind = CommandKind::Coprocess { name: Some(word), body: Box::new(body) };
                    return Ok(self.finish(kind, redirects, start));
                }
                if self.eat_empty_parentheses() {
                    let kind = self.function(word)?;
                    return Ok(self.finish(kind, redirects, start));
                }
            }
            if words.is_empty() {
                arrays = plain(&word).is_some_and(|name| TAKE_ARRAYS.contains(&name));
            }
            words.push(word);
        }
        if words.is_empty() && assignments.is_empty() && redirects.is_empty() {
            return Err(self.unexpected("a command"));
        }
        Ok(self.finish(CommandKind::Simple { assignments, words }, redirects, start))
    }

    fn leading_word(&mut self, subscripts: bool) -> Parsed<Leading> {
        let name = self.name();
        let mut word = Word::new();
        push_plain(&mut word, &name);
        if !name.is_empty()
            && let Some(mut element) = self.assignment_operator(&mut word, subscripts)?
        {
            self.array(&mut element.value)?;
            self.word_into(&mut element.value, Patterns::Always)?;
            return Ok(Leading::Assignment(Assignment { name, element }));
        }
        self.word_into(&mut word, Patterns::IfEnabled)?;
        Ok(Leading::Word(word))
    }

    /// Reads `[subscript]+=` and its shorter forms. If there is no `=`, the subscript is only
    /// text, and is added to `word`.
    fn assignment_operator(&mut self, word: &mut Word, blanks: bool) -> Parsed<Option<Element>> {
        let (start, mut subscript) = (self.position(), None);
        if self.eat("[") {
            let inner = subscript.insert(Word::new());
            if !self.balanced(inner, b'[', b']', blanks)? {
                push_plain(word, b"[");
                word.append(inner);
                return Ok(None);
            }
        }
        let append = self.eat("+=");
        if append || self.eat("=") {
            return Ok(Some(Element { subscript, append, value: Word::new() }));
        }
        if let Some(inner) = subscript {
            let mut text = vec![Piece::Plain(b"[".into())];
            text.extend(inner);
            push_plain(&mut text, b"]");
            push_all(word, self.with_hidden_substitutions(start, text)?);
        }
        Ok(None)
    }

    fn argument(&mut self, arrays: bool) -> Parsed<Word> {
        let mut word = self.word(Patterns::Always)?;
        if arrays && matches!(word.last(), Some(Piece::Plain(text)) if text.ends_with(b"=")) {
            self.array(&mut word)?;
            self.word_into(&mut word, Patterns::Always)?;
        }
        Ok(word)
    }

    /// Adds `(...)` to `word`, if that comes next.
    fn array(&mut self, word: &mut Word) -> Parsed<()> {
        if !self.eat("(") {
            return Ok(());
        }
        let mut elements = Vec::new();
        while self.skip_lines().is_some() && self.at_word() {
            let mut value = Word::new();
            let keyed =
                if self.at("[") { self.assignment_operator(&mut value, true)? } else { None };
            let mut element = keyed.unwrap_or(Element { subscript: None, append: false, value });
            self.word_into(&mut element.value, Patterns::Always)?;
            elements.push(element);
        }
        word.push(Piece::Array(elements));
        self.expect(")", "the `)` of an array")
    }
}
