//! The command line's overrides, as trees whose errors point at the flags.

use plugsync_workspace_model::document::{Diagnostic, Source, Tree};
use plugsync_workspace_model::{Problem, limits};
use xxhash_rust::xxh3::xxh3_64;

/// The placeholder key for a module given without a connector. It is resolved once the architecture is known.
pub(super) const ONLY_CONNECTOR: &str = "";

/// Changes to a file, each as it was typed.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// `[CONNECTOR=]MODULE`. Each is a scheme, and together they replace the file's.
    pub cccm: Vec<String>,
    /// Presets or RON. Together they replace the file's networks.
    pub networks: Vec<String>,
    /// Single values, applied in order.
    pub settings: Vec<Setting>,
    /// Whether the trials run in real time. Live results are kept apart from virtual-time results.
    pub is_live: bool,
}

/// One value for one path.
#[derive(Debug, Clone)]
pub struct Setting {
    /// The flag that errors point at.
    pub flag: &'static str,
    /// `PATH=VALUE`.
    pub text: String,
}

impl Setting {
    pub(super) fn path(&self) -> Option<&str> {
        self.text.split_once('=').map(|(path, _)| path.trim())
    }
}

impl Overrides {
    /// The `schemes` map with one scheme for each `--cccm`, if the flag was given.
    pub(super) fn schemes(&self) -> Option<Result<Tree, Diagnostic>> {
        named_as_typed("--cccm", &self.cccm, |text| Ok(Tree::map([module(text)?])))
    }

    /// The `schemes` map with a single scheme that has all the `--cccm` modules.
    pub(super) fn one_scheme(&self) -> Result<Tree, Diagnostic> {
        let modules = self.cccm.iter().map(|text| module(text)).collect::<Result<Vec<_>, _>>()?;
        if let Some((_, second)) =
            modules.iter().filter(|(connector, _)| connector.text() == Some(ONLY_CONNECTOR)).nth(1)
        {
            let help = "give one, or name each one's connector, as in `--cccm CONNECTOR=MODULE`";
            return Err(second.blame(Problem::new("a plan has one module for each connector", help)));
        }
        Ok(Tree::map([(Tree::string("--cccm", "plan"), Tree::map(modules))]))
    }

    /// The `networks` map with one network for each `--network`, if the flag was given.
    pub(super) fn networks(&self) -> Option<Result<Tree, Diagnostic>> {
        named_as_typed("--network", &self.networks, plugsync_links::parse_network)
    }

    /// A short suffix that identifies this set of overrides. `None` if there are no overrides.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let settings: Vec<_> = self.settings.iter().map(|setting| setting.text.clone()).collect();
        let lists = [&self.cccm, &self.networks, &settings];
        let text = lists.map(|list| list.join("\n")).join("\0");
        let hash = lists.iter().any(|list| !list.is_empty()).then(|| short_hash(&text));
        hash.into_iter().chain(self.is_live.then(|| "live".into())).reduce(|hash, live| format!("{hash}-{live}"))
    }
}

/// The connector and the module of `[CONNECTOR=]MODULE`.
fn module(text: &str) -> Result<(Tree, Tree), Diagnostic> {
    let named = text.split_once('=').filter(|(connector, _)| !connector.contains('('));
    let (connector, start) =
        named.map_or((ONLY_CONNECTOR, 0), |(connector, _)| (connector.trim(), connector.len() + 1));
    Ok((Tree::string("--cccm", connector), Tree::parse_from(&Source::inline("--cccm", text), start)?))
}

/// A map with an entry for each use of a flag, named by the text that was typed. `None` if the flag was not used.
fn named_as_typed(
    flag: &str,
    texts: &[String],
    value: impl Fn(&str) -> Result<Tree, Diagnostic>,
) -> Option<Result<Tree, Diagnostic>> {
    let entries: Result<Vec<_>, _> =
        texts.iter().map(|text| Ok((Tree::string(flag, &name_of(text)), value(text)?))).collect();
    (!texts.is_empty()).then(|| entries.map(Tree::map))
}

/// The text on one line. If the line is too long for a name, a hash replaces its end.
pub(super) fn name_of(text: &str) -> String {
    let line = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limits::NAME_CHARS {
        return line;
    }
    let end = format!("… {}", short_hash(&line));
    line.chars().take(limits::NAME_CHARS - end.chars().count()).chain(end.chars()).collect()
}

fn short_hash(text: &str) -> String {
    format!("{:08x}", xxh3_64(text.as_bytes()) >> 32)
}
