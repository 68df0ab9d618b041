//! Puts loose spans together as one tree for each request.

mod forest;
mod groups;
mod links;
mod orphans;
mod wrappers;

pub(super) use self::forest::{Forest, Node};
pub(super) use self::groups::Groups;
use self::links::Links;
use super::call::Call;
use super::{Census, Spans};
use crate::error::check_available;
use crate::{Error, Result};

/// Whether a span of the first operation may stand in for the missing parent of one of the second.
pub(super) type MayAdopt<'a> = &'a dyn Fn(u32, u32) -> bool;

/// The requests in `spans`. Without `may_adopt`, the whole traces show what belongs under what.
pub(super) fn assemble(spans: &Spans, may_adopt: Option<MayAdopt<'_>>) -> Result<(Forest, Census)> {
    // A node and a call for each span, and as much again for links and for vectors that grow.
    check_available(spans.len().saturating_mul(2 * size_of::<(Node, Call)>()))?;
    let mut census = Census { spans: spans.len(), ..Census::default() };
    let mut links = Links::new(spans, &mut census);
    let roots = orphans::settle(&mut links, may_adopt, &mut census);
    if roots.is_empty() {
        return Err(Error::NoRequests { reasons: census.reasons() });
    }
    census.requests = roots.len();
    let mut forest = Forest::new(&links, &roots);
    if wrappers::nest(&forest, &mut links, &mut census) {
        drop(forest);
        forest = Forest::new(&links, &roots);
    }
    Ok((forest, census))
}
