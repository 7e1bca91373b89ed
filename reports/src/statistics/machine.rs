//! What the calibration loops say of a machine: its clock, and when it was disturbed.

use super::sorted::Sorted;
use crate::run::{Calibration, Sample};

/// The clock may differ this much before and after a sample. More means an interrupt or a step.
const CLOCK_DRIFT: f64 = 0.01;

/// The window loop may be this much slower than at its best before a neighbour is assumed. A
/// neighbour that is there for the whole loop nearly doubles it.
const CROWDING: f64 = 0.02;

/// The changing work of a neighbour spreads the loop's times over more than this share.
const NEAR_THE_BOTTOM: f64 = 0.08;

/// Only a neighbour's arrival slows the loop by this share.
const ANOTHER_LEVEL: f64 = 0.4;

/// A multiplication's cycles are learnt from this many samples, so that it is cheap to repeat.
const LEARNING_SAMPLES: usize = 2000;

/// A machine, as the calibration readings of a whole session show it.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Cycles in a dependent multiplication. The multiply chain is the clock, since a neighbour
    /// hardly slows it; the add chain, at one cycle a step on every core, says which whole number
    /// this is.
    multiply_cycles: f64,
    bottom: Bottom,
}

/// The window loop's best times.
#[derive(Clone, Copy, Debug)]
struct Bottom {
    window: f64,
    /// Alone on its core, the loop always takes the same time, so calm readings crowd at the very
    /// bottom. Where a neighbour never left, the bottom is only the thin end of a wide spread.
    is_calm: bool,
    /// A neighbour was seen to come or go, so the bottom is not just a very steady one.
    is_proven: bool,
}

impl Machine {
    /// None where the samples have no calibration readings.
    pub fn learn<'a>(samples: impl Iterator<Item = &'a Sample>) -> Option<Self> {
        let readings: Vec<&[Calibration; 2]> =
            samples.filter_map(|sample| sample.calibration.as_ref()).collect();
        let steady = || readings.iter().filter(|pair| is_steady(pair));
        let some = steady().step_by(readings.len() / LEARNING_SAMPLES + 1);
        let ratios = some.map(|[loops, _]| f64::from(loops.multiply / loops.add));
        // A neighbour slows the add chain more, so the truth is among the higher ratios.
        let multiply_cycles = Sorted::new(ratios)?.quantile(0.75).round().max(1.0);
        let bottom = Bottom::of(steady().map(|pair| window(pair)).collect())?;
        Some(Self { multiply_cycles, bottom })
    }

    /// The core's cycles in one tick of the timer, during the sample between these readings.
    pub fn cycles_per_tick(&self, [before, after]: &[Calibration; 2]) -> f64 {
        // An interrupt can only lengthen a reading, so where they disagree the shorter is right.
        let ticks = match is_steady(&[*before, *after]) {
            true => (before.multiply + after.multiply) / 2.0,
            false => before.multiply.min(after.multiply),
        };
        self.multiply_cycles / f64::from(ticks)
    }

    /// Whether the clock held, and the core was the sample's own.
    pub fn is_calm(&self, readings: &[Calibration; 2]) -> bool {
        let Bottom { window: best, is_calm, .. } = self.bottom;
        is_steady(readings) && is_calm && window(readings) <= best * (1.0 + CROWDING)
    }

    /// The window loop's time that a search for a calm core should end at. One that `explores`
    /// doubts a bottom that is not proven.
    pub fn window_to_seek(&self, explores: bool) -> f64 {
        let Bottom { window, is_calm, is_proven } = self.bottom;
        let is_found = is_calm && (is_proven || !explores);
        window * if is_found { 1.0 + CROWDING } else { 1.0 - NEAR_THE_BOTTOM }
    }
}

impl Bottom {
    fn of(mut windows: Vec<f64>) -> Option<Self> {
        // Calm moments may be very few, and yet the odd freak reading must not set the standard.
        let freaks = (2 + windows.len() / 4000).min(windows.len().checked_sub(1)?);
        let best = *windows.select_nth_unstable_by(freaks, f64::total_cmp).1;
        let within =
            |share: f64| windows.iter().filter(|&&window| window <= best * (1.0 + share)).count();
        Some(Self {
            window: best,
            is_calm: 3 * within(CROWDING) >= 2 * within(NEAR_THE_BOTTOM),
            is_proven: windows.len() - within(ANOTHER_LEVEL) > windows.len() / 100 + freaks,
        })
    }
}

fn is_steady([before, after]: &[Calibration; 2]) -> bool {
    f64::from(before.multiply / after.multiply - 1.0).abs() <= CLOCK_DRIFT
}

/// The window loop's time in multiplications, on the worse side of the sample.
fn window([before, after]: &[Calibration; 2]) -> f64 {
    f64::from((before.window / before.multiply).max(after.window / after.multiply))
}
