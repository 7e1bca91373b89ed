//! From a point's readings to its value, and to where a rerun is expected to land.

use super::sorted::Sorted;
use crate::order::group;

/// Samples this close to the fastest ones are in the same state, however steady a round is.
const SAME_STATE: f64 = 0.015;

/// Where slower states were common, a faster one may have been missed by this share.
const NEXT_STATE: f64 = 0.03;

/// A value needs this many calm rounds that agree, or half as many among twice as many. With fewer,
/// the other readings say how wrong it may be.
const ENOUGH_ROUNDS: usize = 6;

/// A neighbour may have brushed a few calm rounds among crowded ones. Their value is doubted by this
/// share of the neighbour's whole effect, and by no more than [`FEW_CALM_ROUNDS`].
const BRUSHED: f64 = 0.2;
const FEW_CALM_ROUNDS: f64 = 0.06;

/// Code whose crowded samples spread by more than this share feels its neighbour. Alone it may be
/// faster by [`BEYOND_THE_SPREAD`] times that spread, though hardly by more than half.
const FEELS_NEIGHBOUR: f64 = 0.03;
const BEYOND_THE_SPREAD: f64 = 5.0;

/// A steady neighbour's short pauses show only in the fastest hundredth of the readings. So does the
/// scatter of the clock, so only this share of the distance counts as spread.
const GLIMPSED: f64 = 1.0 / 3.0;

/// Where the kernel took the core in every sample, the value is known no better than this.
const ALL_INTERRUPTED: f64 = 0.1;

/// One sample's value, and what is known to have disturbed it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub round: u32,
    pub value: f64,
    /// The harness's own cost, which was taken off.
    pub harness: f64,
    pub disturbance: Disturbance,
}

impl Reading {
    fn gross(&self) -> f64 {
        self.value + self.harness
    }
}

/// In rising order of harm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disturbance {
    None,
    /// The sibling thread was busy, or the clock changed.
    Crowded,
    /// The kernel took the core away, or moved the thread.
    Interrupted,
}

impl Disturbance {
    pub const ALL: [Self; 3] = [Self::None, Self::Crowded, Self::Interrupted];
}

/// What is known of the noise beyond the readings themselves.
#[derive(Clone, Copy, Debug)]
pub struct Noise {
    /// The share by which whole runs differ in ways that no run can see of itself.
    pub unseen: f64,
    /// It can only add to the value, as it does to the time of fixed work.
    pub only_adds: bool,
    /// The share that even a chain of additions lost, where a neighbour never left.
    pub drag: f64,
}

/// A value, and its interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    /// How many readings the value is the median of.
    pub used: usize,
    /// The rounds that had undisturbed readings.
    pub calm_rounds: usize,
    /// Enough of those agree for the disturbed ones not to matter.
    pub is_founded: bool,
}

impl Estimate {
    /// For counts that repeat exactly.
    pub fn exact(readings: &[Reading]) -> Option<Self> {
        let values = sorted(readings)?;
        let (low, high) = (values.quantile(0.0), values.quantile(1.0));
        Some(Self {
            value: values.median(),
            low,
            high,
            used: values.len(),
            calm_rounds: 1,
            is_founded: true,
        })
    }

