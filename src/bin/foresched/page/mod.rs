//! Self-contained HTML pages. All text goes through the template's escaping, or the plotter's.

mod axis;
mod chart;

use std::path::Path;

use anyhow::Result;
use askama::Template;

pub(crate) use self::axis::Axis;
use self::chart::Drawn;
pub(crate) use self::chart::{Chart, Colour};
use crate::context::Context;
use crate::table::Table;

#[derive(Default, Template)]
#[template(path = "page.html")]
pub(crate) struct Page {
    pub(crate) title: String,
    /// What it was made from.
    pub(crate) source: String,
    /// What a reader who goes no further should know.
    pub(crate) answer: String,
    pub(crate) caveats: Vec<String>,
    pub(crate) sections: Vec<Section>,
}

pub(crate) struct Section {
    heading: String,
    blocks: Vec<Block>,
    is_folded: bool,
}

enum Block {
    Text(String),
    LeftOut(String),
    Formula(String),
    List(Vec<String>),
    /// A summary, and text that unfolds under it as it is.
    Listing(String, String),
    Table(Table),
    Chart(Drawn),
}

impl Page {
    pub(crate) fn save(&self, context: &Context, path: &Path) -> Result<()> {
        context.write(path, |output| Ok(self.write_into(output)?))
    }
}

impl Section {
    pub(crate) fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), blocks: Vec::new(), is_folded: false }
    }

    /// Shows only its heading, until the reader opens it.
    pub(crate) fn folded(self) -> Self {
        Self { is_folded: true, ..self }
    }

    pub(crate) fn text(self, text: impl Into<String>) -> Self {
        self.with(Block::Text(text.into()))
    }

    /// Says why the input cannot support this part.
    pub(crate) fn left_out(self, reason: impl Into<String>) -> Self {
        self.with(Block::LeftOut(reason.into()))
    }

    pub(crate) fn formula(self, text: impl Into<String>) -> Self {
        self.with(Block::Formula(text.into()))
    }

    pub(crate) fn list(self, items: Vec<String>) -> Self {
        self.with(Block::List(items))
    }

    pub(crate) fn listing(self, summary: impl Into<String>, text: String) -> Self {
        self.with(Block::Listing(summary.into(), text))
    }

    pub(crate) fn table(self, table: Table) -> Self {
        self.with(Block::Table(table))
    }

    pub(crate) fn chart(self, chart: Chart) -> Result<Self> {
        Ok(self.with(Block::Chart(chart.draw()?)))
    }

    fn with(mut self, block: Block) -> Self {
        self.blocks.push(block);
        self
    }
}
