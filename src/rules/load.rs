//! Reading rules files and layering them over the built-in rules.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::path_patterns::{alternatives, expand_variable};
use super::schema::{Document, Fault, Lines, List, Located, Policy, Tools};
use super::{Layer, Loaded, Rules, RulesError, RulesFile, builtin, digest_of, version_in};
use crate::model::settings::{FloorGrants, Settings};
use crate::model::{Decision, text};

/// The top-level tables that belong to [`Settings`].
const SETTINGS: [&str; 4] = ["approval", "audit", "keep", "layers"];

/// What one file adds, checked by itself.
#[derive(Serialize, Deserialize)]
pub(super) struct Parsed {
    policy: Policy,
    tools: Tools,
    /// What was left out because a project wrote it, by line.
    ignored: Vec<(u32, String)>,
}

impl Rules {
    /// The built-in rules with `files`, which are in the order of their layers, over them.
    pub fn load(files: &[RulesFile]) -> Result<Self, RulesError> {
        Self::parse_and_check(files, &digest_of(files))
    }

    pub(super) fn parse_and_check(files: &[RulesFile], digest: &str) -> Result<Self, RulesError> {
        let (parsed, settings, _) = parse(files)?;
        let rules = Self::assemble(files, parsed, settings, digest)?;
        rules.check_names()?;
        Ok(rules)
    }

    pub(super) fn assemble(
        files: &[RulesFile],
        parsed: Vec<Parsed>,
        settings: Settings,
        digest: &str,
    ) -> Result<Self, RulesError> {
        let file: Rc<str> = "built-in rules.toml".into();
        let policy = builtin::policy()
            .map_err(|error| Fault { line: 1, cause: error.to_string() }.in_file(&file))?;
        let mut rules = Self {
            settings,
            ignored: Vec::new(),
            was_compiled: false,
            layers: vec![Loaded { layer: Layer::BuiltIn, file, policy, tools: Tools::new() }],
            version: version_in(digest).to_owned(),
            decoded: Default::default(),
        };
        for (source, Parsed { policy, tools, ignored }) in files.iter().zip(parsed) {
            let file: Rc<str> = source.name().into();
            rules.ignored.extend(ignored.iter().map(|(line, what)| {
                let what = text::visible(what.as_bytes());
                format!("{file}:{line}: {what} is ignored: a project can only tighten")
            }));
            rules.layers.push(Loaded { layer: source.layer, file, policy, tools });
        }
        rules.layers.iter_mut().for_each(spell_out_places);
        Ok(rules)
    }

    pub fn floor_grants(&self) -> FloorGrants<'_> {
        let writable = (self.list(|policy| &policy.places.temporary))
            .chain(self.list(|policy| &policy.places.cache))
            .chain(self.list(|policy| &policy.places.sink))
            .chain(self.list(|policy| &policy.places.unconfined));
        // The system guards its own secrets, and hiding one would cost a listing of its folder.
        let private = (self.list(|policy| &policy.places.credentials))
            .filter(|pattern| !pattern.starts_with("/etc/"));
        FloorGrants { writable: writable.collect(), private: private.collect() }
    }
}

/// Each file's part, and the settings of all, which are also returned as they were written.
pub(super) fn parse(
    files: &[RulesFile],
) -> Result<(Vec<Parsed>, Settings, Option<toml::Table>), RulesError> {
    let text = |file: &RulesFile<'_>| decode(file.bytes).map_err(|it| it.in_file(&file.name()));
    let texts = files.iter().map(text).collect::<Result<Vec<_>, _>>()?;
    let (mut settings, mut merged) = (Settings::default(), DeTable::new());
    let parsed = files.iter().zip(&texts).map(|(file, text)| {
        file.parse(text, &mut merged, &mut settings).map_err(|fault| fault.in_file(&file.name()))
    });
    let parsed = parsed.collect::<Result<_, _>>()?;
    let written = toml::Table::deserialize(Deserializer::from(Spanned::new(0..0, merged)));
    Ok((parsed, settings, written.ok()))
}

