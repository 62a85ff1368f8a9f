//! A game with its own structs, and a consistency module of your own. A struct's name is its name in RON.
//!
//! `host`, `dedicated` and `connect` run the game's own loop. All other commands are plugsync's, and know the game.

mod damped;
mod game;
mod main_loop;
mod network;

fn main() -> std::process::ExitCode {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()));
    main_loop::main(&Vec::from_iter(arguments.iter().map(String::as_str))).unwrap_or_else(plugsync::main)
}

#[cfg(test)]
mod tests {
    use plugsync::conform::{Options, conform};
    use plugsync::runtime::Diagnostics;

    /// Runs the module through known faults and random bad networks.
    #[test]
    fn damped_conforms() -> Result<(), Diagnostics> {
        let report = conform("Damped", Options::default())?;
        assert!(report.failure().is_none(), "{report}");
        Ok(())
    }
}
