//! How the time of an arena under `ClientPrediction` grows with its players. The arena's own step grows with their square.

use crate::support::{Outcome, best_of_three, program};
use crate::table::Table;

const PLAYERS: [u32; 2] = [16, 64];

pub fn run(table: &mut Table) -> Outcome<()> {
    let out = tempfile::tempdir()?;
    let seconds = |players: u32| -> Outcome<f64> {
        let mut command = program();
        command.args(["run", "experiments/arena/game.ron", "--cccm=arena=ClientPrediction", "--network=low"]);
        command.args(["--duration-s=10", "--replications=1", "--no-plots", "--out"]).arg(out.path());
        Ok(best_of_three(command.arg(format!("--set=client.count={players}")))?.seconds)
    };
    let ([few, many], short, long) = (PLAYERS, seconds(PLAYERS[0])?, seconds(PLAYERS[1])?);
    let exponent = libm::log(long / short) / libm::log(f64::from(many / few));
    let figure = format!("The exponent from {few} players in {short:.2} s to {many} in {long:.2} s");
    table.at_most(figure, exponent, 2.0);
    Ok(())
}
