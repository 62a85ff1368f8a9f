//! The one table of figures, in Markdown. Each row is printed as it is measured.

use std::fmt::Display;

pub struct Table {
    pub benchmark: &'static str,
    pub has_miss: bool,
}

impl Table {
    pub fn start() -> Self {
        println!("| Benchmark | Figure | Measured | Target |\n|---|---|---|---|");
        Self { benchmark: "", has_miss: false }
    }

    pub fn note(&self, figure: impl Display, measured: impl Display) {
        println!("| `{}` | {figure} | {measured} | |", self.benchmark);
    }

    pub fn judge(&mut self, figure: impl Display, measured: impl Display, target: impl Display, is_met: bool) {
        self.has_miss |= !is_met;
        let verdict = if is_met { "met" } else { "**missed**" };
        println!("| `{}` | {figure} | {measured} | {target}: {verdict} |", self.benchmark);
    }

    pub fn at_most(&mut self, figure: impl Display, value: f64, max: f64) {
        self.judge(figure, format!("{value:.2}"), format!("At most {max}"), value <= max);
    }

    pub fn at_least(&mut self, figure: impl Display, value: f64, min: f64) {
        self.judge(figure, format!("{value:.2}"), format!("At least {min}"), value >= min);
    }
}
