//! What a plot is made of, whatever it is drawn with.

pub(crate) const FONT_SIZE: f32 = 12.0;
/// How wide a letter is. Monospaced fonts agree on it closely.
pub(crate) const LETTER: f32 = 0.602 * FONT_SIZE;

/// Red, green, blue and opacity.
pub(crate) type Colour = [u8; 4];

pub(crate) enum Shape {
    /// Between a left and a right edge, and a top and a bottom one.
    Box { x: [f32; 2], y: [f32; 2], colour: Colour },
    /// Each run of points is one stroke.
    Lines { runs: Vec<Vec<(f32, f32)>>, width: f32, colour: Colour },
    /// From its left end, with its middle at `y`.
    Text { x: f32, y: f32, text: String, colour: Colour },
}

pub(crate) struct Scene {
    pub width: u32,
    pub height: u32,
    pub shapes: Vec<Shape>,
}

pub(crate) fn text_width(text: &str) -> f32 {
    LETTER * text.chars().count() as f32
}

/// Where letters stand whose middle is at `y`.
pub(crate) fn baseline(y: f32) -> f32 {
    (y + 0.35 * FONT_SIZE).round()
}

impl Scene {
    pub fn fill(&mut self, x: [f32; 2], y: [f32; 2], colour: Colour) {
        self.shapes.push(Shape::Box { x, y, colour });
    }

    /// A crisp line from left to right.
    pub fn rule(&mut self, x: [f32; 2], y: f32, colour: Colour) {
        self.fill(x, [y.floor(), y.floor() + 1.0], colour);
    }

    /// A crisp line from top to bottom.
    pub fn post(&mut self, x: f32, y: [f32; 2], colour: Colour) {
        self.fill([x.floor(), x.floor() + 1.0], y, colour);
    }

    /// Text that would run off the picture is moved left and, if it must be, cut short.
    pub fn text(&mut self, x: f32, y: f32, text: &str, colour: Colour) {
        let room = (self.width as f32 / LETTER) as usize - 1;
        // XML has no way to write most control codes.
        let is_unprintable =
            |letter: char| letter.is_control() || ('\u{FFFE}'..='\u{FFFF}').contains(&letter);
        let mut letters = text.chars().map(|letter| if is_unprintable(letter) { ' ' } else { letter });
        let mut text: String = letters.by_ref().take(room - 1).collect();
        text.extend(letters.next().map(|_| '…'));
        let x = x.min(self.width as f32 - text_width(&text) - 2.0).max(2.0).round();
        self.shapes.push(Shape::Text { x, y, text, colour });
    }
}
