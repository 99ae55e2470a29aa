//! Columns of text.

/// `heading` has `|` between its cells. The first `names` columns are set to the left, and the others to the right.
pub fn lines(heading: &str, names: usize, rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<_> = [heading.split('|').map(String::from).collect()].into_iter().chain(rows).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    let cell = |(column, (text, &width)): (usize, (&String, &usize))| {
        if column < names { format!("{text:<width$}") } else { format!("{text:>width$}") }
    };
    rows.iter()
        .map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  "))
        .collect()
}
