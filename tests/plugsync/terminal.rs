//! The program follows command-line conventions: help, completions, closed pipes and colour.

use std::io;

use crate::support::Sandbox;

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.ok("--help");
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = Vec::from_iter(names.filter(|name| !["", "help"].contains(name)).map(String::from));
    assert!(names.len() > 10, "{help}");
    names
}

#[test]
fn each_commands_help_has_an_example_and_a_row_in_the_manual() {
    let (sandbox, manual) = (Sandbox::new(), include_str!("../../docs/command-line.md"));
    for command in commands(&sandbox) {
        assert!(
            sandbox.ok(&format!("{command} --help")).contains(&format!("Example: plugsync {command}")),
            "{command}"
        );
        assert!(manual.contains(&format!(" `{command}")), "{command}");
    }
    assert_eq!(sandbox.ok("--version").trim(), concat!("plugsync ", env!("CARGO_PKG_VERSION")));
}

#[test]
fn completions_know_every_command_and_the_options() {
    let sandbox = Sandbox::new();
    let commands = commands(&sandbox);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.ok(&format!("completions {shell}"));
        assert!(commands.iter().all(|command| script.contains(command)) && script.contains("no-plots"), "{shell}");
    }
}

const PRINTING: [&str; 8] = [
    "--help",
    "modules",
    "completions bash",
    "new demo",
    "check villager.ron",
    "refine villager.ron",
    "generate villager.ron",
    "run villager.ron --no-plots --replications 2",
];

#[test]
fn a_pipe_that_has_closed_is_no_failure() {
    let sandbox = Sandbox::with_stock_files();
    for (command, status) in PRINTING.map(|command| (command, 0)).into_iter().chain([("run nothing.ron", 2)]) {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let ended = sandbox.command(command).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{command}");
    }
}

#[test]
fn no_color_is_respected_even_where_colour_is_forced() {
    let sandbox = Sandbox::with_stock_files();
    let is_coloured = |command, no_color| {
        let output = sandbox.command(command).env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output().unwrap();
        [output.stdout, output.stderr].concat().contains(&0x1b)
    };
    assert!(is_coloured("--help", ""));
    for command in PRINTING.into_iter().chain(["run nothing.ron", "run --nonsense"]) {
        assert!(!is_coloured(command, "1"), "{command}");
    }
}