    /// For measurements. The samples of one round share its luck, so intervals count rounds.
    pub fn measured(readings: &[Reading], noise: Noise) -> Option<Self> {
        // One or two calm readings among many may be freaks.
        let mut disturbances: Vec<_> = readings.iter().map(|reading| reading.disturbance).collect();
        disturbances.sort_unstable();
        let least = *disturbances.get((readings.len() / 8).min(2))?;
        let best = up_to(readings, least);
        let ceiling = if noise.only_adds { fastest_state(&best)? } else { f64::INFINITY };
        let used: Vec<Reading> = best.iter().copied().filter(|it| it.gross() <= ceiling).collect();
        let value = sorted(&used)?.median();

        let rounds = round_medians(&used)?;
        let scatter = (rounds.quantile(0.9) - value).max(value - rounds.quantile(0.1));
        // A rerun may well miss a fast state that was rare, or find a faster one.
        let all_states = round_medians(&best)?;
        let next_state = (all_states.quantile(0.75) - value).min(NEXT_STATE * value.abs());
        let rarity = (all_states.quantile(0.25) - value).max(next_state);
        let calm_rounds = if least == Disturbance::None { all_states.len() } else { 0 };
        let is_founded = (calm_rounds >= ENOUGH_ROUNDS && rounds.len() >= ENOUGH_ROUNDS)
            || (calm_rounds >= 2 * ENOUGH_ROUNDS && rounds.len() >= ENOUGH_ROUNDS / 2);
        let values = sorted(&best)?;
        let spread = (values.quantile(0.8) - value).max(value - values.quantile(0.05));
        let doubt = match least {
            Disturbance::None if is_founded => 0.0,
            Disturbance::None => {
                let crowded = sorted(&up_to(readings, Disturbance::Crowded))?.median();
                spread.max((BRUSHED * (crowded - value).abs()).min(FEW_CALM_ROUNDS * value.abs()))
            }
            _ => spread.max(GLIMPSED * (value - values.quantile(0.01))),
        };
        let share = if least == Disturbance::Interrupted { ALL_INTERRUPTED } else { noise.unseen };
        let harness = Sorted::new(used.iter().map(|reading| reading.harness))?.median();
        let unseen = share * (value.abs() + harness.abs());
        let reach = scatter.max(rarity).max(doubt) + unseen;
        let drag = if least == Disturbance::None { 0.0 } else { noise.drag * value.abs() };
        let below = reach.max(scatter + drag);
        let low = match least {
            Disturbance::Crowded if doubt > FEELS_NEIGHBOUR * value && value > harness.max(0.0) => {
                (value - BEYOND_THE_SPREAD * doubt).max(value / 2.0)
            }
            // Fixed work never costs less than nothing, however wide the interval.
            _ if noise.only_adds => (value - below).max(value.min(0.0) - scatter - unseen),
            _ => value - below,
        };
        Some(Self { value, low, high: value + reach, used: used.len(), calm_rounds, is_founded })
    }

    /// Whether the interval stays within `share` of the value either way, or within `slack`.
    pub fn is_within(&self, share: f64, slack: f64) -> bool {
        (self.high - self.value).max(self.value - self.low) <= (self.value.abs() * share).max(slack)
    }
}

/// The highest cost of the fastest state that the readings show. It includes the harness, or else
/// a slow baseline would pass for a fast state.
///
/// An interrupt can leave a core in a state, such as a scattered cache of decoded instructions, that
/// slows the same code by a fixed step until the next one. No probe sees that, but the steps are far
/// larger than the scatter inside a round. Code whose cost varies by itself keeps all its readings.
fn fastest_state(readings: &[Reading]) -> Option<f64> {
    let floor = Sorted::new(readings.iter().map(Reading::gross))?.quantile(0.05);
    let neighbours = readings.windows(2).filter(|pair| pair[0].round == pair[1].round);
    let steps = Sorted::new(neighbours.map(|pair| (pair[1].value - pair[0].value).abs()));
    Some(steps.map_or(f64::INFINITY, |steps| {
        floor + (SAME_STATE * floor.abs()).max(4.0 * steps.median())
    }))
}

fn up_to(readings: &[Reading], worst: Disturbance) -> Vec<Reading> {
    readings.iter().copied().filter(|reading| reading.disturbance <= worst).collect()
}

fn sorted<'a>(readings: impl IntoIterator<Item = &'a Reading>) -> Option<Sorted> {
    Sorted::new(readings.into_iter().map(|reading| reading.value))
}

fn round_medians(readings: &[Reading]) -> Option<Sorted> {
    let rounds = group(readings, |reading| reading.round);
    Sorted::new(rounds.into_iter().filter_map(|(_, round)| Some(sorted(round)?.median())))
}
