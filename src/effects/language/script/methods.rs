//! Members, subscripts and methods of values, under every language's names for them.

use bstr::ByteSlice;

use super::value::{Arguments, Kind, Value};
use super::{Call, Language, Machine, listing};
use crate::effects::WriteMode;
use crate::model::{Part, Taint, Word};

impl Machine<'_> {
    pub(super) fn member(&mut self, owner: &Value, name: &str) -> Value {
        owner.map(|owner| match (&owner.kind, name) {
            (Kind::Foreign(module), _) => {
                self.foreign(&format!("{module}.{name}")).tainted(&owner.taint)
            }
            (Kind::Environment, _) => self.getenv(&Word::from(name).into()),
            (Kind::Record(_), _) if let Some(field) = owner.field(name) => field.clone(),
            (_, "length" | "size" | "returncode" | "status" | "status_code") => Value::plain(),
            (Kind::Path(_), "parent") => owner.map_text(|path| listing::parent(&path)),
            // That of a temporary file is its whole path.
            (Kind::Path(path), "name") if path.known().is_some() => listing::base_name(path).into(),
            (Kind::Path(path) | Kind::File(path), "name" | "path") => (**path).clone().into(),
            (Kind::Text(path) | Kind::Path(path), "name" | "path" | "suffix")
                if path.listing().is_some() =>
            {
                owner.clone()
            }
            (Kind::Text(_), "buffer" | "fullname") => owner.clone(),
            _ => owner.blurred(),
        })
    }

    pub(super) fn index(&mut self, owner: &Value, key: &Value) -> Value {
        owner.map(|owner| match (&owner.kind, &key.kind) {
            (Kind::Environment, _) => self.getenv(key),
            (Kind::List(values), Kind::Number(at)) => {
                let at = usize::try_from(*at).ok().or(values.len().checked_sub(1));
                at.and_then(|at| values.get(at)).cloned().unwrap_or_else(|| owner.blurred())
            }
            (Kind::List(_) | Kind::Each(_), _) => owner.element(),
            // `mkstemp` gives a descriptor and a path.
            (Kind::Path(_), _) => owner.clone(),
            (Kind::Foreign(name), _) if &**name == "Dir" => {
                self.call(Call::Glob, &Arguments::of([key.clone()]))
            }
            (Kind::Foreign(_) | Kind::Record(_), _) if let Some(name) = key.as_str() => {
                self.member(owner, name)
            }
            _ => owner.blurred(),
        })
    }

    /// The pairs of a map.
    pub(super) fn entries(&self, map: &Value) -> Value {
        match &map.kind {
            Kind::Record(fields) => Value::list(
                fields
                    .iter()
                    .map(|(key, value)| Value::list([Word::from(&**key).into(), value.clone()])),
            ),
            Kind::List(_) | Kind::Each(_) => {
                Value::each(Value::list([Value::plain(), map.element()]))
            }
            _ => Value::each(Value::list([Value::unknown(), map.blurred()])),
        }
    }

    pub(super) fn call_method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Value {
        owner.map(|owner| {
            if let Some(result) = self.promise(owner, name, arguments) {
                return result;
            }
            match &owner.kind {
                Kind::Foreign(object) if !matches!(&**object, "self" | "this") => {
                    let callee = self.member(owner, name);
                    return self.call_value(&callee, arguments);
                }
                Kind::Record(_) if let Some(callee) = owner.field(name) => {
                    return self.call_value(callee, arguments);
                }
                // A method of one of the program's own classes.
                Kind::Foreign(_) | Kind::Unknown | Kind::Function(_)
                    if let Some(method @ Value { kind: Kind::Function(_), .. }) =
                        self.variable(name) =>
                {
                    return self.call_value(&method, arguments);
                }
                Kind::Unknown | Kind::File(_)
                    if let Some(call) = self.language.call(&format!("<object>.{name}")) =>
                {
                    return self.call(call, arguments);
                }
                _ => {}
            }
            let result = self.path_method(owner, name, arguments);
            let result = result.or_else(|| self.collection_method(owner, name, arguments));
            result.or_else(|| text_method(owner, name, arguments)).unwrap_or_else(|| {
                let result = arguments.blurred().tainted(&owner.taint);
                self.call_back(arguments, &result);
                result
            })
        })
    }

    /// Methods that hand their owner on, to a callback or to the next call in a chain.
    fn promise(&mut self, owner: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        if self.language != Language::JavaScript {
            return None;
        }
        match name {
            "then" => Some(self.call_value(&arguments.at(0), &Arguments::of([owner.clone()]))),
            "on" | "once" | "catch" | "finally" => {
                self.call_back(arguments, owner);
                Some(owner.clone())
            }
            _ => None,
        }
    }

    fn path_method(&mut self, owner: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        if let (Kind::File(file), "write" | "writelines" | "puts" | "print") = (&owner.kind, name) {
            self.carry(file, &arguments.blurred());
            return Some(Value::unknown());
        }
        let is_path = matches!(owner.kind, Kind::Path(_));
        // These names belong to paths alone, so they count on any object.
        let may_be_path = is_path
            || (matches!(owner.kind, Kind::Unknown)
                && self.language == Language::Python
                && arguments.positional.is_empty());
        let call = match name {
            "unlink" if may_be_path => Call::Delete,
            "rmtree" if may_be_path => Call::DeleteTree,
            _ if !is_path => return None,
            "delete" => Call::Delete,
            "open" => Call::Open,
            "read_text" | "read_bytes" | "read" | "readlines" => Call::Read,
            "write_text" | "write_bytes" | "write" => Call::Write(WriteMode::Replace),
            "touch" => Call::Write(WriteMode::Touch),
            "chmod" => Call::Attributes(0),
            "rename" | "replace" if arguments.positional.len() == 1 => Call::Rename,
            "mkdir" | "mkpath" => Call::MakeFolder,
            "joinpath" | "join" => Call::Path,
            "expanduser" | "expand_path" => Call::Expand,
            "parent" | "dirname" => Call::Parent,
            "iterdir" | "children" => Call::List,
            "walk" => Call::Walk,
            "resolve" | "absolute" | "realpath" => {
                return Some(owner.map_text(|path| match path.known() {
                    Some(b".") => self.cwd.clone(),
                    _ => path,
                }));
            }
            "with_name" | "with_suffix" => {
                let path = owner.word();
                let stem = listing::base_name(&path);
                let stem = stem
                    .known()
                    .map(|name| name.rsplit_once_str(".").map_or(name, |(stem, _)| stem));
                let start = if name == "with_name" {
                    Word::default()
                } else {
                    stem.map_or_else(Word::any, Word::from)
                };
                let name = Word::join([&start, &arguments.at(0).word()], b"");
                return Some(Value::path(listing::join(&listing::parent(&path), &name)));
            }
            "symlink_to" => {
                return Some(
                    self.call(Call::Link, &Arguments::of([arguments.at(0), owner.clone()])),
                );
            }
            "glob" | "rglob" => {
                let folder =
                    listing::join(&owner.word(), &if name == "glob" { "" } else { "**" }.into());
                let found = |pattern: &Value| {
                    Value::path(listing::glob(&listing::join(&folder, &pattern.word()), &self.cwd))
                };
                return Some(Value::each(arguments.at(0).map(found)));
            }
            _ => return None,
        };
        let mut arguments = arguments.clone();
        arguments.positional.insert(0, owner.clone());
        Some(self.call(call, &arguments))
    }

    fn collection_method(
        &mut self,
        owner: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let first = arguments.at(0);
        let has_callback = matches!(first.kind, Kind::Function(_) | Kind::Foreign(_));
        Some(match (&owner.kind, name) {
            (Kind::Environment, "get" | "fetch" | "pop" | "setdefault") => {
                self.getenv_or(arguments)
            }
            (Kind::Environment, "each" | "each_pair" | "map") => self.entries(owner),
            (Kind::Record(_), "get" | "fetch") => self.index(owner, &first),
            (_, "keys" | "each_key") => Value::each(owner.element()),
            (_, "items" | "entries" | "each_pair") => self.entries(owner),
            (_, "forEach" | "map" | "flatMap") if has_callback => {
                Value::each(self.call_value(&first, &Arguments::of([owner.element()])))
            }
            (_, "filter") if has_callback => {
                match self.call_value(&first, &Arguments::of([owner.element()])).kind {
                    Kind::Test(passing) => Value::each((*passing).clone().into()),
                    _ => owner.clone(),
                }
            }
            (Kind::List(values), "slice") if let Kind::Number(start @ 0..) = first.kind => {
                Value::list(values.iter().skip(usize::try_from(start).ok()?).cloned())
            }
            (Kind::List(_) | Kind::Each(_), "join") => join_text(owner, &first),
            (Kind::List(_) | Kind::Each(_), "pop" | "shift" | "first" | "last" | "at") => {
                owner.element()
            }
            (Kind::List(_) | Kind::Each(_), "sort" | "reverse" | "slice" | "select" | "reject")
            | (_, "each" | "map" | "copy" | "to_h" | "to_a" | "toObject") => owner.clone(),
            _ => return None,
        })
    }
}

