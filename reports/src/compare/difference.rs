//! Whether two figures differ by more than noise explains. docs/comparing.md has the method.

use crosscycle_protocol::tuning::{FALSE_ALARMS, NOMINAL_HERTZ, PRECISION, TOLERANCE};

use super::change::{Interval, Verdict};
use super::compared_point::ComparedPoint;
use crate::metric::{Kind, Metric, Unit};
use crate::row::{Basis, Measurement};
use crate::statistics::{NINE_IN_TEN, paired_ratio};

/// Two exact counts that were divided differently may differ by this share.
const ROUNDING: f64 = 1e-12;

/// The verdict on a base and a new figure of one basis, and their change in percent.
pub fn judge(
    sides: [ComparedPoint; 2],
    measured: [&Measurement; 2],
    tested: usize,
) -> (Verdict, Option<Interval>) {
    let [base, new] = measured;
    let (difference, resolution) = match new.basis {
        Basis::Emulated | Basis::Modelled | Basis::Linked => (exact(base.value, new.value), 0.0),
        Basis::Counted if new.metric.is_size() => (exact(base.value, new.value), 0.0),
        Basis::Counted | Basis::Derived => {
            // Hoeffding's bound, with the allowed false alarms shared among all points.
            let deviations = (2.0 * (tested.max(1) as f64 / FALSE_ALARMS).ln()).sqrt();
            let difference =
                paired(sides, base, deviations).unwrap_or_else(|| unpaired(base, new, deviations));
            let (bias, resolution) = allowances(sides, &new.metric);
            let margin = (bias * base.value.abs()).max(resolution);
            let (low, high) = (difference.low - margin, difference.high + margin);
            (Interval { low, high, ..difference }, resolution)
        }
    };
    let negligible = (TOLERANCE * base.value.abs()).max(3.0 * resolution);
    let verdict = match difference {
        Interval { low, .. } if low > 0.0 => Verdict::Slower,
        Interval { high, .. } if high < 0.0 => Verdict::Faster,
        Interval { low, high, .. } if -low <= negligible && high <= negligible => Verdict::Same,
        _ => Verdict::Unsure,
    };
    (verdict, (base.value > 0.0).then(|| difference.map(|part| 100.0 * part / base.value)))
}

impl Interval {
    fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { low: convert(self.low), value: convert(self.value), high: convert(self.high) }
    }
}

/// What no sampling tells from a change: a share of the value, and an amount for each unit. The
/// harness's own cost is known to a cycle a call at worst, and to one event a sample. Instructions
/// depend on neither.
fn allowances([base, new]: [ComparedPoint; 2], metric: &Metric) -> (f64, f64) {
    let first = new.point.samples.first();
    let (units, calls) = first.map_or((1, 1), |it| (it.units.max(1), it.iterations.max(1)));
    let cycles = base.stats.harness_error(base.point).max(new.stats.harness_error(new.point));
    let (bias, per_call) = match metric.unit {
        Unit::Cycles => (PRECISION, cycles),
        Unit::Instructions => (0.0, 0.5),
        Unit::Nanoseconds => (PRECISION, cycles * 1e9 / NOMINAL_HERTZ),
        Unit::Event(_) => (PRECISION, 1.0 / f64::from(calls)),
        Unit::Bytes(_) => (0.0, 0.0),
    };
    (bias, per_call / f64::from(units))
}

fn exact(base: f64, new: f64) -> Interval {
    let value = if (new - base).abs() <= ROUNDING * base.abs() { 0.0 } else { new - base };
    Interval { low: value, value, high: value }
}

/// For runs made at different times, where each value is only as good as its rerun interval.
fn unpaired(base: &Measurement, new: &Measurement, deviations: f64) -> Interval {
    let value = new.value - base.value;
    let reach = |one: f64, other: f64| one.hypot(other) * deviations / NINE_IN_TEN;
    Interval {
        low: value - reach(new.value - new.rerun_low, base.rerun_high - base.value),
        value,
        high: value + reach(new.rerun_high - new.value, base.value - base.rerun_low),
    }
}

/// For runs that took turns on one core, where what slows a round slows both, and so leaves their
/// ratio. Gives nothing where they did not, or where ratios would be meaningless or too few.
fn paired(sides: [ComparedPoint; 2], base: &Measurement, deviations: f64) -> Option<Interval> {
    let [old_turns, new_turns] = sides.map(|side| side.session.interleaving.as_ref());
    if old_turns? != new_turns? || base.rerun_low <= 0.0 || base.metric.kind != Kind::Mean {
        return None;
    }
    let [old, new] = sides.map(|side| side.stats.values(side.point, &base.metric.unit));
    let [low, value, high] = paired_ratio(&old, &new, deviations)?;
    Some(Interval { low, value, high }.map(|ratio| (ratio - 1.0) * base.value))
}
