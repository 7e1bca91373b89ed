//! From raw samples to rows. docs/precision.md explains the method.

mod calibration;
mod estimate;
mod footprint;
mod note;
mod paired;
mod session_stats;
mod single_calls;
mod sorted;
mod stated_clock;
#[cfg(test)]
mod tests;
mod unit_counts;

pub use self::calibration::{best_window, clock_range};
pub(crate) use self::estimate::NINE_IN_TEN;
pub(crate) use self::note::{few_calls, only_timed};
pub(crate) use self::paired::ratio as paired_ratio;
pub use self::session_stats::{Convergence, SessionStats, record_dropped_samples, rows};
pub(crate) use self::sorted::Sorted;
