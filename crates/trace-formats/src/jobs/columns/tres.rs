//! The lists of trackable resources in a log, which are long and mostly repeats of a few.

use std::cell::RefCell;
use std::collections::BTreeMap;

use predict_core::jobs::Resources;
use rustc_hash::FxHashMap;

use crate::slurm_values::{entries, tres};

const MAX_REMEMBERED: usize = 4_096;
const MAX_REMEMBERED_BYTES: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct TresLists {
    /// What the site's own ids stand for.
    names: BTreeMap<String, String>,
    parsed: RefCell<FxHashMap<Box<str>, Resources>>,
}

impl TresLists {
    pub(super) fn new(names: &BTreeMap<String, String>) -> Self {
        Self { names: names.clone(), ..Self::default() }
    }

    #[inline]
    pub(super) fn read(&self, list: &str) -> Resources {
        if list.is_empty() {
            return Resources::cpus(0);
        }
        let known = self.parsed.borrow().get(list).cloned();
        known.unwrap_or_else(|| self.parse(list))
    }

    fn parse(&self, list: &str) -> Resources {
        let named = |(id, amount)| (self.names.get(id).map_or(id, String::as_str), amount);
        let (resources, mut parsed) = (tres(entries(list).map(named)), self.parsed.borrow_mut());
        if parsed.len() == MAX_REMEMBERED {
            parsed.clear();
        }
        parsed
            .extend((list.len() <= MAX_REMEMBERED_BYTES).then(|| (list.into(), resources.clone())));
        resources
    }
}
