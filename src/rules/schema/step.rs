//! One item of a tool's `effects`.

use std::collections::BTreeMap;

use serde::de::value::{self, StrDeserializer};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::List;

/// Written as `{ delete = "DEST", if = "--delete" }`: one key says what is done, and to what.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Step {
    pub does: Does,
    /// Subjects separated by `|`, of which the first that is present counts; or a hazard's name.
    pub subject: String,
    /// All of these must hold.
    pub when: List,
    /// None of these may hold.
    pub unless: List,
    /// A condition, or `always`.
    pub recursive: Option<String>,
    /// The subject that names the machine or the container where a command runs.
    pub on: Option<String>,
    pub language: Option<Language>,
    pub prints: Option<Prints>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Does {
    Read,
    Use,
    Look,
    Write,
    Append,
    Edit,
    Touch,
    Fill,
    Attributes,
    Delete,
    Mkdir,
    Chdir,
    Connect,
    Send,
    Run,
    Shell,
    Code,
    Script,
    Hazard,
    Prints,
    Show,
    Load,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    Shell,
    Python,
    Javascript,
    Ruby,
    Perl,
    Php,
    Awk,
    Sed,
    Jq,
    Sql,
    Redis,
    Mongo,
    Gdb,
    Ex,
    Tcl,
    R,
    Lua,
    Julia,
    Elisp,
    Powershell,
    Applescript,
}

/// What a tool's standard output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prints {
    Nothing,
    /// A number or a plain name.
    Name,
    /// What it reads, unchanged.
    Contents,
    /// Some of the lines that it reads.
    Lines,
    /// Shell code that sets the tool up.
    Setup,
    Decoded,
    Downloaded,
    /// Text that strangers wrote, such as an issue.
    Untrusted,
    Secret,
}

/// What a step or a condition refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject<'a> {
    Stdin,
    Arguments,
    Option(&'a str),
    Operand(&'a str),
    Variable(&'a str),
    Path(&'a str),
}

impl<'a> Subject<'a> {
    pub fn parse(text: &'a str) -> Self {
        match (text, text.strip_prefix('$')) {
            ("stdin", _) => Self::Stdin,
            ("arguments", _) => Self::Arguments,
            (_, Some(name)) => Self::Variable(name),
            _ if text.starts_with('-') => Self::Option(text),
            _ if text.starts_with(['.', '/', '~']) => Self::Path(text),
            _ => Self::Operand(text),
        }
    }
}

/// `-f` or `NAME` tests for presence; `--mode=a|b*` tests the value as well.
#[derive(Clone, Copy, Debug)]
pub struct Condition<'a> {
    pub subject: Subject<'a>,
    pub patterns: Option<&'a str>,
}

impl<'a> Condition<'a> {
    /// The alternatives in a condition, which spaces separate.
    pub fn alternatives(text: &'a str) -> impl Iterator<Item = Self> {
        text.split_ascii_whitespace().map(|one| match one.split_once('=') {
            Some((name, patterns)) => {
                Self { subject: Subject::parse(name), patterns: Some(patterns) }
            }
            None => Self { subject: Subject::parse(one), patterns: None },
        })
    }
}

impl Step {
    pub fn new(does: Does, subject: &str) -> Self {
        Self {
            does,
            subject: subject.to_owned(),
            when: List::default(),
            unless: List::default(),
            recursive: None,
            on: None,
            language: None,
            prints: None,
            reason: None,
        }
    }

    fn from_table(mut table: BTreeMap<String, List>) -> Result<Self, String> {
        let (when, unless) = (table.remove("if"), table.remove("unless"));
        let mut text = |key| table.remove(key).map(|list| list.join(" "));
        let (recursive, on, reason) = (text("recursive"), text("on"), text("reason"));
        let language = text("language").as_deref().map(from_name).transpose()?;
        let keys: Vec<Does> = table.keys().map(|key| from_name(key)).collect::<Result<_, _>>()?;
        let ([does], Some([subject])) = (keys.as_slice(), table.values().next().map(|l| &**l))
        else {
            return Err("an effect does exactly one thing, to one subject".into());
        };
        if matches!(does, Does::Code | Does::Script) != language.is_some() {
            return Err("`language` goes with `code` and `script`, which need it".into());
        }
        let prints = (*does == Does::Prints).then(|| from_name(subject)).transpose()?;
        let (when, unless) = (when.unwrap_or_default(), unless.unwrap_or_default());
        Ok(Self {
            when,
            unless,
            recursive,
            on,
            language,
            prints,
            reason,
            ..Self::new(*does, subject)
        })
    }
}

pub(super) fn from_name<T: DeserializeOwned>(name: &str) -> Result<T, String> {
    T::deserialize(StrDeserializer::<value::Error>::new(name)).map_err(|error| error.to_string())
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            Self::from_table(BTreeMap::deserialize(input)?).map_err(D::Error::custom)
        } else {
            Self::deserialize(input)
        }
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}
