//! `plugsync`, with a module and a behaviour of your own. A struct's name is its name in RON.

mod damped;
mod zigzag;

fn main() -> std::process::ExitCode {
    plugsync::main()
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
