use std::fmt;

use plugsync_cccm::Guarantee;

use crate::sketch::Sketch;

/// How a module has fared.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The module, in RON.
    pub module: String,
    /// What it was held to.
    pub guarantee: Guarantee,
    /// For each scenario and the random schedules: first those of writes, then those of operations.
    pub verdicts: Vec<(String, Verdict)>,
}

/// How a module has fared in one scenario.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It did the right thing.
    Passed,
    /// The scenario is not for this module, for this reason.
    NotApplicable(&'static str),
    /// It did not.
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

impl Verdict {
    /// The verdict on a scenario that is tried on several types. Those that the module cannot keep are left out.
    pub(crate) fn of(sketches: &[Sketch]) -> Self {
        let mut verdict = Self::NotApplicable("it cannot keep the type that this needs");
        for (sketch, case) in sketches.iter().filter_map(|sketch| Some((sketch, sketch.case().ok()?))) {
            verdict = match case
                .excuse()
                .map_or_else(|| case.run().map(|()| Self::Passed), |why| Ok(Self::NotApplicable(why)))
            {
                Ok(verdict) => verdict,
                Err(what) => return Self::Failed(sketch.failure(what)),
            };
        }
        verdict
    }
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
