//! Plots, judged by their pixels and their text.

use avbus_plot::{Plot, Series};
use tiny_skia::Pixmap;

/// The columns in which a picture has the first series' colour, with the top row of each.
fn line(plot: &Plot) -> Vec<(u32, u32)> {
    let picture = Pixmap::decode_png(&plot.png().unwrap()).unwrap();
    let is_blue = |x, y| picture.pixel(x, y).is_some_and(|pixel| pixel.red() < 70 && pixel.blue() > 160);
    // Below the legend.
    (0..picture.width()).filter_map(|x| Some((x, (24..picture.height()).find(|&y| is_blue(x, y))?))).collect()
}

#[test]
fn one_sample_in_ten_million_shows() {
    let mut series = Series::new("flat");
    (0..10_000_000).for_each(|step| series.push(step * 1000, if step == 7_500_001 { 9.0 } else { 1.0 }));
    let mut plot = Plot::default();
    plot.add(series);

    let line = line(&plot);
    let (left, right, floor) = (line[0].0, line[line.len() - 1].0, line[0].1);
    let spike: Vec<_> = line.iter().filter(|&&(_, top)| top + 100 < floor).collect();
    assert!(
        matches!(spike[..], [&(x, _), ..] if x.abs_diff(left + (right - left) * 3 / 4) <= 2),
        "{spike:?}"
    );
    assert!(spike.len() <= 3 && plot.svg().len() < 10_000);
}

#[test]
fn the_line_is_broken_from_the_timeout_to_the_next_sample() {
    let mut series = Series::new("x").timeout(100);
    (0..=300).chain(600..=1000).for_each(|time| series.push(time, 5.0));
    let mut plot = Plot::default();
    plot.add(series);

    let line = line(&plot);
    let (left, width) = (line[0].0, line[line.len() - 1].0 - line[0].0);
    let breaks = line.windows(2).filter(|pair| pair[1].0 > pair[0].0 + 1);
    let percent = |x: u32| (f64::from(x - left) * 100.0 / f64::from(width)).round();
    assert_eq!(Vec::from_iter(breaks.map(|pair| (percent(pair[0].0), percent(pair[1].0)))), [(40.0, 60.0)]);
}

#[test]
fn names_stay_text() {
    let mut plot = Plot::default();
    plot.title = "</svg><script>\u{1}".into();
    plot.add(Series::new("a<b").unit("&c"));
    plot.window("<w>", 0..u64::MAX);
    plot.mark("<m>", 5);
    let svg = plot.svg();
    for text in
        [">&lt;/svg&gt;&lt;script&gt; <", "a&lt;b (&amp;c): no valid sample", "&lt;w&gt;", "&lt;m&gt;"]
    {
        assert!(svg.contains(text), "{text} in {svg}");
    }
}
