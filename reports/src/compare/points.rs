//! The verdicts on one point, and which of them the gate judges.

use std::collections::BTreeSet;

use super::change::{Change, Interval, Verdict};
use super::compared_point::ComparedPoint;
use super::difference;
use super::timed_calls::{other_calls, other_iterations};
use crate::metric::{Kind, Metric};
use crate::profile::{Difference, Explanation};
use crate::row::{self, Basis, Measurement, Row};
use crate::run::{Scope, Status};
use crate::statistics;

/// One change for each metric, among `tested` points that noise could make look changed. There is
/// none where neither side ran the point.
pub fn compare(
    base: Option<ComparedPoint>,
    new: Option<ComparedPoint>,
    gate_metric: Option<&Metric>,
    tested: usize,
) -> Vec<Change> {
    let ran = |it: &ComparedPoint| it.point.status != Status::Skipped;
    let usable = [base.filter(|it| ran(it) && !it.point.status.is_failure()), new.filter(ran)];
    let Some(latest) = usable[1].or(usable[0]) else { return Vec::new() };
    let excuse = |it: Option<ComparedPoint>, whose: &str| {
        it.map_or(String::new(), |it| format!("{whose} {}: {}", it.point.status, it.point.note))
    };
    let for_all_metrics = match usable {
        [_, Some(it)] if it.point.status.is_failure() => {
            Some((Verdict::Failed, excuse(new, "now")))
        }
        [None, _] => Some((Verdict::Added, excuse(base, "the base was"))),
        [_, None] => Some((Verdict::Removed, excuse(new, "now"))),
        [Some(base), Some(new)] => mismatch(base, new).map(|why| (Verdict::NotComparable, why)),
    };
    let pair = Pair { usable, latest, for_all_metrics, tested };
    let (sizes, costs): (BTreeSet<_>, _) = pair.metrics().into_iter().partition(|it| it.is_size());
    let mut changes = match gate_metric {
        Some(chosen) if !costs.is_empty() || sizes.contains(chosen) => {
            pair.changes_of(chosen, &costs)
        }
        _ if costs.is_empty() => vec![pair.change(None, true)],
        _ => pair.changes(&costs),
    };
    // A size is gated only by name.
    let sizes = sizes.into_iter().filter(|_| gate_metric.is_none());
    changes.extend(sizes.map(|size| pair.change(Some(size), false)));
    changes.iter_mut().for_each(|change| pair.qualify(change));
    changes
}

/// The verdict on a cost whose figures were not compared, if it has one, and the reason.
type Unweighed = (Option<Verdict>, String);

/// A point in the base and in the new run.
struct Pair<'a> {
    /// The base's point unless it was skipped or failed, and the new one unless it was skipped.
    usable: [Option<ComparedPoint<'a>>; 2],
    /// The later of those.
    latest: ComparedPoint<'a>,
    /// The verdict and its reason, where no figures can be compared.
    for_all_metrics: Option<(Verdict, String)>,
    tested: usize,
}

