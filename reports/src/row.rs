//! One metric of one point: the unit of every table, export and comparison.

use crate::metric::{Kind, Metric};
use crate::run::{Per, PointName, Scope, Status};
use crate::words::words;

words! {
    /// Where a number came from.
    Basis {
        /// A hardware counter or clock on silicon.
        Counted = "counted",
        /// Timer ticks, converted to cycles by a clock rate measured beside the sample.
        Derived = "derived",
        /// Counted by an emulator: exact instructions, no timing.
        Emulated = "emulated",
        /// Predicted by the timing model.
        Modelled = "modelled",
        /// Read from the linked image.
        Linked = "linked",
    }
}

/// One metric of one point. A point that measured nothing has one row without a measurement.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The target's name.
    pub target: String,
    /// The runner's name.
    pub runner: String,
    /// The build's name.
    pub build: String,
    /// The point.
    pub name: PointName,
    /// Whose work was counted.
    pub scope: Scope,
    /// What the figures are divided by.
    pub per: Per,
    /// The figures.
    pub measurement: Option<Measurement>,
    /// How the row stands.
    pub status: Status,
    /// Why, or a remark.
    pub note: String,
    /// The benchmark's own words on the point, which the note holds too, or empty.
    pub(crate) label: String,
    /// For the user's own code, how many calls a round timed in a row.
    pub(crate) calls: Option<u32>,
    /// The digest of the answer, or empty.
    pub check: String,
    /// Whether the session's timing model was checked against silicon, if it has one.
    pub model_validated: Option<bool>,
}

impl Row {
    /// Whether it gives a size in bytes, and not a cost or a mere status.
    pub fn is_size(&self) -> bool {
        self.measurement.as_ref().is_some_and(|measured| measured.metric.is_size())
    }
}

/// The figures of one metric, for each unit of the row's `per`, less the harness's own cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// What was measured.
    pub metric: Metric,
    /// Where the figures came from.
    pub basis: Basis,
    /// The median of the undisturbed samples.
    pub value: f64,
    /// The low end of where `value` is expected to land in a rerun.
    pub rerun_low: f64,
    /// The high end of the same.
    pub rerun_high: f64,
    /// The least of all samples, the disturbed ones too.
    pub min: f64,
    /// The greatest of all samples.
    pub max: f64,
    /// How many samples there are.
    pub samples: usize,
    /// How many of them were disturbed.
    pub dropped: usize,
    /// For a modelled time, the chip's over the model's lies between these two 8 times in 10.
    pub silicon_ratio: Option<[f64; 2]>,
}

impl Measurement {
    /// The low and the high end of where the real chip is expected to land, 8 times in 10.
    pub fn silicon(&self) -> Option<[f64; 2]> {
        let [one, other] = self.silicon_ratio?.map(|ratio| ratio * self.value);
        Some([one.min(other), one.max(other)])
    }
}

/// Whether `measured` is a dearest call that costs what the mean call of its point's `rows` does.
pub(crate) fn repeats_mean<'a>(
    measured: &Measurement,
    rows: impl IntoIterator<Item = &'a Row>,
) -> bool {
    /// The two are divided in different orders, so they may differ by this share.
    const ROUNDING: f64 = 1e-9;
    let mut others = rows.into_iter().filter_map(|row| row.measurement.as_ref());
    measured.metric.kind == Kind::Worst
        && others.any(|mean| {
            mean.metric == Metric::mean(measured.metric.unit.clone())
                && (measured.value - mean.value).abs() <= ROUNDING * mean.value.abs()
        })
}
