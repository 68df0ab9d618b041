use std::ops::Deref;
use std::sync::Arc;

use predict_core::jobs::Job;

/// Jobs in submit order, which clones share.
#[derive(Clone, Debug)]
pub(crate) enum Log<'a> {
    Borrowed(&'a [Job]),
    Owned(Arc<[Job]>),
}

impl Deref for Log<'_> {
    type Target = [Job];

    #[inline]
    fn deref(&self) -> &[Job] {
        match self {
            Self::Borrowed(jobs) => jobs,
            Self::Owned(jobs) => jobs,
        }
    }
}