impl<'a> Pair<'a> {
    fn metrics(&self) -> BTreeSet<&'a Metric> {
        let rows = self.usable.iter().flatten().flat_map(|it| it.rows);
        rows.filter_map(|row| Some(&row.measurement.as_ref()?.metric)).collect()
    }

    fn has(&self, metric: &Metric) -> [bool; 2] {
        self.usable.map(|it| it.is_some_and(|it| it.find(metric).is_some()))
    }

    /// The changes of `chosen` and of its dearest call.
    fn changes_of(&self, chosen: &Metric, all: &BTreeSet<&Metric>) -> Vec<Change> {
        let worst = all.get(&Metric::worst(chosen.unit.clone())).filter(|worst| **worst != chosen);
        let worst = worst.map(|worst| self.change(Some(worst), self.gates_worst(worst)));
        [self.change(Some(chosen), true)].into_iter().chain(worst).collect()
    }

    /// The changes of `all` metrics. The gate judges the first, and where one side has lost that,
    /// it says so and goes on to the first that both sides have.
    fn changes(&self, all: &BTreeSet<&Metric>) -> Vec<Change> {
        let shared = all.iter().find(|metric| self.has(metric) == [true, true]);
        let last_gated = shared.or(all.first()).map(|metric| &metric.unit);
        let is_gated = |metric: &Metric| {
            Some(&metric.unit) <= last_gated
                && (metric.kind == Kind::Mean || self.gates_worst(metric))
        };
        let mut changes: Vec<_> =
            all.iter().map(|it| self.change(Some(it), is_gated(it))).collect();
        // Where that can't be compared, as under a new timing model, the next can show a slowdown.
        let is_mean = |it: &Change| it.metric().is_some_and(|(it, _)| it.kind == Kind::Mean);
        let mut means =
            changes.iter_mut().filter(|it| is_mean(it) && it.base.and(it.new).is_some());
        if let Some(next) = means.find(|it| it.verdict != Verdict::NotComparable) {
            next.gated |= next.verdict == Verdict::Slower;
        }
        changes
    }

    /// Under Linux on silicon the dearest call is often the one that the kernel interrupted. And a
    /// base without this figure may just be older than the figure.
    fn gates_worst(&self, worst: &Metric) -> bool {
        let session = self.latest.session;
        (session.emulated || session.scope == Scope::System) && self.has(worst)[0]
    }

    /// The change of `metric`, or of the answer alone where neither side measured anything.
    fn change(&self, metric: Option<&Metric>, gated: bool) -> Change {
        let [before, after] = self.usable.map(|it| it?.find(metric?));
        let bare_row = || Row { measurement: None, ..self.latest.rows[0].clone() };
        let is_linked = after.is_some_and(|(_, measured)| measured.basis == Basis::Linked);
        let calls = self.latest.point.calls.filter(|_| !is_linked);
        let few_calls = calls.and_then(statistics::few_calls);
        let (cost, percent, note) = match self.weigh(metric, gated) {
            Ok((verdict, percent)) => {
                (Some(verdict), percent, few_calls.clone().unwrap_or_default())
            }
            Err((verdict, reason)) => (verdict, None, reason),
        };
        Change {
            row: after.or(before).map_or_else(bare_row, |(row, _)| row.clone()),
            base: before.map(|(_, measured)| measured.value),
            new: after.map(|(_, measured)| measured.value),
            percent,
            verdict: cost.unwrap_or(Verdict::Same),
            cost,
            note,
            gated,
            blocks: false,
            has_few_calls: few_calls.is_some(),
            repeats_mean: metric.is_some_and(|metric| self.repeats_mean(metric)),
            explanation: metric
                .filter(|_| cost == Some(Verdict::Slower))
                .and_then(|it| self.explain(it)),
        }
    }

    /// Where `metric` changed, if it is the one that profiles are of.
    fn explain(&self, metric: &Metric) -> Option<Explanation> {
        let [base, new] = self.usable.map(|it| it?.point.profile.as_ref());
        let difference = Difference { base: base?, new: new? };
        (*metric == Metric::mean(crate::metric::Unit::Cycles)).then(|| difference.explanation(true))
    }

    /// The verdict on two figures of `metric`, and their change in percent.
    fn weigh(
        &self,
        metric: Option<&Metric>,
        gated: bool,
    ) -> Result<(Verdict, Option<Interval>), Unweighed> {
        let not_comparable = |reason| Err((Some(Verdict::NotComparable), reason));
        if let Some((verdict, reason)) = &self.for_all_metrics {
            return Err((Some(*verdict), reason.clone()));
        }
        let Some(metric) = metric else {
            return match self.latest.point.check.is_empty() {
                true => not_comparable("nothing was measured or checked".to_owned()),
                false => Err((None, "the answer alone was compared".to_owned())),
            };
        };
        let (verdict, lack) = match self.usable.map(|it| Some((it?, it?.find(metric)?.1))) {
            [Some((base, before)), Some((new, after))] => {
                return match basis_mismatch([base, new], [before, after]) {
                    Some(reason) => not_comparable(reason),
                    None => {
                        let judged = difference::judge([base, new], [before, after], self.tested);
                        let doubt = other_calls([base, new], judged.0)
                            .or_else(|| other_iterations([base, new], [before, after]));
                        doubt
                            .filter(|_| after.basis != Basis::Linked)
                            .map_or(Ok(judged), not_comparable)
                    }
                };
            }
            [None, None] => (Verdict::NotComparable, "neither run has"),
            [None, Some(_)] => (Verdict::Added, "only the new run has"),
            [Some(_), None] => (Verdict::Removed, "only the base has"),
        };
        Err((
            Some(if gated { Verdict::NotComparable } else { verdict }),
            format!("{lack} {metric}"),
        ))
    }

    fn repeats_mean(&self, metric: &Metric) -> bool {
        match self.usable.map(|it| Some(row::repeats_mean(it?.find(metric)?.1, it?.rows))) {
            [base, Some(new)] => new && base != Some(false),
            // That the new run has lost the figure is news, unless it lost the whole point.
            [base, None] => base == Some(true) && self.for_all_metrics.is_some(),
        }
    }

    /// Applies what outweighs the figures: an input that both sides share, or a changed answer.
    fn qualify(&self, change: &mut Change) {
        let ([base, Some(new)], false) = (self.usable, change.verdict == Verdict::Failed) else {
            return;
        };
        let answer =
            base.filter(|_| self.for_all_metrics.is_none()).and_then(|it| changed_answer(it, new));
        if let Some(reason) = shared_input(new).or_else(|| shared_input(base?)) {
            // A change in that input can't show, but a slowdown that shows without it is real.
            if change.verdict != Verdict::Slower {
                change.verdict = Verdict::NotComparable;
                (change.cost, change.percent) = (Some(change.verdict), None);
            }
            change.note = answer.map_or(reason.to_owned(), |answer| format!("{reason}; {answer}"));
        } else if let Some(answer) = answer {
            (change.verdict, change.note) = (Verdict::AnswerChanged, answer);
        }
    }
}

