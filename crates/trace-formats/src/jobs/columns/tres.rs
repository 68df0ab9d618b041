//! The lists of trackable resources in a log, which are long and mostly repeats of a few.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use predict_core::jobs::Resources;
use rustc_hash::FxHashMap;

use crate::slurm_values::{entries, tres};

/// Slurm's own resources have the same ids everywhere, and those from here on differ by site.
const FIRST_SITE_ID: u32 = 1_001;
const MAX_UNNAMED: usize = 10;
const MAX_REMEMBERED: usize = 4_096;
const MAX_REMEMBERED_BYTES: usize = 256;

#[derive(Debug, Default)]
pub(super) struct TresLists {
    /// What the site's own ids stand for.
    names: BTreeMap<String, String>,
    /// The first few of those ids that have no name.
    pub(super) unnamed: RefCell<BTreeSet<u32>>,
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
        let ids = entries(list).map(named).filter_map(|(id, _)| id.parse().ok());
        let mut unnamed = self.unnamed.borrow_mut();
        let room = MAX_UNNAMED - unnamed.len();
        unnamed.extend(ids.filter(|&id: &u32| id >= FIRST_SITE_ID).take(room));
        let (resources, mut parsed) = (tres(entries(list).map(named)), self.parsed.borrow_mut());
        if parsed.len() == MAX_REMEMBERED {
            parsed.clear();
        }
        parsed
            .extend((list.len() <= MAX_REMEMBERED_BYTES).then(|| (list.into(), resources.clone())));
        resources
    }
}