fn text_method(owner: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
    let first = arguments.at(0);
    Some(match (&owner.kind, name) {
        (_, "endswith" | "endsWith" | "end_with?") => {
            test_name(owner, &first, |end| [b"*", end].concat())
        }
        // A whole path also starts with its folder, so only a plain name narrows a listing.
        (_, "startswith" | "startsWith" | "start_with?") => {
            test_name(owner, &first, |start| [start, b"*"].concat())
        }
        (
            _,
            "includes" | "count" | "index" | "indexOf" | "find" | "length" | "size" | "hexdigest",
        )
        | (_, "has" | "hasOwnProperty" | "isdigit" | "isalnum") => Value::unknown(),
        _ if name.ends_with('?') => Value::unknown(),
        (_, "unpack" | "unpack1" | "pack" | "reverse") => decoded(owner),

        (Kind::Text(_) | Kind::Path(_), "strip" | "rstrip" | "trim" | "chomp")
            if arguments.positional.is_empty() =>
        {
            owner.map_text(|text| {
                text.known()
                    .map_or(text.clone(), |known| Word::from(known.trim()).tainted(&text.taint))
            })
        }
        (
            Kind::Text(_) | Kind::Path(_) | Kind::File(_),
            "read" | "toString" | "to_s" | "as_posix",
        )
        | (Kind::Text(_) | Kind::File(_), "decode" | "encode" | "text") => owner.clone(),
        (Kind::Text(_), "format") => format(owner, arguments),
        (Kind::Text(_), "join") => join_text(&first, owner),
        (Kind::Text(_), "concat") => owner.concatenate(&first),
        (Kind::Text(text), "split" | "splitlines") if text.known().is_some() => {
            let separator = match first.word().known()? {
                [] if name == "split" => None,
                [] => Some(b'\n'),
                [separator] => Some(*separator),
                _ => return None,
            };
            let pieces =
                text.split(|byte| separator.map_or(byte.is_ascii_whitespace(), |s| s == byte));
            Value::list(pieces.into_iter().filter(|piece| !piece.is_empty()).map(Value::from))
        }
        (Kind::Text(text), "replace" | "replaceAll" | "gsub") => {
            let (old, new) = (first.word(), arguments.at(1).word());
            let (known, old, new) = (text.known()?, old.known()?, new.known()?);
            let is_small = !old.is_empty() && new.len() <= old.len() * 16;
            Value::from(Word::from(is_small.then(|| known.replace(old, new))?))
                .tainted(&owner.taint)
        }
        _ => return None,
    })
}