/// Why no figure of `base` compares with one of `new`.
fn mismatch(base: ComparedPoint, new: ComparedPoint) -> Option<String> {
    differs("runner", &base.session.runner, &new.session.runner)
        .or_else(|| differs("CPU", &base.session.cpu, &new.session.cpu))
        .or_else(|| differs("scope", base.session.scope, new.session.scope))
        .or_else(|| differs("benchmark's revision", base.point.revision, new.point.revision))
        .or_else(|| differs("unit", base.point.per, new.point.per))
        .or_else(|| {
            let [before, now] = [base, new].map(|it| it.point.facts.get("arguments"));
            differs("list of arguments", before?, now?)
        })
}

fn changed_answer(base: ComparedPoint, new: ComparedPoint) -> Option<String> {
    let answer = if new.point.check.is_empty() { "unchecked" } else { &new.point.check };
    differs("digest", base.point.check.as_str(), answer).filter(|_| !base.point.check.is_empty())
}

/// Names an input of the image that the base has no version of, such as an untracked header.
fn shared_input(it: ComparedPoint<'_>) -> Option<&str> {
    it.session.images.get(&it.point.name.suite)?.not_comparable.as_deref()
}

fn differs<T: PartialEq + std::fmt::Display>(what: &str, base: T, new: T) -> Option<String> {
    (base != new).then(|| format!("the {what} was {base}, and is now {new}"))
}

/// Why two figures of one metric do not compare.
fn basis_mismatch(
    points: [ComparedPoint; 2],
    [before, after]: [&Measurement; 2],
) -> Option<String> {
    let [old_model, model] = points.map(|it| it.session.model.as_deref().unwrap_or("unnamed"));
    differs("basis", before.basis, after.basis).or_else(|| {
        differs("timing model", old_model, model).filter(|_| after.basis == Basis::Modelled)
    })
}
