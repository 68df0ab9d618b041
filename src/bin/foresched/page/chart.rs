//! Charts as inline SVG.

use std::fmt::{self, Display};
use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

use super::Axis;

const FONT: (&str, u32) = ("sans-serif", 16);

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Colour(RGBColor);

impl Colour {
    pub(crate) const BLUE: Self = Self(RGBColor(0, 114, 178));
    pub(crate) const ORANGE: Self = Self(RGBColor(230, 159, 0));
    pub(crate) const GREEN: Self = Self(RGBColor(0, 158, 115));
    pub(crate) const RED: Self = Self(RGBColor(213, 94, 0));
    pub(crate) const GREY: Self = Self(RGBColor(130, 140, 152));
    pub(crate) const INK: Self = Self(RGBColor(29, 37, 48));

    /// From white at 0 to the colour itself at 1.
    pub(crate) fn tint(self, strength: f64) -> Self {
        let mix = |part: u8| (255.0 - strength * f64::from(255 - part)).round() as u8;
        Self(RGBColor(mix(self.0.0), mix(self.0.1), mix(self.0.2)))
    }
}

impl Display for Colour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0.0, self.0.1, self.0.2)
    }
}

type Point = (f64, f64);

enum Mark {
    Line(Vec<Point>, u32),
    Area(Vec<Point>),
    Box([Point; 2]),
}

/// Marks are drawn in the order in which they are added.
pub(crate) struct Chart {
    title: String,
    axes: [Axis; 2],
    is_wide: bool,
    legend: Vec<(String, Colour)>,
    marks: Vec<(Mark, Colour)>,
}

pub(super) struct Drawn {
    pub(super) title: String,
    pub(super) is_wide: bool,
    pub(super) legend: Vec<(String, Colour)>,
    pub(super) svg: String,
}

impl Chart {
    pub(crate) fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            title: title.into(),
            axes: [x, y],
            is_wide: false,
            legend: Vec::new(),
            marks: Vec::new(),
        }
    }

    /// Horizontal bars from 0, one for each name.
    pub(crate) fn bars(
        title: impl Into<String>,
        x: impl FnOnce(Range<f64>) -> Axis,
        bars: &[(String, f64)],
    ) -> Self {
        let longest = bars.iter().fold(0.0, |longest, bar| bar.1.max(longest));
        let names = Axis::names("", bars.iter().map(|bar| &bar.0)).downwards();
        let mut chart = Self::new(title, x(0.0..longest * 1.05), names);
        (0..).zip(bars).for_each(|(row, bar)| chart.bar(row, bar.1, Colour::BLUE));
        chart
    }

    /// Takes the whole width of the page.
    pub(crate) fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    pub(crate) fn key(&mut self, name: impl Into<String>, colour: Colour) {
        self.legend.push((name.into(), colour));
    }

    pub(crate) fn line(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour) {
        self.marks.push((Mark::Line(points.into_iter().collect(), 2), colour));
    }

    pub(crate) fn thin_line(&mut self, points: impl IntoIterator<Item = Point>, colour: Colour) {
        self.marks.push((Mark::Line(points.into_iter().collect(), 1), colour));
    }

    /// Fills between a lower and an upper value at each x.
    pub(crate) fn band(&mut self, points: &[(f64, Range<f64>)], colour: Colour) {
        let upper = points.iter().rev().map(|(x, y)| (*x, y.end));
        self.marks.push((
            Mark::Area(points.iter().map(|(x, y)| (*x, y.start)).chain(upper).collect()),
            colour,
        ));
    }

    pub(crate) fn rectangle(&mut self, x: Range<f64>, y: Range<f64>, colour: Colour) {
        self.marks.push((Mark::Box([(x.start, y.start), (x.end, y.end)]), colour));
    }

    /// A horizontal bar at one of the names of the vertical axis.
    pub(crate) fn bar(&mut self, row: u32, length: f64, colour: Colour) {
        self.rectangle(0.0..length, f64::from(row) - 0.35..f64::from(row) + 0.35, colour);
    }

    pub(super) fn draw(self) -> Result<Drawn> {
        let Self { title, axes: [x, y], is_wide, legend, marks } = self;
        let height = 320.max(if y.has_names { 60 + 22 * y.tick_count() as u32 } else { 0 });
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (if is_wide { 1_040 } else { 500 }, height))
            .into_drawing_area();
        let room_for = |axis: &Axis| if axis.title.is_empty() { 0 } else { 24 };
        let mut chart = ChartBuilder::on(&area)
            .margin_top(12)
            .margin_right(4 * x.longest_label().min(12) as u32 + 4)
            .x_label_area_size(28 + room_for(&x))
            .y_label_area_size(7 * y.longest_label() as u32 + 16 + room_for(&y))
            .build_cartesian_2d(x.clone(), y.clone())?;

        let mut mesh = chart.configure_mesh();
        if x.has_names {
            mesh.disable_x_mesh();
        }
        if y.has_names {
            mesh.disable_y_mesh();
        }
        mesh.max_light_lines(0)
            .light_line_style(TRANSPARENT)
            .bold_line_style(Colour::GREY.tint(0.2).0);
        mesh.axis_style(Colour::GREY.0).label_style(FONT.into_font().color(&Colour::INK.0));
        mesh.x_desc(&x.title).y_desc(&y.title).draw()?;

        let plot = chart.plotting_area();
        for (mark, Colour(colour)) in marks {
            match mark {
                Mark::Line(points, width) => {
                    plot.draw(&PathElement::new(points, colour.stroke_width(width)))
                }
                Mark::Area(points) => plot.draw(&Polygon::new(points, colour.filled())),
                Mark::Box(corners) => plot.draw(&Rectangle::new(corners, colour.filled())),
            }?;
        }
        area.present()?;
        drop((chart, area));
        Ok(Drawn { title, is_wide, legend, svg })
    }
}
