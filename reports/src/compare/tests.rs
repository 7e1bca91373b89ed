//! The dearest call is a figure that no sample holds, so these tests begin at the rows.

use super::compared_point::ComparedPoint;
use super::{Comparison, Decision, Gate, points};
use crate::export::{self, Format};
use crate::metric::Metric;
use crate::row::{Basis, Measurement, Row};
use crate::run::{Point, PointName, Scope, Session};
use crate::statistics::SessionStats;

type Figures<'a> = &'a [(&'a str, f64)];

const STEADY: Figures = &[("cycles", 100.0), ("worst-cycles", 100.0)];
const SPIKY: Figures = &[("cycles", 100.0), ("worst-cycles", 900.0)];

fn emulator() -> Session {
    Session { target: "chip".to_owned(), emulated: true, ..Session::default() }
}

fn point() -> Point {
    let (suite, benchmark) = ("user".to_owned(), "step".to_owned());
    Point { name: PointName { suite, benchmark, ..PointName::default() }, ..Point::default() }
}

fn rows(session: &Session, figures: Figures) -> Vec<Row> {
    let blank = SessionStats::new(session).rows(&point()).remove(0);
    let row = |&(metric, value): &(&str, f64)| Row {
        status: point().status,
        measurement: Some(Measurement {
            metric: Metric::named(metric),
            basis: if session.emulated { Basis::Modelled } else { Basis::Counted },
            value,
            silicon_ratio: None,
            rerun_low: value,
            rerun_high: value,
            min: value,
            max: value,
            samples: 1,
            dropped: 0,
        }),
        ..blank.clone()
    };
    figures.iter().map(row).collect()
}

fn compare(session: &Session, base: Figures, new: Figures, metric: Option<&str>) -> Comparison {
    let (stats, point) = (&SessionStats::new(session), &point());
    let rows = [base, new].map(|figures| rows(session, figures));
    let [base, new] = rows.each_ref().map(|rows| ComparedPoint { session, stats, point, rows });
    let changes = points::compare(Some(base), Some(new), metric.map(Metric::named).as_ref(), 1);
    Comparison { points: vec![changes], ..Comparison::default() }
}

fn decision(comparison: &Comparison) -> Decision {
    Gate::default().judge(comparison.clone()).decision
}

fn text(comparison: &Comparison, format: Format) -> String {
    export::render_changes(comparison, format)
}

#[test]
fn a_table_has_the_dearest_call_only_where_it_differs_and_exports_always_do() {
    let has_it = |figures, format| {
        export::render(&rows(&emulator(), figures), format).contains("worst-cycles")
    };
    let formats = [Format::Table, Format::Markdown, Format::Csv, Format::Json];
    assert_eq!(formats.map(|format| has_it(SPIKY, format)), [true; 4]);
    assert_eq!(formats.map(|format| has_it(STEADY, format)), [false, false, true, true]);
    let unchanged = compare(&emulator(), STEADY, STEADY, None);
    let has_it = formats.map(|format| text(&unchanged, format).contains("worst-cycles"));
    assert_eq!(has_it, [false, false, true, true]);
}

#[test]
fn a_dearer_call_fails_the_gate_except_under_linux_on_silicon() {
    let silicon = |scope| Session { emulated: false, scope, ..emulator() };
    for (session, expected, tally) in [
        (emulator(), Decision::Regressed, "1 slower"),
        (silicon(Scope::System), Decision::Regressed, "1 slower"),
        (silicon(Scope::User), Decision::Passed, "1 same"),
    ] {
        for metric in [None, Some("cycles")] {
            let comparison = compare(&session, STEADY, SPIKY, metric);
            assert_eq!((decision(&comparison), &*comparison.tally()), (expected, tally));
            assert!(text(&comparison, Format::Table).contains("+800.0%"));
        }
        let asked_for = compare(&session, STEADY, SPIKY, Some("worst-cycles"));
        assert_eq!((decision(&asked_for), asked_for.changes().count()), (Decision::Regressed, 1));
    }
}

#[test]
fn a_point_is_counted_once() {
    assert_eq!(compare(&emulator(), SPIKY, SPIKY, None).tally(), "1 same");
    let both = [("cycles", 200.0), ("worst-cycles", 1800.0)];
    assert_eq!(compare(&emulator(), SPIKY, &both, None).tally(), "1 slower");
}

#[test]
fn a_base_may_lack_the_dearest_call_but_a_new_run_may_not_lose_it() {
    let older_base = compare(&emulator(), &SPIKY[..1], SPIKY, None);
    assert_eq!((decision(&older_base), &*older_base.tally()), (Decision::Passed, "1 same"));
    assert_eq!(Gate::default().judge(older_base).warnings, [""; 0]);
    let lost = compare(&emulator(), STEADY, &STEADY[..1], None);
    assert_eq!(lost.tally(), "1 not-comparable");
    assert!(text(&lost, Format::Table).contains("only the base has worst-cycles"));
}
