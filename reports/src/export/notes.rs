//! The notes of a table's rows, as a short list below it.

use crate::row::Row;
use crate::run::Status;
use crate::statistics::{few_calls, only_timed};
use crate::{order, text};

/// Each different note once, failures first, with the points that it is about. It leaves out a label
/// that the table `shows`, and all points with long calls share one last line.
pub fn notes(rows: &[&Row], shows: impl Fn(&Row) -> bool) -> Vec<String> {
    let (mut remarks, mut long) = (Vec::new(), Vec::new());
    for &row in rows {
        let mut note = row.note.clone();
        if let Some(rest) = row.calls.and_then(few_calls).and_then(|it| without(&note, &it)) {
            note = rest;
            long.push(row);
        }
        let note = without(&note, &row.label).filter(|_| shows(row)).unwrap_or(note);
        remarks.extend((!note.is_empty()).then_some((row, note)));
    }
    let calls = || long.iter().filter_map(|row| row.calls);
    if let Some((least, most)) = calls().min().zip(calls().max()) {
        let range = if least == most { least.to_string() } else { format!("{least} to {most}") };
        remarks.extend(long.iter().map(|&row| (row, only_timed(&range))));
    }
    lines(&remarks)
}

/// The rest of `note`, if `remark` is one of its parts.
fn without(note: &str, remark: &str) -> Option<String> {
    let padded = format!("; {note}; ");
    let (before, after) = padded.split_once(&format!("; {remark}; "))?;
    let parts = [before.strip_prefix("; "), after.strip_suffix("; ")];
    Some(Vec::from_iter(parts.into_iter().flatten()).join("; "))
}

fn lines(remarks: &[(&Row, String)]) -> Vec<String> {
    // A note says nothing of noise, so it is the same note on a noisy row.
    let status = |row: &Row| if row.status == Status::Noisy { Status::Ok } else { row.status };
    let notes = order::group(remarks, |&(row, note)| (&row.target, &row.build, status(row), note));
    let notes = notes.into_iter().map(|((target, build, status, note), rows)| {
        let points = order::distinct(rows.iter().map(|(row, _)| text::point_in_suite(&row.name)));
        ((text::some_of(&points), status, note), text::target(target, build))
    });
    let mut notes = order::group(notes, |(note, _)| note.clone());
    notes.sort_by_key(|((_, status, _), _)| !status.is_failure());
    let lines = notes.into_iter().map(|((points, status, note), targets)| {
        let targets: Vec<String> = targets.into_iter().map(|(_, target)| target).collect();
        let status = if status == Status::Ok { String::new() } else { format!(" ({status})") };
        format!("{points} on {}{status}: {note}", text::some_of(&targets))
    });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use crate::export::{Format, render};
    use crate::run::{Point, PointName, Run, Sample, Session};
    use crate::statistics::rows;

    #[test]
    fn labels_get_a_column_and_long_calls_one_line() {
        let wide = "a label that is too wide for a column";
        let point = |(name, label, more, calls): (&str, &str, &str, u32)| Point {
            name: PointName { benchmark: name.to_owned(), ..PointName::default() },
            note: format!("{label}{more}"),
            facts: [("label".to_owned(), label.to_owned())].into(),
            calls: Some(calls),
            samples: vec![Sample {
                iterations: calls,
                units: 1,
                counts: [("instructions".to_owned(), 1000)].into(),
                ..Sample::default()
            }],
            ..Point::default()
        };
        let points = [
            ("a", "html", "; shared", 8),
            ("b", "pdf; 2", "; shared", 128),
            ("c", "jpg", "", 256),
            ("d", wide, "", 16),
        ];
        let (target, build, points) = ("a72".into(), "default".into(), points.map(point).into());
        let session = Session { target, build, points, emulated: true, ..Session::default() };
        let rows = rows(&Run { sessions: vec![session], ..Run::default() });

        let table = render(&rows, Format::Table);
        assert!(table.contains("\nb  pdf; 2  call"), "{table}");
        let notes: Vec<_> = table.lines().filter(|line| line.contains(" on a72")).collect();
        let long = "calls are long, so a round timed only";
        assert_eq!(
            notes,
            [
                "- a, b on a72: shared",
                &format!("- d on a72: {wide}"),
                &format!("- a, b, d on a72: {long} 8 to 128 of them; --calls times more"),
            ]
        );
        assert!(render(&rows, Format::Csv).contains(&format!("html; shared; {long} 8 of them")));
    }
}
