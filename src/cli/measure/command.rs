//! A command as the user typed it, with placeholders.

use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;

/// The words of a command. They are split before any placeholder is filled, so a value is always part of one word.
#[derive(Clone)]
pub(super) struct CommandTemplate {
    pub(super) program: String,
    arguments: Vec<String>,
}

/// What the placeholders stand for, in one process.
pub(super) struct Placeholders<'a> {
    pub(super) address: SocketAddr,
    pub(super) log: &'a Path,
    pub(super) seed: u32,
    pub(super) client: Option<usize>,
}

impl FromStr for CommandTemplate {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // On Windows a backslash separates folders, and escapes nothing.
        let text = if cfg!(windows) { text.replace('\\', r"\\") } else { text.into() };
        let mut words = shlex::split(&text).ok_or("a quote is not closed")?.into_iter();
        Ok(Self { program: words.next().ok_or("give a program, and its arguments")?, arguments: words.collect() })
    }
}

impl CommandTemplate {
    pub(super) fn has(&self, placeholder: &str) -> bool {
        self.arguments.iter().any(|word| word.contains(placeholder))
    }

    pub(super) fn fill(&self, values: &Placeholders<'_>) -> Command {
        let client = values.client.map(|number| ("{client}", number.to_string()));
        // The path comes last, since it alone may contain a placeholder's name.
        let others = [
            ("{port}", values.address.port().to_string()),
            ("{address}", values.address.to_string()),
            ("{seed}", values.seed.to_string()),
            ("{log}", values.log.display().to_string()),
        ];
        let values = Vec::from_iter(client.into_iter().chain(others));
        let fill = |word: &String| values.iter().fold(word.clone(), |word, (name, value)| word.replace(name, value));
        let mut command = Command::new(&self.program);
        command.args(self.arguments.iter().map(fill));
        command
    }
}
