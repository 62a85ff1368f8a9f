//! The results of the conformance kit, and their text.

use std::fmt;

use plugsync_cccm::Guarantee;

/// The results of checking one module.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The module, in RON.
    pub module: String,
    /// The guarantee that the module was checked against.
    pub guarantee: Guarantee,
    /// The name and the verdict of each scenario and of the random schedules. Those of writes come before those of
    /// operations.
    pub verdicts: Vec<(String, Verdict)>,
}

/// The result of one scenario.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The module passed.
    Passed,
    /// The scenario does not apply to the module, for this reason.
    NotApplicable(&'static str),
    /// The module failed.
    Failed(Failure),
}

/// One run that went wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// What went wrong, and when.
    pub what: String,
    /// The run's seed.
    pub seed: u64,
    /// The run, as a RON file that `plugsync conform FILE` runs again.
    pub case: String,
}

impl Report {
    /// The first failure. There is none if the module conforms.
    pub fn failure(&self) -> Option<&Failure> {
        self.verdicts.iter().find_map(|(_, verdict)| match verdict {
            Verdict::Failed(failure) => Some(failure),
            _ => None,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (promise, conclusion) = match self.guarantee {
            Guarantee::AlwaysEqual => ("it is always equal", "It conforms."),
            Guarantee::Nothing => (
                "it promises nothing, and is unsafe",
                "It answers every call and operation. Nothing else was checked: it may lose updates and break invariants.",
            ),
            _ => ("it converges once writes stop", "It conforms."),
        };
        writeln!(f, "{}\nGuarantee: {promise}\n", self.module)?;
        for (name, verdict) in &self.verdicts {
            match verdict {
                Verdict::Passed => writeln!(f, "  ok      {name}"),
                Verdict::NotApplicable(why) => writeln!(f, "  n/a     {name}: {why}"),
                Verdict::Failed(Failure { what, seed, .. }) => {
                    writeln!(f, "  FAILED  {name}, with seed {seed}: {what}")
                }
            }?;
        }
        match self.failure() {
            None => write!(f, "\n{conclusion}"),
            Some(first) => write!(
                f,
                "\nTo run the first failure again, save this and give it to `plugsync conform`:\n\n{}",
                first.case
            ),
        }
    }
}
