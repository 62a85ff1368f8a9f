use std::path::Path;

use clap::{Args, ValueEnum};
use plugsync_conform::{Attribute, Options, Placement, conform, reproduce};
use plugsync_study::read_tree;

use super::{Failure, console};

/// Put a module through known faults and random bad networks, and hold it to its guarantee
#[derive(Args)]
#[command(after_help = "Example: plugsync conform 'Smoothed(inner: Adaptive)' --schedules 2000")]
pub(super) struct Conform {
    /// A module in RON, or a .ron file with the case that a failure printed
    #[arg(value_name = "MODULE_OR_FILE")]
    subject: String,
    /// How many random schedules to run of writes, and how many of operations
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().schedules)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    schedules: u32,
    /// The seed of the scenarios and of the first schedule. Each further schedule has the next number
    #[arg(long, default_value_t = Options::default().seed)]
    seed: u64,
    /// Attributes to give the connector, with commas between them. By default each schedule draws its own
    #[arg(long, value_name = "ATTRIBUTES", value_delimiter = ',')]
    with: Vec<With>,
    /// The placement of every schedule. By default each draws one that the module allows
    #[arg(long, ignore_case = true)]
    placement: Option<Masters>,
    /// Lose packets on every link in every schedule, and not only in most
    #[arg(long)]
    lossy: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Masters {
    Server,
    Cluster,
    Peers,
}

#[derive(Clone, Copy, ValueEnum)]
enum With {
    Deltas,
    Quantize,
    Visibility,
    Budget,
}

impl Conform {
    pub(super) fn execute(self) -> Result<(), Failure> {
        let file = Path::new(&self.subject);
        if file.is_file() || file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron")) {
            return match reproduce(read_tree(file, None)?)? {
                Some(what) => Err(Failure::Broken(what)),
                None => Ok(console::say("The case passes.")?),
            };
        }
        let mut options = Options::default();
        (options.schedules, options.seed, options.is_lossy) = (self.schedules, self.seed, self.lossy);
        options.placement = self.placement.map(|placement| match placement {
            Masters::Server => Placement::Server,
            Masters::Cluster => Placement::Cluster,
            Masters::Peers => Placement::Peers,
        });
        options.with.extend(self.with.iter().map(|with| match with {
            With::Deltas => Attribute::Deltas,
            With::Quantize => Attribute::Quantize,
            With::Visibility => Attribute::Visibility,
            With::Budget => Attribute::Budget,
        }));
        let report = conform(&self.subject, options)?;
        console::say(&report.to_string())?;
        report.failure().map_or(Ok(()), |_| Err(Failure::Broken("the module does not conform".into())))
    }
}
