use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A map that forgets idle keys, and so never holds more than `2 * GENERATION` of them.
///
/// A key that is changed moves to the young half. When that is full the old half is dropped, so a
/// key lasts until at least `GENERATION` others have been changed after it.
#[derive(Clone, Debug)]
pub(crate) struct RecentMap<K, V, const GENERATION: usize> {
    pub(crate) young: FxHashMap<K, V>,
    pub(crate) old: FxHashMap<K, V>,
}

impl<K, V, const GENERATION: usize> Default for RecentMap<K, V, GENERATION> {
    fn default() -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default() }
    }
}

impl<K: Hash + Eq, V, const GENERATION: usize> RecentMap<K, V, GENERATION> {
    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    /// The value of `key`, without counting as a change.
    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.young.get_mut(key).or_else(|| self.old.get_mut(key))
    }

    /// The value of `key`, which is made if there is none.
    pub(crate) fn change(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        self.make_room(&key);
        self.young.entry(key).or_insert_with_key(|key| self.old.remove(key).unwrap_or_else(make))
    }

    /// Returns what must be forgotten before `key` can be changed.
    pub(crate) fn make_room(&mut self, key: &K) -> FxHashMap<K, V> {
        if self.young.len() < GENERATION || self.young.contains_key(key) {
            return FxHashMap::default();
        }
        let kept = self.old.remove_entry(key).into_iter().collect();
        std::mem::replace(&mut self.old, std::mem::replace(&mut self.young, kept))
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        self.young.remove(key).or_else(|| self.old.remove(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_keys_go_and_busy_ones_stay() {
        let mut map = RecentMap::<u32, u32, 8>::default();
        for key in 1..1_000 {
            *map.change(key, || 0) += 1;
            if key % 7 == 0 {
                *map.change(0, || 0) += 1;
            }
            assert!(map.young.len() + map.old.len() <= 16);
        }
        assert_eq!((map.get(&0), map.get(&1), map.get(&995)), (Some(&142), None, Some(&1)));
    }
}
