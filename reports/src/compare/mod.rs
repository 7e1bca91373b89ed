//! Verdicts between two runs.

mod change;
mod compared_point;
mod comparison;
mod coverage;
mod difference;
mod gate;
mod points;
mod since;
#[cfg(test)]
mod tests;
mod timed_calls;

pub use change::{Change, Interval, Verdict};
pub use comparison::Comparison;
pub use gate::{Decision, Gate, GateResult};
pub use since::{ChangesSince, point_keys};
