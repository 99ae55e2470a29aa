//! A scene as PNG, with a font of its own.

use std::io;

use tiny_skia::{Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, Transform};
use ttf_parser::{Face, OutlineBuilder};

use crate::scene::{Colour, FONT_SIZE, LETTER, Scene, Shape, baseline};

pub(crate) fn render(scene: &Scene) -> io::Result<Vec<u8>> {
    let face = Face::parse(epaint_default_fonts::HACK_REGULAR, 0).map_err(io::Error::other)?;
    let mut pixmap =
        Pixmap::new(scene.width, scene.height).ok_or_else(|| io::Error::other("the picture is too large"))?;
    pixmap.fill(Color::WHITE);
    for shape in &scene.shapes {
        match shape {
            &Shape::Box { x: [left, right], y: [top, bottom], colour } => {
                if let Some(rect) = Rect::from_ltrb(left, top, right, bottom) {
                    let crisp = Paint { anti_alias: false, ..paint(colour) };
                    pixmap.fill_rect(rect, &crisp, Transform::identity(), None);
                }
            }
            Shape::Lines { runs, width, colour } => stroke(&mut pixmap, runs, *width, *colour),
            Shape::Text { x, y, text, colour } => {
                write(&mut pixmap, &face, (*x, baseline(*y)), text, *colour)
            }
        }
    }
    pixmap.encode_png().map_err(io::Error::other)
}

fn paint([red, green, blue, opacity]: Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, opacity);
    paint
}

fn stroke(pixmap: &mut Pixmap, runs: &[Vec<(f32, f32)>], width: f32, colour: Colour) {
    let mut path = PathBuilder::new();
    for run in runs {
        path.move_to(run[0].0, run[0].1);
        run[1..].iter().for_each(|&(x, y)| path.line_to(x, y));
    }
    if let Some(path) = path.finish() {
        let pen =
            Stroke { width, line_cap: LineCap::Square, line_join: LineJoin::Bevel, ..Stroke::default() };
        pixmap.stroke_path(&path, &paint(colour), &pen, Transform::identity(), None);
    }
}

fn write(pixmap: &mut Pixmap, face: &Face<'_>, (x, y): (f32, f32), text: &str, colour: Colour) {
    let scale = FONT_SIZE / f32::from(face.units_per_em());
    for (place, letter) in text.chars().enumerate() {
        let mut outline = Outline(PathBuilder::new());
        face.outline_glyph(face.glyph_index(letter).unwrap_or_default(), &mut outline);
        if let Some(path) = outline.0.finish() {
            // A font counts upwards.
            let place = Transform::from_row(scale, 0.0, 0.0, -scale, x + LETTER * place as f32, y);
            pixmap.fill_path(&path, &paint(colour), FillRule::Winding, place, None);
        }
    }
}

struct Outline(PathBuilder);

impl OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.0.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.0.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
