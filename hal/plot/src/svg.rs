//! A scene as SVG.

use crate::scene::{Colour, FONT_SIZE, Scene, Shape, baseline};

pub(crate) fn render(&Scene { width, height, ref shapes }: &Scene) -> String {
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         viewBox=\"0 0 {width} {height}\" font-size=\"{FONT_SIZE}\" \
         font-family=\"Hack, DejaVu Sans Mono, Menlo, monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n"
    );
    svg.extend(shapes.iter().map(element));
    svg + "</svg>\n"
}

fn element(shape: &Shape) -> String {
    match shape {
        &Shape::Box { x: [left, right], y: [top, bottom], colour } => format!(
            "<rect x=\"{left}\" y=\"{top}\" width=\"{}\" height=\"{}\" {}/>\n",
            right - left,
            bottom - top,
            paint("fill", colour)
        ),
        Shape::Lines { runs, width, colour } => {
            let steps = runs.iter().flat_map(|run| {
                (0..).zip(run).map(|(place, (x, y))| format!("{}{x},{y}", if place == 0 { 'M' } else { ' ' }))
            });
            format!(
                "<path fill=\"none\" {} stroke-width=\"{width}\" stroke-linecap=\"square\" \
                 stroke-linejoin=\"bevel\" d=\"{}\"/>\n",
                paint("stroke", *colour),
                steps.collect::<String>()
            )
        }
        Shape::Text { x, y, text, colour } => {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            format!("<text x=\"{x}\" y=\"{}\" {}>{text}</text>\n", baseline(*y), paint("fill", *colour))
        }
    }
}

fn paint(property: &str, [red, green, blue, opacity]: Colour) -> String {
    let solid = format!("{property}=\"#{red:02x}{green:02x}{blue:02x}\"");
    match opacity {
        u8::MAX => solid,
        _ => format!("{solid} {property}-opacity=\"{:.2}\"", f32::from(opacity) / 255.0),
    }
}
