//! What more samples would do for a point that is still being measured.

use super::{Judge, NOISY, slack};
use crate::run::Point;

/// More samples would add little to a point whose interval is within this share either way.
const TIGHT: f64 = 0.008;

/// The rounds that a settled point has had.
const SETTLED_ROUNDS: usize = 16;

/// A steady neighbour gives tight samples too, so a tight point still needs these calm rounds.
const FEWEST_CALM_ROUNDS: usize = 2;

/// An interval shows the scatter of the rounds, which more calm ones than this only confirm.
const AMPLE_CALM_ROUNDS: usize = 16;

/// An interval is far off when it is noisy and also this many times a point's slack.
const FAR_OFF: f64 = 20.0;

/// How well a point is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// More samples would add little.
    Settled,
    /// More samples would narrow its interval.
    Fair,
    /// Its row would be `noisy`.
    Noisy,
    /// It lacks calm rounds.
    Crowded,
    /// It lacks calm rounds, and a neighbour slows it greatly.
    Swamped,
}

impl Judge<'_> {
    /// What more samples would do for `point`, judged by its cycles where it has them.
    pub fn standing(&self, point: &Point) -> Standing {
        let estimate = |metric| self.estimate(point, metric, &self.readings(point, metric));
        let Some(estimate) = estimate("cycles").or_else(|| estimate("ns")) else {
            return Standing::Settled;
        };
        let slack = slack(point);
        let is_tight = estimate.is_within(TIGHT, slack / 2.0);
        let lacks_calm = match is_tight {
            true => estimate.calm_rounds < FEWEST_CALM_ROUNDS,
            false => !estimate.is_founded && estimate.calm_rounds < AMPLE_CALM_ROUNDS,
        };
        let rounds = point.samples.chunk_by(|one, next| one.round == next.round).count();
        if lacks_calm && self.is_mostly_crowded(point) {
            let is_far_off = !estimate.is_within(NOISY, FAR_OFF * slack);
            if is_far_off { Standing::Swamped } else { Standing::Crowded }
        } else if !estimate.is_within(NOISY, slack) {
            Standing::Noisy
        } else if (is_tight && rounds >= SETTLED_ROUNDS)
            || estimate.calm_rounds >= AMPLE_CALM_ROUNDS
        {
            Standing::Settled
        } else {
            Standing::Fair
        }
    }

    fn is_mostly_crowded(&self, point: &Point) -> bool {
        let crowded = point.samples.iter().filter(|sample| self.is_crowded(sample));
        crowded.count() > point.samples.len() / 2
    }
}
