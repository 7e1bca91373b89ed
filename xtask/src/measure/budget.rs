//! When a point has had enough rounds.

use std::time::Duration;

use crosscycle_protocol::Placement;
use crosscycle_protocol::tuning::{
    FEWEST_ROUNDS, GATED_RUN_TIME, MOST_CALM_ROUNDS, NOMINAL_HERTZ, POINT_TIME, ROUND_CYCLES,
    SHORT_RUN_TIME,
};
use crosscycle_reports::statistics::Convergence;

use super::mode::SamplingMode;

/// The calm rounds after which a point with a tight interval stops: two for each place of the stack.
const SETTLED_ROUNDS: u32 = 2 * Placement::PLACES;

/// What each point of one target's run may take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    mode: SamplingMode,
    is_gated: bool,
    /// For one build of one point.
    time: Duration,
}

impl Budget {
    /// `points` counts every build of each. With `is_gated`, a gate will compare them.
    pub fn new(mode: SamplingMode, points: usize, is_gated: bool) -> Self {
        let points = u32::try_from(points).unwrap_or(u32::MAX).max(1);
        let share = match is_gated {
            true => time_for_all_rounds().min(GATED_RUN_TIME / points),
            false => SHORT_RUN_TIME / points,
        };
        Self { mode, is_gated, time: POINT_TIME.max(share) }
    }

    /// Whether more rounds would add little to a point that is known so well.
    pub fn is_settled(&self, convergence: Convergence) -> bool {
        let enough =
            if convergence.is_tight && !self.is_gated { SETTLED_ROUNDS } else { MOST_CALM_ROUNDS };
        convergence.calm_rounds >= enough as usize
    }

    /// How far a point has come after so many `rounds`, each build having `spent` so long. At 1 it
    /// gets no more, as when another round would not fit in its time.
    pub fn progress(&self, rounds: u32, spent: Duration, is_settled: bool) -> f64 {
        let essential = if self.mode.is_emulated() { 1 } else { FEWEST_ROUNDS };
        let with_next_round = spent + spent / rounds.max(1);
        let of_time = match self.mode == SamplingMode::Shared && !is_settled {
            true => with_next_round.div_duration_f64(self.time),
            false => 1.0,
        };
        of_time.min(f64::from(rounds) / f64::from(essential)).min(1.0)
    }

    /// How long each of a job's two waits for a calm core may take, so that a point that never finds
    /// one still gets about the rounds of a settled one.
    pub fn search_time(&self) -> Duration {
        POINT_TIME / SETTLED_ROUNDS / 2
    }
}

/// The time of as many rounds as a point ever gets, at full length and on a core that is shared.
fn time_for_all_rounds() -> Duration {
    Duration::from_secs_f64(2.0 * ROUND_CYCLES / NOMINAL_HERTZ) * MOST_CALM_ROUNDS
}
