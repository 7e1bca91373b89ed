//! What a row must say of the calls behind its figures.

use crosscycle_protocol::DEFAULT_CALLS;

/// What was found of a point of the user's own code.
pub struct CallFindings {
    /// How many calls in a row the value is the mean of.
    pub calls: u32,
    pub differ: bool,
    /// The value is that of the first calls, since later ones do far less.
    pub later_ones_do_less: bool,
    pub first_call_ratio: Option<f64>,
    pub has_rare_cost: bool,
    /// An interrupted call was far dearer than any other.
    pub may_hide_a_call: bool,
    /// Rounds don't start afresh, and each had a far dearer call at another place.
    pub has_moving_call: bool,
}

impl CallFindings {
    /// The point's `own` note, and a remark for each finding.
    pub fn note(&self, own: &str) -> String {
        let calls = self.calls;
        let remarks = [
            (!own.is_empty()).then(|| own.to_owned()),
            self.later_ones_do_less.then(|| {
                format!("later calls do far less, so the value is the mean of the first {calls}")
            }),
            (self.differ && !self.later_ones_do_less)
                .then(|| format!("calls differ in cost, and the value is the mean of {calls}")),
            self.first_call_ratio
                .map(|ratio| format!("the first call, left out, did {ratio:.0} times the work")),
            self.may_hide_a_call.then(|| {
                "an interrupted call was far dearer, by its own work or another task's; fewer \
                 interrupts tell which"
                    .to_owned()
            }),
            self.has_moving_call.then(|| {
                "each round had a far dearer call at another place, by the code's state or an \
                 interrupt; a `setup` that resets that state tells which"
                    .to_owned()
            }),
            self.has_rare_cost.then(|| {
                "a few rounds were far dearer, by rare slow calls or by stalls of the machine; a \
                 larger --calls tells which"
                    .to_owned()
            }),
            few_calls(calls),
        ];
        remarks.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }
}

/// The remark on a run of so many `calls`, if those are fewer than usual.
pub fn few_calls(calls: u32) -> Option<String> {
    (1..DEFAULT_CALLS).contains(&calls).then(|| only_timed(calls))
}

/// The same remark for any `number`, such as the range of several points.
pub fn only_timed(number: impl std::fmt::Display) -> String {
    format!("calls are long, so a round timed only {number} of them; --calls times more")
}
