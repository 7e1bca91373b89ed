//! What the calibration loops say of a machine: its clock, and when it was disturbed.

use super::sorted::Sorted;
use crate::run::{Calibration, Sample, Session};

/// The clock may differ this much before and after a sample. More means an interrupt or a step.
const CLOCK_DRIFT: f64 = 0.01;

/// The window loop may be this much slower than it usually is alone before a neighbour is assumed.
/// A neighbour that is there for the whole loop nearly doubles it.
const CROWDING: f64 = 0.02;

/// The changing work of a neighbour spreads the loop's times over more than this share.
const NEAR_THE_BOTTOM: f64 = 0.08;

/// Alone, the loop's times stay within this share of the best.
const AT_THE_BOTTOM: f64 = 0.04;

/// An addition can't take less than a cycle, so a clock reading that says so by this share is wrong.
const TOO_FAST: f64 = 0.05;

/// Alone on an x86 core, the add chain loses less than this share. So a neighbour shows even when it
/// is too steady to spread the window loop's times. A small Arm core may lose as much to the loop.
const LONE_DRAG: f64 = 0.01;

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
    /// The share by which the add chain was usually slowed.
    drag: f64,
    bottom: Bottom,
}

/// The window loop's best times.
#[derive(Clone, Copy, Debug)]
struct Bottom {
    /// The usual one among them.
    window: f64,
    /// Alone on its core, the loop takes much the same time, so calm readings crowd at the very
    /// bottom. Where a neighbour never left, the bottom is only the thin end of a wide spread.
    is_calm: bool,
    /// A neighbour was seen to come or go, so the bottom is not just a very steady one.
    is_proven: bool,
}

impl Machine {
    /// None where the samples have no calibration readings.
    pub fn learn<'a>(session: &Session, samples: impl Iterator<Item = &'a Sample>) -> Option<Self> {
        let readings: Vec<&[Calibration; 2]> =
            samples.filter_map(|sample| sample.calibration.as_ref()).collect();
        let steady = || readings.iter().filter(|pair| is_steady(pair));
        let some = steady().step_by(readings.len() / LEARNING_SAMPLES + 1);
        let ratios = Sorted::new(some.map(|[loops, _]| ratio(loops)))?;
        // A neighbour slows the add chain more, so the truth is among the higher ratios.
        let multiply_cycles = ratios.quantile(0.75).round().max(1.0);
        let highest_ratio = ratios.quantile(0.75).max(multiply_cycles) * (1.0 + TOO_FAST);
        let credible = steady().filter(|[loops, _]| ratio(loops) <= highest_ratio);
        let mut bottom = Bottom::of(credible.map(|pair| window(pair)).collect())?;

        let drag = |ratios: Sorted| (1.0 - ratios.median() / multiply_cycles).max(0.0);
        if session.images.values().any(|image| image.triple.starts_with("x86_64")) {
            let best = steady().filter(|pair| bottom.holds(pair)).take(LEARNING_SAMPLES);
            bottom.is_calm &= drag(Sorted::new(best.map(|[loops, _]| ratio(loops)))?) <= LONE_DRAG;
        }
        Some(Self { multiply_cycles, drag: drag(ratios), bottom })
    }

    /// The share of its time that even a chain of additions usually lost to a neighbour.
    pub fn drag(&self) -> f64 {
        self.drag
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
        is_steady(readings) && self.bottom.is_calm && self.bottom.holds(readings)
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
            |share: f64| windows.iter().copied().filter(move |&it| it <= best * (1.0 + share));
        let bottom = Sorted::new(within(AT_THE_BOTTOM))?;
        let other_levels = windows.len() - within(ANOTHER_LEVEL).count();
        Some(Self {
            window: bottom.median(),
            is_calm: 4 * bottom.len() >= 3 * within(NEAR_THE_BOTTOM).count(),
            is_proven: other_levels > windows.len() / 100 + freaks,
        })
    }

    fn holds(&self, readings: &[Calibration; 2]) -> bool {
        window(readings) <= self.window * (1.0 + CROWDING)
    }
}

/// A multiplication's time in additions.
fn ratio(loops: &Calibration) -> f64 {
    f64::from(loops.multiply / loops.add)
}

fn is_steady([before, after]: &[Calibration; 2]) -> bool {
    f64::from(before.multiply / after.multiply - 1.0).abs() <= CLOCK_DRIFT
}

/// The window loop's time in multiplications, on the worse side of the sample.
fn window([before, after]: &[Calibration; 2]) -> f64 {
    f64::from((before.window / before.multiply).max(after.window / after.multiply))
}
