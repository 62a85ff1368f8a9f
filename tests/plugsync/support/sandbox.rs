//! A temporary folder in which to run the real program.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::Measured;

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CsvRow(BTreeMap<String, String>);

impl CsvRow {
    pub fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    pub fn without(&self, columns: &[&str]) -> Self {
        Self(self.0.clone().into_iter().filter(|(column, _)| !columns.contains(&column.as_str())).collect())
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        self.0[column].parse().unwrap()
    }
}

/// The absolute path of a file in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The rows of a table in the project's `results/`.
pub fn committed(table: &str) -> Vec<Vec<String>> {
    Sandbox::new().rows(project(&format!("results/{table}")).to_str().unwrap())
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A sandbox with copies of the stock experiments in it, under their bare names.
    pub fn with_stock_files() -> Self {
        let sandbox = Self::new();
        for file in ["villager/villager.ron", "villager/case-study.ron", "avatars/avatars.ron"] {
            sandbox.write(file.split_once('/').unwrap().1, fs::read(project("experiments").join(file)).unwrap());
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs the program. Its arguments are split at spaces, except between single quotes.
    pub fn command(&self, command: &str) -> Command {
        let stretches = command.split('\'').zip([false, true].into_iter().cycle());
        let words =
            stretches.flat_map(|(text, quoted)| if quoted { vec![text] } else { text.split_whitespace().collect() });
        let mut program = Command::new(env!("CARGO_BIN_EXE_plugsync"));
        program.args(words).current_dir(&self.0);
        program
    }

    pub fn output(&self, command: &str) -> Output {
        self.command(command).output().unwrap()
    }

    /// Runs a command that must exit with `status`, and returns its standard output followed by its standard error.
    #[track_caller]
    pub fn exits(&self, status: i32, command: &str) -> String {
        let output = self.output(command);
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{command}\n{text}");
        text
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, command: &str) -> String {
        let output = self.output(command);
        assert!(output.status.success(), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command that must be refused as bad input, and returns its standard error.
    #[track_caller]
    pub fn refused(&self, command: &str) -> String {
        let output = self.output(command);
        let complaint = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{command}\n{complaint}");
        complaint
    }

    /// The rows of a CSV file, without its header.
    pub fn rows(&self, name: &str) -> Vec<Vec<String>> {
        let records = csv::Reader::from_path(self.path(name)).unwrap().into_records();
        records.map(|record| record.unwrap().iter().map(String::from).collect()).collect()
    }

    /// The rows of a CSV file that have the `wanted` value in each of the named columns.
    pub fn records(&self, name: &str, wanted: &[(&str, &str)]) -> Vec<CsvRow> {
        let all = csv::Reader::from_path(self.path(name)).unwrap().into_deserialize().map(|row| CsvRow(row.unwrap()));
        all.filter(|record| wanted.iter().all(|(column, value)| record.text(column) == *value)).collect()
    }

    pub fn summary(&self, folder: &str) -> Measured {
        Measured::from_rows(self.rows(&format!("{folder}/summary.csv")))
    }

    /// Every file below a folder, with its content. An absolute path may name a folder outside the sandbox.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
            if path.is_dir() {
                files.extend(
                    self.files(path.to_str().unwrap())
                        .into_iter()
                        .map(|(inner, text)| (format!("{name}/{inner}"), text)),
                );
            } else {
                files.insert(name, String::from_utf8_lossy(&fs::read(path).unwrap()).into());
            }
        }
        files
    }

    #[track_caller]
    pub fn assert_same_files(&self, first: &str, second: &str) {
        let (first, second) = (self.files(first), self.files(second));
        let differing: Vec<_> =
            first.keys().chain(second.keys()).filter(|name| first.get(*name) != second.get(*name)).collect();
        assert!(differing.is_empty() && !first.is_empty(), "these differ: {differing:?}");
    }
}
