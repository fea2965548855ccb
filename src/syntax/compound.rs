//! Compound commands.

use super::cursor::{Parsed, Parser};
use super::tree::*;
use super::words::Patterns;

type Rule<'a> = fn(&mut Parser<'a>) -> Parsed<CommandKind>;

impl<'a> Parser<'a> {
    /// The compound command that comes next, if one does, with its redirections.
    pub fn compound(&mut self) -> Parsed<Option<Command>> {
        let keyword = self.keyword();
        let start = self.position();
        let rule: Rule<'a> = match keyword {
            Some("{") => |parser| parser.group().map(CommandKind::Group),
            Some("if") => Self::conditional,
            Some("while") => |parser| parser.while_loop(false),
            Some("until") => |parser| parser.while_loop(true),
            Some("for") => |parser| parser.for_loop(false),
            Some("select") => |parser| parser.for_loop(true),
            Some("case") => Self::case,
            Some("[[") => Self::test,
            None if self.at("(") => Self::parenthesised,
            _ => return Ok(None),
        };
        self.eat(keyword.unwrap_or("("));
        let kind = self.nested(rule)?;
        let redirects = self.trailing_redirects()?;
        Ok(Some(self.finish(kind, redirects, start)))
    }

    fn group(&mut self) -> Parsed<List> {
        let body = self.list()?;
        self.expect_word("}", "`}`")?;
        Ok(body)
    }

    /// `((` starts arithmetic only if its two parentheses close together.
    fn parenthesised(&mut self) -> Parsed<CommandKind> {
        if self.at("(") {
            let before = self.script.clone();
            self.advance(1);
            let expression = self.arithmetic(b'(', b')')?;
            if self.eat("))") {
                return Ok(CommandKind::Arithmetic(expression));
            }
            let (read, allowance) = (self.position() - before.position, self.script.allowance);
            *self.script = super::Script { allowance, ..before };
            self.spend(read)?;
        }
        let body = self.list()?;
        self.expect(")", "`)`")?;
        Ok(CommandKind::Subshell(body))
    }

    fn conditional(&mut self) -> Parsed<CommandKind> {
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat_word("elif") {
            let condition = self.list()?;
            self.expect_word("then", "`then`")?;
            branches.push((condition, self.list()?));
        }
        let otherwise = if self.eat_word("else") { self.list()? } else { List::new() };
        self.expect_word("fi", "`fi`")?;
        Ok(CommandKind::If { branches, otherwise })
    }

    fn while_loop(&mut self, until: bool) -> Parsed<CommandKind> {
        let condition = self.list()?;
        Ok(CommandKind::While { until, condition, body: self.do_group()? })
    }

    fn do_group(&mut self) -> Parsed<List> {
        self.expect_word("do", "`do`")?;
        let body = self.list()?;
        self.expect_word("done", "`done`")?;
        Ok(body)
    }

    fn for_body(&mut self) -> Parsed<List> {
        if self.skip_blanks() == Some(b';') {
            self.advance(1);
        }
        self.skip_lines();
        self.expand_alias()?;
        if self.eat_word("{") { self.group() } else { self.do_group() }
    }

    fn for_loop(&mut self, select: bool) -> Parsed<CommandKind> {
        self.skip_blanks();
        if !select && self.eat("((") {
            let mut depth = 0;
            let mut clause = |end| {
                let expression = self.arithmetic_part((b'(', b')'), b";", &mut depth)?;
                self.expect(end, "three expressions in `for ((...))`").map(|()| expression)
            };
            let (start, condition, step) = (clause(";")?, clause(";")?, clause("))")?);
            return Ok(CommandKind::Count { start, condition, step, body: self.for_body()? });
        }
        let name = self.required_word(Patterns::Always, "a variable's name")?;
        self.skip_lines();
        let mut words = self.eat_word("in").then(Vec::new);
        while let Some(words) = &mut words
            && self.skip_blanks().is_some()
            && self.at_word()
        {
            words.push(self.word(Patterns::Always)?);
        }
        Ok(CommandKind::For { select, name, words, body: self.for_body()? })
    }

    fn case(&mut self) -> Parsed<CommandKind> {
        let subject = self.required_word(Patterns::Always, "a word after `case`")?;
        self.skip_lines();
        self.expect_word("in", "`in`")?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_word("esac") {
                return Ok(CommandKind::Case { subject, arms });
            }
            self.eat("(");
            let mut patterns = Vec::new();
            while patterns.is_empty() || self.eat("|") {
                patterns.push(self.required_word(Patterns::Always, "a pattern or `esac`")?);
                self.skip_blanks();
            }
            self.expect(")", "the `)` after a pattern")?;
            let body = self.optional_list()?;
            let end = match () {
                () if self.eat(";;&") => ArmEnd::KeepTesting,
                () if self.eat(";&") => ArmEnd::FallThrough,
                () if self.eat(";;") || self.keyword() == Some("esac") => ArmEnd::Stop,
                () => return Err(self.unexpected("`;;` or `esac`")),
            };
            arms.push(Arm { patterns, body, end });
        }
    }
}
