use std::path::Path;

use clap::{Args, ValueEnum};
use plugsync_conform::{Attribute, Options, Placement, conform, reproduce};
use plugsync_study::read_tree;

use super::{CommandFailure, console};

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
    with: Vec<AttributeArg>,
    /// The placement of every schedule. By default each draws one that the module allows
    #[arg(long, ignore_case = true)]
    placement: Option<PlacementArg>,
    /// Lose packets on every link in every schedule, and not only in most
    #[arg(long)]
    lossy: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum PlacementArg {
    Server,
    Cluster,
    Peers,
}

#[derive(Clone, Copy, ValueEnum)]
enum AttributeArg {
    Deltas,
    Quantize,
    Visibility,
    Budget,
    Interest,
}

impl Conform {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let file = Path::new(&self.subject);
        if file.is_file() || file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron")) {
            return match reproduce(read_tree(file, None)?)? {
                Some(what) => Err(CommandFailure::Broken(what)),
                None => Ok(console::print("The case passes.")?),
            };
        }
        let mut options = Options::default();
        options.schedules = self.schedules;
        options.seed = self.seed;
        options.is_lossy = self.lossy;
        options.placement = self.placement.map(|placement| match placement {
            PlacementArg::Server => Placement::Server,
            PlacementArg::Cluster => Placement::Cluster,
            PlacementArg::Peers => Placement::Peers,
        });
        options.with.extend(self.with.iter().map(|with| match with {
            AttributeArg::Deltas => Attribute::Deltas,
            AttributeArg::Quantize => Attribute::Quantize,
            AttributeArg::Visibility => Attribute::Visibility,
            AttributeArg::Budget => Attribute::Budget,
            AttributeArg::Interest => Attribute::Interest,
        }));
        let report = conform(&self.subject, options)?;
        console::print(&report.to_string())?;
        report.failure().map_or(Ok(()), |_| Err(CommandFailure::Broken("the module does not conform".into())))
    }
}