pub fn decoded(value: &Value) -> Value {
    value.blurred().tainted(&Taint { decoded: true, ..Taint::default() })
}

/// The members of a literal list, or else the value alone.
pub fn spread(value: &Value) -> Vec<Value> {
    match &value.kind {
        Kind::List(values) => values.to_vec(),
        _ => vec![value.clone()],
    }
}

pub fn join_text(values: &Value, separator: &Value) -> Value {
    let separator = separator.word();
    let is_literal = matches!(values.kind, Kind::List(_));
    match separator.known().filter(|separator| is_literal && separator.len() < 32) {
        Some(separator) => {
            Value::one_of(values.vectors().iter().map(|words| Word::join(words, separator).into()))
        }
        None => values.blurred(),
    }
}

/// A comparison with `.ext` tests the extension.
pub fn whole_name(name: &[u8]) -> Vec<u8> {
    if name.starts_with(b".") { [b"*", name].concat() } else { name.to_vec() }
}

/// The result of comparing a listed file's name with literal texts.
pub fn test_name(subject: &Value, texts: &Value, pattern: fn(&[u8]) -> Vec<u8>) -> Value {
    let test = || {
        let (Kind::Text(listed) | Kind::Path(listed)) = &subject.kind else { return None };
        listed.listing()?;
        let is_name = |text: &&[u8]| text.find_byteset(b"/*?[\\").is_none();
        let patterns =
            texts.words().into_iter().map(|text| text.known().filter(is_name).map(pattern));
        listing::narrow(listed, &patterns.collect::<Option<Vec<_>>>()?)
    };
    test().map_or_else(Value::unknown, |passing| Kind::Test(passing.into()).into())
}

/// Fills the `%s` and `{}` holes of a template.
pub fn format(template: &Value, arguments: &Arguments) -> Value {
    const MAX_HOLES: usize = 16;
    let all = arguments.blurred().tainted(&template.taint);
    let template = template.word();
    let [Part::Bytes(text)] = template.parts() else { return all };
    let mut rest = text.as_slice();
    let mut filled = Value::from(Word::default());
    for position in 0..MAX_HOLES {
        let Some((before, hole)) = rest.find_byteset(b"%{").map(|at| rest.split_at(at)) else {
            return filled.concatenate(&Word::from(rest).into()).tainted(&all.taint);
        };
        let is_end = |byte: &u8| {
            if hole.starts_with(b"%") { byte.is_ascii_alphabetic() } else { *byte == b'}' }
        };
        let Some(end) = hole.iter().position(is_end) else { break };
        let name = hole.get(1..end).unwrap_or_default().to_str_lossy();
        let at = name.parse().ok().filter(|_| hole.starts_with(b"{")).unwrap_or(position);
        let value = arguments.option(&[&name]).or(arguments.positional.get(at));
        filled = filled.concatenate(&Word::from(before).into()).concatenate(value.unwrap_or(&all));
        rest = hole.get(end + 1..).unwrap_or_default();
    }
    filled.concatenate(&all)
}