impl RulesFile<'_> {
    fn name(&self) -> String {
        text::visible(self.path.as_os_str().as_encoded_bytes())
    }

    fn parse<'a>(
        &self,
        text: &'a str,
        merged: &mut DeTable<'a>,
        settings: &mut Settings,
    ) -> Result<Parsed, Fault> {
        let lines = Lines::of(text);
        let fault = |error| lines.fault(&error);
        let mut table = DeTable::parse(text).map_err(fault)?;
        let own: DeTable<'a> =
            SETTINGS.iter().filter_map(|key| table.get_mut().remove_entry(*key)).collect();
        let mut ignored = Vec::new();
        if self.layer == Layer::Project {
            let keys = table.get_ref().keys().chain(own.keys());
            let keys = keys.filter(|key| !["rule", "version"].contains(&key.get_ref().as_ref()));
            ignored.extend(keys.map(|key| (lines.at(&key.span()), format!("`{}`", key.get_ref()))));
        } else if !own.is_empty() {
            merge(merged, own);
            // What came before was valid, so any fault now is in this file.
            let whole = Deserializer::from(Spanned::new(0..0, merged.clone()));
            *settings = Settings::deserialize(whole).map_err(fault)?;
        }
        let places = table.get_ref().get("places").map_or(1, |it| lines.at(&it.span()));
        let document = Document::deserialize(Deserializer::from(table)).map_err(fault)?;
        let (mut policy, mut tools) = document.check(&lines)?;
        if self.layer == Layer::Project {
            policy.rules.retain(|Located { line, value: rule }| {
                let allows = matches!(rule.clause(), Some((Decision::Allow, _)));
                ignored.extend(allows.then(|| (*line, format!("the allow rule `{}`", rule.id))));
                !allows
            });
            ignored.sort();
            (policy, tools) = (Policy { rules: policy.rules, ..Policy::default() }, Tools::new());
        }
        for Located { line, value: rule } in policy.rules.iter() {
            let lists = rule.clause().into_iter().flat_map(|(_, it)| [&it.path, &it.except]);
            for list in lists {
                check_patterns(list, *line)?;
            }
        }
        policy.places.lists().into_iter().try_for_each(|list| check_patterns(list, places))?;
        Ok(Parsed { policy, tools, ignored })
    }
}

/// A malformed pattern would match nothing, and so forbid nothing.
fn check_patterns(patterns: &List, line: u32) -> Result<(), Fault> {
    for pattern in patterns.iter().filter(|it| it.contains(['[', '{', '\\'])) {
        let checked = alternatives(pattern).iter().try_for_each(fast_glob::validate);
        checked.map_err(|error| Fault { line, cause: format!("`{pattern}`: {error}") })?;
    }
    Ok(())
}

/// The tables of a valid file that belong to [`Settings`], as they are written.
pub fn settings_in(file: &[u8]) -> toml::Table {
    let mut table = decode(file).ok().and_then(|text| text.parse().ok()).unwrap_or_default();
    toml::Table::retain(&mut table, |key, _| SETTINGS.contains(&key));
    table
}

impl Fault {
    pub(super) fn in_file(self, file: &str) -> RulesError {
        let lines: Vec<_> = self.cause.lines().map(|line| text::visible(line.as_bytes())).collect();
        RulesError { file: file.to_owned(), line: self.line, cause: lines.join("\n") }
    }
}

/// Line ends are made alike here, since the parser keeps them inside multi-line strings.
fn decode(bytes: &[u8]) -> Result<String, Fault> {
    let text = str::from_utf8(bytes).map_err(|error| {
        let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let line = Lines::of(valid).at(&(error.valid_up_to()..bytes.len()));
        Fault { line, cause: "the file is not UTF-8; save it in that encoding".into() }
    })?;
    Ok(text.trim_prefix('\u{feff}').replace("\r\n", "\n"))
}

/// Merges tables key by key; any other value replaces the one before it.
fn merge<'a>(into: &mut DeTable<'a>, from: DeTable<'a>) {
    for (key, value) in from {
        match (into.get_mut(&key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(old)), DeValue::Table(new)) => merge(old, new.clone()),
            _ => drop(into.insert(key, value)),
        }
    }
}

/// Puts the places in the form that the floor reads. One whose variable is not set is dropped.
fn spell_out_places(Loaded { layer, policy, .. }: &mut Loaded) {
    for List(list) in policy.places.lists() {
        if *layer != Layer::BuiltIn {
            *list = list.iter().flat_map(|pattern| alternatives(pattern)).collect();
        }
        list.retain_mut(|pattern| {
            !pattern.starts_with('$') || expand_variable(pattern).map(|it| *pattern = it).is_some()
        });
    }
}
